//! A grant, checked and ready to apply.
//!
//! A grant never changes. What has been spent under it is kept in the ledger, by the grant's `id`.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::constraint::{Constraint, Path};
use crate::denial::Objection;
use crate::ledger::RATE;
use crate::number::{show_billionths, to_billionths};
use crate::units::{parse_duration, show_duration};
use crate::{Allow, Charge, HeldLabel, InvalidRule, Pattern, Reason, ToolName};

pub(crate) struct Grant {
    pub pattern: Pattern,
    pub exceptions: Vec<Pattern>,
    /// Such as `rule "small-refunds"` or `rule 2 (stripe/**)`.
    pub label: String,
    /// The same whenever the same grant is made again, whatever its budgets.
    pub id: String,
    pub ask: bool,
    pub unless: Vec<String>,
    pub constraint: Constraint,
    pub budgets: Vec<Budget>,
}

pub(crate) enum Budget {
    Calls(u64),
    Total(Path, u128),
    Rate(u64, Duration),
}

impl Grant {
    pub fn new(allow: &Allow, index: usize) -> Result<Self, InvalidRule> {
        let pattern = Pattern::new(&allow.tool).map_err(|error| error.under("tool"))?;
        let allow = match &allow.only {
            Some(names) => &allow.clone().when(".", serde_json::json!({ "only": names })),
            None => allow,
        };
        let (label, id) = match &allow.name {
            Some(name) => (format!("rule {name:?}"), format!("{name:?}")),
            None => (format!("rule {} ({pattern})", index + 1), derived_id(&pattern, allow)),
        };
        let constraint = Constraint::fields(&allow.constraints).map_err(|error| error.under("where"))?;
        let exceptions = allow.except.iter().map(|text| Pattern::new(text).map_err(|error| error.under("except")));
        let exceptions = exceptions.collect::<Result<_, _>>()?;
        Ok(Self {
            pattern,
            exceptions,
            label,
            id,
            ask: allow.ask,
            unless: allow.unless.clone(),
            constraint,
            budgets: budgets(allow)?,
        })
    }

    pub fn fits(&self, tool: &ToolName) -> bool {
        self.pattern.matches(tool) && !self.exceptions.iter().any(|exception| exception.matches(tool))
    }

    pub fn barring_label<'a>(&self, labels: &'a [HeldLabel]) -> Option<&'a HeldLabel> {
        HeldLabel::first_of(labels, &self.unless)
    }

    pub fn objection_to_label(&self, label: &HeldLabel) -> Objection {
        let text = format!("this sandbox has {label}, and {} fits only without it", self.label);
        Objection { reason: Reason::Label, rule: Some(self.label.clone()), argument: None, text }
    }

    pub fn admits(&self, arguments: &Value) -> bool {
        self.constraint.passes(Some(arguments)) && self.uncountable_total(arguments).is_none()
    }

    pub fn rejects_a_given_value(&self, arguments: &Value) -> bool {
        let Constraint::Fields(fields) = &self.constraint else { return false };
        let mut given = fields
            .iter()
            .filter(|(path, _)| path.text != ".")
            .filter_map(|(path, constraint)| Some((path.find(arguments)?, constraint)));
        given.any(|(value, constraint)| !constraint.passes(Some(value)))
    }

    /// Whether it admits `checked`, and would refuse `changed` or charge another sum for it.
    pub fn minds_change(&self, checked: &Value, changed: &Value) -> bool {
        let differs =
            |budget: &Budget| matches!(budget, Budget::Total(path, _) if path.find(checked) != path.find(changed));
        self.admits(checked) && (self.rejects_a_given_value(changed) || self.budgets.iter().any(differs))
    }

    fn uncountable_total(&self, arguments: &Value) -> Option<&Path> {
        self.budgets.iter().find_map(|budget| match budget {
            Budget::Total(path, _) if !path.find(arguments).is_some_and(Value::is_number) => Some(path),
            _ => None,
        })
    }

    /// Why [`Grant::admits`] is false.
    pub fn objection(&self, arguments: &Value) -> Objection {
        let label = &self.label;
        let (path, value, allowed) =
            match (self.constraint.violation(Some(arguments)), self.uncountable_total(arguments)) {
                (Some(violation), _) => {
                    let allowed =
                        violation.constraint.map_or("only objects on the way to it".into(), Constraint::to_string);
                    (violation.path(), violation.value, allowed)
                }
                (None, total) => {
                    let path = total.map(|path| path.text.clone()).unwrap_or_default();
                    (path, total.and_then(|path| path.find(arguments)), "a number, which it adds to a total".into())
                }
            };
        let subject = if path.is_empty() { "the argument object" } else { &path };
        let text = format!("{subject} is {}, and {label} allows {allowed}", show_value(value));
        Objection { reason: Reason::Constraint, rule: Some(label.clone()), argument: Some(path), text }
    }

    /// One charge for each budget, in order.
    pub fn charges(&self, scope: &str, arguments: &Value, now: SystemTime) -> impl Iterator<Item = Charge> {
        self.budgets.iter().map(move |budget| {
            let account = |name: &str| format!("{scope}/{}/{name}", self.id);
            match budget {
                Budget::Calls(limit) => Charge::new(account("calls"), 1, (*limit).into()),
                Budget::Total(path, limit) => {
                    let amount = path.find(arguments).and_then(Value::as_number).map_or(u128::MAX, to_billionths);
                    Charge::new(account(&format!("total/{}", path.text)), amount, *limit)
                }
                Budget::Rate(limit, per) => {
                    Charge { lapses: now.checked_add(*per), ..Charge::new(account(RATE), 1, (*limit).into()) }
                }
            }
        })
    }

    /// Why `budget` cannot pay for this call, when `spent` of it is gone.
    pub fn exhaustion(&self, budget: &Budget, spent: u128, arguments: &Value) -> Objection {
        let label = &self.label;
        let (reason, argument, text) = match budget {
            Budget::Calls(limit) => {
                (Reason::Budget, None, format!("this is call {}, and {label} has max_calls = {limit}", spent + 1))
            }
            Budget::Total(path, limit) => {
                let (name, value) = (&path.text, show_value(path.find(arguments)));
                let (left, limit) = (show_billionths(limit.saturating_sub(spent)), show_billionths(*limit));
                let text = format!("{name} is {value}, and {label} has {left} left of its max_total of {limit}");
                (Reason::Budget, Some(name.clone()), text)
            }
            Budget::Rate(..) => (Reason::Rate, None, format!("{label} allows {}", budget.describe())),
        };
        Objection { reason, rule: Some(label.clone()), argument, text }
    }

    /// What it allows, in one line.
    pub fn describe(&self) -> String {
        let clauses = self.constraint.clauses();
        let constraints =
            if clauses.is_empty() { "any arguments".into() } else { format!("when {}", clauses.join(", and ")) };
        let budgets = self.budgets.iter().map(Budget::describe);
        let unlimited = self.budgets.is_empty().then(|| "any number of calls".into());
        let ask = self.ask.then(|| "each call waits for a person's approval".into());
        let exceptions = self.exceptions.iter().map(|exception| format!("not {exception}"));
        let unless = self.unless.iter().map(|label| format!("only until the sandbox has the label {label:?}"));
        exceptions
            .chain([constraints])
            .chain(unless)
            .chain(budgets)
            .chain(unlimited)
            .chain(ask)
            .collect::<Vec<_>>()
            .join("; ")
    }
}

impl Budget {
    fn describe(&self) -> String {
        match self {
            Self::Calls(limit) => format!("at most {limit} calls"),
            Self::Total(path, limit) => format!("{} adds up to at most {}", path.text, show_billionths(*limit)),
            Self::Rate(limit, per) => format!("at most {limit} calls in any {}", show_duration(*per)),
        }
    }
}

fn budgets(allow: &Allow) -> Result<Vec<Budget>, InvalidRule> {
    let mut budgets = Vec::from_iter(allow.max_calls.map(Budget::Calls));
    for (path, limit) in &allow.max_total {
        let number =
            limit.as_number().filter(|number| number.as_f64().is_some_and(|limit| (0.0..1e28).contains(&limit)));
        let number = number.ok_or_else(|| InvalidRule::new(format!("a total is a number from 0 to 1e28, not {limit}")));
        let budget = number.and_then(|number| Ok(Budget::Total(Path::new(path)?, to_billionths(number))));
        budgets.push(budget.map_err(|error| error.under(path).under("max_total"))?);
    }
    if let Some(rate) = &allow.rate {
        let per = parse_duration(&rate.per)
            .and_then(|per| if per.is_zero() { Err("it must not be 0".into()) } else { Ok(per) });
        budgets.push(Budget::Rate(rate.calls, per.map_err(|why| InvalidRule::new(why).under("per").under("rate"))?));
    }
    Ok(budgets)
}

/// Stored ledgers are keyed by this, so it must never change.
fn derived_id(pattern: &Pattern, allow: &Allow) -> String {
    let mut identity = serde_json::json!([pattern.to_string(), allow.constraints, allow.ask]);
    if !allow.unless.is_empty() {
        identity = serde_json::json!([identity, allow.unless]);
    }
    identity.sort_all_objects();
    crate::token::hex(&Sha256::digest(identity.to_string())[..12])
}

fn show_value(value: Option<&Value>) -> String {
    const MAX_SHOWN: usize = 120;
    let text = value.map_or("missing".into(), Value::to_string);
    if text.len() > MAX_SHOWN { format!("{}...", &text[..text.floor_char_boundary(MAX_SHOWN)]) } else { text }
}
