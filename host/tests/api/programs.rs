//! Programs are processes like any other: here, SQLite's shell and the embedder's own.

use std::time::Duration;

use wardian::{Engine, Program, Sandbox, Script, Stop};

use crate::approvals::asking;
use crate::support::*;

const ENDLESS: &str =
    "sqlite3 :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n'";

/// A command whose `_start` is `body`, and which may use these few calls.
pub fn program(name: &str, data: &str, body: &str) -> Program {
    let wasm = wat::parse_str(format!(
        r#"(module
             (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
             (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
             (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
             (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
             (import "wardian" "spawn" (func $spawn (param i32 i32 i32) (result i32)))
             (import "wardian" "pipe" (func $pipe (param i32) (result i32)))
             (memory (export "memory") 1) (data (i32.const 0) "{data}")
             (func $start (export "_start") {body}))"#
    ));
    Program::new(name, wasm.unwrap())
}

/// Prints `hi`, and ends with 3.
fn greeter(name: &str) -> Program {
    let body =
        "(drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))) (call $exit (i32.const 3))";
    program(name, r"\08\00\00\00\03\00\00\00hi\n", body)
}

#[test]
fn the_embedders_program_is_a_command_in_forks_and_restored_sandboxes_too() {
    let builder = Sandbox::builder().program(greeter("greet"));
    let mut first = builder.build().unwrap();
    let script = "greet | tr a-z A-Z; echo ${PIPESTATUS[0]}; command -v greet; echo | xargs greet || true";
    assert_eq!(stdout(&mut first, script), "HI\n3\n/usr/bin/greet\nhi\n");
    for mut sandbox in [first.fork().unwrap(), builder.restore(&first.snapshot().unwrap()).unwrap()] {
        assert_eq!(stdout(&mut sandbox, script), "HI\n3\n/usr/bin/greet\nhi\n");
    }
    let mut without = Sandbox::builder().restore(&first.snapshot().unwrap()).unwrap();
    assert_eq!(without.run("greet").unwrap().status, 127);
}

#[test]
fn what_is_not_a_command_is_refused_at_the_start_with_the_reason() {
    let module = |text: &str| wat::parse_str(format!("(module {text})")).unwrap();
    let command = r#"(memory (export "memory") 1) (func (export "_start"))"#;
    for (name, wasm, reason) in [
        ("p", b"#!/bin/sh".to_vec(), "not a WebAssembly module"),
        ("p", module(r#"(memory (export "memory") 1)"#), "no `_start`"),
        ("p", module(r#"(func (export "_start"))"#), "no `memory`"),
        ("p", module(&format!(r#"(import "env" "system" (func)) {command}"#)), "imports `env.system`"),
        ("p", module(&format!(r#"(import "wardian" "send" (func (param i32 i32))) {command}"#)), "`wardian.send`"),
        ("p", module(&format!(r#"(import "wasi_snapshot_preview1" "fd_close" (func)) {command}"#)), "another type"),
        ("../p", module(command), "a name is"),
    ] {
        assert_has(Sandbox::builder().program(Program::new(name, wasm)).build().unwrap_err().to_string(), reason);
    }
}

#[test]
fn a_script_cannot_run_webassembly_of_its_own() {
    let mut sandbox = Sandbox::new().unwrap();
    let wasm = wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#).unwrap();
    assert_eq!(sandbox.run(Script::sh("cat > p; chmod +x p; ./p").stdin(wasm)).unwrap().status, 126);
}

#[test]
fn a_busy_program_obeys_timeout_kill_and_the_deadline() {
    let mut sandbox = Sandbox::new().unwrap();
    let script = format!("timeout 0.05 {ENDLESS}; echo $?; {ENDLESS} & sleep 0.05; kill $!; wait $!; echo $?");
    assert_eq!(stdout(&mut sandbox, script), "124\n143\n");
    let late =
        sandbox.run(Script::sh(format!("echo kept > f; {ENDLESS}")).timeout(Duration::from_millis(500))).unwrap();
    assert_eq!((late.stop, late.rolled_back), (Some(Stop::Timeout), false));
    assert_eq!(stdout(&mut sandbox, "cat f"), "kept\n");
}

#[test]
fn a_run_that_is_suspended_with_programs_alive_goes_on_elsewhere_and_repeats_no_call() {
    let script = r#"for n in 1 20 3; do echo "insert into t values($(tool pay --amount $n | jq .amount), random());"; done |
        sqlite3 -cmd 'create table t(n, r)' -cmd '.timeout 5000' db | node -e 'fs.readFileSync(0)'
        sqlite3 db 'select group_concat(n), count(distinct r) from t'"#;
    let (builder, paid) = asking();
    let mut first = builder.build().unwrap();
    let output = first.run(script).unwrap();
    assert_eq!(output.status, 75, "{}", output.stderr_text());
    let mut second = builder.ledger(first.policy().ledger().clone()).restore(&first.snapshot().unwrap()).unwrap();
    second.approve(&output.waiting[0].id).unwrap();
    assert_eq!(stdout(&mut second, Script::resume()), "1,20,3|3\n");
    assert_eq!(paid.items(), amounts([1, 20, 3]));
}

#[test]
fn a_replay_gives_the_same_bytes_though_programs_were_preempted_and_killed() {
    let count = "with recursive n(i) as (select 1 union all select i + 1 from n limit 300000) \
                 select random(), unixepoch('subsec') from n where i % 50000 = 0";
    let script = format!(r#"sqlite3 :memory: "{count}" & sqlite3 :memory: "{count}"; wait; timeout 0.05 {ENDLESS}"#);
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = Sandbox::new().unwrap().run(Script::sh(script).record_to(file.reopen().unwrap())).unwrap();
    assert_eq!((output.status, output.stdout_text().lines().count()), (124, 12));
    let replayed = Engine::shared().unwrap().replay(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!((replayed.stdout, replayed.status, replayed.divergence), (output.stdout, 124, None));
}

#[test]
fn a_rollback_after_programs_have_run_keeps_what_they_wrote() {
    let mut sandbox = Sandbox::builder().limits(|limits| limits.memory = 64 << 20).build().unwrap();
    let before = stdout(&mut sandbox, "sqlite3 db 'create table t as select random(); select * from t'");
    assert!(sandbox.run("rm db; sort /dev/zero").unwrap().rolled_back);
    assert_eq!(stdout(&mut sandbox, "sqlite3 db 'select * from t'"), before);
}
