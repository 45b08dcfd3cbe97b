//! `gc`.

use crate::prelude::*;
use crate::store::pack_writer;

pub const GC: Command = Command::new("gc", Needs::Repository, run, &["q|quiet aggressive auto prune?"]);

/// All that a reference, a log, or any work tree's head or index leads to.
pub fn reachable(repo: &Repo, uses_logs: bool) -> Result<HashSet<Id>> {
    let mut pending = Vec::new();
    for tree in work::linked::all(repo) {
        let repo = Repo::open(tree.git_directory, None)?;
        let references = repo.refs.list("refs/")?;
        pending.extend(references.values().copied().chain(repo.head()?).chain(operation::merge_heads(&repo)));
        pending.extend(
            Index::read(&repo)?.rows().iter().filter(|row| row.2.item.kind() == Kind::Blob).map(|row| row.2.item.id),
        );
        let logs = references
            .keys()
            .map(String::as_str)
            .chain(["HEAD"])
            .filter(|_| uses_logs)
            .flat_map(|name| reflog::read(&repo, name));
        pending.extend(logs.flat_map(|entry| [entry.old, entry.new]).filter(|id| repo.store.has(*id)));
    }
    let mut reached = HashSet::new();
    while let Some(id) = pending.pop() {
        if reached.insert(id) && !repo.store.withholds(id) {
            pending.extend(repo.store.links(id, &repo.store.read(id)?)?);
        }
    }
    Ok(reached)
}

/// Moves loose objects into a new pack. Older packs stay as they are.
fn run(repo: &Repo, args: &Args) -> Result {
    if args.has("auto") {
        return Ok(());
    } else if disk::is_mounted(&repo.shared) {
        fail!(0, "warning: this repository is mounted, so packing it is left to the host's git");
    } else if let Some(command) = operation::current(repo) {
        fatal!("finish the {command} first");
    }
    if repo.config.is_on("gc.packrefs", true) {
        call(repo, "pack-refs", &["--all"])?;
    }
    let (store, reached) = (&repo.store, reachable(repo, true)?);
    let loose: Vec<_> = (0..=255).flat_map(|first| store.loose(first).to_vec()).collect();
    let kept: BTreeSet<_> = loose.iter().copied().filter(|id| reached.contains(id)).collect();
    if !kept.is_empty() {
        let (pack, index) = pack_writer::write(store, &kept)?;
        let stem = repo.shared_file(&format!("objects/pack/pack-{}", Id::checksum(&pack[..pack.len() - 20])));
        // A pack is seen only once it has its index.
        disk::replace(&format!("{stem}.pack"), &pack, || Ok(()))?;
        disk::replace(&format!("{stem}.idx"), &index, || Ok(()))?;
    }
    let prunes = matches!(args.value("prune"), Some("now" | "all"));
    for path in loose.iter().filter(|id| prunes || kept.contains(*id)).filter_map(|id| store.loose_paths(*id).next()) {
        _ = sys::remove_file(&path).and_then(|()| sys::remove_directory(path::parent(&path)));
    }
    Ok(())
}
