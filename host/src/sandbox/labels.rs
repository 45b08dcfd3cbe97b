//! A sandbox's labels, from outside.

use super::Sandbox;
use super::snapshot::ledger_failed;
use crate::audit::Event;
use crate::labels::Labels;
use crate::{Error, HeldLabel, Result};

impl Sandbox {
    /// The labels that it has, in the order in which it got them.
    pub fn labels(&mut self) -> Result<&[HeldLabel]> {
        self.labels.refresh(&self.setup.sources.names, &**self.policy.ledger()).map_err(ledger_failed)?;
        self.monitor.subject.show_labels(self.labels.held());
        Ok(self.labels.held())
    }

    /// Puts on a label, for data that the embedder has put in the prompt or written into the sandbox. Do that first.
    pub fn add_label(&mut self, name: &str) -> Result<()> {
        const SOURCE: &str = "the embedder";
        self.setup.sources.require_known([&name.into()])?;
        let label = HeldLabel::new(name, Some(SOURCE.into()), None);
        if self.labels.put_on(label, &**self.policy.ledger()).map_err(ledger_failed)? {
            self.monitor.subject.show_labels(self.labels.held());
            self.monitor.begin_run(self.setup.limits.audit);
            let recorded = self.monitor.record(&Event::Label { label: name, source: Some(SOURCE), call: None });
            recorded.map_err(|_| Error::Stored("the label is on, but the audit log cannot be written".into()))?;
        }
        Ok(())
    }

    /// From now on it shares labels only with sandboxes of this [scope](crate::SandboxBuilder::label_scope). It keeps
    /// those that it has. This is for a fork that serves another conversation.
    pub fn move_to_label_scope(&mut self, scope: impl Into<String>) -> Result<()> {
        self.labels()?;
        let earlier = self.labels.clone();
        self.take_on_labels(Labels::new(Some(scope.into())), earlier)
    }

    /// Goes on with the labels of both, in its own ledger.
    pub(super) fn take_on_labels(&mut self, mut own: Labels, earlier: Labels) -> Result<()> {
        own.inherit(earlier, &**self.policy.ledger()).map_err(ledger_failed)?;
        self.labels = own;
        self.monitor.subject.labels.clear();
        self.monitor.subject.show_labels(self.labels.held());
        Ok(())
    }
}
