//! What a policy leaves possible, for a reviewer or a model to read.

use std::time::SystemTime;

use crate::grant::{Budget, Grant};
use crate::number::show_billionths;
use crate::{HeldLabel, LedgerError, Policy, ToolName};

/// How a tool can be called, whatever the arguments and budgets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Never,
    WithApproval,
    Unasked,
}

impl Policy {
    /// The most that a sandbox with these labels can do with `tool`.
    pub fn reach(&self, tool: &ToolName, labels: &[HeldLabel]) -> Reach {
        let of_grant = |grant: &Grant| if grant.ask { Reach::WithApproval } else { Reach::Unasked };
        let layers = self
            .layers
            .iter()
            .map(|layer| usable(layer.matching(tool), labels).into_iter().map(of_grant).max().unwrap_or(Reach::Never));
        layers.min().unwrap_or(Reach::Never)
    }

    /// The most calls to `tool` that its first list of grants allows, and the most that their sums come to: those that
    /// nobody is asked about, and all of them.
    pub fn worst_case(&self, tool: &ToolName) -> (String, String) {
        let all = usable(self.layers.iter().take(1).flat_map(|layer| layer.matching(tool)), &[]);
        (sum_of(&Vec::from_iter(all.iter().copied().filter(|grant| !grant.ask))), sum_of(&all))
    }

    /// A line for each budget of the grants for `tool`, with what is left of it.
    pub fn budgets_left(&self, tool: &ToolName, now: SystemTime) -> Result<Vec<String>, LedgerError> {
        let mut lines = Vec::new();
        for (layer, grant) in self.layers.iter().flat_map(|layer| layer.matching(tool).map(move |it| (layer, it))) {
            for (budget, charge) in grant.budgets.iter().zip(grant.charges(&layer.scope, &serde_json::Value::Null, now))
            {
                let (left, limit) =
                    (charge.limit.saturating_sub(self.ledger().spent(&charge.account, now)?), charge.limit);
                let left = match budget {
                    Budget::Calls(_) => format!("{left} of {limit} calls"),
                    Budget::Rate(..) => format!("{left} of {limit} calls at this moment's rate"),
                    Budget::Total(path, _) => {
                        format!("{} of {} for {}", show_billionths(left), show_billionths(limit), path.text)
                    }
                };
                lines.push(format!("{}: {left}", grant.label));
            }
        }
        Ok(lines)
    }
}

/// Those that a call can fall to: none after one that takes every call.
fn usable<'a>(grants: impl Iterator<Item = &'a Grant>, labels: &[HeldLabel]) -> Vec<&'a Grant> {
    let mut usable = Vec::from_iter(grants.filter(|grant| grant.barring_label(labels).is_none()));
    let takes_all = |it: &&Grant| it.budgets.is_empty() && it.unless.is_empty() && it.constraint.clauses().is_empty();
    usable.truncate(usable.iter().position(takes_all).map_or(usable.len(), |last| last + 1));
    usable
}

fn sum_of(grants: &[&Grant]) -> String {
    let Some(first) = grants.first() else { return "no call".into() };
    // There is a bound only if each grant has one.
    let sum = |bound: &dyn Fn(&Budget) -> Option<u128>| {
        grants.iter().try_fold(0_u128, |sum, grant| Some(sum.saturating_add(grant.budgets.iter().find_map(bound)?)))
    };
    let calls = sum(&|budget| if let Budget::Calls(calls) = budget { Some((*calls).into()) } else { None });
    let totals = first.budgets.iter().filter_map(|budget| {
        let Budget::Total(path, _) = budget else { return None };
        let total = sum(&|other| match other {
            Budget::Total(other, limit) if other.text == path.text => Some(*limit),
            _ => None,
        })?;
        Some(format!(", with {} adding up to at most {}", path.text, show_billionths(total)))
    });
    calls.map_or("any number of calls".into(), |calls| format!("at most {calls} calls")) + &String::from_iter(totals)
}
