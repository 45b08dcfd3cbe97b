//! How the main script of a process is started.

use guest_node::{Format, Script};
use rquickjs::function::This;
use rquickjs::{Ctx, Function, Result, Value};

use crate::engine::raw;
use crate::instance::Instance;

/// Runs the script up to its first wait, and gives the promise of its end.
pub fn start<'js>(script: &Script, ctx: &Ctx<'js>, instance: &Instance, time_zone: Option<&str>) -> Result<Value<'js>> {
    follow_time_zone(ctx, instance, time_zone)?;
    provide_for(ctx, instance, &script.source)?;
    // The common case needs none of the library.
    if script.format == Format::Detect && script.preloads.is_empty() {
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

/// Switches on what is too costly to have unless `source` mentions it.
pub fn provide_for(ctx: &Ctx<'_>, instance: &Instance, source: &str) -> Result<()> {
    if source.contains("try {") || source.contains("try{") {
        for name in ["RegExp(", "BigInt(", "repeat("].into_iter().filter(|name| source.contains(name)) {
            instance.call::<()>(ctx, "internal/operands", "watch", (name.trim_end_matches('('),))?;
        }
    }
    let is_legacy =
        |rest: &str| ["$", "lastMatch", "leftContext", "rightContext"].iter().any(|name| rest.starts_with(name));
    let needs_last_match = source.split("RegExp.").skip(1).any(is_legacy);
    if needs_last_match { instance.call(ctx, "internal/last_match", "keep", ()) } else { Ok(()) }
}

/// Compiles `body` as a function that starts with `head`, keeping its own lines and columns.
pub fn compile_function<'js>(ctx: &Ctx<'js>, head: &str, body: &str, file: &str) -> Result<Function<'js>> {
    // QuickJS takes a first line of 0 to mean 1, so the head is put on line -1.
    // It is an argument, since after a bare `(` QuickJS skims ahead for `=>`, and can take a pattern for a division.
    let code = raw::compile(ctx, ["((it) => it)(", head, "{\n\n", body, "\n})"].concat(), file, -1, raw::Goal::Script)?;
    raw::evaluate(code)?.get()
}
