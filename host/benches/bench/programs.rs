//! What a program costs: a system call, and Python's start and memory.

use std::process::Command;

use wardian::{Engine, Program, Sandbox, Script};

use crate::baseline::note;
use crate::{Result, median, run, timed};

const CALLS: u32 = 100_000;
const IMPORTS: &str = "import json, re, csv; print(1)";

pub fn measure() -> Result {
    system_calls()?;
    python_start()?;
    python_memory()
}

/// Each call has the kernel copy a result into the program's memory.
fn system_calls() -> Result {
    let wardian = std::env::var("WARDIAN").map_err(|_| "run this through `cargo xtask bench`")?;
    let wasm = wat::parse_str(format!(
        r#"(module (import "wasi_snapshot_preview1" "fd_fdstat_get" (func $call (param i32 i32) (result i32)))
             (memory (export "memory") 1)
             (func (export "_start") (local $count i32)
               (loop (if (call $call (i32.const 1) (i32.const 0)) (then unreachable))
                 (br_if 0 (i32.ne (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const {CALLS}))))))"#
    ))?;
    let engines = [Engine::shared()?, Engine::builder().jail([&wardian, "jail-worker"]).build()?];
    for (engine, place) in engines.iter().zip(["in the process", "in the jail"]) {
        let mut sandbox = Sandbox::builder().engine(engine).program(Program::new("calls", wasm.clone())).build()?;
        let all = median(11, || {
            let (printed, time) = timed(|| run(&mut sandbox, "calls"));
            printed.map(|_| time)
        })?;
        let each = note(&format!("a system call {place}, µs"), all * 1e3 / f64::from(CALLS));
        println!("a system call {place}: {each:.2} µs");
    }
    Ok(())
}

fn python_start() -> Result {
    let oracle = std::env::var("WARDIAN_ORACLE").map_err(|_| "set WARDIAN_ORACLE, as docs/testing.md says")?;
    let ours = median(101, || {
        let (printed, time) = timed(|| run(&mut Sandbox::new()?, format!("python3 -c '{IMPORTS}'")));
        printed.map(|_| time)
    })?;
    let native = median(101, || {
        let (output, time) = timed(|| Command::new(format!("{oracle}/bin/python3")).args(["-c", IMPORTS]).output());
        if output?.status.success() { Ok(time) } else { Err("the native python3 failed".into()) }
    })?;
    let ratio = note("a new sandbox and Python, over native Python", ours / native);
    println!("a new sandbox and `{IMPORTS}`: {ours:.2} ms; native: {native:.2} ms; ratio {ratio:.3}");
    Ok(())
}

/// The tool is called while they all wait.
fn python_memory() -> Result {
    const LIVE: u32 = 20;
    let look =
        |_: serde_json::Value| crate::footprint::resident().map_err(|why| wardian::ToolError::new(why.to_string()));
    let builder = Sandbox::builder().tool(wardian::Tool::from_fn("look", look)).allow(wardian::Allow::new("look"));
    let script = format!(
        "before=$(tool look | jq add)
         for n in $(seq {LIVE}); do python3 -uc '{IMPORTS}; import time; time.sleep(9)' > $n & done
         for n in $(seq {LIVE}); do until [[ -s $n ]]; do sleep 0.01; done; done
         echo $((($(tool look | jq add) - before) / {LIVE})); kill $(jobs -p)"
    );
    let printed = run(&mut builder.limits(|limits| limits.memory = 2 << 30).build()?, Script::sh(script))?;
    let each = note("a live interpreter, KB", String::from_utf8(printed)?.trim().parse()?);
    println!("a live interpreter, with its page tables: {each} KB");
    Ok(())
}
