//! One list of grants. A call must pass every layer of a policy.

use std::collections::HashMap;
use std::time::SystemTime;

use crate::grant::Grant;
use crate::{Allow, Charge, InvalidRule, ToolName};

pub(crate) struct Layer {
    /// Starts the name of each of its ledger accounts.
    pub scope: String,
    pub grants: Vec<Grant>,
    pub expires: Option<SystemTime>,
    /// A token's holder added it, and can make any number like it.
    pub is_holders: bool,
    /// The grants' indexes, by the segments that their patterns start with.
    by_prefix: HashMap<String, Vec<usize>>,
}

impl Layer {
    pub fn new(scope: String, allows: &[Allow], expires: Option<SystemTime>) -> Result<Self, InvalidRule> {
        let mut layer = Self { scope, grants: Vec::new(), expires, is_holders: false, by_prefix: HashMap::new() };
        let mut repeats = HashMap::<String, usize>::new();
        for (index, allow) in allows.iter().enumerate() {
            let at_index = |error| InvalidRule { grant: Some(index), ..error };
            let mut grant = Grant::new(allow, index).map_err(at_index)?;
            let seen = repeats.entry(grant.id.clone()).and_modify(|seen| *seen += 1).or_default();
            if *seen > 0 && allow.name.is_some() {
                return Err(at_index(InvalidRule::new("another rule has this name").under("name")));
            } else if *seen > 0 {
                grant.id += &format!("+{seen}");
            }
            layer.by_prefix.entry(grant.pattern.literal_prefix()).or_default().push(index);
            layer.grants.push(grant);
        }
        Ok(layer)
    }

    /// The grants whose pattern fits, in the order they were written.
    pub fn matching(&self, tool: &ToolName) -> impl Iterator<Item = &Grant> {
        let candidates = self.starting_like(tool.as_str()).into_iter().map(|index| &self.grants[index]);
        candidates.filter(|grant| grant.fits(tool))
    }

    /// In order, the indexes of the grants whose pattern has the first segments of `name` before its first wildcard.
    pub fn starting_like(&self, name: &str) -> Vec<usize> {
        let ends = [0].into_iter().chain(name.match_indices('/').map(|(end, _)| end)).chain([name.len()]);
        let mut indexes: Vec<usize> =
            ends.filter_map(|end| self.by_prefix.get(&name[..end])).flatten().copied().collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }

    /// Costs nothing, and fails once anything has been charged to the same account.
    pub fn revocation_check(&self) -> Charge {
        Charge::new(format!("{}/revoked", self.scope), 0, 0)
    }
}
