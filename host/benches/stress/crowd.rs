//! Many sandboxes, at once and in turn.

use std::time::Instant;

use wardian::{Engine, Sandbox};

use crate::{Result, Verdicts, own_size, says_hi};

const LIVE: i64 = 10_000;
const CYCLES: u32 = 1_000_000;

/// What sandboxes add, in KB. Pages of the compiled guest are shared, though `VmRSS` counts each mapping.
fn private_memory() -> Result<i64> {
    Ok(own_size("RssAnon")? + own_size("VmPTE")?)
}

fn descriptors() -> Result<usize> {
    Ok(std::fs::read_dir("/proc/self/fd")?.count())
}

pub fn measure(verdicts: &mut Verdicts) -> Result {
    let engine = Engine::builder().build()?;
    let started = || -> Result<Sandbox> {
        let mut sandbox = Sandbox::builder().engine(&engine).build()?;
        says_hi(&mut sandbox).map(|()| sandbox)
    };
    (0..1000).try_for_each(|_| started().map(drop))?;
    let (memory, open, clock) = (private_memory()?, descriptors()?, Instant::now());
    (0..CYCLES).try_for_each(|_| started().map(drop))?;
    let (grown, opened) = (private_memory()? - memory, descriptors()?.abs_diff(open));
    let time = clock.elapsed();
    verdicts.add(
        grown < 1024 && opened == 0,
        format!("{CYCLES} create-run-drop cycles in {time:.0?} add {grown} KB and {opened} descriptors"),
    );

    let (before, resident) = (private_memory()?, own_size("VmRSS")?);
    let live = (0..LIVE).map(|_| started()).collect::<Result<Vec<_>>>()?;
    let (private, resident) = ((private_memory()? - before) / LIVE, (own_size("VmRSS")? - resident) / LIVE);
    verdicts.add(
        private < 300,
        format!(
            "{LIVE} live sandboxes take {private} KB each, page tables included; VmRSS grows by {resident} KB each"
        ),
    );
    drop(live);
    let kept = (private_memory()? - before) / LIVE;
    verdicts.add(kept < private / 3, format!("once they are dropped, the process keeps {kept} KB for each"));
    Ok(())
}
