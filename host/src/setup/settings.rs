//! The settings that add up: a builder and a manifest each fill one of these.

use std::path::PathBuf;

use super::Directories;
use crate::{Alert, Allow, Label, Mount, Net, Program, Tool};

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub env: Vec<(String, String)>,
    pub tools: Vec<Tool>,
    pub programs: Vec<Program>,
    pub packages: Vec<PathBuf>,
    pub directories: Directories,
    pub grants: Vec<Allow>,
    pub labels: Vec<Label>,
    pub mounts: Vec<Mount>,
    pub net: Vec<Net>,
    pub secrets: Vec<String>,
    pub alerts: Vec<Alert>,
    /// Host files that no script may change.
    pub protected: Vec<PathBuf>,
}

impl Settings {
    pub fn set_variable(&mut self, name: String, value: String) {
        self.env.retain(|(earlier, _)| *earlier != name);
        self.env.push((name, value));
    }

    pub fn set_program(&mut self, program: Program) {
        self.protected.extend(program.file.clone());
        self.programs.retain(|earlier| earlier.name != program.name);
        self.programs.push(program);
    }

    /// Where both set one thing, `later` counts.
    pub fn extend(&mut self, later: Self) {
        let Self {
            env,
            tools,
            programs,
            packages,
            directories,
            grants,
            labels,
            mounts,
            net,
            secrets,
            alerts,
            protected,
        } = later;
        env.into_iter().for_each(|(name, value)| self.set_variable(name, value));
        programs.into_iter().for_each(|program| self.set_program(program));
        self.directories.cwd = directories.cwd.or(self.directories.cwd.take());
        self.directories.writable.extend(directories.writable);
        self.tools.extend(tools);
        self.packages.extend(packages);
        self.grants.extend(grants);
        self.labels.extend(labels);
        self.mounts.extend(mounts);
        self.net.extend(net);
        self.secrets.extend(secrets);
        self.alerts.extend(alerts);
        self.protected.extend(protected);
    }
}

pub(crate) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
