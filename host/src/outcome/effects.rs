//! What a run has done that no rollback can undo.

use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_KEPT: usize = 1000;
const MAX_FILE_CHANGES_KEPT: usize = 200;
const MAX_SHOWN: usize = 20;
const MAX_DESCRIPTION: usize = 200;

/// A tool call, an HTTP request or a change to a mounted file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effect {
    /// The id that its handler and the audit log got.
    pub id: String,
    /// What it was, in one short line.
    pub description: String,
    /// How it ended.
    pub outcome: EffectOutcome,
    /// There may be thousands of these, and they must not crowd out a payment.
    #[serde(default)]
    pub(crate) is_file_change: bool,
}

/// How an [`Effect`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EffectOutcome {
    /// It was started, and may or may not have happened. It is never repeated unasked.
    Unknown,
    /// It happened.
    Done,
    /// It was tried, and reported an error.
    Failed,
}

impl EffectOutcome {
    /// `outcome unknown`, `done` or `failed`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unknown => "outcome unknown",
            Self::Done => "done",
            Self::Failed => "failed",
        }
    }
}

impl Effect {
    pub(crate) fn new(id: String, description: &str, is_file_change: bool) -> Self {
        let end = description.floor_char_boundary(MAX_DESCRIPTION);
        let ellipsis = if end < description.len() { "..." } else { "" };
        Self {
            id,
            description: description[..end].replace(char::is_control, " ") + ellipsis,
            outcome: EffectOutcome::Unknown,
            is_file_change,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.outcome.as_str(), self.description)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Effects {
    pub kept: Vec<Effect>,
    pub total: u64,
}

impl Effects {
    pub fn add(&mut self, effect: Effect) {
        self.total += 1;
        if effect.is_file_change && self.kept.len() >= MAX_FILE_CHANGES_KEPT {
            return;
        }
        // Past the cap, the newest takes the place of the latest that has finished.
        if self.kept.len() >= MAX_KEPT {
            let finished = self.kept.iter().rposition(|kept| kept.outcome != EffectOutcome::Unknown);
            self.kept.remove(finished.unwrap_or(MAX_KEPT - 1));
        }
        self.kept.push(effect);
    }

    pub fn settle(&mut self, id: &str, outcome: EffectOutcome) {
        if let Some(effect) = self.kept.iter_mut().rfind(|effect| effect.id == id) {
            effect.outcome = outcome;
        }
    }
}

/// The part of a message that keeps a model from doing these again. `total` counts those not in `effects` too.
pub(crate) fn standing_effects(effects: &[Effect], total: u64) -> String {
    if total == 0 {
        return String::new();
    }
    let mut shown: Vec<_> = effects.iter().enumerate().collect();
    shown.sort_by_key(|(_, effect)| (effect.is_file_change, effect.outcome != EffectOutcome::Unknown));
    shown.truncate(MAX_SHOWN);
    shown.sort_by_key(|(index, _)| *index);
    let lines: String = shown.iter().map(|(_, effect)| format!("    {effect}\n")).collect();
    let more = match total.saturating_sub(shown.len() as u64) {
        0 => String::new(),
        more => format!("    and {more} more\n"),
    };
    format!("  these effects stand, so check before repeating any:\n{lines}{more}")
}
