//! Does a job with each of a hundred npm packages, in Node and in the sandbox, and compares what the two print.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Output};

use crate::Result;
use crate::chores::{finish, workspace};
use crate::python::target_directory;

const PERCENT_TO_PASS: usize = 97;

/// Answers with the request's first line and the length of its body, or with 404 for `/missing`.
fn echo(mut stream: &TcpStream) -> Result {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let received = std::io::copy(&mut reader.take(length.unwrap_or(0)), &mut std::io::sink())?;
    let status = if head.starts_with("GET /missing") { "404 Not Found" } else { "200 OK" };
    let body = format!("[{:?}, {received}]", head.lines().next().unwrap_or_default());
    let headers = format!("Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    Ok(write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}")?)
}

/// Installs only if the lock file has changed.
fn install(directory: &Path) -> Result {
    let (source, lock) = (workspace().join("tests/npm"), "package-lock.json");
    let is_current = std::fs::read(directory.join(lock)).ok() == Some(std::fs::read(source.join(lock))?);
    std::fs::create_dir_all(directory)?;
    for name in [".npmrc", "jobs.mjs", "package.json", lock] {
        std::fs::copy(source.join(name), directory.join(name))?;
    }
    if is_current && directory.join("node_modules/.package-lock.json").exists() {
        return Ok(());
    }
    finish(Command::new("npm").args(["ci", "--no-audit", "--no-fund"]).current_dir(directory))
}

fn in_node(packages: &Path, url: &str, name: Option<&str>) -> Result<Output> {
    let (scratch, mut command) = (tempfile::tempdir()?, Command::new("node"));
    command.arg(packages.join("jobs.mjs")).args(name).current_dir(scratch.path());
    let output = command.envs([("ECHO_URL", url), ("TZ", "UTC"), ("LANG", "C.UTF-8")]).output()?;
    if output.status.success() { Ok(output) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn in_sandbox(packages: &Path, url: &str, name: &str) -> Result<Output> {
    let manifest = packages.join("wardian.toml");
    std::fs::write(&manifest, format!("[[net]]\nurl = \"{url}/\"\nmethods = [\"GET\", \"POST\", \"PUT\"]\n"))?;
    let script = format!("mkdir job; cd job; ECHO_URL={url} node /workspace/packages/jobs.mjs {name}");
    let mut command = Command::new(target_directory()?.join("release/wardian"));
    command.args(["run", "--timeout", "2min", "-c", &script, "--manifest"]).arg(manifest);
    Ok(command.arg("--mount").arg(format!("{}:/workspace/packages:ro", packages.display())).output()?)
}

pub fn test(names: &[String]) -> Result {
    let packages = target_directory()?.join("npm-packages");
    install(&packages)?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(echo(&stream))));
    let listed = String::from_utf8(in_node(&packages, &url, None)?.stdout)?;
    let names: Vec<_> =
        if names.is_empty() { listed.lines().collect() } else { names.iter().map(|it| &**it).collect() };
    let mut passed = 0;
    for name in &names {
        let (expected, got) = (in_node(&packages, &url, Some(name))?, in_sandbox(&packages, &url, name)?);
        if got.status.success() && got.stdout == expected.stdout {
            passed += 1;
            continue;
        }
        let [expected, stdout, stderr] =
            [&expected.stdout, &got.stdout, &got.stderr].map(|it| String::from_utf8_lossy(it));
        println!("=== {name}\nNode printed:\n{expected:.600}\nThe sandbox printed:\n{stdout:.600}{stderr:.900}");
    }
    println!("{passed} of {} packages gave Node's output", names.len());
    if passed * 100 >= names.len() * PERCENT_TO_PASS { Ok(()) } else { Err("too few packages passed".into()) }
}
