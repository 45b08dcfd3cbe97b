//! What reading a script shows.

use guest_kernel::protocol::check::{Item, Use};

use crate::sandbox::Sandbox;

/// Each finding on one line, leaving out the commands that exist.
fn findings(sandbox: &Sandbox, script: &str) -> Vec<String> {
    let tool_use = |words: &[Option<Vec<u8>>]| {
        let words: Vec<_> = words.iter().map(|word| String::from_utf8_lossy(word.as_deref().unwrap_or(b"?"))).collect();
        Item::Tool { name: words.join(" "), arguments: String::new(), is_whole: true }
    };
    let uses = guest_shell::check(&sandbox.kernel.service_process(), &sandbox.shell, script.as_bytes(), &tool_use);
    let describe = |Use { line, item }| {
        let text = match item {
            Item::Command { exists: true, .. } => return None,
            Item::Command { name, .. } => format!("missing {name}"),
            Item::SyntaxError { column, .. } => format!("syntax {column}"),
            Item::Tool { name, .. } => format!("tool {name}"),
            Item::Path { path, writes, is_allowed } => {
                format!("{} {path} {is_allowed}", if writes { "write" } else { "read" })
            }
            Item::Url { url, method } => format!("{} {url}", method.as_deref().unwrap_or("?")),
            Item::Unknown(_) => "unknown".into(),
        };
        Some(format!("{line} {text}"))
    };
    uses.into_iter().filter_map(describe).collect()
}

#[test]
fn missing_commands_are_found_wherever_they_stand() {
    let script = "x=$(one)\necho ${y:-`two`} <(three)\nbash -ec 'command four'\ntrap five EXIT\nif true; then done";
    let expected =
        ["1 missing one", "2 missing two", "2 missing three", "3 missing four", "4 missing five", "5 syntax 15"];
    assert_eq!(findings(&Sandbox::new(), script), expected);
}

#[test]
fn a_command_that_may_exist_is_not_called_missing() {
    let sandbox = Sandbox::new();
    sandbox.run("earlier() { :; }");
    assert!(findings(&sandbox, "f() { later; }; later() { earlier; }; command -v git && git status").is_empty());
    assert_eq!(
        findings(&sandbox, "eval \"$code\"\nhelper\n$name\n./built"),
        ["1 unknown", "2 unknown", "3 unknown", "4 unknown"]
    );
}

#[test]
fn only_a_sure_refusal_of_a_path_is_one() {
    let expected = [
        "1 read /etc/passwd true",
        "1 write /etc/new false",
        "1 write /dev/null true",
        "2 write /tmp/a/b true",
        "2 write ../x true",
    ];
    assert_eq!(findings(&Sandbox::new(), ": </etc/passwd >/etc/new 2>/dev/null\n: >/tmp/a/b >../x >$out"), expected);
}

#[test]
fn tools_and_requests_keep_their_literal_words() {
    let script = "tool() { :; }; curl() { :; }\ntool pay --to 'a b' --sum $n\ncurl -sSd \"$body\" -e http://r https://h/a?b\ncurl -X \"$m\" http://h";
    assert_eq!(
        findings(&Sandbox::new(), script),
        ["2 tool pay --to a b --sum ?", "3 POST https://h/a?b", "4 ? http://h"]
    );
}
