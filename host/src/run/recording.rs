//! Records a run, and replays it with no tools, mounts or network.
//!
//! A recording is a frame with the state before the run, the run's journal entries, a frame with any
//! programs that it started, and a frame that says how it ended. Frames are laid out as journal entries are.

use std::io::Write;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wardian_protocol::{Request, Stream};

use crate::engine::ProgramWasm;
use crate::instance::{Link, Recorder, split_entry};
use crate::setup::Setup;
use crate::state::{GuestState, Reports, Saved, decode_report};
use crate::system::{Clocks, Seeds};
use crate::threads::block_on;
use crate::{Clock, Engine, Error, Limits, Output, Random, Result, container, lock};

const MAGIC: &[u8; 8] = b"WARDJRNL";
const PROGRAMS: u8 = 253;
const START: u8 = 254;
const END: u8 = 255;
const MAX_START: u64 = 16 << 30;

#[derive(Serialize, Deserialize)]
struct End {
    status: u8,
    /// What the host added to standard error.
    message: String,
    /// The run's length in reports; a step after the last one ended in a trap.
    reports: u64,
    reports_hash: String,
    /// Bytes of output that the host took before its limit.
    output: u64,
    compute: Duration,
    streams_on: [bool; 2],
    memory_limit: u64,
}

pub(super) struct Recording(());

impl Recording {
    pub fn start(state: &mut GuestState, sink: Box<dyn Write + Send>) -> Result<Self> {
        let mut saved = Saved::default();
        saved.put_checkpoint("before", state.checkpoint()?);
        saved.put("guest", state.guest.wasm.to_vec());
        let mut recorder = Recorder { sink: Box::new(std::io::BufWriter::new(sink)), result: Ok(()) };
        recorder.write(START, &container::pack(MAGIC, &saved.0, None));
        (state.reports, lock(&state.link).journal.recorder) = (Some(Box::default()), Some(recorder));
        Ok(Self(()))
    }

    pub fn finish(
        self,
        state: &mut GuestState,
        setup: &Setup,
        output: &Output,
        message: String,
        earlier_output: u64,
    ) -> Result<()> {
        let (reports, recorder) = (state.reports.take(), lock(&state.link).journal.recorder.take());
        let Some((reports, mut recorder)) = reports.zip(recorder) else { return Ok(()) };
        let end = End {
            status: output.status,
            message,
            reports: reports.count,
            reports_hash: reports.hasher.finalize().to_string(),
            output: output.usage.output - earlier_output,
            compute: output.usage.compute,
            streams_on: [setup.system.stdout, setup.system.stderr],
            memory_limit: setup.limits.memory,
        };
        if !state.programs.is_empty() {
            let mut saved = Saved::default();
            saved.put_programs(&state.programs);
            recorder.write(PROGRAMS, &container::pack(MAGIC, &saved.0, None));
        }
        recorder.write(END, &serde_json::to_vec(&end).map_err(Error::engine)?);
        recorder.result.and_then(|()| recorder.sink.flush()).map_err(|error| Error::Io("the recording".into(), error))
    }
}

/// What a recorded run gave when it was replayed.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Replayed {
    /// Standard output.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// The recorded exit status.
    pub status: u8,
    /// How the replay differed from the recorded run, if it did.
    pub divergence: Option<String>,
}

impl Engine {
    /// Runs again what [`Script::record_to`](crate::Script::record_to) recorded. No effect is repeated.
    pub fn replay(&self, recording: &[u8]) -> Result<Replayed> {
        let refused = |why: &str| Error::Stored(format!("the recording is refused: {why}"));
        let (start, entries) = split_entry(recording)
            .filter(|(kind, ..)| *kind == START)
            .map(|(_, start, rest)| (start, rest))
            .ok_or_else(|| refused("it is not one, or is cut short"))?;
        let mut saved = Saved(container::unpack(MAGIC, start, None, MAX_START).map_err(|why| refused(&why))?);
        let (entries, programs, end) = split_end(entries).ok_or_else(|| refused("it is damaged or cut short"))?;
        if let Some(programs) = programs {
            saved.0.extend(container::unpack(MAGIC, programs, None, MAX_START).map_err(|why| refused(&why))?);
        }
        let mut before = saved.take_checkpoint("before")?;
        let earlier_steps = steps_in(&before.journal).count() as u64;
        let reported = steps_in(entries).nth(end.reports as usize).unwrap_or(entries.len());
        before.journal.extend_from_slice(&entries[..reported]);

        let limits = Limits { memory: end.memory_limit, ..Limits::default() };
        let link = Link::new(Clocks::new(Clock::Off, Duration::ZERO), Seeds::new(Random::Off), &limits);
        let mut state = GuestState::on(saved.take_guest(self)?, link);
        state.programs = saved.take_programs(ProgramWasm::bundled);
        state.install(before, None);
        let (started, patience) =
            (Instant::now(), end.compute.saturating_mul(20).saturating_add(Duration::from_secs(60)));
        let (mut streams, mut reports) = ([Vec::new(), Vec::new()], Reports::default());
        let (mut seen, mut room) = (0, end.output as usize);
        let replayed = block_on(state.replay(self, &mut || started.elapsed() > patience, &mut |report| {
            seen += 1;
            if seen <= earlier_steps {
                return;
            }
            reports.add(report);
            for request in decode_report(report).into_iter().flat_map(|report| report.requests) {
                if let Request::Write(stream, data) = request {
                    let (index, taken) = (usize::from(stream == Stream::Stderr), &data[..data.len().min(room)]);
                    room -= taken.len();
                    streams[index].extend(taken.iter().filter(|_| end.streams_on[index]));
                }
            }
        }));
        let divergence = match replayed {
            Err(Error::Stored(why)) => Some(format!("at step {}: {why}", reports.count + 1)),
            Err(other) => return Err(other),
            Ok(()) => {
                (reports.hasher.finalize().to_string() != end.reports_hash).then(|| "its output or calls differ".into())
            }
        };
        let [stdout, mut stderr] = streams;
        stderr.extend(end.message.bytes());
        Ok(Replayed { stdout, stderr, status: end.status, divergence })
    }
}

/// The journal's entries, the frame of programs, and the last frame.
type Pieces<'a> = (&'a [u8], Option<&'a [u8]>, End);

fn split_end(entries: &[u8]) -> Option<Pieces<'_>> {
    let mut rest = entries;
    while !matches!(rest.first()?, &PROGRAMS | &END) {
        rest = split_entry(rest)?.2;
    }
    let journal = &entries[..entries.len() - rest.len()];
    let (programs, rest) = match split_entry(rest)? {
        (PROGRAMS, programs, after) => (Some(programs), after),
        _ => (None, rest),
    };
    let (END, json, []) = split_entry(rest)? else { return None };
    Some((journal, programs, serde_json::from_slice(json).ok()?))
}

/// Where each step starts.
fn steps_in(journal: &[u8]) -> impl Iterator<Item = usize> {
    let starts = std::iter::successors(Some(journal), |rest| Some(split_entry(rest)?.2));
    starts.filter(|rest| rest.first() == Some(&0)).map(|rest| journal.len() - rest.len())
}
