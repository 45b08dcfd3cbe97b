//! `/tools`: the catalogue as files, made when they are asked for.

use std::collections::BTreeMap;

use wardian_protocol::mount::{Entry, Kind, Operation, Reply, Value};

use super::Registered;
use super::catalog::Catalog;
use crate::mount::errno;

/// Each ending, and the part of a tool's description that such a file holds.
const FILES: [(&str, &str); 3] = [(".d.ts", "typescript"), (".md", "markdown"), (".pyi", "python")];

const DIRECTORY: Entry = Entry { kind: Kind::Directory, mode: 0o555, size: 0, modified: 0 };

fn file_entry(text: &str) -> Entry {
    Entry { kind: Kind::File, mode: 0o444, size: text.len() as u64, modified: 0 }
}

impl Catalog<'_> {
    pub fn serve_directory(&self, path: &[u8], operation: &Operation) -> Reply {
        let path = str::from_utf8(path).map_err(|_| errno::NOT_FOUND)?;
        let file =
            || FILES.iter().find_map(|(ending, part)| Some(self.text(self.find(path.strip_suffix(ending)?)?, part)));
        match *operation {
            Operation::Stat if path.is_empty() || self.under(path).next().is_some() => Ok(Value::Entry(DIRECTORY)),
            Operation::Stat => Ok(Value::Entry(file_entry(&file().ok_or(errno::NOT_FOUND)?))),
            Operation::List => {
                let mut listing = BTreeMap::new();
                for (rest, tool) in self.under(path) {
                    match rest.split_once('/') {
                        Some((directory, _)) => _ = listing.insert(directory.to_owned(), DIRECTORY),
                        None => listing.extend(
                            FILES.map(|(ending, part)| (format!("{rest}{ending}"), file_entry(&self.text(tool, part)))),
                        ),
                    }
                }
                Ok(Value::Listing(listing.into_iter().map(|(name, entry)| (name.into_bytes().into(), entry)).collect()))
            }
            Operation::Read { offset, length } => {
                let text = file().ok_or(errno::NOT_FOUND)?;
                Ok(Value::Data(text.bytes().skip(offset as usize).take(length as usize).collect::<Vec<_>>().into()))
            }
            _ => Err(errno::READ_ONLY),
        }
    }

    /// The tools below the directory `path`, each with the rest of its name.
    fn under(&self, path: &str) -> impl Iterator<Item = (&str, &Registered)> {
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        self.granted().filter_map(move |tool| Some((tool.name.as_str().strip_prefix(&prefix)?, tool)))
    }

    fn text(&self, tool: &Registered, part: &str) -> String {
        self.describe(tool)[part].as_str().unwrap_or_default().into()
    }
}
