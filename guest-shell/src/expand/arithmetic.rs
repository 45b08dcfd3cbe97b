//! Evaluates arithmetic, in wrapping 64-bit integers.

use std::borrow::Cow;

use super::{Buffer, Mode};
use crate::interpreter::{Flow, Interpreter, Unwind, decimal, show};
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_WORK};
use crate::state::{Key, Options, Shopts};
use crate::syntax::arithmetic::{self, Expression, Operator, SLOT, Target};
use crate::syntax::ast::{Arithmetic, Part, PartKind};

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

impl Interpreter {
    #[inline]
    pub async fn arithmetic(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        if arithmetic.word.runs_commands {
            Box::pin(self.arithmetic_awaiting(arithmetic)).await
        } else {
            self.arithmetic_now(arithmetic)
        }
    }

    async fn arithmetic_awaiting(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        let mut expanded = Expanded { out: Buffer::new(Mode::String), ..Expanded::default() };
        for part in &arithmetic.word.parts {
            let start = expanded.out.text.len();
            self.parts(std::slice::from_ref(part), false, &mut expanded.out).await?;
            expanded.note(part, start);
        }
        self.evaluate_expanded(arithmetic, &expanded)
    }

    pub fn arithmetic_now(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        if let (Some(expression), Some((text, _))) = (&arithmetic.compiled, arithmetic.word.as_literal()) {
            return self.value(expression, Setting { text, slots: &[] });
        }
        let mut expanded = Expanded::default();
        expanded.out.text = self.spare_texts.pop().unwrap_or_default();
        for part in &arithmetic.word.parts {
            let start = expanded.out.text.len();
            self.part_now(part, false, &mut expanded.out)?;
            expanded.note(part, start);
        }
        let value = self.evaluate_expanded(arithmetic, &expanded);
        self.recycle(expanded.out.text);
        value
    }

    fn evaluate_expanded(&mut self, arithmetic: &Arithmetic, expanded: &Expanded) -> Flow<i64> {
        match &arithmetic.compiled {
            Some(expression) if !expanded.needs_parsing => {
                self.value(expression, Setting { text: &expanded.out.text, slots: &expanded.slots })
            }
            _ => self.evaluate(&expanded.out.text),
        }
    }

    /// Evaluates text that needs no expansion.
    #[inline]
    pub fn evaluate(&mut self, text: &[u8]) -> Flow<i64> {
        match plain_integer(text) {
            Some(number) => Ok(number),
            None if text.is_empty() => Ok(0),
            None => self.parse_and_evaluate(text),
        }
    }

    fn parse_and_evaluate(&mut self, text: &[u8]) -> Flow<i64> {
        match arithmetic::parse(text) {
            Ok(expression) => self.deeper(|shell| shell.value(&expression, Setting { text, slots: &[] })),
            Err(fault) => {
                let last_token = text.trim_ascii_end().len().saturating_sub(1);
                let token = show(&text[last_token.min(text.len() - fault.remaining)..]);
                let hint =
                    if token.starts_with('.') { "; the shell has only integers, so use awk for fractions" } else { "" };
                self.fail(format_args!(
                    "{}: {} (error token is \"{token}\"){hint}",
                    show(text.trim_ascii_start()),
                    fault.message
                ))
            }
        }
    }

    /// Guards work on text that came from a value, which may lead back to itself.
    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.expression_depth >= MAX_EXPRESSION_DEPTH || guest_kernel::stack::is_low() {
            return self.fail(format_args!("expression recursion level exceeded ({MAX_EXPRESSION_DEPTH})"));
        }
        self.process.spend(2);
        self.expression_work = if self.expression_depth == 0 { 0 } else { self.expression_work + 1 };
        if self.expression_work > MAX_EXPRESSION_WORK {
            return Err(self.exceeded("expression size", format_args!("{MAX_EXPRESSION_WORK} nested expressions")));
        }
        self.expression_depth += 1;
        let result = work(self);
        self.expression_depth -= 1;
        result
    }

    fn value(&mut self, expression: &Expression, setting: Setting) -> Flow<i64> {
        Ok(match expression {
            Expression::Number(number) => *number,
            Expression::Slot(index) => setting.slots.get(*index).copied().unwrap_or(0),
            Expression::Variable(target) => {
                let key = self.target_key(target, setting)?;
                self.load(&target.name, key)?
            }
            Expression::Unary(sign, operand) => match (sign, self.value(operand, setting)?) {
                (b'-', value) => value.wrapping_neg(),
                (b'!', value) => i64::from(value == 0),
                (b'~', value) => !value,
                (_, value) => value,
            },
            Expression::Chain(first, rest) => {
                let mut left = self.value(first, setting)?;
                for (operator, right) in rest {
                    left = match operator {
                        Operator::And if left == 0 => 0,
                        Operator::Or if left != 0 => 1,
                        _ => {
                            let right = self.value(right, setting)?;
                            self.apply(left, *operator, right, setting)?
                        }
                    };
                }
                left
            }
            Expression::Choice(operands) => {
                let chosen = if self.value(&operands[0], setting)? != 0 { 1 } else { 2 };
                self.value(&operands[chosen], setting)?
            }
            Expression::Assign(target, None, right) => {
                let (value, key) = (self.value(right, setting)?, self.target_key(target, setting)?);
                self.store(&target.name, key, value)?
            }
            Expression::Assign(target, Some(operator), right) => {
                let key = self.target_key(target, setting)?;
                let (left, right) = (self.load(&target.name, key.clone())?, self.value(right, setting)?);
                let value = self.apply(left, *operator, right, setting)?;
                self.store(&target.name, key, value)?
            }
            Expression::Step { target, by, gives_old_value } => {
                let key = self.target_key(target, setting)?;
                let old = self.load(&target.name, key.clone())?;
                let new = self.store(&target.name, key, old.wrapping_add(*by))?;
                if *gives_old_value { old } else { new }
            }
        })
    }

    #[inline]
    fn target_key(&mut self, target: &Target, setting: Setting) -> Flow<Option<Key>> {
        let Some(index) = &target.index else { return Ok(None) };
        if index.text.is_empty() || matches!(*index.text, [b'@' | b'*']) && !self.is_associative(&target.name) {
            // No array has this key: reading it complains and gives 0, and writing it fails.
            return Ok(Some(Key::Name(Vec::new())));
        }
        let associative = self.is_associative(&target.name);
        if let (false, Some(expression)) = (associative, &index.expression) {
            return Ok(Some(Key::Index(self.value(expression, setting).map_err(Unwind::past_builtins)?)));
        }
        let mut text = with_slots_filled(&index.text, setting.slots.get(index.first_slot..).unwrap_or_default());
        if text.iter().any(|byte| b"$`\\'\"".contains(byte))
            && !(associative && self.builtin == Some("let") && self.shopt(Shopts::ASSOC_EXPAND_ONCE))
        {
            text = self.expand_text(&text, false)?.into();
        }
        Ok(Some(if associative {
            Key::Name(text.into_owned())
        } else {
            Key::Index(self.evaluate(&text).map_err(Unwind::past_builtins)?)
        }))
    }

    #[inline]
    fn load(&mut self, name: &[u8], key: Option<Key>) -> Flow<i64> {
        let Some(key) = key else {
            return match self.text_of(name)? {
                Some(text) => self.evaluate(&text),
                None if self.option(Options::NOUNSET) => self.unbound(name),
                None => Ok(0),
            };
        };
        match self.element_of(name, key)? {
            Some(text) => self.evaluate(&text),
            None if self.option(Options::NOUNSET)
                && self.lookup(name)?.is_none_or(|array| matches!(array.value, crate::state::Value::Unset)) =>
            {
                self.unbound(name)
            }
            None => Ok(0),
        }
    }

    fn store(&mut self, name: &[u8], key: Option<Key>, value: i64) -> Flow<i64> {
        let mut digits = itoa::Buffer::new();
        match key {
            Some(key) => self.assign_element(name, key, digits.format(value).as_bytes(), false)?,
            None => self.set(name, digits.format(value).as_bytes())?,
        }
        Ok(value)
    }

    #[inline]
    fn apply(&mut self, left: i64, operator: Operator, right: i64, setting: Setting) -> Flow<i64> {
        let mut refuse = |why| {
            self.fail(format_args!("{}: {why} (error token is \"{right}\")", show(setting.text.trim_ascii_start())))
        };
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
}

fn with_slots_filled<'a>(text: &'a [u8], slots: &[i64]) -> Cow<'a, [u8]> {
    if !text.contains(&SLOT) {
        return text.into();
    }
    let fillings = slots.iter().map(|&number| decimal(number)).take(memchr::memchr_iter(SLOT, text).count());
    let pieces = text.split(|&byte| byte == SLOT).zip(fillings.chain([Vec::new()]));
    pieces.flat_map(|(piece, filling)| [piece, &filling].concat()).collect()
}
