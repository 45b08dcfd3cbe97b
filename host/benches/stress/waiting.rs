//! A quiet tenant, beside a hundred that wait on a server and a tool that never answer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use wardian::{Allow, Cancel, Net, Sandbox, Script, Tool, ToolError};

use crate::{Result, Verdicts};

const TENANTS: usize = 100;
const SAMPLES: usize = 500;
const BOUND: Duration = Duration::from_millis(50);

fn answer_at_once(listener: &TcpListener) {
    for mut socket in listener.incoming().flatten() {
        BufReader::new(&socket).lines().map_while(|line| line.ok()).take_while(|line| !line.is_empty()).for_each(drop);
        let _ = socket.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 3\r\n\r\n{}\n");
    }
}

fn percentile_99(sandbox: &mut Sandbox, script: &str) -> Result<Duration> {
    let mut time = |_| {
        let clock = Instant::now();
        let output = sandbox.run(script)?;
        if output.stdout == b"{}\n" { Ok(clock.elapsed()) } else { Err(format!("`{script}` gave {output:?}").into()) }
    };
    let mut times = (0..SAMPLES).map(&mut time).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[SAMPLES * 99 / 100])
}

pub fn measure(verdicts: &mut Verdicts) -> Result {
    let (mute, quick) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    let [mute_url, quick_url] = [mute.local_addr()?, quick.local_addr()?].map(|address| format!("http://{address}/"));
    std::thread::spawn(move || answer_at_once(&quick));

    let (gate, cancel) = (Arc::new(RwLock::new(())), Cancel::new());
    let (_closed, waited_on) = (gate.write(), gate.clone());
    let hang = Tool::from_fn("hang", move |_: serde_json::Value| Ok::<_, ToolError>(waited_on.read().is_ok()));
    let echo = Tool::from_fn("echo", Ok::<serde_json::Value, ToolError>);
    let builder = Sandbox::builder().tool(hang).tool(echo).allow(Allow::new("*"));
    let builder = builder.net(Net::new(&mute_url)).net(Net::new(&quick_url));

    let wait = format!("for i in {{1..32}}; do tool hang & curl -s {mute_url} & done; wait");
    let mut tenants = Vec::new();
    for _ in 0..TENANTS {
        let (mut sandbox, script) = (builder.build()?, Script::sh(wait.as_str()).cancel_with(&cancel));
        tenants.push(std::thread::spawn(move || sandbox.run(script).map(drop)));
    }
    std::thread::sleep(Duration::from_secs(3));

    let mut quiet = builder.build()?;
    for script in [&format!("curl -s {quick_url}"), "tool echo"] {
        let time = percentile_99(&mut quiet, script)?;
        let waiting = tenants.iter().filter(|tenant| !tenant.is_finished()).count();
        let figure = format!("beside {waiting} waiting tenants, `{script}` has a 99th percentile of {time:.1?}");
        verdicts.add(time < BOUND && waiting == TENANTS, figure);
    }
    cancel.cancel();
    tenants.into_iter().try_for_each(|tenant| Ok(tenant.join().map_err(|_| "a tenant panicked")??))
}
