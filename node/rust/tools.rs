//! Tools without their handlers: a call goes to whichever run is being polled, and so to its caller's context.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use wardian::{Approval, CommandOutput, Tool, ToolCall, ToolError, WaitingCall};

use crate::port::{Answer, Channel, Parcel, Target};

tokio::task_local! {
    pub static CURRENT_RUN: (Arc<Channel>, Target);
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolFields {
    name: String,
    description: String,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    redact: Vec<String>,
    /// For a command: whether it reads its input.
    stdin: Option<bool>,
}

impl ToolFields {
    pub fn build(self, index: usize) -> Tool {
        let mut tool = match self.stdin {
            None => Tool::from_json_call(self.name, move |call| async move { Ok(make(index, call).await?.text) }),
            Some(true) => command(self.name, index),
            Some(false) => command(self.name, index).without_stdin(),
        };
        let input_schema = self.input_schema.map(wardian::close_schema);
        tool = input_schema.into_iter().fold(tool.description(self.description), Tool::input_schema);
        tool = self.output_schema.into_iter().fold(tool, Tool::output_schema);
        self.redact.into_iter().fold(tool, Tool::redact)
    }
}

fn command(name: String, index: usize) -> Tool {
    Tool::command_from_call(name, move |call| async move {
        let Answer { text, bytes, .. } = make(index, call).await?;
        let [stdout, stderr] = bytes.try_into().unwrap_or_default();
        Ok(CommandOutput { stdout, stderr, status: text.parse().map_err(ToolError::result_lost)? })
    })
}

async fn ask(kind: &'static str, parcel: Parcel) -> Option<Answer> {
    let (channel, target) = CURRENT_RUN.try_get().ok()?;
    channel.ask(target, kind, parcel).await
}

async fn make(index: usize, mut call: ToolCall) -> Result<Answer, ToolError> {
    let mut json = json!({ "index": index, "id": call.id, "tool": call.tool, "approved": call.is_approved });
    json["arguments"] = call.arguments.take();
    let answer = ask("call", Parcel { json, bytes: vec![std::mem::take(&mut call.stdin)] }).await;
    let answer = answer.ok_or_else(|| ToolError::outcome_unknown("the program that serves it has ended"))?;
    match answer.failure.as_deref() {
        None => Ok(answer),
        Some("unknown") => Err(ToolError::outcome_unknown(answer.text)),
        Some("lost") => Err(ToolError::result_lost(answer.text)),
        Some(_) => Err(ToolError::new(answer.text)),
    }
}

pub async fn ask_for_approval(call: WaitingCall) -> Approval {
    let answer = ask("approval", json!(call).into()).await.filter(|answer| answer.failure.is_none());
    answer.and_then(|answer| serde_json::from_str(&answer.text).ok()).unwrap_or(Approval::deny())
}
