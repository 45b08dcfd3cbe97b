//! Applies find's expression to one file after another.
use guest_toolkit::prelude::*;

use super::parse::{Follow, Instruction, Launch, Layout, Plan, Test};
use super::printf;
use crate::common::operands::{confirm, curly};
use crate::common::walk::Entry;
use crate::search::xargs::MAX_COMMAND_SIZE;

/// The names gathered for one `-exec ... {} +`.
#[derive(Clone, Default)]
struct Batch {
    directory: Option<Vec<u8>>,
    names: Vec<Vec<u8>>,
    size: usize,
}

pub struct Evaluator<'a> {
    cx: &'a Context,
    plan: &'a Plan<'a>,
    /// One for each instruction.
    batches: Vec<Batch>,
    pub has_quit: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: &'a Context, plan: &'a Plan<'a>) -> Self {
        Evaluator { cx, plan, batches: vec![Batch::default(); plan.instructions.len()], has_quit: false }
    }

    /// Says whether the entry is to be pruned.
    pub async fn visit(&mut self, root: &[u8], entry: &Entry) -> Result<bool> {
        let (mut truth, mut is_pruned, mut next) = (true, false, 0);
        while let Some(instruction) = self.plan.instructions.get(next).filter(|_| entry.depth >= self.plan.min_depth) {
            next += 1;
            match instruction {
                Instruction::Test(test) => truth = self.test(test, entry)?,
                Instruction::Not => truth = !truth,
                Instruction::Jump(settled, target) if *settled == truth => next = *target,
                Instruction::Jump(..) => {}
                Instruction::Print(layout, output) => {
                    let writer = output.map_or(&self.cx.stdout, |output| &self.plan.outputs[output].1);
                    match layout {
                        Layout::Terminated(byte) => writer.buffer().extend(entry.path.iter().chain([byte])),
                        Layout::Format(format) => writer.push(printf::format(self.cx, format, root, entry)?),
                        Layout::Long => writer.push(printf::long_listing(self.cx, entry)?),
                    }
                    truth = writer.drain().await.map(|()| true)?;
                }
                Instruction::Run(launch) => truth = self.launch(launch, next - 1, entry).await?,
                Instruction::Delete => truth = self.delete(entry),
                Instruction::Prune => (truth, is_pruned) = (true, true),
                Instruction::Quit => (self.has_quit, next) = (true, usize::MAX),
            }
        }
        Ok(is_pruned)
    }

    fn test(&self, test: &Test, Entry { path, metadata, .. }: &Entry) -> Result<bool> {
        Ok(match test {
            Test::Constant(truth) => *truth,
            Test::Name(pattern) => pattern.matches(path::basename(path)),
            Test::Path(pattern) => pattern.matches(path),
            Test::LinkTarget(pattern) => metadata.is_symlink() && pattern.matches(&self.cx.read_link(path)?),
            Test::Regex(regex) => regex.is_match(path).context(curly(path))?,
            Test::Type(letters, false) => letters.contains(&printf::type_letter(metadata)),
            Test::Type(letters, true) => {
                let other_view =
                    if self.plan.follow == Follow::Always { self.cx.lstat(path) } else { self.cx.stat(path) };
                letters.contains(&printf::type_letter(other_view.as_ref().unwrap_or(metadata)))
            }
            Test::Count { measure, unit, ordering, number } => {
                measure(metadata).div_ceil(*unit).cmp(number) == *ordering
            }
            Test::Time(time, after, until) => *after < time(metadata) && time(metadata) <= *until,
            Test::Mode { mask, bits } => metadata.mode & mask == *bits,
            Test::AnyMode(bits) => metadata.mode & bits != 0,
            Test::Access(access) => self.cx.stat(path).is_ok_and(|target| target.allows(*access)),
            Test::Empty if metadata.is_dir() => self.cx.read_dir(path).is_ok_and(|entries| entries.is_empty()),
            Test::Empty => metadata.is_file() && metadata.size == 0,
        })
    }

    fn delete(&self, Entry { path, metadata, .. }: &Entry) -> bool {
        let remove = || if metadata.is_dir() { self.cx.rmdir(path) } else { self.cx.unlink(path) };
        path == b"." || self.cx.or_report(remove().context(format!("cannot delete {}", curly(path)))).is_some()
    }

    async fn launch(&mut self, launch: &Launch<'_>, instruction: usize, entry: &Entry) -> Result<bool> {
        let directory = launch.in_directory.then(|| path::dirname(&entry.path).to_vec());
        let name = if launch.in_directory { [b"./", path::basename(&entry.path)].concat() } else { entry.path.clone() };
        if !launch.is_batched {
            if launch.asks && !confirm(self.cx, format!("< {} ... {} > ", launch.words[0], name.as_bstr())).await {
                return Ok(false);
            }
            return self.run(launch.words.iter().map(|word| word.replace("{}", &name)).collect(), directory).await;
        }
        let batch = &self.batches[instruction];
        if batch.directory != directory || batch.size + name.len() >= MAX_COMMAND_SIZE {
            self.run_batch(launch, instruction).await?;
        }
        let batch = &mut self.batches[instruction];
        (batch.directory, batch.size) = (directory, batch.size + name.len() + 1);
        batch.names.push(name);
        Ok(true)
    }

    async fn run_batch(&mut self, launch: &Launch<'_>, instruction: usize) -> Result {
        let Batch { directory, names, .. } = std::mem::take(&mut self.batches[instruction]);
        let words = launch.words.iter().map(|word| word.to_vec());
        if !names.is_empty() && !self.run(words.chain(names).collect(), directory).await? {
            self.cx.set_status(1);
        }
        Ok(())
    }

    async fn run(&self, words: Vec<Vec<u8>>, directory: Option<Vec<u8>>) -> Result<bool> {
        self.cx.stdout.flush().await?;
        let (child, program) = (self.cx.fork()?, curly(&words[0]));
        directory.map(|directory| child.chdir(&directory).context(curly(&directory))).transpose()?;
        let start = crate::common::launch::start_of(&words);
        if let Err(errno) = child.start_program(words) {
            self.cx.warn(format!("{program}: {}", crate::common::launch::reason(self.cx, &start, errno)));
            return Ok(false);
        }
        Ok(child.wait().await.status() == 0)
    }

    pub async fn finish(&mut self) -> Result {
        for (position, instruction) in self.plan.instructions.iter().enumerate() {
            if let Instruction::Run(launch) = instruction {
                self.run_batch(launch, position).await?;
            }
        }
        for (_, writer) in &self.plan.outputs {
            writer.flush().await?;
        }
        Ok(())
    }
}
