//! `mktemp`.

use guest_toolkit::prelude::*;

use crate::common::operands::curly;

const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const ATTEMPTS: usize = 1000;

/// Make a file with a new name, and print that. The last run of X's in TEMPLATE becomes random.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [TEMPLATE]")]
pub struct Mktemp {
    /// Make a directory.
    #[flag(short = 'd', long)]
    directory: bool,
    /// Only print the name.
    #[flag(short = 'u', long)]
    dry_run: bool,
    /// Say nothing about a failure.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// End the name with SUFFIX.
    #[flag(long, value = "SUFFIX")]
    suffix: BString,
    /// Make it in DIR.
    #[flag(short = 'p', value = "DIR")]
    parent: Option<BString>,
    /// Make it in DIR, or else in $TMPDIR or /tmp.
    #[flag(long, value = "DIR", implicit = "")]
    tmpdir: Option<BString>,
    /// The same as --tmpdir.
    #[flag(short = 't')]
    in_tmpdir: bool,
    #[operands(value = "TEMPLATE")]
    templates: Vec<BString>,
}

impl Command for Mktemp {
    async fn run(self, cx: &Context) -> Result {
        let template: &[u8] = match &self.templates[..] {
            [] => b"tmp.XXXXXXXXXX",
            [template] => template,
            _ => return Err(Error::usage("too many templates")),
        };
        let ending = template.iter().rev().take_while(|&&byte| byte != b'X' && byte != b'/').count();
        let count = template.iter().rev().skip(ending).take_while(|&&byte| byte == b'X').count();
        if count < 3 {
            fail!("too few X's in template {}", curly(template));
        }
        let pattern = [&path::join(&self.parent(cx), template)[..], &self.suffix].concat();
        let end = pattern.len() - self.suffix.len() - ending;
        let attempt = |_| {
            let mut name = pattern.clone();
            name[end - count..end].fill_with(|| LETTERS[(cx.random() % LETTERS.len() as u64) as usize]);
            self.make(cx, &name).and(Ok(name))
        };
        match (0..ATTEMPTS).map(attempt).find(|result| *result != Err(Errno::Exists)).unwrap_or(Err(Errno::Exists)) {
            Ok(name) => cx.stdout.write_all(&[&name[..], b"\n"].concat()).await,
            Err(_) if self.quiet => Err(Error::exit(1)),
            Err(errno) => fail!(
                "failed to create {} via template {}: {errno}",
                if self.directory { "directory" } else { "file" },
                curly(&pattern)
            ),
        }
    }
}

impl Mktemp {
    fn parent(&self, cx: &Context) -> Vec<u8> {
        match self.parent.as_ref().or(self.tmpdir.as_ref()) {
            Some(given) if !given.is_empty() => given.to_vec(),
            None if !self.in_tmpdir && !self.templates.is_empty() => Vec::new(),
            _ => cx.env().get("TMPDIR").filter(|value| !value.is_empty()).unwrap_or(b"/tmp").to_vec(),
        }
    }

    fn make(&self, cx: &Context, name: &[u8]) -> Result<(), Errno> {
        match (self.dry_run, self.directory) {
            (true, _) => cx.lstat(name).map_or(Ok(()), |_| Err(Errno::Exists)),
            (_, true) => cx.mkdir(name, 0o700),
            _ => cx.open_with(name, OpenFlags::REPLACE | OpenFlags::EXCLUSIVE, 0o600).map(drop),
        }
    }
}
