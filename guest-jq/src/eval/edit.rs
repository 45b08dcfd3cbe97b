//! `paths |= update`, one path at a time.
use crate::error::Result;
use crate::value::{Value, path};

/// All the paths are collected before any is used, so that nothing else holds the root by then.
pub struct Edit {
    root: Value,
    paths: std::vec::IntoIter<Vec<Value>>,
    /// With several paths, a later one may lead through a value that is deleted only at the end.
    may_take: bool,
    /// The path whose old value has been handed out, and which has no new one yet.
    open: Option<Vec<Value>>,
    doomed: Vec<Value>,
}

impl Edit {
    pub fn new(root: Value, paths: Vec<Vec<Value>>) -> Self {
        Self { root, may_take: paths.len() == 1, paths: paths.into_iter(), open: None, doomed: Vec::new() }
    }

    /// The value at the next path. The last path is deleted unless [`Edit::put`] gave it a value.
    pub fn next_value(&mut self) -> Result<Option<Value>> {
        self.doomed.extend(self.open.take().map(Value::from));
        let Some(keys) = self.paths.next() else { return Ok(None) };
        let old = if self.may_take { path::take(&mut self.root, &keys)? } else { path::get(&self.root, &keys)? };
        self.open = Some(keys);
        Ok(Some(old))
    }

    pub fn put(&mut self, new: Value) -> Result<()> {
        self.open.take().map_or(Ok(()), |keys| path::set(&mut self.root, &keys, new))
    }

    pub fn finish(mut self) -> Result<Value> {
        path::delete(&mut self.root, &self.doomed)?;
        Ok(self.root)
    }
}
