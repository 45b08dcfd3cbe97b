//! A wheel, as the files that installing it would give. Each is unpacked when it is first read.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::SystemTime;

use wardian_protocol::mount::{Entry, Kind, Operation, Reply, Value};

use crate::lock;
use crate::mount::errno;

const MAX_BYTES: u64 = 256 << 20;
const MAX_UNPACKED: u64 = 1 << 30;
const MAX_CACHED: usize = 512;
/// Zip's own methods and records.
const STORED: usize = 0;
const DEFLATED: usize = 8;
const END_RECORD: &[u8] = b"PK\x05\x06";
const DIRECTORY_RECORD: &[u8] = b"PK\x01\x02";
const DAMAGED: &str = "it is neither a directory nor a wheel; a source archive must first be built, with `pip wheel`";

/// A file's size, and when it was last written.
type Stamp = (u64, Option<SystemTime>);
type Cache = HashMap<PathBuf, (Stamp, Arc<Wheel>)>;

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

pub(super) struct Wheel {
    archive: Vec<u8>,
    /// By path. `None` is a directory.
    members: BTreeMap<String, Option<Member>>,
}

struct Member {
    packed: Range<usize>,
    is_deflated: bool,
    size: usize,
    checksum: usize,
    /// `None` if it is damaged.
    unpacked: OnceLock<Option<Vec<u8>>>,
}

/// The little-endian number of `width` bytes at `offset`.
fn number(record: &[u8], offset: usize, width: usize) -> Option<usize> {
    Some(record.get(offset..offset + width)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
}

/// The members of a zip archive, from its central directory.
fn read_directory(archive: &[u8]) -> Option<Vec<(&str, Member)>> {
    let end = archive.get(memchr::memmem::rfind(archive, END_RECORD)?..)?;
    let (mut rest, mut members) = (archive.get(number(end, 16, 4)?..)?, Vec::new());
    while rest.starts_with(DIRECTORY_RECORD) {
        let (method, name_end, header) = (number(rest, 10, 2)?, 46 + number(rest, 28, 2)?, number(rest, 42, 4)?);
        let local = archive.get(header..)?;
        let start = header + 30 + number(local, 26, 2)? + number(local, 28, 2)?;
        let member = Member {
            packed: start..start + number(rest, 20, 4)?,
            is_deflated: [STORED, DEFLATED].contains(&method).then_some(method == DEFLATED)?,
            size: number(rest, 24, 4)?,
            checksum: number(rest, 16, 4)?,
            unpacked: OnceLock::new(),
        };
        members.push((str::from_utf8(rest.get(46..name_end)?).ok()?, member));
        rest = rest.get(name_end + number(rest, 30, 2)? + number(rest, 32, 2)?..)?;
    }
    Some(members)
}

/// Where a member goes in `site-packages`. Scripts, headers and data go elsewhere, and are left out.
fn installed_path(name: &str) -> Option<&str> {
    let path = match name.split_once('/') {
        Some((top, rest)) if top.ends_with(".data") => {
            rest.strip_prefix("purelib/").or(rest.strip_prefix("platlib/"))?
        }
        _ => name,
    };
    path.split('/').all(|part| !matches!(part, "" | "." | "..")).then_some(path)
}

fn entry(member: Option<&Member>) -> Entry {
    match member {
        Some(file) => Entry { kind: Kind::File, mode: 0o644, size: file.size as u64, modified: 0 },
        None => Entry { kind: Kind::Directory, mode: 0o755, size: 0, modified: 0 },
    }
}

impl Wheel {
    /// Each file is read once for all the sandboxes of a process, unless it changes.
    pub fn shared(path: &Path, metadata: &Metadata) -> Result<Arc<Self>, String> {
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let stamp = (metadata.len(), metadata.modified().ok());
        if let Some((_, wheel)) = lock(&CACHE).get(&path).filter(|(known, _)| *known == stamp) {
            return Ok(wheel.clone());
        }
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err("a wheel is a file of at most 256MiB".into());
        }
        let wheel = Arc::new(Self::new(std::fs::read(&path).map_err(|error| error.to_string())?).ok_or(DAMAGED)?);
        wheel.require_pure()?;
        let mut cache = lock(&CACHE);
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.insert(path, (stamp, wheel.clone()));
        Ok(wheel)
    }

    fn new(archive: Vec<u8>) -> Option<Self> {
        let mut members = BTreeMap::from([(String::new(), None)]);
        for (name, member) in read_directory(&archive)? {
            let Some(path) = installed_path(name) else { continue };
            members.extend(path.match_indices('/').map(|(end, _)| (path[..end].into(), None)));
            members.insert(path.into(), Some(member));
        }
        let unpacked: u64 = members.values().flatten().map(|member| member.size as u64).sum();
        (unpacked <= MAX_UNPACKED).then_some(Self { archive, members })
    }

    fn require_pure(&self) -> Result<(), String> {
        let is_description = |path: &&String| path.strip_suffix(".dist-info/WHEEL").is_some_and(|it| !it.contains('/'));
        let description = self.members.keys().find(is_description).and_then(|path| self.content(path).ok());
        let description = String::from_utf8_lossy(description.ok_or(DAMAGED)?);
        let tags: Vec<_> = description.lines().filter_map(|line| line.strip_prefix("Tag:")).map(str::trim).collect();
        if tags.iter().any(|tag| tag.ends_with("-none-any")) {
            return Ok(());
        }
        Err(format!(
            "it is built for {}, and native code cannot run in the sandbox; use a wheel whose name ends in \
             `-none-any.whl`, or unpack it into a directory if its native part is optional, as in PyYAML and MarkupSafe; \
             for data, the standard library has csv, sqlite3 and statistics",
            tags.first().unwrap_or(&"no platform that it names")
        ))
    }

    fn content(&self, path: &str) -> Result<&[u8], u8> {
        let member = self.members.get(path).ok_or(errno::NOT_FOUND)?.as_ref().ok_or(errno::INVALID)?;
        let unpack = || {
            let (packed, mut data) = (self.archive.get(member.packed.clone())?, Vec::new());
            match member.is_deflated {
                true => {
                    _ = flate2::read::DeflateDecoder::new(packed)
                        .take(member.size as u64)
                        .read_to_end(&mut data)
                        .ok()?
                }
                false => data.extend(packed.get(..member.size)?),
            }
            let mut checksum = flate2::Crc::new();
            checksum.update(&data);
            (checksum.sum() as usize == member.checksum).then_some(data)
        };
        member.unpacked.get_or_init(unpack).as_deref().ok_or(errno::IO)
    }

    pub fn serve(&self, path: &[u8], operation: &Operation) -> Reply {
        let path = str::from_utf8(path).map_err(|_| errno::NOT_FOUND)?;
        let member = self.members.get(path).ok_or(errno::NOT_FOUND)?;
        match *operation {
            Operation::Stat => Ok(Value::Entry(entry(member.as_ref()))),
            Operation::List => {
                let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
                let below = self.members.range(prefix.clone()..);
                let below = below.map_while(|(path, member)| Some((path.strip_prefix(&prefix)?, member)));
                let children = below.filter(|(name, _)| !name.is_empty() && !name.contains('/'));
                Ok(Value::Listing(
                    children.map(|(name, it)| (name.as_bytes().to_vec().into(), entry(it.as_ref()))).collect(),
                ))
            }
            Operation::Read { offset, length } => {
                let rest = self.content(path)?.get(offset.try_into().unwrap_or(usize::MAX)..).unwrap_or_default();
                Ok(Value::Data(rest[..rest.len().min(length as usize)].to_vec().into()))
            }
            _ => Err(errno::READ_ONLY),
        }
    }
}
