//! An HTTP request: check, label, record, and only then send. Each redirect goes the same way.

use std::sync::Arc;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use wardian_protocol::{CallId, RefusalKind, http};

use super::approval::Asked;
use super::driver::Driver;
use super::tool_calls::reason_given;
use crate::audit::{Event, Verdict};
use crate::net::{Exchange, Next, Rule};
use crate::{Approval, Effect, HeldLabel, WaitingCall};

/// One hop of a request.
struct Hop {
    guest_id: CallId,
    id: String,
    exchange: Exchange,
    answer: Option<Approval>,
}

impl Driver<'_> {
    pub(super) fn begin_http(
        &mut self,
        guest_id: CallId,
        request: http::Request,
        manner: Option<http::Manner>,
        streaming: Option<http::Streaming>,
    ) {
        match Exchange::new(request, manner, self.setup.limits.http_body) {
            Ok(exchange) => self.decide_on_hop(guest_id, exchange.with_streaming(streaming)),
            Err(message) => self.refuse(guest_id, RefusalKind::Invalid, message),
        }
    }

    fn decide_on_hop(&mut self, guest_id: CallId, exchange: Exchange) {
        let hop = Hop { guest_id, id: self.calls.next_id(), exchange, answer: None };
        if !self.refresh_labels() {
            return;
        }
        match self.rule_for(&hop.exchange, self.labels.held()) {
            Ok(rule) if rule.ask => self.ask_about_hop(hop, &rule),
            Ok(rule) => self.send_hop(hop, rule),
            Err(message) => self.deny_hop(&hop, message),
        }
    }

    fn rule_for(&self, exchange: &Exchange, labels: &[HeldLabel]) -> Result<Arc<Rule>, String> {
        let (rule, limit) = (self.setup.network.rule_for(exchange, labels)?, self.setup.limits.requests);
        if self.progress.usage.requests >= limit.into() {
            return Err(exchange.denial(&format!("this run has reached its requests limit of {limit}")));
        }
        Ok(rule)
    }

    fn ask_about_hop(&mut self, hop: Hop, rule: &Rule) {
        if self.record_hop(&hop, Verdict::Waiting, None) {
            let Hop { guest_id, id, exchange, .. } = hop;
            let (rule, labels) = (format!("the network rule for {}", rule.scope), self.labels.held().into());
            let call =
                WaitingCall { id, tool: "http".into(), arguments: exchange.shown(), rule, labels, stdin: "".into() };
            let request = Some(BASE64_STANDARD.encode(exchange.to_bytes()));
            self.progress.asked.push(Asked { guest_id, call, stdin: None, request, answer: None });
        }
    }

    /// Sends or denies a request that a person has answered. It is judged under the labels that they were shown.
    pub(super) fn act_on_request(&mut self, guest_id: CallId, call: WaitingCall, request: &str, answer: Approval) {
        let exchange = BASE64_STANDARD.decode(request).ok();
        let exchange = exchange.and_then(|bytes| Exchange::from_bytes(&bytes, self.setup.limits.http_body));
        let Some(exchange) = exchange.filter(|exchange| exchange.shown() == call.arguments) else {
            return self.refuse(
                guest_id,
                RefusalKind::Denied,
                "the saved request is not the one that was shown".into(),
            );
        };
        let rule = match (answer.approved, self.policy.use_answer(&call.id)) {
            (Some(true), Ok(true)) => self.rule_for(&exchange, &call.labels),
            (Some(true), Ok(false)) => Err(exchange.denial("it has been approved or denied before")),
            (Some(true), Err(_)) => Err(exchange.denial("the ledger of approvals could not be reached")),
            _ => Err(exchange.denial("the user did not approve this request") + &reason_given(&answer)),
        };
        let hop = Hop { guest_id, id: call.id, exchange, answer: Some(answer) };
        match rule {
            Ok(rule) => self.send_hop(hop, rule),
            Err(message) => self.deny_hop(&hop, message),
        }
    }

    fn deny_hop(&mut self, hop: &Hop, message: String) {
        self.record_hop(hop, Verdict::Denied, message.lines().next());
        self.refuse(hop.guest_id, RefusalKind::Denied, message);
    }

    fn record_hop(&mut self, Hop { id, exchange, answer, .. }: &Hop, verdict: Verdict, reason: Option<&str>) -> bool {
        let (method, url, answer) = (exchange.method(), exchange.url(), answer.as_ref().into());
        self.record(&Event::Http { call: id, method, url: &url, verdict, reason, answer, bytes: exchange.size() })
    }

    fn send_hop(&mut self, hop: Hop, rule: Arc<Rule>) {
        let (setup, verdict) =
            (self.setup.clone(), if hop.answer.is_some() { Verdict::Approved } else { Verdict::Allowed });
        let description = setup.secrets.mask_text(format!("{} {}", hop.exchange.method(), hop.exchange.url));
        if !self.record_hop(&hop, verdict, None)
            || !self.put_labels(setup.sources.of_url(&hop.exchange.url), Some(&hop.id))
            || !self.begin_effect(Effect::new(hop.id.clone(), &description, false))
        {
            return;
        }
        self.progress.usage.requests += 1;
        let Hop { guest_id, id, exchange, .. } = hop;
        let (started, deadline, permit) = (Instant::now(), self.deadline, self.calls.permit.clone());
        let (encode_reply, is_streaming) = (exchange.encoder(), exchange.streaming.is_some());
        let job = permit.spawn(move || exchange.send(&rule, &setup.secrets, deadline));
        self.launch(guest_id, job, move |driver, guest_id, next| {
            let next = next.unwrap_or_else(|lost| Next::failed(http::FailureKind::Other, lost));
            let (outcome, bytes) = next.outcome();
            if !matches!(next, Next::Streaming(..)) {
                driver.record_result(&id, outcome, started, bytes);
            }
            match next {
                Next::Streaming(received, body) => driver.open_download(guest_id, id, started, received, body),
                _ if driver.stop.is_some() => {}
                Next::Redirect(exchange) => driver.decide_on_hop(guest_id, *exchange),
                Next::Reply(Ok(received)) if is_streaming => driver.give_whole_download(guest_id, received),
                Next::Reply(reply) => driver.answer(guest_id, Ok(encode_reply(reply).into())),
                Next::Denied(message) => driver.refuse(guest_id, RefusalKind::Denied, message),
            }
        });
    }
}
