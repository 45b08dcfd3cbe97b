//! `expr`.
use guest_regex::{Captures, Flags, Regex, Syntax};
use guest_text::utf8;
use guest_toolkit::prelude::*;
use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};

use crate::common::operands::curly;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["|"], &["&"], &["<", "<=", "=", "==", "!=", ">=", ">"], &["+", "-"], &["*", "/", "%"], &[":"]];
const MAX_NESTING: usize = 200;

/// Print the value of an EXPRESSION, each part of which is an argument.
///
/// Operators: | & < <= = != >= > + - * / % : ( )
/// Functions: match TEXT REGEX, substr TEXT START LENGTH, index TEXT CHARACTERS, length TEXT
/// The status is 1 if the value is empty or zero.
#[derive(Args)]
#[command(synopsis = "EXPRESSION", raw = true, failure = 2)]
pub struct Expr {
    #[operands(value = "EXPRESSION", required)]
    words: Vec<BString>,
}

impl Command for Expr {
    async fn run(self, cx: &Context) -> Result {
        let mut parser = Parser { words: &self.words, position: usize::from(self.words[0] == "--"), nesting: 0 };
        let value = parser.binary(0, true)?;
        if let Some(extra) = self.words.get(parser.position) {
            fail!("syntax error: unexpected argument {}", curly(extra));
        }
        cx.stdout.push([&value[..], b"\n"].concat());
        cx.set_status(is_null(&value).into());
        Ok(())
    }
}

fn integer(text: &[u8]) -> Option<BigInt> {
    text.strip_prefix(b"-").unwrap_or(text).iter().all(u8::is_ascii_digit).then(|| BigInt::parse_bytes(text, 10))?
}

fn is_null(value: &[u8]) -> bool {
    value.is_empty() || integer(value).is_some_and(|number| number.is_zero())
}

fn text(value: impl ToString) -> Vec<u8> {
    value.to_string().into()
}

struct Parser<'w> {
    words: &'w [BString],
    position: usize,
    nesting: usize,
}

impl Parser<'_> {
    fn next(&mut self) -> Result<Vec<u8>> {
        let Some(word) = self.words.get(self.position) else {
            fail!("syntax error: missing argument after {}", curly(&self.words[self.position - 1]));
        };
        self.position += 1;
        Ok(word.to_vec())
    }

    /// Errors of arithmetic are raised only if the value `is_needed`.
    fn binary(&mut self, level: usize, is_needed: bool) -> Result<Vec<u8>> {
        let Some(operators) = LEVELS.get(level) else { return self.operand(is_needed) };
        let mut left = self.binary(level + 1, is_needed)?;
        while let Some(operator) =
            operators.iter().find(|it| self.words.get(self.position).is_some_and(|word| word == *it))
        {
            self.position += 1;
            let is_settled = (*operator == "|" && !is_null(&left)) || (*operator == "&" && is_null(&left));
            let right = self.binary(level + 1, is_needed && !is_settled)?;
            left = apply(operator, left, right).or_else(|error| if is_needed { Err(error) } else { Ok(Vec::new()) })?;
        }
        Ok(left)
    }

    fn operand(&mut self, is_needed: bool) -> Result<Vec<u8>> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            fail!("the expression is nested too deeply");
        }
        let word = self.next()?;
        let mut argument = || self.operand(is_needed);
        let value = match word.as_slice() {
            b"length" => text(utf8::count(&argument()?)),
            b"match" => find_match(&argument()?, &argument()?)?,
            b"index" => {
                let (subject, set) = (argument()?, argument()?);
                text(
                    utf8::characters(&subject)
                        .position(|it| utf8::characters(&set).any(|member| member == it))
                        .map_or(0, |at| at + 1),
                )
            }
            b"substr" => {
                let count = |text: Vec<u8>| {
                    integer(&text).filter(|it| *it > BigInt::ZERO).map(|it| it.to_usize().unwrap_or(usize::MAX))
                };
                let (subject, start, length) = (argument()?, count(argument()?), count(argument()?));
                bstr::concat(
                    utf8::characters(&subject)
                        .skip(start.map_or(usize::MAX, |start| start - 1))
                        .take(length.unwrap_or(0)),
                )
            }
            b"+" => self.next()?,
            b")" => fail!("syntax error: unexpected ')'"),
            b"(" => {
                let inner = self.binary(0, is_needed)?;
                if self.next().ok().is_none_or(|closer| closer != b")") {
                    fail!("syntax error: expecting ')' after {}", curly(&self.words[self.position - 1]));
                }
                inner
            }
            _ => word,
        };
        self.nesting -= 1;
        Ok(value)
    }
}

fn apply(operator: &str, left: Vec<u8>, right: Vec<u8>) -> Result<Vec<u8>> {
    Ok(match (operator, integer(&left).zip(integer(&right))) {
        ("|", _) => [left, right].into_iter().find(|value| !is_null(value)).unwrap_or(text(0)),
        ("&", _) if is_null(&left) || is_null(&right) => text(0),
        ("&", _) => left,
        (":", _) => find_match(&left, &right)?,
        ("+" | "-" | "*" | "/" | "%", None) => fail!("non-integer argument"),
        ("/" | "%", Some((_, divisor))) if divisor.is_zero() => fail!("division by zero"),
        ("+", Some((left, right))) => text(left + right),
        ("-", Some((left, right))) => text(left - right),
        ("*", Some((left, right))) => text(left * right),
        ("/", Some((left, right))) => text(left / right),
        ("%", Some((left, right))) => text(left % right),
        (_, numbers) => {
            let ordering = numbers.map_or_else(|| left.cmp(&right), |(left, right)| left.cmp(&right));
            text(u8::from(operator.contains(['<', '=', '>'][(ordering as i8 + 1) as usize]) != (operator == "!=")))
        }
    })
}

/// The first group's text, or else the length of the match, which must be at the start.
fn find_match(subject: &[u8], pattern: &[u8]) -> Result<Vec<u8>> {
    let (regex, mut captures) =
        (Regex::new(pattern, Syntax::Basic, Flags::default()).map_err(|it| it.to_string())?, Captures::default());
    let is_match = regex.captures_at(subject, 0, &mut captures).map_err(|it| it.to_string())?
        && captures.get(0).is_some_and(|it| it.start == 0);
    let matched = if is_match { captures.text(subject, regex.group_count().min(1)) } else { b"" };
    Ok(if regex.group_count() > 0 { matched.into() } else { text(utf8::count(matched)) })
}
