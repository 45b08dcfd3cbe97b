//! The modules in `js/`, and their bytecode.

use std::cell::RefCell;

use rquickjs::{Ctx, Result, Value};

use crate::engine::raw;

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../js/", $name, ".js")))),*] };
}

/// Scripts can load all but those under `internal/`.
const SOURCES: &[(&str, &str)] = sources! {
    "assert" "assert/strict" "async_hooks" "buffer" "child_process" "console" "crypto" "diagnostics_channel" "events"
    "fs" "fs/promises" "http" "module" "os" "path" "path/posix" "path/win32" "perf_hooks" "process" "punycode"
    "querystring" "readline" "readline/promises" "sqlite" "stream" "stream/consumers" "stream/promises" "stream/web"
    "string_decoder" "test" "timers" "timers/promises" "tty" "url" "util" "util/types" "vm" "worker_threads" "zlib"
    "internal/assertion" "internal/atomics" "internal/bootstrap" "internal/bytes" "internal/call_site"
    "internal/channel" "internal/check" "internal/cipher" "internal/console" "internal/equality" "internal/errors"
    "internal/exact" "internal/exit" "internal/fs/arguments" "internal/fs/entries" "internal/fs/glob"
    "internal/fs/global" "internal/fs/later" "internal/fs/streams" "internal/fs/sync" "internal/fs/watch"
    "internal/glob" "internal/globals" "internal/http/client" "internal/http/messages" "internal/http/transfer"
    "internal/inspect/index" "internal/inspect/layout" "internal/inspect/shapes" "internal/inspect/text"
    "internal/intl/collator" "internal/intl/date" "internal/intl/index" "internal/intl/languages"
    "internal/intl/locales" "internal/intl/names" "internal/intl/number" "internal/intl/tags" "internal/intl/words"
    "internal/intl/zones" "internal/json" "internal/launch" "internal/local_time" "internal/main" "internal/mime"
    "internal/minor" "internal/mock" "internal/modules/commonjs" "internal/modules/esm" "internal/modules/resolve"
    "internal/names" "internal/origin" "internal/parse_args" "internal/preload" "internal/serial" "internal/shell"
    "internal/source" "internal/sqlite/connection" "internal/stack" "internal/state" "internal/stdio"
    "internal/streams/base" "internal/streams/descriptors" "internal/streams/duplex" "internal/streams/readable"
    "internal/streams/writable" "internal/syntax" "internal/table" "internal/test/files" "internal/test/reporters"
    "internal/tools" "internal/web/blob" "internal/web/clone" "internal/web/download" "internal/web/events"
    "internal/web/fetch" "internal/web/fields" "internal/web/ports" "internal/web/streams" "internal/web/subtle"
    "internal/web/text" "internal/web/url" "internal/wording" "internal/zlib/coders"
};

thread_local! {
    /// In the order of [`SOURCES`], once [`precompile`] has run.
    static BYTECODE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

pub fn public_names() -> impl Iterator<Item = &'static str> {
    SOURCES.iter().map(|&(name, _)| name).filter(|name| !name.starts_with("internal/"))
}

pub fn precompile(ctx: &Ctx<'_>) -> Result<()> {
    let compiled = SOURCES.iter().map(|&(name, source)| raw::to_bytecode(&compile(ctx, name, source)?));
    BYTECODE.set(compiled.collect::<Result<_>>()?);
    Ok(())
}

/// The function whose body is the module `name`.
pub fn load<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Option<Value<'js>>> {
    let Some(index) = SOURCES.iter().position(|&(known, _)| known == name) else { return Ok(None) };
    let precompiled = BYTECODE.with_borrow(|all| all.get(index).map(|bytecode| raw::from_bytecode(ctx, bytecode)));
    raw::evaluate(precompiled.unwrap_or_else(|| compile(ctx, name, SOURCES[index].1))?).map(Some)
}

fn compile<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> Result<Value<'js>> {
    let wrapped = format!("(function (require, module, exports, native) {{ 'use strict'; {source}\n}})");
    raw::compile(ctx, wrapped, &format!("node:{name}"), 1, raw::Goal::Script)
}

#[cfg(test)]
mod tests {
    use rquickjs::{CatchResultExt, Context, Runtime};

    use super::*;

    #[test]
    fn every_module_loads_from_its_bytecode() {
        Context::full(&Runtime::new().unwrap()).unwrap().with(|ctx| {
            precompile(&ctx).catch(&ctx).unwrap();
            for (name, _) in SOURCES {
                assert!(load(&ctx, name).unwrap().unwrap().is_function(), "{name}");
            }
        });
    }
}
