//! `stat`.

use guest_toolkit::prelude::*;

use crate::common::{accounts, date, mode, resolve};
use guest_kernel::Nanoseconds;
use guest_text::cformat::Spec;
use guest_text::escape::{Dialect, unescape_one};

const REPORT: &str = "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\nDevice: %Hd,%Ld\tInode: %-11i Links: %h\n\
    Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n Birth: %w";
const TERSE: &str = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o";
const SECOND: Nanoseconds = 1_000_000_000;

/// Describe each FILE.
///
/// A FORMAT may hold %n name, %N quoted name and target, %s size, %F kind, %a and %A mode, %h links, %i inode,
/// %d device, %m mount point, %U %u owner, %G %g group, %b blocks, and the times %y modified, %x accessed and
/// %z changed (%Y %X %Z in seconds).
#[derive(Args)]
pub struct Stat {
    /// Print FORMAT and a newline.
    #[flag(short = 'c', long, value = "FORMAT")]
    format: Option<BString>,
    /// Print FORMAT, which may hold backslash escapes.
    #[flag(long, value = "FORMAT")]
    printf: Option<BString>,
    /// Print everything on one line.
    #[flag(short = 't', long)]
    terse: bool,
    /// Describe what links point to.
    #[flag(short = 'L', long)]
    dereference: bool,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

enum Value {
    Text(Vec<u8>),
    /// With its printf conversion.
    Number(u64, u8),
    Seconds(Nanoseconds),
}

impl Command for Stat {
    async fn run(self, cx: &Context) -> Result {
        for name in &self.files {
            let path: &[u8] = if name == "-" { b"/dev/stdin" } else { name };
            let found = if self.dereference { cx.stat(path) } else { cx.lstat(path) };
            let Some(metadata) = cx.or_report(found.context(format_args!("cannot stat {}", quote(name)))) else {
                continue;
            };
            let format = self.printf.as_ref().or(self.format.as_ref()).map(|format| &format[..]);
            if format.is_none() && !self.terse {
                let target = cx
                    .read_link(name)
                    .ok()
                    .filter(|_| metadata.is_symlink())
                    .map(|target| [b" -> ", &target[..]].concat());
                cx.stdout.push([b"  File: ", &name[..], &target.unwrap_or_default(), b"\n"].concat());
            }
            self.print(cx, format.unwrap_or(if self.terse { TERSE } else { REPORT }.as_bytes()), name, &metadata)?;
            cx.stdout.write_all(if self.printf.is_some() { b"" } else { b"\n" }).await?;
        }
        Ok(())
    }
}

impl Stat {
    fn print(&self, cx: &Context, mut rest: &[u8], name: &[u8], metadata: &Metadata) -> Result {
        let out = &mut *cx.stdout.buffer();
        while let Some(&byte) = rest.split_off_first() {
            match byte {
                b'\\' if self.printf.is_some() => {
                    rest = &rest[unescape_one(rest, Dialect::PrintfFormat, out).unwrap_or(0)..]
                }
                b'%' if !rest.is_empty() => {
                    // Letters such as `h` are conversions here, where printf would skip them.
                    let length = rest.iter().take_while(|byte| b"-+ #'.0123456789".contains(byte)).count();
                    let parsed = Spec::parse(&[&rest[..length], b"s"].concat()).ok().zip(rest.get(length));
                    let ((spec, _), &letter) =
                        parsed.ok_or_else(|| format!("'%{}': invalid directive", rest.as_bstr()))?;
                    let (major, minor) = metadata.device_numbers();
                    let (found, letters) = match &rest[length..] {
                        [b'H', b'd', ..] => (Value::Number(major.into(), b'u'), 2),
                        [b'L', b'd', ..] => (Value::Number(minor.into(), b'u'), 2),
                        _ => (value(cx, letter, name, metadata), 1),
                    };
                    write(found, spec, out);
                    rest = &rest[length + letters..];
                }
                _ => out.push(byte),
            }
        }
        Ok(())
    }
}

fn write(value: Value, spec: Spec, out: &mut Vec<u8>) {
    match value {
        Value::Text(text) => spec.write_bytes(&text, out),
        Value::Number(number, conversion) => Spec { conversion, ..spec }.write_unsigned(number, out),
        Value::Seconds(time) => {
            let mut text = time.div_euclid(SECOND).to_string();
            if let Some(digits @ 1..) = spec.precision {
                text += &format!(".{:0<1$.1$}", format!("{:09}", time.rem_euclid(SECOND)), digits.min(99));
            }
            Spec { precision: None, ..spec }.write_bytes(text.as_bytes(), out);
        }
    }
}

fn value(cx: &Context, letter: u8, name: &[u8], metadata: &Metadata) -> Value {
    let (text, number) = (|text: &str| Value::Text(text.into()), |number| Value::Number(number, b'u'));
    let time = |time| Value::Text(date::format(b"%F %T.%N %z", time, &guest_time::zone_of(cx)));
    match letter {
        b'%' => text("%"),
        b'n' => Value::Text(name.to_vec()),
        b'N' if metadata.is_symlink() => {
            text(&format!("{} -> {}", quote(name), quote(&cx.read_link(name).unwrap_or_default())))
        }
        b'N' => text(&quote(name).to_string()),
        b'F' => text(mode::kind_name(metadata)),
        b'a' => Value::Number(metadata.mode.into(), b'o'),
        b'A' => text(&mode::describe(metadata)),
        b'f' => Value::Number(metadata.full_mode().into(), b'x'),
        b's' => number(metadata.size),
        b'b' => number(metadata.blocks()),
        b'B' => number(512),
        b'o' => number(4096),
        b'h' => number(metadata.links.into()),
        b'i' => number(metadata.inode),
        b'd' => number(metadata.device.into()),
        b'D' => Value::Number(metadata.device.into(), b'x'),
        b'r' | b'R' | b't' | b'T' | b'W' => number(0),
        b'm' => Value::Text(resolve::mount_point(cx, name, metadata.device)),
        b'u' | b'g' => number(metadata.owner.into()),
        b'U' | b'G' => text(accounts::name_of(metadata.owner)),
        b'w' => text("-"),
        b'x' => time(metadata.accessed),
        b'y' => time(metadata.modified),
        b'z' => time(metadata.changed),
        b'X' => Value::Seconds(metadata.accessed),
        b'Y' => Value::Seconds(metadata.modified),
        b'Z' => Value::Seconds(metadata.changed),
        _ => text("?"),
    }
}
