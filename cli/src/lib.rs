//! The `wardian` command. It only translates between a terminal and the library.

mod audit;
mod changes;
mod inspect;
mod mcp;
mod options;
mod repl;
mod report;
mod review;
mod run;
mod session;
mod terminal;
mod token;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{Parser, Subcommand};

/// Wardian itself could not do what was asked.
const CANNOT_START: u8 = 125;

/// The program that carries this command.
struct Carrier {
    engine: wardian::EngineBuilder,
    command: Vec<OsString>,
}

static CARRIER: OnceLock<Carrier> = OnceLock::new();

type Result<T = u8> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs an agent's bash, JavaScript or Python in a WebAssembly sandbox.
#[derive(Parser)]
#[command(name = "wardian", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script
    ///
    /// The exit status is the script's, or: 124 time limit, 137 another limit, 130 interrupted,
    /// 75 waiting for approval, 1 --apply could not apply, 125 wardian could not start.
    Run(run::Run),
    /// Work in a sandbox at a prompt
    Shell(repl::Shell),
    /// Say what a script uses, without running it; status 1 if something is certain to fail
    Check(inspect::Check),
    /// Say in plain words what a manifest allows
    Explain {
        #[arg(value_name = "MANIFEST", required_unless_present = "manifest")]
        file: Option<PathBuf>,
        #[arg(long, value_name = "FILE", conflicts_with = "file")]
        manifest: Option<PathBuf>,
    },
    /// Print a system prompt that describes the sandbox to a model
    Prompt(options::SandboxOptions),
    /// Print the JSON Schema of a manifest
    Schema,
    /// Serve the sandbox to an MCP client, on stdio or HTTP
    Mcp(mcp::Mcp),
    /// Print a starter manifest for the servers of an MCP client; each is started once, to list its tools
    Init(mcp::Init),
    /// Work with stored sandboxes
    Session(session::Session),
    /// Run again what `run --record` wrote, without its tools, mounts or network
    Replay {
        file: PathBuf,
        #[command(flatten)]
        engine: options::EngineOptions,
    },
    /// Check or read an audit log
    #[command(subcommand)]
    Audit(audit::Audit),
    /// Make, narrow and inspect signed grants
    #[command(subcommand)]
    Token(token::Token),
    /// Compile the guest into the cache, so that later starts are quick
    Precompile {
        /// Compile it for any recent CPU into this directory; `wardian` looks for it beside itself
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
        /// Compress the files in DIR; each is unpacked into the cache at its first use
        #[arg(long, requires = "into")]
        packed: bool,
    },
    /// What `--jail` starts
    #[command(hide = true)]
    JailWorker,
}

/// Runs the command, once in a process, and gives its exit status. `args` starts with the program's name.
///
/// `command` starts this program again, for `--jail`: an absolute path, and any arguments that come before ours.
pub fn main_with(
    args: impl IntoIterator<Item = OsString>,
    engine: wardian::EngineBuilder,
    command: Vec<OsString>,
) -> u8 {
    CARRIER.get_or_init(|| Carrier { engine, command });
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { CANNOT_START } else { 0 };
        }
    };
    let status = match cli.command {
        Command::Run(run) => run.execute(),
        Command::Shell(shell) => shell.execute(),
        Command::Check(check) => check.execute(),
        Command::Explain { file, manifest } => inspect::explain(&file.or(manifest).unwrap_or_default()),
        Command::Prompt(options) => inspect::prompt(&options),
        Command::Schema => terminal::print(wardian::Manifest::SCHEMA),
        Command::Mcp(mcp) => mcp.execute(),
        Command::Init(init) => init.execute(),
        Command::Session(session) => session.execute(),
        Command::Replay { file, engine } => run::replay(&file, engine),
        Command::Audit(audit) => audit.execute(),
        Command::Token(token) => token.execute(),
        Command::Precompile { into, packed } => inspect::precompile(into.as_deref(), packed),
        Command::JailWorker => wardian::serve_jail(),
    };
    status.unwrap_or_else(|error| {
        terminal::note(format_args!("wardian: {error}\n"));
        CANNOT_START
    })
}
