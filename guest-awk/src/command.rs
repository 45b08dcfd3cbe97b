//! awk's command line.
use guest_toolkit::prelude::*;

use crate::run::{Interpreter, Settings};
use crate::syntax::{self, Dialect, Source};
use crate::value::number::Notation;

/// Run an awk program on each record of the FILEs.
///
/// The language is POSIX awk with gawk's extensions. An operand NAME=VALUE is an assignment.
#[derive(Args)]
#[command(
    synopsis = "[OPTION]... PROGRAM [FILE]...",
    options_first = true,
    failure = 2,
    usage = 1,
    version = "GNU Awk 5.4.1 compatible (Wardian)"
)]
pub struct Awk {
    /// Split fields at FS.
    #[flag(short = 'F', long, value = "FS")]
    field_separator: Option<BString>,
    /// Set a variable before the program starts.
    #[flag(short = 'v', long, value = "NAME=VALUE")]
    assign: Vec<BString>,
    /// Read program text from FILE.
    #[flag(short = 'f', long, value = "FILE")]
    file: Vec<Placed<BString>>,
    /// Add TEXT to the program.
    #[flag(short = 'e', long, value = "TEXT")]
    source: Vec<Placed<BString>>,
    /// Load a library first; `inplace` sends output back to each input file.
    #[flag(short = 'i', long, value = "FILE")]
    include: Vec<BString>,
    /// Read comma-separated values, with quoted fields.
    #[flag(short = 'k', long)]
    csv: bool,
    /// Count bytes rather than characters.
    #[flag(short = 'b', long)]
    characters_as_bytes: bool,
    /// Allow {n,m} in regular expressions, as is the default.
    #[flag(short = 'r', long = "re-interval")]
    _intervals: bool,
    /// Turn gawk's extensions off.
    #[flag(short = 'c', long)]
    traditional: bool,
    /// The same, and follow POSIX wherever gawk departs from it.
    #[flag(short = 'P', long)]
    posix: bool,
    /// Read input such as 0x1f and 017 as hexadecimal and octal.
    #[flag(short = 'n', long)]
    non_decimal_data: bool,
    /// Forbid commands, redirections, and files that the command line does not name.
    #[flag(short = 'S', long)]
    sandbox: bool,
    /// These change no result.
    #[flag(short = 'O', short = 's', short = 'N', long = "optimize", long = "no-optimize", long = "use-lc-numeric")]
    _tuning: bool,
    #[operands(value = "FILE")]
    operands: Vec<BString>,
}

async fn read_source(cx: &Context, path: &[u8]) -> Result<Source> {
    let name = path.to_str_lossy().into_owned();
    let text = match cx.read_file(if path == b"-" { b"/dev/stdin" } else { path }).await {
        Err(Errno::NotFound) => cx.read_file(&[path, b".awk"].concat()).await,
        other => other,
    };
    Ok(Source { text: text.context(format!("fatal: cannot open source file `{name}' for reading"))?, name })
}

impl Awk {
    async fn sources(&mut self, cx: &Context) -> Result<Vec<Source>> {
        let inline = |text: &[u8]| Source { name: "cmd. line".into(), text: text.into() };
        let mut sources: Vec<_> = self.source.iter().map(|text| (text.mark, inline(&text.value))).collect();
        for path in &self.file {
            sources.push((path.mark, read_source(cx, &path.value).await?));
        }
        if sources.is_empty() && self.operands.is_empty() {
            return Err(Error::usage("no program given"));
        } else if sources.is_empty() {
            return Ok(vec![inline(&self.operands.remove(0))]);
        }
        sources.sort_by_key(|(mark, _)| *mark);
        Ok(sources.into_iter().map(|(_, source)| source).collect())
    }
}

impl Command for Awk {
    /// `-W name` is `--name`. mawk's `-W interactive` asks for what is always so.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let (mut modern, mut rest) = (Vec::new(), args);
        loop {
            let (name, taken) = match rest {
                [flag, name, ..] if flag == b"-W" => (&name[..], 2),
                [flag, ..] if flag.starts_with(b"-W") => (&flag[2..], 1),
                [flag, _, ..] if matches!(flag[..], [b'-', b'F' | b'v' | b'f' | b'e' | b'i']) => (&b""[..], 2),
                [flag, ..] if matches!(flag[..], [b'-', _, ..]) && flag != b"--" => (&b""[..], 1),
                _ => break,
            };
            match name {
                b"" => modern.extend_from_slice(&rest[..taken]),
                b"interactive" => {}
                b"v" => modern.push(b"--version".into()),
                _ => modern.push([b"--", name].concat()),
            }
            rest = &rest[taken..];
        }
        Ok((modern != args[..args.len() - rest.len()]).then(|| [&modern, rest].concat()))
    }

    async fn run(mut self, cx: &Context) -> Result {
        let mut sources = self.sources(cx).await?;
        let mut loaded = Vec::new();
        let mut wanted: Vec<Vec<u8>> = self.include.drain(..).map(Vec::from).collect();
        wanted.extend(sources.iter().flat_map(Source::includes));
        while let Some(library) = wanted.pop() {
            if library != b"inplace" && !loaded.contains(&library) {
                sources.insert(0, read_source(cx, &library).await?);
                wanted.extend(sources[0].includes());
            }
            loaded.push(library);
        }
        let (dialect, notation) = match (self.posix, self.traditional) {
            (true, _) => (Dialect::Posix, Notation::C),
            (_, true) => (Dialect::Traditional, Notation::Decimal),
            _ => (Dialect::Gawk, if self.non_decimal_data { Notation::Literal } else { Notation::Decimal }),
        };
        if dialect == Dialect::Traditional && self.field_separator.as_ref().is_some_and(|it| it == "t") {
            self.field_separator = Some("\t".into());
        }
        let mut program = syntax::parse(&sources, dialect).map_err(|message| Error::Status(1, message))?;
        let environment = cx.env();
        let locale =
            ["LC_ALL", "LC_CTYPE", "LANG"].iter().filter_map(|name| environment.get(name)).find(|it| !it.is_empty());
        let settings = Settings {
            csv: self.csv,
            dialect,
            notation,
            confined_to: self.sandbox.then(|| self.operands.clone()),
            bytes: self.characters_as_bytes || matches!(locale, Some(b"C" | b"POSIX")),
            in_place: loaded.iter().any(|library| library == b"inplace"),
        };
        // The backup's suffix is usually set with -v, and the program never names it.
        program
            .globals
            .extend(["inplace::suffix", "INPLACE_SUFFIX"].map(String::from).into_iter().filter(|_| settings.in_place));
        let mut assignments: Vec<Vec<u8>> =
            self.field_separator.iter().map(|it| [b"FS=", it.as_slice()].concat()).collect();
        assignments.extend(self.assign.into_iter().map(Vec::from));
        let compiled = crate::compile::compile(&mut program);
        Interpreter::new(cx, &program, &compiled, settings, &self.operands).run(&assignments).await
    }
}
