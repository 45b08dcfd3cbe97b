//! Command substitutions that are met by code which cannot await: in a pattern, a subscript or a prompt.
//!
//! Such code is run as a step that can be undone. At a substitution it starts the command and unwinds. Once the
//! output is in, the shell is put back as it was and the step runs again, now getting past that point. In
//! `${a[i++]/$(cmd)}` the first pass adds to `i` and starts `cmd`, which sees that; the second starts from the old `i`.

use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::exec::Substitution;
use crate::interpreter::{Boxed, Flow, Interpreter, Unwind};
use crate::state::Element;
use crate::syntax::ast::{ArrayElement, List};

#[derive(Default)]
pub struct Rerun {
    /// The output and status of each substitution that earlier passes met, in order.
    finished: Vec<(Vec<u8>, u8)>,
    /// How many of them this pass has met.
    met: usize,
    started: Option<Substitution>,
}

impl Interpreter {
    /// Runs `step`, which may change nothing but the shell's state.
    pub fn with_substitutions<'a, T>(&'a mut self, mut step: impl FnMut(&mut Self) -> Flow<T> + 'a) -> Boxed<'a, T> {
        Box::pin(async move {
            if self.rerun.is_some() {
                return step(self);
            }
            let mut rerun = Box::<Rerun>::default();
            loop {
                let (state, context) = (self.state.clone(), self.context.clone());
                let (output, arrays) = (self.output.clone(), self.array_arguments.clone());
                rerun.met = 0;
                self.rerun = Some(rerun);
                let outcome = step(self);
                rerun = self.rerun.take().unwrap_or_default();
                let Some(started) = rerun.started.take() else { return outcome };
                (self.state, self.context) = (state, context);
                (self.output, self.array_arguments) = (output, arrays);
                rerun.finished.push(self.finish_substitution(started).await?);
            }
        })
    }

    /// Whether an earlier pass has been here, and has printed any messages.
    pub fn is_repeating(&self) -> bool {
        self.rerun.as_ref().is_some_and(|rerun| rerun.met < rerun.finished.len())
    }

    /// [`Interpreter::elements`] inside a step. There substitutions do not wait, so it only ever gives up its turn.
    pub fn elements_now(&mut self, written: &[ArrayElement], associative: bool) -> Flow<Vec<Element>> {
        debug_assert!(self.rerun.is_some());
        let mut expansion = pin!(self.elements(written, associative));
        loop {
            if let Poll::Ready(elements) = expansion.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return elements;
            }
        }
    }

    pub fn capture_now(&mut self, list: &Rc<List>) -> Flow<Vec<u8>> {
        let Some(rerun) = &mut self.rerun else {
            return self.fail_gravely(
                "a command substitution in a subscript that is held in a value is not run; \
                 assign its output to a variable, and use that as the subscript",
            );
        };
        if let Some((output, status)) = rerun.finished.get(rerun.met).cloned() {
            rerun.met += 1;
            return Ok(self.substituted(output, status));
        }
        let started = self.start_substitution(list, true)?;
        self.rerun.get_or_insert_default().started = Some(started);
        Err(Unwind::Rerun)
    }
}
