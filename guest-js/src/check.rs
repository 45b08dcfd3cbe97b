//! Reads a script without running it. The reading itself is in `js/internal/check/`.

use guest_kernel::Process;
use guest_kernel::protocol::check::{Item, Use};

use crate::engine::Lease;
use crate::script::Script;

/// What `source` uses. `check_shell` is asked about each literal command that it gives the shell.
pub fn check(process: &Process, source: &[u8], check_shell: &dyn Fn(&[u8]) -> Vec<Use>) -> Vec<Use> {
    let Some((mut uses, commands)) = scan(process, Script::new(b"", source.to_vec()).source) else {
        return vec![Use { line: 1, item: Item::Unknown("a script too large or too deeply nested to read".into()) }];
    };
    for (line, command) in commands {
        uses.extend(check_shell(command.as_bytes()).into_iter().map(|found| Use { line, ..found }));
    }
    uses.sort_by_key(|found| found.line);
    uses
}

/// The uses, and the shell commands with their lines.
type Findings = (Vec<Use>, Vec<(u32, String)>);

fn scan(process: &Process, source: String) -> Option<Findings> {
    let lease = Lease::new(process);
    let engine = lease.engine()?;
    let json = engine.enter(|ctx| engine.instance.call::<String>(ctx, "internal/check/index", "check", (source,)).ok());
    serde_json::from_str(&json?).ok()
}
