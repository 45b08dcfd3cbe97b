//! `touch`.

use guest_toolkit::prelude::*;

use crate::common::{date, operands::curly};
use guest_kernel::Nanoseconds;
use guest_toolkit::args::choose;

/// Set the times of each FILE to now, creating it if need be.
#[derive(Args)]
pub struct Touch {
    /// Create nothing.
    #[flag(short = 'c', long)]
    no_create: bool,
    /// Use DATE, as `date -d` reads it.
    #[flag(short = 'd', long, value = "DATE")]
    date: Option<BString>,
    /// Use STAMP, which is `[[CC]YY]MMDDhhmm[.ss]`.
    #[flag(short = 't', value = "STAMP")]
    stamp: Option<BString>,
    /// Use the times of FILE.
    #[flag(short = 'r', long, value = "FILE")]
    reference: Option<BString>,
    /// Set only the time of access.
    #[flag(short = 'a')]
    accessed: bool,
    /// Set only the time of modification.
    #[flag(short = 'm')]
    modified: bool,
    /// Set only this time: atime or mtime.
    #[flag(long, value = "WHICH")]
    time: Option<BString>,
    /// Change a symbolic link itself.
    #[flag(short = 'h', long)]
    no_dereference: bool,
    /// Has no effect.
    #[flag(short = 'f')]
    _force: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Touch {
    async fn run(mut self, cx: &Context) -> Result {
        if let Some(which) = &self.time {
            let is_access = choose(
                "--time",
                which,
                &[("atime", true), ("access", true), ("use", true), ("mtime", false), ("modify", false)],
            )?;
            *if is_access { &mut self.accessed } else { &mut self.modified } = true;
        }
        let [accessed, modified] = self.times(cx)?;
        if self.files.is_empty() {
            return Err(Error::usage("missing file operand"));
        }
        if self.files.iter().any(|name| name == b"-") {
            return Err(Error::usage("the times of standard output cannot be set; write ./- for a file of that name"));
        }
        for name in &self.files {
            let creates = !self.no_create && !self.no_dereference && cx.stat(name).is_err();
            if creates && cx.or_report(cx.create(name).context(format_args!("cannot touch {}", quote(name)))).is_none()
            {
                continue;
            }
            let now = cx.file_time();
            let accessed = (self.accessed || !self.modified).then(|| accessed.unwrap_or(now));
            let modified = (self.modified || !self.accessed).then(|| modified.unwrap_or(now));
            match cx.set_times(name, !self.no_dereference, accessed, modified) {
                Err(Errno::NotFound) if self.no_create => {}
                result => _ = cx.or_report(result.context(format_args!("setting times of {}", quote(name)))),
            }
        }
        Ok(())
    }
}

impl Touch {
    /// The times of access and modification; `None` means now.
    fn times(&self, cx: &Context) -> Result<[Option<Nanoseconds>; 2]> {
        let examine =
            |name: &BString| cx.stat(name).context(format_args!("failed to get attributes of {}", quote(name)));
        let times = self
            .reference
            .as_ref()
            .map(examine)
            .transpose()?
            .map_or([None; 2], |found| [Some(found.accessed), Some(found.modified)]);
        let (given, text) = match (&self.stamp, &self.date) {
            (Some(_), Some(_)) => return Err(Error::usage("cannot specify times from more than one source")),
            (Some(stamp), None) => (stamp, stamp_as_date(stamp).map(Vec::from)),
            (None, Some(date)) => (date, Some(date.to_vec())),
            (None, None) => return Ok(times),
        };
        let (now, zone) = (cx.now(), guest_time::zone_of(cx));
        match times.map(|base| date::parse(text.as_ref()?, base.unwrap_or(now), &zone)) {
            times @ [Some(_), Some(_)] => Ok(times),
            _ => fail!("invalid date format {}", curly(given)),
        }
    }
}

fn stamp_as_date(stamp: &[u8]) -> Option<String> {
    let stamp = stamp.to_str().ok().filter(|stamp| stamp.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))?;
    let (digits, seconds) = stamp.split_once('.').unwrap_or((stamp, "00"));
    let (year, rest) = digits.split_at([8, 10, 12].contains(&digits.len()).then(|| digits.len() - 8)?);
    let slash = if year.is_empty() { "" } else { "/" };
    Some(format!("{}/{}{slash}{year} {}:{}:{seconds}", &rest[..2], &rest[2..4], &rest[4..6], &rest[6..]))
}
