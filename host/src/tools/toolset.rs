//! Tools by name, checked once for any number of sandboxes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use wardian_capabilities::ToolName;

use super::search::Terms;
use super::validator::{Formats, validator};
use crate::{Error, Result, Tool};

/// JavaScript globals that scripts cannot do without. A tool's name hides any other.
const RESERVED: &str = "Array ArrayBuffer BigInt Boolean Buffer Date Error Function Infinity JSON Map Math NaN Number \
    Object Promise Proxy Reflect RegExp Set String Symbol Uint8Array console exports fs globalThis module process \
    require setTimeout shell state tools undefined";

pub(crate) struct Registered {
    pub name: ToolName,
    pub tool: Tool,
    pub validator: Option<jsonschema::Validator>,
    /// Made at the first search.
    pub terms: OnceLock<Terms>,
    /// It is a server's, so the embedder cannot rename it.
    is_served: bool,
}

/// Tools with their names checked and schemas compiled. Cloning is free.
#[derive(Clone, Default)]
pub struct Toolset(Arc<BTreeMap<ToolName, Arc<Registered>>>);

impl Toolset {
    /// Fails if a name or schema is invalid, or two tools would have one name in JavaScript.
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        Self::default().with(tools)
    }

    /// For a server's tools, named `SERVER/TOOL`. A `format` is left for the server to check. One whose schema cannot be compiled is kept, and its
    /// arguments are not checked against it; one whose name cannot be used is left out. The errors say which.
    pub fn tolerant(tools: impl IntoIterator<Item = Tool>) -> (Self, Vec<Error>) {
        let mut faults = Vec::new();
        let usable = tools.into_iter().filter_map(|tool| {
            let name = ToolName::new(&tool.name).map_err(|fault| faults.push(fault.into())).ok()?.served();
            let validator =
                validator(&name, &tool, Formats::Unchecked).map_err(|fault| faults.push(fault)).ok().flatten();
            Some(Arc::new(Registered { name, tool, validator, terms: OnceLock::new(), is_served: true }))
        });
        let (set, clashes) = Self::default().joined(usable);
        faults.extend(clashes);
        (set, faults)
    }

    pub(crate) fn with(&self, tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        let added = tools.into_iter().map(|tool| register(tool).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        if added.is_empty() {
            return Ok(self.clone());
        }
        let (set, clashes) = self.joined(added);
        clashes.into_iter().next().map_or(Ok(set), Err)
    }

    /// Leaves out each tool whose name is taken in JavaScript, and says so. A server's tools may share a flat name, as
    /// `crm/users.list` and `crm/users_list` do. Scripts then have them only by their dotted names.
    pub(super) fn joined(&self, added: impl IntoIterator<Item = Arc<Registered>>) -> (Self, Vec<Error>) {
        let (mut all, mut clashes) = (BTreeMap::new(), Vec::new());
        let mut by_flat_name = HashMap::<String, Vec<Arc<Registered>>>::new();
        for tool in self.shared().chain(added) {
            let (name, flat) = (tool.name.clone(), flat_name(&tool.name));
            let root = identifier(name.segments().next().unwrap_or_default());
            let namesakes = by_flat_name.entry(flat.clone()).or_default();
            let is_spelt_alike =
                |other: &Registered| other.name.segments().map(identifier).eq(name.segments().map(identifier));
            let clash = namesakes.iter().find(|other| !(other.is_served && tool.is_served) || is_spelt_alike(other));
            if RESERVED.split_whitespace().any(|reserved| reserved == root) {
                clashes.push(format!("tool `{name}` would hide JavaScript's `{root}`; rename it"));
            } else if let Some(other) = clash.map(|other| &other.name) {
                clashes.push(format!("tools `{other}` and `{name}` would both be `{flat}` in JavaScript; rename one"));
            } else {
                namesakes.push(tool.clone());
                all.insert(name, tool);
            }
        }
        (Self(Arc::new(all)), clashes.into_iter().map(Error::Config).collect())
    }

    pub(super) fn shared(&self) -> impl Iterator<Item = Arc<Registered>> {
        self.0.values().cloned()
    }

    pub(super) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The tools, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = &Tool> {
        self.registered().map(|registered| &registered.tool)
    }

    pub(crate) fn registered(&self) -> impl Iterator<Item = &Registered> {
        self.0.values().map(|registered| &**registered)
    }

    /// The names of those that are commands, and whether each reads its input.
    pub(crate) fn commands(&self) -> impl Iterator<Item = (&str, bool)> {
        self.iter().filter_map(|tool| Some((tool.name(), tool.command? == super::tool::CommandKind::WithInput)))
    }

    pub(crate) fn get(&self, name: &ToolName) -> Option<&Arc<Registered>> {
        self.0.get(name)
    }

    /// By its name, or by the spelling that JavaScript gives it, which is the one in signatures.
    pub(crate) fn find(&self, name: &str) -> Option<&Arc<Registered>> {
        let name = ToolName::new(name).ok()?;
        let is_spelt_so = |tool: &&Arc<Registered>| tool.name.segments().map(identifier).eq(name.segments());
        self.get(&name).or_else(|| self.0.values().find(is_spelt_so))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn register(tool: Tool) -> Result<Registered> {
    if tool.command.is_some() && !crate::program::is_command_name(&tool.name) {
        let rule = "a name is up to 64 letters, digits and `_-.+`, and starts with a letter or digit";
        return Err(Error::Config(format!("the command {:?} is refused: {rule}", tool.name)));
    }
    let name = ToolName::new(&tool.name)?;
    let validator = validator(&name, &tool, Formats::AsTheDraftSays)?;
    Ok(Registered { name, tool, validator, terms: OnceLock::new(), is_served: false })
}

/// A segment as JavaScript can spell it: `my-tool` is `my_tool`, and `2fa` is `_2fa`.
pub(crate) fn identifier(segment: &str) -> String {
    let prefix = if segment.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    prefix.to_owned() + &segment.replace(|c: char| !(c.is_ascii_alphanumeric() || c == '$'), "_")
}

/// `stripe/charges/create` is also `stripe_charges_create`.
pub(crate) fn flat_name(name: &ToolName) -> String {
    identifier(name.as_str())
}

impl std::fmt::Debug for Toolset {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.0.keys()).finish()
    }
}
