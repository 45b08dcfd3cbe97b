//! What a script may learn about the tools. One that is not granted is not shown.

use std::sync::Arc;

use serde_json::{Value, json};
use wardian_capabilities::suggest::suggestion;
use wardian_capabilities::{Policy, ToolName};
use wardian_protocol::CatalogQuery;

use super::toolset::identifier;
use super::{Registered, ToolSource, Toolset, python, search, typescript};

pub(crate) struct Catalog<'a> {
    pub tools: Toolset,
    pub sources: &'a [Arc<dyn ToolSource>],
    pub policy: &'a Policy,
}

impl Catalog<'_> {
    pub fn granted(&self) -> impl Iterator<Item = &Registered> {
        self.tools.registered().filter(move |tool| self.policy.covers(&tool.name))
    }

    /// The error says that there is no such tool.
    pub fn answer(&self, query: &CatalogQuery) -> Result<Value, String> {
        let entry = |tool: &Registered| json!({ "name": dotted(&tool.name), "description": tool.tool.summary() });
        Ok(match query {
            CatalogQuery::Names => self.names().collect(),
            CatalogQuery::List => self.granted().map(entry).collect(),
            CatalogQuery::Search(words) => self.search(words).into_iter().map(entry).collect(),
            CatalogQuery::Describe(name) => self.describe(self.find(name).ok_or_else(|| self.unknown(name))?),
            CatalogQuery::Schema(name) => {
                self.find(name).and_then(|tool| tool.tool.input_schema.clone()).unwrap_or_default()
            }
        })
    }

    /// A script needs those of tools that are not granted too, to be told that they are denied, and `NAME/*` for a source
    /// that is down, to be told that.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let down = self.sources.iter().filter(|source| source.outage().is_some());
        let names = self.tools.registered().map(|tool| tool.name.as_str().to_owned());
        names.chain(down.map(|source| format!("{}/*", source.name())))
    }

    pub fn find(&self, name: &str) -> Option<&Registered> {
        let tool = self.tools.find(name)?;
        self.policy.covers(&tool.name).then_some(tool)
    }

    pub fn unknown(&self, name: &str) -> String {
        let name: String = name.chars().take(200).map(|c| if c == '/' { '.' } else { c }).collect();
        let root = identifier(name.split('.').next().unwrap_or_default());
        let source = self.sources.iter().find(|source| identifier(source.name()) == root);
        if let Some(outage) = source.and_then(|source| outage(&**source)) {
            return format!("{name}: {outage}\n  next: go on without them, and tell the user");
        }
        let names: Vec<_> = self.granted().map(|tool| dotted(&tool.name)).collect();
        let nearest = suggestion(&name, names.iter().map(String::as_str));
        format!(
            "{name}: no such tool is granted{nearest}\n  next: `tools list` and `tools search WORD` show what is granted"
        )
    }

    pub fn describe(&self, registered: &Registered) -> Value {
        let (tool, name) = (&registered.tool, dotted(&registered.name));
        let grants = self.policy.describe(Some(&registered.name));
        let declaration = typescript::declare(registered, &grants);
        let bullets: String = grants.iter().map(|grant| format!("- {grant}\n")).collect();
        let left = self.policy.budgets_left(&registered.name, std::time::SystemTime::now()).unwrap_or_default();
        let budgets: String = left.iter().map(|budget| format!("- {budget}\n")).collect();
        let budgets = if left.is_empty() { budgets } else { format!("\nLeft of its budgets:\n{budgets}") };
        let instructions = self.instructions(registered);
        let advice = instructions.as_ref().map(|text| format!("\nIts server says:\n{}", block_quote(text)));
        let markdown = format!(
            "# {name}\n\n{}\n\n```ts\n{}\n```\n\nIn the shell: `{}`\n\nGranted by:\n{bullets}{budgets}{}",
            tool.description.trim(),
            typescript::signature(registered),
            shell_usage(registered),
            advice.unwrap_or_default(),
        );
        json!({
            "name": name, "description": tool.description, "instructions": instructions,
            "input_schema": tool.input_schema, "output_schema": tool.output_schema,
            "python": python::declare(registered, &grants),
            "grants": grants, "left": left, "typescript": declaration, "markdown": markdown.replace("\n\n\n\n", "\n\n"),
        })
    }

    pub fn search(&self, query: &str) -> Vec<&Registered> {
        search::rank(self.granted(), query)
    }

    /// What its source says of how to use a tool.
    fn instructions(&self, tool: &Registered) -> Option<String> {
        self.sources.iter().find(|source| tool.name.segments().next() == Some(source.name()))?.instructions()
    }

    /// A sentence for each source that is down.
    pub fn outages(&self) -> impl Iterator<Item = String> {
        self.sources.iter().filter_map(|source| outage(&**source))
    }
}

fn outage(source: &dyn ToolSource) -> Option<String> {
    Some(format!("The tools under `{}` are down: their server {}", source.name(), source.outage()?))
}

/// So that what someone else wrote cannot pass for the text around it.
pub(crate) fn block_quote(text: &str) -> String {
    text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(|line| format!("> {line}\n")).collect()
}

pub(crate) fn dotted(name: &ToolName) -> String {
    name.as_str().replace('/', ".")
}

pub(crate) fn signature(tool: &Registered) -> String {
    typescript::signature(tool)
}

fn shell_usage(tool: &Registered) -> String {
    if tool.tool.command.is_some() {
        return format!("{} [ARGUMENT]...", tool.tool.name);
    }
    let flags = typescript::properties(tool.tool.input_schema.as_ref())
        .map(|(name, _, required)| if required { format!(" --{name} VALUE") } else { format!(" [--{name} VALUE]") });
    let flags: String = flags.collect();
    format!(
        "tool {}{}",
        dotted(&tool.name),
        if tool.tool.input_schema.is_none() { " [--KEY VALUE]..." } else { &flags }
    )
}
