//! `count-objects`, `fsck` and `pack-refs`.

use crate::prelude::*;

pub const COUNT_OBJECTS: Command = Command::new("count-objects", Needs::Repository, count_objects, &["v|verbose"]);
pub const FSCK: Command =
    Command::new("fsck", Needs::Repository, fsck, &["full strict dangling unreachable reflogs lost-found progress"]);
pub const PACK_REFS: Command = Command::new("pack-refs", Needs::Repository, pack_refs, &["all prune"]);

fn pack_refs(repo: &Repo, args: &Args) -> Result {
    let peel = |id| Ok(repo.store.peel(id)?.0);
    let prefix = if args.has("all") { "refs/" } else { "refs/tags/" };
    repo.refs.pack(prefix, args.switch("prune") != Some(false), &peel)
}

fn count_objects(repo: &Repo, args: &Args) -> Result {
    const BLOCK: u64 = 4096;
    let size = |path: &str| sys::stat(path, false).map_or(0, |stat| stat.size);
    let loose: Vec<_> = (0..=255).flat_map(|first| repo.store.loose(first).to_vec()).collect();
    let kilobytes = loose
        .iter()
        .flat_map(|id| repo.store.loose_paths(*id))
        .map(|path| size(&path).next_multiple_of(BLOCK))
        .sum::<u64>()
        / 1024;
    if args.has("verbose") {
        let (mut packs, directory) = (repo.store.packs(), repo.shared_file("objects/pack"));
        let packed = disk::names(&directory).iter().map(|name| size(&path::join(&directory, name))).sum::<u64>() / 1024;
        outln!(
            "count: {}\nsize: {kilobytes}\nin-pack: {}",
            loose.len(),
            packs.iter().map(|pack| u64::from(pack.count)).sum::<u64>()
        );
        outln!("packs: {}\nsize-pack: {packed}", packs.len());
        let prunable = loose.iter().filter(|id| packs.iter_mut().any(|pack| pack.offset_of(**id).is_some())).count();
        let names = disk::names(&directory);
        let is_of_a_pack = |name: &str| {
            let stem = name.split('.').next().unwrap_or_default();
            stem.starts_with("multi-pack-index")
                || ["pack", "idx"].iter().all(|end| names.contains(&format!("{stem}.{end}")))
        };
        let garbage: Vec<_> = names.iter().filter(|name| !is_of_a_pack(name)).collect();
        let wasted = garbage.iter().map(|name| size(&path::join(&directory, name))).sum::<u64>() / 1024;
        outln!("prune-packable: {prunable}\ngarbage: {}\nsize-garbage: {wasted}", garbage.len());
    } else {
        outln!("{} objects, {kilobytes} kilobytes", loose.len());
    }
    Ok(())
}

/// Checks that each object has its name's content, and that all that is named is there.
fn fsck(repo: &Repo, args: &Args) -> Result {
    let store = &repo.store;
    let mut objects = BTreeMap::new();
    for id in store.all().into_iter().filter(|id| !store.withholds(*id)) {
        let object = store.read(id)?;
        if Id::of(object.kind, &object.data) != id {
            fail!(1, "error: hash mismatch for {id}");
        }
        objects.insert(id, (object.kind, store.links(id, &object)?));
    }
    let uses_logs = args.switch("reflogs") != Some(false) && !args.has("lost-found");
    let reached = crate::commands::gc::reachable(repo, uses_logs)?;
    objects.retain(|id, _| !reached.contains(id));
    let named: HashSet<_> = objects.values().flat_map(|(_, links)| links).collect();
    for (id, (kind, _)) in &objects {
        if args.has("unreachable") {
            outln!("unreachable {} {id}", kind.name());
        } else if !named.contains(id) && args.switch("dangling") != Some(false) {
            outln!("dangling {} {id}", kind.name());
        }
    }
    Ok(())
}
