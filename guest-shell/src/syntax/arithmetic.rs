//! Arithmetic expressions: their tree, and the nom parser that makes it.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while1};
use nom::character::complete::{char, multispace0, one_of};
use nom::combinator::{not, peek, value};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::ast::Text;
use super::{MAX_NESTING, tokens};

/// Marks where an expansion's value goes. A script cannot hold this byte.
pub const SLOT: u8 = 0;

#[derive(Debug)]
pub enum Expression {
    Number(i64),
    /// The value of the expansion with this number.
    Slot(usize),
    Variable(Target),
    /// The operator is `-`, `+`, `!` or `~`.
    Unary(u8, Box<Expression>),
    /// Applied left to right, so a long sum is not a deep tree.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    /// `condition ? then : otherwise`
    Choice(Box<[Expression; 3]>),
    Assign(Target, Option<Operator>, Box<Expression>),
    /// `++` and `--`
    Step {
        target: Target,
        by: i64,
        gives_old_value: bool,
    },
}

/// A variable or an array element.
#[derive(Debug)]
pub struct Target {
    pub name: Text,
    pub index: Option<Box<Index>>,
}

#[derive(Debug)]
pub struct Index {
    /// As written, for an associative array.
    pub text: Text,
    /// The number of the first slot in `text`.
    pub first_slot: usize,
    pub expression: Option<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Comma,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// Spelling and binding strength; longer spellings come first.
const OPERATORS: [(&str, Operator, u8); 19] = [
    ("||", Operator::Or, 1),
    ("&&", Operator::And, 2),
    ("==", Operator::Equal, 6),
    ("!=", Operator::NotEqual, 6),
    ("<=", Operator::LessOrEqual, 7),
    (">=", Operator::GreaterOrEqual, 7),
    ("<<", Operator::ShiftLeft, 8),
    (">>", Operator::ShiftRight, 8),
    ("**", Operator::Power, 11),
    ("|", Operator::BitOr, 3),
    ("^", Operator::BitXor, 4),
    ("&", Operator::BitAnd, 5),
    ("<", Operator::Less, 7),
    (">", Operator::Greater, 7),
    ("+", Operator::Add, 9),
    ("-", Operator::Subtract, 9),
    ("*", Operator::Multiply, 10),
    ("/", Operator::Divide, 10),
    ("%", Operator::Remainder, 10),
];

/// Why an expression cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub message: &'static str,
    /// The length of the text from the fault on.
    pub remaining: usize,
}

type Parsed<'a, T> = IResult<&'a [u8], T, Malformed>;

fn fail<T>(input: &[u8], message: &'static str) -> Parsed<'static, T> {
    Err(nom::Err::Failure(Malformed { message, remaining: input.trim_ascii_start().len() }))
}

/// Runs `parser` after any white space.
fn token<'a, T>(input: &'a [u8], parser: impl Parser<&'a [u8], Output = T, Error = ()>) -> Option<(&'a [u8], T)> {
    preceded(multispace0, parser).parse(input).ok()
}

/// Parses all of `text`. Blank text is 0.
pub fn parse(text: &[u8]) -> Result<Expression, Malformed> {
    Grammar { depth: 0, slots: 0 }.whole(text)
}

struct Grammar {
    depth: usize,
    slots: usize,
}

impl Grammar {
    fn whole(&mut self, text: &[u8]) -> Result<Expression, Malformed> {
        if text.trim_ascii().is_empty() {
            return Ok(Expression::Number(0));
        }
        let (rest, expression) = nom::Finish::finish(self.sequence(text))?;
        let rest = rest.trim_ascii_start();
        let message = match rest {
            [] => return Ok(expression),
            [byte, ..] if tokens::is_name_byte(*byte) || b"():!~".contains(byte) => "syntax error in expression",
            _ => "syntax error: invalid arithmetic operator",
        };
        Err(Malformed { message, remaining: rest.len() })
    }

    fn nested<'a, T>(&mut self, input: &'a [u8], parse: impl FnOnce(&mut Self) -> Parsed<'a, T>) -> Parsed<'a, T> {
        if self.depth >= 2 * MAX_NESTING {
            return fail(input, "expression nesting limit exceeded");
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn sequence<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Expression> {
        let (mut input, first) = self.assignment(input)?;
        let mut rest = Vec::new();
        while let Some((after, _)) = token(input, char(',')) {
            let (after, next) = self.assignment(after)?;
            rest.push((Operator::Comma, next));
            input = after;
        }
        Ok((input, chain(first, rest)))
    }

    fn assignment<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Expression> {
        let (input, left) = self.choice(input)?;
        let Some((after, operator)) = assignment_operator(input) else { return Ok((input, left)) };
        let Expression::Variable(target) = left else { return fail(input, "attempted assignment to non-variable") };
        let (after, right) = self.nested(after, |grammar| grammar.assignment(after))?;
        Ok((after, Expression::Assign(target, operator, Box::new(right))))
    }

    fn choice<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Expression> {
        let (input, condition) = self.binary(input, 0)?;
        let Some((input, _)) = token(input, char('?')) else { return Ok((input, condition)) };
        self.nested(input, |grammar| {
            let (input, then) = grammar.sequence(input)?;
            let Some((input, _)) = token(input, char(':')) else {
                return fail(input, "`:' expected for conditional expression");
            };
            let (input, otherwise) = grammar.choice(input)?;
            Ok((input, Expression::Choice(Box::new([condition, then, otherwise]))))
        })
    }

    /// Takes the operators that bind more strongly than `floor`.
    fn binary<'a>(&mut self, input: &'a [u8], floor: u8) -> Parsed<'a, Expression> {
        let (mut input, first) = self.nested(input, |grammar| grammar.unary(input))?;
        let mut rest = Vec::new();
        while let Some((after, operator, strength)) = binary_operator(input)
            && strength > floor
            && assignment_operator(input).is_none()
        {
            let right_floor = strength - u8::from(operator == Operator::Power);
            let (after, right) = self.nested(after, |grammar| grammar.binary(after, right_floor))?;
            rest.push((operator, right));
            input = after;
        }
        Ok((input, chain(first, rest)))
    }

    fn unary<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Expression> {
        if let Some((after, by)) = token(input, step)
            && let Some((after, name)) = token(after, tokens::name)
        {
            let (after, target) = self.target(after, name)?;
            return Ok((after, Expression::Step { target, by, gives_old_value: false }));
        }
        let Some((after, sign)) = token(input, one_of("-+!~")) else { return self.operand(input) };
        let (after, operand) = self.nested(after, |grammar| grammar.unary(after))?;
        Ok((after, Expression::Unary(sign as u8, Box::new(operand))))
    }

    fn operand<'a>(&mut self, input: &'a [u8]) -> Parsed<'a, Expression> {
        if let Some((after, name)) = token(input, tokens::name) {
            let (after, target) = self.target(after, name)?;
            return Ok(match token(after, step) {
                Some((after, by)) => (after, Expression::Step { target, by, gives_old_value: true }),
                None => (after, Expression::Variable(target)),
            });
        }
        match input.trim_ascii_start() {
            [b'(', after @ ..] => {
                let (after, inner) = self.sequence(after)?;
                let Some((after, _)) = token(after, char(')')) else { return fail(after, "missing `)'") };
                Ok((
                    after,
                    if matches!(inner, Expression::Variable(_)) {
                        Expression::Unary(b'+', Box::new(inner))
                    } else {
                        inner
                    },
                ))
            }
            [SLOT, after @ ..] => {
                self.slots += 1;
                Ok((after, Expression::Slot(self.slots - 1)))
            }
            [b'0'..=b'9', ..] => {
                let digits = take_while1(|byte| tokens::is_name_byte(byte) || byte == b'#' || byte == b'@');
                let (after, digits) = token(input, digits).unwrap_or_default();
                number(digits)
                    .map_or_else(|message| fail(input, message), |number| Ok((after, Expression::Number(number))))
            }
            _ => fail(input, "syntax error: operand expected"),
        }
    }

    fn target<'a>(&mut self, input: &'a [u8], name: &[u8]) -> Parsed<'a, Target> {
        let [b'[', inside @ ..] = input else { return Ok((input, Target { name: name.into(), index: None })) };
        let Some(length) = subscript_length(inside) else { return fail(input, "bad array subscript") };
        let (text, first_slot) = (&inside[..length], self.slots);
        let expression = Grammar { depth: self.depth + 1, slots: first_slot }.whole(text).ok();
        self.slots += memchr::memchr_iter(SLOT, text).count();
        let index = Some(Box::new(Index { text: text.into(), first_slot, expression }));
        Ok((&inside[length + 1..], Target { name: name.into(), index }))
    }
}

/// How far it is to the `]` that closes a subscript, given the text after its `[`.
pub fn subscript_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0);
    loop {
        match *text.get(at)? {
            b'\\' => at += 1,
            quote @ (b'\'' | b'"') => at += memchr::memchr(quote, &text[at + 1..]).map_or(0, |length| length + 1),
            b'[' => depth += 1,
            b']' if depth == 0 => return Some(at),
            b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

fn chain(first: Expression, rest: Vec<(Operator, Expression)>) -> Expression {
    if rest.is_empty() { first } else { Expression::Chain(Box::new(first), rest) }
}

fn step(input: &[u8]) -> tokens::Parsed<'_, i64> {
    alt((value(1, tag("++")), value(-1, tag("--")))).parse(input)
}

fn binary_operator(input: &[u8]) -> Option<(&[u8], Operator, u8)> {
    let input = input.trim_ascii_start();
    OPERATORS
        .iter()
        .find_map(|&(text, operator, strength)| Some((input.strip_prefix(text.as_bytes())?, operator, strength)))
}

/// `=`, or the operator in `+=` and its kin.
fn assignment_operator(input: &[u8]) -> Option<(&[u8], Option<Operator>)> {
    token(input, value(None, terminated(char('='), peek(not(char('=')))))).or_else(|| {
        let (after, operator, strength) = binary_operator(input)?;
        matches!(strength, 3..=5 | 8..=10).then_some((after.strip_prefix(b"=")?, Some(operator)))
    })
}

/// Decimal, `0` octal, `0x` hexadecimal or `base#digits`, wrapping at 64 bits.
fn number(text: &[u8]) -> Result<i64, &'static str> {
    let (base, digits) = match (text, memchr::memchr(b'#', text)) {
        ([b'0', ..], Some(_)) => return Err("invalid number"),
        (_, Some(hash)) if hash + 1 == text.len() => return Err("invalid integer constant"),
        (_, Some(hash)) => (number(&text[..hash])?, &text[hash + 1..]),
        ([b'0', b'x' | b'X', digits @ ..], _) => (16, digits),
        ([b'0', digits @ ..], _) => (8, digits),
        _ => (10, text),
    };
    if !(2..=64).contains(&base) {
        return Err("invalid arithmetic base");
    }
    digits.iter().try_fold(0_i64, |total, &byte| {
        let digit = i64::from(match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base <= 36 { 10 } else { 36 },
            b'@' => 62,
            b'_' => 63,
            _ => return Err("invalid number"),
        });
        if digit < base { Ok(total.wrapping_mul(base).wrapping_add(digit)) } else { Err("value too great for base") }
    })
}
