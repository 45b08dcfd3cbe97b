//! Whole scripts, beside the real tools in the same run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use wardian::{Mount, Sandbox, Script};

use crate::baseline::note;
use crate::{Result, median, run, timed};

const RUNS: usize = 5;

/// The median time of the real tools on a script, and what they print.
fn real(directory: &Path, language: &str, script: &str) -> Result<(f64, Vec<u8>)> {
    let oracle = std::env::var("WARDIAN_ORACLE").map_err(|_| "set WARDIAN_ORACLE, as docs/testing.md says")?;
    // With a bare name and a changed PATH, std would fork, and copying the pool's mappings would be timed too.
    let mut command = Command::new(if language == "js" { "node".into() } else { format!("{oracle}/bin/bash") });
    command.args([if language == "js" { "-e" } else { "-c" }, script]).current_dir(directory).env("LC_ALL", "C.UTF-8");
    if language != "js" {
        command.env("PATH", format!("{oracle}/bin:{}", std::env::var("PATH")?));
    }
    let printed = command.output()?.stdout;
    Ok((median(RUNS, || Ok(timed(|| command.output()).1))?, printed))
}

/// Our median time, each run in a new sandbox from `prepare`, and what it prints.
fn ours(mut prepare: impl FnMut() -> Result<Sandbox>, language: &str, script: &str) -> Result<(f64, Vec<u8>)> {
    let mut printed = Vec::new();
    let time = median(RUNS, || {
        let (mut sandbox, script) = (prepare()?, Script::new(language.parse()?, script));
        let (output, time) = timed(|| run(&mut sandbox, script));
        output.map(|output| printed = output).map(|()| time)
    })?;
    Ok((time, printed))
}

fn compare(name: &str, (ours, printed): (f64, Vec<u8>), (real, expected): (f64, Vec<u8>)) -> Result<String> {
    if printed != expected {
        return Err(format!("{name}: the output differs from the real tools'").into());
    }
    let ratio = note(&format!("{name}, over the real tools"), ours / real);
    Ok(format!("{name:16} {ours:8.1} ms   real tools {real:8.1} ms   ratio {ratio:5.2}"))
}

pub fn against_real_tools() -> Result {
    let source = PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name("bench");
    let workloads = std::fs::read_to_string(source.join("workloads.toml"))?;
    let inputs = |scale: &str| -> Result<(tempfile::TempDir, Vec<u8>)> {
        let directory = tempfile::tempdir()?;
        let program = "import inputs, pathlib, sys; inputs.write_inputs(pathlib.Path(sys.argv[1]), int(sys.argv[2]))";
        Command::new("python3")
            .args(["-Bc", program])
            .arg(directory.path())
            .arg(scale)
            .current_dir(&source)
            .status()?;
        let mut loader = Sandbox::builder().mount(Mount::host(directory.path(), "/inputs")).build()?;
        run(&mut loader, "cp -r /inputs/. .")?;
        Ok((directory, loader.snapshot()?))
    };
    let ((directory, usual), (_, tenfold)) = (inputs("1")?, inputs("10")?);
    for (name, workload) in workloads.parse::<toml::Table>()? {
        let (language, script) =
            workload["lang"].as_str().zip(workload["script"].as_str()).ok_or("a workload is malformed")?;
        let on = |snapshot| ours(|| Ok(Sandbox::builder().restore(snapshot)?), language, script);
        let (once, ten_times) = (on(&usual)?, on(&tenfold)?.0);
        let growth = ten_times / once.0;
        println!(
            "{}   with 10 times the input {growth:4.1}",
            compare(&name, once, real(directory.path(), language, script)?)?
        );
    }
    let mut sandbox = Sandbox::new()?;
    let idle = sandbox.run("true")?.usage.memory;
    let stream = sandbox.run("seq 100000000 | grep 7 | wc -l")?;
    println!(
        "seq 100000000 | grep 7 | wc -l: {:.1?}, growing memory by {} KB",
        stream.elapsed,
        (stream.usage.memory - idle) / 1000
    );
    Ok(())
}

pub fn on_mounts() -> Result {
    let root = tempfile::tempdir()?;
    for index in 0..100_000 {
        let directory = root.path().join(format!("t{}/d{}", index % 10, index / 1000));
        std::fs::create_dir_all(&directory)?;
        let text = if index % 10 == 0 {
            format!("line of file {index}\n").repeat(100) + ["TODO\n", ""][(index % 7).min(1)]
        } else {
            String::new()
        };
        std::fs::write(directory.join(format!("f{index}.txt")), text)?;
    }
    let mounted = Sandbox::builder().mount(Mount::host(root.path(), "/workspace"));
    let start = |builder: &wardian::SandboxBuilder| median(201, || Ok(timed(|| run(&mut builder.build()?, "true")).1));
    println!("mounting 100,000 files adds {:.3} ms to the start", start(&mounted)? - start(&Sandbox::builder())?);
    let script = "grep -r TODO t0 | wc -l";
    println!(
        "{}",
        compare("grep -r, 10,000", ours(|| Ok(mounted.build()?), "sh", script)?, real(root.path(), "sh", script)?)?
    );

    let mut big = std::fs::File::create(root.path().join("big"))?;
    let megabyte = format!("{}\n", "x".repeat(99)).repeat(10_000);
    (0..5000).try_for_each(|_| big.write_all(megabyte.as_bytes()))?;
    let output = mounted.build()?.run("wc -l big")?;
    println!(
        "{} (5 GB): status {}, {:.1?}, {} MB of memory",
        output.stdout_text().trim(),
        output.status,
        output.elapsed,
        output.usage.memory / 1_000_000
    );
    Ok(())
}
