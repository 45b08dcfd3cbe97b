//! Turns a server's result into the value that a script gets.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};
use wardian::Attachments;
use wardian::manifest::Server;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The structured result; or else the value of the one block, or a list of those of several.
pub(super) fn for_script(server: &Server, result: CallToolResult, files: &Attachments) -> Result<Value, String> {
    if result.is_error == Some(true) {
        return Err(complaint(&result));
    }
    let blocks = result.content.into_iter().filter(|block| result.structured_content.is_none() || is_blob(block));
    let mut values = blocks.map(|block| block_value(server, block, files)).collect::<Result<Vec<_>, _>>()?;
    Ok(match result.structured_content.map(|structured| masked(server, structured)) {
        Some(structured) if values.is_empty() => structured,
        Some(Value::Object(mut fields)) => {
            fields.insert("_files".into(), values.into());
            fields.into()
        }
        Some(structured) => [structured].into_iter().chain(values).collect(),
        None if values.len() > 1 => values.into(),
        None => values.pop().unwrap_or_default(),
    })
}

fn complaint(result: &CallToolResult) -> String {
    let texts: Vec<_> = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    match &result.structured_content {
        _ if !texts.is_empty() => texts.join("\n"),
        Some(structured) => structured.to_string(),
        None => "its MCP server gave no reason".into(),
    }
}

fn is_blob(block: &ContentBlock) -> bool {
    match block {
        ContentBlock::Resource(embedded) => matches!(embedded.resource, ResourceContents::BlobResourceContents { .. }),
        _ => matches!(block, ContentBlock::Image(_) | ContentBlock::Audio(_)),
    }
}

fn block_value(server: &Server, block: ContentBlock, files: &Attachments) -> Result<Value, String> {
    let file = |mut encoded: String, mime_type: &str| {
        encoded.retain(|c| !c.is_ascii_whitespace());
        let data = BASE64
            .decode(encoded)
            .map_err(|_| "its result has a blob that is not base64\n  effect: the call was made")?;
        let (bytes, mime_type) = (data.len(), server.mask_text(mime_type.into()));
        let path = files.add(extension(&mime_type), server.mask(data));
        Ok::<_, String>(json!({ "path": path, "mimeType": mime_type, "bytes": bytes }))
    };
    match block {
        ContentBlock::Text(block) => {
            Ok(masked(server, serde_json::from_str(&block.text).unwrap_or_else(|_| block.text.into())))
        }
        ContentBlock::Image(image) => file(image.data, &image.mime_type),
        ContentBlock::Audio(audio) => file(audio.data, &audio.mime_type),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                let mut value = file(blob, mime_type.as_deref().unwrap_or("application/octet-stream"))?;
                value["uri"] = server.mask_text(uri).into();
                Ok(value)
            }
            text => Ok(masked(server, json!(text))),
        },
        link => Ok(masked(server, json!(link))),
    }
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

/// Masks the parsed value, where no escape can hide a secret and no mask can break the syntax.
pub(super) fn masked(server: &Server, value: Value) -> Value {
    if !server.has_secrets() {
        return value;
    }
    match value {
        Value::String(text) => server.mask_text(text).into(),
        Value::Number(number) => match server.mask_text(number.to_string()) {
            digits if digits.contains('*') => digits.into(),
            _ => number.into(),
        },
        Value::Array(items) => items.into_iter().map(|item| masked(server, item)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (server.mask_text(key), masked(server, it))).collect()
        }
        other => other,
    }
}
