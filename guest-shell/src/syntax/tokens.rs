//! The smallest pieces of the grammar, as nom parsers.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_till1, take_while, take_while_m_n, take_while1};
use nom::character::complete::{char, digit1, none_of, one_of, u32 as decimal};
use nom::combinator::{eof, map, opt, peek, recognize, success, value, verify};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::ast::{ArmEnding, Connector, Descriptor, ParameterName, Place, RedirectOperator, Test};

pub type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

pub const RESERVED_WORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do", "done", "in",
    "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn is_name(text: &[u8]) -> bool {
    matches!(name(text), Ok(([], _)))
}

/// Whether `text` could stand before the `=` of an assignment.
pub fn is_assignable(text: &[u8]) -> bool {
    matches!(name(text), Ok(([] | [b'+'] | [b'[', .., b']'] | [b'[', .., b']', b'+'], _)))
}

/// Whether an unquoted `byte` ends a word.
pub fn is_metacharacter(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

/// The letter of a unary operator of `test`, such as `-f`.
pub fn unary_test(text: &[u8]) -> Option<u8> {
    match text {
        [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter) => Some(*letter),
        _ => None,
    }
}

pub fn name(input: &[u8]) -> Parsed<'_, &[u8]> {
    verify(take_while1(is_name_byte), |name: &[u8]| !name[0].is_ascii_digit()).parse(input)
}

/// Spaces, escaped line ends and a comment.
pub fn blanks(input: &[u8]) -> Parsed<'_, ()> {
    let spaces = many0_count(alt((take_while1(|byte| byte == b' ' || byte == b'\t'), tag("\\\n"))));
    value((), (spaces, opt((char('#'), take_till(|byte| byte == b'\n'))))).parse(input)
}

/// A whole word with no quotes or expansions, as reserved words and aliases must be.
pub fn bare_word(input: &[u8]) -> Parsed<'_, &[u8]> {
    let text = take_till1(|byte| is_metacharacter(byte) || matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`'));
    let end = (many0_count(tag("\\\n")), alt((value(' ', eof), one_of(" \t\n;&|()<>"))));
    terminated(text, peek(end)).parse(input)
}

/// The start of a token that an escaped line end cuts in two.
pub fn split_token(input: &[u8]) -> Parsed<'_, &[u8]> {
    let start = take_while_m_n(1, 64, |byte| is_name_byte(byte) || b"&|;<>$([]{!=".contains(&byte));
    terminated(start, (tag("\\\n"), none_of(" \t"))).parse(input)
}

/// The next token, for an error message.
pub fn any_token(input: &[u8]) -> Parsed<'_, &[u8]> {
    let pairs = alt((tag(";;&"), tag(";;"), tag(";&"), tag("&&"), tag("||"), tag("|&"), tag("<<"), tag(">>")));
    alt((pairs, recognize(one_of(";&|()<>")), value(&b"newline"[..], char('\n')), take_till1(is_metacharacter)))
        .parse(input)
}

pub fn connector(input: &[u8]) -> Parsed<'_, Connector> {
    alt((value(Connector::And, tag("&&")), value(Connector::Or, tag("||")))).parse(input)
}

pub fn arm_ending(input: &[u8]) -> Parsed<'_, ArmEnding> {
    alt((
        value(ArmEnding::KeepTesting, tag(";;&")),
        value(ArmEnding::Stop, tag(";;")),
        value(ArmEnding::FallThrough, tag(";&")),
    ))
    .parse(input)
}

/// `=` or `+=`; true for the second.
pub fn assignment_operator(input: &[u8]) -> Parsed<'_, bool> {
    alt((value(false, char('=')), value(true, tag("+=")))).parse(input)
}

/// The `()` of a function definition.
pub fn empty_parentheses(input: &[u8]) -> Parsed<'_, ()> {
    delimited(char('('), blanks, char(')')).parse(input)
}

#[derive(Clone, Copy)]
pub enum RedirectToken {
    Operator(RedirectOperator),
    HereDocument { strip_tabs: bool },
}

pub fn redirection(input: &[u8]) -> Parsed<'_, (Descriptor, RedirectToken)> {
    let number = map(verify(decimal, |&number| i32::try_from(number).is_ok()), Descriptor::Number);
    let element = recognize((name, opt((char('['), take_till1(|byte| byte == b']' || byte == b'\n'), char(']')))));
    let variable = map(delimited(char('{'), element, char('}')), |name: &[u8]| Descriptor::Variable(name.into()));
    let descriptor = opt(terminated(alt((number, variable)), peek(one_of("<>"))));
    (map(descriptor, |descriptor| descriptor.unwrap_or(Descriptor::Default)), redirect_token).parse(input)
}

fn redirect_token(input: &[u8]) -> Parsed<'_, RedirectToken> {
    match input {
        [b'<' | b'>', b'(', ..] => Err(nom::Err::Error(())),
        [b'<', b'<', rest @ ..] if !rest.starts_with(b"<") => {
            map(opt(char('-')), |dash| RedirectToken::HereDocument { strip_tabs: dash.is_some() }).parse(rest)
        }
        [b'<' | b'>' | b'&', ..] => RedirectOperator::SPELLINGS
            .iter()
            .find_map(|&(text, operator)| {
                Some((input.strip_prefix(text.as_bytes())?, RedirectToken::Operator(operator)))
            })
            .ok_or(nom::Err::Error(())),
        _ => Err(nom::Err::Error(())),
    }
}

pub fn single_quoted(input: &[u8]) -> Parsed<'_, &[u8]> {
    delimited(char('\''), take_till(|byte| byte == b'\''), char('\'')).parse(input)
}

/// The text between two `quote`s, where a backslash protects the next byte.
pub fn escaped_between<'a>(quote: u8) -> impl Parser<&'a [u8], Output = &'a [u8], Error = ()> {
    let escape = recognize((char('\\'), nom::bytes::complete::take(1_usize)));
    let inside = recognize(many0_count(alt((take_till1(move |byte| byte == quote || byte == b'\\'), escape))));
    delimited(char(char::from(quote)), inside, char(char::from(quote)))
}

pub fn tilde_prefix(input: &[u8]) -> Parsed<'_, &[u8]> {
    preceded(char('~'), take_while(|byte| is_name_byte(byte) || matches!(byte, b'+' | b'-' | b'.'))).parse(input)
}

fn special_parameter(input: &[u8]) -> Parsed<'_, ParameterName> {
    map(one_of("@*#?-$!"), |sign| ParameterName::Special(sign as u8)).parse(input)
}

fn variable_name(input: &[u8]) -> Parsed<'_, ParameterName> {
    map(name, |name| ParameterName::Variable(name.into())).parse(input)
}

/// The name after a `$` with no brace.
pub fn short_parameter(input: &[u8]) -> Parsed<'_, ParameterName> {
    let digit = map(one_of("0123456789"), |digit| ParameterName::Positional(usize::from(digit as u8 - b'0')));
    alt((variable_name, digit, special_parameter)).parse(input)
}

/// The name inside `${...}`.
pub fn braced_parameter(input: &[u8]) -> Parsed<'_, ParameterName> {
    let number =
        |digits: &[u8]| digits.iter().fold(0_usize, |n, d| n.saturating_mul(10).saturating_add(usize::from(d - b'0')));
    alt((variable_name, map(map(digit1, number), ParameterName::Positional), special_parameter)).parse(input)
}

/// `-`, `=`, `?` or `+`, and whether a colon came first.
pub fn test_operator(input: &[u8]) -> Parsed<'_, (bool, Test)> {
    let test = alt((
        value(Test::Default, char('-')),
        value(Test::Assign, char('=')),
        value(Test::Require, char('?')),
        value(Test::Alternative, char('+')),
    ));
    (map(opt(char(':')), |colon| colon.is_some()), test).parse(input)
}

/// One of `#%^,~`, and whether it is doubled.
pub fn pattern_operator(input: &[u8]) -> Parsed<'_, (u8, bool)> {
    let (input, sign) = one_of("#%^,~").parse(input)?;
    map(opt(char(sign)), |second| (sign as u8, second.is_some())).parse(input)
}

pub fn replace_operator(input: &[u8]) -> Parsed<'_, Place> {
    let place = alt((
        value(Place::All, char('/')),
        value(Place::Start, char('#')),
        value(Place::End, char('%')),
        success(Place::First),
    ));
    preceded(char('/'), place).parse(input)
}
