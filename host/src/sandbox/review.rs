//! Gets an overlay's changes from the guest, compares them, and says which are to be shown and applied.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use wardian_protocol::mount as wire;
use wardian_protocol::{ByteBuf, FileCommand, decode};

use super::files::bytes;
use super::{Overlay, Sandbox};
use crate::mount::overlay::{self, Comparison, Difference, GitFile, Outcome, Side, checked_path, host_spelling};
use crate::mount::{ChangeKind, EntryKind, Guard};
use crate::{Error, Result};

const MAX_IGNORE_FILE: usize = 4 << 20;

/// A path, the fingerprint that the guest was given for it, and what the guest has there.
type Held = (PathBuf, wire::Version, Option<Side>);

/// Every path that an overlay has taken over, in order.
pub(super) struct Review {
    pub guard: Guard,
    paths: Vec<(Difference, Standing)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Included,
    /// Applied, but no part of a patch.
    Git(GitFile),
    LeftOut,
    NotAskedFor,
}

impl Standing {
    fn is_applied(self) -> bool {
        matches!(self, Self::Included | Self::Git(_))
    }
}

impl Review {
    pub fn count(&self) -> usize {
        self.paths.len()
    }

    /// All that differ, wherever they stand.
    pub fn changed(&self) -> impl Iterator<Item = &Difference> {
        self.paths.iter().map(|(difference, _)| difference).filter(|it| it.outcome != Outcome::Nothing)
    }

    /// Those that the sandbox need not hold once the host has the changes.
    pub fn settled(&self) -> impl Iterator<Item = &Difference> {
        // Objects come before what points to them.
        let others = self
            .paths
            .iter()
            .filter(|(_, standing)| standing.is_applied() && *standing != Standing::Git(GitFile::Object));
        self.standing(Standing::Git(GitFile::Object)).chain(others.map(|(difference, _)| difference))
    }

    pub fn in_patch(&self) -> impl Iterator<Item = &Difference> {
        self.standing(Standing::Included).filter(|difference| difference.outcome != Outcome::Nothing)
    }

    /// References and the index stand for the objects and logs that go with them.
    pub fn listed(&self) -> impl Iterator<Item = &Difference> {
        let paths =
            self.paths.iter().filter(|(_, it)| matches!(it, Standing::Included | Standing::Git(GitFile::Pointer)));
        paths.map(|(difference, _)| difference).filter(|difference| difference.outcome != Outcome::Nothing)
    }

    pub fn git_changes(&self) -> impl Iterator<Item = &Difference> {
        self.standing(Standing::Git(GitFile::Pointer)).filter(|difference| difference.outcome != Outcome::Nothing)
    }

    pub fn included(&self) -> impl Iterator<Item = &Difference> {
        self.settled().filter(|difference| difference.outcome != Outcome::Nothing)
    }

    pub fn left_out(&self) -> Vec<PathBuf> {
        let all: HashSet<_> = self.standing(Standing::LeftOut).map(|it| it.path.as_path()).collect();
        let paths = self.standing(Standing::LeftOut).map(|it| it.path.clone());
        paths.filter(|path| !path.ancestors().skip(1).any(|parent| all.contains(parent))).collect()
    }

    fn standing(&self, wanted: Standing) -> impl Iterator<Item = &Difference> {
        self.paths.iter().filter(move |(_, standing)| *standing == wanted).map(|(difference, _)| difference)
    }
}

impl Sandbox {
    pub(super) fn changed_overlays(&mut self) -> Result<Vec<ByteBuf>> {
        decode(&self.file_command(b"/", FileCommand::ListOverlays)?).map_err(Error::engine)
    }

    /// In order of path, and each once, whatever the guest says.
    pub(super) fn list_changes(&mut self, point: &[u8]) -> Result<Vec<(PathBuf, wire::Change)>> {
        let listed = self.file_command(point, FileCommand::ListChanges { point: bytes(point) })?;
        let named = |change: wire::Change| Some((checked_path(&change.path)?, change));
        let listed = decode::<Vec<wire::Change>>(&listed).map_err(Error::engine)?.into_iter().map(named);
        let malformed = || Error::Config("the overlay changes a path that the host cannot name".into());
        let mut listed: Vec<_> = listed.collect::<Option<_>>().ok_or_else(malformed)?;
        listed.sort_by(|left, right| left.1.path.cmp(&right.1.path));
        listed.dedup_by(|left, right| left.0 == right.0);
        Ok(listed)
    }

    /// The whole of a file that the overlay at `point` has taken over.
    pub(super) fn read_changed(&mut self, point: &[u8], path: &[u8]) -> Result<Vec<u8>> {
        let piece =
            |offset, length| FileCommand::ReadChanged { point: bytes(point), path: bytes(path), offset, length };
        self.read_pieces(path, piece)
    }

    fn changed_sides(&mut self, point: &[u8]) -> Result<Vec<Held>> {
        let (mut sides, mut room) = (Vec::new(), self.setup.limits.memory);
        for (path, wire::Change { path: name, base, now }) in self.list_changes(point)? {
            let side = now.map(|wire::Entry { kind, mode, .. }| {
                let (kind, data) = match kind {
                    wire::Kind::File => (EntryKind::File, self.read_changed(point, &name)?),
                    wire::Kind::Directory => (EntryKind::Directory, Vec::new()),
                    wire::Kind::Symlink(to) => (EntryKind::Symlink(host_spelling(&to).unwrap_or_default()), Vec::new()),
                };
                let too_much = || Error::Config("the overlay claims more data than its memory holds".into());
                room = room.checked_sub(data.len() as u64).ok_or_else(too_much)?;
                Ok::<_, Error>(Side { kind, mode: mode & 0o7777, data })
            });
            sides.push((path, base, side.transpose()?));
        }
        Ok(sides)
    }
}

impl Overlay<'_> {
    pub(super) fn review(&mut self) -> Result<Review> {
        let sides = self.sandbox.looking(|sandbox| sandbox.changed_sides(&self.mount.point.path))?;
        let guard = Guard::new(self.mount.clone());
        let comparison = Comparison { guard: &guard, history: &self.history };
        let compare = |(path, fingerprint, new): Held| {
            comparison.compare(path.clone(), fingerprint, new).map_err(Error::io(&path))
        };
        let mut differences = sides.into_iter().map(compare).collect::<Result<Vec<_>>>()?;
        let git_files = comparison.sort_out_git_files(&mut differences);
        let standings = standings(&guard, &differences, &git_files, self.only.as_deref());
        let mut paths: Vec<_> = differences.into_iter().zip(standings).collect();
        let included = paths.iter_mut().filter(|(_, standing)| standing.is_applied());
        overlay::find_obstacles(&*self.mount.files, &mut Vec::from_iter(included.map(|(difference, _)| difference)))
            .map_err(Error::io(self.host_path().unwrap_or("the mount".as_ref())))?;
        Ok(Review { guard, paths })
    }
}

fn standings(
    guard: &Guard,
    differences: &[Difference],
    git_files: &[Option<GitFile>],
    only: Option<&[PathBuf]>,
) -> Vec<Standing> {
    let by_path: HashMap<_, _> = differences.iter().map(|it| (it.path.as_path(), it)).collect();
    // The rules are those that the repository will have once the changes are applied.
    let read_rules = |path: &Path| match by_path.get(path).filter(|it| it.outcome != Outcome::Nothing) {
        Some(changed) => changed.new.as_ref().map(|new| new.data.clone()).unwrap_or_default(),
        None if guard.entry(path).is_ok() => guard.mount.files.read(path, 0, MAX_IGNORE_FILE).unwrap_or_default(),
        None => Vec::new(),
    };
    let mut ignores = guard.ignores(&read_rules);
    let moves = Moves::of(differences);
    let names_git_file = only.unwrap_or_default().iter().any(|named| guard.is_in_git_directory(named));
    let mut stand = |(difference, git_file): (&Difference, &Option<GitFile>)| {
        let path = difference.path.as_path();
        let named = match only {
            Some(only) => only.iter().filter(|named| path.starts_with(named)).max().map(PathBuf::as_path),
            None => Some(Path::new("")),
        };
        let named = match (named, *git_file) {
            // A reference that is named needs its objects.
            (None, Some(GitFile::Object)) if names_git_file => return Standing::Git(GitFile::Object),
            (None, _) => return Standing::NotAskedFor,
            (Some(_), Some(kind)) => return Standing::Git(kind),
            (Some(named), None) => named,
        };
        let is_left_out = difference.outcome != Outcome::Nothing
            && match guard.is_in_git_directory(path) {
                true => !guard.is_in_git_directory(named),
                // Our guest could not have changed it, unless the rules were different then.
                false if guard.forbids_change(path) => true,
                false => {
                    let is_directory = difference.is_directory();
                    difference.change().kind == ChangeKind::Added
                        && ignores.covers(path, is_directory)
                        && !ignores.covers(named, is_directory || named != path)
                        && !moves.may_end_at(difference)
                }
            };
        if is_left_out { Standing::LeftOut } else { Standing::Included }
    };
    let mut standings: Vec<_> = differences.iter().zip(git_files).map(&mut stand).collect();
    settle_new_directories(differences, &mut standings);
    standings
}

/// A new directory goes with what is in it: it is needed if any of that is, and left out if all of that is.
fn settle_new_directories(differences: &[Difference], standings: &mut [Standing]) {
    let parents_of = |wanted| {
        let paths = differences.iter().zip(&*standings).filter(|(it, standing)| {
            **standing == wanted && it.new.is_some() && (wanted == Standing::LeftOut || !it.is_directory())
        });
        paths.flat_map(|(it, _)| it.path.ancestors().skip(1)).collect::<HashSet<_>>()
    };
    let (needed, holding_left_out) = (parents_of(Standing::Included), parents_of(Standing::LeftOut));
    for (difference, standing) in differences.iter().zip(standings) {
        let path = difference.path.as_path();
        if difference.outcome != Outcome::Take || !difference.is_directory() || matches!(standing, Standing::Git(_)) {
            continue;
        }
        if needed.contains(path) {
            *standing = Standing::Included;
        } else if holding_left_out.contains(path) && difference.change().kind == ChangeKind::Added {
            *standing = Standing::LeftOut;
        }
    }
}

/// The files that are removed. To leave out the other half of a move would lose the user's file.
struct Moves<'a> {
    contents: HashSet<&'a [u8; 32]>,
    /// A file may have been moved with its directory, and then edited.
    names: HashSet<&'a OsStr>,
}

impl<'a> Moves<'a> {
    fn of(differences: &'a [Difference]) -> Self {
        let removed = differences.iter().filter(|difference| difference.removes_file());
        Self {
            contents: removed.clone().filter_map(Difference::removed_content).collect(),
            names: removed.filter_map(|difference| difference.path.file_name()).collect(),
        }
    }

    fn may_end_at(&self, added: &Difference) -> bool {
        added.added_content().is_some_and(|content| self.contents.contains(content))
            || (!added.is_directory() && added.path.file_name().is_some_and(|name| self.names.contains(name)))
    }
}
