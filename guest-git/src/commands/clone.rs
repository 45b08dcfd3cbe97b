//! `clone`.

use super::when;
use crate::prelude::*;

pub const CLONE: Command = Command::new(
    "clone",
    Needs::NoRepository,
    run,
    &["q|quiet bare mirror b|branch= o|origin= n|no-checkout depth= \
    single-branch l|local no-hardlinks tags c|config= progress v|verbose j|jobs= filter= \
    recursive|recurse-submodules shallow-submodules"],
);

fn run(outside: &Repo, args: &Args) -> Result {
    let given = args.required(0, "[<options>] <repository> [<directory>]")?;
    let rewritten = remote::url(outside, given);
    let bundle = remote::find_bundle(outside, &rewritten).map_err(|error| error.with_status(128))?;
    let ending = if bundle.is_some() { ".bundle" } else { ".git" };
    let Some(source) = bundle.map_or_else(|| remote::find(&rewritten), |it| Ok(Some(it)))? else {
        fatal!("repository '{given}' does not exist")
    };
    let is_bare = args.has_any(&["bare", "mirror"]);
    let stem = path::name(given.trim_end_matches('/').trim_end_matches("/.git")).trim_end_matches(ending);
    let name = args.operand(1).map_or([stem, when(is_bare, ".git")].concat(), String::from);
    let (place, existed) = (disk::absolute(&name)?, disk::exists(&name));
    if existed && (!disk::is_directory(&place) || !disk::names(&place).is_empty()) {
        fatal!("destination path '{name}' already exists and is not an empty directory.");
    } else if !args.has("quiet") {
        errln!("Cloning into {}'{name}'...", when(is_bare, "bare repository "));
    }
    let url = if given.starts_with("file://") || given != rewritten {
        given.into()
    } else {
        path::join(&disk::current_directory()?, given)
    };
    fill(args, &source, &url, &place, is_bare).inspect_err(|_| _ = (!existed).then(|| disk::remove_all(&place)))
}

fn fill(args: &Args, source: &Repo, url: &str, place: &str, is_bare: bool) -> Result {
    let directory = if is_bare { place.into() } else { format!("{place}/.git") };
    let wanted = args.value("branch").map(|name| {
        source
            .refs
            .expand(name)
            .ok_or_else(|| Error::fatal(format!("Remote branch {name} not found in upstream origin")))
    });
    let wanted = wanted.transpose()?.or(source.refs.target("HEAD")).unwrap_or("HEAD".into());
    let (branch, tip) =
        (wanted.strip_prefix("refs/heads/"), source.refs.get(&wanted)?.and_then(|id| source.store.peel_to_commit(id)));
    super::init::create(&directory, branch.unwrap_or("master"), is_bare)?;
    let depth = args.number("depth")?.filter(|_| url.starts_with("file://"));
    if depth.is_none() && args.has("depth") {
        errln!("warning: --depth is ignored in local clones; use file:// instead.");
    }
    if args.has("filter") {
        errln!("warning: --filter is ignored in local clones");
    }
    let (origin, is_single) =
        (args.value("origin").unwrap_or("origin"), args.switch("single-branch").unwrap_or(args.has("depth")));
    let mut all = source.refs.list("refs/")?;
    all.retain(|name, _| {
        args.has("mirror")
            || (name.starts_with("refs/heads/") && (!is_single || *name == wanted))
            || (name.starts_with("refs/tags/") && args.switch("tags") != Some(false))
    });
    let mut edge = source.store.shallow.clone();
    if let Some(depth) = depth {
        let branches = all.iter().filter(|(name, _)| name.starts_with("refs/heads/")).map(|(_, id)| *id);
        let (kept, ends) = shallow::cut(&source.store, &Vec::from_iter(branches.chain(tip)), depth.max(1))?;
        let kept = HashSet::<Id>::from_iter(kept);
        edge = ends;
        all.retain(|_, id| source.store.peel_to_commit(*id).is_some_and(|id| kept.contains(&id)));
        remote::copy_objects(&source.store, &Store::open(&directory), &Vec::from_iter(all.values().copied()), &edge)?;
    } else if !source.exists() {
        let tips = Vec::from_iter(all.values().copied().chain(tip));
        remote::copy_objects(&source.store, &Store::open(&directory), &tips, &edge)?;
    } else if source.store.withholds_any() {
        Store::open(&directory).borrow_from(&source.store)?;
    } else {
        // Sorted, a pack's index comes just before it, and nothing uses either until there are references.
        for name in disk::files_below(&source.shared_file("objects")) {
            let (from, to) = (source.shared_file(&format!("objects/{name}")), format!("{directory}/objects/{name}"));
            let copy = || {
                std::io::copy(&mut sys::open(&from, sys::Open::Read, 0)?, &mut sys::open(&to, sys::Open::New, 0o444)?)
            };
            disk::make_directories(path::parent(&to)).and_then(|()| copy()).context("failed to copy file to", &to)?;
        }
    }
    shallow::write(&format!("{directory}/shallow"), edge)?;
    let repo = Repo::open(directory, (!is_bare).then(|| place.into()))?;
    for (key, value) in args.values("config").iter().filter_map(|setting| setting.split_once('=')) {
        repo.config.set(key, value)?;
    }
    repo.config.set(&format!("remote.{origin}.url"), url)?;
    if args.switch("tags") == Some(false) {
        repo.config.set(&format!("remote.{origin}.tagOpt"), "--no-tags")?;
    }
    let names = branch.filter(|_| is_single).unwrap_or("*");
    if args.has("mirror") {
        repo.config.set(&format!("remote.{origin}.fetch"), "+refs/*:refs/*")?;
        repo.config.set(&format!("remote.{origin}.mirror"), "true")?;
    } else if !is_bare {
        repo.config
            .set(&format!("remote.{origin}.fetch"), &format!("+refs/heads/{names}:refs/remotes/{origin}/{names}"))?;
    }
    all.iter().try_for_each(|(name, id)| {
        repo.refs.note(&remote::tracking_name(&repo, origin, name).unwrap_or(name.clone()), *id)
    })?;
    let copy = source
        .refs
        .target("HEAD")
        .and_then(|it| remote::tracking_name(&repo, origin, &it))
        .filter(|it| !is_bare && repo.refs.has(it));
    copy.into_iter().try_for_each(|copy| repo.refs.write_symbolic(&format!("refs/remotes/{origin}/HEAD"), &copy))?;
    if all.is_empty() {
        errln!("warning: You appear to have cloned an empty repository.");
    } else if tip.is_none() && !is_bare {
        errln!("warning: remote HEAD refers to nonexistent ref, unable to checkout");
    }
    if !args.has("quiet") && !url.starts_with("file://") {
        errln!("done.");
    }
    branch
        .filter(|_| !is_bare)
        .into_iter()
        .try_for_each(|branch| remote::follow(&repo, branch, origin, &wanted, true))?;
    let Some(tip) = tip else { return Ok(()) };
    let message = format!("clone: from {url}");
    if branch.is_some() {
        reflog::update(&repo, "HEAD", tip, &message)
    } else {
        if !is_bare && !args.has("no-checkout") && repo.wants_advice("detachedHead") {
            errln!("{}", advice::detached_head(&tip.to_string()));
        }
        reflog::detach_head(&repo, tip, &message)
    }?;
    if is_bare || args.has("no-checkout") {
        Ok(())
    } else {
        repo.enter().and_then(|()| work::checkout::reset_hard(&repo, Some(tip)))?;
        if args.has("recurse-submodules") && disk::exists(".gitmodules") {
            fatal!("this git cannot clone submodules\nhint: Leave out --recurse-submodules, and clone each by itself.");
        }
        Ok(())
    }
}
