//! What each format stored must open in every later release. The files in `tests/fixtures` are never rewritten.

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

/// The release that saved it ran out of memory when it opened it, under the same limit.
#[test]
#[cfg(feature = "store")]
fn a_session_with_a_large_variable_opens() {
    let directory = tree(&[]);
    std::fs::write(directory.path().join("store.db"), bytes("large-variable.db")).unwrap();
    let store = wardian::Store::open(directory.path().join("store.db")).unwrap();
    let mut session = store.session("large", &Sandbox::builder().limits(|limits| limits.memory = 24 << 20)).unwrap();
    let script = r#"cat ~/file; pwd; echo ${#L[@]} ${L[-1]} "$text" *.none; greet you; alias; declare -p number
        printf '%q\n' "${map[a b]}" "${map[plain]}" "${map[$'\t]']-missing}""#;
    let expected = r#"kept
/workspace/link
60000 y n=\n
hello you
alias l='ls -l'
declare -i number
$'x\ny\377'
\"\$\`\\
''
"#;
    assert_eq!(stdout(session.sandbox(), script), expected);
}

/// The session ran `MAKE_STATE`, and then made enough files, and a long enough one, to need every kind of blob.
#[test]
#[cfg(feature = "store")]
fn a_session_of_format_2_and_its_snapshot_open() {
    let (samples, directory) = (repository().join("tests/fixtures/format-2"), tree(&[]));
    let check = |sandbox: &mut Sandbox| {
        assert_eq!(stdout(sandbox, SHOW_STATE), expected_state());
        let script = "cat ~/many/* | sort -n | cmp - <(seq 3000) && tr -s a-f < ~/long; wc -c < ~/long";
        assert_eq!(stdout(sandbox, script), "abcdef393216\n");
    };
    std::fs::copy(samples.join("store.db"), directory.path().join("store.db")).unwrap();
    let store = wardian::Store::open(directory.path().join("store.db")).unwrap();
    check(store.session("idle", &Sandbox::builder()).unwrap().sandbox());
    let snapshot = std::fs::read(samples.join("session.snapshot")).unwrap();
    check(&mut Sandbox::builder().restore(&snapshot).unwrap());
}
