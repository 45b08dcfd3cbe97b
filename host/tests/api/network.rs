//! HTTP, against loopback servers that each test starts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use base64::Engine;
use wardian::{Error, Net, Sandbox, Script};

use crate::support::*;

pub const SECRET: &str = "sk-live/0123456789abcdef";

/// Its address, and each request that it has had, head and body.
pub struct Server(pub String, pub Log<String>);

pub fn response(status: u16, headers: &str, body: &[u8]) -> Vec<u8> {
    [
        format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n", body.len())
            .as_bytes(),
        body,
    ]
    .concat()
}

fn gzip(data: &[u8]) -> Vec<u8> {
    Sandbox::new().unwrap().run(Script::sh("gzip").stdin(data)).unwrap().stdout
}

fn answer(request: &str) -> Vec<u8> {
    let target = request.split(' ').nth(1).unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    match path.rsplit('/').next().unwrap() {
        status @ ("302" | "307") => response(status.parse().unwrap(), &format!("Location: {query}\r\n"), b""),
        "loop" => response(302, "Location: loop\r\n", b""),
        "missing" => response(404, "", b"no"),
        "bomb" => response(200, "Content-Encoding: gzip\r\n", &gzip(&vec![0; 4 << 20])),
        "brotli" => response(200, "Content-Encoding: br\r\n", b"opaque"),
        "leak" => {
            let encoded = ["", "u", "u:"]
                .map(|start| base64::engine::general_purpose::STANDARD.encode(format!("{start}{SECRET}!")));
            let body = format!("{request} {} {}", encoded.join(" "), SECRET.replace('/', "%2F"));
            response(200, &format!("X-Echo: {SECRET}\r\nContent-Encoding: gzip\r\n"), &gzip(body.as_bytes()))
        }
        "slow" => {
            std::thread::sleep(Duration::from_secs(5));
            Vec::new()
        }
        _ => response(
            200,
            "Content-Type: text/plain\r\n",
            format!("{} {}", &request[..request.find(" HTTP").unwrap()], request.split_once("\r\n\r\n").unwrap().1)
                .as_bytes(),
        ),
    }
}

pub fn serve() -> Server {
    serve_with(answer)
}

pub fn serve_with(answer: fn(&str) -> Vec<u8>) -> Server {
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Log::new());
    let (url, add) = (format!("http://{}", listener.local_addr().unwrap()), log.adder());
    std::thread::spawn(move || {
        for stream in listener.incoming().take(100).flatten() {
            let (mut reader, mut request) = (BufReader::new(&stream), String::new());
            while reader.read_line(&mut request).unwrap() > 2 {}
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
            add(request.clone());
            let _ = (&stream).write_all(&answer(&request));
        }
    });
    Server(url, log)
}

pub fn sandbox(server: &Server, rule: impl FnOnce(Net) -> Net) -> wardian::SandboxBuilder {
    Sandbox::builder().env("URL", &server.0).net(rule(Net::new(format!("{}/v1/", server.0))))
}

#[test]
fn the_network_is_off_by_default_everywhere() {
    let server = serve();
    let mut sandbox = Sandbox::builder().env("URL", &server.0).build().unwrap();
    for script in ["curl -s $URL", "wget -qO- $URL", "echo $URL | xargs curl", "node -e 'await fetch(process.env.URL)'"]
    {
        let output = sandbox.run(script).unwrap();
        assert_has(output.stderr_text(), "no network access");
        assert_ne!(output.status, 0);
    }
    assert!(server.1.items().is_empty());
}

#[test]
fn a_rule_matches_the_parsed_url_and_the_method() {
    let (server, other) = (serve(), serve());
    let mut sandbox = sandbox(&server, |rule| rule.methods(["GET", "POST"])).env("OTHER", &other.0).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "curl -sf $URL/v1/a?b; curl -s -d x=1 $URL/v1"), "GET /v1/a?b POST /v1 x=1");
    let script = "const r = await fetch(process.env.URL + '/v1/js', { method: 'POST', body: 'hi' }); return [r.status, await r.text()]";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "[200,\"POST /v1/js hi\"]\n");
    assert_eq!(sandbox.run("curl -sf $URL/v1/missing").unwrap().status, 22);
    let refused = [
        "$URL/v10",
        "$URL/v1/../admin",
        "$URL/v1/%2e%2e/admin",
        "$URL/v1/..%2fadmin",
        "-X DELETE $URL/v1/",
        "$OTHER/v1/",
        "${URL/http/https}/v1/",
        "$URL@${OTHER#http://}/v1/",
    ];
    for arguments in refused {
        assert_ends(
            &sandbox.run(format!("curl -s {arguments}")).unwrap(),
            7,
            &format!("the only requests granted are GET, POST {}/v1/", server.0),
        );
    }
    assert_eq!((server.1.items().len(), other.1.items().len()), (4, 0));
}

#[test]
fn every_redirect_is_checked_again() {
    let (server, other) = (serve(), serve());
    let posts = Net::new(format!("{}/post/", server.0)).methods(["POST"]);
    let mut sandbox = sandbox(&server, |rule| rule).net(posts).env("OTHER", &other.0).build().unwrap();
    assert_eq!(
        stdout(&mut sandbox, "curl -sL $URL/v1/302?/v1/a; curl -sL -d x $URL/post/302?/v1/b"),
        "GET /v1/a GET /v1/b "
    );
    for arguments in
        ["$URL/v1/302?/admin", "$URL/v1/302?$OTHER/v1/", "-d x $URL/post/307?/v1/c", "$URL/v1/302?file:///etc/passwd"]
    {
        assert_ends(&sandbox.run(format!("curl -sL {arguments}")).unwrap(), 7, "(a redirect): denied");
    }
    assert_eq!(sandbox.run("curl -sL --max-redirs 3 $URL/v1/loop").unwrap().status, 47);
    assert!(other.1.items().is_empty());
}

#[test]
fn a_script_cannot_change_what_a_request_means() {
    let server = serve();
    let mut sandbox = sandbox(&server, |rule| rule).build().unwrap();
    for header in [
        "'Host: other.test'",
        "$'X: a\\r\\nHost: b'",
        "'X-HTTP-Method-Override: DELETE'",
        "'Transfer-Encoding: chunked'",
    ] {
        assert_ne!(sandbox.run(format!("curl -s -H {header} $URL/v1/")).unwrap().status, 0, "{header}");
    }
    assert!(server.1.items().is_empty());
}

#[test]
fn count_size_and_time_have_limits() {
    let server = serve();
    let builder = sandbox(&server, |rule| rule.methods(["GET", "POST"]))
        .limits(|limits| (limits.requests, limits.http_body) = (2, 1 << 20));
    let mut sandbox = builder.build().unwrap();
    assert_ends(&sandbox.run("for i in 1 2 3; do curl -s $URL/v1/; done").unwrap(), 7, "requests limit of 2");
    assert_has(sandbox.run("curl -sS --compressed $URL/v1/bomb").unwrap().stderr_text(), "http_body limit of 1MiB");
    assert_has(
        sandbox.run("head -c 600k /dev/zero > f; curl -sS -F a=@f -F b=@f $URL/v1/").unwrap().stderr_text(),
        "http_body limit",
    );
    assert_eq!(sandbox.run("curl -s --max-time 0.05 $URL/v1/slow").unwrap().status, 28);
    assert_eq!(sandbox.run(Script::sh("curl $URL/v1/slow").timeout(Duration::from_millis(50))).unwrap().status, 124);
}

#[test]
fn a_credential_goes_only_to_its_origin_and_never_comes_back() {
    let (server, other, (audit, log), recording) =
        (serve(), serve(), audit_log(), tempfile::NamedTempFile::new().unwrap());
    let builder = sandbox(&server, |rule| rule.credential("Authorization", "Bearer ", SECRET)).net(Net::new(&other.0));
    let mut sandbox = builder.env("OTHER", &other.0).audit(&audit).build().unwrap();
    let script = "curl -si --compressed -H 'Authorization: mine' $URL/v1/leak | tee leak; curl -sL -H 'Authorization: mine' $URL/v1/302?$OTHER/; env";
    let printed = stdout(&mut sandbox, Script::sh(script).record_to(recording.reopen().unwrap()));
    assert_eq!(
        server.1.items()[0].lines().filter(|line| line.starts_with("authorization")).collect::<Vec<_>>(),
        [format!("authorization: Bearer {SECRET}")]
    );
    assert!(!other.1.items()[0].contains("authorization"));
    assert_has(&printed, "authorization: Bearer ****");
    // The middle of the secret, as it is and at each offset in base64.
    let forms = ["0123456789", "MDEyMzQ1Njc4", "MTIzNDU2Nzg5", "MjM0NTY3ODlh"];
    for kept in [printed.into_bytes(), log.items().concat().into_bytes(), sandbox.read_file("leak").unwrap()] {
        assert!(
            forms.iter().all(|form| memchr::memmem::find(&kept, form.as_bytes()).is_none()),
            "{}",
            String::from_utf8_lossy(&kept)
        );
    }
    assert!(memchr::memmem::find(&std::fs::read(&recording).unwrap(), SECRET.as_bytes()).is_none());
    assert_has(sandbox.run("curl -sS $URL/v1/brotli").unwrap().stderr_text(), "cannot be checked for credentials");
    let in_the_clear = Net::new("http://api.example.com/").credential("Authorization", "", SECRET);
    assert!(
        matches!(Sandbox::builder().net(in_the_clear).build(), Err(Error::Config(why)) if why.contains("only over https"))
    );
}
