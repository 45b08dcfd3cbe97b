//! Labels and worst cases, through the command.

use crate::support::*;

const OFFICE: &str = r#"
tools."hr/get".command = ["echo", "90000"]
tools.pay.command = ["cat"]
label = [{ name = "private", tools = ["hr/*"] }]
allow = [
    { tool = "hr/get" },
    { tool = "pay", unless = ["private"], max_calls = 3, max_total = { amount = 50 } },
    { tool = "pay", ask = true, max_calls = 1, max_total = { amount = 1000 } },
]
"#;

#[test]
fn a_session_keeps_its_label_and_the_log_can_be_filtered() {
    let place = Place::with(&[("m.toml", OFFICE)]);
    let options = "--manifest m.toml --audit log --audit-field tenant=acme";
    place.sh("wardian run --manifest m.toml --audit log -c 'tool pay --amount 1 | jq .amount'").prints("1\n");
    place.sh(&format!("wardian run {options} --session s -c 'tool hr.get'")).prints("90000\n");
    place.sh("wardian session show s | grep -c '^has the label \"private\", from hr.get'").prints("1\n");
    place
        .sh(&format!("wardian run {options} --session s -c 'tool pay --amount 2'"))
        .ends(75, "label \"private\", from hr.get");
    place
        .sh(&format!("wardian session deny s {options} --by ada --reason 'too much'"))
        .ends(126, "their reason: too much");
    let calls = |filter: &str| place.sh(&format!("wardian audit show log {filter} | grep -c ' tool_call '")).stdout;
    let counts = ["", "--session s", "--field tenant=acme", "--label private", "--by ada", "--by bob"].map(calls);
    assert_eq!(counts.concat(), "4\n3\n3\n2\n1\n0\n");
    place.sh("wardian run --manifest m.toml --label private -c 'tool pay --amount 1'").ends(75, "from the embedder");
}

#[test]
fn explain_gives_the_worst_case_and_the_tools_behind_a_wildcard() {
    let served =
        "mcp.inner.command = ['wardian', 'mcp']\nallow = [{ tool = 'inner/*_file' }]\nlabel = [{ name = 'x' }]";
    let place = Place::with(&[
        ("m.toml", OFFICE),
        ("served.toml", served),
        ("bad.toml", &OFFICE.replace("[\"private\"]", "['privat']")),
    ]);
    (place.sh("wardian explain m.toml"))
        .ends(0, "at worst, unasked: at most 3 calls, with amount adding up to at most 50\n")
        .ends(0, "with every approval given: at most 4 calls, with amount adding up to at most 1050\n")
        .ends(0, "private, from hr/*:\n    -> the tool hr/get\n    -> the script's output");
    place
        .sh("wardian explain served.toml")
        .ends(0, "inner/run: always denied")
        .ends(0, "-> the tool inner/write_file\n");
    place.sh("wardian explain bad.toml").ends(125, "bad.toml:7:30: there is no label \"privat\"");
}

#[test]
fn the_worked_example_is_true() {
    let (_, section) = include_str!("../../../docs/capabilities.md").split_once("## Labels").unwrap();
    let blocks = Vec::from_iter(section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1));
    let place = Place::with(&[("m.toml", blocks[0])]);
    place.sh("wardian run --manifest m.toml -c 'tool mail.send --text hello'").prints("true\n");
    let leak = r#"wardian run --manifest m.toml -c 'tool mail.send --text "$(tool hr.get)"'"#;
    place.sh(&format!("{leak} 2>&1 | sed 's/(call [^)]*)/(call ID)/'")).prints(blocks[1]);
    place.sh("wardian explain m.toml").ends(0, blocks[2]);
}
