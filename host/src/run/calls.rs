//! What a sandbox keeps of its calls from one run to the next.

use crate::threads::Permit;
use crate::{Effect, EffectOutcome, Result};

/// Keeps effects where a crash cannot lose them.
pub(crate) trait Intents: Send {
    /// Must not return before the effect's record is durable.
    fn begin(&mut self, effect: &Effect) -> Result<()>;
    fn finish(&mut self, id: &str, outcome: EffectOutcome);
}

pub(crate) struct Calls {
    /// New for each fork and each restore, so that no two calls ever share an id.
    pub sandbox_id: String,
    made: u64,
    /// Each handler that is still running holds a clone.
    pub(super) permit: Permit,
    pub intents: Option<Box<dyn Intents>>,
}

impl Calls {
    pub fn new(sandbox_id: String) -> Self {
        Self { sandbox_id, made: 0, permit: Permit::default(), intents: None }
    }

    pub(super) fn next_id(&mut self) -> String {
        self.made += 1;
        format!("{}-{}", self.sandbox_id, self.made)
    }
}
