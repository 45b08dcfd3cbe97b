//! The `jq` command.
mod input;
mod options;

use guest_kernel::{CHUNK, Process};
use input::{Input, Next};
use options::{Options, Source};

use crate::builtins::{environment, load_library};
use crate::{Host, Program, Result, Stop, Streams, Value, json};

pub const PROGRAM: guest_kernel::Program = guest_kernel::Program {
    name: "jq",
    summary: "Filter and transform JSON.",
    main: |process| Box::pin(main(process)),
};

const USAGE_ERROR: u8 = 2;
const COMPILE_ERROR: u8 = 3;
const NO_OUTPUT: u8 = 4;
const RUN_ERROR: u8 = 5;

fn complain(process: &Process, message: &str) {
    _ = process.file(2).and_then(|file| file.write_now(format!("jq: {message}\n").as_bytes()));
}

async fn main(process: Process) -> u8 {
    run(&process).await.unwrap_or_else(|(status, message)| {
        complain(&process, &message);
        status
    })
}

type Failure = (u8, String);

async fn run(process: &Process) -> std::result::Result<u8, Failure> {
    let mut options = Options::parse(process.args().get(1..).unwrap_or_default())
        .map_err(|problem| (USAGE_ERROR, problem + "\nUse jq --help for help with command-line options."))?;
    if let (Some(palette), Some(colours)) = (&mut options.style.palette, process.env().get("JQ_COLORS")) {
        match json::Palette::parse(&String::from_utf8_lossy(colours)) {
            Some(custom) => *palette = custom,
            None => complain(process, "Failed to set $JQ_COLORS"),
        }
    }
    if options.library_directories.is_empty() {
        options.library_directories.push("~/.jq".into());
    }
    let mut session =
        Session { process, options: &options, input: Input::new(&options), output: Vec::new(), last_truth: None };
    let status = match options.notice {
        Some(notice) => {
            session.output.extend_from_slice(notice.as_bytes());
            Ok(0)
        }
        None => session.run(&compile(process, &options).await?).await,
    };
    let flushed = session.flush().await;
    let status = flushed.and(status).map_err(|_| (USAGE_ERROR, "error: writing output failed".into()))?;
    Ok(if session.input.has_failed { USAGE_ERROR } else { status })
}

async fn read(process: &Process, path: &[u8]) -> std::result::Result<Vec<u8>, Failure> {
    let failure = |errno| (USAGE_ERROR, format!("Could not open {}: {errno}", String::from_utf8_lossy(path)));
    process.read_file(path).await.map_err(failure)
}

async fn compile(process: &Process, options: &Options) -> std::result::Result<Program, Failure> {
    let mut variables = Vec::new();
    for (name, source) in &options.named {
        let bad_json = |problem| (USAGE_ERROR, format!("Bad JSON in --slurpfile {name}: {problem}"));
        let value = match source {
            Source::Given(value) => value.clone(),
            Source::JsonFile(path) => json::parse_all(&read(process, path).await?).map_err(bad_json)?.into(),
            Source::TextFile(path) => Value::from_bytes(&read(process, path).await?),
        };
        variables.push((name.clone(), value));
    }
    let named = Value::object(variables.iter().map(|(name, value)| (name.as_str(), value.clone())));
    variables
        .push(("ARGS".into(), Value::object([("positional", options.positional.clone().into()), ("named", named)])));
    variables.push(("ENV".into(), environment(process)));
    let source = match &options.filter {
        Some(path) if options.filter_is_file => read(process, path).await?,
        filter => filter.clone().unwrap_or_default(),
    };
    let loader = |file: &str, first: &[&str]| {
        let usual = options.library_directories.iter().map(String::as_str).chain(["."]);
        load_library(process, file, first.iter().copied().chain(usual))
    };
    let settings = crate::Options { variables, definitions: "", loader: Some(&loader) };
    Program::compile(&String::from_utf8_lossy(&source), &settings)
        .map_err(|problem| (COMPILE_ERROR, format!("error: {problem}\njq: 1 compile error")))
}

struct Session<'s> {
    process: &'s Process,
    options: &'s Options,
    input: Input<'s>,
    output: Vec<u8>,
    last_truth: Option<bool>,
}

impl Session<'_> {
    /// Fails only if output does.
    async fn run(&mut self, program: &Program) -> Result<u8> {
        let mut has_failed = false;
        for round in 0u64.. {
            let input = match self.options.null_input {
                true => Ok((round == 0).then_some(Value::Null)),
                false => self.next_input().await,
            };
            let input = match input {
                Ok(Some(input)) => input,
                Ok(None) => break,
                Err(Stop::Error(problem)) => {
                    self.write_error(format!("jq: parse error: {}\n", &*problem.to_text()).as_bytes());
                    return Ok(RUN_ERROR);
                }
                Err(stop) => return Err(stop),
            };
            // As in jq, the last input alone decides the status.
            has_failed = match program.run(input, self).await {
                Ok(()) => false,
                Err(Stop::Error(error)) => {
                    self.report(&error);
                    true
                }
                Err(Stop::Halt(status)) => return Ok(status as u8),
                Err(stop) => return Err(stop),
            };
            self.process.tick(16).await;
        }
        Ok(match self.last_truth {
            _ if has_failed => RUN_ERROR,
            None if self.options.exit_status => NO_OUTPUT,
            truth => u8::from(self.options.exit_status && truth == Some(false)),
        })
    }

    async fn flush(&mut self) -> Result<()> {
        if !self.output.is_empty() {
            let file = self.process.file(1).or(Err(Stop::Host))?;
            file.write_all(&self.output).await.or(Err(Stop::Host))?;
            self.output.clear();
        }
        Ok(())
    }

    fn report(&mut self, error: &Value) {
        let place = match self.input.name.clone() {
            Some(name) => format!("{}:{}", &*name.to_text(), self.input.line_number()),
            None => "<unknown>".into(),
        };
        let remark = if error.as_str().is_some() { "" } else { " (not a string)" };
        self.write_error(format!("jq: error (at {place}){remark}: {}\n", &*error.to_text()).as_bytes());
    }
}

impl Host for Session<'_> {
    fn process(&self) -> &Process {
        self.process
    }

    fn input_filename(&self) -> Value {
        self.input.name.clone().unwrap_or_default()
    }

    fn input_line_number(&mut self) -> usize {
        self.input.line_number()
    }

    fn library_directories(&self) -> &[String] {
        &self.options.library_directories
    }
}

impl Streams for Session<'_> {
    async fn output(&mut self, value: Value) -> Result<()> {
        let options = self.options;
        self.last_truth = Some(value.is_truthy());
        match value.as_str().filter(|_| options.raw_output && !options.style.ascii_only) {
            Some(text) if options.terminator == b"\0" && text.contains('\0') => {
                return Err(Stop::message("Cannot dump a string containing NUL with --raw-output0 option"));
            }
            Some(text) => self.output.extend_from_slice(text.as_bytes()),
            None => {
                self.output.extend(options.sequence.then_some(0x1e));
                json::write(&value, &options.style, &mut self.output);
            }
        }
        self.output.extend_from_slice(options.terminator);
        if options.unbuffered || self.output.len() >= CHUNK { self.flush().await } else { Ok(()) }
    }

    async fn next_input(&mut self) -> Result<Option<Value>> {
        loop {
            match self.input.poll() {
                Next::Value(value) => return Ok(Some(value)),
                Next::End => return Ok(None),
                Next::Invalid(problem) if self.options.sequence => {
                    complain(self.process, &format!("ignoring parse error: {problem}"));
                }
                Next::Invalid(problem) => return Err(Stop::message(problem)),
                Next::NeedsMore => {
                    self.flush().await?;
                    self.input.fill(self.process).await;
                }
            }
        }
    }
}
