//! `remote` and `ls-remote`.

use crate::prelude::*;

pub const REMOTE: Command = Command::new(
    "remote",
    Needs::Repository,
    run,
    &["v|verbose f|fetch push p|prune t|track= tags a|auto all add dry-run"],
);
pub const LS_REMOTE: Command = Command::new(
    "ls-remote",
    Needs::Nothing,
    list_references,
    &["h|b|heads|branches t|tags refs q|quiet exit-code symref get-url"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let (all, key) =
        (repo.config.subsections("remote"), |name: &str, setting: &str| format!("remote.{name}.{setting}"));
    let push_url = |name: &str| repo.config.get(&key(name, "pushurl")).unwrap_or_else(|| remote::url(repo, name));
    match args.all_operands()[..] {
        [] | ["show"] if args.has("verbose") => {
            all.iter().for_each(|it| outln!("{it}\t{} (fetch)\n{it}\t{} (push)", remote::url(repo, it), push_url(it)))
        }
        [] | ["show"] => all.iter().for_each(|name| outln!("{name}")),
        ["add", name, _] | ["rename", _, name] if all.contains(name) => {
            fail!(3, "error: remote {name} already exists.")
        }
        ["add", name, url] => {
            repo.config.set(&key(name, "url"), url)?;
            track(repo, name, &Some(args.values("track")).filter(|it| !it.is_empty()).unwrap_or(vec!["*"]))?;
            if let Some(takes_all) = args.switch("tags") {
                repo.config.set(&key(name, "tagOpt"), if takes_all { "--tags" } else { "--no-tags" })?;
            }
            if args.has("fetch") {
                outln!("Updating {name}");
                call(repo, "fetch", &[name])?;
            }
        }
        [_, name, ..] if !all.contains(name) => fail!(2, "error: No such remote: '{name}'"),
        ["show", name] => show(repo, name, &push_url(name))?,
        ["set-branches", name, ref branches @ ..] => {
            if !args.has("add") {
                repo.config.unset(&key(name, "fetch"))?;
            }
            track(repo, name, branches)?
        }
        ["set-head", name] if args.has("auto") => copy_head(repo, name)?,
        ["set-url", ..] if args.has("add") => fatal!("this git takes one URL for a remote; add another remote"),
        ["get-url", name] if args.has("all") && !args.has("push") => {
            repo.config.all(&key(name, "url")).iter().for_each(|url| outln!("{}", remote::url(repo, url)))
        }
        ["get-url", name] => outln!("{}", if args.has("push") { push_url(name) } else { remote::url(repo, name) }),
        ["set-url", name, url] => repo.config.set(&key(name, if args.has("push") { "pushurl" } else { "url" }), url)?,
        ["set-head", name, branch] => {
            repo.refs.write_symbolic(&format!("refs/remotes/{name}/HEAD"), &format!("refs/remotes/{name}/{branch}"))?
        }
        ["remove" | "rm", name] => rename(repo, name, None)?,
        ["rename", old, new] => rename(repo, old, Some(new))?,
        ["update", ..] => {
            call(repo, "fetch", &[args.operand(1).unwrap_or("--all"), super::when(args.has("prune"), "--prune")])?
        }
        ["prune", name] => {
            let (url, copies) = (remote::url(repo, name), repo.refs.list(&format!("refs/remotes/{name}/"))?);
            let source = remote::open_source(repo, &url)?;
            let is_stale = |copy: &&String| {
                repo.refs.target(copy).is_none()
                    && remote::origin_of(repo, copy).is_some_and(|it| !source.refs.has(&it.1))
            };
            for (number, copy) in copies.keys().filter(is_stale).enumerate() {
                (!args.has("dry-run")).then(|| repo.refs.delete(copy)).transpose()?;
                outln!(
                    "{} * [{}] {}",
                    super::when(number == 0, &format!("Pruning {name}\nURL: {url}\n")),
                    if args.has("dry-run") { "would prune" } else { "pruned" },
                    refs::plain(copy)
                );
            }
        }
        _ => {
            return Err(
                args.usage("[-v | add | rename | remove | get-url | set-url | set-head | show | prune | update]")
            );
        }
    }
    Ok(())
}

fn track(repo: &Repo, name: &str, branches: &[&str]) -> Result {
    let spec = |branch| format!("+refs/heads/{branch}:refs/remotes/{name}/{branch}");
    let key = format!("remote.{name}.fetch");
    repo.config.edit(|file| branches.iter().try_for_each(|branch| file.put(&key, &spec(branch), None)))
}

/// For `set-head --auto`.
fn copy_head(repo: &Repo, name: &str) -> Result {
    let Some(branch) = remote::open_source(repo, &remote::url(repo, name))?.branch() else {
        fail!(1, "error: Cannot determine remote HEAD")
    };
    let prefix = format!("refs/remotes/{name}/");
    let (own, copy) = (format!("{prefix}HEAD"), format!("{prefix}{branch}"));
    if !repo.refs.has(&copy) {
        fail!(1, "error: Not a valid ref: {copy}");
    }
    let change = match repo.refs.target(&own) {
        None => "is now created and".into(),
        Some(old) if old == copy => "is unchanged and".into(),
        Some(old) => format!("has changed from '{}' and now", old.trim_start_matches(&prefix)),
    };
    repo.refs.write_symbolic(&own, &copy)?;
    outln!("'{name}/HEAD' {change} points to '{branch}'");
    Ok(())
}

fn print_table(titles: [&str; 2], rows: Vec<[String; 2]>) {
    let widest = rows.iter().map(|[name, _]| name.len()).max().unwrap_or(0);
    if !rows.is_empty() {
        outln!("  {}:", titles[usize::from(rows.len() > 1)]);
    }
    rows.iter().for_each(|[name, state]| outln!("    {name:widest$} {state}"));
}

fn show(repo: &Repo, name: &str, push_url: &str) -> Result {
    let url = remote::url(repo, name);
    let source = remote::open_source(repo, &url)?;
    let (theirs, ours) = (source.refs.list("refs/heads/")?, repo.refs.list("refs/heads/")?);
    let head = source.branch().filter(|_| source.refs.has("HEAD")).unwrap_or("(unknown)".into());
    outln!("* remote {name}\n  Fetch URL: {url}\n  Push  URL: {push_url}\n  HEAD branch: {head}");
    let state = |branch: &String| {
        let is_tracked = remote::tracking_name(repo, name, branch).is_some_and(|copy| repo.refs.has(&copy));
        [
            refs::plain(branch).into(),
            if is_tracked { "tracked".into() } else { format!("new (next fetch will store in remotes/{name})") },
        ]
    };
    print_table(["Remote branch", "Remote branches"], theirs.keys().map(state).collect());
    let pulled = |branch: &str| {
        let (_, followed) = remote::followed(repo, branch).filter(|(remote, _)| remote == name)?;
        Some([branch.into(), format!("merges with remote {}", refs::plain(&followed))])
    };
    let titles = ["Local branch configured for 'git pull'", "Local branches configured for 'git pull'"];
    print_table(titles, ours.keys().filter_map(|branch| pulled(refs::plain(branch))).collect());
    let shared: Vec<_> =
        ours.iter().filter_map(|(branch, own)| Some((refs::plain(branch), *own, *theirs.get(branch)?))).collect();
    let widest = shared.iter().map(|(branch, ..)| branch.len()).max().unwrap_or(0);
    let pushed = |(branch, own, other): (&str, Id, Id)| {
        let state = match ancestry::is_ancestor(&repo.store, other, own) {
            _ if own == other => "up to date",
            Ok(true) => "fast-forwardable",
            _ => "local out of date",
        };
        [branch.into(), format!("pushes to {branch:widest$} ({state})")]
    };
    let titles = ["Local ref configured for 'git push'", "Local refs configured for 'git push'"];
    print_table(titles, shared.into_iter().map(pushed).collect());
    Ok(())
}

/// With no new name, removes it.
fn rename(repo: &Repo, old: &str, new: Option<&str>) -> Result {
    let (prefix, followers) = (format!("refs/remotes/{old}/"), repo.config.subsections("branch"));
    let moved = |text: &str| text.replace(&prefix, &format!("refs/remotes/{}/", new.unwrap_or_default()));
    let spec = repo.config.get(&format!("remote.{old}.fetch"));
    repo.config.edit(|file| {
        file.rename_section(&format!("remote.{old}"), new.map(|new| format!("remote.{new}")).as_deref())
    })?;
    new.zip(spec)
        .into_iter()
        .try_for_each(|(new, spec)| repo.config.set(&format!("remote.{new}.fetch"), &moved(&spec)))?;
    for branch in
        followers.iter().filter(|branch| remote::followed(repo, branch).is_some_and(|(remote, _)| remote == old))
    {
        match new {
            Some(new) => repo.config.set(&format!("branch.{branch}.remote"), new)?,
            None => {
                ["remote", "merge"].iter().try_for_each(|name| repo.config.unset(&format!("branch.{branch}.{name}")))?
            }
        }
    }
    for (name, id) in repo.refs.list(&prefix)? {
        match repo.refs.target(&name) {
            _ if new.is_none() => {}
            Some(target) => repo.refs.write_symbolic(&moved(&name), &moved(&target))?,
            None => repo.refs.note(&moved(&name), id)?,
        }
        repo.refs.delete(&name)?;
    }
    Ok(())
}

fn list_references(repo: &Repo, args: &Args) -> Result {
    let url = remote::url(repo, args.operand(0).unwrap_or(&remote::default_name(repo)));
    if args.has("get-url") {
        outln!("{url}");
        return Ok(());
    } else if let Some(bundle) = crate::bundle::Bundle::read(&url).filter(|_| args.given.len() == 1) {
        bundle.references.iter().rev().for_each(|(name, id)| outln!("{id}\t{name}"));
        return Ok(());
    }
    let source = remote::open_source(repo, &url)?;
    let (head, patterns) =
        (source.head()?.filter(|_| !args.has("refs")).map(|id| ("HEAD".to_owned(), id)), args.all_operands());
    let mut has_any = false;
    for (name, id) in head.into_iter().chain(source.refs.list("refs/")?) {
        let is_of_kind = !args.has_any(&["branches", "tags"])
            || [("branches", "refs/heads/"), ("tags", "refs/tags/")]
                .iter()
                .any(|it| args.has(it.0) && name.starts_with(it.1));
        let peeled = Some(source.store.peel(id)?.0)
            .filter(|it| *it != id && !args.has("refs"))
            .map(|id| (format!("{name}^{{}}"), id));
        for (name, id) in [(name, id)].into_iter().chain(peeled).filter(|_| is_of_kind) {
            if patterns.len() < 2
                || patterns[1..].iter().any(|pattern| glob::matches(&format!("*/{pattern}"), &format!("/{name}")))
            {
                source
                    .refs
                    .target(&name)
                    .filter(|_| args.has("symref"))
                    .into_iter()
                    .for_each(|target| outln!("ref: {target}\t{name}"));
                outln!("{id}\t{name}");
                has_any = true;
            }
        }
    }
    if has_any || !args.has("exit-code") { Ok(()) } else { Err(Error::silent(2)) }
}
