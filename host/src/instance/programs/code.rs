//! A compiled program, with its imports resolved.

use std::sync::{Arc, OnceLock};

use wardian_protocol::program::{Function, IMPORTS, Import, RawCall};
use wasmtime::{
    Caller, Extern, ExternType, FuncType, InstancePre, Linker, Module, Result, Store, StoreLimits, StoreLimitsBuilder,
    Val, ValType, bail, format_err,
};

use super::process::{Side, relay};
use crate::instance::{ProgramPool, ProgramSlot, preinit};
use crate::text;

/// A program that exports this has it run once, and starts from the memory that it leaves.
const INITIALIZER: &str = "wardian-initialize";
const MAX_INITIALIZED_MEMORY: usize = 256 << 20;
const MAX_LAST_WORDS: usize = 2000;

pub(crate) struct ProgramCode {
    linked: InstancePre<Side>,
    /// If the module's engine has one.
    pool: Option<ProgramPool>,
    unpooled: OnceLock<InstancePre<Side>>,
}

impl ProgramCode {
    pub fn new(module: &Module, pool: Option<ProgramPool>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { linked: link(module)?, pool, unpooled: OnceLock::new() }))
    }

    /// What to make one more instance from.
    pub(super) fn reserve(&self) -> Result<(Option<ProgramSlot>, &InstancePre<Side>)> {
        let slot = self.pool.as_ref().and_then(ProgramPool::take_slot);
        let (Some(pool), None) = (&self.pool, &slot) else { return Ok((slot, &self.linked)) };
        if let Some(unpooled) = self.unpooled.get() {
            return Ok((None, unpooled));
        }
        let unpooled = link(&pool.copy_out(self.linked.module())?)?;
        Ok((None, self.unpooled.get_or_init(|| unpooled)))
    }
}

fn link(module: &Module) -> Result<InstancePre<Side>> {
    let mut linker = Linker::new(module.engine());
    for (import, signature) in require_command(module)? {
        linker.func_new_async(import.module, import.name, signature, move |mut caller, arguments, results| {
            Box::new(async move {
                let result = relay(&mut caller, raw_call(import.function, arguments)).await?;
                results.fill(Val::I32(result.cast_signed()));
                Ok(())
            })
        })?;
    }
    linker.instantiate_pre(module)
}

fn raw_call(function: Function, arguments: &[Val]) -> RawCall {
    let mut call = RawCall::default();
    call[0] = function as u64;
    for (field, argument) in call.iter_mut().skip(1).zip(arguments) {
        *field = match argument {
            Val::I64(long) => long.cast_unsigned(),
            int => int.i32().unwrap_or_default().cast_unsigned().into(),
        };
    }
    call
}

/// The functions that `module` imports, each once; or why it cannot be run as a program.
pub(crate) fn require_command(module: &Module) -> Result<Vec<(&'static Import, FuncType)>> {
    let start = module.get_export("_start").and_then(|export| export.func().cloned());
    if start.is_none_or(|start| start.params().len() + start.results().len() > 0) {
        bail!("it is not a command: it exports no `_start` function; build it as a wasm32-wasip1 executable");
    }
    if !matches!(module.get_export("memory"), Some(ExternType::Memory(_))) {
        bail!("it is not a command: it exports no `memory`");
    }
    let mut found: Vec<(&Import, FuncType)> = Vec::new();
    for wanted in module.imports() {
        let name = format!("{:.80}.{:.80}", text::escape(wanted.module()), text::escape(wanted.name()));
        let Some(import) = IMPORTS.iter().find(|it| (it.module, it.name) == (wanted.module(), wanted.name())) else {
            bail!("it imports `{name}`, and a program gets only WASI preview 1 and the `wardian` module");
        };
        let parameters = import.parameters.chars().map(|kind| if kind == 'I' { ValType::I64 } else { ValType::I32 });
        let result = (import.function != Function::ProcExit).then_some(ValType::I32);
        let signature = FuncType::new(module.engine(), parameters, result);
        if !wanted.ty().func().is_some_and(|wanted| FuncType::eq(wanted, &signature)) {
            bail!("it imports `{name}` with another type than {signature}");
        }
        if found.iter().all(|(known, _)| known.function != import.function) {
            found.push((import, signature));
        }
    }
    Ok(found)
}

struct Initializing {
    limits: StoreLimits,
    last_words: Vec<u8>,
}

/// The module to compile: `wasm`, after its initialiser if it has one. The result depends on `wasm` alone.
pub(crate) fn initialize_program(wasm: &[u8]) -> Result<Option<Vec<u8>>> {
    if !preinit::exports(wasm, INITIALIZER) {
        return Ok(None);
    }
    let limits =
        StoreLimitsBuilder::new().memory_size(MAX_INITIALIZED_MEMORY).table_elements(1 << 17).tables(1).build();
    let instantiate = async |module: &Module| {
        let mut linker = Linker::new(module.engine());
        for (import, signature) in require_command(module)? {
            linker.func_new(import.module, import.name, signature, move |caller, arguments, results| {
                results.fill(Val::I32(serve_initializer(
                    caller,
                    import.function,
                    &raw_call(import.function, arguments),
                )?));
                Ok(())
            })?;
        }
        let mut store = Store::new(module.engine(), Initializing { limits, last_words: Vec::new() });
        store.limiter(|data| &mut data.limits);
        store.set_epoch_deadline(1);
        let instance = linker.instantiate_async(&mut store, module).await?;
        Ok((store, instance))
    };
    let explain = |data: &Initializing| Some(text::escape(String::from_utf8_lossy(&data.last_words)));
    preinit::bake(wasm, INITIALIZER, instantiate, explain).map(Some)
}

/// An initialiser has no arguments, variables or files. Its clocks stand at zero, and so do its random bytes.
fn serve_initializer(mut caller: Caller<'_, Initializing>, function: Function, call: &RawCall) -> Result<i32> {
    const BAD_DESCRIPTOR: i32 = 8;
    let memory = caller.get_export("memory").and_then(Extern::into_memory).ok_or_else(|| format_err!("no memory"))?;
    let (memory, data) = memory.data_and_store_mut(&mut caller);
    let [_, first, second, third, fourth, ..] = call.map(|field| field as usize);
    fn span(memory: &mut [u8], address: usize, length: usize) -> Result<&mut [u8]> {
        memory.get_mut(address..).and_then(|rest| rest.get_mut(..length)).ok_or_else(|| format_err!("a bad pointer"))
    }
    match function {
        Function::ProcExit => bail!("its initialiser exited"),
        Function::ArgsGet | Function::EnvironGet => {}
        Function::ArgsSizesGet | Function::EnvironSizesGet => {
            span(memory, first, 4)?.fill(0);
            span(memory, second, 4)?.fill(0);
        }
        Function::ClockTimeGet => span(memory, third, 8)?.fill(0),
        Function::RandomGet => span(memory, first, second)?.fill(0),
        // Only the first buffer that has anything is taken, and the caller goes on from there.
        Function::FdWrite if first == 2 => {
            let (fields, _) = span(memory, second, third.min(2) * 8)?.as_chunks();
            let numbers: Vec<_> = fields.iter().map(|field| u32::from_le_bytes(*field) as usize).collect();
            let (address, length) = numbers.chunks(2).map(|it| (it[0], it[1])).find(|it| it.1 > 0).unwrap_or_default();
            data.last_words.extend_from_slice(span(memory, address, length)?);
            data.last_words.drain(..data.last_words.len().saturating_sub(MAX_LAST_WORDS));
            span(memory, fourth, 4)?.copy_from_slice(&(length as u32).to_le_bytes());
        }
        _ => return Ok(BAD_DESCRIPTOR),
    }
    Ok(0)
}
