//! Links each line to the one before.
//!
//! A line is an ASCII JSON object that ends in `,"hash":"HEX"}`. That is the SHA-256 of the bytes
//! before it, which include `prev`, the hash of the line before.

use std::io::{BufRead, Read};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{hex, text};

const HASH_KEY: &str = ",\"hash\":\"";
/// Far above the longest line that the limits allow by default.
const MAX_LINE: u64 = 1 << 30;

/// The end of a chain.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Head {
    pub lines: u64,
    pub hash: String,
}

#[derive(Deserialize)]
struct Position {
    v: u32,
    seq: u64,
    prev: String,
}

impl Head {
    /// The next line, for `fields`, which is a JSON object, and the head after it.
    pub fn link(&self, fields: &str) -> (String, Self) {
        let mut line = format!("{{\"v\":1,\"seq\":{},", self.lines + 1);
        // JSON has escaped the other controls. With these gone too, no text can pass for a line break or a terminal escape.
        line += &text::escape(fields.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default());
        line += &format!(",\"prev\":\"{}\"", self.hash);
        let hash = hex(&Sha256::digest(&line));
        line += &format!("{HASH_KEY}{hash}\"}}");
        (line, Self { lines: self.lines + 1, hash })
    }

    /// The heads before and after `line`, or what is wrong with it.
    pub fn around(line: &str) -> Result<(Self, Self), &'static str> {
        let (hashed, hash) = line.rsplit_once(HASH_KEY).ok_or("it is not a whole audit record")?;
        let hash = hash.strip_suffix("\"}").filter(|hash| **hash == hex(&Sha256::digest(hashed)));
        let hash = hash.ok_or("it does not match its own hash, so it has been edited")?.to_owned();
        match serde_json::from_str(line) {
            Ok(Position { v: 1, seq: seq @ 1.., prev }) => {
                Ok((Self { lines: seq - 1, hash: prev }, Self { lines: seq, hash }))
            }
            _ => Err("it is not in a format that this version knows"),
        }
    }
}

/// A log whose chain holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// How many records it has.
    pub lines: u64,
    /// The last record's hash. Keep it elsewhere: only that shows a cut tail or a rewritten log.
    pub head: String,
}

/// The first place where a chain does not hold.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
#[non_exhaustive]
pub struct Broken {
    /// Counted from 1.
    pub line: u64,
    /// What is wrong there.
    pub reason: String,
}

/// Checks that no line of a log has been edited, dropped or moved, short of its end.
pub fn verify(mut log: impl BufRead) -> Result<Verified, Broken> {
    let (mut head, mut text) = (Head::default(), String::new());
    for line in 1.. {
        let broken = |reason: &str| Broken { line, reason: reason.into() };
        text.clear();
        if log.by_ref().take(MAX_LINE).read_line(&mut text).map_err(|error| broken(&error.to_string()))? == 0 {
            break;
        }
        let record = text.trim_start_matches('\u{feff}').trim_end();
        if record.is_empty() {
            continue;
        }
        let (before, after) = Head::around(record).map_err(broken)?;
        if before != head {
            let (found, expected) = (after.lines, head.lines + 1);
            return Err(broken(&format!(
                "record {found} does not follow the line before, where record {expected} should: lines have been dropped, moved or replaced"
            )));
        }
        head = after;
    }
    Ok(Verified { lines: head.lines, head: head.hash })
}
