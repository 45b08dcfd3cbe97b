//! Content encodings, ranges and redirects. The expected answers are those of curl 8, GNU Wget and Node 20.

use std::io::Read;

use flate2::{Compression, read};
use wardian::{EffectOutcome, Sandbox, Script};

use crate::network::{SECRET, response, sandbox, serve_with};
use crate::support::*;

const TEXT: &[u8] = b"hello, world";

fn encode(encoding: &str, data: &[u8]) -> Vec<u8> {
    let (mut encoded, level, length) = (Vec::new(), Compression::best(), data.len() as u32);
    let _ = match encoding.trim().to_lowercase().as_str() {
        "gzip" | "x-gzip" => read::GzEncoder::new(data, level).read_to_end(&mut encoded),
        "deflate" => read::ZlibEncoder::new(data, level).read_to_end(&mut encoded),
        "raw" => read::DeflateEncoder::new(data, level).read_to_end(&mut encoded),
        // One stored block of each format.
        "br" => return [&((length - 1) << 4 | 1 << 20).to_le_bytes()[..3], data, &[3]].concat(),
        "zstd" => {
            return [b"\x28\xb5\x2f\xfd\x20", &[length as u8][..], &(length << 3 | 1).to_le_bytes()[..3], data]
                .concat();
        }
        _ => return data.into(),
    };
    encoded
}

/// `/v1/KIND/DETAIL`.
fn answer(request: &str) -> Vec<u8> {
    let [method, target, ..] = request.split(' ').collect::<Vec<_>>()[..] else { panic!("{request}") };
    let (kind, detail) = target["/v1/".len()..].split_once('/').unwrap();
    let header =
        |name: &str| request.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("-");
    let labelled = |status, body: &[u8]| {
        response(status, &format!("Content-Encoding: {}\r\n", detail.replace("raw", "deflate")), body)
    };
    let encoded = |data: &[u8]| detail.split(',').fold(data.to_vec(), |data, encoding| encode(encoding, &data));
    match kind {
        "empty" => response(detail.parse().unwrap(), "Content-Encoding: gzip\r\n", b""),
        "text" => labelled(200, &encoded(TEXT)),
        "corrupt" => labelled(201, TEXT),
        "leak" => labelled(200, &encoded(format!("key {SECRET} key {SECRET}").as_bytes())),
        "piece" => labelled(206, &encoded(SECRET.as_bytes())[..30]),
        "range" if header("accept-encoding").contains("gzip") => {
            response(206, "Content-Encoding: gzip\r\n", &encode("gzip", TEXT)[..5])
        }
        "range" => response(206, "", &TEXT[..5]),
        "move" => response(detail.parse().unwrap(), "Location: /v1/echo/\r\nContent-Encoding: gzip\r\n", b"junk"),
        "accepts" => response(200, "", header("accept-encoding").as_bytes()),
        _ => {
            let body = request.split_once("\r\n\r\n").unwrap().1;
            response(200, "", format!("{method} {body} {}", header("content-type")).as_bytes())
        }
    }
}

fn connected(has_credential: bool) -> Sandbox {
    let server = serve_with(answer);
    let builder = sandbox(&server, |rule| {
        let rule = rule.methods(["GET", "HEAD", "POST", "PUT", "DELETE"]);
        if has_credential { rule.credential("Authorization", "", SECRET) } else { rule }
    });
    builder.env("U", format!("{}/v1", server.0)).build().unwrap()
}

fn fetched(sandbox: &mut Sandbox, path: &str, options: &str) -> String {
    let script =
        format!("const r = await fetch(process.env.U + '/{path}', {{ {options} }}); return r.status + await r.text()");
    stdout(sandbox, Script::js(script)).trim_end().into()
}

#[test]
fn an_empty_body_needs_no_decoding() {
    for mut sandbox in [connected(false), connected(true)] {
        for (status, method) in [(204, "DELETE"), (304, "GET"), (201, "POST"), (200, "HEAD")] {
            let script = format!("curl -s --compressed -X {method} -w '%{{http_code}}' $U/empty/{status}");
            assert_eq!(stdout(&mut sandbox, script), status.to_string());
            assert_eq!(
                fetched(&mut sandbox, &format!("empty/{status}"), &format!("method: '{method}'")),
                status.to_string()
            );
        }
        assert_has(
            stdout(&mut sandbox, "wget -q --spider $U/text/gzip && curl -sI $U/text/gzip"),
            "content-encoding: gzip",
        );
    }
}

#[test]
fn a_body_is_decoded_only_for_a_client_that_asks() {
    for has_credential in [false, true] {
        let mut sandbox = connected(has_credential);
        for encoding in ["gzip", "GZIP", "x-gzip", "deflate", "raw", "br", "zstd", "deflate,gzip", "identity"] {
            assert_eq!(stdout(&mut sandbox, format!("curl -sS --compressed $U/text/{encoding}")), "hello, world");
            assert_eq!(fetched(&mut sandbox, &format!("text/{encoding}"), ""), "200hello, world");
        }
        for download in ["curl -sS -o f", "wget -qO f"] {
            stdout(&mut sandbox, format!("{download} $U/text/gzip"));
            assert_eq!(sandbox.read_file("f").unwrap(), encode("gzip", TEXT));
        }
        assert_eq!(stdout(&mut sandbox, "wget -qO- --compression=auto $U/text/gzip"), "hello, world");
        let asked = "curl -s $U/accepts/; curl -s -H 'Accept-Encoding: x' $U/accepts/; wget -qO- $U/accepts/";
        assert_eq!(stdout(&mut sandbox, asked), "-xidentity");
        assert_eq!(fetched(&mut sandbox, "accepts/", ""), "200gzip, deflate");
    }
}

#[test]
fn a_body_that_cannot_be_decoded_fails_although_the_request_was_made() {
    let mut sandbox = connected(false);
    let output = sandbox.run("curl -sS --compressed -d x -w '%{http_code}' $U/corrupt/gzip").unwrap();
    assert_ends(&output, 61, "cannot be decompressed");
    assert_eq!((&*output.stdout_text(), output.effects[0].outcome), ("201", EffectOutcome::Done));
    assert_ends(&sandbox.run("curl -sS --compressed $U/text/other").unwrap(), 61, "Unrecognized content encoding");
    assert_eq!(fetched(&mut sandbox, "text/other", ""), "200hello, world");
    let script =
        "const r = await fetch(process.env.U + '/corrupt/gzip'); return r.text().catch((e) => [r.status, e.name])";
    assert_eq!(stdout(&mut sandbox, Script::js(script)), "[201,\"TypeError\"]\n");
}

#[test]
fn a_range_is_of_the_plain_content() {
    let mut sandbox = connected(true);
    assert_eq!(stdout(&mut sandbox, "curl -sS -r 0-4 $U/range/"), "hello");
    assert_eq!(fetched(&mut sandbox, "range/", "headers: { range: 'bytes=0-4' }"), "206hello");
}

#[test]
fn a_credential_is_masked_in_every_encoding_whether_or_not_it_is_undone() {
    let mut sandbox = connected(true);
    let masked = format!("key {0} key {0}", "*".repeat(SECRET.len()));
    for encoding in ["gzip", "GZIP", "deflate", "raw", "br", "zstd", "gzip,br"] {
        assert_eq!(stdout(&mut sandbox, format!("curl -sS --compressed $U/leak/{encoding}")), masked);
        assert_eq!(fetched(&mut sandbox, &format!("leak/{encoding}"), ""), format!("200{masked}"));
    }
    for script in ["curl -s $U/leak/gzip | gunzip", "wget -qO- $U/leak/gzip,gzip | gunzip | gunzip"] {
        assert_eq!(stdout(&mut sandbox, script), masked);
    }
    for path in ["leak/br", "leak/zstd", "leak/other", "piece/gzip"] {
        let output = sandbox.run(format!("curl -sS $U/{path}")).unwrap();
        assert_ends(&output, 61, "credential");
        assert_eq!(output.stdout, b"");
    }
}

#[test]
fn a_redirect_changes_the_method_and_the_body_as_each_client_does() {
    let mut sandbox = connected(false);
    for (command, status, expected) in [
        ("curl -sL -X POST", 302, "POST  -"),
        ("curl -sL -X POST -d x", 303, "POST  -"),
        ("curl -sL -X PUT -d x", 301, "PUT  -"),
        ("curl -sL -X DELETE", 303, "DELETE  -"),
        ("curl -sL -d x", 302, "GET  -"),
        ("curl -sL --json 1", 302, "GET  application/json"),
        ("curl -sL --json 1", 307, "POST 1 application/json"),
        ("curl -sL --post302 -d x", 302, "POST x application/x-www-form-urlencoded"),
        ("printf x | curl -sL -T -", 302, "PUT x -"),
        ("printf x | curl -sL -T -", 303, "GET  -"),
        ("wget -qO- --post-data x", 301, "GET  -"),
        ("wget -qO- --post-data x", 308, "POST x application/x-www-form-urlencoded"),
    ] {
        assert_eq!(stdout(&mut sandbox, format!("{command} $U/move/{status}")), expected, "{command}, {status}");
    }
    assert_eq!(fetched(&mut sandbox, "move/302", "method: 'POST', body: 'x'"), "200GET  -");
    assert_eq!(fetched(&mut sandbox, "move/302", "method: 'PUT', body: 'x'"), "200PUT x text/plain;charset=UTF-8");
    assert_eq!(stdout(&mut sandbox, "curl -sIL $U/move/301 | grep -o '^HTTP/1.1 ...'"), "HTTP/1.1 301\nHTTP/1.1 200\n");
    assert_eq!(sandbox.run("curl -sL --max-redirs 0 $U/move/302").unwrap().status, 47);
}
