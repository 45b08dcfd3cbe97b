//! Tool names.

use std::fmt;

use crate::InvalidRule;

const MAX_LENGTH: usize = 256;

/// A tool's one name. `/` and `.` both separate segments, and it is kept with `/`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ToolName(String);

impl ToolName {
    pub fn new(name: &str) -> Result<Self, InvalidRule> {
        if name.contains('*') {
            return Err(InvalidRule::new(format!("tool name {name:?} has a `*`, which only patterns may")));
        }
        canonical(name).map(Self)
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
