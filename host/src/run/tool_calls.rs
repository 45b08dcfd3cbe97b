//! A tool call: parse, check, record, and only then run.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tracing::Instrument;
use wardian_capabilities::spelling::show_size;
use wardian_capabilities::{Denial, Request, Verdict};
use wardian_protocol::{CallId, RefusalKind};

use super::approval::Asked;
use super::driver::Driver;
use crate::audit::{self, Event};
use crate::tools::catalog::dotted;
use crate::tools::{Registered, arguments, command};
use crate::{Attachments, Effect, EffectOutcome, ToolCall, ToolError, WaitingCall};

const MAX_ERROR: usize = 4096;

/// A call to a tool that exists, with arguments that have been parsed.
struct Proposal {
    guest_id: CallId,
    id: String,
    tool: Arc<Registered>,
    arguments: Value,
    /// The input, if it was run as a command.
    stdin: Option<Vec<u8>>,
    bytes: u64,
}

impl Driver<'_> {
    pub(super) fn call_tool(&mut self, guest_id: CallId, name: &str, json: &[u8], stdin: Option<Vec<u8>>) {
        let id = self.calls.next_id();
        let Some(tool) = self.find_tool(guest_id, &id, name) else { return };
        let limit = self.setup.limits.tool_arguments;
        let bytes = (json.len() + stdin.as_ref().map_or(0, Vec::len)) as u64;
        let parsed = match stdin {
            Some(_) if tool.tool.command.is_none() => Err("it is not a command; call it with `tool`".into()),
            Some(_) if bytes > limit => {
                Err(format!("its input is larger than the tool_arguments limit of {}", show_size(limit)))
            }
            _ => arguments::parse(&tool, json, limit),
        };
        match parsed {
            Ok(arguments) => self.decide(Proposal { guest_id, id, tool, arguments, stdin, bytes }, false),
            Err(why) => {
                self.record_unread(&id, name, "invalid");
                self.refuse(
                    guest_id,
                    RefusalKind::Invalid,
                    format!("{}: {why}\n  effect: nothing was sent", dotted(&tool.name)),
                );
            }
        }
    }

    fn find_tool(&mut self, guest_id: CallId, id: &str, name: &str) -> Option<Arc<Registered>> {
        let tool = self.setup.tools.current().find(name).cloned();
        if tool.is_none() {
            self.record_unread(id, name, "unknown_tool");
            self.refuse(guest_id, RefusalKind::Unknown, self.setup.catalog(self.policy).unknown(name));
        }
        tool
    }

    /// Records a call that was refused before its arguments could be redacted.
    fn record_unread(&mut self, call: &str, name: &str, reason: &str) {
        let (tool, arguments) = (&name[..name.floor_char_boundary(256)], Cow::Owned(Value::Null));
        self.record(&Event::ToolCall {
            call,
            tool,
            arguments,
            verdict: audit::Verdict::Denied,
            rule: None,
            reason: Some(reason),
            bytes: 0,
        });
    }

    /// Makes or denies the waiting calls that a person has answered.
    pub(super) fn act_on_approvals(&mut self) {
        while let Some(index) = self.progress.asked.iter().position(|asked| asked.approved.is_some()) {
            let Asked { guest_id, call, stdin, approved } = self.progress.asked.remove(index);
            let Some(tool) = self.find_tool(guest_id, &call.id, &call.tool) else { continue };
            let stdin = stdin.map(|text| BASE64_STANDARD.decode(text).unwrap_or_default());
            let proposal = Proposal { guest_id, id: call.id, tool, arguments: call.arguments, stdin, bytes: 0 };
            match approved {
                Some(true) => self.decide(proposal, true),
                _ => self.deny(&proposal, &self.policy.refuse(&proposal.tool.name, &proposal.id)),
            }
        }
    }

    fn decide(&mut self, proposal: Proposal, is_approved: bool) {
        let Proposal { guest_id, id, tool, arguments, .. } = &proposal;
        let mut request = Request::new(&tool.name, arguments, SystemTime::now());
        request.approval = is_approved.then_some(id);
        let (policy, fault) = (self.policy, arguments::schema_fault(tool, arguments));
        // A denial comes before a schema error, which would show the schema of a tool that is not granted.
        match (if fault.is_some() { policy.preview(&request) } else { policy.decide(&request) }, fault) {
            (Verdict::Denied(denial), _) => self.deny(&proposal, &denial),
            (Verdict::Allowed { rule, .. }, None) => self.start_call(proposal, &rule, is_approved),
            (Verdict::Ask { rule, .. }, None) => {
                if self.record_call(&proposal, audit::Verdict::Waiting, Some(&rule), None) {
                    let Proposal { guest_id, id, tool, arguments, stdin, .. } = proposal;
                    let call = WaitingCall { id, tool: tool.name.to_string(), arguments, rule };
                    let stdin = stdin.map(|input| BASE64_STANDARD.encode(input));
                    self.progress.asked.push(Asked { guest_id, call, stdin, approved: None });
                }
            }
            (_, fault) => {
                self.record_call(&proposal, audit::Verdict::Denied, None, Some("schema"));
                let (name, fault) = (dotted(&tool.name), fault.unwrap_or_default());
                let advice = format!("effect: nothing was sent\n  next: `tools info {name}` shows its parameters");
                self.refuse(*guest_id, RefusalKind::Invalid, format!("{name}: bad arguments: {fault}\n  {advice}"));
            }
        }
    }

    fn deny(&mut self, proposal: &Proposal, denial: &Denial) {
        self.record_call(proposal, audit::Verdict::Denied, denial.rule.as_deref(), Some(denial.reason.as_str()));
        self.refuse(proposal.guest_id, RefusalKind::Denied, denial.to_string());
    }

    fn record_call(
        &mut self,
        proposal: &Proposal,
        verdict: audit::Verdict,
        rule: Option<&str>,
        reason: Option<&str>,
    ) -> bool {
        let (call, tool, arguments) = (proposal.id.as_str(), proposal.tool.name.as_str(), proposal.redacted());
        self.record(&Event::ToolCall { call, tool, arguments, verdict, rule, reason, bytes: proposal.bytes })
    }

    fn start_call(&mut self, proposal: Proposal, rule: &str, is_approved: bool) {
        if !self.record_call(
            &proposal,
            if is_approved { audit::Verdict::Approved } else { audit::Verdict::Allowed },
            Some(rule),
            None,
        ) || !self.begin_effect(Effect::new(proposal.id.clone(), &proposal.description(), false))
        {
            return;
        }
        self.progress.usage.tool_calls += 1;
        let Proposal { guest_id, id, tool, arguments, stdin, .. } = proposal;
        let (permit, max_result) = (self.calls.permit.clone(), self.setup.limits.tool_result);
        let attachments = Attachments::new(&id);
        let wants_json = stdin.is_none();
        let reply = tool.tool.call(ToolCall {
            id: id.clone(),
            tool: tool.name.to_string(),
            arguments,
            is_approved,
            attachments: attachments.clone(),
            stdin: stdin.unwrap_or_default(),
            permit,
            max_result,
        });
        let started = Instant::now();
        let span = tracing::info_span!(target: "wardian", "tool_call", call = id, tool = tool.name.as_str());
        self.launch(guest_id, reply.instrument(span), move |driver, guest_id, json| {
            let outcome = json.as_ref().map_or_else(ToolError::outcome, |_| EffectOutcome::Done);
            let files = attachments.take();
            let file_bytes: usize = files.iter().map(|(_, data)| data.len()).sum();
            let bytes = json.as_ref().map_or(0, |json| json.len() + file_bytes);
            driver.record_result(&id, outcome, started, bytes);
            let why = match json {
                Ok(reply) if bytes as u64 <= max_result => {
                    let secrets = &driver.setup.secrets;
                    let masked = match tool.tool.command {
                        Some(_) => command::masked(&reply, secrets, wants_json),
                        None => secrets.mask_json(reply),
                    };
                    return driver.deliver(guest_id, masked, files);
                }
                Ok(_) => format!("its result is larger than the tool_result limit of {}", show_size(max_result)),
                // Masked before it is cut, since a part of a secret would not be found.
                Err(error) => driver.setup.secrets.mask_text(error.message().into()),
            };
            driver.refuse(guest_id, RefusalKind::Failed, failure(&dotted(&tool.name), outcome, &why));
        });
    }

    fn deliver(&mut self, call: CallId, masked_reply: Vec<u8>, files: Vec<(String, Vec<u8>)>) {
        let secrets = self.setup.secrets.clone();
        for (path, data) in files {
            self.events.push(wardian_protocol::Event::Attach {
                call,
                path: path.into_bytes().into(),
                data: secrets.mask(data).into(),
            });
        }
        self.answer(call, Ok(masked_reply.into()));
    }
}

/// What a script is told of a call that was started and has no result.
fn failure(tool: &str, outcome: EffectOutcome, why: &str) -> String {
    let why = &why[..why.floor_char_boundary(MAX_ERROR)];
    match outcome {
        EffectOutcome::Failed => format!("{tool}: failed: {why}"),
        EffectOutcome::Done => format!("{tool}: failed: {why}\n  effect: the call was made"),
        EffectOutcome::Unknown => format!(
            "{tool}: outcome unknown: {why}\n  effect: the call may or may not have been made, and was not repeated\n  \
             next: check whether it happened before calling again"
        ),
    }
}

impl Proposal {
    fn redacted(&self) -> Cow<'_, Value> {
        let mut arguments = Cow::Borrowed(&self.arguments);
        if !self.tool.tool.redacted.is_empty() {
            redact(arguments.to_mut(), &self.tool.tool.redacted);
        }
        arguments
    }

    fn description(&self) -> String {
        // Writing stops with an error once this is full, so large arguments cost no more than small.
        let mut start = std::io::Cursor::new([0; 256]);
        let _ = serde_json::to_writer(&mut start, &self.redacted());
        let written = &start.get_ref()[..start.position() as usize];
        format!("{} {}", dotted(&self.tool.name), String::from_utf8_lossy(written))
    }
}

fn redact(value: &mut Value, names: &[String]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, names)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if names.contains(key) { *field = "[redacted]".into() } else { redact(field, names) }
            }
        }
        _ => {}
    }
}
