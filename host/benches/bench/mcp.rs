//! What the sandbox adds to a call to an MCP server on stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use wardian::{Manifest, Sandbox, Script};
use wardian_mcp::Servers;

use crate::{Result, run, timed};

/// Makes this program the server.
pub const SERVE: &str = "--serve-mcp";
const CALLS: u32 = 500;
const ROUNDS: usize = 21;
const TARGET_MS: f64 = 0.2;

/// As little as a server can do, so that all the rest is the caller's cost.
pub fn serve() -> Result {
    for line in std::io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let operand = |name| request["params"]["arguments"][name].as_i64().unwrap_or_default();
        let (key, value) = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => {
                let info = json!({ "name": "sums", "version": "1" });
                (
                    "result",
                    json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": info }),
                )
            }
            Some("tools/list") => {
                let schema = json!({ "type": "object", "properties": { "a": { "type": "integer" }, "b": { "type": "integer" } } });
                ("result", json!({ "tools": [{ "name": "add", "inputSchema": schema }] }))
            }
            Some("tools/call") => (
                "result",
                json!({ "content": [{ "type": "text", "text": (operand("a") + operand("b")).to_string() }] }),
            ),
            _ => ("error", json!({ "code": -32601, "message": "Method not found" })),
        };
        let response = json!({ "jsonrpc": "2.0", "id": request["id"], key: value });
        std::io::stdout().write_all(format!("{response}\n").as_bytes())?;
    }
    Ok(())
}

/// The cheapest client there can be: it writes a line and reads one, with no SDK.
struct Direct(Child, BufReader<ChildStdout>);

impl Direct {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        let (mut direct, info) = (Self(child, output), json!({ "name": "bench", "version": "1" }));
        direct.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info }),
        )?;
        Ok(direct)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let (request, mut line) =
            (json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }), String::new());
        self.0.stdin.as_ref().ok_or("no pipe")?.write_all(format!("{request}\n").as_bytes())?;
        self.1.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Counts to [`CALLS`], by the calls that `params` gives for the sum so far.
    fn count(&mut self, params: impl Fn(u32) -> Value) -> Result<Vec<u8>> {
        let mut sum = 0;
        for _ in 0..CALLS {
            let response = self.request("tools/call", params(sum))?;
            sum = response["result"]["content"][0]["text"].as_str().ok_or("the call failed")?.trim().parse()?;
        }
        Ok(format!("{sum}\n").into())
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

pub fn measure() -> Result {
    let (program, directory) = (std::env::current_exe()?, tempfile::tempdir()?);
    let path = directory.path().join("wardian.toml");
    std::fs::write(&path, format!("mcp.sums.command = {}\n[[allow]]\ntool = \"sums/add\"", json!([program, SERVE])))?;
    let manifest = Manifest::load(&path)?;
    let mut sandbox = Servers::start(&manifest)?.add_to(Sandbox::builder().manifest(&manifest)).build()?;
    let mut direct = Direct::start(Command::new(program).arg(SERVE))?;
    let wardian = std::env::var_os("WARDIAN").ok_or("set WARDIAN to the command, as `cargo xtask bench` does")?;
    let mut outer = Direct::start(Command::new(wardian).args(["mcp", "--manifest"]).arg(&path))?;

    let js = format!("let s = 0; for (let i = 0; i < {CALLS}; i++) s = await sums.add({{ a: s, b: 1 }}); return s");
    let sh = format!("s=0; for i in {{1..{CALLS}}}; do s=$(tool sums.add --a $s --b 1); done; echo $s");
    let one_run = |sum| json!({ "name": "run", "arguments": { "code": format!("tool sums.add --a {sum} --b 1") } });
    let mut times: [Vec<f64>; 4] = Default::default();
    // In turns, so that a change in the machine's load falls on all alike.
    for _ in 0..ROUNDS {
        let round = [
            timed(|| direct.count(|sum| json!({ "name": "add", "arguments": { "a": sum, "b": 1 } }))),
            timed(|| run(&mut sandbox, Script::js(&*js))),
            timed(|| run(&mut sandbox, &*sh)),
            timed(|| outer.count(one_run)),
        ];
        for ((sum, time), times) in round.into_iter().zip(&mut times) {
            if sum? != format!("{CALLS}\n").as_bytes() {
                return Err("the calls gave a wrong sum".into());
            }
            times.push(time.as_secs_f64() * 1e3 / f64::from(CALLS));
        }
    }
    let [direct, js, sh, whole] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("a call made directly: {direct:.3} ms");
    for (name, time) in [("JavaScript", js), ("the shell", sh)] {
        println!("from {name}: {time:.3} ms, {:.3} ms more (target: under {TARGET_MS})", time - direct);
    }
    println!(
        "a whole `run` request to `wardian mcp` that makes one call: {whole:.3} ms, {:.3} ms more",
        whole - direct
    );
    Ok(())
}
