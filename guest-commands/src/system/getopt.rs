//! `getopt`.

use guest_toolkit::prelude::*;

/// Read ARGs as options, and print them in a standard order and form for `eval set --`.
#[derive(Args)]
#[command(synopsis = "[OPTION]... -o LETTERS [-l NAMES] -- [ARG]...", options_first, usage = 2)]
pub struct Getopt {
    /// The short options. `:` after one means that it takes a value, and `::` that it may.
    #[flag(short = 'o', long, value = "LETTERS")]
    options: Option<BString>,
    /// The long options, separated by commas, with `:` and `::` likewise.
    #[flag(short = 'l', long, value = "NAMES")]
    longoptions: Vec<BString>,
    /// Begin errors with NAME.
    #[flag(short = 'n', long, value = "NAME", default = "getopt".into())]
    name: BString,
    /// Print no errors.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// Do not quote the output.
    #[flag(short = 'u', long)]
    unquoted: bool,
    /// End with status 4, which tells scripts that long options work.
    #[flag(short = 'T', long)]
    test: bool,
    #[operands(value = "ARG")]
    words: Vec<BString>,
}

struct Parser<'a> {
    getopt: &'a Getopt,
    letters: &'a [u8],
    rest: &'a [BString],
    out: &'a Writer,
}

impl Command for Getopt {
    async fn run(mut self, cx: &Context) -> Result {
        if self.test {
            return Err(Error::exit(4));
        }
        self.unquoted |= cx.args().get(1).is_some_and(|first| !first.starts_with(b"-"));
        let mut rest = &self.words[..];
        let letters = self
            .options
            .as_ref()
            .or_else(|| rest.split_off_first())
            .ok_or_else(|| Error::usage("missing optstring argument"))?;
        let (mut parser, mut operands) = (Parser { getopt: &self, letters, rest, out: &cx.stdout }, Vec::new());
        while let Some(word) = parser.rest.split_off_first() {
            let result = match &word[..] {
                b"--" => break,
                [b'-', b'-', option @ ..] => parser.long(option),
                [b'-', cluster @ ..] if !cluster.is_empty() => parser.short(cluster),
                _ => {
                    operands.push(word);
                    if letters.starts_with(b"+") { break } else { continue }
                }
            };
            if let Err(problem) = result {
                cx.set_status(1);
                (!self.quiet).then(|| cx.write_stderr(format!("{}: {problem}\n", self.name)));
            }
        }
        cx.stdout.push(" --");
        operands.into_iter().chain(parser.rest).for_each(|operand| parser.print_value(operand));
        cx.stdout.write_all(b"\n").await
    }
}

impl Parser<'_> {
    fn print_value(&self, value: &[u8]) {
        self.out.push(if self.getopt.unquoted {
            [b" ", value].concat()
        } else {
            [b" '", &value.replace("'", r"'\''")[..], b"'"].concat()
        });
    }

    /// Prints an option that is declared with this many colons. `None` if its value is missing.
    fn print(&mut self, option: &[u8], colons: usize, attached: Option<&[u8]>) -> Option<()> {
        let value = match colons {
            0 => None,
            1 => Some(attached.or_else(|| self.rest.split_off_first().map(|next| &next[..]))?),
            _ => attached.or(Some(b"")),
        };
        self.out.push([b" ", option].concat());
        value.inspect(|value| self.print_value(value));
        Some(())
    }

    fn short(&mut self, mut cluster: &[u8]) -> Result<(), String> {
        let mut result = Ok(());
        while let Some(&letter) = cluster.split_off_first() {
            let Some(index) = self.letters.find_byte(letter).filter(|_| letter != b':') else {
                result = result.and(Err(format!("invalid option -- '{}'", char::from(letter))));
                continue;
            };
            let colons = self.letters[index + 1..].iter().take_while(|&&byte| byte == b':').count();
            let attached = (colons > 0 && !cluster.is_empty()).then(|| std::mem::take(&mut cluster));
            self.print(&[b'-', letter], colons, attached)
                .ok_or_else(|| format!("option requires an argument -- '{}'", char::from(letter)))?;
        }
        result
    }

    fn long(&mut self, option: &[u8]) -> Result<(), String> {
        let (given, attached) = option.split_once_str("=").map_or((option, None), |(name, value)| (name, Some(value)));
        let declared = self.getopt.longoptions.iter().flat_map(|list| list.split(|byte| b", \t\n".contains(byte)));
        let mut fitting: Vec<_> = declared
            .map(|text| text.split_at(text.find_byte(b':').unwrap_or(text.len())))
            .filter(|(name, _)| name.starts_with(given))
            .collect();
        if let Some(&exact) = fitting.iter().find(|(name, _)| *name == given) {
            fitting = vec![exact];
        }
        match fitting[..] {
            [] => Err(format!("unrecognized option '--{}'", option.as_bstr())),
            [(name, [])] if attached.is_some() => {
                Err(format!("option '--{}' doesn't allow an argument", name.as_bstr()))
            }
            [(name, colons)] => self
                .print(&[b"--", name].concat(), colons.len(), attached)
                .ok_or_else(|| format!("option '--{}' requires an argument", name.as_bstr())),
            _ => Err(format!("option '--{}' is ambiguous", given.as_bstr())),
        }
    }
}
