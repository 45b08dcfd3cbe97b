//! What format 1 stored must open in every release. The files in `tests/fixtures` are never rewritten.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use wardian::capabilities::{MemoryLedger, SecretKey, Token};
use wardian::{Engine, Sandbox, Script};

use crate::approvals::asking;
use crate::snapshots::{MAKE_STATE, SHOW_STATE};
use crate::support::*;

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures/format-1").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

fn expected_state() -> String {
    let mut sandbox = Sandbox::new().unwrap();
    stdout(&mut sandbox, MAKE_STATE);
    stdout(&mut sandbox, SHOW_STATE)
}

#[test]
fn an_idle_snapshot_opens() {
    let mut sandbox = Sandbox::builder().snapshot_key(b"fixture").restore(&bytes("idle.snapshot")).unwrap();
    assert_eq!(stdout(&mut sandbox, SHOW_STATE), expected_state());
}

/// The saved guest is a few lines of WebAssembly, and so as different from ours as a guest can be.
#[test]
fn a_suspended_snapshot_finishes_on_its_own_guest_and_moves_to_ours() {
    let (builder, paid) = asking();
    let mut sandbox = builder.accept_new_ledger().restore(&bytes("suspended.snapshot")).unwrap();
    sandbox.approve(&sandbox.waiting()[0].id).unwrap();
    assert_eq!(stdout(&mut sandbox, Script::resume()), "resumed\n");
    assert_eq!(stdout(&mut sandbox, "echo $carried"), "over\n");
    assert_eq!(paid.items(), amounts([20]));
}

#[test]
#[cfg(feature = "store")]
fn a_store_opens_with_its_spending() {
    let directory = tree(&[]);
    std::fs::write(directory.path().join("store.db"), bytes("store.db")).unwrap();
    let store = wardian::Store::open(directory.path().join("store.db")).unwrap();
    let mut idle = store
        .session("idle", &with_pay().0.allow(wardian::Allow::new("pay").when("amount", "<=10").max_calls(1)))
        .unwrap();
    assert_eq!(stdout(idle.sandbox(), SHOW_STATE), expected_state());
    assert_ends(&idle.run("tool pay --amount 1").unwrap(), 126, "max_calls");
    store.answer("suspended", &store.info("suspended").unwrap().waiting[0].0.id, true).unwrap();
    assert_eq!(store.session("suspended", &asking().0).unwrap().run(Script::resume()).unwrap().stdout, b"resumed\n");
}

#[test]
fn a_recording_a_token_and_an_audit_log_open() {
    let replayed = Engine::shared().unwrap().replay(&bytes("run.journal")).unwrap();
    assert_eq!((replayed.stdout, replayed.divergence), (b"resumed\n".into(), None));
    let token: Token = read(fixture(""), "token").parse().unwrap();
    let policy = token
        .verify(&[SecretKey::from_seed([1; 32]).public_key()], UNIX_EPOCH, Arc::new(MemoryLedger::default()))
        .unwrap();
    let mut sandbox = with_pay().0.policy(&policy).build().unwrap();
    assert_eq!([5, 50].map(|amount| sandbox.run(format!("tool pay --amount {amount}")).unwrap().status), [0, 126]);
    assert_eq!(wardian::audit::verify(&bytes("audit.jsonl")[..]).unwrap().lines, 5);
}

// TEMP-BEGIN
#[test]
#[ignore]
fn write_fixtures() {
    use wardian::capabilities::Link;
    use wardian_protocol::*;
    std::fs::remove_dir_all(fixture("")).ok();
    std::fs::create_dir_all(fixture("")).unwrap();
    let record = encode(&portable::Record::Session {
        cwd: b"/workspace".to_vec().into(),
        umask: 0o22,
        shell: b"carried=over".to_vec().into(),
        state: Default::default(),
        env: vec![],
    });
    let out = |data: Vec<u8>| {
        encode(&Report {
            requests: vec![Request::Write(Stream::Stdout, data.into())],
            state: State::Done(Outcome::Exited(0)),
        })
    };
    let reports = [
        encode(&Report {
            requests: vec![Request::Call(
                1,
                Call::Tool { name: "pay".into(), arguments: b"{\"amount\":20}".to_vec().into() },
            )],
            state: State::Waiting { until: None },
        }),
        encode(&Report { requests: vec![], state: State::Waiting { until: None } }),
        out(b"resumed\n".to_vec()),
        out([&(record.len() as u32).to_le_bytes()[..], &record].concat()),
    ];
    let data: String = reports
        .iter()
        .flat_map(|r| {
            let mut v = vec![r.len() as u8];
            v.extend(r);
            v.resize(128, 0);
            v
        })
        .map(|b| format!("\\{b:02x}"))
        .collect();
    let wasm = wat::parse_str(format!(r#"(module (import "wardian" "send" (func $send (param i32 i32))) (memory (export "memory") 65) (data (i32.const 1024) "{data}") (func (export "wizer-initialize"))
      (func (export "step") (param i32) (local $at i32) (local.set $at (i32.add (i32.const 1024) (i32.load (i32.const 4194304))))
        (call $send (i32.add (local.get $at) (i32.const 1)) (i32.load8_u (local.get $at)))
        (i32.store (i32.const 4194304) (i32.add (i32.load (i32.const 4194304)) (i32.const 128)))))"#)).unwrap();
    let engine = Engine::builder().cache_directory(None).guest_wasm(&wasm).build().unwrap();
    let old = asking().0.engine(&engine);
    let mut sandbox = old.build().unwrap();
    assert_eq!(sandbox.run("").unwrap().status, 75);
    std::fs::write(fixture("suspended.snapshot"), sandbox.snapshot().unwrap()).unwrap();
    let audit = wardian::Audit::to_file(fixture("audit.jsonl")).unwrap();
    old.clone()
        .on_approval(|_| true)
        .audit(&audit)
        .build()
        .unwrap()
        .run(Script::sh("").record_to(std::fs::File::create(fixture("run.journal")).unwrap()))
        .unwrap();
    let mut sandbox = Sandbox::builder().snapshot_key(b"fixture").build().unwrap();
    stdout(&mut sandbox, MAKE_STATE);
    std::fs::write(fixture("idle.snapshot"), sandbox.snapshot().unwrap()).unwrap();
    let store = wardian::Store::open(fixture("store.db")).unwrap();
    store
        .session("idle", &with_pay().0.allow(wardian::Allow::new("pay").when("amount", "<=10").max_calls(1)))
        .unwrap()
        .run(format!("{MAKE_STATE}; tool pay --amount 1"))
        .unwrap();
    store.session("suspended", &old).unwrap().run("").unwrap();
    let far = UNIX_EPOCH + std::time::Duration::from_secs(200_000_000_000);
    let key = |n| SecretKey::from_seed([n; 32]);
    let token = Token::issue(
        &key(1),
        &Link::new([wardian::Allow::new("pay").when("amount", "<=10").max_calls(3)], far),
        key(2),
    )
    .unwrap()
    .narrow(&Link::new([wardian::Allow::new("**")], far), key(3))
    .unwrap();
    std::fs::write(fixture("token"), format!("{token}\n")).unwrap();
    std::fs::remove_dir_all(fixture("store.db-locks")).unwrap();
}
// TEMP-END
