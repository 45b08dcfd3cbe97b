//! One server of a client's configuration, as an `[mcp.NAME]` table.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use wardian::Manifest;
use wardian::text::escape_keeping_letters;

use super::secrets::{Variables, is_ordinary, looks_like_key};
use super::{env_file, quoted};

/// What clients pass on to every server without being asked, and servers such as `npx` rely on.
const USUALLY_INHERITED: &[&str] =
    if cfg!(windows) { &["APPDATA", "LOCALAPPDATA", "TEMP", "USERPROFILE"] } else { &["HOME"] };
/// Variables that any shell or client has set already.
const HOSTS_OWN: &[&str] = &["HOME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER", "USERNAME"];
/// Short flags that often take a password or a key.
const SECRET_FLAGS: &[&str] = &["-k", "-p", "-P"];

/// What becomes of a value.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It is written in the manifest.
    Literal,
    /// It comes from a variable, and is never masked.
    Setting,
    /// It comes from a variable, and is masked unless it is too short or plain for that.
    Secret,
}

impl Kind {
    /// For a variable or a header. A wrong guess here puts nothing in the manifest.
    fn of(name: &str, value: &str) -> Self {
        let is_reference = value.starts_with("${");
        if Manifest::is_secret_name(name) || !(is_reference || is_ordinary(value)) {
            Self::Secret
        } else {
            Self::Setting
        }
    }
}

/// The error says why it cannot be one. `directory` stands for the client's workspace.
pub(super) fn table(
    name: &str,
    entry: &Value,
    directory: &Path,
    variables: &mut Variables,
    notes: &mut Vec<String>,
) -> Result<String, String> {
    if entry["disabled"] == true || entry["enabled"] == false {
        return Err("it is disabled".into());
    }
    if entry["type"] == "sse" || entry["transport"] == "sse" {
        return Err("it uses the old HTTP+SSE transport; give its streamable HTTP URL instead".into());
    }
    let mut writer = Writer { server: name, directory, variables, notes };
    let url = ["url", "serverUrl", "httpUrl"].iter().find_map(|key| entry[key].as_str());
    let keys = match (entry["command"].as_str(), url) {
        (Some(program), _) => writer.program(program, entry)?,
        (None, Some(url)) => writer.endpoint(url, entry)?,
        (None, None) => return Err("it has neither `command` nor `url`".into()),
    };
    Ok(format!("[mcp.{name}]\n{keys}"))
}

fn text(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("one of its arguments, variables or headers is not a string".into()),
    }
}

struct Writer<'a> {
    server: &'a str,
    directory: &'a Path,
    variables: &'a mut Variables,
    notes: &'a mut Vec<String>,
}

impl Writer<'_> {
    fn program(&mut self, program: &str, entry: &Value) -> Result<String, String> {
        let mut arguments = match &entry["args"] {
            Value::Array(words) => words.iter().map(text).collect::<Result<Vec<_>, _>>()?,
            Value::Null => Vec::new(),
            _ => return Err("its `args` are not a list".into()),
        };
        // Some clients take a whole command line here, which may have a secret in it.
        let mut line = program.split_whitespace();
        let is_line = arguments.is_empty() && !Path::new(program).exists();
        let program = if is_line { line.next().ok_or("its `command` is empty")? } else { program };
        arguments.extend(line.filter(|_| is_line).map(|word| word.trim_matches(['"', '\'']).to_owned()));
        if program.trim_end_matches(".exe").rsplit(['/', '\\']).next() == Some("wardian") {
            return Err("it is Wardian itself".into());
        }
        let mut words = vec![quoted(program)];
        for (index, word) in arguments.iter().enumerate() {
            words.push(self.argument(arguments[..index].last().map_or("", String::as_str), word));
        }
        let mut keys = format!("command = [{}]\n", words.join(", "));
        keys.extend(entry["cwd"].as_str().map(|directory| format!("directory = {}\n", quoted(directory))));
        keys += &format!("inherit = [{}]\n", Vec::from_iter(USUALLY_INHERITED.iter().map(|it| quoted(it))).join(", "));
        for (name, (value, place)) in self.environment(entry)? {
            // Under its own name it would get the host's value, and nobody would be told to set it.
            let is_taken = HOSTS_OWN.contains(&name.as_str());
            let variable = if is_taken { format!("{}_{name}", self.server.to_uppercase()) } else { name.clone() };
            let setting = self.setting(&variable, &place, "", &value, Kind::of(&name, &value));
            keys += &format!("env.{} = {setting}\n", key(&name));
        }
        Ok(keys)
    }

    /// Each variable's value, and where it was found. `env` overrides `envFile`.
    fn environment(&mut self, entry: &Value) -> Result<BTreeMap<String, (String, String)>, String> {
        let mut all = BTreeMap::new();
        if let Some(path) = entry["envFile"].as_str() {
            let place = |name: &str| format!("{name} in the envFile of `{}`", self.server);
            match env_file::read(self.directory, path) {
                Ok(pairs) => all.extend(pairs.into_iter().map(|(name, value)| (name.clone(), (value, place(&name))))),
                Err(why) => self.notes.push(format!(
                    "the envFile of `{}` cannot be read ({why}); add its variables to `env` yourself",
                    self.server
                )),
            }
        }
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            all.insert(
                name.clone(),
                (text(value)?, format!("{} in the `env` of `{}`", escape_keeping_letters(name), self.server)),
            );
        }
        Ok(all)
    }

    /// A secret may follow a flag, an `=`, or a header's name.
    fn argument(&mut self, previous: &str, word: &str) -> String {
        let is_label =
            |label: &&str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_flag = previous.starts_with('-') && !previous.contains('=') && attached_password(previous).is_none();
        let flag = if is_flag && !word.starts_with('-') { previous } else { "" };
        let is_bare_login = !word.contains('=') && word.contains('@');
        let labelled = word.split_once(['=', ':']).filter(|(label, rest)| is_label(label) && !rest.starts_with("//"));
        let labelled =
            labelled.filter(|_| !Manifest::is_secret_name(flag) && !SECRET_FLAGS.contains(&flag) && !is_bare_login);
        let labelled = attached_password(word).map(|password| ("-p", password)).or(labelled);
        let (label, value) = labelled.map_or((flag, word), |(label, rest)| (label, without_scheme(rest)));
        let is_variable = labelled.is_some() && ["-e", "--env"].contains(&flag);
        let kind = match is_secret_argument(label, value) {
            true => Kind::Secret,
            false if is_variable => Kind::of(label, value),
            false => Kind::Literal,
        };
        let name = format!(
            "{}_{}",
            self.server,
            if Manifest::is_secret_name(label) || is_variable { label } else { "SECRET" }
        );
        let place = match label {
            label if is_label(&label) => format!("{label} in the `args` of `{}`", self.server),
            _ => format!("the secret in the `args` of `{}`", self.server),
        };
        self.setting(&name.to_uppercase(), &place, &word[..word.len() - value.len()], value, kind)
    }

    fn endpoint(&mut self, url: &str, entry: &Value) -> Result<String, String> {
        let (server, kind) =
            (self.server.to_uppercase(), if looks_like_key(url) { Kind::Secret } else { Kind::Literal });
        let place = format!("the `url` of `{}`", self.server);
        let mut keys = format!("url = {}\n", self.setting(&format!("{server}_URL"), &place, "", url, kind));
        for (name, value) in entry["headers"].as_object().into_iter().flatten() {
            let whole = text(value)?;
            let value = without_scheme(&whole);
            let variable =
                format!("{server}_{}", if name.eq_ignore_ascii_case("authorization") { "TOKEN" } else { name });
            let place = format!("{} in the `headers` of `{}`", escape_keeping_letters(name), self.server);
            let prefix = &whole[..whole.len() - value.len()];
            let setting = self.setting(&variable.to_uppercase(), &place, prefix, value, Kind::of(name, value));
            keys += &format!("headers.{} = {setting}\n", key(name));
        }
        Ok(keys)
    }

    /// `prefix` and `value` in TOML. A value that is not literal is put in a variable, called `name` if that is free.
    fn setting(&mut self, name: &str, place: &str, prefix: &str, value: &str, kind: Kind) -> String {
        let (prefix, variable, is_secret) = match value.split_once("${") {
            None if kind == Kind::Literal || value.trim().is_empty() => return quoted(&format!("{prefix}{value}")),
            None => (prefix.to_owned(), self.variables.hold(name, value, place), kind == Kind::Secret),
            Some((before, reference)) => match reference.strip_suffix('}').filter(|it| !it.contains(['$', '}'])) {
                Some(reference) if is_ordinary(before) => {
                    let variable = self.variables.refer(reference);
                    let is_setting =
                        self.variables.value(&variable).is_some_and(|it| Kind::of(&variable, &it) != Kind::Secret);
                    (format!("{prefix}{before}"), variable, kind == Kind::Secret || !is_setting)
                }
                // A manifest has no way to put a variable in the middle of a value.
                _ => (prefix.to_owned(), self.variables.stand_in(name, self.server), true),
            },
        };
        let prefix = if prefix.is_empty() { prefix } else { format!(", prefix = {}", quoted(&prefix)) };
        let secret = if is_secret { "" } else { ", secret = false" };
        format!("{{ env = {}{prefix}{secret} }}", quoted(&variable))
    }
}

/// The rest of `-pVALUE`, unless the word is a long flag with one dash, as Go's programs have.
fn attached_password(word: &str) -> Option<&str> {
    const LONG_FLAGS: &str = "-p -pass -password -path -port -prefix -pretty -profile -project -protocol -proxy";
    let is_flag = LONG_FLAGS.split(' ').any(|flag| word.split('=').next() == Some(flag));
    word.strip_prefix("-p").filter(|_| !is_flag)
}

/// An argument cannot be left out of the manifest as freely as a variable: most name the program itself.
fn is_secret_argument(label: &str, value: &str) -> bool {
    /// Launchers such as `npx`, `uvx`, `python` and `docker` take a package, an image or code after these.
    const LAUNCHER_FLAGS: &str = "-c -e -i -m -y --env --from --package --rm --with --yes";
    let is_port = value.split([':', '.']).all(|part| part.len() <= 5 && part.bytes().all(|it| it.is_ascii_digit()));
    let is_path = value.starts_with('/') || value.starts_with("./");
    let is_option = label.starts_with('-') && !LAUNCHER_FLAGS.split(' ').any(|flag| flag == label);
    let is_odd = !is_ordinary(value) && !value.contains(['/', '$']);
    looks_like_key(value)
        || (Manifest::is_secret_name(label) && !is_path)
        || (SECRET_FLAGS.contains(&label) && !is_path && !is_port && !value.starts_with('@'))
        || (is_option && is_odd)
}

fn without_scheme(value: &str) -> &str {
    let split = value.trim_start().split_once(' ');
    let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&word.to_ascii_lowercase().as_str());
    split.filter(|(scheme, _)| is_scheme(scheme)).map_or(value, |(_, rest)| rest).trim_start()
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { name.into() } else { quoted(name) }
}
