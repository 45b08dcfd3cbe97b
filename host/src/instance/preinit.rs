//! Runs a module's initialisation once, and bakes the memory it leaves into the module.

use std::sync::mpsc;
use std::time::Duration;

use wasmtime::{Instance, Module, Result, Store, Val, bail};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

use super::{Host, Link, config};
use crate::threads::block_on;

/// A guest from a snapshot is not trusted to finish.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The result depends on `wasm` alone, so an image taken in one process fits the guest of another.
pub(crate) fn initialize(wasm: &[u8]) -> Result<Vec<u8>> {
    let instantiate = async |module: &Module| {
        // Instrumenting exports every global.
        let mutable_globals = module.exports().filter_map(|export| export.ty().global().cloned());
        if mutable_globals.filter(|global| global.mutability().is_var()).count() > 1 {
            bail!("the guest has mutable globals besides its stack pointer, so its memory is not its whole state");
        }
        let mut store = Host::store(module.engine(), Link::for_initializing());
        store.set_epoch_deadline(1);
        let instance = super::link(module)?.instantiate(&mut store).await?;
        Ok((store, instance))
    };
    bake(wasm, "wizer-initialize", instantiate, |_| None)
}

/// Calls the export `initializer` in what `instantiate` makes. `explain` may say more of a failure.
pub(crate) fn bake<T: Send + 'static>(
    wasm: &[u8],
    initializer: &str,
    instantiate: impl AsyncFnOnce(&Module) -> Result<(Store<T>, Instance)>,
    explain: impl FnOnce(&T) -> Option<String>,
) -> Result<Vec<u8>> {
    let mut wizer = Wizer::new();
    wizer.init_func(initializer);
    let (context, instrumented) = wizer.instrument(wasm)?;
    let engine = config::initializing_engine()?;
    let module = Module::new(&engine, instrumented)?;
    let (_finished, waiting) = mpsc::channel::<()>();
    std::thread::Builder::new().spawn(move || {
        if waiting.recv_timeout(TIME_LIMIT) == Err(mpsc::RecvTimeoutError::Timeout) {
            engine.increment_epoch();
        }
    })?;
    block_on(async {
        let (mut store, instance) = instantiate(&module).await?;
        let initialize = instance.get_typed_func::<(), ()>(&mut store, initializer)?;
        if let Err(error) = initialize.call_async(&mut store, ()).await {
            return Err(explain(store.data()).into_iter().fold(error, |error, why| error.context(why)));
        }
        wizer.snapshot(&context, &mut Initialized { store, instance }).await
    })
}

/// False too for what is not WebAssembly.
pub(crate) fn exports(wasm: &[u8], name: &str) -> bool {
    wasmparser::Parser::new(0).parse_all(wasm).map_while(Result::ok).any(|payload| match payload {
        wasmparser::Payload::ExportSection(exports) => {
            exports.into_iter().map_while(Result::ok).any(|it| it.name == name)
        }
        _ => false,
    })
}

struct Initialized<T: 'static> {
    store: Store<T>,
    instance: Instance,
}

impl<T: Send + 'static> InstanceState for Initialized<T> {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        match self.instance.get_global(&mut self.store, name).map(|global| global.get(&mut self.store)) {
            Some(Val::I64(value)) => SnapshotVal::I64(value),
            Some(Val::F32(bits)) => SnapshotVal::F32(bits),
            Some(Val::F64(bits)) => SnapshotVal::F64(bits),
            // Any other type makes a module that fails validation.
            value => SnapshotVal::I32(value.as_ref().and_then(Val::i32).unwrap_or_default()),
        }
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.instance.get_memory(&mut self.store, name);
        contents(memory.map_or(&[], |memory| memory.data(&self.store)));
    }
}
