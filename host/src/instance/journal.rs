//! Every input that the guest has had since its last image, in order.
//!
//! An entry is a kind byte, a 32-bit little-endian length and that many bytes.

use std::io::Write;

const HEADER: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Step = 0,
    Clock = 1,
    Random = 2,
    /// Whether a `memory.grow` was allowed.
    Growth = 3,
    /// The turns of programs that ended unforeseeably. It comes last in its step.
    Surprises = 4,
}

pub(crate) struct Journal {
    bytes: Vec<u8>,
    limit: usize,
    /// How much of what follows `mark` the limit leaves out.
    exempt: usize,
    /// How much has been recorded since `mark`, kept or not.
    recorded: usize,
    /// The length that a rollback returns to.
    mark: usize,
    /// The limit was passed, so nothing after `mark` has been kept.
    overflowed: bool,
    /// Where the next input is read from, during a replay.
    replaying: Option<usize>,
    diverged: bool,
    /// Gets a copy of every entry, whatever the limit.
    pub recorder: Option<Recorder>,
}

/// Remembers a failure, for whoever finishes the recording.
pub(crate) struct Recorder {
    pub sink: Box<dyn Write + Send>,
    pub result: std::io::Result<()>,
}

impl Recorder {
    pub fn write(&mut self, kind: u8, data: &[u8]) {
        if self.result.is_ok() {
            self.result = self.sink.write_all(&header(kind, data)).and_then(|()| self.sink.write_all(data));
        }
    }
}

fn header(kind: u8, data: &[u8]) -> [u8; HEADER] {
    let [a, b, c, d] = (data.len() as u32).to_le_bytes();
    [kind, a, b, c, d]
}

/// The kind and data of the first entry, and what follows it.
pub(crate) fn split_entry(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (&[kind, length @ ..], rest) = bytes.split_first_chunk::<HEADER>()?;
    rest.split_at_checked(u32::from_le_bytes(length) as usize).map(|(data, rest)| (kind, data, rest))
}

impl Journal {
    pub fn new(limit: u64) -> Self {
        let limit = limit.try_into().unwrap_or(usize::MAX);
        let (bytes, exempt, mark, overflowed, replaying, diverged, recorder) = Default::default();
        Self { bytes, limit, exempt, recorded: 0, mark, overflowed, replaying, diverged, recorder }
    }

    /// The whole journal, unless its end has been lost to the limit.
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.overflowed).then_some(&self.bytes)
    }

    /// Starts again from `bytes`, of which a rollback keeps all.
    pub fn replace(&mut self, bytes: Vec<u8>) {
        self.bytes = bytes;
        self.overflowed = false;
        self.set_mark();
    }

    pub fn set_mark(&mut self) {
        self.mark = self.bytes.len();
        self.exempt = 0;
        self.recorded = 0;
    }

    /// Whether more than half of the limit, and more than `least`, has been used since the mark.
    pub fn is_filling(&self, least: u64) -> bool {
        let used = self.recorded.saturating_sub(self.exempt);
        used > self.limit / 2 && used as u64 > least
    }

    /// Leaves this much more out of the limit, up to `most` since the mark.
    pub fn exempt(&mut self, bytes: usize, most: u64) {
        self.exempt = self.exempt.saturating_add(bytes).min(most.try_into().unwrap_or(usize::MAX));
    }

    pub fn up_to_mark(&self) -> &[u8] {
        &self.bytes[..self.mark]
    }

    pub fn roll_back(&mut self) {
        self.bytes.truncate(self.mark);
        self.overflowed = false;
        self.replaying = None;
    }

    pub fn record(&mut self, kind: Entry, data: &[u8]) {
        if self.replaying.is_some() {
            return;
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.write(kind as u8, data);
        }
        self.recorded = self.recorded.saturating_add(HEADER + data.len());
        if !self.overflowed && self.bytes.len() - self.mark + data.len() > self.limit.saturating_add(self.exempt) {
            self.bytes.truncate(self.mark);
            self.bytes.shrink_to_fit();
            self.overflowed = true;
        }
        if !self.overflowed {
            self.bytes.extend(header(kind as u8, data));
            self.bytes.extend_from_slice(data);
        }
    }

    pub fn begin_replay(&mut self) {
        self.replaying = Some(0);
        self.diverged = false;
    }

    /// The next step to replay, or `None` at the end. Fails if the guest has not asked for
    /// exactly the inputs that were journalled.
    pub fn replay_step(&mut self) -> Result<Option<Vec<u8>>, Diverged> {
        self.take(Entry::Surprises);
        if !self.diverged && self.replaying == Some(self.bytes.len()) {
            self.replaying = None;
            return Ok(None);
        }
        let step = self.take(Entry::Step).map(<[u8]>::to_vec);
        step.filter(|_| !self.diverged).map(Some).ok_or(Diverged)
    }

    /// The data of this step's [`Entry::Surprises`], or nothing. `None` unless this is a replay.
    pub(super) fn coming_surprises(&self) -> Option<&[u8]> {
        let entries = std::iter::successors(split_entry(self.bytes.get(self.replaying?..)?), |it| split_entry(it.2));
        let mut of_this_step = entries.take_while(|(kind, ..)| *kind != Entry::Step as u8);
        Some(of_this_step.find(|(kind, ..)| *kind == Entry::Surprises as u8).map_or(&[], |(_, data, _)| data))
    }

    /// `None` unless this is a replay.
    pub(super) fn replay_input<const N: usize>(&mut self, kind: Entry) -> Option<[u8; N]> {
        self.replaying?;
        let input = self.take(kind).and_then(|data| data.try_into().ok());
        self.diverged |= input.is_none();
        Some(input.unwrap_or([0; N]))
    }

    fn take(&mut self, kind: Entry) -> Option<&[u8]> {
        let start = self.replaying?;
        let (_, data, _) = split_entry(self.bytes.get(start..)?).filter(|(found, ..)| *found == kind as u8)?;
        self.replaying = Some(start + HEADER + data.len());
        Some(data)
    }
}

/// A replay did not go as the run did.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Diverged;
