//! Passes one sandbox's events to its audit log, to `tracing` and to its alerts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use tracing::Level;

use super::alert::Window;
use super::{Alert, Audit, Event, Verdict};
use crate::secrets::Secrets;
use crate::{EffectOutcome, HeldLabel};

/// Why the run must end, and the effect that was about to follow must not happen.
#[derive(Debug, Clone)]
pub(crate) enum Objection {
    Unwritable,
    OverLimit,
    Alert(String),
}

/// What each record says of whose it is.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Subject {
    pub sandbox: String,
    /// The same through forks, snapshots and restarts.
    pub session: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

impl Subject {
    /// Labels are only ever added, at the end.
    pub fn show_labels(&mut self, held: &[HeldLabel]) {
        self.labels.extend(held.iter().skip(self.labels.len()).map(|label| label.name.clone()));
    }
}

pub(crate) struct Monitor {
    pub subject: Subject,
    audit: Option<Audit>,
    alerts: Vec<(Alert, Window)>,
    secrets: Arc<Secrets>,
    bytes_left: u64,
    /// When each call began that is on record as allowed, and has no result on record yet.
    unanswered: BTreeMap<String, Instant>,
    /// The alerts that have fired in this run, each once.
    pub fired: Vec<String>,
}

#[derive(Serialize)]
struct Record<'a> {
    time: String,
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

impl Monitor {
    pub fn new(subject: Subject, audit: Option<Audit>, alerts: &[Alert], secrets: Arc<Secrets>) -> Self {
        let alerts = alerts.iter().map(|alert| (alert.clone(), Window::default())).collect();
        let unanswered = BTreeMap::new();
        Self { subject, audit, alerts, secrets, bytes_left: 0, unanswered, fired: Vec::new() }
    }

    pub fn begin_run(&mut self, audit_limit: u64) {
        self.bytes_left = audit_limit;
    }

    pub fn keeps_records(&self) -> bool {
        self.audit.is_some() || tracing::enabled!(target: "wardian", Level::INFO)
    }

    pub fn record(&mut self, event: &Event) -> Result<(), Objection> {
        match event {
            Event::Result { call, .. } => _ = self.unanswered.remove(*call),
            Event::RunEnded { .. } => self.give_up_on_calls()?,
            _ => {}
        }
        self.write(event)?;
        let mut verdict = Ok(());
        for index in 0..self.alerts.len() {
            let (alert, window) = &mut self.alerts[index];
            let weight = event.weight(alert.on);
            if weight == 0 || !window.add(alert, weight, Instant::now()) {
                continue;
            }
            let (text, stops) = (alert.to_string(), alert.stops);
            tracing::warn!(target: "wardian", sandbox = self.subject.sandbox, alert = text, stops);
            self.write(&Event::Alert { alert: &text, action: if stops { "stop" } else { "warn" } })?;
            if !self.fired.contains(&text) {
                self.fired.push(text.clone());
            }
            if stops {
                verdict = Err(Objection::Alert(text));
            }
        }
        if let Event::ToolCall { call, verdict: Verdict::Allowed | Verdict::Approved, .. }
        | Event::Http { call, verdict: Verdict::Allowed | Verdict::Approved, .. } = event
            && verdict.is_ok()
            && self.keeps_records()
        {
            self.unanswered.insert((*call).into(), Instant::now());
        }
        verdict
    }

    fn give_up_on_calls(&mut self) -> Result<(), Objection> {
        std::mem::take(&mut self.unanswered).iter().try_for_each(|(call, started)| {
            let duration_ms = started.elapsed().as_micros() as f64 / 1e3;
            self.write(&Event::Result { call, outcome: EffectOutcome::Unknown.as_str(), duration_ms, bytes: 0 })
        })
    }

    fn write(&mut self, event: &Event) -> Result<(), Objection> {
        if !self.keeps_records() {
            return Ok(());
        }
        let record = Record { time: format!("{:.3}", jiff::Timestamp::now()), subject: &self.subject, event };
        let fields = serde_json::to_vec(&record).map_err(|_| Objection::Unwritable)?;
        let fields = self.secrets.mask_json(fields);
        let fields = String::from_utf8_lossy(&fields);
        tracing::info!(target: "wardian", record = &*fields);
        // How a run ended is recorded even when the log's limit is what ended it.
        if !matches!(event, Event::RunEnded { .. } | Event::Limit { .. } | Event::Result { .. }) && self.audit.is_some()
        {
            self.bytes_left = self.bytes_left.checked_sub(fields.len() as u64).ok_or(Objection::OverLimit)?;
        }
        let written = self.audit.as_ref().map_or(Ok(()), |audit| audit.append(&fields));
        written
            .inspect_err(|error| tracing::error!(target: "wardian", %error, "cannot write the audit log"))
            .map_err(|_| Objection::Unwritable)
    }
}
