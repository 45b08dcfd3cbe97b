//! `wardian audit`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::{Map, Value};

use crate::Result;
use crate::terminal::{harmless, in_file, note, print};

const MAX_SHOWN: usize = 200;
const BOOKKEEPING: [&str; 7] = ["v", "seq", "time", "sandbox", "event", "prev", "hash"];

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
    Show { file: PathBuf },
}

fn open(path: &Path) -> Result<BufReader<File>> {
    in_file(path, File::open(path).map(BufReader::new))
}

impl Audit {
    pub fn execute(self) -> Result {
        let (Self::Verify { file, .. } | Self::Show { file }) = &self;
        if let Self::Show { .. } = self {
            for line in open(file)?.lines() {
                if print(timeline_entry(in_file(file, line)?.trim_start_matches('\u{feff}')))? != 0 {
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
    harmless(format_args!("{} {:.8} {}{}", text("time"), text("sandbox"), text("event"), details.collect::<String>()))
        + "\n"
}
