//! Refuses a grant that looks like a limit and is none.
//!
//! A call that one grant turns down falls to the next. So "`pay/refund` up to 100" beside a plain `pay/*` limits
//! nothing: a refund of 999999 is made under the second. Only what is certain is refused.

use crate::grant::{Budget, Grant};
use crate::layer::Layer;
use crate::{InvalidRule, Pattern};

impl Layer {
    pub fn refuse_void_grants(&self) -> Result<(), InvalidRule> {
        for (index, narrow) in self.grants.iter().enumerate().filter(|(_, grant)| grant.limits_anything()) {
            let mut is_caught = false;
            for other in self.starting_like(&narrow.pattern.literal_prefix()) {
                let wide = &self.grants[other];
                if other == index {
                    is_caught |= narrow.asks_without_end_for(&self.grants[index..], narrow);
                } else if !is_caught && wide.covers(narrow) {
                    is_caught = wide.asks_without_end_for(&self.grants[other..], narrow);
                    if let Some(limit) = void_limit(narrow, wide, index < other) {
                        return Err(InvalidRule { grant: Some(other), ..refusal(narrow, wide, limit) });
                    }
                }
            }
        }
        Ok(())
    }
}

impl Grant {
    fn limits_anything(&self) -> bool {
        self.ask || !self.unless.is_empty() || !self.budgets.is_empty() || !self.constraint.clauses().is_empty()
    }

    /// Whether it fits every tool that `other` does, under any labels.
    fn covers(&self, other: &Self) -> bool {
        let takes_from_other = |exception: &Pattern| {
            let overlaps = exception.contains(&other.pattern) || other.pattern.contains(exception);
            overlaps && !other.exceptions.iter().any(|theirs| theirs.contains(exception))
        };
        self.pattern.contains(&other.pattern)
            && !self.exceptions.iter().any(takes_from_other)
            && self.unless.iter().all(|label| other.unless.contains(label))
    }

    /// Whether it puts to a person every call that any of `later` would take for the tools of `narrow`.
    fn asks_without_end_for(&self, later: &[Self], narrow: &Self) -> bool {
        let is_no_wider =
            |other: &Self| other.ask || !other.covers(narrow) || other.constraint.implies(&self.constraint);
        self.ask && self.budgets.is_empty() && self.unless.is_empty() && later.iter().all(is_no_wider)
    }

    fn bounds(&self, budget: &Budget) -> bool {
        self.budgets.iter().any(|own| match (own, budget) {
            (Budget::Calls(_), Budget::Calls(_) | Budget::Rate(..)) | (Budget::Rate(..), Budget::Rate(..)) => true,
            (Budget::Total(own, _), Budget::Total(path, _)) => own.text == path.text,
            _ => false,
        })
    }
}

/// The key of `narrow` that has no effect, if `wide` allows unasked what it would turn down.
fn void_limit(narrow: &Grant, wide: &Grant, narrow_is_first: bool) -> Option<&'static str> {
    if wide.ask || !narrow.constraint.implies(&wide.constraint) {
        return None;
    }
    let is_stricter = !wide.constraint.implies(&narrow.constraint);
    // Budgets on the same tools are tiers, each written for those tools: "any number up to 10, and three of any size".
    let are_tiers = narrow.pattern.contains(&wide.pattern) && !wide.budgets.is_empty();
    // Once it has the label a sandbox would only lose this grant, and any question that it asks.
    if !are_tiers && narrow.unless.iter().any(|label| !wide.unless.contains(label)) {
        return Some("`unless`");
    }
    if narrow.ask && narrow_is_first {
        // Its constraints pick the calls to ask about, which is sound unless they pick the smaller ones.
        let skips_the_large = is_stricter && narrow.constraint.has_upper_bound() && !wide.constraint.has_upper_bound();
        return if skips_the_large { Some("`where`") } else { (!narrow.budgets.is_empty()).then_some("budget") };
    }
    match () {
        () if are_tiers => None,
        () if narrow.ask => Some("`ask`"),
        () if is_stricter => Some("`where`"),
        () => narrow.budgets.iter().any(|budget| !wide.bounds(budget)).then_some("budget"),
    }
}

fn refusal(narrow: &Grant, wide: &Grant, limit: &str) -> InvalidRule {
    let (pattern, narrow_label, wide_label) = (narrow.pattern.to_string(), &narrow.label, &wide.label);
    let mend = if narrow.pattern.contains(&wide.pattern) {
        "remove one of the two, or give this one `ask = true` (`except` separates rules whose patterns differ)".into()
    } else {
        format!("add `except = [{pattern:?}]` to this rule")
    };
    let fault = format!("{wide_label} allows, unasked, the calls that {narrow_label} would hold back");
    InvalidRule::new(format!("{fault}, so that rule's {limit} has no effect; {mend}")).under("tool")
}
