//! Saves the sandbox in its portable form, and loads it. Each is a run, so that it streams.
//!
//! Files never depend on variables: all come first, and a value that cannot be restored is left out with a notice.

use std::cell::RefCell;
use std::rc::Rc;

use guest_kernel::{CHUNK, Env, Errno, File, Process, Result, Vfs};
use guest_shell::{Restorer, Shell};
use wardian_protocol::blob::Links;
use wardian_protocol::portable::Record;
use wardian_protocol::{decode, encode};

use crate::python::Namespace;

/// What was left out when the sandbox was opened, for the next run to say.
#[derive(Clone, Default)]
pub struct Notices(Rc<RefCell<Vec<String>>>);

impl Notices {
    pub fn tell(&self, process: &Process) {
        for notice in self.0.take() {
            let line = format!("wardian: left out when this sandbox was restored: {notice}\n");
            let _ = process.file(2).and_then(|stderr| stderr.write_now(line.as_bytes()));
        }
    }
}

/// The variables that the embedder has set.
type Settings = Vec<(String, String)>;

/// Writes the records to standard output. `preset` is what a new shell's environment has, `env` included.
pub async fn export(process: Process, vfs: &Vfs, shell: Shell, preset: Env, env: Settings, python: Namespace) -> u8 {
    reporting(process.clone(), async move {
        guest_node::settle(&process).await;
        let (output, uses_blobs, mut links) = (process.file(1)?, vfs.are_blobs_wanted(), Vec::new());
        for record in vfs.export(uses_blobs) {
            record.add_links(&mut links);
            write(&output, record).await?;
        }
        shell.save(&preset, async |record| write(&output, Record::Shell(record)).await).await?;
        let state = guest_node::state::get();
        for piece in state.chunks(CHUNK) {
            write(&output, Record::State { length: state.len() as u64, json: piece.to_vec().into() }).await?;
        }
        if let Some(variables) = python.file().filter(|_| uses_blobs) {
            let record = Record::PythonContent { size: variables.metadata().size, content: variables.store_content()? };
            record.add_links(&mut links);
            write(&output, record).await?;
        } else if let Some(variables) = python.file() {
            for offset in (0..variables.metadata().size).step_by(CHUNK) {
                let mut piece = Vec::new();
                variables.read_at(offset, &mut piece, CHUNK)?;
                write(&output, Record::PythonVariables(piece.into())).await?;
            }
        }
        if uses_blobs {
            vfs.finish_blobs(links);
        }
        let (cwd, umask) = (process.cwd().to_vec().into(), process.umask());
        let (shell, state) = Default::default();
        write(&output, Record::Session { cwd, umask, shell, state, env }).await.map(|()| 0)
    })
    .await
}

async fn write(output: &File, record: Record) -> Result<()> {
    let bytes = encode(&record);
    output.write_now(&(bytes.len() as u32).to_le_bytes())?;
    output.write_all(&bytes).await
}

/// Reads the records from standard input. Those of `env` that have changed since the save win over saved variables.
pub async fn import(
    process: Process,
    vfs: &Vfs,
    mut shell: Shell,
    env: Settings,
    python: Namespace,
    notices: Notices,
) -> u8 {
    reporting(process.clone(), async {
        let (input, mut files, mut restorer) = (process.file(0)?, vfs.import(), Restorer::new(shell.clone()));
        let (mut json, mut variables) = (Some(Vec::new()), Some(process.unnamed_file()));
        let (cwd, umask, script, state, earlier_env) = loop {
            match read(&input).await? {
                Record::Shell(record) => restorer.add(record),
                Record::State { length, json: piece } => json = json.and_then(|json| extended(json, length, &piece)),
                Record::PythonVariables(piece) => {
                    variables = variables.filter(|file| file.write_at(file.metadata().size, &piece).is_ok());
                }
                Record::PythonContent { size, content } => variables = process.unnamed_stored_file(size, content).ok(),
                Record::Session { cwd, umask, shell, state, env } => break (cwd, umask, shell, state, env),
                record => files.add(record)?,
            }
        };
        restorer.add_script(&process, &script).await;
        process.set_cwd(&cwd);
        process.set_umask(umask);
        let mut lost = restorer.finish();
        lost.extend(json.is_none().then(|| "JavaScript's state does not fit in the memory limit".into()));
        lost.extend(variables.is_none().then(|| "Python's variables do not fit in the limit on files".into()));
        python.set(variables);
        notices.0.replace(lost);
        guest_node::state::set(if state.is_empty() { json.unwrap_or_default() } else { state.into_vec() });
        for (name, value) in env.iter().filter(|setting| !earlier_env.contains(setting)) {
            shell.set_exported(name.as_bytes(), value.as_bytes());
        }
        Ok(0)
    })
    .await
}

/// `None` if there is no room for all `length` bytes, and for reading the records that follow.
fn extended(mut json: Vec<u8>, length: u64, piece: &[u8]) -> Option<Vec<u8>> {
    if json.is_empty() {
        let length = usize::try_from(length).ok()?;
        json.try_reserve_exact(length.checked_add(length.min(4 << 20))?).ok()?;
        json.shrink_to(length);
    }
    json.try_reserve(piece.len()).ok()?;
    json.extend_from_slice(piece);
    Some(json)
}

async fn read(input: &File) -> Result<Record> {
    let length = u32::from_le_bytes(read_exactly(input, 4).await?.try_into().map_err(|_| Errno::Invalid)?);
    decode(&read_exactly(input, length as usize).await?).map_err(|_| Errno::Invalid)
}

async fn read_exactly(input: &File, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Growing by steps would need up to three times as much.
    bytes.try_reserve_exact(length).map_err(|_| Errno::OutOfMemory)?;
    while let missing @ 1.. = length - bytes.len() {
        if input.read(&mut bytes, missing.min(16 * CHUNK)).await? == 0 {
            return Err(Errno::Invalid);
        }
    }
    Ok(bytes)
}

async fn reporting(process: Process, work: impl Future<Output = Result<u8>>) -> u8 {
    work.await.unwrap_or_else(|errno| {
        let why = if errno == Errno::Invalid { "it is damaged, or from a newer release" } else { errno.text() };
        let _ = process.file(2).and_then(|stderr| stderr.write_now(why.as_bytes()));
        errno.number()
    })
}
