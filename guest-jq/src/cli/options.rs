//! jq's command line.
use crate::json::{self, Indent, Palette, Style};
use crate::value::Value;

pub const HELP: &str = "\
Usage: jq [OPTION]... FILTER [FILE]...
Run FILTER on each JSON value in the FILEs or standard input, as jq 1.8 does.

  -n, --null-input            Run once, on null; `input` and `inputs` still read.
  -R, --raw-input             Take each line as a string.
  -s, --slurp                 Take all input as one array, or with -R one string.
      --stream                Take input as [path, leaf] events.
      --stream-errors         The same, with a syntax error as a last event.
      --seq                   Read and write record separators (RFC 7464).
  -c, --compact-output        Print each result on one line.
  -r, --raw-output            Print strings without quotes.
  -j, --join-output           Like -r, with nothing after each result.
      --raw-output0           Like -r, with NUL after each result.
  -a, --ascii-output          Escape everything beyond ASCII.
  -S, --sort-keys             Print objects in order of key.
  -C, --color-output          Colour the output, as JQ_COLORS says.
  -M, --monochrome-output     Do not.
      --tab, --indent N       Indent by a tab, or by N spaces.
      --unbuffered            Write each result at once.
  -e, --exit-status           Exit 1 if the last result is false or null, 4 if there is none.
  -f, --from-file             FILTER names a file that holds the filter.
  -L, --library-path DIR      Look for modules in DIR.
      --arg NAME TEXT         Set $NAME to a string,
      --argjson NAME JSON     to a JSON value,
      --slurpfile NAME FILE   to an array of the values in FILE,
      --rawfile NAME FILE     or to the text of FILE.
      --args, --jsonargs      Put later operands in $ARGS.positional, as strings or as JSON.
  -V, --version               Print the version.
  -h, --help                  Print this.
";

/// Where a named argument gets its value.
pub enum Source {
    Given(Value),
    JsonFile(Vec<u8>),
    TextFile(Vec<u8>),
}

#[derive(Default)]
pub struct Options {
    /// Text to print instead of running anything.
    pub notice: Option<&'static str>,
    pub filter: Option<Vec<u8>>,
    pub filter_is_file: bool,
    pub files: Vec<Vec<u8>>,
    pub named: Vec<(String, Source)>,
    pub positional: Vec<Value>,
    pub library_directories: Vec<String>,
    pub null_input: bool,
    pub raw_input: bool,
    pub slurp: bool,
    pub stream: bool,
    pub stream_errors: bool,
    pub sequence: bool,
    pub raw_output: bool,
    pub terminator: &'static [u8],
    pub unbuffered: bool,
    pub exit_status: bool,
    pub style: Style,
    monochrome: bool,
    /// Set by `--args` (false) and `--jsonargs` (true).
    operands_are_json: Option<bool>,
}

type Arguments<'a> = std::slice::Iter<'a, Vec<u8>>;

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Options {
    pub fn parse(arguments: &[Vec<u8>]) -> Result<Options, String> {
        let style = Style { indent: Indent::Spaces(2), ..Style::default() };
        let mut options = Options { terminator: b"\n", style, ..Options::default() };
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            match argument.as_slice() {
                b"--" => rest.try_for_each(|operand| options.operand(operand))?,
                [b'-', b'-', ..] => options.flag(&lossy(argument), &mut rest)?,
                [b'-', b'L', directory @ ..] if !directory.is_empty() => {
                    options.library_directories.push(lossy(directory))
                }
                [b'-', letters @ ..] if letters.first().is_some_and(u8::is_ascii_alphabetic) => {
                    letters.iter().try_for_each(|letter| options.flag(&lossy(&[b'-', *letter]), &mut rest))?;
                }
                operand => options.operand(operand)?,
            }
        }
        options.style.palette.take_if(|_| options.monochrome);
        Ok(options)
    }

    fn operand(&mut self, operand: &[u8]) -> Result<(), String> {
        match self.operands_are_json {
            _ if self.filter.is_none() => self.filter = Some(operand.into()),
            None => self.files.push(operand.into()),
            Some(false) => self.positional.push(Value::from_bytes(operand)),
            Some(true) => {
                self.positional.push(json::parse_one(operand).or(Err("invalid JSON text passed to --jsonargs"))?)
            }
        }
        Ok(())
    }

    fn flag(&mut self, flag: &str, rest: &mut Arguments) -> Result<(), String> {
        match flag {
            "-n" | "--null-input" => self.null_input = true,
            "-R" | "--raw-input" => self.raw_input = true,
            "-s" | "--slurp" => self.slurp = true,
            "--stream" => self.stream = true,
            "--stream-errors" => (self.stream, self.stream_errors) = (true, true),
            "--seq" => self.sequence = true,
            "-c" | "--compact-output" => self.style.indent = Indent::Compact,
            "-r" | "--raw-output" => self.raw_output = true,
            "-j" | "--join-output" => (self.raw_output, self.terminator) = (true, b""),
            "--raw-output0" => (self.raw_output, self.terminator) = (true, b"\0"),
            "-a" | "--ascii-output" => self.style.ascii_only = true,
            "-S" | "--sort-keys" => self.style.sort_keys = true,
            "-C" | "--color-output" => self.style.palette = Some(Palette::default()),
            "-M" | "--monochrome-output" => self.monochrome = true,
            "--tab" => self.style.indent = Indent::Tab,
            "--indent" => {
                self.style.indent = match lossy(rest.next().ok_or("--indent takes one parameter")?).parse::<isize>() {
                    Ok(-1) => Indent::Tab,
                    Ok(width @ 0..=7) => Indent::Spaces(width.unsigned_abs()),
                    _ => return Err("--indent takes a number between -1 and 7".into()),
                }
            }
            "--unbuffered" => self.unbuffered = true,
            // It matters only on Windows, where streams are text by default.
            "-b" | "--binary" => {}
            "-e" | "--exit-status" => self.exit_status = true,
            "-f" | "--from-file" => self.filter_is_file = true,
            "-L" | "--library-path" => self.library_directories.push(lossy(rest.next().ok_or("-L takes a parameter")?)),
            "--args" | "--jsonargs" => self.operands_are_json = Some(flag == "--jsonargs"),
            "--arg" | "--argjson" | "--slurpfile" | "--rawfile" => self.named_argument(flag, rest)?,
            "-V" | "--version" => self.notice = Some("jq-1.8.2\n"),
            "-h" | "--help" => self.notice = Some(HELP),
            _ => return Err(format!("Unknown option {flag}")),
        }
        Ok(())
    }

    fn named_argument(&mut self, flag: &str, rest: &mut Arguments) -> Result<(), String> {
        let usage = || format!("{flag} takes two parameters (e.g. {flag} varname value)");
        let (name, value) = rest.next().zip(rest.next()).ok_or_else(usage)?;
        let source = match flag {
            "--arg" => Source::Given(Value::from_bytes(value)),
            "--argjson" => Source::Given(json::parse_one(value).or(Err("invalid JSON text passed to --argjson"))?),
            "--slurpfile" => Source::JsonFile(value.clone()),
            _ => Source::TextFile(value.clone()),
        };
        if self.named.iter().all(|(known, _)| known.as_bytes() != name) {
            self.named.push((lossy(name), source));
        }
        Ok(())
    }
}
