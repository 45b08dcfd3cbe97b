//! `fetch`.

use super::when;
use crate::prelude::*;
use crate::remote::Refspec;

pub const OPTIONS: &str = "all p|prune t|tags f|force depth= deepen= unshallow j|jobs= recurse-submodules?";
pub const FETCH: Command = Command::new(
    "fetch",
    Needs::Repository,
    run,
    &[OPTIONS, "q|quiet v|verbose n dry-run progress P|prune-tags multiple"],
);

/// One of the remote's references.
struct Transfer {
    name: String,
    id: Id,
    destination: Option<String>,
    is_forced: bool,
    /// What `FETCH_HEAD` says of it, if anything.
    is_for_merge: Option<bool>,
}

pub fn run(repo: &Repo, args: &Args) -> Result {
    let words = args.all_operands();
    if args.has("recurse-submodules") && args.value("recurse-submodules") != Some("no") && disk::exists(".gitmodules") {
        fatal!("this git cannot fetch submodules\nhint: Use `git -C PATH fetch` for each.");
    }
    match words.split_first() {
        Some(_) if args.has("multiple") => words.iter().try_for_each(|name| {
            out!("{}", when(!args.has("quiet") && words.len() > 1, &format!("Fetching {name}\n")));
            fetch(repo, args, name, &[])
        }),
        Some((name, specs)) => fetch(repo, args, name, specs),
        None if args.has("all") => repo.config.subsections("remote").iter().try_for_each(|name| {
            out!(
                "{}",
                when(!args.has("quiet") && repo.config.subsections("remote").len() > 1, &format!("Fetching {name}\n"))
            );
            fetch(repo, args, name, &[])
        }),
        None if repo.config.subsections("remote").is_empty() && remote::default_name(repo) != "." => Ok(()),
        None => fetch(repo, args, &remote::default_name(repo), &[]),
    }
}

fn plan(repo: &Repo, source: &Repo, name: &str, specs: &[Refspec], is_given: bool) -> Result<Vec<Transfer>> {
    let followed = repo
        .branch()
        .and_then(|it| remote::followed(repo, &it))
        .filter(|(remote, _)| remote == name)
        .map(|(_, name)| name);
    let (theirs, mut transfers) = (source.refs.list("refs/")?, Vec::new());
    for spec in specs {
        let transfer = |name: &str, id, destination, is_for_merge| Transfer {
            name: name.into(),
            id,
            destination,
            is_forced: spec.is_forced,
            is_for_merge,
        };
        if spec.source.contains('*') {
            let is_followed = |name: &String| Some(!is_given && Some(name) == followed.as_ref());
            transfers.extend(
                theirs
                    .iter()
                    .filter_map(|(name, id)| Some(transfer(name, *id, Some(spec.map(name)?), is_followed(name)))),
            );
            continue;
        }
        let Some(full) = source.refs.expand(&spec.source) else { fatal!("couldn't find remote ref {}", spec.source) };
        let (id, complete) = (revision::object(source, &full)?, |it: &String| {
            if it.starts_with("refs/") { it.clone() } else { format!("refs/heads/{it}") }
        });
        transfers.push(transfer(&full, id, spec.destination.as_ref().map(complete), Some(true)));
        let copy = remote::tracking_name(repo, name, &full).filter(|_| is_given && name != ".");
        transfers.extend(copy.map(|copy| Transfer { is_forced: true, ..transfer(&full, id, Some(copy), None) }));
    }
    transfers.sort_by_key(|transfer| transfer.is_for_merge != Some(true));
    Ok(transfers)
}

/// For `--depth`, `--deepen` and `--unshallow`.
fn change_depth(repo: &Repo, args: &Args, source: &Store, fetched: &[Id]) -> Result {
    let tips: Vec<_> = fetched.iter().filter_map(|id| source.peel_to_commit(*id)).collect();
    let edge: Vec<_> = repo.store.shallow.iter().copied().filter(|id| source.has(*id)).collect();
    match (args.number("depth")?, args.number("deepen")?) {
        _ if args.has("unshallow") && repo.store.shallow.is_empty() => {
            fatal!("--unshallow on a complete repository does not make sense")
        }
        _ if args.has("unshallow") => shallow::fetch(repo, source, &edge, usize::MAX),
        (Some(0), _) => fatal!("depth 0 is not a positive number"),
        (Some(depth), _) => shallow::fetch(repo, source, &tips, depth),
        (_, Some(more)) => shallow::fetch(repo, source, &edge, more + 1),
        _ => Ok(()),
    }
}

fn fetch(repo: &Repo, args: &Args, name: &str, given: &[&str]) -> Result {
    let url = remote::url(repo, name);
    let (source, shown) = (remote::open_source(repo, &url)?, url.trim_end_matches('/').trim_end_matches(".git"));
    let mut specs = if given.is_empty() {
        remote::refspecs(repo, name)
    } else {
        given.iter().map(|it| Refspec::parse(it)).collect()
    };
    if specs.is_empty() {
        specs.push(Refspec::parse(
            &repo
                .branch()
                .and_then(|it| remote::followed(repo, &it))
                .filter(|it| it.0 == name)
                .map_or("HEAD".into(), |it| it.1),
        ));
    }
    let setting = |key: &str| {
        repo.config.switch(&format!("remote.{name}.{key}")).unwrap_or(repo.config.is_on(&format!("fetch.{key}"), false))
    };
    let prunes = args.switch("prune").unwrap_or(setting("prune"));
    let prunes_tags = prunes && args.switch("prune-tags").unwrap_or(setting("prunetags"));
    let configured = || repo.config.get(&format!("remote.{name}.tagopt")).map(|option| option == "--tags");
    let tags = args.switch("tags").or(args.has("n").then_some(false)).or_else(configured);
    specs.extend((tags == Some(true) || prunes_tags).then(|| Refspec::parse("refs/tags/*:refs/tags/*")));
    let mut transfers = plan(repo, &source, name, &specs, !given.is_empty())?;
    let copy = |ids: &[Id]| remote::copy_objects(&source.store, &repo.store, ids, &HashSet::new());
    let ids = Vec::from_iter(transfers.iter().map(|transfer| transfer.id));
    if !args.has("dry-run") {
        change_depth(repo, args, &source.store, &ids)?;
    }
    copy(&ids)?;
    for (tag, id) in source
        .refs
        .list("refs/tags/")?
        .into_iter()
        .filter(|_| tags.is_none() && !prunes_tags && specs.iter().any(|it| it.destination.is_some()))
    {
        if !repo.refs.has(&tag) && repo.store.has(source.store.peel(id)?.0) {
            copy(&[id])?;
            transfers.push(Transfer {
                destination: Some(tag.clone()),
                name: tag,
                id,
                is_forced: false,
                is_for_merge: Some(false),
            });
        }
    }
    let mut rows = Vec::new();
    for own in repo.refs.list("refs/")?.into_keys().filter(|_| prunes) {
        if repo.refs.target(&own).is_none()
            && specs.iter().find_map(|spec| spec.map_back(&own)).is_some_and(|it| !source.refs.has(&it))
        {
            (!args.has("dry-run")).then(|| repo.refs.delete(&own)).transpose()?;
            rows.push(('-', "[deleted]".into(), "(none)", refs::plain(&own).to_owned()));
        }
    }
    let mut record = String::new();
    for transfer in &transfers {
        let (short, kind) =
            (refs::plain(&transfer.name), if transfer.name.starts_with("refs/tags/") { "tag" } else { "branch" });
        if let Some(is_for_merge) = transfer.is_for_merge {
            record += &format!(
                "{}\t{}\t{}{shown}\n",
                transfer.id,
                when(!is_for_merge, "not-for-merge"),
                when(short != "HEAD", &format!("{kind} '{short}' of "))
            );
        }
        match &transfer.destination {
            None => rows.push(('*', kind.into(), short, "FETCH_HEAD".into())),
            Some(own) => rows.extend(
                store(repo, args, transfer, own, kind)?
                    .map(|(sign, summary, note)| (sign, summary, short, format!("{}{note}", refs::plain(own)))),
            ),
        }
    }
    if !args.has("dry-run") {
        disk::write_text(&repo.file("FETCH_HEAD"), &record)?;
        let (own, copy) = (
            format!("refs/remotes/{name}/HEAD"),
            source.refs.target("HEAD").and_then(|it| remote::tracking_name(repo, name, &it)),
        );
        let copy = copy.filter(|it| {
            given.is_empty() && it.starts_with("refs/remotes/") && repo.refs.has(it) && repo.refs.target(&own).is_none()
        });
        copy.into_iter().try_for_each(|copy| repo.refs.write_symbolic(&own, &copy))?;
    }
    let widest = rows.iter().map(|row| row.2.len()).max().unwrap_or(0).max(10);
    for (number, (sign, summary, from, to)) in rows.iter().enumerate().filter(|_| !args.has("quiet")) {
        errln!("{} {sign} {summary:17} {from:widest$} -> {to}", when(number == 0, &format!("From {shown}\n")));
    }
    succeed_if(rows.iter().all(|row| row.0 != '!'))
}

/// Gives the sign, the summary and the note of its row in the report.
fn store(
    repo: &Repo,
    args: &Args,
    transfer: &Transfer,
    own: &str,
    kind: &str,
) -> Result<Option<(char, String, &'static str)>> {
    let (new, is_forced) = (transfer.id, transfer.is_forced || args.has("force"));
    let range = |old, dots| format!("{}{dots}{}", repo.short(old), repo.short(new));
    let (row, how) = match repo.refs.get(own)? {
        Some(old) if old == new => return Ok(None),
        Some(_) if work::linked::holder(repo, own).is_some() => {
            fatal!("refusing to fetch into branch '{own}', which is checked out")
        }
        None => (('*', format!("[new {kind}]"), ""), "storing head"),
        Some(_) if kind == "tag" && is_forced => (('t', "[tag update]".into(), ""), "updating tag"),
        Some(_) if kind == "tag" => return Ok(Some(('!', "[rejected]".into(), "  (would clobber existing tag)"))),
        Some(old) if ancestry::is_ancestor(&repo.store, old, new)? => ((' ', range(old, ".."), ""), "fast-forward"),
        Some(old) if is_forced => (('+', range(old, "..."), "  (forced update)"), "forced-update"),
        Some(_) => return Ok(Some(('!', "[rejected]".into(), "  (non-fast-forward)"))),
    };
    if !args.has("dry-run") {
        reflog::update(
            repo,
            own,
            new,
            &format!("{}: {how}", reflog::action(&format!("fetch {}", args.words.join(" ")))),
        )?;
    }
    Ok(Some(row))
}
