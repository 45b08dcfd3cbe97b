//! `name-rev`.

use crate::prelude::*;

pub const NAME_REV: Command = Command::new("name-rev", Needs::Repository, run, &["name-only tags no-undefined"]);

/// What a step to a later parent costs, against 1 for a step to the first.
const SIDE_STEP: u64 = 1 << 16;

/// The way from a reference to each commit. Tags beat other references, and then the shortest way wins.
fn names(repo: &Repo, args: &Args) -> Result<HashMap<Id, String>> {
    let mut pending = BTreeSet::new();
    for (name, id) in repo.refs.list(if args.has("tags") { "refs/tags/" } else { "refs/" })? {
        let is_bare = name.starts_with("refs/heads/") || (args.has("tags") && args.has("name-only"));
        let shown = if is_bare { refs::plain(&name) } else { &name["refs/".len()..] };
        let start = |commit| (!name.starts_with("refs/tags/"), 0, shown.to_owned(), 0, commit, commit != id);
        pending.extend(repo.store.peel_to_commit(id).map(start));
    }
    let mut names = HashMap::new();
    while let Some((rank, cost, base, steps, id, is_tag_object)) = pending.pop_first() {
        let name = if steps == 0 { base.clone() } else { format!("{base}~{steps}") };
        if !names.contains_key(&id) {
            for (parent, number) in repo.store.commit(id)?.parents.iter().zip(1..) {
                pending.insert(match number {
                    1 => (rank, cost + 1, base.clone(), steps + 1, *parent, false),
                    _ => (rank, cost + SIDE_STEP, format!("{name}^{number}"), 0, *parent, false),
                });
            }
            names.insert(id, name + super::when(is_tag_object, "^0"));
        }
    }
    Ok(names)
}

fn run(repo: &Repo, args: &Args) -> Result {
    let names = names(repo, args)?;
    for word in args.all_operands() {
        let id = revision::commit(repo, word)?;
        match names.get(&id).map(String::as_str).or((!args.has("no-undefined")).then_some("undefined")) {
            Some(name) if args.has("name-only") => outln!("{name}"),
            Some(name) => outln!("{word} {name}"),
            None => fatal!("cannot describe '{id}'"),
        }
    }
    Ok(())
}
