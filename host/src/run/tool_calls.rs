//! A tool call: parse, check, record, and only then run.
//!
//! The arguments are parsed once, and the value that the grants checked is the value that the handler
//! gets. The handler starts only after the audit line, the labels and the intent have been written.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tracing::Instrument;
use wardian_capabilities::units::show_size;
use wardian_capabilities::{Denial, HeldLabel, Reason, Request, Verdict};
use wardian_protocol::{CallId, RefusalKind};

use super::approval::Asked;
use super::driver::Driver;
use crate::audit::{self, Event};
use crate::tools::catalog::dotted;
use crate::tools::{Registered, arguments, command};
use crate::{Approval, Attachments, Effect, EffectOutcome, ToolCall, ToolError, WaitingCall, as_text};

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
    /// Once a person has answered: what they said, and the labels that they were shown.
    answered: Option<(Approval, Vec<HeldLabel>)>,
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
            Ok(arguments) => self.decide(Proposal { guest_id, id, tool, arguments, stdin, bytes, answered: None }),
            Err(why) => {
                self.record_unread(&id, name, audit::Verdict::Invalid, "invalid");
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
            self.record_unread(id, name, audit::Verdict::Denied, "unknown_tool");
            self.refuse(guest_id, RefusalKind::Unknown, self.setup.catalog(self.policy).unknown(name));
        }
        tool
    }

    /// Records a call that was refused before its arguments could be redacted.
    fn record_unread(&mut self, call: &str, name: &str, verdict: audit::Verdict, reason: &str) {
        let (tool, arguments) = (&name[..name.floor_char_boundary(256)], Cow::Owned(Value::Null));
        self.record(&Event::ToolCall {
            call,
            tool,
            arguments,
            verdict,
            rule: None,
            reason: Some(reason),
            answer: None.into(),
            bytes: 0,
        });
    }

    /// Makes or denies the waiting calls that a person has answered.
    pub(super) fn act_on_approvals(&mut self) {
        while let Some(index) = self.progress.asked.iter().position(|asked| asked.answer.is_some()) {
            match self.progress.asked.remove(index) {
                Asked { guest_id, call, request: Some(request), answer: Some(answer), .. } => {
                    self.act_on_request(guest_id, call, &request, answer);
                }
                Asked { guest_id, call, stdin, answer: Some(answer), .. } => {
                    self.act_on_call(guest_id, call, stdin, answer)
                }
                Asked { answer: None, .. } => {}
            }
        }
    }

    fn act_on_call(&mut self, guest_id: CallId, call: WaitingCall, stdin: Option<String>, answer: Approval) {
        let Some(tool) = self.find_tool(guest_id, &call.id, &call.tool) else { return };
        let stdin = stdin.map(|text| BASE64_STANDARD.decode(text).unwrap_or_default());
        let is_as_shown = as_text(stdin.as_deref().unwrap_or_default()) == call.stdin;
        let is_approved = answer.approved == Some(true) && is_as_shown;
        let answered = Some((answer, call.labels));
        let proposal = Proposal { guest_id, id: call.id, tool, arguments: call.arguments, stdin, bytes: 0, answered };
        match is_approved {
            true => self.decide(proposal),
            false => self.deny(&proposal, &self.policy.refuse(&proposal.tool.name, &proposal.id)),
        }
    }

    /// An approved call is judged under the labels that it was made with. Nothing read since can be in its arguments.
    fn decide(&mut self, proposal: Proposal) {
        if !self.refresh_labels() {
            return;
        }
        let Proposal { guest_id, id, tool, arguments, answered, .. } = &proposal;
        let mut request = Request::new(&tool.name, arguments, SystemTime::now());
        request.approval = answered.as_ref().map(|_| id.as_str());
        request.labels = answered.as_ref().map_or(self.labels.held(), |(_, shown)| shown);
        let (policy, fault) = (self.policy, arguments::schema_fault(tool, arguments));
        // A denial comes before a schema error, which would show the schema of a tool that is not granted.
        let lacks_argument =
            |denial: &Denial| denial.reason == Reason::Constraint && arguments::lacks_any(tool, arguments);
        match (if fault.is_some() { policy.preview(&request) } else { policy.decide(&request) }, fault) {
            (Verdict::Denied(denial), _) if !(lacks_argument(&denial) && policy.covers(&tool.name)) => {
                self.deny(&proposal, &denial);
            }
            (Verdict::Allowed { rule, .. }, None) => self.start_call(proposal, &rule),
            (Verdict::Ask { rule, .. }, None) => self.ask_about_call(proposal, rule),
            (_, fault) => {
                self.record_call(&proposal, audit::Verdict::Invalid, None, Some("schema"));
                let (name, fault) = (dotted(&tool.name), fault.unwrap_or_default());
                let advice = format!("effect: nothing was sent\n  next: `tools info {name}` shows its parameters");
                self.refuse(*guest_id, RefusalKind::Invalid, format!("{name}: bad arguments: {fault}\n  {advice}"));
            }
        }
    }

    fn ask_about_call(&mut self, proposal: Proposal, rule: String) {
        if self.record_call(&proposal, audit::Verdict::Waiting, Some(&rule), None) {
            let Proposal { guest_id, id, tool, arguments, stdin, .. } = proposal;
            let (labels, shown) = (self.labels.held().into(), as_text(stdin.as_deref().unwrap_or_default()));
            let call = WaitingCall { id, tool: tool.name.to_string(), arguments, rule, labels, stdin: shown };
            let stdin = stdin.map(|input| BASE64_STANDARD.encode(input));
            self.progress.asked.push(Asked { guest_id, call, stdin, request: None, answer: None });
        }
    }

    fn deny(&mut self, proposal: &Proposal, denial: &Denial) {
        self.record_call(proposal, audit::Verdict::Denied, denial.rule.as_deref(), Some(denial.reason.as_str()));
        let more = match (denial.reason, &proposal.answered) {
            (Reason::Label, _) => self.still_allowed(),
            (Reason::Refused, Some((answer, _))) => reason_given(answer),
            _ => String::new(),
        };
        self.refuse(proposal.guest_id, RefusalKind::Denied, format!("{denial}{more}"));
    }

    fn record_call(
        &mut self,
        proposal: &Proposal,
        verdict: audit::Verdict,
        rule: Option<&str>,
        reason: Option<&str>,
    ) -> bool {
        let (call, tool, arguments) = (proposal.id.as_str(), proposal.tool.name.as_str(), proposal.redacted());
        let answer = proposal.answered.as_ref().map(|(answer, _)| answer).into();
        self.record(&Event::ToolCall { call, tool, arguments, verdict, rule, reason, answer, bytes: proposal.bytes })
    }

    fn start_call(&mut self, proposal: Proposal, rule: &str) {
        let (setup, is_approved) = (self.setup, proposal.answered.is_some());
        let verdict = if is_approved { audit::Verdict::Approved } else { audit::Verdict::Allowed };
        let name = dotted(&proposal.tool.name);
        let brought = setup.sources.of_tool(&proposal.tool.name).map(|label| (label, name.as_str()));
        if !self.record_call(&proposal, verdict, Some(rule), None)
            || !self.put_labels(brought, Some(&proposal.id))
            || !self.begin_effect(Effect::new(proposal.id.clone(), &proposal.description(), false))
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

/// The line of a refusal that has the person's own words, if they gave any.
pub(super) fn reason_given(answer: &Approval) -> String {
    answer.reason.iter().map(|reason| format!("\n  their reason: {reason}")).collect()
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
