//! Plays the recorded cases, and the examples in the manual.

use test_cases::{Answer, CaseFile, Verdict, console_examples, files_under};
use wardian::{Language, Sandbox, Script};

use crate::support::repository;

fn answer(script: Script) -> Answer {
    let output = Sandbox::new().unwrap().run(script).unwrap();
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
