//! Command and process substitutions.
//!
//! Each runs in a subshell with an interpreter of its own, so expansion needs only a [`Context`] to start one.

use std::rc::Rc;

use guest_kernel::{CHUNK, Descriptor, File, Process};

use super::Interpreter;
use super::children::Work;
use crate::context::Context;
use crate::flow::{Flow, Unwind};
use crate::state::{Options, Shopts};
use crate::syntax::ast::{
    CommandKind, Descriptor as Written, List, RedirectAction, RedirectOperator, Redirection, Word,
};
use crate::text::show;
use crate::{expand, redirect};

/// Process substitutions take descriptors from here down, as in bash.
const HIGHEST_SUBSTITUTION: Descriptor = 63;

/// A command substitution that is running.
pub struct Substitution {
    process: Process,
    reader: File,
}

pub(super) fn high_descriptor(cx: &mut Context, file: File) -> Flow<Descriptor> {
    let free = (10..=HIGHEST_SUBSTITUTION).rfind(|&descriptor| cx.process.file(descriptor).is_err());
    cx.process.add_file(free.unwrap_or(HIGHEST_SUBSTITUTION), file).or_else(|errno| cx.io.fail(errno))
}

/// Starts `<(body)` or `>(body)`, and returns the path that stands for it.
pub fn substitute_process(cx: &mut Context, body: &Rc<List>, writable: bool) -> Flow<Vec<u8>> {
    expand::forbid_undo(cx);
    let (reader, writer) = cx.process.pipe();
    let (ours, theirs) = if writable { (writer, reader) } else { (reader, writer) };
    let mut child = Interpreter::subshell_of(cx)?;
    cx.command.substitution_descriptors.iter().for_each(|&earlier| child.cx.process.close(earlier));
    child.cx.run.enclosing.trace_depth += 1;
    child.connect(Descriptor::from(!writable), theirs)?;
    cx.run.jobs.note_process_substitution(child.start_child(Work::List(body.clone())));
    let descriptor = high_descriptor(cx, ours)?;
    cx.command.substitution_descriptors.push(descriptor);
    Ok(format!("/dev/fd/{descriptor}").into())
}

/// `$(list)`
pub async fn capture(cx: &mut Context, list: &Rc<List>) -> Flow<Vec<u8>> {
    if expand::has_copy(cx) {
        return expand::capture_now(cx, list);
    }
    let (output, status) = match lone_input_file(list) {
        Some(word) => Box::pin(capture_file(cx, word)).await?,
        None => {
            let substitution = start_substitution(cx, list, false)?;
            finish_substitution(cx, substitution).await?
        }
    };
    Ok(substituted(cx, output, status))
}

/// With `may_read_file`, the child also serves `$(<file)`.
pub fn start_substitution(cx: &mut Context, list: &Rc<List>, may_read_file: bool) -> Flow<Substitution> {
    let (reader, writer) = cx.process.pipe();
    let mut child = Interpreter::subshell_of(cx)?;
    if !cx.shopt(Shopts::INHERIT_ERREXIT) && !cx.option(Options::POSIX) {
        child.cx.run.options -= Options::ERREXIT;
    }
    child.cx.run.enclosing.trace_depth += 1;
    child.connect(1, writer)?;
    let work = if may_read_file && lone_input_file(list).is_some() { Work::Print } else { Work::List };
    Ok(Substitution { process: child.start_child(work(list.clone())), reader })
}

pub async fn finish_substitution(cx: &mut Context, substitution: Substitution) -> Flow<(Vec<u8>, u8)> {
    let output = read_all(cx, &substitution.reader).await?;
    Ok((output, cx.run.traps.wait_for(&cx.process, &substitution.process).await?.status()))
}

/// Takes note of a substitution's status, and gives the text that it stands for.
pub fn substituted(cx: &mut Context, mut output: Vec<u8>, status: u8) -> Vec<u8> {
    if memchr::memchr(0, &output).is_some() {
        output.retain(|&byte| byte != 0);
        cx.io.complain("warning: command substitution: ignored null byte in input");
    }
    output.truncate(output.iter().rposition(|&byte| byte != b'\n').map_or(0, |last| last + 1));
    (cx.run.last.status, cx.command.substitution_status) = (status, Some(status));
    output
}

pub(super) async fn print_capture(cx: &mut Context, list: &Rc<List>) -> Flow {
    *cx.io.output() = capture(cx, list).await?;
    cx.io.flush().await;
    Ok(cx.run.last.status)
}

async fn capture_file(cx: &mut Context, word: &Word) -> Flow<(Vec<u8>, u8)> {
    let opened = async {
        let path = redirect::target_of(cx, word).await?;
        let file = cx.process.open(&path).or_else(|errno| cx.io.fail(format_args!("{}: {errno}", show(&path))))?;
        read_all(cx, &file).await
    };
    match opened.await {
        Err(Unwind::Abort) => Ok((Vec::new(), 1)),
        outcome => Ok((outcome?, 0)),
    }
}

pub async fn read_all(cx: &mut Context, file: &File) -> Flow<Vec<u8>> {
    let mut text = Vec::new();
    while file.read(&mut text, CHUNK).await.or_else(|errno| cx.io.fail(errno))? > 0 {
        cx.check_size(text.len())?;
    }
    Ok(text)
}

/// The file in `$(<file)`.
fn lone_input_file(list: &List) -> Option<&Word> {
    let [item] = &list.0[..] else { return None };
    let ([command], []) = (&item.first.commands[..], &item.rest[..]) else { return None };
    match (&command.kind, &command.redirections[..]) {
        (
            CommandKind::Simple(simple),
            [
                Redirection {
                    descriptor: Written::Default | Written::Number(0),
                    action: RedirectAction::Word(RedirectOperator::Read, word),
                },
            ],
        ) if simple.arguments.is_empty() && simple.assignments.is_empty() => Some(word),
        _ => None,
    }
}
