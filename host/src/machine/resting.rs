//! A machine between commands, which its engine may turn into an image.

use std::sync::{Arc, Mutex};

use super::Machine;
use crate::instance::Image;
use crate::lock;
use crate::threads::Ticket;

pub(crate) struct Resting {
    kept: Arc<Mutex<Kept>>,
    _ticket: Option<Ticket>,
}

#[derive(Default)]
pub(crate) enum Kept {
    Machine(Box<Machine>),
    Image(Image),
    /// Only the journal can rebuild it.
    #[default]
    Nothing,
}

impl Machine {
    pub fn may_be_reclaimed(&self) -> bool {
        self.slot.sweeper().is_some()
    }

    /// `previous` is its latest image.
    pub fn rest(self, previous: Option<Arc<Image>>) -> Resting {
        let kept = Arc::<Mutex<Kept>>::default();
        // Held until the machine is in place, in case the job is due at once.
        let (mut place, weak) = (lock(&kept), Arc::downgrade(&kept));
        let job = move || weak.upgrade().iter().for_each(|kept| reclaim(&mut lock(kept), previous.as_deref()));
        let ticket = self.slot.sweeper().map(|sweeper| sweeper.schedule(job));
        *place = Kept::Machine(Box::new(self));
        drop(place);
        Resting { kept, _ticket: ticket }
    }
}

fn reclaim(kept: &mut Kept, previous: Option<&Image>) {
    let Kept::Machine(machine) = kept else { return };
    if machine.has_stack() {
        *kept = Kept::Nothing;
    } else if let Ok(image) = machine.image(previous) {
        *kept = Kept::Image(image);
    }
}

impl Resting {
    pub fn take_back(self) -> Kept {
        std::mem::take(&mut *lock(&self.kept))
    }
}

impl Drop for Resting {
    /// Waits out a reclaim that is under way, so that the slot is free on return.
    fn drop(&mut self) {
        *lock(&self.kept) = Kept::Nothing;
    }
}
