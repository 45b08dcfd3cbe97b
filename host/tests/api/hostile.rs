//! The hostile scripts, briefly. `cargo xtask stress` gives them longer, and measures how they stop.

use std::time::Duration;

use wardian::{Sandbox, Script, Stop};

use crate::support::*;

#[test]
fn every_hostile_script_is_stopped_and_the_sandbox_goes_on() {
    let scripts = include_str!("../../../tests/hostile.txt").lines();
    for script in scripts.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut sandbox = Sandbox::builder().limits(|limits| limits.memory = 64 << 20).build().unwrap();
        stdout(&mut sandbox, "echo earlier > /workspace/kept");
        let output = sandbox.run(Script::sh(script).timeout(Duration::from_millis(100))).unwrap();
        assert!(!matches!(output.stop, Some(Stop::Crashed(_))), "{script}: {:?}", output.stop);
        assert!(output.status == 0 || !output.stderr.is_empty(), "{script}: it failed without a word");
        assert_eq!(stdout(&mut sandbox, "cat /workspace/kept"), "earlier\n", "{script}");
    }
}
