//! `clean`.

use crate::prelude::*;
use crate::work::ignore::Ignores;
use crate::work::untracked::{self, Ignored, Wanted};

pub const CLEAN: Command = Command::new("clean", Needs::WorkTree, run, &["f|force n|dry-run d x X q|quiet e|exclude="]);

fn run(repo: &Repo, args: &Args) -> Result {
    if !args.has_any(&["force", "dry-run"]) && repo.config.is_on("clean.requireforce", true) {
        fatal!("clean.requireForce is true and -f not given: refusing to clean");
    }
    let (index, named) = (Index::read(repo)?, Pathspec::of_operands(repo, args)?);
    let (takes_directories, pathspec) = (args.has("d") || !named.is_empty(), named.or_here(repo));
    let mut ignores = if args.has("x") { Ignores::default() } else { Ignores::standard(repo) };
    args.values("exclude").into_iter().for_each(|pattern| ignores.add(pattern));
    let wanted = Wanted { empty_directories: true, ignored: Ignored::List, ..Wanted::default() };
    let found = untracked::find(&index, &Pathspec::default(), &mut ignores, wanted);
    let (doomed, mut kept) =
        if args.has("X") { (found.ignored, found.untracked) } else { (found.untracked, found.ignored) };
    let is_repository =
        |path: &str| args.count("force") < 2 && path.ends_with('/') && disk::exists(&format!("{path}.git"));
    let (spared, doomed): (Vec<_>, Vec<_>) =
        doomed.into_iter().partition(|it| !pathspec.matches(it) || is_repository(it));
    kept.extend(spared.into_iter().chain(index.paths().cloned()).chain([format!("{}/", repo.prefix)]));
    // A directory goes whole if nothing in it is to stay.
    let staying: HashSet<_> = kept.iter().flat_map(|path| path::ancestors(path)).collect();
    let mut removed = BTreeSet::new();
    for path in &doomed {
        let whole = path::ancestors(path).find(|it| !staying.contains(it) && pathspec.matches(&format!("{it}/")));
        let is_in_untracked =
            path::ancestors(path).any(|it| !index.has_inside(it) && path::below(&repo.prefix, it).is_none());
        match whole {
            Some(directory) if takes_directories => removed.insert(format!("{directory}/")),
            None if !path.ends_with('/') && (takes_directories || args.has("X") || !is_in_untracked) => {
                removed.insert(path.clone())
            }
            _ => false,
        };
    }
    let mut has_failed = false;
    for path in &removed {
        if args.has("dry-run") {
            outln!("Would remove {}", repo.shown(path));
        } else if let Err(error) = disk::remove_all(path.trim_end_matches('/')) {
            errln!("warning: failed to remove {}: {}", repo.shown(path), reason(&error));
            has_failed = true;
        } else if !args.has("quiet") {
            outln!("Removing {}", repo.shown(path));
        }
    }
    succeed_if(!has_failed)
}
