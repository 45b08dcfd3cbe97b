//! Tells a model, or a reviewer, what a sandbox really has.

use std::collections::BTreeMap;
use std::fmt::Write;

use wardian_capabilities::units::{show_duration, show_size};
use wardian_protocol::mount::Mode;

use super::Sandbox;
use crate::tools::catalog::{block_quote, dotted, signature};

/// Past this, tools are only named, and the model is told how to look them up.
const MAX_TOOL_TEXT: usize = 4000;
/// Past this, they are only counted.
const MAX_NAMES: usize = 2000;
/// For all the servers' instructions together. `tools info` has each in full.
const MAX_INSTRUCTIONS: usize = 2000;
const MAX_NAMESPACES: usize = 30;

const HAS_PYTHON: bool = cfg!(feature = "python");

const PYTHON: &str = "\
- Python 3.13 with the standard library, also as `python3`. As in a notebook, variables last between runs, top-level \
`await` works and the last expression is printed. There is no numpy or pandas; pip installs only local pure-Python wheels.
";

fn basics() -> String {
    let (languages, missing, python) =
        if HAS_PYTHON { ("bash, JavaScript or Python", "", PYTHON) } else { ("bash or JavaScript", "Python, ", "") };
    format!(
        "You can run {languages} in a sandbox. Files, shell variables and the working directory last from run to run.\n\
         - bash 5.2 with the GNU tools (grep, sed, awk, find, sort, tar and more), jq, git, make and sqlite3. There is no {missing}\
         apt or `npm install`; `help` lists the commands.\n\
         - JavaScript or TypeScript as in Node, with top-level `await` and `return`. `fs` is global, `await shell(cmd)` gives \
         `{{stdout, stderr, exitCode}}`, and the JSON in `state` lasts between runs.\n\
         {python}- Write files in /workspace or /tmp. Print only what you need to read.\n"
    )
}

impl Sandbox {
    /// A short system prompt that describes this sandbox: its languages, limits, mounts, network and granted tools.
    pub fn system_prompt(&self) -> String {
        self.prompt(MAX_TOOL_TEXT)
    }

    /// Like [`Sandbox::system_prompt`], but tools have no signatures, however few they are.
    pub fn brief_prompt(&self) -> String {
        self.prompt(0)
    }

    fn prompt(&self, max_tool_text: usize) -> String {
        let (setup, mut text) = (&self.setup, basics());
        let (timeout, memory) = (show_duration(setup.limits.timeout), show_size(setup.limits.memory));
        let _ = writeln!(text, "- A run may take {timeout} and {memory} of memory.");
        self.additions().iter().for_each(|sentence| _ = writeln!(text, "- {sentence}"));
        for point in &setup.guest_settings.mounts {
            let access = match point.mode {
                Mode::ReadOnly => "read-only",
                Mode::ReadWrite => "changes are real and immediate",
                Mode::Overlay => "changes stay in the sandbox until the user applies them",
            };
            let _ = writeln!(text, "- {} is the user's: {access}.", String::from_utf8_lossy(&point.path));
        }
        let _ = match setup.network.describe().join("; ") {
            none if none.is_empty() => writeln!(text, "- There is no network."),
            granted => writeln!(text, "- `curl` and `fetch` reach only: {granted}."),
        };
        self.catalog().outages().for_each(|it| _ = writeln!(text, "- {}", it.lines().next().unwrap_or_default()));
        text + &self.tools_section(max_tool_text) + &self.instructions()
    }

    /// What the servers with a granted tool say of themselves.
    fn instructions(&self) -> String {
        let catalog = self.catalog();
        let is_granted = |name: &str| catalog.granted().any(|tool| tool.name.segments().next() == Some(name));
        let granted = catalog.sources.iter().filter(|source| is_granted(source.name()));
        let all: Vec<_> = granted.filter_map(|source| Some((source.name(), source.instructions()?))).collect();
        let quote = |(name, text): &(&str, String)| {
            let end = text.floor_char_boundary(MAX_INSTRUCTIONS / all.len());
            let more = if end < text.len() { " (`tools info` has the rest)" } else { "" };
            format!("\nThe server `{name}` says{more}:\n{}", block_quote(&text[..end]))
        };
        all.iter().map(quote).collect()
    }

    /// The directories, commands and packages that the embedder has added.
    fn additions(&self) -> Vec<String> {
        let (setup, catalog) = (&self.setup, self.catalog());
        let programs = setup.programs.iter().map(|program| program.name.clone());
        let commands = catalog.granted().filter(|it| it.tool.command.is_some()).map(|it| it.tool.name.clone());
        let lists =
            [("More commands", programs.chain(commands).collect()), ("Python packages", setup.packages.names())];
        let lists = lists.into_iter().filter(|(_, names): &(_, Vec<String>)| !names.is_empty());
        let lists =
            lists.map(|(title, names)| format!("{title}: {}.", names[..names.len().min(MAX_NAMESPACES)].join(", ")));
        setup.directories.describe().into_iter().chain(lists).chain(setup.sources.describe()).collect()
    }

    fn tools_section(&self, max_tool_text: usize) -> String {
        let mut namespaces = BTreeMap::<&str, usize>::new();
        let mut listing = String::new();
        let catalog = self.catalog();
        for tool in catalog.granted() {
            *namespaces.entry(tool.name.segments().next().unwrap_or_default()).or_default() += 1;
            if listing.len() <= max_tool_text {
                let _ = writeln!(listing, "{}", format!("- `{}` {}", signature(tool), tool.tool.summary()).trim_end());
                self.policy.describe(Some(&tool.name)).iter().for_each(|grant| _ = writeln!(listing, "  - {grant}"));
            }
        }
        if namespaces.is_empty() {
            return String::new();
        }
        let names = catalog.granted().map(|tool| dotted(&tool.name)).collect::<Vec<_>>().join(", ");
        if listing.len() > max_tool_text && names.len() <= MAX_NAMES {
            listing = format!("The tools are {names}.\n");
        } else if listing.len() > max_tool_text {
            let counts: Vec<_> =
                namespaces.iter().take(MAX_NAMESPACES).map(|(name, count)| format!("{name} ({count})")).collect();
            let more = if namespaces.len() > MAX_NAMESPACES { ", and more" } else { "" };
            listing =
                format!("There are {} tools, under {}{more}.\n", namespaces.values().sum::<usize>(), counts.join(", "));
        }
        let python = if HAS_PYTHON { "`a.b(key=value)` with no `await` in Python, " } else { "" };
        format!(
            "\nCall tools as `await a.b({{key: value}})` in JavaScript, {python}or `tool a.b --key value` in bash, which prints JSON. \
             `tools search WORDS` finds them, and `tools info NAME` gives a tool's types and limits. A denied call \
             does nothing, and says why.\n{listing}"
        )
    }
}
