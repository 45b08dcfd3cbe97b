//! Shows how a run went: streamed, or as one JSON object.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use wardian::text::escape;
use wardian::{AnySandbox, Effect, Error, Output, Script, Stop};
use wardian_mcp::quoted;

use crate::Result;
use crate::changes::{Changes, NOT_APPLIED, note_conflicts, note_left_out};
use crate::review::Keeper;
use crate::run::run_until_interrupted;
use crate::terminal::{self, note};

#[derive(Args)]
pub struct Reporting {
    /// Print one object: stdout, stderr, status, elapsed_ms, rolled_back, stopped, and more
    #[arg(long)]
    json: bool,
    /// Write a journal for `wardian replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// After the run, print what has changed in overlay mounts, for `git apply`; the script's output goes to standard error
    #[arg(long)]
    diff: bool,
    /// If the script exits 0, merge the changes in overlay mounts into the host's files
    #[arg(long)]
    apply: bool,
}

fn effects(effects: &[Effect]) -> Value {
    let describe = |effect: &Effect| json!({ "id": effect.id, "description": effect.description, "outcome": effect.outcome.as_str() });
    effects.iter().map(describe).collect()
}

/// What became of the changes in overlays.
#[derive(Default)]
struct Fate {
    /// For `--json`.
    patch: Option<String>,
    conflicts: Vec<PathBuf>,
    left_out: Vec<PathBuf>,
    /// What is left out may be all that remains of a file that is removed, as after `gzip f` where `*.gz` is ignored.
    needs_left_out: bool,
    is_applied: bool,
    /// The session that holds those that are not applied, if it was made for them.
    kept_in: Option<String>,
}

fn interruption_notice(opened: &AnySandbox) -> String {
    if let AnySandbox::Stored(session) = opened { session.interruption_notice() } else { String::new() }
}

fn note_alerts(output: &Output) {
    output.alerts.iter().for_each(|alert| note(format_args!("wardian: alert: {alert}\n")));
}

/// Runs one of many scripts, with its output streamed. Gives its status.
pub fn run_plainly(opened: &mut AnySandbox, script: Script) -> Result {
    note(interruption_notice(opened));
    let output = run_until_interrupted(opened, script.stdout_to(std::io::stdout()).stderr_to(std::io::stderr()))?;
    note_alerts(&output);
    Ok(output.status)
}

impl Reporting {
    /// Runs the process's one script, deals with its changes, and gives the exit status.
    pub fn run(&self, opened: &mut AnySandbox, mut script: Script, keeper: &Keeper) -> Result {
        if (self.diff || self.apply) && opened.sandbox().overlays().is_empty() {
            return Err("--diff and --apply need a mount with the mode overlay".into());
        }
        let notice = interruption_notice(opened);
        if let Some(path) = &self.record {
            script = script.record_to(wardian::create_private_file(path, true)?);
        }
        if !self.json {
            note(&notice);
            // Whatever else stood beside the patch would be applied with it.
            script = if self.diff { script.stdout_to(std::io::stderr()) } else { script.stdout_to(std::io::stdout()) };
            script = script.stderr_to(std::io::stderr());
        }
        let (output, saved) = match run_until_interrupted(opened, script) {
            Err(Error::Unsaved { output, cause, .. }) => (*output, Err(cause.into())),
            output => (output?, Ok(())),
        };
        if !self.json {
            note_alerts(&output);
        }
        let mut fate = Fate::default();
        let settled = self.settle_changes(opened, &output, keeper, &mut fate);
        let result: Result<()> = saved.and(settled);
        let session = if let AnySandbox::Stored(session) = opened { Some(session.name()) } else { None };
        if self.json {
            let names = |paths: &[PathBuf]| Value::from_iter(paths.iter().map(|path| path.to_string_lossy()));
            let report = json!({
                "stdout": output.stdout_text(), "stderr": notice + &output.stderr_text(), "status": output.status,
                "elapsed_ms": output.elapsed.as_micros() as f64 / 1e3, "rolled_back": output.rolled_back,
                "stopped": output.stop.as_ref().map(Stop::as_str), "effects": effects(&output.effects),
                "waiting": output.waiting, "alerts": output.alerts, "session": fate.kept_in.as_deref().or(session),
                "diff": fate.patch, "applied": fate.is_applied, "conflicts": names(&fate.conflicts),
                "left_out": names(&fate.left_out), "killed_jobs": output.killed_jobs,
                "error": result.as_ref().err().map(ToString::to_string),
            });
            terminal::print(format!("{report}\n"))?;
        } else if let (Some(Stop::Waiting), Some(session), Ok(())) = (&output.stop, session, &result) {
            explain_wait(session, &output);
        }
        result.map(|()| if self.apply && output.success() && !fate.is_applied { NOT_APPLIED } else { output.status })
    }

    fn settle_changes(&self, opened: &mut AnySandbox, output: &Output, keeper: &Keeper, fate: &mut Fate) -> Result<()> {
        if !self.diff && !self.apply {
            Keeper::note_if_dropped(opened);
            return Ok(());
        }
        let shown = self.show_and_apply(opened, output, keeper, fate);
        if fate.is_applied {
            opened.save()?;
        }
        let is_unapplied = self.apply && !fate.is_applied;
        if (is_unapplied || fate.needs_left_out) && output.stop != Some(Stop::Waiting) {
            let kept = keeper.keep(opened, "run").map(|name| fate.kept_in = name);
            return shown.and(kept);
        }
        shown
    }

    fn show_and_apply(&self, opened: &mut AnySandbox, output: &Output, keeper: &Keeper, fate: &mut Fate) -> Result<()> {
        let mut changes = Changes::all(opened.sandbox())?;
        (fate.conflicts, fate.left_out) = changes.conflicts_and_left_out()?;
        note_left_out(&fate.left_out);
        fate.needs_left_out = !fate.left_out.is_empty() && changes.removes_anything()?;
        if fate.needs_left_out {
            // Nothing is removed unless there is somewhere to keep the rest.
            keeper.store.open()?;
        }
        if self.diff && !self.apply {
            changes.note_git_changes()?;
        }
        match (self.diff, self.json) {
            (true, true) => fate.patch = Some(changes.patch_as_text()?),
            (true, false) => _ = terminal::print(changes.patch()?)?,
            (false, _) => {}
        }
        match (self.apply, output.success()) {
            (true, true) if output.killed_jobs => {
                note("wardian: nothing was applied: the jobs that were stopped may have left files half written\n");
            }
            (true, true) => fate.is_applied = changes.apply()? == 0,
            _ => note_conflicts(&fate.conflicts),
        }
        Ok(())
    }
}

/// Tells the user how to answer a suspended run.
fn explain_wait(session: &str, output: &Output) {
    let options = lasting_options();
    note("wardian: the run is waiting for approval; nothing has been sent for:\n");
    for call in &output.waiting {
        let command = format!("wardian session approve {} {}{options}", quoted(session), call.id);
        note(format_args!("  {}\n    to approve (or `deny`): {command}\n", escape(call)));
    }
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
