//! A machine between commands, which its engine may turn into an image.

use std::sync::{Arc, Mutex};

use super::{Image, Machine};
use crate::lock;
use crate::threads::Ticket;

pub(crate) struct Resting {
    kept: Arc<Mutex<Roused>>,
    _ticket: Option<Ticket>,
}

#[derive(Default)]
pub(crate) enum Roused {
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
        let kept = Arc::<Mutex<Roused>>::default();
        // Held until the machine is in place, in case the job is due at once.
        let (mut place, weak) = (lock(&kept), Arc::downgrade(&kept));
        let job = move || weak.upgrade().iter().for_each(|kept| reclaim(&mut lock(kept), previous.as_deref()));
        let ticket = self.slot.sweeper().map(|sweeper| sweeper.schedule(job));
        *place = Roused::Machine(Box::new(self));
        drop(place);
        Resting { kept, _ticket: ticket }
    }
}

fn reclaim(kept: &mut Roused, previous: Option<&Image>) {
    let Roused::Machine(machine) = kept else { return };
    if machine.has_stack() {
        *kept = Roused::Nothing;
    } else if let Ok(image) = machine.image(previous) {
        *kept = Roused::Image(image);
    }
}

impl Resting {
    pub fn rouse(self) -> Roused {
        std::mem::take(&mut *lock(&self.kept))
    }
}

impl Drop for Resting {
    /// Waits out a reclaim that is under way, so that the slot is free on return.
    fn drop(&mut self) {
        *lock(&self.kept) = Roused::Nothing;
    }
}
