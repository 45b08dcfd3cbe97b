//! A run's standard input.

use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use crate::threads::workers::{self, Pending};
use crate::threads::{TickerHandle, block_on};

const CHUNK: usize = 64 * 1024;
/// How long a saved run waits for more input, and how much it keeps.
const DRAIN_PATIENCE: Duration = Duration::from_millis(200);
const DRAIN_TIME: Duration = Duration::from_secs(2);
const DRAIN_BYTES: usize = 64 << 20;

type Reader = Box<dyn Read + Send>;

#[derive(Default)]
pub(crate) struct Input {
    buffer: Vec<u8>,
    consumed: usize,
    source: Source,
}

#[derive(Default)]
enum Source {
    #[default]
    Ended,
    Idle(Reader),
    Reading(Pending<(Reader, io::Result<Vec<u8>>)>),
    /// There may have been more. Reading on is an error, never a silent end.
    Lost,
}

impl Input {
    pub fn from_bytes(buffer: Vec<u8>) -> Self {
        Self { buffer, ..Self::default() }
    }

    pub fn from_reader(reader: Reader) -> Self {
        Self { source: Source::Idle(reader), ..Self::default() }
    }

    /// The inverse of [`Input::unread`].
    pub fn from_saved(buffer: Vec<u8>, is_whole: bool) -> Self {
        Self { buffer, consumed: 0, source: if is_whole { Source::Ended } else { Source::Lost } }
    }

    /// Some bytes, none at the end, or `None` after an error.
    pub fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Option<Vec<u8>>> {
        if self.consumed == self.buffer.len() {
            self.buffer.clear();
            self.consumed = 0;
            ready!(self.poll_more(context));
        }
        let chunk = self.buffer[self.consumed..].chunks(CHUNK).next().unwrap_or_default();
        self.consumed += chunk.len();
        Poll::Ready((!chunk.is_empty() || !matches!(self.source, Source::Lost)).then(|| chunk.to_vec()))
    }

    fn poll_more(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.source = match std::mem::take(&mut self.source) {
            Source::Idle(reader) => Source::Reading(workers::spawn(|| read_chunk(reader))),
            other => other,
        };
        if let Source::Reading(pending) = &mut self.source {
            self.source = match ready!(Pin::new(pending).poll(context)) {
                Ok((_, Ok(chunk))) if chunk.is_empty() => Source::Ended,
                Ok((reader, Ok(chunk))) => {
                    self.buffer.extend(chunk);
                    Source::Idle(reader)
                }
                _ => Source::Lost,
            };
        }
        Poll::Ready(())
    }

    /// What the script has not read, and whether that is all. Waits a little for a stream to end.
    pub fn unread(&mut self, ticker: TickerHandle) -> (Vec<u8>, bool) {
        let started = Instant::now();
        while matches!(self.source, Source::Idle(_) | Source::Reading(_))
            && self.buffer.len() < DRAIN_BYTES
            && started.elapsed() < DRAIN_TIME
        {
            let (give_up, mut alarm) = (Instant::now() + DRAIN_PATIENCE, None);
            let arrived = block_on(std::future::poll_fn(|context| {
                alarm.get_or_insert_with(|| ticker.alarm(give_up, context.waker()));
                if Instant::now() >= give_up { Poll::Ready(false) } else { self.poll_more(context).map(|()| true) }
            }));
            if !arrived {
                break;
            }
        }
        (self.buffer[self.consumed..].to_vec(), matches!(self.source, Source::Ended))
    }
}

fn read_chunk(mut reader: Reader) -> (Reader, io::Result<Vec<u8>>) {
    let mut chunk = vec![0; CHUNK];
    loop {
        match reader.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return (reader, result.map(|length| chunk[..length].to_vec())),
        }
    }
}
