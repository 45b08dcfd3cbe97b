//! The audit log.

use std::io::{self, BufReader};

use napi::bindgen_prelude::Either;
use napi_derive::napi;
use serde_json::json;

use crate::Fault;
use crate::port::Port;

#[napi]
pub struct Audit(pub(crate) wardian::Audit);

#[napi]
impl Audit {
    /// `sink` is a path, or the target that takes each line.
    #[napi(constructor, catch_unwind)]
    pub fn new(port: &Port, sink: Either<String, f64>, guest_events: bool) -> napi::Result<Self> {
        let channel = port.0.clone();
        let audit = match sink {
            Either::A(path) => wardian::Audit::to_file(path).map_err(Fault::from)?,
            Either::B(target) => wardian::Audit::to_callback(move |line| {
                let answer = channel.ask_and_wait(target, "line", json!(line).into());
                answer.failure.map_or(Ok(()), |_| Err(io::Error::other(answer.text)))
            }),
        };
        Ok(Self(if guest_events { audit.with_guest_events() } else { audit }))
    }

    /// Not at once, since the log is locked while a line is with JavaScript.
    #[napi(catch_unwind)]
    pub fn head(&self, port: &Port, target: f64) {
        let audit = self.0.clone();
        port.0.spawn_blocking(target, move || Ok(json!(audit.head()).into()));
    }

    #[napi(catch_unwind)]
    pub fn verify(port: &Port, target: f64, path: String) {
        port.0.spawn_blocking(target, move || {
            let log = std::fs::File::open(&path).map_err(|error| wardian::Error::Io(path, error))?;
            let verified = wardian::audit::verify(BufReader::new(log)).map_err(|why| Fault::new("storage", why))?;
            Ok(json!(verified.head).into())
        });
    }
}
