//! `zip` and `unzip`, and the file format that they share. Archives are held in memory, and are under 4 GiB.
mod pack;
mod unpack;

use std::borrow::Cow;

use flate2::{Crc, Decompress};
use guest_kernel::Nanoseconds;
use guest_text::glob::{Options, Pattern};
use guest_time::Fields;
use guest_toolkit::prelude::*;
use jiff::tz::TimeZone;
pub use pack::Zip;
pub use unpack::Unzip;

use super::deflate::{cost, inflate};

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const DIRECTORY_HEADER: &[u8] = b"PK\x01\x02";
const END_OF_DIRECTORY: &[u8] = b"PK\x05\x06";
const STORED: u32 = 0;
const DEFLATED: u32 = 8;
const IS_ENCRYPTED: u32 = 1;
const NAMES_ARE_UTF8: u32 = 1 << 11;
const UNIX: u32 = 3;
const SECOND: Nanoseconds = 1_000_000_000;

struct Member<'a> {
    name: Vec<u8>,
    flags: u32,
    method: u32,
    /// Local time, packed as MS-DOS did.
    time: u32,
    checksum: u32,
    size: u32,
    /// With the bits for the kind of file; 0 if the archive was not made on Unix.
    mode: u32,
    data: Cow<'a, [u8]>,
}

fn matches_any(globs: &[BString], name: &[u8]) -> bool {
    globs.iter().any(|glob| Pattern::new(glob, Options::default()).matches(name))
}

fn number(bytes: &[u8], start: usize, width: usize) -> Option<u32> {
    Some(bytes.get(start..)?.get(..width)?.iter().rfold(0, |sum, byte| sum << 8 | u32::from(*byte)))
}

fn read_members(archive: &[u8]) -> Option<Vec<Member<'_>>> {
    let end = &archive[archive.rfind(END_OF_DIRECTORY)?..];
    let mut directory = archive.get(number(end, 16, 4)? as usize..)?;
    let next_member = |_| {
        let header = Some(directory).filter(|header| header.starts_with(DIRECTORY_HEADER))?;
        let field = |start, width| number(header, start, width);
        directory = directory.get((46 + field(28, 2)? + field(30, 2)? + field(32, 2)?) as usize..)?;
        let local = archive.get(field(42, 4)? as usize..).filter(|local| local.starts_with(LOCAL_HEADER))?;
        let data = local
            .get((30 + number(local, 26, 2)? + number(local, 28, 2)?) as usize..)?
            .get(..field(20, 4)? as usize)?;
        Some(Member {
            name: header[46..][..field(28, 2)? as usize].into(),
            flags: field(8, 2)?,
            method: field(10, 2)?,
            time: field(12, 4)?,
            checksum: field(16, 4)?,
            size: field(24, 4)?,
            mode: if field(5, 1)? == UNIX { field(40, 2)? } else { 0 },
            data: data.into(),
        })
    };
    (0..number(end, 10, 2)?).map(next_member).collect()
}

fn write_members(members: &[Member]) -> Result<Vec<u8>> {
    let put = |fields: &[(u32, usize)]| {
        fields.iter().flat_map(|(value, width)| value.to_le_bytes().into_iter().take(*width)).collect::<Vec<u8>>()
    };
    let Ok(count) = u16::try_from(members.len()).map(u32::from) else {
        fail!("too many files for a zip archive; use tar")
    };
    let (mut archive, mut directory) = (Vec::new(), Vec::new());
    for member in members {
        let flags = member.flags & (IS_ENCRYPTED | NAMES_ARE_UTF8);
        let (packed, name) = (member.data.len() as u32, member.name.len() as u32);
        let shared = put(&[
            (20, 2),
            (flags, 2),
            (member.method, 2),
            (member.time, 4),
            (member.checksum, 4),
            (packed, 4),
            (member.size, 4),
            (name, 2),
            (0, 2),
        ]);
        let placement = put(&[(0, 4), (0, 2), (member.mode << 16, 4), (archive.len() as u32, 4)]);
        directory.extend([DIRECTORY_HEADER, &[30, UNIX as u8], &shared, &placement, &member.name].concat());
        archive.extend([LOCAL_HEADER, &shared, &member.name, &member.data].concat());
    }
    let end = put(&[(0, 4), (count, 2), (count, 2), (directory.len() as u32, 4), (archive.len() as u32, 4), (0, 2)]);
    archive.extend([&directory, END_OF_DIRECTORY, &end].concat());
    Ok(archive)
}

fn pack_time(instant: Nanoseconds, zone: TimeZone) -> u32 {
    // Seconds are kept in twos, rounding up.
    let time = jiff::Timestamp::from_second((instant / SECOND) as i64 + 1).unwrap_or_default().to_zoned_datetime(zone);
    let Fields { year, month, day, hour, minute, second, .. } = Fields::of(&time);
    let packed = (year - 1980) << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | (second / 2);
    if year < 1980 { 1 << 21 | 1 << 16 } else { packed as u32 }
}

impl Member<'_> {
    fn fields(&self) -> Fields {
        let bits = |start: u32, count: u32| i64::from(self.time >> start & ((1 << count) - 1));
        let (year, month, day) = (1980 + bits(25, 7), bits(21, 4), bits(16, 5));
        Fields { year, month, day, hour: bits(11, 5), minute: bits(5, 6), second: 2 * bits(0, 5), ..Fields::default() }
    }

    /// The percentage saved by compression.
    fn saving(&self) -> i64 {
        if self.size == 0 { 0 } else { (100.0 - 100.0 * self.data.len() as f64 / f64::from(self.size)).round() as i64 }
    }

    /// Passes the contents to `consume` a piece at a time, and checks them.
    async fn unpack(&self, cx: &Context, mut consume: impl AsyncFnMut(&[u8]) -> Result) -> Result {
        let mut checksum = Crc::new();
        match self.method {
            _ if self.flags & IS_ENCRYPTED != 0 => fail!("encrypted members are not supported"),
            STORED => {
                checksum.update(&self.data);
                consume(&self.data).await?;
            }
            DEFLATED => {
                let (mut state, mut piece, mut rest, mut has_ended) =
                    (Decompress::new(false), Vec::new(), &*self.data, false);
                while !has_ended {
                    piece.clear();
                    let taken;
                    (taken, has_ended) = inflate(&mut state, rest, &mut piece)?;
                    rest = &rest[taken..];
                    checksum.update(&piece);
                    cx.tick(cost(piece.len() / 8)).await;
                    consume(&piece).await?;
                }
            }
            method => fail!("compression method {method} is not supported; only deflate is"),
        }
        if checksum.sum() == self.checksum {
            Ok(())
        } else {
            fail!("bad CRC {:08x}  (should be {:08x})", checksum.sum(), self.checksum)
        }
    }
}
