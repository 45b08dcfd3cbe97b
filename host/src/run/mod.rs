//! One run: what goes in, the loop that serves the guest, and what comes out.

mod approval;
mod backlog;
mod cancel;
mod conditions;
mod driver;
mod effects;
mod ending;
mod input;
mod output;
mod partial_files;
mod programs;
mod script;
mod services;
mod tool_calls;

pub use approval::WaitingCall;
pub(crate) use approval::{Approver, Paused, Progress};
pub(crate) use backlog::Backlog;
pub use cancel::Cancel;
pub(crate) use conditions::Condition;
pub(crate) use driver::drive;
pub use effects::{Effect, EffectOutcome};
pub(crate) use effects::{Intents, standing_effects};
pub(crate) use input::Input;
pub use output::{Output, Stop, Usage};
pub(crate) use script::Work;
pub use script::{Language, Script};
