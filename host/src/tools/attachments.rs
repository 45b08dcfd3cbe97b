//! Files that come with a tool's result.

use std::sync::{Arc, Mutex};

use crate::lock;

/// A path and its content.
type File = (String, Vec<u8>);

/// Lets a handler put files into the sandbox. They are written when its result is delivered, and not if it fails.
#[derive(Debug, Clone)]
pub struct Attachments {
    call: Arc<str>,
    files: Arc<Mutex<Vec<File>>>,
}

impl Attachments {
    pub(crate) fn new(call: &str) -> Self {
        Self { call: call.into(), files: Arc::default() }
    }

    /// Adds a file, and gives the path that it will have, to put in the result. It counts toward the
    /// `tool_result` limit. Only the letters and digits of `extension` are used.
    pub fn add(&self, extension: &str, data: Vec<u8>) -> String {
        let extension: String = extension.chars().filter(char::is_ascii_alphanumeric).take(16).collect();
        let mut files = lock(&self.files);
        let path = format!("/tmp/results/{}-{}.{extension}", self.call, files.len() + 1);
        files.push((path.clone(), data));
        path
    }

    pub(crate) fn take(&self) -> Vec<File> {
        std::mem::take(&mut lock(&self.files))
    }
}
