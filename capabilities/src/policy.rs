//! The decision.
//!
//! A call is allowed only if every layer has a grant for it, so narrowing can never widen. The budgets
//! of all the layers are charged together or not at all, and a ledger that fails denies the call.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use crate::denial::Objection;
use crate::grant::Grant;
use crate::layer::Layer;
use crate::{
    Allow, Charge, Denial, HeldLabel, InvalidRule, Ledger, LedgerError, MemoryLedger, Reason, Shortfall, ToolName,
};

const ROOT_SCOPE: &str = "grant";

/// A call can be answered once.
fn answer_to(call: &str) -> Charge {
    Charge::new(format!("approval/{call}"), 1, 1)
}

/// Grants, and the ledger of what they have spent. Clones share their budgets.
#[derive(Clone)]
pub struct Policy {
    /// The issuer's grants first, then each narrowing.
    pub(crate) layers: Vec<Arc<Layer>>,
    ledger: Arc<dyn Ledger>,
}

/// A call to decide on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    pub tool: &'a ToolName,
    pub arguments: &'a Value,
    pub now: SystemTime,
    /// The id of this call, if a person has approved it. The ledger lets each id through once.
    pub approval: Option<&'a str>,
    /// Those that the sandbox had when it made the call.
    pub labels: &'a [HeldLabel],
}

impl<'a> Request<'a> {
    pub fn new(tool: &'a ToolName, arguments: &'a Value, now: SystemTime) -> Self {
        Self { tool, arguments, now, approval: None, labels: &[] }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The budgets have been charged.
    #[non_exhaustive]
    Allowed {
        rule: String,
    },
    /// Nothing has been charged. Decide again once a person has approved.
    #[non_exhaustive]
    Ask {
        rule: String,
    },
    Denied(Denial),
}

/// What a charge is for, to explain its failure.
enum Purpose<'a> {
    Budget { layer: usize, grant: &'a Grant, budget: usize },
    Revocation,
    Approval,
}

impl Default for Policy {
    /// Denies everything.
    fn default() -> Self {
        Self { layers: Vec::new(), ledger: Arc::new(MemoryLedger::default()) }
    }
}

#[expect(clippy::result_large_err, reason = "a denial is as usual as its opposite, and goes straight into a verdict")]
impl Policy {
    /// The first grant that fits a call, and has budget left, is used. Nothing has been spent yet.
    ///
    /// A grant whose constraints, budgets or `ask` a wider grant makes void is refused.
    pub fn new(grants: impl IntoIterator<Item = Allow>) -> Result<Self, InvalidRule> {
        let layer = Layer::new(ROOT_SCOPE.into(), &Vec::from_iter(grants), None)?;
        layer.refuse_void_grants()?;
        Ok(Self::default().with_layer(layer))
    }

    pub(crate) fn with_layer(mut self, layer: Layer) -> Self {
        self.layers.push(Arc::new(layer));
        self
    }

    /// The same grants, spending from `ledger`.
    #[must_use]
    pub fn with_ledger(&self, ledger: Arc<dyn Ledger>) -> Self {
        Self { layers: self.layers.clone(), ledger }
    }

    pub fn ledger(&self) -> &Arc<dyn Ledger> {
        &self.ledger
    }

    /// A policy for a sub-agent. A call must pass both it and this one, and is charged to both.
    ///
    /// `name` identifies it in the ledger: narrowing again under the same name refills nothing.
    pub fn narrow(&self, name: &str, grants: impl IntoIterator<Item = Allow>) -> Result<Self, InvalidRule> {
        // Otherwise a token's holder could refill these budgets by adding a link.
        let Some(parent) = self.layers.iter().rfind(|layer| !layer.is_holders) else { return Ok(self.clone()) };
        let layer = Layer::new(format!("{}>{name:?}", parent.scope), &Vec::from_iter(grants), None)?;
        layer.refuse_void_grants()?;
        Ok(self.clone().with_layer(layer))
    }

    /// From now on denies every call under this policy, its clones and all narrowed from it.
    pub fn revoke(&self) -> Result<(), LedgerError> {
        let marks = self.layers.last().map(|layer| Charge { amount: 1, limit: 1, ..layer.revocation_check() });
        self.ledger.charge(marks.as_slice(), SystemTime::UNIX_EPOCH).map(drop)
    }

    /// Whether no call at all can be allowed.
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty() || self.layers.iter().any(|layer| layer.grants.is_empty())
    }

    /// Whether any grant has a budget, a rate or a need for approval, so that its ledger matters.
    pub fn keeps_accounts(&self) -> bool {
        self.layers.iter().flat_map(|layer| &layer.grants).any(|grant| grant.ask || !grant.budgets.is_empty())
    }

    /// Whether any grant needs a person's approval.
    pub fn may_ask(&self) -> bool {
        self.layers.iter().flat_map(|layer| &layer.grants).any(|grant| grant.ask)
    }

    /// Whether some call to `tool` could be allowed.
    pub fn covers(&self, tool: &ToolName) -> bool {
        !self.layers.is_empty() && self.layers.iter().all(|layer| layer.matching(tool).next().is_some())
    }

    /// Whether the decision on `checked` also holds for `changed`, which a schema has made of it.
    pub fn holds_after_change(&self, tool: &ToolName, checked: &Value, changed: &Value) -> bool {
        !self.layers.iter().flat_map(|layer| &layer.grants).any(|it| it.fits(tool) && it.minds_change(checked, changed))
    }

    /// What is granted for `tool`, or for all tools, in plain words: a line for each grant.
    pub fn describe(&self, tool: Option<&ToolName>) -> Vec<String> {
        let mut lines = Vec::new();
        for (depth, layer) in self.layers.iter().enumerate() {
            let grants = layer.grants.iter().filter(|grant| tool.is_none_or(|tool| grant.fits(tool)));
            let prefix = if depth == 0 { String::new() } else { format!("and narrowing {depth}, ") };
            lines.extend(grants.map(|grant| {
                let pattern = if grant.label.ends_with('"') { format!(" ({})", grant.pattern) } else { String::new() };
                format!("{prefix}{}{pattern}: {}", grant.label, grant.describe())
            }));
        }
        lines
    }

    /// Decides on a call, and charges for it if it is allowed.
    pub fn decide(&self, request: &Request) -> Verdict {
        self.resolve(request, true).unwrap_or_else(Verdict::Denied)
    }

    /// The denial of a call that a person has said no to. No copy of that call can be approved afterwards.
    pub fn refuse(&self, tool: &ToolName, call: &str) -> Denial {
        // The call is denied here whether or not the ledger hears of it.
        let _ = self.use_answer(call);
        Denial::refused(tool)
    }

    /// Uses up the one answer that a call can have. False if a copy of the call has had it.
    pub fn use_answer(&self, call: &str) -> Result<bool, LedgerError> {
        Ok(self.ledger.charge(&[answer_to(call)], SystemTime::UNIX_EPOCH)?.is_none())
    }

    /// Every label that a grant's `unless` names.
    pub fn barring_labels(&self) -> impl Iterator<Item = &String> {
        self.layers.iter().flat_map(|layer| &layer.grants).flat_map(|grant| &grant.unless)
    }

    /// Names each token and narrowing that it is under, the same way whenever it is made again.
    pub fn restrictions(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().map(|layer| layer.scope.as_str()).filter(|scope| *scope != ROOT_SCOPE)
    }

    /// What [`Policy::decide`] would say, charging nothing.
    pub fn preview(&self, request: &Request) -> Verdict {
        self.resolve(request, false).unwrap_or_else(Verdict::Denied)
    }

    /// Whether the call would be denied whatever other arguments were added to it.
    pub fn denies_whatever_is_added(&self, request: &Request) -> bool {
        let is_hopeless = |layer: &Arc<Layer>| {
            layer.matching(request.tool).all(|grant| {
                grant.barring_label(request.labels).is_some() || grant.rejects_a_given_value(request.arguments)
            })
        };
        self.layers.is_empty() || self.layers.iter().any(is_hopeless)
    }

    fn resolve(&self, request: &Request, spend: bool) -> Result<Verdict, Denial> {
        let deny = |reason, text: &str| Denial::new(request.tool, [Objection::general(reason, text)]);
        if self.layers.iter().any(|layer| layer.expires.is_some_and(|expires| expires <= request.now)) {
            return Err(deny(Reason::Expired, "the token that granted it has expired"));
        }
        let admits = |grant: &&Grant| grant.barring_label(request.labels).is_none() && grant.admits(request.arguments);
        let mut untried = Vec::from_iter(self.layers.iter().map(|layer| layer.matching(request.tool).filter(admits)));
        let mut next = |layer: usize, exhausted: &mut Vec<_>| {
            untried[layer].next().ok_or_else(|| self.denial_by(layer, request, std::mem::take(exhausted)))
        };
        let mut exhausted = Vec::new();
        let mut chosen =
            (0..self.layers.len()).map(|layer| next(layer, &mut exhausted)).collect::<Result<Vec<_>, _>>()?;
        loop {
            let asking = chosen.iter().find(|grant| grant.ask && request.approval.is_none());
            let (charges, purposes) = self.charges(request, &chosen);
            let shortfall = if spend && asking.is_none() {
                self.ledger.charge(&charges, request.now)
            } else {
                self.ledger.preview(&charges, request.now)
            };
            let failed = || deny(Reason::Ledger, "the ledger of budgets could not be reached");
            let Some(Shortfall { index, spent }) = shortfall.map_err(|_| failed())? else {
                return match (asking, chosen.last()) {
                    (Some(grant), _) => Ok(Verdict::Ask { rule: grant.label.clone() }),
                    (None, Some(grant)) => Ok(Verdict::Allowed { rule: grant.label.clone() }),
                    (None, None) => Err(Denial::new(request.tool, [])),
                };
            };
            match *purposes.get(index).ok_or_else(failed)? {
                Purpose::Revocation => return Err(deny(Reason::Revoked, "the grant has been revoked")),
                Purpose::Approval => return Err(deny(Reason::ApprovalUsed, "it has been approved or denied before")),
                Purpose::Budget { layer, grant, budget } => {
                    exhausted.push((layer, grant.exhaustion(&grant.budgets[budget], spent, request.arguments)));
                    chosen[layer] = next(layer, &mut exhausted)?;
                }
            }
        }
    }

    /// Why no grant of `layer` is left: those that a label bars, those that are exhausted, then those that do not admit the call.
    fn denial_by(&self, layer: usize, request: &Request, exhausted: Vec<(usize, Objection)>) -> Denial {
        let spent = exhausted.into_iter().filter(|(depth, _)| *depth == layer).map(|(_, objection)| objection);
        let unfit = self.layers[layer].matching(request.tool).filter(|grant| !grant.admits(request.arguments));
        let fit = self.layers[layer].matching(request.tool).filter(|grant| grant.admits(request.arguments));
        let barred = fit.filter_map(|grant| Some(grant.objection_to_label(grant.barring_label(request.labels)?)));
        Denial::new(request.tool, barred.chain(spent).chain(unfit.map(|grant| grant.objection(request.arguments))))
    }

    fn charges<'a>(&self, request: &Request, chosen: &[&'a Grant]) -> (Vec<Charge>, Vec<Purpose<'a>>) {
        let approval = request.approval.map(|id| (answer_to(id), Purpose::Approval));
        let revocations = self.layers.iter().map(|layer| (layer.revocation_check(), Purpose::Revocation));
        let budgets = self.layers.iter().zip(chosen).enumerate().flat_map(|(depth, (layer, &grant))| {
            let charges = grant.charges(&layer.scope, request.arguments, request.now).enumerate();
            charges.map(move |(budget, charge)| (charge, Purpose::Budget { layer: depth, grant, budget }))
        });
        approval.into_iter().chain(revocations).chain(budgets).unzip()
    }
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.describe(None)).finish()
    }
}
