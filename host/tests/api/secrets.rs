//! Secrets stay on the host, and nothing else is masked.
#![cfg(unix)]

use serde_json::{Value, json};
use wardian::mount::Mode;
use wardian::{Manifest, Mount, Sandbox, SandboxBuilder, Tool, ToolError};

use crate::support::*;

const KEY: &str = "sk-é\"live/0123456789abcdef";
const PIN: &str = "4111111111111111";

fn with_program(script: &str) -> SandboxBuilder {
    let text = format!(
        r#"
        [tools.t]
        command = ["sh", "-c", '''{script}''']
        inherit = ["PASSED", "UNSET", "CLOUD_TOKEN", "DATABASE_URL", "KEY_PREFIX"]
        env.KEY = {{ env = "GIVEN_KEY" }}
        env.PIN = {{ env = "GIVEN_PIN" }}
        env.PROJECT = {{ env = "GIVEN_PROJECT" }}
        env.BUILD = {{ env = "GIVEN_BUILD", secret = false }}

        [[allow]]
        tool = "**"
        "#
    );
    let given = [
        ("GIVEN_KEY", KEY),
        ("GIVEN_PIN", PIN),
        ("GIVEN_PROJECT", "ENG"),
        ("GIVEN_BUILD", "f3a9c1d27b"),
        ("PASSED", "on"),
        ("CLOUD_TOKEN", "wJalr9UtnFEMI"),
        ("DATABASE_URL", "pg://u:x7Kq9Lm2p@db"),
        ("KEY_PREFIX", "tenant4f9a2c"),
    ];
    let variable = |name: &str| given.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).into());
    Sandbox::builder().manifest(&Manifest::parse_with_env(&text, ".", variable).unwrap())
}

#[test]
fn a_program_gets_only_its_own_variables() {
    // Cargo sets the first for every test.
    let script = r#"echo "\"${CARGO_MANIFEST_DIR-none} $PASSED ${UNSET-none} $WARDIAN_TOOL ${#PIN} ${PATH:+found}\"""#;
    assert_eq!(stdout(&mut with_program(script).build().unwrap(), "tool t"), "\"none on none t 16 found\"\n");
}

#[test]
fn a_setting_is_not_masked() {
    let mut sandbox = with_program(r#"echo "\"$PROJECT-1: ENGINEERING.md at $BUILD\"""#).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "tool t"), "\"ENG-1: ENGINEERING.md at f3a9c1d27b\"\n");
}

#[test]
fn an_inherited_variable_is_masked_if_it_is_plainly_a_secret() {
    let mut sandbox = with_program(r#"echo "\"$CLOUD_TOKEN $DATABASE_URL $KEY_PREFIX\"""#).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "tool t"), format!("\"{} {} tenant4f9a2c\"\n", "*".repeat(13), "*".repeat(19)));
}

#[test]
fn every_secret_is_masked_whichever_tool_repeats_it() {
    const OTHER: &str = "tok_9f8e7d6c5b4a";
    let stars = |secret: &str| "*".repeat(secret.len());
    let escaped = r#"["\u0073k-\u00e9\"live\/0123456789abcdef", 4111111111111111, 1.10]"#;
    let attaching = |call: wardian::ToolCall| Ok(json!(call.attachments.add("txt", OTHER.into())));
    let mut sandbox = with_program(r#"echo "no luck with $KEY" >&2; exit 1"#)
        .secret(OTHER)
        .tool(Tool::from_json_call("escaped", move |_| async move { Ok(escaped.into()) }))
        .tool(Tool::from_blocking_call("attaching", attaching))
        .tool(Tool::from_fn("long", |_: Value| Err::<(), _>(ToolError::new(" ".repeat(4090) + OTHER))))
        .build()
        .unwrap();
    assert_ends(&sandbox.run("tool t").unwrap(), 1, &format!("no luck with {}\n", stars(KEY)));
    assert_eq!(
        stdout(&mut sandbox, "tool escaped | jq -c ."),
        format!("[\"{}\",\"{}\",1.10]\n", stars(KEY), stars(PIN))
    );
    assert_eq!(stdout(&mut sandbox, "cat \"$(tool attaching | jq -r .)\""), stars(OTHER));
    assert_ends(&sandbox.run("tool long").unwrap(), 1, " ******\n");
}

#[test]
fn a_secret_in_a_mounted_file_is_masked_and_never_overwritten() {
    // It lies across the end of any piece that the file is read in.
    let content = format!("{}{PIN}\n", " ".repeat((4 << 20) - 8));
    for mode in [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay] {
        let root = tree(&[("large", &content), ("small", &format!("pin={PIN}\n")), ("other", "a\n")]);
        let mut sandbox = with_program(":").mount(Mount::host(root.path(), "/workspace").mode(mode)).build().unwrap();
        let stars = "*".repeat(PIN.len());
        let script = "tail -c 17 large; tr -d ' ' < large; grep -rh pin .; dd if=small bs=1 skip=18 status=none";
        assert_eq!(stdout(&mut sandbox, script), format!("{stars}\n{stars}\npin={stars}\n**\n"));
        for change in ["sed -i s/pin/PIN/ small", "echo >> large", "cp small copy && mv copy small"] {
            assert_ne!(sandbox.run(change).unwrap().status, 0, "{change}");
        }
        assert_eq!(read(&root, "small"), format!("pin={PIN}\n"));
        assert_eq!(sandbox.run("sed -i s/a/b/ other").unwrap().status == 0, mode != Mode::ReadOnly);
    }
}

#[test]
fn an_overlay_does_not_store_a_secret_from_the_part_of_a_file_that_was_not_read() {
    const SECRET: &str = "zQ9xW7vK3jH5";
    let root = tree(&[("large", &format!("{}{SECRET}\n", "line\n".repeat(200_000)))]);
    let is_stored = |builder: SandboxBuilder| {
        let mut sandbox = builder.mount(Mount::host(root.path(), "/workspace").mode(Mode::Overlay)).build().unwrap();
        stdout(&mut sandbox, "read first < large");
        // Text that never repeats is not compressed.
        sandbox.snapshot().unwrap().windows(SECRET.len()).any(|window| window == SECRET.as_bytes())
    };
    assert!(is_stored(Sandbox::builder()));
    assert!(!is_stored(Sandbox::builder().secret(SECRET)));
}
