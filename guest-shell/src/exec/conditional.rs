//! `[[ ... ]]`, and the tests that it shares with `test`.

use std::cmp::Ordering;

use guest_kernel::{Access, Kind, Metadata, USER_ID};
use guest_regex::{Captures, Flags, Regex, Syntax};
use guest_text::glob;

use crate::expand::Mode;
use crate::interpreter::{Boxed, Flow, Interpreter, Unwind, parse_integer, show};
use crate::state::{Attributes, Key, Options, Selector, Shopts, Value};
use crate::syntax::ast::{Comparison, Condition, ParameterName, Word};
use crate::syntax::tokens::is_name;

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

impl Interpreter {
    /// `negated` says that a `!` stands right before it, which only `set -x` needs to know.
    pub(super) async fn test_condition(&mut self, condition: &Condition, negated: bool) -> Flow {
        match condition {
            Condition::Unary(letter, word) => {
                let operand = self.string(word).await?;
                self.trace_condition(negated, &[&[b'-', *letter], &operand]).await;
                // A key that has been expanded here is not expanded again.
                if *letter == b'v'
                    && word.parts.len() > 1
                    && word.source.contains(&b'[')
                    && let Some((name, key)) = self.literal_element(&operand)
                {
                    let found = self.lookup(name)?.is_some_and(|array| array.value.element(&key).is_some());
                    if found || operand.iter().any(|byte| b"$`".contains(byte)) {
                        return Ok(u8::from(!found));
                    }
                }
                Ok(u8::from(!self.test_unary(*letter, &operand)?))
            }
            Condition::Binary(left, comparison, right) => {
                let left = self.string(left).await?;
                let outcome = self.test_words(&left, *comparison, right, negated).await;
                self.recycle(left);
                outcome
            }
            Condition::Not(inner) => Ok(u8::from(self.test_inner(inner, true).await? == 0)),
            Condition::Parenthesised(inner) => self.test_inner(inner, false).await,
            Condition::All(operands) | Condition::Any(operands) => {
                let mut status = 0;
                for operand in operands {
                    status = self.test_inner(operand, false).await?;
                    if (status == 0) == matches!(condition, Condition::Any(_)) {
                        break;
                    }
                }
                Ok(status)
            }
        }
    }

    fn test_inner<'a>(&'a mut self, condition: &'a Condition, negated: bool) -> Boxed<'a> {
        Box::pin(self.test_condition(condition, negated))
    }

    async fn test_words(&mut self, left: &[u8], comparison: Comparison, right: &Word, negated: bool) -> Flow {
        let options = glob::Options { extglob: true, ..self.match_options() };
        let mode = match comparison {
            Comparison::Same { .. } | Comparison::Different if !self.option(Options::XTRACE) => {
                return Ok(u8::from(
                    self.word_matches(right, options, left).await? != (comparison != Comparison::Different),
                ));
            }
            Comparison::Same { .. } | Comparison::Different => Mode::Pattern,
            Comparison::Regex => Mode::Regex,
            _ => Mode::String,
        };
        let right = self.expand(right, mode).await?;
        self.trace_condition(negated, &[left, comparison.spelling().as_bytes(), &right]).await;
        let holds = match mode {
            Mode::Regex => return self.test_regex(left, &right),
            Mode::Pattern => {
                self.compile_pattern(&right, options).matches(left) == (comparison != Comparison::Different)
            }
            _ if comparison.is_numeric() => {
                match self.evaluate(left).and_then(|left| Ok(left.cmp(&self.evaluate(&right)?))) {
                    Err(Unwind::Abort) => false,
                    ordering => comparison.accepts(ordering?),
                }
            }
            _ => self.test_binary(left, comparison, &right),
        };
        Ok(u8::from(!holds))
    }

    fn test_regex(&mut self, text: &[u8], pattern: &[u8]) -> Flow {
        let flags = Flags {
            ignore_case: self.shopt(Shopts::NOCASEMATCH),
            bytes: self.state.variables.has_byte_locale(),
            ..Flags::default()
        };
        // The regex layer is as lenient as grep about a repetition with nothing before it; `regcomp` is not.
        let regex = Regex::cached(pattern, Syntax::Extended, flags)
            .ok()
            .filter(|_| !matches!(pattern, [b'*' | b'+' | b'?' | b'{', ..]));
        let Some(regex) = regex else { return Ok(2) };
        let mut captures = Captures::default();
        self.process.spend(10 + (text.len() / 16) as u32 + guest_regex::take_work());
        let matched = regex.captures_at(text, 0, &mut captures).or_else(|error| self.fail(error.message()))?;
        let groups = (0..=regex.group_count()).filter(|_| matched).map(|group| captures.text(text, group).to_vec());
        // bash sets the global one, even behind a local.
        let variables = &mut self.state.variables;
        let locals = variables.set_aside(b"BASH_REMATCH", 0);
        variables.define(b"BASH_REMATCH", Value::list(groups), Attributes::INDEXED);
        variables.put_back(b"BASH_REMATCH", locals);
        Ok(u8::from(!matched))
    }

    /// Compares strings or files.
    pub fn test_binary(&self, left: &[u8], comparison: Comparison, right: &[u8]) -> bool {
        let modified = |path| self.process.stat(path).ok().map(|file| file.modified);
        let inode = |path| self.process.stat(path).ok().map(|file| file.inode);
        match comparison {
            Comparison::Newer | Comparison::Older => comparison.accepts(modified(left).cmp(&modified(right))),
            Comparison::SameFile => inode(left).is_some() && inode(left) == inode(right),
            _ => comparison.accepts(left.cmp(right)),
        }
    }

    pub fn test_unary(&mut self, letter: u8, operand: &[u8]) -> Flow<bool> {
        Ok(match letter {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            b't' => false,
            b'o' => Options::find(operand).is_some_and(|option| self.option(option)),
            b'v' => self.is_set(operand)?,
            b'R' => self
                .state
                .variables
                .get(operand)
                .is_some_and(|variable| variable.has(Attributes::REFERENCE) && variable.value.count() > 0),
            b'h' | b'L' => self.process.lstat(operand).is_ok_and(|file| file.is_symlink()),
            _ => self.process.stat(operand).is_ok_and(|file| test_file(letter, &file)),
        })
    }

    fn is_set(&mut self, reference: &[u8]) -> Flow<bool> {
        if is_name(reference) {
            return Ok(self.text_of(reference)?.is_some());
        }
        if let Some(number) = parse_integer(reference) {
            return Ok(usize::try_from(number).is_ok_and(|number| number <= self.context.positional.len()));
        }
        let Some((ParameterName::Variable(name), selector)) = self.parse_reference(reference)? else {
            return Ok(false);
        };
        Ok(match selector {
            Selector::One(key) => self.element_of(&name, key)?.is_some(),
            Selector::All { joined } if self.is_associative(&name) => {
                self.element_of(&name, Key::Name(vec![if joined { b'*' } else { b'@' }]))?.is_some()
            }
            _ => self.lookup(&name)?.is_some_and(|variable| variable.value.count() > 0),
        })
    }

    #[inline]
    async fn trace_condition(&mut self, negated: bool, pieces: &[&[u8]]) {
        if self.option(Options::XTRACE) {
            let pieces: Vec<_> =
                pieces.iter().map(|piece| if piece.is_empty() { "''".into() } else { show(piece) }).collect();
            self.trace(format!("[[ {}{} ]]", if negated { "! " } else { "" }, pieces.join(" ")).as_bytes()).await;
        }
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
