//! A guest that has been taken over: it sends whatever bytes a test gives it.

use std::time::Duration;

use wardian::mount::Mode;
use wardian::{Allow, Engine, Mount, Output, SandboxBuilder, Script, Stop};
use wardian_protocol::mount::{Kind, Operation};
use wardian_protocol::{Call, Outcome, Report, Request, State, encode};

use crate::support::*;

/// Runs a guest whose `step` is `body`, with `data` at address 1024 and a count of its steps at address 0.
fn run_guest(builder: SandboxBuilder, data: &[u8], body: &str) -> Output {
    let data: String = data.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let wasm = wat::parse_str(format!(
        r#"(module (import "wardian" "send" (func $send (param i32 i32))) (import "wardian" "receive" (func $receive (param i32 i32)))
             (import "wardian" "exchange" (func $exchange (param i32 i32) (result i32)))
             (memory (export "memory") 80) (data (i32.const 1024) "{data}") (func (export "wizer-initialize"))
             (func (export "step") (param $length i32) {body} (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))))"#
    ));
    let engine = Engine::builder().max_sandboxes(1).cache_directory(None).guest_wasm(&wasm.unwrap()).build().unwrap();
    builder.engine(&engine).build().unwrap().run(Script::sh("").timeout(Duration::from_millis(500))).unwrap()
}

/// Makes `calls` in one report, and ends a few steps later.
pub fn send_calls(builder: SandboxBuilder, calls: impl IntoIterator<Item = Call>) -> Output {
    let first = encode(&Report {
        requests: calls.into_iter().map(|call| Request::Call(1, call)).collect(),
        state: State::Working,
    });
    let last = encode(&Report { requests: Vec::new(), state: State::Done(Outcome::Exited(0)) });
    let (first_length, last_at, last_length) = (first.len(), 1024 + first.len(), last.len());
    let body = format!(
        "(if (i32.load (i32.const 0)) (then (call $send (i32.const {last_at}) (i32.const {last_length})))
           (else (call $send (i32.const 1024) (i32.const {first_length}))))"
    );
    run_guest(builder, &[first, last].concat(), &body)
}

pub fn tool(name: &str, json: &[u8]) -> Call {
    Call::Tool { name: name.into(), arguments: json.to_vec().into() }
}

#[test]
fn the_grants_hold_against_calls_that_our_guest_would_never_make() {
    let (builder, _) = with_pay();
    let builder = builder.tool(echo_tool("wipe").0).allow(Allow::new("pay").when("amount", "<=10").max_calls(2));
    let nested = [&b"{\"amount\":1,\"a\":"[..], &[b'['; 100_000]].concat();
    let refused = [
        tool("wipe", b"{}"),
        tool("pay/../wipe", b"{}"),
        tool("pay\0", b"{\"amount\":1}"),
        tool("**", b"{\"amount\":1}"),
        tool("pay", b"{\"amount\":NaN}"),
        tool("pay", b"{\"amount\":-1e999}"),
        tool("pay", b"{\"amount\":1}{\"amount\":999}"),
        tool("pay", b"[{\"amount\":1}]"),
        tool("pay", b"{\"amount\":1,\"a\":\"\xff\"}"),
        tool("pay", &nested),
    ];
    let output = send_calls(builder, refused.into_iter().chain((1..50).map(|_| tool("pay", b"{\"amount\":1}"))));
    assert_eq!(Vec::from_iter(output.effects.iter().map(|effect| &effect.description)), ["pay {\"amount\":1}"; 2]);
}

#[test]
fn no_more_calls_start_than_may_be_pending() {
    let builder = with_pay().0.allow(Allow::new("pay")).limits(|limits| limits.pending_calls = 4);
    assert_eq!(send_calls(builder, (0..1000).map(|_| tool("pay", b"{}"))).usage.tool_calls, 5);
}

#[test]
fn answers_are_not_piled_up_past_what_the_guest_could_take() {
    let root = tree(&[("big", &"x".repeat(4 << 20))]);
    let builder = SandboxBuilder::default().mount(Mount::host(root.path(), "/m"));
    let read = || Call::Mount {
        point: b"/m".to_vec().into(),
        path: b"big".to_vec().into(),
        operation: Operation::Read { offset: 0, length: 4 << 20 },
    };
    let output = send_calls(builder.limits(|limits| limits.memory = 16 << 20), (0..100).map(|_| read()));
    assert_eq!(output.stop, Some(Stop::Limit("memory")));
}

#[test]
fn mounts_hold_against_paths_that_our_guest_would_never_send() {
    let root = tree(&[
        ("outside", "safe"),
        ("rw/.env", "safe"),
        ("rw/.git/config", "safe"),
        ("ro/file", "safe"),
        ("overlay/file", "safe"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", root.path().join("rw/up")).unwrap();
    let mount = |name: &str, mode| Mount::host(root.path().join(name), format!("/{name}")).mode(mode).deny(".env");
    let builder = with_pay()
        .0
        .mount(mount("rw", Mode::ReadWrite))
        .mount(mount("ro", Mode::ReadOnly))
        .mount(mount("overlay", Mode::Overlay));
    let outside = root.path().join("outside").display().to_string();
    let paths = ["../outside", "up/outside", &outside, "./.env", ".env\0", ".git//config", ".git/config"]
        .map(|path| ("/rw", path));
    let call = |point: &str, path: &str, operation| Call::Mount {
        point: point.as_bytes().to_vec().into(),
        path: path.as_bytes().to_vec().into(),
        operation,
    };
    let truncations = paths.into_iter().chain([("/ro", "file"), ("/overlay", "file"), ("/", "outside")]);
    let truncations = truncations.map(|(point, path)| call(point, path, Operation::SetLength(0)));
    send_calls(builder, truncations.chain([call("/rw", "proof", Operation::Create { kind: Kind::File, mode: 0o644 })]));
    for name in ["outside", "rw/.env", "rw/.git/config", "ro/file", "overlay/file"] {
        assert_eq!(read(&root, name), "safe", "{name}");
    }
    assert!(root.path().join("rw/proof").exists());
}

#[test]
fn a_batch_gives_only_the_files_that_could_be_read_alone() {
    let root = tree(&[("outside", "SECRET"), ("m/.env", "SECRET"), ("m/plain", "PLAIN")]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside", root.path().join("m/link")).unwrap();
    std::fs::hard_link(root.path().join("m/.env"), root.path().join("m/alias")).unwrap();
    let operation = Operation::ReadEach(b".env\0../outside\0link\0alias\0plain".to_vec().into());
    let call = Call::Mount { point: b"/m".to_vec().into(), path: Vec::new().into(), operation };
    let ask = encode(&Report { requests: vec![Request::Call(1, call)], state: State::Working });
    let room = Request::Write(wardian_protocol::Stream::Stdout, vec![0; 200].into());
    let show = encode(&Report { requests: vec![room], state: State::Done(Outcome::Exited(0)) });
    // The answer is received into the output of the second report.
    let (show_at, answer_at) = (1024 + ask.len(), 1024 + ask.len() + 10);
    let body = format!(
        "(if (i32.load (i32.const 0))
           (then (call $receive (i32.const {answer_at}) (local.get $length)) (call $send (i32.const {show_at}) (i32.const {})))
           (else (call $send (i32.const 1024) (i32.const {}))))",
        show.len(),
        ask.len()
    );
    let builder = SandboxBuilder::default().mount(Mount::host(root.path().join("m"), "/m").deny(".env"));
    let output = run_guest(builder, &[ask, show].concat(), &body);
    assert!(output.stdout_text().contains("PLAIN") && !output.stdout_text().contains("SECRET"), "{output:?}");
}

#[test]
fn a_guest_that_breaks_the_protocol_is_discarded() {
    let working = encode(&Report { requests: Vec::new(), state: State::Working });
    let send = "(call $send (i32.const 1024) (i32.const 2))";
    for (data, body) in [
        (&b"\xff\xff"[..], send),
        (b"\xff\xff\xff\xff\x0f", "(call $send (i32.const 1024) (i32.const 5))"),
        (&working, ""),
        (&working, &send.repeat(2)),
        (&working, "(call $send (i32.const -1) (i32.const 2))"),
        (&working, "(call $send (i32.const 1024) (i32.const -1))"),
        (&working, "(call $receive (i32.const -8) (local.get $length))"),
        (&working, "unreachable"),
    ] {
        let output = run_guest(SandboxBuilder::default(), data, body);
        assert!(matches!(output.stop, Some(Stop::Crashed(_))) && output.rolled_back, "{body}: {output:?}");
    }
    for stubborn in ["(loop (br 0))", send, "(loop (drop (call $exchange (i32.const 1024) (i32.const 2))) (br 0))"] {
        let output = run_guest(SandboxBuilder::default(), &working, stubborn);
        assert_eq!((output.stop, output.rolled_back), (Some(Stop::Timeout), true), "{stubborn}");
    }
}

#[test]
fn a_guest_that_never_polls_is_stopped_in_either_pool() {
    let done = encode(&Report { requests: Vec::new(), state: State::Done(Outcome::Exited(0)) });
    let (data, length) = (done.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>(), done.len());
    let spins_on_a_long_script = wat::parse_str(format!(
        r#"(module (import "wardian" "send" (func $send (param i32 i32)))
             (memory (export "memory") 80) (data (i32.const 8) "{data}") (func (export "wizer-initialize"))
             (func (export "step") (param $length i32) (loop (br_if 0 (i32.gt_u (local.get $length) (i32.const 5000))))
               (call $send (i32.const 8) (i32.const {length}))))"#
    ));
    let engine = Engine::builder().cache_directory(None).guest_wasm(&spins_on_a_long_script.unwrap()).build().unwrap();
    let mut live = Vec::from_iter((0..300).map(|_| SandboxBuilder::default().engine(&engine).build().unwrap()));
    live.iter_mut().for_each(|sandbox| assert!(sandbox.run("").unwrap().success()));
    for index in [299, 0] {
        let spin = Script::sh("#".repeat(10_000)).timeout(Duration::from_millis(20));
        assert_eq!(live[index].run(spin).unwrap().stop, Some(Stop::Timeout));
    }
}
