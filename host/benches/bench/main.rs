//! The benchmarks: `cargo xtask bench [latency | mcp | memory | mounts | process | programs | workloads]...`

mod baseline;
mod footprint;
mod latency;
mod mcp;
mod programs;
mod workloads;

use std::time::{Duration, Instant};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The median time of several runs of `work`, which times the part of itself that counts.
fn median(runs: usize, mut work: impl FnMut() -> Result<Duration>) -> Result<f64> {
    let mut times = (0..runs).map(|_| work()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[runs / 2].as_secs_f64() * 1e3)
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    (work(), started.elapsed())
}

/// What the script prints. One that fails is an error, so that no failure is timed as a success.
fn run(sandbox: &mut wardian::Sandbox, script: impl Into<wardian::Script>) -> Result<Vec<u8>> {
    let output = sandbox.run(script)?;
    if output.success() { Ok(output.stdout) } else { Err(output.stderr_text().into()) }
}

fn main() -> Result {
    if std::env::args().any(|arg| arg == mcp::SERVE) {
        return mcp::serve();
    }
    let mut wanted: Vec<_> = std::env::args().skip(1).collect();
    let baseline = baseline::Baseline::from_args(&mut wanted)?;
    wanted.retain(|arg| !arg.starts_with('-'));
    let groups = [
        ("memory", footprint::memory as fn() -> Result),
        ("latency", latency::measure),
        ("jail", latency::jail),
        ("process", footprint::process),
        ("programs", programs::measure),
        ("mcp", mcp::measure),
        ("mounts", workloads::on_mounts),
        ("workloads", workloads::against_real_tools),
    ];
    if let Some(unknown) = wanted.iter().find(|name| groups.iter().all(|(group, _)| group != name)) {
        return Err(format!("there is no group of benchmarks called {unknown}").into());
    }
    for (name, measure) in
        groups.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        println!("\n== {name}");
        measure()?;
    }
    baseline.finish()
}
