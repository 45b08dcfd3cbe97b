//! `push`.

use super::when;
use crate::prelude::*;
use crate::remote::Refspec;

pub const PUSH: Command = Command::new(
    "push",
    Needs::Repository,
    run,
    &["u|set-upstream f|force force-with-lease? d|delete branches|all tags \
    follow-tags mirror n|dry-run q|quiet v|verbose no-verify progress porcelain atomic prune no-signed"],
);

struct Update {
    /// As it is shown. It is empty for a deletion.
    source: String,
    destination: String,
    old: Option<Id>,
    new: Option<Id>,
    is_forced: bool,
    /// Who refused it, and why.
    refusal: Option<(&'static str, &'static str)>,
}

fn default_spec(repo: &Repo, name: &str) -> Result<String> {
    let Some(branch) = repo.branch() else { fatal!("{}", advice::push_detached(name)) };
    let (followed, mode) = (remote::followed(repo, &branch), repo.config.get("push.default").unwrap_or_default());
    match followed {
        _ if mode == "nothing" => fatal!("You didn't specify any refspecs to push, and push.default is \"nothing\"."),
        _ if mode == "current" || name != remote::default_name(repo) => Ok(branch),
        None if repo.config.is_on("push.autosetupremote", false) => Ok(branch),
        None => fatal!("{}", advice::push_without_upstream(name, &branch)),
        Some((_, theirs)) if mode != "upstream" && refs::plain(&theirs) != branch => {
            fatal!("{}", advice::push_to_other_name(name, refs::plain(&theirs)))
        }
        Some((_, theirs)) => Ok(format!("{branch}:{theirs}")),
    }
}

/// One for each reference that a pattern fits, and if it `prunes` a deletion for each that only the target has.
fn expand(repo: &Repo, target: &Repo, mut spec: Refspec, prunes: bool) -> Result<Vec<Refspec>> {
    if !spec.source.contains('*') {
        return Ok(vec![spec]);
    }
    spec.destination.get_or_insert(spec.source.clone());
    let single = |source, destination| Refspec { source, destination: Some(destination), is_forced: spec.is_forced };
    let ours = repo.refs.list("refs/")?.into_keys().filter_map(|name| Some(single(name.clone(), spec.map(&name)?)));
    let is_stale = |name: &String| prunes && spec.map_back(name).is_some_and(|own| !repo.refs.has(&own));
    let stale = target.refs.list("refs/")?.into_keys().filter(is_stale);
    Ok(ours.chain(stale.map(|name| single(String::new(), name))).collect())
}

fn plan(repo: &Repo, target: &Repo, args: &Args, name: &str) -> Result<Vec<Update>> {
    let mut specs: Vec<_> =
        args.all_operands().iter().skip(1).map(|word| [when(args.has("delete"), ":"), word].concat()).collect();
    for (option, prefix) in [("all", "refs/heads/"), ("tags", "refs/tags/"), ("mirror", "refs/")] {
        specs.extend(
            args.has(option).then(|| repo.refs.list(prefix)).transpose()?.into_iter().flat_map(BTreeMap::into_keys),
        );
    }
    if args.has("mirror") {
        specs.extend(
            target.refs.list("refs/")?.into_keys().filter(|name| !repo.refs.has(name)).map(|name| format!(":{name}")),
        );
    } else if specs.is_empty() && !args.has_any(&["all", "tags"]) {
        specs = repo.config.all(&format!("remote.{name}.push"));
        if specs.is_empty() && repo.config.get("push.default").as_deref() == Some("matching") {
            specs.extend(repo.refs.list("refs/heads/")?.into_keys().filter(|name| target.refs.has(name)));
        } else if specs.is_empty() {
            specs.push(default_spec(repo, name)?);
        }
    }
    for (option, prefix) in [("all", "refs/heads/"), ("tags", "refs/tags/")] {
        if args.has("prune") && args.has(option) {
            let stale = target.refs.list(prefix)?.into_keys().filter(|name| !repo.refs.has(name));
            specs.extend(stale.map(|name| format!(":{name}")));
        }
    }
    let (mut updates, mut expanded) = (Vec::new(), Vec::new());
    for spec in &specs {
        expanded.extend(expand(repo, target, Refspec::parse(spec), args.has("prune"))?);
    }
    for Refspec { source, destination, is_forced } in expanded {
        let (new, full) =
            (revision::find(repo, &source)?, repo.refs.follow(&repo.refs.expand(&source).unwrap_or_default())?.0);
        let destination = match destination.map(|short| (target.refs.expand(&short), short)) {
            _ if new.is_none() && !source.is_empty() => fail!(1, "error: src refspec {source} does not match any"),
            Some((Some(existing), _)) => existing,
            Some((_, short)) if new.is_none() => {
                fail!(1, "error: unable to delete '{short}': remote ref does not exist")
            }
            Some((_, short)) if short.starts_with("refs/") => short,
            Some((_, short)) if !full.starts_with("refs/") => {
                fail!(1, "{}", advice::unqualified_destination(&source, &short))
            }
            Some((_, short)) => {
                format!("refs/{}/{short}", if full.starts_with("refs/tags/") { "tags" } else { "heads" })
            }
            None if full.starts_with("refs/") => full,
            None => fail!(1, "{}", advice::unqualified_destination(&source, &source)),
        };
        let is_forced = is_forced || args.has_any(&["force", "force-with-lease", "mirror"]);
        updates.push(Update {
            source,
            old: target.refs.get(&destination)?,
            destination,
            new,
            is_forced,
            refusal: None,
        });
    }
    let tips: Vec<_> = updates.iter().filter_map(|update| repo.store.peel_to_commit(update.new?)).collect();
    for (tag, id) in
        repo.refs.list("refs/tags/")?.into_iter().filter(|(tag, _)| args.has("follow-tags") && !target.refs.has(tag))
    {
        if let Some(commit) = repo.store.peel_to_commit(id).filter(|commit| *commit != id)
            && ancestry::only(&repo.store, &[commit], &tips)?.is_empty()
        {
            updates.push(Update {
                source: tag.clone(),
                destination: tag,
                old: None,
                new: Some(id),
                is_forced: false,
                refusal: None,
            });
        }
    }
    Ok(updates)
}

fn is_forward(repo: &Repo, old: Id, new: Id) -> bool {
    ancestry::is_ancestor(&repo.store, old, new).unwrap_or(false)
}

fn objection(repo: &Repo, args: &Args, remote: &str, update: &Update) -> Result<Option<&'static str>> {
    let expected = match args.value("force-with-lease").and_then(|lease| lease.split_once(':')) {
        Some((_, name)) => revision::find(repo, name)?,
        None => repo.refs.get(&remote::tracking_name(repo, remote, &update.destination).unwrap_or_default())?,
    };
    Ok(match update.old.zip(update.new) {
        _ if args.has("force-with-lease") && expected != update.old => Some("stale info"),
        None => None,
        Some(_) if update.is_forced => None,
        Some(_) if update.destination.starts_with("refs/tags/") => Some("already exists"),
        Some((old, _)) if !repo.store.has(old) => Some("fetch first"),
        Some((old, new)) => (!is_forward(repo, old, new)).then_some("non-fast-forward"),
    })
}

/// Git pads these lines, to cover any progress that was shown before.
fn say_remotely(lines: &str) {
    lines.lines().for_each(|line| errln!("remote: {line}{}", when(!line.is_empty(), "        ")));
}

/// The other repository's side.
fn receive(repo: &Repo, target: &Repo, updates: &mut [&mut Update], is_atomic: bool) -> Result {
    let line =
        |it: &Update| format!("{} {} {}", it.old.unwrap_or_default(), it.new.unwrap_or_default(), it.destination);
    let lines = |updates: &[&mut Update]| {
        updates.iter().filter(|it| it.refusal.is_none()).map(|it| line(it) + "\n").collect::<String>()
    };
    remote::copy_objects(
        &repo.store,
        &target.store,
        &Vec::from_iter(updates.iter().filter_map(|it| it.new)),
        &HashSet::new(),
    )?;
    env::set("GIT_DIR", &target.directory);
    let is_accepted = process::hook(target, "pre-receive", &[], &lines(updates))?;
    for update in updates.iter_mut() {
        let (name, [old, new]) =
            (&update.destination, [update.old, update.new].map(|id| id.unwrap_or_default().to_string()));
        let allows_current =
            matches!(target.config.get("receive.denycurrentbranch").as_deref(), Some("ignore" | "warn" | "false"));
        let reason = match (update.old, update.new) {
            _ if !is_accepted => "pre-receive hook declined",
            _ if !allows_current && work::linked::holder(target, name).is_some() => {
                let is_set = target.config.get("receive.denycurrentbranch").is_some();
                say_remotely(&format!("error: refusing to update checked out branch: {name}"));
                say_remotely(when(!is_set, advice::CHECKED_OUT));
                "branch is currently checked out"
            }
            (_, None) if target.refs.target("HEAD").as_ref() == Some(name) => {
                "deletion of the current branch prohibited"
            }
            (Some(old), Some(new))
                if target.config.is_on("receive.denynonfastforwards", false) && !is_forward(target, old, new) =>
            {
                "non-fast-forward"
            }
            _ if !process::hook(target, "update", &[name, &old, &new], "")? => "hook declined",
            _ => "",
        };
        update.refusal = (!reason.is_empty()).then_some(("[remote rejected]", reason));
    }
    let refuses_all = is_atomic && updates.iter().any(|update| update.refusal.is_some());
    for update in updates.iter_mut().filter(|update| update.refusal.is_none()) {
        match update.new {
            _ if refuses_all => update.refusal = Some(("[remote rejected]", "atomic push failure")),
            Some(new) => reflog::update_from(target, &update.destination, update.old, new, "push")?,
            None => target.refs.delete(&update.destination)?,
        }
    }
    if !lines(updates).is_empty() {
        process::hook(target, "post-receive", &[], &lines(updates))?;
    }
    env::remove("GIT_DIR");
    Ok(())
}

fn report(repo: &Repo, update: &Update, is_porcelain: bool) -> String {
    let names = format!(
        "{}{}{}",
        refs::plain(&update.source),
        when(update.new.is_some(), " -> "),
        refs::plain(&update.destination)
    );
    let kind = if update.destination.starts_with("refs/tags/") { "[new tag]" } else { "[new branch]" };
    let (sign, summary, note) = match (update.refusal, update.old, update.new) {
        (Some((who, why)), ..) => ('!', who.into(), format!(" ({why})")),
        (_, old, new) if old == new => ('=', "[up to date]".into(), String::new()),
        (_, _, None) => ('-', "[deleted]".into(), String::new()),
        (_, None, _) => ('*', kind.into(), String::new()),
        (_, Some(old), Some(new)) if is_forward(repo, old, new) => {
            (' ', format!("{}..{}", repo.short(old), repo.short(new)), String::new())
        }
        (_, Some(old), Some(new)) => {
            ('+', format!("{}...{}", repo.short(old), repo.short(new)), " (forced update)".into())
        }
    };
    if is_porcelain {
        let source = repo.refs.expand(&update.source).unwrap_or(update.source.clone());
        return format!("{sign}\t{source}:{}\t{summary}{note}", update.destination);
    }
    format!(" {sign} {summary:17} {names}{note}")
}

fn run(repo: &Repo, args: &Args) -> Result {
    if args.operand(0).is_none() && repo.config.subsections("remote").is_empty() {
        fatal!("{}", advice::NO_DESTINATION);
    }
    let own = repo.branch().and_then(|branch| repo.config.get(&format!("branch.{branch}.pushremote")));
    let named = args.operand(0).map(String::from).or(own).or_else(|| repo.config.get("remote.pushdefault"));
    let name = named.unwrap_or_else(|| remote::default_name(repo));
    let url = repo.config.get(&format!("remote.{name}.pushurl")).unwrap_or_else(|| remote::url(repo, &name));
    let (target, failed) = (remote::open(&url)?, format!("error: failed to push some refs to '{url}'"));
    let mut updates = plan(repo, &target, args, &name)
        .map_err(|error| if error.status == 1 { error.then(1, &failed) } else { error })?;
    for update in updates.iter_mut().filter(|update| update.old != update.new) {
        update.refusal = objection(repo, args, &name, update)?.map(|reason| ("[rejected]", reason));
    }
    if let Some(first) = updates.iter().find(|update| update.refusal.is_some() && args.has("atomic")) {
        let reasons = ["non-fast-forward", "already exists", "", "fetch first", "", "stale info"];
        let number = reasons.iter().position(|it| first.refusal.is_some_and(|(_, reason)| reason == *it));
        errln!("error: atomic push failed for ref {}. status: {}", first.destination, number.unwrap_or_default() + 2);
        for update in updates.iter_mut().filter(|update| update.old != update.new) {
            update.refusal.get_or_insert(("[rejected]", "atomic push failed"));
        }
    }
    let mut sent: Vec<_> =
        updates.iter_mut().filter(|update| update.old != update.new && update.refusal.is_none()).collect();
    let line = |it: &&mut Update| {
        let source = repo.refs.expand(&it.source).unwrap_or("(delete)".into());
        format!("{source} {} {} {}\n", it.new.unwrap_or_default(), it.destination, it.old.unwrap_or_default())
    };
    if !args.has("no-verify")
        && !process::hook(repo, "pre-push", &[&name, &url], &sent.iter().map(line).collect::<String>())?
    {
        fail!(1, "{failed}");
    } else if !args.has("dry-run") && !sent.is_empty() {
        receive(repo, &target, &mut sent, args.has("atomic"))?;
    }
    let is_refused = updates.iter().any(|update| update.refusal.is_some());
    let rows: Vec<_> =
        updates.iter().filter(|update| update.old != update.new).map(|update| report(repo, update, false)).collect();
    if args.has("porcelain") {
        outln!("To {url}");
        updates.iter().for_each(|update| outln!("{}", report(repo, update, true)));
    } else if is_refused || !args.has("quiet") {
        if rows.is_empty() { errln!("Everything up-to-date") } else { errln!("To {url}\n{}", rows.join("\n")) }
    }
    for update in updates.iter().filter(|update| update.refusal.is_none() && !args.has("dry-run")) {
        if let Some(copy) = remote::tracking_name(repo, &name, &update.destination) {
            update
                .new
                .map_or_else(|| repo.refs.delete(&copy), |new| reflog::update(repo, &copy, new, "update by push"))?;
        }
        let source = repo.refs.follow(&repo.refs.expand(&update.source).unwrap_or_default())?.0;
        let is_automatic =
            |branch| repo.config.is_on("push.autosetupremote", false) && remote::followed(repo, branch).is_none();
        if let Some(branch) =
            source.strip_prefix("refs/heads/").filter(|branch| args.has("set-upstream") || is_automatic(branch))
        {
            remote::follow(repo, branch, &name, &update.destination, args.has("quiet"))?;
        }
    }
    out!("{}", when(args.has("porcelain"), "Done\n"));
    if !is_refused {
        return Ok(());
    }
    let hint = |update: &Update| {
        let (_, reason) = update.refusal.filter(|(who, _)| *who == "[rejected]")?;
        advice::rejected_push(reason, repo.refs.target("HEAD").as_ref() == Some(&update.destination))
    };
    let hint = updates.iter().filter_map(hint).min().filter(|_| repo.wants_advice("pushUpdateRejected"));
    Err(Error::silent(1).then(1, &failed).then(1, &output::hint(&hint.unwrap_or_default().1)))
}
