//! `set -x`.

use guest_text::utf8;

use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::state::Options;
use crate::syntax::ast::Command;
use crate::syntax::printer;
use crate::text::parse_integer;
use crate::variables::Element;
use crate::{expand, quote};

#[inline]
pub async fn words(cx: &mut Context, words: &[Vec<u8>]) {
    if cx.option(Options::XTRACE) {
        let quoted: Vec<_> = words.iter().map(|word| quote::if_needed(word)).collect();
        line(cx, &quoted.join(&b' ')).await;
    }
}

/// An array among the arguments of a declaration.
pub async fn array(cx: &mut Context, target: &[u8], elements: &[Element]) {
    if cx.option(Options::XTRACE) {
        let quoted = elements.iter().map(|element| match &element.key {
            Some(key) => [b"[", &quote::single(key)[..], b"]=", &quote::single(&element.value)].concat(),
            None => quote::single(&element.value),
        });
        line(cx, &[target, b"(", &quoted.collect::<Vec<_>>().join(&b' '), b")"].concat()).await;
    }
}

/// The first line of a `for`, a `select` or a `case`.
#[inline]
pub async fn heading(cx: &mut Context, command: &Command) {
    if cx.option(Options::XTRACE) {
        line(cx, &printer::heading(command)).await;
    }
}

pub async fn line(cx: &mut Context, text: &[u8]) {
    // A prompt that cannot be expanded is shown as it is.
    _ = expand::step(cx, |cx| line_now(cx, text)).await;
}

pub fn line_now(cx: &mut Context, text: &[u8]) -> Flow<()> {
    let prompt = cx.state.variables.text(b"PS4").unwrap_or_default().to_vec();
    let (options, status, substitution_status) = (cx.run.options, cx.run.last.status, cx.command.substitution_status);
    cx.run.options -= Options::XTRACE | Options::NOUNSET;
    let expanded = expand::prompt_text(cx, &prompt);
    (cx.run.options, cx.run.last.status, cx.command.substitution_status) = (options, status, substitution_status);
    let prompt = match expanded {
        Err(Unwind::Rerun) => return Err(Unwind::Rerun),
        expanded => expanded.unwrap_or(prompt),
    };
    if cx.io.is_muted() {
        return Ok(());
    }
    let line =
        [&prompt[..utf8::first_length(&prompt)].repeat(cx.run.enclosing.trace_depth), &prompt, text, b"\n"].concat();
    let chosen =
        cx.state.variables.text(b"BASH_XTRACEFD").and_then(parse_integer).and_then(|number| number.try_into().ok());
    if chosen.is_none_or(|descriptor| cx.process.file(descriptor).and_then(|file| file.write_now(&line)).is_err()) {
        cx.io.write_error(line);
    }
    Ok(())
}
