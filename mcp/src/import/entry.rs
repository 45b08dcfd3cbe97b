//! One server of a client's configuration, as an `[mcp.NAME]` table.

use serde_json::Value;

use super::quoted;
use super::secrets::{Variables, is_ordinary, is_secret_name, looks_like_key};

/// What clients pass on to every server without being asked, and servers such as `npx` rely on.
const USUALLY_INHERITED: &[&str] =
    if cfg!(windows) { &["APPDATA", "LOCALAPPDATA", "TEMP", "USERPROFILE"] } else { &["HOME"] };

/// The error says why it cannot be one.
pub(super) fn table(name: &str, entry: &Value, variables: &mut Variables) -> Result<String, String> {
    if entry["disabled"] == true || entry["enabled"] == false {
        return Err("it is disabled".into());
    }
    if entry["type"] == "sse" || entry["transport"] == "sse" {
        return Err("it uses the old HTTP+SSE transport; give its streamable HTTP URL instead".into());
    }
    let mut writer = Writer { server: name, variables };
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
    variables: &'a mut Variables,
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
        let is_line = arguments.is_empty() && !std::path::Path::new(program).exists();
        let program = if is_line { line.next().ok_or("its `command` is empty")? } else { program };
        arguments.extend(line.filter(|_| is_line).map(|word| word.trim_matches(['"', '\'']).to_owned()));
        if program.trim_end_matches(".exe").rsplit(['/', '\\']).next() == Some("wardian") {
            return Err("it is Wardian itself".into());
        }
        let mut words = vec![quoted(program)];
        for (index, word) in arguments.iter().enumerate() {
            words.push(self.argument(arguments[..index].last().map_or("", String::as_str), word)?);
        }
        let mut keys = format!("command = [{}]\n", words.join(", "));
        keys.extend(entry["cwd"].as_str().map(|directory| format!("directory = {}\n", quoted(directory))));
        keys += &format!("inherit = [{}]\n", Vec::from_iter(USUALLY_INHERITED.iter().map(|it| quoted(it))).join(", "));
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            let value = text(value)?;
            let setting = self.setting(name, "", &value, is_secret_name(name) || !is_ordinary(&value))?;
            keys += &format!("env.{} = {setting}\n", key(name));
        }
        Ok(keys)
    }

    /// A secret may follow a flag, an `=`, or a header's name.
    fn argument(&mut self, previous: &str, word: &str) -> Result<String, String> {
        let is_label =
            |label: &&str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let labelled = word.split_once(['=', ':']).filter(|(label, rest)| is_label(label) && !rest.starts_with("//"));
        let flag =
            if previous.starts_with('-') && !word.starts_with('-') && !previous.contains('=') { previous } else { "" };
        let (label, value) = labelled
            .filter(|_| !is_secret_name(flag))
            .map_or((flag, word), |(label, rest)| (label, without_scheme(rest)));
        let name = format!("{}_{}", self.server, if is_secret_name(label) { label } else { "SECRET" });
        let is_secret = (is_secret_name(label) && !value.starts_with('/')) || looks_like_key(value);
        self.setting(&name.to_uppercase(), &word[..word.len() - value.len()], value, is_secret)
    }

    fn endpoint(&mut self, url: &str, entry: &Value) -> Result<String, String> {
        let server = self.server.to_uppercase();
        let mut keys = format!("url = {}\n", self.setting(&format!("{server}_URL"), "", url, looks_like_key(url))?);
        for (name, value) in entry["headers"].as_object().into_iter().flatten() {
            let whole = text(value)?;
            let value = without_scheme(&whole);
            let variable =
                format!("{server}_{}", if name.eq_ignore_ascii_case("authorization") { "TOKEN" } else { name });
            let is_secret = is_secret_name(name) || !is_ordinary(value);
            let setting =
                self.setting(&variable.to_uppercase(), &whole[..whole.len() - value.len()], value, is_secret)?;
            keys += &format!("headers.{} = {setting}\n", key(name));
        }
        Ok(keys)
    }

    /// `prefix` and `value` in TOML. A secret is put in a variable, called `name` if that is free.
    fn setting(&mut self, name: &str, prefix: &str, value: &str, is_secret: bool) -> Result<String, String> {
        let (prefix, variable) = match value.split_once("${") {
            None if !is_secret || value.trim().is_empty() => return Ok(quoted(&format!("{prefix}{value}"))),
            None => (prefix.to_owned(), self.variables.hold(name, value, self.server)),
            Some((before, reference)) => match reference.strip_suffix('}').filter(|it| !it.contains(['$', '}'])) {
                Some(reference) if !looks_like_key(before) => {
                    (format!("{prefix}{before}"), self.variables.refer(reference))
                }
                // A manifest has no way to put a variable in the middle of a value.
                _ => (prefix.to_owned(), self.variables.stand_in(name, self.server)),
            },
        };
        let prefix = if prefix.is_empty() { prefix } else { format!(", prefix = {}", quoted(&prefix)) };
        Ok(format!("{{ env = {}{prefix} }}", quoted(&variable)))
    }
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
