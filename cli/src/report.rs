//! Shows how a run went: streamed, or as one JSON object.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use wardian::{Effect, Output, Script, Stop};

use crate::Result;
use crate::run::Opened;
use crate::terminal::{self, describe_call, note};

#[derive(Args, Default)]
pub struct Reporting {
    /// Print one object: stdout, stderr, status, elapsed_ms, rolled_back, stopped, and more
    #[arg(long)]
    json: bool,
    /// Write a journal for `wardian replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// After the run, print what has changed in overlay mounts, for `git apply`
    #[arg(long)]
    diff: bool,
    /// If the script exits 0, make the changes in overlay mounts on the host
    #[arg(long)]
    apply: bool,
}

fn effects(effects: &[Effect]) -> Value {
    let describe = |effect: &Effect| json!({ "id": effect.id, "description": effect.description, "outcome": effect.outcome.as_str() });
    effects.iter().map(describe).collect()
}

impl Reporting {
    pub fn run(&self, opened: &mut Opened, mut script: Script) -> Result<Output> {
        if (self.diff || self.apply) && opened.sandbox().overlays().is_empty() {
            return Err("--diff and --apply need a mount with the mode overlay".into());
        }
        let (session, notice) = match opened {
            Opened::Stored(session) => (Some(session.name().to_owned()), session.interruption_notice()),
            Opened::Fresh(_) => (None, String::new()),
        };
        if let Some(path) = &self.record {
            script = script.record_to(wardian::create_private_file(path, true)?);
        }
        if !self.json {
            note(&notice);
            script = script.stdout_to(std::io::stdout()).stderr_to(std::io::stderr());
        }
        let output = opened.run(script)?;
        let mut diff = Vec::new();
        let overlays = opened.sandbox().overlays();
        for path in overlays.iter().filter(|_| self.diff) {
            let directory = if overlays.len() > 1 { path.strip_prefix("/workspace").unwrap_or(path) } else { "" };
            diff.extend(opened.sandbox().overlay(path)?.diff_under(directory.trim_start_matches('/'))?);
        }
        if self.json {
            let report = json!({
                "stdout": output.stdout_text(), "stderr": notice + &output.stderr_text(), "status": output.status,
                "elapsed_ms": output.elapsed.as_micros() as f64 / 1e3, "rolled_back": output.rolled_back,
                "stopped": output.stop.as_ref().map(Stop::as_str), "effects": effects(&output.effects),
                "waiting": output.waiting, "alerts": output.alerts, "session": session,
                "diff": self.diff.then(|| String::from_utf8_lossy(&diff)),
            });
            terminal::print(format!("{report}\n"))?;
        } else {
            output.alerts.iter().for_each(|alert| note(format_args!("wardian: alert: {alert}\n")));
            terminal::print(diff)?;
        }
        if self.apply && output.success() {
            apply(opened)?;
        }
        Ok(output)
    }

    /// Tells the user how to answer a suspended run.
    pub fn explain_wait(&self, session: &str, output: &Output) {
        if self.json {
            return;
        }
        let options = lasting_options();
        note("wardian: the run is waiting for approval; nothing has been sent for:\n");
        for call in &output.waiting {
            let command = format!("wardian session approve {} {}{options}", quoted(session), call.id);
            note(format_args!("  {}\n    to approve (or `deny`): {command}\n", describe_call(call)));
        }
    }
}

fn apply(opened: &mut Opened) -> Result<()> {
    for path in opened.sandbox().overlays() {
        if let Some(change) = opened.sandbox().overlay(&path)?.changes()?.iter().find(|change| change.conflicts) {
            return Err(
                format!("nothing was applied: {} has changed on the host meanwhile", change.path.display()).into()
            );
        }
    }
    for path in opened.sandbox().overlays() {
        opened.sandbox().overlay(&path)?.apply()?;
    }
    if let Opened::Stored(session) = opened {
        session.save()?;
    }
    Ok(())
}

/// The options of this command that the one which resumes its run must have too.
fn lasting_options() -> String {
    const WITH_VALUE: [&str; 7] = ["--store", "--manifest", "--mount", "--memory", "--audit", "--token", "--trust"];
    const SWITCHES: [&str; 4] = ["--jail", "--audit-guest", "--diff", "--apply"];
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).take_while(|word| word != "--");
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-c" => drop(words.next()),
            flag if WITH_VALUE.contains(&flag) => kept.extend([Some(word), words.next()].into_iter().flatten()),
            flag if SWITCHES.contains(&flag)
                || flag.split_once('=').is_some_and(|(name, _)| WITH_VALUE.contains(&name)) =>
            {
                kept.push(word)
            }
            _ => {}
        }
    }
    kept.iter().map(|word| format!(" {}", quoted(word))).collect()
}

/// As one word for a shell.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}
