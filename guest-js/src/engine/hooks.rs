//! Where QuickJS calls back: for a global that it lacks, and for a module to import.
#![allow(unsafe_code, reason = "these are calls from C")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use rquickjs::object::Property;
use rquickjs::{Ctx, Error, Object, Result, Value, qjs};

use super::raw;
use crate::instance::Instance;
use crate::natives::compile_module;

static LAZY_GLOBALS: qjs::JSClassExoticMethods = qjs::JSClassExoticMethods {
    get_own_property: Some(find_global),
    get_own_property_names: None,
    delete_property: None,
    define_own_property: None,
    has_property: None,
    get_property: None,
    set_property: None,
};

/// Gives the global object a prototype that makes Node's globals and the tools on first use, so
/// that starting costs the same however many there are. `instance` must outlive the runtime.
pub fn install(ctx: &Ctx<'_>, instance: &Instance) -> Result<()> {
    let opaque = std::ptr::from_ref(instance).cast_mut().cast();
    let definition = qjs::JSClassDef {
        class_name: c"Object".as_ptr(),
        finalizer: None,
        gc_mark: None,
        call: None,
        exotic: (&raw const LAZY_GLOBALS).cast_mut(),
    };
    let mut class = 0;
    // SAFETY: the definition is copied, its methods are only read, and `opaque` outlives the runtime.
    let lazy: Object = unsafe {
        qjs::JS_SetModuleLoaderFunc(raw::runtime(ctx), Some(resolve_module), Some(load_module), opaque);
        qjs::JS_NewClassID(raw::runtime(ctx), &raw mut class);
        if qjs::JS_NewClass(raw::runtime(ctx), class, &raw const definition) < 0 {
            return Err(Error::Allocation);
        }
        let lazy = raw::adopt(ctx, qjs::JS_NewObjectClass(raw::context(ctx), class as _))?;
        qjs::JS_SetOpaque(lazy.as_raw(), opaque);
        lazy.get()?
    };
    lazy.set_prototype(ctx.globals().get_prototype().as_ref())?;
    ctx.globals().set_prototype(Some(&lazy))
}

/// Runs `work` for a callback, leaving an exception pending if it fails.
///
/// # Safety
/// `context` must be live, and `opaque` what [`install`] gave it.
unsafe fn answer<T>(
    context: *mut qjs::JSContext,
    opaque: *mut c_void,
    work: impl for<'js> FnOnce(&Ctx<'js>, &Instance) -> Result<T>,
) -> Option<T> {
    // SAFETY: as the caller promises.
    let (ctx, instance) = unsafe { (Ctx::from_raw(NonNull::new(context)?), &*opaque.cast::<Instance>()) };
    let result = work(&ctx, instance);
    if let Err(error) = &result
        && !error.is_exception()
    {
        rquickjs::Exception::throw_type(&ctx, &error.to_string());
    }
    result.ok()
}

unsafe extern "C" fn find_global(
    context: *mut qjs::JSContext,
    descriptor: *mut qjs::JSPropertyDescriptor,
    lazy: qjs::JSValue,
    atom: qjs::JSAtom,
) -> c_int {
    // SAFETY: QuickJS passes a live context, the object from `install`, and a descriptor to fill or null.
    unsafe {
        let found = answer(context, qjs::JS_GetOpaque(lazy, qjs::JS_GetClassID(lazy)), |ctx, instance| {
            let name = raw::adopt(ctx, qjs::JS_AtomToValue(context, atom))?;
            let value: Value = instance.call(ctx, "internal/globals", "provide", (name.clone(),))?;
            if value.is_undefined() {
                return Ok(false);
            }
            let lazy: Object = raw::adopt(ctx, qjs::JS_DupValue(context, lazy))?.get()?;
            lazy.prop(name, Property::from(value.clone()).writable().configurable())?;
            if !descriptor.is_null() {
                descriptor.write(qjs::JSPropertyDescriptor {
                    flags: (qjs::JS_PROP_WRITABLE | qjs::JS_PROP_CONFIGURABLE) as _,
                    value: qjs::JS_DupValue(context, value.as_raw()),
                    getter: qjs::JS_UNDEFINED,
                    setter: qjs::JS_UNDEFINED,
                });
            }
            Ok(true)
        });
        found.map_or(-1, c_int::from)
    }
}

unsafe extern "C" fn resolve_module(
    context: *mut qjs::JSContext,
    importer: *const c_char,
    specifier: *const c_char,
    opaque: *mut c_void,
) -> *mut c_char {
    // SAFETY: QuickJS passes a live context and C strings, and frees the result with its own allocator.
    unsafe {
        let [importer, specifier] = [importer, specifier].map(|text| CStr::from_ptr(text).to_string_lossy());
        let resolved = answer(context, opaque, |ctx, instance| {
            let name: String = instance.call(ctx, "internal/modules/esm", "resolve", (&*specifier, &*importer))?;
            Ok(qjs::js_strdup(context, CString::new(name)?.as_ptr()))
        });
        resolved.unwrap_or(null_mut())
    }
}

unsafe extern "C" fn load_module(
    context: *mut qjs::JSContext,
    name: *const c_char,
    opaque: *mut c_void,
) -> *mut qjs::JSModuleDef {
    // SAFETY: QuickJS passes a live context and a C string. The context keeps a compiled module alive.
    unsafe {
        let name = CStr::from_ptr(name).to_string_lossy();
        let loaded = answer(context, opaque, |ctx, instance| {
            let source = instance.call(ctx, "internal/modules/esm", "load", (&*name,))?;
            Ok(qjs::JS_VALUE_GET_PTR(compile_module(ctx, instance, &name, source)?.as_raw()).cast())
        });
        loaded.unwrap_or(null_mut())
    }
}
