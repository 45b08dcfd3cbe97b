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

    pub async fn spawn(&self, command: &[u8], input: Option<File>, output: Option<File>) -> Result<Process> {
        self.flush_all().await?;
        let child = self.cx.fork()?;
        input.map(|file| child.set_file(0, file)).transpose()?;
        output.map(|file| child.set_file(1, file)).transpose()?;
        child.start(child.exec_file(b"/bin/sh", vec![b"sh".into(), b"-c".into(), command.into()])?);
        Ok(child)
    }

    async fn open(&mut self, kind: Redirection, name: &[u8], is_output: bool) -> Result<Stream> {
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
                stream.child = Some(self.spawn(name, child_input, child_output).await?);
                (stream.writer, stream.reader) = (to_child.map(Writer::new), from_child.map(RecordReader::new));
            }
        }
        Ok(stream)
    }

    /// The writer of this name, if it needs no opening.
    pub fn open_writer(&self, kind: Redirection, name: &[u8]) -> Option<&Writer> {
        if matches!(kind, Redirection::File | Redirection::Append) && matches!(name, b"/dev/stdout" | b"-") {
            return Some(&self.cx.stdout);
        }
        self.outputs.get(name)?.writer.as_ref()
    }

    pub async fn writer(&mut self, kind: Redirection, name: &[u8]) -> Result<&Writer> {
        if self.open_writer(kind, name).is_none() && !self.outputs.contains_key(name) {
            let stream = self.open(kind, name, true).await?;
            self.outputs.insert(name.into(), stream);
        }
        Ok(self.open_writer(kind, name).ok_or(Errno::BrokenPipe)?)
    }

    pub async fn reader(&mut self, kind: Redirection, name: &[u8]) -> Result<&mut RecordReader> {
        let stream = if kind == Redirection::Coprocess {
            if !self.flush(name).await? && !self.outputs.contains_key(name) {
                self.writer(kind, name).await?;
            }
            self.outputs.get_mut(name)
        } else {
            if !self.inputs.contains_key(name) {
                let stream = self.open(kind, name, false).await?;
                self.inputs.insert(name.into(), stream);
            }
            self.inputs.get_mut(name)
        };
        Ok(stream.and_then(|stream| stream.reader.as_mut()).ok_or(Errno::BrokenPipe)?)
    }

    pub async fn flush_all(&self) -> Result {
        self.cx.stdout.flush().await?;
        for writer in self.outputs.values().filter_map(|stream| stream.writer.as_ref()) {
            writer.flush().await?;
        }
        Ok(())
    }

    /// Says whether `name` is open for writing.
    pub async fn flush(&self, name: &[u8]) -> Result<bool> {
        let writer = self.outputs.get(name).and_then(|stream| stream.writer.as_ref());
        match writer.or((name == b"/dev/stdout").then_some(&self.cx.stdout)) {
            Some(writer) => writer.flush().await.map(|()| true),
            None => Ok(name == b"/dev/stderr"),
        }
    }

    /// Ends a coprocess's input, and leaves its output open.
    pub async fn close_writer(&mut self, name: &[u8]) -> Result<f64> {
        match self.outputs.get_mut(name).and_then(|stream| stream.writer.take()) {
            Some(writer) => writer.flush().await.map(|()| 0.0),
            None => Ok(-1.0),
        }
    }

    /// A command's exit code, 0 for a file, or -1 if nothing of that name is open.
    pub async fn close(&mut self, name: &[u8]) -> Result<f64> {
        let is_newer = self.outputs.get(name).map(|it| it.birth) > self.inputs.get(name).map(|it| it.birth);
        match if is_newer { self.outputs.remove(name) } else { self.inputs.remove(name) } {
            Some(stream) => {
                if stream.child.is_some() {
                    self.cx.stdout.flush().await?;
                }
                finish(stream).await
            }
            None => Ok(if self.flush(name).await? { 0.0 } else { -1.0 }),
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
