//! Runs node's program, and serves it.

mod children;
mod files;
mod operations;
mod requests;
mod rescue;

use guest_kernel::protocol::program::{Function, RawCall, Turn};
use guest_kernel::protocol::{decode, encode};
use guest_kernel::{Descriptor, Errno, Process, stack};
use guest_wasi::{CALL_COST, Program, Start};
use serde::Serialize;

use crate::Script;
use crate::messages::{Job, NO_MEMORY, NO_ROOM, PIECE, Request, STOPPED};
use children::Children;
use operations::Operations;
use rescue::Held;
pub use rescue::settle;

const OUT_OF_MEMORY_STATUS: u8 = 137;
const BAD_REQUEST: u16 = 28;
const MAX_HASH_KEY: u64 = 32;

pub async fn run(process: Process, start: Start, script: Script) -> u8 {
    settle(&process).await;
    let mut held = match Node::new(&process, start, script, false).await {
        Ok(node) => Held(Some(node)),
        Err(status) => return status,
    };
    let ending = held.serve(&process).await;
    drop(held);
    let status = match ending {
        Ending::Exit(status) => status,
        Ending::Fault(Turn::OutOfMemory) => {
            let limit = process.quotas().memory >> 20;
            let advice = "work on the data in pieces, or ask for a higher limit";
            complain(&process, &format!("out of memory: the sandbox's memory limit is {limit} MiB; {advice}"));
            OUT_OF_MEMORY_STATUS
        }
        Ending::Fault(fault) => return guest_wasi::die(process, fault).await,
    };
    settle(&process).await;
    status
}

/// What the checker finds in `script`, as JSON.
pub async fn scan(process: &Process, start: Start, script: Script) -> Option<String> {
    let mut node = Node::new(process, start, script, true).await.ok()?;
    while node.take_turn(process).await.is_none() {}
    node.scanned
}

fn complain(process: &Process, message: &str) {
    let _ = process.file(2).and_then(|stderr| stderr.write_now(format!("node: {message}\n").as_bytes()));
}

enum Ending {
    Exit(u8),
    Fault(Turn),
}

/// An encoded reply.
struct Reply(Vec<u8>);

fn reply(value: impl Serialize) -> Result<Reply, Errno> {
    Ok(Reply(encode(&Ok::<_, Errno>(value))))
}

/// What the kernel keeps for one instance of the program.
struct Node {
    program: Program,
    /// For the call that it waits in.
    result: u16,
    /// One that it had no room for.
    unfetched: Option<Reply>,
    job: Option<Job>,
    scanned: Option<String>,
    operations: Operations,
    children: Children,
    /// The highest that the script has opened. Children inherit none of its own.
    last_descriptor: Descriptor,
    /// The version of `state` that it read last.
    state_version: u64,
    holds_state: bool,
    /// Whether its instance is gone, or will never make another call.
    is_over: bool,
    /// Once its process has ended, how far saving its `state` has come.
    rescue: Option<rescue::Progress>,
}

impl Node {
    /// Fails with an exit status.
    async fn new(process: &Process, start: Start, script: Script, is_scan: bool) -> Result<Box<Self>, u8> {
        let instance = guest_wasi::load(process, "node", start).await?;
        let time_zone = process.env().get("TZ").map(|zone| String::from_utf8_lossy(zone).into());
        let memory = process.quotas().memory.saturating_sub(kernel_bytes());
        Ok(Box::new(Self {
            program: Program::new(process.clone(), instance),
            result: 0,
            unfetched: None,
            job: Some(Job { script, is_scan, time_zone, memory, stack: stack::remaining() }),
            scanned: None,
            operations: Operations::default(),
            children: Children::default(),
            last_descriptor: 0,
            state_version: 0,
            holds_state: false,
            is_over: false,
            rescue: None,
        }))
    }

    /// Runs it to its next call, and serves that, in the time of `process`. It may be dropped at any wait.
    async fn take_turn(&mut self, process: &Process) -> Option<Ending> {
        process.tick(CALL_COST).await;
        let mut call = RawCall::default();
        match self.program.instance().resume(self.result, &mut call) {
            Turn::Served if call[0] == Function::Request as u64 => {
                self.result = STOPPED;
                let [_, request, length, room, capacity, ..] = call.map(|field| field as u32);
                if self.rescue.as_mut().is_some_and(rescue::Progress::must_tell) {
                    return None;
                }
                match self.answer(process, request, length).await {
                    Ok(Ok(reply)) => self.result = self.deliver(reply, room, capacity),
                    Ok(Err(result)) => self.result = result,
                    Err(ending) => return Some(ending),
                }
            }
            Turn::Served if call[0] == Function::ProcExit as u64 => {
                self.is_over = true;
                return Some(Ending::Exit(call[1] as u8));
            }
            // Rust's hash maps ask for their keys.
            Turn::Served if call[0] == Function::RandomGet as u64 && call[2] <= MAX_HASH_KEY => {
                let mut bytes = vec![0; call[2] as usize];
                process.fill_random(&mut bytes);
                self.result = if self.program.instance().write(call[1] as u32, &bytes) { 0 } else { BAD_REQUEST };
            }
            Turn::Served => self.result = self.program.serve_without_waiting(&call),
            Turn::Preempted => {
                self.rescue.as_mut().map(rescue::Progress::count_preemption);
                process.tick(u32::MAX).await;
            }
            fault => {
                self.is_over = true;
                return Some(Ending::Fault(fault));
            }
        }
        None
    }

    /// The reply to the request at `address`, or the result of a call that has none.
    async fn answer(&mut self, process: &Process, address: u32, length: u32) -> Result<Result<Reply, u16>, Ending> {
        if length == 0 {
            return Ok(self.unfetched.take().ok_or(BAD_REQUEST));
        }
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(length as usize).is_err() {
            return Ok(Err(NO_MEMORY));
        }
        bytes.resize(length as usize, 0);
        let instance = self.program.instance();
        let is_read = bytes.chunks_mut(PIECE).zip(pieces_from(address)).all(|(piece, at)| instance.read(at, piece));
        let outcome = match decode(&bytes) {
            Ok(Request::Exit(status)) if is_read => return Err(Ending::Exit(status)),
            Ok(Request::OutOfMemory) if is_read => return Err(Ending::Fault(Turn::OutOfMemory)),
            Ok(request) if is_read => self.perform(process, request).await,
            _ => return Ok(Err(BAD_REQUEST)),
        };
        Ok(Ok(outcome.unwrap_or_else(|errno| Reply(encode(&Err::<(), _>(errno))))))
    }

    /// Gives the call's result.
    fn deliver(&mut self, Reply(bytes): Reply, room: u32, capacity: u32) -> u16 {
        let (instance, length) = (self.program.instance(), (bytes.len() as u32).to_le_bytes());
        if bytes.len() + length.len() > capacity as usize {
            self.unfetched = Some(Reply(bytes));
            return if instance.write(room, &length) { NO_ROOM } else { BAD_REQUEST };
        }
        // Each copy is a switch between instances, so a short reply takes only one.
        let (first, rest) = bytes.split_at(bytes.len().min(PIECE - length.len()));
        let first = [&length, first].concat();
        let mut pieces = std::iter::once(&*first).chain(rest.chunks(PIECE)).zip(pieces_from(room));
        if pieces.all(|(piece, at)| instance.write(at, piece)) { 0 } else { BAD_REQUEST }
    }
}

/// The address of each piece.
fn pieces_from(address: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(address), |at| Some(at.saturating_add(PIECE as u32)))
}

fn kernel_bytes() -> u64 {
    #[cfg(target_family = "wasm")]
    return core::arch::wasm32::memory_size::<0>() as u64 * (64 << 10);
    #[cfg(not(target_family = "wasm"))]
    0
}
