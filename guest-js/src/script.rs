//! The main script of a process, and how it is started.

use rquickjs::function::This;
use rquickjs::{Ctx, Function, Result, Value};

use crate::engine::raw;
use crate::instance::Instance;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    /// The body of an async function if it compiles as one, else whatever else it can be.
    #[default]
    Detect,
    Module,
    /// `node -p`.
    Print,
    /// `node --check`.
    CheckOnly,
}

impl Format {
    pub fn of_file(path: &[u8]) -> Self {
        if path.ends_with(b".mjs") { Self::Module } else { Self::Detect }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Detect => "detect",
            Self::Module => "module",
            Self::Print => "print",
            Self::CheckOnly => "check",
        }
    }
}

#[derive(Default)]
pub struct Script {
    /// Absolute, whether or not there is such a file.
    pub file: String,
    pub source: String,
    pub format: Format,
    /// `process.argv`, less its first item.
    pub args: Vec<Vec<u8>>,
    /// Modules to load first.
    pub preloads: Vec<String>,
}

impl Script {
    pub fn new(file: &[u8], source: Vec<u8>) -> Self {
        let source = String::from_utf8(source).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        Self { file: String::from_utf8_lossy(file).into(), source: without_preamble(source), ..Self::default() }
    }

    /// Runs the script up to its first wait, and gives the promise of its end.
    pub fn start<'js>(&self, ctx: &Ctx<'js>, instance: &Instance) -> Result<Value<'js>> {
        follow_time_zone(ctx, instance)?;
        provide_for(ctx, instance, &self.source)?;
        // The common case needs none of the library.
        if self.format == Format::Detect && self.preloads.is_empty() {
            match compile_function(ctx, "async function()", &self.source, &self.file) {
                Ok(body) => {
                    return body.call((This(instance.call::<Value>(ctx, "internal/bootstrap", "mainExports", ())?),));
                }
                Err(_) => drop(ctx.catch()),
            }
        }
        instance.call(ctx, "internal/main", "start", ())
    }
}

fn follow_time_zone(ctx: &Ctx<'_>, instance: &Instance) -> Result<()> {
    let Ok(env) = instance.process().map(|process| process.env()) else { return Ok(()) };
    match env.get("TZ") {
        None | Some(b"" | b"UTC" | b"UTC0" | b"Etc/UTC") => Ok(()),
        Some(zone) => instance.call(ctx, "internal/local_time", "follow", (&*String::from_utf8_lossy(zone),)),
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

/// Drops a byte order mark, and turns a `#!` line into a comment.
pub fn without_preamble(mut source: String) -> String {
    if source.starts_with('\u{feff}') {
        source.remove(0);
    }
    if source.starts_with("#!") {
        source.replace_range(..2, "//");
    }
    source
}

/// Compiles `body` as a function that starts with `head`, keeping its own lines and columns.
pub fn compile_function<'js>(ctx: &Ctx<'js>, head: &str, body: &str, file: &str) -> Result<Function<'js>> {
    // QuickJS takes a first line of 0 to mean 1, so the head is put on line -1.
    // It is an argument, since after a bare `(` QuickJS skims ahead for `=>`, and can take a pattern for a division.
    let code = raw::compile(ctx, ["((it) => it)(", head, "{\n\n", body, "\n})"].concat(), file, -1, raw::Goal::Script)?;
    raw::evaluate(code)?.get()
}
