//! `rm`.

use crate::prelude::*;

pub const RM: Command = Command::new(
    "rm",
    Needs::WorkTree,
    run,
    &["f|force n|dry-run r cached q|quiet ignore-unmatch pathspec-from-file= pathspec-file-nul"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let (pathspec, mut index) = (Pathspec::of_operands(repo, args)?, Index::read(repo)?);
    if pathspec.is_empty() {
        fatal!("No pathspec was given. Which files should I remove?");
    }
    let paths: BTreeSet<_> =
        index.paths().filter(|it| pathspec.matches(it) && !repo.hidden.contains(*it)).cloned().collect();
    if let Some(pattern) = pathspec.unmatched(&paths).first().filter(|_| !args.has("ignore-unmatch")) {
        fatal!("pathspec '{}' did not match any files", pattern.original);
    }
    let is_directory = |text: &str| text.is_empty() || index.has_inside(text.trim_end_matches('/'));
    if let Some(pattern) = pathspec.included.iter().find(|pattern| !args.has("r") && is_directory(&pattern.text)) {
        fatal!("not removing '{}' recursively without -r", pattern.original);
    }
    if !args.has("force") {
        require_no_loss(repo, &index, &paths, args.has("cached"))?;
    }
    for path in &paths {
        if !args.has("quiet") {
            outln!("rm '{path}'");
        }
        if !args.has_any(&["cached", "dry-run"]) {
            work::remove(repo, path)?;
        }
        index.remove(path);
    }
    if args.has("dry-run") { Ok(()) } else { index.write(repo) }
}

fn require_no_loss(repo: &Repo, index: &Index, paths: &BTreeSet<String>, keeps_files: bool) -> Result {
    let (head, mut inspector) = (repo.store.files_of(repo.head()?)?, work::Inspector::new(repo));
    let mut losses: [Vec<&str>; 3] = Default::default();
    for (path, entry) in paths.iter().filter_map(|path| index.entries.get_key_value(path)) {
        let Some(now) = inspector.look(path, Some(entry))? else { continue };
        match (head.get(path) != Some(&entry.item), now != entry.item) {
            (true, true) if !(keeps_files && entry.is_intended) => losses[0].push(path),
            (true, false) if !keeps_files => losses[1].push(path),
            (false, true) if !keeps_files => losses[2].push(path),
            _ => {}
        }
    }
    let usual = "use --cached to keep the file, or -f to force removal";
    let kinds = [
        ("staged content different from both the\nfile and the HEAD", "use -f to force removal"),
        ("changes staged in the index", usual),
        ("local modifications", usual),
    ];
    for (paths, (what, remedy)) in losses.iter().zip(kinds).filter(|(paths, _)| !paths.is_empty()) {
        let subject = if paths.len() == 1 { "file has" } else { "files have" };
        errln!("error: the following {subject} {what}:\n    {}\n({remedy})", paths.join("\n    "));
    }
    succeed_if(losses.iter().all(Vec::is_empty))
}
