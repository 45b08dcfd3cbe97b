//! Starts or resumes a script.

use wardian_protocol::{Event, Run};

use super::driver::{Driver, Parts, Purpose};
use super::ending::{Limit, Streams};
use super::recording::Recording;
use super::{Input, Language, Paused, Progress, Script, Work};
use crate::{Error, Output, Result, Stop, audit};

/// `paused` has the run that waits for approval, before and after.
pub(crate) async fn run_script(parts: Parts<'_>, paused: &mut Option<Paused>, script: Script) -> Result<Output> {
    let Script { work, name, args, timeout, stdin, stdout, stderr, cancel, record } = script;
    let setup = parts.setup;
    // Bringing a saved guest back is not the script's time, so it comes before the driver.
    let events = match (&*paused, matches!(work, Work::Start { .. })) {
        (Some(_), true) => return Err(Error::Waiting),
        (None, false) => return Err(Error::NotWaiting("no run is waiting for approval".into())),
        (None, true) => {
            setup.sources.require_declared(parts.labels.held())?;
            parts.state.begin(setup).await?
        }
        (Some(paused), false) => {
            if matches!(work, Work::Resume) {
                paused.progress.require_same_setting(setup, parts.policy)?;
            }
            parts.state.revive(setup).await.map(|()| Vec::new())?
        }
    };
    let recording = record.map(|sink| Recording::start(parts.state, sink)).transpose()?;
    let Paused { mut progress, stdin, is_forked } = paused.take().unwrap_or_else(|| Paused {
        progress: Progress { timeout: timeout.unwrap_or(setup.limits.timeout), ..Progress::default() },
        stdin: if setup.system.stdin { stdin } else { Input::default() },
        is_forked: false,
    });
    progress.memo.clear();
    parts.mounts.released.append(&mut progress.locks);
    let earlier_output = progress.usage.output;
    let mut driver = Driver::new(parts, Purpose::Script, progress, events)?;
    (driver.streams, driver.stdin, driver.cancel) = (Streams::new(stdout, stderr), stdin, cancel);
    if is_forked {
        driver.events.push(Event::Reseed(driver.state.next_seed()?));
    }
    driver.refresh_labels();
    match work {
        Work::Start { language, code } => driver.start(language, code, name, args)?,
        Work::Resume => {
            driver.record(&audit::Event::RunResumed);
            driver.check_time();
        }
        Work::Abort => driver.halt(Stop::Cancelled),
    }
    let _unlocking = driver.mounts.unlock_on_drop();
    let ending = driver.run().await;
    let (output, message) = driver.end(ending);
    let Driver { state, progress, stdin, .. } = driver;
    if output.stop == Some(Stop::Waiting) {
        *paused = Some(Paused { progress, stdin, is_forked: false });
    }
    recording.map_or(Ok(()), |recording| recording.finish(state, setup, &output, message, earlier_output))?;
    Ok(output)
}

impl Driver<'_> {
    fn start(&mut self, language: Language, code: Vec<u8>, name: Option<String>, args: Vec<Vec<u8>>) -> Result<()> {
        const MAX_AUDITED: usize = 64 * 1024;
        let script = String::from_utf8_lossy(&code[..code.len().min(MAX_AUDITED)]);
        self.record(&audit::Event::RunStarted { lang: language.as_str(), script, script_bytes: code.len() });
        if code.len() as u64 > self.setup.limits.script {
            self.halt(Limit::Script);
        }
        self.check_time();
        if self.stop.is_none() {
            let (seed, has_tools) = (self.state.next_seed()?, self.setup.catalog(self.policy).names().next().is_some());
            let (language, args) = (language.on_the_wire(), args.into_iter().map(Into::into).collect());
            self.events.push(Event::Run(Run { language, name, script: code.into(), args, seed, has_tools }));
        }
        Ok(())
    }
}
