//! Saves the `state` of a script whose process has ended.
//!
//! It cannot be done at the kill: past the deadline there are only moments left, however large `state` is. So the
//! instance is kept, and a later process tells it to save. Nothing else that it asks for is then done.

use std::cell::RefCell;
use std::collections::VecDeque;

use guest_kernel::Process;
use guest_kernel::protocol::program::Turn;

use super::{Ending, Node, complain};

/// Calls that saving may make, which is about five seconds' worth. A getter in `state` may never return.
const BUDGET: u32 = 2_500_000;
/// Calls that take as long as a turn with none.
const PREEMPTION_COST: u32 = 1000;

thread_local! {
    static UNSAVED: RefCell<VecDeque<Box<Node>>> = const { RefCell::new(VecDeque::new()) };
}

#[derive(Default)]
pub(super) struct Progress {
    was_told: bool,
    spent: u32,
}

impl Progress {
    /// True once: for the request that is to be answered with the news.
    pub fn must_tell(&mut self) -> bool {
        !std::mem::replace(&mut self.was_told, true)
    }

    pub fn count_preemption(&mut self) {
        self.spent += PREEMPTION_COST;
    }
}

/// An instance in the hands of a process, which may be killed at any wait.
pub(super) struct Held(pub Option<Box<Node>>);

impl Held {
    /// [`Turn::Preempted`] stands for a rescue that took too long.
    pub async fn serve(&mut self, process: &Process) -> Ending {
        while let Some(node) = &mut self.0 {
            if let Some(ending) = node.take_turn(process).await {
                return ending;
            }
            if let Some(progress) = &mut node.rescue {
                progress.spent += 1;
                if progress.spent > BUDGET {
                    break;
                }
            }
        }
        Ending::Fault(Turn::Preempted)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let Some(mut node) = self.0.take().filter(|node| node.holds_state) else { return };
        (node.operations, node.children) = Default::default();
        node.rescue.get_or_insert(Progress { was_told: node.result == crate::messages::STOPPED, spent: 0 });
        UNSAVED.with_borrow_mut(|unsaved| unsaved.push_back(node));
    }
}

/// Saves the `state` of processes that have ended, in the time of `process`. Call it before `state` is read.
pub async fn settle(process: &Process) {
    while let Some(node) = UNSAVED.with_borrow_mut(VecDeque::pop_front) {
        let is_over = node.is_over;
        let mut held = Held(Some(node));
        let ending = if is_over { None } else { Some(Box::pin(held.serve(process)).await) };
        if held.0.take().is_some_and(|node| node.holds_state) {
            let why = match ending {
                Some(Ending::Fault(Turn::Preempted)) => "there was not enough time to save them",
                Some(Ending::Fault(Turn::OutOfMemory)) => "there was not enough memory to save them",
                _ => "it ended before they were saved",
            };
            complain(process, &format!("of a script that was stopped, the changes to state are lost: {why}"));
        }
    }
}
