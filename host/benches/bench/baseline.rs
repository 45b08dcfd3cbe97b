//! Saves a run's figures, or compares them with a saved run's. For each, less is better.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::{Map, Value};

use crate::Result;

/// Figures on a shared machine move by about this much by themselves.
const NOISE: f64 = 1.33;

static FIGURES: Mutex<Vec<(String, f64)>> = Mutex::new(Vec::new());

/// Gives `figure` back.
pub fn note(name: &str, figure: f64) -> f64 {
    FIGURES.lock().unwrap_or_else(PoisonError::into_inner).push((name.into(), figure));
    figure
}

pub struct Baseline {
    save_to: Option<PathBuf>,
    earlier: Option<Map<String, Value>>,
}

impl Baseline {
    /// Takes `--save FILE` and `--against FILE` out of `args`. Files are relative to the workspace.
    pub fn from_args(args: &mut Vec<String>) -> Result<Self> {
        let mut take = |flag: &str| -> Result<Option<PathBuf>> {
            let Some(at) = args.iter().position(|arg| arg == flag) else { return Ok(None) };
            let file = args.get(at + 1).filter(|file| !file.starts_with('-')).ok_or(format!("{flag} needs a file"))?;
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(file);
            args.drain(at..at + 2);
            Ok(Some(path))
        };
        let read = |path: PathBuf| -> Result<_> {
            Ok(serde_json::from_slice(&std::fs::read(&path).map_err(|why| format!("{}: {why}", path.display()))?)?)
        };
        Ok(Self { save_to: take("--save")?, earlier: take("--against")?.map(read).transpose()? })
    }

    pub fn finish(self) -> Result {
        let figures = std::mem::take(&mut *FIGURES.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(earlier) = self.earlier {
            println!("\n{:>10} {:>10} {:>6}", "baseline", "now", "ratio");
            for (name, now) in &figures {
                let Some(then) = earlier.get(name).and_then(Value::as_f64) else { continue };
                let verdict = match now / then {
                    NOISE.. => " (worse)",
                    ratio if ratio <= NOISE.recip() => " (better)",
                    _ => "",
                };
                println!("{then:10.4} {now:10.4} {:6.2} {name}{verdict}", now / then);
            }
        }
        let saved = format!("{:#}\n", Value::from_iter(figures));
        Ok(self.save_to.map_or(Ok(()), |path| std::fs::write(path, saved))?)
    }
}
