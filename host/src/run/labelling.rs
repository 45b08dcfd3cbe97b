//! Puts labels on, and learns of those that forks and copies have put on.

use wardian_capabilities::{HeldLabel, LedgerError, Reach};

use super::driver::Driver;
use crate::Stop;
use crate::audit::Event;
use crate::labels::Brought;
use crate::tools::catalog::dotted;

const MAX_NAMED: usize = 12;

impl Driver<'_> {
    /// Comes before any decision that a label bears on. Says whether the run may go on.
    pub(super) fn refresh_labels(&mut self) -> bool {
        let refreshed = self.labels.refresh(&self.setup.sources.names, &**self.policy.ledger());
        self.settle_labels(refreshed)
    }

    /// Comes before the effect that brings the data. Says whether that may happen.
    pub(super) fn put_labels<'b>(
        &mut self,
        brought: impl IntoIterator<Item = Brought<'b>>,
        call: Option<&str>,
    ) -> bool {
        brought.into_iter().all(|(label, source)| {
            if self.labels.has(label) {
                return true;
            }
            let held = HeldLabel::new(label, Some(source.into()), call.map(String::from));
            let charged = self.labels.put_on(held, &**self.policy.ledger());
            self.settle_labels(charged.map(drop)) && self.record(&Event::Label { label, source: Some(source), call })
        })
    }

    fn settle_labels(&mut self, result: Result<(), LedgerError>) -> bool {
        if let Err(error) = result {
            tracing::error!(target: "wardian", %error, "the ledger of labels cannot be reached");
            self.halt(Stop::Unrecorded);
        }
        self.monitor.subject.show_labels(self.labels.held());
        self.stop.is_none()
    }

    /// The lines of a denial that say which tools are left.
    pub(super) fn still_allowed(&self) -> String {
        let tools = self.setup.tools.current();
        let line = |title: &str, reach| {
            let found = tools.registered().filter(|tool| self.policy.reach(&tool.name, self.labels.held()) == reach);
            let mut names = Vec::from_iter(found.take(MAX_NAMED + 1).map(|tool| dotted(&tool.name)));
            names.iter_mut().skip(MAX_NAMED).for_each(|last| *last = "and more".into());
            (!names.is_empty()).then(|| format!("\n  {title}: {}", names.join(", ")))
        };
        let unasked =
            line("still allowed", Reach::Unasked).unwrap_or_else(|| "\n  still allowed: no tool unasked".into());
        unasked + &line("with approval", Reach::WithApproval).unwrap_or_default()
    }
}
