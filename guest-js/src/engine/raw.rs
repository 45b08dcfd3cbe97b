//! The parts of QuickJS that rquickjs does not wrap.
#![allow(unsafe_code, reason = "these are calls into C")]

use std::ffi::CString;
use std::marker::PhantomData;

use rquickjs::{Ctx, Error, Exception, Function, Object, Result, TypedArray, Value, qjs};

#[derive(Clone, Copy)]
pub enum Goal {
    Script,
    Module,
}

pub(super) fn context(ctx: &Ctx<'_>) -> *mut qjs::JSContext {
    ctx.as_raw().as_ptr()
}

pub(super) fn runtime(ctx: &Ctx<'_>) -> *mut qjs::JSRuntime {
    // SAFETY: a `Ctx` is a live context.
    unsafe { qjs::JS_GetRuntime(context(ctx)) }
}

/// # Safety
/// `value` must belong to `ctx`, and the caller must own a reference to it.
pub(super) unsafe fn adopt<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: as the caller promises.
    unsafe { if qjs::JS_IsException(value) { Err(Error::Exception) } else { Ok(Value::from_raw(ctx.clone(), value)) } }
}

/// Compiles without running. The imports of a module are loaded.
pub fn compile<'js>(ctx: &Ctx<'js>, mut source: String, file: &str, first_line: i32, goal: Goal) -> Result<Value<'js>> {
    let (length, file) = (source.len(), CString::new(file)?);
    source.push('\0');
    let kind = match goal {
        Goal::Script => qjs::JS_EVAL_TYPE_GLOBAL,
        Goal::Module => qjs::JS_EVAL_TYPE_MODULE,
    };
    let mut options = qjs::JSEvalOptions {
        version: qjs::JS_EVAL_OPTIONS_VERSION as _,
        eval_flags: (kind | qjs::JS_EVAL_FLAG_COMPILE_ONLY) as _,
        filename: file.as_ptr(),
        line_num: first_line,
    };
    // SAFETY: both strings end in NUL and outlive the call, whose result is ours.
    unsafe { adopt(ctx, qjs::JS_Eval2(context(ctx), source.as_ptr().cast(), length as _, &raw mut options)) }
}

/// Runs what [`compile`] or [`from_bytecode`] gave. A module gives a promise.
pub fn evaluate(code: Value<'_>) -> Result<Value<'_>> {
    let ctx = code.ctx();
    // SAFETY: the call takes over the new reference, and throws if the value is not code.
    unsafe { adopt(ctx, qjs::JS_EvalFunction(context(ctx), qjs::JS_DupValue(context(ctx), code.as_raw()))) }
}

/// The `import.meta` of a compiled module.
pub fn import_meta<'js>(module: &Value<'js>) -> Result<Object<'js>> {
    if !module.is_module() {
        return Err(Error::Unknown);
    }
    let ctx = module.ctx();
    // SAFETY: a module value points at its definition.
    unsafe { adopt(ctx, qjs::JS_GetImportMeta(context(ctx), qjs::JS_VALUE_GET_PTR(module.as_raw()).cast())) }?.get()
}

pub fn to_bytecode(code: &Value<'_>) -> Result<Vec<u8>> {
    let flags = qjs::JS_WRITE_OBJ_BYTECODE | qjs::JS_WRITE_OBJ_STRIP_SOURCE | qjs::JS_WRITE_OBJ_STRIP_DEBUG;
    let (ctx, mut length) = (context(code.ctx()), 0);
    // SAFETY: the result, unless null, is `length` bytes that are ours to free.
    unsafe {
        let buffer = qjs::JS_WriteObject(ctx, &raw mut length, code.as_raw(), flags as _);
        if buffer.is_null() {
            return Err(Error::Exception);
        }
        let bytecode = std::slice::from_raw_parts(buffer, length as usize).to_vec();
        qjs::js_free(ctx, buffer.cast());
        Ok(bytecode)
    }
}

/// QuickJS trusts bytecode, so this is only for what [`to_bytecode`] gave.
pub fn from_bytecode<'js>(ctx: &Ctx<'js>, bytecode: &[u8]) -> Result<Value<'js>> {
    let flags = qjs::JS_READ_OBJ_BYTECODE as _;
    // SAFETY: the bytecode is this build's own, and is copied.
    unsafe { adopt(ctx, qjs::JS_ReadObject(context(ctx), bytecode.as_ptr(), bytecode.len() as _, flags)) }
}

/// A value that something else keeps alive, so that copying it counts no references.
#[derive(Clone, Copy)]
pub struct BorrowedValue<'a>(qjs::JSValue, PhantomData<&'a ()>);

impl<'a> BorrowedValue<'a> {
    pub fn new(value: &'a Value<'_>) -> Self {
        Self(value.as_raw(), PhantomData)
    }

    pub fn to_value<'js>(self, ctx: &Ctx<'js>) -> Value<'js> {
        // SAFETY: the value is live, and the new reference is ours.
        unsafe { Value::from_raw(ctx.clone(), qjs::JS_DupValue(context(ctx), self.0)) }
    }
}

/// `compare(a, b) < 0`, without the cost of rquickjs's argument lists.
#[inline]
pub fn is_less(compare: &Function<'_>, a: BorrowedValue, b: BorrowedValue) -> Result<bool> {
    let (ctx, mut arguments, mut number) = (context(compare.ctx()), [a.0, b.0], 0.0);
    // SAFETY: the values are live, the call copies its arguments, and its result is ours to free.
    unsafe {
        let result = qjs::JS_Call(ctx, compare.as_raw(), qjs::JS_UNDEFINED, 2, arguments.as_mut_ptr());
        if qjs::JS_VALUE_GET_TAG(result) == qjs::JS_TAG_INT {
            return Ok(qjs::JS_VALUE_GET_INT(result) < 0);
        }
        let has_failed = qjs::JS_IsException(result) || qjs::JS_ToFloat64(ctx, &raw mut number, result) < 0;
        qjs::JS_FreeValue(ctx, result);
        if has_failed { Err(Error::Exception) } else { Ok(number < 0.0) }
    }
}

/// Runs one promise job, and says whether there was one.
pub fn run_job(ctx: &Ctx<'_>) -> Result<bool> {
    let mut job_context = std::ptr::null_mut();
    // SAFETY: the runtime is live, and has this one context.
    match unsafe { qjs::JS_ExecutePendingJob(runtime(ctx), &raw mut job_context) } {
        ..0 => Err(Error::Exception),
        count => Ok(count > 0),
    }
}

/// Throws an error that unwinds through every `catch` and `finally`.
pub fn throw_uncatchable(ctx: &Ctx<'_>) -> Error {
    Exception::throw_internal(ctx, "interrupted");
    let error = ctx.catch();
    make_uncatchable(&error);
    ctx.throw(error)
}

pub fn make_uncatchable(error: &Value<'_>) {
    // SAFETY: the value is live, and the call checks that it is an error.
    unsafe { qjs::JS_SetUncatchableError(context(error.ctx()), error.as_raw()) }
}

pub fn mark_stack_top(ctx: &Ctx<'_>) {
    // SAFETY: the runtime is live.
    unsafe { qjs::JS_UpdateStackTop(runtime(ctx)) }
}

pub fn set_stack_limit(ctx: &Ctx<'_>, bytes: usize) {
    // SAFETY: the runtime is live.
    unsafe { qjs::JS_SetMaxStackSize(runtime(ctx), bytes as _) }
}

/// Runs `work` on top of whatever the engine is doing, with no interrupts. The caller must never return to that.
pub fn reenter(context: &rquickjs::Context, work: impl for<'js> FnOnce(&Ctx<'js>)) {
    // SAFETY: the context is live, and there is one thread.
    let ctx = unsafe { Ctx::from_raw(context.as_raw()) };
    // SAFETY: the runtime is live.
    unsafe { qjs::JS_SetInterruptHandler(runtime(&ctx), None, std::ptr::null_mut()) };
    work(&ctx);
}

/// The engine's name for the kind of an object, which no script can fake.
pub fn class_name<'js>(object: &Object<'js>) -> Result<Value<'js>> {
    let ctx = object.ctx();
    // SAFETY: an object has a registered class, whose name is returned as a new reference.
    unsafe {
        let atom = qjs::JS_GetClassName(runtime(ctx), qjs::JS_GetClassID(object.as_raw()));
        let name = adopt(ctx, qjs::JS_AtomToString(context(ctx), atom));
        qjs::JS_FreeAtom(context(ctx), atom);
        name
    }
}

/// Whether it is an object with nothing inside but its properties.
pub fn is_ordinary(value: &Value<'_>) -> bool {
    const OBJECT_CLASS: qjs::JSClassID = 1;
    // SAFETY: the value is live.
    unsafe { qjs::JS_GetClassID(value.as_raw()) == OBJECT_CLASS }
}

/// `value.toJSON`, of a primitive too.
pub fn to_json_method<'js>(value: &Value<'js>) -> Result<Value<'js>> {
    let ctx = value.ctx();
    // SAFETY: the value is live, the atom is predefined, and the result is ours.
    unsafe { adopt(ctx, qjs::JS_GetProperty(context(ctx), value.as_raw(), qjs::JS_ATOM_toJSON as _)) }
}

/// The value or the reason of a settled promise.
pub fn promise_result<'js>(promise: &Value<'js>) -> Result<Value<'js>> {
    // SAFETY: the call checks that it has a promise, and returns a new reference.
    unsafe { adopt(promise.ctx(), qjs::JS_PromiseResult(context(promise.ctx()), promise.as_raw())) }
}

/// Throws unless it is a proxy that has not been revoked.
pub fn proxy_target<'js>(proxy: &Value<'js>) -> Result<Value<'js>> {
    // SAFETY: the call checks what it has, and returns a new reference.
    unsafe { adopt(proxy.ctx(), qjs::JS_GetProxyTarget(context(proxy.ctx()), proxy.as_raw())) }
}

/// Tells live objects apart.
pub fn address(object: &Value<'_>) -> usize {
    // SAFETY: the pointer is not followed.
    unsafe { qjs::JS_VALUE_GET_PTR(object.as_raw()).addr() }
}

/// The content of an array. No JavaScript may run in its engine while the result is held.
pub fn view<'a>(array: &'a TypedArray<'_, u8>) -> &'a [u8] {
    // SAFETY: only JavaScript can change, resize or detach the buffer.
    unsafe { array.as_bytes() }.unwrap_or_default()
}

pub fn string_from_utf16<'js>(ctx: &Ctx<'js>, units: &[u16]) -> Result<Value<'js>> {
    // SAFETY: the units are copied.
    unsafe { adopt(ctx, qjs::JS_NewStringUTF16(context(ctx), units.as_ptr(), units.len() as _)) }
}

/// The code units of a string, lone surrogates included.
pub fn string_to_utf16(string: &Value<'_>) -> Result<Vec<u16>> {
    let (ctx, mut length) = (context(string.ctx()), 0);
    // SAFETY: the result, unless null, is `length` units that are ours to free.
    unsafe {
        let pointer = qjs::JS_ToCStringLenUTF16(ctx, &raw mut length, string.as_raw());
        if pointer.is_null() {
            return Err(Error::Exception);
        }
        let units = std::slice::from_raw_parts(pointer, length as usize).to_vec();
        qjs::JS_FreeCStringUTF16(ctx, pointer);
        Ok(units)
    }
}

/// Walks the whole heap.
pub fn heap_bytes(ctx: &Ctx<'_>) -> f64 {
    let mut usage = std::mem::MaybeUninit::<qjs::JSMemoryUsage>::zeroed();
    // SAFETY: the runtime is live, and the struct is all integers.
    unsafe {
        qjs::JS_ComputeMemoryUsage(runtime(ctx), usage.as_mut_ptr());
        usage.assume_init().malloc_size as f64
    }
}

/// What QuickJS is compiled to call in place of `strtod`, which in WebAssembly emulates 128-bit floats.
///
/// # Safety
/// `text` must be a JSON number, in a C string. That is QuickJS's one use, and it asks for no end.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
unsafe extern "C" fn read_json_number(text: *const u8, _end: *mut *mut u8) -> f64 {
    // SAFETY: the NUL, at the latest, ends the scan.
    let is_part = |at: &usize| matches!(unsafe { *text.add(*at) }, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E');
    // SAFETY: those bytes are ASCII, and have just been read.
    let number =
        unsafe { std::str::from_utf8_unchecked(std::slice::from_raw_parts(text, (0..).take_while(is_part).count())) };
    // What follows a number may look like more of it, as in `1-2`. The parser then refuses the whole text.
    number.parse().unwrap_or(f64::NAN)
}

#[cfg(target_family = "wasm")]
unsafe extern "C" {
    fn internal_functions(context: *mut qjs::JSContext) -> qjs::JSValue;
    fn bind_async_context(context: *mut qjs::JSContext, function: qjs::JSValue) -> qjs::JSValue;
}

/// The functions of `quickjs/additions.c`. Natively QuickJS is as it comes, and no script runs.
pub fn internals<'js>(ctx: &Ctx<'js>) -> Result<Value<'js>> {
    // SAFETY: the context is live, and the result is ours.
    #[cfg(target_family = "wasm")]
    return unsafe { adopt(ctx, internal_functions(context(ctx))) };
    #[cfg(not(target_family = "wasm"))]
    Ok(Value::new_undefined(ctx.clone()))
}

/// A function that calls `function` with what `AsyncLocalStorage` holds now.
pub fn in_async_context(function: Value<'_>) -> Result<Function<'_>> {
    // SAFETY: the value is live, and the result is a new reference.
    #[cfg(target_family = "wasm")]
    let function = unsafe { adopt(function.ctx(), bind_async_context(context(function.ctx()), function.as_raw())) }?;
    function.get()
}
