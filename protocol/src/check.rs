//! What reading a script, without running it, shows that it uses.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Use {
    /// Counted from 1.
    pub line: u32,
    pub item: Item,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Item {
    SyntaxError {
        column: u32,
        message: String,
    },
    /// A command or a JavaScript module, and whether the sandbox or the script has it.
    Command {
        name: String,
        exists: bool,
    },
    /// `arguments` is a JSON object of those that are literal, and `is_whole` says that there are no others.
    Tool {
        name: String,
        arguments: String,
        is_whole: bool,
    },
    /// `is_allowed` is false if the script is sure to be refused this use of it.
    Path {
        path: String,
        writes: bool,
        is_allowed: bool,
    },
    /// `method` is `None` where it is computed.
    Url {
        url: String,
        method: Option<String>,
    },
    /// Something that only running could tell, such as `eval` or a computed name.
    Unknown(String),
}
