//! `unzip`.
use guest_time::Fields;
use guest_toolkit::prelude::*;

use super::{Member, STORED, matches_any, read_members};
use crate::archive::destination::Destination;

const WARNING: u8 = 1;
const NO_ARCHIVE: u8 = 9;
const NO_MATCH: u8 = 11;
const SYMLINK_KIND: u32 = 0o12;
const MAX_LINK_SIZE: usize = 4096;

/// Unpack a zip ARCHIVE, or the members that match a GLOB.
///
/// zipinfo is unzip -Z.
#[derive(Args)]
#[command(synopsis = "[OPTION]... ARCHIVE [GLOB]... [-x GLOB...]", failure = 2, usage = 10)]
pub struct Unzip {
    /// Unpack into DIR.
    #[flag(short = 'd', value = "DIR")]
    directory: Option<BString>,
    /// List the members.
    #[flag(short = 'l')]
    list: bool,
    /// List them with their compression.
    #[flag(short = 'v')]
    verbose: bool,
    /// With -1, list only their names.
    #[flag(short = 'Z')]
    zipinfo: bool,
    /// See -Z.
    #[flag(short = '1')]
    names_only: bool,
    /// Check them.
    #[flag(short = 't')]
    test: bool,
    /// Unpack to standard output.
    #[flag(short = 'p')]
    pipe: bool,
    /// The same, with each member's name.
    #[flag(short = 'c')]
    show: bool,
    /// Replace existing files.
    #[flag(short = 'o')]
    overwrite: bool,
    /// Leave existing files alone.
    #[flag(short = 'n')]
    never_overwrite: bool,
    /// Drop the directories from names.
    #[flag(short = 'j')]
    junk_paths: bool,
    /// Print less; twice, even less.
    #[flag(short = 'q')]
    quiet: Vec<Mark>,
    /// Skip names that match the globs that follow.
    #[flag(short = 'x')]
    exclude: Mark,
    #[operands(value = "ARCHIVE", required)]
    operands: Vec<Placed<BString>>,
}

impl Command for Unzip {
    async fn run(self, cx: &Context) -> Result {
        if (self.zipinfo || cx.name() == "zipinfo") != self.names_only {
            return Err(Error::usage("of zipinfo and unzip -Z, only -1 is supported; unzip -l and -v give details"));
        }
        let mut name = self.operands[0].value.clone();
        let missing = Error::Status(NO_ARCHIVE, format!(" cannot find or open {name}, {name}.zip or {name}.ZIP."));
        if !cx.stat(&name).is_ok_and(|it| !it.is_dir()) {
            name.push_str(".zip");
        }
        let archive = cx.read_file(&name).await.or(Err(missing))?;
        if self.quiet.is_empty() && !self.pipe && !self.names_only {
            writeln!(cx.stdout, "Archive:  {name}");
        }
        let invalid = || {
            Error::Status(
                NO_ARCHIVE,
                format!(" cannot find zipfile directory in {name}: it is damaged, Zip64, or no zip file"),
            )
        };
        let mut members = read_members(&archive).ok_or_else(invalid)?;
        let globs = |excluded: bool| {
            let chosen =
                self.operands[1..].iter().filter(|it| (self.exclude.is_set() && it.mark > self.exclude) == excluded);
            chosen.map(|glob| glob.value.clone()).collect::<Vec<_>>()
        };
        let (wanted, excluded) = (globs(false), globs(true));
        members.retain(|it| (wanted.is_empty() || matches_any(&wanted, &it.name)) && !matches_any(&excluded, &it.name));
        if self.names_only {
            members.iter().for_each(|member| cx.stdout.push([&member.name[..], b"\n"].concat()));
        } else if self.list || self.verbose {
            self.print_listing(cx, &members);
        } else {
            self.unpack_all(cx, &members).await?;
        }
        for glob in wanted.chunks(1).filter(|glob| !members.iter().any(|member| matches_any(glob, &member.name))) {
            cx.write_stderr(format!("caution: filename not matched:  {}\n", glob[0]));
            cx.set_status(NO_MATCH);
        }
        if self.test && self.quiet.len() < 2 {
            let verdict = if cx.status() == 0 {
                "No errors detected in compressed data of"
            } else {
                "At least one error was detected in"
            };
            writeln!(cx.stdout, "{verdict} {name}.");
        }
        Ok(())
    }
}

impl Unzip {
    fn print_listing(&self, cx: &Context, members: &[Member]) {
        let (out, has_frame) = (&cx.stdout, self.quiet.len() < 2);
        out.push(match self.verbose {
            _ if !has_frame => "",
            false => "  Length      Date    Time    Name\n---------  ---------- -----   ----\n",
            true => concat!(
                " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name\n",
                "--------  ------  ------- ---- ---------- ----- --------  ----\n"
            ),
        });
        for member in members {
            let Fields { year, month, day, hour, minute, .. } = member.fields();
            let (time, name, size) =
                (format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}"), member.name.to_str_lossy(), member.size);
            let (method, packed) = (if member.method == STORED { "Stored" } else { "Defl:N" }, member.data.len());
            match self.verbose {
                false => writeln!(out, "{size:9}  {time}   {name}"),
                true => writeln!(
                    out,
                    "{size:8}  {method} {packed:8} {:3}% {time} {:08x}  {name}",
                    member.saving(),
                    member.checksum
                ),
            }
        }
        let (size, packed) =
            members.iter().fold((0, 0), |sum, it| (sum.0 + u64::from(it.size), sum.1 + it.data.len() as u64));
        let count = format!("{} file{}", members.len(), if members.len() == 1 { "" } else { "s" });
        let saving = (100.0 - 100.0 * packed.max(1) as f64 / size.max(1) as f64).round();
        match self.verbose {
            _ if !has_frame => {}
            false => writeln!(out, "---------{0:21}-------\n{size:9}{0:21}{count}", ""),
            true => writeln!(
                out,
                "--------          -------  ---{0:28}-------\n{size:8}         {packed:8} {saving:3}%{0:28}{count}",
                ""
            ),
        }
    }

    fn say(&self, cx: &Context, line: std::fmt::Arguments) {
        if self.quiet.is_empty() && !self.pipe {
            writeln!(cx.stdout, "{line}");
        }
    }

    async fn unpack_all(&self, cx: &Context, members: &[Member<'_>]) -> Result {
        let directory = self.directory.clone().filter(|_| !self.test && !self.pipe && !self.show).unwrap_or(".".into());
        let made = cx.mkdir_all(&directory).and_then(|()| Destination::new(cx, &directory));
        let destination = made.context(format!("cannot create extraction directory {directory}"))?;
        for member in members {
            let (name, verb) =
                (member.name.to_str_lossy(), if member.method == STORED { " extracting" } else { "  inflating" });
            let result = if self.test {
                member
                    .unpack(cx, async |_| Ok(()))
                    .await
                    .map(|()| self.say(cx, format_args!("    testing: {name:22}   OK")))
            } else if self.pipe || self.show {
                self.say(cx, format_args!("{verb}: {name:22}  "));
                member
                    .unpack(cx, async |piece| cx.stdout.write_all(piece).await)
                    .await
                    .map(|()| self.say(cx, format_args!("")))
            } else {
                self.extract(cx, &destination, member, verb).await
            };
            cx.or_report(result.context(name));
            cx.stdout.drain().await?;
        }
        Ok(())
    }

    async fn extract(&self, cx: &Context, destination: &Destination, member: &Member<'_>, verb: &str) -> Result {
        let name = if self.junk_paths { path::basename(&member.name) } else { &member.name };
        let shown =
            self.directory.as_ref().map_or(name.into(), |directory| path::join(directory, name)).into_string_lossy();
        let (is_directory, exists) = (member.name.ends_with(b"/"), cx.lstat(&destination.locate(cx, name)?).is_ok());
        if (is_directory && (exists || self.junk_paths)) || (exists && self.never_overwrite) {
            return Ok(());
        } else if exists && !self.overwrite {
            cx.warn(format!("{shown} exists and was not replaced; use -o to replace it"));
            cx.set_status(cx.status().max(WARNING));
            return Ok(());
        }
        if is_directory {
            self.say(cx, format_args!("   creating: {shown}"));
            return Ok(cx.mkdir_all(&destination.prepare(cx, name, true)?)?);
        }
        if member.mode >> 12 == SYMLINK_KIND && member.data.len() < MAX_LINK_SIZE {
            let mut link = Vec::new();
            let collect = async |piece: &[u8]| {
                link.push_str(piece);
                Ok(())
            };
            member.unpack(cx, collect).await?;
            self.say(cx, format_args!("    linking: {shown:22}  -> {} ", link.as_bstr()));
            return Ok(cx.symlink(&link, &destination.prepare(cx, name, false)?)?);
        }
        let fill = async |file: &File| {
            self.say(cx, format_args!("{verb}: {shown:22}  "));
            member.unpack(cx, async |piece| Ok(file.write_all(piece).await?)).await
        };
        let target = destination.write_file(cx, name, fill).await?;
        if member.mode & 0o777 != 0 {
            cx.chmod(&target, member.mode & 0o777)?;
        }
        let time = member.fields().in_zone(guest_time::zone_of(cx)).map(|time| time.timestamp().as_nanosecond());
        Ok(cx.set_times(&target, false, time, time)?)
    }
}
