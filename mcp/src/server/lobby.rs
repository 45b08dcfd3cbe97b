//! Hands out sandboxes: a limited number, each to one connection or handle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use wardian::capabilities::spelling::show_duration;
use wardian::{Sandbox, SandboxBuilder, Store};

use super::approval::Waiting;
use super::output::Transcript;
use super::{Options, Refusal, unguessable};
use crate::lock;

/// A sandbox, and what the server keeps about it between requests.
pub(super) struct Workspace {
    pub sandbox: Sandbox,
    /// The output of its latest run that the model has not had in full.
    pub transcript: Transcript,
    pub waiting: Waiting,
    /// How many runs have had their output saved in files.
    pub saved_outputs: u64,
    _seat: OwnedSemaphorePermit,
}

/// Requests for one workspace take turns.
pub(super) struct Room {
    workspace: Arc<tokio::sync::Mutex<Workspace>>,
    last_used: Mutex<Instant>,
}

/// One request's use of a workspace.
pub(super) struct Turn {
    pub workspace: OwnedMutexGuard<Workspace>,
    room: Arc<Room>,
}

impl Room {
    pub async fn enter(self: Arc<Self>) -> Turn {
        Turn { workspace: self.workspace.clone().lock_owned().await, room: self }
    }
}

impl Turn {
    /// Does slow work off the runtime's thread.
    pub async fn blocking<T: Send + 'static>(
        mut self,
        work: impl FnOnce(&mut Workspace) -> T + Send + 'static,
    ) -> Result<(Self, T), Refusal> {
        let done = tokio::task::spawn_blocking(move || {
            let result = work(&mut self.workspace);
            (self, result)
        });
        Ok(done.await?)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *lock(&self.room.last_used) = Instant::now();
    }
}

pub(super) struct Lobby {
    builder: SandboxBuilder,
    /// There is one if any grant asks.
    pub store: Option<Store>,
    seats: Arc<Semaphore>,
    capacity: u32,
    idle: Duration,
    handles: Mutex<HashMap<String, Arc<Room>>>,
}

impl Lobby {
    pub fn new(builder: SandboxBuilder, store: Option<Store>, options: &Options) -> Self {
        let (capacity, idle) = (options.max_sandboxes, options.idle);
        Self {
            builder,
            store,
            seats: Arc::new(Semaphore::new(capacity as usize)),
            capacity,
            idle,
            handles: Mutex::default(),
        }
    }

    pub fn new_room(&self) -> Result<Arc<Room>, Refusal> {
        let seat = self.seats.clone().try_acquire_owned().map_err(|_| {
            let (capacity, idle) = (self.capacity, show_duration(self.idle));
            format!("the server has its limit of {capacity} sandboxes; go on with one that you have, or wait: each is dropped after {idle} unused")
        })?;
        let (sandbox, (transcript, waiting, saved_outputs)) = (self.builder.build()?, Default::default());
        let workspace = Workspace { sandbox, transcript, waiting, saved_outputs, _seat: seat };
        Ok(Arc::new(Room { workspace: Arc::new(workspace.into()), last_used: Mutex::new(Instant::now()) }))
    }

    pub fn new_handle(&self) -> Result<(String, Arc<Room>), Refusal> {
        let (handle, room) = (unguessable()?, self.new_room()?);
        lock(&self.handles).insert(handle.clone(), room.clone());
        Ok((handle, room))
    }

    pub fn find(&self, handle: &str) -> Result<Arc<Room>, Refusal> {
        lock(&self.handles).get(handle).cloned().ok_or_else(|| {
            let idle = show_duration(self.idle);
            format!("no sandbox has this handle; one is dropped, with its files, after {idle} unused\n  next: leave out `sandbox` to get a new one").into()
        })
    }

    /// Drops the handles that nothing has used for too long.
    pub fn reclaim(&self) {
        lock(&self.handles)
            .retain(|_, room| Arc::strong_count(room) > 1 || lock(&room.last_used).elapsed() < self.idle);
    }
}
