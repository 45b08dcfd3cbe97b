//! `wardian shell`. Each command is one run, in a sandbox that lasts.

use std::cell::RefCell;
use std::rc::Rc;

use clap::Args;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor};
use wardian::text::escape;
use wardian::{AnySandbox, Sandbox, Script};

use crate::options::EngineOptions;
use crate::run::Place;
use crate::{Result, report};

const COMPLETE_COMMAND: &str = r#"cd /usr/bin; shopt -s nullglob; for name in "$1"* $(declare -F | cut -d' ' -f3); do
    [[ $name == "$1"* ]] && echo "$name "; done"#;
const COMPLETE_PATH: &str = r#"shopt -s nullglob; for path in "$1"*; do
    if [[ -d $path ]]; then printf '%q/\n' "$path"; else printf '%q \n' "$path"; fi; done"#;

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    place: Place,
}

#[derive(Clone)]
struct Workplace(Rc<RefCell<AnySandbox>>);

impl Workplace {
    /// What `script` prints in a copy of the sandbox, so that asking changes nothing, not even `$?`.
    fn query(&self, script: &str, argument: &str) -> String {
        let output =
            self.0.borrow_mut().sandbox().fork().and_then(|mut copy| copy.run(Script::sh(script).args([argument])));
        output.map(|output| output.stdout_text().into()).unwrap_or_default()
    }
}

impl Completer for Workplace {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].rfind(|c: char| " \t;|&(<>=".contains(c)).map_or(0, |index| index + 1);
        let (before, word) = (line[..start].trim_end(), &line[start..cursor]);
        let is_command = (before.is_empty() || before.ends_with([';', '|', '&', '('])) && !word.contains('/');
        let found = self.query(if is_command { COMPLETE_COMMAND } else { COMPLETE_PATH }, word);
        Ok((start, found.lines().filter(|name| !name.contains(char::is_control)).map(String::from).collect()))
    }
}

impl rustyline::Helper for Workplace {}
impl rustyline::highlight::Highlighter for Workplace {}
impl rustyline::validate::Validator for Workplace {}
impl rustyline::hint::Hinter for Workplace {
    type Hint = String;
}

/// Whether more lines could finish `text`. The shell is asked, since nothing on the host parses scripts.
fn is_unfinished(parser: &mut Sandbox, text: &str) -> Result<bool> {
    let backslashes = text.trim_end_matches('\n').chars().rev().take_while(|&c| c == '\\').count();
    let complaint = parser.run(Script::sh("bash -O extglob -n").stdin(text))?.stderr_text().into_owned();
    Ok(backslashes % 2 == 1
        || ["unexpected end of file", "unexpected EOF", "delimited by end-of-file"]
            .iter()
            .any(|sign| complaint.contains(sign)))
}

impl Shell {
    pub fn execute(self) -> Result {
        let workplace = Workplace(Rc::new(RefCell::new(self.place.open()?)));
        let status = Self::converse(&workplace);
        let kept = self.place.keeper().keep(&mut workplace.0.borrow_mut(), "shell");
        kept.and(status)
    }

    fn converse(workplace: &Workplace) -> Result {
        let mut parser = Sandbox::builder().engine(&EngineOptions::default().build()?).build()?;
        let mut editor: Editor<_, DefaultHistory> =
            Editor::with_config(Config::builder().completion_type(CompletionType::List).build())?;
        editor.set_helper(Some(workplace.clone()));
        let (mut text, mut status) = (String::new(), 0);
        loop {
            let prompt = if text.is_empty() {
                format!("wardian:{}$ ", escape(workplace.query("builtin pwd", "").trim_end()))
            } else {
                "> ".into()
            };
            match editor.readline(&prompt) {
                Ok(line) => text += &(line + "\n"),
                Err(ReadlineError::Interrupted) => text.clear(),
                Err(ReadlineError::Eof) if text.is_empty() => return Ok(status),
                Err(ReadlineError::Eof) => return Err("the input ended in the middle of a command".into()),
                Err(error) => return Err(error.into()),
            }
            if is_unfinished(&mut parser, &text)? {
                continue;
            }
            let command = std::mem::take(&mut text);
            match command.split_whitespace().collect::<Vec<_>>().as_slice() {
                [] => continue,
                ["exit"] => return Ok(status),
                ["exit", code] if code.parse::<u8>().is_ok() => return Ok(code.parse()?),
                _ => editor.add_history_entry(command.trim_end())?,
            };
            status = report::run_plainly(&mut workplace.0.borrow_mut(), Script::sh(command))?;
        }
    }
}
