//! What JavaScript has here that Node cannot be the oracle for: tools, `state`, `shell`, limits and the checker.
#![cfg(test)]

use std::cell::RefCell;
use std::rc::Rc;

use guest::Session;
use guest_kernel::{Host, stack};
use wardian_protocol::check::{Item, Use};
use wardian_protocol::{
    Answer, Call, CatalogQuery, Clock, Event, Language, Outcome, Quotas, Refusal, RefusalKind, Report, Request, Run,
    State, Step, http,
};

const NAMES: &str = r#"["pay/charges","pay/charges/create","pay/list-all","3d/render","add","secret","tools/own"]"#;

/// A host whose tools give back their name and arguments, and whose clock jumps to each deadline.
#[derive(Clone, Default)]
struct Mock(Rc<RefCell<Log>>);

#[derive(Default)]
struct Log {
    output: String,
    now: u64,
    widest_batch: usize,
}

fn answer(call: Call) -> Answer {
    let refuse = |kind| Err(Refusal { kind, message: "not this".into() });
    let bytes = match call {
        Call::Catalog(CatalogQuery::Names) => NAMES.into(),
        Call::Catalog(CatalogQuery::List) => r#"[{"name":"pay/list-all","description":"List"}]"#.into(),
        Call::Tool { name, .. } if name == "secret" => return refuse(RefusalKind::Denied),
        Call::Tool { name, arguments } => [format!("[{name:?},").as_bytes(), &arguments, b"]"].concat(),
        Call::Transfer(request, _) if request.url.contains("denied") => return refuse(RefusalKind::Denied),
        Call::Transfer(http::Request { url, headers, body, .. }, _) => {
            let response = http::Response { status: 201, url, headers, body, ..Default::default() };
            wardian_protocol::encode(&http::TransferReply::Ok(http::Received { response, ..Default::default() }))
        }
        _ => return refuse(RefusalKind::Unknown),
    };
    Ok(bytes.into())
}

impl Host for Mock {
    fn exchange(&self, report: Report) -> Step {
        let mut log = self.0.borrow_mut();
        let mut events = Vec::new();
        for request in report.requests {
            match request {
                Request::Write(_, bytes) => log.output += &String::from_utf8_lossy(&bytes),
                Request::Call(id, call) => events.push(Event::Answer(id, answer(call))),
                _ => {}
            }
        }
        log.widest_batch = log.widest_batch.max(events.len());
        if let (State::Waiting { until: Some(until) }, true) = (report.state, events.is_empty()) {
            log.now = until;
        }
        Step { clock: Clock { monotonic: log.now, wall: 0 }, events }
    }

    fn clock(&self) -> Clock {
        Clock { monotonic: self.0.borrow().now, wall: 0 }
    }
}

struct Sandbox {
    host: Mock,
    session: Session,
    seed: u8,
}

impl Sandbox {
    fn command(&mut self, event: Event) -> Outcome {
        let mut step = Step { clock: self.host.clock(), events: vec![event] };
        loop {
            let report = self.session.step(step);
            let state = report.state.clone();
            step = self.host.exchange(report);
            if let State::Done(outcome) = state {
                return outcome;
            }
        }
    }

    /// Both streams, and then the status unless it is 0.
    fn run(&mut self, script: &str) -> String {
        let (language, script, seed) = (Language::JavaScript, script.as_bytes().to_vec().into(), [self.seed; 32]);
        let outcome =
            self.command(Event::Run(Run { language, name: None, script, args: vec![], seed, has_tools: true }));
        let output = std::mem::take(&mut self.host.0.borrow_mut().output);
        match outcome {
            Outcome::Exited(0) => output.trim_end().into(),
            other => format!("{output}{other:?}"),
        }
    }

    fn check(&mut self, script: &str) -> Vec<Item> {
        self.run("");
        let Outcome::Value(uses) = self.command(Event::Check(Language::JavaScript, script.as_bytes().to_vec().into()))
        else {
            panic!("no answer");
        };
        wardian_protocol::decode::<Vec<Use>>(&uses).unwrap().into_iter().map(|found| found.item).collect()
    }
}

fn in_sandbox(test: impl FnOnce(&mut Sandbox) + Send + 'static) {
    let work = || {
        let host = Mock::default();
        test(&mut Sandbox { session: Session::new(Box::new(host.clone())).unwrap(), host, seed: 0 });
    };
    std::thread::Builder::new().stack_size(stack::NATIVE_THREAD_STACK).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_tool_has_several_spellings() {
    in_sandbox(|sandbox| {
        for (call, name) in [
            ("pay.charges.create", "pay/charges/create"),
            ("pay_charges_create", "pay/charges/create"),
            ("pay.charges", "pay/charges"),
            ("pay.list_all", "pay/list-all"),
            ("pay['list-all']", "pay/list-all"),
            ("_3d.render", "3d/render"),
            ("_3d_render", "3d/render"),
            ("tools.own", "tools/own"),
        ] {
            assert_eq!(sandbox.run(&format!("return {call}()")), format!(r#"["{name}",{{}}]"#));
        }
        assert_eq!(
            sandbox.run("const add = 1; return [add, typeof pays, listTools()]"),
            r#"[1,"undefined",["pay_list_all"]]"#
        );
    });
}

#[test]
fn a_refusal_points_at_the_call() {
    in_sandbox(|sandbox| {
        let caught = "return secret().catch((e) => [e.name, e.message, e.code, e.tool])";
        assert_eq!(sandbox.run(caught), r#"["CapabilityError","not this","ERR_DENIED","secret"]"#);
        for call in [
            "secret()",
            "fs.readFile('gone')",
            "fs.writeFile('/a', 1)",
            "shell.run('false')",
            "fetch('http://denied/')",
        ] {
            let output = sandbox.run(&format!("\n\nawait {call}"));
            assert!(output.starts_with("/workspace/script.js:3\n") && output.ends_with("Exited(1)"), "{output}");
        }
    });
}

#[test]
fn calls_overlap_up_to_the_quota() {
    in_sandbox(|sandbox| {
        let script = "const all = await Promise.all(Array.from({ length: 500 }, (_, n) => add({ n })));
                      return all.every(([, { n }], index) => n === index)";
        assert_eq!(sandbox.run(script), "true");
        assert_eq!(sandbox.host.0.borrow().widest_batch, Quotas::default().pending_calls as usize);
    });
}

#[test]
fn only_state_lasts() {
    in_sandbox(|sandbox| {
        sandbox.run("state.count = 1; globalThis.other = 1; Array.prototype.extra = 1");
        sandbox.run("state = { count: state.count + 1 }; throw new Error()");
        assert!(sandbox.run("state.self = state").contains("state must be data"));
        assert_eq!(sandbox.run("return [state, typeof other, [].extra]"), r#"[{"count":2},"undefined",null]"#);
    });
}

#[test]
fn randomness_follows_the_seed() {
    in_sandbox(|sandbox| {
        let script = "return [Math.random(), crypto.randomUUID()]";
        let first = sandbox.run(script);
        assert_eq!(sandbox.run(script), first);
        sandbox.seed = 1;
        assert_ne!(sandbox.run(script), first);
    });
}

#[test]
fn fetch_goes_through_the_host() {
    in_sandbox(|sandbox| {
        let script = "const r = await fetch('http://a/b', { method: 'PUT', headers: { X: 'y' }, body: '[1]' });
                      return [r.status, r.url, r.headers.get('x'), await r.json()]";
        assert_eq!(sandbox.run(script), r#"[201,"http://a/b","y",[1]]"#);
    });
}

#[test]
fn bad_endings_are_explained() {
    in_sandbox(|sandbox| {
        assert!(sandbox.run("await new Promise(() => {})").ends_with("nothing is left to settle\nExited(13)"));
        assert!(sandbox.run("let a: string").contains("drop the type annotations"));
        assert!(sandbox.run("\u{feff}#!/usr/bin/env node\r\nlet a;\r\n  a.b").contains("script.js:3:3"));
        assert!(sandbox.run("if (1) {\n").contains("Unexpected end of input\n    at /workspace/script.js:1:"));
        assert_eq!(sandbox.run("import { sep } from 'path'\nreturn (await shell('cat', { input: sep })).stdout"), "/");
    });
}

#[test]
fn the_checker_finds_what_is_literal() {
    in_sandbox(|sandbox| {
        let script = "import net from 'net'; const { a } = state; function own() {} own(/\\/add()/, `${eval(a)}add()`);
                      await pay_charges_create({ amount: -5, to: ['x'], note: a });
                      fs.writeFileSync('/etc/x', ''); fetch('https://a/', { method: 'post' }); shell('nope')";
        let arguments = r#"{"amount":-5,"to":["x"]}"#.into();
        let expected = [
            Item::Command { name: "net".into(), exists: false },
            Item::Unknown("code given to eval".into()),
            Item::Tool { name: "pay/charges/create".into(), arguments, is_whole: false },
            Item::Path { path: "/etc/x".into(), writes: true, is_allowed: false },
            Item::Url { url: "https://a/".into(), method: Some("POST".into()) },
            Item::Command { name: "nope".into(), exists: false },
        ];
        assert_eq!(sandbox.check(script), expected);
        assert!(matches!(sandbox.check("let = = 1")[..], [Item::SyntaxError { .. }]));
    });
}
