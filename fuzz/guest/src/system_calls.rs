//! The kernel, under a program that makes any calls at all.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use guest_kernel::{Host, Kernel, Process, Task};
use guest_wasi::Instance;
use wardian_protocol::State;
use wardian_protocol::program::{IMPORTS, RawCall, Turn};

use crate::sandbox::{CountingHost, PATIENCE, QUOTAS};

const MEMORY_BYTES: usize = 4096;
const MAX_CALLS: usize = 64;

struct Scripted {
    memory: RefCell<Vec<u8>>,
    calls: RefCell<VecDeque<RawCall>>,
}

/// A function's name, and then its arguments in decimal.
fn call(text: &str) -> Option<RawCall> {
    let (mut words, mut call) = (text.split(' '), RawCall::default());
    let name = words.next()?;
    call[0] = IMPORTS.iter().position(|import| import.name == name)? as u64;
    call[1..].iter_mut().zip(words).for_each(|(field, word)| *field = word.parse::<i128>().unwrap_or_default() as u64);
    Some(call)
}

impl Scripted {
    fn with_span(&self, address: u32, length: usize, act: impl FnOnce(&mut [u8])) -> bool {
        self.memory.borrow_mut().get_mut(address as usize..).and_then(|rest| rest.get_mut(..length)).map(act).is_some()
    }
}

impl Instance for Scripted {
    fn resume(&self, _: u16, call: &mut RawCall) -> Turn {
        let Some(next) = self.calls.borrow_mut().pop_front() else { return Turn::Over };
        *call = next;
        Turn::Served
    }

    fn read(&self, address: u32, buffer: &mut [u8]) -> bool {
        self.with_span(address, buffer.len(), |span| buffer.copy_from_slice(span))
    }

    fn write(&self, address: u32, data: &[u8]) -> bool {
        self.with_span(address, data.len(), |span| span.copy_from_slice(data))
    }
}

pub fn any_calls(input: &[u8]) {
    let [calls, memory] = fuzz_harness::fields(input);
    let calls = String::from_utf8_lossy(calls).split(';').filter_map(call).take(MAX_CALLS).collect();
    let mut memory = memory.to_vec();
    memory.resize(MEMORY_BYTES, 0);
    let instance = Scripted { memory: RefCell::new(memory), calls: RefCell::new(calls) };
    run_to_end(|process| Box::pin(guest_wasi::serve(process, Box::new(instance))));
}

thread_local! {
    static NODE: Cell<Option<Box<dyn Instance>>> = const { Cell::new(None) };
}

/// The input is requests as node's program encodes them, with tabs between.
pub fn node_requests(input: &[u8]) {
    let mut memory = vec![0; MEMORY_BYTES];
    let mut place = |request: &[u8]| {
        memory.extend_from_slice(request);
        call(&format!("request {} {} 0 {MEMORY_BYTES}", memory.len() - request.len(), request.len()))
    };
    let calls = input.split(|&byte| byte == b'\t').take(MAX_CALLS).filter_map(&mut place).collect();
    NODE.set(Some(Box::new(Scripted { memory: RefCell::new(memory), calls: RefCell::new(calls) })));
    run_to_end(|process| {
        process.set_args(["node", "-e", ""].map(Vec::from).into());
        Box::pin(guest_node::main(process, |_| NODE.take()))
    });
    assert!(NODE.take().is_none(), "node's program was never started");
}

fn run_to_end(program: impl FnOnce(Process) -> Task) {
    let host = CountingHost::with_patience(PATIENCE).with_programs();
    let kernel = Kernel::new(Box::new(host.clone()), guest::programs::all()).unwrap();
    kernel.set_quotas(QUOTAS);
    let process = kernel.new_root([0; 32], false);
    process.start(program(process.clone()));
    loop {
        let state = kernel.run();
        if matches!(state, State::Done(_)) {
            return kernel.shut_down();
        }
        kernel.accept(host.exchange(kernel.report(state)));
    }
}
