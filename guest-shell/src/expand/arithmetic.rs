//! Evaluates arithmetic, in wrapping 64-bit integers.

use std::borrow::Cow;

use super::{Buffer, Mode, steps, word};
use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_WORK};
use crate::state::{Key, Options, Shopts, Value};
use crate::syntax::arithmetic::{self, Expression, Operator, SLOT, Target};
use crate::syntax::ast::{Arithmetic, Part, PartKind};
use crate::text::{decimal, show};
use crate::variables;

/// What an expression's tree does not hold.
#[derive(Clone, Copy)]
struct Setting<'a> {
    text: &'a [u8],
    slots: &'a [i64],
}

/// The text of an expression as it is expanded, and the numbers that its expansions gave.
#[derive(Default)]
struct Expanded {
    out: Buffer,
    slots: Vec<i64>,
    needs_parsing: bool,
    open_brackets: usize,
}

impl Expanded {
    /// Takes note of `part`, whose text begins at `start`.
    fn note(&mut self, part: &Part, start: usize) {
        let text = &self.out.text[start..];
        if let PartKind::Literal(_) = part.kind {
            let count = |bracket| text.iter().filter(|&&byte| byte == bracket).count();
            self.open_brackets = (self.open_brackets + count(b'[')).saturating_sub(count(b']'));
        } else if let Some(number) = plain_integer(text) {
            self.slots.push(number);
        } else {
            self.needs_parsing = true;
            // A subscript is expanded again when it is evaluated, and must then give this same text.
            if self.open_brackets > 0 {
                let text = self.out.text.split_off(start);
                self.out.push_escaping(&text, b"[]$`~\\'\"<>");
            }
        }
    }
}

/// A number written the way the shell prints one.
#[inline]
fn plain_integer(text: &[u8]) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if !matches!(digits, [b'1'..=b'9', ..] if digits.len() <= 18) {
        return (text == b"0").then_some(0);
    }
    let magnitude =
        digits.iter().try_fold(0, |total, byte| byte.is_ascii_digit().then(|| total * 10 + i64::from(byte - b'0')))?;
    Some(if digits.len() < text.len() { -magnitude } else { magnitude })
}

#[inline]
pub async fn number(cx: &mut Context, arithmetic: &Arithmetic) -> Flow<i64> {
    let quickly = |cx: &mut Context| match (&arithmetic.compiled, arithmetic.word.as_literal()) {
        (Some(expression), Some((text, _))) => evaluate_node(cx, expression, Setting { text, slots: &[] }, true),
        _ => number_now(cx, arithmetic),
    };
    if !arithmetic.word.runs_commands
        && let Some(number) = steps::attempt(cx, quickly)
    {
        return number;
    }
    Box::pin(number_awaiting(cx, arithmetic)).await
}

async fn number_awaiting(cx: &mut Context, arithmetic: &Arithmetic) -> Flow<i64> {
    let mut expanded = Expanded { out: Buffer::new(Mode::String), ..Expanded::default() };
    for part in &arithmetic.word.parts {
        let start = expanded.out.text.len();
        word::push_parts(cx, std::slice::from_ref(part), false, &mut expanded.out).await?;
        expanded.note(part, start);
    }
    steps::step(cx, |cx| evaluate_expanded(cx, arithmetic, &expanded)).await
}

pub fn number_now(cx: &mut Context, arithmetic: &Arithmetic) -> Flow<i64> {
    if let (Some(expression), Some((text, _))) = (&arithmetic.compiled, arithmetic.word.as_literal()) {
        return value_of(cx, expression, Setting { text, slots: &[] });
    }
    let mut expanded = Expanded::default();
    expanded.out.text = cx.buffers.text();
    for part in &arithmetic.word.parts {
        let start = expanded.out.text.len();
        word::push_part_now(cx, part, false, &mut expanded.out)?;
        expanded.note(part, start);
    }
    let value = evaluate_expanded(cx, arithmetic, &expanded);
    cx.buffers.recycle(expanded.out.text);
    value
}

fn evaluate_expanded(cx: &mut Context, arithmetic: &Arithmetic, expanded: &Expanded) -> Flow<i64> {
    match &arithmetic.compiled {
        Some(expression) if !expanded.needs_parsing => {
            value_of(cx, expression, Setting { text: &expanded.out.text, slots: &expanded.slots })
        }
        _ => evaluate(cx, &expanded.out.text),
    }
}

/// Evaluates text that needs no expansion.
#[inline]
pub fn evaluate(cx: &mut Context, text: &[u8]) -> Flow<i64> {
    match plain_integer(text) {
        Some(number) => Ok(number),
        None if text.is_empty() => Ok(0),
        None => parse_and_evaluate(cx, text),
    }
}

fn parse_and_evaluate(cx: &mut Context, text: &[u8]) -> Flow<i64> {
    match arithmetic::parse(text) {
        Ok(expression) => deeper(cx, |cx| value_of(cx, &expression, Setting { text, slots: &[] })),
        Err(fault) => {
            let last_token = text.trim_ascii_end().len().saturating_sub(1);
            let token = show(&text[last_token.min(text.len() - fault.remaining)..]);
            let hint =
                if token.starts_with('.') { "; the shell has only integers, so use awk for fractions" } else { "" };
            cx.io.fail(format_args!(
                "{}: {} (error token is \"{token}\"){hint}",
                show(text.trim_ascii_start()),
                fault.message
            ))
        }
    }
}

/// Guards work on text that came from a value, which may lead back to itself.
pub fn deeper<T>(cx: &mut Context, work: impl FnOnce(&mut Context) -> Flow<T>) -> Flow<T> {
    if cx.expansion.depth >= MAX_EXPRESSION_DEPTH || guest_kernel::stack::is_low() {
        return cx.io.fail(format_args!("expression recursion level exceeded ({MAX_EXPRESSION_DEPTH})"));
    }
    cx.process.spend(2);
    cx.expansion.work = if cx.expansion.depth == 0 { 0 } else { cx.expansion.work + 1 };
    if cx.expansion.work > MAX_EXPRESSION_WORK {
        return Err(cx.exceeded("expression size", format_args!("{MAX_EXPRESSION_WORK} nested expressions")));
    }
    cx.expansion.depth += 1;
    let result = work(cx);
    cx.expansion.depth -= 1;
    result
}

#[inline]
fn value_of(cx: &mut Context, expression: &Expression, setting: Setting) -> Flow<i64> {
    evaluate_node(cx, expression, setting, false)
}

/// `ends_step` says that nothing follows in the step, so an assignment such as a loop's `i++` is never undone.
fn evaluate_node(cx: &mut Context, expression: &Expression, setting: Setting, ends_step: bool) -> Flow<i64> {
    Ok(match expression {
        Expression::Number(number) => *number,
        Expression::Slot(index) => setting.slots.get(*index).copied().unwrap_or(0),
        Expression::Variable(target) => {
            let key = target_key(cx, target, setting)?;
            load(cx, &target.name, key)?
        }
        Expression::Unary(sign, operand) => match (sign, value_of(cx, operand, setting)?) {
            (b'-', value) => value.wrapping_neg(),
            (b'!', value) => i64::from(value == 0),
            (b'~', value) => !value,
            (_, value) => value,
        },
        Expression::Chain(first, rest) => {
            let mut left = value_of(cx, first, setting)?;
            for (operator, right) in rest {
                left = match operator {
                    Operator::And if left == 0 => 0,
                    Operator::Or if left != 0 => 1,
                    _ => {
                        let right = value_of(cx, right, setting)?;
                        apply(cx, left, *operator, right, setting)?
                    }
                };
            }
            left
        }
        Expression::Choice(operands) => {
            let chosen = if value_of(cx, &operands[0], setting)? != 0 { 1 } else { 2 };
            value_of(cx, &operands[chosen], setting)?
        }
        Expression::Assign(target, None, right) => {
            let (value, key) = (value_of(cx, right, setting)?, target_key(cx, target, setting)?);
            store(cx, &target.name, key, value, ends_step)?
        }
        Expression::Assign(target, Some(operator), right) => {
            let key = target_key(cx, target, setting)?;
            let (left, right) = (load(cx, &target.name, key.clone())?, value_of(cx, right, setting)?);
            let value = apply(cx, left, *operator, right, setting)?;
            store(cx, &target.name, key, value, ends_step)?
        }
        Expression::Step { target, by, gives_old_value } => {
            let key = target_key(cx, target, setting)?;
            let old = load(cx, &target.name, key.clone())?;
            let new = store(cx, &target.name, key, old.wrapping_add(*by), ends_step)?;
            if *gives_old_value { old } else { new }
        }
    })
}

#[inline]
fn target_key(cx: &mut Context, target: &Target, setting: Setting) -> Flow<Option<Key>> {
    let Some(index) = &target.index else { return Ok(None) };
    if index.text.is_empty() || matches!(*index.text, [b'@' | b'*']) && !variables::is_associative(cx, &target.name) {
        // No array has this key: reading it complains and gives 0, and writing it fails.
        return Ok(Some(Key::Name(Vec::new())));
    }
    let associative = variables::is_associative(cx, &target.name);
    if let (false, Some(expression)) = (associative, &index.expression) {
        return Ok(Some(Key::Index(value_of(cx, expression, setting).map_err(Unwind::past_builtins)?)));
    }
    let mut text = with_slots_filled(&index.text, setting.slots.get(index.first_slot..).unwrap_or_default());
    if text.iter().any(|byte| b"$`\\'\"".contains(byte))
        && !(associative && cx.io.builtin() == Some("let") && cx.shopt(Shopts::ASSOC_EXPAND_ONCE))
    {
        text = word::unparsed(cx, &text, false)?.into();
    }
    Ok(Some(if associative {
        Key::Name(text.into_owned())
    } else {
        Key::Index(evaluate(cx, &text).map_err(Unwind::past_builtins)?)
    }))
}

#[inline]
fn load(cx: &mut Context, name: &[u8], key: Option<Key>) -> Flow<i64> {
    let Some(key) = key else {
        return match variables::text_of(cx, name)? {
            Some(text) => evaluate(cx, &text),
            None if cx.option(Options::NOUNSET) => word::unbound(cx, name),
            None => Ok(0),
        };
    };
    match variables::element_of(cx, name, key)? {
        Some(text) => evaluate(cx, &text),
        None if cx.option(Options::NOUNSET)
            && variables::get(cx, name)?.is_none_or(|array| matches!(array.value, Value::Unset)) =>
        {
            word::unbound(cx, name)
        }
        None => Ok(0),
    }
}

fn store(cx: &mut Context, name: &[u8], key: Option<Key>, value: i64, ends_step: bool) -> Flow<i64> {
    if !ends_step {
        steps::note_write(cx, name, key.as_ref());
    }
    let mut digits = itoa::Buffer::new();
    match key {
        Some(key) => variables::assign_element(cx, name, key, digits.format(value).as_bytes(), false)?,
        None => variables::set(cx, name, digits.format(value).as_bytes())?,
    }
    Ok(value)
}

#[inline]
fn apply(cx: &mut Context, left: i64, operator: Operator, right: i64, setting: Setting) -> Flow<i64> {
    let mut refuse =
        |why| cx.io.fail(format_args!("{}: {why} (error token is \"{right}\")", show(setting.text.trim_ascii_start())));
    Ok(match operator {
        Operator::Divide | Operator::Remainder if right == 0 => return refuse("division by 0"),
        Operator::Power if right < 0 => return refuse("exponent less than 0"),
        Operator::Comma => right,
        Operator::Or | Operator::And => i64::from(right != 0),
        Operator::BitOr => left | right,
        Operator::BitXor => left ^ right,
        Operator::BitAnd => left & right,
        Operator::Equal => i64::from(left == right),
        Operator::NotEqual => i64::from(left != right),
        Operator::Less => i64::from(left < right),
        Operator::LessOrEqual => i64::from(left <= right),
        Operator::Greater => i64::from(left > right),
        Operator::GreaterOrEqual => i64::from(left >= right),
        Operator::ShiftLeft => left.wrapping_shl(right as u32),
        Operator::ShiftRight => left.wrapping_shr(right as u32),
        Operator::Add => left.wrapping_add(right),
        Operator::Subtract => left.wrapping_sub(right),
        Operator::Multiply => left.wrapping_mul(right),
        Operator::Divide => left.wrapping_div(right),
        Operator::Remainder => left.wrapping_rem(right),
        Operator::Power => {
            let per_high_unit = left.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
            left.wrapping_pow(right as u32).wrapping_mul(per_high_unit.wrapping_pow((right >> 32) as u32))
        }
    })
}

fn with_slots_filled<'a>(text: &'a [u8], slots: &[i64]) -> Cow<'a, [u8]> {
    if !text.contains(&SLOT) {
        return text.into();
    }
    let fillings = slots.iter().map(|&number| decimal(number)).take(memchr::memchr_iter(SLOT, text).count());
    let pieces = text.split(|&byte| byte == SLOT).zip(fillings.chain([Vec::new()]));
    pieces.flat_map(|(piece, filling)| [piece, &filling].concat()).collect()
}
