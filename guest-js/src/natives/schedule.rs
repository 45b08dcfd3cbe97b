//! Putting callbacks into the event loop.

use std::time::Duration;

use super::Group;

pub const FUNCTIONS: Group = &[
    ("addTick", |call| call.give(call.instance.queues.ticks.borrow_mut().push_back(call.callback(0)?))),
    ("addImmediate", |call| call.give(call.instance.queues.immediates.borrow_mut().push(call.callback(0)?))),
    ("addFileEvent", |call| call.give(call.instance.queues.file_events.borrow_mut().push(call.callback(0)?))),
    ("addTimer", |call| {
        let (now, delay) = (crate::kernel::monotonic(), Duration::from_millis(call.get::<u32>(1)?.into()));
        call.give(call.instance.queues.timers.borrow_mut().add(now, delay, call.callback(0)?))
    }),
    ("removeTimer", |call| call.give(call.instance.queues.timers.borrow_mut().remove(call.get(0)?).is_some())),
    ("refTimer", |call| {
        call.give(call.instance.queues.timers.borrow_mut().set_keeps_alive(call.get(0)?, call.get(1)?))
    }),
];
