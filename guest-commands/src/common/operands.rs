//! Opening, checking and naming operands, in the words of coreutils.

use guest_toolkit::prelude::*;

use super::number;

/// Quotes an argument that is not a file name.
pub fn curly(text: &[u8]) -> String {
    let escape = |character: char| {
        if character == '\\' || character.is_control() {
            character.escape_default().to_string()
        } else {
            character.into()
        }
    };
    format!("‘{}’", text.chars().map(escape).collect::<String>())
}

/// Fails if there are more than `most` operands.
pub fn at_most(operands: &[BString], most: usize) -> Result {
    operands.get(most).map_or(Ok(()), |extra| Err(Error::Usage(format!("extra operand {}", curly(extra)))))
}

pub fn exactly_two(operands: &[BString]) -> Result<[&BString; 2]> {
    at_most(operands, 2)?;
    match operands {
        [first, second] => Ok([first, second]),
        [only] => Err(Error::Usage(format!("missing operand after {}", curly(only)))),
        _ => Err(Error::usage("missing operand")),
    }
}

/// A count of at least 1. `what` completes the message `invalid ...`.
pub fn positive(text: &[u8], what: &str) -> Result<usize> {
    Ok(number::whole(text)
        .filter(|&count| count > 0)
        .map(number::clamp)
        .ok_or_else(|| format!("invalid {what}: {}", curly(text)))?)
}

/// Opens an input; errors are `NAME: reason`.
pub fn open(cx: &Context, name: &[u8]) -> Result<Reader> {
    cx.reader(name).context(quote_if_needed(name))
}

/// Opens an input; errors are in the longer words of `head` and `split`.
pub fn open_for_reading(cx: &Context, name: &[u8]) -> Result<Reader> {
    match cx.reader(name) {
        Ok(reader) if reader.file().metadata().is_dir() => {
            fail!("error reading {}: {}", quote(name), Errno::IsADirectory)
        }
        opened => opened.context(format_args!("cannot open {} for reading", quote(name))),
    }
}

/// Where a command's output goes. A file keeps its old content until [`Output::finish`], so it may be an input too.
pub struct Output {
    writer: Writer,
    replacement: Option<Replacement>,
}

impl std::ops::Deref for Output {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl From<File> for Output {
    fn from(file: File) -> Self {
        Output { writer: Writer::new(file), replacement: None }
    }
}

impl From<Replacement> for Output {
    fn from(replacement: Replacement) -> Self {
        Output { writer: Writer::new(replacement.file().clone()), replacement: Some(replacement) }
    }
}

impl Output {
    pub async fn finish(self) -> Result {
        self.writer.flush().await?;
        self.replacement.map_or(Ok(()), Replacement::commit).context("write error")
    }
}

/// Sends the command's output to a file, unless there is none or it is `-`.
pub fn output(cx: &Context, name: Option<&BString>) -> Result<Output> {
    let Some(name) = name.filter(|name| *name != "-") else { return Ok(cx.stdout.file()?.clone().into()) };
    Ok(Replacement::of_content(cx, name).context(quote_if_needed(name))?.into())
}

/// The names in a file, each ended by a NUL, as `--files0-from` gives them.
pub async fn names_from(cx: &Context, list: &[u8]) -> Result<Vec<BString>> {
    Ok(super::lines::split(&open_for_reading(cx, list)?.read_to_end().await?, 0).map(BString::from).collect())
}

/// Asks on standard error, and reads the answer from standard input.
pub async fn confirm(cx: &Context, question: String) -> bool {
    cx.write_stderr(format!("{}: {question}? ", cx.name()));
    let (Ok(stdin), mut answer) = (cx.file(0), Vec::new()) else { return false };
    stdin.read_until(b'\n', &mut answer, 4096).await.is_ok() && matches!(answer.first(), Some(b'y' | b'Y'))
}
