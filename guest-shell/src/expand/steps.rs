//! Command substitutions that are met by code which cannot await: in a pattern, a subscript or a prompt.
//!
//! Such code is run as a *step*, which can be undone. However often a step runs, the script sees each of its assignments
//! and each of its commands once.
//!
//! [`with_substitutions`] copies the shell's state first. At a substitution the step starts the command and unwinds. Once
//! the output is in, the state is put back and the step runs again, now getting past that point. In `${a[i++]/$(cmd)}`
//! the first pass adds to `i` and starts `cmd`, which sees that; the second starts from the old `i`.
//!
//! Any word may lead to a substitution through a value, as `$((x))` does after `x='a[$(cmd)]'`, and a copy for each word
//! would be slow. So [`step`] first makes an *attempt*, with no copy: the few writes that expansion makes go in an
//! [`UndoLog`], and only an attempt that meets a substitution is undone and done the slow way.

use std::pin::pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use super::undo::UndoLog;
use super::word;
use crate::context::Context;
use crate::exec::{self, Substitution};
use crate::flow::{Boxed, Flow, Unwind};
use crate::state::Key;
use crate::syntax::ast::{ArrayElement, List};
use crate::variables::Element;

#[derive(Default)]
pub struct Steps {
    /// An attempt is in progress, and `log` can undo it.
    is_attempting: bool,
    log: UndoLog,
    /// What the last [`checkpoint`] was given.
    progress: Progress,
    /// Present inside [`with_substitutions`].
    passes: Option<Box<Passes>>,
}

/// How far a builtin has got through its operands.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub done: usize,
    pub status: u8,
}

#[derive(Default)]
struct Passes {
    /// The output and status of each substitution that earlier passes met, in order.
    finished: Vec<(Vec<u8>, u8)>,
    /// How many of them this pass has met.
    met: usize,
    started: Option<Substitution>,
}

/// Runs `work`, which seldom meets a substitution. Before it does, it may make only writes that [`note_write`] is told
/// of, or that do no harm when made twice.
#[inline]
pub async fn step<T>(cx: &mut Context, mut work: impl FnMut(&mut Context) -> Flow<T>) -> Flow<T> {
    match attempt(cx, &mut work) {
        Some(outcome) => outcome,
        None => with_substitutions(cx, work).await,
    }
}

/// The first half of [`step`]. Gives `None` if `work` met a substitution, and has been undone.
#[inline]
pub fn attempt<T>(cx: &mut Context, work: impl FnOnce(&mut Context) -> Flow<T>) -> Option<Flow<T>> {
    begin_attempt(cx);
    let outcome = work(cx);
    cx.expansion.steps.is_attempting = false;
    if matches!(outcome, Err(Unwind::Rerun)) && !has_copy(cx) {
        cx.expansion.steps.log.undo(&mut cx.state.variables, &mut cx.run.random);
        cx.io.output().clear();
        return None;
    }
    Some(outcome)
}

#[inline]
fn begin_attempt(cx: &mut Context) {
    let steps = &mut cx.expansion.steps;
    steps.is_attempting = steps.passes.is_none();
    steps.log.begin(cx.run.random);
}

/// Whether this is inside [`with_substitutions`].
#[inline]
pub fn has_copy(cx: &Context) -> bool {
    cx.expansion.steps.passes.is_some()
}

/// To be called before a step assigns to `name`, or to its element `key`.
#[inline]
pub fn note_write(cx: &mut Context, name: &[u8], key: Option<&Key>) {
    let steps = &mut cx.expansion.steps;
    if steps.is_attempting {
        steps.is_attempting = steps.log.record(&cx.state.variables, name, key);
    }
}

/// To be called before a step does what cannot be undone. A substitution in the rest of the attempt is then an error.
pub fn forbid_undo(cx: &mut Context) {
    cx.expansion.steps.is_attempting = false;
}

/// Keeps what a builtin's attempt has done so far. If the rest is undone, [`resume`] gives `progress` back.
#[inline]
pub fn checkpoint(cx: &mut Context, progress: Progress) {
    if !has_copy(cx) {
        cx.expansion.steps.progress = progress;
        begin_attempt(cx);
    }
}

/// Where a builtin that calls [`checkpoint`] is to start.
#[inline]
pub fn resume(cx: &Context) -> Progress {
    if has_copy(cx) { cx.expansion.steps.progress } else { Progress::default() }
}

/// Runs `work`, which may change nothing but the shell's state.
pub fn with_substitutions<'a, T>(
    cx: &'a mut Context,
    mut work: impl FnMut(&mut Context) -> Flow<T> + 'a,
) -> Boxed<'a, T> {
    Box::pin(async move {
        if has_copy(cx) {
            return work(cx);
        }
        let mut passes = Box::<Passes>::default();
        loop {
            let (state, run) = (cx.state.clone(), cx.run.clone());
            let (output, arrays) = (cx.io.output().clone(), cx.command.array_arguments.clone());
            passes.met = 0;
            cx.io.set_muted(!passes.finished.is_empty());
            cx.expansion.steps.passes = Some(passes);
            let outcome = work(cx);
            cx.io.set_muted(false);
            passes = cx.expansion.steps.passes.take().unwrap_or_default();
            let Some(started) = passes.started.take() else { return outcome };
            cx.state.go_back_to(state);
            cx.run = run;
            (*cx.io.output(), cx.command.array_arguments) = (output, arrays);
            passes.finished.push(exec::finish_substitution(cx, started).await?);
        }
    })
}

/// [`word::elements`] inside a step. There substitutions do not wait, so it only ever gives up its turn.
pub fn elements_now(cx: &mut Context, written: &[ArrayElement], associative: bool) -> Flow<Vec<Element>> {
    require_copy(cx)?;
    let mut expansion = pin!(word::elements(cx, written, associative));
    loop {
        if let Poll::Ready(elements) = expansion.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            return elements;
        }
    }
}

/// Ends an attempt, so that its step is run the slow way.
fn require_copy(cx: &mut Context) -> Flow<()> {
    if has_copy(cx) {
        Ok(())
    } else if cx.expansion.steps.is_attempting {
        Err(Unwind::Rerun)
    } else {
        cx.fail_gravely(
            "a command substitution in a subscript that is held in a value cannot be run here; \
             assign its output to a variable, and use that as the subscript",
        )
    }
}

/// `$(list)` inside a step.
pub fn capture_now(cx: &mut Context, list: &Rc<List>) -> Flow<Vec<u8>> {
    require_copy(cx)?;
    let passes = cx.expansion.steps.passes.get_or_insert_default();
    if let Some((output, status)) = passes.finished.get(passes.met).cloned() {
        passes.met += 1;
        cx.io.set_muted(passes.met < passes.finished.len());
        return Ok(exec::substituted(cx, output, status));
    }
    let started = exec::start_substitution(cx, list, true)?;
    cx.expansion.steps.passes.get_or_insert_default().started = Some(started);
    Err(Unwind::Rerun)
}
