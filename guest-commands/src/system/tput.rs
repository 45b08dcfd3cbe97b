//! `tput`.

use guest_toolkit::prelude::*;

/// Print a terminal's control sequence, or its size.
///
/// A TERM of `dumb` has no sequences. Any other is taken to be an xterm.
#[derive(Args)]
#[command(synopsis = "[-T TERM] CAPABILITY [NUMBER]...", options_first = true, usage = 2)]
pub struct Tput {
    /// Use TERM in place of the variable.
    #[flag(short = 'T', value = "TERM")]
    terminal: Option<BString>,
    /// Read capabilities from standard input.
    #[flag(short = 'S')]
    from_input: bool,
    /// With `clear`, keep what has scrolled away.
    #[flag(short = 'x')]
    keeps_history: bool,
    #[operands(value = "CAPABILITY")]
    words: Vec<BString>,
}

/// Names, and the sequence. A `%` stands for a number.
const SEQUENCES: &[(&str, &str)] = &[
    ("sgr0 me", "\x1b(B\x1b[m"),
    ("bold md", "\x1b[1m"),
    ("dim mh", "\x1b[2m"),
    ("sitm", "\x1b[3m"),
    ("ritm", "\x1b[23m"),
    ("smul us", "\x1b[4m"),
    ("rmul ue", "\x1b[24m"),
    ("blink", "\x1b[5m"),
    ("rev smso", "\x1b[7m"),
    ("rmso", "\x1b[27m"),
    ("invis", "\x1b[8m"),
    ("op", "\x1b[39;49m"),
    ("el", "\x1b[K"),
    ("el1", "\x1b[1K"),
    ("ed", "\x1b[J"),
    ("clear", "\x1b[H\x1b[2J"),
    ("home", "\x1b[H"),
    ("civis", "\x1b[?25l"),
    ("cnorm", "\x1b[?12l\x1b[?25h"),
    ("sc", "\x1b7"),
    ("rc", "\x1b8"),
    ("smcup", "\x1b[?1049h\x1b[22;0;0t"),
    ("rmcup", "\x1b[?1049l\x1b[23;0;0t"),
    ("smam", "\x1b[?7h"),
    ("rmam", "\x1b[?7l"),
    ("cuu1", "\x1b[A"),
    ("cuf1", "\x1b[C"),
    ("cub1", "\x08"),
    ("il1", "\x1b[L"),
    ("dl1", "\x1b[M"),
    ("cuu", "\x1b[%A"),
    ("cud", "\x1b[%B"),
    ("cuf", "\x1b[%C"),
    ("cub", "\x1b[%D"),
    ("ech", "\x1b[%X"),
    ("il", "\x1b[%L"),
    ("dl", "\x1b[%M"),
    ("hpa", "\x1b[%G"),
    ("vpa", "\x1b[%d"),
    ("cup", "\x1b[%;%H"),
    ("csr", "\x1b[%;%r"),
];

impl Command for Tput {
    async fn run(mut self, cx: &Context) -> Result {
        if self.from_input {
            self.words.extend(cx.stdin()?.read_to_end().await?.fields_with(char::is_whitespace).map(BString::from));
        } else if self.words.is_empty() {
            return Err(Error::usage("no capability given"));
        }
        let mut words = &self.words[..];
        while let Some(name) = words.split_off_first() {
            let numbers: Vec<u32> = words.iter().map_while(|word| word.to_str().ok()?.parse().ok()).collect();
            words = &words[numbers.len()..];
            cx.stdout.push(self.capability(cx, &name.to_str_lossy(), &numbers)?);
        }
        Ok(())
    }
}

impl Tput {
    fn capability(&self, cx: &Context, name: &str, numbers: &[u32]) -> Result<String> {
        let env = cx.env();
        let terminal = self.terminal.as_ref().map(|it| it.as_slice()).or(env.get("TERM")).unwrap_or_default();
        // Scripts that lay text out ask for the size, and do not expect that to fail.
        if terminal.is_empty() && !matches!(name, "cols" | "lines") {
            return Err(Error::Status(2, "No value for $TERM and no -T specified".into()));
        }
        let size = |variable, default: u32| {
            let given = env.get(variable).filter(|_| self.terminal.is_none());
            format!("{}\n", given.and_then(|it| it.to_str().ok()?.parse().ok()).unwrap_or(default))
        };
        let has_many_colours = terminal.contains_str("256");
        let sequence = match name {
            "cols" | "co" => return Ok(size("COLUMNS", 80)),
            "lines" | "li" => return Ok(size("LINES", 24)),
            "colors" if terminal == b"dumb" => return Ok("-1\n".into()),
            "colors" => return Ok(if has_many_colours { "256\n" } else { "8\n" }.into()),
            "bel" => return Ok("\x07".into()),
            "cr" => return Ok("\r".into()),
            "cud1" | "ind" => return Ok("\n".into()),
            "init" | "reset" => return Ok(String::new()),
            "setaf" | "AF" => colour(3, numbers, has_many_colours),
            "setab" | "AB" => colour(4, numbers, has_many_colours),
            _ => fill(name, numbers)? + if name == "clear" && !self.keeps_history { "\x1b[3J" } else { "" },
        };
        if terminal == b"dumb" { Err(Error::exit(if name == "clear" { 2 } else { 1 })) } else { Ok(sequence) }
    }
}

fn colour(layer: u32, numbers: &[u32], has_many: bool) -> String {
    match numbers.first().copied().unwrap_or(0) {
        bright @ 8..16 if has_many => format!("\x1b[{}{}m", layer + 6, bright - 8),
        other @ 16.. if has_many => format!("\x1b[{layer}8;5;{other}m"),
        basic => format!("\x1b[{layer}{basic}m"),
    }
}

fn fill(name: &str, numbers: &[u32]) -> Result<String> {
    let found = SEQUENCES.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
    let (_, sequence) = found.ok_or_else(|| Error::Status(4, format!("unknown terminfo capability '{name}'")))?;
    // Positions are given from 0, and sent from 1.
    let origin = u64::from(matches!(name, "cup" | "csr" | "hpa" | "vpa"));
    let numbers = numbers.iter().copied().chain(std::iter::repeat(0)).map(|it| (u64::from(it) + origin).to_string());
    let mut pieces = sequence.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    Ok(pieces.zip(numbers).fold(first, |text, (piece, number)| text + &number + piece))
}
