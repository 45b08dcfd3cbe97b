//! Where edited lines go: standard output, a `w` file, or the replacement for an input.

use guest_toolkit::prelude::*;

pub struct Output<'a> {
    stdout: &'a Writer,
    file: Option<Writer>,
    /// The terminator that the last line lacked, which is written after all if more follows.
    owed: Option<u8>,
}

impl<'a> Output<'a> {
    pub fn new(cx: &'a Context, file: Option<File>) -> Self {
        Output { stdout: &cx.stdout, file: file.map(Writer::new), owed: None }
    }

    #[inline]
    pub fn writer(&self) -> &Writer {
        self.file.as_ref().unwrap_or(self.stdout)
    }

    #[inline]
    pub fn text(&mut self, text: &[u8]) {
        if let Some(terminator) = self.owed.take() {
            self.writer().push_byte(terminator);
        }
        self.writer().push(text);
    }

    #[inline]
    pub fn line(&mut self, text: &[u8], terminator: u8, is_terminated: bool) {
        self.text(text);
        if is_terminated { self.writer().push_byte(terminator) } else { self.owed = Some(terminator) }
    }

    /// The output of `l`: escaped, and wrapped at `width` unless that is 0.
    pub fn list(&mut self, text: &[u8], width: usize) {
        let mut column = 0;
        for &byte in text {
            let shown = match byte {
                b'\\' => "\\\\".into(),
                7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
                b' '..=b'~' => char::from(byte).into(),
                _ => format!("\\{byte:03o}"),
            };
            if width > 0 && column + shown.len() >= width {
                self.text(b"\\\n");
                column = 0;
            }
            self.text(shown.as_bytes());
            column += shown.len();
        }
        self.text(b"$\n");
    }
}

/// The editing of one file in place.
pub struct Rewrite {
    name: Vec<u8>,
    replacement: Replacement,
}

impl Rewrite {
    pub fn begin(cx: &Context, name: Vec<u8>, original: &Metadata) -> Result<(Self, File)> {
        if !original.is_file() {
            fail!("couldn't edit {}: not a regular file", name.as_bstr());
        }
        let begun = Replacement::of_name(cx, &name, original.mode);
        let replacement = begun.context(format_args!("couldn't open temporary file for {}", name.as_bstr()))?;
        let file = replacement.file().clone();
        Ok((Rewrite { name, replacement }, file))
    }

    /// A `*` in `suffix` stands for the file's name.
    pub fn commit(self, suffix: &[u8]) -> Result {
        let Rewrite { name, replacement } = self;
        let backup = if suffix.contains(&b'*') { suffix.replace("*", &name) } else { [&name, suffix].concat() };
        let committed = if backup == name { replacement.commit() } else { replacement.commit_with_backup(&backup) };
        committed.context(format_args!("cannot rename {}", name.as_bstr()))
    }
}
