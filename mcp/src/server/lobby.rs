//! Hands out sandboxes: a limited number, each to one connection or handle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use wardian::capabilities::spelling::show_duration;
use wardian::{Sandbox, Store};

use super::approval::Waiting;
use super::keeper::{Keeper, Source};
use super::output::Transcript;
use super::{Refusal, unguessable};
use crate::lock;

/// A sandbox, and what the server keeps about it between requests.
pub(super) struct Workspace {
    pub keeper: Keeper,
    /// The output of its latest run that the model has not had in full.
    pub transcript: Transcript,
    pub waiting: Waiting,
    /// How many runs have had their output saved in files.
    pub saved_outputs: u64,
    _seat: OwnedSemaphorePermit,
}

impl Workspace {
    pub fn sandbox(&mut self) -> &mut Sandbox {
        self.keeper.sandbox()
    }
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
    fn new(keeper: Keeper, seat: OwnedSemaphorePermit) -> Arc<Self> {
        let (transcript, waiting, saved_outputs) = Default::default();
        let workspace = Workspace { keeper, transcript, waiting, saved_outputs, _seat: seat };
        Arc::new(Self { workspace: Arc::new(workspace.into()), last_used: Mutex::new(Instant::now()) })
    }

    pub async fn enter(self: Arc<Self>) -> Result<Turn, Refusal> {
        let turn = Turn { workspace: self.workspace.clone().lock_owned().await, room: self };
        if !turn.workspace.keeper.is_stored() {
            return Ok(turn);
        }
        let (turn, reclaimed) = turn.blocking(|workspace| workspace.keeper.reclaim()).await?;
        reclaimed
            .map_err(|error| format!("{error}\n  effect: nothing was done\n  next: try again, or tell the user"))?;
        Ok(turn)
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
        self.workspace.keeper.release();
        *lock(&self.room.last_used) = Instant::now();
    }
}

pub(super) struct Lobby {
    source: Arc<Source>,
    /// The one sandbox of a server that serves a named session.
    pub named: Option<Arc<Room>>,
    /// There is one if any grant asks.
    pub store: Option<Store>,
    seats: Arc<Semaphore>,
    capacity: u32,
    idle: Duration,
    handles: Mutex<HashMap<String, Arc<Room>>>,
}

impl Lobby {
    pub fn new(source: Source, store: Option<Store>) -> wardian::Result<Self> {
        let (capacity, idle, source) = (source.options.max_sandboxes, source.options.idle, Arc::new(source));
        let seats = Arc::new(Semaphore::new(capacity as usize));
        let seat = source.options.session.as_ref().and_then(|_| seats.clone().try_acquire_owned().ok());
        let named = seat.map(|seat| Keeper::new(&source).map(|keeper| Room::new(keeper, seat))).transpose()?;
        Ok(Self { source, named, store, seats, capacity, idle, handles: Mutex::default() })
    }

    pub fn new_room(&self) -> Result<Arc<Room>, Refusal> {
        let seat = self.seats.clone().try_acquire_owned().map_err(|_| {
            let (capacity, idle) = (self.capacity, show_duration(self.idle));
            format!("the server has its limit of {capacity} sandboxes; go on with one that you have, or wait: each is dropped after {idle} unused")
        })?;
        Ok(Room::new(Keeper::new(&self.source)?, seat))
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
