//! `curl` and `wget` in the real sandbox, against a server that each test starts on the loopback interface.
#![cfg(test)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

/// The first line of every request so far.
type Log = Arc<Mutex<Vec<String>>>;

/// Answers by path. Any path that it does not know gets its own request back.
fn serve(mut stream: TcpStream, log: &Log) -> std::io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(&stream), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let length = request.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    let first_line = request.lines().next().unwrap_or_default().to_owned();
    let is_first_time = !log.lock().unwrap().contains(&first_line);
    log.lock().unwrap().push(first_line.clone());
    let (status, body) = match first_line.split(' ').nth(1).unwrap_or_default() {
        "/api/a.txt" => ("200 OK", "hello\n"),
        "/api/moved" => ("302 Found\r\nLocation: /api/a.txt", ""),
        "/api/missing" => ("404 Not Found", "gone\n"),
        "/api/flaky" if is_first_time => ("503 Service Unavailable", ""),
        "/api/flaky" => ("200 OK", "at last\n"),
        "/api/stuck" => return std::io::copy(&mut stream, &mut std::io::sink()).map(drop),
        _ => ("200 OK", request.as_str()),
    };
    write!(stream, "HTTP/1.1 {status}\r\nX-Id: 7\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())?;
    stream.write_all(if first_line.starts_with("HEAD") { b"" } else { body.as_bytes() })
}

/// Runs a script that is granted `$API`, a path under `$SERVER`. Returns its output without carriage returns.
fn run(script: &str) -> (String, Vec<String>) {
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Log::default());
    let (server, shared_log) = (format!("http://{}", listener.local_addr().unwrap()), log.clone());
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(serve(stream, &shared_log))));
    let mut manifest = tempfile::NamedTempFile::new().unwrap();
    write!(manifest, "version = 1\n[[net]]\nurl = '{server}/api/'\nmethods = ['GET', 'HEAD', 'POST', 'PUT']\n")
        .unwrap();
    let script = format!("exec 2>&1; SERVER={server}; API=$SERVER/api\n{script}");
    let mut command = Command::new(env!("CARGO_BIN_EXE_wardian"));
    let output =
        command.args(["run", "-c", &script, "--manifest"]).arg(manifest.path()).stdin(Stdio::null()).output().unwrap();
    (String::from_utf8_lossy(&output.stdout).replace('\r', ""), log.lock().unwrap().clone())
}

fn check(script: &str, expected: &str) {
    assert_eq!(run(script).0, expected, "from: {script}");
}

#[test]
fn a_response_goes_to_standard_output_or_a_file() {
    check(
        "curl $API/a.txt; curl -sO $API/a.txt -o d/b --create-dirs $API/a.txt; cat a.txt d/b",
        "hello\nhello\nhello\n",
    );
    check(
        "curl -sI $API/a.txt | head -2; curl -s -D h -o /dev/null $API/a.txt; grep -c x-id h",
        "HTTP/1.1 200 OK\nx-id: 7\n1\n",
    );
}

#[test]
fn data_is_encoded_and_sets_the_method() {
    check("curl -sG -d a=1 --data-urlencode 'q=x &é' $API/e | head -1", "GET /api/e?a=1&q=x+%26%C3%A9 HTTP/1.1\n");
    check("printf 'a\\nb' > f; curl -s -d @f --data-raw @f $API/e | sed -n '1p;$p'", "POST /api/e HTTP/1.1\nab&@f");
    check("echo '{}' | curl -s --json @- $API/e | grep -ic ': application/json'", "2\n");
    check("echo x > f; curl -sT f $API/ | sed -n '1p;$p'", "PUT /api/f HTTP/1.1\nx\n");
}

#[test]
fn forms_are_multipart() {
    let expected = "--\nContent-Disposition: form-data; name=\"a\"\n\n1\n--\n\
        Content-Disposition: form-data; name=\"f\"; filename=\"f.txt\"\nContent-Type: text/plain\n\nx\n--\n";
    check("printf x > f.txt; curl -s -F a=1 -F f=@f.txt $API/e | sed '1,/^\\r$/d; s/^--.*/--/'", expected);
}

#[test]
fn headers_are_added_and_replaced() {
    let script =
        "curl -s -u al:pw -H 'Accept: a/b' -A me $API/e | grep -iE '^(auth|accept:|user)' | cut -d' ' -f2- | sort";
    check(script, "Basic YWw6cHc=\na/b\nme\n");
}

#[test]
fn redirects_are_followed_on_request() {
    check(
        "curl -s -w '%{http_code}\\n' $API/moved; curl -sL -w '%{num_redirects} %header{x-id}' $API/moved",
        "302\nhello\n1 7",
    );
}

#[test]
fn failures_have_curls_statuses() {
    check("curl -s $API/missing; echo $?; curl -s --fail-with-body $API/missing; echo $?", "gone\n0\ngone\n22\n");
    check("curl -fsS $API/missing -o f; echo $?; ls", "curl: (22) The requested URL returned error: 404\n22\n");
    check("curl -s -m 0.1 -w '%{http_code} ' $API/stuck; echo $?", "000 28\n");
    check("curl -s --retry 2 $API/flaky", "at last\n");
}

#[test]
fn a_denial_is_loud_and_sends_nothing() {
    let (output, requests) =
        run("for c in 'curl -s --retry 3' 'wget -q'; do $c $SERVER/other 2> e; echo $? $(head -c 5 e); done
        curl -sX DELETE $API/a.txt 2> e; echo $?; curl -k $API/a.txt 2> e; echo $?");
    assert_eq!(output, "7 curl:\n4 wget:\n7\n2\n");
    assert_eq!(requests, Vec::<String>::new());
}

#[test]
fn wget_saves_without_replacing() {
    check(
        "wget -qO- $API/moved; wget -q -P d $API/a.txt $API/a.txt; ls d; wget -q $API/missing; echo $?",
        "hello\na.txt\na.txt.1\n8\n",
    );
}
