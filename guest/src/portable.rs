//! Saves the sandbox in its portable form, and loads it. Each is a run, so that it streams.

use guest_kernel::{CHUNK, Errno, File, Process, Result, Task, Vfs};
use wardian_protocol::portable::Record;
use wardian_protocol::{decode, encode};

/// Writes the files of `vfs`, and then `session`, to standard output.
pub fn export(process: Process, vfs: &Vfs, session: Record) -> impl Future<Output = u8> + use<> {
    let records = vfs.export().chain([session]);
    reporting(process.clone(), async move {
        let output = process.file(1)?;
        for record in records {
            let bytes = encode(&record);
            output.write_now(&(bytes.len() as u32).to_le_bytes())?;
            output.write_all(&bytes).await?;
        }
        Ok(0)
    })
}

/// Reads files from standard input into `vfs`, and runs what `finish` makes of the last record.
pub async fn import(process: Process, vfs: &Vfs, finish: impl FnOnce(Record) -> Option<Task>) -> u8 {
    reporting(process.clone(), async {
        let (input, mut files) = (process.file(0)?, vfs.import());
        loop {
            let length = u32::from_le_bytes(read_exactly(&input, 4).await?.try_into().map_err(|_| Errno::Invalid)?);
            match decode(&read_exactly(&input, length as usize).await?).map_err(|_| Errno::Invalid)? {
                session @ Record::Session { .. } => return Ok(finish(session).ok_or(Errno::Invalid)?.await),
                record => files.add(record)?,
            }
        }
    })
    .await
}

async fn read_exactly(input: &File, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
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
