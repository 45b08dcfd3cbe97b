//! Whether a call happened, as its effects and the audit log tell it.
#![cfg(unix)]

use serde_json::Value;
use wardian::{Allow, EffectOutcome, Sandbox, Tool, ToolError};

use crate::support::*;

/// The outcome of the one call that `script` makes, on which the effects and the log must agree.
fn outcome(tool: Tool, script: &str) -> EffectOutcome {
    let (audit, lines) = audit_log();
    let builder = Sandbox::builder().tool(tool).allow(Allow::new("t")).audit(&audit);
    let output = builder.limits(|limits| limits.tool_result = 1000).build().unwrap().run(script).unwrap();
    let records = lines.items().into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
    let logged: Vec<_> = records.filter_map(|record| record.get("outcome").cloned()).collect();
    assert_eq!(logged, [output.effects[0].outcome.as_str()]);
    assert_ne!(output.status, 0);
    output.effects[0].outcome
}

fn program(script: &str) -> Tool {
    Tool::from_host_program("t", ["sh", "-c", script].map(String::from).into(), ".")
}

#[test]
fn a_call_that_may_have_happened_is_not_said_to_have_failed() {
    let unsure = Tool::from_call("t", |_| async { Err(ToolError::outcome_unknown("no answer")) });
    let panics = Tool::from_blocking_call("t", |_| panic!("half way"));
    for tool in [unsure, panics, program("kill -9 $$"), program("exit 124"), program("seq 1000")] {
        assert_eq!(outcome(tool, "tool t"), EffectOutcome::Unknown);
    }
    let endless = Tool::from_call("t", |_| std::future::pending());
    assert_eq!(outcome(endless, "timeout 0.5 tool t"), EffectOutcome::Unknown);
}

#[test]
fn a_call_whose_result_is_unusable_was_still_made() {
    let too_wide = Tool::from_fn("t", |_: Value| Ok::<_, ToolError>(u128::MAX));
    for tool in [too_wide, program("echo paid"), Tool::from_json_call("t", |_| async { Ok("{".into()) })] {
        assert_eq!(outcome(tool, "tool t"), EffectOutcome::Done);
    }
}

#[test]
fn a_call_that_reports_an_error_or_never_starts_has_failed() {
    for tool in [program("echo declined >&2; exit 1"), Tool::from_host_program("t", vec!["./missing".into()], ".")] {
        assert_eq!(outcome(tool, "tool t"), EffectOutcome::Failed);
    }
}
