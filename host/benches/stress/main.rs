//! Loads one process: `cargo xtask stress [crowd | hostile | fairness | surroundings | waiting]...`
//!
//! It reads Linux's `/proc`, and fails if a figure is past its bar.

mod crowd;
mod fairness;
mod hostile;
#[path = "../../tests/api/marker.rs"]
mod marker;
mod surroundings;
mod waiting;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Counts the bars that were missed.
#[derive(Default)]
struct Verdicts(usize);

impl Verdicts {
    fn add(&mut self, holds: bool, figure: impl std::fmt::Display) {
        self.0 += usize::from(!holds);
        println!("{} {figure}", if holds { "ok    " } else { "MISSED" });
    }
}

/// A size from `/proc/self/status`, in KB.
fn own_size(name: &str) -> Result<i64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.trim().strip_suffix(" kB"));
    Ok(size.ok_or("no such size")?.parse()?)
}

fn says_hi(sandbox: &mut wardian::Sandbox) -> Result {
    if sandbox.run("echo hi")?.stdout == b"hi\n" { Ok(()) } else { Err("`echo hi` did not".into()) }
}

fn main() -> Result {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let groups = [
        ("crowd", crowd::measure as fn(&mut Verdicts) -> Result),
        ("hostile", hostile::measure),
        ("fairness", fairness::measure),
        ("surroundings", surroundings::measure),
        ("waiting", waiting::measure),
    ];
    if let Some(unknown) = wanted.iter().find(|name| groups.iter().all(|(group, _)| group != name)) {
        return Err(format!("there is no group called {unknown}").into());
    }
    let mut verdicts = Verdicts::default();
    for (name, measure) in groups {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n== {name}");
            measure(&mut verdicts)?;
        }
    }
    if verdicts.0 == 0 { Ok(()) } else { Err(format!("{} bars were missed", verdicts.0).into()) }
}
