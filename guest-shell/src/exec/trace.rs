//! `set -x`.

use guest_text::utf8;

use crate::interpreter::{Flow, Interpreter, Unwind, parse_integer};
use crate::quote;
use crate::state::{Element, Options};
use crate::syntax::ast::Command;
use crate::syntax::printer;

impl Interpreter {
    #[inline]
    pub(super) async fn trace_words(&mut self, words: &[Vec<u8>]) {
        if self.option(Options::XTRACE) {
            let quoted: Vec<_> = words.iter().map(|word| quote::if_needed(word)).collect();
            self.trace(&quoted.join(&b' ')).await;
        }
    }

    /// An array among the arguments of a declaration.
    pub(super) async fn trace_array(&mut self, target: &[u8], elements: &[Element]) {
        if self.option(Options::XTRACE) {
            let quoted = elements.iter().map(|element| match &element.key {
                Some(key) => [b"[", &quote::single(key)[..], b"]=", &quote::single(&element.value)].concat(),
                None => quote::single(&element.value),
            });
            self.trace(&[target, b"(", &quoted.collect::<Vec<_>>().join(&b' '), b")"].concat()).await;
        }
    }

    /// The first line of a `for`, a `select` or a `case`.
    #[inline]
    pub(super) async fn trace_heading(&mut self, command: &Command) {
        if self.option(Options::XTRACE) {
            self.trace(&printer::heading(command)).await;
        }
    }

    pub async fn trace(&mut self, text: &[u8]) {
        // A prompt that cannot be expanded is shown as it is.
        _ = self.with_substitutions(|shell| shell.trace_now(text)).await;
    }

    pub fn trace_now(&mut self, text: &[u8]) -> Flow<()> {
        let prompt = self.state.variables.text(b"PS4").unwrap_or_default().to_vec();
        let (options, status, substitution_status) =
            (self.context.options, self.context.status, self.substitution_status);
        self.context.options -= Options::XTRACE | Options::NOUNSET;
        let prompt = match self.expand_prompt(&prompt) {
            Err(Unwind::Rerun) => return Err(Unwind::Rerun),
            expanded => expanded.unwrap_or(prompt),
        };
        (self.context.options, self.context.status, self.substitution_status) = (options, status, substitution_status);
        if self.is_repeating() {
            return Ok(());
        }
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
        Ok(())
    }
}
