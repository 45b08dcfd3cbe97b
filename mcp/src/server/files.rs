//! `read_file` and `write_file`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::{CallToolResult, ContentBlock};
use wardian::Sandbox;

use super::Refusal;
use super::handler::text;
use super::offer::{Encoding, ReadFile, WriteFile};
use super::run::STILL_WAITING;

/// In base64 this is 5 MB, past which models' APIs refuse an image.
const MAX_IMAGE: usize = 3_750_000;

pub(super) fn read(sandbox: &mut Sandbox, request: ReadFile, budget: usize) -> Result<CallToolResult, Refusal> {
    let ReadFile { path, offset, encoding } = request;
    let (data, offset) = (sandbox.read_file(&path)?, offset.unwrap_or_default());
    if let Some(mime_type) = image_type(&data).filter(|_| data.len() <= MAX_IMAGE && encoding != Some(Encoding::Base64))
    {
        return Ok(CallToolResult::success(vec![ContentBlock::image(STANDARD.encode(data), mime_type)]));
    }
    let rest = data.get(offset..).ok_or_else(|| format!("{path} has only {} bytes", data.len()))?;
    let (shown, length) = if encoding == Some(Encoding::Base64) {
        let part = &rest[..rest.len().min(budget / 4 * 3)];
        (STANDARD.encode(part), part.len())
    } else {
        let (skipped, part) = text_part(rest, offset > 0, budget).ok_or_else(|| {
            format!("{path} is not UTF-8 text; look into it with a script, or give `encoding` as \"base64\"")
        })?;
        (part.into(), skipped + part.len())
    };
    let mut result = text(if data.is_empty() { "[an empty file]".into() } else { shown });
    if length < rest.len() {
        let note = format!("[the file has {} bytes; go on with offset {}]", data.len(), offset + length);
        result.content.push(ContentBlock::text(note));
    }
    Ok(result)
}

/// The whole characters at the start of `data`, and how many bytes of a split one came before them.
fn text_part(data: &[u8], may_start_inside: bool, budget: usize) -> Option<(usize, &str)> {
    let is_inside = |byte: &&u8| may_start_inside && **byte & 0xC0 == 0x80;
    let skipped = data.iter().take(3).take_while(is_inside).count();
    let part = &data[skipped..data.len().min(budget)];
    match str::from_utf8(part) {
        Err(error) if error.error_len().is_none() && data.len() > budget => {
            str::from_utf8(&part[..error.valid_up_to()])
        }
        other => other,
    }
    .ok()
    .map(|part| (skipped, part))
}

fn image_type(data: &[u8]) -> Option<&'static str> {
    match data {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

pub(super) fn write(sandbox: &mut Sandbox, request: WriteFile) -> Result<CallToolResult, Refusal> {
    let WriteFile { path, mut content, encoding } = request;
    if sandbox.is_suspended() {
        return Err(STILL_WAITING.into());
    }
    let data = if encoding == Some(Encoding::Base64) {
        content.retain(|c| !c.is_ascii_whitespace());
        STANDARD.decode(content).map_err(|error| format!("`content` is not base64: {error}"))?
    } else {
        content.into_bytes()
    };
    sandbox.write_file(&path, &data)?;
    Ok(text(format!("wrote {} bytes to {path}", data.len())))
}
