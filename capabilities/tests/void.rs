//! A grant that a wider one makes void is refused, and `except` mends it.
#![cfg(test)]

use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use wardian_capabilities::*;

fn refund() -> Allow {
    Allow::new("pay/refund")
}

fn up_to(amount: u32) -> Allow {
    refund().when("amount", format!("<={amount}"))
}

fn wide() -> Allow {
    Allow::new("pay/*")
}

#[test]
fn a_limit_that_a_wider_grant_undoes_is_refused() {
    let hour = Duration::from_secs(3600);
    for grants in [
        vec![up_to(100), up_to(5000).ask(), wide()],
        vec![wide(), up_to(100)],
        vec![up_to(100), Allow::new("**").max_calls(50)],
        vec![up_to(5000).ask(), wide()],
        vec![wide(), refund().ask()],
        vec![refund().ask().max_calls(3), wide()],
        vec![refund().max_calls(1), wide()],
        vec![refund().max_total("amount", 10), wide().max_calls(5)],
        vec![refund().max_calls(1), wide().rate(1, hour)],
        vec![refund().only(["amount"]), refund()],
        vec![up_to(100).max_calls(2), up_to(5000)],
        vec![wide().max_calls(1), Allow::new("*/**")],
        vec![up_to(100), wide().except("pay/charge")],
    ] {
        let refusal = Policy::new(grants.clone()).expect_err(&format!("{grants:?}")).to_string();
        assert!(refusal.contains("has no effect") && refusal.contains("`except"), "{refusal}");
        assert!(Policy::new([Allow::new("**")]).unwrap().narrow("child", grants.clone()).is_err());
        let (link, key) = (Link::new(grants, UNIX_EPOCH), |seed| SecretKey::from_seed([seed; 32]));
        assert!(Token::issue(&key(1), &link, key(2)).is_err());
    }
}

#[test]
fn limits_that_hold_are_accepted() {
    for grants in [
        vec![up_to(100), refund().ask()],
        vec![up_to(100), wide().ask()],
        vec![refund().ask(), wide()],
        vec![up_to(100), refund().ask(), wide()],
        vec![refund().when("amount", ">100").ask(), wide()],
        vec![up_to(100), refund().max_calls(3)],
        vec![refund().max_calls(3), refund().ask()],
        vec![refund().max_calls(3), wide().max_calls(10)],
        vec![up_to(100), refund().when("currency", "EUR")],
        vec![wide().when("amount", "<=100"), Allow::new("pay/status")],
        vec![Allow::new("pay/**").max_calls(1), wide()],
        vec![up_to(100), wide().except("pay/ref*")],
        vec![refund(), wide()],
    ] {
        Policy::new(grants).unwrap();
    }
}

#[test]
fn an_exception_leaves_a_tool_to_the_other_grants() {
    let policy =
        Policy::new([up_to(100), up_to(5000).ask(), wide().except("pay/refund").except("pay/delete")]).unwrap();
    let decide = |tool, amount: u32| match policy.decide(&Request::new(
        &ToolName::new(tool).unwrap(),
        &json!({ "amount": amount }),
        UNIX_EPOCH,
    )) {
        Verdict::Denied(denial) => denial.reason.as_str(),
        Verdict::Ask { .. } => "ask",
        _ => "allowed",
    };
    assert_eq!([50, 4000, 999_999].map(|amount| decide("pay/refund", amount)), ["allowed", "ask", "constraint"]);
    assert_eq!([decide("pay/charge", 999_999), decide("pay/delete", 1)], ["allowed", "no_grant"]);
    assert!(!policy.covers(&ToolName::new("pay/delete").unwrap()));
}
