//! Timers, which fire in the order they would if the script itself took no time.
//!
//! The engine is slower than V8, and scripts count on `setTimeout(a, 10)` coming before a
//! `setTimeout(b, 11)` made just earlier. So order follows an ideal clock, which moves when a timer
//! fires; but no timer fires before its real time.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::instance::Callback;

/// How far the ideal clock may fall behind the real one.
const MAX_LAG: Duration = Duration::from_millis(50);
const SHORTEST: Duration = Duration::from_millis(1);

pub type TimerId = u64;

struct Timer {
    callback: Callback,
    deadline: Duration,
    delay: Duration,
    keeps_alive: bool,
}

#[derive(Default)]
pub struct Timers {
    /// By ideal deadline.
    waiting: BTreeMap<(Duration, TimerId), Timer>,
    ideal_deadlines: BTreeMap<TimerId, Duration>,
    ideal_now: Duration,
    last_id: TimerId,
    keeping_alive: usize,
}

impl Timers {
    pub fn add(&mut self, now: Duration, delay: Duration, callback: Callback) -> TimerId {
        if self.waiting.is_empty() || now.saturating_sub(self.ideal_now) > MAX_LAG {
            self.ideal_now = now;
        }
        self.last_id += 1;
        self.keeping_alive += 1;
        let timer = Timer { callback, deadline: now + delay, delay, keeps_alive: true };
        self.waiting.insert((self.ideal_now + delay, self.last_id), timer);
        self.ideal_deadlines.insert(self.last_id, self.ideal_now + delay);
        self.last_id
    }

    pub fn remove(&mut self, id: TimerId) -> Option<Callback> {
        let timer = self.waiting.remove(&(self.ideal_deadlines.remove(&id)?, id))?;
        self.keeping_alive -= usize::from(timer.keeps_alive);
        Some(timer.callback)
    }

    pub fn set_keeps_alive(&mut self, id: TimerId, keeps_alive: bool) {
        if let Some(timer) = self.ideal_deadlines.get(&id).and_then(|&ideal| self.waiting.get_mut(&(ideal, id))) {
            self.keeping_alive = self.keeping_alive + usize::from(keeps_alive) - usize::from(timer.keeps_alive);
            timer.keeps_alive = keeps_alive;
        }
    }

    /// Node takes so long to start its loop that the script's `setTimeout(f, 0)` is due in the first turn.
    pub fn hasten_shortest(&mut self) {
        for timer in self.waiting.values_mut().take_while(|timer| timer.delay <= SHORTEST) {
            timer.deadline = Duration::ZERO;
        }
    }

    pub fn take_due(&mut self, now: Duration) -> Option<Callback> {
        let (&(ideal, id), _) = self.waiting.first_key_value().filter(|(_, timer)| timer.deadline <= now)?;
        self.ideal_now = self.ideal_now.max(ideal);
        self.remove(id)
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.waiting.first_key_value().map(|(_, timer)| timer.deadline)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn is_active(&self) -> bool {
        self.keeping_alive > 0
    }
}
