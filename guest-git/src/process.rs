//! Hooks, editors and other commands that git starts.

use std::fs::File;
use std::io::{Read, Seek, Write};

use crate::prelude::*;
use crate::sys::{Child, Destination, Open};

fn is_executable(path: &str) -> bool {
    sys::stat(path, true).is_ok_and(|stat| stat.is_file() && stat.mode & 0o100 != 0)
}

pub fn find_program(name: &str) -> Option<String> {
    env::get("PATH")?.split(':').map(|directory| path::join(directory, name)).find(|path| is_executable(path))
}

/// A nameless file. Unlike a pipe, it cannot fill while both sides wait.
fn temporary(data: &[u8]) -> Result<File> {
    let path = format!("/tmp/git-{}", sys::process_id());
    let mut file = sys::open(&path, Open::New, 0o600).context("unable to create", &path)?;
    sys::remove_file(&path).and_then(|()| file.write_all(data)).and_then(|()| file.rewind()).context("write", &path)?;
    Ok(file)
}

fn run(line: &str, args: &[&str], directory: Option<&str>, input: Option<&[u8]>, output: Destination) -> Result<u8> {
    output::flush();
    let script = if args.is_empty() { line.into() } else { format!("{line} \"$@\"") };
    let args: Vec<_> = ["sh", "-c", &script, line].iter().chain(args).map(|arg| arg.to_string()).collect();
    let input = input.map(temporary).transpose()?;
    let child = Child { args: &args, env: env::all(), directory, input: input.as_ref(), output };
    sys::run("/bin/sh", child).context("cannot run", line)
}

/// Runs a line of shell with `args` after it, and gives its status.
pub fn shell(line: &str, args: &[&str]) -> Result<u8> {
    run(line, args, None, None, Destination::Output)
}

/// What the line makes of `input`, unless it fails.
pub fn filter(line: &str, input: &[u8]) -> Result<Option<Vec<u8>>> {
    let (mut file, mut data) = (temporary(b"")?, Vec::new());
    let status = run(line, &[], None, Some(input), Destination::File(&file))?;
    file.rewind().and_then(|()| file.read_to_end(&mut data)).context("cannot read from", line)?;
    Ok((status == 0).then_some(data))
}

/// The hook's file, if it is there to be run.
pub fn find_hook(repo: &Repo, name: &str) -> Option<String> {
    let directory = repo.config.path("core.hookspath").unwrap_or_else(|| repo.shared_file("hooks"));
    let hook = path::join(&path::join(repo.top.as_ref().unwrap_or(&repo.directory), &directory), name);
    if disk::exists(&hook) && !is_executable(&hook) && repo.config.is_on("advice.ignoredhook", true) {
        errln!("hint: The '{}' hook was ignored because it's not set as executable.", repo.shown_file(&hook));
        errln!("hint: You can disable this warning with `git config set advice.ignoredHook false`.");
    }
    is_executable(&hook).then_some(hook)
}

/// Says whether the hook agreed, as one that is absent does.
pub fn hook(repo: &Repo, name: &str, args: &[&str], input: &str) -> Result<bool> {
    let Some(hook) = find_hook(repo, name) else { return Ok(true) };
    let (directory, input) = (repo.top.as_ref().unwrap_or(&repo.directory), text::encode(input));
    let output = if name == "pre-push" { Destination::Output } else { Destination::Error };
    let status = run(&text::shell_quote(&repo.shown_file(&hook)), args, Some(directory), Some(&input), output)?;
    repo.refs.forget();
    Ok(status == 0)
}

pub fn editor(repo: &Repo) -> Option<String> {
    let configured = env::get("GIT_EDITOR").or_else(|| repo.config.get("core.editor"));
    configured.or_else(|| env::get("VISUAL")).or_else(|| env::get("EDITOR"))
}

/// With no editor set the file stays as it is, since there is no terminal on which one could run.
pub fn edit(editor: Option<String>, file: &str) -> Result {
    match editor {
        Some(editor) if editor != ":" && shell(&editor, &[file])? != 0 => {
            fail!(1, "error: there was a problem with the editor '{editor}'")
        }
        _ => Ok(()),
    }
}
