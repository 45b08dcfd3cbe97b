//! `${...}`: finding the value, and deciding what to do with it.

use std::borrow::Cow;

use guest_text::utf8;

use super::{Buffer, Mode, characters};
use crate::interpreter::{Flow, Interpreter, decimal, show};
use crate::state::{Attributes, Key, Options, Selector, Text, Value};
use crate::syntax::ast::{Operation, Parameter, ParameterName, Subscript, Test, Word};

/// What a parameter holds.
pub(super) enum Found {
    Unset,
    One(Text),
    /// The items of `*` if `joined`, else of `@`.
    Many {
        items: Vec<Vec<u8>>,
        joined: bool,
    },
}

impl From<Option<Vec<u8>>> for Found {
    fn from(text: Option<Vec<u8>>) -> Self {
        text.map_or(Self::Unset, |text| Self::One(Text::Owned(text)))
    }
}

/// A parameter once its indirection and subscript are resolved.
pub(super) struct Subject<'a> {
    pub name: Cow<'a, ParameterName>,
    pub selector: Selector,
}

impl Subject<'_> {
    /// As messages name it.
    pub fn text(&self) -> Vec<u8> {
        match (&*self.name, &self.selector) {
            (ParameterName::Variable(name), Selector::One(key)) => [name, &b"["[..], &key.text(), b"]"].concat(),
            (ParameterName::Variable(name), _) => name.to_vec(),
            (ParameterName::Positional(number), _) => decimal(*number),
            (ParameterName::Special(sign), _) => vec![*sign],
        }
    }
}

/// What is left for the caller, who can await, to do.
pub(super) enum Next<'a> {
    Nothing,
    /// Expand this in the parameter's place.
    Operand(&'a Word),
    /// Expand the operand to a string, for [`Interpreter::assign_or_require`].
    Missing(Subject<'a>, &'a Word),
}

impl Interpreter {
    /// Adds the expansion to `out`, unless it depends on an operand.
    pub(super) fn parameter<'a>(&mut self, parameter: &'a Parameter, quoted: bool, out: &mut Buffer) -> Flow<Next<'a>> {
        let subject = self.subject(parameter)?;
        let found = match &parameter.operation {
            Operation::Test { test, colon, operand } => {
                let found = self.find_tested(&subject, parameter)?;
                // Reached through a name, an array counts as set whatever its elements hold.
                let heeds_colon = *colon && !(parameter.indirect && matches!(subject.selector, Selector::All { .. }));
                if self.counts_as_set(&found, heeds_colon, quoted) != (*test == Test::Alternative) {
                    found
                } else if matches!(test, Test::Default | Test::Alternative) {
                    return self.push_value(b"", quoted, out).map(|()| Next::Operand(operand));
                } else {
                    return Ok(Next::Missing(subject, operand));
                }
            }
            Operation::Length => Some(decimal(self.length(&subject, parameter)?)).into(),
            Operation::Keys => self.keys(&subject, quoted)?,
            Operation::Slice { offset, length } => self.slice(&subject, parameter, offset, length.as_ref())?,
            Operation::Transform(letter) => self.transform(&subject, parameter, *letter)?,
            operation => {
                let found = self.find_set(&subject, parameter)?;
                self.edit(found, operation)?
            }
        };
        let found = match found {
            Found::Many { items, joined: false } if out.mode == Mode::String => {
                Found::Many { items, joined: self.joins_like_star(&parameter.operation, quoted) }
            }
            found => found,
        };
        self.push_found(found, quoted, out).map(|()| Next::Nothing)
    }

    /// Where one string is wanted, bash joins the results of some operators on `@` with `$IFS`.
    fn joins_like_star(&self, operation: &Operation, quoted: bool) -> bool {
        !self.joiner().is_empty()
            && match operation {
                Operation::Remove { .. } | Operation::Transform(_) => true,
                Operation::Slice { .. }
                | Operation::Replace { .. }
                | Operation::ChangeCase { .. }
                | Operation::Keys => quoted,
                _ => false,
            }
    }

    #[inline]
    fn push_found(&mut self, found: Found, quoted: bool, out: &mut Buffer) -> Flow<()> {
        match found {
            Found::Unset => self.push_value(b"", quoted, out),
            Found::One(text) => self.push_value(&text, quoted, out),
            Found::Many { items, joined } => self.push_list(items, joined, quoted, out),
        }
    }

    fn subject<'a>(&mut self, parameter: &'a Parameter) -> Flow<Subject<'a>> {
        let selector = match (&parameter.operation, &parameter.subscript, &parameter.name) {
            // For a length, the subscript of an array that does not exist is not evaluated.
            (Operation::Length, Some(Subscript::One(_)), ParameterName::Variable(name))
                if self.state.variables.get(name).is_none() =>
            {
                Selector::One(Key::Index(0))
            }
            _ => self.selector(&parameter.name, parameter.subscript.as_ref())?,
        };
        let subject = Subject { name: Cow::Borrowed(&parameter.name), selector };
        if !parameter.indirect || self.reference_target(parameter).is_some() {
            return Ok(subject);
        }
        let target = match (self.find(&subject)?, &parameter.name) {
            (Found::One(text), _) => text.to_vec(),
            (Found::Many { items, .. }, _) if !items.is_empty() => items.join(&b' '),
            (_, ParameterName::Variable(name)) if self.state.variables.get(name).is_none() => {
                return self.fail_gravely(format_args!("{}: invalid indirect expansion", show(name)));
            }
            _ => {
                // No variable can have this name, so it is unset, and messages show it as bash does.
                let name = ParameterName::Variable([b"!", &subject.text()[..]].concat().into());
                return Ok(Subject { name: Cow::Owned(name), selector: Selector::Whole });
            }
        };
        match self.deeper(|shell| shell.parse_reference(&target))? {
            Some((name, selector)) => Ok(Subject { name: Cow::Owned(name), selector }),
            None => self.fail_gravely(format_args!("{}: invalid variable name", show(&target))),
        }
    }

    /// `${!name}` of a name reference is the name that it holds.
    fn reference_target(&self, parameter: &Parameter) -> Option<Vec<u8>> {
        let Parameter { name: ParameterName::Variable(name), subscript: None, indirect: true, .. } = parameter else {
            return None;
        };
        let target = |name: &[u8]| {
            self.state.variables.get(name).filter(|variable| variable.has(Attributes::REFERENCE))?.value.scalar()
        };
        std::iter::successors(target(name), |name| target(name))
            .take(crate::state::MAX_REFERENCES)
            .last()
            .map(<[u8]>::to_vec)
    }

    fn find_tested(&mut self, subject: &Subject, parameter: &Parameter) -> Flow<Found> {
        match self.reference_target(parameter) {
            None => self.find(subject),
            target => Ok(target.into()),
        }
    }

    /// The value, which under `set -u` must exist.
    pub(super) fn find_set(&mut self, subject: &Subject, parameter: &Parameter) -> Flow<Found> {
        match self.find_tested(subject, parameter)? {
            Found::Unset if self.option(Options::NOUNSET) => match *subject.name {
                ParameterName::Variable(_) => self.unbound(&subject.text()),
                _ => self.unbound(&[b"$", &subject.text()[..]].concat()),
            },
            found => Ok(found),
        }
    }

    fn find(&mut self, subject: &Subject) -> Flow<Found> {
        let context = &self.context;
        Ok(match (&*subject.name, &subject.selector) {
            (ParameterName::Variable(name), Selector::Whole) => self.text_of(name)?.map_or(Found::Unset, Found::One),
            (ParameterName::Variable(name), Selector::One(key)) => self.element_of(name, key.clone())?.into(),
            (ParameterName::Variable(name), &Selector::All { joined }) => Found::Many {
                items: self.lookup_array(name)?.map(|variable| variable.value.items()).unwrap_or_default(),
                joined,
            },
            (ParameterName::Positional(0), _) => Some(context.script_name.to_vec()).into(),
            (ParameterName::Positional(number), _) => context.positional.get(number - 1).cloned().into(),
            (ParameterName::Special(sign), _) => match sign {
                b'#' => Some(decimal(context.positional.len())).into(),
                b'?' => Some(decimal(context.status)).into(),
                b'$' => Some(decimal(context.shell_pid)).into(),
                b'!' => context.last_background.as_ref().map(|process| decimal(process.pid())).into(),
                b'-' => {
                    let letters = Options::LETTERS.iter().filter(|(_, option)| self.option(*option));
                    let mut letters: Vec<_> = letters.map(|(letter, _)| *letter).collect();
                    if context.is_restricted {
                        letters.insert(letters.iter().take_while(|letter| (b'a'..b'r').contains(letter)).count(), b'r');
                    }
                    letters.extend(context.input_letter);
                    Some(letters).into()
                }
                _ => Found::Many { items: context.positional.to_vec(), joined: *sign == b'*' },
            },
        })
    }

    fn counts_as_set(&self, found: &Found, colon: bool, quoted: bool) -> bool {
        match found {
            Found::Unset => false,
            Found::One(text) => !colon || !text.is_empty(),
            Found::Many { items, .. } if !colon => !items.is_empty(),
            Found::Many { items, joined } => {
                let has_joiner = !(*joined && quoted && self.joiner().is_empty());
                items.len() > 1 && has_joiner || items.iter().any(|item| !item.is_empty())
            }
        }
    }

    /// Ends `${name:=text}` or `${name:?text}` when the parameter is missing.
    pub(super) fn assign_or_require(
        &mut self,
        parameter: &Parameter,
        subject: &Subject,
        text: &[u8],
        quoted: bool,
        out: &mut Buffer,
    ) -> Flow<()> {
        match (&*subject.name, &parameter.operation) {
            (_, Operation::Test { test: Test::Require, colon, operand }) => {
                let standard = if *colon { "parameter null or not set" } else { "parameter not set" };
                let message = if operand.parts.is_empty() { standard.into() } else { show(text) };
                self.fail_fatally(format_args!("{}: {message}", show(&subject.text())))
            }
            (ParameterName::Variable(name), _) => {
                self.assign_selected(name, subject.selector.clone(), text, false)?;
                let found = self.find(subject)?;
                self.push_found(found, quoted, out)
            }
            _ => self.fail_gravely(format_args!("${}: cannot assign in this way", show(&subject.text()))),
        }
    }

    fn length(&mut self, subject: &Subject, parameter: &Parameter) -> Flow<usize> {
        if let (ParameterName::Variable(name), Selector::All { .. } | Selector::One(_)) =
            (&*subject.name, &subject.selector)
        {
            return match self.lookup(name)? {
                None if self.option(Options::NOUNSET) => self.unbound(name),
                Some(array) if self.option(Options::NOUNSET) && matches!(array.value, Value::Unset) => {
                    self.unbound(name)
                }
                None => Ok(0),
                Some(array) => match subject.selector.clone() {
                    Selector::One(key) => match array.value.absolute(key) {
                        Some(key) => Ok(self.character_count(array.value.element(&key).unwrap_or_default())),
                        None => self.fail_gravely(format_args!("{}: bad array subscript", show(&subject.text()))),
                    },
                    _ => Ok(array.value.count()),
                },
            };
        }
        Ok(match self.find_set(subject, parameter)? {
            Found::Unset => 0,
            Found::One(text) if self.state.variables.has_byte_locale() => text.len(),
            Found::One(text) => characters::count(&text),
            Found::Many { items, .. } => items.len(),
        })
    }

    fn character_count(&self, text: &[u8]) -> usize {
        if text.is_ascii() || self.state.variables.has_byte_locale() { text.len() } else { utf8::count(text) }
    }

    fn keys(&mut self, subject: &Subject, quoted: bool) -> Flow<Found> {
        let variable = self.lookup(&subject.text())?.unwrap_or_default();
        let items: Vec<_> = variable.value.entries().iter().map(|(key, _)| key.text()).collect();
        let joined = matches!(subject.selector, Selector::All { joined: true });
        Ok(if joined && !quoted && self.joiner().is_empty() {
            Some(items.join(&b' ')).into()
        } else {
            Found::Many { items, joined }
        })
    }

    /// The variables that are set, in order.
    pub fn names_starting_with(&self, prefix: &[u8]) -> Vec<Vec<u8>> {
        let set = self
            .state
            .variables
            .iter()
            .filter(|(_, variable)| variable.dynamic.is_some() || !matches!(variable.value, Value::Unset));
        let mut names: Vec<_> =
            set.filter(|(name, _)| name.starts_with(prefix)).map(|(name, _)| name.to_vec()).collect();
        names.sort_unstable();
        names
    }
}
