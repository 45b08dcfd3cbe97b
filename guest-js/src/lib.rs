//! The program behind `node`: QuickJS, an event loop, Node's modules and the tools.
//!
//! Rust holds the engine, the loop and a small set of native functions, which reach the kernel by requests that
//! `guest-node` serves. Node's API is written over those in `js/`, and each of its modules is loaded when a script
//! first uses it.
#![cfg_attr(target_family = "wasm", allow(unsafe_code, reason = "unmangled exports are unsafe by nature"))]

mod engine;
mod event_loop;
mod instance;
mod kernel;
mod library;
mod natives;
mod script;

use guest_node::messages::{Job, Request};

use engine::Engine;

/// Does all that can be done before there is a process. Every process starts from the memory that this leaves.
#[cfg_attr(target_family = "wasm", unsafe(export_name = "wardian-initialize"))]
pub extern "C" fn initialize() {
    #[cfg(target_family = "wasm")]
    {
        unsafe extern "C" {
            fn __wasm_call_ctors();
        }
        // SAFETY: nothing else has run yet. Calling it here also keeps the linker from doing so in every export.
        unsafe { __wasm_call_ctors() };
    }
    if Engine::prepare().is_err() {
        std::process::abort();
    }
    std::panic::set_hook(Box::new(|info| kernel::tell(Request::Complain(&info.to_string()))));
}

#[cfg_attr(target_family = "wasm", unsafe(export_name = "_start"))]
pub extern "C" fn start() {
    let (Some(engine), Ok(job)) = (Engine::get(), kernel::ask::<Job>(Request::Job)) else { kernel::out_of_memory() };
    let instance = &engine.instance;
    engine.enter(job.memory, job.stack, |ctx| {
        instance.script.replace(job.script.into());
        if !job.is_scan {
            event_loop::run(ctx, instance, job.time_zone.as_deref());
        } else if let Ok(json) = instance.call::<String>(ctx, "internal/check", "check", ()) {
            kernel::tell(Request::Scanned(&json));
        }
        kernel::exit(0)
    });
}
