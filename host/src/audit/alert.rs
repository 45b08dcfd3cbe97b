//! Rules over the stream of events.

use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, Instant};

use serde::Deserialize;
use wardian_capabilities::units::show_duration;

/// A window is kept in this many steps, so its memory does not grow with the rate of events.
const STEPS: u32 = 256;

/// What an [`Alert`] counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trigger {
    /// Denied tool calls, HTTP requests and operations on mounts.
    Denied,
    /// Attempts on paths that a mount hides or protects.
    Probe,
    /// Tool calls, allowed or not.
    Call,
    /// HTTP requests, allowed or not.
    Request,
    /// Bytes to and from tools and servers.
    Bytes,
    /// Limits that ended a run.
    Limit,
}

/// Fires when one sandbox reaches a count within a stretch of time, across its runs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Alert {
    pub(super) on: Trigger,
    count: u64,
    within: Duration,
    pub(crate) stops: bool,
}

impl Alert {
    /// An alert that warns: in the audit log, through `tracing` and in [`Output::alerts`](crate::Output::alerts).
    pub fn new(on: Trigger, count: u64, within: Duration) -> Self {
        Self { on, count, within, stops: false }
    }

    /// Makes it end the run as well. The call that sets it off is not made.
    pub fn stop(mut self) -> Self {
        self.stops = true;
        self
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.on {
            Trigger::Denied => "denials",
            Trigger::Probe => "attempts on refused paths",
            Trigger::Call => "tool calls",
            Trigger::Request => "HTTP requests",
            Trigger::Bytes => "bytes exchanged",
            Trigger::Limit => "limits reached",
        };
        write!(formatter, "{} {what} within {}", self.count, show_duration(self.within))
    }
}

/// What one alert has counted lately.
#[derive(Default, Clone)]
pub(super) struct Window {
    recent: VecDeque<(Instant, u64)>,
}

impl Window {
    /// Says whether the alert fires. One that warns then counts afresh; one that stops goes on firing.
    pub fn add(&mut self, alert: &Alert, weight: u64, now: Instant) -> bool {
        while self.recent.pop_front_if(|(since, _)| now - *since > alert.within).is_some() {}
        match self.recent.back_mut() {
            Some((since, sum)) if now - *since < alert.within / STEPS => *sum += weight,
            _ => self.recent.push_back((now, weight)),
        }
        let fires = self.recent.iter().map(|(_, sum)| sum).sum::<u64>() >= alert.count;
        if fires && !alert.stops {
            self.recent.clear();
        }
        fires
    }
}
