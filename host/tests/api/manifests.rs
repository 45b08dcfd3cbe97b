//! Reading manifests.

use wardian::{Manifest, Sandbox};

use crate::support::*;

fn fault(text: &str) -> String {
    Manifest::parse(text, ".")
        .and_then(|manifest| Sandbox::builder().manifest(&manifest).build())
        .unwrap_err()
        .to_string()
}

#[test]
fn a_fault_has_its_position_and_the_nearest_match() {
    let tool = "[tools.\"stripe/refund\"]\ncommand = [\"x\"]\n";
    for (text, position, hint) in [
        ("[limits]\ntimout = \"1s\"".into(), "2:1", "did you mean `timeout`?"),
        ("[limits]\nmemory = \"12 parsecs\"".into(), "2:10", "is not a size"),
        ("[limits]\nmemory = \"1MiB\"".into(), "2:10", "from 16MiB"),
        ("version = 2".into(), "1:11", "only version 1"),
        ("[allow]\ntool = \"a\"".into(), "1:1", "two brackets"),
        (format!("{tool}[[allow]]\ntool = \"stripe.refnd\""), "4:8", "did you mean `stripe/refund`?"),
        (format!("{tool}[[allow]]\ntool = \"**\"\nmax_call = 1"), "5:1", "did you mean `max_calls`?"),
        (format!("{tool}[[allow]]\ntool = \"**\"\nwhere = {{ a = \"<= 1,000\" }}"), "5:15", "needs a number"),
        (
            format!("{tool}[[allow]]\ntool = \"**\"\nwhere.a = {{ startswith = \"x\" }}"),
            "5:26",
            "did you mean `starts_with`?",
        ),
        (
            "[[net]]\nurl = \"https://a.test\"\nheaders = { A = { env = \"WARDIAN_TEST_UNSET\" } }".into(),
            "1:1",
            "is not set",
        ),
        ("[mcp.a]\ncommand = [\"x\"]".into(), "1:1", "nothing has connected this server"),
        ("[mcp.a]\ncommand = [\"x\"]\nurl = \"http://a.test\"".into(), "1:1", "either `command` or `url`"),
        ("[mcp.a]\ncomand = [\"x\"]".into(), "2:1", "did you mean `command`?"),
        ("[mcp.fs]\ncommand = [\"x\"]".into(), "1:1", "would hide JavaScript's `fs`"),
        ("[mcp.a]\nurl = \"a.test/mcp\"".into(), "1:1", "http:// or https://"),
        ("[mcp.a]\nurl = \"http://a.test\"\nenv.A = \"b\"".into(), "1:1", "a URL takes `headers`"),
        ("[mcp.a]\ncommand = [\"x\", { env = \"WARDIAN_TEST_UNSET\" }]".into(), "1:1", "is not set"),
        ("[[mount]]\nhost = \".\"\npath = \"/usr\"".into(), "1:1", "needs that path"),
        ("[[alert]]\non = \"denial\"\ncount = 1\nwithin = 1".into(), "2:6", "did you mean `denied`?"),
    ] {
        let text: String = text;
        assert_has(fault(&text), &format!("manifest:{position}: "));
        assert_has(fault(&text), hint);
    }
}

#[test]
fn a_bom_crlf_or_utf16_reads_the_same() {
    let text = "[env]\nA = \"\"\"é\nb\"\"\"\nN = 5\n[limits]\ntimeout = 90\n[system]\nclock = 2026-01-01T00:00:00Z";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let directory = tree(&[]);
    for bytes in [
        text.into(),
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    ] {
        std::fs::write(directory.path().join("m.toml"), bytes).unwrap();
        let mut sandbox =
            Sandbox::builder().manifest(&Manifest::load(directory.path().join("m.toml")).unwrap()).build().unwrap();
        assert_eq!(stdout(&mut sandbox, "echo \"$A\" $N $(date +%F)"), "é\nb 5 2026-01-01\n");
        assert_eq!(sandbox.limits().timeout.as_secs(), 90);
    }
}

#[test]
fn every_manifest_in_the_manual_is_valid_and_fits_the_schema() {
    let schema = jsonschema::validator_for(&serde_json::from_str(Manifest::SCHEMA).unwrap()).unwrap();
    let pages =
        test_cases::files_under(&repository().join("docs"), "md").into_iter().chain([repository().join("README.md")]);
    let text: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let blocks: Vec<_> = text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(blocks.len() > 2);
    let directory = tree(&[("repo/file", "")]);
    for block in blocks {
        // The one variable that every test process has.
        let block = block.replace("API_TOKEN", "CARGO_MANIFEST_DIR");
        Manifest::parse(&block, &directory).unwrap().explain().unwrap();
        schema.validate(&toml::from_str(&block).unwrap()).unwrap();
    }
    assert!(!schema.is_valid(&serde_json::json!({ "limits": { "timout": 1 } })));
}
