//! Data passes between scripts and tools unchanged.

use serde_json::{Value, json};
use wardian::{Allow, Sandbox, Script, Tool};

use crate::support::*;

const RESULT: &str =
    r#"{"id":123456789012345678901234,"key":9007199254740993,"price":1.10,"rate":0.12345678901234567890}"#;

fn sandbox() -> (Sandbox, Log<Value>) {
    let schema = json!({ "properties": {
        "tags": { "type": "array", "items": { "type": "string" } },
        "sizes": { "type": "array", "items": { "type": "integer" } },
        "amount": { "type": ["number", "string"] },
        "version": { "type": ["integer", "string"] },
    } });
    let (put, got) = echo_tool("put");
    let get = Tool::from_json_call("get", |_| async { Ok(RESULT.into()) });
    (Sandbox::builder().tool(put.input_schema(schema)).tool(get).allow(Allow::new("*")).build().unwrap(), got)
}

#[test]
fn a_result_loses_no_digit_in_either_language() {
    let (mut sandbox, got) = sandbox();
    assert_eq!(stdout(&mut sandbox, "tool get | tr -d ' \n'"), RESULT);
    let script = "const it = (state.it = await get()); await put({ key: it.key });
        console.log(`${it.id} ${it.rate}`, it.key + 1n, it.price, it.rate, it.rate + 1 > 1.12, JSON.stringify(it))";
    let json = RESULT.replace("1.10", "1.1");
    let rate = "0.12345678901234567890";
    let expected = format!("123456789012345678901234 {rate} 9007199254740994n 1.1 {rate} true {json}\n");
    assert_eq!(stdout(&mut sandbox, Script::js(script)), expected);
    assert_eq!(stdout(&mut sandbox, Script::js("return JSON.stringify(state.it)")), json + "\n");
    stdout(&mut sandbox, Script::js("await put({ key: 2n ** 63n + 1n })"));
    assert_eq!(got.items(), [json!({ "key": 9_007_199_254_740_993_u64 }), json!({ "key": (1_u64 << 63) + 1 })]);
}

#[test]
fn an_argument_that_would_lose_a_digit_is_refused() {
    let (mut sandbox, got) = sandbox();
    for script in ["tool get | tool put", "tool put --rate 0.12345678901234567891", "tool put --tiny 1e-999"] {
        assert_ends(&sandbox.run(script).unwrap(), 1, "would be rounded");
    }
    stdout(&mut sandbox, "tool get | jq '{amount: .rate}' | tool put");
    assert_eq!(got.items(), [json!({ "amount": "0.12345678901234567890" })]);
}

#[test]
fn a_flag_keeps_its_text() {
    let (mut sandbox, got) = sandbox();
    stdout(&mut sandbox, "tool put --tags 'Smith, John' --sizes '1, 2' --amount 12345678901234567.89 --version 1.10");
    stdout(&mut sandbox, "tool put --tags a,b --amount 19.99 --version 2");
    let expected = [
        json!({ "tags": ["Smith, John"], "sizes": [1, 2], "amount": "12345678901234567.89", "version": "1.10" }),
        json!({ "tags": ["a", "b"], "amount": 19.99, "version": 2 }),
    ];
    assert_eq!(got.items(), expected);
}

#[test]
fn input_is_never_dropped_without_a_word() {
    let (mut sandbox, got) = sandbox();
    for script in ["echo hi | tool put", "echo '[1]' | tool put 2>&2", "echo '{\"a\": 1}' | tool put --b 2"] {
        assert_ends(&sandbox.run(script).unwrap(), 2, "put takes no standard input");
    }
    assert!(got.items().is_empty());
    assert_has(sandbox.run("tool put <<< hi; true").unwrap().stderr_text(), "put takes no standard input");

    let quiet = "seq 2 > f; while read n; do tool put --n $n; done < f; cat f | while read n; do tool put --n $n; done
        cat f | xargs -I{} tool put --n {}; echo | tool put; tool put --n 1 < /dev/null; echo '{}' | tool put --json -";
    let output = sandbox.run(quiet).unwrap();
    assert_eq!((output.stderr_text().as_ref(), output.stdout_text().matches('}').count()), ("", 9));
    // Node leaves a child's input open.
    let script = "require('child_process').exec('tool put --n 1', (error, out) => console.log(JSON.parse(out).n))";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "1\n");
}
