//! Writing variables, with all that their attributes ask for.

use super::{Selector, dynamic, lookup};
use crate::context::Context;
use crate::expand;
use crate::flow::{Flow, Unwind};
use crate::state::{Attributes, Key, Options, Shopts, Value};
use crate::syntax::ast::ParameterName;
use crate::syntax::tokens::is_name;
use crate::text::{decimal, show};

/// One expanded element of `name=(...)`.
#[derive(Clone, Debug)]
pub struct Element {
    pub key: Option<Vec<u8>>,
    pub append: bool,
    pub value: Vec<u8>,
}

impl Element {
    /// For where `[key]=` means nothing, and is only text.
    pub fn into_word(self) -> Vec<u8> {
        let Some(key) = self.key else { return self.value };
        [&b"["[..], &key, if self.append { b"]+=" } else { b"]=" }, &self.value].concat()
    }
}

impl From<Vec<u8>> for Element {
    fn from(value: Vec<u8>) -> Self {
        Self { key: None, append: false, value }
    }
}

#[inline]
pub fn set(cx: &mut Context, name: &[u8], text: &[u8]) -> Flow<()> {
    assign_text(cx, name, text, false)
}

/// `name=text` or `name+=text`.
pub fn assign_text(cx: &mut Context, name: &[u8], text: &[u8], append: bool) -> Flow<()> {
    note_change(cx, name);
    let exports = cx.option(Options::ALLEXPORT);
    let variable = cx.state.variables.entry(name);
    let plain = (variable.attributes - Attributes::EXPORTED).is_empty() && variable.dynamic.is_none() && !exports;
    match &mut variable.value {
        Value::Scalar(old) if plain => {
            if !append {
                old.clear();
            }
            old.extend_from_slice(text);
            let length = old.len();
            cx.check_size(length)
        }
        unset @ Value::Unset if plain => {
            *unset = Value::Scalar(text.to_vec());
            Ok(())
        }
        _ => assign_slowly(cx, name, text, append),
    }
}

/// Some variables steer state that is kept elsewhere.
#[inline]
pub fn note_change(cx: &mut Context, name: &[u8]) {
    match name {
        b"POSIXLY_CORRECT" => cx.run.options |= Options::POSIX,
        b"OPTIND" => cx.run.option_offset = 0,
        b"PATH" => cx.run.programs.clear(),
        _ => {}
    }
}

fn assign_slowly(cx: &mut Context, name: &[u8], text: &[u8], append: bool) -> Flow<()> {
    let (name, selector) = lookup::follow(cx, name)?;
    if !matches!(selector, Selector::Whole) {
        return assign_selected(cx, &name, selector, text, append);
    }
    let attributes = writable(cx, &name)?;
    if let Some(dynamic) = cx.state.variables.entry(&name).dynamic {
        return dynamic::assign_dynamic(cx, dynamic, text);
    }
    if attributes.intersects(Attributes::ARRAY) {
        return assign_element(cx, &name, Key::Index(0), text, append);
    }
    if attributes.contains(Attributes::REFERENCE) && !is_name(text.split(|&byte| byte == b'[').next().unwrap_or(text)) {
        return cx.io.fail(format_args!("`{}': not a valid identifier", show(text)));
    }
    let text = converted(cx, &name, &Key::Index(0), attributes, text, append)?;
    let exported = if cx.option(Options::ALLEXPORT) { Attributes::EXPORTED } else { Attributes::empty() };
    cx.state.variables.define(&name, Value::Scalar(text), exported);
    Ok(())
}

/// The attributes of `name`, unless it is read-only.
pub fn writable(cx: &mut Context, name: &[u8]) -> Flow<Attributes> {
    let attributes = cx.state.variables.get(name).map(|variable| variable.attributes).unwrap_or_default();
    if attributes.contains(Attributes::READONLY) {
        let (builtin, message) = (cx.io.builtin(), format_args!("{}: readonly variable", show(name)));
        if matches!(builtin, None | Some("declare" | "local" | "typeset")) {
            return cx.fail_gravely(message);
        }
        // The other builtins leave their name out of this message.
        cx.io.set_builtin(None);
        let failure = cx.io.fail(message);
        cx.io.set_builtin(builtin);
        return failure;
    }
    Ok(attributes)
}

/// The whole new value of an element, after `-i`, `-l`, `-u` and `+=`.
fn converted(
    cx: &mut Context,
    name: &[u8],
    key: &Key,
    attributes: Attributes,
    text: &[u8],
    append: bool,
) -> Flow<Vec<u8>> {
    let old = if append { cx.state.variables.get(name).and_then(|variable| variable.value.element(key)) } else { None };
    let mut value = old.unwrap_or_default().to_vec();
    if attributes.contains(Attributes::INTEGER) {
        let sum = expand::evaluate(cx, &value).and_then(|old| Ok(old.wrapping_add(expand::evaluate(cx, text)?)));
        return sum.map(decimal).map_err(Unwind::past_builtins);
    }
    value.extend_from_slice(text);
    cx.check_size(value.len())?;
    Ok(match attributes & Attributes::CASE {
        Attributes::LOWER => expand::change_case(cx, &value, b',', true, None),
        Attributes::UPPER => expand::change_case(cx, &value, b'^', true, None),
        Attributes::CAPITALISED => {
            expand::change_case(cx, &expand::change_case(cx, &value, b',', true, None), b'^', false, None)
        }
        _ => value,
    })
}

pub fn assign_selected(cx: &mut Context, name: &[u8], selector: Selector, text: &[u8], append: bool) -> Flow<()> {
    match selector {
        Selector::Whole => assign_text(cx, name, text, append),
        Selector::One(key) => assign_element(cx, name, key, text, append),
        Selector::All { joined } if lookup::is_associative(cx, name) => {
            assign_element(cx, name, Key::Name(vec![if joined { b'*' } else { b'@' }]), text, append)
        }
        Selector::All { .. } => cx.io.fail(format_args!("{}[@]: bad array subscript", show(name))),
    }
}

/// Assigns to `name` or `name[subscript]`, given as a string.
pub fn assign_named(cx: &mut Context, target: &[u8], text: &[u8]) -> Flow<()> {
    if is_name(target) {
        return set(cx, target, text);
    }
    match lookup::parse_reference(cx, target)? {
        Some((ParameterName::Variable(name), selector)) => assign_selected(cx, &name, selector, text, false),
        _ => cx.io.fail(format_args!("`{}': not a valid identifier", show(target))),
    }
}

pub fn assign_element(cx: &mut Context, name: &[u8], key: Key, text: &[u8], append: bool) -> Flow<()> {
    let (name, Selector::Whole) = lookup::follow(cx, name)? else {
        return cx.io.fail(format_args!("`{}': not a valid identifier", show(name)));
    };
    let attributes = writable(cx, &name)?;
    let written = if let Key::Index(index) = key { Some(index) } else { None };
    let variable = cx.state.variables.entry(&name);
    let key = match (variable.dynamic, &variable.value, key) {
        (Some(dynamic), _, key) => return dynamic::assign_dynamic_element(cx, dynamic, key, text, append),
        (_, Value::Scalar(_), Key::Index(-1)) => Some(Key::Index(0)),
        (_, value, key) => value.absolute(key),
    };
    let Some(key) = key.filter(|key| !matches!(key, Key::Name(name) if name.is_empty())) else {
        let index = written.map(|index| index.to_string()).unwrap_or_default();
        return cx.fail_gravely(format_args!("{}[{index}]: bad array subscript", show(&name)));
    };
    if attributes.intersects(Attributes::INTEGER | Attributes::CASE) {
        let text = converted(cx, &name, &key, attributes, text, append)?;
        *cx.state.variables.entry(&name).element_mut(&key) = text;
        return Ok(());
    }
    let variable = cx.state.variables.entry(&name);
    variable.attributes -= Attributes::REFERENCE;
    let element = variable.element_mut(&key);
    if !append {
        element.clear();
    }
    element.extend_from_slice(text);
    let length = element.len();
    cx.check_size(length)
}

/// Whether an assignment to `name` may evaluate arithmetic, and so must be part of a step.
pub fn may_evaluate(cx: &Context, name: &[u8]) -> bool {
    cx.state.variables.get(name).is_some_and(|variable| variable.has(Attributes::INTEGER | Attributes::REFERENCE))
}

/// The same for [`assign_array`], once the variable has the attributes `added`.
pub fn may_evaluate_elements(cx: &Context, name: &[u8], added: Attributes, elements: &[Element]) -> bool {
    let has_indexes = || !added.contains(Attributes::ASSOCIATIVE) && !lookup::is_associative(cx, name);
    added.contains(Attributes::INTEGER)
        || may_evaluate(cx, name)
        || elements.iter().any(|element| element.key.is_some()) && has_indexes()
}

/// `name=(...)` or `name+=(...)`.
pub fn assign_array(
    cx: &mut Context,
    name: &[u8],
    elements: impl IntoIterator<Item = Element>,
    append: bool,
) -> Flow<()> {
    let (name, Selector::Whole) = lookup::follow(cx, name)? else {
        return cx.io.fail(format_args!("`{}': not a valid identifier", show(name)));
    };
    let attributes = writable(cx, &name)?;
    let kind = if attributes.contains(Attributes::ASSOCIATIVE) { Attributes::ASSOCIATIVE } else { Attributes::INDEXED };
    let variable = cx.state.variables.entry(&name);
    variable.attributes -= Attributes::REFERENCE;
    variable.become_array(kind);
    let starts_afresh = !append || matches!(variable.value, Value::Unset);
    let old =
        if starts_afresh { std::mem::replace(&mut variable.value, Value::empty_array(kind)) } else { Value::Unset };
    let (mut next, is_dynamic) = (variable.value.end(), variable.dynamic.is_some());
    if kind == Attributes::ASSOCIATIVE {
        // Even when the whole array is replaced, `[key]+=` starts from the old element.
        let extended = elements.into_iter().map(|element| match &element.key {
            Some(key) if element.append && !append && !attributes.contains(Attributes::INTEGER) => {
                let value = [old.element(&Key::Name(key.clone())).unwrap_or_default(), &element.value].concat();
                Element { value, append: false, ..element }
            }
            _ => element,
        });
        return assign_pairs(cx, &name, extended);
    }
    for element in elements {
        let key =
            Key::Index(element.key.map_or(Ok(next), |key| expand::evaluate(cx, &key)).map_err(Unwind::past_builtins)?);
        let Some(Key::Index(index)) = cx.state.variables.entry(&name).value.absolute(key) else {
            cx.io.complain(format_args!("{}: bad array subscript", show(&name)));
            continue;
        };
        // An array that starts afresh does so again if its step is repeated.
        if append {
            expand::note_write(cx, &name, Some(&Key::Index(index)));
        }
        if element.append || is_dynamic || attributes.intersects(Attributes::INTEGER | Attributes::CASE) {
            assign_element(cx, &name, Key::Index(index), &element.value, element.append)?;
        } else {
            *cx.state.variables.entry(&name).element_mut(&Key::Index(index)) = element.value;
        }
        next = index.saturating_add(1);
    }
    Ok(())
}

/// Either every element has a key, or keys and values alternate.
fn assign_pairs(cx: &mut Context, name: &[u8], elements: impl Iterator<Item = Element>) -> Flow<()> {
    let mut elements = elements.peekable();
    let alternating = elements.peek().is_some_and(|first| first.key.is_none());
    while let Some(element) = elements.next() {
        match element.key {
            _ if alternating => {
                let value = elements.next().map(Element::into_word).unwrap_or_default();
                assign_element(cx, name, Key::Name(element.into_word()), &value, false)?;
            }
            Some(key) => {
                let key = Key::Name(key);
                if element.append {
                    expand::note_write(cx, name, Some(&key));
                }
                assign_element(cx, name, key, &element.value, element.append)?
            }
            None => cx.io.complain(format_args!(
                "{}: {}: must use subscript when assigning associative array",
                show(name),
                show(&element.value)
            )),
        }
    }
    Ok(())
}

pub fn set_list(cx: &mut Context, name: &[u8], items: impl IntoIterator<Item = Vec<u8>>) -> Flow<()> {
    assign_array(cx, name, items.into_iter().map(Element::from), false)
}

/// Unsets the variable itself, even if it is a reference.
pub fn unset(cx: &mut Context, name: &[u8]) -> Flow<()> {
    note_change(cx, name);
    if name == b"POSIXLY_CORRECT" {
        cx.run.options -= Options::POSIX;
    } else if name == b"GLOBIGNORE" {
        cx.state.shopts -= Shopts::DOTGLOB;
    }
    let variables = &mut cx.state.variables;
    let Some(variable) = variables.get(name) else { return Ok(()) };
    if variable.has(Attributes::READONLY) {
        return cx.io.fail(format_args!("{}: cannot unset: readonly variable", show(name)));
    }
    // A function's own local stays local; a caller's is removed, uncovering what it hid.
    let own = variable.scope >= variables.function_depth() || cx.state.shopts.contains(Shopts::LOCALVAR_UNSET);
    let stays = variable.scope > 0 && !variable.temporary && own;
    if stays {
        let variable = variables.entry(name);
        (variable.value, variable.attributes) = (Value::Unset, Attributes::empty());
    } else {
        variables.remove(name);
    }
    Ok(())
}

pub fn unset_element(cx: &mut Context, name: &[u8], key: Key) -> Flow<()> {
    let Some(variable) = cx.state.variables.get(name) else { return Ok(()) };
    if variable.has(Attributes::READONLY) {
        return cx.io.fail(format_args!("{}: cannot unset: readonly variable", show(name)));
    }
    let (written, key) = (key.text(), variable.value.absolute(key));
    match (&mut cx.state.variables.entry(name).value, key) {
        (Value::Indexed(items), Some(Key::Index(index))) => drop(items.remove(&index)),
        (Value::Associative(items), Some(key)) => items.remove(&key.text()),
        (Value::Scalar(_), Some(Key::Index(0))) => return unset(cx, name),
        (Value::Scalar(_), _) => return cx.io.fail(format_args!("{}: not an array variable", show(name))),
        (_, None) => return cx.io.fail(format_args!("[{}]: bad array subscript", show(&written))),
        _ => {}
    }
    Ok(())
}
