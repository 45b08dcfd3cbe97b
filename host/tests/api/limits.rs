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
fn what_grows_without_bound_fails_alone_and_the_run_keeps_its_files() {
    let aliases =
        "{ echo 'a0: &a0 [x,x,x,x]'; for i in {1..30}; do p=*a$((i-1)); echo \"a$i: &a$i [$p,$p,$p,$p]\"; done; }";
    let yq = format!("{aliases} | yq -o json");
    let cases = [
        ("sed ':a; s/a*/&&/; ta' <<< a", "memory exhausted"),
        ("sed -n ':a; p; s/a/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/g; ta' <<< a >/dev/null", "memory exhausted"),
        ("sed ':a; H; G; ba' <<< a", "memory exhausted"),
        ("sed -e :a -e 'a text' -e ba <<< a", "memory exhausted"),
        ("bash -c 'echo {1..3000000}'", "brace expansion limit"),
        ("bash -c 'echo {1..9}{1..9}{1..9}{1..9}{1..9}{1..9}{1..7}'", "brace expansion limit"),
        ("make -E 'x := a' -E 'f = $(eval x := $x$x)$(call f)' -E '$f'", "memory exhausted"),
        (&yq, "excessive aliasing"),
    ];
    for (script, complaint) in cases {
        let output = survive(|limits| limits.memory = 32 << 20, format!("echo kept >g; {script} || cat g"));
        assert_ends(&output, 0, complaint);
        assert_eq!(output.stdout_text(), "kept\n");
    }
    let list = r#"third="$(printf %01048576d 0){1..22}"; eval ": {$third,$third,$third}""#;
    assert_ends(&survive(|_| (), list), 1, "brace expansion limit");
    let branching = "v0=1; for i in {1..60}; do declare v$i=v$((i - 1))+v$((i - 1)); done; echo $((v60))";
    assert_ends(&survive(|_| (), branching), 1, "expression size limit");
    for script in ["sed ':a; s/a/aa/g; ta' <<< a", "bash -c 'echo {1..3999999} {1..3999999}'"] {
        assert_eq!(survive(|_| (), format!("timeout 0.05 {script}")).status, 124);
        let output = survive(|_| (), Script::sh(script).timeout(Duration::from_millis(50)));
        assert_eq!((output.status, output.rolled_back), (124, false));
    }
}

#[test]
fn a_growing_javascript_loop_keeps_the_files_at_the_memory_limit() {
    for hog in [
        "let a = [0]; for (;;) a = [...a, ...a]",
        "const all = []; for (;;) new Promise((done) => all.push(done))",
        "let a = [Array(1e3).fill(`text`)]; for (let i = 0; i < 30; i++) a = [a, a]; JSON.stringify(a)",
    ] {
        let output = survive(|limits| limits.memory = 32 << 20, format!("echo kept >g; node -e '{hog}' || cat g"));
        assert_eq!((output.stdout_text().as_ref(), output.rolled_back), ("kept\n", false), "{hog}");
    }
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
        "awk 'function f(n) { return n ? f(n - 1) + f(n - 1) : 1 } BEGIN { f(99) }'",
        "bc <<< 'while (1) {}'",
        "dc -e '[lax]dsax'",
        "make -j2 -E 'a b: ; while :; do :; done' a b",
        "yq -n 'last(repeat(1))'",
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
    assert_ends(&survive(small, Script::js("const a = []; for (;;) a.push({ b: [a.length] })")), 137, "memory");
}

#[test]
fn what_one_script_leaves_in_its_engine_is_not_charged_to_the_next() {
    let mut sandbox = Sandbox::new().unwrap();
    let script =
        "require('zlib'); setInterval(() => kept, 1).unref(); globalThis.kept = Array.from({ length: 9000 }, Object)";
    let mut memory_after = |runs| (0..runs).map(|_| sandbox.run(Script::js(script)).unwrap().usage.memory).last();
    assert_eq!(memory_after(5), memory_after(300));
}

#[test]
fn endless_recursion_is_an_error() {
    for script in [
        "f() { f; }; f",
        "e='eval $e'; eval $e",
        "awk 'function f() { f() } BEGIN { f() }'",
        "jq -n 'def f: 1 + f; f'",
        "echo 'include Makefile' > Makefile; make",
        "make -E 'f = $(call f)' -E '$(f)'",
        "dc -e '[lax 1]dsax'",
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
fn the_stack_and_nesting_limits_can_be_lowered_and_are_named() {
    let shell = "f() { (($1 == 0)) || f $(($1 - 1)); }; f 300";
    let bc = "bc <<< 'define f(n) { if (n == 0) return 0; return 1 + f(n - 1); }; f(600)'";
    for script in [shell, bc] {
        assert_eq!(survive(|_| (), script).status, 0);
    }
    assert_ends(&survive(|limits| limits.nesting = 100, shell), 1, "nesting limit exceeded (100 levels");
    assert_ends(&survive(|limits| limits.stack = 256 << 10, bc), 0, "stack limit");
    assert_has(survive(|limits| limits.nesting = u32::MAX, "f() { f; }; f").stderr_text(), "stack limit");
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

#[test]
fn nested_shells_javascript_and_a_resume_share_one_budget() {
    let builder = with_pay().0.allow(Allow::new("pay").ask()).limits(|limits| limits.output = 1000);
    let script = "bash -c 'printf %400s'; tool pay > /dev/null; node -p '\"x\".repeat(400)'; printf %400s";
    let mut sandbox = builder.build().unwrap();
    let call = sandbox.run(script).unwrap().waiting.remove(0);
    let mut restored = builder.accept_new_ledger().restore(&sandbox.snapshot().unwrap()).unwrap();
    restored.approve(&call.id).unwrap();
    let output = restored.resume().unwrap();
    assert_eq!((output.stop, output.stdout.len()), (Some(Stop::Limit("output")), 600));
}

#[test]
fn no_job_timer_or_input_outlives_a_stopped_run() {
    let (builder, paid) = with_pay();
    let mut sandbox = builder.allow(Allow::new("pay")).build().unwrap();
    let script = "{ until [ -e go ]; do sleep 0.01; done; tool pay; } &
                  node -e 'setInterval(() => require(\"fs\").existsSync(\"go\") && pay({}), 10)' & sleep 100";
    let output = sandbox.run(Script::sh(script).stdin("left over\n").timeout(Duration::from_millis(200))).unwrap();
    assert_eq!(output.stop, Some(Stop::Timeout));
    assert_eq!(stdout(&mut sandbox, "touch go; sleep 0.1; cat; jobs -r"), "");
    assert_eq!(paid.items(), amounts([]));
}

#[test]
fn a_reset_fork_or_restore_keeps_the_limits_and_grants() {
    let builder = with_pay().0.allow(Allow::new("pay").when("amount", "<=1"));
    let builder = builder.limits(|limits| (limits.file_bytes, limits.nesting) = (1000, 50));
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, ":");
    let (fork, restored) = (sandbox.fork().unwrap(), builder.restore(&sandbox.snapshot().unwrap()).unwrap());
    sandbox.reset();
    for mut sandbox in [sandbox, fork, restored] {
        assert_ends(&sandbox.run("truncate -s 2k f").unwrap(), 1, "file_bytes limit");
        assert_ends(&sandbox.run("f() { f; }; f").unwrap(), 1, "(50 levels");
        assert_ends(&sandbox.run("tool pay --amount 2").unwrap(), 126, "denied");
    }
}

#[test]
fn quotas_hold_against_what_inflates_or_is_copied_up() {
    let small = |limits: &mut Limits| (limits.file_bytes, limits.memory, limits.journal) = (1 << 20, 16 << 20, 0);
    assert_ends(&survive(small, "head -c 5M /dev/zero | gzip > z.gz; gunzip z.gz"), 1, "file_bytes limit");

    let lower = tree(&[("big", &"x".repeat(2 << 20))]);
    let overlay = wardian::Mount::host(lower.path(), "/workspace/m").mode(wardian::mount::Mode::Overlay);
    let mut sandbox = Sandbox::builder().limits(small).mount(overlay).build().unwrap();
    assert_ends(&sandbox.run("echo x >> m/big").unwrap(), 1, "file_bytes limit");

    let mut large = Sandbox::new().unwrap();
    stdout(&mut large, "yes | head -c 150M > f");
    let snapshot = large.snapshot().unwrap();
    assert!(snapshot.len() < 16 << 20);
    assert_has(Sandbox::builder().limits(small).restore(&snapshot).unwrap_err().to_string(), "limit");
}

#[test]
fn zstd_names_the_window_that_the_memory_limit_allows() {
    // An empty frame that asks for a window of 2 to the power of `bits` bytes.
    let unpack = |bits: u8| {
        let script = format!(r"printf '\x28\xb5\x2f\xfd\0\x{:x}\1\0\0' | zstd -d", (bits - 10) << 3);
        survive(|limits| limits.memory = 100 << 20, script)
    };
    assert_eq!(unpack(24).status, 0);
    assert_ends(&unpack(25), 1, "over 16384 KiB");
}
