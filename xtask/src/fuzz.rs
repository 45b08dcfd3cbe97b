//! Builds the fuzzers with coverage counters, and runs them under libFuzzer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use fuzz_harness::{CURRENT_INPUT, FINDINGS_VARIABLE, OUT_OF_MEMORY_STATUS, TARGET_VARIABLE, seeds};
use test_cases::{CaseFile, files_under};

use crate::Result;
use crate::chores::{cargo, each_with, finish, workspace};

/// Set when cargo calls this program in place of rustc. It does so only for the workspace's own crates, so the
/// builds of all others are shared with the tests.
pub const WRAPPER_VARIABLE: &str = "WARDIAN_FUZZ_WRAPPER";

const INSTRUMENTS: [&str; 8] = [
    "--cfg=fuzzing",
    "-Copt-level=2",
    "-Cdebug-assertions=on",
    "-Coverflow-checks=on",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
];

const FUZZER_OPTIONS: [&str; 6] = [
    "-timeout=10",
    "-report_slow_units=20",
    "-max_len=4096",
    "-len_control=100",
    "-entropic_scale_per_exec_time=1",
    "-print_funcs=0",
];

/// Takes the path of rustc, and its arguments.
pub fn wrap_rustc(args: &[String]) -> ExitCode {
    let Some((rustc, args)) = args.split_first() else { return ExitCode::FAILURE };
    let runs_in_the_build = args.iter().any(|arg| arg == "proc-macro" || arg.starts_with("build_script_"));
    let instruments = if runs_in_the_build { &[][..] } else { &INSTRUMENTS };
    let status = Command::new(rustc).args(args).args(instruments).status();
    if status.is_ok_and(|status| status.success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn run(args: &[String]) -> Result {
    let (names, seconds) = match args {
        [names @ .., flag, time] if flag == "--time" => (names, seconds(time).ok_or("--time takes 90s, 5m or 1h")?),
        names => (names, 300),
    };
    let targets = targets();
    if let Some(unknown) = names.iter().find(|name| !targets.iter().any(|target| target.name == **name)) {
        let known: Vec<_> = targets.iter().map(|target| target.name.as_str()).collect();
        return Err(format!("`{unknown}` is not a target; there are {}", known.join(", ")).into());
    }
    let mut findings = 0;
    for target in targets.iter().filter(|target| names.is_empty() || names.contains(&target.name)) {
        findings += target.fuzz(seconds)?;
    }
    if findings == 0 { Ok(()) } else { Err(format!("{findings} inputs show a fault").into()) }
}

/// libFuzzer would take zero to mean for ever.
fn seconds(time: &str) -> Option<u32> {
    let (count, unit) = [("s", 1), ("m", 60), ("h", 3600), ("", 1)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((time.strip_suffix(suffix)?, unit)))?;
    count.parse::<u32>().ok()?.checked_mul(unit).filter(|&seconds| seconds > 0)
}

struct Target {
    name: String,
    half: &'static str,
    seeds: PathBuf,
}

/// Every target has a file of seeds.
fn targets() -> Vec<Target> {
    let in_half =
        |half| {
            files_under(&workspace().join("fuzz").join(half).join("seeds"), "txt").into_iter().map(move |seeds| {
                Target { name: seeds.file_stem().unwrap_or_default().to_string_lossy().into_owned(), half, seeds }
            })
        };
    ["guest", "host"].into_iter().flat_map(in_half).collect()
}

impl Target {
    /// Gives the number of findings.
    fn fuzz(&self, seconds: u32) -> Result<usize> {
        let this_program = std::env::current_exe()?;
        let target_directory = this_program.ancestors().nth(2).ok_or("there is no target directory")?;
        let directory = target_directory.join("fuzz").join(&self.name);
        let [corpus, findings, program] = ["corpus", "findings", "fuzzer"].map(|name| directory.join(name));
        fs::create_dir_all(&corpus)?;
        fs::create_dir_all(&findings)?;
        // A copy, since a build may replace the original before the time is up.
        fs::copy(target_directory.join(self.build(&this_program)?), &program)?;
        let fuzzer = || {
            let mut command = Command::new(&program);
            // A manifest can name a variable, and must find no secret.
            command.env_clear().env("TMPDIR", scratch_directory());
            command.env(TARGET_VARIABLE, &self.name).env(FINDINGS_VARIABLE, &findings);
            command.current_dir(&findings).args(FUZZER_OPTIONS);
            command
        };

        // Seeds and earlier findings are tried alone, since one that crashes would end every start.
        let mut inputs = seeds::load(&self.seeds)?;
        for finding in inputs_in(&findings)? {
            inputs.push(fs::read(finding)?);
        }
        fs::remove_dir_all(&findings).and_then(|()| fs::create_dir(&findings))?;
        for (index, input) in inputs.iter().enumerate() {
            let path = corpus.join(format!("seed-{index}"));
            fs::write(&path, input)?;
            match fuzzer().arg(&path).output()?.status.code() {
                Some(0) => {}
                Some(OUT_OF_MEMORY_STATUS) => fs::remove_file(path)?,
                _ => fs::rename(path, findings.join(format!("crash-{index}")))?,
            }
        }
        for (index, input) in self.seeds_from_cases()?.iter().enumerate() {
            fs::write(corpus.join(format!("case-{index}")), input)?;
        }

        println!("Fuzzing {} for {seconds} s", self.name);
        let started = Instant::now();
        // A crash, a stall or running out of memory ends the process, and the next goes on from its corpus.
        while let left @ 1.. = u64::from(seconds).saturating_sub(started.elapsed().as_secs()) {
            let status = fuzzer().arg(format!("-max_total_time={left}")).arg(&corpus).status()?;
            if status.code().is_none() {
                fs::rename(findings.join(CURRENT_INPUT), findings.join(format!("signal-{left}")))?;
            }
            if !status.success() && status.code() != Some(OUT_OF_MEMORY_STATUS) && inputs_in(&findings)?.is_empty() {
                return Err(format!("the fuzzer failed ({status}), and left no input").into());
            }
        }
        report(&findings)
    }

    /// Gives the fuzzer's path in the target directory.
    fn build(&self, wrapper: &Path) -> Result<String> {
        let package = format!("fuzz-{}", self.half);
        let mut build = cargo(&["build", "--locked", "--bin", &package, "--features", &format!("{package}/libfuzzer")]);
        let profile = if self.half == "host" {
            build.arg("--release").args(each_with("--package"));
            "release"
        } else {
            build.args(["--package", &package]);
            "debug"
        };
        finish(build.env("RUSTC_WORKSPACE_WRAPPER", wrapper).env(WRAPPER_VARIABLE, "1"))?;
        Ok(format!("{profile}/{package}"))
    }

    /// The scripts in `tests/cases`, or the parts of them that this target reads.
    fn seeds_from_cases(&self) -> Result<Vec<Vec<u8>>> {
        let mut scripts = Vec::new();
        for path in files_under(&workspace().join("tests/cases"), "cases") {
            let file = CaseFile::load(&path)?;
            scripts.extend(file.cases.iter().filter(|case| !file.is_javascript(case)).map(|case| case.script.clone()));
        }
        let lines = scripts.iter().flat_map(|script| script.lines());
        let own_data = seeds::load(&self.seeds)?.first().map(|seed| fuzz_harness::fields::<3>(seed)[1].to_vec());
        let with_data = |text: &str| [text.as_bytes(), b"\t", own_data.as_deref().unwrap_or_default()].concat();
        Ok(match self.name.as_str() {
            "shell" | "syntax" => lines.map(Vec::from).collect(),
            "commands" => {
                lines.flat_map(|line| line.split(['|', ';'])).map(|part| with_data(&part.replace('\'', ""))).collect()
            }
            command @ ("awk" | "jq" | "sed") => {
                let calls = scripts.iter().flat_map(|script| script.split(command).skip(1));
                calls.filter_map(|call| call.split('\'').nth(1)).map(with_data).collect()
            }
            _ => Vec::new(),
        })
    }
}

/// In memory where there is one: a target that makes files for each input would spend its time waiting for the disk.
fn scratch_directory() -> PathBuf {
    Some(PathBuf::from("/dev/shm")).filter(|path| path.is_dir()).unwrap_or_else(std::env::temp_dir)
}

/// The files that a fuzzer has left, without the messages beside them.
fn inputs_in(findings: &Path) -> Result<Vec<PathBuf>> {
    let paths = findings.read_dir()?.flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| path.extension().is_none()).collect())
}

fn report(findings: &Path) -> Result<usize> {
    let inputs = inputs_in(findings)?;
    for path in &inputs {
        println!("\n{}\n{}", path.display(), seeds::to_line(&fs::read(path)?));
        if let Ok(message) = fs::read_to_string(path.with_extension("txt")) {
            println!("{message}");
        }
    }
    Ok(inputs.len())
}
