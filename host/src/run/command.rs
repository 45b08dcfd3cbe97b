//! The embedder's commands: files, checks, saving and loading.

use std::time::Duration;

use wardian_protocol::{Event, Outcome};

use super::driver::{Driver, Ending, Parts, Purpose};
use super::{Input, Progress};
use crate::Result;

const MIN_TIME: Duration = Duration::from_secs(60);

/// Why a command gave no value.
pub(crate) struct Failure {
    /// If the guest refused it.
    pub errno: Option<u8>,
    pub message: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// Gives the command's value, or else what it wrote to standard output.
pub(crate) async fn command(parts: Parts<'_>, event: Event, input: Vec<u8>) -> Result<Result<Vec<u8>, Failure>> {
    let mut events = parts.state.begin(parts.setup).await?;
    events.push(event);
    let progress = Progress { timeout: MIN_TIME.max(parts.setup.limits.timeout), ..Progress::default() };
    let mut driver = Driver::new(parts, Purpose::Command, progress, events)?;
    driver.stdin = Input::from_bytes(input);
    let outcome = match driver.run().await {
        Ending::Done(outcome) => outcome,
        ending => {
            let reason = driver.settle(ending).0;
            let message = reason.and_then(|reason| driver.explain(&reason)).unwrap_or_default().0;
            return Ok(Err(Failure { errno: None, message }));
        }
    };
    driver.state.commit();
    let [written, complaint] = driver.streams.kept;
    Ok(match outcome {
        Outcome::Value(value) => Ok(value.into_vec()),
        Outcome::Exited(0) => Ok(written),
        Outcome::Exited(errno) => {
            Err(Failure { errno: Some(errno), message: String::from_utf8_lossy(&complaint).trim().into() })
        }
        Outcome::Failed { errno, message } => Err(Failure { errno: Some(errno), message }),
    })
}
