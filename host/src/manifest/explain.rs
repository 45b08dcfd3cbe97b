//! Says in plain words what a manifest allows.

use wardian_capabilities::spelling::{show_duration, show_size};

use super::Manifest;
use crate::mount::Mode;
use crate::net::Network;
use crate::{Clock, Mount, Policy, Random, Result, Toolset};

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
        "{access} {host}, as {}{}{}{}",
        mount.path,
        list("hidden:", &mount.deny),
        list("changeable although git runs them:", &mount.writable),
        list("readable although they likely hold secrets:", &mount.show)
    )
}

impl Manifest {
    /// The most that any script could do under this manifest, for a person to read.
    pub fn explain(&self) -> Result<String> {
        let (policy, (limits, system)) = (Policy::new(self.grants().iter().cloned())?, self.limits_and_system());
        let mut tools = Vec::new();
        for tool in Toolset::new(self.settings.tools.iter().cloned())?.registered() {
            let name = tool.tool.name();
            let (command, inherit, env) = match (self.tables.tools.get(name), self.tables.commands.get(name)) {
                (Some(it), _) => (it.command.join(" "), &it.inherit, &it.env),
                (_, Some(it)) => (it.command.join(" ") + " ARGUMENTS OF THE SCRIPT'S", &it.inherit, &it.env),
                _ => continue,
            };
            let variables = Vec::from_iter(inherit.iter().chain(env.keys()).map(String::as_str)).join(", ");
            let with = if variables.is_empty() { "" } else { ", with the variables " };
            let grants = policy.describe(Some(&tool.name));
            tools.push(format!(
                "{}, which runs `{command}`{with}{variables}{}",
                tool.name,
                if grants.is_empty() { ": always denied" } else { ":" }
            ));
            tools.extend(grants.iter().map(|grant| format!("  {grant}")));
        }
        // A server's tools are not known until it runs.
        if tools.is_empty() || !self.servers.is_empty() {
            tools.extend(
                self.servers.iter().map(|it| format!("{}/..., from an MCP server that {}", it.name, it.describe())),
            );
            tools.extend(policy.describe(None));
        }
        let requests =
            Network::new(&self.settings.net)?.describe().into_iter().zip(&self.settings.net).map(|(line, rule)| {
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
            section("Alerts", &Vec::from_iter(alerts), "none"),
            section("Besides", &others, ""),
        ];
        Ok(sections.concat().trim_end().to_owned() + "\n")
    }
}
