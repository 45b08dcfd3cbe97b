//! Compares one constraint with another.

use super::{Comparison, Constraint};
use crate::number::compare;

impl Constraint {
    /// Whether `other` is sure to pass whatever this constraint does. Where that is hard to tell, the answer is no.
    pub fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::All(wanted)) => wanted.iter().all(|wanted| self.implies(wanted)),
            (Self::All(known), _) => known.iter().any(|known| known.implies(other)),
            (Self::OneOf(choices), _) => choices.iter().all(|choice| other.passes(Some(choice))),
            (Self::Fields(known), Self::Fields(wanted)) => wanted.iter().all(|(path, wanted)| {
                known.iter().any(|(known_path, known)| known_path.steps == path.steps && known.implies(wanted))
            }),
            (Self::Compare(known, bound), Self::Compare(wanted, limit)) if known.is_upper() == wanted.is_upper() => {
                let is_within =
                    |order: std::cmp::Ordering| wanted.holds(order) || (order.is_eq() && !known.holds(order));
                compare(bound, limit).is_some_and(is_within)
            }
            (Self::StartsWith(known), Self::StartsWith(wanted)) => known.starts_with(wanted),
            (Self::EndsWith(known), Self::EndsWith(wanted)) => known.ends_with(wanted),
            (Self::Inside(known), Self::Inside(wanted)) => known.starts_with(wanted),
            _ => self.to_string() == other.to_string(),
        }
    }

    /// Whether some number fails it by being too large.
    pub fn has_upper_bound(&self) -> bool {
        match self {
            Self::Compare(comparison, _) => comparison.is_upper(),
            Self::All(constraints) => constraints.iter().any(Self::has_upper_bound),
            Self::Fields(fields) => fields.iter().any(|(_, constraint)| constraint.has_upper_bound()),
            Self::Length(constraint) | Self::Optional(constraint) | Self::Each(constraint) => {
                constraint.has_upper_bound()
            }
            _ => false,
        }
    }
}

impl Comparison {
    fn is_upper(self) -> bool {
        matches!(self, Self::Below | Self::AtMost)
    }
}
