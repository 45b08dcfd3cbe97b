//! `wardian mcp` and `wardian init`.

use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use wardian::capabilities::units::{parse_duration, parse_size};
use wardian_mcp::{Http, Login, Options, Server, log_out};

use crate::Result;
use crate::options::{SandboxOptions, StoreOption};
use crate::terminal::{in_file, note, print};

const TOKEN_VARIABLE: &str = "WARDIAN_MCP_TOKEN";
const MAX_CONFIG: u64 = 64 << 20;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Mcp {
    #[command(subcommand)]
    account: Option<Account>,
    #[command(flatten)]
    options: SandboxOptions,
    /// Serve this stored sandbox to every client, and start it if there is none
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    #[command(flatten)]
    store: StoreOption,
    /// Serve HTTP instead of stdio; a bare port is on loopback. The bearer token is $WARDIAN_MCP_TOKEN, or is made and printed
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8765", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Accept requests from this web origin too
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// The most sessions and handles at one time [default: 64]
    #[arg(long, value_name = "N", requires = "http", value_parser = clap::value_parser!(u32).range(1..=4096))]
    max_sandboxes: Option<u32>,
    /// Drop a session or handle that is unused for this long [default: 30m]
    #[arg(long, value_name = "TIME", requires = "http", value_parser = parse_duration)]
    idle: Option<Duration>,
    /// The largest message from a client [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    max_message: Option<usize>,
    /// The most output in one result; the whole is kept in a file [default: 16KiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    output_budget: Option<usize>,
    /// How long a request waits for `wardian session approve` before it says so [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    approval_wait: Option<Duration>,
}

#[derive(Subcommand)]
enum Account {
    /// Log in to one of a manifest's remote servers, with OAuth
    Login {
        #[command(flatten)]
        remote: Remote,
        /// A public client that you have registered [default: register one]
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// Ask for this scope [default: those that the server suggests]
        #[arg(long, value_name = "SCOPE")]
        scope: Vec<String>,
        /// The port in the redirect to http://127.0.0.1:PORT/callback [default: any]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Forget a remote server's tokens
    Logout(Remote),
}

#[derive(Args)]
struct Remote {
    /// The server's name in the manifest
    name: String,
    /// The manifest that names it
    #[arg(long, value_name = "FILE", default_value = "wardian.toml")]
    manifest: PathBuf,
}

impl Remote {
    fn server(&self) -> Result<wardian::manifest::Server> {
        let manifest = wardian::Manifest::load(&self.manifest)?;
        let server = manifest.servers().iter().find(|server| server.name == self.name).cloned();
        in_file(&self.manifest, server.ok_or_else(|| format!("there is no [mcp.{}]", self.name)))
    }
}

impl Account {
    fn execute(self) -> Result {
        match self {
            Self::Login { remote, client_id, scope, port } => {
                let mut login = Login::default();
                (login.client_id, login.scopes, login.port) = (client_id, scope, port.unwrap_or(0));
                login.run(&remote.server()?, |page| log(&format!("to log in, open {page}")))?;
                log("logged in");
            }
            Self::Logout(remote) => {
                log(if log_out(&remote.server()?)? { "logged out" } else { "nobody was logged in" })
            }
        }
        Ok(0)
    }
}

fn parse_bytes(text: &str) -> std::result::Result<usize, String> {
    parse_size(text).map(|size| size.try_into().unwrap_or(usize::MAX))
}

fn parse_address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let on_loopback = text.trim_start_matches(':').parse().ok().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    let named = || text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
    on_loopback.or_else(named).ok_or("expected PORT or HOST:PORT, such as 8765 or 127.0.0.1:8765")
}

fn log(line: &str) {
    note(format_args!("wardian: {line}\n"));
}

impl Mcp {
    pub fn execute(self) -> Result {
        if let Some(account) = self.account {
            return account.execute();
        }
        let mut options = Options::default();
        options.max_sandboxes = self.http.map_or(1, |_| self.max_sandboxes.unwrap_or(options.max_sandboxes));
        options.idle = self.idle.unwrap_or(options.idle);
        options.max_message = self.max_message.unwrap_or(options.max_message);
        options.output_budget = self.output_budget.unwrap_or(options.output_budget);
        options.approval_wait = self.approval_wait.unwrap_or(options.approval_wait);
        options.session = self.session.clone();
        options.review_options = self.options.for_review();
        options.store = self.store.store.clone();
        let builder = self.options.builder_for(options.max_sandboxes, Some(&self.store), log)?;
        let server = Server::new(builder).options(|all| *all = options).log(log);
        match self.http {
            Some(address) => self.serve_http(server, address)?,
            None => server.serve_stdio()?,
        }
        Ok(0)
    }

    fn serve_http(&self, server: Server, address: SocketAddr) -> Result<()> {
        let given = std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().trim().to_owned());
        let http = given.as_ref().map_or_else(Http::with_new_token, Http::with_token);
        let http = http.map_err(|error| format!("{TOKEN_VARIABLE}: {error}"))?;
        let http = self.allow_origin.iter().try_fold(http, |http, origin| http.allow_origin(origin))?;
        let listener = TcpListener::bind(address).map_err(|error| format!("cannot listen on {address}: {error}"))?;
        let mut lines = vec![format!("serving MCP at http://{}/mcp", listener.local_addr()?)];
        lines.extend(given.is_none().then(|| format!("clients must send `Authorization: Bearer {}`", http.token())));
        if !address.ip().is_loopback() {
            lines
                .push("other machines can reach this address, and nothing is encrypted; put TLS in front of it".into());
        }
        Ok(server.serve_http(listener, http, || lines.iter().for_each(|line| log(line)))?)
    }
}

#[derive(Args)]
pub struct Init {
    /// An MCP client's configuration, with `mcpServers`
    #[arg(long, value_name = "CONFIG.json")]
    from: PathBuf,
}

impl Init {
    pub fn execute(self) -> Result {
        let mut config = Vec::new();
        let read = std::fs::File::open(&self.from).and_then(|file| file.take(MAX_CONFIG + 1).read_to_end(&mut config));
        if in_file(&self.from, read)? as u64 > MAX_CONFIG {
            return in_file(&self.from, Err("a configuration has at most 64MiB"));
        }
        let imported = in_file(&self.from, wardian_mcp::import(&config, ".".as_ref()))?;
        imported.notes.iter().for_each(|line| log(line));
        print(imported.manifest)
    }
}
