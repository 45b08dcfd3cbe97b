//! Serves a session's own files. That is no effect, and brings no label: the sandbox has had them all before.

use wardian_protocol::blob::Request;
use wardian_protocol::{CallId, RefusalKind};

use super::driver::Driver;
use super::ending::Reason;
use crate::{Error, lock};

impl Driver<'_> {
    /// Also while the run is being stopped, since the guest can do nothing until it has the answer.
    pub(super) fn serve_blob(&mut self, guest_id: CallId, request: Request) {
        if matches!(self.stop, Some(Reason::Files(_))) {
            return self.refuse(guest_id, RefusalKind::Failed, String::new());
        }
        let is_question = request == Request::AreWanted;
        let error = match self.state.blobs.serve(request, &self.setup.limits) {
            Ok(answer) => {
                // Reading its own files must not keep a run from being saved while it waits.
                lock(&self.state.link).journal.exempt(answer.len(), self.setup.limits.memory);
                return self.answer(guest_id, Ok(answer.into()));
            }
            Err(error) => error,
        };
        self.refuse(guest_id, RefusalKind::Failed, String::new());
        if !is_question {
            // The reason may name the host's files and servers.
            tracing::error!(target: "wardian", %error, "a session's files cannot be served");
            let why = if let Error::Stored(why) = error { why } else { "its store cannot be reached".into() };
            self.halt(Reason::Files(why.clone()));
            self.stop = Some(Reason::Files(why));
        }
    }
}
