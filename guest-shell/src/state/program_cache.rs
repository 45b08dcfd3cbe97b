//! Where programs were found, as `hash` shows. Any change to `PATH` empties it.

use std::collections::BTreeMap;
use std::rc::Rc;

/// A path, and how often the program there ran.
type Entry = (Vec<u8>, u32);

#[derive(Clone, Default)]
pub struct ProgramCache(Rc<BTreeMap<Vec<u8>, Entry>>);

impl ProgramCache {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn path(&self, name: &[u8]) -> Option<&[u8]> {
        self.0.get(name).map(|(path, _)| &path[..])
    }

    /// Each name with its path and its runs, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8], u32)> {
        self.0.iter().map(|(name, (path, runs))| (&name[..], &path[..], *runs))
    }

    /// Adds `runs` to those that `name` already has.
    pub fn record(&mut self, name: &[u8], path: Vec<u8>, runs: u32) {
        let entry = Rc::make_mut(&mut self.0).entry(name.to_vec()).or_default();
        *entry = (path, entry.1.saturating_add(runs));
    }

    /// Starts `name` afresh, with no runs.
    pub fn set(&mut self, name: &[u8], path: Vec<u8>) {
        Rc::make_mut(&mut self.0).insert(name.to_vec(), (path, 0));
    }

    /// Says whether it was there.
    pub fn forget(&mut self, name: &[u8]) -> bool {
        Rc::make_mut(&mut self.0).remove(name).is_some()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
