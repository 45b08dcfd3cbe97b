//! HTTPS, against loopback servers whose certificates each test makes with `openssl`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, ServerConnection, StreamOwned, SupportedProtocolVersion};
use wardian::mount::Mode;
use wardian::{EffectOutcome, Error, Manifest, Mount, Net, Sandbox, Script};

use crate::support::*;

const SECRET: &str = "sk-live-0123456789abcdef";

/// A directory with an authority's `ca.pem`, and the `server.pem` that it signed for `name`.
fn certificates(name: &str) -> tempfile::TempDir {
    let directory = tree(&[("config", "[req]\ndistinguished_name = name\n[name]\n")]);
    for arguments in [
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext basicConstraints=CA:TRUE".into(),
        format!(
            "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key -addext subjectAltName={name}"
        ),
    ] {
        let words = format!("req -x509 -config config -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {arguments}");
        let made = Command::new("openssl").args(words.split(' ')).current_dir(&directory).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    }
    directory
}

/// Its URL, and the head of each request that it has had. It echoes that, redirects to any query,
/// and answers `/garbled` outside TLS.
fn serve(certificates: &tempfile::TempDir, version: &'static SupportedProtocolVersion) -> (String, Log<String>) {
    let chain = vec![CertificateDer::from_pem_file(certificates.path().join("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(certificates.path().join("server.key")).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config = config.with_protocol_versions(&[version]).unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(chain, key).unwrap());
    let (listener, log) = (TcpListener::bind("127.0.0.1:0").unwrap(), Log::new());
    let (url, add) = (format!("https://{}/", listener.local_addr().unwrap()), log.adder());
    std::thread::spawn(move || {
        for socket in listener.incoming().take(100).flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let Some(target) = head.split(' ').nth(1) else { continue };
            let status =
                target.split_once('?').map_or("200 OK".into(), |(_, to)| format!("302 Found\r\nLocation: {to}"));
            add(head.clone());
            if target == "/garbled" {
                let _ = stream.sock.write_all(b"this is no TLS record");
                continue;
            }
            let reply =
                format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{head}", head.len());
            let _ = stream.write_all(reply.as_bytes());
        }
    });
    (url, log)
}

fn with_credential(url: &str) -> Net {
    Net::new(url).credential("Authorization", "Bearer ", SECRET)
}

#[test]
fn every_client_reaches_a_trusted_server_which_alone_sees_the_credential() {
    let certificates = certificates("IP:127.0.0.1");
    for version in [&TLS12, &TLS13] {
        let (url, requests) = serve(&certificates, version);
        let rule = with_credential(&url).root_certificates(read(&certificates, "ca.pem"));
        let mut sandbox = Sandbox::builder().env("URL", &url).net(rule).build().unwrap();
        let fetch = Script::js("return await (await fetch(process.env.URL)).text()");
        for script in [Script::sh("curl -sS $URL"), Script::sh("wget -qO- $URL"), fetch] {
            assert_has(stdout(&mut sandbox, script), "authorization: Bearer ****");
        }
        assert_eq!(requests.items().concat().matches(&format!("authorization: Bearer {SECRET}")).count(), 3);
    }
}

#[test]
fn a_server_with_an_unknown_authority_or_another_name_gets_no_request() {
    let (own, misnamed) = (certificates("IP:127.0.0.1"), certificates("DNS:other.test"));
    for (served, trusted) in [(&own, None), (&own, Some(&misnamed)), (&misnamed, Some(&misnamed))] {
        let (url, requests) = serve(served, &TLS13);
        let rule = trusted.map(|it| read(it, "ca.pem")).into_iter().fold(with_credential(&url), Net::root_certificates);
        let mut sandbox = Sandbox::builder().env("URL", &url).net(rule).build().unwrap();
        assert_ends(&sandbox.run("curl -sS $URL").unwrap(), 60, "certificate");
        assert_ne!(sandbox.run("curl -sSk $URL").unwrap().status, 0);
        assert_ends(&sandbox.run(Script::js("await fetch(process.env.URL)")).unwrap(), 1, "certificate");
        assert_eq!(requests.items(), [""; 0]);
    }
}

#[test]
fn a_fault_in_tls_leaves_the_outcome_unknown_once_the_request_has_gone() {
    let certificates = certificates("IP:127.0.0.1");
    let (url, _) = serve(&certificates, &TLS13);
    let outcome = |rule: Net| {
        let mut sandbox = Sandbox::builder().net(rule.methods(["POST"])).build().unwrap();
        sandbox.run(format!("curl -X POST {url}garbled")).unwrap().effects[0].outcome
    };
    assert_eq!(outcome(Net::new(&url).root_certificates(read(&certificates, "ca.pem"))), EffectOutcome::Unknown);
    assert_eq!(outcome(Net::new(&url)), EffectOutcome::Failed);
}

#[test]
fn a_credential_does_not_leave_tls() {
    let (certificates, plain) = (certificates("IP:127.0.0.1"), crate::network::serve());
    let (url, _) = serve(&certificates, &TLS13);
    let rule = with_credential(&url).root_certificates(read(&certificates, "ca.pem"));
    let builder = Sandbox::builder().env("URL", &url).env("PLAIN", &plain.0).net(rule).net(Net::new(&plain.0));
    let mut sandbox = builder.build().unwrap();
    assert_eq!(stdout(&mut sandbox, "curl -sSL $URL?$PLAIN/moved"), "GET /moved ");
    assert!(!plain.1.items().concat().contains("authorization"));
    for same_port_in_the_clear in ["curl -sS ${URL/s/}", "curl -sSL $URL?${URL/s/}"] {
        assert_ends(&sandbox.run(same_port_in_the_clear).unwrap(), 7, "denied");
    }
}

#[test]
fn a_manifest_names_a_file_of_authorities_that_scripts_cannot_change() {
    let certificates = certificates("IP:127.0.0.1");
    let (url, _) = serve(&certificates, &TLS13);
    let manifest =
        |file| Manifest::parse(&format!("[[net]]\nurl = '{url}'\nroot_certificates = '{file}'"), &certificates);
    let from_windows = format!("\u{feff}{}", read(&certificates, "ca.pem").trim_end().replace('\n', "\r\n"));
    std::fs::write(certificates.path().join("saved.pem"), from_windows).unwrap();
    let builder = Sandbox::builder().manifest(&manifest("saved.pem").unwrap());
    assert_has(stdout(&mut builder.build().unwrap(), format!("curl -sS {url}").as_str()), "GET / HTTP/1.1");
    let writable = builder.mount(Mount::host(certificates.path(), "/workspace").mode(Mode::ReadWrite));
    assert!(matches!(writable.build(), Err(Error::Config(why)) if why.contains("saved.pem")));
    assert_has(manifest("ca.key").unwrap_err().to_string(), "certificates in PEM form");
}

/// The variable is read once for a process, so the request is made by another run of this test.
#[test]
fn the_authorities_in_ssl_cert_file_are_trusted() {
    if let Ok(url) = std::env::var("SERVER_UNDER_TEST") {
        let mut sandbox = Sandbox::builder().env("URL", &url).net(Net::new(&url)).build().unwrap();
        return assert_has(stdout(&mut sandbox, "curl -sS $URL"), "GET / HTTP/1.1");
    }
    let (trusted, other) = (certificates("IP:127.0.0.1"), certificates("IP:127.0.0.1"));
    let (url, requests) = serve(&trusted, &TLS13);
    for (authority, reached) in [(&other, 0), (&trusted, 1)] {
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.arg("the_authorities_in_ssl_cert_file").env("SSL_CERT_FILE", authority.path().join("ca.pem"));
        let passed = test.env("SERVER_UNDER_TEST", &url).output().unwrap().status.success();
        assert_eq!((passed, requests.items().len()), (reached == 1, reached));
    }
}
