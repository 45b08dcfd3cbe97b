//! The working directory and the directory stack. As in `dirs`, position 0 is the working directory.

use std::rc::Rc;

use crate::text::parse_integer;

#[derive(Clone, Default)]
pub struct Directories {
    working: Rc<[u8]>,
    saved: Rc<Vec<Vec<u8>>>,
}

impl Directories {
    /// As it was reached, links and all.
    pub fn working(&self) -> &Rc<[u8]> {
        &self.working
    }

    pub fn set_working(&mut self, path: Rc<[u8]>) {
        self.working = path;
    }

    /// What `pushd` saved, the newest first.
    pub fn saved(&self) -> &[Vec<u8>] {
        &self.saved
    }

    pub fn set_saved(&mut self, paths: Vec<Vec<u8>>) {
        self.saved = Rc::new(paths);
    }

    /// Changes a saved directory, if `position` names one.
    pub fn replace(&mut self, position: usize, path: Vec<u8>) {
        if let Some(saved) = position.checked_sub(1).and_then(|index| Rc::make_mut(&mut self.saved).get_mut(index)) {
            *saved = path;
        }
    }

    pub fn all(&self) -> Vec<Vec<u8>> {
        [self.working.to_vec()].into_iter().chain(self.saved.iter().cloned()).collect()
    }

    /// The position that `+N` or `-N` means.
    pub fn position(&self, text: &[u8]) -> Option<usize> {
        let count = usize::try_from(parse_integer(text)?.unsigned_abs()).ok()?;
        let from_end = self.saved.len().checked_sub(count)?;
        Some(if text.starts_with(b"-") { from_end } else { count })
    }
}
