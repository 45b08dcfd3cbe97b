//! `wardian token`. Tokens and secret keys are read from files, so that they stay out of process lists.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use clap::{Args, Subcommand};
use wardian::Manifest;
use wardian::capabilities::units::parse_duration;
use wardian::capabilities::{self, Link, MemoryLedger, PublicKey, SecretKey};
use wardian::text::escape;

use crate::Result;
use crate::terminal::{in_file, note, print};

#[derive(Subcommand)]
pub enum Token {
    /// Write a new secret key to FILE, and print its public key
    Keygen { file: PathBuf },
    /// Print a token with a manifest's grants
    Issue {
        /// The file that `keygen` wrote
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        #[command(flatten)]
        grants: Grants,
    },
    /// Print a token that allows only what both the one in FILE and a manifest do; needs no key
    Narrow {
        file: PathBuf,
        #[command(flatten)]
        grants: Grants,
    },
    /// Say what the token in FILE allows; status 1 if it would be refused
    Inspect {
        file: PathBuf,
        /// Also require that this public key issued it
        #[arg(long, value_name = "KEY")]
        trust: Vec<PublicKey>,
    },
}

#[derive(Args)]
pub struct Grants {
    /// Its `allow` tables are the grants
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
    /// How long it lasts
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1h")]
    expires: Duration,
}

impl Grants {
    fn link(&self) -> Result<Link> {
        let expires = SystemTime::now().checked_add(self.expires).ok_or("--expires is too far off")?;
        Ok(Link::new(Manifest::load(&self.manifest)?.grants().to_vec(), expires))
    }
}

fn new_key() -> Result<SecretKey> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| error.to_string())?;
    Ok(SecretKey::from_seed(seed))
}

fn read_text(path: &Path) -> Result<String> {
    in_file(path, if path == "-" { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(path) })
}

pub fn read(path: &Path) -> Result<capabilities::Token> {
    in_file(path, read_text(path)?.parse())
}

impl Token {
    pub fn execute(self) -> Result {
        let text = match self {
            Self::Keygen { file } => {
                let key = new_key()?;
                writeln!(wardian::create_private_file(&file, false)?, "{}", key.expose())?;
                key.public_key().to_string()
            }
            Self::Issue { key, grants } => {
                capabilities::Token::issue(&in_file(&key, read_text(&key)?.parse())?, &grants.link()?, new_key()?)?
                    .to_string()
            }
            Self::Narrow { file, grants } => {
                let token = read(&file)?;
                in_file(&file, token.links())?;
                token.narrow(&grants.link()?, new_key()?)?.to_string()
            }
            Self::Inspect { file, trust } => {
                return inspect(&read_text(&file)?, &trust).or_else(|refusal| {
                    note(format_args!("wardian: {refusal}\n"));
                    Ok(1)
                });
            }
        };
        print(text + "\n")
    }
}

fn inspect(text: &str, trusted: &[PublicKey]) -> Result {
    let token: capabilities::Token = text.parse()?;
    let mut report = format!("issued by {}\n", token.issuer());
    for (index, link) in token.links()?.into_iter().enumerate() {
        let expires = jiff::Timestamp::from_second(link.expires.try_into()?).unwrap_or(jiff::Timestamp::MAX);
        report += &format!("{} until {expires}:\n", if index == 0 { "allows" } else { "and, narrowed," });
        report.extend(link.describe()?.iter().map(|grant| format!("  {}\n", escape(grant))));
    }
    print(report)?;
    let own = [token.issuer()];
    token.verify(
        if trusted.is_empty() { &own } else { trusted },
        SystemTime::now(),
        Arc::new(MemoryLedger::default()),
    )?;
    Ok(0)
}
