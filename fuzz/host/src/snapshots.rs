//! Snapshots and recordings whose checksums are right, as anyone can make them when there is no key.

use std::sync::mpsc;
use std::time::Duration;

use fuzz_harness::fields;
use serde_json::Value;
use wardian::{Allow, Cancel, Sandbox, Script, Tool, ToolError};

use crate::stand_in;

const RECORDING: &[u8] = include_bytes!("../../../tests/fixtures/format-1/run.journal");
const SUSPENDED: &[u8] = include_bytes!("../../../tests/fixtures/format-1/suspended.snapshot");
/// The magic, the version, and that there is no key.
const PREAMBLE: usize = 13;
const CHECKSUM: usize = 32;

/// The parts of a suspended sandbox, followed by one more, which replaces any of the same name.
fn with_part(name: &[u8], data: &[u8]) -> Vec<u8> {
    let compressed = lz4_flex::block::compress(data);
    let lengths = [name.len(), data.len(), compressed.len()].map(|length| (length as u64).to_le_bytes());
    [&SUSPENDED[PREAMBLE..SUSPENDED.len() - CHECKSUM], lengths.as_flattened(), name, &compressed].concat()
}

/// The fields are the name of a part, and its content. `parts` stands for all of them, as they are stored, and
/// `recording` for what follows the first frame of one.
pub fn forged(input: &[u8]) {
    let parts = match fields(input) {
        [b"recording", entries] => {
            let first_frame = 5 + u32::from_le_bytes(*RECORDING[1..].first_chunk().unwrap()) as usize;
            return drop(stand_in::engine().replay(&[&RECORDING[..first_frame], entries].concat()));
        }
        [b"parts", parts] => parts.to_vec(),
        // Any module could honestly spin until its deadline.
        [b"guest", _] => return,
        [name, data] => with_part(name, data),
    };
    let mut snapshot = [&SUSPENDED[..PREAMBLE], &parts].concat();
    snapshot.extend(blake3::hash(&snapshot).as_bytes());

    let pay = Tool::from_async("pay", |arguments: Value| {
        assert!(arguments["amount"].as_f64().is_some_and(|amount| amount <= 20.0), "a snapshot has widened a grant");
        std::future::ready(Ok::<_, ToolError>(arguments))
    });
    let builder = Sandbox::builder().engine(stand_in::engine()).accept_new_ledger();
    let builder = builder.tool(pay).allow(Allow::new("pay").when("amount", "<=20").ask());
    let Ok(mut sandbox) = builder.restore(&snapshot) else { return };
    drop((sandbox.snapshot(), sandbox.fork().and_then(|mut fork| fork.abort())));
    sandbox.waiting().iter().for_each(|call| drop(sandbox.approve(&call.id)));
    resume_briefly(&mut sandbox);
    drop((sandbox.hibernate(), sandbox.run("")));
}

/// A saved run brings its own deadline, and may honestly wait until then.
fn resume_briefly(sandbox: &mut Sandbox) {
    let (cancel, (_running, ended)) = (Cancel::default(), mpsc::channel::<()>());
    let script = Script::resume().cancel_with(&cancel);
    std::thread::spawn(move || {
        let _ = ended.recv_timeout(Duration::from_millis(100));
        cancel.cancel();
    });
    drop(sandbox.run(script));
}
