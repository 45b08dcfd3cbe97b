//! A program that does its worst harms neither the host nor the kernel.

use std::time::Duration;

use wardian::{Output, Sandbox, Script, Stop};

use crate::programs::program;
use crate::support::*;

/// Runs `body` between two lines of the shell, and checks that the run's file is kept.
fn run(data: &str, body: &str) -> Output {
    let builder = Sandbox::builder().program(program("p", data, body)).limits(|limits| limits.memory = 64 << 20);
    let mut sandbox = builder.build().unwrap();
    let script = Script::sh("echo kept > f; echo input | p > /dev/null; echo $?").timeout(Duration::from_secs(2));
    let output = sandbox.run(script).unwrap();
    assert!(!output.rolled_back, "{body}: {}", output.stderr_text());
    assert_eq!(stdout(&mut sandbox, "cat f"), "kept\n");
    output
}

#[test]
fn bad_pointers_and_huge_lengths_are_errors() {
    const FAULT: &str = "21\n";
    const INVALID: &str = "28\n";
    const TOO_BIG: &str = "1\n";
    let wild_buffer = r"\00\ff\ff\ff\ff\ff\ff\ff";
    for (call, errno) in [
        ("$write (i32.const 1) (i32.const -8) (i32.const 1) (i32.const 16)", FAULT),
        ("$write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)", FAULT),
        ("$write (i32.const 1) (i32.const 0) (i32.const -1) (i32.const 16)", INVALID),
        ("$read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)", FAULT),
        ("$random (i32.const 0) (i32.const -1)", FAULT),
        ("$pipe (i32.const 65535)", FAULT),
        ("$spawn (i32.const 0) (i32.const -1) (i32.const 16)", TOO_BIG),
    ] {
        assert_eq!(run(wild_buffer, &format!("(call $exit (call {call}))")).stdout_text(), errno, "{call}");
    }
}

#[test]
fn a_trap_or_a_lack_of_memory_ends_only_that_process() {
    for (body, status, complaint) in [
        ("unreachable", "134\n", "p: aborted"),
        ("(drop (i32.load (i32.const -4)))", "139\n", "p: segmentation fault"),
        ("(call $start)", "139\n", "p: stack overflow"),
        ("(loop (drop (memory.grow (i32.const 16))) (br 0))", "137\n", "memory limit of 64MiB"),
    ] {
        let output = run("", body);
        assert_has(output.stderr_text(), complaint);
        assert_eq!(output.stdout_text(), status);
    }
}

#[test]
fn endless_computing_and_floods_of_calls_end_at_the_deadline() {
    let spawn = "(drop (call $spawn (i32.const 0) (i32.const 27) (i32.const 64)))";
    for step in
        ["", "(drop (call $pipe (i32.const 64)))", "(drop (call $random (i32.const 0) (i32.const 65536)))", spawn]
    {
        let output = run(r"p/usr/bin/sleep\00asleep\00a99\00", &format!("(loop {step} (br 0))"));
        assert_eq!(output.stop, Some(Stop::Timeout), "{step}: {}", output.stderr_text());
    }
}

#[test]
fn a_program_that_starts_itself_without_end_is_held_by_the_memory_limit() {
    let body = "(loop (drop (call $spawn (i32.const 0) (i32.const 15) (i32.const 64))) (br 0))";
    assert_ne!(run(r"p/usr/bin/p\00ap\00", body).stdout_text(), "0\n");
}
