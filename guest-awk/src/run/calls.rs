//! Entering and leaving code. The callers are kept on the heap, so recursion needs no native stack.
use super::{Interpreter, Result, fatal};
use crate::compile::{Code, Instruction, Temporary};
use crate::syntax::tree::{Expression, Function};
use crate::value::Value;

/// Recursion that goes deeper has most likely no end.
const MAX_CALL_DEPTH: usize = 1 << 19;
/// Calls between two looks at whether memory will last.
const DEPTH_STEP: usize = 1024;

/// Where to go on after a return.
pub(super) struct Caller<'p> {
    instructions: &'p [Instruction],
    position: usize,
    frame: usize,
    function: Option<&'p Function>,
    /// How many `for (key in array)` loops were running.
    loops: usize,
    /// None if the code was entered by the interpreter itself.
    result: Option<Temporary>,
}

impl<'p> Interpreter<'p> {
    /// Starts `code`, whose arguments are on the stack from `frame` up.
    #[inline]
    pub(super) fn enter(&mut self, code: &'p Code, frame: usize, result: Option<Temporary>) {
        let Self { instructions, position, function, .. } = *self;
        let loops = self.keys.len();
        self.callers.push(Caller { instructions, position, frame: self.frame, function, loops, result });
        self.stack.resize(frame + code.locals, Value::Unset);
        self.instructions = &code.instructions;
        self.position = 0;
        self.frame = frame;
    }

    /// Goes back to the caller, and says where it wants the result.
    #[inline]
    pub(super) fn leave(&mut self) -> Option<Temporary> {
        let caller = self.callers.pop()?;
        self.stack.truncate(self.frame);
        self.keys.truncate(caller.loops);
        self.instructions = caller.instructions;
        self.position = caller.position;
        self.frame = caller.frame;
        self.function = caller.function;
        caller.result
    }

    pub(super) fn function_named(&self, name: &[u8]) -> Result<usize> {
        let function = self.program.functions.iter().position(|function| function.name.as_bytes() == name);
        function.ok_or_else(|| fatal(format!("function `{}' is not defined", String::from_utf8_lossy(name))))
    }

    pub(super) fn call(&mut self, function: usize, arguments: &'p [Expression], result: Temporary) -> Result<()> {
        let frame = self.stack.len();
        let is_array = &self.program.functions[function].is_array;
        for (position, argument) in arguments.iter().enumerate() {
            let value = match (self.value_or_array(argument)?, argument) {
                // The caller's variable becomes the array that the function fills.
                (Value::Unset, Expression::Read(place)) if is_array.get(position) == Some(&true) => {
                    Value::Array(self.array(place)?)
                }
                (value, _) => value,
            };
            self.stack.push(value);
        }
        self.enter_function(function, frame, Some(result))
    }

    #[inline]
    pub(super) fn enter_function(&mut self, index: usize, frame: usize, result: Option<Temporary>) -> Result<()> {
        let (function, code) = (&self.program.functions[index], self.compiled.functions[index].as_ref());
        let code = code.ok_or_else(|| fatal(format!("function `{}' not defined", function.name)))?;
        if self.callers.len().is_multiple_of(DEPTH_STEP) && !self.has_room_for_calls(code) {
            return Err(fatal("function calls are nested too deeply; use a loop"));
        }
        self.enter(code, frame, result);
        self.function = Some(function);
        Ok(())
    }

    /// Whether both stacks could double.
    #[cold]
    fn has_room_for_calls(&self, code: &Code) -> bool {
        let size = size_of_val(&self.callers[..]) + (self.stack.len() + DEPTH_STEP * code.locals) * size_of::<Value>();
        self.callers.len() < MAX_CALL_DEPTH && self.cx.has_room_for(4 * size)
    }
}
