//! Logs in to a remote server: OAuth's authorisation code flow, with the redirect caught on loopback.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use rmcp::transport::auth::{AuthorizationRequest, AuthorizationSession};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use wardian::manifest::Server;
use wardian::{Error, Result};

use super::tokens;
use crate::lines::{Line, read_line};

const PATIENCE: Duration = Duration::from_secs(600);
const PATH: &str = "/callback";
const MAX_LINE: usize = 16 << 10;

/// How to log in to a remote server. The default registers a new client, and asks for what the server suggests.
#[derive(Default, Debug, Clone)]
#[non_exhaustive]
pub struct Login {
    /// A public client that was registered beforehand.
    pub client_id: Option<String>,
    /// The scopes to ask for.
    pub scopes: Vec<String>,
    /// The loopback port for the redirect, or 0 for any.
    pub port: u16,
}

impl Login {
    /// Gives `show` the page that the user must open, waits for them, and keeps the tokens for [`Servers`](crate::Servers).
    pub fn run(self, server: &Server, show: impl FnOnce(&str)) -> Result<()> {
        let file = login_file(server)?;
        crate::runtime()?.block_on(self.flow(server, file, show)).map_err(|why| {
            let why = wardian::text::escape_keeping_letters(&server.mask_text(why.to_string()));
            Error::Config(format!("cannot log in to `{}`: {why}", server.name))
        })
    }

    async fn flow(
        self,
        server: &Server,
        file: PathBuf,
        show: impl FnOnce(&str),
    ) -> std::result::Result<(), Box<dyn std::error::Error>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let mut manager = tokens::manager(server, file).await?;
        manager.set_metadata(manager.resolve_metadata().await?.metadata);
        let mut request = AuthorizationRequest::new(format!("{origin}{PATH}")).with_client_name("Wardian");
        (request.client_id, request.scopes, request.use_initial_scopes) = (self.client_id, self.scopes, true);
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        let page = reqwest::Url::parse(session.get_authorization_url())?;
        let state = page.query_pairs().find(|(key, _)| key == "state").ok_or("the request has no state")?;
        show(page.as_str());

        // Any program here can reach the port, so only a request with the state counts.
        let is_ours = |url: &reqwest::Url| url.path() == PATH && url.query_pairs().any(|pair| pair == state);
        let waiting = tokio::time::timeout(PATIENCE, redirect(&listener, &origin, is_ours));
        let (url, mut browser) = waiting.await.map_err(|_| "nobody logged in within 10 minutes")??;
        let done = match url.query_pairs().find(|(key, _)| key == "error") {
            Some((_, error)) => Err(format!("its authorisation server said {error}").into()),
            None => session.handle_callback_url(url.as_str()).await.map(drop).map_err(Into::into),
        };
        let text = if done.is_ok() { "Wardian is logged in. You can close this page." } else { "The login failed." };
        let head = format!("HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n", text.len());
        let _ = browser.write_all(format!("{head}connection: close\r\n\r\n{text}").as_bytes()).await;
        done
    }
}

/// Forgets a server's tokens, and says whether there were any.
pub fn log_out(server: &Server) -> Result<bool> {
    let file = login_file(server)?;
    match std::fs::remove_file(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).map_err(|error| Error::Io(file.display().to_string(), error)),
    }
}

fn login_file(server: &Server) -> Result<PathBuf> {
    let rule = "only a server with a `url`, and no `Authorization` among its `headers`, takes a login";
    server.login_file().ok_or_else(|| Error::Config(format!("`{}`: {rule}", server.name)))
}

/// Browsers open sockets that they never use, so all are read at once.
async fn redirect(
    listener: &TcpListener,
    origin: &str,
    is_ours: impl Fn(&reqwest::Url) -> bool,
) -> std::io::Result<(reqwest::Url, TcpStream)> {
    let mut requests = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => drop(requests.spawn(read_target(accepted?.0))),
            Some(request) = requests.join_next() => {
                if let Ok(Some((target, socket))) = request
                    && let Some(url) = reqwest::Url::parse(&format!("{origin}{target}")).ok().filter(&is_ours)
                {
                    return Ok((url, socket));
                }
            }
        }
    }
}

async fn read_target(socket: TcpStream) -> Option<(String, TcpStream)> {
    let mut input = BufReader::new(socket);
    let Line::Whole(first) = read_line(&mut input, MAX_LINE).await? else { return None };
    // Closing a socket with unread headers would reset it.
    while !matches!(read_line(&mut input, MAX_LINE).await?, Line::Whole(line) if line.trim_ascii().is_empty()) {}
    Some((String::from_utf8(first).ok()?.strip_prefix("GET ")?.split(' ').next()?.into(), input.into_inner()))
}
