//! The library, translated for Node. `node/src/native.ts` gives its types.
//!
//! Whatever may wait or compute runs on threads of our own, never on JavaScript's or libuv's, and reports to a [`port::Port`].
#![cfg_attr(test, allow(dead_code, reason = "napi registers nothing in a test build"))]

mod audit;
mod backend;
mod builder;
mod engine;
mod fault;
mod file_system;
mod ledger;
mod operation;
mod policy;
mod port;
mod run;
mod sandbox;
mod store;
mod tools;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use fault::{Fault, Result};

/// Locks a mutex whose data stays sound when a holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        // The caller never saw this text, so a place in it says nothing.
        let (message, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
        Fault::config(message.trim_end_matches(&place))
    })
}

fn duration(milliseconds: f64) -> Result<Duration> {
    let refuse = |_| Fault::config(format!("{milliseconds} is not a number of milliseconds"));
    Duration::try_from_secs_f64(milliseconds / 1e3).map_err(refuse)
}

/// Reads a time such as `2m`.
#[napi_derive::napi(catch_unwind)]
pub fn parse_milliseconds(text: String) -> napi::Result<f64> {
    Ok(wardian::capabilities::units::parse_duration(&text).map(milliseconds).map_err(Fault::config)?)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn from_timestamp(milliseconds: f64) -> Result<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(duration(milliseconds)?).ok_or_else(|| Fault::config("the time is too far away"))
}

fn to_timestamp(time: SystemTime) -> f64 {
    milliseconds(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}
