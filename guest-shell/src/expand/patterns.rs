//! Compiled patterns, remembered so that a loop compiles each once.

use std::cell::RefCell;
use std::rc::Rc;

use guest_text::glob::{Options, Pattern};

use super::{Mode, steps, word};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::Shopts;
use crate::syntax::ast::Word;

const SLOTS: usize = 64;

struct Entry {
    text: Vec<u8>,
    options: (Options, bool),
    pattern: Rc<Pattern>,
}

/// Shared by a shell and all its subshells.
#[derive(Clone, Default)]
pub struct PatternCache(Rc<RefCell<Vec<Option<Entry>>>>);

impl PatternCache {
    /// The flag asks for bytes to count as characters.
    fn get(&self, text: &[u8], options: (Options, bool)) -> Rc<Pattern> {
        let mut slots = self.0.borrow_mut();
        slots.resize_with(SLOTS, || None);
        let slot = &mut slots
            [text.iter().fold(0_usize, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % SLOTS];
        slot.take_if(|entry| entry.text != text || entry.options != options);
        slot.get_or_insert_with(|| Entry {
            text: text.to_vec(),
            options,
            pattern: Rc::new(if options.1 {
                Pattern::bytewise(text, options.0)
            } else {
                Pattern::new(text, options.0)
            }),
        })
        .pattern
        .clone()
    }
}

/// For `case` and `${name/pattern}`.
pub fn match_options(cx: &Context) -> Options {
    Options { extglob: cx.shopt(Shopts::EXTGLOB), ignore_case: cx.shopt(Shopts::NOCASEMATCH), pathname: false }
}

pub fn compile_pattern(cx: &Context, text: &[u8], options: Options) -> Rc<Pattern> {
    cx.expansion.patterns.get(text, (options, cx.state.variables.has_byte_locale()))
}

pub(super) fn pattern_now(cx: &mut Context, word: &Word, options: Options) -> Flow<Rc<Pattern>> {
    if let Some((text, false)) = word.as_literal() {
        return Ok(compile_pattern(cx, text, options));
    }
    let text = word::parts_now(cx, &word.parts, Mode::Pattern)?;
    Ok(compile_pattern(cx, &text, options))
}

pub async fn word_matches(cx: &mut Context, word: &Word, options: Options, subject: &[u8]) -> Flow<bool> {
    if !options.ignore_case && word.parts.iter().all(|part| part.quoted) {
        return Ok(word::string(cx, word).await? == subject);
    }
    if !word.runs_commands
        && let Some(pattern) = steps::attempt(cx, |cx| pattern_now(cx, word, options))
    {
        return Ok(pattern?.matches(subject));
    }
    let text = word::parts_awaiting(cx, &word.parts, Mode::Pattern).await?;
    Ok(compile_pattern(cx, &text, options).matches(subject))
}
