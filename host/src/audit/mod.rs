//! The audit log: what sandboxes did, as hash-chained JSON Lines.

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
