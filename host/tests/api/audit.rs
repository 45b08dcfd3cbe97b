//! The audit log, and alerts.

use std::time::Duration;

use serde_json::{Value, json};
use wardian::audit::{Trigger, verify};
use wardian::{Alert, Allow, Audit, Sandbox, Script, Stop};

use crate::support::*;

fn records(lines: &[String]) -> Vec<Value> {
    lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn runs_calls_denials_and_limits_are_recorded_with_marked_arguments_redacted() {
    let ((audit, log), (tool, _)) = (audit_log(), echo_tool("pay"));
    let builder =
        Sandbox::builder().tool(tool.redact("card")).allow(Allow::new("pay").name("r").when("card", "startswith:4"));
    let script = Script::sh("tool pay --card \"$1\"; tool pay --card \"$2\"; yes").args(["4242x", "5555x"]);
    builder.audit(&audit).limits(|limits| limits.output = 1000).build().unwrap().run(script).unwrap();
    let records = records(&log.items());
    let events: Vec<_> = records.iter().map(|record| record["event"].as_str().unwrap()).collect();
    assert_eq!(events, ["run_started", "tool_call", "result", "tool_call", "limit", "run_ended"]);
    let summary = |record: &Value| json!([record["verdict"], record["rule"], record["arguments"]]);
    assert_eq!(summary(&records[1]), json!(["allowed", "rule \"r\"", { "card": "[redacted]" }]));
    assert_eq!(summary(&records[3]), json!(["denied", "rule \"r\"", { "card": "[redacted]" }]));
    assert_eq!((&records[2]["bytes"], &records[2]["call"]), (&json!(16), &records[1]["call"]));
    assert!(!log.items().concat().contains("5555x"));
}

#[test]
fn a_call_whose_record_cannot_be_written_does_not_happen() {
    let audit = Audit::to_callback(|line| {
        if line.contains("tool_call") { Err(std::io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    });
    let (builder, paid) = with_pay();
    let output = builder.allow(Allow::new("pay")).audit(&audit).build().unwrap().run("tool pay; echo after").unwrap();
    assert_eq!((output.stop, output.stdout, paid.items()), (Some(Stop::Unrecorded), vec![], vec![]));
}

#[test]
fn script_text_forges_no_line_and_sends_no_escape() {
    let (audit, log) = audit_log();
    let hostile =
        "# \"}\n#{\"event\":\"x\"} \x1b[2J \u{9b}2J \u{2028} \u{202e} ,\"hash\":\"0\"}\ntouch $'a\\nb'; /bin/echo";
    stdout(&mut Sandbox::builder().audit(&audit.with_guest_events()).build().unwrap(), hostile);
    assert!(log.items().iter().all(|line| line.bytes().all(|byte| (b' '..=b'~').contains(&byte))));
    let records = records(&log.items());
    assert_eq!(records[0]["script"], hostile);
    assert!(
        records
            .iter()
            .any(|it| it["event"] == "guest_reported" && it["kind"] == "write" && it["text"] == "/workspace/a\nb")
    );
    assert!(verify(log.items().join("\n").as_bytes()).is_ok());
}

#[test]
fn verify_names_a_line_that_was_edited_dropped_or_moved() {
    let directory = tree(&[]);
    let audits = [(); 2].map(|()| Audit::to_file(directory.path().join("log")).unwrap());
    for audit in [&audits[0], &audits[1], &audits[0]] {
        stdout(&mut Sandbox::builder().audit(audit).build().unwrap(), "true");
    }
    let lines: Vec<_> = read(&directory, "log").lines().map(String::from).collect();
    let check = |change: fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        change(&mut lines);
        verify(lines.join("\r\n").as_bytes()).map(|log| log.head).map_err(|broken| broken.line)
    };
    assert_eq!(check(|_| ()), Ok(audits[0].head()));
    assert_eq!(check(|lines| lines[2] = lines[2].replace("true", "fals")), Err(3));
    assert_eq!(check(|lines| drop(lines.remove(0))), Err(1));
    assert_eq!(check(|lines| drop(lines.remove(3))), Err(4));
    assert_eq!(check(|lines| lines.swap(1, 4)), Err(2));
    assert!(
        check(|lines| drop(lines.pop())).is_ok_and(|head| head != audits[0].head()),
        "only the head shows a cut tail"
    );
}

#[test]
fn a_flood_of_records_ends_at_the_audit_limit() {
    let mut sandbox = with_pay().0.audit(&audit_log().0).limits(|limits| limits.audit = 10_000).build().unwrap();
    assert_ends(&sandbox.run("while :; do tool pay 2>/dev/null; done").unwrap(), 137, "audit limit");
}

#[test]
fn an_alert_warns_or_stops_before_the_call_that_sets_it_off() {
    let (hour, (builder, paid)) = (Duration::from_secs(3600), with_pay());
    let builder = builder.allow(Allow::new("pay").when("amount", "<=10"));
    let mut warned = builder.clone().alert(Alert::new(Trigger::Denied, 3, hour)).build().unwrap();
    assert!(warned.run("tool pay --amount 99; tool pay --amount 99").unwrap().alerts.is_empty());
    let output = warned.run("tool pay --amount 99; true").unwrap();
    assert_eq!((output.status, output.alerts), (0, vec!["3 denials within 1h".to_owned()]));

    let mut stopped = builder.alert(Alert::new(Trigger::Call, 3, hour).stop()).build().unwrap();
    assert_ends(
        &stopped.run("for n in 1 2 3 4; do tool pay --amount $n; done").unwrap(),
        137,
        "alert on 3 tool calls within 1h",
    );
    assert_eq!(paid.items(), amounts([1, 2]));
}

#[test]
fn arguments_too_deep_to_read_back_from_the_log_are_refused() {
    let ((audit, log), (builder, paid)) = (audit_log(), with_pay());
    let mut sandbox = builder.allow(Allow::new("pay")).audit(&audit).build().unwrap();
    let nest = |depth| Script::js(format!("let a = {{}}; for (let n = 1; n < {depth}; n++) a = {{ a }}; await pay(a)"));
    stdout(&mut sandbox, nest(100));
    assert_ends(&sandbox.run(nest(127)).unwrap(), 1, "nested more than 100 deep");
    assert_eq!(paid.items().len(), 1);
    assert!(records(&log.items()).iter().any(|record| record["verdict"] == "allowed"));
}

#[test]
fn cutting_a_log_that_is_being_written_breaks_its_chain() {
    let directory = tree(&[]);
    let path = directory.path().join("log");
    let mut sandbox = Sandbox::builder().audit(&Audit::to_file(&path).unwrap()).build().unwrap();
    stdout(&mut sandbox, "true");
    let earlier = read(&directory, "log");
    stdout(&mut sandbox, "echo regretted");
    std::fs::write(&path, earlier).unwrap();
    stdout(&mut sandbox, "true");
    assert_eq!(verify(read(&directory, "log").as_bytes()).map_err(|broken| broken.line), Err(3));
}

#[test]
#[cfg(unix)]
fn a_try_at_another_name_of_a_hidden_file_is_a_probe() {
    let root = tree(&[(".env", "secret")]);
    std::fs::hard_link(root.path().join(".env"), root.path().join("alias")).unwrap();
    let builder = Sandbox::builder().mount(wardian::Mount::host(root.path(), "/m").deny(".env"));
    let mut sandbox = builder.alert(Alert::new(Trigger::Probe, 1, Duration::from_secs(60))).build().unwrap();
    assert!(sandbox.run("cat /m/missing").unwrap().alerts.is_empty());
    let output = sandbox.run("cat /m/alias").unwrap();
    assert_ends(&output, 1, "No such file");
    assert_eq!(output.alerts.len(), 1);
}
