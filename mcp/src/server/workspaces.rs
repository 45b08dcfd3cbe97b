//! Hands out sandboxes: a limited number, each to one connection or handle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use wardian::capabilities::units::show_duration;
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
    _permit: OwnedSemaphorePermit,
}

impl Workspace {
    pub fn sandbox(&mut self) -> &mut Sandbox {
        self.keeper.sandbox()
    }
}

/// Requests for one workspace take turns.
pub(super) struct SharedWorkspace {
    workspace: Arc<tokio::sync::Mutex<Workspace>>,
    last_used: Mutex<Instant>,
}

/// One request's use of a workspace.
pub(super) struct LockedWorkspace {
    pub workspace: OwnedMutexGuard<Workspace>,
    shared: Arc<SharedWorkspace>,
}

impl SharedWorkspace {
    fn new(keeper: Keeper, permit: OwnedSemaphorePermit) -> Arc<Self> {
        let (transcript, waiting, saved_outputs) = Default::default();
        let workspace = Workspace { keeper, transcript, waiting, saved_outputs, _permit: permit };
        Arc::new(Self { workspace: Arc::new(workspace.into()), last_used: Mutex::new(Instant::now()) })
    }

    pub async fn lock(self: Arc<Self>) -> Result<LockedWorkspace, Refusal> {
        let turn = LockedWorkspace { workspace: self.workspace.clone().lock_owned().await, shared: self };
        if !turn.workspace.keeper.is_stored() {
            return Ok(turn);
        }
        let (turn, reclaimed) = turn.blocking(|workspace| workspace.keeper.reclaim()).await?;
        reclaimed
            .map_err(|error| format!("{error}\n  effect: nothing was done\n  next: try again, or tell the user"))?;
        Ok(turn)
    }
}

impl LockedWorkspace {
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

impl Drop for LockedWorkspace {
    fn drop(&mut self) {
        self.workspace.keeper.release();
        *lock(&self.shared.last_used) = Instant::now();
    }
}

pub(super) struct Workspaces {
    source: Arc<Source>,
    /// The one sandbox of a server that serves a named session.
    pub named: Option<Arc<SharedWorkspace>>,
    /// There is one if any grant asks.
    pub store: Option<Store>,
    permits: Arc<Semaphore>,
    capacity: u32,
    idle: Duration,
    handles: Mutex<HashMap<String, Arc<SharedWorkspace>>>,
}

impl Workspaces {
    pub fn new(source: Source, store: Option<Store>) -> wardian::Result<Self> {
        let (capacity, idle, source) = (source.options.max_sandboxes, source.options.idle, Arc::new(source));
        let permits = Arc::new(Semaphore::new(capacity as usize));
        let permit = source.options.session.as_ref().and_then(|_| permits.clone().try_acquire_owned().ok());
        let named =
            permit.map(|permit| Keeper::new(&source).map(|keeper| SharedWorkspace::new(keeper, permit))).transpose()?;
        Ok(Self { source, named, store, permits, capacity, idle, handles: Mutex::default() })
    }

    pub fn create(&self) -> Result<Arc<SharedWorkspace>, Refusal> {
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| {
            let (capacity, idle) = (self.capacity, show_duration(self.idle));
            format!("the server has its limit of {capacity} sandboxes; go on with one that you have, or wait: each is dropped after {idle} unused")
        })?;
        Ok(SharedWorkspace::new(Keeper::new(&self.source)?, permit))
    }

    pub fn new_handle(&self) -> Result<(String, Arc<SharedWorkspace>), Refusal> {
        let (handle, shared) = (unguessable()?, self.create()?);
        lock(&self.handles).insert(handle.clone(), shared.clone());
        Ok((handle, shared))
    }

    pub fn find(&self, handle: &str) -> Result<Arc<SharedWorkspace>, Refusal> {
        lock(&self.handles).get(handle).cloned().ok_or_else(|| {
            let idle = show_duration(self.idle);
            format!("no sandbox has this handle; one is dropped, with its files, after {idle} unused\n  next: leave out `sandbox` to get a new one").into()
        })
    }

    /// Drops the handles that nothing has used for too long.
    pub fn reclaim(&self) {
        lock(&self.handles)
            .retain(|_, shared| Arc::strong_count(shared) > 1 || lock(&shared.last_used).elapsed() < self.idle);
    }
}
