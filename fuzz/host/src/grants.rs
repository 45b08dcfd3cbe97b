//! Grants, as a policy and as a token.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use fuzz_harness::fields;
use serde_json::{Value, json};
use wardian::capabilities::{Link, MemoryLedger, Request, SecretKey, Token, ToolName, Verdict};
use wardian::{Allow, Policy};

fn is_allowed(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Allowed { .. })
}

/// The fields are a grant in JSON, the arguments of a call, and the tool's name.
pub fn constraints(input: &[u8]) {
    let [grant, arguments, tool] = fields(input);
    let Ok(grant) = serde_json::from_slice::<Allow>(grant) else { return };
    let Ok(policy) = Policy::new([grant.clone()]).inspect_err(|error| drop(error.to_string())) else { return };
    policy.describe(None);
    let (Ok(arguments), Ok(tool)) = (serde_json::from_slice(arguments), ToolName::new(&String::from_utf8_lossy(tool)))
    else {
        return;
    };
    let request = Request::new(&tool, &arguments, UNIX_EPOCH);
    let verdict = policy.preview(&request);
    assert!(!is_allowed(&verdict) || (policy.covers(&tool) && !policy.denies_whatever_is_added(&request)));

    let widest = || [Allow::new("**")];
    for narrowed in [policy.narrow("child", widest()), Policy::new(widest()).unwrap().narrow("child", [grant.clone()])]
    {
        assert_eq!(is_allowed(&narrowed.unwrap().preview(&request)), is_allowed(&verdict), "narrowing changes it");
    }
    let mut allowed_calls = 0;
    for _ in 0..4 {
        let preview = policy.preview(&request);
        assert_eq!(policy.decide(&request), preview);
        allowed_calls += u64::from(is_allowed(&preview));
    }
    assert!(json!(grant)["max_calls"].as_u64().is_none_or(|budget| allowed_calls <= budget), "it overspends");
}

/// The fields are a link in JSON, edits to the text of a token that has it, and any text.
pub fn tokens(input: &[u8]) {
    let [link, edits, text] = fields(input);
    let key = |seed| SecretKey::from_seed([seed; 32]);
    let verify = |token: &Token| token.verify(&[key(1).public_key()], UNIX_EPOCH, Arc::new(MemoryLedger::default()));
    let text = String::from_utf8_lossy(text);
    assert!(!text.parse::<Token>().is_ok_and(|token| verify(&token).is_ok()), "a token was forged");
    if let Ok(secret) = text.parse::<SecretKey>() {
        assert!(text.to_lowercase().contains(&secret.expose()));
    }

    let Ok(link) = serde_json::from_slice::<Link>(link) else { return };
    let first = Link::new([Allow::new("pay").when("amount", "<=10")], UNIX_EPOCH + Duration::from_secs(60));
    let Ok(token) = Token::issue(&key(1), &first, key(2)).unwrap().narrow(&link, key(3)) else { return };
    let written = token.to_string();
    let read: Token = written.parse().unwrap();
    assert_eq!(read.links().unwrap(), [first, link]);
    if let Ok(policy) = verify(&read) {
        let allows = |tool, arguments: Value| {
            is_allowed(&policy.decide(&Request::new(&ToolName::new(tool).unwrap(), &arguments, UNIX_EPOCH)))
        };
        assert!(!allows("pay", json!({ "amount": 11 })) && !allows("wipe", json!({})), "a link has widened it");
    }

    let edited = edit(&written, edits);
    assert!(edited.trim() == written || !edited.parse().is_ok_and(|token| verify(&token).is_ok()), "{edited} holds");
}

/// Each edit is three bytes: a place, and a letter to put there or else what to do to that part of the token.
fn edit(text: &str, edits: &[u8]) -> String {
    let mut parts = Vec::from_iter(text.split('.').map(|part| part.as_bytes().to_vec()));
    for &[part, place, action] in edits.as_chunks().0.iter().take(4) {
        let (index, other) = (usize::from(part) % parts.len(), usize::from(place) % parts.len());
        let place = usize::from(place) % parts[index].len().max(1);
        match action {
            b'!' => drop(parts.remove(index)),
            b'&' => parts.insert(other, parts[index].clone()),
            b'~' => parts.swap(index, other),
            b'$' => parts[index].truncate(place),
            letter => parts[index].iter_mut().skip(place).take(1).for_each(|old| *old = letter),
        }
    }
    String::from_utf8_lossy(&parts.join(&b'.')).into()
}
