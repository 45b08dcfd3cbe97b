//! What scripts have changed in an overlay mount: to review, to apply or to drop.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use wardian_protocol::FileCommand;
use wardian_protocol::mount::{self as wire, Mode};

use super::Sandbox;
use super::files::bytes;
use super::review::Review;
use crate::mount::overlay::{self, Comparison, Difference, Encoding, History, Outcome};
use crate::mount::{Attached, Change, Guard};
use crate::{Error, Result, lock};

/// One overlay mount of a sandbox.
///
/// Each change is against what the sandbox last read at its path, so the user may go on working meanwhile.
/// Commits are applied too, but are no part of the patch. New files that the repository ignores are
/// [left out](Overlay::left_out).
pub struct Overlay<'a> {
    pub(super) sandbox: &'a mut Sandbox,
    pub(super) mount: Arc<Attached>,
    pub(super) history: Arc<Mutex<History>>,
    /// `None` for all paths.
    pub(super) only: Option<Vec<PathBuf>>,
}

impl Sandbox {
    /// The paths of its overlay mounts.
    pub fn overlays(&self) -> Vec<String> {
        let overlays = self.setup.mounts.iter().filter(|mount| mount.point.mode == Mode::Overlay);
        overlays.map(|mount| String::from_utf8_lossy(&mount.point.path).into()).collect()
    }

    /// The paths where it holds changes to an overlay that is not mounted now.
    pub fn unmounted_overlays(&mut self) -> Result<Vec<String>> {
        let mounted = self.overlays();
        let points = self.looking(Self::changed_overlays)?;
        let points = points.iter().map(|point| String::from_utf8_lossy(point).into_owned());
        Ok(points.filter(|point| !mounted.contains(point)).collect())
    }

    /// The overlay that is mounted at `path`.
    pub fn overlay(&mut self, path: &str) -> Result<Overlay<'_>> {
        let is_wanted = |point: &wire::Point| point.mode == Mode::Overlay && point.path == path.trim_end_matches('/');
        let mount = self.setup.mounts.iter().find(|mount| is_wanted(&mount.point)).cloned();
        let found = mount.and_then(|mount| Some((self.mounts.history(&mount.point.path)?, mount)));
        let (history, mount) = found.ok_or_else(|| Error::Config(format!("no overlay is mounted at {path}")))?;
        Ok(Overlay { sandbox: self, mount, history, only: None })
    }

    /// After loading. A change that was undone no longer ties an overlay to its host directory, and an
    /// overlay that was stored without bases gets them while the host still has them.
    pub(super) fn settle_overlays(&mut self, has_bases: bool) {
        for path in self.overlays() {
            let Ok(mut overlay) = self.overlay(&path) else { continue };
            let is_elsewhere = lock(&overlay.history).is_of_another_directory(&overlay.mount);
            // A failure shows when the changes are asked for.
            let review = (is_elsewhere || !has_bases).then(|| overlay.review().ok()).flatten();
            if is_elsewhere && review.is_some_and(|review| review.changed().next().is_none()) {
                let _ = overlay.discard();
            }
        }
    }
}

impl Overlay<'_> {
    /// Narrows all that follows to these paths, relative to the mount, and what is below them.
    /// To name a path that would be left out is to take it in.
    #[must_use]
    pub fn only(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let plain = |path: &Path| path.components().filter(|name| *name != std::path::Component::CurDir).collect();
        self.only = Some(paths.into_iter().map(|path| plain(path.as_ref())).collect());
        self
    }

    /// The mounted directory or file, or `None` for the embedder's own file system.
    pub fn host_path(&self) -> Option<&Path> {
        self.mount.host_path.as_deref()
    }

    /// The top of the git work tree that the mount is in.
    pub fn work_tree(&self) -> Option<PathBuf> {
        Guard::new(self.mount.clone()).work_tree()
    }

    /// What scripts have changed, in order of path.
    pub fn changes(&mut self) -> Result<Vec<Change>> {
        Ok(self.review()?.listed().map(Difference::change).collect())
    }

    /// The changed paths that are neither listed, shown nor applied: those in git's own directory that no commit needs,
    /// and new ones that the repository ignores. They stay in the sandbox. A directory stands for all that is in it.
    pub fn left_out(&mut self) -> Result<Vec<PathBuf>> {
        Ok(self.review()?.left_out())
    }

    /// The references and the index that git has changed. [`Overlay::apply`] takes them, but no patch can.
    pub fn git_changes(&mut self) -> Result<Vec<PathBuf>> {
        Ok(self.review()?.git_changes().map(|difference| difference.path.clone()).collect())
    }

    /// The changes as a patch for `git apply`, in the mounted directory. If that is in a repository,
    /// paths start at the top of the work tree, as git needs them to.
    ///
    /// As in git, empty directories are left out. It shows the real target of an absolute link that is
    /// removed or changed.
    pub fn diff(&mut self) -> Result<Vec<u8>> {
        self.diff_under(self.place_in_work_tree())
    }

    /// Like [`Overlay::diff`], with each path relative to the mount and put under the relative `directory`.
    pub fn diff_under(&mut self, directory: impl AsRef<Path>) -> Result<Vec<u8>> {
        self.patch(directory.as_ref(), Encoding::Bytes)
    }

    /// Like [`Overlay::diff_under`], as text that is just as exact: a file that is not UTF-8 gets a binary patch.
    pub fn diff_as_text(&mut self, directory: impl AsRef<Path>) -> Result<String> {
        String::from_utf8(self.patch(directory.as_ref(), Encoding::Utf8)?).map_err(Error::engine)
    }

    /// The directory that [`Overlay::diff`] puts paths under.
    pub fn place_in_work_tree(&self) -> PathBuf {
        let directory =
            self.host_path().and_then(|path| if self.mount.point.is_file { path.parent() } else { Some(path) });
        let place = directory.zip(self.work_tree()).and_then(|(directory, top)| directory.strip_prefix(top).ok());
        place.map(PathBuf::from).unwrap_or_default()
    }

    fn patch(&mut self, directory: &Path, encoding: Encoding) -> Result<Vec<u8>> {
        let (review, mut patch) = (self.review()?, Vec::new());
        for difference in review.in_patch() {
            let shown = directory.join(self.name_of(difference));
            overlay::write_patch(&mut patch, &*self.mount.files, difference, &shown, encoding)
                .map_err(Error::io(&shown))?;
        }
        Ok(patch)
    }

    /// A file that is mounted by itself has an empty path, which would say nothing.
    fn name_of<'a>(&'a self, difference: &'a Difference) -> &'a Path {
        let own_name = self.host_path().and_then(Path::file_name).filter(|_| self.mount.point.is_file);
        own_name.map_or(&difference.path, Path::new)
    }

    /// Fails as [`Overlay::apply`] would, but changes nothing.
    pub fn check(&mut self) -> Result<()> {
        self.checked().map(drop)
    }

    fn checked(&mut self) -> Result<Review> {
        if self.sandbox.is_suspended() {
            return Err(Error::Waiting);
        }
        self.sandbox.setup.sources.require_declared(self.sandbox.labels.held())?;
        if let Some(label) = crate::HeldLabel::first_of(self.sandbox.labels()?, &self.mount.unless) {
            let mend = "read the diff, and apply it by hand if it may leave";
            return Err(Error::Config(format!("nothing was applied: the sandbox has {label}; {mend}")));
        }
        self.sandbox.mounts.recover();
        let review = self.review()?;
        let is_applied = |path: &Path| review.included().any(|it| it.path == path);
        let conflict = |difference: &Difference| match &difference.outcome {
            Outcome::Conflict(why) => Some((self.name_of(difference).into(), why.clone())),
            _ => crate::mount::why_not_to_replace(&self.mount, &difference.path, is_applied)
                .map(|why| (self.name_of(difference).into(), why.into())),
        };
        let conflicts: Vec<_> = review.included().filter_map(conflict).collect();
        if !conflicts.is_empty() {
            return Err(Error::Conflict(conflicts));
        }
        for difference in review.included() {
            if let Some(why) = overlay::refusal(&review.guard, &self.sandbox.setup.protected, difference) {
                let name = self.name_of(difference).to_string_lossy();
                return Err(Error::Config(format!(
                    "nothing was applied: {} {why}",
                    crate::text::escape_keeping_letters(&name)
                )));
            }
        }
        Ok(review)
    }

    /// Makes the changes on the host, merged with the host's own, and then drops them from the sandbox.
    ///
    /// Nothing is applied if one [conflicts](Error::Conflict), or would change something that the host runs or
    /// relies on.
    pub fn apply(&mut self) -> Result<Vec<Change>> {
        let review = self.checked()?;
        overlay::apply(&review.guard, &Vec::from_iter(review.included()))?;
        let comparison = Comparison { guard: &review.guard, history: &self.history };
        review.settled().for_each(|difference| comparison.note_applied(difference));
        self.drop_paths(review.settled().map(|it| it.path.as_path()).collect(), review.count())?;
        Ok(review.listed().map(Difference::change).collect())
    }

    /// Drops the changes, also those that are left out, so that scripts see the host's files again.
    pub fn discard(&mut self) -> Result<()> {
        let point = self.mount.point.path.clone();
        let Some(only) = self.only.clone() else { return self.drop_all() };
        let listed = self.sandbox.list_changes(&point)?;
        let mut dropped = Vec::new();
        for (path, wire::Change { now, .. }) in &listed {
            let below = only.iter().find(|named| named.starts_with(path));
            match (below, now) {
                _ if only.iter().any(|named| path.starts_with(named)) => dropped.push(path.as_path()),
                // A file can come back only with the directories above it.
                (Some(_), None) => dropped.push(path),
                (Some(named), Some(now)) if now.kind != wire::Kind::Directory => {
                    let (named, path) = (named.display(), path.display());
                    return Err(Error::Config(format!(
                        "cannot discard {named} alone: {path} is no longer a directory"
                    )));
                }
                _ => {}
            }
        }
        self.drop_paths(dropped, listed.len())
    }

    fn drop_paths(&mut self, paths: Vec<&Path>, count_of_all: usize) -> Result<()> {
        if paths.iter().collect::<HashSet<_>>().len() == count_of_all {
            return self.drop_all();
        }
        let point = &self.mount.point.path;
        let names = paths.iter().map(|path| bytes(path.as_os_str().as_encoded_bytes())).collect();
        self.sandbox.file_command(point, FileCommand::DropPaths { point: bytes(point), paths: names })?;
        let mut history = lock(&self.history);
        paths.into_iter().for_each(|path| history.forget_change(path));
        Ok(())
    }

    fn drop_all(&mut self) -> Result<()> {
        let point = &self.mount.point.path;
        self.sandbox.file_command(point, FileCommand::DropChanges { point: bytes(point) })?;
        lock(&self.history).forget_changes();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mount;

    /// Releases before bases were kept stored all the same parts but that one.
    #[test]
    fn an_overlay_that_was_stored_without_bases_gets_them_where_the_host_is_unchanged() {
        let root = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(root.path().join(name), text).unwrap();
        ["before", "after"].into_iter().for_each(|name| write(name, "1\n2\n"));
        let builder =
            Sandbox::builder().mount(Mount::host(root.path(), "/workspace").mode(crate::mount::Mode::Overlay));
        let mut sandbox = builder.build().unwrap();
        sandbox.run("echo 3 | tee -a before after").unwrap();
        let mut saved = sandbox.save(None).unwrap();
        saved.0.remove("bases").unwrap();

        write("before", "user\n1\n2\n");
        let mut sandbox = builder.load(builder.build().unwrap(), saved).unwrap();
        write("after", "user\n1\n2\n");
        let mut overlay = sandbox.overlay("/workspace").unwrap();
        assert!(!String::from_utf8(overlay.diff().unwrap()).unwrap().contains("user"));
        assert!(matches!(overlay.apply(), Err(Error::Conflict(found)) if found.len() == 1 && found[0].0 == *"before"));
        overlay.only(["after"]).apply().unwrap();
        assert_eq!(std::fs::read(root.path().join("after")).unwrap(), b"user\n1\n2\n3\n");
    }
}
