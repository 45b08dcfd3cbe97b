//! Tools, grants, schemas and discovery.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};
use wardian::{Allow, Certainty, Error, Language, Sandbox, Script, Tool, ToolError, Toolset};

use crate::support::*;

fn charging() -> (Sandbox, Log<Value>) {
    let (tool, charged) = echo_tool("stripe/charges/create");
    let grant =
        Allow::new("stripe/charges/*").name("small").when("amount", "<=10000").when("currency", vec!["USD", "EUR"]);
    (Sandbox::builder().tool(tool).tool(echo_tool("admin/wipe").0).allow(grant.max_calls(2)).build().unwrap(), charged)
}

#[test]
fn a_denial_names_the_rule_and_the_value_and_never_reaches_the_handler() {
    let (mut sandbox, charged) = charging();
    let mut charge =
        |json: &str| sandbox.run(Script::sh("tool stripe.charges.create --json \"$1\"").args([json])).unwrap();
    let allowed = r#"{"amount": 500, "currency": "USD"}"#;
    assert_eq!(charge(allowed).stdout, b"{\n  \"amount\": 500,\n  \"currency\": \"USD\"\n}\n");
    assert_ends(
        &charge(r#"{"amount": 50000, "currency": "USD"}"#),
        126,
        "amount is 50000, and rule \"small\" allows a number of at most 10000",
    );
    assert_ends(
        &charge(r#"{"amount": 500, "currency": "GBP"}"#),
        126,
        "currency is \"GBP\", and rule \"small\" allows one of \"USD\", \"EUR\"",
    );
    assert_ends(&charge(r#"{"amount": "500", "currency": "USD"}"#), 126, "amount is \"500\", and rule \"small\"");
    assert_eq!(charge(allowed).status, 0);
    assert_ends(&charge(allowed), 126, "this is call 3, and rule \"small\" has max_calls = 2");
    assert_eq!(charged.items().len(), 2);

    sandbox.reset();
    let script = "return await stripe_charges_create({ amount: 1, currency: 'USD' }).catch(e => e.name)";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "CapabilityError\n");
    assert_ends(&sandbox.run("tool admin.wipe").unwrap(), 126, "no grant covers this tool");
    assert_ends(&sandbox.run("tool stripe.charge.create").unwrap(), 127, "did you mean `stripe.charges.create`?");
}

#[test]
fn the_handler_gets_exactly_the_value_that_was_checked() {
    let (builder, paid) = with_pay();
    let mut sandbox = builder.allow(Allow::new("pay").when("amount", "<=10").only(["amount"])).build().unwrap();
    let shell = r#"
        tool pay --json '{"amount": 1, "amount": 999}'; tool pay --json '{"amount": 999, "am\u006funt": 2}'
        tool pay --amount 1 --amount 999; tool pay --amount 1 --admin; tool pay --amount -1234567890123456789012345678901"#;
    sandbox.run(shell).unwrap();
    let script = r#"let reads = 0;
        for (const args of [
          { get amount() { return reads++ ? 999 : 3 } }, { amount: 1, toJSON: () => ({ amount: 999 }) }, { amount: NaN },
          JSON.parse('{"amount": 1, "__proto__": {"amount": 999}}'), Object.create({ amount: 1 }),
        ]) await pay(args).catch(() => {})"#;
    stdout(&mut sandbox, Script::js(script));
    assert_eq!(paid.items(), amounts([2, 3]));
}

#[test]
fn calls_overlap() {
    for script in [
        Script::js("await Promise.all([1, 2, 3, 4, 5].map(() => meet()))"),
        Script::sh("for i in {1..5}; do tool meet & done; wait"),
    ] {
        // None can return until all five have started.
        let barrier = Arc::new(Barrier::new(5));
        let meet = Tool::from_fn("meet", move |_: Value| Ok::<_, ToolError>(barrier.wait().is_leader()));
        stdout(&mut Sandbox::builder().tool(meet).allow(Allow::new("meet")).build().unwrap(), script);
    }
}

#[test]
fn a_budget_holds_under_more_parallel_calls_than_may_be_pending() {
    let (builder, paid) = with_pay();
    let mut sandbox = builder.allow(Allow::new("pay").max_total("amount", 300)).build().unwrap();
    let script = "const all = await Promise.allSettled(Array.from({ length: 500 }, () => pay({ amount: 2 })));
        return all.filter(result => result.reason?.name === 'CapabilityError').length";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "350\n");
    assert_eq!(paid.items().len(), 150);
}

#[test]
fn large_results_and_many_tools_work() {
    let numbered =
        |n: usize| Tool::from_async(format!("many/t{n}"), move |_: Value| async move { Ok::<_, ToolError>(n) });
    let large = Tool::from_fn("large", |_: Value| Ok::<_, ToolError>("x".repeat(10 << 20)));
    let builder =
        Sandbox::builder().toolset(&Toolset::new((0..100).map(numbered)).unwrap()).tool(large).allow(Allow::new("**"));
    let mut sandbox = builder.build().unwrap();
    assert_eq!(
        stdout(&mut sandbox, "tool large | jq length; tool many.t99; tools list | wc -l"),
        "10485760\n99\n101\n"
    );
    let script =
        "let sum = 0; for (let n = 0; n < 100; n++) sum += await many['t' + n](); return [sum, (await large()).length]";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "[4950,10485760]\n");

    let mut strict =
        builder.limits(|limits| (limits.tool_result, limits.tool_arguments) = (1 << 20, 100)).build().unwrap();
    assert_ends(&strict.run("tool large").unwrap(), 1, "tool_result limit of 1MiB");
    assert_ends(&strict.run("tool many.t1 --a $(printf %0200d 1)x").unwrap(), 1, "tool_arguments limit of 100 bytes");
}

#[test]
fn a_failure_or_a_panic_in_a_handler_is_an_error_in_the_script() {
    let fails = Tool::from_fn("fails", |_: Value| Err::<(), _>("card declined"));
    let panics = Tool::from_fn("panics", |_: Value| -> Result<(), ToolError> { panic!("secret") });
    let panics_async = Tool::from_call("later", |_| async { panic!("secret") });
    let mut sandbox =
        Sandbox::builder().tool(fails).tool(panics).tool(panics_async).allow(Allow::new("*")).build().unwrap();
    assert_ends(&sandbox.run("tool fails").unwrap(), 1, "fails: failed: card declined");
    for name in ["panics", "later"] {
        let output = sandbox.run(format!("tool {name}")).unwrap();
        assert_ends(&output, 1, &format!("{name}: outcome unknown: it panicked\n"));
        assert!(!output.stderr_text().contains("secret"));
    }
}

#[test]
fn flags_are_typed_by_the_schema_and_checked_against_it() {
    let schema = json!({ "type": "object", "required": ["id"], "properties": {
        "id": { "type": "string" }, "count": { "type": "integer" }, "dry_run": { "type": "boolean" },
        "tags": { "type": "array", "items": { "type": "string" } }, "note": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
    } });
    let (tool, got) = echo_tool("t");
    let mut sandbox = Sandbox::builder().tool(tool.input_schema(schema)).allow(Allow::new("t")).build().unwrap();
    let script = r#"set -e; tool t --id 007 --count=-5 --dry-run --tags 1,b --note 12; tool t --id true --tags a,b --tags c
        echo '{"id": "piped"}' | tool t; tool t --id 1 --tags '["x"]' --count 18446744073709551615"#;
    stdout(&mut sandbox, script);
    let expected = json!([
        { "id": "007", "count": -5, "dry_run": true, "tags": ["1", "b"], "note": "12" },
        { "id": "true", "tags": ["a,b", "c"] }, { "id": "piped" }, { "id": "1", "tags": ["x"], "count": u64::MAX },
    ]);
    assert_eq!(Value::from(got.items()), expected);
    assert_ends(&sandbox.run("tool t --id a --count many").unwrap(), 1, "count is not of type \"integer\"");
    assert_has(
        stdout(&mut sandbox, Script::js("return await t({ id: 7 }).catch(e => e.message)")),
        "id is not of type \"string\"",
    );
    assert_eq!(got.items().len(), 4);
}

#[test]
fn a_call_without_flags_leaves_a_loops_input_alone() {
    let mut sandbox = with_pay().0.allow(Allow::new("pay")).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "seq 2 | while read n; do echo $n $(tool pay); done"), "1 {}\n2 {}\n");
}

#[test]
fn names_that_clash_are_refused_when_the_sandbox_is_built() {
    for names in [&["a/b", "a.b"][..], &["a/b", "a_b"], &["my-tool", "my_tool"], &["fs/read"]] {
        let builder = names.iter().fold(Sandbox::builder(), |builder, name| builder.tool(echo_tool(name).0));
        assert!(matches!(builder.build(), Err(Error::Config(_))), "{names:?}");
    }
}

#[test]
fn only_granted_tools_are_listed_and_the_prompt_stays_short() {
    let (mut sandbox, _) = charging();
    assert_eq!(stdout(&mut sandbox, "tools list; tools search wipe charges"), "stripe.charges.create\n".repeat(2));
    assert_eq!(
        stdout(&mut sandbox, "find /tools -type f"),
        "/tools/stripe/charges/create.d.ts\n/tools/stripe/charges/create.md\n/tools/stripe/charges/create.pyi\n"
    );
    assert_has(stdout(&mut sandbox, "cat /tools/stripe/charges/create.d.ts"), "amount is a number of at most 10000");
    assert_ends(&sandbox.run("tools info admin.wipe").unwrap(), 1, "no such tool is granted");
    assert_eq!(stdout(&mut sandbox, Script::js("return (await tools.list()).length")), "1\n");
    assert!(sandbox.system_prompt().contains("stripe.charges.create(") && !sandbox.system_prompt().contains("wipe"));

    let described = |n| {
        echo_tool(&format!("service{}/action{n}", n % 10)).0.description(if n == 617 {
            "Refunds an order"
        } else {
            "Reads an order"
        })
    };
    let mut crowded = Sandbox::builder()
        .toolset(&Toolset::new((0..1000).map(described)).unwrap())
        .allow(Allow::new("**"))
        .build()
        .unwrap();
    assert!(crowded.system_prompt().len() < 2000);
    assert_eq!(
        stdout(&mut crowded, "tools search refund orders | head -n 1"),
        "service7.action617  Refunds an order\n"
    );
}

#[test]
fn a_check_finds_certain_faults_and_runs_nothing() {
    let (mut sandbox, charged) = charging();
    let shell = "touch made\ntool stripe.charges.create --amount 50000 --currency $c\ntool stripe.charges.create --amount $n --currency USD\n\
                 echo x > /etc/passwd\neval \"$x\"\ncurl https://example.com/\ntool stripe.charges.create --amount 5 --currency USD";
    let script = "fs.writeFileSync('made', '');\nawait stripe.charges.create({ amount: 50000, currency: c });\n\
                  await stripe.charges.create({ amount: n, currency: 'USD' });\nrequire('got');\neval(x);\nawait fetch('https://example.com/');\n\
                  await stripe.charges.create({ amount: 5, currency: 'USD' });";
    for (language, code) in [(Language::Shell, shell), (Language::JavaScript, script)] {
        let report = sandbox.check(language, code).unwrap();
        let found: Vec<_> =
            report.findings.iter().map(|finding| (finding.line, finding.certainty == Certainty::Fails)).collect();
        assert_eq!(found, [(2, true), (3, false), (4, true), (5, false), (6, true)], "{report:#?}");
        assert_eq!(
            (report.tools, report.urls),
            (vec!["stripe.charges.create".into()], vec!["https://example.com/".into()])
        );
        assert!(!sandbox.check(language, "if (").unwrap().passes());
    }
    assert!(!sandbox.check(Language::Shell, "pythn x").unwrap().passes());
    assert!(charged.items().is_empty() && sandbox.list_directory("/workspace").unwrap().is_empty());
}

#[test]
fn a_blocking_handler_that_outlives_its_run_counts_once() {
    let gate = std::sync::Arc::new(std::sync::RwLock::new(()));
    let (_shut, behind) = (gate.write().unwrap(), gate.clone());
    let stuck = Tool::from_blocking_call("stuck", move |call| Ok((behind.read().map(drop), call).1.arguments));
    let builder = with_pay().0.tool(stuck).allow(Allow::new("*")).limits(|limits| limits.pending_calls = 4);
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, "for i in 1 2 3 4 5 6; do timeout 0.02 tool stuck; done; tool pay");
}
