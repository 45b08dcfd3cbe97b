//! The parent's side of a worker, which may lie, flood or fall silent.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_lite::future::yield_now;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::frame::{self, HEADER, Order, RELEASE, Reply};
use crate::lock;
use crate::instance::config::Compiler;
use crate::instance::{Stacks, Fault, Image, Inputs, Link, MustEnd, Surprises, Terms};
use crate::threads::{TICK, block_on};

/// A worker that goes this long without reporting a tick is taken to have had one.
const SILENCE: Duration = Duration::from_millis(50);
const TIME_TO_COMPILE: Duration = Duration::from_secs(300);
const MEMORY_TO_COMPILE: u64 = 4 << 30;
/// For other work that no run's deadline covers, with a second more for each [`SLOWEST_COPY`] bytes of memory.
const PATIENCE: Duration = Duration::from_secs(10);
const SLOWEST_COPY: u64 = 32 << 20;
const MAX_MESSAGE: u64 = 64 << 10;
/// What a worker may allocate beyond its guest's memory and three copies of it, for images and reports.
const OWN_MEMORY: u64 = 1 << 30;

pub(crate) struct Worker {
    child: Child,
    socket: BufReader<UnixStream>,
    /// A forked child of the parent inherits this value, but not the worker.
    parent: u32,
    link: Arc<Mutex<Link>>,
    stacks: Stacks,
    /// An order is unfinished or has failed.
    is_broken: bool,
    marks: Marks,
}

/// Kept from one order to the next, or a worker could outlast a deadline by answering each one quickly.
#[derive(Clone, Copy)]
struct Marks {
    last_tick: Instant,
    last_yield: Instant,
}

/// Shares the thread, and gives up when told to, as a guest in this process would.
struct Pace<'a> {
    must_end: MustEnd<'a>,
    marks: Marks,
}

impl Pace<'_> {
    async fn keep(&mut self, has_ticked: bool) -> Result<(), Fault> {
        let now = Instant::now();
        if has_ticked || now - self.marks.last_tick >= SILENCE {
            self.marks.last_tick = now;
            if (self.must_end)() {
                return Err(Fault::Interrupted);
            }
        }
        if has_ticked || now - self.marks.last_yield >= TICK {
            yield_now().await;
            self.marks.last_yield = Instant::now();
        }
        Ok(())
    }

    /// Calls `transfer`, with the count so far, until it has moved `length` bytes.
    async fn repeat(
        &mut self,
        length: usize,
        mut transfer: impl FnMut(usize) -> io::Result<usize>,
    ) -> Result<(), Fault> {
        let mut done = 0;
        while done < length {
            match transfer(done) {
                Ok(count @ 1..) => done += count,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                _ => return Err(Fault::other("the jail's worker has ended")),
            }
            self.keep(false).await?;
        }
        Ok(())
    }
}

impl Worker {
    pub(super) fn new(child: Child, socket: UnixStream) -> io::Result<Self> {
        let (socket, parent, link) = (BufReader::new(socket), std::process::id(), Link::for_initializing());
        let marks = Marks { last_tick: Instant::now(), last_yield: Instant::now() };
        let worker = Self { child, socket, parent, link, stacks: Stacks::default(), is_broken: false, marks };
        worker.socket.get_ref().set_read_timeout(Some(TICK))?;
        worker.socket.get_ref().set_write_timeout(Some(TICK))?;
        // A core file would put a tenant's data on the disk.
        worker.limit(Resource::Core, 0)?;
        worker.limit(Resource::Data, MEMORY_TO_COMPILE)?;
        Ok(worker)
    }

    /// Sets the soft limit, which the parent can raise again. The worker's filter lets it change neither.
    fn limit(&self, resource: Resource, most: u64) -> io::Result<()> {
        let Rlimit { current, maximum } = getrlimit(resource);
        let current = Some(current.map_or(most, |inherited| inherited.min(most)));
        Ok(prlimit(Some(Pid::from_child(&self.child)), resource, Rlimit { current, maximum }).map(drop)?)
    }

    pub(super) async fn prepare(&mut self, compiler: Compiler, wasm: &[u8]) -> Result<(), Fault> {
        self.order_patiently(&Order::Prepare { release: RELEASE.into(), compiler }, wasm).await.map(drop)
    }

    pub(super) async fn instantiate(&mut self, link: Arc<Mutex<Link>>) -> Result<(), Fault> {
        self.limit(Resource::Data, lock(&link).memory_limit * 4 + OWN_MEMORY).map_err(Fault::other)?;
        self.link = link;
        self.order_patiently(&Order::Instantiate, &[]).await.map(drop)
    }

    pub async fn step(&mut self, step: &[u8], terms: Terms, must_end: MustEnd<'_>) -> Result<(Vec<u8>, Surprises), Fault> {
        self.order(&Order::Step(terms), step, must_end).await
    }

    pub async fn provide(&mut self, name: &str, code: &[u8], is_native: bool) -> Result<(), Fault> {
        self.order_patiently(&Order::Provide { name: name.into(), is_native }, code).await.map(drop)
    }

    pub fn stacks(&self) -> Stacks {
        self.stacks
    }

    pub fn is_lost(&mut self) -> bool {
        self.is_broken || self.parent != std::process::id() || !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn image(&mut self, previous: Option<&Image>) -> Result<Image, Fault> {
        let image = Image::from_bytes(&block_on(self.order_patiently(&Order::TakeImage, &[]))?);
        self.is_broken = image.is_none();
        Ok(image.ok_or_else(malformed)?.sharing(previous))
    }

    pub async fn restore(&mut self, image: &Image) -> Result<(), Fault> {
        self.order_patiently(&Order::Restore, &image.to_bytes()).await.map(drop)
    }

    async fn order_patiently(&mut self, order: &Order, data: &[u8]) -> Result<Vec<u8>, Fault> {
        let patience = match order {
            Order::Prepare { .. } | Order::Provide { is_native: false, .. } => TIME_TO_COMPILE,
            _ => PATIENCE + Duration::from_secs(lock(&self.link).memory_size.max(data.len() as u64) / SLOWEST_COPY),
        };
        let started = Instant::now();
        self.order(order, data, &mut || started.elapsed() > patience).await.map(|(data, _)| data)
    }

    async fn order(&mut self, order: &Order, data: &[u8], must_end: MustEnd<'_>) -> Result<(Vec<u8>, Surprises), Fault> {
        let mut pace = Pace { must_end, marks: self.marks };
        let result = self.converse(order, data, &mut pace).await;
        self.marks = pace.marks;
        result
    }

    async fn converse(&mut self, order: &Order, data: &[u8], pace: &mut Pace<'_>) -> Result<(Vec<u8>, Surprises), Fault> {
        self.is_broken = true;
        self.send(order, data, pace).await?;
        loop {
            let answer = match self.receive(pace).await? {
                (Reply::Done { stacks, surprises }, data) => {
                    (self.stacks, self.is_broken) = (stacks, false);
                    return Ok((data, surprises));
                }
                (Reply::Failed(fault), _) => return Err(fault),
                (Reply::Tick, _) => {
                    pace.keep(true).await?;
                    continue;
                }
                (Reply::AskClock { monotonic }, _) => {
                    (lock(&self.link).read_clock(monotonic).as_nanos() as u64).to_le_bytes().to_vec()
                }
                (Reply::AskRandom, _) => lock(&self.link).random_bytes().to_vec(),
                (Reply::AskGrowth { from, to }, _) => vec![lock(&self.link).may_grow_memory(from, to).into()],
            };
            self.send(&Order::Answer, &answer, pace).await?;
        }
    }

    async fn send(&mut self, order: &Order, data: &[u8], pace: &mut Pace<'_>) -> Result<(), Fault> {
        let (start, rest) = frame::encode(order, data);
        for bytes in [&start, rest] {
            pace.repeat(bytes.len(), |done| self.socket.get_mut().write(&bytes[done..])).await?;
        }
        Ok(())
    }

    async fn receive(&mut self, pace: &mut Pace<'_>) -> Result<(Reply, Vec<u8>), Fault> {
        let mut header = [0; HEADER];
        pace.repeat(HEADER, |done| self.socket.read(&mut header[done..])).await?;
        let (message, data) = frame::lengths(header);
        // An image is a little larger than the memory that it is of.
        let memory = lock(&self.link).memory_size;
        if message > MAX_MESSAGE || data > memory + memory / 512 {
            return Err(malformed());
        }
        let (mut message, mut data) = (vec![0; message as usize], vec![0; data as usize]);
        for bytes in [&mut message, &mut data] {
            pace.repeat(bytes.len(), |done| self.socket.read(&mut bytes[done..])).await?;
        }
        Ok((wardian_protocol::decode(&message).map_err(|_| malformed())?, data))
    }
}

fn malformed() -> Fault {
    Fault::other("the jail's worker sent a malformed reply")
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.parent == std::process::id() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

#[cfg(test)]
mod tests;
