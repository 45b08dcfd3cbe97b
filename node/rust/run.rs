//! The options of a run, and its result.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use wardian::{Effect, Output, Script, Stop};

use crate::port::{Channel, Parcel, Target};
use crate::{Result, duration, milliseconds};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    resumes: bool,
    lang: Option<String>,
    args: Vec<String>,
    timeout: Option<f64>,
    streams_stdout: bool,
    streams_stderr: bool,
    record: Option<PathBuf>,
}

impl Options {
    pub fn script(self, code: Vec<u8>, stdin: Vec<u8>, channel: &Arc<Channel>, target: Target) -> Result<Script> {
        let language = self.lang.as_deref().map(str::parse).transpose()?.unwrap_or_default();
        let mut script = if self.resumes { Script::resume() } else { Script::new(language, code) };
        script = script.args(self.args).stdin(stdin);
        if let Some(timeout) = self.timeout {
            script = script.timeout(duration(timeout)?);
        }
        if self.streams_stdout {
            script = script.stdout_to(Stream { channel: channel.clone(), target, kind: "stdout" });
        }
        if self.streams_stderr {
            script = script.stderr_to(Stream { channel: channel.clone(), target, kind: "stderr" });
        }
        if let Some(path) = self.record {
            script = script.record_to(wardian::create_private_file(&path, true)?);
        }
        Ok(script)
    }
}

/// The output limit bounds what may wait in the channel.
struct Stream {
    channel: Arc<Channel>,
    target: Target,
    kind: &'static str,
}

impl Write for Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.channel.send(self.target, self.kind, 0, data.to_vec().into());
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn effects(effects: &[Effect]) -> Value {
    effects
        .iter()
        .map(|it| json!({ "id": it.id, "description": it.description, "outcome": it.outcome.as_str() }))
        .collect()
}

pub fn outcome(output: Output) -> Parcel {
    let usage = output.usage;
    let json = json!({
        "status": output.status,
        "stopped": output.stop.as_ref().map(Stop::as_str),
        "elapsed": milliseconds(output.elapsed),
        "rolledBack": output.rolled_back,
        "killedJobs": output.killed_jobs,
        "effects": effects(&output.effects),
        "waiting": output.waiting,
        "alerts": output.alerts,
        "usage": {
            "compute": milliseconds(usage.compute),
            "memory": usage.memory,
            "output": usage.output,
            "toolCalls": usage.tool_calls,
            "requests": usage.requests,
        },
    });
    Parcel { json, bytes: vec![output.stdout, output.stderr] }
}
