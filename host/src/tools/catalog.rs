//! What a script may learn about the tools. One that is not granted is not shown.

use serde_json::{Value, json};
use wardian_capabilities::spelling::suggestion;
use wardian_capabilities::{Policy, ToolName};
use wardian_protocol::CatalogQuery;

use super::{Registered, Toolset, python, typescript};

const MAX_RESULTS: usize = 20;
const MAX_QUERY_WORDS: usize = 32;

pub(crate) struct Catalog<'a> {
    pub tools: Toolset,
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
            // A script needs the names of tools that are not granted too, to be told that they are denied.
            CatalogQuery::Names => self.tools.registered().map(|tool| tool.name.as_str()).collect(),
            CatalogQuery::List => self.granted().map(entry).collect(),
            CatalogQuery::Search(words) => self.search(words).into_iter().map(entry).collect(),
            CatalogQuery::Describe(name) => self.describe(self.find(name).ok_or_else(|| self.unknown(name))?),
            CatalogQuery::Schema(name) => {
                self.find(name).and_then(|tool| tool.tool.input_schema.clone()).unwrap_or_default()
            }
        })
    }

    pub fn find(&self, name: &str) -> Option<&Registered> {
        let tool = self.tools.find(name)?;
        self.policy.covers(&tool.name).then_some(tool)
    }

    pub fn unknown(&self, name: &str) -> String {
        let name: String = name.chars().take(200).map(|c| if c == '/' { '.' } else { c }).collect();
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
        let markdown = format!(
            "# {name}\n\n{}\n\n```ts\n{}\n```\n\nIn the shell: `{}`\n\nGranted by:\n{bullets}{budgets}",
            tool.description.trim(),
            typescript::signature(registered),
            shell_usage(registered),
        );
        json!({
            "name": name, "description": tool.description,
            "input_schema": tool.input_schema, "output_schema": tool.output_schema,
            "python": python::declare(registered, &grants),
            "grants": grants, "left": left, "typescript": declaration, "markdown": markdown.replace("\n\n\n\n", "\n\n"),
        })
    }

    /// Ranks by the query's words, counting rare ones and those in a name for more.
    pub fn search<'a>(&'a self, query: &str) -> Vec<&'a Registered> {
        let texts = |tool: &'a Registered| {
            let parameters = typescript::properties(tool.tool.input_schema.as_ref()).map(|(name, ..)| name);
            let details = format!("{} {}", tool.tool.description, parameters.collect::<Vec<_>>().join(" "));
            (tool, tool.name.as_str().to_lowercase(), details.to_lowercase(), 0.0_f64)
        };
        let mut scored: Vec<_> = self.granted().map(texts).collect();
        let query = query.to_lowercase();
        for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1).take(MAX_QUERY_WORDS) {
            let stem =
                ["ing", "es", "ed", "s"].iter().find_map(|end| word.strip_suffix(end).filter(|stem| stem.len() > 3));
            let stem = stem.unwrap_or(word);
            let weight = |name: &str, details: &str| {
                f64::from(u8::from(name.contains(stem)) * 3 + u8::from(details.contains(stem)))
            };
            let matching = scored.iter().filter(|(_, name, details, _)| weight(name, details) > 0.0).count();
            let rarity = (1.0 + scored.len() as f64 / matching.max(1) as f64).ln();
            scored.iter_mut().for_each(|(_, name, details, score)| *score += rarity * weight(name, details));
        }
        scored.retain(|(.., score)| *score > 0.0);
        scored.sort_by(|left, right| right.3.total_cmp(&left.3));
        scored.into_iter().take(MAX_RESULTS).map(|(tool, ..)| tool).collect()
    }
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
