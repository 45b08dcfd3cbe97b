//! `run`, and the commands around it.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_payments_demo_prints_what_the_readme_shows() {
    let place = Place::with(&[]);
    let demo = |script| {
        place.sh(&format!("cd $REPO/examples; wardian run --manifest payments/wardian.toml payments/{script}"))
    };
    let readme = place.sh("cat $REPO/README.md").stdout;
    demo("demo.sh").prints(readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap());
    let script = demo("demo.js")
        .ends(0, "3 transactions\n500 USD: paid\nCapabilityError: stripe.charges.create: denied: amount is 50000");
    script.ends(0, r#"[{"id":"txn_2","customer":"cus_123","amount":12000,"disputed":true}]"#);
}

#[test]
fn streams_arguments_and_the_status_pass_through() {
    let place = Place::with(&[
        ("a.MJS", "console.log(process.argv.slice(2), process.env.A, process.env.SECRET)"),
        ("b.sh", "\u{feff}echo \"$0\"\r\ntrue\n"),
    ]);
    place.sh("printf 'a\\0\\377' | wardian run -c cat | od -An -tx1").prints(" 61 00 ff\n");
    place.sh("SECRET=1 wardian run --env A=b=c a.MJS -- x '-y z'").prints("[ 'x', '-y z' ] b=c undefined\n");
    place.sh("wardian run $PWD/b.sh; echo 'return 1 + 1' | wardian run --lang javascript").prints("b.sh\n2\n");
    place.sh("wardian run -c 'echo oops >&2; exit 7'").ends(7, "oops");
    place.sh("wardian run -c yes | head -n 1").prints("y\n");
}

#[test]
fn nothing_of_the_host_shows_in_the_sandbox() {
    let look = "TZ=Asia/Tokyo USER=me wardian run -c 'echo $$ $PPID $USER $HOME $(date +%Z) $(hostname) ${REPO-none}'";
    Place::with(&[]).sh(look).prints("100 1 user /workspace UTC wardian none\n");
}

#[test]
fn limits_and_mistakes_have_their_statuses() {
    let place = Place::with(&[("m.toml", "[limits]\ntimeout = \"1h\""), ("bad.toml", "[limit]")]);
    place.sh("wardian run --manifest m.toml --timeout 50ms -c 'sleep 100'").ends(124, "time limit of 50ms");
    let stopped = place.sh("wardian run --json --memory 32MiB -c 'echo hi; sort /dev/zero'").ends(137, "memory limit");
    let report: Value = serde_json::from_str(&stopped.stdout).unwrap();
    assert_eq!(json!([report["status"], report["rolled_back"], report["stopped"]]), json!([137, true, "memory"]));
    for (options, complaint) in [
        ("--manifest bad.toml -c true", "bad.toml:1:2: unknown key `limit`"),
        ("--timeout soon -c true", "not a duration"),
        ("--lang perl -c true", "no language"),
        ("--mount .:/w:wr -c true", "no mount mode"),
        ("--manifest m.toml --mount .:/w:rw -c true", "would let a script change"),
        ("gone.sh", "gone.sh: No such file"),
        ("--frobnicate", "unexpected argument"),
    ] {
        place.sh(&format!("wardian run {options}")).ends(125, complaint);
    }
}

#[test]
fn an_interrupt_stops_the_run_and_its_tool() {
    let manifest = "[tools.t]\ncommand = [\"sh\", \"-c\", \"echo $$ > pid; kill -INT $PPID; exec sleep 100\"]\n[[allow]]\ntool = \"t\"";
    let place = Place::with(&[("m.toml", manifest)]);
    place.sh("wardian run --manifest m.toml -c 'tool t'").ends(130, "outcome unknown: t {}");
    assert_ne!(place.sh("kill -0 $(cat pid)").status, 0);
}

#[test]
fn a_host_program_that_misbehaves_is_a_failed_call() {
    let tools =
        [("trace", "echo Traceback /home/me >&2; echo declined >&2; exit 1"), ("junk", "echo hello"), ("flood", "yes")];
    let manifest: String =
        tools.iter().map(|(name, line)| format!("[tools.{name}]\ncommand = [\"sh\", \"-c\", \"{line}\"]\n")).collect();
    let place = Place::with(&[("m.toml", &(manifest + "[[allow]]\ntool = \"*\"\n[limits]\ntool_result = \"1MB\""))]);
    let call = |name| place.sh(&format!("wardian run --manifest m.toml -c 'tool {name}'"));
    assert_eq!(call("trace").stderr, "trace: failed: declined\n");
    call("junk").ends(1, "printed no JSON");
    call("flood").ends(1, "tool_result limit");
}

#[test]
fn a_host_programs_numbers_keep_their_digits() {
    let manifest = "[tools.t]\ncommand = [\"cat\", \"result\"]\n[[allow]]\ntool = \"t\"";
    let place =
        Place::with(&[("m.toml", manifest), ("result", "[ 123456789012345678901234567890,\r\n \"a \\\\\", { } ]")]);
    place
        .sh("wardian run --manifest m.toml -c 'tool t'")
        .prints("[\n  123456789012345678901234567890,\n  \"a \\\\\",\n  {}\n]\n");
}

#[test]
fn an_overlay_is_shown_as_a_diff_or_applied() {
    let place = Place::with(&[]);
    let edit = |option| format!("wardian run --mount d:/workspace:overlay {option} -c 'echo b >> f'; cat d/f");
    place
        .sh(&format!("mkdir d; echo a > d/f; {}", edit("--diff")))
        .prints("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,1 +1,2 @@\n a\n+b\na\n");
    place.sh(&edit("--apply")).prints("a\nb\n");
}

#[test]
fn check_explain_audit_and_replay() {
    let place = Place::with(&[("m.toml", PAYMENTS), ("bad.sh", "tool pay --amount 1\ntool refund")]);
    place.sh("wardian check --manifest m.toml bad.sh").ends(1, "line 2: error: refund: no such tool");
    place.sh("wardian run --check --manifest m.toml bad.sh").ends(125, "was not started");
    place.sh("wardian explain m.toml").ends(0, "rule 1 (pay): when amount is a number of at most 10");
    assert_eq!(place.read("paid"), "");

    let recorded =
        place.sh("wardian run --manifest m.toml --audit log --record journal -c 'tool pay --amount 1; echo $RANDOM'");
    place.sh("wardian replay journal").prints(&recorded.stdout);
    assert_eq!(place.read("paid").lines().count(), 1);
    place.sh("wardian audit verify log").ends(0, "4 records, chain intact");
    place.sh("wardian audit show log").ends(0, "tool=\"pay\" arguments={\"amount\":1} verdict=\"allowed\"");
    place.sh("sed 2d log > cut; wardian audit verify cut").ends(1, "line 2:");
    let anchor = |line: u8| format!("--head $(sed -n '{line}s/.*\"hash\":\"\\(.*\\)\".*/\\1/p' log)");
    place.sh(&format!("wardian audit verify log {}", anchor(4))).ends(0, "chain intact");
    place.sh(&format!("wardian audit verify log {}", anchor(3))).ends(1, "intact up to that head, record 3");
    place.sh(&format!("sed 4d log > cut; wardian audit verify cut {}", anchor(4))).ends(1, "cut off or rewritten");
}

#[test]
fn the_prompt_continues_unfinished_commands_and_keeps_its_sandbox() {
    let input = "x=1\nif true; then\necho \"a\nb\" \\\n$x\nfi\ncat <<E\nhere\nE\nexit 4\necho never\n";
    let ran = Place::with(&[("input", input)]).sh("wardian shell < input");
    assert_eq!((ran.stdout.as_str(), ran.status), ("a\nb 1\nhere\n", 4), "{}", ran.stderr);
}

/// A small guest stands in, since compiling the real one again would take most of the suite's time.
#[test]
fn a_damaged_or_shared_cache_is_never_loaded() {
    let place = Place::with(&[]);
    let guest = wat::parse_str(
        r#"(module (memory (export "memory") 1) (func (export "wizer-initialize")) (func (export "step") (param i32)))"#,
    );
    let octal: String = guest.unwrap().iter().map(|byte| format!("\\{byte:03o}")).collect();
    let set_up = format!("printf '{octal}' > g.wasm; export WARDIAN_GUEST=g.wasm WARDIAN_CACHE=$PWD/cache;");
    let damage = "f=$(wardian precompile); cp $f good; printf XXXX | dd of=$f bs=1 seek=4096 conv=notrunc 2>/dev/null";
    place
        .sh(&format!("{set_up} {damage}; ! cmp -s $f good && wardian precompile >/dev/null && cmp $f good"))
        .prints("");
    place.sh(&format!("{set_up} chmod 777 cache; wardian precompile")).ends(125, "cannot be used");
}

#[test]
fn packages_from_npm_work_as_they_do_in_node() {
    let script = r#"import _ from "lodash"; import Papa from "papaparse"; import yaml from "js-yaml";
        const rows = Papa.parse('team,n\n"a, b",1\nc,2\n"a, b",4', { header: true, dynamicTyping: true }).data;
        const totals = _.mapValues(_.groupBy(rows, "team"), (group) => _.sumBy(group, "n"));
        console.log(yaml.dump(totals), yaml.load("x: &a [1, {y: no}]\nz: *a"), Papa.unparse(rows), _.template("<%= n %>")({ n: 1 }));"#;
    let place = Place::with(&[("use.mjs", script)]);
    if place.sh("command -v npm && command -v node").status != 0 {
        return eprintln!("not exercised: this machine has no npm");
    }
    place
        .sh("npm install --prefix . --ignore-scripts --no-audit --no-fund lodash@4 papaparse@5 js-yaml@4")
        .ends(0, "added");
    let expected = place.sh("node use.mjs").ends(0, "a, b: 5").stdout;
    place.sh("wardian run --mount .:/host -c 'cp -r /host/. . && node use.mjs'").prints(&expected);
}
