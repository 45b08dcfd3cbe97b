//! `[mcp.NAME]` tables. This crate only reads them; `wardian-mcp` connects them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::setting::{Reader, Setting};
use super::tables::Time;
use crate::secrets::Secrets;
use crate::{Error, Result, Tool, ToolError, Toolset};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// A server that a manifest names. It holds secrets, so it is not `Debug`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Server {
    /// The first segment of the name of each of its tools.
    pub name: String,
    /// How to reach it.
    pub address: Address,
    /// The deadline of one call.
    pub timeout: Duration,
    /// The deadline for starting it and listing its tools.
    pub start_timeout: Duration,
    /// Arguments of its tools to keep out of the audit log.
    pub redact: Vec<String>,
    pub(super) secrets: Arc<Secrets>,
    pub(crate) secret_values: Arc<[String]>,
}

/// How to reach a [`Server`].
#[derive(Clone)]
#[non_exhaustive]
pub enum Address {
    /// A program to start.
    #[non_exhaustive]
    Program {
        /// The program, and then its arguments.
        command: Vec<String>,
        /// Its working directory.
        directory: PathBuf,
        /// All that the manifest puts in its environment.
        env: Vec<(String, String)>,
    },
    /// An `http` or `https` endpoint.
    #[non_exhaustive]
    Url {
        /// It may be a secret.
        url: String,
        /// Sent with every request.
        headers: Vec<(String, String)>,
    },
}

impl Server {
    /// Whether its manifest has any secret that is masked.
    pub fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// Overwrites with `*` each of its manifest's secrets, in the usual encodings too.
    pub fn mask(&self, data: Vec<u8>) -> Vec<u8> {
        self.secrets.mask(data)
    }

    /// Like [`Server::mask`].
    pub fn mask_text(&self, text: String) -> String {
        self.secrets.mask_text(text)
    }

    /// Where its OAuth tokens are kept, in a directory that no mount shows. The name comes from its URL, so no other
    /// server can be sent them. `None` for a program, and for a server whose manifest gives its `Authorization`.
    pub fn login_file(&self) -> Option<PathBuf> {
        let Address::Url { url, headers } = &self.address else { return None };
        let has_credentials = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let name = crate::hex(&Sha256::digest(url)[..16]) + ".json";
        Some(crate::private_file::logins().filter(|_| !has_credentials)?.join(name))
    }

    pub(super) fn describe(&self) -> String {
        let list = |words, pairs: &[(String, String)]| match Vec::from_iter(pairs.iter().map(|it| it.0.as_str())) {
            none if none.is_empty() => String::new(),
            names => format!(", with the {words} {}", names.join(", ")),
        };
        self.mask_text(match &self.address {
            Address::Program { command, env, .. } => {
                format!("runs `{}` outside the sandbox{}", command.join(" "), list("variables", env))
            }
            Address::Url { url, headers } => format!("is at {url}{}", list("headers", headers)),
        })
    }

    /// The host files that it runs, which no mount may let a script change.
    pub(super) fn program_files(&self) -> Vec<PathBuf> {
        match &self.address {
            Address::Program { command, directory, .. } => crate::tools::program_files(command, directory),
            Address::Url { .. } => Vec::new(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServerTable {
    command: Option<Vec<Setting>>,
    directory: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, Setting>,
    #[serde(default)]
    inherit: Vec<String>,
    url: Option<Setting>,
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    timeout: Option<Time>,
    start_timeout: Option<Time>,
    #[serde(default)]
    redact: Vec<String>,
}

fn fault<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Config(message.into()))
}

impl ServerTable {
    pub fn build(&self, name: &str, directory: &Path, reader: &mut Reader) -> Result<Server> {
        if name.contains(['/', '.']) {
            return fault("a server's name has no `/` or `.`");
        }
        // Whatever keeps this from naming a tool would keep out all of the server's.
        Toolset::new([Tool::from_call(name, |_| async { Err(ToolError::new("")) })])?;
        let [timeout, start_timeout] =
            [self.timeout, self.start_timeout].map(|time| time.map_or(DEFAULT_TIMEOUT, |time| time.0));
        if timeout.is_zero() || start_timeout.is_zero() {
            return fault("a timeout must be above 0");
        }
        let address = match (&self.command, &self.url) {
            (Some(command), None) => self.program(command, directory, reader)?,
            (None, Some(url)) => self.endpoint(url, reader)?,
            _ => return fault("a server has either `command` or `url`"),
        };
        // The manifest fills these in, once it has read all its tables.
        let (secrets, secret_values) = Default::default();
        Ok(Server {
            name: name.into(),
            address,
            timeout,
            start_timeout,
            redact: self.redact.clone(),
            secrets,
            secret_values,
        })
    }

    fn program(&self, command: &[Setting], directory: &Path, reader: &mut Reader) -> Result<Address> {
        if command.is_empty() {
            return fault("`command` must name a program");
        }
        if !self.headers.is_empty() {
            return fault("`headers` go with `url`; a program takes `env`");
        }
        let env = reader.variables(&self.env, &self.inherit)?;
        let command = command.iter().map(|word| reader.text("`command`", word)).collect::<Result<_>>()?;
        let directory = self.directory.as_ref().map_or(directory.into(), |own| directory.join(own));
        Ok(Address::Program { command, directory, env })
    }

    fn endpoint(&self, url: &Setting, reader: &mut Reader) -> Result<Address> {
        if !self.env.is_empty() || !self.inherit.is_empty() || self.directory.is_some() {
            return fault("`env`, `inherit` and `directory` go with `command`; a URL takes `headers`");
        }
        match url::Url::parse(&reader.text("`url`", url)?) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                Ok(Address::Url { url: url.into(), headers: reader.pairs("header", &self.headers)? })
            }
            _ => fault("`url` must be an http:// or https:// URL"),
        }
    }
}
