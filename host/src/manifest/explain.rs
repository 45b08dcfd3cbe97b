//! Says in plain words what a manifest allows.

use wardian_capabilities::units::{show_duration, show_size};

use wardian_capabilities::{HeldLabel, Reach, ToolName};

use super::Manifest;
use crate::mount::Mode;
use crate::net::Network;
use crate::{Clock, Mount, Policy, Random, Result, Toolset};

const NO_LABELS: &str = "none, so all that a script reads can leave by any way above";
const BUDGETS: [&str; 3] = [
    "all the tools that a rule fits share its budgets, and so do a sandbox's forks",
    "calls and sums count over one `wardian run`, one `wardian mcp` process, or the whole life of a --session",
    "rates count across all runs and restarts with this manifest and store",
];

fn describe_tool(name: &ToolName, how: &str, policy: &Policy) -> Vec<String> {
    let grants = policy.describe(Some(name));
    if grants.is_empty() {
        return vec![format!("{name}{how}: always denied")];
    }
    let (unasked, in_all) = policy.worst_case(name);
    let lines = grants.into_iter().chain([format!("at worst, unasked: {unasked}")]);
    let lines = lines.chain((in_all != unasked).then(|| format!("at worst, with every approval given: {in_all}")));
    [format!("{name}{how}:")].into_iter().chain(lines.map(|line| format!("  {line}"))).collect()
}

fn section(title: &str, lines: &[String], otherwise: &str) -> String {
    let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    format!("{title}\n{}\n", if lines.is_empty() { format!("  {otherwise}\n") } else { body })
}

fn describe_mount(mount: &Mount) -> String {
    let access = match mount.mode {
        Mode::ReadOnly => "read".into(),
        Mode::ReadWrite => format!("read, CHANGE and DELETE (growing it by up to {})", show_size(mount.quota)),
        Mode::Overlay => "read, and change a private copy of,".into(),
    };
    let list = |words, globs: &[String]| {
        if globs.is_empty() { String::new() } else { format!("; {words} {}", globs.join(", ")) }
    };
    let host = mount.host_path().unwrap_or("".as_ref()).display();
    format!(
        "{access} {host}, as {}{}{}{}{}",
        mount.path,
        list("hidden:", &mount.deny),
        list("changeable although git runs them:", &mount.writable),
        list("readable although they likely hold secrets:", &mount.show),
        list("no change reaches the host once the sandbox has the label", &mount.unless)
    )
}

impl Manifest {
    /// The most that any script could do under this manifest, for a person to read. Its servers' tools are not known.
    pub fn explain(&self) -> Result<String> {
        self.explain_with(&[])
    }

    /// Like [`Manifest::explain`], with the tools that its servers have now, by each server's name.
    pub fn explain_with(&self, served: &[(&str, Toolset)]) -> Result<String> {
        let (policy, (limits, system)) = (Policy::new(self.grants().iter().cloned())?, self.limits_and_system());
        let own = Toolset::new(self.settings.tools.iter().cloned())?;
        let mut tools = Vec::new();
        for tool in own.registered() {
            tools.extend(describe_tool(&tool.name, &self.how_it_runs(tool.tool.name()), &policy));
        }
        let mut names = Vec::from_iter(own.registered().map(|tool| tool.name.clone()));
        let mut unknown = Vec::new();
        for server in &self.servers {
            tools.push(format!("{}/..., from an MCP server that {}", server.name, server.describe()));
            let Some((_, listed)) = served.iter().find(|(name, _)| *name == server.name) else {
                unknown.push(format!("{}/...", server.name));
                continue;
            };
            let lines = listed.registered().flat_map(|tool| describe_tool(&tool.name, "", &policy));
            tools.extend(lines.map(|line| format!("  {line}")));
            names.extend(listed.registered().map(|tool| tool.name.clone()));
        }
        if tools.is_empty() || !unknown.is_empty() {
            tools.extend(policy.describe(None));
        }
        let network = Network::new(&self.settings.net)?;
        let flows = self.flows(&policy, &names, &unknown, &network);
        let spans = if policy.keeps_accounts() { BUDGETS.map(String::from).into() } else { Vec::new() };
        let requests = network.describe().into_iter().zip(&self.settings.net).map(|(line, rule)| {
            rule.header_names().fold(line, |line, name| format!("{line}, with the header {name} added"))
        });
        let clock = match system.clock {
            Clock::Real => "the real time".into(),
            Clock::StartingAt(start) => {
                format!("a clock that starts at {}", jiff::Timestamp::try_from(start).unwrap_or_default())
            }
            Clock::Off => "no real clock".into(),
        };
        let random = if system.random == Random::Real { "real randomness" } else { "predictable random numbers" };
        let streams = [("input", system.stdin), ("output", system.stdout), ("error", system.stderr)].into_iter();
        let mut others = vec![
            format!(
                "a run may take {}, {} of memory and {} of output",
                show_duration(limits.timeout),
                show_size(limits.memory),
                show_size(limits.output)
            ),
            format!("it gets {clock}, and {random}"),
        ];
        others.extend(streams.filter(|(_, is_on)| !is_on).map(|(name, _)| format!("standard {name} is off")));
        others.extend(
            self.settings.programs.iter().map(|it| format!("it can run the program {}, inside the sandbox", it.name)),
        );
        others.extend(self.settings.packages.iter().map(|it| format!("it can read and import {}", it.display())));
        others.extend(self.tables.system.cwd.iter().map(|it| format!("it starts in {it}")));
        others.extend(self.tables.system.writable.iter().map(|it| format!("it can write {it}, inside the sandbox")));
        others.extend(self.tables.env.keys().map(|name| format!("it can read the variable {name}")));
        let alerts = self
            .settings
            .alerts
            .iter()
            .map(|alert| format!("{} at {alert}", if alert.stops { "stop the run" } else { "warn" }));
        let sections = [
            section("Tools (the first rule that fits, and has budget left, is used)", &tools, "none"),
            section("Host files", &Vec::from_iter(self.settings.mounts.iter().map(describe_mount)), "none"),
            section("Network", &Vec::from_iter(requests), "none"),
            section("Labels, and where what they mark can still go unasked", &flows, NO_LABELS),
            section("Budgets", &spans, "none"),
            section("Alerts", &Vec::from_iter(alerts), "none"),
            section("Besides", &others, ""),
        ];
        Ok(sections.concat().trim_end().to_owned() + "\n")
    }

    fn how_it_runs(&self, name: &str) -> String {
        let (command, inherit, env) = match (self.tables.tools.get(name), self.tables.commands.get(name)) {
            (Some(it), _) => (it.command.join(" "), &it.inherit, &it.env),
            (_, Some(it)) => (it.command.join(" ") + " ARGUMENTS OF THE SCRIPT'S", &it.inherit, &it.env),
            _ => return String::new(),
        };
        let variables = Vec::from_iter(inherit.iter().chain(env.keys()).map(String::as_str)).join(", ");
        let with = if variables.is_empty() { "" } else { ", with the variables " };
        format!(", which runs `{command}`{with}{variables}")
    }

    /// For each label, every way out that needs no approval while the sandbox has that label alone.
    fn flows(&self, policy: &Policy, tools: &[ToolName], unknown: &[String], network: &Network) -> Vec<String> {
        let mut lines = Vec::new();
        for label in &self.settings.labels {
            let sources = [&label.tools[..], &label.mounts, &label.urls].concat().join(", ");
            let sources = if sources.is_empty() { "the embedder alone" } else { &sources };
            lines.push(format!("{}, from {sources}:", label.name));
            let held = [HeldLabel::new(&label.name, None, None)];
            let open_tools = tools.iter().filter(|tool| policy.reach(tool, &held) == Reach::Unasked);
            let mut ways = Vec::from_iter(open_tools.map(|tool| format!("the tool {tool}")));
            ways.extend(unknown.iter().map(|server| format!("perhaps the tools {server}, which are not listed")));
            let open_rules = network.rules().filter(|rule| !rule.ask && !rule.unless.contains(&label.name));
            ways.extend(open_rules.map(|rule| format!("{} {}", rule.methods.join(", "), rule.scope)));
            let is_open = |mount: &&Mount| mount.mode != Mode::ReadOnly && !mount.unless.contains(&label.name);
            ways.extend(self.settings.mounts.iter().filter(is_open).map(|mount| match mount.mode {
                Mode::Overlay => format!("files in {}, once they are applied", mount.path),
                _ => format!("files in {}", mount.path),
            }));
            ways.push("the script's output, which the model reads".into());
            lines.extend(ways.iter().map(|way| format!("  -> {way}")));
        }
        lines
    }
}
