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
