//! Each limit ends a run with its name, and the sandbox goes on.

use std::time::Duration;

use wardian::{Allow, EffectOutcome, Limits, Output, Sandbox, Script, Stop, Tool, ToolError};

use crate::support::*;

/// Runs `script` between two runs that show the sandbox to be whole.
#[track_caller]
fn survive(limit: impl FnOnce(&mut Limits), script: impl Into<Script>) -> Output {
    let mut sandbox = Sandbox::builder().limits(limit).build().unwrap();
    stdout(&mut sandbox, "echo earlier > f; v=1");
    let output = sandbox.run(script).unwrap();
    assert_eq!(stdout(&mut sandbox, "cat /workspace/f; echo $v"), "earlier\n1\n");
    output
}

#[test]
fn every_engine_stops_politely_at_the_deadline() {
    let loops = [
        "while :; do :; done",
        "sleep 1000",
        "node -e 'for (;;) try { for (;;); } catch {}'",
        "node -e 'setInterval(() => {}, 1)'",
        "node -e 'for (;;) await 0'",
        "awk 'BEGIN { while (1); }'",
        "sed ':a; ba' <<< x",
        "jq -n 'last(repeat(1))'",
        "cat /dev/zero > /dev/null",
        "trap '' TERM INT EXIT; bash -c 'bash -c \"while :; do :; done\"'",
    ];
    for script in loops.map(Script::sh).into_iter().chain([Script::js("while (true) {}")]) {
        let output = survive(|_| (), script.timeout(Duration::from_millis(100)));
        assert_ends(&output, 124, "time limit of 100ms");
        assert!(!output.rolled_back);
    }
}

#[test]
fn a_memory_hog_is_stopped_and_rolled_back() {
    let small = |limits: &mut Limits| limits.memory = 32 << 20;
    for hog in
        ["v=2; while :; do a+=($RANDOM$RANDOM); done", "rm f; sort /dev/zero", "awk 'BEGIN { while (1) a[i++] = i }'"]
    {
        let output = survive(small, hog);
        assert_ends(&output, 137, "memory limit of 32MiB");
        assert!(output.rolled_back && output.usage.memory <= 32 << 20);
    }
    let fill = "let a = []; try { for (;;) a.push(new Array(1e5).fill(1)) } catch { a = null; return 'caught' }";
    assert_eq!(survive(small, Script::js(fill)).stdout, b"caught\n");
    assert_ends(&survive(small, Script::js("const a = []; for (;;) a.push({ b: [a.length] })")), 137, "memory");
}

#[test]
fn endless_recursion_is_an_error() {
    for script in [
        "f() { f; }; f",
        "e='eval $e'; eval $e",
        "awk 'function f() { f() } BEGIN { f() }'",
        "jq -n 'def f: 1 + f; f'",
        "node -e '(function f() { f() })()'",
    ] {
        let output = survive(|_| (), script);
        assert!(
            output.status != 0
                && !output.stderr.is_empty()
                && !matches!(output.stop, Some(Stop::Crashed(_) | Stop::Timeout)),
            "{script}: {output:?}"
        );
    }
    assert_eq!(
        survive(|_| (), Script::js("try { (function f() { f() })() } catch (e) { return e.name }")).stdout,
        b"RangeError\n"
    );
}

#[test]
fn a_rollback_lists_the_effects_that_stand() {
    let (builder, paid) = with_pay();
    let mut sandbox = builder.allow(Allow::new("pay")).limits(|limits| limits.memory = 32 << 20).build().unwrap();
    stdout(&mut sandbox, "tool pay --amount 1 > first");
    let output = sandbox.run("tool pay --amount 2 > second; sort /dev/zero").unwrap();
    assert_ends(&output, 137, "done: pay {\"amount\":2}");
    assert_eq!((output.rolled_back, output.effects.len()), (true, 1));
    assert_eq!(stdout(&mut sandbox, "ls"), "first\n");
    assert_eq!(paid.items(), amounts([1, 2]), "rebuilding repeats no call");
}

#[test]
fn a_rollback_works_after_the_journal_has_overflowed() {
    let mut sandbox =
        Sandbox::builder().limits(|limits| (limits.memory, limits.journal) = (32 << 20, 1000)).build().unwrap();
    stdout(&mut sandbox, Script::sh("cat > kept").stdin([b'x'; 5000]));
    assert!(sandbox.run(Script::sh("cat > lost; sort /dev/zero").stdin([b'x'; 5000])).unwrap().rolled_back);
    assert_eq!(stdout(&mut sandbox, "wc -c *"), "5000 kept\n");
}

#[test]
fn floods_end_at_the_output_limit() {
    for flood in ["yes", "yes >&2", "set -x; while :; do :; done"] {
        let output = survive(|limits| limits.output = 1 << 20, flood);
        assert_ends(&output, 137, "output limit of 1MiB");
        assert_eq!(output.usage.output, 1 << 20);
    }
}

#[test]
fn quotas_hold_and_are_named() {
    let bytes = |limits: &mut Limits| limits.file_bytes = 1 << 20;
    for script in [
        "yes > big",
        "while echo xxxxxxxxxx >> big; do :; done; false",
        "truncate -s 600k a; cp a b",
        "truncate -s 1T a",
    ] {
        assert_ends(&survive(bytes, script), 1, "file_bytes limit");
    }
    assert_eq!(survive(bytes, "for i in 1 2 3; do truncate -s 900k a && rm a || exit; done").status, 0);
    for script in ["touch {1..200}", "for i in {1..200}; do ln f $i; done", "mkdir -p $(printf 'd/%.0s' {1..200})"] {
        assert_ends(&survive(|limits| limits.files = 100, script), 1, "files limit");
    }
    assert_has(
        survive(|limits| limits.processes = 20, "for i in {1..30}; do sleep 5 & done").stderr_text(),
        "processes limit",
    );
    assert_has(
        survive(|limits| limits.descriptors = 20, "for i in {1..30}; do exec {fd}<f; done").stderr_text(),
        "descriptors limit",
    );
    assert_ends(&survive(|limits| limits.script = 100, "v=2; ".repeat(30)), 137, "script limit of 100 bytes");
}

#[test]
fn a_tool_that_never_answers_does_not_hold_the_run() {
    let (_open, waiting) = std::sync::mpsc::channel::<()>();
    let waiting = std::sync::Mutex::new(waiting);
    let stuck =
        Tool::from_fn("stuck", move |_: serde_json::Value| waiting.lock().unwrap().recv().map_err(ToolError::new));
    let mut sandbox = Sandbox::builder().tool(stuck).allow(Allow::new("stuck")).build().unwrap();
    let output = sandbox.run(Script::sh("tool stuck").timeout(Duration::from_millis(300))).unwrap();
    assert_ends(&output, 124, "outcome unknown: stuck {}");
    assert_eq!(output.effects[0].outcome, EffectOutcome::Unknown);
    assert_eq!(stdout(&mut sandbox, "echo next"), "next\n");
}
