//! `tools`.

use guest_kernel::protocol::CatalogQuery;
use guest_toolkit::prelude::*;
use serde_json::Value;

use super::query;

/// List, search and describe the tools that are granted.
///
/// `/tools` has the same as files: a `.md`, a `.d.ts` and a `.pyi` for each.
#[derive(Args)]
#[command(synopsis = "[--json] list [PREFIX] | search WORD... | info NAME...")]
pub struct Tools {
    /// Print JSON.
    #[flag(long)]
    json: bool,
    #[operands(value = "ACTION", default = "list")]
    words: Vec<String>,
}

impl Command for Tools {
    async fn run(self, cx: &Context) -> Result {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let found = match words.as_slice() {
            ["list"] => listed(cx, "")?,
            ["list", prefix] => listed(cx, prefix)?,
            ["search", words @ ..] if !words.is_empty() => query(cx, CatalogQuery::Search(words.join(" ")))?,
            ["info", name] if self.json => query(cx, CatalogQuery::Describe((*name).into()))?,
            ["info", names @ ..] if !self.json && !names.is_empty() => {
                return names.iter().try_for_each(|name| info(cx, name));
            }
            _ => return Err(Error::usage("expected `list`, `search WORD...` or `info NAME`")),
        };
        if self.json {
            super::indent::write_indented(&cx.stdout, found.to_string().as_bytes()).await
        } else {
            print(cx, &found)
        }
    }
}

fn listed(cx: &Context, prefix: &str) -> Result<Value> {
    let (all, prefix) = (query(cx, CatalogQuery::List)?, prefix.replace('/', "."));
    let fits = |tool: &&Value| tool["name"].as_str().is_some_and(|name| name.starts_with(&prefix));
    Ok(all.as_array().into_iter().flatten().filter(fits).cloned().collect())
}

fn print(cx: &Context, tools: &Value) -> Result {
    let tools = tools.as_array().map(Vec::as_slice).unwrap_or_default();
    if tools.is_empty() {
        cx.warn("no granted tool fits");
    }
    for tool in tools {
        let [name, description] = ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
        writeln!(cx.stdout, "{}", format!("{name}  {description}").trim_end());
    }
    Ok(())
}

pub(super) fn list(cx: &Context, prefix: &str) -> Result {
    print(cx, &listed(cx, prefix)?)
}

pub(super) fn info(cx: &Context, name: &str) -> Result {
    cx.stdout.push(query(cx, CatalogQuery::Describe(name.into()))?["markdown"].as_str().unwrap_or_default());
    Ok(())
}
