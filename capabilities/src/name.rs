//! Tool names.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::InvalidRule;

const MAX_LENGTH: usize = 256;

/// A tool's one name. `/` and `.` both separate segments, and it is kept with `/`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ToolName(String, IsServed);

/// How patterns read a name. It is no part of the name's identity.
#[derive(Debug, Clone, Eq)]
struct IsServed(bool);

impl PartialEq for IsServed {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Ord for IsServed {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl PartialOrd for IsServed {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for IsServed {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl ToolName {
    pub fn new(name: &str) -> Result<Self, InvalidRule> {
        if name.contains('*') {
            return Err(InvalidRule::new(format!("tool name {name:?} has a `*`, which only patterns may")));
        }
        canonical(name).map(|name| Self(name, IsServed(false)))
    }

    /// For a server's tool. All after the first segment is the server's own name for it, so one `*` takes it whole:
    /// `crm/*` fits `crm/users.list`.
    pub fn served(self) -> Self {
        Self(self.0, IsServed(true))
    }

    /// The server, and its own name for the tool.
    pub(crate) fn as_served(&self) -> Option<[&str; 2]> {
        self.0.split_once('/').filter(|_| self.1.0).map(Into::into)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn segments(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.split('/')
    }
}

pub(crate) fn canonical(name: &str) -> Result<String, InvalidRule> {
    if name.len() > MAX_LENGTH {
        return Err(InvalidRule::new(format!("a tool name has at most {MAX_LENGTH} bytes")));
    }
    if name.split(['/', '.']).any(str::is_empty) || name.contains(char::is_control) {
        return Err(InvalidRule::new(format!("tool name {name:?} has an empty segment or a control character")));
    }
    Ok(name.replace('.', "/"))
}

impl fmt::Display for ToolName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
