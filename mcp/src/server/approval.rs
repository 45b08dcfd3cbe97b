//! Asks the user about waiting calls. No argument of any tool can answer for them.

use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    InputRequest, InputRequiredResult, JsonObject,
};
use serde::Deserialize;
use wardian::store::Question;
use wardian::text::escape_keeping_letters;
use wardian::{Approval, WaitingCall};

use super::run::Request;
use super::workspaces::Workspace;
use super::{Refusal, unguessable};

/// Arguments are never cut short for the person who approves them. Longer ones are for a terminal.
const MAX_DIALOG: usize = 64 << 10;
const TICKET_LIFE: Duration = Duration::from_secs(30 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const REMINDER_INTERVAL: Duration = Duration::from_secs(5);
const FIELD: &str = "approve";

/// The questions that are open about a suspended run. Dropping it withdraws them.
#[derive(Default)]
pub(super) struct Waiting {
    ticket: Option<Ticket>,
    question: Option<Question>,
}

/// What a `requestState` stands for. The client holds only a random name for it, so there is nothing to forge.
struct Ticket {
    state: String,
    request: (String, Option<JsonObject>),
    issued: Instant,
}

pub(super) enum Asked {
    /// The run can go on.
    Answered,
    /// The client must ask the user, and retry.
    OfTheClient(InputRequiredResult),
    /// Nobody has answered yet; this tells the model what to do.
    InTheStore(String),
}

impl Workspace {
    /// Uses up the retry's `requestState` and takes its answers. False if that was not given out for
    /// this very request, or has been used.
    pub fn redeem(&mut self, retry: &CallToolRequestParams) -> bool {
        let fits = |ticket: &mut Ticket| {
            Some(&ticket.state) == retry.request_state.as_ref()
                && (&*ticket.request.0, &ticket.request.1) == (&*retry.name, &retry.arguments)
        };
        if self.waiting.ticket.take_if(fits).is_none_or(|ticket| ticket.issued.elapsed() > TICKET_LIFE) {
            return false;
        }
        for (call, response) in retry.input_responses.iter().flatten() {
            // What is left unanswered is asked again.
            ElicitResult::deserialize(response).iter().for_each(|response| self.answer(call, answer_in(response)));
        }
        true
    }

    /// The first answer stands, and one to no waiting call is ignored.
    fn answer(&mut self, call: &str, answer: Approval) {
        let _ = self.sandbox().answer(call, answer);
    }

    /// Says whether there was any new one.
    fn take_stored_answers(&mut self) -> Result<bool, Refusal> {
        let (before, answers) = (self.sandbox().waiting().len(), self.waiting.question.as_ref().map(Question::answers));
        answers.transpose()?.into_iter().flatten().for_each(|(call, answer)| self.answer(&call, answer));
        Ok(self.sandbox().waiting().len() < before)
    }
}

fn describe(call: &WaitingCall) -> String {
    escape_keeping_letters(&call.to_string())
}

/// A field has to be set, because some clients accept a form that has none without showing it.
fn dialog(call: &WaitingCall) -> Option<ElicitRequestParams> {
    let message = format!(
        "A script wants to make this call, and {} asks you first:\n\n{}",
        escape_keeping_letters(&call.rule),
        describe(call)
    );
    let form = ElicitationSchema::builder().required_bool_with(FIELD, |field| field.title("Make this call"));
    let requested_schema = form.build().ok().filter(|_| message.len() <= MAX_DIALOG)?;
    Some(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

fn answer_in(response: &ElicitResult) -> Approval {
    let is_ticked = response.content.as_ref().is_some_and(|form| form[FIELD] == true);
    Approval::from(response.action == ElicitationAction::Accept && is_ticked).by("the MCP client's user")
}

impl Request<'_> {
    pub async fn ask(&self, workspace: &mut Workspace) -> Result<Asked, Refusal> {
        workspace.take_stored_answers()?;
        let calls = workspace.sandbox().waiting();
        if calls.is_empty() {
            return Ok(Asked::Answered);
        }
        let elicitation = self.context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        let can_elicit = elicitation.is_some_and(|it| it.supports_form()) && workspace.waiting.question.is_none();
        let dialogs: Option<Vec<_>> = calls.iter().map(|call| Some((call.id.clone(), dialog(call)?))).collect();
        match dialogs.filter(|_| can_elicit) {
            Some(dialogs) if self.context.protocol_version().is_some_and(|version| !version.has_initialize()) => {
                self.require_input(workspace, dialogs)
            }
            Some(dialogs) => {
                for (call, dialog) in dialogs {
                    match self.context.peer.create_elicitation(dialog).await {
                        Ok(response) => workspace.answer(&call, answer_in(&response)),
                        Err(_) => return self.ask_in_store(workspace).await,
                    }
                }
                Ok(Asked::Answered)
            }
            None => self.ask_in_store(workspace).await,
        }
    }

    fn require_input(
        &self,
        workspace: &mut Workspace,
        dialogs: Vec<(String, ElicitRequestParams)>,
    ) -> Result<Asked, Refusal> {
        let state = self.handle.iter().map(|handle| format!("{handle}.")).collect::<String>() + &unguessable()?;
        let request = (self.call.name.to_string(), self.call.arguments.clone());
        workspace.waiting.ticket = Some(Ticket { state: state.clone(), request, issued: Instant::now() });
        let requests = dialogs.into_iter().map(|(call, it)| (call, InputRequest::Elicitation(ElicitRequest::new(it))));
        Ok(Asked::OfTheClient(InputRequiredResult::new(Some(requests.collect()), Some(state))))
    }

    async fn ask_in_store(&self, workspace: &mut Workspace) -> Result<Asked, Refusal> {
        let name = format!("mcp-{}", workspace.sandbox().id());
        if workspace.waiting.question.is_none() {
            let (store, calls) = (self.shared.workspaces.store.as_ref(), workspace.sandbox().waiting());
            workspace.waiting.question = Some(store.ok_or("there is nowhere to ask for approval")?.ask(&name, &calls)?);
            self.commands(&name, &calls).iter().for_each(|line| (self.shared.log)(line));
        }
        let (started, mut reminded) = (Instant::now(), None::<Instant>);
        loop {
            workspace.take_stored_answers()?;
            let commands = self.commands(&name, &workspace.sandbox().waiting()).join("\n");
            if commands.is_empty() {
                return Ok(Asked::Answered);
            }
            if started.elapsed() >= self.shared.options.approval_wait {
                let next =
                    "next: ask the user to answer in a terminal, and then call `resume`; you must not answer for them";
                return Ok(Asked::InTheStore(format!(
                    "[status 75]\n{commands}\n  effect: nothing has been sent for these\n  {next}\n"
                )));
            }
            if reminded.is_none_or(|at| at.elapsed() >= REMINDER_INTERVAL) {
                reminded = Some(Instant::now());
                self.report(commands).await;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    fn commands(&self, name: &str, calls: &[WaitingCall]) -> Vec<String> {
        const MAX_SHOWN: usize = 300;
        let store = super::store_option(&self.shared.options);
        let command = |call: &WaitingCall| {
            let mut shown = describe(call);
            if shown.len() > MAX_SHOWN {
                shown.truncate(shown.floor_char_boundary(MAX_SHOWN));
                shown += &format!("... (read the rest first: wardian session show {name}{store})");
            }
            format!(
                "waiting for approval: {shown}\n  to approve (or `deny`): wardian session approve {name} {}{store}",
                call.id
            )
        };
        calls.iter().map(command).collect()
    }
}
