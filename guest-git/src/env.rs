//! The environment, with the changes that this process has made for itself and its children.

use std::cell::RefCell;

use crate::prelude::*;

thread_local!(static VARIABLES: RefCell<BTreeMap<String, String>> = RefCell::new(inherited()));

fn inherited() -> BTreeMap<String, String> {
    let decode = |text: std::ffi::OsString| text::decode(text.as_encoded_bytes());
    std::env::vars_os().map(|(name, value)| (decode(name), decode(value))).collect()
}

pub fn get(name: &str) -> Option<String> {
    VARIABLES.with_borrow(|variables| variables.get(name).cloned())
}

pub fn set(name: &str, value: &str) {
    VARIABLES.with_borrow_mut(|variables| variables.insert(name.into(), value.into()));
}

pub fn remove(name: &str) {
    VARIABLES.with_borrow_mut(|variables| variables.remove(name));
}

pub fn all() -> BTreeMap<String, String> {
    VARIABLES.with_borrow(Clone::clone)
}

pub fn expand_home(path: &str) -> String {
    path.strip_prefix("~/").map_or(path.into(), |rest| path::join(&get("HOME").unwrap_or_default(), rest))
}

/// A file in the user's `~/.config/git`.
pub fn user_file(name: &str) -> String {
    let directory = get("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).unwrap_or_else(|| expand_home("~/.config"));
    format!("{directory}/git/{name}")
}
