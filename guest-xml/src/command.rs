//! `xmllint`.

use guest_toolkit::marked_text::{self, UTF_8};
use guest_toolkit::prelude::*;

use crate::write::Writer as XmlWriter;
use crate::xpath::{self, Value};
use crate::{Document, Strictness};

const UNREADABLE: u8 = 4;
const BAD_XPATH: u8 = 10;
const EMPTY_SET: u8 = 11;

/// Check, lay out or query XML. `-` is standard input.
///
/// There is no validation against schemas or DTDs, and no HTML.
#[derive(Args)]
#[command(version = "xmllint (Wardian, compatible with libxml2) 2.15")]
pub struct Xmllint {
    /// Print what an XPath 1.0 EXPRESSION selects.
    #[flag(long, value = "EXPRESSION")]
    xpath: Option<BString>,
    /// Indent elements, by $XMLLINT_INDENT or two spaces.
    #[flag(long)]
    format: bool,
    /// Only check that each FILE is well formed.
    #[flag(long)]
    noout: bool,
    /// Drop the white space between elements.
    #[flag(long)]
    noblanks: bool,
    /// Write CDATA sections as text.
    #[flag(long)]
    nocdata: bool,
    /// Write in ENCODING: UTF-8, ISO-8859-1 or US-ASCII.
    #[flag(long, value = "ENCODING")]
    encode: Option<BString>,
    /// Write to FILE.
    #[flag(short = 'o', long, value = "FILE")]
    output: Option<BString>,
    /// These ask for what is always so.
    #[flag(long = "noent", long = "nonet", long = "nowarning", long = "huge", long = "quiet")]
    _accepted: bool,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

fn is_latin(encoding: &str) -> bool {
    ["iso-8859-1", "latin1"].iter().any(|name| name.eq_ignore_ascii_case(encoding))
}

/// The text of a file in UTF-8, UTF-16 or Latin-1, with its line ends made LF.
fn decode(data: Vec<u8>) -> Result<String, &'static str> {
    let declaration = data.strip_prefix(b"<?xml").and_then(|rest| rest.split_str("?>").next()).unwrap_or_default();
    let text = match marked_text::decode(&data) {
        Some(marked) if !marked.is_malformed => marked.text.into_owned(),
        Some(marked) if marked.encoding != UTF_8 => return Err("Input is not proper UTF-16"),
        _ if declaration.to_str_lossy().split(['"', '\'']).any(is_latin) => data.into_iter().map(char::from).collect(),
        _ => String::from_utf8(data).or(Err("Input is not proper UTF-8; convert it with iconv"))?,
    };
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

impl Command for Xmllint {
    /// The long options may be written with one dash.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let mut longs = <Self as guest_toolkit::args::Args>::SPEC.flags.iter().flat_map(|flag| flag.longs);
        let longs: Vec<_> = longs.by_ref().map(|long| format!("-{long}").into_bytes()).collect();
        Ok(Some(
            args.iter().map(|arg| if longs.contains(arg) { [b"-", &arg[..]].concat() } else { arg.clone() }).collect(),
        ))
    }

    async fn run(self, cx: &Context) -> Result {
        for name in &self.files {
            match self.process(cx, name).await {
                Err(Error::Status(status, message)) => {
                    cx.write_stderr(message + "\n");
                    cx.set_status(status);
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

impl Xmllint {
    async fn process(&self, cx: &Context, name: &BString) -> Result {
        let unreadable = |errno| Error::Status(UNREADABLE, format!("Can't open {name}: {errno}"));
        let malformed =
            |line, message: &str| Error::Status(UNREADABLE, format!("{name}:{line}: parser error : {message}"));
        let text = decode(cx.reader(name).map_err(unreadable)?.read_to_end().await?).map_err(|it| malformed(1, it))?;
        let mut document =
            Document::read(&text, Strictness::WellFormed).map_err(|it| malformed(it.line, &it.message))?;
        cx.tick(document.nodes.len() as u32).await;
        if self.format || self.noblanks {
            document.drop_layout();
        }
        let indent = cx.env().get("XMLLINT_INDENT").map_or("  ".into(), |indent| indent.to_str_lossy().into_owned());
        let mut writer = XmlWriter {
            document: &document,
            indent: self.format.then_some(&indent),
            highest: char::MAX,
            keeps_cdata: !self.nocdata,
            out: String::new(),
        };
        match &self.xpath {
            Some(expression) => query(cx, &expression.to_str_lossy(), writer).await,
            None if self.noout => Ok(()),
            None => {
                let data = self.encoded(&mut writer)?;
                match self.output.as_ref().filter(|name| *name != "-") {
                    Some(output) => cx.replace_file(output, &data).await.context(output),
                    None => cx.stdout.write_all(&data).await,
                }
            }
        }
    }

    fn encoded(&self, writer: &mut XmlWriter) -> Result<Vec<u8>> {
        let declared = writer.document.declaration.and_then(|declaration| declaration.encoding);
        let encoding = self.encode.as_ref().map(BString::to_string).or(declared.map(String::from));
        writer.highest = match encoding.as_deref().unwrap_or("ascii").to_ascii_lowercase().as_str() {
            "utf-8" | "utf8" => char::MAX,
            "ascii" | "us-ascii" => '\x7f',
            name if is_latin(name) => '\u{ff}',
            name => fail!("output in {name} is not supported; add --encode UTF-8"),
        };
        writer.whole(encoding.as_deref());
        let text = std::mem::take(&mut writer.out);
        Ok(if writer.highest == '\u{ff}' {
            text.chars().map(|it| it.try_into().unwrap_or(b'?')).collect()
        } else {
            text.into()
        })
    }
}

async fn query(cx: &Context, expression: &str, mut writer: XmlWriter<'_>) -> Result {
    let failed = |problem| Error::Status(BAD_XPATH, format!("XPath error : {problem}"));
    match xpath::evaluate(cx, writer.document, expression).await.map_err(failed)? {
        Value::Nodes(nodes) if nodes.is_empty() => return Err(Error::Status(EMPTY_SET, "XPath set is empty".into())),
        Value::Nodes(nodes) => {
            for node in nodes {
                writer.node(node, writer.indent.map(|_| 0));
                writer.out.push('\n');
                cx.stdout.write_all(std::mem::take(&mut writer.out).as_bytes()).await?;
            }
        }
        Value::Number(number) if number.is_finite() => writeln!(cx.stdout, "{}", six_digits(number)),
        other => writeln!(cx.stdout, "{}", other.text(writer.document)),
    }
    Ok(())
}

/// C's `%g`, in which xmllint prints a number. `string()` keeps more digits.
fn six_digits(number: f64) -> String {
    let rounded = format!("{number:.5e}");
    let (digits, exponent) = rounded.split_once('e').unwrap_or_default();
    let plain = |text: &str| text.parse().unwrap_or(number).to_string();
    match exponent.parse().unwrap_or(0) {
        -4..6 => plain(&rounded),
        exponent => format!("{}e{exponent:+03}", plain(digits)),
    }
}
