//! How the main script of a process is started.

use guest_node::{Format, Script};
use rquickjs::function::This;
use rquickjs::{Ctx, Function, Result, Value};

use crate::engine::raw;
use crate::instance::Instance;

/// Runs the script up to its first wait, and gives the promise of its end.
pub fn start<'js>(script: &Script, ctx: &Ctx<'js>, instance: &Instance, time_zone: Option<&str>) -> Result<Value<'js>> {
    follow_time_zone(ctx, instance, time_zone)?;
    // The common case needs none of the library.
    if script.format == Format::Detect && !script.is_typescript && script.preloads.is_empty() {
        match compile_function(ctx, "async function()", &script.source, &script.file) {
            Ok(body) => {
                return body.call((This(instance.call::<Value>(ctx, "internal/bootstrap", "mainExports", ())?),));
            }
            Err(_) => drop(ctx.catch()),
        }
    }
    instance.call(ctx, "internal/main", "start", ())
}

fn follow_time_zone(ctx: &Ctx<'_>, instance: &Instance, zone: Option<&str>) -> Result<()> {
    match zone {
        None | Some("" | "UTC" | "UTC0" | "Etc/UTC") => Ok(()),
        Some(zone) => instance.call(ctx, "internal/local_time", "follow", (zone,)),
    }
}

/// Compiles `body` as a function that starts with `head`, keeping its own lines and columns.
pub fn compile_function<'js>(ctx: &Ctx<'js>, head: &str, body: &str, file: &str) -> Result<Function<'js>> {
    // QuickJS takes a first line of 0 to mean 1, so the head is put on line -1.
    // It is an argument, since after a bare `(` QuickJS skims ahead for `=>`, and can take a pattern for a division.
    let code = raw::compile(ctx, ["((it) => it)(", head, "{\n\n", body, "\n})"].concat(), file, -1, raw::Goal::Script)?;
    raw::evaluate(code)?.get()
}
