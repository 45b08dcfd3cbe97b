//! Tests, budgets, narrowing and tokens, by example.
#![cfg(test)]

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use wardian_capabilities::units::{parse_duration, parse_size};
use wardian_capabilities::*;

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

fn denial_at(policy: &Policy, tool: &str, arguments: Value, now: SystemTime) -> Option<Denial> {
    match policy.decide(&Request::new(&ToolName::new(tool).unwrap(), &arguments, now)) {
        Verdict::Denied(denial) => Some(denial),
        _ => None,
    }
}

fn reason(policy: &Policy, arguments: Value) -> Option<Reason> {
    denial_at(policy, "pay", arguments, at(0)).map(|denial| denial.reason)
}

/// Checks which values of the argument `x` pass `test`.
#[track_caller]
fn sorts(test: Value, passing: Value, failing: Value) {
    let policy = Policy::new([Allow::new("pay").when("x", test.clone())]).unwrap();
    for (values, expected) in [(passing, None), (failing, Some(Reason::Constraint))] {
        for value in values.as_array().unwrap() {
            assert_eq!(reason(&policy, json!({ "x": value })), expected, "{test} on {value}");
        }
    }
}

#[test]
fn a_value_of_another_type_never_passes() {
    sorts(json!("<=100"), json!([100, -5, 99.5]), json!(["5", true, null, [5], { "a": 5 }, 100.5]));
    sorts(json!("!=5"), json!([4, 5.5]), json!([5, 5.0, "5", [5], null]));
    sorts(json!({ "not_in": [5, null] }), json!([4]), json!([5, null, "5", [5]]));
    sorts(json!("!=null"), json!([4, "a"]), json!([null]));
    sorts(json!("!= \"root\""), json!(["user"]), json!(["root"]));
    sorts(json!(["USD", 1]), json!(["USD", 1.0]), json!(["usd", ["USD"], true, "1"]));
    sorts(json!("startswith:1"), json!(["12"]), json!([12, ["1"]]));
    assert_eq!(
        reason(&Policy::new([Allow::new("pay").when("x", "!=5")]).unwrap(), json!({})),
        Some(Reason::Constraint)
    );
}

#[test]
fn large_integers_are_compared_exactly() {
    sorts(
        json!("<=9007199254740992"),
        json!([9_007_199_254_740_992_u64]),
        json!([9_007_199_254_740_993_u64, u64::MAX, 1e300]),
    );
    sorts(
        json!({ "gt": 9_007_199_254_740_992.0 }),
        json!([9_007_199_254_740_993_u64]),
        json!([9_007_199_254_740_992_u64]),
    );
}

#[test]
fn containment_is_not_a_prefix() {
    sorts(
        json!({ "inside": "/data" }),
        json!(["/data", "/data/a", "//data/./a"]),
        json!(["/data2", "/data/../etc", "data/a", "/data/a\0", "/data/..\\x", "/"]),
    );
    sorts(
        json!({ "url": "https://api.example.com/v1" }),
        json!([
            "https://api.example.com/v1",
            "https://API.example.com:443/v1/a?b=../c",
            "https://api.example.com/v1/a%2Fb"
        ]),
        json!([
            "https://api.example.com/v10",
            "https://api.example.com.evil.test/v1",
            "https://api.example.com@evil.test/v1",
            "https://user@api.example.com/v1",
            "http://api.example.com/v1",
            "https://api.example.com:8443/v1",
            "https://api.example.com/v1/../admin",
            "https://api.example.com/v1/%2e%2e/admin",
            "https://api.example.com/v1/..%2fadmin",
            "https://api.example.com/v1/%252e%252e/x",
            "https://api.example.com/v1/%25252e%25252e/x",
            "https://api.example.com/v1/..;/x",
            "https://api.example.com\\@evil.test/v1",
        ]),
    );
    sorts(
        json!({ "matches": "select [a-z]+|show" }),
        json!(["select a", "show"]),
        json!(["select a; drop b", "x show", "show\n"]),
    );
}

#[test]
fn paths_reach_into_objects_and_lists() {
    sorts(
        json!({ "each": { "fields": { "price.cents": "<10", "a\\.b": { "exists": false } }, "only": ["price", "a.b"] } }),
        json!([[], [{ "price": { "cents": 1 } }]]),
        json!([[{ "price": { "cents": 1 } }, { "price": 1 }], [{ "price": { "cents": 1 }, "a.b": 1 }], [{ "price": { "cents": 1 }, "z": 1 }], {}]),
    );
    // Something that is not an object does not make what should be in it absent.
    sorts(
        json!({ "fields": { "user.admin": { "exists": false } } }),
        json!([{}, { "user": {} }]),
        json!([{ "user": [{ "admin": true }] }]),
    );
}

#[test]
fn a_rule_that_cannot_be_applied_is_an_error() {
    let tests = json!(["<= 1,000", "<=abc", "!= 'root'", "!= [1, 2]", {}, [], { "lte": 5 }, { "le": "5" }, { "matches": "a)|(b" }, { "inside": "data" }, { "url": "example.com" }]);
    for test in tests.as_array().unwrap() {
        assert!(Policy::new([Allow::new("pay").when("x", test.clone())]).is_err(), "{test}");
    }
    for allow in [
        Allow::new("a//b"),
        Allow::new("a**"),
        Allow::new("a").max_total("x", -1),
        Allow::new("a").when("items.*.price", 1),
    ] {
        assert!(Policy::new([allow.clone()]).is_err(), "{allow:?}");
    }
    assert_eq!(reason(&Policy::new([]).unwrap(), json!({})), Some(Reason::NoGrant));
}

#[test]
fn patterns_keep_to_their_segments() {
    let policy = Policy::new([Allow::new("stripe/charges/*"), Allow::new("github.get_*")]).unwrap();
    let covers = |name| policy.covers(&ToolName::new(name).unwrap());
    assert!(["stripe/charges/create", "stripe.charges.create", "github/get_issue"].into_iter().all(covers));
    assert!(
        ![
            "stripe/charges",
            "stripe/charges/a.b",
            "stripe/charges2/a",
            "stripe_charges_a",
            "github/get_a/b",
            "Stripe/charges/a"
        ]
        .into_iter()
        .any(covers)
    );
    assert!(
        ["stripe/charges/../refunds", "/stripe", "stripe/*", "a\nb"]
            .into_iter()
            .all(|name| ToolName::new(name).is_err())
    );
}

#[test]
fn a_total_is_exact_and_a_negative_amount_refunds_nothing() {
    let policy = Policy::new([Allow::new("pay").max_total("x", 0.3)]).unwrap();
    let reasons = json!([0.1, -5, 0.2, 1e-12, "0", 0])
        .as_array()
        .unwrap()
        .iter()
        .map(|x| reason(&policy, json!({ "x": x })))
        .collect::<Vec<_>>();
    assert_eq!(reasons, [None, None, None, Some(Reason::Budget), Some(Reason::Constraint), None]);
}

#[test]
fn a_rate_counts_any_stretch_of_time() {
    let policy = Policy::new([Allow::new("pay").rate(2, Duration::from_secs(10))]).unwrap();
    let denied = [0, 9, 9, 10, 11, 19].map(|second| denial_at(&policy, "pay", json!({}), at(second)).is_some());
    assert_eq!(denied, [false, false, true, false, true, false]);
}

#[test]
fn budgets_hold_under_concurrent_calls() {
    let parent = Policy::new([Allow::new("pay").max_calls(150).max_total("x", 700)]).unwrap();
    let spend = |name: usize| {
        let child = parent.narrow(&name.to_string(), [Allow::new("**")]).unwrap();
        std::thread::spawn(move || (0..100).filter(|_| reason(&child, json!({ "x": 7 })).is_none()).count())
    };
    let threads: Vec<_> = (0..8).map(spend).collect();
    assert_eq!(threads.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>(), 100);
}

#[test]
fn revoking_reaches_descendants_and_spares_the_parent() {
    let parent = Policy::new([Allow::new("pay")]).unwrap();
    let child = parent.narrow("child", [Allow::new("**")]).unwrap();
    let grandchild = child.narrow("grandchild", [Allow::new("**")]).unwrap();
    child.revoke().unwrap();
    assert_eq!(
        [&parent, &child, &grandchild].map(|policy| reason(policy, json!({}))),
        [None, Some(Reason::Revoked), Some(Reason::Revoked)]
    );
}

#[test]
fn an_approval_covers_one_call() {
    let (policy, tool, arguments) =
        (Policy::new([Allow::new("pay").ask()]).unwrap(), ToolName::new("pay").unwrap(), json!({}));
    let mut request = Request::new(&tool, &arguments, at(0));
    assert!(matches!(policy.decide(&request), Verdict::Ask { .. }));
    request.approval = Some("call-1");
    assert!(matches!(policy.decide(&request), Verdict::Allowed { .. }));
    assert!(matches!(policy.decide(&request), Verdict::Denied(Denial { reason: Reason::ApprovalUsed, .. })));
}

#[test]
fn a_ledger_that_fails_denies() {
    struct Down;
    impl Ledger for Down {
        fn charge(&self, _: &[Charge], _: SystemTime) -> Result<Option<Shortfall>, LedgerError> {
            Err("down".into())
        }
        fn spent(&self, _: &str, _: SystemTime) -> Result<u128, LedgerError> {
            Err("down".into())
        }
    }
    assert_eq!(
        reason(&Policy::new([Allow::new("pay")]).unwrap().with_ledger(Arc::new(Down)), json!({})),
        Some(Reason::Ledger)
    );
}

fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed([seed; 32])
}

fn tokens() -> (Token, Token) {
    let wide = Token::issue(&key(1), &Link::new([Allow::new("pay").when("x", "<=100").max_calls(2)], at(100)), key(2))
        .unwrap();
    let narrow = wide.narrow(&Link::new([Allow::new("**").when("x", ">=50")], at(500)), key(3)).unwrap();
    (wide, narrow)
}

fn verify(text: &str, now: u64) -> Result<Policy, TokenError> {
    text.parse::<Token>()?.verify(&[key(1).public_key()], at(now), Arc::new(MemoryLedger::default()))
}

#[test]
fn a_token_allows_exactly_what_all_its_links_do() {
    let ((wide, narrow), ledger) = (tokens(), Arc::new(MemoryLedger::default()));
    let [wide, narrow] =
        [wide, narrow].map(|token| token.verify(&[key(1).public_key()], at(0), ledger.clone()).unwrap());
    assert_eq!(
        [10, 500, 60].map(|x| reason(&narrow, json!({ "x": x }))),
        [Some(Reason::Constraint), Some(Reason::Constraint), None]
    );
    assert_eq!([10, 10].map(|x| reason(&wide, json!({ "x": x }))), [None, Some(Reason::Budget)]);
    assert_eq!(denial_at(&narrow, "pay", json!({ "x": 60 }), at(100)).unwrap().reason, Reason::Expired);
}

#[test]
fn a_holder_cannot_refill_the_budgets_that_a_verifier_adds() {
    let ((wide, narrow), ledger) = (tokens(), Arc::new(MemoryLedger::default()));
    let pay = |token: Token| {
        let policy = token.verify(&[key(1).public_key()], at(0), ledger.clone()).unwrap();
        reason(&policy.narrow("verifier", [Allow::new("pay").max_calls(1)]).unwrap(), json!({ "x": 60 }))
    };
    assert_eq!([wide, narrow].map(pay), [None, Some(Reason::Budget)]);
}

#[test]
fn a_token_cannot_be_made_costly_to_verify() {
    let narrow = |allow: Allow, count| tokens().0.narrow(&Link::new(vec![allow; count], at(100)), key(3));
    let regex = Allow::new("pay").when("x", json!({ "matches": "a+" }));
    assert!(narrow(regex.clone(), 50).is_ok());
    let huge = Allow::new("pay").when("x", "y".repeat(1 << 20));
    for (allow, count) in [(regex, 100), (Allow::new("pay"), 10_000), (huge, 1)] {
        assert!(matches!(narrow(allow, count), Err(TokenError::Malformed(_))), "{count}");
    }
}

#[test]
fn a_call_falls_through_any_number_of_spent_grants() {
    let spent = vec![Allow::new("pay").max_calls(0); 5000];
    let policy = Policy::new(spent.into_iter().chain([Allow::new("pay").max_calls(1)])).unwrap();
    assert_eq!([(); 2].map(|()| reason(&policy, json!({}))), [None, Some(Reason::Budget)]);
}

#[test]
fn each_bad_token_is_refused_for_its_own_reason() {
    let text = tokens().1.to_string();
    assert!(verify(&format!("\u{feff}{text}\r\n"), 99).is_ok());
    assert_eq!(verify(&text, 100).err(), Some(TokenError::Expired));
    let foreign = Token::issue(&key(9), &Link::new([Allow::new("**")], at(100)), key(2)).unwrap();
    assert!(matches!(verify(&foreign.to_string(), 0), Err(TokenError::UnknownKey(_))));
    for index in 0..text.len() {
        let mut changed = text.clone().into_bytes();
        changed[index] = if changed[index] == b'A' { b'B' } else { b'A' };
        let refusal = verify(str::from_utf8(&changed).unwrap(), 0);
        assert!(matches!(refusal, Err(TokenError::Altered | TokenError::Malformed(_))), "byte {index}");
    }
    let mut parts: Vec<_> = text.split('.').collect();
    parts.remove(3);
    assert_eq!(verify(&parts.join("."), 0).err(), Some(TokenError::Altered), "a link was taken off");
}

#[test]
fn sizes_and_durations_take_their_usual_spellings() {
    for (text, millis) in [
        ("30s", 30_000),
        ("30", 30_000),
        (" 1.5 min", 90_000),
        ("1h30m", 5_400_000),
        ("250ms", 250),
        ("2 Days", 172_800_000),
    ] {
        assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    for (text, bytes) in
        [("512MiB", 512 << 20), ("1.5 GB", 1_500_000_000), ("64k", 65_536), ("2Gi", 2 << 30), ("1_000", 1000)]
    {
        assert_eq!(parse_size(text), Ok(bytes), "{text}");
    }
    assert!(["", "-1s", "1m30", "soon", "1e999", "nan"].into_iter().all(|text| parse_duration(text).is_err()));
    assert!(["", "-1", "5 XB", "1,5G"].into_iter().all(|text| parse_size(text).is_err()));
}
