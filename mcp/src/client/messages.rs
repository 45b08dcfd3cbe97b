//! Makes what a server sends fit for rmcp, which rounds numbers and drops any message that it cannot parse.
//!
//! Every message passes through [`prepare`], on either transport. After it, a result's
//! `structuredContent` is a string that holds the JSON, which [`structured_json`] takes out again.

use std::io::{self, Cursor};

use futures_lite::stream::{self, StreamExt};
use rmcp::model::{CallToolResult, ErrorCode, ServerJsonRpcMessage, Tool};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;
use tokio_util::io::StreamReader;
use wardian_protocol::json::{Token, tokens};

/// The code of the error that takes the place of a response which cannot be read.
pub(super) const UNREADABLE: ErrorCode = ErrorCode::PARSE_ERROR;

/// A program's output, with each line prepared. One over `limit` passes as it is, for rmcp to refuse.
pub(super) fn lines(output: ChildStdout, limit: usize) -> impl AsyncRead + Send + Unpin {
    let next = move |(mut output, is_line_start): (BufReader<ChildStdout>, bool)| async move {
        let mut piece = Vec::new();
        if (&mut output).take(limit as u64).read_until(b'\n', &mut piece).await? == 0 {
            return io::Result::Ok(None);
        }
        let is_line_end = piece.ends_with(b"\n");
        if is_line_start && is_line_end {
            piece = (prepare(&String::from_utf8_lossy(&piece)) + "\n").into_bytes();
        }
        Ok(Some((Cursor::new(piece), (output, is_line_end))))
    };
    StreamReader::new(stream::try_unfold((BufReader::new(output), true), next).boxed())
}

pub(super) fn structured_json(result: &mut CallToolResult) -> Option<String> {
    match result.structured_content.take()? {
        Value::String(json) => Some(json).filter(|json| json != "null"),
        other => Some(other.to_string()),
    }
}

/// One message, as one line. A response that still cannot be read becomes an error, so that its call ends.
pub(super) fn prepare(message: &str) -> String {
    let mut rewriter = Rewriter::default();
    tokens(message.trim_start_matches('\u{feff}').as_bytes()).for_each(|token| rewriter.push(token));
    let message = String::from_utf8_lossy(&rewriter.text).into_owned();
    let message = rewriter.lists_tools.then(|| with_mended_tools(&message)).flatten().unwrap_or(message);
    let id = rewriter.id.filter(|_| rewriter.is_response);
    match id.and_then(|id| Some((id, serde_json::from_str::<ServerJsonRpcMessage>(&message).err()?))) {
        Some((id, why)) => {
            let message = format!("its MCP server's answer cannot be read: {why}");
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": UNREADABLE.0, "message": message } }).to_string()
        }
        None => message,
    }
}

/// One faulty entry would make rmcp drop the whole list. Such a tool keeps those of its fields that can be read.
fn with_mended_tools(message: &str) -> Option<String> {
    let is_sound = |tool: &Value| Tool::deserialize(tool).is_ok();
    let mut message: Value = serde_json::from_str(message).ok()?;
    let tools = message.pointer_mut("/result/tools")?.as_array_mut()?;
    tools.retain(|tool| tool["name"].is_string());
    for tool in tools.iter_mut().filter(|tool| !is_sound(tool)) {
        let least = json!({ "name": tool["name"], "inputSchema": { "type": "object" } });
        let mut mended = least.clone();
        for (key, value) in tool.as_object()? {
            let mut trial = least.clone();
            trial[key] = value.clone();
            if is_sound(&trial) {
                mended[key] = value.clone();
            }
        }
        *tool = mended;
    }
    Some(message.to_string())
}

#[derive(Default)]
struct Rewriter<'a> {
    text: Vec<u8>,
    /// For each object or array that is open, the key whose value is being read.
    path: Vec<&'a [u8]>,
    previous: &'a [u8],
    /// Where the structured result began in `text`, until it has ended.
    structured: Option<usize>,
    id: Option<Value>,
    is_response: bool,
    lists_tools: bool,
}

impl<'a> Rewriter<'a> {
    fn push(&mut self, token: Token<'a>) {
        if self.previous == b":" {
            self.begin_value(token);
        }
        match token {
            Token::Punctuation(b"{" | b"[") => self.path.push(b""),
            Token::Punctuation(b"}" | b"]") => _ = self.path.pop(),
            Token::Punctuation(b":") => self.path.last_mut().into_iter().for_each(|key| *key = self.previous),
            _ => {}
        }
        match token {
            // Python writes these, though JSON has no such numbers.
            Token::Word(word @ (b"NaN" | b"Infinity" | b"-Infinity")) => {
                self.text.extend([b"\"", word, b"\""].concat())
            }
            Token::Word(word) => self.text.extend([word, b" "].concat()),
            Token::String(text) => self.push_string(text),
            Token::Punctuation(text) => self.text.extend_from_slice(text),
        }
        self.previous = token.text();
        if let Some(start) = self.structured.take_if(|_| self.path.len() <= 2) {
            let json = Value::from(String::from_utf8_lossy(self.text.split_off(start).trim_ascii()));
            self.text.extend_from_slice(json.to_string().as_bytes());
        }
    }

    fn begin_value(&mut self, first: Token) {
        match self.path.as_slice() {
            [br#""id""#] => self.id = serde_json::from_slice(first.text()).ok(),
            [br#""result""# | br#""error""#] => self.is_response = true,
            [br#""result""#, br#""tools""#] => self.lists_tools = true,
            [br#""result""#, br#""structuredContent""#] => self.structured = Some(self.text.len()),
            _ => {}
        }
    }

    /// Half of a surrogate pair, as in text that was cut in an emoji, becomes U+FFFD.
    fn push_string(&mut self, mut rest: &[u8]) {
        let unit = |text: &[u8]| {
            let digits = str::from_utf8(text.strip_prefix(b"\\u")?.get(..4)?).ok()?;
            u16::from_str_radix(digits, 16).ok()
        };
        while let Some(start) = rest.iter().position(|&byte| byte == b'\\') {
            let (before, escape) = rest.split_at(start);
            let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
                (Some(0xD800..=0xDFFF), _) => (6, true),
                _ => (escape.len().min(2), false),
            };
            self.text.extend_from_slice(before);
            self.text.extend_from_slice(if is_lone { b"\\ufffd" } else { &escape[..length] });
            rest = &escape[length..];
        }
        self.text.extend_from_slice(rest);
    }
}
