//! The audit log: what sandboxes did, as hash-chained JSON Lines.
//!
//! A call's line is written before its effect. If the line cannot be written, the call is not made.

mod alert;
mod chain;
mod event;
mod log;
mod monitor;

pub use alert::{Alert, Trigger};
pub use chain::{Broken, Verified, verify};
pub(crate) use event::{Event, Verdict};
pub use log::Audit;
pub(crate) use monitor::{Monitor, Objection, Subject};
