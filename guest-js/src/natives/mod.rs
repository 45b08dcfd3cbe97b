//! The functions that the library is written over. It asks for them by group: `native('files')`.
#![allow(clippy::unit_arg, reason = "giving `()` is how a native function returns `undefined`")]

mod call;
mod children;
mod ciphers;
mod codecs;
mod dates;
mod engine;
mod files;
mod host;
mod json;
mod schedule;
mod sort;
mod standards;
mod system;

use std::rc::Rc;

use rquickjs::function::{IntoJsFunc, ParamRequirement, Params};
use rquickjs::{Ctx, Exception, Function, Object, Persistent, Value};

use call::{Call, Fault, Outcome};
pub use engine::compile_module;

use crate::engine::raw;
use crate::instance::Instance;

type Body = for<'a, 'js> fn(&Call<'a, 'js>) -> Outcome<'js>;
type Group = &'static [(&'static str, Body)];

const GROUPS: [(&str, Group); 9] = [
    ("bootstrap", engine::BOOTSTRAP),
    ("children", children::FUNCTIONS),
    ("codecs", codecs::FUNCTIONS),
    ("engine", engine::FUNCTIONS),
    ("files", files::FUNCTIONS),
    ("host", host::FUNCTIONS),
    ("schedule", schedule::FUNCTIONS),
    ("standards", standards::FUNCTIONS),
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
    body: Body,
) -> rquickjs::Result<Function<'js>> {
    let function = Function::new(ctx.clone(), Native { instance: instance.clone(), name, body })?;
    instance.natives.borrow_mut().push(Persistent::save(ctx, function.clone()));
    Ok(function)
}

fn bind_group<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    if call.instance.is_sealed.get() {
        return Err(Fault::Message("every native function has been made already".into()));
    }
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
    body: Body,
}

impl<'js> IntoJsFunc<'js, ()> for Native {
    fn param_requirements() -> ParamRequirement {
        ParamRequirement::any()
    }

    fn call<'a>(&self, params: Params<'a, 'js>) -> rquickjs::Result<Value<'js>> {
        let call = Call { params, instance: &self.instance };
        let ctx = call.ctx();
        let outcome = if self.instance.has_ended() { Ok(call.value(0)) } else { (self.body)(&call) };
        match outcome {
            // Checked again, since the call may have been the end of the process.
            _ if self.instance.has_ended() && self.name != "describeError" => Err(raw::throw_uncatchable(ctx)),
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
