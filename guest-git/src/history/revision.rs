//! The names of objects: `HEAD~2`, `v1^{tree}`, `main@{1}`, `:/fix`, `HEAD:path` and the rest.

use guest_regex::{Flags, Regex, Syntax};

use super::walk::Walk;
use crate::prelude::*;

pub fn unknown(name: &str) -> Error {
    Error::fatal(format!(
        "ambiguous argument '{name}': unknown revision or path not in the working tree.\n\
         Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'"
    ))
}

pub fn object(repo: &Repo, name: &str) -> Result<Id> {
    find(repo, name)?.ok_or_else(|| Error::fatal(format!("Not a valid object name {name}")))
}

pub fn commit(repo: &Repo, name: &str) -> Result<Id> {
    find_commit(repo, name)?.ok_or_else(|| Error::fatal(format!("bad revision '{name}'")))
}

pub fn find_commit(repo: &Repo, name: &str) -> Result<Option<Id>> {
    Ok(find(repo, name)?.and_then(|id| repo.store.peel_to_commit(id)))
}

pub fn tree(repo: &Repo, name: &str) -> Result<Id> {
    to_tree(&repo.store, object(repo, name)?)?.ok_or_else(|| Error::fatal(format!("not a tree object: {name}")))
}

pub fn to_tree(store: &Store, id: Id) -> Result<Option<Id>> {
    match store.peel(id)? {
        (id, Kind::Commit) => Ok(Some(store.commit(id)?.tree)),
        (id, kind) => Ok((kind == Kind::Tree).then_some(id)),
    }
}

/// The position of the first of `signs` that is not inside braces.
fn find_outside_braces(name: &str, signs: &[u8]) -> Option<usize> {
    let mut depth = 0;
    name.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0 && signs.contains(&byte)
    })
}

/// Splits `REVISION:PATH`, and gives the path from the top.
pub fn split_path(repo: &Repo, name: &str) -> Option<(String, String)> {
    let colon = find_outside_braces(name, b":")?;
    let (revision, path) = (&name[..colon], &name[colon + 1..]);
    let is_relative = path.starts_with("./") || path.starts_with("../");
    Some((revision.into(), if is_relative { repo.tracked_path(path).ok()? } else { path.into() }))
}

pub fn find(repo: &Repo, name: &str) -> Result<Option<Id>> {
    if let Some(pattern) = name.strip_prefix(":/") {
        let tips = repo.refs.list("refs/")?.into_values().chain(repo.head()?);
        return search(repo, tips.filter_map(|id| repo.store.peel_to_commit(id)).collect(), pattern);
    }
    match split_path(repo, name) {
        Some((revision, path)) if revision.is_empty() => find_staged(repo, &path).map(Some),
        Some((revision, path)) => {
            let Some(id) = find(repo, &revision)? else { fatal!("invalid object name '{revision}'.") };
            match to_tree(&repo.store, id)?.map(|tree| tree::find(&repo.store, tree, &path)).transpose()?.flatten() {
                Some(item) => Ok(Some(item.id)),
                None if disk::exists(&path) => fatal!("path '{path}' exists on disk, but not in '{revision}'"),
                None => fatal!("path '{path}' does not exist in '{revision}'"),
            }
        }
        None => {
            let (start, mut steps) = name.split_at(find_outside_braces(name, b"~^").unwrap_or(name.len()));
            let mut found = find_start(repo, start)?;
            while let Some(id) = found.filter(|_| !steps.is_empty()) {
                let length = find_outside_braces(&steps[1..], b"~^").map_or(steps.len(), |end| end + 1);
                (found, steps) = (step(repo, id, &steps[..length])?, &steps[length..]);
            }
            Ok(found)
        }
    }
}

fn find_staged(repo: &Repo, name: &str) -> Result<Id> {
    let index = Index::read(repo)?;
    let (stage, path) = match name.as_bytes() {
        [digit @ b'0'..=b'3', b':', ..] => (usize::from(digit - b'0'), &name[2..]),
        _ => (0, name),
    };
    match if stage == 0 { index.item(path) } else { index.conflicts.get(path).and_then(|stages| stages[stage - 1]) } {
        Some(item) => Ok(item.id),
        None if index.has(path) => fatal!("path '{path}' is in the index, but not at stage {stage}"),
        None if disk::exists(path) => fatal!("path '{path}' exists on disk, but not in the index"),
        None => fatal!("path '{path}' does not exist (neither on disk nor in the index)"),
    }
}

fn search(repo: &Repo, tips: Vec<Id>, pattern: &str) -> Result<Option<Id>> {
    let negated = pattern.strip_prefix("!-");
    let pattern = negated.or(pattern.strip_prefix('!')).unwrap_or(pattern);
    let regex = Regex::new(&text::encode(pattern), Syntax::Extended, Flags::default())?;
    let walk = Walk { tips, limit: Some(1), ..Walk::default() };
    Ok(walk
        .run(repo, &mut |commit| Ok(regex.is_match(commit.message.as_bytes())? == negated.is_none()))?
        .first()
        .map(|node| node.commit.id))
}

/// One `~N`, `^N` or `^{...}`.
fn step(repo: &Repo, id: Id, step: &str) -> Result<Option<Id>> {
    let store = &repo.store;
    if let Some(wanted) = step.strip_prefix("^{").and_then(|rest| rest.strip_suffix('}')) {
        let Some(object) = store.find(id)? else { return Ok(None) };
        let (peeled, kind) = store.peel(id)?;
        return match wanted {
            "tree" => to_tree(store, id),
            "object" => Ok(Some(id)),
            "tag" => Ok((object.kind == Kind::Tag).then_some(id)),
            _ if wanted.starts_with('/') => search(repo, vec![peeled], &wanted[1..]),
            _ => Ok((wanted.is_empty() || wanted == kind.name()).then_some(peeled)),
        };
    }
    let number = if step.len() == 1 { Some(1) } else { step[1..].parse::<usize>().ok() };
    let (Some(mut id), Some(number)) = (store.peel_to_commit(id), number) else { return Ok(None) };
    if step.starts_with('^') && number > 0 {
        return Ok(store.commit(id)?.parents.get(number - 1).copied());
    }
    for _ in 0..number {
        let Some(parent) = store.commit(id)?.parents.first().copied() else { return Ok(None) };
        id = parent;
    }
    Ok(Some(id))
}

/// The branch, or commit, that `@{-N}` or `-` stands for. Any other name stays as it is.
pub fn expand_previous(repo: &Repo, name: &str) -> String {
    let number =
        name.strip_prefix("@{-").and_then(|rest| rest.strip_suffix('}')?.parse::<usize>().ok()?.checked_sub(1));
    let number = number.or((name == "-").then_some(0));
    number.and_then(|number| Some(reflog::checkouts(repo).into_iter().nth(number)?.0)).unwrap_or(name.into())
}

/// The full name of the reference that `name` stands for, if it does.
pub fn reference(repo: &Repo, name: &str) -> Result<Option<String>> {
    let name = if name == "@" { "HEAD".into() } else { expand_previous(repo, name) };
    match name.split_once("@{") {
        Some((branch, rest)) if ["u}", "upstream}", "push}"].contains(&&*rest.to_lowercase()) => {
            let branch = if matches!(branch, "" | "HEAD" | "@") { repo.branch() } else { Some(branch.into()) };
            let Some(branch) = branch else { fatal!("HEAD does not point to a branch") };
            match remote::upstream(repo, &branch) {
                None if !repo.refs.has(&format!("refs/heads/{branch}")) => fatal!("no such branch: '{branch}'"),
                None => fatal!("no upstream configured for branch '{branch}'"),
                found => Ok(found),
            }
        }
        _ => Ok(repo.refs.expand(&name)),
    }
}

fn find_start(repo: &Repo, name: &str) -> Result<Option<Id>> {
    if let Some(id) = Id::parse(name) {
        return Ok(Some(id));
    } else if let Some(full) = reference(repo, name)? {
        return repo.refs.get(&full);
    } else if let Some((short, when)) = name.strip_suffix('}').and_then(|name| name.rsplit_once("@{")) {
        return if when.starts_with('-') {
            Ok(Id::parse(&expand_previous(repo, name)))
        } else {
            find_in_log(repo, short, when)
        };
    }
    // What `describe` prints ends with an id.
    let hex = name.rsplit_once("-g").map_or(name, |(_, hex)| hex);
    let mut found = if hex.len() >= 4 { repo.store.starting_with(hex) } else { BTreeSet::new() };
    if found.len() > 1 {
        found.retain(|id| repo.store.peel_to_commit(*id).is_some());
        if found.len() != 1 {
            fatal!("short object ID {hex} is ambiguous");
        }
    }
    Ok(found.pop_first())
}

fn find_in_log(repo: &Repo, short: &str, when: &str) -> Result<Option<Id>> {
    let full = if short.is_empty() { Some(repo.refs.follow("HEAD")?.0) } else { reference(repo, short)? };
    let Some(entries) = full.map(|full| reflog::read(repo, &full)) else { return Ok(None) };
    if let Ok(number) = when.parse::<usize>() {
        let oldest = entries.last().map(|entry| entry.old).filter(|id| number == entries.len() && *id != Id::ZERO);
        let found = entries.get(number).map(|entry| entry.new).or(oldest);
        return found
            .map(Some)
            .ok_or_else(|| Error::fatal(format!("log for '{short}' only has {} entries", entries.len())));
    }
    let Ok(time) = date::parse(when) else { return Ok(None) };
    Ok(entries.iter().find(|entry| entry.who.time.seconds <= time.seconds).or(entries.last()).map(|entry| entry.new))
}

/// The two ends of `A..B` or `A...B`, and whether it is the latter.
pub fn split_range(word: &str) -> Option<(&str, &str, bool)> {
    let (left, rest) = word.split_once("..").filter(|_| word != ".." && find_outside_braces(word, b":").is_none())?;
    let right = rest.strip_prefix('.').unwrap_or(rest);
    Some((
        if left.is_empty() { "HEAD" } else { left },
        if right.is_empty() { "HEAD" } else { right },
        rest.starts_with('.'),
    ))
}

/// The objects that a word names, each with whether it is excluded. `None` if it is no revision or range.
pub fn range(repo: &Repo, word: &str) -> Result<Option<Vec<(Id, bool)>>> {
    if let Some((left, right, is_symmetric)) = split_range(word) {
        let (Some(left), Some(right)) = (find(repo, left)?, find(repo, right)?) else { return Ok(None) };
        if !is_symmetric {
            return Ok(Some(vec![(right, false), (left, true)]));
        }
        let bases = ancestry::merge_bases(&repo.store, repo.store.peel(left)?.0, &[repo.store.peel(right)?.0])?;
        return Ok(Some(
            [(left, false), (right, false)].into_iter().chain(bases.into_iter().map(|id| (id, true))).collect(),
        ));
    }
    if let Some((name, suffix)) = ["^!", "^@", "^-"].iter().find_map(|it| Some((word.strip_suffix(it)?, *it))) {
        let Some(id) = find_commit(repo, name)? else { return Ok(None) };
        let parents =
            repo.store.commit(id)?.parents.clone().into_iter().take(if suffix == "^-" { 1 } else { usize::MAX });
        let own = (suffix != "^@").then_some((id, false));
        return Ok(Some(own.into_iter().chain(parents.map(|parent| (parent, suffix != "^@"))).collect()));
    }
    Ok(find(repo, word.strip_prefix('^').unwrap_or(word))?.map(|id| vec![(id, word.starts_with('^'))]))
}

/// Tells the operands that are revisions from those that are paths.
pub fn split_operands<'a>(repo: &Repo, args: &'a Args) -> Result<(Vec<&'a str>, Vec<&'a str>)> {
    let mut revisions = args.all_operands();
    let mut count = 0;
    let is_magic = |word: &str| [":!", ":^", ":("].iter().any(|start| word.starts_with(start));
    for word in &args.operands {
        match !is_magic(word) && range(repo, word)?.is_some() {
            false if args.paths.is_some() => fatal!("bad revision '{word}'"),
            false => break,
            true if args.paths.is_none() && disk::exists(&repo.user_file(word)) && repo.top.is_some() => {
                let advice =
                    unknown(word).message.split_once('\n').map(|(_, advice)| advice.to_owned()).unwrap_or_default();
                fatal!("ambiguous argument '{word}': both revision and filename\n{advice}")
            }
            true => count += 1,
        }
    }
    let paths = revisions.split_off(count);
    let is_path = |word: &str| match word.strip_prefix(":/") {
        _ if word.contains(['*', '?', '[']) => true,
        Some(from_top) => from_top.is_empty() || disk::exists(from_top),
        None => word.starts_with(':') || disk::exists(&repo.user_file(word)),
    };
    match paths.iter().find(|word| args.paths.is_none() && !is_path(word)) {
        Some(word) => Err(unknown(word)),
        None => Ok((revisions, paths)),
    }
}
