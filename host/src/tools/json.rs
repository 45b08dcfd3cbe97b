//! Results that are JSON text already.

use serde::de::IgnoredAny;
use wardian_protocol::json::tokens;

use crate::ToolError;

/// Checks JSON and drops its white space, leaving every number and escape as it was written.
pub(super) fn compact(json: &[u8]) -> Result<Vec<u8>, ToolError> {
    serde_json::from_str::<IgnoredAny>(str::from_utf8(json)?)?;
    let mut compact = Vec::with_capacity(json.len());
    tokens(json).for_each(|token| compact.extend_from_slice(token.text()));
    Ok(compact)
}
