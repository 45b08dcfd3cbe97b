//! `wardian run` and `wardian replay`.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use clap::Args;
use wardian::{AnySandbox, Output, SandboxBuilder, Script};

use crate::options::{EngineOptions, SandboxOptions, Source, StoreOption};
use crate::report::Reporting;
use crate::review::Keeper;
use crate::terminal::{self, in_file, note};
use crate::{Result, inspect};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    reporting: Reporting,
    /// Refuse to start a script that `wardian check` rejects
    #[arg(long)]
    check: bool,
    /// The script's arguments
    #[arg(last = true, value_name = "ARG")]
    args: Vec<OsString>,
}

/// Where scripts run: a new sandbox, or a stored one.
#[derive(Args)]
pub struct Place {
    #[command(flatten)]
    pub options: SandboxOptions,
    /// Continue this stored sandbox, or start it
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[command(flatten)]
    store: StoreOption,
}

/// The name under which it will be found again, once this process has ended.
pub fn name_to_come_back_to(opened: &mut AnySandbox) -> Option<String> {
    let AnySandbox::Stored(session) = opened else { return None };
    (session.sandbox().is_suspended() || !session.name().starts_with(UNNAMED)).then(|| session.name().into())
}

pub fn run_until_interrupted(opened: &mut AnySandbox, script: Script) -> wardian::Result<Output> {
    opened.run(script.cancel_with(&terminal::cancel_on_interrupt()))
}

/// Lets the person at the terminal, if there is one, answer calls as they come.
pub fn with_approvals(builder: SandboxBuilder) -> SandboxBuilder {
    if std::io::stdin().is_terminal() { builder.on_approval(terminal::ask) } else { builder }
}

impl Place {
    pub fn keeper(&self) -> Keeper<'_> {
        Keeper { options: &self.options, store: &self.store }
    }

    pub fn open(&self) -> Result<AnySandbox> {
        let builder = with_approvals(self.options.spending_builder(&self.store)?);
        // Changes may come to be kept there.
        let builder = self.store.store.iter().fold(builder, SandboxBuilder::protect);
        let name = match &self.session {
            Some(name) => name.clone(),
            None => match builder.build()? {
                // A run that may have to wait is stored from its start, so that its spending is too.
                sandbox if sandbox.may_ask() && !std::io::stdin().is_terminal() => {
                    format!("{UNNAMED}{}", sandbox.id())
                }
                sandbox => return Ok(sandbox.into()),
            },
        };
        Ok(self.store.open()?.session_in_turn(&name, &builder)?.into())
    }
}

/// Starts the name of a session that was made only in case its run had to wait.
const UNNAMED: &str = "unnamed-run-";

/// Forgets an unnamed session once its run is over.
pub fn close(opened: AnySandbox, store: &StoreOption) -> Result<()> {
    match opened {
        AnySandbox::Stored(mut session) if session.name().starts_with(UNNAMED) => {
            let (name, is_suspended) = (session.name().to_owned(), session.sandbox().is_suspended());
            drop(session);
            if is_suspended { Ok(()) } else { Ok(store.open()?.remove(&name)?) }
        }
        // The process is about to end, which frees it faster. With grants it may have MCP servers, which need ending.
        AnySandbox::Plain(sandbox) if sandbox.policy().is_empty() => {
            std::mem::forget(sandbox);
            Ok(())
        }
        _ => Ok(()),
    }
}

impl Run {
    pub fn execute(self) -> Result {
        let mut opened = self.place.open()?;
        let status = self.run(&mut opened);
        close(opened, &self.place.store).and(status)
    }

    fn run(&self, opened: &mut AnySandbox) -> Result {
        let (language, code) = (self.source.language(), self.source.read(opened.sandbox().limits().script)?);
        if self.check {
            let report = opened.sandbox().check(language, &code)?;
            if !report.passes() {
                note(inspect::findings(&report));
                return Err("the script was not started, since it fails the check".into());
            }
        }
        let mut script = Script::new(language, code).args(self.args.iter().cloned().map(OsString::into_encoded_bytes));
        script = self.source.name().into_iter().fold(script, Script::name).stdin_from(std::io::stdin());
        self.reporting.run(opened, script, &self.place.keeper())
    }
}

pub fn replay(file: &Path, engine: EngineOptions) -> Result {
    let replayed = engine.build()?.replay(&in_file(file, std::fs::read(file))?)?;
    terminal::print(&replayed.stdout)?;
    std::io::Write::write_all(&mut std::io::stderr(), &replayed.stderr)?;
    replayed
        .divergence
        .map_or(Ok(replayed.status), |how| Err(format!("the replay diverged from the recording: {how}").into()))
}
