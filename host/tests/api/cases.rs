//! Plays the recorded cases, and the examples in the manual.

use test_cases::{Answer, CaseFile, Verdict, console_examples, files_under};
use wardian::{Language, Sandbox, Script};

use crate::support::repository;

fn answer(script: Script) -> Answer {
    answer_in(&mut Sandbox::new().unwrap(), script)
}

fn answer_in(sandbox: &mut Sandbox, script: Script) -> Answer {
    let output = sandbox.run(script).unwrap();
    Answer { stdout: output.stdout, stderr: output.stderr, status: output.status.into() }
}

#[test]
fn every_case_gives_the_real_tools_answer() {
    let (mut played, mut failures) = (0, String::new());
    for path in files_under(&repository().join("tests/cases"), "cases") {
        let file = CaseFile::load(&path).unwrap();
        for case in &file.cases {
            let language = if file.is_javascript(case) { Language::JavaScript } else { Language::Shell };
            if let Verdict::Failed(why) = file.judge(case, &answer(Script::new(language, case.script.as_str()))) {
                failures += &format!("{}\n{why}\n", path.display());
            }
            played += 1;
        }
    }
    assert!(played > 0 && failures.is_empty(), "{failures}");
}

/// Each process starts from the same memory, in a slot that another has used.
#[test]
fn javascript_cases_give_the_same_answers_after_a_script_that_wrecks_its_engine() {
    let wreck = "
        const modules = ['fs', 'path', 'util', 'events', 'buffer', 'zlib', 'stream', 'process'].map((name) => require(name));
        const { ownKeys, deleteProperty } = Reflect, stop = process.kill.bind(process, process.pid, 'SIGKILL');
        process.on('exit', () => {}); setInterval(() => {}, 1); Promise.reject(1); require('fs').openSync('/dev/null');
        Promise.resolve().then(() => console.log('a job was left'));
        Error.prepareStackTrace = null;
        globalThis.kept = Array.from({ length: 5000 }, (_, index) => ({ ['key' + index]: Symbol.for(index) }));
        const targets = [...modules.slice(0, -1), Math, JSON, console, Date, Map.prototype, Promise, globalThis];
        for (const target of targets) for (const key of ownKeys(target)) if (key !== 'Object') deleteProperty(target, key);
        stop()";
    let (mut played, mut failures) = (0, String::new());
    for path in files_under(&repository().join("tests/cases/js"), "cases") {
        let file = CaseFile::load(&path).unwrap();
        for case in &file.cases {
            let mut sandbox = Sandbox::new().unwrap();
            let wrecked = answer_in(&mut sandbox, Script::js(wreck));
            assert_eq!((wrecked.status, wrecked.stdout.len(), wrecked.stderr.len()), (137, 0, 0));
            let language = if file.is_javascript(case) { Language::JavaScript } else { Language::Shell };
            let answer = answer_in(&mut sandbox, Script::new(language, case.script.as_str()));
            if let Verdict::Failed(why) = file.judge(case, &answer) {
                failures += &format!("{}\n{why}\n", path.display());
            }
            played += 1;
        }
    }
    assert!(played > 0 && failures.is_empty(), "{failures}");
}

#[test]
fn the_manuals_console_examples_are_true() {
    let pages = files_under(&repository().join("docs"), "md").into_iter().chain([repository().join("README.md")]);
    let examples: Vec<_> = pages.flat_map(|page| console_examples(&std::fs::read_to_string(page).unwrap())).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let printed = answer(Script::sh(format!("exec 2>&1; {}", example.script))).stdout;
        assert_eq!(
            String::from_utf8_lossy(&printed),
            String::from_utf8_lossy(&example.expected.stdout),
            "{}",
            example.script
        );
    }
}
