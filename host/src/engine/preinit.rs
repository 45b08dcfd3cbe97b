//! Runs the guest's initialisation once, and bakes the memory it leaves into the module.

use std::sync::mpsc;
use std::time::Duration;

use wasmtime::{Instance, Module, Result, Store, Val, bail};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

use super::config;
use crate::machine::{self, Host, Link};
use crate::threads::block_on;

/// A guest from a snapshot is not trusted to finish.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The result depends on `wasm` alone, so an image taken in one process fits the guest of another.
pub(crate) fn initialize(wasm: &[u8]) -> Result<Vec<u8>> {
    let wizer = Wizer::new();
    let (context, instrumented) = wizer.instrument(wasm)?;
    let engine = config::initializing_engine()?;
    let module = Module::new(&engine, instrumented)?;
    // Instrumenting exports every global.
    let mutable_globals = module.exports().filter_map(|export| export.ty().global().cloned());
    if mutable_globals.filter(|global| global.mutability().is_var()).count() > 1 {
        bail!("the guest has mutable globals besides its stack pointer, so its memory is not its whole state");
    }
    let mut store = Host::store(&engine, Link::for_initializing());
    store.set_epoch_deadline(1);
    let (_finished, waiting) = mpsc::channel::<()>();
    std::thread::Builder::new().spawn(move || {
        if waiting.recv_timeout(TIME_LIMIT) == Err(mpsc::RecvTimeoutError::Timeout) {
            engine.increment_epoch();
        }
    })?;
    block_on(async {
        let instance = machine::link(&module)?.instantiate(&mut store).await?;
        instance.get_typed_func::<(), ()>(&mut store, wizer.get_init_func())?.call_async(&mut store, ()).await?;
        wizer.snapshot(&context, &mut Initialized { store, instance }).await
    })
}

struct Initialized {
    store: Store<Host>,
    instance: Instance,
}

impl InstanceState for Initialized {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        // The stack pointer. Any other type makes a module that fails validation.
        let value = self.instance.get_global(&mut self.store, name).map(|global| global.get(&mut self.store));
        SnapshotVal::I32(value.as_ref().and_then(Val::i32).unwrap_or_default())
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.instance.get_memory(&mut self.store, name);
        contents(memory.map_or(&[], |memory| memory.data(&self.store)));
    }
}
