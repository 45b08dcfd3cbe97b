//! The changes in a sandbox's overlays: shown as a patch, applied, dropped, or kept for later.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use wardian::mount::{Change, ChangeKind, Overlay};
use wardian::text::escape;
use wardian::{Error, Sandbox};

use crate::Result;
use crate::terminal::note;

/// The status when changes that were to be applied are not.
pub const NOT_APPLIED: u8 = 1;
const MAX_NAMED: usize = 10;

/// All of a sandbox's overlays, or some paths in them.
pub struct Changes<'a> {
    sandbox: &'a mut Sandbox,
    parts: Vec<Part>,
}

struct Part {
    point: String,
    /// What its paths are under in the patch.
    directory: PathBuf,
    /// Relative to the mount; `None` for all.
    only: Option<Vec<PathBuf>>,
}

impl<'a> Changes<'a> {
    pub fn all(sandbox: &'a mut Sandbox) -> Result<Self> {
        let (points, mut parts, mut work_trees) = (sandbox.overlays(), Vec::new(), Vec::new());
        for point in points {
            let overlay = sandbox.overlay(&point)?;
            work_trees.push(overlay.work_tree());
            parts.push(Part { directory: overlay.place_in_work_tree(), point, only: None });
        }
        // Overlays of different repositories have only the sandbox's layout in common.
        if parts.len() > 1 && work_trees.iter().any(|top| top.is_none() || *top != work_trees[0]) {
            for part in &mut parts {
                let point = Path::new(&part.point);
                part.directory = point.strip_prefix("/workspace").or(point.strip_prefix("/"))?.into();
            }
        }
        Ok(Self { sandbox, parts })
    }

    /// Narrows them to `paths`, unless there are none. Each may be written as in its mount, as in the patch, as in the
    /// sandbox or as on the host.
    pub fn only(mut self, paths: &[PathBuf]) -> Result<Self> {
        if paths.is_empty() {
            return Ok(self);
        }
        let mut known = Vec::new();
        for part in &self.parts {
            let mut overlay = self.sandbox.overlay(&part.point)?;
            let mut changed = overlay.left_out()?;
            changed.extend(overlay.changes()?.into_iter().map(|change| change.path));
            known.push((overlay.host_path().map(PathBuf::from), changed));
        }
        let mut selected = vec![Vec::new(); self.parts.len()];
        for path in paths {
            let mut readings: Vec<_> =
                self.parts.iter().zip(&known).map(|(it, (host, _))| it.readings(path, host)).collect();
            for (readings, (_, changed)) in readings.iter_mut().zip(&known) {
                let is_changed =
                    |inside: &PathBuf| changed.iter().any(|it| it.starts_with(inside) || inside.starts_with(it));
                readings.iter_mut().for_each(|reading| _ = reading.take_if(|inside| !is_changed(inside)));
            }
            let first = (0..READINGS).find(|&way| readings.iter().any(|readings| readings[way].is_some()));
            let way = first.ok_or_else(|| format!("the session has no change to {}", path.display()))?;
            selected.iter_mut().zip(&mut readings).for_each(|(only, readings)| only.extend(readings[way].take()));
        }
        self.parts.iter_mut().zip(selected).for_each(|(part, only)| part.only = Some(only));
        Ok(self)
    }

    fn each<T>(&mut self, mut act: impl FnMut(&mut Overlay, &Path) -> wardian::Result<T>) -> wardian::Result<Vec<T>> {
        let act_on = |part: &Part| {
            let overlay = self.sandbox.overlay(&part.point)?;
            act(&mut part.only.iter().fold(overlay, Overlay::only), &part.directory)
        };
        self.parts.iter().map(act_on).collect()
    }

    /// The paths that `list` gives for each overlay, as they are in the patch.
    fn paths(&mut self, list: impl Fn(&mut Overlay) -> wardian::Result<Vec<PathBuf>>) -> Result<Vec<PathBuf>> {
        let under = |overlay: &mut Overlay, directory: &Path| {
            let own_name = own_name(overlay.host_path()).map(PathBuf::from);
            let shown = |path| directory.join(own_name.clone().unwrap_or(path));
            Ok(list(overlay)?.into_iter().map(shown).collect::<Vec<_>>())
        };
        Ok(self.each(under)?.concat())
    }

    pub fn changed(&mut self) -> Result<Vec<PathBuf>> {
        self.paths(|overlay| Ok(overlay.changes()?.into_iter().map(|change| change.path).collect()))
    }

    pub fn removes_anything(&mut self) -> Result<bool> {
        let changes = self.each(|overlay, _| overlay.changes())?.concat();
        Ok(changes.iter().any(|change| change.kind == ChangeKind::Removed))
    }

    pub fn conflicts_and_left_out(&mut self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let conflicting = |change: Change| change.conflicts.then_some(change.path);
        let conflicts = self.paths(|overlay| Ok(overlay.changes()?.into_iter().filter_map(conflicting).collect()))?;
        Ok((conflicts, self.left_out()?))
    }

    pub fn left_out(&mut self) -> Result<Vec<PathBuf>> {
        self.paths(|overlay| overlay.left_out())
    }

    /// Says what a patch lacks, so that nobody takes it for all that was done.
    pub fn note_git_changes(&mut self) -> Result<()> {
        let paths = self.paths(|overlay| overlay.git_changes())?;
        if !paths.is_empty() {
            note(format_args!(
                "wardian: a patch has only files; commits and staging reach the host by applying: {}\n",
                name_some(&paths)
            ));
        }
        Ok(())
    }

    pub fn patch(&mut self) -> Result<Vec<u8>> {
        Ok(self.each(|overlay, directory| overlay.diff_under(directory))?.concat())
    }

    pub fn patch_as_text(&mut self) -> Result<String> {
        Ok(self.each(|overlay, directory| overlay.diff_as_text(directory))?.concat())
    }

    /// Applies them, unless any conflicts. Gives the exit status.
    pub fn apply(&mut self) -> Result {
        if self.parts.len() > 1 {
            let conflicts = self.each(|overlay, directory| match overlay.check() {
                Err(Error::Conflict(found)) => {
                    Ok(found.into_iter().map(|(it, why)| (directory.join(it), why)).collect())
                }
                other => other.map(|()| Vec::new()),
            });
            let conflicts = conflicts?.concat();
            if !conflicts.is_empty() {
                return report_conflict(Error::Conflict(conflicts));
            }
        }
        self.each(|overlay, _| overlay.apply()).map_or_else(report_conflict, |_| Ok(0))
    }

    pub fn discard(&mut self) -> Result<()> {
        Ok(self.each(|overlay, _| overlay.discard()).map(drop)?)
    }
}

const READINGS: usize = 4;

impl Part {
    /// What `path` would be in this mount, for each way of writing it.
    fn readings(&self, path: &Path, host: &Option<PathBuf>) -> [Option<PathBuf>; READINGS] {
        let path = path.strip_prefix(".").unwrap_or(path);
        let inside = |whole: &Path, top: &Path| {
            let holds_all = top.starts_with(whole).then(PathBuf::new);
            whole.strip_prefix(top).ok().map(PathBuf::from).or(holds_all)
        };
        // A file that is new is not on the host yet, so only the part of its path that is there can be resolved.
        let on_host = std::path::absolute(path).ok().and_then(|whole| {
            whole.ancestors().skip(1).find_map(|top| Some(top.canonicalize().ok()?.join(whole.strip_prefix(top).ok()?)))
        });
        let own_name = own_name(host.as_deref());
        [
            inside(path, &self.directory.join(own_name.unwrap_or_default())).filter(|_| path.is_relative()),
            path.is_relative().then(|| path.into()).filter(|_| own_name.is_none()),
            inside(&Path::new("/workspace").join(path), self.point.as_ref()),
            on_host.zip(host.as_ref()).and_then(|(whole, top)| inside(&whole, top)),
        ]
    }
}

/// What stands for the empty path of a file that is mounted by itself.
fn own_name(host: Option<&Path>) -> Option<&OsStr> {
    host.filter(|host| host.is_file())?.file_name()
}

fn report_conflict(error: Error) -> Result {
    if !matches!(error, Error::Conflict(_)) {
        return Err(error.into());
    }
    note(format_args!("wardian: {error}\n"));
    Ok(NOT_APPLIED)
}

/// The first few, and how many more there are.
pub fn name_some(paths: &[PathBuf]) -> String {
    let show = |path: &PathBuf| if path.as_os_str().is_empty() { ".".into() } else { escape(path.display()) };
    let mut names: Vec<_> = paths.iter().take(MAX_NAMED).map(show).collect();
    names.extend((paths.len() > MAX_NAMED).then(|| format!("and {} more", paths.len() - MAX_NAMED)));
    names.join(", ")
}

pub fn note_left_out(paths: &[PathBuf]) {
    if !paths.is_empty() {
        note(format_args!("wardian: left out, as git's own files or new ones that it ignores: {}\n", name_some(paths)));
    }
}

pub fn note_conflicts(paths: &[PathBuf]) {
    if !paths.is_empty() {
        note(format_args!("wardian: these conflict with what the host has now: {}\n", name_some(paths)));
    }
}
