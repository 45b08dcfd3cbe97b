//! Labels, and the ways out that they close.

use std::sync::Arc;

use serde_json::{Value, json};
use wardian::capabilities::MemoryLedger;
use wardian::mount::Mode;
use wardian::{Allow, Approval, Label, Mount, Net, Sandbox, SandboxBuilder, Store, Tool, ToolError};

use crate::network::{response, serve_with};
use crate::support::*;

/// `mail/send` is free until `hr/get` has been called, and is then denied.
fn office() -> (SandboxBuilder, Log<Value>) {
    let (send, sent) = echo_tool("mail/send");
    let get = Tool::from_fn("hr/get", |arguments: Value| match arguments["fail"].as_bool() {
        Some(true) => Err(ToolError::new("no record for Ada, who earns 90,000")),
        _ => Ok("record"),
    });
    let builder = Sandbox::builder().tool(send).tool(get).label(Label::new("private").tool("hr/*"));
    (builder.allow(Allow::new("hr/get")).allow(Allow::new("mail/*").unless("private")), sent)
}

fn can_send(sandbox: &mut Sandbox) -> bool {
    sandbox.run("tool mail.send").unwrap().success()
}

#[test]
fn a_result_or_an_error_closes_the_grant_and_the_denial_says_why() {
    for read in ["tool hr.get", "tool hr.get --fail true"] {
        let (builder, sent) = office();
        let mut sandbox = builder.build().unwrap();
        let output = sandbox.run(format!("tool mail.send; {read}; tool mail.send")).unwrap();
        assert_ends(&output, 126, &format!("the label \"private\", from hr.get (call {}-2)", sandbox.id()));
        assert_has(output.stderr_text(), "still allowed: hr.get");
        assert_eq!(sent.items().len(), 1);
        assert!(!sandbox.check(wardian::Language::Shell, "tool mail.send").unwrap().passes());
    }
}

#[test]
fn only_the_embedder_starts_a_clean_sandbox() {
    let builder = office().0.ledger(Arc::new(MemoryLedger::default()));
    let mut sandbox = builder.build().unwrap();
    let (mut earlier_fork, earlier_bytes) = (sandbox.fork().unwrap(), sandbox.snapshot().unwrap());
    let mut other_conversation = sandbox.fork().unwrap();
    other_conversation.move_to_label_scope("bob").unwrap();
    stdout(&mut sandbox, "tool hr.get");
    let later_bytes = sandbox.snapshot().unwrap();
    sandbox.reset();
    assert!(!can_send(&mut sandbox) && !can_send(&mut earlier_fork));
    assert!(!can_send(&mut builder.restore(&earlier_bytes).unwrap()) && !can_send(&mut builder.build().unwrap()));
    assert_has(office().0.restore(&earlier_bytes).unwrap_err().to_string(), "not the ledger");
    assert!(!can_send(&mut office().0.accept_new_ledger().restore(&later_bytes).unwrap()));
    assert!(!can_send(&mut sandbox.fork_with(office().0.build().unwrap().policy()).unwrap()));

    assert!(can_send(&mut other_conversation) && can_send(&mut builder.clone().label_scope("eve").build().unwrap()));
    assert!(!can_send(&mut builder.label_scope("told").labelled("private").build().unwrap()));
}

#[test]
fn a_label_that_could_not_work_is_refused_at_the_start() {
    let root = tree(&[]);
    let refusal =
        |change: &dyn Fn(SandboxBuilder) -> SandboxBuilder| change(office().0).build().unwrap_err().to_string();
    let net = || Net::new("https://example.com/");
    assert_has(refusal(&|it| it.allow(Allow::new("x").unless("privat"))), "there is no label \"privat\"");
    assert_has(refusal(&|it| it.net(net().unless("privat"))), "there is no label");
    assert_has(refusal(&|it| it.labelled("privat")), "there is no label");
    assert_has(refusal(&|it| it.label(Label::new("x").tool("hr/gte"))), "no tool fits");
    assert_has(refusal(&|it| it.label(Label::new("x").mount("/data"))), "nothing is mounted");
    assert_has(refusal(&|it| it.label(Label::new("x").url("https://example.com/"))), "no network rule");
    assert_has(refusal(&|it| it.mount(Mount::host(root.path(), "/m").unless("private"))), "read-only");
    assert_has(refusal(&|it| it.allow(Allow::new("**"))), "`unless` has no effect");
    assert_has(refusal(&|it| it.net(net().unless("private")).net(net())), "would hold back");
}

#[test]
fn a_mounted_file_or_its_name_brings_the_label_by_any_path() {
    let root = tree(&[("hr/ada", "90000"), ("notes", "")]);
    let builder = office().0.mount(Mount::host(root.path(), "/all").mode(Mode::ReadWrite));
    let builder = builder.mount(Mount::host(root.path().join("hr"), "/hr")).label(Label::new("private").mount("/hr"));
    for script in ["cat /hr/ada", "ls /hr", "test -e /hr/bob", "cat /all/hr/ada", "grep -r 9 /all", "mv /all/hr /all/x"]
    {
        let mut sandbox = builder.build().unwrap();
        stdout(&mut sandbox, "ls -l / /all; cat /all/notes; tool mail.send");
        assert_ends(&sandbox.run(format!("{script}; tool mail.send")).unwrap(), 126, "from /hr");
    }
}

#[test]
fn nothing_leaves_through_a_mount_once_the_label_is_on() {
    let (out, work) = (tree(&[]), tree(&[]));
    let builder = office().0.mount(Mount::host(out.path(), "/out").mode(Mode::ReadWrite).unless("private"));
    let builder = builder.mount(Mount::host(work.path(), "/work").mode(Mode::Overlay).unless("private"));
    let mut sandbox = builder.build().unwrap();
    let script = "exec 3>/out/f; echo a >&3; tool hr.get > /work/g; cat /work/g >&3; mkdir /out/record";
    assert_ends(&sandbox.run(script).unwrap(), 1, "/out is read-only, since this sandbox has the label \"private\"");
    assert_eq!((read(&out, "f"), out.path().read_dir().unwrap().count()), ("a\n".into(), 1));
    assert_has(sandbox.overlay("/work").unwrap().apply().unwrap_err().to_string(), "the label \"private\"");
    assert_eq!(work.path().read_dir().unwrap().count(), 0);
}

fn redirecting(request: &str) -> Vec<u8> {
    match request.split(' ').nth(1) {
        Some("/hr/away") => response(302, "Location: /out/?record\r\n", b""),
        _ => response(200, "", b"fine"),
    }
}

#[test]
fn a_url_brings_the_label_in_any_spelling_and_before_its_redirect() {
    let server = serve_with(redirecting);
    let base = &server.0;
    let rule = |path: &str| Net::new(format!("{base}{path}"));
    let label = Label::new("private").url(format!("{base}/hr/"));
    let builder = office().0.label(label.clone()).net(rule("/hr/")).net(rule("/out/").unless("private"));
    let output = builder.build().unwrap().run(format!("curl -sSL {base}/hr/away")).unwrap();
    assert_has(output.stderr_text(), "the only requests still allowed are GET, HEAD");
    assert_eq!(server.1.items().len(), 1);
    for (path, is_labelled) in [("/HR/a", true), ("/%68r/a", true), ("//hr", true), ("/hr;x/a", true), ("/hrs", false)]
    {
        let mut sandbox = office().0.label(label.clone()).net(rule("/")).build().unwrap();
        stdout(&mut sandbox, format!("curl -s '{base}{path}'"));
        assert_eq!(can_send(&mut sandbox), !is_labelled, "{path}");
    }
}

#[test]
fn a_request_waits_for_approval_across_a_restart_and_is_sent_once() {
    let (server, directory) = (serve_with(redirecting), tree(&[]));
    let rule = || Net::new(&server.0).methods(["POST"]);
    let builder = office().0.net(rule().unless("private")).net(rule().ask());
    let store = Store::open(directory.path().join("store")).unwrap();
    let script = format!("tool hr.get | curl -s --data-binary @- {}/out", server.0);
    let call = store.session("s", &builder).unwrap().run(script).unwrap().waiting.remove(0);
    assert_has(call.to_string(), "[with the label \"private\", from hr.get");
    assert_has(call.arguments["body"].to_string(), "record");
    assert_eq!((&*call.tool, server.1.items().len()), ("http", 0));
    store.fork("s", "copy").unwrap();
    for (name, expected) in [("s", "fine"), ("copy", "")] {
        store.answer(name, &call.id, true).unwrap();
        assert_eq!(
            store.session(name, &builder).unwrap().run(wardian::Script::resume()).unwrap().stdout_text(),
            expected
        );
    }
    assert_eq!(server.1.items().len(), 1);
}

#[test]
fn a_call_approved_under_fewer_labels_is_made_as_it_was_shown() {
    let (pay, paid) = echo_tool("pay");
    let mut sandbox = office().0.tool(pay).allow(Allow::new("pay").ask().unless("private")).build().unwrap();
    let script = "const order = {amount: 1}; const first = pay(order); order.memo = await hr.get({}); await first; await pay(order)";
    let call = sandbox.run(wardian::Script::js(script)).unwrap().waiting.remove(0);
    assert!(call.labels.is_empty() && sandbox.labels().unwrap().len() == 1);
    sandbox.approve(&call.id).unwrap();
    assert_ends(&sandbox.resume().unwrap(), 1, "the label \"private\"");
    assert_eq!(paid.items(), amounts([1]));
}

#[test]
fn the_question_about_a_command_shows_its_input() {
    let post = Tool::command("post", |_, _| Ok::<_, ToolError>(""));
    let mut sandbox = Sandbox::builder().tool(post).allow(Allow::new("post").ask()).build().unwrap();
    assert_eq!(sandbox.run("printf 'a\\377' | post").unwrap().waiting[0].stdin, "a\\xff");
}

#[test]
fn the_log_has_one_session_with_its_fields_labels_and_approvers() {
    let ((audit, lines), directory) = (audit_log(), tree(&[]));
    let builder = office().0.allow(Allow::new("mail/send").ask()).audit(&audit).audit_field("tenant", "acme");
    let builder = builder.on_approval(|_| Approval::suspend());
    let store = Store::open(directory.path().join("store")).unwrap();
    let run = |script: wardian::Script| store.session("s", &builder).unwrap().run(script).unwrap();
    run("tool hr.get".into());
    let call = run("tool mail.send".into()).waiting.remove(0);
    store.answer("s", &call.id, Approval::deny().by("ada").because("not to them")).unwrap();
    assert_ends(&run(wardian::Script::resume()), 126, "their reason: not to them");

    let records = Vec::from_iter(lines.items().iter().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(records.iter().all(|it| it["session"] == "s" && it["fields"] == json!({ "tenant": "acme" })));
    let (before, after) = records.split_at(records.iter().position(|it| it["event"] == "label").unwrap());
    assert!(before.iter().all(|it| it["labels"].is_null() && it["event"] != "result"));
    assert!(after.iter().all(|it| it["labels"] == json!(["private"])));
    assert!(after.iter().any(|it| it["verdict"] == "denied" && it["by"] == "ada" && it["comment"] == "not to them"));
}

#[test]
fn a_missing_argument_is_no_denial_and_info_shows_what_is_left() {
    let ((pay, _), (audit, lines)) = (echo_tool("pay"), audit_log());
    let grant = Allow::new("pay").when("amount", "<=10").max_calls(3).max_total("amount", 20);
    let builder = Sandbox::builder().tool(pay.input_schema(json!({ "required": ["amount"] }))).allow(grant);
    let mut sandbox = builder.audit(&audit).build().unwrap();
    assert_ends(&sandbox.run("tool pay").unwrap(), 1, "bad arguments");
    assert!(lines.items().iter().all(|line| !line.contains("denied")));
    let info = stdout(&mut sandbox, "tool pay --json '{\"amount\": 7.5}'; tools info pay");
    assert_has(&info, "2 of 3 calls");
    assert_has(&info, "12.5 of 20 for amount");
}

#[test]
fn settings_that_do_not_declare_a_held_label_neither_run_nor_apply() {
    let directory = tree(&[]);
    let overlay = || Mount::host(directory.path(), "/out").mode(Mode::Overlay);
    let mut sandbox = office().0.mount(overlay().unless("private")).build().unwrap();
    stdout(&mut sandbox, "tool hr.get > /out/record");
    let renamed = Sandbox::builder().label(Label::new("personal")).mount(overlay().unless("personal"));
    let mut restored = renamed.accept_new_ledger().restore(&sandbox.snapshot().unwrap()).unwrap();
    assert_has(restored.run("true").unwrap_err().to_string(), "the label \"private\", from hr.get");
    assert_has(restored.overlay("/out").unwrap().apply().unwrap_err().to_string(), "do not declare");
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    assert_eq!(restored.read_file("/out/record").unwrap(), b"\"record\"\n");
}
