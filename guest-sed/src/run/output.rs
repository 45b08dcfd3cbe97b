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

/// A new file that takes the place of an old one only when it is complete.
pub struct Rewrite<'a> {
    cx: &'a Context,
    name: Vec<u8>,
    temporary: Vec<u8>,
}

impl<'a> Rewrite<'a> {
    pub fn begin(cx: &'a Context, name: Vec<u8>, original: &Metadata) -> Result<(Self, File)> {
        if !original.is_file() {
            fail!("couldn't edit {}: not a regular file", name.as_bstr());
        }
        let temporary = path::join(path::dirname(&name), format!("sed{:06x}", cx.random() >> 40).as_bytes());
        let opened = cx.open_with(&temporary, OpenFlags::REPLACE | OpenFlags::EXCLUSIVE, 0o600);
        let file = opened.context(format_args!("couldn't open temporary file {}", temporary.as_bstr()))?;
        let rewrite = Rewrite { cx, name, temporary };
        cx.chmod(&rewrite.temporary, original.mode)?;
        Ok((rewrite, file))
    }

    /// A `*` in `suffix` stands for the file's name.
    pub fn commit(self, suffix: &[u8]) -> Result {
        let rename =
            |from: &[u8], to| self.cx.rename(from, to).context(format_args!("cannot rename {}", from.as_bstr()));
        let backup =
            if suffix.contains(&b'*') { suffix.replace("*", &self.name) } else { [&self.name, suffix].concat() };
        if backup != self.name {
            rename(&self.name, &backup)?;
        }
        rename(&self.temporary, &self.name)
    }
}

impl Drop for Rewrite<'_> {
    fn drop(&mut self) {
        // After a commit there is nothing left to remove.
        let _ = self.cx.unlink(&self.temporary);
    }
}
