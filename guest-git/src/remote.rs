//! Other repositories on this file system, and the branches that follow theirs.

use crate::bundle::Bundle;
use crate::prelude::*;

#[derive(Clone)]
pub struct Refspec {
    pub source: String,
    pub destination: Option<String>,
    pub is_forced: bool,
}

impl Refspec {
    pub fn parse(text: &str) -> Self {
        let rest = text.strip_prefix('+').unwrap_or(text);
        let (source, destination) = rest.split_once(':').map_or((rest, None), |(source, it)| (source, Some(it)));
        let destination = destination.filter(|it| !it.is_empty()).map(String::from);
        Self { source: source.into(), destination, is_forced: text.starts_with('+') }
    }

    pub fn map(&self, name: &str) -> Option<String> {
        translate(&self.source, self.destination.as_ref()?, name)
    }

    pub fn map_back(&self, name: &str) -> Option<String> {
        translate(self.destination.as_ref()?, &self.source, name)
    }
}

fn translate(from: &str, to: &str, name: &str) -> Option<String> {
    match from.split_once('*') {
        Some((before, after)) => Some(to.replacen('*', name.strip_prefix(before)?.strip_suffix(after)?, 1)),
        None => (from == name).then(|| to.into()),
    }
}

pub fn refspecs(repo: &Repo, remote: &str) -> Vec<Refspec> {
    repo.config.all(&format!("remote.{remote}.fetch")).iter().map(|text| Refspec::parse(text)).collect()
}

/// Our copy of a remote's reference.
pub fn tracking_name(repo: &Repo, remote: &str, name: &str) -> Option<String> {
    if remote == "." { Some(name.into()) } else { refspecs(repo, remote).iter().find_map(|spec| spec.map(name)) }
}

/// The remote, and its reference, of which this is our copy.
pub fn origin_of(repo: &Repo, name: &str) -> Option<(String, String)> {
    let find =
        |remote: String| refspecs(repo, &remote).iter().find_map(|spec| spec.map_back(name)).map(|it| (remote, it));
    repo.config.subsections("remote").into_iter().find_map(find)
}

/// The remote, and its reference, that a branch follows.
pub fn followed(repo: &Repo, branch: &str) -> Option<(String, String)> {
    repo.config.get(&format!("branch.{branch}.remote")).zip(repo.config.get(&format!("branch.{branch}.merge")))
}

/// The full name of our copy of what a branch follows.
pub fn upstream(repo: &Repo, branch: &str) -> Option<String> {
    followed(repo, branch).and_then(|(remote, name)| tracking_name(repo, &remote, &name))
}

pub fn follow(repo: &Repo, branch: &str, remote: &str, name: &str, is_quiet: bool) -> Result {
    repo.config.set(&format!("branch.{branch}.remote"), remote)?;
    repo.config.set(&format!("branch.{branch}.merge"), name)?;
    if !is_quiet {
        outln!(
            "branch '{branch}' set up to track '{}'.",
            path::join(remote.trim_start_matches(|_| remote == "."), refs::plain(name))
        );
    }
    Ok(())
}

pub fn default_name(repo: &Repo) -> String {
    let all = repo.config.subsections("remote");
    let own = repo.branch().and_then(|branch| repo.config.get(&format!("branch.{branch}.remote")));
    own.or(all.first().cloned().filter(|_| all.len() == 1)).unwrap_or("origin".into())
}

/// How a branch stands to its upstream.
pub struct Standing {
    pub upstream: String,
    /// Ahead and behind. `None` if the upstream is gone.
    pub distance: Option<(usize, usize)>,
}

impl Standing {
    pub fn of(repo: &Repo, branch: &str) -> Result<Option<Self>> {
        let Some(upstream) = upstream(repo, branch) else { return Ok(None) };
        let tips = repo.refs.get(&format!("refs/heads/{branch}"))?.zip(repo.refs.get(&upstream)?);
        let distance = tips.map(|(ours, theirs)| ancestry::ahead_and_behind(&repo.store, ours, theirs)).transpose()?;
        Ok(Some(Self { upstream: repo.refs.shorten(&upstream), distance }))
    }

    /// Such as `ahead 1, behind 2`. It is empty if the two are level.
    pub fn brief(&self) -> String {
        match self.distance {
            None => "gone".into(),
            Some((0, 0)) => String::new(),
            Some((ahead, 0)) => format!("ahead {ahead}"),
            Some((0, behind)) => format!("behind {behind}"),
            Some((ahead, behind)) => format!("ahead {ahead}, behind {behind}"),
        }
    }

    pub fn sentence(&self, has_hints: bool) -> String {
        let (name, commits) = (&self.upstream, |number| text::count(number, "commit"));
        let (fact, hint) = match self.distance {
            None => {
                (format!("is based on '{name}', but the upstream is gone."), "\"git branch --unset-upstream\" to fixup")
            }
            Some((0, 0)) => (format!("is up to date with '{name}'."), ""),
            Some((ahead, 0)) => {
                (format!("is ahead of '{name}' by {}.", commits(ahead)), "\"git push\" to publish your local commits")
            }
            Some((0, behind)) => (
                format!("is behind '{name}' by {}, and can be fast-forwarded.", commits(behind)),
                "\"git pull\" to update your local branch",
            ),
            Some((ahead, behind)) => (
                format!(
                    "and '{name}' have diverged,\nand have {ahead} and {behind} different commits each, respectively."
                ),
                "\"git pull\" if you want to integrate the remote branch with yours",
            ),
        };
        format!(
            "Your branch {fact}\n{}",
            if has_hints && !hint.is_empty() { format!("  (use {hint})\n") } else { String::new() }
        )
    }
}

/// The path or URL of a remote, or `name` itself if there is none of that name.
pub fn url(repo: &Repo, name: &str) -> String {
    let url = repo.config.all(&format!("remote.{name}.url")).into_iter().next().unwrap_or(name.into());
    let mut rewritten = Vec::new();
    for base in repo.config.subsections("url") {
        let starts = repo.config.all(&format!("url.{base}.insteadof"));
        rewritten.extend(
            starts.iter().filter_map(|start| url.strip_prefix(start)).map(|rest| (rest.len(), format!("{base}{rest}"))),
        );
    }
    rewritten.into_iter().min().map_or(url, |(_, rewritten)| rewritten)
}

pub fn find(url: &str) -> Result<Option<Repo>> {
    let path = url.strip_prefix("file://").unwrap_or(url);
    if path.split('/').next().is_some_and(|start| start.contains(':')) {
        fatal!(
            "unable to access '{url}': git cannot reach the network from this sandbox\n\
             hint: Only repositories at local paths can be cloned, fetched from or pushed to."
        );
    }
    let path = disk::absolute(&env::expand_home(path))?;
    Ok(Repo::at(&path)?.or(Repo::at(&format!("{path}.git"))?))
}

/// The bundle at `url`, if there is one, for `receiver` to read from.
pub fn find_bundle(receiver: &Repo, url: &str) -> Result<Option<Repo>> {
    Bundle::read(&env::expand_home(url)).map(|bundle| bundle.into_repo(receiver)).transpose()
}

/// A repository or a bundle.
pub fn open_source(receiver: &Repo, url: &str) -> Result<Repo> {
    find_bundle(receiver, url)?.map_or_else(|| open(url), Ok)
}

pub fn open(url: &str) -> Result<Repo> {
    find(url)?.ok_or_else(|| {
        Error::fatal(format!(
            "'{url}' does not appear to be a git repository\nfatal: Could not read from remote repository.\n\n\
             Please make sure you have the correct access rights\nand the repository exists."
        ))
    })
}

/// Copies all that `tips` reach, but not the parents of the commits in `edge`.
///
/// An object is written after all that it names, so an object that is there already is known to be complete.
pub fn copy_objects(from: &Store, to: &Store, tips: &[Id], edge: &HashSet<Id>) -> Result {
    let (mut pending, mut seen) = (tips.iter().map(|id| (*id, None)).collect::<Vec<_>>(), HashSet::new());
    let mut borrows = false;
    while let Some((id, read)) = pending.pop() {
        if let Some(Object { kind, data }) = read {
            to.write(kind, &data)?;
        } else if seen.insert(id) && !to.has(id) {
            if from.withholds(id) {
                if !std::mem::replace(&mut borrows, true) {
                    to.borrow_from(from)?;
                }
                continue;
            }
            let object = from.read(id)?;
            let links = from.links(id, &object)?.into_iter().take(if edge.contains(&id) { 1 } else { usize::MAX });
            pending.push((id, Some(object)));
            pending.extend(links.map(|link| (link, None)));
        }
    }
    Ok(())
}
