//! `bundle`.

use crate::bundle::{self, Bundle};
use crate::history::selection::{self, Selection};
use crate::prelude::*;

pub const BUNDLE: Command = Command::new("bundle", Needs::Nothing, run, &["q|quiet progress", selection::DECLARATION]);

const USAGE: &str = "(create | verify | list-heads | unbundle) <file> [<args>]";

fn run(repo: &Repo, args: &Args) -> Result {
    let (action, name) = (args.required(0, USAGE)?, args.required(1, USAGE)?);
    if action != "list-heads" && !repo.exists() {
        fatal!("need a repository to {action} a bundle");
    }
    let read = || {
        let message = format!("error: '{name}' does not look like a v2 or v3 bundle file");
        Bundle::read(&repo.user_file(name)).ok_or(Error { message, status: 1 })
    };
    let list = |bundle: &Bundle| {
        let wanted = args.operands.get(2..).unwrap_or_default();
        let listed = bundle.references.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name));
        listed.for_each(|(name, id)| outln!("{id} {name}"));
    };
    match action {
        "create" => create(repo, args, name)?,
        "list-heads" => list(&read()?),
        "unbundle" => {
            let bundle = read()?;
            bundle.unpack(&repo.store)?;
            let tips = Vec::from_iter(bundle.references.iter().map(|(_, id)| *id));
            remote::copy_objects(&repo.store, &Store::open(&repo.shared), &tips, &HashSet::new())?;
            list(&bundle);
        }
        "verify" => {
            let bundle = read()?;
            bundle.require_prerequisites(&repo.store)?;
            if !args.has("quiet") {
                describe(&bundle);
            }
            errln!("{name} is okay");
        }
        _ => return Err(args.usage(USAGE)),
    }
    Ok(())
}

fn describe(bundle: &Bundle) {
    let these = |count| if count == 1 { "this ref".into() } else { format!("these {count} refs") };
    outln!("The bundle contains {}:", these(bundle.references.len()));
    bundle.references.iter().for_each(|(name, id)| outln!("{id} {name}"));
    match bundle.prerequisites.len() {
        0 => outln!("The bundle records a complete history."),
        count => outln!("The bundle requires {}:", these(count)),
    }
    bundle.prerequisites.iter().for_each(|id| outln!("{id} "));
    outln!("The bundle uses this hash algorithm: sha1");
}

fn create(repo: &Repo, args: &Args, file: &str) -> Result {
    let mut args = args.clone();
    let own = args.given.extract_if(.., |given| given.name.is_empty()).take(2).count();
    args.operands.drain(..own);
    if args.given.iter().all(|given| ["quiet", "progress"].contains(&given.name)) {
        fatal!("Refusing to create empty bundle.");
    }
    let mut selection = Selection::new(repo, &args)?;
    let commits: Vec<_> = selection.list(repo, &mut |_| Ok(true))?.into_iter().map(|node| node.commit).collect();
    let (held, mut references) = (HashSet::<Id>::from_iter(commits.iter().map(|commit| commit.id)), Vec::new());
    let mut seen = HashSet::new();
    for (id, word) in &selection.named {
        let name = repo.refs.expand(revision::split_range(word).map_or(word, |(_, right, _)| right));
        let is_held = repo.store.peel_to_commit(*id).is_none_or(|commit| held.contains(&commit));
        references.extend(name.filter(|name| is_held && seen.insert(name.clone())).map(|name| (name, *id)));
    }
    if references.is_empty() {
        fatal!("Refusing to create empty bundle.");
    }
    let data = bundle::write(&repo.store, &references, &commits)?;
    if file == "-" {
        output::write(&data);
        return Ok(());
    }
    disk::write(&repo.user_file(file), &data)
}
