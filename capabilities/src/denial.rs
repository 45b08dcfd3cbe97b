//! Why a call was denied.

use std::fmt;

use crate::ToolName;

/// More objections than this would bury the first.
const MAX_OTHERS_SHOWN: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// No grant's pattern fits the tool.
    NoGrant,
    /// The arguments fail a constraint.
    Constraint,
    /// The sandbox has a label that the grant's `unless` names.
    Label,
    /// `max_calls` or `max_total` is spent.
    Budget,
    /// Too many calls lately; a later one may pass.
    Rate,
    Revoked,
    Expired,
    /// A person said no.
    Refused,
    /// The approval has already been used for this call.
    ApprovalUsed,
    /// The ledger could not answer.
    Ledger,
}

impl Reason {
    /// Such as `no_grant`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoGrant => "no_grant",
            Self::Constraint => "constraint",
            Self::Label => "label",
            Self::Budget => "budget",
            Self::Rate => "rate",
            Self::Revoked => "revoked",
            Self::Expired => "expired",
            Self::Refused => "refused",
            Self::ApprovalUsed => "approval_used",
            Self::Ledger => "ledger",
        }
    }
}

/// One grant's reason not to allow a call.
pub(crate) struct Objection {
    pub reason: Reason,
    pub rule: Option<String>,
    pub argument: Option<String>,
    pub text: String,
}

impl Objection {
    pub fn general(reason: Reason, text: impl Into<String>) -> Self {
        Self { reason, rule: None, argument: None, text: text.into() }
    }
}

/// A denied call. It displays as a message that a model can act on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denial {
    pub tool: ToolName,
    pub reason: Reason,
    /// The grant that came closest to allowing the call.
    pub rule: Option<String>,
    /// The path of the argument at fault.
    pub argument: Option<String>,
    /// The value given against the value allowed, in one sentence.
    pub explanation: String,
    others: Vec<String>,
}

impl Denial {
    pub(crate) fn new(tool: &ToolName, objections: impl IntoIterator<Item = Objection>) -> Self {
        let mut objections = objections.into_iter();
        let first =
            objections.next().unwrap_or_else(|| Objection::general(Reason::NoGrant, "no grant covers this tool"));
        Self {
            tool: tool.clone(),
            reason: first.reason,
            rule: first.rule,
            argument: first.argument,
            explanation: first.text,
            others: objections.take(MAX_OTHERS_SHOWN).map(|objection| objection.text).collect(),
        }
    }

    /// The denial of a call that a person was asked about.
    pub(crate) fn refused(tool: &ToolName) -> Self {
        Self::new(tool, [Objection::general(Reason::Refused, "the user did not approve this call")])
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.tool.as_str().replace('/', ".");
        writeln!(out, "{name}: denied: {}", self.explanation)?;
        self.others.iter().try_for_each(|other| writeln!(out, "  also: {other}"))?;
        let (effect, next) = match self.reason {
            Reason::Rate => ("nothing was sent", "wait, then make the same call again".into()),
            Reason::Ledger => ("nothing was sent", "try again, and tell the user if it fails again".into()),
            Reason::Refused => {
                ("nothing was sent", "do not try it another way; ask the user what to do instead".into())
            }
            Reason::ApprovalUsed => {
                ("nothing was sent now, but the call may have been made then", "check whether it took effect".into())
            }
            Reason::Label => (
                "nothing was sent; a label never comes off, so it will be denied again",
                "do not try it another way; finish with what is still allowed, or tell the user".into(),
            ),
            Reason::NoGrant => {
                ("nothing was sent; it will be denied again", "`tools list` shows what is granted".into())
            }
            _ => (
                "nothing was sent; the same call will be denied again",
                format!("`tools info {name}` shows what is granted; if the task needs more, ask the user"),
            ),
        };
        write!(out, "  effect: {effect}\n  next: {next}")
    }
}

impl std::error::Error for Denial {}
