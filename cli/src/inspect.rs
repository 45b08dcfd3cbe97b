//! The commands that look without running anything: `check`, `explain`, `prompt` and `precompile`.

use std::path::Path;

use clap::Args;
use wardian::text::escape;
use wardian::{Certainty, Manifest, Report};
use wardian_mcp::Servers;

use crate::Result;
use crate::options::{EngineOptions, SandboxOptions, Source};
use crate::terminal::{note, print};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    options: SandboxOptions,
    /// Print the report as one object
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn execute(self) -> Result {
        let mut sandbox = self.options.builder()?.build()?;
        let code = self.source.read(sandbox.limits().script)?;
        let report = sandbox.check(self.source.language(), code)?;
        let lists = [
            ("commands", &report.commands),
            ("tools", &report.tools),
            ("paths", &report.paths),
            ("urls", &report.urls),
        ];
        let lines = lists
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(title, names)| format!("{title}: {}\n", escape(names.join(" "))));
        print(if self.json {
            serde_json::to_string(&report)? + "\n"
        } else {
            lines.collect::<String>() + &findings(&report)
        })?;
        Ok(u8::from(!report.passes()))
    }
}

pub fn findings(report: &Report) -> String {
    let label = |certainty| if certainty == Certainty::Fails { "error" } else { "unknown" };
    report
        .findings
        .iter()
        .map(|it| format!("line {}: {}: {}\n", it.line, label(it.certainty), escape(&it.message)))
        .collect()
}

pub fn explain(manifest: &Path) -> Result {
    let manifest = Manifest::load(manifest)?;
    let servers = Servers::start(&manifest)?;
    for (name, why) in servers.outages() {
        note(format_args!("wardian: its tools are not listed, since the MCP server `{name}` {why}\n"));
    }
    // A server chose the names of its tools.
    let text = manifest.explain_with(&Vec::from_iter(servers.tools()))?;
    print(text.lines().map(|line| escape(line) + "\n").collect::<String>())
}

pub fn prompt(options: &SandboxOptions) -> Result {
    print(options.builder()?.build()?.system_prompt())
}

pub fn precompile(into: Option<&Path>, is_packed: bool) -> Result {
    let file = match into {
        Some(directory) if is_packed => Some(wardian::Engine::precompile_packed_into(directory)?),
        Some(directory) => Some(wardian::Engine::precompile_into(directory)?),
        None => {
            let engine = EngineOptions::default().build()?;
            engine.prepare_programs()?;
            engine.precompiled_file().or_else(|| engine.cache_file())
        }
    };
    let advice = "the cache directory cannot be used; set WARDIAN_CACHE to one that only you can write";
    print(format!("{}\n", file.ok_or(advice)?.display()))
}
