//! The functions that the library is written over. It asks for them by group: `native('files')`.
#![allow(clippy::unit_arg, reason = "giving `()` is how a native function returns `undefined`")]

mod call;
mod children;
mod ciphers;
mod codecs;
mod compression;
mod dates;
mod engine;
mod files;
mod host;
mod json;
mod schedule;
mod sort;
mod standards;
mod syntax;
mod system;

use std::cell::RefCell;
use std::rc::Rc;

use guest_kernel::Errno;
use rquickjs::function::{IntoJsFunc, ParamRequirement, Params};
use rquickjs::{Ctx, Exception, Function, Object, Value};

use call::{Call, Fault, Outcome};
pub use engine::compile_module;

use crate::engine::{memory, raw};
use crate::instance::Instance;

type Body = for<'a, 'js> fn(&Call<'a, 'js>) -> Outcome<'js>;
type Group = &'static [(&'static str, Body)];

const GROUPS: [(&str, Group); 12] = [
    ("bootstrap", engine::BOOTSTRAP),
    ("children", children::FUNCTIONS),
    ("codecs", codecs::FUNCTIONS),
    ("compression", compression::FUNCTIONS),
    ("engine", engine::FUNCTIONS),
    ("files", files::FUNCTIONS),
    ("host", host::FUNCTIONS),
    ("schedule", schedule::FUNCTIONS),
    ("standards", standards::FUNCTIONS),
    ("state", system::STATE),
    ("syntax", syntax::FUNCTIONS),
    ("system", system::FUNCTIONS),
];

/// The library's `native`.
pub fn binder<'js>(ctx: &Ctx<'js>, instance: &Rc<Instance>) -> rquickjs::Result<Function<'js>> {
    make(ctx, instance, "native", bind_group)
}

pub fn group_names() -> impl Iterator<Item = &'static str> {
    GROUPS.iter().map(|&(name, _)| name)
}

fn make<'js>(
    ctx: &Ctx<'js>,
    instance: &Rc<Instance>,
    name: &'static str,
    body: impl for<'a, 'any> Fn(&Call<'a, 'any>) -> Outcome<'any> + 'static,
) -> rquickjs::Result<Function<'js>> {
    Function::new(ctx.clone(), Native { instance: instance.clone(), name, body: Box::new(body) })
}

/// A function that owns `state`, which is dropped with it.
fn with_state<'js, T: 'static>(
    call: &Call<'_, 'js>,
    state: T,
    body: impl for<'a, 'any> Fn(&mut T, &Call<'a, 'any>) -> Outcome<'any> + 'static,
) -> Outcome<'js> {
    let state = RefCell::new(state);
    call.give(make(call.ctx(), call.instance, "convert", move |call| {
        body(&mut *state.try_borrow_mut().or(Err(Errno::Invalid))?, call)
    })?)
}

fn bind_group<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let wanted = call.text(0)?;
    let functions = Object::new(call.ctx().clone())?;
    for &(name, body) in GROUPS.iter().filter(|(name, _)| *name == wanted).flat_map(|(_, group)| *group) {
        functions.set(name, make(call.ctx(), call.instance, name, body)?)?;
    }
    call.give(functions)
}

struct Native {
    instance: Rc<Instance>,
    /// Also the name of the system call in its errors.
    name: &'static str,
    body: Box<dyn for<'a, 'js> Fn(&Call<'a, 'js>) -> Outcome<'js>>,
}

impl<'js> IntoJsFunc<'js, ()> for Native {
    fn param_requirements() -> ParamRequirement {
        ParamRequirement::any()
    }

    fn call<'a>(&self, params: Params<'a, 'js>) -> rquickjs::Result<Value<'js>> {
        let call = Call { params, instance: &self.instance };
        let ctx = call.ctx();
        let outcome = if memory::has_run_out() { Err(Errno::OutOfMemory.into()) } else { (self.body)(&call) };
        if matches!(outcome, Err(Fault::System(Errno::OutOfMemory))) {
            memory::run_out();
        }
        // Unwinding frees what the script's variables hold, which leaves more room for saving `state`.
        match outcome {
            // QuickJS calls this just before it looks for a `catch`.
            _ if self.name == "describeError" && memory::has_run_out() => {
                raw::make_uncatchable(&call.value(0));
                Ok(Value::new_undefined(ctx.clone()))
            }
            _ if memory::has_run_out() => Err(raw::throw_uncatchable(ctx)),
            Err(Fault::System(Errno::Killed)) => Err(Exception::throw_message(ctx, "the process has ended")),
            Ok(value) => Ok(value),
            Err(Fault::Engine(error)) => Err(error),
            Err(Fault::Message(message)) => Err(Exception::throw_message(ctx, &message)),
            Err(Fault::System(errno)) => {
                let facts = (errno.name(), errno.number(), errno.text(), self.name, call.value(0), call.value(1));
                Err(ctx.throw(self.instance.call(ctx, "internal/errors", "systemError", facts)?))
            }
        }
    }
}
