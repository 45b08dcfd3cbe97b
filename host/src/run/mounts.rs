//! An operation on a mount: label, check, record, and only then perform.

use wardian_capabilities::HeldLabel;
use wardian_protocol::mount::{Operation, REFUSED, SECRET};
use wardian_protocol::{ByteBuf, CallId, Stream, encode};

use super::driver::{Driver, Purpose};
use crate::audit::{Event, Verdict};
use crate::mount::errno::{HIDDEN, READ_ONLY, as_told};
use crate::{Effect, EffectOutcome, mount};

impl Driver<'_> {
    pub(super) fn use_mount(&mut self, guest_id: CallId, point: &[u8], path: ByteBuf, operation: Operation) {
        let setup = self.setup;
        let brought = setup.sources.of_file(point, &path, &operation);
        if let Operation::ReadEach(paths) = &operation {
            // A log must not show reads that the script never made, nor lack ones that the guest has had.
            // Nor may reading ahead bring a label.
            let is_offered = !self.monitor.keeps_records() && brought.iter().all(|(label, _)| self.labels.has(label));
            let reply = is_offered.then(|| self.mounts.read_each(point, paths)).ok_or(REFUSED);
            return self.answer(guest_id, Ok(encode(&reply).into()));
        }
        let watched = self.partial_files.begin(point, &path, &operation);
        let mut access = match self.mounts.access(point, &path, operation) {
            Ok(access) => access,
            Err(errno) => {
                self.partial_files.finish(watched, false);
                return self.answer(guest_id, Ok(encode(&mount::Reply::Err(errno)).into()));
            }
        };
        // Even a refusal tells which names there are.
        if !self.put_labels(brought, None) || !self.refuse_under_label(point, &mut access) {
            return;
        }
        if access.is_quick_look() && !self.monitor.keeps_records() {
            let reply = access.attempt();
            if !matches!(reply, Err(HIDDEN | SECRET | REFUSED)) {
                return self.answer(guest_id, Ok(encode(&reply).into()));
            }
        }
        let (name, shown) = (access.name(), access.shown_path());
        let (verdict, effect) = (access.verdict(), access.is_effect().then(|| format!("change {shown}")));
        let event = |verdict| Event::Mount { operation: name, path: shown.as_str().into(), verdict };
        if (verdict != Verdict::Allowed || self.mounts.is_news(name, &shown)) && !self.record(&event(verdict)) {
            return;
        }
        let effect =
            effect.filter(|description| self.purpose == Purpose::Script && self.mounts.is_news("", description));
        let effect = effect.map(|description| (self.calls.next_id(), description));
        if effect
            .as_ref()
            .is_some_and(|(id, description)| !self.begin_effect(Effect::new(id.clone(), description, true)))
        {
            return;
        }
        let complete = move |driver: &mut Driver, guest_id, reply: mount::Reply| {
            driver.partial_files.finish(watched, reply.is_ok());
            if let Some((id, _)) = effect {
                driver.finish_effect(&id, if reply.is_ok() { EffectOutcome::Done } else { EffectOutcome::Failed });
            }
            if verdict == Verdict::Allowed && matches!(reply, Err(REFUSED | HIDDEN | SECRET)) {
                driver.record(&Event::Mount { operation: name, path: shown.into(), verdict: Verdict::Denied });
            }
            driver.answer(guest_id, Ok(encode(&reply.map_err(as_told)).into()));
        };
        if access.may_block() {
            let (permit, lost) = (self.calls.permit.clone(), Err(mount::errno::IO));
            let job = permit.spawn(move || access.attempt());
            self.launch(guest_id, async move { job.await.unwrap_or(lost) }, complete);
        } else {
            complete(self, guest_id, access.attempt());
        }
    }

    /// Says whether the run may go on.
    fn refuse_under_label(&mut self, point: &[u8], access: &mut mount::Access) -> bool {
        if access.unless().is_empty() {
            return true;
        }
        let goes_on = self.refresh_labels();
        if let Some(label) = HeldLabel::first_of(self.labels.held(), access.unless()) {
            access.refuse(READ_ONLY);
            // Only a number can go to the guest, so the reason is given beside it.
            let point = String::from_utf8_lossy(point);
            if self.setup.system.stderr && self.mounts.is_news("label", &point) {
                let next = "a label never comes off; write in /tmp, or tell the user";
                let message =
                    format!("wardian: {point} is read-only, since this sandbox has {label}\n  next: {next}\n");
                let _ = self.streams.write(Stream::Stderr, message.as_bytes());
            }
        }
        goes_on
    }
}
