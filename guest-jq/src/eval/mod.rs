//! Evaluates compiled filters.
//!
//! `simple` works out, by plain recursion, the nodes that yield at most once and neither loop nor wait. `machine` runs
//! the rest with its stacks on the heap, so it can stop between any two steps to wait or to give others a turn.
//! Both hand the input to its last user, so that user can change it in place.
mod choices;
mod continuation;
mod edit;
mod environment;
mod item;
mod machine;
mod simple;

use machine::{Machine, Pause, STEPS_PER_TURN};

use crate::compile::Program;
use crate::error::{Result, Stop};
use crate::value::Value;

/// What builtins can reach outside the program, without waiting.
pub trait Host {
    fn process(&self) -> &guest_kernel::Process;

    fn input_filename(&self) -> Value {
        Value::Null
    }

    fn input_line_number(&mut self) -> usize {
        0
    }

    fn library_directories(&self) -> &[String] {
        &[]
    }

    /// Serves `_host($name)`, on which a host's own definitions can build.
    fn extension(&mut self, name: &str, _input: Value) -> Result<Value> {
        Err(Stop::message(format!("{name} is not defined")))
    }

    fn write_error(&mut self, text: &[u8]) {
        // There is nowhere to report a failure to write to standard error.
        _ = self.process().file(2).and_then(|file| file.write_now(text));
    }
}

/// Where a program's outputs go, and where `input` reads.
pub trait Streams: Host {
    fn output(&mut self, value: Value) -> impl Future<Output = Result<()>>;

    fn next_input(&mut self) -> impl Future<Output = Result<Option<Value>>>;
}

impl Program {
    /// Runs the filter on one input, passing its outputs to the host.
    pub async fn run(&self, input: Value, host: &mut impl Streams) -> Result<()> {
        let (mut machine, mut state) = Machine::start(self, input);
        loop {
            state = match machine.run(state, host)? {
                Pause::Finished => return Ok(()),
                Pause::Output(value) => host.output(value).await.map(|()| machine::State::Backtrack)?,
                Pause::Input(reading) => machine.take_input(reading, host.next_input().await)?,
                Pause::File(name) => machine.take_file(read_file(host.process(), &name).await)?,
                Pause::Turn(state) => {
                    host.process().tick(2 * STEPS_PER_TURN + guest_regex::take_work()).await;
                    // `debug` and `stderr` never wait, so a full pipe holds the program here.
                    if let Ok(stderr) = host.process().file(2) {
                        stderr.writable().await;
                    }
                    state
                }
            };
        }
    }
}

async fn read_file(process: &guest_kernel::Process, name: &Value) -> Result<Value> {
    let name = name.to_text();
    match process.read_file(name.as_bytes()).await {
        Ok(content) => Ok(Value::from_bytes(&content)),
        Err(errno) => Err(Stop::message(format!("failed to load {}: {errno}", &*name))),
    }
}
