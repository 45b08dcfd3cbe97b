//! Stored sessions. The command line's tests kill processes; these stay in one.

use std::time::Duration;

use wardian::{Allow, EffectOutcome, Error, Policy, Sandbox, Script, Store};

use crate::approvals::asking;
use crate::support::*;

fn size(directory: &tempfile::TempDir) -> u64 {
    directory.path().join("store.db").metadata().unwrap().len()
}

fn open(directory: &tempfile::TempDir) -> Store {
    Store::open(directory.path().join("store.db")).unwrap()
}

#[test]
fn a_session_keeps_its_state_and_shares_its_budgets_with_forks() {
    let (directory, builder) = (tree(&[]), with_pay().0.allow(Allow::new("pay").max_calls(2)));
    let run = |name, script| open(&directory).session(name, &builder).unwrap().run(script).unwrap();
    run("a", "x=1; tool pay > f");
    open(&directory).fork("a", "b").unwrap();
    assert_eq!(run("b", "echo $x; rm f; tool pay").stdout, b"1\n{}\n");
    assert_ends(&run("a", "cat f && tool pay"), 126, "max_calls");
    assert_eq!(run("unrelated", "tool pay").status, 0);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&directory.path().join("store.db").metadata().unwrap()) & 0o777,
        0o600
    );
}

#[test]
fn one_owner_at_a_time_advances_a_session_and_the_first_answer_stands() {
    let (directory, (builder, paid)) = (tree(&[]), asking());
    let mut owner = open(&directory).session("s", &builder).unwrap();
    let call = owner.run("tool pay --amount 20").unwrap().waiting.remove(0).id;
    let other = open(&directory);
    assert!(
        matches!(other.session("s", &builder), Err(Error::Busy(_))) && matches!(other.remove("s"), Err(Error::Busy(_)))
    );
    other.answer("s", &call, true).unwrap();
    assert!(matches!(other.answer("s", &call, false), Err(Error::NotWaiting(_))));
    assert_eq!(owner.run(Script::resume()).unwrap().status, 0);
    assert!(other.answer("s", &call, true).is_err());
    assert_eq!(paid.items(), amounts([20]));
}

#[test]
fn a_resumed_run_that_was_never_saved_is_not_resumed_again() {
    let (directory, (builder, paid)) = (tree(&[]), asking());
    let mut session = open(&directory).session("s", &builder).unwrap();
    let call = session.run("touch kept; tool pay --amount 20; tool pay --amount 3").unwrap().waiting.remove(0).id;
    session.sandbox().approve(&call).and_then(|()| session.sandbox().resume()).unwrap();
    drop(session);

    let mut session = open(&directory).session("s", &builder).unwrap();
    assert_eq!(Vec::from_iter(session.interrupted().iter().map(|effect| effect.outcome)), [EffectOutcome::Done; 2]);
    assert!(matches!(session.run(Script::resume()), Err(Error::NotWaiting(_))));
    assert_eq!(session.run("ls").unwrap().stdout, b"kept\n");
    assert_eq!(paid.items(), amounts([20, 3]));
}

#[test]
fn saves_and_forks_share_data_and_expiry_frees_it() {
    let directory = tree(&[]);
    let run =
        |script| assert_eq!(open(&directory).session("s", &Sandbox::builder()).unwrap().run(script).unwrap().status, 0);
    run("head -c 8M /dev/urandom > big");
    let before = size(&directory);
    run("echo edit > a; echo edit | dd of=big bs=1 seek=4000000 conv=notrunc");
    open(&directory).fork("s", "copy").unwrap();
    assert!(before > 8 << 20 && size(&directory) < before + (1 << 20));
    assert!(open(&directory).expire(Duration::from_secs(3600)).unwrap().is_empty());
    assert_eq!(open(&directory).expire(Duration::ZERO).unwrap(), ["copy", "s"]);
    assert!(size(&directory) < 100_000);
}

#[test]
fn a_file_that_is_not_a_store_is_refused_and_left_alone() {
    let directory = tree(&[("notes.txt", "these are not a database, and are long enough to show it")]);
    assert!(Store::open(directory.path().join("notes.txt")).is_err());
    assert!(read(&directory, "notes.txt").starts_with("these are"));
}

#[test]
fn sessions_share_a_policys_budgets_and_end_with_it() {
    let (directory, (builder, paid)) = (tree(&[]), with_pay());
    let new_policy = || Policy::new([Allow::new("pay").max_calls(2)]).unwrap();
    let pay = |name, builder| open(&directory).session(name, &builder).unwrap().run("tool pay").unwrap();
    let policy = new_policy();
    assert_eq!(["a", "a", "b"].map(|name| pay(name, builder.clone().policy(&policy)).status), [0, 0, 126]);
    let by_ledger = builder.clone().allow(Allow::new("pay").max_calls(2)).ledger(policy.ledger().clone());
    assert_ends(&pay("c", by_ledger), 126, "max_calls");

    // As after a restart: the session's own spending stands, and its refusal costs the others nothing.
    let policy = new_policy();
    assert_eq!(["a", "a", "b"].map(|name| pay(name, builder.clone().policy(&policy)).status), [126, 126, 0]);
    let mut session = open(&directory).session("d", &builder.policy(&policy)).unwrap();
    policy.revoke().unwrap();
    assert_ends(&session.run("tool pay").unwrap(), 126, "revoked");
    assert_eq!(paid.items().len(), 3);
}

#[test]
fn a_resumed_run_keeps_the_lower_limits_that_it_began_under() {
    let (directory, (builder, _)) = (tree(&[]), asking());
    let tight = builder.clone().limits(|limits| limits.output = 100);
    let waiting = open(&directory).session("s", &tight).unwrap().run("tool pay --amount 20; seq 1000").unwrap().waiting;
    let mut session = open(&directory).session("s", &builder).unwrap();
    session.sandbox().approve(&waiting[0].id).unwrap();
    assert_ends(&session.run(Script::resume()).unwrap(), 137, "output limit");
    assert_eq!(session.run("seq 1000").unwrap().status, 0);
}

#[test]
fn a_sessions_labels_are_shown_even_if_its_run_was_never_saved() {
    let label = |name: &str| wardian::Label::new(name).tool("pay");
    let (directory, builder) =
        (tree(&[]), with_pay().0.allow(Allow::new("pay")).label(label("one")).label(label("two")));
    let mut session = open(&directory).session("s", &builder).unwrap();
    session.sandbox().add_label("two").and_then(|()| session.save()).unwrap();
    session.sandbox().run("tool pay").unwrap();
    let labels = open(&directory).info("s").unwrap().labels;
    let shown = Vec::from_iter(labels.iter().map(|label| (&*label.name, label.source.as_deref())));
    assert_eq!(shown, [("two", Some("the embedder")), ("one", None)]);
}
