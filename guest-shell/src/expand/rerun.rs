//! Command substitutions that are met by code which cannot await: in a pattern, a subscript or a prompt.
//!
//! Such code is run as a step that can be undone. At a substitution it starts the command and unwinds. Once the
//! output is in, the shell is put back as it was and the step runs again, now getting past that point. In
//! `${a[i++]/$(cmd)}` the first pass adds to `i` and starts `cmd`, which sees that; the second starts from the old `i`.

use std::pin::pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use super::word;
use crate::context::Context;
use crate::exec;
use crate::exec::Substitution;
use crate::flow::{Boxed, Flow, Unwind};
use crate::syntax::ast::{ArrayElement, List};
use crate::variables::Element;

#[derive(Default)]
pub struct Rerun {
    /// The output and status of each substitution that earlier passes met, in order.
    finished: Vec<(Vec<u8>, u8)>,
    /// How many of them this pass has met.
    met: usize,
    started: Option<Substitution>,
}

/// Runs `step`, which may change nothing but the shell's state.
pub fn with_substitutions<'a, T>(
    cx: &'a mut Context,
    mut step: impl FnMut(&mut Context) -> Flow<T> + 'a,
) -> Boxed<'a, T> {
    Box::pin(async move {
        if cx.expansion.rerun.is_some() {
            return step(cx);
        }
        let mut rerun = Box::<Rerun>::default();
        loop {
            let (state, run) = (cx.state.clone(), cx.run.clone());
            let (output, arrays) = (cx.io.output().clone(), cx.command.array_arguments.clone());
            rerun.met = 0;
            cx.io.set_muted(!rerun.finished.is_empty());
            cx.expansion.rerun = Some(rerun);
            let outcome = step(cx);
            cx.io.set_muted(false);
            rerun = cx.expansion.rerun.take().unwrap_or_default();
            let Some(started) = rerun.started.take() else { return outcome };
            (cx.state, cx.run) = (state, run);
            (*cx.io.output(), cx.command.array_arguments) = (output, arrays);
            rerun.finished.push(exec::finish_substitution(cx, started).await?);
        }
    })
}

pub fn is_in_step(cx: &Context) -> bool {
    cx.expansion.rerun.is_some()
}

/// `elements` inside a step. There substitutions do not wait, so it only ever gives up its turn.
pub fn elements_now(cx: &mut Context, written: &[ArrayElement], associative: bool) -> Flow<Vec<Element>> {
    debug_assert!(cx.expansion.rerun.is_some());
    let mut expansion = pin!(word::elements(cx, written, associative));
    loop {
        if let Poll::Ready(elements) = expansion.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            return elements;
        }
    }
}

pub fn capture_now(cx: &mut Context, list: &Rc<List>) -> Flow<Vec<u8>> {
    let Some(rerun) = &mut cx.expansion.rerun else {
        return cx.fail_gravely(
            "a command substitution in a subscript that is held in a value is not run; \
                 assign its output to a variable, and use that as the subscript",
        );
    };
    if let Some((output, status)) = rerun.finished.get(rerun.met).cloned() {
        rerun.met += 1;
        cx.io.set_muted(rerun.met < rerun.finished.len());
        return Ok(exec::substituted(cx, output, status));
    }
    let started = exec::start_substitution(cx, list, true)?;
    cx.expansion.rerun.get_or_insert_default().started = Some(started);
    Err(Unwind::Rerun)
}
