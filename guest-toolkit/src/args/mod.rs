//! Declares a command's options once, for parsing, `--help` and the reference.
//!
//! The struct's doc comment is the help text, and its first line the summary. `#[command(...)]` sets
//! the fields of [`Spec`] by name. Every field of the struct has one of three attributes:
//!
//! | In `#[flag(...)]` | Meaning |
//! |---|---|
//! | `short = 'n'`, `long`, `long = "name"` | Its spellings; each may repeat. A bare `long` is the field's name. |
//! | `value = "NUM"` | It takes a value, called this in the help. |
//! | `implicit = "text"` | The value is optional, so it must be attached; without one it is this. |
//! | `count = 2` | It takes this many values, each added to a `Vec`. |
//! | `default = EXPR` | The field's value when the flag is absent. |
//!
//! `#[operands(value = "FILE")]` takes `default = "-"`, used when there are none, or `required`.
//!
//! `#[flags]` takes in all the flags of the field's type, which derives `Args` too. Commands share options this way.
//!
//! A flag with no value is a `bool`, a [`Mark`] or a `Vec<Mark>`. Any other field is a `T`, an
//! `Option<T>` (the last one given) or a `Vec<T>` (all), where `T` is a [`FromArg`].

mod field;
mod help;
mod model;
mod parse;

pub use field::{Field, FromArg, Mark, Placed, choose};
pub(crate) use parse::{Parsed, parse};

/// Implemented by `#[derive(Args)]`.
pub trait Args: Sized {
    const SPEC: &'static Spec;

    fn initial() -> Self;

    /// Stores a value for the flag with this index, or an operand.
    fn set(&mut self, flag: Option<usize>, position: usize, value: &[u8]) -> Result<(), String>;
}

pub struct Spec {
    pub about: &'static str,
    pub flags: &'static [FlagSpec],
    pub operands: Option<OperandSpec>,
    /// What follows the name in the usage line, if not `[OPTION]... [VALUE]...`.
    pub synopsis: &'static str,
    /// What `--version` prints, if not the command's name and Wardian's version.
    pub version: &'static str,
    /// The status after an error.
    pub failure: u8,
    /// The status after a bad command line, if not `failure`.
    pub usage: u8,
    /// Options end at the first operand, as for commands that run another.
    pub options_first: bool,
    /// Every argument is an operand, unless the only one is `--help` or `--version`.
    pub raw: bool,
    /// `-5` and `-.5` are operands.
    pub negative_operands: bool,
    /// `-5` gives the value `5` to the flag with this long name.
    pub number: &'static str,
}

impl Spec {
    pub const DEFAULT: Self = Self {
        about: "",
        flags: &[],
        operands: None,
        synopsis: "",
        version: "",
        failure: 1,
        usage: 0,
        options_first: false,
        raw: false,
        negative_operands: false,
        number: "",
    };

    pub(crate) fn usage_status(&self) -> u8 {
        if self.usage == 0 { self.failure } else { self.usage }
    }
}

#[derive(Clone, Copy)]
pub struct FlagSpec {
    pub shorts: &'static str,
    pub longs: &'static [&'static str],
    pub value: &'static str,
    pub count: u8,
    pub implicit: Option<&'static str>,
    pub help: &'static str,
}

impl FlagSpec {
    /// The flags of all `groups`, which number `COUNT`. `#[derive(Args)]` calls this as the command is compiled.
    pub const fn join<const COUNT: usize>(mut groups: &[&[Self]]) -> [Self; COUNT] {
        let mut all = [Self { shorts: "", longs: &[], value: "", count: 0, implicit: None, help: "" }; COUNT];
        let mut filled = 0;
        while let [group, rest @ ..] = groups {
            all.split_at_mut(filled).1.split_at_mut(group.len()).0.copy_from_slice(group);
            filled += group.len();
            groups = rest;
        }
        all
    }
}

pub struct OperandSpec {
    pub value: &'static str,
    pub default: Option<&'static str>,
    pub required: bool,
}
