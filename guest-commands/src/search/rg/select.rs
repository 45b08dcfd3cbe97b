//! Chooses the files that `rg` searches.

use guest_toolkit::prelude::*;

use super::{Rg, types};
use crate::common::ignore::{IgnoreFiles, Rule};
use crate::common::size;
use crate::common::walk::{Entry, Step, Walk};
use futures_lite::FutureExt;
use guest_toolkit::args::choose;
use std::time::Duration;

/// How long to wait for the run's own input before taking it for a terminal.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Candidate {
    pub name: Vec<u8>,
    /// It was an operand, so no rule can exclude it.
    pub is_named: bool,
    modified: i128,
}

struct Filter<'a> {
    options: &'a Rg,
    globs: Vec<Rule>,
    /// From `--ignore-file`.
    ignored: Vec<Rule>,
    wanted_types: Vec<Rule>,
    unwanted_types: Vec<Rule>,
    largest: u64,
}

pub async fn candidates(cx: &Context, options: &Rg) -> Result<Vec<Candidate>> {
    let (mut filter, mut found) = (Filter::new(options)?, Vec::new());
    for name in &options.ignore_file {
        let text = cx.read_file(name).await.context(name)?;
        let lines = text.lines().map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty() && !line.starts_with(b"#"));
        filter.ignored.extend(lines.filter_map(|line| Rule::new(line, false)));
    }
    let standard_input = || Candidate { name: b"-".to_vec(), is_named: true, modified: 0 };
    if options.operands.is_empty() {
        if !options.files && has_input(cx).await {
            return Ok(vec![standard_input()]);
        }
        filter.collect(cx, b".", &mut found).await;
        found.iter_mut().for_each(|candidate| drop(candidate.name.drain(..2)));
    }
    for name in &options.operands {
        if name == "-" { found.push(standard_input()) } else { filter.collect(cx, name, &mut found).await }
    }
    if let Some(key) = options.sortr.as_ref().or(options.sort.as_ref())
        && choose("--sort", key, &[("none", false), ("path", false), ("modified", true)])?
    {
        found.sort_by_key(|candidate| candidate.modified);
    }
    if options.sortr.is_some() {
        found.reverse();
    }
    Ok(found)
}

async fn has_input(cx: &Context) -> bool {
    let Ok(stdin) = cx.file(0) else { return false };
    if !stdin.is_run_input() {
        return matches!(stdin.metadata().kind, Kind::File | Kind::Fifo);
    }
    let mut first = Vec::new();
    let gives_up = async {
        cx.sleep(PATIENCE).await;
        Ok(0)
    };
    let has_data = stdin.read(&mut first, 1).or(gives_up).await == Ok(1);
    stdin.unread(&first);
    has_data
}

fn rule(glob: &[u8], ignore_case: bool) -> Result<Rule> {
    Ok(Rule::new(glob, ignore_case).ok_or_else(|| format!("error parsing glob '{}'", glob.as_bstr()))?)
}

fn type_rules(options: &Rg, names: &[BString]) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for name in names {
        let built_in = types::ALL
            .iter()
            .filter(|(known, _)| known.split(' ').any(|known| name == known))
            .flat_map(|(_, globs)| globs.as_bytes().split_str(" "));
        let added =
            options.type_add.iter().filter_map(|definition| definition.strip_prefix(&name[..])?.strip_prefix(b":"));
        match built_in.chain(added).map(|glob| rule(glob, false)).collect::<Result<Vec<_>>>()? {
            none if none.is_empty() => fail!("unrecognized file type: {name}"),
            some => rules.extend(some),
        }
    }
    Ok(rules)
}

impl<'a> Filter<'a> {
    fn new(options: &'a Rg) -> Result<Self> {
        let globs = options
            .glob
            .iter()
            .map(|glob| rule(glob, options.glob_case_insensitive))
            .chain(options.iglob.iter().map(|glob| rule(glob, true)));
        let largest = options.max_filesize.as_ref().map_or(Some(u64::MAX), |text| size::parse(text));
        Ok(Filter {
            options,
            globs: globs.collect::<Result<_>>()?,
            ignored: Vec::new(),
            wanted_types: type_rules(options, &options.r#type)?,
            unwanted_types: type_rules(options, &options.type_not)?,
            largest: largest.ok_or_else(|| Error::usage("invalid size for --max-filesize"))?,
        })
    }

    fn ignore_files(&self, cx: &Context, root: &[u8]) -> IgnoreFiles {
        let options = self.options;
        let is_repository = |end: usize| cx.lstat(&[&root[..end], b"/.git"].concat()).is_ok();
        let reads_git =
            options.no_require_git || memchr::memchr_iter(b'/', root).chain([root.len()]).any(is_repository);
        IgnoreFiles::new(
            match (options.no_ignore || !options.unrestricted.is_empty(), reads_git && !options.no_ignore_vcs) {
                (true, _) => &[],
                (_, true) if options.no_ignore_dot => &[".gitignore"],
                _ if options.no_ignore_dot => &[],
                (_, true) => &[".gitignore", ".ignore", ".rgignore"],
                _ => &[".ignore", ".rgignore"],
            },
        )
    }

    async fn collect(&self, cx: &Context, root: &[u8], found: &mut Vec<Candidate>) {
        let Ok(metadata) = cx.stat(root).map_err(|errno| self.options.complain(cx, root, errno)) else { return };
        let mut ignore_files = self.ignore_files(cx, &path::normalize(&cx.cwd(), root));
        let mut walk = Walk::new(root, metadata, self.options.follow).on_one_file_system(self.options.one_file_system);
        while let Some(step) = walk.next(cx).await {
            match step {
                Step::Enter(entry) if entry.depth > 0 && !self.admits(cx, &entry, &mut ignore_files).await => {
                    walk.prune(&entry)
                }
                Step::Enter(Entry { path, metadata, depth }) if !metadata.is_dir() => {
                    found.push(Candidate { name: path, is_named: depth == 0, modified: metadata.modified })
                }
                Step::Unreadable(name, errno) | Step::BadLink(name, errno) => self.options.complain(cx, &name, errno),
                Step::Enter(_) | Step::Leave(_) => {}
            }
        }
    }

    async fn admits(
        &self,
        cx: &Context,
        Entry { path, metadata, depth }: &Entry,
        ignore_files: &mut IgnoreFiles,
    ) -> bool {
        let (is_directory, name) = (metadata.is_dir(), path::basename(path));
        if *depth > self.options.max_depth
            || !(is_directory
                || (metadata.is_file() && metadata.size <= self.largest && !cx.stdout.writes_to(metadata)))
        {
            return false;
        }
        let (cwd, absolute) = (path::join(&cx.cwd(), b""), path::normalize(&cx.cwd(), path));
        let relative = absolute.strip_prefix(&cwd[..]).unwrap_or(path);
        match self.globs.iter().rfind(|glob| glob.matches(relative, is_directory)) {
            Some(glob) => return !glob.is_negated,
            None if !is_directory && self.globs.iter().any(|glob| !glob.is_negated) => return false,
            None => {}
        }
        let is_ignored = ignore_files.verdict(cx, &absolute, is_directory).await;
        let is_ignored =
            is_ignored.or(self.ignored.iter().rfind(|it| it.matches(relative, is_directory)).map(|it| !it.is_negated));
        let is_among = |types: &[Rule]| !is_directory && types.iter().any(|rule| rule.matches(name, false));
        if is_ignored == Some(true) || is_among(&self.unwanted_types) {
            return false;
        }
        if !is_directory && !self.wanted_types.is_empty() {
            return is_among(&self.wanted_types);
        }
        is_ignored.is_some() || !name.starts_with(b".") || self.options.hidden || self.options.unrestricted.len() > 1
    }
}
