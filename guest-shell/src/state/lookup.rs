//! Reading variables: through name references, subscripts and dynamic values.

use std::borrow::Cow;
use std::ops::Deref;
use std::rc::Rc;

use super::{Attributes, Excerpt, Key, Shopts, Value, Variable};
use crate::interpreter::{Flow, Interpreter, Unwind, show};
use crate::syntax::ast::{Arithmetic, ParameterName, Subscript};
use crate::syntax::{Parser, tokens};

/// bash follows no longer chain of references.
pub const MAX_REFERENCES: usize = 8;

/// A string that may be a variable's, so that looking at a long one copies nothing.
pub enum Text {
    Owned(Vec<u8>),
    Of(Rc<Variable>),
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(text) => text,
            Self::Of(variable) => variable.value.scalar().unwrap_or_default(),
        }
    }
}

/// Which part of a variable is meant.
#[derive(Clone, Debug)]
pub enum Selector {
    Whole,
    All { joined: bool },
    One(Key),
}

impl Interpreter {
    /// The variable that `name` stands for. A reference to an element gives a copy of that element.
    #[inline]
    pub fn lookup(&mut self, name: &[u8]) -> Flow<Option<Rc<Variable>>> {
        match self.state.variables.get(name) {
            Some(variable) if variable.dynamic.is_some() || variable.has(Attributes::REFERENCE) => {
                self.lookup_slowly(name)
            }
            found => Ok(found.cloned()),
        }
    }

    /// For use with a subscript, which finds nothing in a reference that already has one.
    #[inline]
    pub fn lookup_array(&mut self, name: &[u8]) -> Flow<Option<Rc<Variable>>> {
        Ok(self.lookup(name)?.filter(|variable| variable.excerpt.is_none()))
    }

    fn lookup_slowly(&mut self, name: &[u8]) -> Flow<Option<Rc<Variable>>> {
        let (name, selector) = match self.follow(name) {
            Err(Unwind::Abort) => return Ok(None),
            followed => followed?,
        };
        let Some(variable) = self.current(&name) else { return Ok(None) };
        let excerpt = Some(if matches!(selector, Selector::All { .. }) { Excerpt::List } else { Excerpt::Element });
        let text = match selector {
            Selector::Whole => return Ok(Some(variable)),
            Selector::All { .. } => Some(variable.value.items().join(&b' ')),
            Selector::One(key) => {
                variable.value.absolute(key).and_then(|key| variable.value.element(&key)).map(<[u8]>::to_vec)
            }
        };
        Ok(text.map(|text| Rc::new(Variable { value: Value::Scalar(text), excerpt, ..Variable::default() })))
    }

    /// The variable itself, even if it is a reference, with any dynamic value worked out.
    pub fn current(&mut self, name: &[u8]) -> Option<Rc<Variable>> {
        let variable = self.state.variables.get(name)?.clone();
        let Some(dynamic) = variable.dynamic else { return Some(variable) };
        Some(Rc::new(Variable::new(self.dynamic_value(dynamic), variable.attributes)))
    }

    /// What `$name` gives.
    #[inline]
    pub fn text_of(&mut self, name: &[u8]) -> Flow<Option<Text>> {
        Ok(self.lookup(name)?.filter(|variable| variable.value.scalar().is_some()).map(Text::Of))
    }

    pub fn element_of(&mut self, name: &[u8], key: Key) -> Flow<Option<Vec<u8>>> {
        let variable = self.lookup_array(name)?.unwrap_or_default();
        match variable.value.absolute(key).filter(|key| !matches!(key, Key::Name(name) if name.is_empty())) {
            Some(key) => Ok(variable.value.element(&key).map(<[u8]>::to_vec)),
            None => {
                self.complain(format_args!("{}: bad array subscript", show(name)));
                Ok(None)
            }
        }
    }

    /// Follows references to the name, and perhaps the element, at their end.
    pub fn follow<'a>(&mut self, start: &'a [u8]) -> Flow<(Cow<'a, [u8]>, Selector)> {
        let mut name = Cow::Borrowed(start);
        for _ in 0..=MAX_REFERENCES {
            let reference = self.state.variables.get(&name).filter(|variable| variable.has(Attributes::REFERENCE));
            match reference.and_then(|reference| reference.value.scalar()).map(<[u8]>::to_vec) {
                Some(target) if target.ends_with(b"]") => {
                    let Some((ParameterName::Variable(name), selector)) =
                        self.deeper(|shell| shell.parse_reference(&target))?
                    else {
                        break;
                    };
                    return Ok((name.into_vec().into(), selector));
                }
                Some(target) if !target.is_empty() => name = target.into(),
                _ => return Ok((name, Selector::Whole)),
            }
        }
        self.fail(format_args!("warning: {}: circular name reference", show(start)))
    }

    /// Reads `name` or `name[subscript]` from a string, and evaluates the subscript.
    pub fn parse_reference(&mut self, text: &[u8]) -> Flow<Option<(ParameterName, Selector)>> {
        if self.shopt(Shopts::ASSOC_EXPAND_ONCE)
            && self.builtin.is_some()
            && let Some((name, key)) = self.literal_element(text)
        {
            return Ok(Some((ParameterName::Variable(name.into()), Selector::One(key))));
        }
        let Some((name, subscript)) = Parser::new(text, self.context.line).whole_reference() else { return Ok(None) };
        let selector = self.selector(&name, subscript.as_ref())?;
        Ok(Some((name, selector)))
    }

    /// Reads `name[key]` for an associative array, taking the key as it stands.
    pub fn literal_element<'a>(&self, text: &'a [u8]) -> Option<(&'a [u8], Key)> {
        let Ok(([b'[', key @ .., b']'], name)) = tokens::name(text) else { return None };
        self.is_associative(name).then(|| (name, Key::Name(key.to_vec())))
    }

    pub fn selector(&mut self, name: &ParameterName, subscript: Option<&Subscript>) -> Flow<Selector> {
        Ok(match (name, subscript) {
            (_, Some(Subscript::All { joined })) => Selector::All { joined: *joined },
            (ParameterName::Variable(name), Some(Subscript::One(subscript))) => {
                Selector::One(self.key(name, subscript)?)
            }
            _ => Selector::Whole,
        })
    }

    pub fn key(&mut self, name: &[u8], subscript: &Arithmetic) -> Flow<Key> {
        if self.is_associative(name) {
            // The parser leaves a tilde alone, since in an index it is an operator.
            match &*subscript.word.source {
                source @ [b'~', ..] if !subscript.word.runs_commands => self.expand_text(source, false),
                _ => self.string_now(&subscript.word),
            }
            .map(Key::Name)
        } else if subscript.word.source.starts_with(b"'") {
            // Arithmetic knows no single quotes.
            self.evaluate(&subscript.word.source).map(Key::Index).map_err(Unwind::past_builtins)
        } else {
            self.arithmetic_now(subscript).map(Key::Index).map_err(Unwind::past_builtins)
        }
    }

    pub fn is_associative<'a>(&'a self, mut name: &'a [u8]) -> bool {
        for _ in 0..=MAX_REFERENCES {
            match self.state.variables.get(name) {
                Some(variable) if variable.has(Attributes::REFERENCE) => {
                    name = variable.value.scalar().unwrap_or_default()
                }
                found => return found.is_some_and(|variable| variable.has(Attributes::ASSOCIATIVE)),
            }
        }
        false
    }
}
