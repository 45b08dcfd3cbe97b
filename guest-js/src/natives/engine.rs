//! Compiling code, and looking inside values.

use std::time::Duration;

use guest_kernel::Errno;
use guest_node::without_preamble;
use rquickjs::convert::{Coerced, List};
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Value};

use super::Group;
use super::call::{Bytes, Call, Outcome, Text};
use crate::engine::{RESERVE, raw};
use crate::instance::Instance;
use crate::{kernel, library, script};

/// The few that `internal/bootstrap` needs.
pub const BOOTSTRAP: Group = &[
    ("load", |call| call.give(library::load(call.ctx(), &call.text(0)?)?)),
    ("printPlain", print_plain),
    ("writeJson", super::json::stringify),
    ("describeError", describe_error),
    ("random", |call| call.give((kernel::random()? >> 11) as f64 / (1_u64 << 53) as f64)),
    ("hypot", hypot),
    ("internals", |call| Ok(raw::internals(call.ctx())?)),
    ("sortList", super::sort::sort),
    ("parseDate", |call| call.give(super::dates::parse(&call.text(0)?).map_or(f64::NAN, |(time, _)| time))),
];

pub const FUNCTIONS: Group = &[
    ("builtinNames", |call| call.give(library::public_names().collect::<Vec<_>>())),
    ("className", |call| call.give(call.value(0).as_object().map(raw::class_name).transpose()?)),
    ("isProxy", |call| call.give(call.value(0).is_proxy())),
    ("proxyTarget", |call| call.give(call.value(0).is_proxy().then(|| raw::proxy_target(&call.value(0))).transpose()?)),
    ("promiseState", promise_state),
    ("compileFunction", |call| {
        let body = without_preamble(call.text(1)?);
        call.give(script::compile_function(call.ctx(), &call.text(0)?, &body, &call.text(2)?)?)
    }),
    ("runScript", |call| {
        Ok(raw::evaluate(raw::compile(call.ctx(), call.text(0)?, &call.text(1)?, 1, raw::Goal::Script)?)?)
    }),
    ("runModule", |call| Ok(raw::evaluate(compile_module(call.ctx(), call.instance, &call.text(1)?, call.text(0)?)?)?)),
    ("runWithin", run_within),
    ("runJobs", |call| {
        while raw::run_job(call.ctx())? {}
        call.give(())
    }),
    ("checkModule", |call| {
        compile_module(call.ctx(), call.instance, &call.text(1)?, call.text(0)?)?;
        call.give(())
    }),
    ("mainScript", main_script),
    ("mainSource", |call| call.give(&call.instance.script.borrow().clone().source)),
];

fn main_script<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (script, facts) = (call.instance.script.borrow().clone(), rquickjs::Object::new(call.ctx().clone())?);
    facts.set("file", &script.file)?;
    facts.set("format", script.format.name())?;
    facts.set("args", Vec::from_iter(script.args.iter().map(Text)))?;
    facts.set("preloads", script.preloads.clone())?;
    facts.set("options", Vec::from_iter(script.test_options.iter().cloned().map(List)))?;
    facts.set("isTypeScript", script.is_typescript)?;
    facts.set("isWholeRun", script.is_whole_run)?;
    call.give(facts)
}

pub fn compile_module<'js>(
    ctx: &Ctx<'js>,
    instance: &Instance,
    name: &str,
    source: String,
) -> rquickjs::Result<Value<'js>> {
    let module = raw::compile(ctx, without_preamble(source), name, 1, raw::Goal::Module)?;
    instance.call::<()>(ctx, "internal/modules/esm", "fillMeta", (raw::import_meta(&module)?, name))?;
    Ok(module)
}

/// `(work, milliseconds)`: calls `work`, and says whether it ended in time.
fn run_within<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let work: rquickjs::Function = call.get(0)?;
    let own = kernel::monotonic().saturating_add(Duration::from_millis(call.get::<u32>(1)?.into()));
    let outer = call.instance.deadline.get();
    let deadline = outer.map_or(own, |outer| outer.min(own));
    call.instance.deadline.set(Some(deadline));
    let result = work.call::<_, ()>(());
    call.instance.deadline.set(outer);
    // `Promise` catches even an interrupt, so late work may seem to have ended well.
    if deadline == own && kernel::monotonic() >= own {
        drop(call.ctx().catch());
        return call.give(false);
    }
    call.give(result.map(|()| true)?)
}

/// `(descriptor, ...values)`: prints a line if no value needs formatting, and says whether it did.
fn print_plain<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let mut line = Vec::new();
    for index in 1..call.params.len() {
        let value = call.value(index);
        let is_negative_zero = value.as_float().is_some_and(|number| number == 0.0 && number.is_sign_negative());
        if value.is_object() || value.is_symbol() || value.is_big_int() || is_negative_zero {
            return call.give(false);
        }
        if index == 2 && line.contains(&b'%') {
            return call.give(false);
        }
        if index > 1 {
            line.push(b' ');
        }
        let text: Bytes = value.get::<Coerced<rquickjs::String>>()?.0.into_value().get()?;
        line.try_reserve(text.len() + 1).map_err(|_| Errno::OutOfMemory)?;
        line.extend_from_slice(&text);
    }
    line.push(b'\n');
    // As in Node, the console ignores errors.
    let _ = call.descriptor(0).and_then(|descriptor| kernel::write(descriptor, &line, None));
    call.give(true)
}

/// `Error.prepareStackTrace`, which has to work when the error is that the stack has run out.
fn describe_error<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    // The engine drops an interrupt that lands in here, so late code gets no description. Interrupts come after a fixed
    // number of calls and jumps: an idle call at random keeps a loop from falling into step and losing them all.
    if call.instance.deadline.get().is_some_and(|deadline| kernel::monotonic() >= deadline) {
        if kernel::random()?.is_multiple_of(2) {
            rquickjs::Function::prototype(call.ctx().clone())
                .into_value()
                .get::<rquickjs::Function>()?
                .call::<_, ()>(())?;
        }
        return call.give(());
    }
    let stack = call.instance.stack_limit.get();
    raw::set_stack_limit(call.ctx(), stack + RESERVE);
    let described = call.instance.call(call.ctx(), "internal/stack", "describe", (call.value(0), call.value(1)));
    raw::set_stack_limit(call.ctx(), stack);
    Ok(described?)
}

/// A compensated sum of scaled squares, which rounds as Node does and the C library does not.
fn hypot<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let sides = (0..call.params.len()).map(|index| call.get(index).map(|Coerced::<f64>(side)| side.abs()));
    let sides = sides.collect::<Result<Vec<_>, _>>()?;
    let longest = sides.iter().copied().fold(0.0, f64::max);
    if longest.is_infinite() {
        return call.give(longest);
    }
    let (mut sum, mut excess) = (0.0, 0.0);
    for side in sides.into_iter().filter(|&side| side != 0.0) {
        let term = (side / longest) * (side / longest) - excess;
        (sum, excess) = (sum + term, (sum + term - sum) - term);
    }
    call.give(f64::sqrt(sum) * longest)
}

fn promise_state<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let promise: rquickjs::Promise = call.get(0)?;
    let state = match promise.state() {
        PromiseState::Pending => "pending",
        PromiseState::Resolved => "fulfilled",
        PromiseState::Rejected => "rejected",
    };
    call.give(List((state, raw::promise_result(&promise)?)))
}
