//! Calls that wait for a person.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use wardian::{Allow, Clock, Error, Random, Sandbox, SandboxBuilder, Script, Stop};

use crate::support::*;

/// Payments over 10 need approval.
pub fn asking() -> (SandboxBuilder, Log<Value>) {
    let (builder, paid) = with_pay();
    (builder.allow(Allow::new("pay").when("amount", "<=10")).allow(Allow::new("pay").ask()), paid)
}

#[test]
fn a_run_suspends_anywhere_and_goes_on_from_a_snapshot() {
    let scripts = [
        Script::sh("for n in 1 20 3; do tool pay --amount $n; done | jq .amount | paste -sd,"),
        Script::js(
            "const all = []; for (const amount of [1, 20, 3]) all.push((await Promise.all([pay({ amount })]))[0].amount); return all.join()",
        ),
        Script::js(
            "return [1, 20, 3].map(n => JSON.parse(require('child_process').execSync('tool pay --amount ' + n)).amount).join()",
        ),
    ];
    for script in scripts {
        let (builder, paid) = asking();
        let mut first = builder.build().unwrap();
        let output = first.run(script).unwrap();
        assert_eq!((output.status, output.stop), (75, Some(Stop::Waiting)));
        assert_eq!(Vec::from_iter(output.waiting.iter().map(|call| call.arguments.clone())), amounts([20]));
        assert_eq!(paid.items(), amounts([1]));
        assert!(matches!(first.run("true"), Err(Error::Waiting)));

        let mut second = builder.ledger(first.policy().ledger().clone()).restore(&first.snapshot().unwrap()).unwrap();
        second.approve(&output.waiting[0].id).unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap() + &stdout(&mut second, Script::resume()), "1,20,3\n");
        assert_eq!(paid.items(), amounts([1, 20, 3]));
    }
}

#[test]
fn several_calls_wait_together_and_are_answered_one_by_one() {
    let (builder, paid) = asking();
    let mut sandbox = builder.build().unwrap();
    let script = "return await Promise.all([20, 30].map(amount => pay({ amount }).then(() => 'paid', e => e.name)))";
    let waiting = sandbox.run(Script::js(script)).unwrap().waiting;
    sandbox.approve(&waiting[1].id).unwrap();
    assert_eq!(sandbox.resume().unwrap().waiting, waiting[..1]);
    assert!(matches!(sandbox.approve(&waiting[1].id), Err(Error::NotWaiting(_))));
    sandbox.deny(&waiting[0].id).unwrap();
    assert_eq!(stdout(&mut sandbox, Script::resume()), "[\"CapabilityError\",\"paid\"]\n");
    assert_eq!(paid.items(), amounts([30]));
}

#[test]
fn old_bytes_and_forks_approve_nothing_twice() {
    let (builder, paid) = asking();
    let mut sandbox = builder.build().unwrap();
    let call = sandbox.run("tool pay --amount 20").unwrap().waiting.remove(0).id;
    let snapshot = sandbox.snapshot().unwrap();
    assert!(matches!(builder.restore(&snapshot), Err(Error::Stored(why)) if why.contains("ledger")));
    let copies =
        [sandbox.fork().unwrap(), builder.ledger(sandbox.policy().ledger().clone()).restore(&snapshot).unwrap()];
    let statuses = [sandbox]
        .into_iter()
        .chain(copies)
        .map(|mut copy| copy.approve(&call).and_then(|()| copy.resume()).unwrap().status);
    assert_eq!(Vec::from_iter(statuses), [0, 126, 126]);
    assert_eq!(paid.items(), amounts([20]));
}

#[test]
fn only_an_authenticated_snapshot_carries_an_approval() {
    for (is_keyed, status) in [(true, 0), (false, 75)] {
        let builder = asking().0.accept_new_ledger();
        let builder = if is_keyed { builder.snapshot_key(b"a secret that only this test knows") } else { builder };
        let mut sandbox = builder.build().unwrap();
        let call = sandbox.run("tool pay --amount 20").unwrap().waiting.remove(0).id;
        sandbox.approve(&call).unwrap();
        assert_eq!(builder.restore(&sandbox.snapshot().unwrap()).unwrap().resume().unwrap().status, status);
    }
}

#[test]
fn a_resume_that_is_already_cancelled_makes_no_call() {
    let ((builder, paid), cancel) = (asking(), wardian::Cancel::new());
    let mut sandbox = builder.build().unwrap();
    let call = sandbox.run("tool pay --amount 20").unwrap().waiting.remove(0).id;
    sandbox.approve(&call).unwrap();
    cancel.cancel();
    assert_eq!(sandbox.run(Script::resume().cancel_with(&cancel)).unwrap().stop, Some(Stop::Cancelled));
    assert!(paid.items().is_empty());
}

#[test]
fn a_callback_answers_and_its_time_is_not_the_scripts() {
    let (builder, paid) = asking();
    let slow = |call: &wardian::WaitingCall| {
        std::thread::sleep(Duration::from_millis(700));
        call.arguments["amount"] == 20
    };
    let script = Script::sh("timeout 0.6 tool pay --amount 20; tool pay --amount 30").timeout(Duration::from_secs(1));
    assert_ends(&builder.on_approval(slow).build().unwrap().run(script).unwrap(), 126, "the user did not approve");
    assert_eq!(paid.items(), amounts([20]));
}

#[test]
fn a_suspended_run_keeps_its_input_and_can_be_read_or_aborted() {
    let builder = asking().0.accept_new_ledger();
    let mut sandbox = builder.build().unwrap();
    let script = Script::sh("echo made > f; tool pay --amount 20 >/dev/null; wc -c")
        .stdin_from(std::io::Cursor::new(vec![0; 200_000]));
    let call = sandbox.run(script).unwrap().waiting.remove(0).id;
    assert_eq!(sandbox.read_file("f").unwrap(), b"made\n");
    let mut restored = builder.restore(&sandbox.snapshot().unwrap()).unwrap();
    restored.approve(&call).unwrap();
    assert_eq!(stdout(&mut restored, Script::resume()), "200000\n");
    assert_eq!(sandbox.abort().unwrap().status, 130);
    assert_eq!(stdout(&mut sandbox, "cat f"), "made\n");
}

#[test]
fn a_trap_after_resuming_goes_back_to_before_the_run() {
    let builder = asking().0.accept_new_ledger().limits(|limits| limits.memory = 32 << 20);
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, "touch before");
    let call = sandbox.run("touch during; tool pay --amount 20; sort /dev/zero").unwrap().waiting.remove(0).id;
    let mut restored = builder.restore(&sandbox.snapshot().unwrap()).unwrap();
    restored.approve(&call).unwrap();
    assert!(restored.resume().unwrap().rolled_back);
    assert_eq!(stdout(&mut restored, "ls"), "before\n");
}

const PIECES: [&str; 10] = [
    "tool pay --amount 20 | jq -c .",
    "echo $RANDOM $(od -An -N4 /dev/urandom)",
    "n=$((n + RANDOM)); echo $n >> log; cat log",
    "(sleep 0.002; echo $RANDOM > late) & tool pay --amount 21 >/dev/null; wait; cat late",
    "seq 3 | while read i; do tool pay --amount 2$i; done | wc -l",
    "node -e 'const r = Math.random(); await pay({ amount: 22 }); console.log(r, Math.random())'",
    "node -e 'const t = new Promise(done => setTimeout(done, 3, \"timer\")); await pay({ amount: 23 }); console.log(await t)'",
    "node -e 'console.log(Math.random(), require(\"child_process\").execSync(\"tool pay --amount 24\").length, Math.random())'",
    "awk 'BEGIN { \"tool pay --amount 25\" | getline line; print line, rand() }'",
    "seq 30000 | { tool pay --amount 26 >/dev/null; tail -n 1; }",
];

fn script() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&PIECES[..]), 1..5).prop_map(|pieces| pieces.join("\n"))
}

proptest! {
    #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn saving_at_every_suspension_changes_no_output(script in script()) {
        let builder = asking().0.accept_new_ledger().system(|system| (system.random, system.clock) = (Random::Seed(1), Clock::Off));
        let expected = stdout(&mut builder.clone().on_approval(|_| true).build().unwrap(), script.as_str());
        let mut sandbox = builder.build().unwrap();
        let mut output = sandbox.run(script).unwrap();
        let mut printed = output.stdout_text().into_owned();
        while let Some(call) = output.waiting.first() {
            sandbox = builder.restore(&sandbox.snapshot().unwrap()).unwrap();
            sandbox.approve(&call.id).unwrap();
            output = sandbox.resume().unwrap();
            printed += &output.stdout_text();
        }
        prop_assert_eq!(printed, expected);
    }

    #[test]
    fn replay_gives_the_same_bytes_without_the_tools(script in script()) {
        let (builder, paid) = asking();
        let (mut sandbox, file) = (builder.on_approval(|_| true).build().unwrap(), tempfile::NamedTempFile::new().unwrap());
        stdout(&mut sandbox, "n=$RANDOM");
        let script = script + "\ndate +%N >&2; for i in 1 2 3; do (sleep 0.00$((RANDOM % 3)); echo $i) & done; wait; exit 3";
        let output = sandbox.run(Script::sh(script).record_to(file.reopen().unwrap())).unwrap();
        let calls = paid.items().len();
        let replayed = wardian::Engine::shared().unwrap().replay(&std::fs::read(&file).unwrap()).unwrap();
        prop_assert_eq!((replayed.stdout, replayed.stderr, replayed.status, replayed.divergence), (output.stdout, output.stderr, 3, None));
        prop_assert_eq!(paid.items().len(), calls);
    }
}

#[test]
fn replay_reports_a_divergence() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Sandbox::new().unwrap().run(Script::sh("cat").stdin("recorded input").record_to(file.reopen().unwrap())).unwrap();
    let (mut recording, engine) = (std::fs::read(&file).unwrap(), wardian::Engine::shared().unwrap());
    assert!(matches!(engine.replay(&recording[..recording.len() - 1]), Err(Error::Stored(_))));
    let at = memchr::memmem::rfind(&recording, b"recorded input").unwrap();
    recording[at] = b'R';
    assert!(engine.replay(&recording).unwrap().divergence.is_some());
}
