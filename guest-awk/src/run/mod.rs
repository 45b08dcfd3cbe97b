//! The interpreter's state, and the run from `BEGIN` to `END`.
//!
//! [`statements`] runs instructions without awaiting, for speed, and hands back to [`waiting`] when it cannot go on.
mod builtins;
mod calls;
mod expressions;
mod input;
mod places;
mod sorting;
mod statements;
mod strings;
mod waiting;

use std::fmt::Display;
use std::rc::Rc;

use guest_regex::Regex;
use guest_toolkit::prelude::{BString, Context, Error};
use hashbrown::HashMap;
use input::MainInput;

use crate::compile::{Compiled, Instruction};
use crate::io::{Next, Streams, Terminator};
use crate::record::{Fields, Record, Splitter};
use crate::syntax::Dialect;
use crate::syntax::tree::{Function, Program, Special};
use crate::value::number::{NOTATION, Notation};
use crate::value::{Array, Key, SharedArray, Text, Value};

/// Why execution leaves the current rule.
enum Stop {
    Next,
    NextFile,
    Exit,
    Fatal(Box<str>),
}

type Result<T> = std::result::Result<T, Stop>;

#[cold]
fn fatal(problem: impl Display) -> Stop {
    Stop::Fatal(problem.to_string().into())
}

impl From<guest_regex::Error> for Stop {
    fn from(error: guest_regex::Error) -> Stop {
        fatal(error)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        fatal(error)
    }
}

impl From<guest_kernel::Errno> for Stop {
    fn from(errno: guest_kernel::Errno) -> Stop {
        fatal(errno)
    }
}

pub struct Settings {
    pub csv: bool,
    /// A character is a byte.
    pub bytes: bool,
    pub in_place: bool,
    pub dialect: Dialect,
    pub notation: Notation,
    /// With `--sandbox`, the only files that may be read.
    pub confined_to: Option<Vec<BString>>,
}

/// The built-in variables that are read all the time, in the form in which they are used.
struct Formats {
    field_separator: Text,
    record_separator: Text,
    output_number: Text,
    conversion: Text,
    ignores_case: bool,
    /// Which of `FS`, `FPAT` and `FIELDWIDTHS` was set last.
    splitting: Special,
    splitter: Splitter,
    terminator: Terminator,
}

pub struct Interpreter<'p> {
    cx: &'p Context,
    program: &'p Program,
    compiled: &'p Compiled,
    settings: Settings,
    globals: Vec<Value>,
    /// Parameters of the active calls, and arguments being gathered.
    stack: Vec<Value>,
    frame: usize,
    function: Option<&'p Function>,
    instructions: &'p [Instruction],
    /// Of the next instruction.
    position: usize,
    callers: Vec<calls::Caller<'p>>,
    /// What is left for each `for (key in array)` that is running.
    keys: Vec<std::vec::IntoIter<Key>>,
    returned: Value,
    formats: Formats,
    record: Record,
    input: MainInput,
    streams: Streams<'p>,
    ranges: Vec<bool>,
    regexes: HashMap<Vec<u8>, Rc<Regex>>,
    /// Reused for building strings. Nested expressions work beyond their caller's part.
    scratch: Vec<u8>,
    split_fields: Fields,
    random: builtins::Random,
    line: u32,
}

fn new_array(fill: impl FnOnce(&mut Array)) -> Value {
    let array = SharedArray::default();
    fill(&mut array.borrow_mut());
    Value::Array(array)
}

impl<'p> Interpreter<'p> {
    pub fn new(
        cx: &'p Context,
        program: &'p Program,
        compiled: &'p Compiled,
        settings: Settings,
        operands: &[BString],
    ) -> Self {
        let formats = Formats {
            field_separator: " ".into(),
            record_separator: "\n".into(),
            output_number: "%.6g".into(),
            conversion: "%.6g".into(),
            ignores_case: false,
            splitting: Special::FS,
            splitter: if settings.csv { Splitter::Csv } else { Splitter::Blanks },
            terminator: if settings.csv { Terminator::Csv } else { Terminator::Byte(b'\n') },
        };
        let mut interpreter = Interpreter {
            cx,
            program,
            compiled,
            settings,
            globals: vec![Value::Unset; program.globals.len()],
            stack: Vec::new(),
            frame: 0,
            function: None,
            instructions: &[],
            position: 0,
            callers: Vec::new(),
            keys: Vec::new(),
            returned: Value::Unset,
            formats,
            record: Record::default(),
            input: MainInput::default(),
            streams: Streams::new(cx),
            ranges: vec![false; program.range_count],
            regexes: HashMap::new(),
            scratch: Vec::new(),
            split_fields: Fields::default(),
            random: builtins::Random::new(1.0),
            line: 0,
        };
        interpreter.set_initial_values(operands);
        interpreter
    }

    fn set_initial_values(&mut self, operands: &[BString]) {
        use Special::*;
        let texts =
            [(FS, " "), (OFS, " "), (RS, "\n"), (ORS, "\n"), (OFMT, "%.6g"), (CONVFMT, "%.6g"), (SUBSEP, "\x1c")];
        for (special, text) in texts.into_iter().chain([(FPAT, "[^[:space:]]+"), (FILENAME, "")]) {
            *self.special(special) = Value::string(text);
        }
        for (special, number) in
            [(NR, 0.0), (FNR, 0.0), (RSTART, 0.0), (RLENGTH, -1.0), (ARGIND, 0.0), (IGNORECASE, 0.0)]
        {
            *self.special(special) = number.into();
        }
        let cx = self.cx;
        let arguments = [cx.name().as_bytes()].into_iter().chain(operands.iter().map(|operand| operand.as_slice()));
        *self.special(ARGC) = (operands.len() + 1).into();
        *self.special(ARGV) =
            new_array(|array| arguments.enumerate().for_each(|(at, it)| array.set(at, Value::Input(it.into()))));
        *self.special(ENVIRON) = new_array(|array| {
            cx.env().iter().for_each(|(name, it)| array.set(Text::from(name), Value::Input(it.into())))
        });
        *self.special(PROCINFO) = new_array(|array| {
            array.set("version", Value::string("5.4.1"));
            array.set("pid", f64::from(cx.pid()).into());
            array.set("ppid", f64::from(cx.parent_pid()).into());
            ["uid", "euid", "gid", "egid"]
                .into_iter()
                .for_each(|id| array.set(id, f64::from(guest_kernel::USER_ID).into()));
        });
    }

    fn special(&mut self, special: Special) -> &mut Value {
        &mut self.globals[special as usize]
    }

    fn check_unconfined(&self, what: &str) -> Result<()> {
        if self.settings.confined_to.is_some() {
            Err(fatal(format!("{what} not allowed in sandbox mode")))
        } else {
            Ok(())
        }
    }

    pub async fn run(mut self, assignments: &[Vec<u8>]) -> guest_toolkit::Result {
        let notation = self.settings.notation;
        let outcome = {
            let mut phases = std::pin::pin!(self.run_phases(assignments));
            // Another awk, with another notation, may run whenever this one waits.
            std::future::poll_fn(|context| {
                let outer = NOTATION.replace(notation);
                let progress = phases.as_mut().poll(context);
                NOTATION.set(outer);
                progress
            })
            .await
        };
        let closed = self.streams.close_all().await;
        let Err(Stop::Fatal(problem)) = outcome else { return closed };
        let mut place = if self.line == 0 { String::new() } else { self.program.describe_line(self.line) + ": " };
        let (name, count) = (self.special_text(Special::FILENAME), self.special(Special::FNR).to_number());
        if count > 0.0 {
            place += &format!("(FILENAME={} FNR={count}) ", String::from_utf8_lossy(&name));
        }
        Err(Error::Message(format!("{place}fatal: {problem}")))
    }

    async fn run_phases(&mut self, assignments: &[Vec<u8>]) -> Result<()> {
        for assignment in assignments {
            if !self.assign_from_argument(assignment)? {
                return Err(fatal(format!(
                    "`{}' argument to `-v' not in `var=value' form",
                    String::from_utf8_lossy(assignment)
                )));
            }
        }
        let mut outcome = self.run_rules(&self.compiled.begin).await;
        if outcome.is_ok() && self.program.reads_input {
            outcome = self.run_main().await;
        }
        if let Ok(()) | Err(Stop::Exit) = outcome {
            self.commit_edit().await?;
            outcome = self.run_rules(&self.compiled.end).await;
        }
        match outcome {
            Err(Stop::Next | Stop::NextFile) => Err(fatal("`next' and `nextfile' cannot be used in BEGIN or END")),
            other => other,
        }
    }

    async fn run_main(&mut self) -> Result<()> {
        loop {
            match self.buffered_record()? {
                Next::Record(text, _) => self.record.set_text(text, &self.formats.splitter),
                lack if self.refill(&lack).await? => continue,
                _ => return Ok(()),
            }
            self.enter(&self.compiled.main, 0, None);
            let outcome = match self.execute() {
                Ok(pause @ Some(_)) => self.resume(pause).await,
                ended => ended.map(drop),
            };
            self.unwind(0);
            match outcome {
                Ok(()) | Err(Stop::Next) => {}
                Err(Stop::NextFile) => self.end_file().await?,
                Err(stop) => return Err(stop),
            }
            if self.cx.stdout.is_full() {
                self.cx.stdout.flush().await?;
            }
            if self.cx.spend(4 + guest_regex::take_work()) {
                self.cx.yield_now().await;
            }
        }
    }
}
