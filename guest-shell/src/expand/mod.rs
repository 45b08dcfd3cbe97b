//! Expansion: from words to strings, patterns, numbers and fields.
//!
//! The functions exported here are all that the rest of the shell knows of it. They take a `Context`, so expanding a
//! word can change variables and start a subshell, but never runs a command in this shell.
//!
//! The work is synchronous, in functions whose names end in `_now`. Only a word that runs commands takes the
//! asynchronous path of [`word`], which awaits each substitution and hands every other part to the same code.
//! Synchronous work must be called inside a [`step`], since a value can hold a substitution too.

mod arithmetic;
mod braces;
mod buffer;
mod characters;
mod operators;
mod parameter;
mod pathnames;
mod patterns;
mod prompt;
mod separators;
mod steps;
mod undo;
mod word;

pub use arithmetic::{deeper, evaluate, number, number_now};
pub use buffer::{Buffer, Mode};
pub use operators::change_case;
pub use parameter::names_starting_with;
pub use pathnames::{finish_fields, matching_paths};
pub use patterns::{compile_pattern, match_options, word_matches};
pub use prompt::{format_time, prompt_text};
pub use separators::Separators;
pub use steps::{
    Progress, attempt, capture_now, checkpoint, elements_now, forbid_undo, has_copy, note_write, resume, step,
    with_substitutions,
};
pub use word::{
    elements, fields, in_mode, parts_awaiting, parts_now, push_parts, push_string, push_word, string, string_now,
    try_push_word, unparsed,
};

/// What expansion keeps from one word to the next.
#[derive(Default)]
pub struct Scratch {
    patterns: patterns::PatternCache,
    steps: steps::Steps,
    /// How many values that are expressions enclose the one being evaluated.
    depth: u32,
    /// How many values the outermost expression has led to.
    work: u32,
}

impl Scratch {
    pub fn for_subshell(&self) -> Self {
        Self { patterns: self.patterns.clone(), steps: steps::Steps::default(), depth: 0, work: 0 }
    }
}
