//! The sandbox. JavaScript makes its users take turns.

use std::sync::{Arc, OnceLock};

use napi::Env;
use napi::bindgen_prelude::ObjectFinalize;
use napi_derive::napi;
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use wardian::AnySandbox;

use crate::builder::Builder;
use crate::operation::Operation;
use crate::policy::Policy;
use crate::port::{Parcel, Port, Target};
use crate::store::Store;
use crate::tools::CURRENT_RUN;
use crate::{Fault, Result, from_json, run};

/// About what a sandbox holds once it has run, which the collector should know.
const OUTSIDE_MEMORY: i64 = 256 << 10;

/// Empty at first, so that another thread can fill it, and again once it is closed.
#[derive(Default)]
struct Slot {
    held: Mutex<Option<AnySandbox>>,
    /// What never changes, and so can be read while a script runs.
    facts: OnceLock<(String, wardian::Policy)>,
}

impl Slot {
    fn fill(&self, held: impl Into<AnySandbox>) -> Result<Parcel> {
        let mut held = held.into();
        let _ = self.facts.set((held.sandbox().id().into(), held.sandbox().policy().clone()));
        *self.held.try_lock().map_err(|_| closed())? = Some(held);
        Ok(Parcel::default())
    }
}

fn closed() -> Fault {
    Fault::new("closed", "the sandbox is closed")
}

#[napi(custom_finalize)]
pub struct Sandbox(Arc<Slot>);

impl ObjectFinalize for Sandbox {
    fn finalize(self, env: Env) -> napi::Result<()> {
        env.adjust_external_memory(-OUTSIDE_MEMORY).map(drop)
    }
}

impl Sandbox {
    fn with_held(
        &self,
        port: &Port,
        target: Target,
        work: impl FnOnce(&mut AnySandbox) -> Result<Parcel> + Send + 'static,
    ) {
        let slot = self.0.clone();
        port.0.spawn(target, async move {
            let mut held = slot.held.lock().await;
            block_in_place(|| work(held.as_mut().ok_or_else(closed)?))
        });
    }
}

#[napi]
impl Sandbox {
    #[napi(constructor, catch_unwind)]
    pub fn new(env: &Env) -> napi::Result<Self> {
        env.adjust_external_memory(OUTSIDE_MEMORY).map(|_| Self(Arc::default()))
    }

    #[napi(catch_unwind)]
    pub fn build(&self, builder: &Builder) -> napi::Result<()> {
        self.0.fill(builder.0.build().map_err(Fault::from)?)?;
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn restore(&self, port: &Port, target: f64, builder: &Builder, snapshot: &[u8]) {
        let (slot, builder, snapshot) = (self.0.clone(), builder.0.clone(), snapshot.to_vec());
        port.0.spawn_blocking(target, move || slot.fill(builder.restore(&snapshot)?));
    }

    #[napi(catch_unwind)]
    pub fn open(&self, port: &Port, target: f64, builder: &Builder, store: &Store, name: String) -> napi::Result<()> {
        let (slot, builder, store) = (self.0.clone(), builder.0.clone(), store.get()?);
        port.0.spawn_blocking(target, move || slot.fill(store.session_in_turn(&name, &builder)?));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn fork_into(&self, port: &Port, target: f64, fork: &Sandbox, policy: Option<&Policy>) {
        let (slot, policy) = (fork.0.clone(), policy.map(|policy| policy.0.clone()));
        self.with_held(port, target, move |held| {
            let fork = match &policy {
                Some(policy) => held.sandbox().fork_with(policy),
                None => held.sandbox().fork(),
            };
            slot.fill(fork?)
        });
    }

    #[napi(catch_unwind)]
    pub fn id(&self) -> napi::Result<String> {
        Ok(self.0.facts.get().ok_or_else(closed)?.0.clone())
    }

    #[napi(catch_unwind)]
    pub fn policy(&self) -> napi::Result<Policy> {
        Ok(Policy(self.0.facts.get().ok_or_else(closed)?.1.clone()))
    }

    #[napi(catch_unwind)]
    pub fn run(
        &self,
        port: &Port,
        target: f64,
        is_cancelled: bool,
        options: String,
        code: &[u8],
        stdin: &[u8],
    ) -> napi::Result<()> {
        let (slot, channel) = (self.0.clone(), port.0.clone());
        let script = from_json::<run::Options>(&options)?.script(code.into(), stdin.into(), &channel, target)?;
        let cancel = channel.cancel_for(target);
        if is_cancelled {
            cancel.cancel();
        }
        let script = script.cancel_with(&cancel);
        let work = async move {
            let output = slot.held.lock().await.as_mut().ok_or_else(closed)?.run_async(script).await;
            Ok(run::outcome(output?))
        };
        port.0.spawn(target, CURRENT_RUN.scope((channel, target), work));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn perform(&self, port: &Port, target: f64, operation: String, bytes: &[u8]) -> napi::Result<()> {
        let (operation, bytes) = (from_json::<Operation>(&operation)?, bytes.to_vec());
        self.with_held(port, target, move |held| {
            let may_change = operation.may_change();
            let parcel = operation.perform(held.sandbox(), &bytes)?;
            if may_change {
                held.save()?;
            }
            Ok(parcel)
        });
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn interrupted(&self, port: &Port, target: f64) {
        self.with_held(port, target, |held| Ok(run::effects(held.interrupted()).into()));
    }

    #[napi(catch_unwind)]
    pub fn close(&self, port: &Port, target: f64) {
        let slot = self.0.clone();
        port.0.spawn(target, async move {
            *slot.held.lock().await = None;
            Ok(Parcel::default())
        });
    }
}

#[napi(catch_unwind)]
pub fn tool_schema() -> String {
    wardian::Sandbox::tool_schema().to_string()
}
