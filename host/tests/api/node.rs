//! What JavaScript has here that Node cannot be the oracle for: tools, `shell` and the checker; and `node` as a process.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::task::Poll;
use std::time::Duration;

use serde_json::{Value, json};
use wardian::{Allow, Language, Random, Sandbox, Script, Tool, ToolError};

use crate::support::*;

/// Its tools give back their name and arguments, but for one that is denied.
fn with_tools() -> Sandbox {
    let names = ["pay/charges", "pay/charges/create", "pay/list-all", "3d/render", "add", "secret"];
    let tools =
        names.map(|name| Tool::from_fn(name, move |arguments: Value| Ok::<_, ToolError>(json!([name, arguments]))));
    let grants = names.map(|name| if name == "secret" { Allow::new(name).max_calls(0) } else { Allow::new(name) });
    let builder = tools.into_iter().fold(Sandbox::builder(), |builder, tool| builder.tool(tool));
    grants.into_iter().fold(builder, |builder, grant| builder.allow(grant)).build().unwrap()
}

/// Both streams, and then the status unless it is 0.
fn run(sandbox: &mut Sandbox, script: &str) -> String {
    let output = sandbox.run(Script::js(script)).unwrap();
    let text = format!("{}{}", output.stdout_text(), output.stderr_text());
    if output.status == 0 { text.trim_end().into() } else { format!("{text}Exited({})", output.status) }
}

#[test]
fn a_tool_has_several_spellings() {
    let sandbox = &mut with_tools();
    for (call, name) in [
        ("pay.charges.create", "pay/charges/create"),
        ("pay_charges_create", "pay/charges/create"),
        ("pay.charges", "pay/charges"),
        ("pay.list_all", "pay/list-all"),
        ("pay['list-all']", "pay/list-all"),
        ("_3d.render", "3d/render"),
        ("_3d_render", "3d/render"),
    ] {
        assert_eq!(run(sandbox, &format!("return {call}()")), format!(r#"["{name}",{{}}]"#));
    }
    assert_eq!(
        run(sandbox, "const add = 1; return [add, typeof pays, listTools().includes(`pay_list_all`)]"),
        r#"[1,"undefined",true]"#
    );
}

#[test]
fn a_refusal_points_at_the_call() {
    let sandbox = &mut with_tools();
    let caught = "return secret().catch((e) => [e.name, e.code, e.tool])";
    assert_eq!(run(sandbox, caught), r#"["CapabilityError","ERR_DENIED","secret"]"#);
    for call in
        ["secret()", "fs.readFile('gone')", "fs.writeFile('/a', 1)", "shell.run('false')", "fetch('http://denied/')"]
    {
        let output = run(sandbox, &format!("\n\nawait {call}"));
        assert!(output.starts_with("/workspace/script.js:3\n") && output.ends_with("Exited(1)"), "{output}");
    }
}

#[test]
fn only_state_lasts() {
    let sandbox = &mut with_tools();
    run(sandbox, "state.count = 1; globalThis.other = 1; Array.prototype.extra = 1");
    run(sandbox, "state = { count: state.count + 1 }; throw new Error()");
    assert!(run(sandbox, "state.self = state").contains("state must be data"));
    assert_eq!(run(sandbox, "return [state, typeof other, [].extra]"), r#"[{"count":2},"undefined",null]"#);
}

#[test]
fn a_refused_call_names_the_frames_that_made_it() {
    let script =
        "class Job { constructor() { this.done = secret() } }\nconst start = () => [new Job().done];\nawait start()[0]";
    let printed = run(&mut with_tools(), script);
    assert_has(&printed, "    at new Job (/workspace/script.js:1:");
    assert_has(&printed, "    at start (/workspace/script.js:2:");
}

#[test]
fn bad_endings_are_explained() {
    let sandbox = &mut with_tools();
    assert!(run(sandbox, "await new Promise(() => {})").ends_with("nothing is left to settle\nExited(13)"));
    assert!(run(sandbox, "\u{feff}#!/usr/bin/env node\r\nlet a;\r\n  a.b").contains("script.js:3:5"));
    assert!(run(sandbox, "if (1) {\n").contains("Unexpected end of input\n    at /workspace/script.js:1:"));
    assert_eq!(run(sandbox, "import { sep } from 'path'\nreturn (await shell('cat', { input: sep })).stdout"), "/");
}

#[test]
fn the_checker_finds_what_is_literal() {
    let sandbox = &mut with_tools();
    let script = "import net from 'got'; const { a } = state; function own() {} own(/\\/add()/, `${eval(a)}add()`);
                      await pay_charges_create({ amount: -5, to: ['x'], note: a });
                      fs.writeFileSync('/etc/x', ''); fetch('https://a/', { method: 'post' }); shell('nope')";
    let report = sandbox.check(Language::JavaScript, script).unwrap();
    assert_eq!(report.commands, ["got", "nope"]);
    assert_eq!(report.tools, ["pay.charges.create"]);
    assert_eq!((report.paths, report.urls), (vec!["/etc/x".to_owned()], vec!["https://a/".to_owned()]));
    assert!(report.findings.iter().any(|finding| finding.message.contains("eval")));
    assert!(!sandbox.check(Language::JavaScript, "let = = 1").unwrap().passes());
}

#[test]
fn calls_overlap_up_to_the_quota() {
    static STARTED: AtomicU32 = AtomicU32::new(0);
    // Answers only once four calls have begun.
    let add = Tool::from_async("add", |arguments: Value| async move {
        STARTED.fetch_add(1, SeqCst);
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            if STARTED.load(SeqCst) >= 4 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        Ok::<_, ToolError>(arguments)
    });
    let builder = Sandbox::builder().tool(add).allow(Allow::new("add")).limits(|limits| limits.pending_calls = 4);
    let script = "const all = await Promise.all(Array.from({ length: 500 }, (_, n) => add({ n })));
                  return all.every(({ n }, index) => n === index)";
    assert_eq!(run(&mut builder.build().unwrap(), script), "true");
}

#[test]
fn randomness_follows_the_seed() {
    let draw = |seed| {
        let mut sandbox = Sandbox::builder().system(|system| system.random = Random::Seed(seed)).build().unwrap();
        run(&mut sandbox, "return [Math.random(), crypto.randomUUID()]")
    };
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
}

#[test]
fn scripts_that_wait_synchronously_can_feed_each_other() {
    let mut sandbox = Sandbox::new().unwrap();
    let script = r#"node -e 'require("child_process").execSync("seq 100000",{stdio:"inherit"})' | node -p 'fs.readFileSync(0).length'"#;
    assert_eq!(stdout(&mut sandbox, script), "588895\n");
    for count in [r#"node -p 'fs.readFileSync(0, "utf8").split("\n").length - 1'"#, "jq -n '[inputs] | length'"] {
        let script = format!(
            "rm -f c d; seq 200000 | tee >({count} >c) >({count} >d) >/dev/null
            until [ -s c -a -s d ]; do sleep 0.01; done; cat c d"
        );
        assert_eq!(stdout(&mut sandbox, script), "200000\n200000\n");
    }
}

#[test]
fn a_busy_child_can_be_stopped() {
    let mut sandbox = Sandbox::new().unwrap();
    sandbox.write_file("spin.js", "fs.writeFileSync('spinning', ''); for (;;);").unwrap();
    let spinning = "while (!fs.existsSync('spinning')) await new Promise((done) => setTimeout(done, 1))";
    for (script, expected) in [
        (
            "try { require('child_process').execSync('node spin.js', { timeout: 200 }) } catch (e) { return e.code }"
                .into(),
            "ETIMEDOUT",
        ),
        (
            format!(
                "const child = require('child_process').spawn('node', ['spin.js']); {spinning};
                  child.kill(); return new Promise((done) => child.on('exit', (_, signal) => done(signal)))"
            ),
            "SIGTERM",
        ),
        (
            format!(
                "const worker = new (require('worker_threads').Worker)('./spin.js'); {spinning}; return worker.terminate()"
            ),
            "1",
        ),
    ] {
        stdout(&mut sandbox, "rm -f spinning");
        assert_eq!(run(&mut sandbox, &script), expected);
    }
}

#[test]
fn any_loop_obeys_timeout_and_the_deadline_and_keeps_the_files() {
    for busy in [
        "let a = []; for (let i = 0; ; i++) a = [...a, i]",
        "for (;;) new Promise(() => { for (;;); })",
        "const rows = Array(1e5).fill({ a: [1, 2] }); for (;;) JSON.stringify(rows, (_, value) => value)",
        "/(a+)+$/.test(`a`.repeat(99) + `b`)",
    ] {
        let mut sandbox = Sandbox::new().unwrap();
        let script =
            format!("timeout 0.1 node -e '{busy}'; echo $?; node -e '{busy}' & sleep 0.1; kill $!; wait $!; echo $?");
        assert_eq!(stdout(&mut sandbox, script), "124\n143\n", "{busy}");
        let script = Script::js(format!("fs.writeFileSync('kept', 'yes'); state.kept = 1; {busy}"));
        let output = sandbox.run(script.timeout(Duration::from_millis(500))).unwrap();
        assert_eq!((output.status, output.rolled_back), (124, false), "{busy}");
        assert_eq!(stdout(&mut sandbox, "cat kept; node -p state.kept"), "yes1\n", "{busy}");
    }
}

#[test]
fn more_processes_can_run_than_the_pool_has_slots() {
    let mut sandbox = Sandbox::builder().limits(|limits| limits.memory = 512 << 20).build().unwrap();
    let script = "for n in {1..40}; do
            node -e 'fs.writeFileSync(`${process.pid}`, ``); setInterval(() => fs.readdirSync(`.`).length < 40 || process.exit(), 20)' &
        done; wait; ls | wc -l";
    assert_eq!(stdout(&mut sandbox, script), "40\n");
}

#[test]
fn large_requests_and_replies_arrive_whole() {
    let script = "const data = require('crypto').randomBytes(3e6); fs.writeFileSync('data', data);
        const copy = require('child_process').execSync('cat', { input: data, maxBuffer: 1e7 });
        state.text = data.toString('hex');
        return [data.equals(fs.readFileSync('data')), data.equals(copy)]";
    let mut sandbox = Sandbox::new().unwrap();
    assert_eq!(run(&mut sandbox, script), "[true,true]");
    assert_eq!(run(&mut sandbox, "return state.text === fs.readFileSync('data', 'hex')"), "true");
}

#[test]
fn an_awk_can_poll_for_a_file_that_another_writes() {
    let writer = r#"awk 'BEGIN { system("sleep 0.05"); print "here" > "flag"; close("flag") }'"#;
    let poller = r#"awk 'BEGIN { while (system("test -s flag") != 0) system("sleep 0.01"); print "found" }'"#;
    for script in [format!("{writer} & {poller}; wait"), format!("{poller} & {writer}; wait")] {
        assert_eq!(stdout(&mut Sandbox::new().unwrap(), script), "found\n");
    }
}
