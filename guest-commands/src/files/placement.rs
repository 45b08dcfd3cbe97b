//! What `cp`, `mv`, `ln` and `install` share: where each source goes, and what becomes of a file there.

use guest_toolkit::prelude::*;

use guest_toolkit::args::choose;

/// The options for backups and for the target.
#[derive(Args)]
pub struct Placement {
    /// Keep a file that would be replaced, under a name ending in `~`.
    #[flag(short = 'b')]
    simple_backup: bool,
    /// Like -b; METHOD is simple, numbered, existing or none.
    #[flag(long, value = "METHOD", implicit = "")]
    backup: Option<BString>,
    /// End the names of backups with SUFFIX.
    #[flag(short = 'S', long, value = "SUFFIX")]
    suffix: Option<BString>,
    /// Put every operand into DIR.
    #[flag(short = 't', long, value = "DIR")]
    pub target_directory: Option<BString>,
    /// DEST is the new name, even if it is a directory.
    #[flag(short = 'T', long)]
    pub no_target_directory: bool,
}

impl Placement {
    pub fn backups(&self, cx: &Context) -> Result<Option<Backups>> {
        Backups::new(cx, self.simple_backup, &self.backup, &self.suffix)
    }

    pub fn destination(&self) -> Destination<'_> {
        Destination {
            directory: self.target_directory.as_ref(),
            is_never_directory: self.no_target_directory,
            follows_link: true,
            keeps_parents: false,
        }
    }
}

/// How the operands name the destination.
pub struct Destination<'a> {
    /// `-t`
    pub directory: Option<&'a BString>,
    /// `-T`
    pub is_never_directory: bool,
    /// Whether a link to a directory counts as one.
    pub follows_link: bool,
    /// `cp --parents`
    pub keeps_parents: bool,
}

impl Destination<'_> {
    /// Each source, with the name that it is to get.
    pub fn pairs<'o>(&self, cx: &Context, operands: &'o [BString]) -> Result<Vec<(&'o [u8], Vec<u8>)>> {
        let check = |name: &[u8]| match if self.follows_link { cx.stat(name) } else { cx.lstat(name) } {
            Ok(found) if !found.is_dir() => Err(Errno::NotADirectory),
            found => found.map(drop),
        };
        let (sources, directory) = match (self.directory, operands) {
            (_, []) => return Err(Error::usage("missing file operand")),
            (Some(_), _) if self.is_never_directory => {
                fail!("cannot combine --target-directory (-t) and --no-target-directory (-T)")
            }
            (Some(directory), _) => (
                operands,
                check(directory).context(format_args!("target directory {}", quote(directory))).and(Ok(directory))?,
            ),
            (None, [only]) => {
                return Err(Error::Usage(format!("missing destination file operand after {}", quote(only))));
            }
            (None, [_, last]) if self.keeps_parents && check(last).is_err() => {
                return Err(Error::usage("with --parents, the destination must be a directory"));
            }
            (None, [source, last]) if self.is_never_directory || check(last).is_err() => {
                return Ok(vec![(source, last.to_vec())]);
            }
            (None, [_, _, extra, ..]) if self.is_never_directory => {
                return Err(Error::Usage(format!("extra operand {}", quote(extra))));
            }
            (None, [sources @ .., last]) => {
                (sources, check(last).context(format_args!("target {}", quote(last))).and(Ok(last))?)
            }
        };
        let name_of = |source: &'o [u8]| match if self.keeps_parents { source } else { path::basename(source) } {
            b".." => b".",
            name => name.trim_start_with(|character| character == '/'),
        };
        Ok(sources.iter().map(|source| (source.as_slice(), path::join(directory, name_of(source)))).collect())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Numbering {
    Never,
    IfAlready,
    Always,
}

pub struct Backups {
    numbering: Numbering,
    suffix: Vec<u8>,
}

impl Backups {
    /// From `-b`, `--backup` and `-S`; `None` if no backups are wanted.
    pub fn new(
        cx: &Context,
        is_wanted: bool,
        method: &Option<BString>,
        suffix: &Option<BString>,
    ) -> Result<Option<Backups>> {
        if !is_wanted && method.is_none() && suffix.is_none() {
            return Ok(None);
        }
        let env = cx.env();
        let given = |option: &Option<BString>, variable, default: &str| {
            option
                .as_ref()
                .map(|text| &text[..])
                .filter(|text| !text.is_empty())
                .or(env.get(variable))
                .unwrap_or(default.as_bytes())
                .to_vec()
        };
        let (never, if_already, always) = (Some(Numbering::Never), Some(Numbering::IfAlready), Some(Numbering::Always));
        let methods = [
            ("none", None),
            ("off", None),
            ("simple", never),
            ("never", never),
            ("existing", if_already),
            ("nil", if_already),
            ("numbered", always),
            ("t", always),
        ];
        let numbering = choose("backup type", &given(method, "VERSION_CONTROL", "existing"), &methods)?;
        Ok(numbering.map(|numbering| Backups { numbering, suffix: given(suffix, "SIMPLE_BACKUP_SUFFIX", "~") }))
    }

    /// Moves `name` aside, and returns where to.
    pub fn make(&self, cx: &Context, name: &[u8]) -> Result<Vec<u8>> {
        let name = path::trim_slashes(name);
        let backup = self.name_for(cx, name);
        cx.rename(name, &backup).context(format_args!("cannot backup {}", quote(name)))?;
        Ok(backup)
    }

    pub fn name_for(&self, cx: &Context, name: &[u8]) -> Vec<u8> {
        let number_of = |other: &[u8]| {
            other
                .strip_prefix(path::basename(name))?
                .strip_prefix(b".~")?
                .strip_suffix(b"~")?
                .to_str()
                .ok()?
                .parse::<u32>()
                .ok()
        };
        let highest = cx
            .read_dir(path::dirname(name))
            .unwrap_or_default()
            .iter()
            .filter_map(|entry| number_of(&entry.name))
            .max();
        match (self.numbering, highest) {
            (Numbering::Never, _) | (Numbering::IfAlready, None) => [name, &self.suffix].concat(),
            _ => [name, format!(".~{}~", highest.map_or(0, u64::from) + 1).as_bytes()].concat(),
        }
    }
}

/// Whether an existing file is replaced.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Clobber {
    #[default]
    Always,
    IfOlder,
    Ask,
    Skip,
    Refuse,
}

impl Clobber {
    /// From `-n` or `-i`, whichever came last, and from `-u` and `--update`.
    pub fn new(by_flag: Option<Clobber>, if_older: bool, update: &Option<BString>) -> Result<Clobber> {
        let choices = [
            ("all", Clobber::Always),
            ("older", Clobber::IfOlder),
            ("none", Clobber::Skip),
            ("none-fail", Clobber::Refuse),
        ];
        let update = update.as_ref().map(|word| choose("--update", word, &choices)).transpose()?;
        Ok(by_flag.filter(|&clobber| clobber != Clobber::Always).or(update).unwrap_or(if if_older {
            Clobber::IfOlder
        } else {
            Clobber::Always
        }))
    }

    pub async fn allows(self, cx: &Context, source: &Metadata, name: &[u8], existing: &Metadata) -> Result<bool> {
        match self {
            Clobber::Always => Ok(true),
            Clobber::IfOlder => Ok(existing.modified < source.modified),
            Clobber::Skip => Ok(false),
            Clobber::Refuse => fail!("not replacing {}", quote(name)),
            Clobber::Ask => {
                let is_agreed = crate::common::operands::confirm(cx, format!("overwrite {}", quote(name))).await;
                cx.set_status(cx.status().max(u8::from(!is_agreed)));
                Ok(is_agreed)
            }
        }
    }
}

/// Fails if only one of the two is a directory.
pub fn check_kinds(source_name: &[u8], source: &Metadata, name: &[u8], existing: &Metadata) -> Result {
    match (source.is_dir(), existing.is_dir()) {
        (true, false) => fail!("cannot overwrite non-directory {} with directory {}", quote(name), quote(source_name)),
        (false, true) => fail!("cannot overwrite directory {} with non-directory {}", quote(name), quote(source_name)),
        _ => Ok(()),
    }
}

/// The line that `-v` prints.
pub fn announce(cx: &Context, verb: &str, source: &[u8], name: &[u8], backup: Option<Vec<u8>>) {
    let backup = backup.map(|backup| format!(" (backup: {})", quote(&backup))).unwrap_or_default();
    writeln!(cx.stdout, "{verb}{} -> {}{backup}", quote(source), quote(name));
}
