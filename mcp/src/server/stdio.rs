//! Serves one client on standard input and output. rmcp's own transport answers nothing to a line that is not JSON.

use std::io;
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use tokio::io::{AsyncWriteExt, BufReader, Stdout};
use tokio::sync::{Mutex, mpsc};
use wardian::capabilities::units::show_size;
use wardian::{Error, Result};

use super::handler::Handler;
use super::requests::{Batch, Reply, Requests};
use super::{Shared, batch};
use crate::lines::{Line, read_line};
use crate::lock;

pub(super) async fn serve(shared: Arc<Shared>) -> Result<()> {
    let (sender, messages) = mpsc::channel(1);
    let stdio = Stdio {
        messages: Arc::new(Mutex::new(messages)),
        output: Arc::new(Mutex::new(tokio::io::stdout())),
        requests: Arc::default(),
    };
    tokio::spawn(read_messages(shared.options.max_message, sender, stdio.clone()));
    let handler = Handler::new(shared);
    handler.connect().map_err(|refusal| Error::Config(refusal.0))?;
    loop {
        match handler.clone().serve(stdio.clone()).await {
            Ok(service) => return service.waiting().await.map(drop).map_err(|error| Error::Engine(error.to_string())),
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::TransportError { .. }) => {
                return Ok(());
            }
            // A bad first message is no reason to refuse a good one.
            Err(_) => {}
        }
    }
}

#[derive(Clone)]
struct Stdio {
    messages: Arc<Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>,
    output: Arc<Mutex<Stdout>>,
    requests: Arc<std::sync::Mutex<Requests>>,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let reply = lock(&self.requests).send(message);
        self.write(reply)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stdio {
    fn write(&self, reply: Option<Reply>) -> impl Future<Output = io::Result<()>> + Send + use<> {
        let output = self.output.clone();
        let write = async move |reply: Reply| {
            let mut line = serde_json::to_vec(&reply)?;
            line.push(b'\n');
            let mut output = output.lock().await;
            output.write_all(&line).await?;
            output.flush().await
        };
        // In a task, since rmcp may drop this future, and half a line would spoil the next.
        let written = reply.map(|reply| tokio::spawn(async move { write(reply).await }));
        async {
            match written {
                Some(written) => written.await?,
                None => Ok(()),
            }
        }
    }

    /// The messages in a line, if it is a batch and the client's revision has those.
    fn batch(&self, line: &[u8]) -> Option<Vec<hyper::body::Bytes>> {
        lock(&self.requests).takes_batches.then(|| batch::split(line))?
    }
}

async fn read_messages(limit: usize, messages: mpsc::Sender<ClientJsonRpcMessage>, stdio: Stdio) -> Option<()> {
    let mut input = BufReader::with_capacity(64 << 10, tokio::io::stdin());
    loop {
        let line = read_line(&mut input, limit).await?;
        let (Line::Whole(bytes) | Line::TooLong(bytes)) = &line;
        let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii();
        let (parsed, batch) = match line {
            Line::Whole(_) if bytes.is_empty() => continue,
            Line::Whole(_) if let Some(all) = stdio.batch(bytes) => {
                (all.iter().map(|one| parse(one)).collect(), Some(Batch::default()))
            }
            Line::Whole(_) => (vec![parse(bytes)], None),
            Line::TooLong(_) => {
                let message = format!("a message has at most {}", show_size(limit as u64));
                (vec![Err(refusal(ErrorData::invalid_request(message, None), id_of(bytes)))], None)
            }
        };
        for message in parsed {
            let (message, reply) = match message {
                Ok(message) => lock(&stdio.requests).receive(message, batch.clone()),
                Err(refusal) => (None, Reply::of(Some(*refusal), batch.clone())),
            };
            stdio.write(reply).await.ok()?;
            if let Some(message) = message {
                messages.send(message).await.ok()?;
            }
        }
        stdio.write(Reply::of(None, batch)).await.ok()?;
    }
}

fn refusal(error: ErrorData, id: Option<RequestId>) -> Box<ServerJsonRpcMessage> {
    ServerJsonRpcMessage::error(error, id).into()
}

pub(super) fn parse(line: &[u8]) -> std::result::Result<ClientJsonRpcMessage, Box<ServerJsonRpcMessage>> {
    serde_json::from_slice(line).map_err(|error| match serde_json::from_slice::<serde_json::Value>(line) {
        Ok(_) => refusal(ErrorData::invalid_request(format!("Invalid request: {error}"), None), id_of(line)),
        Err(error) => refusal(ErrorData::parse_error(format!("Parse error: {error}"), None), None),
    })
}

/// The id of a message that may be cut short, so that its sender is not left waiting.
fn id_of(json: &[u8]) -> Option<RequestId> {
    struct Finder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> std::result::Result<(), A::Error> {
            while fields.next_key::<String>()?.is_some_and(|key| key != "id") {
                fields.next_value::<IgnoredAny>()?;
            }
            *self.0 = RequestId::deserialize(fields.next_value::<serde_json::Value>()?).ok();
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(json).deserialize_map(Finder(&mut id));
    id
}
