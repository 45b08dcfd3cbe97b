//! `apply`. It changes nothing unless all of the patch fits.

mod parse;

use parse::{Hunk, Patch};

use crate::diff::Change;
use crate::diff::lines::Whitespace;
use crate::diff::stat::{self, Count};
use crate::merge::file::{self, Settings};
use crate::prelude::*;
use crate::work::checkout::Plan;

pub const OPTIONS: &str =
    "3|3way p= C= directory= include= exclude= whitespace= ignore-whitespace|ignore-space-change reject q|quiet";
pub const APPLY: Command = Command::new(
    "apply",
    Needs::Nothing,
    run,
    &[OPTIONS, "check stat numstat summary apply index cached R|reverse recount unidiff-zero allow-empty v|verbose"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let files = if args.operand(0).is_none() { vec!["-"] } else { args.all_operands() };
    let data = files.into_iter().map(|file| repo.read_user_file(file)).collect::<Result<Vec<_>>>()?.concat();
    apply(repo, args, &data, None)
}

/// `subject` is that of the mail, for `am`.
pub fn apply(repo: &Repo, args: &Args, data: &[u8], subject: Option<&str>) -> Result {
    let mut patches = parse::parse(data, args.number("p")?.unwrap_or(1), args.has("recount"))?;
    if patches.is_empty() && !args.has("allow-empty") {
        fail!(128, "error: No valid patches in input (allow with \"--allow-empty\")");
    }
    let is_from_top = data.starts_with(b"diff --git ") || bstr::ByteSlice::contains_str(data, "\ndiff --git ");
    let root = path::join(if is_from_top { "" } else { &repo.prefix }, args.value("directory").unwrap_or_default());
    patches
        .iter_mut()
        .flat_map(|patch| &mut patch.paths)
        .flatten()
        .for_each(|path| *path = path::normalize(&path::join(&root, path)));
    let fits = |option, patch: &Patch| args.values(option).iter().any(|pattern| glob::matches(pattern, patch.name()));
    patches.retain(|it| {
        path::below(it.name(), &repo.prefix).is_some()
            && !fits("exclude", it)
            && (!args.has("include") || fits("include", it))
    });
    if args.has("reverse") {
        patches.reverse();
        patches.iter_mut().for_each(Patch::reverse);
    }
    if args.has_any(&["stat", "numstat", "summary"]) {
        describe(repo, args, &patches);
        if !args.has_any(&["apply", "check"]) {
            return Ok(());
        }
    }
    check_whitespace(args, &mut patches)?;
    let index = if repo.exists() { Index::read(repo)? } else { Index::default() };
    let uses_index = subject.is_some() || args.has_any(&["index", "cached", "3way"]);
    let (plan, conflicts, rejects, diverged) = Default::default();
    let mut job = Job { repo, args, subject, uses_index, index, plan, conflicts, rejects, diverged, has_merged: false };
    let errors: Vec<_> =
        patches.iter().filter_map(|patch| job.prepare(patch).err()).map(|error| error.message).collect();
    if !errors.is_empty() {
        fail!(1, "{}", errors.join("\n"));
    }
    if args.has("check") && !args.has("apply") { Ok(()) } else { job.finish() }
}

fn check_whitespace(args: &Args, patches: &mut [Patch]) -> Result {
    let (mode, mut faults) = (args.value("whitespace").unwrap_or("warn"), 0);
    for (_, line) in
        patches.iter_mut().flat_map(|it| &mut it.hunks).flat_map(|it| &mut it.lines).filter(|line| line.0 == b'+')
    {
        faults += usize::from(diff::whitespace_fault(line).is_some());
        if matches!(mode, "fix" | "strip") {
            *line = [line.trim_ascii_end(), if line.ends_with(b"\n") { b"\n" } else { b"" }].concat();
        }
    }
    let complaint = format!("{} add{} whitespace errors.", text::count(faults, "line"), super::when(faults == 1, "s"));
    match mode {
        "error" | "error-all" if faults > 0 => fail!(128, "error: {complaint}"),
        "warn" if faults > 0 && !args.has("quiet") => errln!("warning: {complaint}"),
        _ => {}
    }
    Ok(())
}

fn describe(repo: &Repo, args: &Args, patches: &[Patch]) {
    let change = |patch: &Patch| {
        let [old, new] = [0, 1].map(|side| {
            patch.paths[side].as_ref().map(|_| Item { mode: patch.modes[side].unwrap_or(tree::FILE), id: Id::ZERO })
        });
        let change = Change::new(patch.name(), old, new);
        let from = patch.paths[0].clone().filter(|old| old != patch.name());
        from.map_or(change.clone(), |old_path| Change {
            old_path,
            status: if patch.is_copy { 'C' } else { 'R' },
            similarity: patch.similarity,
            ..change
        })
    };
    let (changes, mut out): (Vec<_>, _) = (patches.iter().map(change).collect(), Vec::new());
    let counts = patches.iter().zip(&changes).map(|(it, change)| Count {
        change,
        name: repo.quote(it.name()),
        added: it.count(b'+'),
        removed: it.count(b'-'),
        is_binary: it.is_binary,
    });
    let counts: Vec<_> = counts.collect();
    if args.has("stat") {
        let (names, most) = (
            counts.iter().map(|it| it.name.len()).max().unwrap_or(0),
            counts.iter().map(|it| it.added + it.removed).max().unwrap_or(0).max(1),
        );
        let scale = |lines: usize| (lines * most.min(70 - names.min(50)) + most / 2) / most;
        for Count { name, added, removed, is_binary, .. } in &counts {
            let bars = format!(
                "{:5} {}{}",
                added + removed,
                "+".repeat(scale(*added)),
                "-".repeat(scale(added + removed) - scale(*added))
            );
            put!(out, " {name:names$} |{}\n", if *is_binary { "  Bin" } else { &bars });
        }
        stat::write_total(&mut out, &counts);
    }
    if args.has("numstat") {
        stat::write_numbers(&mut out, &counts, &diff::Options::default());
    }
    if args.has("summary") {
        stat::write_summary(&mut out, repo, &changes);
    }
    output::write(&out);
}

/// Applies a hunk at the nearest place where it fits, and says whether there is one.
fn apply_hunk<'a>(args: &Args, lines: &mut Vec<&'a [u8]>, hunk: &'a Hunk) -> Result<bool> {
    let whitespace = if args.has("ignore-space-change") { Whitespace::Amount } else { Whitespace::None };
    let is_context = |line: &&(u8, Vec<u8>)| line.0 == b' ';
    let (leading, trailing) =
        (hunk.lines.iter().take_while(is_context).count(), hunk.lines.iter().rev().take_while(is_context).count());
    // A hunk with no context on one side belongs at that end of the file.
    let is_anchored = !args.has("unidiff-zero") && !args.has("C");
    let (is_first, is_last) =
        (hunk.starts[0] == 0 || (hunk.starts[0] == 1 && is_anchored), trailing == 0 && is_anchored);
    for kept in (args.number("C")?.unwrap_or(usize::MAX).min(leading.max(trailing))..=leading.max(trailing)).rev() {
        let used = hunk
            .lines
            .get(leading.saturating_sub(kept)..hunk.lines.len() - trailing.saturating_sub(kept))
            .unwrap_or_default();
        let old: Vec<_> = used.iter().filter(|line| line.0 != b'+').map(|line| whitespace.strip(&line.1)).collect();
        let Some(last) = lines.len().checked_sub(old.len()) else { continue };
        let fits = |at: &usize| {
            (!is_first || *at == 0)
                && (!is_last || *at == last)
                && old.iter().zip(&lines[*at..]).all(|(a, b)| *a == whitespace.strip(b))
        };
        let expected = hunk.starts[1].saturating_sub(1).min(last);
        let near =
            (0..=last).flat_map(|distance| [Some(expected + distance), expected.checked_sub(distance)]).flatten();
        if let Some(at) = near.filter(|at| *at <= last).find(fits) {
            let mut present = lines[at..].iter().copied();
            let new: Vec<_> = used
                .iter()
                .filter_map(
                    |(sign, text)| {
                        if *sign == b'+' { Some(&text[..]) } else { present.next().filter(|_| *sign == b' ') }
                    },
                )
                .collect();
            lines.splice(at..at + old.len(), new);
            return Ok(true);
        }
    }
    Ok(false)
}

struct Job<'a> {
    repo: &'a Repo,
    args: &'a Args,
    subject: Option<&'a str>,
    uses_index: bool,
    index: Index,
    plan: Plan,
    conflicts: BTreeMap<String, crate::index::Stages>,
    /// The names and contents of `.rej` files.
    rejects: Vec<(String, Vec<u8>)>,
    /// The files that are not as they were when the patch was made.
    diverged: Vec<String>,
    has_merged: bool,
}

impl Job<'_> {
    fn current(&self, path: &str) -> Result<Option<Item>> {
        let (entry, mut inspector) = (self.index.entries.get(path), work::Inspector::new(self.repo));
        match self.plan.get(path) {
            _ if !path::is_trackable(path) || self.repo.hidden.contains(path) => {
                fail!(1, "error: invalid path '{path}'")
            }
            Some(planned) => Ok(*planned),
            None if self.args.has("cached") => Ok(self.index.item(path)),
            None => match inspector.look(path, entry)? {
                Some(now) if self.uses_index && Some(now) != self.index.item(path) => {
                    fail!(1, "error: {path}: does not match index")
                }
                now => Ok(if self.uses_index { self.index.item(path) } else { now }),
            },
        }
    }

    /// Gives the new content, and the hunks that do not fit.
    fn patched<'p>(&self, patch: &'p Patch, old: &[u8]) -> Result<(Vec<u8>, Vec<&'p Hunk>)> {
        if patch.is_binary {
            let fits = old.is_empty() || Id::of(Kind::Blob, old).to_string() == patch.ids[0];
            let new = patch.binary.first().filter(|_| fits).and_then(|(is_delta, data)| {
                if *is_delta { wardian_gitpack::apply_delta(old, data, usize::MAX) } else { Some(data.clone()) }
            });
            let Some(new) = new else { fail!(1, "error: cannot apply binary patch to '{}'", patch.name()) };
            return Ok((new, Vec::new()));
        }
        let (mut lines, mut failed) = (text::lines(old), Vec::new());
        for hunk in &patch.hunks {
            failed.extend((!apply_hunk(self.args, &mut lines, hunk)?).then_some(hunk));
        }
        Ok((lines.concat(), failed))
    }

    fn prepare(&mut self, patch: &Patch) -> Result {
        let (store, name, [from, to]) = (&self.repo.store, patch.name(), &patch.paths);
        let old = from.as_ref().map(|path| self.current(path)).transpose()?.flatten();
        if let Some(path) = from.as_ref().filter(|_| old.is_none()) {
            fail!(
                1,
                "error: {path}: {}",
                if self.uses_index { "does not exist in index" } else { "No such file or directory" }
            );
        } else if to.is_some() && to != from && self.current(name)?.is_some() {
            fail!(
                1,
                "error: {name}: already exists in {}",
                if self.uses_index { "index" } else { "working directory" }
            );
        }
        let (content, mode) =
            (changes::content(store, old)?, patch.modes[1].or(old.map(|item| item.mode)).unwrap_or(tree::FILE));
        let (mut new, failed) = self.patched(patch, &content)?;
        self.diverged.extend(old.filter(|item| !item.id.to_string().starts_with(&patch.ids[0])).map(|_| name.into()));
        let base = store
            .starting_with(&patch.ids[0])
            .pop_first()
            .filter(|_| self.args.has("3way") && !failed.is_empty() && patch.ids[0].len() >= 4);
        if let Some(base) = base
            && let (theirs, failed) = self.patched(patch, &store.blob(base)?)?
            && failed.is_empty()
        {
            let labels =
                self.subject.map_or(["base", "ours", "theirs"], |it| ["constructed fake ancestor", "HEAD", it]);
            let settings = Settings { labels: labels.map(String::from), ..Settings::default() };
            let conflicts;
            (new, conflicts) = file::merge([&store.blob(base)?, &content, &theirs], &settings);
            self.has_merged = true;
            if self.subject.is_none() {
                errln!("Applied patch to '{name}' {}.", if conflicts > 0 { "with conflicts" } else { "cleanly" });
            }
            let stages = [Some(Item { mode, id: base }), old, Some(Item { mode, id: store.hold(theirs) })];
            self.conflicts.extend((conflicts > 0).then(|| (name.into(), stages)));
        } else if let Some(hunk) = failed.first() {
            let complaint = format!("error: patch failed: {name}:{}", hunk.starts[0]);
            if !self.args.has("reject") {
                fail!(1, "{complaint}\nerror: {name}: patch does not apply");
            }
            errln!("{complaint}\nApplying patch {name} with {}...", text::count(failed.len(), "reject"));
            let mut text = format!("diff a/{name} b/{name}\t(rejected hunks)\n").into_bytes();
            text.extend(failed.iter().flat_map(|hunk| &hunk.text));
            self.rejects.push((format!("{name}.rej"), text));
        }
        if to.is_none() && !new.is_empty() {
            fail!(1, "error: removal patch leaves file contents\nerror: {name}: patch does not apply");
        }
        self.plan.extend(from.clone().filter(|_| !patch.is_copy).map(|path| (path, None)));
        self.plan.extend(to.clone().map(|path| (path, Some(Item { mode, id: store.hold(new) }))));
        Ok(())
    }

    fn report_merge(&self) {
        let is_quiet = self.args.has("quiet");
        if !is_quiet {
            outln!("Using index info to reconstruct a base tree...");
            self.diverged.iter().for_each(|path| outln!("M\t{path}"));
            outln!("Falling back to patching base and 3-way merge...");
        }
        for path in self.diverged.iter().filter(|path| !is_quiet || self.conflicts.contains_key(*path)) {
            outln!("Auto-merging {path}");
            if self.conflicts.contains_key(path) {
                outln!("CONFLICT (content): Merge conflict in {path}");
            }
        }
    }

    fn finish(mut self) -> Result {
        let repo = self.repo;
        if self.has_merged && self.subject.is_some() {
            self.report_merge();
        }
        if self.args.has("cached") {
            self.plan.iter().for_each(|(path, item)| self.index.set(path, *item));
        } else {
            work::checkout::carry_out(repo, &mut self.index, &self.plan)?;
        }
        for (path, stages) in &self.conflicts {
            errln!("U {path}");
            self.index.remove(path);
            self.index.conflicts.insert(path.clone(), *stages);
        }
        if self.uses_index {
            self.plan
                .values()
                .chain(self.conflicts.values().flatten())
                .flatten()
                .try_for_each(|item| repo.store.keep(item.id))?;
            self.index.write(repo)?;
        }
        self.rejects.iter().try_for_each(|(path, text)| disk::write(path, text))?;
        succeed_if(self.conflicts.is_empty() && self.rejects.is_empty())
    }
}
