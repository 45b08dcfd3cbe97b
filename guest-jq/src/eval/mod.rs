//! Evaluates compiled filters.
//!
//! `single` returns the one output of a node that has at most one; `each` passes any number to a continuation.
//! Both loop on calls in tail position, and both hand the input to its last user, so that user can change it in place.
mod each;
mod environment;
mod item;
mod single;

use environment::{Binding, Environment};

use crate::compile::Program;
use crate::compile::node::{Kind, Node};
use crate::error::{Result, check_stack};
use crate::value::Value;

/// Steps between two calls of [`Host::tick`].
const STEPS_PER_TICK: u32 = 256;

/// Everything outside the program that a filter can reach.
pub trait Host {
    fn process(&self) -> &guest_kernel::Process;

    /// Takes one output of the program.
    fn output(&mut self, value: Value) -> Result<()>;

    /// Called regularly during long computations.
    fn tick(&mut self, steps: u32) -> Result<()> {
        self.process().tick_blocking(steps + guest_regex::take_work()).map_err(|_| crate::Stop::Host)
    }

    fn next_input(&mut self) -> Result<Option<Value>> {
        Ok(None)
    }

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
        Err(crate::Stop::message(format!("{name} is not defined")))
    }

    fn write_error(&mut self, text: &[u8]) {
        // There is nowhere to report a failure to write to standard error.
        _ = self.process().file(2).and_then(|file| self.process().write_blocking(&file, text));
    }
}

pub(crate) struct Machine<'p> {
    program: &'p Program,
    host: &'p mut dyn Host,
    steps: u32,
    labels: u32,
}

type Emit<'e, 'p, T> = &'e mut dyn FnMut(&mut Machine<'p>, T) -> Result<()>;

impl Program {
    /// Runs the filter on one input, passing its outputs to the host.
    pub fn run(&self, input: Value, host: &mut dyn Host) -> Result<()> {
        let mut machine = Machine { program: self, host, steps: 0, labels: 0 };
        machine.each(&self.main, &Environment::default(), input, &mut |machine, output| machine.host.output(output))
    }
}

impl<'p> Machine<'p> {
    #[inline]
    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps == STEPS_PER_TICK {
            self.steps = 0;
            self.host.tick(STEPS_PER_TICK)?;
        }
        check_stack()
    }

    /// The body and environment of a call, or None if an argument yields no value.
    fn enter(
        &mut self,
        function: usize,
        arguments: &'p [Node],
        caller: &Environment<'p>,
        input: &Value,
    ) -> Result<Option<(&'p Node, Environment<'p>)>> {
        let function = &self.program.functions[function];
        let mut environment = caller.back_to(function.encloser);
        for ((binder, is_value), argument) in function.parameters.iter().zip(arguments) {
            let binding = match argument.kind {
                _ if *is_value => self.operand(argument, caller, input)?.map(Binding::Value),
                Kind::Parameter(passed_on) => caller.get(passed_on).cloned(),
                _ => Some(Binding::Filter(argument, caller.clone())),
            };
            let Some(binding) = binding else { return Ok(None) };
            environment = environment.with(*binder, binding);
        }
        Ok(Some((&function.body, environment)))
    }
}
