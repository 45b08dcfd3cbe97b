//! GNU's `--color=WHEN`.

use guest_toolkit::args::choose;
use guest_toolkit::prelude::*;

/// No output is a terminal, so `auto` means never.
const WHEN: [(&str, bool); 9] = [
    ("always", true),
    ("yes", true),
    ("force", true),
    ("never", false),
    ("no", false),
    ("none", false),
    ("auto", false),
    ("tty", false),
    ("if-tty", false),
];

pub fn is_wanted(when: Option<&BString>) -> Result<bool> {
    Ok(when.map_or(Ok(false), |when| choose("--color", when, &WHEN))?)
}
