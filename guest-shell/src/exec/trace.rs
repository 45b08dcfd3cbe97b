//! `set -x`.

use guest_text::utf8;

use crate::interpreter::{Interpreter, parse_integer};
use crate::quote;
use crate::state::{Element, Options};
use crate::syntax::ast::Command;
use crate::syntax::printer;

impl Interpreter {
    #[inline]
    pub(super) fn trace_words(&mut self, words: &[Vec<u8>]) {
        if self.option(Options::XTRACE) {
            let quoted: Vec<_> = words.iter().map(|word| quote::if_needed(word)).collect();
            self.trace(&quoted.join(&b' '));
        }
    }

    /// An array among the arguments of a declaration.
    pub(super) fn trace_array(&mut self, target: &[u8], elements: &[Element]) {
        if self.option(Options::XTRACE) {
            let quoted = elements.iter().map(|element| match &element.key {
                Some(key) => [b"[", &quote::single(key)[..], b"]=", &quote::single(&element.value)].concat(),
                None => quote::single(&element.value),
            });
            self.trace(&[target, b"(", &quoted.collect::<Vec<_>>().join(&b' '), b")"].concat());
        }
    }

    /// The first line of a `for`, a `select` or a `case`.
    #[inline]
    pub(super) fn trace_heading(&mut self, command: &Command) {
        if self.option(Options::XTRACE) {
            self.trace(&printer::heading(command));
        }
    }

    pub fn trace(&mut self, text: &[u8]) {
        let prompt = self.state.variables.text(b"PS4").unwrap_or_default().to_vec();
        let (options, status, substitution_status) =
            (self.context.options, self.context.status, self.substitution_status);
        self.context.options -= Options::XTRACE | Options::NOUNSET;
        let prompt = self.expand_prompt(&prompt).unwrap_or(prompt);
        (self.context.options, self.context.status, self.substitution_status) = (options, status, substitution_status);
        let line = [&prompt[..utf8::first_length(&prompt)].repeat(self.trace_depth), &prompt, text, b"\n"].concat();
        let chosen = self
            .state
            .variables
            .text(b"BASH_XTRACEFD")
            .and_then(parse_integer)
            .and_then(|number| number.try_into().ok());
        if chosen.is_none_or(|descriptor| self.process.file(descriptor).and_then(|file| file.write_now(&line)).is_err())
        {
            self.write_error(line);
        }
    }
}
