//! Responses are passed on as they arrive. The servers are on loopback, and wait for the script instead of for a time.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use flate2::write::GzEncoder;
use wardian::{EffectOutcome, Engine, Net, Sandbox, SandboxBuilder, Script, Stop, Store};

use crate::approvals::asking;
use crate::network::SECRET;
use crate::support::*;

const LARGE: usize = 40 << 20;

fn chunk(mut stream: &TcpStream, data: &[u8]) -> std::io::Result<()> {
    stream.write_all(&[format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat())
}

/// `wait` returns once the script has asked for `/go`.
fn respond(path: &str, mut stream: &TcpStream, wait: impl Fn()) -> std::io::Result<()> {
    let chunked = |mut stream: &TcpStream, header: &str| {
        write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n{header}\r\n\r\n")
    };
    match path {
        "/events" => {
            chunked(stream, "Content-Type: text/event-stream")?;
            chunk(stream, b"data: 1\n\n")?;
            wait();
            chunk(stream, b"data: 2\n\n")?;
        }
        "/gzip" => {
            chunked(stream, "Content-Encoding: gzip")?;
            let mut encoder = GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(b"data: 1\n\n").and_then(|()| encoder.flush())?;
            chunk(stream, &std::mem::take(encoder.get_mut()))?;
            wait();
            encoder.write_all(b"data: 2\n\n")?;
            chunk(stream, &encoder.finish()?)?;
        }
        "/secret" => {
            chunked(stream, "X: y")?;
            chunk(stream, format!("first\n{}", &SECRET[..12]).as_bytes())?;
            wait();
            chunk(stream, format!("{} last", &SECRET[12..]).as_bytes())?;
        }
        "/large" | "/lines" => {
            chunked(stream, "X: y")?;
            let pieces = if path == "/large" { LARGE >> 16 } else { 16 };
            (0..pieces).try_for_each(|_| chunk(stream, &b"1234567\n".repeat(8192)))?;
        }
        "/short" => return stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf\n"),
        _ => chunked(stream, "X: y")?,
    }
    chunk(stream, b"")
}

fn serve(builder: SandboxBuilder) -> SandboxBuilder {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (go, gone) = channel();
    let gone: Arc<Mutex<Receiver<()>>> = Arc::new(gone.into());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (go, gone) = (go.clone(), gone.clone());
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let path = head.first()?.split(' ').nth(1)?;
                (path == "/go").then(|| go.send(()));
                respond(path, &stream, || _ = gone.lock().unwrap().recv()).ok()
            });
        }
    });
    builder.env("URL", &url).net(Net::new(url))
}

fn sandbox() -> Sandbox {
    serve(Sandbox::builder()).build().unwrap()
}

const EVENTS: &str = "data: 1\n\ndata: 2\n\n";
/// Lets the server go on only once the first line has come.
const AFTER_A_LINE: &str = r#"{ read -r line; curl -s $URL/go; echo "$line"; cat; }"#;

#[test]
fn every_client_has_the_first_event_before_the_second_is_sent() {
    let mut sandbox = sandbox();
    for client in ["curl -sN $URL/events", "curl -s --compressed $URL/gzip", "wget -qO- $URL/events"] {
        assert_eq!(stdout(&mut sandbox, format!("{client} | {AFTER_A_LINE}")), EVENTS, "{client}");
    }
    for client in ["curl -sO", "wget -q"] {
        let script =
            "$URL/events & until [ -s events ]; do sleep .01; done; curl -s $URL/go; wait; cat events; rm events";
        assert_eq!(stdout(&mut sandbox, format!("{client} {script}")), EVENTS, "{client}");
    }
    let open = ["events", "gzip"].map(|path| format!("(await fetch(URL + '/{path}')).body"));
    for body in
        open.iter().map(String::as_str).chain(["await new Promise(it => require('http').get(URL + '/events', it))"])
    {
        let script = format!(
            "const {{ URL }} = process.env; let text = '';
            for await (const piece of {body}) {{ if (!text) await fetch(URL + '/go'); text += Buffer.from(piece) }}
            process.stdout.write(text)"
        );
        assert_eq!(stdout(&mut sandbox, Script::js(script)), EVENTS, "{body}");
    }
}

#[test]
#[cfg(feature = "python")]
fn urllib_reads_as_the_body_arrives_and_tells_when_it_does_not() {
    let script = r#"python3 - <<'END'
import os
from urllib.request import urlopen
url = os.environ["URL"]
with urlopen(url + "/events") as response:
    print(response.readline(), urlopen(url + "/go").read(), response.read())
print(len(urlopen(url + "/lines").read()))
for path, timeout in ("/short", None), ("/events", 1):
    try:
        urlopen(url + path, timeout=timeout).read()
    except OSError as error:
        print(type(error).__name__)
END"#;
    let output = sandbox().run(script).unwrap();
    let expected = "b'data: 1\\n' b'' b'\\ndata: 2\\n\\n'\n1048576\nConnectionResetError\nTimeoutError\n";
    assert_eq!((&*output.stdout_text(), &*output.stderr_text()), (expected, ""));
}

#[test]
fn a_download_may_be_larger_than_memory_but_not_than_its_limit() {
    let (audit, log) = audit_log();
    let builder = serve(Sandbox::builder()).limits(|limits| limits.memory = 32 << 20);
    let mut sandbox = builder.clone().audit(&audit).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "curl -s $URL/large | wc -c"), format!("{LARGE}\n"));
    assert_has(log.items().concat(), &format!("\"bytes\":{LARGE}"));
    let script = "let size = 0; for await (const it of (await fetch(process.env.URL + '/large')).body) size += it.length; return size";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), format!("{LARGE}\n"));

    let mut sandbox = builder.limits(|limits| limits.http_body = 500_000).build().unwrap();
    let output = sandbox.run("echo old > f; curl -so f $URL/lines; cat f; curl -sS $URL/lines").unwrap();
    assert_ends(&output, 63, "http_body limit");
    assert!(output.stdout.starts_with(b"old\n") && output.stdout.len() <= 500_004);
}

#[test]
fn a_secret_that_lies_across_two_pieces_is_masked() {
    let mut sandbox = serve(Sandbox::builder().secret(SECRET)).build().unwrap();
    let printed = stdout(&mut sandbox, format!("curl -s $URL/secret | {AFTER_A_LINE}"));
    assert_eq!(printed, format!("first\n{} last", "*".repeat(SECRET.len())));
}

#[test]
fn a_body_that_breaks_off_or_stalls_is_an_error() {
    let mut sandbox = sandbox();
    let script = "curl -sw '%{size_download} ' $URL/short; echo $?; wget -qO- $URL/short; echo $?
        curl -sm .3 -o f $URL/events; echo $?; wget -qT .3 $URL/events; echo $?";
    assert_eq!(stdout(&mut sandbox, script), "half\n5 18\nhalf\n4\n28\n4\n");
    let script = "const { URL } = process.env, controller = new AbortController();
        const [short, events] = [await fetch(URL + '/short'), await fetch(URL + '/events', controller)];
        const texts = [short.text(), events.text()].map((text) => text.catch((error) => error.name));
        controller.abort();
        await (await fetch(URL + '/events')).body.cancel();
        return Promise.all(texts)";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "[\"TypeError\",\"AbortError\"]\n");
}

#[test]
fn bodies_that_are_cloned_dropped_or_never_read_hold_nothing_up() {
    let mut sandbox = serve(Sandbox::builder()).limits(|limits| limits.pending_calls = 2).build().unwrap();
    let script = "const get = () => fetch(process.env.URL + '/lines');
        const all = await Promise.all(Array.from({ length: 12 }, get));
        return Promise.all([all[0].clone(), all[0]].map(async (it) => (await it.text()).length))";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "[1048576,1048576]\n");
    let output = sandbox.run("for n in {1..9}; do curl -s $URL/large | head -n 1; done | uniq -c").unwrap();
    assert_eq!((&*output.stdout_text(), &*output.stderr_text()), ("      9 1234567\n", ""));
}

#[test]
fn a_suspended_run_keeps_a_download_and_is_told_that_an_event_stream_broke_off() {
    let (directory, builder) = (tree(&[]), serve(asking().0));
    let store = Store::open(directory.path().join("store.db")).unwrap();
    let across_a_restart = |path: &str| {
        let script =
            format!("curl -sS $URL/{path} | {{ read; tool pay --amount 20 > paid; wc -c; }}; echo $PIPESTATUS");
        let waiting = store.session("s", &builder).unwrap().run(script).unwrap().waiting;
        store.answer("s", &waiting[0].id, true).unwrap();
        store.session("s", &builder).unwrap().run(Script::resume()).unwrap()
    };
    assert_eq!(across_a_restart("lines").stdout_text(), "1048568\n0\n");
    let output = across_a_restart("events");
    assert_eq!(output.stdout_text(), "1\n56\n");
    assert_has(output.stderr_text(), "closed while the run waited for approval");
}

#[test]
fn a_stored_run_that_cannot_be_saved_while_it_waits_ends_and_keeps_its_files() {
    let (directory, (builder, paid)) = (tree(&[]), asking());
    let builder = serve(builder).limits(|limits| limits.journal = 500_000);
    let store = Store::open(directory.path().join("store.db")).unwrap();
    let commands = "'curl -s $URL/lines | wc -c; echo keep > k; tool pay --amount 20'";
    let scripts = [
        Some(Script::js(format!("require('child_process').execSync({commands})"))),
        cfg!(feature = "python").then(|| format!(r#"python3 -c "import os; os.system({commands})""#).into()),
    ];
    for script in scripts.into_iter().flatten() {
        let output = store.session("s", &builder).unwrap().run(script).unwrap();
        assert_ends(&output, 137, "the call that needs it was not made");
        assert_eq!((output.stop, output.rolled_back), (Some(Stop::Limit("journal")), false));
        assert_eq!(store.session("s", &builder).unwrap().run("cat k; rm k").unwrap().stdout_text(), "keep\n");
    }
    assert!(paid.items().is_empty());
}

#[test]
fn downloads_from_before_a_program_started_do_not_keep_it_from_waiting() {
    let (directory, (builder, paid)) = (tree(&[]), asking());
    let builder = serve(builder).limits(|limits| (limits.journal, limits.memory) = (4 << 20, 32 << 20));
    let store = Store::open(directory.path().join("store.db")).unwrap();
    let run = |script: Script| store.session("s", &builder).unwrap().run(script).unwrap();
    let download = "for n in {1..5}; do curl -s $URL/lines | wc -c; done >> sizes";
    let waiting = run(format!("{download}; node -e 'child_process.execSync(`tool pay --amount 20`)'").into()).waiting;
    store.answer("s", &waiting[0].id, true).unwrap();
    assert_eq!((run(Script::resume()).status, paid.items().len()), (0, 1));
    assert!(run(format!("{download}; x=x; while :; do x=$x$x; done").into()).rolled_back);
    assert_eq!(run("uniq -c sizes".into()).stdout_text(), "      5 1048576\n");
}

#[test]
fn an_event_stream_stays_open_while_a_callback_approves() {
    let mut sandbox = serve(asking().0).on_approval(|_| true).build().unwrap();
    let script = "curl -s $URL/events | { read; tool pay --amount 20 > paid; curl -s $URL/go; cat; }";
    assert_eq!(stdout(&mut sandbox, script), "\ndata: 2\n\n");
}

#[test]
fn a_stream_replays() {
    let recording = tempfile::NamedTempFile::new().unwrap();
    let script = Script::sh(format!("curl -s $URL/events | {AFTER_A_LINE}"));
    stdout(&mut sandbox(), script.record_to(recording.reopen().unwrap()));
    let replayed = Engine::shared().unwrap().replay(&std::fs::read(&recording).unwrap()).unwrap();
    assert_eq!((replayed.stdout, replayed.divergence), (EVENTS.into(), None));
}

#[test]
fn the_connect_timeout_covers_the_handshake_and_not_the_response() {
    // It accepts nothing, so the handshake is never answered.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", silent.local_addr().unwrap());
    let mut sandbox = serve(Sandbox::builder()).net(Net::new(&url)).build().unwrap();
    let output = sandbox.run(format!("curl --connect-timeout 0.1 {url}")).unwrap();
    assert_ends(&output, 28, "Connection timed out after 100 milliseconds");
    assert_eq!(output.effects[0].outcome, EffectOutcome::Failed);
    assert_ends(&sandbox.run(format!("wget --connect-timeout 0.1 {url}")).unwrap(), 4, "Connection timed out");
    let script = "curl -s --connect-timeout 1 $URL/events & sleep 1.5; curl -s $URL/go; wait";
    assert_eq!(stdout(&mut sandbox, script), EVENTS);
}
