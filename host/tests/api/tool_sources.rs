//! Tools that change while a sandbox lives, and results that come with files.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wardian::{Allow, Sandbox, Script, Tool, ToolError, ToolSource, Toolset};

use crate::support::*;

/// A tool whose result is its name.
fn named(name: &'static str) -> Tool {
    Tool::from_fn(name, move |_: Value| Ok::<_, ToolError>(name))
}

struct Shelf(Mutex<Toolset>);

impl ToolSource for Shelf {
    fn name(&self) -> &str {
        "shelf"
    }

    fn tools(&self) -> Toolset {
        self.0.lock().unwrap().clone()
    }
}

#[test]
fn a_sandbox_follows_its_source_and_a_newcomer_takes_no_name() {
    let shelf = Arc::new(Shelf(Mutex::new(Toolset::new([named("shelf/old")]).unwrap())));
    let builder = Sandbox::builder().tool(named("shelf_own")).allow(Allow::new("**"));
    let mut sandbox = builder.clone().tool_source(shelf.clone()).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "tool shelf.old"), "\"shelf/old\"\n");

    *shelf.0.lock().unwrap() = Toolset::new([named("shelf/new"), named("shelf/own")]).unwrap();
    assert_eq!(
        stdout(&mut sandbox, Script::js("return await shelf.new() + await shelf_own()")),
        "shelf/newshelf_own\n"
    );
    assert_eq!(stdout(&mut sandbox, "tool shelf.old; echo $?; tool shelf.own; echo $?"), "127\n127\n");
    assert_has(builder.tool_source(shelf).build().unwrap_err().to_string(), "would both be `shelf_own`");
}

#[test]
fn the_spelling_in_a_signature_names_the_tool_and_gets_no_other_grant() {
    let builder = Sandbox::builder().tool(named("a/get-it")).tool(named("a/put-it"));
    let mut sandbox = builder.allow(Allow::new("a/get-it")).allow(Allow::new("a/put_it")).build().unwrap();
    assert_eq!(sandbox.search_tools(""), ["a.get_it(args?: Record<string, unknown>): Promise<unknown>"]);
    assert_has(sandbox.describe_tool("a.get_it").unwrap(), "tool a.get-it");
    assert_eq!(stdout(&mut sandbox, "tool a.get_it; tool a.put_it; echo $?"), "\"a/get-it\"\n126\n");
}

#[test]
fn attachments_are_files_by_the_time_that_the_result_is_read() {
    let draw = Tool::from_blocking_call("draw", |call| {
        let path = call.attachments.add("../png", vec![0, 255]);
        if call.arguments["fail"] == true { Err("no ink".into()) } else { Ok(path.into()) }
    });
    let mut sandbox = Sandbox::builder().tool(draw).allow(Allow::new("draw")).build().unwrap();
    let script = r#"
        const nested = JSON.parse(require("child_process").execSync("tool draw"));
        const paths = [nested, ...await Promise.all([draw(), draw()])];
        await draw({ fail: true }).catch(() => {});
        return paths.map((path) => fs.readFileSync(path, "hex") + path.slice(-6)) + " " + fs.readdirSync("/tmp/results").length"#;
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "00ff-1.png,00ff-1.png,00ff-1.png 3\n");
}

#[test]
fn a_servers_tools_that_differ_only_in_a_dot_are_both_kept_and_neither_has_the_flat_name() {
    let (tools, faults) = Toolset::tolerant([named("shelf/users.list"), named("shelf/users_list")]);
    assert!(faults.is_empty());
    let builder = Sandbox::builder().tool(named("other")).tool_source(Arc::new(Shelf(tools.into())));
    let mut sandbox = builder.allow(Allow::new("shelf/*")).build().unwrap();
    let script = "console.log(await shelf.users.list(), await shelf.users_list(), typeof shelf_users_list)";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "shelf/users.list shelf/users_list undefined\n");
    if cfg!(feature = "python") {
        let script = "print(shelf.users.list(), shelf.users_list())\nshelf_users_list()";
        let output = sandbox.run(Script::py(script)).unwrap();
        assert_eq!(output.stdout_text(), "shelf/users.list shelf/users_list\n");
        assert_ends(&output, 1, "NameError");
    }
}

#[test]
fn a_format_is_left_to_a_server_and_what_only_looks_like_a_keyword_is_kept() {
    let schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "properties": {
        "enum": { "type": "string", "format": "date" },
        "format": { "type": "integer" },
        "style": { "const": { "format": "pdf", "type": "string", "nullable": true } },
    } });
    let tool = || named("shelf/print").input_schema(schema.clone());
    let statuses = |tools: Toolset| {
        let builder = Sandbox::builder().tool_source(Arc::new(Shelf(tools.into())));
        let script = r#"try() { echo "$1" | tool shelf.print &> /dev/null; echo -n $?; }
            try '{"enum": "soon"}'; try '{"format": "one"}'
            try '{"style": {"format": "pdf", "type": "string", "nullable": true}}'"#;
        stdout(&mut builder.allow(Allow::new("shelf/*")).build().unwrap(), script)
    };
    assert_eq!(statuses(Toolset::tolerant([tool()]).0), "010");
    assert_eq!(statuses(Toolset::new([tool()]).unwrap()), "110");
}

struct Down;

impl ToolSource for Down {
    fn name(&self) -> &str {
        "my-crm"
    }

    fn tools(&self) -> Toolset {
        Toolset::default()
    }

    fn outage(&self) -> Option<String> {
        Some("did not start".into())
    }
}

#[test]
fn every_language_is_told_that_a_source_is_down() {
    let mut sandbox = Sandbox::builder().tool_source(Arc::new(Down)).allow(Allow::new("**")).build().unwrap();
    let mut scripts = vec![Script::sh("tool my-crm.users.list"), Script::js("await my_crm.users.list()")];
    scripts.extend(cfg!(feature = "python").then(|| Script::py("my_crm.users.list()")));
    for script in scripts {
        let output = sandbox.run(script).unwrap();
        assert_has(output.stderr_text(), "users.list: The tools under `my-crm` are down: their server did not start");
        assert!(!output.success());
    }
}
