//! Compares the evaluator with a model small enough to read, and checks that narrowing never widens.
#![cfg(test)]

use std::time::UNIX_EPOCH;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};
use wardian_capabilities::{Allow, Policy, Request, ToolName, Verdict};

/// Numbers near 0 and near 2^53, where floats and integers part ways. Halves are the only fractions.
fn number() -> impl Strategy<Value = Value> + Clone {
    let near_limit = (-2_i64..3).prop_map(|offset| (1 << 53) + offset);
    prop_oneof![
        4 => (-2_i64..4).prop_map(Value::from),
        1 => (-4_i32..8).prop_map(|halves| json!(f64::from(halves) / 2.0)),
        1 => near_limit.prop_map(Value::from),
        1 => Just(json!(9_007_199_254_740_992.0)),
    ]
}

fn scalar() -> impl Strategy<Value = Value> + Clone {
    prop_oneof![4 => number(), 3 => "[ab1]{0,2}".prop_map(Value::from), 1 => any::<bool>().prop_map(Value::from)]
}

fn arguments() -> impl Strategy<Value = Value> {
    let value = prop_oneof![6 => scalar(), 1 => Just(Value::Null), 2 => prop::collection::vec(scalar(), 0..3).prop_map(Value::from)];
    prop::collection::btree_map("[xy]", value, 0..3).prop_map(|fields| Map::from_iter(fields).into())
}

fn test() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        (prop::sample::select(vec!["lt", "le", "gt", "ge"]), number()).prop_map(|(name, bound)| json!({ name: bound })),
        (prop::sample::select(vec!["in", "not_in"]), prop::collection::vec(scalar(), 1..3))
            .prop_map(|(name, list)| json!({ name: list })),
        (prop::sample::select(vec!["starts_with", "ends_with", "contains"]), "[ab]")
            .prop_map(|(name, text)| json!({ name: text })),
        any::<bool>().prop_map(|wanted| json!({ "exists": wanted })),
    ];
    leaf.prop_recursive(2, 6, 2, |inner| {
        prop_oneof![
            (prop::sample::select(vec!["all", "any"]), prop::collection::vec(inner.clone(), 1..3))
                .prop_map(|(name, tests)| json!({ name: tests })),
            (prop::sample::select(vec!["each", "optional", "length"]), inner)
                .prop_map(|(name, test)| json!({ name: test })),
        ]
    })
}

#[derive(Debug, Clone)]
struct Grant {
    pattern: Vec<&'static str>,
    test: Option<Value>,
    max_calls: Option<u64>,
}

fn grants() -> impl Strategy<Value = Vec<Grant>> {
    let pattern = prop::collection::vec(prop::sample::select(vec!["a", "b", "*", "**", "**"]), 1..4);
    let grant = (pattern, prop::option::of(test()), prop::option::of(0_u64..3));
    let grant = grant.prop_map(|(pattern, test, max_calls)| Grant { pattern, test, max_calls });
    prop::collection::vec(grant, 0..5).prop_map(|mut grants| {
        while let Err(void) = Policy::new(allows(&grants)) {
            assert!(void.message.contains("has no effect"), "{void}");
            grants.remove(void.grant.unwrap());
        }
        grants
    })
}

fn calls() -> impl Strategy<Value = Vec<(Vec<&'static str>, Value)>> {
    prop::collection::vec((prop::collection::vec(prop::sample::select(vec!["a", "b"]), 1..4), arguments()), 1..12)
}

fn allows(grants: &[Grant]) -> impl Iterator<Item = Allow> {
    grants.iter().map(|grant| {
        let allow =
            grant.test.iter().fold(Allow::new(grant.pattern.join("/")), |allow, test| allow.when("x", test.clone()));
        grant.max_calls.into_iter().fold(allow, Allow::max_calls)
    })
}

fn model_matches(pattern: &[&str], name: &[&str]) -> bool {
    match (pattern, name) {
        (["**", rest @ ..], _) => (0..=name.len()).any(|skipped| model_matches(rest, &name[skipped..])),
        ([part, rest @ ..], [segment, others @ ..]) => (*part == "*" || part == segment) && model_matches(rest, others),
        _ => pattern.is_empty() && name.is_empty(),
    }
}

fn doubled(value: &Value) -> Option<i128> {
    value.as_i64().map(|integer| 2 * i128::from(integer)).or(value.as_f64().map(|float| (2.0 * float) as i128))
}

fn model_passes(test: &Value, value: &Value) -> bool {
    let Some((name, operand)) = test.as_object().and_then(|test| test.iter().next()) else { return false };
    let numbers = doubled(value).zip(doubled(operand));
    let strings = value.as_str().zip(operand.as_str());
    let mut list = operand.as_array().into_iter().flatten();
    let same = |item: &Value| item == value || (doubled(item).is_some() && doubled(item) == doubled(value));
    match name.as_str() {
        "lt" => numbers.is_some_and(|(value, bound)| value < bound),
        "le" => numbers.is_some_and(|(value, bound)| value <= bound),
        "gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "ge" => numbers.is_some_and(|(value, bound)| value >= bound),
        "in" => list.any(same),
        "not_in" => {
            !list.clone().any(same) && list.any(|item| std::mem::discriminant(item) == std::mem::discriminant(value))
        }
        "starts_with" => strings.is_some_and(|(text, part)| text.starts_with(part)),
        "ends_with" => strings.is_some_and(|(text, part)| text.ends_with(part)),
        "contains" => strings.is_some_and(|(text, part)| text.contains(part)),
        "exists" => *operand == !value.is_null(),
        "all" => list.all(|test| model_passes(test, value)),
        "any" => list.any(|test| model_passes(test, value)),
        "each" => value.as_array().is_some_and(|items| items.iter().all(|item| model_passes(operand, item))),
        "optional" => value.is_null() || model_passes(operand, value),
        _ => value
            .as_str()
            .map(str::len)
            .or(value.as_array().map(Vec::len))
            .is_some_and(|length| model_passes(operand, &length.into())),
    }
}

/// Spends a call of the first grant that fits, and says whether there was one.
fn model_decides(grants: &mut [Grant], name: &[&str], arguments: &Value) -> bool {
    let fits = |grant: &&mut Grant| {
        model_matches(&grant.pattern, name)
            && grant.test.iter().all(|test| model_passes(test, &arguments["x"]))
            && grant.max_calls != Some(0)
    };
    grants.iter_mut().find(fits).map(|grant| grant.max_calls = grant.max_calls.map(|left| left - 1)).is_some()
}

fn is_allowed(policy: &Policy, name: &[&str], arguments: &Value) -> bool {
    ToolName::new(&name.join("."))
        .is_ok_and(|name| matches!(policy.decide(&Request::new(&name, arguments, UNIX_EPOCH)), Verdict::Allowed { .. }))
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_evaluator_agrees_with_the_model(mut grants in grants(), calls in calls()) {
        let policy = Policy::new(allows(&grants)).unwrap();
        for (name, arguments) in calls {
            prop_assert_eq!(is_allowed(&policy, &name, &arguments), model_decides(&mut grants, &name, &arguments));
        }
    }

    #[test]
    fn whatever_a_child_allows_its_parent_allows_and_pays_for(mut parent in grants(), child in grants(), calls in calls()) {
        let narrowed = Policy::new(allows(&parent)).unwrap().narrow("child", allows(&child)).unwrap();
        for (name, arguments) in calls {
            prop_assert!(!is_allowed(&narrowed, &name, &arguments) || model_decides(&mut parent, &name, &arguments));
        }
    }
}
