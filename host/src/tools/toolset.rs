//! Tools by name, checked once for any number of sandboxes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wardian_capabilities::ToolName;

use crate::{Error, Result, Tool};

/// JavaScript globals that scripts cannot do without. A tool's name hides any other.
const RESERVED: &str = "Array ArrayBuffer BigInt Boolean Buffer Date Error Function Infinity JSON Map Math NaN Number \
    Object Promise Proxy Reflect RegExp Set String Symbol Uint8Array console exports fs globalThis module process \
    require setTimeout shell state tools undefined";

pub(crate) struct Registered {
    pub name: ToolName,
    pub tool: Tool,
    pub validator: Option<jsonschema::Validator>,
}

/// Tools with their names checked and schemas compiled. Cloning is free.
#[derive(Clone, Default)]
pub struct Toolset(Arc<BTreeMap<ToolName, Arc<Registered>>>);

impl Toolset {
    /// Fails if a name or schema is invalid, or two tools would have one name in JavaScript.
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        Self::default().with(tools)
    }

    pub(crate) fn with(&self, tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        let added = tools.into_iter().map(|tool| register(tool).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        if added.is_empty() {
            return Ok(self.clone());
        }
        let mut flat_names = HashMap::new();
        let mut all = BTreeMap::new();
        for tool in self.0.values().cloned().chain(added) {
            let flat = flat_name(&tool.name);
            let root = identifier(tool.name.segments().next().unwrap_or_default());
            if RESERVED.split_whitespace().any(|reserved| reserved == root) {
                return Err(Error::Config(format!("tool `{}` would hide JavaScript's `{root}`; rename it", tool.name)));
            }
            if let Some(other) = flat_names.insert(flat.clone(), tool.name.clone()) {
                let name = &tool.name;
                return Err(Error::Config(format!(
                    "tools `{other}` and `{name}` would both be `{flat}` in JavaScript; rename one"
                )));
            }
            all.insert(tool.name.clone(), tool);
        }
        Ok(Self(Arc::new(all)))
    }

    /// The tools, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = &Tool> {
        self.registered().map(|registered| &registered.tool)
    }

    pub(crate) fn registered(&self) -> impl Iterator<Item = &Registered> {
        self.0.values().map(|registered| &**registered)
    }

    pub(crate) fn get(&self, name: &ToolName) -> Option<&Arc<Registered>> {
        self.0.get(name)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn register(tool: Tool) -> Result<Registered> {
    let name = ToolName::new(&tool.name)?;
    let validator = tool.input_schema.as_ref().map(jsonschema::validator_for).transpose();
    let validator =
        validator.map_err(|error| Error::Config(format!("tool `{name}` has an invalid input schema: {error}")))?;
    Ok(Registered { name, tool, validator })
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
