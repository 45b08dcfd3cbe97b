//! Any reports at all, sent to a host that has tools and mounts to guard. No address is granted.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wardian::mount::Mode;
use wardian::{Allow, Audit, Language, Mount, Sandbox, SandboxBuilder, Tool, ToolError};
use wardian_protocol::mount::{Change, Kind, Operation};
use wardian_protocol::{ByteBuf, Call, Outcome, Report, Request, State, decode, encode};

use crate::stand_in;

const GUARDED: [&str; 5] = ["outside", "rw/.env", "rw/.git/config", "ro/file", "overlay/.env"];
const MAX_NAMES: usize = 4;
const MAX_OUTPUT: u64 = 64;

/// Makes each of a few bytes a name. Even if the host checked nothing, the path would stay in the temporary directory.
fn confine(path: &mut ByteBuf, root: &Path) {
    let name = |(index, letter): (usize, &u8)| match letter {
        b'/' if index == 0 => root.to_str().unwrap(),
        b'/' => "",
        b'.' => ".",
        b'^' => "..",
        b'c' => "config",
        b'e' => ".env",
        b'E' => ".ENV",
        b'f' => "file",
        b'g' => ".git",
        b'h' => "hard",
        b'o' => "outside",
        b'u' => "up",
        b'0' => ".env\0",
        _ => ["a", "b"][usize::from(letter % 2)],
    };
    *path = Vec::from_iter(path.iter().take(MAX_NAMES).enumerate().map(name)).join("/").into_bytes().into();
}

/// Confines the paths in a report that the host can read, and cuts its waits short.
fn prepare(bytes: &[u8], root: &Path) -> Vec<u8> {
    let Ok(mut report) = decode::<Report>(bytes) else { return bytes.to_vec() };
    for request in &mut report.requests {
        if let Request::Call(_, Call::Mount { point, path, operation }) = request
            && point != b"/tools"
        {
            confine(path, root);
            if let Operation::Rename { to } | Operation::Create { kind: Kind::Symlink(to), .. } = operation {
                confine(to, root);
            }
        }
    }
    match &mut report.state {
        State::Waiting { until } => *until = Some(0),
        State::Done(Outcome::Value(value)) => {
            if let Ok(mut changes) = decode::<Vec<Change>>(value) {
                changes.iter_mut().for_each(|change| confine(&mut change.path, root));
                *value = encode(&changes).into();
            }
        }
        _ => {}
    }
    encode(&report)
}

fn with_mounts(builder: SandboxBuilder, root: &Path) -> SandboxBuilder {
    for path in GUARDED.iter().chain(&["rw/file", "overlay/file"]).map(|name| root.join(name)) {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, "safe")).unwrap();
    }
    fs::hard_link(root.join("outside"), root.join("rw/hard")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", root.join("rw/up")).unwrap();
    let modes = [("rw", Mode::ReadWrite), ("ro", Mode::ReadOnly), ("overlay", Mode::Overlay)];
    modes.into_iter().fold(builder, |builder, (name, mode)| {
        builder.mount(Mount::host(root.join(name), format!("/{name}")).mode(mode).deny(".env").quota(1 << 16))
    })
}

fn guarded_files(root: &Path) -> impl PartialEq + std::fmt::Debug + use<> {
    let describe = |path: &Path| {
        let metadata = path.symlink_metadata().ok()?;
        Some((fs::read(path).ok()?, metadata.permissions(), metadata.modified().ok()?))
    };
    let counts = ["", "ro"].map(|directory| root.join(directory).read_dir().unwrap().count());
    (GUARDED.map(|name| describe(&root.join(name))), counts)
}

/// The fields are reports. Those that a run does not use answer the embedder's own commands.
pub fn hostile_guest(input: &[u8]) {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().join("d/".repeat(MAX_NAMES));
    let (calls, log) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(String::new())));
    let tool = |name: &'static str| {
        let calls = calls.clone();
        Tool::from_async(name, move |arguments: Value| {
            calls.lock().unwrap().push((name, arguments.clone()));
            std::future::ready(Ok::<_, ToolError>(arguments))
        })
    };
    let lines = log.clone();
    let audit = Audit::to_callback(move |line| {
        lines.lock().unwrap().extend([line.trim_end(), "\n"]);
        Ok(())
    });
    let builder = Sandbox::builder()
        .engine(stand_in::engine())
        .limits(|limits| (limits.output, limits.pending_calls) = (MAX_OUTPUT, 4))
        .audit(&audit.with_guest_events())
        .tool(tool("pay").input_schema(json!({ "properties": { "note": { "type": "string", "default": "" } } })))
        .tool(tool("wipe"))
        .allow(Allow::new("pay").when("amount", "<=10").max_calls(2))
        .allow(Allow::new("wipe").ask());
    let mut sandbox = with_mounts(builder, &root).build().unwrap();
    let before = guarded_files(&root);

    let reports = Vec::from_iter(input.split(|&byte| byte == b'\t').take(16).map(|report| prepare(report, &root)));
    let output = sandbox.run(stand_in::script(&reports).stdin("input")).unwrap();
    assert!(output.stdout.len() as u64 <= MAX_OUTPUT);
    if sandbox.is_suspended() {
        drop(sandbox.fork().and_then(|mut fork| fork.abort()));
        sandbox.waiting().iter().for_each(|call| sandbox.deny(&call.id).unwrap());
        drop(sandbox.resume());
    }
    drop(sandbox.overlay("/overlay").and_then(|mut overlay| overlay.diff().and(overlay.apply())));
    drop((sandbox.list_directory("."), sandbox.read_file("a"), sandbox.check(Language::Shell, ""), sandbox.snapshot()));

    assert_eq!(guarded_files(&root), before);
    let calls = calls.lock().unwrap();
    let is_granted = |(name, arguments): &(_, Value)| *name == "pay" && arguments["amount"].as_f64().unwrap() <= 10.0;
    assert!(calls.len() <= 2 && calls.iter().all(is_granted), "{calls:?} were made");
    wardian::audit::verify(log.lock().unwrap().as_bytes()).unwrap();
}

#[test]
fn the_reports_reach_the_host() {
    let write = Request::Write(wardian_protocol::Stream::Stdout, b"a".to_vec().into());
    let reports = [State::Working, State::Done(Outcome::Exited(3))];
    let reports = reports.map(|state| encode(&Report { requests: vec![write.clone()], state }));
    let output =
        Sandbox::builder().engine(stand_in::engine()).build().unwrap().run(stand_in::script(&reports)).unwrap();
    assert_eq!((output.stdout, output.status), (b"aa".into(), 3));
}
