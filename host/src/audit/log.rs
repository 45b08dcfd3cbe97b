//! Where audit lines go.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::chain::Head;
use crate::{Error, Result, lock, private_file};

type Callback = Box<dyn FnMut(&str) -> io::Result<()> + Send>;

/// An audit log. Clones write to one chain, so many sandboxes can share it.
///
/// A call whose record cannot be written does not happen.
#[derive(Clone)]
#[must_use]
pub struct Audit {
    chain: Arc<Mutex<Chain>>,
    pub(crate) path: Option<PathBuf>,
    pub(crate) guest_events: bool,
}

struct Chain {
    head: Head,
    sink: Sink,
}

enum Sink {
    /// With its length when `head` was last true of it.
    File(File, u64),
    Callback(Callback),
}

impl Audit {
    /// Appends to a file, continuing its chain. Several processes may share one.
    pub fn to_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = private_file::options().read(true).append(true).open(path).map_err(Error::io(path))?;
        let mut audit = Self::new(Sink::File(file, 0));
        audit.path = Some(path.into());
        lock(&audit.chain).append(None).map_err(Error::io(path))?;
        Ok(audit)
    }

    /// Gives each line, without its line break, to `callback`.
    pub fn to_callback(callback: impl FnMut(&str) -> io::Result<()> + Send + 'static) -> Self {
        Self::new(Sink::Callback(Box::new(callback)))
    }

    fn new(sink: Sink) -> Self {
        Self { chain: Arc::new(Mutex::new(Chain { head: Head::default(), sink })), path: None, guest_events: false }
    }

    /// Also records each program run and each file changed, as the guest reports them.
    pub fn with_guest_events(mut self) -> Self {
        self.guest_events = true;
        self
    }

    /// The hash of the last line written.
    pub fn head(&self) -> String {
        lock(&self.chain).head.hash.clone()
    }

    pub(super) fn append(&self, fields: &str) -> io::Result<()> {
        lock(&self.chain).append(Some(fields))
    }
}

impl Chain {
    fn append(&mut self, fields: Option<&str>) -> io::Result<()> {
        match &mut self.sink {
            Sink::Callback(callback) => fields.map_or(Ok(()), |fields| {
                let (line, head) = self.head.link(fields);
                callback(&line).map(|()| self.head = head)
            }),
            Sink::File(file, length) => {
                file.lock()?;
                let result = append_to_file(file, length, &mut self.head, fields);
                file.unlock().and(result)
            }
        }
    }
}

fn append_to_file(file: &mut File, length: &mut u64, head: &mut Head, fields: Option<&str>) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() != *length {
        // Going on from a log that has been cut would mend its chain, and hide the cut.
        let found = read_head(file, metadata.len())?;
        if found.lines > head.lines {
            *head = found;
        }
        *length = file.metadata()?.len();
    }
    let Some((line, next)) = fields.map(|fields| head.link(fields)) else { return Ok(()) };
    if let Err(error) = file.write_all(format!("{line}\n").as_bytes()) {
        // Half a line would break the chain for every later one.
        let _ = file.set_len(*length);
        return Err(error);
    }
    *length += line.len() as u64 + 1;
    *head = next;
    Ok(())
}

fn read_head(file: &mut File, length: u64) -> io::Result<Head> {
    let mut window = 4096;
    loop {
        let mut tail = Vec::new();
        let start = file.seek(SeekFrom::Start(length.saturating_sub(window)))?;
        file.read_to_end(&mut tail)?;
        let text = String::from_utf8_lossy(&tail);
        let lines = text.trim_start_matches('\u{feff}').trim_end();
        let last = match lines.rsplit_once('\n') {
            Some((_, last)) => last,
            None if start == 0 && lines.is_empty() => return Ok(Head::default()),
            None if start == 0 => lines,
            None => {
                window *= 4;
                continue;
            }
        };
        let refuse = |why| io::Error::other(format!("its last line cannot be continued: {why}. Move the file aside"));
        let (_, head) = Head::around(last).map_err(refuse)?;
        if !tail.ends_with(b"\n") {
            file.write_all(b"\n")?;
        }
        return Ok(head);
    }
}

impl std::fmt::Debug for Audit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Audit").field("path", &self.path).finish_non_exhaustive()
    }
}
