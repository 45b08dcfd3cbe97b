//! Does what the program asks.

use guest_kernel::protocol::Call;
use guest_kernel::{Disposition, Errno, Process, Result, Signal};
use serde_bytes::Bytes;

use super::{Node, Reply, complain, files, reply};
use crate::messages::{PIECE, Request, SystemRequest};
use crate::state;

/// The work that the program does between two pauses.
const PAUSE_COST: u32 = 5000;

impl Node {
    pub(super) async fn perform(&mut self, process: &Process, request: Request<'_>) -> Result<Reply> {
        match request {
            Request::Job => reply(self.job.take().ok_or(Errno::Invalid)?),
            Request::Pause => reply(_ = process.spend(PAUSE_COST)),
            Request::Complain(message) => reply(complain(process, message)),
            Request::Scanned(json) => reply(self.scanned = Some(json.into())),
            Request::HoldState(holds) => reply(self.holds_state = holds),
            Request::ReadState => {
                self.state_version = state::version();
                reply(Bytes::new(&state::get()))
            }
            Request::SaveState(_) if self.state_version != state::version() => reply(false),
            Request::SaveState(json) => {
                let mut copy = Vec::new();
                copy.try_reserve_exact(json.len()).map_err(|_| Errno::OutOfMemory)?;
                copy.extend_from_slice(json);
                state::set(copy);
                reply(true)
            }
            Request::Monotonic => reply(process.monotonic()),
            Request::Random(length) => {
                let mut bytes = vec![0; PIECE.min(length as usize)];
                process.fill_random(&mut bytes);
                process.spend(bytes.len() as u32 / 16);
                reply(Bytes::new(&bytes))
            }
            // The rest have effects.
            _ if self.rescue.is_some() => Err(Errno::Killed),
            Request::System(request) => system(process, request),
            Request::File(request) => self.use_files(process, request),
            Request::Child(request) => self.use_children(process, request),
            Request::Read { descriptor, max, position } => {
                reply(Bytes::new(&files::read(&process.file(descriptor)?, max as usize, position).await?))
            }
            Request::Write { descriptor, data, position } => {
                reply(files::write(&process.file(descriptor)?, data, position).await?)
            }
            Request::Gather(gathering) => reply(self.children.gather(process, gathering)?.await),
            Request::Start(ticket, operation) => reply(self.start(process, ticket, operation)?),
            Request::Cancel(subject) => reply(self.operations.cancel(subject)),
            Request::Wait { until, start } => {
                start.map_or(Ok(()), |(ticket, operation)| self.start(process, ticket, operation))?;
                reply(self.operations.wait(process, until).await)
            }
            Request::Exit(_) | Request::OutOfMemory => Err(Errno::Invalid),
        }
    }
}

fn system(process: &Process, request: SystemRequest) -> Result<Reply> {
    match request {
        SystemRequest::Identity => reply((process.pid(), process.parent_pid(), process.quotas().memory)),
        SystemRequest::Environment => {
            reply(Vec::from_iter(process.env().iter().map(|(name, value)| (Bytes::new(name), Bytes::new(value)))))
        }
        SystemRequest::Cwd => reply(Bytes::new(&process.cwd())),
        SystemRequest::Chdir(path) => reply(process.chdir(path)?),
        SystemRequest::Umask(mask) => {
            let old = process.umask();
            process.set_umask(mask.unwrap_or(old));
            reply(old)
        }
        SystemRequest::Kill(pid, b"0") => reply(process.find_process(pid).map(drop)?),
        SystemRequest::Kill(pid, name) => {
            reply(process.find_process(pid)?.signal(Signal::parse(name).ok_or(Errno::Invalid)?))
        }
        SystemRequest::Catch(name, catches) => {
            let disposition = if catches { Disposition::Catch } else { Disposition::Default };
            reply(Signal::parse(name).into_iter().for_each(|signal| process.set_disposition(signal, disposition)))
        }
        SystemRequest::HasTools => reply(process.has_tools()),
        SystemRequest::Catalog(query) => reply(process.call_host_now(Call::Catalog(query))),
    }
}
