//! Turns a server's result into the value that a script gets.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde::de::IgnoredAny;
use serde_json::json;
use wardian::{Attachments, ToolError};

use super::messages;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The structured result; or else the value of the one block, or a list of those of several. It is
/// put together as text, so that every number stays as the server wrote it.
pub(super) fn for_script(mut result: CallToolResult, files: &Attachments) -> Result<String, ToolError> {
    let structured = messages::structured_json(&mut result);
    if result.is_error == Some(true) {
        let texts: Vec<_> = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
        let complaint = if texts.is_empty() { structured } else { Some(texts.join("\n")) };
        return Err(complaint.unwrap_or_else(|| "its MCP server gave no reason".into()).into());
    }
    // Text beside a structured result says the same again, for clients that cannot read it.
    let blocks = result.content.into_iter().filter(|block| structured.is_none() || block.as_text().is_none());
    let mut values = blocks.map(|block| block_json(block, files)).collect::<Result<Vec<_>, _>>()?;
    Ok(match structured {
        Some(structured) if values.is_empty() => structured,
        Some(structured) => with_files(&structured, &values.join(",")),
        None if values.len() > 1 => format!("[{}]", values.join(",")),
        None => values.pop().unwrap_or_else(|| "null".into()),
    })
}

fn with_files(structured: &str, files: &str) -> String {
    let fields = serde_json::from_str::<HashMap<String, IgnoredAny>>(structured).ok();
    match fields.zip(structured.strip_suffix('}')) {
        Some((fields, _)) if fields.is_empty() => format!(r#"{{"_files":[{files}]}}"#),
        Some((fields, open)) if !fields.contains_key("_files") => format!(r#"{open},"_files":[{files}]}}"#),
        _ => format!("[{structured},{files}]"),
    }
}

fn block_json(block: ContentBlock, files: &Attachments) -> Result<String, ToolError> {
    let file = |mut encoded: String, mime_type: &str| {
        encoded.retain(|c| !c.is_ascii_whitespace());
        let data =
            BASE64.decode(encoded).map_err(|_| ToolError::result_lost("its result has a blob that is not base64"))?;
        let bytes = data.len();
        let path = files.add(extension(mime_type), data);
        Ok::<_, ToolError>(json!({ "path": path, "mimeType": mime_type, "bytes": bytes }))
    };
    let value = match block {
        ContentBlock::Text(block) if stands_for_its_value(&block.text) => return Ok(block.text),
        ContentBlock::Text(block) => block.text.into(),
        ContentBlock::Image(image) => file(image.data, &image.mime_type)?,
        ContentBlock::Audio(audio) => file(audio.data, &audio.mime_type)?,
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                let mut value = file(blob, mime_type.as_deref().unwrap_or("application/octet-stream"))?;
                value["uri"] = uri.into();
                value
            }
            text => json!(text),
        },
        link => json!(link),
    };
    Ok(value.to_string())
}

/// Whether text is JSON. A number alone counts only if every language would print it the same again:
/// `1.10` may be a version, and `1234e56` a commit.
fn stands_for_its_value(text: &str) -> bool {
    const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
    let prints_the_same = |number: f64| number.abs() <= MAX_SAFE_INTEGER && number.to_string() == text.trim();
    serde_json::from_str::<IgnoredAny>(text).is_ok() && text.trim().parse().ok().is_none_or(prints_the_same)
}

fn extension(mime_type: &str) -> &str {
    match mime_type.split([';', '+']).next().and_then(|essence| essence.rsplit('/').next()).unwrap_or_default() {
        "jpeg" => "jpg",
        "mpeg" if mime_type.starts_with("audio/") => "mp3",
        "gzip" => "gz",
        "plain" => "txt",
        subtype if (1..=5).contains(&subtype.len()) && subtype.chars().all(|c| c.is_ascii_alphanumeric()) => subtype,
        _ => "bin",
    }
}
