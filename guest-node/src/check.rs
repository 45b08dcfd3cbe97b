//! Reads a script without running it. The reading itself is in `guest-js/js/internal/check.js`.

use guest_kernel::Process;
use guest_kernel::protocol::Language;
use guest_kernel::protocol::check::{Item, Use};
use guest_wasi::Start;

use crate::{Script, server};

/// The uses, and the shell commands with their lines.
type Findings = (Vec<Use>, Vec<(u32, String)>);

/// What `source` uses. `check_shell` is asked about each literal command that it gives the shell.
pub async fn check(
    process: &Process,
    start: Start,
    language: Language,
    source: Vec<u8>,
    check_shell: &dyn Fn(&[u8]) -> Vec<Use>,
) -> Vec<Use> {
    let script = Script { is_typescript: language == Language::TypeScript, ..Script::new(b"", source) };
    let json = server::scan(process, start, script).await;
    let Some((mut uses, commands)): Option<Findings> = json.and_then(|json| serde_json::from_str(&json).ok()) else {
        return vec![Use { line: 1, item: Item::Unknown("a script too large or too deeply nested to read".into()) }];
    };
    for (line, command) in commands {
        uses.extend(check_shell(command.as_bytes()).into_iter().map(|found| Use { line, ..found }));
    }
    uses.sort_by_key(|found| found.line);
    uses
}
