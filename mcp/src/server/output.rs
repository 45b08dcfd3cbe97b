//! Collects a run's output, and cuts it to what a model should be given.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use wardian::text::escape_keeping_letters;
use wardian::{Output, Script};

use super::workspaces::Workspace;
use crate::lock;

const DIRECTORY: &str = "/tmp/output";

#[derive(Clone, Default)]
struct Stream(Arc<Mutex<Vec<u8>>>);

impl Write for Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Standard output and error, across a run's waits for approval. Cloning shares them.
#[derive(Clone, Default)]
pub(super) struct Transcript([Stream; 2]);

impl Transcript {
    pub fn capture(&self, script: Script) -> Script {
        let [stdout, stderr] = self.0.clone();
        script.stdout_to(stdout).stderr_to(stderr)
    }

    /// For a person who is watching.
    pub fn latest_line(&self) -> String {
        let stdout = lock(&self.0[0].0);
        let end = String::from_utf8_lossy(&stdout[stdout.len().saturating_sub(200)..]);
        escape_keeping_letters(end.trim_end().lines().last().unwrap_or("running"))
    }

    /// The output of a run that is not over, and so cannot be given files.
    pub fn so_far(&self, budget: usize) -> String {
        let streams = self.0.each_ref().map(|stream| lock(&stream.0));
        as_whole_lines(show([&streams[0], &streams[1]], budget, |_, _| "the result will say where all of it is".into()))
    }
}

impl Workspace {
    /// The text for a run that is over. What does not fit is saved in the sandbox.
    pub fn conclude(&mut self, output: &Output, budget: usize) -> String {
        let [stdout, mut stderr] = std::mem::take(&mut self.transcript).0.map(|it| std::mem::take(&mut *lock(&it.0)));
        stderr.extend(&output.stderr);
        let (sandbox, number, mut is_saved) = (self.keeper.sandbox(), self.saved_outputs + 1, false);
        let text = show([&stdout, &stderr], budget, |name, data| {
            let path = format!("{DIRECTORY}/{number}.{name}");
            let saved = sandbox.write_file(&path, data).or_else(|_| {
                // Earlier runs' output must not be what fills the sandbox.
                let earlier = sandbox.list_directory(DIRECTORY).unwrap_or_default().into_iter();
                for name in earlier.filter(|name| !name.starts_with(format!("{number}.").as_bytes())) {
                    let _ = sandbox.remove_file([DIRECTORY.as_bytes(), b"/", &name].concat());
                }
                sandbox.write_file(&path, data)
            });
            is_saved = true;
            saved.map_or_else(|error| format!("it could not be saved: {error}"), |()| format!("all of it is in {path}"))
        });
        self.saved_outputs += u64::from(is_saved);
        match output.status {
            0 if text.is_empty() => "[no output]".into(),
            0 => text,
            status => format!("{}[status {status}]", as_whole_lines(text)),
        }
    }
}

fn as_whole_lines(text: String) -> String {
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

/// Each stream may have half of the budget, and whatever the other leaves.
fn show([stdout, stderr]: [&[u8]; 2], budget: usize, mut place: impl FnMut(&str, &[u8]) -> String) -> String {
    let share = |other: &[u8]| budget - other.len().min(budget / 2);
    let text = cut(stdout, share(stderr), || place("stdout", stdout));
    match cut(stderr, share(stdout), || place("stderr", stderr)) {
        none if none.is_empty() => text,
        errors => format!("{}[stderr]\n{errors}", as_whole_lines(text)),
    }
}

/// The start and the end, in whole lines where they are short enough. `place` says where the whole is.
pub(super) fn cut(data: &[u8], budget: usize, place: impl FnOnce() -> String) -> String {
    // Invalid bytes grow as they are replaced, so the text is measured and not the data.
    let start = String::from_utf8_lossy(&data[..data.len().min(budget.saturating_add(4))]);
    if start.len() <= budget {
        return start.into();
    }
    let end = String::from_utf8_lossy(&data[data.len().saturating_sub(budget)..]);
    let (head, tail) = (budget - budget / 4, budget / 4);
    let start = &start[..start.floor_char_boundary(head)];
    let end = &end[end.ceil_char_boundary(end.len().saturating_sub(tail))..];
    let start = start.rfind('\n').filter(|&at| at > head / 2).map_or(start, |at| &start[..at]);
    let end = end.find('\n').filter(|&at| at < tail / 2).map_or(end, |at| &end[at + 1..]);
    format!("{start}\n[... cut from {} bytes; {} ...]\n{end}", data.len(), place())
}

/// As many of the tools' lines as fit, and a count of the rest.
pub(super) fn first_lines(lines: &[String], budget: usize) -> String {
    const MAX_LINE: usize = 1000;
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        let end = line.floor_char_boundary(MAX_LINE.min(budget));
        if text.len() + end > budget {
            return format!("{text}[and {} more; search with other words to see them]", lines.len() - index);
        }
        text += &line[..end];
        text += if end < line.len() { "... [see describe_tool]\n" } else { "\n" };
    }
    text
}
