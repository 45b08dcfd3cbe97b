//! What a script will use, as far as reading it can tell. Enforcement never depends on this.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;
use wardian_capabilities::{Reason, Request, Verdict};
use wardian_protocol::check::{Item, Use};
use wardian_protocol::{Event, decode};

use super::Sandbox;
use super::files::bytes;
use crate::threads::block_on;
use crate::tools::arguments;
use crate::tools::catalog::dotted;
use crate::{Error, Language, Result};

/// What [`Sandbox::check`] found. Names are listed once, in the order of their first use.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Commands and modules.
    pub commands: Vec<String>,
    /// Tools.
    pub tools: Vec<String>,
    /// Literal paths.
    pub paths: Vec<String>,
    /// Literal URLs.
    pub urls: Vec<String>,
    /// What will go wrong, and what cannot be known.
    pub findings: Vec<Finding>,
}

/// Something about one line of a script.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Counted from 1.
    pub line: u32,
    /// Whether it is a fault.
    pub certainty: Certainty,
    /// What it is.
    pub message: String,
}

/// How sure a [`Finding`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// If the line is reached, it fails or is denied.
    Fails,
    /// Only running the script can tell.
    Unknown,
}

impl Report {
    /// Whether nothing is certain to fail.
    pub fn passes(&self) -> bool {
        self.findings.iter().all(|finding| finding.certainty != Certainty::Fails)
    }
}

fn note(list: &mut Vec<String>, name: &str) {
    if !list.iter().any(|known| known == name) {
        list.push(name.into());
    }
}

impl Sandbox {
    /// Reads a script, inside the sandbox, without running it or spending anything.
    pub fn check(&mut self, language: Language, code: impl AsRef<[u8]>) -> Result<Report> {
        const MAX_USES: usize = 10_000;
        self.labels()?;
        let mut report = Report::default();
        let read = match code.as_ref() {
            code if code.len() as u64 > self.setup.limits.script => Err("it is larger than the script limit".into()),
            code => {
                let event = Event::Check(language.on_the_wire(), bytes(code));
                self.looking(|sandbox| block_on(sandbox.command(event, Vec::new())))?.map_err(|why| why.to_string())
            }
        };
        let mut uses: Vec<Use> = match read {
            Ok(uses) => decode(&uses).map_err(Error::engine)?,
            Err(message) => vec![Use { line: 1, item: Item::SyntaxError { column: 1, message } }],
        };
        if let Some(line) = uses.get(MAX_USES).map(|first_dropped| first_dropped.line) {
            uses.splice(
                MAX_USES..,
                [Use { line, item: Item::Unknown("the script is too long to check from here on".into()) }],
            );
        }
        for Use { line, item } in uses {
            let finding =
                self.judge(item, &mut report).map(|(certainty, message)| Finding { line, certainty, message });
            report.findings.extend(finding);
        }
        Ok(report)
    }

    fn judge(&self, item: Item, report: &mut Report) -> Option<(Certainty, String)> {
        let fails = |message: String| Some((Certainty::Fails, message));
        match item {
            Item::SyntaxError { column, message } => fails(format!("column {column}: {message}")),
            Item::Unknown(what) => Some((Certainty::Unknown, what)),
            Item::Command { name, exists } => {
                note(&mut report.commands, &name);
                fails(format!("{name}: not found")).filter(|_| !exists)
            }
            Item::Path { path, writes, is_allowed } => {
                note(&mut report.paths, &path);
                fails(format!("{path}: cannot be {}", if writes { "written" } else { "read" })).filter(|_| !is_allowed)
            }
            Item::Url { url, method } => {
                note(&mut report.urls, &url);
                let is_granted =
                    url.parse().is_ok_and(|url| self.setup.network.find(method.as_deref(), &url).next().is_some());
                fails(format!("{} {url}: no network rule allows it", method.as_deref().unwrap_or("a request to")))
                    .filter(|_| !is_granted)
            }
            Item::Tool { name, arguments, is_whole } => {
                note(&mut report.tools, &name.replace('/', "."));
                self.judge_call(&name, &arguments, is_whole)
            }
        }
    }

    fn judge_call(&self, name: &str, json: &str, is_whole: bool) -> Option<(Certainty, String)> {
        let first_line = |message: String| Some((Certainty::Fails, message.lines().next().unwrap_or_default().into()));
        let Some(tool) = self.setup.tools.current().find(name).cloned() else {
            return first_line(self.catalog().unknown(name));
        };
        let name = dotted(&tool.name);
        let arguments: Value = match arguments::parse(&tool, json.as_bytes(), self.setup.limits.tool_arguments) {
            Ok(arguments) => arguments,
            Err(why) => return first_line(format!("{name}: {why}")),
        };
        let mut request = Request::new(&tool.name, &arguments, SystemTime::now());
        request.labels = self.labels.held();
        match self.policy.preview(&request) {
            Verdict::Denied(denial) if denial.reason == Reason::Rate => None,
            Verdict::Denied(denial) if is_whole || self.policy.denies_whatever_is_added(&request) => {
                first_line(denial.to_string())
            }
            _ if is_whole => {
                arguments::schema_fault(&tool, &arguments).and_then(|fault| first_line(format!("{name}: {fault}")))
            }
            _ => Some((Certainty::Unknown, format!("{name}: some of its arguments are computed"))),
        }
    }
}
