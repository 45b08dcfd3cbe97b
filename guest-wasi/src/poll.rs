//! `poll_oneoff`: waits for the first of some descriptors and timers.

use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use guest_kernel::{Kind, OpenFlags};

use crate::Program;
use crate::errno::{Errno, Result};
use crate::memory::{Span, number};
use crate::startup::REAL_TIME;

const MAX_SUBSCRIPTIONS: u32 = 4096;
const SUBSCRIPTION_BYTES: u32 = 48;
const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

/// Gives whether the other end has hung up.
type Readiness = Pin<Box<dyn Future<Output = Result<bool>>>>;

struct Subscription {
    tag: u64,
    kind: u8,
    readiness: Readiness,
}

impl Program {
    pub(crate) async fn poll(&mut self, subscriptions: u32, events: u32, count: u32, out: u32) -> Result<()> {
        if !(1..=MAX_SUBSCRIPTIONS).contains(&count) {
            return Err(Errno::INVALID);
        }
        let bytes = self.memory.read(Span { address: subscriptions, length: count * SUBSCRIPTION_BYTES })?;
        let subscriptions = bytes.chunks_exact(SUBSCRIPTION_BYTES as usize).map(|fields| self.subscription(fields));
        let mut subscriptions = subscriptions.collect::<Result<Vec<_>>>()?;
        subscriptions.sort_by_key(|subscription| subscription.kind == CLOCK);
        self.process.spend(count);
        // Before a timer counts, the slice ends once. Otherwise a program that polls with no time to wait would never
        // let the host answer for the run's input.
        let (process, mut has_yielded) = (self.process.clone(), false);
        let mut pause = Box::pin(async move { process.tick(u32::MAX).await });
        let ready = std::future::poll_fn(|context| {
            let (mut fields, mut only_timers) = (Vec::new(), true);
            for Subscription { tag, kind, readiness } in &mut subscriptions {
                if *kind == CLOCK && fields.is_empty() && !only_timers && !has_yielded {
                    has_yielded = pause.as_mut().poll(context).is_ready();
                    if !has_yielded {
                        return Poll::Pending;
                    }
                }
                only_timers &= *kind == CLOCK;
                if let Poll::Ready(outcome) = readiness.as_mut().poll(context) {
                    let errno = outcome.err().map_or(0, |errno| errno.0);
                    let bytes_ready = u64::from(*kind != CLOCK);
                    fields.extend([
                        *tag,
                        u64::from(errno) | u64::from(*kind) << 16,
                        bytes_ready,
                        (outcome == Ok(true)).into(),
                    ]);
                }
            }
            if fields.is_empty() { Poll::Pending } else { Poll::Ready(fields) }
        });
        let fields = self.interruptible(ready).await?;
        self.memory.write_u64s(events, &fields)?;
        self.memory.write_u32(out, fields.len() as u32 / 4)
    }

    fn subscription(&self, fields: &[u8]) -> Result<Subscription> {
        let (tag, kind, subject) = (number(&fields[..8]), fields[8], number(&fields[16..20]) as u32);
        let file = self.process.file(subject);
        let readiness: Readiness = match kind {
            CLOCK => {
                let (time, is_absolute) = (number(&fields[24..32]), fields[40] & 1 != 0);
                let now = self.clock(subject)?;
                let wait = Duration::from_nanos(if is_absolute { time.saturating_sub(now) } else { time });
                let start = if subject == REAL_TIME { self.process.monotonic() } else { Duration::from_nanos(now) };
                let sleep = self.process.sleep_until(start.saturating_add(wait));
                Box::pin(async move {
                    sleep.await;
                    Ok(false)
                })
            }
            READ => Box::pin(async move {
                let file = file?;
                // As on Linux, this is how the writer of a pipe learns that its reader has gone.
                if file.flags() == OpenFlags::WRITE && file.metadata().kind == Kind::Fifo {
                    file.reader_leaves().await;
                    return Ok(true);
                }
                file.readable().await?;
                Ok(file.is_drained())
            }),
            WRITE => Box::pin(async move {
                let file =
                    Some(file?).filter(|it| it.flags().contains(OpenFlags::WRITE)).ok_or(Errno::BAD_DESCRIPTOR)?;
                file.writable().await;
                Ok(!file.has_reader())
            }),
            _ => return Err(Errno::INVALID),
        };
        Ok(Subscription { tag, kind, readiness })
    }
}
