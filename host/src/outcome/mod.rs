//! What a run gives back: plain values, which any part of the host may name.

mod approval;
mod effects;
mod output;

pub use approval::{Approval, WaitingCall};
pub use effects::{Effect, EffectOutcome};
pub(crate) use effects::{Effects, standing_effects};
pub use output::{Output, Stop, Usage};
