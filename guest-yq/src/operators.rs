//! The operators whose meaning differs from jq's.
use guest_jq::Value;
use guest_text::glob::{Options, Pattern};

/// `+`, which also appends one item to a list, and joins text with any scalar.
pub fn add(left: &Value, right: &Value) -> guest_jq::Result<Value> {
    let (left, right) = match (left, right) {
        (Value::Array(_), item) if item.as_array().is_none() && !item.is_null() => {
            (left.clone(), vec![item.clone()].into())
        }
        (Value::String(_), other) | (other, Value::String(_)) if !other.is_container() && !other.is_null() => {
            (left.to_text().into(), right.to_text().into())
        }
        _ => (left.clone(), right.clone()),
    };
    guest_jq::add(left, right)
}

/// `==`, which compares text with any scalar, and takes `*` and `?` on the right as wildcards.
pub fn is_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        _ if left.is_container() || right.is_container() || left.is_null() || right.is_null() => left == right,
        (_, Value::String(glob)) => {
            let glob = glob.replace('\\', "\\\\").replace('[', "\\[");
            Pattern::new(glob.as_bytes(), Options::default()).matches(left.to_text().as_bytes())
        }
        (Value::String(text), _) => **text == *right.to_text(),
        _ => left == right,
    }
}
