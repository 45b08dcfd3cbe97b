//! A parsed script: a flat list of instructions, in which blocks and labels have become jumps.
use crate::replacement::Replacement;
use guest_regex::Regex;
use std::rc::Rc;

/// A regular expression; `None` stands for the one used last.
pub type Pattern = Option<Rc<Regex>>;

#[derive(Default)]
pub struct Script {
    pub instructions: Vec<Instruction>,
    /// The files named by `w` and `W`, and by `R`. Instructions refer to them by index.
    pub written_files: Vec<Vec<u8>>,
    pub read_files: Vec<Vec<u8>>,
    /// The script began with `#n`.
    pub quiet: bool,
}

pub struct Instruction {
    pub selector: Selector,
    pub negated: bool,
    pub action: Action,
}

impl Instruction {
    /// Whether it takes the same time however long the pattern space is, as the steps of `:a;N;$!ba` do.
    #[inline]
    pub fn ignores_text(&self) -> bool {
        matches!(self.selector, Selector::Always | Selector::One(Address::Last | Address::Line(_)))
            && matches!(self.action, Action::Jump { .. } | Action::Block { .. } | Action::Next { append: true })
    }
}

pub enum Selector {
    Always,
    One(Address),
    Range(Address, RangeEnd),
}

pub enum Address {
    Line(u64),
    Step { first: u64, step: u64 },
    Last,
    Match(Pattern),
}

pub enum RangeEnd {
    At(Address),
    /// `+N`
    After(u64),
    /// `~N`
    Multiple(u64),
}

/// When a jump is taken.
#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Replaced,
    NotReplaced,
}

pub enum Action {
    /// `{`: lines that are not selected go on at `end`.
    Block {
        end: usize,
    },
    Jump {
        condition: Condition,
        target: usize,
    },
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    Delete,
    DeleteFirstLine,
    /// `e`: with no command, the pattern space is the command.
    Execute(Vec<u8>),
    FileName,
    Get {
        append: bool,
    },
    Hold {
        append: bool,
    },
    Exchange,
    List {
        width: Option<usize>,
    },
    Next {
        append: bool,
    },
    Print {
        first_line: bool,
    },
    LineNumber,
    Quit {
        print: bool,
        status: u8,
    },
    ReadFile(Vec<u8>),
    /// `0r`
    PrependFile(Vec<u8>),
    ReadLine {
        file: usize,
    },
    Write {
        file: usize,
        first_line: bool,
    },
    Substitute(Substitution),
    Transliterate(Transliteration),
    Clear,
}

pub struct Substitution {
    pub pattern: Pattern,
    pub replacement: Replacement,
    /// The first match to replace, counted from 1.
    pub occurrence: u64,
    pub global: bool,
    pub print: bool,
    pub execute: bool,
    pub file: Option<usize>,
}

pub enum Transliteration {
    Bytes(Box<[u8; 256]>),
    Characters(Vec<(Vec<u8>, Vec<u8>)>),
}
