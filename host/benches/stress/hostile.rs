//! How soon, and in how much memory, each hostile script is stopped.

use std::time::{Duration, Instant};

use wardian::{Sandbox, Script, Stop};

use crate::{Result, Verdicts, own_size, says_hi};

const DEADLINE: Duration = Duration::from_secs(1);
const LATENESS: Duration = Duration::from_millis(50);
const MEMORY_MIB: i64 = 256;
/// The default output limit, since the host keeps the output here, and the guest's native stack.
const MARGIN_MIB: i64 = 64 + 16;

pub fn measure(verdicts: &mut Verdicts) -> Result {
    says_hi(&mut Sandbox::new()?)?;
    let lines = include_str!("../../../tests/hostile.txt").lines();
    let scripts: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (mut latest, mut largest, mut endings) = (Duration::ZERO, 0, std::collections::BTreeMap::new());
    for script in &scripts {
        let mut sandbox = Sandbox::builder().limits(|limits| limits.memory = (MEMORY_MIB as u64) << 20).build()?;
        sandbox.write_file("/workspace/kept", "earlier\n")?;
        // Sets the peak back to the present size.
        std::fs::write("/proc/self/clear_refs", "5")?;
        let (before, started) = (own_size("VmRSS")?, Instant::now());
        let output = sandbox.run(Script::sh(*script).timeout(DEADLINE))?;
        let (time, peak) = (started.elapsed(), (own_size("VmHWM")? - before) / 1024);
        let goes_on = sandbox.run("cat /workspace/kept")?.stdout == b"earlier\n";
        let ending = output.stop.as_ref().map_or("an error of its own", Stop::as_str).to_owned();
        let is_held = time <= DEADLINE + LATENESS && peak <= MEMORY_MIB + MARGIN_MIB && goes_on;
        let undone = if output.rolled_back { ", rolled back" } else { "" };
        verdicts.add(
            is_held && !matches!(output.stop, Some(Stop::Crashed(_))),
            format!("{:5} ms {peak:4} MiB {:3} {ending}{undone}: {script:.70}", time.as_millis(), output.status),
        );
        (latest, largest) = (latest.max(time.saturating_sub(DEADLINE)), largest.max(peak));
        *endings.entry(ending).or_insert(0) += 1;
    }
    println!("{} scripts ended by {endings:?}", scripts.len());
    println!("the latest was {latest:.0?} late; the host grew by at most {largest} MiB, under a limit of {MEMORY_MIB}");
    Ok(())
}
