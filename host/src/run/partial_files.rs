//! Removes the temporary files that a run leaves in mounts when it is stopped in the middle of a rewrite.

use std::collections::BTreeSet;

use wardian_protocol::PARTIAL_PREFIX;
use wardian_protocol::mount::{Operation, Value};

use super::driver::Driver;
use crate::audit::Event;
use crate::threads::workers;

/// A mount's point, and a path in it.
type Place = (Vec<u8>, Vec<u8>);

/// Those that this run has made, and not yet renamed or removed.
#[derive(Default)]
pub(super) struct PartialFiles(BTreeSet<Place>);

/// An operation that makes a partial file, or takes its name away.
pub(super) struct Watched {
    place: Place,
    creates: bool,
}

impl PartialFiles {
    /// Notes a new file before it is made, since a run that is stopped hears no more replies.
    pub fn begin(&mut self, point: &[u8], path: &[u8], operation: &Operation) -> Option<Watched> {
        let creates = matches!(operation, Operation::Create { .. });
        let is_partial = path.rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(PARTIAL_PREFIX));
        if !is_partial || !(creates || matches!(operation, Operation::Remove | Operation::Rename { .. })) {
            return None;
        }
        let place = (point.to_vec(), path.to_vec());
        self.0.extend(creates.then(|| place.clone()));
        Some(Watched { place, creates })
    }

    pub fn finish(&mut self, watched: Option<Watched>, has_succeeded: bool) {
        if let Some(Watched { place, .. }) = watched.filter(|watched| watched.creates != has_succeeded) {
            self.0.remove(&place);
        }
    }
}

impl Driver<'_> {
    /// Each removal is checked and audited as the guest's own would be.
    pub(super) fn remove_partial_files(&mut self) {
        let mut pending = Vec::from_iter(std::mem::take(&mut self.partial_files.0));
        let mut found = Vec::new();
        while let Some((point, path)) = pending.pop() {
            // `mv` between mounts copies a whole tree under such a name.
            let list = self.mounts.access(&point, &path, Operation::List).ok().filter(|it| !it.may_block());
            if let Some(Ok(Value::Listing(entries))) = list.map(|list| list.perform()) {
                pending.extend(entries.iter().map(|(name, _)| (point.clone(), [&path[..], b"/", name].concat())));
            }
            found.push((point, path));
        }
        for (point, path) in found.iter().rev() {
            let Ok(removal) = self.mounts.access(point, path, Operation::Remove) else { continue };
            let (operation, path, verdict) = (removal.name(), removal.shown_path().into(), removal.verdict());
            // The run is over whether or not this can be written.
            let _ = self.monitor.record(&Event::Mount { operation, path, verdict });
            if removal.may_block() {
                // An embedder's file system may hang, and must not hold the run past its deadline.
                workers::detach(move || drop(removal.perform()));
            } else {
                let _ = removal.perform();
            }
        }
    }
}
