//! `file`.

use guest_toolkit::prelude::*;

use guest_kernel::CHUNK;

mod binary;
mod text;

/// How much of a file is looked at.
const SAMPLE: usize = 16 * CHUNK;

/// Say what kind of data is in each FILE. It knows text encodings, scripts, and common archives and images.
#[derive(Args)]
pub struct FileType {
    /// Do not print names.
    #[flag(short = 'b', long)]
    brief: bool,
    /// Print a MIME type and a character set.
    #[flag(short = 'i', long)]
    mime: bool,
    /// Print only the MIME type.
    #[flag(long)]
    mime_type: bool,
    /// Print only the character set.
    #[flag(long)]
    mime_encoding: bool,
    /// Describe what links point to.
    #[flag(short = 'L', long)]
    dereference: bool,
    /// Do not line up the descriptions.
    #[flag(short = 'N', long)]
    no_pad: bool,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

struct Description {
    words: String,
    mime_type: &'static str,
    charset: &'static str,
}

impl Description {
    fn binary(words: impl Into<String>, mime_type: &'static str) -> Description {
        Description { words: words.into(), mime_type, charset: "binary" }
    }
}

impl Command for FileType {
    async fn run(self, cx: &Context) -> Result {
        cx.skim_files();
        let names: Vec<&[u8]> =
            self.files.iter().map(|name| if name == "-" { b"/dev/stdin" } else { &name[..] }).collect();
        let width = names.iter().map(|name| name.chars().count()).max().filter(|_| !self.no_pad).unwrap_or(0);
        for name in names {
            let text = match self.describe(cx, name).await {
                Ok(Description { words, mime_type, charset }) => {
                    match (self.mime || self.mime_type, self.mime || self.mime_encoding) {
                        (true, true) => format!("{mime_type}; charset={charset}"),
                        (true, false) => mime_type.into(),
                        (false, true) => charset.into(),
                        (false, false) => words,
                    }
                }
                Err(error) => format!("cannot open `{}' ({error})", name.as_bstr()),
            };
            if !self.brief {
                cx.stdout.push([name, b": ", &b" ".repeat(width.saturating_sub(name.chars().count()))].concat());
            }
            cx.stdout.write_all((text + "\n").as_bytes()).await?;
        }
        Ok(())
    }
}

impl FileType {
    async fn describe(&self, cx: &Context, name: &[u8]) -> Result<Description> {
        Ok(match if self.dereference { cx.stat(name) } else { cx.lstat(name) }?.kind {
            Kind::Directory => Description::binary("directory", "inode/directory"),
            Kind::Device(_) => Description::binary("character special", "inode/chardevice"),
            Kind::Fifo if !name.starts_with(b"/dev/") => Description::binary("fifo (named pipe)", "inode/fifo"),
            Kind::Symlink => {
                let broken = if cx.stat(name).is_ok() { "" } else { "broken " };
                Description::binary(
                    format!("{broken}symbolic link to {}", cx.read_link(name)?.as_bstr()),
                    "inode/symlink",
                )
            }
            Kind::File | Kind::Fifo => match cx.reader(name)?.next_bytes(SAMPLE).await? {
                [] => Description::binary("empty", "inode/x-empty"),
                [_] => Description::binary("very short file (no magic)", "application/octet-stream"),
                data => binary::describe(data)
                    .or_else(|| text::describe(data, data.len() < SAMPLE))
                    .unwrap_or(Description::binary("data", "application/octet-stream")),
            },
        })
    }
}
