//! JavaScript's `state`, its memory limit, and scripts that both import and return.

use std::time::Duration;

use wardian::{Sandbox, Script};

use crate::support::*;

fn js(sandbox: &mut Sandbox, code: &str) -> String {
    stdout(sandbox, Script::js(code)).trim_end().into()
}

fn reopened(sandbox: &mut Sandbox) -> Sandbox {
    Sandbox::builder().restore(&sandbox.snapshot().unwrap()).unwrap()
}

#[test]
fn state_outlasts_a_deadline_and_a_kill() {
    let mut sandbox = Sandbox::new().unwrap();
    js(&mut sandbox, "state.rows = []");
    for (count, wait) in (1..).zip(["for (;;);", "await new Promise((done) => setTimeout(done, 1e6))"]) {
        let script = Script::js(format!("state.rows.push(1); {wait}")).timeout(Duration::from_millis(300));
        assert_ends(&sandbox.run(script).unwrap(), 124, "variables are kept");
        assert_eq!(js(&mut reopened(&mut sandbox.fork().unwrap()), "return state.rows.length"), count.to_string());
        assert_eq!(js(&mut sandbox, "return state.rows.length"), count.to_string());
    }
    let killed = "node -e 'state.killed = true; process.kill(process.pid, `SIGKILL`)'; node -p state.killed";
    assert_eq!(stdout(&mut sandbox, killed), "true\n");
}

#[test]
fn a_killed_script_has_no_effect_through_its_state() {
    let mut sandbox = Sandbox::new().unwrap();
    let script = "state.good = 1; state.bad = { toJSON: () => fs.writeFileSync('late', '') }; process.kill(process.pid, 'SIGKILL')";
    assert_eq!(sandbox.run(Script::js(script)).unwrap().status, 137);
    let output = sandbox.run("ls; node -p state").unwrap();
    assert_eq!(output.stdout_text(), "{ good: 1 }\n");
    assert_has(output.stderr_text(), "state.bad (the process has ended)");
}

#[test]
fn processes_that_overlap_keep_each_others_keys() {
    let mut sandbox = Sandbox::new().unwrap();
    js(&mut sandbox, "state = { old: 1, stays: 1, nested: {} }");
    let script =
        "const mine = state; await shell.run(`node -e 'state.child = 1; state.nested.child = 1; delete state.old'`);
        mine.parent = 1; mine.nested.parent = 1";
    js(&mut sandbox, script);
    let expected = r#"{"stays":1,"nested":{"child":1,"parent":1},"child":1,"parent":1}"#;
    assert_eq!(js(&mut sandbox, "return state"), expected);
    let parallel = "for n in 1 2 3; do node -e \"state.n$n = 1; setTimeout(() => {}, 20)\" & done; wait";
    assert_eq!(stdout(&mut sandbox, format!("{parallel}; node -p 'state.n1 + state.n2 + state.n3'")), "3\n");
}

#[test]
fn state_keeps_what_json_lacks() {
    let mut sandbox = Sandbox::new().unwrap();
    let value = r"({ seen: new Set([1, 'a', { deep: new Map([[1n, undefined]]) }]), at: new Date(5), pattern: /a/gi,
        numbers: [NaN, -Infinity, 2n ** 70n], bytes: Buffer.from('hi'), floats: Float64Array.of(1.5), '\0': { '\0': ['Set', []] } })";
    js(&mut sandbox, &format!("state.value = {value}; state.error = Object.assign(new Error('m'), {{ code: 1 }})"));
    let check = format!(
        "require('assert').deepStrictEqual(state.value, {value}); return [state.error.message, state.error.code]"
    );
    assert_eq!(js(&mut reopened(&mut sandbox), &check), r#"["m",1]"#);
    let output = sandbox.run(Script::js("state = { fine: 1, late: Promise.resolve() }")).unwrap();
    assert_ends(&output, 1, "state.late (a Promise cannot be saved)");
    assert_eq!(js(&mut sandbox, "return state"), r#"{"fine":1}"#);
}

#[test]
fn reaching_the_memory_limit_cannot_be_caught() {
    let mut sandbox = Sandbox::builder().limits(|limits| limits.memory = 48 << 20).build().unwrap();
    stdout(&mut sandbox, "truncate -s 20M /tmp/large");
    for hog in [
        "const row = `{\"text\": \"${'x'.repeat(900)}\"}`;
         console.log(Array(1e5).fill(row).flatMap((line) => { try { return [JSON.parse(line)] } catch { return [] } }).length)",
        "const all = []; for (;;) try { all.push({ n: all.length }) } catch {}",
        "Error.prepareStackTrace = () => ''; const all = []; for (;;) try { all.push([all.length]) } catch {}",
        "try { new ArrayBuffer(1e9) } catch {} finally { console.log('went on') }",
        "await new Promise(() => 'x'.repeat(2e8).split('')).catch(() => console.log('went on'))",
        "try { fs.readFileSync('/tmp/large') } catch { console.log('went on') }",
        "try { JSON.stringify(Array(1e3).fill('x'.repeat(1e5))) } catch { console.log('went on') }",
        "process.on('uncaughtException', () => console.log('went on')); setTimeout(() => Array(1e8).fill(1.5))",
    ] {
        let output = sandbox.run(Script::js(format!("state.runs = (state.runs ?? 0) + 1; {hog}"))).unwrap();
        assert_eq!((output.status, &*output.stdout_text(), output.rolled_back), (137, "", false), "{hog}: {output:?}");
        assert_has(output.stderr_text(), "memory limit is 48 MiB");
    }
    assert_eq!(js(&mut sandbox, "return state.runs"), "8");
}

#[test]
fn text_that_looks_like_an_import_is_left_alone() {
    let mut sandbox = Sandbox::new().unwrap();
    let text = "\nimport React from 'react';import { a as b } from \"c\"\nimport 'side-effect'\n";
    let script = format!(
        "import {{ writeFileSync }} from 'fs'; const quoted = \"; import x from 'y'\"; import os from 'os'
        if (os) /[`']/.test(quoted); /*\nimport gone from 'gone' */
        writeFileSync('App.jsx', `{text}`)
        import
          path, {{ // the usual
            sep as from, 'join' as glue,
          }} from 'path'
        return [quoted, from, glue === path.join, late.EOL, new Error().stack.match(/:(\\d+):/)[1]]
        import * as late from 'os'"
    );
    assert_eq!(js(&mut sandbox, &script), r#"["; import x from 'y'","/",true,"\n","12"]"#);
    assert_eq!(sandbox.read_file("App.jsx").unwrap(), text.as_bytes());
    let output = sandbox.run(Script::js("import fs from 'fs'\nreturn 1\nlet = = 2")).unwrap();
    assert_ends(&output, 1, "script.js:3");
}
