//! `range-diff`: pairs the commits of two versions of a branch, and shows how each pair's patches differ.

use crate::diff::functions::Functions;
use crate::diff::{Change, Options, Parts, patch};
use crate::history::walk;
use crate::prelude::*;

pub const RANGE_DIFF: Command =
    Command::new("range-diff", Needs::Repository, run, &["creation-factor= s|no-patch U|unified? no-color"]);

/// The headings of a [`Patch`], for the hunks of a diff between two.
const HEADINGS: &str = r"^(?: ## |.?@@ )(.*?)(?: ##)?$";

/// A commit as text, without the ids and line numbers that a rebase changes.
struct Patch {
    commit: Rc<Commit>,
    description: String,
    changes: String,
}

fn title(change: &Change) -> String {
    let (old, new) = (change.old.unwrap_or_default().mode, change.new.unwrap_or_default().mode);
    let name = match change.status {
        'A' => return format!("{} (new)", change.path),
        'D' => return format!("{} (deleted)", change.path),
        'R' => format!("{} => {}", change.old_path, change.path),
        _ => change.path.clone(),
    };
    if old == new { name } else { format!("{name} (mode change {old:06o} => {new:06o})") }
}

impl Patch {
    fn of(repo: &Repo, commit: Rc<Commit>) -> Result<Self> {
        let options = Options::new(repo, &Args::default(), Parts { patch: true, ..Parts::default() })?;
        let mut description = format!(" ## Metadata ##\nAuthor: {}\n\n ## Commit message ##\n", commit.author.person());
        description.extend(commit.message.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n"));
        let mut changes = String::new();
        for change in diff::select(repo, changes::of_commit(&repo.store, &commit, &Pathspec::default())?, &options)? {
            let mut whole = Vec::new();
            patch::write(&mut whole, repo, &change, &options)?;
            changes += &format!("\n ## {} ##\n", title(&change));
            let whole = text::decode(&whole);
            let is_header = |line: &&str| !line.starts_with("@@ ") && !line.starts_with("Binary files ");
            for line in whole.split_inclusive('\n').skip_while(is_header) {
                changes += &match line.strip_prefix("@@ ").and_then(|rest| rest.split_once("@@")) {
                    Some((_, "\n")) => "@@\n".into(),
                    Some((_, heading)) => format!("@@ {}:{heading}", change.path),
                    None if line.starts_with(['+', '-', ' ']) => line.into(),
                    None => format!(" {line}"),
                };
            }
        }
        Ok(Self { commit, description, changes })
    }

    /// The lines of its changes, without the blank one before each file.
    fn size(&self) -> usize {
        self.changes.lines().filter(|line| !line.is_empty()).count()
    }
}

fn hunks(old: &str, new: &str, context: usize) -> Result<String> {
    let (mut out, options) = (Vec::new(), Options { context, ..Options::default() });
    patch::write_hunks(&mut out, &text::encode(old), &text::encode(new), &Functions::matching(HEADINGS)?, &options)?;
    Ok(text::decode(&out))
}

/// For each new patch, the old one that it is a version of. The closest are paired first, as long as their
/// difference is smaller than `factor` percent of their sizes.
fn pair(old: &[Patch], new: &[Patch], factor: usize) -> Result<Vec<Option<usize>>> {
    let mut candidates = Vec::new();
    for (to, after) in new.iter().enumerate() {
        for (from, before) in old.iter().enumerate() {
            let cost = hunks(before.changes.trim_start_matches('\n'), after.changes.trim_start_matches('\n'), 3)?;
            let share = |patch: &Patch| patch.size().saturating_mul(factor) / 100;
            if cost.lines().count() <= share(before) + share(after) {
                candidates.push((cost.lines().count(), to, from));
            }
        }
    }
    candidates.sort_unstable();
    let (mut partners, mut taken) = (vec![None; new.len()], HashSet::new());
    for (_, to, from) in candidates {
        if partners[to].is_none() && taken.insert(from) {
            partners[to] = Some(from);
        }
    }
    Ok(partners)
}

fn ranges(args: &Args) -> Result<[(&str, &str); 2]> {
    let usage = || {
        args.usage("<old-base>..<old-tip> <new-base>..<new-tip> | <old-tip>...<new-tip> | <base> <old-tip> <new-tip>")
    };
    let range = |word| revision::split_range(word).ok_or_else(usage);
    Ok(match args.operands[..] {
        [ref base, ref old, ref new] if args.paths.is_none() => {
            [(base, old), (base, new)].map(|(from, to)| (from.as_str(), to.as_str()))
        }
        [ref old, ref new] if args.paths.is_none() => [range(old)?, range(new)?].map(|(from, to, _)| (from, to)),
        [ref both] if args.paths.is_none() && both.contains("...") => {
            let (old, new, _) = range(both)?;
            [(new, old), (old, new)]
        }
        _ => return Err(usage()),
    })
}

fn run(repo: &Repo, args: &Args) -> Result {
    let read = |(base, tip): (&str, &str)| -> Result<Vec<Patch>> {
        let commits = walk::oldest_first(repo, revision::commit(repo, tip)?, &[revision::commit(repo, base)?])?;
        commits.into_iter().filter(|commit| commit.parents.len() < 2).map(|commit| Patch::of(repo, commit)).collect()
    };
    let [old, new] = ranges(args)?.map(read);
    let (old, new) = (old?, new?);
    let partners = pair(&old, &new, args.number("creation-factor")?.unwrap_or(60))?;
    let digits = (old.len().max(new.len()) + 1).to_string().len();
    let side = |patches: &[Patch], at: Option<usize>| match at {
        Some(at) => format!("{:digits$}:  {}", at + 1, repo.short(patches[at].commit.id)),
        None => format!("{:>digits$}:  {}", "-", "-".repeat(repo.abbreviation())),
    };
    let print = |from: Option<usize>, sign: char, to: Option<usize>, patch: &Patch| {
        outln!("{} {sign} {} {}", side(&old, from), side(&new, to), patch.commit.subject());
    };
    // The order is that of the new range. A dropped commit comes once all before it have been shown.
    let (paired, mut shown, mut next) =
        (HashSet::<usize>::from_iter(partners.iter().flatten().copied()), HashSet::new(), 0);
    for entry in new.iter().zip(&partners).enumerate().map(Some).chain([None]) {
        while next < old.len() && (shown.contains(&next) || !paired.contains(&next)) {
            if !paired.contains(&next) {
                print(Some(next), '<', None, &old[next]);
            }
            next += 1;
        }
        let Some((to, (after, &partner))) = entry else { break };
        let Some(from) = partner else {
            print(None, '>', Some(to), after);
            continue;
        };
        let [before, after] = [&old[from], after].map(|patch| patch.description.clone() + &patch.changes);
        print(Some(from), if before == after { '=' } else { '!' }, Some(to), &old[from]);
        shown.insert(from);
        if !args.has("no-patch") {
            for line in hunks(&before, &after, args.number("unified")?.unwrap_or(3))?.split_terminator('\n') {
                match line.strip_prefix("@@ ").and_then(|rest| rest.split_once("@@")) {
                    Some((_, heading)) => outln!("    @@{heading}"),
                    None => outln!("    {line}"),
                }
            }
        }
    }
    Ok(())
}
