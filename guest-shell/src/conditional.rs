//! `[[ ... ]]`, and the tests that it shares with `test`.

use std::cmp::Ordering;

use guest_kernel::{Access, Kind, Metadata, USER_ID};
use guest_regex::{Captures, Flags, Regex, Syntax};
use guest_text::glob;

use crate::context::Context;
use crate::expand::Mode;
use crate::flow::{Boxed, Flow, Unwind};
use crate::state::{Attributes, Key, Options, Shopts, Value};
use crate::syntax::ast::{Comparison, Condition, ParameterName, Word};
use crate::syntax::tokens::is_name;
use crate::text::{parse_integer, show};
use crate::variables::Selector;
use crate::{expand, trace, variables};

impl Comparison {
    pub(crate) fn is_numeric(self) -> bool {
        matches!(
            self,
            Self::Equal | Self::NotEqual | Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual
        )
    }

    pub(crate) fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Different | Self::NotEqual => ordering.is_ne(),
            Self::Before | Self::Less | Self::Older => ordering.is_lt(),
            Self::After | Self::Greater | Self::Newer => ordering.is_gt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::GreaterOrEqual => ordering.is_ge(),
            Self::Same { .. } | Self::Equal | Self::Regex | Self::SameFile => ordering.is_eq(),
        }
    }
}

/// `negated` says that a `!` stands right before it, which only `set -x` needs to know.
pub async fn test(cx: &mut Context, condition: &Condition, negated: bool) -> Flow {
    match condition {
        Condition::Unary(letter, word) => {
            let operand = expand::string(cx, word).await?;
            trace_condition(cx, negated, &[&[b'-', *letter], &operand]).await;
            // A key that has been expanded here is not expanded again.
            if *letter == b'v'
                && word.parts.len() > 1
                && word.source.contains(&b'[')
                && let Some((name, key)) = variables::literal_element(cx, &operand)
            {
                let found = variables::get(cx, name)?.is_some_and(|array| array.value.element(&key).is_some());
                if found || operand.iter().any(|byte| b"$`".contains(byte)) {
                    return Ok(u8::from(!found));
                }
            }
            Ok(u8::from(!expand::step(cx, |cx| test_unary(cx, *letter, &operand)).await?))
        }
        Condition::Binary(left, comparison, right) => {
            let left = expand::string(cx, left).await?;
            let outcome = test_words(cx, &left, *comparison, right, negated).await;
            cx.buffers.recycle(left);
            outcome
        }
        Condition::Not(inner) => Ok(u8::from(test_inner(cx, inner, true).await? == 0)),
        Condition::Parenthesised(inner) => test_inner(cx, inner, false).await,
        Condition::All(operands) | Condition::Any(operands) => {
            let mut status = 0;
            for operand in operands {
                status = test_inner(cx, operand, false).await?;
                if (status == 0) == matches!(condition, Condition::Any(_)) {
                    break;
                }
            }
            Ok(status)
        }
    }
}

fn test_inner<'a>(cx: &'a mut Context, condition: &'a Condition, negated: bool) -> Boxed<'a> {
    Box::pin(test(cx, condition, negated))
}

async fn test_words(cx: &mut Context, left: &[u8], comparison: Comparison, right: &Word, negated: bool) -> Flow {
    let options = glob::Options { extglob: true, ..expand::match_options(cx) };
    let mode = match comparison {
        Comparison::Same { .. } | Comparison::Different if !cx.option(Options::XTRACE) => {
            return Ok(u8::from(
                expand::word_matches(cx, right, options, left).await? != (comparison != Comparison::Different),
            ));
        }
        Comparison::Same { .. } | Comparison::Different => Mode::Pattern,
        Comparison::Regex => Mode::Regex,
        _ => Mode::String,
    };
    let right = expand::in_mode(cx, right, mode).await?;
    trace_condition(cx, negated, &[left, comparison.spelling().as_bytes(), &right]).await;
    let holds = match mode {
        Mode::Regex => return test_regex(cx, left, &right),
        Mode::Pattern => {
            expand::compile_pattern(cx, &right, options).matches(left) == (comparison != Comparison::Different)
        }
        _ if comparison.is_numeric() => {
            let compare = |cx: &mut Context| Ok(expand::evaluate(cx, left)?.cmp(&expand::evaluate(cx, &right)?));
            match expand::step(cx, compare).await {
                Err(Unwind::Abort) => false,
                ordering => comparison.accepts(ordering?),
            }
        }
        _ => test_binary(cx, left, comparison, &right),
    };
    Ok(u8::from(!holds))
}

fn test_regex(cx: &mut Context, text: &[u8], pattern: &[u8]) -> Flow {
    let flags = Flags {
        ignore_case: cx.shopt(Shopts::NOCASEMATCH),
        bytes: cx.state.variables.has_byte_locale(),
        ..Flags::default()
    };
    // The regex layer is as lenient as grep about a repetition with nothing before it; `regcomp` is not.
    let regex = Regex::cached(pattern, Syntax::Extended, flags)
        .ok()
        .filter(|_| !matches!(pattern, [b'*' | b'+' | b'?' | b'{', ..]));
    let Some(regex) = regex else { return Ok(2) };
    let mut captures = Captures::default();
    cx.process.spend(10 + (text.len() / 16) as u32 + guest_regex::take_work());
    let matched = regex.captures_at(text, 0, &mut captures).or_else(|error| cx.io.fail(error.message()))?;
    let groups = (0..=regex.group_count()).filter(|_| matched).map(|group| captures.text(text, group).to_vec());
    // bash sets the global one, even behind a local.
    let variables = &mut cx.state.variables;
    let locals = variables.set_aside(b"BASH_REMATCH", 0);
    variables.define(b"BASH_REMATCH", Value::list(groups), Attributes::INDEXED);
    variables.put_back(b"BASH_REMATCH", locals);
    Ok(u8::from(!matched))
}

/// Compares strings or files.
pub fn test_binary(cx: &Context, left: &[u8], comparison: Comparison, right: &[u8]) -> bool {
    let modified = |path| cx.process.stat(path).ok().map(|file| file.modified);
    let inode = |path| cx.process.stat(path).ok().map(|file| file.inode);
    match comparison {
        Comparison::Newer | Comparison::Older => comparison.accepts(modified(left).cmp(&modified(right))),
        Comparison::SameFile => inode(left).is_some() && inode(left) == inode(right),
        _ => comparison.accepts(left.cmp(right)),
    }
}

pub fn test_unary(cx: &mut Context, letter: u8, operand: &[u8]) -> Flow<bool> {
    Ok(match letter {
        b'n' => !operand.is_empty(),
        b'z' => operand.is_empty(),
        b't' => false,
        b'o' => Options::find(operand).is_some_and(|option| cx.option(option)),
        b'v' => is_set(cx, operand)?,
        b'R' => cx
            .state
            .variables
            .get(operand)
            .is_some_and(|variable| variable.has(Attributes::REFERENCE) && variable.value.count() > 0),
        b'h' | b'L' => cx.process.lstat(operand).is_ok_and(|file| file.is_symlink()),
        _ => cx.process.stat(operand).is_ok_and(|file| test_file(letter, &file)),
    })
}

fn is_set(cx: &mut Context, reference: &[u8]) -> Flow<bool> {
    if is_name(reference) {
        return Ok(variables::text_of(cx, reference)?.is_some());
    }
    if let Some(number) = parse_integer(reference) {
        return Ok(usize::try_from(number).is_ok_and(|number| number <= cx.run.positional.len()));
    }
    let Some((ParameterName::Variable(name), selector)) = variables::parse_reference(cx, reference)? else {
        return Ok(false);
    };
    Ok(match selector {
        Selector::One(key) => variables::element_of(cx, &name, key)?.is_some(),
        Selector::All { joined } if variables::is_associative(cx, &name) => {
            variables::element_of(cx, &name, Key::Name(vec![if joined { b'*' } else { b'@' }]))?.is_some()
        }
        _ => variables::get(cx, &name)?.is_some_and(|variable| variable.value.count() > 0),
    })
}

#[inline]
async fn trace_condition(cx: &mut Context, negated: bool, pieces: &[&[u8]]) {
    if cx.option(Options::XTRACE) {
        let pieces: Vec<_> =
            pieces.iter().map(|piece| if piece.is_empty() { "''".into() } else { show(piece) }).collect();
        trace::line(cx, format!("[[ {}{} ]]", if negated { "! " } else { "" }, pieces.join(" ")).as_bytes()).await;
    }
}

fn test_file(letter: u8, file: &Metadata) -> bool {
    match letter {
        b'a' | b'e' => true,
        b'c' => matches!(file.kind, Kind::Device(_)),
        b'd' => file.is_dir(),
        b'f' => file.is_file(),
        b'p' => file.kind == Kind::Fifo,
        b's' => file.size > 0,
        b'r' => file.allows(Access::READ),
        b'w' => file.allows(Access::WRITE),
        b'x' => file.allows(Access::EXECUTE),
        b'u' => file.mode & 0o4000 != 0,
        b'g' => file.mode & 0o2000 != 0,
        b'k' => file.mode & 0o1000 != 0,
        b'O' | b'G' => file.owner == USER_ID,
        b'N' => file.modified > file.accessed,
        _ => false,
    }
}
