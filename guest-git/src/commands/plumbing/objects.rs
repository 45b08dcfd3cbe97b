//! Reads and writes single objects.

use crate::history::placeholders;
use crate::prelude::*;

pub const CAT_FILE: Command =
    Command::new("cat-file", Needs::Repository, cat_file, &["p t s e batch? batch-check? batch-all-objects"]);
pub const HASH_OBJECT: Command =
    Command::new("hash-object", Needs::Nothing, hash_object, &["w t= stdin stdin-paths no-filters"]);
pub const COMMIT_TREE: Command =
    Command::new("commit-tree", Needs::Repository, commit_tree, &["p= m|message= F|file="]);
pub const MKTREE: Command = Command::new("mktree", Needs::Repository, mktree, &[]);

fn cat_file(repo: &Repo, args: &Args) -> Result {
    if args.has_any(&["batch", "batch-check"]) {
        return batch(repo, args);
    }
    let (option, usage) = (args.choice(&["p", "t", "s", "e"]), "(-p | -t | -s | -e | <type>) <object>");
    let name = args.required(usize::from(option.is_none()), usage)?;
    let id = revision::object(
        repo,
        &if option.is_none() && !name.contains(':') {
            format!("{name}^{{{}}}", args.required(0, usage)?)
        } else {
            name.into()
        },
    )?;
    match (option, repo.store.find(id)?) {
        (Some("e"), found) => return succeed_if(found.is_some()),
        (_, None) => fatal!("Not a valid object name {name}"),
        (Some("t"), Some(object)) => outln!("{}", object.kind.name()),
        (Some("s"), Some(object)) => outln!("{}", object.data.len()),
        (Some("p"), Some(Object { kind: Kind::Tree, .. })) => call(repo, "ls-tree", &["--full-tree", &id.to_string()])?,
        (_, Some(object)) => output::write(&object.data),
    }
    Ok(())
}

fn batch(repo: &Repo, args: &Args) -> Result {
    let format =
        args.value("batch").or(args.value("batch-check")).unwrap_or("%(objectname) %(objecttype) %(objectsize)");
    let lines: Box<dyn Iterator<Item = String>> = match args.has("batch-all-objects") {
        true => Box::new(repo.store.all().into_iter().map(|id| id.to_string())),
        false => Box::new(std::io::stdin().lines().map_while(std::io::Result::ok)),
    };
    for line in lines {
        let (name, rest) = line.split_once(' ').filter(|_| format.contains("%(rest)")).unwrap_or((&line, ""));
        let Some((id, object)) =
            revision::find(repo, name).ok().flatten().and_then(|id| Some((id, repo.store.find(id).ok()??)))
        else {
            outln!("{name} missing");
            continue;
        };
        let header = placeholders::substitute(format, &mut |text, out| {
            let Some((atom, _)) = text.strip_prefix('(').and_then(|text| text.split_once(')')) else { return Ok(None) };
            *out += &match atom {
                "objectname" => id.to_string(),
                "objecttype" => object.kind.name().into(),
                "objectsize" => object.data.len().to_string(),
                "rest" => rest.into(),
                _ => fatal!("unknown format element: {atom}"),
            };
            Ok(Some(atom.len() + 2))
        })?;
        outln!("{header}");
        if args.has("batch") {
            output::write(&[&object.data[..], b"\n"].concat());
        }
        output::flush();
    }
    Ok(())
}

fn hash_object(repo: &Repo, args: &Args) -> Result {
    let Some(kind) = Kind::named(args.value("t").unwrap_or("blob")) else { fatal!("invalid object type") };
    for name in
        args.has("stdin").then(|| "-".to_owned()).into_iter().chain(super::operands_and_input(args, "stdin-paths")?)
    {
        let mut data = repo.read_user_file(&name)?;
        if let Some(path) =
            repo.tracked_path(&name).ok().filter(|_| name != "-" && kind == Kind::Blob && !args.has("no-filters"))
        {
            data = work::convert::to_store(repo, &path, data, None, false)?;
        }
        outln!("{}", if args.has("w") { repo.store.write(kind, &data)? } else { Id::of(kind, &data) });
    }
    Ok(())
}

fn commit_tree(repo: &Repo, args: &Args) -> Result {
    let tree = revision::tree(repo, args.required(0, "<tree> [-p <parent>]... [-m <message>]")?)?;
    let parents = args.values("p").into_iter().map(|name| revision::commit(repo, name)).collect::<Result<_>>()?;
    let message = crate::commands::commit::given_message(repo, args)?
        .map_or_else(|| output::read_input().map(|it| text::decode(&it)), Ok)?;
    let commit = identity::new_commit(repo, tree, parents, message)?;
    repo.store.write_commit(&commit).map(|id| outln!("{id}"))
}

/// `MODE TYPE ID<tab>NAME`, with or without the type.
pub fn parse_entry(line: &str) -> Result<(&str, Item)> {
    let parse = |(fields, name)| {
        let mode = u32::from_str_radix(str::split(fields, ' ').next()?, 8).ok()?;
        Some((name, Item { mode: tree::canonical_mode(mode), id: str::split(fields, ' ').find_map(Id::parse)? }))
            .filter(|_| path::is_trackable(name))
    };
    line.split_once('\t').and_then(parse).ok_or_else(|| Error::fatal(format!("input format error: {line}")))
}

fn mktree(repo: &Repo, _: &Args) -> Result {
    let input = text::decode(&output::read_input()?);
    let entries = input.lines().map(parse_entry).collect::<Result<BTreeMap<_, _>>>()?;
    if let Some((name, _)) = entries
        .iter()
        .find(|(name, item)| name.contains('/') || (item.mode != tree::SUBMODULE && !repo.store.has(item.id)))
    {
        fatal!("entry '{name}' contains a slash, or its object is unavailable");
    }
    repo.store.write(Kind::Tree, &tree::to_bytes(&Vec::from_iter(entries))).map(|id| outln!("{id}"))
}
