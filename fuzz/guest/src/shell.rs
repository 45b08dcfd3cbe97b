//! The shell's parser, and its interpreter.

use guest_shell::syntax::{parse, printer};
use wardian_protocol::{Event, Language};

use crate::sandbox::Sandbox;

pub fn syntax(script: &[u8]) {
    match parse(script) {
        Ok(list) => list.0.iter().for_each(|item| drop(printer::and_or(item))),
        Err(error) => assert!(error.line as usize <= script.split(|&byte| byte == b'\n').count() + 2, "{error}"),
    }
    let checked = Sandbox::new().command(Event::Check(Language::Shell, script.to_vec().into()), b"");
    assert!(checked.did_not_fail());
}

pub fn interpreter(script: &[u8]) {
    let mut sandbox = Sandbox::new();
    sandbox.run(script, &[b"one", b"two words", b""]);
    let saved = sandbox.command(Event::Export, b"");
    assert!(saved.did_not_fail(), "it cannot be saved: {}", saved.stderr);
    if !saved.was_stopped {
        let loaded = Sandbox::new().command(Event::Import, &saved.stdout);
        assert!(loaded.did_not_fail(), "what was saved does not load: {}", loaded.stderr);
        assert!(!loaded.stderr.contains("syntax error"), "what was saved does not parse: {}", loaded.stderr);
    }
}
