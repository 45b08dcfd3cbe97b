//! Records and plays case files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use test_cases::{Answer, CaseFile, Verdict};

use crate::Result;
use crate::oracle::Oracle;

const ORACLE_LINE: &str = "oracle: bash 5.2, GNU tools, jq 1.8, Node 20, Python 3.13, SQLite 3, LANG=C.UTF-8";

fn case_files(paths: &[String]) -> Result<Vec<PathBuf>> {
    let files: Vec<_> = paths.iter().flat_map(|path| test_cases::files_under(Path::new(path), "cases")).collect();
    if files.is_empty() { Err("no .cases file was named".into()) } else { Ok(files) }
}

pub fn record(paths: &[String]) -> Result {
    let oracle = Oracle::find()?;
    for path in case_files(paths)? {
        let mut file = CaseFile::load(&path)?;
        if !file.header.iter().any(|line| line.starts_with("oracle:")) {
            file.header.insert(0, ORACLE_LINE.into());
        }
        for index in 0..file.cases.len() {
            let case = &file.cases[index];
            file.cases[index].expected = oracle.run(&case.script, file.is_javascript(case))?;
        }
        std::fs::write(&path, file.to_string())?;
    }
    Ok(())
}

pub fn run_script(program: &str, script: &str, is_javascript: bool) -> Result<Answer> {
    let language = if is_javascript { "js" } else { "sh" };
    let args = ["run", "--timeout", "10s", "--lang", language, "-c", script];
    let output = Command::new(program).args(args).stdin(Stdio::null()).output()?;
    Ok(Answer { stdout: output.stdout, stderr: output.stderr, status: output.status.code().unwrap_or(-1) })
}

pub fn play(args: &[String]) -> Result {
    let (program, paths) = match args {
        [flag, program, paths @ ..] if flag == "--program" => (program.as_str(), paths),
        paths => ("target/release/wardian", paths),
    };
    let (mut passed, mut gaps, mut failed, mut silent) = (0, 0, 0, 0);
    let everything = ["tests/cases".to_owned()];
    for path in case_files(if paths.is_empty() { &everything } else { paths })? {
        let file = CaseFile::load(&path)?;
        for case in &file.cases {
            let got = run_script(program, &case.script, file.is_javascript(case))?;
            match file.judge(case, &got) {
                Verdict::Passed => passed += 1,
                Verdict::Gap => gaps += 1,
                Verdict::Failed(explanation) => {
                    println!("{}\n{explanation}", path.display());
                    failed += 1;
                    silent += u32::from(got.status == 0 && got.stderr.is_empty());
                }
            }
        }
    }
    println!("{passed} passed, {failed} failed ({silent} of them silently), {gaps} known gaps");
    if failed == 0 { Ok(()) } else { Err("some cases failed".into()) }
}
