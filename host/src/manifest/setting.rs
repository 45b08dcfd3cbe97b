//! Settings that come from the host's environment, and so stay out of the manifest.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Manifest;
use super::tables::Text;
use crate::setup::is_variable_name;
use crate::{Error, Result};

const SECRET_ENDINGS: &str = "auth authorization bearer cookie cred credential dsn jwt key pass passcode passphrase \
    passwd password pw pwd salt secret signature token";

/// Gives the value of a variable of the host.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Text, or the name of the variable that has it.
#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a string, or a table with `env` and perhaps `prefix` and `secret`"
)]
pub(super) enum Setting {
    Plain(Text),
    Variable {
        env: String,
        #[serde(default)]
        prefix: String,
        secret: Option<bool>,
    },
}

/// Reads settings, and notes the secrets among them.
pub(super) struct Reader<'a> {
    environment: Environment<'a>,
    pub secrets: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(environment: Environment<'a>) -> Self {
        Self { environment, secrets: Vec::new() }
    }

    /// The text that is no secret, and then the secret.
    pub fn parts(&mut self, place: &str, setting: &Setting) -> Result<(String, Option<String>)> {
        let (env, prefix, secret) = match setting {
            Setting::Plain(text) => return Ok((text.0.clone(), None)),
            Setting::Variable { env, prefix, secret } => (env, prefix, secret),
        };
        match (self.environment)(env) {
            Some(value) if *secret == Some(false) => Ok((format!("{prefix}{value}"), None)),
            Some(value) if !value.trim().is_empty() => {
                self.secrets.push(value.trim().into());
                Ok((prefix.clone(), Some(value.trim().into())))
            }
            _ => Err(Error::Config(format!("{place} needs the variable {env}, which is not set"))),
        }
    }

    pub fn text(&mut self, place: &str, setting: &Setting) -> Result<String> {
        self.parts(place, setting).map(|(text, secret)| text + &secret.unwrap_or_default())
    }

    pub fn pairs(&mut self, kind: &str, settings: &BTreeMap<String, Setting>) -> Result<Vec<(String, String)>> {
        settings.iter().map(|(name, it)| Ok((name.clone(), self.text(&format!("{kind} {name}"), it)?))).collect()
    }

    /// A program's variables, from its `env` and `inherit`.
    pub fn variables(&mut self, env: &BTreeMap<String, Setting>, inherit: &[String]) -> Result<Vec<(String, String)>> {
        if let Some(name) = env.keys().chain(inherit).find(|name| !is_variable_name(name)) {
            return Err(Error::Config(format!("{name:?} cannot name a variable: use letters, digits and `_`")));
        }
        let inherited = inherit.iter().filter_map(|name| Some((name.clone(), (self.environment)(name)?)));
        let mut variables: Vec<_> = inherited.collect();
        let secrets = variables.iter().filter(|(name, value)| is_plainly_secret(name, value));
        self.secrets.extend(secrets.map(|(_, value)| value.trim().to_owned()));
        variables.extend(self.pairs("variable", env)?);
        Ok(variables)
    }
}

/// For an inherited variable, which nobody has called a secret. A wrong guess would mask ordinary data, so only the end
/// of its name counts: `API_KEY`, but not `KEY_PREFIX`.
fn is_plainly_secret(name: &str, value: &str) -> bool {
    let is_named = name.rsplit('_').next().is_some_and(Manifest::is_secret_name);
    let is_path = std::path::Path::new(value).is_absolute() && std::path::Path::new(value).exists();
    (is_named && !is_path) || url::Url::parse(value).is_ok_and(|url| url.password().is_some())
}

impl Manifest {
    /// Whether a variable, flag or header with this name usually holds a secret.
    pub fn is_secret_name(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        // `TOKEN_FILE` says where one is, and `AUTH_MODE` how it is used.
        let is_about_one = words
            .clone()
            .next_back()
            .is_some_and(|last| ["dir", "enabled", "file", "mode", "path", "type"].contains(&last));
        let has_ending = |word: &str| SECRET_ENDINGS.split_whitespace().any(|ending| word.ends_with(ending));
        let is_secret = |word: &str| ["otp", "pat", "pin"].contains(&word) || has_ending(word);
        !is_about_one && words.any(|word| is_secret(word) || word.strip_suffix('s').is_some_and(is_secret))
    }
}
