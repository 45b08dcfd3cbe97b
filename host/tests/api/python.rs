//! `python3` under the host's limits. What it computes is in `tests/cases/python`.

use std::time::Duration;

use wardian::{Allow, Sandbox, Script, Stop};

use crate::support::*;

#[test]
fn an_endless_loop_a_memory_hog_and_endless_recursion_keep_the_runs_files() {
    let deep = "import sys\nsys.setrecursionlimit(10**9)\ndef f(): f()\nf()";
    for (code, status, complaint) in [
        ("while True: pass", 124, ""),
        ("a = []\nwhile True:\n  try: a.append(bytes(10**6))\n  except MemoryError: break", 137, "memory limit"),
        ("def f(): f()\nf()", 1, "RecursionError"),
        ("class A:\n  def __repr__(self): return repr(self)\nrepr(A())", 1, "RecursionError"),
        ("import json\njson.loads('[' * 10**6)", 1, "RecursionError"),
        (deep, 137, "memory limit"),
    ] {
        let mut sandbox = Sandbox::builder().limits(|limits| limits.memory = 96 << 20).build().unwrap();
        let limit = if status == 124 { "timeout 0.2" } else { "" };
        let script = Script::sh(format!("echo kept > f; {limit} python3 -; echo $?; cat f")).stdin(code);
        let output = sandbox.run(script).unwrap();
        assert_has(output.stderr_text(), complaint);
        assert_eq!(output.stdout_text(), format!("{status}\nkept\n"), "{code}");
    }
}

#[test]
fn the_deadline_keeps_what_python_wrote() {
    let mut sandbox = Sandbox::new().unwrap();
    let script = "python3 -c 'import pathlib; pathlib.Path(\"f\").write_text(\"kept\"); 9 ** 9 ** 9'";
    let output = sandbox.run(Script::sh(script).timeout(Duration::from_secs(1))).unwrap();
    assert_eq!((output.stop, output.rolled_back), (Some(Stop::Timeout), false));
    assert_eq!(stdout(&mut sandbox, "cat f"), "kept");
}

#[test]
fn no_two_interpreters_start_with_the_same_randomness() {
    let draw = "import random, secrets, sqlite3, tempfile, uuid
print(random.random(), secrets.token_hex(), uuid.uuid4(), tempfile.mktemp(), sep='\\n')
print(*sqlite3.connect(':memory:').execute('select random()'))";
    let draws = [(); 2].map(|()| stdout(&mut Sandbox::new().unwrap(), Script::sh("python3").stdin(draw)));
    assert_eq!(draws[0].lines().zip(draws[1].lines()).filter(|(first, second)| first != second).count(), 5);
}

#[test]
fn a_script_calls_tools_under_their_grants() {
    let (builder, paid) = with_pay();
    let mut sandbox = builder.allow(Allow::new("pay").when("amount", "<=10")).build().unwrap();
    let code = "from wardian import tools, CapabilityError
print(tools.pay(amount=5))
try: tools.pay(amount=50)
except CapabilityError as error: print('denied' in str(error))";
    assert_eq!(stdout(&mut sandbox, Script::sh("python3").stdin(code)), "{'amount': 5}\nTrue\n");
    assert_eq!(paid.items(), amounts([5]));
}

#[test]
fn what_cannot_work_says_at_once_what_to_do() {
    let ungranted = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", ungranted.local_addr().unwrap());
    let mut sandbox = Sandbox::new().unwrap();
    assert_ends(&sandbox.run(format!("pip install --index-url {url} pandas")).unwrap(), 1, "only pure-Python wheels");
    for (code, advice) in [
        ("import pandas", "use csv, sqlite3 and statistics"),
        ("import os; os.fork()", "use subprocess"),
        ("import socket; socket.create_server(('', 80))", "no sockets"),
        ("import multiprocessing; multiprocessing.Process().start()", "concurrent.futures"),
        ("import mmap; mmap.mmap(-1, 1)", "read"),
        ("import threading; threading.Event().wait()", "deadlock"),
        (&format!("import urllib.request; urllib.request.urlopen('{url}')"), "denied"),
    ] {
        assert_ends(&sandbox.run(Script::sh("python3").stdin(code)).unwrap(), 1, advice);
    }
}

#[test]
#[cfg(feature = "http")]
fn http_goes_through_the_host_under_its_rules() {
    let crate::network::Server(url, requests) = crate::network::serve();
    let mut sandbox =
        Sandbox::builder().net(wardian::Net::new(format!("{url}/api/")).methods(["GET", "POST"])).build().unwrap();
    let code = format!(
        "from urllib.request import urlopen
print(urlopen('{url}/api/a', b'sent').read(), urlopen('{url}/api/302?b').read())
for path in ('api/missing', 'other', 'api/302?/other'):
    try: urlopen('{url}/' + path)
    except OSError as error: print(getattr(error, 'code', None), 'denied' in str(error))"
    );
    let expected = "b'POST /api/a sent' b'GET /api/b '\n404 False\nNone True\nNone True\n";
    assert_eq!(stdout(&mut sandbox, Script::sh("python3").stdin(code)), expected);
    assert!(requests.items().iter().all(|request| request.contains(" /api/")));
}
