//! The `node` command.

use guest_kernel::{Process, path};
use guest_wasi::Start;

use crate::{Format, Script, server};

pub const VERSION: &str = "v20.20.2";

const USAGE: &str = "\
Usage: node [OPTION...] [FILE | -e CODE | -] [ARG...]
Run JavaScript or TypeScript: CommonJS, an ES module, or a body with top-level await and return.

  -e, --eval CODE       run CODE
  -p, --print CODE      run CODE and print its value
  -c, --check           only check the syntax
  -r, --require MODULE  load MODULE first
      --env-file FILE   add the variables in FILE to the environment
      --input-type TYPE module or commonjs
      --test [PATH...]  run the test files in PATH, which may be a glob, all in one process
      --test-reporter tap|spec|dot|junit, --test-reporter-destination FILE
      --test-name-pattern REGEX, --test-skip-pattern REGEX, --test-only, --test-timeout MS
  -v, --version         print the version of Node that is followed
";

/// Options that tune V8 or switch on what is always on here.
const HARMLESS: &str = "--no-warnings --no-deprecation --disable-warning= --trace- --max-old-space-size --stack-size \
    --enable-source-maps --harmony --unhandled-rejections=strict --test-concurrency= --experimental-strip-types \
    --experimental-transform-types --experimental-sqlite --experimental-modules --experimental-json-modules \
    --experimental-detect-module --experimental-require-module --experimental-fetch --experimental-global- \
    --experimental-import-meta-resolve --experimental-specifier-resolution --experimental-top-level-await \
    --experimental-vm-modules";

/// Ends the command early: a status, and text for standard output if that is 0, else standard error.
struct Stop(u8, String);

#[derive(Default)]
struct Options {
    code: Option<Vec<u8>>,
    format: Format,
    runs_tests: bool,
    preloads: Vec<String>,
    test_options: Vec<(String, String)>,
    env_files: Vec<Vec<u8>>,
    operands: Vec<Vec<u8>>,
}

pub async fn main(process: Process, start: Start) -> u8 {
    match read_script(&process).await {
        Ok(script) => server::run(process, start, script).await,
        Err(Stop(status, text)) => {
            if let Ok(file) = process.file(if status == 0 { 1 } else { 2 }) {
                let _ = file.write_all(text.as_bytes()).await;
            }
            status
        }
    }
}

fn parse(args: &[Vec<u8>]) -> Result<Options, Stop> {
    let mut options = Options::default();
    let mut args = args.iter().skip(1).peekable();
    while let Some(arg) = args.next_if(|arg| arg.len() > 1 && arg.starts_with(b"-")) {
        let arg = String::from_utf8_lossy(arg);
        let (name, attached) = arg.split_once('=').map_or((&*arg, None), |(name, value)| (name, Some(value)));
        let is_option_next = args.peek().is_none_or(|next| matches!(&next[..], b"-e" | b"--eval"));
        let mut value = || {
            let value = attached.map(Vec::from).or_else(|| args.next().cloned());
            value.ok_or_else(|| Stop(9, format!("node: {name} requires an argument\n")))
        };
        match name {
            "--" => break,
            "-e" | "--eval" => options.code = Some(value()?),
            "-p" | "--print" if is_option_next && attached.is_none() => options.format = Format::Print,
            "-p" | "--print" | "-pe" => (options.code, options.format) = (Some(value()?), Format::Print),
            "-c" | "--check" => options.format = Format::CheckOnly,
            "-r" | "--require" => options.preloads.push(String::from_utf8_lossy(&value()?).into()),
            "--env-file" => options.env_files.push(value()?),
            "--input-type" if value()?.starts_with(b"module") => options.format = Format::Module,
            "--input-type" => {}
            "--test" => options.runs_tests = true,
            "--test-only" => options.test_options.push((name.into(), String::new())),
            "--test-reporter"
            | "--test-reporter-destination"
            | "--test-name-pattern"
            | "--test-skip-pattern"
            | "--test-timeout" => options.test_options.push((name.into(), String::from_utf8_lossy(&value()?).into())),
            "-v" | "--version" => return Err(Stop(0, format!("{VERSION}\n"))),
            "-h" | "--help" => return Err(Stop(0, USAGE.into())),
            _ if HARMLESS.split(' ').any(|prefix| arg.starts_with(prefix)) => {}
            _ => return Err(Stop(9, format!("node: bad option: {arg}\n`node --help` lists the options here\n"))),
        }
    }
    options.operands = args.cloned().collect();
    Ok(options)
}

async fn read_script(process: &Process) -> Result<Script, Stop> {
    let Options { code, mut format, runs_tests, preloads, test_options, env_files, mut operands } =
        parse(&process.args())?;
    let code =
        if runs_tests { Some(b"await require('node:test').runFiles(process.argv.slice(1))".to_vec()) } else { code };
    for file in env_files {
        add_variables(process, &file).await?;
    }
    let (file, source) = match (code, operands.first_mut().filter(|first| *first != b"-")) {
        (Some(code), _) => (path::join(&process.cwd(), b"[eval]"), code),
        (None, None) => (path::join(&process.cwd(), b"[stdin]"), read(process, b"/dev/stdin", 1).await?),
        (None, Some(operand)) => {
            *operand = path::normalize(&process.cwd(), operand);
            let file = find_file(process, operand)?;
            if format == Format::Detect {
                format = Format::of_file(&file);
            }
            let source = read(process, &file, 1).await?;
            (file, source)
        }
    };
    Ok(Script { format, args: operands, preloads, test_options, ..Script::new(&file, source) })
}

fn find_file(process: &Process, name: &[u8]) -> Result<Vec<u8>, Stop> {
    let main = main_of_package(process, name).unwrap_or_else(|| b"/index.js".into());
    let candidates = [&b""[..], b".js", b".ts", &main, b"/index.ts"].map(|suffix| [name, suffix].concat());
    let found = candidates.into_iter().find(|file| process.stat(file).is_ok_and(|found| !found.is_dir()));
    let missing = || Stop(1, format!("Error: Cannot find module '{}'\n", String::from_utf8_lossy(name)));
    found.map(|file| process.canonicalize(&file).unwrap_or(file)).ok_or_else(missing)
}

/// The package's `main`, after a slash.
fn main_of_package(process: &Process, directory: &[u8]) -> Option<Vec<u8>> {
    let mut json = Vec::new();
    process.open(&path::join(directory, b"package.json")).ok()?.read_now(&mut json, 1 << 20).ok()?;
    Some(format!("/{}", serde_json::from_slice::<serde_json::Value>(&json).ok()?.get("main")?.as_str()?).into())
}

async fn read(process: &Process, file: &[u8], status: u8) -> Result<Vec<u8>, Stop> {
    let failed = |errno| Stop(status, format!("node: {}: {errno}\n", String::from_utf8_lossy(file)));
    process.read_file(file).await.map_err(failed)
}

async fn add_variables(process: &Process, file: &[u8]) -> Result<(), Stop> {
    let (inherited, mut env) = (process.env(), process.env());
    for line in String::from_utf8_lossy(&read(process, file, 9).await?).lines().map(str::trim) {
        let Some((name, value)) = line.strip_prefix("export ").unwrap_or(line).split_once('=') else { continue };
        let (name, value) = (name.trim(), value.trim());
        let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
        if !name.starts_with('#') && inherited.get(name).is_none() {
            env.set(name, quoted.unwrap_or_else(|| value.split('#').next().unwrap_or_default().trim()));
        }
    }
    process.set_env(env);
    Ok(())
}
