//! The syntax tree. Whatever may outlive the command that holds it (a function, a child process) is in an `Rc`.

mod word;

use std::cell::OnceCell;
use std::rc::Rc;

pub use word::*;

/// Bytes from the script.
pub type Text = Box<[u8]>;

/// Commands joined by `;`, `&` or line ends.
#[derive(Debug, Default)]
pub struct List(pub Vec<Rc<AndOr>>);

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct AndOr {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    /// Ended by `&`.
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

/// Commands joined by `|`. A `|&` appears as `2>&1` on the command before it. A bare `!` or `time` has none.
#[derive(Debug)]
pub struct Pipeline {
    pub commands: Vec<Rc<Command>>,
    pub negated: bool,
    pub timed: Option<TimeFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeFormat {
    Default,
    /// `time -p`
    Posix,
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub redirections: Vec<Redirection>,
    pub line: u32,
}

#[derive(Debug)]
pub enum CommandKind {
    Simple(SimpleCommand),
    /// `{ ...; }`
    Group(List),
    /// `( ... )`
    Subshell(Rc<List>),
    If {
        branches: Vec<(List, List)>,
        otherwise: Option<List>,
    },
    /// `while` or `until`
    While {
        until: bool,
        condition: List,
        body: List,
    },
    For(WordLoop),
    Select(WordLoop),
    /// `for ((start; condition; step))`
    ArithmeticFor {
        clauses: Box<[Arithmetic; 3]>,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
    },
    /// `(( ... ))`
    Arithmetic(Arithmetic),
    /// `[[ ... ]]`
    Conditional(Condition),
    Function {
        name: Word,
        body: Rc<Command>,
    },
    Coprocess {
        name: Text,
        body: Rc<Command>,
    },
}

#[derive(Debug, Default)]
pub struct SimpleCommand {
    pub assignments: Vec<Assignment>,
    /// The command's name, then its arguments.
    pub arguments: Vec<Argument>,
}

#[derive(Debug)]
pub enum Argument {
    Word(Word),
    /// Only after `declare` and its kin, where the value is not split and may be an array.
    Assignment(Assignment),
}

impl Argument {
    pub fn source(&self) -> &[u8] {
        match self {
            Self::Word(word) => &word.source,
            Self::Assignment(assignment) => &assignment.source,
        }
    }
}

#[derive(Debug)]
pub struct Assignment {
    pub name: Text,
    pub subscript: Option<Box<Arithmetic>>,
    /// `+=`
    pub append: bool,
    pub value: AssignedValue,
    pub source: Text,
}

#[derive(Debug)]
pub enum AssignedValue {
    Scalar(Word),
    Array(Vec<ArrayElement>),
}

/// `value`, `[key]=value` or `[key]+=value` inside `name=(...)`.
#[derive(Debug)]
pub struct ArrayElement {
    pub key: Option<Word>,
    pub append: bool,
    pub value: Word,
}

#[derive(Debug)]
pub struct WordLoop {
    pub variable: Text,
    /// `None` without `in`, which means the positional parameters.
    pub words: Option<Vec<Word>>,
    pub body: List,
}

#[derive(Debug)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub ending: ArmEnding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmEnding {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    KeepTesting,
}

/// The inside of `[[ ... ]]`.
#[derive(Debug)]
pub enum Condition {
    /// The operator is the letter after the dash. A bare word is `-n`.
    Unary(u8, Word),
    Binary(Word, Comparison, Word),
    Not(Box<Condition>),
    Parenthesised(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// A binary operator of `[[` and `test`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `==`, or else `=`
    Same {
        doubled: bool,
    },
    Different,
    Regex,
    Before,
    After,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Newer,
    Older,
    SameFile,
}

impl Comparison {
    const SPELLINGS: [(&'static str, Self); 15] = [
        ("==", Self::Same { doubled: true }),
        ("=", Self::Same { doubled: false }),
        ("!=", Self::Different),
        ("=~", Self::Regex),
        ("<", Self::Before),
        (">", Self::After),
        ("-eq", Self::Equal),
        ("-ne", Self::NotEqual),
        ("-lt", Self::Less),
        ("-le", Self::LessOrEqual),
        ("-gt", Self::Greater),
        ("-ge", Self::GreaterOrEqual),
        ("-nt", Self::Newer),
        ("-ot", Self::Older),
        ("-ef", Self::SameFile),
    ];

    pub fn from_spelling(text: &[u8]) -> Option<Self> {
        Self::SPELLINGS.iter().find(|(spelling, _)| spelling.as_bytes() == text).map(|&(_, comparison)| comparison)
    }

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(_, comparison)| *comparison == self).map_or("", |(spelling, _)| spelling)
    }
}

#[derive(Debug)]
pub struct Redirection {
    pub descriptor: Descriptor,
    pub action: RedirectAction,
}

/// What stands before the operator.
#[derive(Debug, PartialEq, Eq)]
pub enum Descriptor {
    Default,
    Number(u32),
    /// `{name}>file`
    Variable(Text),
}

#[derive(Debug)]
pub enum RedirectAction {
    Word(RedirectOperator, Word),
    HereDocument(Rc<HereDocument>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectOperator {
    Read,
    Write,
    /// `>|`
    Clobber,
    Append,
    ReadWrite,
    /// `&>`
    WriteBoth,
    /// `&>>`
    AppendBoth,
    /// `<&`
    CopyInput,
    /// `>&`
    CopyOutput,
    HereString,
}

impl RedirectOperator {
    /// Longer spellings come first, so the first that fits is the right one.
    pub(crate) const SPELLINGS: [(&'static str, Self); 10] = [
        ("<<<", Self::HereString),
        ("&>>", Self::AppendBoth),
        ("&>", Self::WriteBoth),
        (">>", Self::Append),
        (">|", Self::Clobber),
        (">&", Self::CopyOutput),
        ("<&", Self::CopyInput),
        ("<>", Self::ReadWrite),
        ("<", Self::Read),
        (">", Self::Write),
    ];

    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(_, operator)| *operator == self).map_or("", |(spelling, _)| spelling)
    }

    /// The descriptor that is redirected when none is written.
    pub fn default_descriptor(self) -> u32 {
        u32::from(!matches!(self, Self::Read | Self::ReadWrite | Self::CopyInput | Self::HereString))
    }
}

#[derive(Debug)]
pub struct HereDocument {
    /// Without its quotes.
    pub delimiter: Text,
    pub quoted: bool,
    /// `<<-`
    pub strip_tabs: bool,
    /// Filled when the parser reaches the end of the line, before it returns the command.
    pub body: OnceCell<Word>,
}
