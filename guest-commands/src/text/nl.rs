//! `nl`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands::curly};
use guest_regex::{Flags, Regex, Syntax};
use guest_text::cformat::{MAX_WIDTH, Spec};

/// Print the FILEs with line numbers.
///
/// A STYLE is `a` (all lines), `t` (lines that are not empty), `n` (none) or `pREGEX` (lines that match).
#[derive(Args)]
pub struct Nl {
    /// Which lines to number.
    #[flag(short = 'b', long, value = "STYLE", default = "t".into())]
    body_numbering: BString,
    /// Which lines to number after a `\:\:\:` line.
    #[flag(short = 'h', long, value = "STYLE", default = "n".into())]
    header_numbering: BString,
    /// Which lines to number after a `\:` line.
    #[flag(short = 'f', long, value = "STYLE", default = "n".into())]
    footer_numbering: BString,
    /// Mark sections with CC instead of `\:`.
    #[flag(short = 'd', long, value = "CC", default = "\\:".into())]
    section_delimiter: BString,
    /// Do not start again in each section.
    #[flag(short = 'p', long)]
    no_renumber: bool,
    /// Start at N.
    #[flag(short = 'v', long, value = "N", default = 1)]
    starting_line_number: i64,
    /// Count in steps of N.
    #[flag(short = 'i', long, value = "N", default = 1)]
    line_increment: i64,
    /// Count N empty lines in a row as one.
    #[flag(short = 'l', long, value = "N", default = 1)]
    join_blank_lines: u64,
    /// Align numbers: ln (left), rn (right) or rz (with zeros).
    #[flag(short = 'n', long, value = "FORMAT", default = "rn".into())]
    number_format: String,
    /// Give numbers N columns.
    #[flag(short = 'w', long, value = "N", default = 6)]
    number_width: usize,
    /// Put STRING after each number instead of a tab.
    #[flag(short = 's', long, value = "STRING", default = "\t".into())]
    number_separator: BString,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

enum Style {
    All,
    NotEmpty,
    None,
    Matching(Box<Regex>),
}

fn style(text: &[u8], section: &str) -> Result<Style> {
    Ok(match text {
        b"a" => Style::All,
        b"t" => Style::NotEmpty,
        b"n" => Style::None,
        [b'p', pattern @ ..] => Style::Matching(
            Regex::new(pattern, Syntax::Basic, Flags::default()).map_err(|error| error.to_string())?.into(),
        ),
        _ => return Err(Error::Usage(format!("invalid {section} numbering style: {}", curly(text)))),
    })
}

impl Command for Nl {
    async fn run(mut self, cx: &Context) -> Result {
        let styles = [
            style(&self.footer_numbering, "footer")?,
            style(&self.body_numbering, "body")?,
            style(&self.header_numbering, "header")?,
        ];
        let spec = self.spec()?;
        if self.section_delimiter.len() == 1 {
            self.section_delimiter.push(b':');
        }
        let marks = [1, 2, 3].map(|count| self.section_delimiter.repeat(count));
        let (mut section, mut number, mut empty_lines) = (1, self.starting_line_number, 0);
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            while let Some(line) = input.next_line(b'\n').await? {
                let line = lines::chomp(line, b'\n');
                if let Some(next) = marks.iter().position(|mark| mark == line && !line.is_empty()) {
                    (section, number) = (next, if self.no_renumber { number } else { self.starting_line_number });
                    cx.stdout.write_all(b"\n").await?;
                    continue;
                }
                empty_lines = if line.is_empty() { (empty_lines + 1) % self.join_blank_lines.max(1) } else { 0 };
                let is_numbered = match &styles[section] {
                    Style::All => empty_lines == 0,
                    Style::NotEmpty => !line.is_empty(),
                    Style::None => false,
                    Style::Matching(regex) => regex.is_match(line).map_err(|error| error.to_string())?,
                };
                if is_numbered {
                    spec.write_signed(number, &mut cx.stdout.buffer());
                    cx.stdout.push(&self.number_separator);
                    number = number.saturating_add(self.line_increment);
                } else {
                    cx.stdout.push(" ".repeat(spec.width + self.number_separator.len()));
                }
                cx.stdout.write_all(line).await?;
                cx.stdout.push("\n");
            }
        }
        Ok(())
    }
}

impl Nl {
    fn spec(&self) -> Result<Spec> {
        let (format, width) = (self.number_format.as_str(), self.number_width);
        if !["ln", "rn", "rz"].contains(&format) {
            return Err(Error::Usage(format!("invalid line numbering format: ‘{format}’")));
        }
        if !(1..=MAX_WIDTH).contains(&width) {
            fail!("invalid line number field width: ‘{width}’");
        }
        Ok(Spec { left: format == "ln", zero: format == "rz", width, conversion: b'd', ..Spec::default() })
    }
}
