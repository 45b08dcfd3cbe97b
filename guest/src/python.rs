//! `lang="py"`. Each run is a `python3` process, whose side of this is in `programs/python/lib/_wardian/runs`.
//!
//! Its variables are in a file with no name, which no script can remove. A run reads one such file and writes another,
//! and that takes the place of the first only when the process ends by itself. So a kill loses one run's changes.

use std::cell::RefCell;
use std::rc::Rc;

use guest_kernel::{Descriptor, Errno, File, Process, Result};
use wardian_protocol::check::{Item, Use};
use wardian_protocol::{Call, CatalogQuery, Run, encode};

use crate::programs::run_python;

/// Leaves the low descriptors to the script, as in any other process.
const FIRST_DESCRIPTOR: Descriptor = 10;

/// The variables that the last run left.
#[derive(Clone, Default)]
pub struct Namespace(Rc<RefCell<Option<File>>>);

impl Namespace {
    pub fn file(&self) -> Option<File> {
        self.0.borrow().clone()
    }

    pub fn set(&self, file: Option<File>) {
        self.0.replace(file);
    }

    pub async fn run(self, process: Process, run: Run) -> u8 {
        let args =
            [run.name.unwrap_or_default().into_bytes()].into_iter().chain(run.args.into_iter().map(|it| it.into_vec()));
        let command = ["python3", "-c", "from _wardian.runs.script import main; main()"];
        let output = match self.prepare(&process, &command, &run.script, args) {
            Ok(output) => output,
            Err(errno) => return fail(&process, errno),
        };
        let status = run_python(process.clone()).await;
        if process.is_alive() && output.metadata().size > 0 {
            self.set(Some(output));
        }
        status
    }

    /// Writes what `script` uses to standard output. `check_shell` is asked about each literal command in it.
    pub async fn check(self, process: Process, script: Vec<u8>, check_shell: impl Fn(&[u8]) -> Vec<Use>) -> u8 {
        // Isolated, so that none of the user's modules is run.
        let command = ["python3", "-I", "-c", "from _wardian.runs.check import main; main()"];
        let checking = async {
            let output = self.prepare(&process, &command, &script, [])?;
            let status = run_python(process.clone()).await;
            // Python could not be started, and has said why.
            if matches!(status, 126 | 127) {
                return Ok(status);
            }
            output.seek(std::io::SeekFrom::Start(0))?;
            let uses = read_findings(&output.read_to_end().await?, check_shell);
            process.file(1)?.write_all(&encode(&uses)).await.map(|()| 0)
        };
        checking.await.unwrap_or_else(|errno| fail(&process, errno))
    }

    /// Gives the process its descriptors and command line, and returns the file that it is to write.
    fn prepare(
        &self,
        process: &Process,
        command: &[&str],
        script: &[u8],
        args: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<File> {
        let tool_names = process.has_tools().then(|| process.call_host_now(Call::Catalog(CatalogQuery::Names)).ok());
        let output = process.unnamed_file();
        let files = [
            process.file_from_bytes(script),
            process.file_from_bytes(tool_names.flatten().as_ref().map_or(b"[]", |names| names)),
            self.file().unwrap_or_else(|| process.unnamed_file()),
            output.clone(),
        ];
        let mut words: Vec<Vec<u8>> = command.iter().map(|word| word.as_bytes().into()).collect();
        for file in files {
            words.push(process.add_file(FIRST_DESCRIPTOR, file)?.to_string().into());
        }
        words.push(process.quotas().memory.to_string().into());
        words.extend(args);
        process.set_args(words);
        Ok(output)
    }
}

fn read_findings(json: &[u8], check_shell: impl Fn(&[u8]) -> Vec<Use>) -> Vec<Use> {
    let Ok((mut uses, commands)) = serde_json::from_slice::<(Vec<Use>, Vec<(u32, String)>)>(json) else {
        return vec![Use { line: 1, item: Item::Unknown("a script too large or too deeply nested to read".into()) }];
    };
    for (line, command) in commands {
        uses.extend(check_shell(command.as_bytes()).into_iter().map(|found| Use { line, ..found }));
    }
    uses.sort_by_key(|found| found.line);
    uses
}

fn fail(process: &Process, errno: Errno) -> u8 {
    let message = format!("python3: {}\n", errno.text());
    let _ = process.file(2).and_then(|stderr| stderr.write_now(message.as_bytes()));
    126
}
