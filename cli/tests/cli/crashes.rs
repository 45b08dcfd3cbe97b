//! A process that dies, or a disk that fills, at any point.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::*;

const ROUNDS: u32 = 150;

/// Runs `wardian`, and kills it by its pid after `delay`. Gives its status if it ended first.
fn run_for(place: &Place, arguments: &[&str], delay: Duration) -> Option<i32> {
    let mut command = place.command(WARDIAN);
    let mut child = command
        .args(arguments)
        .args(["--manifest", "m.toml"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let started = Instant::now();
    while started.elapsed() < delay && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    child.kill().unwrap();
    child.wait().unwrap().code()
}

fn script(round: u32) -> String {
    format!(
        "echo {round} >> started; for n in 1 20 3; do tool pay --amount $n --round {round}; done; echo {round} >> finished"
    )
}

#[test]
fn killing_the_process_loses_nothing_acknowledged_and_repeats_no_call() {
    let place = Place::with(&[("m.toml", PAYMENTS)]);
    let (approve, patient) = (["session", "approve", "s"], Duration::from_secs(120));
    // The kills are spread over the time that these commands take on this machine, and a bit beyond.
    let timed = |arguments: &[&str], status| {
        let started = Instant::now();
        assert_eq!(run_for(&place, arguments, patient), Some(status));
        started.elapsed().mul_f64(1.5)
    };
    timed(&["run", "-c", "true"], 0);
    let spans = [timed(&["run", "--session", "s", "-c", &script(0)], 75), timed(&approve, 0)];
    let mut state = 0x2545_F491_4F6C_DD1D_u64;
    let mut fraction = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let (mut started, mut finished) = (BTreeSet::new(), BTreeSet::new());
    for round in 1..=ROUNDS {
        let run = ["run", "--session", "s", "-c", &script(round)];
        if run_for(&place, &run, spans[0].mul_f64(fraction())) == Some(75) {
            started.insert(round);
        }
        for delay in [spans[1].mul_f64(fraction()), spans[1].mul_f64(fraction()), patient] {
            if run_for(&place, &approve, delay) == Some(0) {
                finished.insert(round);
            }
        }
        let kept = place.sh("wardian run --session s -c 'cat started; echo; cat finished'").ends(0, "");
        let (kept_started, kept_finished) = kept.stdout.split_once("\n\n").unwrap();
        let numbers = |text: &str| BTreeSet::from_iter(text.lines().map(|line| line.parse::<u32>().unwrap()));
        assert!(
            started.is_subset(&numbers(kept_started)) && finished.is_subset(&numbers(kept_finished)),
            "round {round}: {kept:?}"
        );
    }
    let paid = place.read("paid");
    let calls: Vec<_> = paid.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(calls.len(), BTreeSet::from_iter(&calls).len(), "a call was made twice:\n{paid}");
    assert!(
        !finished.is_empty() && finished.len() < ROUNDS as usize,
        "the kills must fall both before and after the end"
    );
}

#[test]
fn a_call_cut_off_by_a_crash_is_reported_and_not_repeated() {
    let manifest = PAYMENTS.replace("echo \\\"$call\\\"\"", "kill -KILL $PPID\"");
    let place = Place::with(&[("m.toml", &manifest)]);
    place.sh("wardian run --manifest m.toml --session s -c 'touch kept; tool pay --amount 20'").ends(75, "");
    place.sh("wardian session approve s --manifest m.toml; true").prints("");
    place.sh("wardian session approve s --manifest m.toml").ends(125, "outcome unknown: pay {\"amount\":20}");
    place.sh("wardian run --session s -c ls").ends(0, "outcome unknown: pay {\"amount\":20}").prints("kept\n");
    assert_eq!(place.read("paid"), "{\"amount\":20}\n");
}

/// A cap on the size of files makes writes fail as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_loses_nothing_acknowledged_and_makes_no_unrecorded_call() {
    let place = Place::with(&[("m.toml", PAYMENTS)]);
    place.sh("wardian run --session s -c 'echo kept > f'").prints("");
    let when_full = |script| {
        place.sh(&format!("trap '' XFSZ; ulimit -f 400; wardian run --manifest m.toml --session s -c '{script}'"))
    };
    when_full("head -c 2M /dev/urandom > f").ends(125, "the store");
    when_full("for n in {1..1000}; do tool pay --amount 1 --n $n; done").ends(125, "could not be recorded");
    let (made, recorded) =
        (place.read("paid").lines().count(), place.sh("wardian session show s | grep -c ': pay '").stdout);
    assert!(made > 0 && made.to_string() == recorded.trim(), "{made} made, {recorded} recorded");
    place.sh("wardian run --session s -c 'cat f'").prints("kept\n");
}
