//! A process's environment.

use std::rc::Rc;

/// Names and values, in the order they were set. Cloning is free; the first change copies.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Env(Rc<Vec<(Vec<u8>, Vec<u8>)>>);

impl Env {
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.iter().find(|(key, _)| *key == name.as_ref()).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) {
        let (name, entries) = (name.into(), Rc::make_mut(&mut self.0));
        match entries.iter_mut().find(|(key, _)| *key == name) {
            Some((_, old)) => *old = value.into(),
            None => entries.push((name, value.into())),
        }
    }

    pub fn remove(&mut self, name: impl AsRef<[u8]>) {
        Rc::make_mut(&mut self.0).retain(|(key, _)| key != name.as_ref());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(name, value)| (name.as_slice(), value.as_slice()))
    }
}

/// The names must be distinct.
impl<N: Into<Vec<u8>>, V: Into<Vec<u8>>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(entries: I) -> Self {
        Self(Rc::new(entries.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}
