//! Host programs and functions that act as commands.

use serde_json::{Value, json};
use wardian::{Allow, CommandOutput, Manifest, Sandbox, SandboxBuilder, Script, Tool, ToolError};

use crate::support::{assert_ends, assert_has, audit_log, stdout, tree};

const KEY: &str = "sk-9f8e7d6c5b4a3210";

fn manifest(text: &str) -> wardian::Result<Manifest> {
    Manifest::parse_with_env(text, std::env::temp_dir(), |name| (name == "KEY").then(|| KEY.into()))
}

fn builder(text: &str) -> SandboxBuilder {
    Sandbox::builder().manifest(&manifest(text).unwrap())
}

const UPPER: &str = "[commands.upper]\ncommand = ['tr', 'a-z', 'A-Z']\n";

#[test]
fn a_host_program_takes_arguments_and_input_and_gives_output_and_a_status() {
    let report = r#"commands.report.command = ['sh', '-c', 'printf "[%s]" "$@"; echo oops >&2; exit 3', 'sh']"#;
    let mut sandbox = builder(&format!("{report}\n{UPPER}[[allow]]\ntool = '*'")).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "echo hi | upper | rev; command -v upper"), "IH\n/usr/bin/upper\n");
    assert_eq!(stdout(&mut sandbox, r"printf 'a\xff\0' | env upper | xxd -p"), "41ff00\n");
    assert_eq!(stdout(&mut sandbox, "seq 200000 | upper | wc -l"), "200000\n");
    let output = sandbox.run("report 'a b' '$(x)'").unwrap();
    assert_eq!((&*output.stdout_text(), &*output.stderr_text(), output.status), ("[a b][$(x)]", "oops\n", 3));
    assert_eq!(stdout(&mut sandbox, Script::js("console.log((await report({args: ['x']})).stdout)")), "[x]\n");
    assert_has(sandbox.system_prompt(), "More commands: report, upper.");
}

#[test]
fn a_command_is_granted_and_audited_as_a_tool() {
    assert_ends(&builder(UPPER).build().unwrap().run("echo hi | upper").unwrap(), 126, "denied");
    let (audit, log) = audit_log();
    let text = "commands.say.command = ['echo']\n[[allow]]\ntool = 'say'\nwhere = { args = { each = ['a', 'b'] } }";
    let mut sandbox = builder(text).audit(&audit).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "say a b"), "a b\n");
    assert_ends(&sandbox.run("say -e").unwrap(), 126, "denied");
    let records = log.items().into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
    let calls: Vec<_> =
        records.filter(|it| it["tool"] == "say").map(|it| json!([it["arguments"], it["verdict"]])).collect();
    assert_eq!(calls, [json!([{ "args": ["a", "b"] }, "allowed"]), json!([{ "args": ["-e"] }, "denied"])]);
    assert_has(manifest(text).unwrap().explain().unwrap(), "say, which runs `echo ARGUMENTS");
}

#[test]
fn its_input_waits_with_it_for_approval_through_a_snapshot() {
    let builder = builder(&format!("{UPPER}[[allow]]\ntool = 'upper'\nask = true")).accept_new_ledger();
    let mut sandbox = builder.build().unwrap();
    let call = sandbox.run("echo hi | upper").unwrap().waiting.remove(0);
    assert_eq!(call.arguments, json!({ "args": [] }));
    let mut restored = builder.restore(&sandbox.snapshot().unwrap()).unwrap();
    restored.approve(&call.id).unwrap();
    assert_eq!(restored.resume().unwrap().stdout_text(), "HI\n");
}

#[test]
fn it_gets_only_the_variables_that_are_named_and_its_secrets_are_masked() {
    let text = "[commands.show]\ncommand = ['sh', '-c', 'echo $K $HOME$OWN; echo $K >&2']\nenv = { K = { env = 'KEY' } }\n\
                [[allow]]\ntool = 'show'";
    let output = builder(text).build().unwrap().run("OWN=1 show").unwrap();
    let masked = "*".repeat(KEY.len()) + "\n";
    assert_eq!((&*output.stdout_text(), &*output.stderr_text()), (&*masked, &*masked));
}

#[test]
fn a_function_is_a_command_within_the_limits_of_a_tool() {
    let count = Tool::command("count", |_, input| Ok::<_, ToolError>(format!("{}\n", input.len())));
    let fail = |args: Vec<String>, _| match args.is_empty() {
        true => Err("it broke"),
        false => Ok(CommandOutput { status: 4, ..CommandOutput::default() }),
    };
    let builder = Sandbox::builder().tool(count).tool(Tool::command("fail", fail).without_stdin());
    let mut sandbox = builder.allow(Allow::new("*")).limits(|it| it.tool_arguments = 1000).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "echo abc | { fail x; echo $?; count; }"), "4\n4\n");
    assert_ends(&sandbox.run("fail").unwrap(), 1, "fail: failed: it broke");
    assert_ends(&sandbox.run("yes | count").unwrap(), 1, "tool_arguments limit");
}

#[test]
fn a_command_obeys_timeout_and_no_mount_may_change_its_program() {
    let mut sandbox = builder("commands.nap.command = ['sleep']\n[[allow]]\ntool = 'nap'").build().unwrap();
    assert_eq!(sandbox.run("timeout 0.1 nap 60").unwrap().status, 124);
    let root = tree(&[("run.sh", "")]);
    let text = "commands.x.command = ['sh', 'run.sh']\n[[mount]]\nhost = '.'\npath = '/m'\nmode = 'rw'";
    let refused = Sandbox::builder().manifest(&Manifest::parse(text, root.path()).unwrap()).build().unwrap_err();
    assert_has(refused.to_string(), "run.sh");
    assert_has(manifest("commands.'a/b'.command = ['x']").unwrap_err().to_string(), "a name is up to 64");
}
