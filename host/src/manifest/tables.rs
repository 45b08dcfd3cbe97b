//! The tables of a manifest. An unknown key in any is an error.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use wardian_capabilities::units::{parse_duration, parse_size};

use super::server::ServerTable;
use super::setting::{Reader, Setting};
use crate::audit::Trigger;
use crate::mount::FileSystem;
use crate::setup::Directories;
use crate::{Alert, Allow, Clock, Error, Label, Limits, Mount, Net, Random, Result, System, Tool, Toolset};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tables {
    pub version: Option<u32>,
    pub limits: LimitsTable,
    pub env: BTreeMap<String, Text>,
    pub tools: BTreeMap<String, ToolTable>,
    pub mcp: BTreeMap<String, ServerTable>,
    pub programs: BTreeMap<String, ProgramTable>,
    pub commands: BTreeMap<String, CommandTable>,
    pub python: PythonTable,
    pub allow: Vec<Allow>,
    pub label: Vec<Label>,
    pub mount: Vec<MountTable>,
    pub net: Vec<NetTable>,
    pub system: SystemTable,
    pub alert: Vec<AlertTable>,
}

impl Tables {
    pub fn directories(&self) -> Directories {
        Directories { cwd: self.system.cwd.clone(), writable: self.system.writable.clone() }
    }
}

/// A string, or an integer, boolean or date that was written without quotes.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Text(pub String);

impl TryFrom<toml::Value> for Text {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Datetime(time) => Ok(Self(time.to_string())),
            toml::Value::Integer(_) | toml::Value::Boolean(_) => Ok(Self(value.to_string())),
            other => Err(format!("expected a string in quotes, not a {}", other.type_str())),
        }
    }
}

macro_rules! read_from_text {
    ($($name:ident($type:ty) = $parse:expr;)*) => {$(
        #[derive(Clone, Copy, Deserialize)]
        #[serde(try_from = "Text")]
        pub(super) struct $name(pub $type);

        impl TryFrom<Text> for $name {
            type Error = String;

            fn try_from(text: Text) -> Result<Self, String> {
                $parse(&text.0).map(Self)
            }
        }
    )*};
}

/// Text such as `"2m"`, or a number of seconds.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Time(pub Duration);

impl TryFrom<toml::Value> for Time {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = value.as_float().map_or_else(|| Text::try_from(value), |seconds| Ok(Text(seconds.to_string())))?;
        parse_duration(&text.0).map(Self)
    }
}

read_from_text! {
    Size(u64) = parse_size;
    ClockSetting(Clock) = parse_clock;
    RandomSetting(Random) = parse_random;
    ModeSetting(crate::mount::Mode) = |text: &str| text.parse().map_err(|error: Error| error.to_string());
}

#[derive(Clone, Copy, Deserialize)]
struct Count(u32);

fn parse_clock(text: &str) -> Result<Clock, String> {
    match (text, text.parse::<jiff::Timestamp>()) {
        ("real", _) => Ok(Clock::Real),
        ("off", _) => Ok(Clock::Off),
        (_, Ok(start)) if (0..9_000_000_000).contains(&start.as_second()) => {
            Ok(Clock::StartingAt(std::time::UNIX_EPOCH + start.as_duration().unsigned_abs()))
        }
        _ => Err(format!("{text:?} is not \"real\", \"off\", or a time after 1970 such as \"2026-01-01T00:00:00Z\"")),
    }
}

fn parse_random(text: &str) -> Result<Random, String> {
    match text {
        "real" => Ok(Random::Real),
        "off" => Ok(Random::Off),
        _ => text
            .parse()
            .map(Random::Seed)
            .map_err(|_| format!("{text:?} is not \"real\", \"off\" or a whole number as the seed")),
    }
}

macro_rules! settings_table {
    ($table:ident for $target:ty { $($key:ident: $type:ty,)* } $(and { $($other:ident: $other_type:ty,)* })?) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(super) struct $table {
            $($key: Option<$type>,)*
            $($(pub $other: $other_type,)*)?
        }

        impl $table {
            /// Changes only what the table has.
            pub fn apply(&self, target: &mut $target) {
                $(target.$key = self.$key.map_or(target.$key, |value| value.0);)*
            }
        }
    };
}

settings_table!(LimitsTable for Limits {
    timeout: Time,
    memory: Size,
    stack: Size,
    nesting: Count,
    output: Size,
    file_bytes: Size,
    files: Count,
    processes: Count,
    descriptors: Count,
    pending_calls: Count,
    script: Size,
    tool_arguments: Size,
    tool_result: Size,
    requests: Count,
    http_body: Size,
    journal: Size,
    audit: Size,
});

#[derive(Clone, Copy, Deserialize)]
struct Switch(bool);

settings_table!(SystemTable for System {
    clock: ClockSetting,
    random: RandomSetting,
    stdin: Switch,
    stdout: Switch,
    stderr: Switch,
} and {
    cwd: Option<String>,
    writable: Vec<String>,
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolTable {
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, Setting>,
    #[serde(default)]
    pub inherit: Vec<String>,
    #[serde(default)]
    description: String,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    #[serde(default)]
    redact: Vec<String>,
}

fn program_words(command: &[String]) -> Result<Vec<String>> {
    if command.is_empty() { Err(Error::Config("`command` must name a program".into())) } else { Ok(command.into()) }
}

impl ToolTable {
    pub fn build(&self, name: &str, directory: &Path, reader: &mut Reader) -> Result<Tool> {
        let env = reader.variables(&self.env, &self.inherit)?;
        let tool = Tool::from_host_program_with_env(name, program_words(&self.command)?, directory, env);
        let mut tool = tool.description(&self.description);
        (tool.input_schema, tool.output_schema) = (self.input_schema.clone(), self.output_schema.clone());
        tool.redacted = self.redact.clone();
        Toolset::new([tool.clone()]).map(|_| tool)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandTable {
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, Setting>,
    #[serde(default)]
    pub inherit: Vec<String>,
    #[serde(default)]
    description: String,
    stdin: Option<bool>,
}

impl CommandTable {
    pub fn build(&self, name: &str, directory: &Path, reader: &mut Reader) -> Result<Tool> {
        let env = reader.variables(&self.env, &self.inherit)?;
        let tool = Tool::command_from_host_program(name, program_words(&self.command)?, directory, env);
        let tool = if self.stdin == Some(false) { tool.without_stdin() } else { tool };
        Toolset::new([tool.clone()]).map(|_| tool.description(&self.description))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PythonTable {
    pub packages: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProgramTable {
    pub wasm: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MountTable {
    host: PathBuf,
    path: String,
    mode: Option<ModeSetting>,
    #[serde(default)]
    deny: Vec<String>,
    #[serde(default)]
    writable: Vec<String>,
    #[serde(default)]
    show: Vec<String>,
    quota: Option<Size>,
    #[serde(default)]
    unless: Vec<String>,
}

impl MountTable {
    pub fn build(&self, directory: &Path) -> Mount {
        self.applied_to(Mount::host(directory.join(&self.host), &self.path))
    }

    fn applied_to(&self, mount: Mount) -> Mount {
        let mut mount = mount.mode(self.mode.map(|mode| mode.0).unwrap_or_default());
        (mount.deny, mount.writable, mount.show) = (self.deny.clone(), self.writable.clone(), self.show.clone());
        mount.quota = self.quota.map_or(mount.quota, |quota| quota.0);
        self.unless.iter().fold(mount, Mount::unless)
    }
}

impl Mount {
    /// Like [`Mount::custom`], with the settings of a manifest's `[[mount]]` table, less its `host`.
    pub fn custom_from_value(
        files: impl FileSystem + 'static,
        mut table: serde_json::Map<String, Value>,
    ) -> Result<Self> {
        table.insert("host".into(), "".into());
        let table: MountTable = super::source::from_value(table.into())?;
        Ok(table.applied_to(Self::custom(files, &table.path)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NetTable {
    url: String,
    methods: Option<Vec<String>>,
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    /// For each header, a prefix and a secret.
    #[serde(default)]
    credentials: BTreeMap<String, (String, String)>,
    #[serde(default)]
    addresses: Vec<IpAddr>,
    pub root_certificates: Option<PathBuf>,
    root_certificates_pem: Option<String>,
    #[serde(default)]
    ask: bool,
    #[serde(default)]
    unless: Vec<String>,
}

impl NetTable {
    pub fn build(&self, directory: &Path, reader: &mut Reader) -> Result<Net> {
        let mut rule = self.addresses.iter().copied().fold(Net::new(&self.url), Net::address);
        rule = self.methods.iter().fold(rule, Net::methods);
        if let Some(path) = &self.root_certificates {
            rule = rule.root_certificates(std::fs::read(directory.join(path)).map_err(Error::io(path))?);
        }
        rule = self.root_certificates_pem.clone().into_iter().fold(rule, Net::root_certificates);
        rule =
            self.credentials.iter().fold(rule, |rule, (name, (prefix, secret))| rule.credential(name, prefix, secret));
        for (name, header) in &self.headers {
            rule = match reader.parts(&format!("header {name}"), header)? {
                (value, None) => rule.header(name, value),
                (prefix, Some(secret)) => rule.credential(name, prefix, secret),
            };
        }
        Ok(self.unless.iter().fold(if self.ask { rule.ask() } else { rule }, Net::unless))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AlertTable {
    on: Trigger,
    count: NonZeroU64,
    within: Time,
    #[serde(default)]
    action: Action,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Warn,
    Stop,
}

impl AlertTable {
    pub fn build(&self) -> Alert {
        let alert = Alert::new(self.on, self.count.get(), self.within.0);
        if self.action == Action::Stop { alert.stop() } else { alert }
    }
}
