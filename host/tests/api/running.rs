//! Runs, streams, files and what lasts between runs.

use std::io::{ErrorKind, Read, Write};
use std::sync::mpsc;
use std::time::{Duration, UNIX_EPOCH};

use wardian::{Cancel, Clock, Engine, Error, Random, Sandbox, Script, Stop};

use crate::support::*;

#[test]
fn files_variables_functions_and_the_directory_last_until_reset() {
    let mut sandbox = Sandbox::builder().env("REGION", "eu").build().unwrap();
    sandbox.run("mkdir d; cd d; echo kept > f; x=1; f() { echo $x $REGION; }; set -e; exit 3").unwrap();
    assert_eq!(stdout(&mut sandbox, "false; f; cat f; pwd"), "1 eu\nkept\n/workspace/d\n");
    assert_eq!(
        stdout(
            &mut sandbox,
            Script::js("state.n = 1; globalThis.lost = 1; return fs.readFileSync('f', 'utf8').trim()")
        ),
        "kept\n"
    );
    assert_eq!(
        stdout(&mut sandbox, Script::js("return [state.n, typeof lost, process.env.REGION]")),
        "[1,\"undefined\",\"eu\"]\n"
    );
    sandbox.reset();
    assert_eq!(stdout(&mut sandbox, "ls; echo \"[$x] $REGION $PWD\""), "[] eu /workspace\n");
}

#[test]
fn only_workspace_and_tmp_are_writable() {
    let mut sandbox = Sandbox::new().unwrap();
    let script = "for p in /workspace/a /tmp/a /a /etc/a /usr/bin/cat /tools/a /dev/a; do (: > $p) 2>/dev/null && echo $p; done; :";
    assert_eq!(stdout(&mut sandbox, script), "/workspace/a\n/tmp/a\n");
    assert_eq!(
        stdout(&mut sandbox, Script::js("return await fs.writeFile('/etc/x', '').catch(e => e.code)")),
        "EACCES\n"
    );
}

#[test]
fn the_embedder_reads_and_writes_files_of_any_size() {
    let mut sandbox = Sandbox::builder().limits(|limits| limits.file_bytes = 16 << 20).build().unwrap();
    let large: Vec<u8> = (0..9_000_000_u32).map(|index| (index % 251) as u8).collect();
    sandbox.write_file("deep/er/large", &large).unwrap();
    assert_eq!(stdout(&mut sandbox, "wc -c < deep/er/large"), "9000000\n");
    assert!(matches!(
        sandbox.write_file("deep/er/large", vec![0; 20 << 20]),
        Err(Error::File { kind: ErrorKind::StorageFull, .. })
    ));
    assert!(sandbox.read_file("/workspace/deep/er/large").unwrap() == large);
    assert_eq!(sandbox.list_directory("deep/er").unwrap(), [b"large"]);
    assert!(matches!(sandbox.read_file("gone"), Err(Error::File { kind: ErrorKind::NotFound, .. })));
    assert!(matches!(sandbox.write_file("/etc/x", ""), Err(Error::File { kind: ErrorKind::PermissionDenied, .. })));
}

#[test]
fn output_streams_while_input_is_still_open() {
    let ((stdin, mut feed), (mut printed, sink)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let run = std::thread::spawn(|| {
        Sandbox::new().unwrap().run(Script::sh("cat | tr a-z A-Z").stdin_from(stdin).stdout_to(sink)).unwrap()
    });
    for (sent, expected) in [(b"a\0\xff\n", b"A\0\xff\n"), (b"two\n", b"TWO\n")] {
        let mut line = [0; 4];
        feed.write_all(sent).and_then(|()| printed.read_exact(&mut line)).unwrap();
        assert_eq!(&line, expected);
    }
    drop(feed);
    assert_eq!(run.join().unwrap().status, 0);
}

#[test]
fn pipelines_end_early_and_busy_jobs_take_turns() {
    let mut sandbox = Sandbox::new().unwrap();
    assert_eq!(stdout(&mut sandbox, "yes | head -n 1; while :; do echo y; done | head -n 1"), "y\ny\n");
    assert_eq!(stdout(&mut sandbox, "node -e 'for (;;) console.log(1)' | head -n 1"), "1\n");
    for busy in ["while :; do :; done", "node -e 'for (;;);'", "awk 'BEGIN { while (1); }'", "jq -n 'last(repeat(1))'"]
    {
        let output = sandbox.run(format!("{busy} & sleep 0.1; echo woke")).unwrap();
        assert_ends(&output, 0, "background jobs were still running");
        assert_eq!(output.stdout, b"woke\n");
    }
    assert_ends(&sandbox.run("mkfifo p; cat p").unwrap(), 124, "deadlock");
}

#[test]
fn ten_megabytes_pass_between_javascript_processes_whichever_starts_first() {
    let write = "for (let i = 0; i < 1e4; i++) console.log('x'.repeat(999))";
    let reads = [
        "console.log(fs.readFileSync(0).length)",
        "let n = 0; for await (const c of process.stdin) n += c.length; console.log(n)",
    ];
    let mut sandbox = Sandbox::new().unwrap();
    for (read, middle) in reads.into_iter().flat_map(|read| [(read, ""), (read, "cat |")]) {
        for (before_writer, before_reader) in [("", ""), ("sleep 0.05;", ""), ("", "sleep 0.05;")] {
            let script =
                format!("({before_writer} node -e \"{write}\") | {middle} ({before_reader} node -e \"{read}\")");
            assert_eq!(stdout(&mut sandbox, script.as_str()), "10000000\n", "{script}");
        }
    }
    let relay = "node -e 'process.stdout.write(fs.readFileSync(0))'";
    assert_eq!(
        stdout(&mut sandbox, format!("(sleep 0.05; seq 100000) | {relay} | {relay} | {relay} | wc -l")),
        "100000\n"
    );
    assert_eq!(
        stdout(&mut sandbox, Script::js("return require('child_process').execSync('node -p 6*7').toString().trim()")),
        "42\n"
    );
}

#[test]
fn a_megabyte_of_script_runs() {
    let mut sandbox = Sandbox::new().unwrap();
    assert_eq!(stdout(&mut sandbox, "n=$((n+1))\n".repeat(100_000) + "echo $n"), "100000\n");
    assert_eq!(
        stdout(&mut sandbox, Script::js(format!("let n = 0;\n{}return n", "n = n + 1;\n".repeat(100_000)))),
        "100000\n"
    );
}

#[test]
fn a_syntax_error_gives_its_line_and_column() {
    let mut sandbox = Sandbox::new().unwrap();
    let shell = sandbox.run("echo a\necho b; fi").unwrap();
    assert_ends(&shell, 2, "line 2");
    assert_has(shell.stderr_text(), "column 9");
    assert_ends(&sandbox.run(Script::js("let a = 1;\nlet b = );")).unwrap(), 1, ":2:9");
}

#[test]
fn cancelling_keeps_files_and_dropping_the_future_rolls_back() {
    let (mut sandbox, cancel) = (Sandbox::new().unwrap(), Cancel::new());
    let (mut printed, sink) = std::io::pipe().unwrap();
    let handle = cancel.clone();
    std::thread::spawn(move || printed.read(&mut [0]).map(|_| handle.cancel()));
    let output = sandbox.run(Script::sh("touch kept; echo; sleep 1000").stdout_to(sink).cancel_with(&cancel)).unwrap();
    assert_eq!((output.status, output.stop, output.rolled_back), (130, Some(Stop::Cancelled), false));

    let unfinished =
        futures_lite::future::block_on(futures_lite::future::poll_once(sandbox.run_async("touch lost; sleep 1000")));
    assert!(unfinished.is_none());
    assert_eq!(stdout(&mut sandbox, "ls"), "kept\n");
}

#[test]
fn a_sandbox_can_move_between_threads_and_hibernate() {
    let engine = Engine::builder().max_sandboxes(1).build().unwrap();
    let builder = Sandbox::builder().engine(&engine);
    let (sender, receiver) = mpsc::channel();
    let mut first = builder.build().unwrap();
    std::thread::spawn(move || first.run("x=7").is_ok() && sender.send(first).is_ok()).join().unwrap();
    let (mut first, mut second) = (receiver.recv().unwrap(), builder.build().unwrap());
    assert!(matches!(second.run("true"), Err(Error::TooManySandboxes(1))));
    first.hibernate().unwrap();
    assert_eq!(stdout(&mut second, "echo \"[$x]\""), "[]\n");
    drop(second);
    assert_eq!(stdout(&mut first, "echo $x"), "7\n");
}

#[test]
fn randomness_is_each_sandboxs_own_unless_they_share_a_seed() {
    let draw = |random| {
        let mut sandbox = Sandbox::builder().system(|system| system.random = random).build().unwrap();
        ["echo $RANDOM $RANDOM $RANDOM", "od -N8 /dev/urandom", "node -p 'Math.random()'"]
            .map(|script| stdout(&mut sandbox, script))
    };
    assert!(draw(Random::Real).iter().zip(draw(Random::Real)).all(|(first, second)| *first != second));
    assert!(draw(Random::Seed(1)).iter().zip(draw(Random::Seed(2))).all(|(first, second)| *first != second));
    assert_eq!(draw(Random::Seed(1)), draw(Random::Seed(1)));
}

#[test]
fn the_clock_and_the_streams_can_be_fixed_or_off() {
    let with_clock = |clock| Sandbox::builder().system(|system| system.clock = clock).build().unwrap();
    let mut fixed = with_clock(Clock::StartingAt(UNIX_EPOCH + Duration::from_secs(1_767_225_600)));
    assert_eq!(stdout(&mut fixed, "date +%F; node -p 'new Date().getFullYear()'"), "2026-01-01\n2026\n");
    assert_eq!(
        stdout(&mut with_clock(Clock::Off), "date +%s.%N; sleep 0.02; date +%s.%N"),
        "0.000000000\n0.020000000\n"
    );

    let mut deaf = Sandbox::builder().system(|system| (system.stdin, system.stderr) = (false, false)).build().unwrap();
    let output = deaf.run(Script::sh("wc -c; echo hidden >&2").stdin("abc")).unwrap();
    assert_eq!((output.stdout, output.stderr), (b"0\n".into(), Vec::new()));
}

#[test]
fn names_contents_and_arguments_from_the_embedder_stay_text() {
    let hostile = "$(touch a); `touch b` '\" \n touch c";
    let mut sandbox = Sandbox::builder().env("V", hostile).build().unwrap();
    sandbox.write_file(hostile, hostile).unwrap();
    let mut sandbox = Sandbox::builder().env("W", hostile).restore(&sandbox.snapshot().unwrap()).unwrap();
    let script = Script::sh("cat \"$1\"; printf %s \"$V$W$0\"").name(hostile).args([hostile]);
    assert_eq!(stdout(&mut sandbox, script), hostile.repeat(4));
    assert_eq!(sandbox.list_directory("/workspace").unwrap(), [hostile.as_bytes()]);
}

#[test]
fn advice_for_a_missing_program_is_given_however_it_is_started() {
    let mut sandbox = Sandbox::new().unwrap();
    stdout(&mut sandbox, r"echo '#!/usr/bin/gcc' > direct; echo '#!/usr/bin/env gcc' > by-env; chmod +x *");
    let starts = ["gcc", "exec gcc", "env gcc", "timeout 1 gcc", "echo | xargs gcc", "find . -exec gcc {} +"];
    for script in starts.into_iter().chain(["./direct", "./by-env", "env ./direct", "make -E 'a: ; gcc'"]) {
        assert_has(sandbox.run(script).unwrap().stderr_text(), "there is no compiler");
    }
    for script in ["perl -pi -e s/a/b/ f", "echo f | xargs perl -i -pe s/a/b/"] {
        assert_ends(&sandbox.run(script).unwrap(), 127, "sed -E -i");
    }
    for script in ["npm install left-pad", "npx left-pad"] {
        assert_ends(&sandbox.run(script).unwrap(), 1, "cannot be installed");
    }
}

#[test]
fn a_script_whose_lines_end_in_carriage_returns_runs() {
    assert_eq!(stdout(&mut Sandbox::new().unwrap(), "#!/bin/bash\recho one\recho two"), "one\ntwo\n");
}

#[test]
fn tput_gives_a_size_with_no_terminal() {
    assert_eq!(stdout(&mut Sandbox::new().unwrap(), "tput cols; tput lines"), "80\n24\n");
}
