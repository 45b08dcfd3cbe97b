//! The short and porcelain formats.

use super::{Status, describe_conflict};
use crate::diff::Change;
use crate::prelude::*;
use crate::remote::Standing;

/// The staged and the unstaged change of each path.
fn by_path(status: &Status) -> BTreeMap<&str, [Option<&Change>; 2]> {
    let mut all: BTreeMap<_, _> = status.conflicts.keys().map(|path| (path.as_str(), [None; 2])).collect();
    for (side, changes) in [&status.staged, &status.unstaged].into_iter().enumerate() {
        changes.iter().for_each(|change| all.entry(&change.path).or_default()[side] = Some(change));
    }
    all
}

fn renamed(changes: [Option<&Change>; 2]) -> Option<&Change> {
    changes.into_iter().flatten().find(|change| change.old_path != change.path)
}

fn letters(changes: [Option<&Change>; 2], blank: char) -> String {
    changes.iter().map(|change| change.map_or(blank, |change| change.status)).collect()
}

fn branch_line(repo: &Repo, status: &Status, painter: Painter) -> Result<String> {
    let Some(branch) = repo.branch() else { return Ok(painter.paint(color::RED, "HEAD (no branch)")) };
    let start = if status.head.is_none() { "No commits yet on " } else { "" };
    let own = format!("{start}{}", painter.paint(color::GREEN, &branch));
    let Some(standing) = Standing::of(repo, &branch)? else { return Ok(own) };
    let names = format!("{own}...{}", painter.paint(color::RED, &standing.upstream));
    let paint = |part: &str| match part.split_once(' ') {
        Some((way, count)) => {
            format!("{way} {}", painter.paint(if way == "ahead" { color::GREEN } else { color::RED }, count))
        }
        None => part.into(),
    };
    let brief = Vec::from_iter(standing.brief().split(", ").map(paint)).join(", ");
    Ok(if brief.is_empty() { names } else { format!("{names} [{brief}]") })
}

pub fn short(repo: &Repo, status: &Status, args: &Args) -> Result {
    let (end, is_porcelain) = (args.terminator(), args.has_any(&["porcelain", "z"]));
    let painter = Painter { is_on: !is_porcelain && Painter::of(repo, args, "status").is_on };
    let paint = |(letter, color): (char, &str)| if letter == ' ' { " ".into() } else { painter.paint(color, letter) };
    let name = |path: &str| match if is_porcelain { repo.quote(path) } else { repo.shown(path) } {
        _ if args.has("z") => path.into(),
        name if name.contains(' ') && !name.starts_with('"') => format!("\"{name}\""),
        name => name,
    };
    if args.switch("branch").unwrap_or(!is_porcelain && repo.config.is_on("status.branch", false)) {
        out!("## {}{end}", branch_line(repo, status, painter)?);
    }
    for (path, changes) in by_path(status) {
        let letters = match status.conflicts.get(path) {
            Some(stages) => painter.paint(color::RED, describe_conflict(stages).0),
            None => letters(changes, ' ').chars().zip([color::GREEN, color::RED]).map(paint).collect(),
        };
        match renamed(changes) {
            Some(change) if args.has("z") => out!("{letters} {path}\0{}\0", change.old_path),
            Some(change) => outln!("{letters} {} -> {}", name(&change.old_path), name(path)),
            None => out!("{letters} {}{end}", name(path)),
        }
    }
    status.others.untracked.iter().for_each(|path| out!("{} {}{end}", painter.paint(color::RED, "??"), name(path)));
    status.others.ignored.iter().for_each(|path| out!("{} {}{end}", painter.paint(color::RED, "!!"), name(path)));
    Ok(())
}

pub fn version_2(repo: &Repo, status: &Status, args: &Args) -> Result {
    let (end, branch) = (args.terminator(), repo.branch());
    let name = |path: &str| if args.has("z") { path.into() } else { repo.shown(path) };
    if args.has("branch") {
        out!("# branch.oid {}{end}", status.head.map_or("(initial)".into(), |id| id.to_string()));
        out!("# branch.head {}{end}", branch.as_deref().unwrap_or("(detached)"));
        if let Some(standing) = Standing::of(repo, &branch.unwrap_or_default())? {
            out!("# branch.upstream {}{end}", standing.upstream);
            standing.distance.into_iter().for_each(|(ahead, behind)| out!("# branch.ab +{ahead} -{behind}{end}"));
        }
    }
    if let stashes @ 1.. = reflog::read(repo, "refs/stash").len()
        && args.has("show-stash")
    {
        out!("# stash {stashes}{end}");
    }
    let fields = |stored: &[Option<Item>], now: Option<Item>| {
        let modes = stored.iter().chain([&now]).map(|item| format!("{:06o}", item.unwrap_or_default().mode));
        let kind = if stored.iter().flatten().any(|item| item.mode == tree::SUBMODULE) { "S..." } else { "N..." };
        let ids = stored.iter().map(|item| item.unwrap_or_default().id.to_string());
        format!("{kind} {}", modes.chain(ids).collect::<Vec<_>>().join(" "))
    };
    for (path, changes @ [staged, unstaged]) in by_path(status) {
        let (Some(first), Some(last)) = (staged.or(unstaged), unstaged.or(staged)) else { continue };
        let line = format!(
            "{} {}",
            letters(changes, '.'),
            fields(&[first.old, staged.map_or(first.old, |it| it.new)], last.new)
        );
        let gap = if args.has("z") { '\0' } else { '\t' };
        match renamed(changes) {
            Some(it) => out!("2 {line} {}{} {}{gap}{}{end}", it.status, it.similarity, name(path), name(&it.old_path)),
            None => out!("1 {line} {}{end}", name(path)),
        }
    }
    for (path, stages) in &status.conflicts {
        let now = work::Inspector::new(repo).look(path, None)?;
        out!("u {} {} {}{end}", describe_conflict(stages).0, fields(stages, now), name(path));
    }
    status.others.untracked.iter().for_each(|path| out!("? {}{end}", name(path)));
    status.others.ignored.iter().for_each(|path| out!("! {}{end}", name(path)));
    Ok(())
}
