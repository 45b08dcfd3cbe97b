//! `wardian audit`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Map, Value};
use wardian::text::escape;

use crate::Result;
use crate::options::parse_variable;
use crate::terminal::{in_file, note, print};

const MAX_SHOWN: usize = 200;
const BOOKKEEPING: [&str; 8] = ["v", "seq", "time", "sandbox", "session", "event", "prev", "hash"];

#[derive(Subcommand)]
pub enum Audit {
    /// Check the hash chain; status 1 if it is broken
    Verify {
        file: PathBuf,
        /// The hash that the last line must have, which shows a cut tail
        #[arg(long, value_name = "HASH")]
        head: Option<String>,
    },
    /// Print a timeline; status 1 if the chain is broken
    Show {
        file: PathBuf,
        #[command(flatten)]
        filter: Filter,
    },
}

/// A record is shown if it passes all that are given.
#[derive(Args)]
pub struct Filter {
    /// Only this session's records
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only records with this field of the embedder's
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_variable)]
    field: Vec<(String, String)>,
    /// Only records made while the sandbox had this label
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// Only the calls that this person answered
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Filter {
    fn passes(&self, line: &str) -> bool {
        let record: Value = serde_json::from_str(line).unwrap_or_default();
        let has_label =
            |label: &String| record["labels"].as_array().is_some_and(|all| all.iter().any(|it| it == label));
        self.session.iter().all(|session| record["session"] == **session)
            && self.by.iter().all(|who| record["by"] == **who)
            && self.field.iter().all(|(name, value)| record["fields"][name] == **value)
            && self.label.iter().all(has_label)
    }
}

fn open(path: &Path) -> Result<BufReader<File>> {
    in_file(path, File::open(path).map(BufReader::new))
}

impl Audit {
    pub fn execute(self) -> Result {
        let (Self::Verify { file, .. } | Self::Show { file, .. }) = &self;
        if let Self::Show { filter, .. } = &self {
            for line in open(file)?.lines() {
                let line = in_file(file, line)?;
                let line = line.trim_start_matches('\u{feff}');
                if filter.passes(line) && print(timeline_entry(line))? != 0 {
                    return Ok(141);
                }
            }
        }
        let fault = match (wardian::audit::verify(open(file)?), &self) {
            (Err(broken), _) => broken.to_string(),
            (Ok(log), Self::Verify { head: Some(head), .. }) if log.head != *head => {
                match record_with_hash(file, head)? {
                    Some(number) => format!("it is intact up to that head, record {number}, and has grown since"),
                    None => format!(
                        "its head is {}, and no record has that one: it has been cut off or rewritten",
                        log.head
                    ),
                }
            }
            (Ok(log), Self::Verify { .. }) => {
                return print(format!("{} records, chain intact, head {}\n", log.lines, log.head));
            }
            (Ok(_), Self::Show { .. }) => return Ok(0),
        };
        note(format_args!("wardian: {}: {fault}\n", file.display()));
        Ok(1)
    }
}

/// Only for a log whose chain holds.
fn record_with_hash(file: &Path, hash: &str) -> Result<Option<usize>> {
    let ending = format!(",\"hash\":\"{hash}\"}}");
    let mut records = open(file)?.lines().map_while(std::io::Result::ok).filter(|line| line.contains('{'));
    Ok(records.position(|line| line.trim_end().ends_with(&ending)).map(|index| index + 1))
}

fn timeline_entry(line: &str) -> String {
    let Ok(record) = serde_json::from_str::<Map<String, Value>>(line) else {
        return if line.trim().is_empty() { String::new() } else { "(a line that is not a record)\n".into() };
    };
    let text = |key: &str| record.get(key).and_then(Value::as_str).unwrap_or("?");
    let details = record.iter().filter(|(key, value)| !BOOKKEEPING.contains(&key.as_str()) && !value.is_null()).map(
        |(key, value)| {
            let value = value.to_string();
            let end = value.floor_char_boundary(MAX_SHOWN);
            format!(" {key}={}{}", &value[..end], if end < value.len() { "..." } else { "" })
        },
    );
    // The records of format 1 name no session.
    let subject = text(if record.contains_key("session") { "session" } else { "sandbox" });
    escape(format_args!("{} {subject} {}{}", text("time"), text("event"), details.collect::<String>())) + "\n"
}
