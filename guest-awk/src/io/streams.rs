//! Redirections: the files and commands that are open, by name.
use guest_kernel::{Errno, Exit, File, OpenFlags, Process};
use guest_toolkit::{Context, Result, Writer};
use hashbrown::HashMap;

use super::RecordReader;
use crate::syntax::tree::Redirection;

#[derive(Default)]
struct Stream {
    writer: Option<Writer>,
    reader: Option<RecordReader>,
    child: Option<Process>,
    /// Streams are closed newest first.
    birth: usize,
}

pub struct Streams<'c> {
    cx: &'c Context,
    /// One name can be open for reading and, apart from that, for writing. A coprocess counts as an output.
    inputs: HashMap<Vec<u8>, Stream>,
    outputs: HashMap<Vec<u8>, Stream>,
    births: usize,
    /// Stands in for standard output while a file is edited in place.
    pub diversion: Option<Writer>,
}

pub fn exit_code(exit: Exit) -> f64 {
    match exit {
        Exit::Code(code) => code.into(),
        killed => f64::from(killed.status()) + 128.0,
    }
}

impl<'c> Streams<'c> {
    pub fn new(cx: &'c Context) -> Self {
        Streams { cx, inputs: HashMap::new(), outputs: HashMap::new(), births: 0, diversion: None }
    }

    pub fn stdout(&self) -> &Writer {
        self.diversion.as_ref().unwrap_or(&self.cx.stdout)
    }

    pub fn spawn(&self, command: &[u8], input: Option<File>, output: Option<File>) -> Result<Process> {
        self.flush_all()?;
        let child = self.cx.fork()?;
        input.map(|file| child.set_file(0, file)).transpose()?;
        output.map(|file| child.set_file(1, file)).transpose()?;
        child.start(child.exec_file(b"/bin/sh", vec![b"sh".into(), b"-c".into(), command.into()])?);
        Ok(child)
    }

    fn open(&mut self, kind: Redirection, name: &[u8], is_output: bool) -> Result<Stream> {
        self.births += 1;
        let mut stream = Stream { birth: self.births, ..Stream::default() };
        match kind {
            Redirection::File | Redirection::Append if is_output => {
                let placement = if kind == Redirection::Append { OpenFlags::APPEND } else { OpenFlags::TRUNCATE };
                let file = match name {
                    b"/dev/stderr" => self.cx.file(2),
                    _ => self.cx.open_with(name, OpenFlags::WRITE | OpenFlags::CREATE | placement, 0o666),
                };
                stream.writer = Some(Writer::new(file?));
            }
            Redirection::File | Redirection::Append => {
                let file = if name == b"-" { self.cx.file(0) } else { self.cx.open(name) }?;
                if file.metadata().is_dir() {
                    return Err(Errno::IsADirectory.into());
                }
                stream.reader = Some(RecordReader::new(file));
            }
            Redirection::Pipe | Redirection::Coprocess => {
                let pipe = |wanted: bool| (wanted || kind == Redirection::Coprocess).then(|| self.cx.pipe()).unzip();
                let ((child_input, to_child), (from_child, child_output)) = (pipe(is_output), pipe(!is_output));
                stream.child = Some(self.spawn(name, child_input, child_output)?);
                (stream.writer, stream.reader) = (to_child.map(Writer::new), from_child.map(RecordReader::new));
            }
        }
        Ok(stream)
    }

    pub fn writer(&mut self, kind: Redirection, name: &[u8]) -> Result<&Writer> {
        if matches!(kind, Redirection::File | Redirection::Append) && matches!(name, b"/dev/stdout" | b"-") {
            return Ok(&self.cx.stdout);
        }
        if !self.outputs.contains_key(name) {
            let stream = self.open(kind, name, true)?;
            self.outputs.insert(name.into(), stream);
        }
        Ok(self.outputs.get(name).and_then(|stream| stream.writer.as_ref()).ok_or(Errno::BrokenPipe)?)
    }

    pub fn reader(&mut self, kind: Redirection, name: &[u8]) -> Result<&mut RecordReader> {
        let stream = if kind == Redirection::Coprocess {
            if !self.flush(name)? && !self.outputs.contains_key(name) {
                self.writer(kind, name)?;
            }
            self.outputs.get_mut(name)
        } else {
            if !self.inputs.contains_key(name) {
                let stream = self.open(kind, name, false)?;
                self.inputs.insert(name.into(), stream);
            }
            self.inputs.get_mut(name)
        };
        Ok(stream.and_then(|stream| stream.reader.as_mut()).ok_or(Errno::BrokenPipe)?)
    }

    pub fn flush_all(&self) -> Result {
        self.cx.stdout.flush_blocking(self.cx)?;
        self.outputs.values().filter_map(|stream| stream.writer.as_ref()).try_for_each(|it| it.flush_blocking(self.cx))
    }

    /// Says whether `name` is open for writing.
    pub fn flush(&self, name: &[u8]) -> Result<bool> {
        let writer = self.outputs.get(name).and_then(|stream| stream.writer.as_ref());
        let writer = writer.or((name == b"/dev/stdout").then_some(&self.cx.stdout));
        writer.map_or(Ok(name == b"/dev/stderr"), |writer| writer.flush_blocking(self.cx).map(|()| true))
    }

    pub fn system(&self, command: &[u8]) -> Result<f64> {
        let child = self.spawn(command, None, None)?;
        Ok(exit_code(self.cx.block_on(child.wait())?))
    }

    /// Ends a coprocess's input, and leaves its output open.
    pub fn close_writer(&mut self, name: &[u8]) -> Result<f64> {
        let writer = self.outputs.get_mut(name).and_then(|stream| stream.writer.take());
        writer.map_or(Ok(-1.0), |writer| writer.flush_blocking(self.cx).map(|()| 0.0))
    }

    /// A command's exit code, 0 for a file, or -1 if nothing of that name is open.
    pub fn close(&mut self, name: &[u8]) -> Result<f64> {
        let is_newer = self.outputs.get(name).map(|it| it.birth) > self.inputs.get(name).map(|it| it.birth);
        match if is_newer { self.outputs.remove(name) } else { self.inputs.remove(name) } {
            Some(stream) => {
                if stream.child.is_some() {
                    self.cx.stdout.flush_blocking(self.cx)?;
                }
                self.cx.block_on(finish(stream))?
            }
            None => Ok(if self.flush(name)? { 0.0 } else { -1.0 }),
        }
    }

    pub async fn close_all(&mut self) -> Result {
        let mut streams: Vec<Stream> = self.outputs.drain().chain(self.inputs.drain()).map(|(_, it)| it).collect();
        streams.sort_by_key(|stream| stream.birth);
        // gawk writes what it holds for standard output only after these commands have ended.
        let held = std::mem::take(&mut *self.cx.stdout.buffer());
        let mut result = Ok(());
        while let Some(stream) = streams.pop() {
            result = result.and(finish(stream).await.map(drop));
        }
        self.cx.stdout.push(held);
        result
    }
}

async fn finish(Stream { writer, reader, child, .. }: Stream) -> Result<f64> {
    drop(reader);
    if let Some(writer) = writer {
        writer.flush().await?;
    }
    Ok(match child {
        Some(child) => exit_code(child.wait().await),
        None => 0.0,
    })
}
