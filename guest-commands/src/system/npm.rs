//! `npm` and `npx`, for a package's scripts and for what is already in `node_modules`.

use guest_kernel::Env;
use guest_toolkit::prelude::*;
use serde_json::Value;

use crate::common::launch;

/// The version that comes with the Node that `node` follows.
const VERSION: &str = "10.8.2";
const CANNOT_INSTALL: &str = "packages cannot be installed in this sandbox; \
    ask the user to provide `node_modules`, or use Node's own modules";

/// Run a script of package.json: `npm test`, `npm start` or `npm run NAME`. Nothing can be installed.
#[derive(Args)]
#[command(
    synopsis = "[OPTION]... run|test|start|stop|restart|exec|prefix|root [NAME] [-- ARGUMENT...]",
    version = "10.8.2"
)]
pub struct Npm {
    /// Do not print each script before it runs.
    #[flag(short = 's', long)]
    silent: bool,
    /// Succeed if there is no such script.
    #[flag(long)]
    if_present: bool,
    /// Skip the `pre` and `post` scripts.
    #[flag(long)]
    ignore_scripts: bool,
    /// Use the package in DIRECTORY.
    #[flag(short = 'C', long, value = "DIRECTORY")]
    prefix: Option<BString>,
    /// Print the version.
    #[flag(short = 'v')]
    version: bool,
    /// These change nothing.
    #[flag(short = 'q', short = 'y', long = "quiet", long = "yes", long = "no", long = "offline", long = "no-color")]
    _accepted: bool,
    /// These belong to `npm install`, which is refused.
    #[flag(
        short = 'g',
        short = 'D',
        long = "global",
        long = "save",
        long = "save-dev",
        long = "no-audit",
        long = "no-fund"
    )]
    _installing: bool,
    #[operands(value = "WORD")]
    words: Vec<BString>,
}

/// Run a command from `node_modules/.bin`. Nothing can be installed.
#[derive(Args)]
#[command(synopsis = "[OPTION]... COMMAND [ARGUMENT]...", options_first = true, version = "10.8.2")]
pub struct Npx {
    /// Run this shell code in place of a command.
    #[flag(short = 'c', long, value = "CODE")]
    call: Option<BString>,
    /// These change nothing.
    #[flag(short = 'q', short = 'y', long = "quiet", long = "yes", long = "no", long = "no-install", long = "offline")]
    _accepted: bool,
    #[operands(value = "COMMAND")]
    words: Vec<BString>,
}

/// `directory` and those above it.
fn ancestors(directory: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(directory), |&it| (it != b"/").then(|| path::dirname(it)))
}

fn with_local_commands(mut env: Env, directory: &[u8]) -> Env {
    let mut search: Vec<_> = ancestors(directory).map(|it| path::join(it, b"node_modules/.bin")).collect();
    search.push(env.get("PATH").unwrap_or(b"/usr/bin").into());
    env.set("PATH", search.join(&b':'));
    env
}

struct Package {
    directory: Vec<u8>,
    manifest: Value,
}

impl Package {
    async fn read(cx: &Context, directory: &[u8]) -> Result<Self> {
        let file = path::join(directory, b"package.json");
        let text = cx.read_file(&file).await.context(format!("could not read {}", file.as_bstr()))?;
        let manifest = serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text));
        Ok(Self { directory: directory.into(), manifest: manifest.context(file.as_bstr())? })
    }

    fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    fn scripts(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.manifest["scripts"].as_object().into_iter().flatten()
    }

    /// `name@version`, as far as the package has them.
    fn label(&self) -> Option<String> {
        Some(format!("{}@{}", self.manifest["name"].as_str()?, self.manifest["version"].as_str()?))
    }

    fn environment(&self, cx: &Context, event: &str, script: &str) -> Env {
        let mut env = with_local_commands(cx.env(), &self.directory);
        env.set("INIT_CWD", &*cx.cwd());
        env.set("npm_lifecycle_event", event);
        env.set("npm_lifecycle_script", script);
        env.set("npm_package_json", path::join(&self.directory, b"package.json"));
        env.set("npm_config_user_agent", format!("npm/{VERSION}"));
        let settings = self.manifest["config"].as_object().into_iter().flatten();
        let fields = ["name", "version"].map(|field| (field.to_owned(), &self.manifest[field]));
        for (name, value) in settings.map(|(name, value)| (format!("config_{name}"), value)).chain(fields) {
            if !value.is_null() {
                env.set(format!("npm_package_{name}"), value.as_str().map_or_else(|| value.to_string(), String::from));
            }
        }
        env
    }
}

impl Command for Npm {
    async fn run(self, cx: &Context) -> Result {
        if self.version {
            writeln!(cx.stdout, "{VERSION}");
            return Ok(());
        }
        let [command, words @ ..] = &self.words[..] else { return Err(Error::usage("no command given")) };
        let cwd = cx.cwd();
        let has_package = |it: &&[u8]| cx.stat(&path::join(it, b"package.json")).is_ok();
        let directory = match &self.prefix {
            Some(prefix) => cx.canonicalize(prefix).context(prefix)?,
            None => ancestors(&cwd).find(has_package).unwrap_or(&cwd).to_vec(),
        };
        let (name, arguments) = match (&*command.to_str_lossy(), words) {
            ("run" | "run-script", [name, arguments @ ..]) => (name.to_string(), arguments),
            ("run" | "run-script", []) => return list(cx, &Package::read(cx, &directory).await?),
            ("test" | "t" | "tst", _) => ("test".into(), words),
            (name @ ("start" | "stop" | "restart"), _) => (name.into(), words),
            ("exec" | "x", _) => return Npx { call: None, _accepted: false, words: words.to_vec() }.run(cx).await,
            ("prefix", _) => return cx.stdout.write_all(&[&directory[..], b"\n"].concat()).await,
            ("root", _) => return cx.stdout.write_all(&path::join(&directory, b"node_modules\n")).await,
            ("install" | "i" | "ci" | "add" | "update", _) => fail!("{CANNOT_INSTALL}"),
            (other, _) => fail!("`npm {other}` is not supported; run, test, start and exec are"),
        };
        let package = Package::read(cx, &directory).await?;
        let has_server = name == "start" && cx.stat(&path::join(&directory, b"server.js")).is_ok();
        let script = match package.script(&name).or(has_server.then_some("node server.js")) {
            Some(script) => script,
            None if self.if_present => return Ok(()),
            None => fail!("Missing script: \"{name}\"\n  `npm run` lists the scripts"),
        };
        let hook = |when| {
            let event = format!("{when}{name}");
            package.script(&event).filter(|_| !self.ignore_scripts).map(|script| (event, script, &[][..]))
        };
        for (event, script, arguments) in
            [hook("pre"), Some((name.clone(), script, arguments)), hook("post")].into_iter().flatten()
        {
            if cx.status() == 0 {
                self.run_script(cx, &package, &event, script, arguments).await?;
            }
        }
        Ok(())
    }
}

impl Npm {
    async fn run_script(
        &self,
        cx: &Context,
        package: &Package,
        event: &str,
        script: &str,
        arguments: &[BString],
    ) -> Result {
        if !self.silent {
            let label = package.label().map(|label| label + " ").unwrap_or_default();
            let shown: String = arguments.iter().map(|argument| format!(" {argument}")).collect();
            writeln!(cx.stdout, "\n> {label}{event}\n> {}{shown}\n", script.trim().replace('\n', "\n> "));
        }
        let child = cx.fork()?;
        child.chdir(&package.directory)?;
        child.set_env(package.environment(cx, event, script));
        let code = if arguments.is_empty() { script.into() } else { format!("{script} \"$@\"") };
        let shell = ["/bin/sh", "-c", &code, "sh"].map(Vec::from);
        launch::run(cx, child, [&shell[..], &launch::command_line(arguments.to_vec())].concat(), "").await
    }
}

fn list(cx: &Context, package: &Package) -> Result {
    let label = package.label().or(package.manifest["name"].as_str().map(String::from)).unwrap_or_default();
    writeln!(cx.stdout, "Scripts available in {label} via `npm run-script`:");
    for (name, script) in package.scripts() {
        writeln!(cx.stdout, "  {name}\n    {}", script.as_str().unwrap_or_default());
    }
    Ok(())
}

impl Command for Npx {
    async fn run(self, cx: &Context) -> Result {
        let cwd = cx.cwd();
        cx.set_env(with_local_commands(cx.env(), &cwd));
        if let Some(code) = self.call {
            return launch::replace(cx, vec![b"/bin/sh".into(), b"-c".into(), code.into()], "").await;
        }
        let [given, arguments @ ..] = &self.words[..] else { return Err(Error::usage("no command given")) };
        let name = given.rfind_byte(b'@').filter(|&at| at > 0).map_or(&given[..], |at| &given[..at]);
        let search = cx.env();
        let mut words = match cx.find_program(name, search.get("PATH").unwrap_or_default()) {
            Ok(program) if !name.starts_with(b"@") => vec![program],
            _ => package_command(cx, &cwd, name)
                .await
                .ok_or_else(|| format!("{} is not in node_modules\n  {CANNOT_INSTALL}", name.as_bstr()))?,
        };
        words.extend(launch::command_line(arguments.to_vec()));
        launch::replace(cx, words, "").await
    }
}

/// The command of the package `name`, or the command `name` of the package that is being worked on.
async fn package_command(cx: &Context, cwd: &[u8], name: &[u8]) -> Option<Vec<Vec<u8>>> {
    let own_name = path::basename(name).to_str().ok()?;
    for above in ancestors(cwd) {
        for (directory, is_named) in
            [(path::join(above, &[b"node_modules/", name].concat()), true), (above.into(), false)]
        {
            let Ok(package) = Package::read(cx, &directory).await else { continue };
            let is_named = is_named || package.manifest["name"].as_str().map(str::as_bytes) == Some(name);
            let commands = &package.manifest["bin"];
            let only = commands.as_object().filter(|all| all.len() == 1).and_then(|all| all.values().next());
            let default = only.unwrap_or(commands).as_str().filter(|_| is_named);
            if let Some(file) = commands[own_name].as_str().or(default) {
                let file = path::join(&directory, file.as_bytes());
                let is_executable = cx.stat(&file).is_ok_and(|found| found.allows(guest_kernel::Access::EXECUTE));
                return Some(if is_executable { vec![file] } else { vec![b"node".into(), file] });
            }
        }
    }
    None
}
