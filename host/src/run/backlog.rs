//! Bounds the answers that one report can make the host hold.

use wardian_protocol::Event;

use crate::instance::Trap;

/// Answers that could not fit the guest's memory can never be delivered, so no more are made.
pub(super) struct Backlog {
    room: u64,
    counted: usize,
}

impl Backlog {
    pub fn new(guest_memory: u64) -> Self {
        Self { room: guest_memory, counted: 0 }
    }

    /// Counts what has been added to `events` since the last time.
    pub fn admit(&mut self, events: &[Event]) -> Result<(), Trap> {
        for event in events.iter().skip(std::mem::replace(&mut self.counted, events.len())) {
            let payload = match event {
                Event::Answer(_, Ok(data)) | Event::Attach { data, .. } => data.len(),
                Event::Answer(_, Err(refusal)) => refusal.message.len(),
                _ => 0,
            };
            self.room = self.room.checked_sub((size_of::<Event>() + payload) as u64).ok_or(Trap::Memory)?;
        }
        Ok(())
    }
}
