//! Memory, disk, and the cost of a whole process.

use std::process::Command;

use wardian::{Sandbox, Store};

use crate::baseline::note;
use crate::{Result, median, run, timed};

const LIVE: usize = 10_000;

/// In KB, from Linux's `/proc`. Anonymous memory and page tables are what each sandbox adds.
pub fn resident() -> Result<[u64; 2]> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let field =
        |name| status.lines().find_map(|line| line.strip_prefix(name)?.trim().strip_suffix(" kB")?.parse().ok());
    Ok([field("RssAnon:").ok_or("no RssAnon")?, field("VmPTE:").ok_or("no VmPTE")?])
}

pub fn memory() -> Result {
    let started = || -> Result<Sandbox> {
        let mut sandbox = Sandbox::new()?;
        run(&mut sandbox, "echo hi").map(|_| sandbox)
    };
    started()?;
    let before = resident()?;
    for slots in ["new", "reused"] {
        let live = (0..LIVE).map(|_| started()).collect::<Result<Vec<_>>>()?;
        let [memory, tables] =
            [0, 1].map(|index| resident().map(|now| (now[index] - before[index]) / live.len() as u64));
        println!(
            "each of {LIVE} live sandboxes on {slots} slots, after `echo hi`: {} KB, and {} KB of page tables",
            note(&format!("a live sandbox on a {slots} slot, KB"), memory? as f64),
            tables?
        );
    }
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("store.db");
    let size_after = |script| -> Result<u64> {
        Store::open(&path)?
            .session("s", &Sandbox::builder())?
            .run(script)?
            .success()
            .then_some(())
            .ok_or("the script failed")?;
        Ok(path.metadata()?.len())
    };
    let first = size_after("for i in {1..100}; do head -c 1MB /dev/urandom > $i; done")?;
    // A fork keeps the first state, so that nothing is freed to make room for the second.
    Store::open(&path)?.fork("s", "before")?;
    println!(
        "a session of {first} bytes grows the store by {} after a small edit",
        size_after("echo edit >> 50")? - first
    );
    Ok(())
}

pub fn process() -> Result {
    let wardian = std::env::var("WARDIAN").map_err(|_| "run this through `cargo xtask bench`")?;
    let cache = tempfile::tempdir()?;
    let whole = |program: &str, args: &[&str]| {
        let (status, time) = timed(|| Command::new(program).args(args).env("WARDIAN_CACHE", cache.path()).status());
        if status?.success() { Ok(time) } else { Err(format!("{program} failed").into()) }
    };
    println!("first start, with no cache: {:.0} ms", median(1, || whole(&wardian, &["run", "-c", "true"]))?);
    let (ours, bash) =
        (median(101, || whole(&wardian, &["run", "-c", "true"]))?, median(101, || whole("bash", &["-c", "true"]))?);
    let ratio = note("wardian run -c true, over bash", ours / bash);
    println!("wardian run -c true: {ours:.2} ms; bash -c true: {bash:.2} ms; ratio {ratio:.1}");
    Ok(())
}
