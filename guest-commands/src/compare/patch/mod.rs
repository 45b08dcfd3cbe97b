//! `patch`. With no terminal to ask, every question gets its default answer.
mod apply;
mod parse;

use apply::Editor;
use guest_toolkit::prelude::*;

use crate::common::operands;
use parse::{FilePatch, Hunk};

use crate::common::resolve::{self, Existing};
use crate::files::placement::Backups;

/// Apply a diff to the files that it names, or to FILE.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [FILE [PATCH]]", failure = 2)]
pub struct Patch {
    /// Drop NUM leading directories from each name; by default, all of them.
    #[flag(short = 'p', long, value = "NUM")]
    strip: Option<usize>,
    /// Read the diff from FILE.
    #[flag(short = 'i', long, value = "FILE")]
    input: Option<BString>,
    /// Write the result to FILE; `-` is standard output.
    #[flag(short = 'o', long, value = "FILE")]
    output: Option<BString>,
    /// Save failed hunks in FILE; `-` drops them.
    #[flag(short = 'r', long, value = "FILE")]
    reject_file: Option<BString>,
    /// Change to DIR first.
    #[flag(short = 'd', long, value = "DIR")]
    directory: Option<BString>,
    /// Undo the diff.
    #[flag(short = 'R', long)]
    reverse: bool,
    /// Skip a diff that seems to be applied already.
    #[flag(short = 'N', long)]
    forward: bool,
    /// Undo a diff that seems to be applied already.
    #[flag(short = 't', long)]
    batch: bool,
    /// Never suspect that a diff is applied already.
    #[flag(short = 'f', long)]
    force: bool,
    /// Disregard up to NUM lines of context.
    #[flag(short = 'F', long, value = "NUM", default = 2)]
    fuzz: usize,
    /// Let any white space match any other.
    #[flag(short = 'l', long)]
    ignore_whitespace: bool,
    /// Keep each original.
    #[flag(short = 'b', long)]
    backup: bool,
    /// Keep the original if the diff does not fit exactly, as is the default.
    #[flag(long)]
    _backup_if_mismatch: bool,
    /// Do not.
    #[flag(long)]
    no_backup_if_mismatch: bool,
    /// End the names of backups with SUFFIX, not .orig.
    #[flag(short = 'z', long, value = "SUFFIX")]
    suffix: Option<BString>,
    /// Start them with PREFIX.
    #[flag(short = 'B', long, value = "PREFIX")]
    prefix: Option<BString>,
    /// Start their last components with PREFIX.
    #[flag(short = 'Y', long, value = "PREFIX")]
    basename_prefix: Option<BString>,
    /// Name them by METHOD: simple, numbered or existing.
    #[flag(short = 'V', long, value = "METHOD")]
    version_control: Option<BString>,
    /// Only 0: files are never fetched from version control.
    #[flag(short = 'g', long, value = "NUM")]
    get: usize,
    /// Only `unified` is written.
    #[flag(long, value = "FORMAT")]
    reject_format: Option<String>,
    /// Remove files that end up empty.
    #[flag(short = 'E', long)]
    remove_empty_files: bool,
    /// Report only failures.
    #[flag(short = 's', long, long = "quiet")]
    silent: bool,
    /// Report every hunk.
    #[flag(long)]
    verbose: bool,
    /// Change nothing.
    #[flag(long)]
    dry_run: bool,
    /// Keep the carriage returns of a diff whose own lines end in them.
    #[flag(long)]
    binary: bool,
    /// Name the diff's format, which is recognised anyway.
    #[flag(short = 'u', short = 'c', short = 'n', long = "unified", long = "context", long = "normal")]
    _format: bool,
    #[operands(value = "FILE")]
    operands: Vec<BString>,
}

/// What became of one file's hunks.
#[derive(Default)]
struct Outcome {
    text: Vec<u8>,
    rejects: Vec<u8>,
    failures: usize,
    is_skipped: bool,
    is_inexact: bool,
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Command for Patch {
    async fn run(self, cx: &Context) -> Result {
        if self.get != 0 || self.reject_format.as_ref().is_some_and(|format| format != "unified") {
            return Err(Error::usage("only --get=0 and --reject-format=unified are supported"));
        }
        if let Some(directory) = &self.directory {
            cx.chdir(directory).context(format!("**** Can't change to directory {directory} "))?;
        }
        let source = self.input.as_ref().or(self.operands.get(1)).cloned().unwrap_or("-".into());
        let mut text =
            cx.reader(&source).context(format!("**** Can't open patch file {source} "))?.read_to_end().await?;
        if !self.binary && text.lines_with_terminator().any(|line| line.starts_with(b"+++ ") && line.ends_with(b"\r\n"))
        {
            self.say(cx, "(Stripping trailing CRs from patch; use --binary to disable.)\n");
            text = text.replace("\r\n", "\n");
        }
        let patches = parse::parse(&text);
        if patches.is_empty() && !text.is_empty() {
            fail!("**** Only garbage was found in the patch input.");
        }
        let output = self.output.as_ref().filter(|_| !self.dry_run);
        let output = output.map(|name| operands::output(cx, Some(name))).transpose()?;
        let has_trailing_text = patches.last().is_some_and(|last| last.has_trailing_text);
        for (position, mut patch) in patches.into_iter().enumerate() {
            if self.verbose {
                let opening = if position == 0 { "Looks" } else { "The next patch looks" };
                let format = if patch.hunks.is_empty() { "unified" } else { patch.format };
                self.say(cx, &format!("Hmm...  {opening} like a {format} diff to me...\n{}", quote_preamble(&patch)));
            }
            if self.reverse {
                patch.reverse();
            }
            self.patch_file(cx, &mut patch, output.as_deref()).await?;
            patch.problem.map_or(Ok(()), Err)?;
        }
        if let Some(output) = output {
            output.finish().await?;
        }
        if self.verbose {
            self.say(cx, if has_trailing_text { "Hmm...  Ignoring the trailing garbage.\ndone\n" } else { "done\n" });
        }
        Ok(())
    }
}

fn quote_preamble(patch: &FilePatch) -> String {
    let (rule, text) =
        ("-".repeat(26), patch.preamble.iter().map(|line| format!("|{}", line.as_bstr())).collect::<String>());
    if text.is_empty() { text } else { format!("The text leading up to this was:\n{rule}\n{text}{rule}\n") }
}

impl Patch {
    fn complain(&self, cx: &Context, message: &str) {
        if self.output.as_ref().is_some_and(|name| name == "-") {
            cx.write_stderr(message)
        } else {
            cx.stdout.push(message)
        }
    }

    fn say(&self, cx: &Context, message: &str) {
        if !self.silent {
            self.complain(cx, message);
        }
    }

    fn stripped<'n>(&self, name: &'n [u8]) -> Option<&'n [u8]> {
        let Some(count) = self.strip else { return Some(path::basename(name)) };
        (0..count).try_fold(name, |rest, _| Some(rest.split_once_str("/")?.1.trim_start_with(|it| it == '/')))
    }

    /// A name from the diff, unless it leads out of the working directory.
    fn local_name(&self, cx: &Context, name: &[u8]) -> Option<Vec<u8>> {
        let stripped = self.stripped(name)?;
        let is_inside =
            resolve::canonical(cx, stripped, Existing::None).is_ok_and(|it| resolve::is_within(&it, &cx.cwd()));
        if !is_inside || stripped.starts_with(b"/") || stripped.split_str("/").any(|part| part == b"..") {
            self.complain(cx, &format!("Ignoring potentially dangerous file name {}\n", quote_if_needed(stripped)));
            return None;
        }
        Some(stripped.into())
    }

    /// The file to read and the file to write.
    fn choose_files(&self, cx: &Context, patch: &FilePatch) -> Option<(Vec<u8>, Vec<u8>)> {
        if let Some(operand) = self.operands.first() {
            return Some((operand.to_vec(), operand.to_vec()));
        }
        let names: Vec<Vec<u8>> = patch.names.iter().flatten().filter_map(|name| self.local_name(cx, name)).collect();
        if let ([old, new], true) = (&names[..], patch.is_rename || patch.is_copy) {
            return cx.lstat(old).is_ok().then(|| (old.clone(), new.clone()));
        }
        let simplicity = |name: &&Vec<u8>| (name.split_str("/").count(), path::basename(name).len());
        let creates = patch.is_absent[0]
            || patch.hunks.first().is_some_and(|it| it.starts[0] == 0 && it.side(0).next().is_none());
        let existing = names.iter().filter(|name| cx.lstat(name).is_ok()).min_by_key(simplicity);
        existing.or(names.last().filter(|_| creates || patch.is_absent[1])).map(|name| (name.clone(), name.clone()))
    }

    fn skip(&self, cx: &Context, patch: &FilePatch, reason: &str) {
        self.complain(
            cx,
            &format!("{reason}\n{0} out of {1} ignored\n", patch.hunks.len(), plural(patch.hunks.len(), "hunk")),
        );
        cx.set_status(1);
    }

    fn report_missing_file(&self, cx: &Context, patch: &FilePatch) {
        let hint = if self.strip.is_some() { "used the wrong" } else { "should have used the" };
        self.say(
            cx,
            &format!(
                "can't find file to patch at input line {}\nPerhaps you {hint} -p or --strip option?\n",
                patch.line_number
            ),
        );
        if !self.verbose {
            self.complain(cx, &quote_preamble(patch));
        }
        let unattended = self.force || self.batch;
        self.skip(
            cx,
            patch,
            if unattended {
                "No file to patch.  Skipping patch."
            } else {
                "File to patch: \nSkip this patch? [y] \nSkipping patch."
            },
        );
    }

    /// The answer when a diff seems to be applied already, and whether that is to undo it.
    fn second_thoughts(&self) -> (&'static str, bool) {
        match (self.forward, self.batch, self.reverse) {
            (true, ..) => ("Skipping patch.", false),
            (_, true, false) => ("Assuming -R.", true),
            (_, true, true) => ("Ignoring -R.", true),
            (.., false) => ("Assume -R? [n] \nApply anyway? [n] \nSkipping patch.", false),
            (.., true) => ("Ignore -R? [n] \nApply anyway? [n] \nSkipping patch.", false),
        }
    }

    async fn patch_file(&self, cx: &Context, patch: &mut FilePatch<'_>, output: Option<&Writer>) -> Result {
        let Some((source, target)) = self.choose_files(cx, patch) else {
            self.report_missing_file(cx, patch);
            return Ok(());
        };
        let (existing, shown) = (cx.lstat(&source).ok(), quote_if_needed(&target));
        if patch.is_binary
            || existing.is_some_and(|it| !it.is_file())
            || patch.modes.iter().flatten().any(|mode| mode >> 12 != 8)
        {
            self.skip(cx, patch, &format!("File {shown} is binary or not a regular file -- refusing to patch"));
            return Ok(());
        }
        let original = if existing.is_some() { cx.read_file(&source).await.context(&shown)? } else { Vec::new() };
        let conflict = match patch.is_absent {
            [true, _] if !original.is_empty() => Some(("create", "already exists")),
            [_, true] if existing.is_none() => Some(("delete", "does not exist")),
            _ => None,
        };
        if let Some((verb, state)) = conflict.filter(|_| !self.force) {
            let (answer, undoes) = self.second_thoughts();
            let message = format!("The next patch would {verb} the file {shown},\nwhich {state}!  {answer}");
            if !undoes {
                self.skip(cx, patch, &message);
                return Ok(());
            }
            self.complain(cx, &(message + "\n"));
            patch.reverse();
        }
        let destination = self.output.as_ref().map_or(&target[..], |name| name);
        let how = if patch.is_rename {
            "renamed"
        } else if patch.is_copy {
            "copied"
        } else {
            "read"
        };
        let origin =
            if destination == source { String::new() } else { format!(" ({how} from {})", quote_if_needed(&source)) };
        self.say(
            cx,
            &format!(
                "{} file {}{origin}\n",
                if self.dry_run { "checking" } else { "patching" },
                quote_if_needed(destination)
            ),
        );
        patch.problem.take().map_or(Ok(()), Err)?;
        let outcome = self.apply_hunks(cx, patch, &original).await;
        if let Some(output) = output.filter(|_| !outcome.is_skipped) {
            output.write_all(&outcome.text).await.and(output.flush().await)?;
        } else if !self.dry_run && !outcome.is_skipped {
            let mode = patch.modes[1].or(existing.map(|it| it.mode)).unwrap_or(0o666 & !cx.umask());
            self.save(cx, patch, (&source, &target), (&original, mode), &outcome)
                .await
                .context(format!("**** Can't write {shown} "))?;
        }
        if outcome.failures > 0 { self.report_rejects(cx, patch, destination, &outcome).await } else { Ok(()) }
    }

    async fn apply_hunks(&self, cx: &Context, patch: &mut FilePatch<'_>, original: &[u8]) -> Outcome {
        let (mut editor, mut outcome) = (Editor::new(original, self.ignore_whitespace), Outcome::default());
        let fuzzes = 0..=self.fuzz.min(100);
        let best_fit =
            |editor: &Editor, hunk: &Hunk| fuzzes.clone().find_map(|fuzz| Some((fuzz, editor.locate(hunk, fuzz)?)));
        if let Some(first) = patch.hunks.first().filter(|_| !self.force) {
            let mut reversed = first.clone();
            reversed.reverse();
            let fuzz_needed = |hunk| best_fit(&editor, hunk).map_or(usize::MAX, |(fuzz, _)| fuzz);
            if fuzz_needed(&reversed) < fuzz_needed(first) {
                let (answer, undoes) = self.second_thoughts();
                let kind = if self.reverse { "Unreversed" } else { "Reversed (or previously applied)" };
                self.complain(cx, &format!("{kind} patch detected!  {answer}\n"));
                (outcome.is_skipped, outcome.is_inexact) = (!undoes, true);
                if undoes {
                    patch.reverse();
                }
            }
        }
        for (hunk, number) in patch.hunks.iter().zip(1..) {
            cx.tick(editor.line_count() as u32 / 8 + 1).await;
            let Some((fuzz, start)) = best_fit(&editor, hunk).filter(|_| !outcome.is_skipped) else {
                if !outcome.is_skipped {
                    let endings_differ =
                        hunk.side(0).next().is_some_and(|line| line.ends_with(b"\r\n") != editor.has_crlf());
                    let remark = if endings_differ { " (different line endings)" } else { "" };
                    self.say(
                        cx,
                        &format!("Hunk #{number} FAILED at {}{remark}.\n", hunk.starts[0] as isize + editor.growth + 1),
                    );
                }
                (outcome.failures, outcome.is_inexact) = (outcome.failures + 1, true);
                write_reject(hunk, editor.growth, &mut outcome.rejects);
                continue;
            };
            let line = start as isize + editor.growth + 1;
            editor.apply(hunk, start);
            let fuzz = if fuzz == 0 { String::new() } else { format!(" with fuzz {fuzz}") };
            let offset = match editor.offset {
                0 => String::new(),
                1 => " (offset 1 line)".into(),
                lines => format!(" (offset {lines} lines)"),
            };
            let is_inexact = !fuzz.is_empty() || !offset.is_empty();
            outcome.is_inexact |= is_inexact;
            if is_inexact || self.verbose {
                self.say(cx, &format!("Hunk #{number} succeeded at {line}{fuzz}{offset}.\n"));
            }
        }
        Outcome { text: editor.finish(), ..outcome }
    }

    fn backup_name(&self, cx: &Context, target: &[u8]) -> Result<Vec<u8>> {
        let parts = [&self.prefix, &self.basename_prefix, &self.suffix];
        if parts.iter().all(|part| part.is_none()) {
            let backups = Backups::new(cx, true, &self.version_control, &Some(".orig".into()))?;
            return Ok(backups.map_or([target, b".orig"].concat(), |backups| backups.name_for(cx, target)));
        }
        let [prefix, inner_prefix, suffix] = parts.map(|part| part.as_ref().map_or(&[][..], |part| part));
        let (directory, name) = target.split_at(target.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        Ok([prefix, directory, inner_prefix, name, suffix].concat())
    }

    async fn save(
        &self,
        cx: &Context,
        patch: &FilePatch<'_>,
        (source, target): (&[u8], &[u8]),
        (original, mode): (&[u8], u32),
        outcome: &Outcome,
    ) -> Result {
        if self.backup || (outcome.is_inexact && !self.no_backup_if_mismatch) {
            replace_file(cx, &self.backup_name(cx, target)?, original, mode).await?;
        }
        let is_removed = outcome.text.is_empty() && (patch.is_absent[1] || self.remove_empty_files);
        if !is_removed {
            replace_file(cx, target, &outcome.text, mode).await?;
        }
        if is_removed || (patch.is_rename && source != target) {
            cx.unlink(source)?;
            let mut parent = path::dirname(source);
            while parent != b"." && cx.rmdir(parent).is_ok() {
                parent = path::dirname(parent);
            }
        }
        Ok(())
    }

    async fn report_rejects(&self, cx: &Context, patch: &FilePatch<'_>, target: &[u8], outcome: &Outcome) -> Result {
        cx.set_status(1);
        let verdict = if outcome.is_skipped { "ignored" } else { "FAILED" };
        let mut message = format!("{} out of {} {verdict}", outcome.failures, plural(patch.hunks.len(), "hunk"));
        let name = self.reject_file.clone().unwrap_or_else(|| [target, b".rej"].concat().into());
        if !self.dry_run && name != "-" {
            message += &format!(" -- saving rejects to file {}", quote_if_needed(&name));
            let [old, new] = [0, 1].map(|side| {
                let name = patch.names[side].as_ref().and_then(|name| self.stripped(name)).unwrap_or(b"/dev/null");
                [name, if patch.dates[side].is_empty() { b"" } else { b"\t" }, &patch.dates[side]].concat()
            });
            let text = [&b"--- "[..], &old, b"\n+++ ", &new, b"\n", &outcome.rejects].concat();
            match self.reject_file {
                Some(_) => cx.replace_file(&name, &text).await,
                None => replace_file(cx, &name, &text, 0o666 & !cx.umask()).await,
            }
            .context(&name)?;
        }
        self.complain(cx, &(message + "\n"));
        Ok(())
    }
}

/// A link at `name` is not followed.
async fn replace_file(cx: &Context, name: &[u8], text: &[u8], mode: u32) -> Result<(), Errno> {
    cx.mkdir_all(path::dirname(name))?;
    Replacement::of_name(cx, name, mode & 0o7777)?.commit_with(text).await
}

fn write_reject(hunk: &Hunk, growth: isize, out: &mut Vec<u8>) {
    let [old, new] = [0, 1].map(|side| match (hunk.starts[side] as isize + growth, hunk.side(side).count()) {
        (start, 0) => format!("{start},0"),
        (start, 1) => (start + 1).to_string(),
        (start, count) => format!("{},{count}", start + 1),
    });
    out.push_str(format!("@@ -{old} +{new} @@"));
    out.extend(hunk.heading.iter().chain(b"\n"));
    for (mark, line) in &hunk.lines {
        out.push(*mark);
        out.push_str(line);
        out.push_str(if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" });
    }
}
