//! `wardian token`.

use crate::support::*;

#[test]
fn a_narrowed_token_is_what_the_sandbox_enforces() {
    let grant = |test| format!("[[allow]]\ntool = \"pay\"\nwhere = {{ amount = \"{test}\" }}");
    let tools = PAYMENTS.split("[[allow]]").next().unwrap();
    let place = Place::with(&[("wide.toml", &grant("<=100")), ("narrow.toml", &grant(">=50")), ("tools.toml", tools)]);
    let make = "set -e; wardian token keygen key > public; wardian token keygen other > stranger
        wardian token issue --key key --manifest wide.toml > wide; wardian token narrow wide --manifest narrow.toml > narrow
        wardian token issue --key key --manifest wide.toml --expires 0s > old";
    place.sh(make).prints("");
    let run = |token, key| {
        let script = "for n in 10 60 500; do tool pay --amount $n; done";
        place.sh(&format!("wardian run --manifest tools.toml --token {token} --trust $(cat {key}) -c '{script}'"))
    };
    run("narrow", "public").ends(126, "at least 50");
    run("narrow", "stranger").ends(125, "not a trusted key");
    run("old", "public").ends(125, "expired");
    assert_eq!(place.read("paid"), "{\"amount\":60}\n");
    place.sh("wardian token inspect narrow").ends(0, "and, narrowed, until");
    place.sh("wardian token keygen key").ends(125, "File exists");
}

#[test]
fn a_tokens_budget_is_spent_once_across_runs_and_sessions() {
    let tools = PAYMENTS.split("[[allow]]").next().unwrap();
    let place = Place::with(&[("grant.toml", "[[allow]]\ntool = 'pay'\nmax_calls = 3"), ("tools.toml", tools)]);
    place
        .sh("wardian token keygen key > public; wardian token issue --key key --manifest grant.toml > token")
        .prints("");
    let run = "wardian run --manifest tools.toml --token token --trust $(cat public) -c 'tool pay'";
    let statuses = ["", "--session a", "", "", "--session b"].map(|extra| place.sh(&format!("{run} {extra}")).status);
    assert_eq!(statuses, [0, 0, 0, 126, 126]);
}

#[test]
fn a_rate_belongs_to_its_manifest_and_other_budgets_to_the_run() {
    let tools = PAYMENTS.split("[[allow]]").next().unwrap();
    let manifest = format!("{tools}[[allow]]\ntool = 'pay'\nmax_calls = 1\nrate = {{ calls = 3, per = '1h' }}");
    let place = Place::with(&[("a.toml", &manifest), ("b.toml", &manifest)]);
    let run = |options| place.sh(&format!("wardian run --manifest {options} -c 'tool pay && ! tool pay'")).status;
    let statuses = ["a.toml", "./a.toml", "a.toml --session s", "a.toml", "a.toml --session t", "b.toml"].map(run);
    assert_eq!(statuses, [0, 0, 0, 126, 126, 0]);
}
