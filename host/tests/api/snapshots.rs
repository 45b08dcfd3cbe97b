//! Forks and snapshots of idle sandboxes.

use wardian::{Allow, Error, Random, Sandbox, Script};

use crate::support::*;

pub const MAKE_STATE: &str = r#"mkdir -p d/locked /tmp/t; cd d; printf 'a\0\377' > bytes; ln bytes hard; ln -s ../gone link; mkfifo fifo
    truncate -s 3M sparse; echo end >> sparse; touch -d 2001-02-03 bytes; echo in > locked/f; chmod 0 locked; umask 027
    declare -A map=(['a b']=$'x\ny'); list=(1 '2 3'); export KEPT=1; declare -r fixed=1; unset LOGNAME; shopt -s nullglob
    greet() { cat <<< "hello $1"; }; node -e 'state.count = 7'"#;

pub const SHOW_STATE: &str = r#"pwd; umask; stat -c '%N %a %h %s' bytes hard link fifo sparse locked; date -r bytes +%F; od -An -c bytes
    tail -c 4 sparse; ls /tmp; declare -p map list KEPT fixed; echo ${LOGNAME-unset} *.none; greet you; node -p state.count"#;

#[test]
fn a_snapshot_keeps_everything_that_lasts_between_runs() {
    let mut sandbox = Sandbox::new().unwrap();
    stdout(&mut sandbox, MAKE_STATE);
    let snapshot = sandbox.snapshot().unwrap();
    let mut restored = Sandbox::builder().restore(&snapshot).unwrap();
    assert_eq!(stdout(&mut restored, SHOW_STATE), stdout(&mut sandbox, SHOW_STATE));
    assert_eq!(stdout(&mut restored, "chmod 700 locked; cat locked/f; echo more >> hard; wc -c < bytes"), "in\n8\n");
    assert!(snapshot.len() < 10_000);
}

#[test]
fn a_changed_setting_wins_over_the_saved_variable() {
    let builder = Sandbox::builder().env("A", "1").env("B", "1");
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, "A=script B=script");
    let mut restored = builder.env("B", "it's 2").restore(&sandbox.snapshot().unwrap()).unwrap();
    assert_eq!(stdout(&mut restored, "echo $A $B"), "script it's 2\n");
}

#[test]
fn a_fork_has_its_own_files_and_randomness_and_shares_the_budgets() {
    let (builder, paid) = with_pay();
    let mut parent =
        builder.allow(Allow::new("pay").max_calls(2)).system(|system| system.random = Random::Seed(1)).build().unwrap();
    stdout(&mut parent, "echo shared > f; x=1");
    let forks = [parent.fork().unwrap(), parent.fork().unwrap()];
    let script = "echo $x >> f; echo $(cat f) $RANDOM$RANDOM; tool pay >/dev/null";
    let outputs: Vec<_> = [parent].into_iter().chain(forks).map(|mut sandbox| sandbox.run(script).unwrap()).collect();
    assert!(outputs.iter().all(|output| output.stdout.starts_with(b"shared 1 ")));
    assert!(outputs[0].stdout != outputs[1].stdout && outputs[1].stdout != outputs[2].stdout);
    assert_ne!(outputs[0].effects[0].id, outputs[1].effects[0].id);
    assert_eq!((outputs[2].status, paid.items().len()), (126, 2));
}

#[test]
fn a_sub_agents_fork_is_narrowed_and_can_be_revoked() {
    let mut parent = with_pay().0.allow(Allow::new("pay").when("amount", "<=100")).build().unwrap();
    let narrow = parent.policy().narrow("helper", [Allow::new("**").when("amount", "<=10")]).unwrap();
    let mut helper = parent.fork_with(&narrow).unwrap();
    assert_eq!([5, 50].map(|amount| helper.run(format!("tool pay --amount {amount}")).unwrap().status), [0, 126]);
    narrow.revoke().unwrap();
    assert_ends(&helper.run("tool pay --amount 5").unwrap(), 126, "revoked");
    stdout(&mut parent, "tool pay --amount 50");
}

#[test]
fn restoring_refills_no_budget_unless_asked_to() {
    let builder = with_pay().0.allow(Allow::new("pay").max_calls(1));
    let mut sandbox = builder.build().unwrap();
    let before_spending = sandbox.snapshot().unwrap();
    stdout(&mut sandbox, "tool pay");
    assert!(matches!(builder.restore(&before_spending), Err(Error::Stored(_))));
    let mut restored = builder.clone().ledger(sandbox.policy().ledger().clone()).restore(&before_spending).unwrap();
    assert_eq!(restored.run("tool pay").unwrap().status, 126);
    stdout(&mut builder.accept_new_ledger().restore(&before_spending).unwrap(), "tool pay");
}

#[test]
fn a_bad_snapshot_is_refused_whole_with_the_reason() {
    let refusal = |builder: wardian::SandboxBuilder, bytes: &[u8]| builder.restore(bytes).unwrap_err().to_string();
    let mut sandbox = Sandbox::new().unwrap();
    stdout(&mut sandbox, Script::sh("cat > f").stdin([1; 5000]));
    let snapshot = sandbox.snapshot().unwrap();
    for index in 12..snapshot.len() {
        let mut damaged = snapshot.clone();
        damaged[index] ^= 0x10;
        assert_has(refusal(Sandbox::builder(), &damaged), "damaged");
        assert_has(refusal(Sandbox::builder(), &snapshot[..index]), "cut short");
    }
    assert_has(refusal(Sandbox::builder(), &[b"WARDSNAP\x7f", &snapshot[9..]].concat()), "upgrade");
    assert_has(refusal(Sandbox::builder().limits(|limits| limits.file_bytes = 1000), &snapshot), "file_bytes limit");

    let keyed = |key: &str| Sandbox::builder().snapshot_key(key.as_bytes());
    let signed = keyed("right").build().unwrap().snapshot().unwrap();
    assert!(keyed("right").restore(&signed).is_ok());
    assert_has(refusal(keyed("wrong"), &signed), "another key");
    assert_has(refusal(keyed("right"), &snapshot), "not authenticated");
}
