//! A parsed program, in which variables and functions are indexes.
use std::cell::RefCell;
use std::rc::Rc;

use guest_regex::Regex;

use crate::value::{Text, Value};

macro_rules! special_variables {
    ($($name:ident)*) => {
        /// The built-in variables, which are the first globals. Assigning to one before `NR` has an effect.
        #[derive(Clone, Copy, PartialEq)]
        #[allow(clippy::upper_case_acronyms, reason = "these are their names in awk")]
        pub enum Special { $($name),* }

        pub const SPECIALS: &[(Special, &str)] = &[$((Special::$name, stringify!($name))),*];
    };
}

special_variables!(
    FS FPAT FIELDWIDTHS RS OFS ORS OFMT CONVFMT SUBSEP IGNORECASE
    NR FNR FILENAME RT RSTART RLENGTH ERRNO ARGC ARGIND ARGV ENVIRON PROCINFO
);

impl Special {
    /// Whether assigning to the global in `slot` does nothing more than change it.
    #[inline]
    pub fn is_plain(slot: usize) -> bool {
        slot >= Self::NR as usize
    }
}

#[derive(Default)]
pub struct Program {
    pub begin: Vec<Statement>,
    pub begin_file: Vec<Statement>,
    /// The rules, each as an `if`.
    pub main: Vec<Statement>,
    pub end_file: Vec<Statement>,
    pub end: Vec<Statement>,
    pub functions: Vec<Function>,
    pub globals: Vec<String>,
    /// The name of each source, and how many lines came before it.
    pub sources: Vec<(String, u32)>,
    pub range_count: usize,
    pub reads_input: bool,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<String>,
    /// Which parameters are used as arrays, here or in a function that they are passed to.
    pub is_array: Vec<bool>,
    pub body: Option<Statement>,
}

pub struct Statement {
    pub line: u32,
    pub action: Action,
}

pub enum Action {
    Evaluate(Expression),
    Print {
        is_formatted: bool,
        arguments: Vec<Expression>,
        redirection: Option<(Redirection, Expression)>,
    },
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    /// `while`, `do` and the looping part of `for`.
    Loop {
        condition: Expression,
        tests_first: bool,
        body: Box<Statement>,
        advance: Option<Expression>,
    },
    ForIn {
        variable: Place,
        array: Place,
        body: Box<Statement>,
    },
    /// A case without a label is the default.
    Switch(Expression, Vec<(Option<Expression>, Statement)>),
    Delete(Place),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Expression>),
    Return(Option<Expression>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Redirection {
    File,
    Append,
    Pipe,
    Coprocess,
}

#[derive(Clone)]
pub enum Place {
    Global(usize),
    Local(usize),
    Field(Box<Expression>),
    FieldCount,
    Element(Box<Place>, Box<Expression>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// Which of less, equal and greater make a comparison true.
#[derive(Clone, Copy)]
pub struct Comparison(pub [bool; 3]);

#[derive(Clone)]
pub struct RegexLiteral {
    pub source: Text,
    /// Compiled on first use, for whether case was then ignored.
    pub compiled: RefCell<Option<(bool, Rc<Regex>)>>,
}

#[derive(Clone)]
pub enum Expression {
    Constant(Value),
    Regex(Box<RegexLiteral>),
    Read(Place),
    /// Parenthesised, so no longer something to assign to.
    Group(Box<Expression>),
    Assign(Place, Box<Expression>),
    /// `place = place suffix`
    Append(Place, Box<Expression>),
    /// `+=` and the like, `++` and `--`.
    Update {
        place: Place,
        operator: Arithmetic,
        operand: Box<Expression>,
        yields_old: bool,
    },
    Arithmetic(Arithmetic, Box<Expression>, Box<Expression>),
    Compare(Comparison, Box<Expression>, Box<Expression>),
    Matches(Box<Expression>, Box<Expression>),
    Not(Box<Expression>),
    And(Box<Expression>, Box<Expression>),
    Or(Box<Expression>, Box<Expression>),
    Conditional(Box<[Expression; 3]>),
    Concatenate(Vec<Expression>),
    In(Box<Expression>, Place),
    /// Whether the range with this index is open. The pattern `first, last` is `(InRange || first) && InRangeUntil(last)`.
    InRange(usize),
    /// True. Leaves the range open unless the expression holds.
    InRangeUntil(usize, Box<Expression>),
    Call(usize, Vec<Expression>),
    /// `@variable(...)`
    IndirectCall(Place, Vec<Expression>),
    Builtin(Builtin, Vec<Expression>),
    Getline {
        source: Option<(Redirection, Box<Expression>)>,
        target: Option<Place>,
    },
}

macro_rules! builtins {
    ($($variant:ident $name:literal $least:literal $most:expr,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Builtin { $($variant),* }

        /// Each function's name, and its least and greatest number of arguments.
        pub const BUILTINS: &[(Builtin, &str, usize, usize)] = &[$((Builtin::$variant, $name, $least, $most)),*];
    };
}

builtins! {
    Length "length" 0 1, Substr "substr" 2 3, Index "index" 2 2, Split "split" 2 4, Patsplit "patsplit" 2 4,
    Sub "sub" 2 3, Gsub "gsub" 2 3, Gensub "gensub" 3 4, Match "match" 2 3, Sprintf "sprintf" 1 usize::MAX,
    Tolower "tolower" 1 1, Toupper "toupper" 1 1, Strtonum "strtonum" 1 1,
    Sin "sin" 1 1, Cos "cos" 1 1, Atan2 "atan2" 2 2, Exp "exp" 1 1, Log "log" 1 1, Sqrt "sqrt" 1 1, Int "int" 1 1,
    Rand "rand" 0 0, Srand "srand" 0 1,
    And "and" 2 usize::MAX, Or "or" 2 usize::MAX, Xor "xor" 2 usize::MAX, Compl "compl" 1 1,
    Lshift "lshift" 2 2, Rshift "rshift" 2 2,
    Asort "asort" 1 3, Asorti "asorti" 1 3, Isarray "isarray" 1 1, Typeof "typeof" 1 1,
    Systime "systime" 0 0, Strftime "strftime" 0 3, Mktime "mktime" 1 2,
    System "system" 1 1, Close "close" 1 2, Fflush "fflush" 0 1,
}

impl Builtin {
    /// For a process, a pipe, or a comparison function of the program's.
    pub fn may_wait(self) -> bool {
        matches!(self, Builtin::System | Builtin::Close | Builtin::Fflush | Builtin::Asort | Builtin::Asorti)
    }

    /// The positions of the arguments that are arrays.
    pub fn array_arguments(self) -> &'static [usize] {
        match self {
            Builtin::Split | Builtin::Patsplit => &[1, 3],
            Builtin::Match => &[2],
            Builtin::Asort | Builtin::Asorti => &[0, 1],
            _ => &[],
        }
    }
}

impl Expression {
    pub fn number(number: f64) -> Expression {
        Expression::Constant(Value::Number(number))
    }

    /// `$0`
    pub fn record() -> Expression {
        Expression::Read(Place::Field(Expression::number(0.0).into()))
    }
}

impl Program {
    /// `cmd. line:3`, for a line counted through all the sources.
    pub fn describe_line(&self, line: u32) -> String {
        let source = self.sources.iter().rfind(|(_, before)| *before < line);
        source.map_or_else(String::new, |(name, before)| format!("{name}:{}", line - before))
    }
}
