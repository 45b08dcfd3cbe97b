//! The command line of `sed`.

use guest_toolkit::prelude::*;

use crate::parse::{self, Source};
use crate::run::{Editor, Settings};
use guest_regex::Syntax;

/// Edit each line of the FILEs with a script.
///
/// All of GNU sed's commands, addresses and escapes work.
#[derive(Args)]
#[command(synopsis = "[OPTION]... SCRIPT [FILE]...")]
pub struct Sed {
    /// Print only what the script prints.
    #[flag(short = 'n', long, long = "silent")]
    quiet: bool,
    /// Add SCRIPT to the script.
    #[flag(short = 'e', long, value = "SCRIPT")]
    expression: Vec<Placed<BString>>,
    /// Add the contents of FILE to the script.
    #[flag(short = 'f', long, value = "FILE")]
    file: Vec<Placed<BString>>,
    /// Use extended regular expressions.
    #[flag(short = 'E', short = 'r', long)]
    regexp_extended: bool,
    /// Replace each FILE by its result. With SUFFIX, keep the original under that ending.
    #[flag(short = 'i', long, value = "SUFFIX", implicit = "")]
    in_place: Option<BString>,
    /// With -i, edit the file that a link points to.
    #[flag(long)]
    follow_symlinks: bool,
    /// Give each FILE its own line numbers and last line.
    #[flag(short = 's', long)]
    separate: bool,
    /// Lines end with NUL.
    #[flag(short = 'z', long, long = "zero-terminated")]
    null_data: bool,
    /// Wrap the output of `l` at N columns.
    #[flag(short = 'l', long, value = "N", default = 70)]
    line_length: usize,
    /// Take no more input than is needed, even from a pipe.
    #[flag(short = 'u', long)]
    unbuffered: bool,
    /// Refuse the commands e, r and w.
    #[flag(long)]
    sandbox: bool,
    /// Refuse the escapes that are GNU's own, such as `\+` and `\U`.
    #[flag(long)]
    posix: bool,
    #[operands(value = "FILE")]
    operands: Vec<BString>,
}

impl Command for Sed {
    async fn run(mut self, cx: &Context) -> Result {
        let sources = self.sources(cx).await?;
        let syntax = if self.regexp_extended { Syntax::Extended } else { Syntax::Basic };
        let options = parse::Options { syntax, bytes: cx.is_c_locale(), sandbox: self.sandbox, posix: self.posix };
        let script = parse::parse(&sources, options).map_err(|error| Error::Status(error.status, error.message))?;
        if self.operands.is_empty() {
            if self.in_place.is_some() {
                return Err(Error::Status(4, "no input files".into()));
            }
            self.operands.push("-".into());
        }
        let settings = Settings {
            quiet: self.quiet || script.quiet,
            terminator: if self.null_data { 0 } else { b'\n' },
            separate: self.separate || self.in_place.is_some(),
            in_place: self.in_place,
            follow_symlinks: self.follow_symlinks,
            line_length: self.line_length,
            unbuffered: self.unbuffered,
        };
        let result = async { Editor::new(cx, &script, &settings, &self.operands)?.run().await }.await;
        result.map_err(|error| if let Error::Message(message) = error { Error::Status(4, message) } else { error })
    }
}

impl Sed {
    async fn sources(&mut self, cx: &Context) -> Result<Vec<Source>> {
        let expression = |text: &BString| Source { text: text.to_vec(), file_name: None };
        let mut sources: Vec<_> = self.expression.iter().map(|given| (given.mark, expression(&given.value))).collect();
        for Placed { mark, value: name } in &self.file {
            let mut input =
                cx.reader(name).map_err(|errno| Error::Status(4, format!("couldn't open file {name}: {errno}")))?;
            sources.push((*mark, Source { text: input.read_to_end().await?, file_name: Some(name.to_string()) }));
        }
        if sources.is_empty() {
            if self.operands.is_empty() {
                return Err(Error::usage("no script specified"));
            }
            return Ok(vec![expression(&self.operands.remove(0))]);
        }
        sources.sort_by_key(|(mark, _)| *mark);
        Ok(sources.into_iter().map(|(_, source)| source).collect())
    }
}
