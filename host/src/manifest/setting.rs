//! Settings that come from the host's environment, and so stay out of the manifest.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::tables::Text;
use crate::sandbox::is_variable_name;
use crate::{Error, Result};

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
        variables.extend(self.pairs("variable", env)?);
        Ok(variables)
    }
}
