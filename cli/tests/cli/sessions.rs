//! Stored sessions, across processes.

use crate::support::*;

const PAID_ONCE: &str = "{\"amount\":1}\n{\"amount\":20}\n{\"amount\":3}\n";

#[test]
fn a_new_process_finishes_a_run_that_waited_for_approval() {
    let shell = "for n in 1 20 3; do tool pay --amount $n | jq .amount; done";
    let script = "for (const amount of [1, 20, 3]) console.log((await pay({ amount })).amount)";
    let python = "for amount in (1, 20, 3):\n    print(pay(amount=amount)['amount'])";
    let awaiting = python.replace("pay(amount=amount)", "(await tools.aio.pay(amount=amount))");
    for (name, code) in [("a.sh", shell), ("a.js", script), ("a.py", python), ("b.py", &awaiting)] {
        let place = Place::with(&[("m.toml", PAYMENTS), (name, code)]);
        let first =
            place.sh(&format!("wardian run --manifest m.toml --session s {name}")).ends(75, "pay {\"amount\":20}");
        assert_eq!(first.stdout, "1\n");
        place.sh("wardian session show s").ends(0, "1 waiting");
        place.sh("wardian run --session s -c true").ends(125, "waiting for approval");
        place.sh("wardian session approve s").ends(125, "needs the tool pay");
        place.sh("wardian session approve s --manifest m.toml").prints("20\n3\n");
        place.sh("wardian session approve s --manifest m.toml").ends(125, "no call is waiting");
        assert_eq!(place.read("paid"), PAID_ONCE);
    }
}

#[test]
fn pythons_variables_last_through_an_approval_and_a_fork() {
    let payments = "for amount in amounts:\n    paid.append(pay(amount=amount)['amount'])\n    print(paid)";
    let place = Place::with(&[("m.toml", PAYMENTS), ("pay.py", payments)]);
    let run = "wardian run --manifest m.toml --session";
    place.sh(&format!("{run} s --lang py -c 'amounts, paid = [1, 20, 3], []'")).prints("");
    assert_eq!(place.sh(&format!("{run} s pay.py")).ends(75, "pay {\"amount\":20}").stdout, "[1]\n");
    assert_eq!(place.read("paid"), "{\"amount\":1}\n");
    place.sh("wardian session approve s --manifest m.toml").prints("[1, 20]\n[1, 20, 3]\n");
    place.sh(&format!("wardian session fork s t; {run} t --lang python -c 'sum(paid)'")).prints("24\n");
    assert_eq!(place.read("paid"), PAID_ONCE);
}

#[test]
fn a_run_with_no_session_is_stored_only_if_it_waits() {
    let place = Place::with(&[("m.toml", PAYMENTS)]);
    place.sh("wardian run --manifest m.toml -c true; wardian session list").prints("");
    let waiting = place
        .sh("echo input | wardian run --manifest m.toml -c 'tool pay --amount 20; echo $?; cat'")
        .ends(75, "approve");
    let command = waiting.stderr.rsplit(": ").next().unwrap().replace("approve", "deny");
    place.sh(&command).prints("126\ninput\n");
    assert_eq!(place.read("paid") + &place.sh("wardian session list").stdout, "");
}

#[test]
fn of_many_processes_that_approve_one_call_only_one_makes_it() {
    let place = Place::with(&[("m.toml", PAYMENTS)]);
    place
        .sh("wardian run --manifest m.toml --session s -c 'for n in 1 20 3; do tool pay --amount $n; done'")
        .ends(75, "");
    place.sh("for i in 1 2 3 4 5 6; do wardian session approve s --manifest m.toml & done; wait");
    assert_eq!(place.read("paid"), PAID_ONCE);
}

#[test]
fn sessions_are_forked_exported_and_removed() {
    let place = Place::with(&[]);
    place.sh("wardian run --store db --session a -c 'x=1; mkdir d; echo hi > d/f; ln -s d/f near; ln -s /etc/passwd far'").prints("");
    place.sh("wardian session fork a b --store db; wardian session rm a --store db; wardian session list --store db | cut -f1,2").prints("b\tidle\n");
    place.sh("wardian run --store db --session b -c 'echo $x'").prints("1\n");
    place
        .sh("wardian session export b out --store db && cat out/near && ls out")
        .ends(0, "left out /workspace/far")
        .prints("hi\nd\nnear\n");
    place.sh("wardian session export a other --store db").ends(125, "no session \"a\"");
}

#[test]
fn a_run_resumes_only_under_its_token_mounts_and_audit_log() {
    let asking = "[[allow]]\ntool = \"pay\"\nwhere = { amount = \"<=5\" }\nask = true";
    let place = Place::with(&[("m.toml", PAYMENTS), ("token.toml", asking)]);
    place
        .sh("mkdir out; wardian token keygen key > public; wardian token issue --key key --manifest token.toml > token")
        .prints("");
    let options = ["--token token --trust $(cat public)", "--mount=out:/out:rw", "--audit log"];
    let script = "tool pay --amount 5 > /out/receipt; tool pay --amount 9";
    let waiting = place.sh(&format!("wardian run --session s --manifest m.toml {} -c '{script}'", options.join(" ")));
    for left_out in options {
        let others = options.join(" ").replace(left_out, "");
        place.sh(&format!("wardian session deny s --manifest m.toml {others}")).ends(125, "the waiting run needs");
    }
    place.sh(waiting.stderr.rsplit("`): ").next().unwrap()).ends(126, "at most 5");
    assert!(
        place.read("paid") == "{\"amount\":5}\n"
            && place.read("out/receipt").contains('5')
            && place.read("log").contains("approved")
    );
}

#[test]
fn a_call_that_was_denied_cannot_be_approved_in_a_fork() {
    let place = Place::with(&[("m.toml", PAYMENTS)]);
    place
        .sh("wardian run --session a --manifest m.toml -c 'tool pay --amount 20'; wardian session fork a b")
        .prints("");
    place
        .sh("wardian session deny a --manifest m.toml; wardian session approve b --manifest m.toml")
        .ends(126, "denied before");
    assert_eq!(place.read("paid"), "");
}
