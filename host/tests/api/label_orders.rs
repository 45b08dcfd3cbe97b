//! Whatever the order of calls, forks, restores and restarts, nothing goes out unasked once a source has been touched.
//!
//! The model is one bit: whether any of the sandboxes has touched a source.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use wardian::mount::Mode;
use wardian::{Allow, Label, Mount, Sandbox, SandboxBuilder, Script, Store};
use wardian_protocol::Call;
use wardian_protocol::mount::{Kind, Operation};

use crate::stand_in::{send_calls, tool};
use crate::support::*;

#[derive(Debug, Clone, Copy)]
enum Act {
    CallSource,
    ReadSource,
    Send,
    /// Goes out unasked until there is a label, and then with approval.
    Pay,
    Write,
}

#[derive(Debug, Clone)]
enum Move {
    /// On the sandbox with this number; the session has the last.
    Run(usize, Vec<Act>),
    Fork(usize),
    Reset(usize),
    Snapshot(usize),
    Restore(usize),
    /// The process dies after this, before the session is saved. Only the store is left.
    Crash(Vec<Act>),
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    let act = prop_oneof![
        1 => Just(Act::CallSource),
        1 => Just(Act::ReadSource),
        6 => Just(Act::Send),
        3 => Just(Act::Pay),
        3 => Just(Act::Write),
    ];
    proptest::collection::vec(act, 0..5)
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let one = prop_oneof![
        5 => (0..9_usize, acts()).prop_map(|(which, acts)| Move::Run(which, acts)),
        2 => (0..9_usize).prop_map(Move::Fork),
        1 => (0..9_usize).prop_map(Move::Reset),
        2 => (0..9_usize).prop_map(Move::Snapshot),
        2 => (0..9_usize).prop_map(Move::Restore),
        1 => acts().prop_map(Move::Crash),
    ];
    proptest::collection::vec(one, 5..20)
}

struct World {
    root: tempfile::TempDir,
    builder: SandboxBuilder,
    sent: Log<Value>,
    paid: Log<Value>,
    asked: Log<()>,
    is_touched: bool,
    /// What the model says has been sent, paid, asked and written.
    expected: [usize; 4],
    names_used: usize,
}

impl World {
    fn new() -> Self {
        let root = tree(&[("hr/ada", "90000"), ("out/.keep", "")]);
        let ((send, sent), (pay, paid), asked) = (echo_tool("send"), echo_tool("pay"), Log::new());
        let ask = asked.adder();
        let builder = (Sandbox::builder().tool(echo_tool("get").0).tool(send).tool(pay))
            .mount(Mount::host(root.path().join("hr"), "/hr"))
            .mount(Mount::host(root.path().join("out"), "/out").mode(Mode::ReadWrite).unless("private"))
            .label(Label::new("private").tool("get").mount("/hr"))
            .allow(Allow::new("get"))
            .allow(Allow::new("send").unless("private"))
            .allow(Allow::new("pay").unless("private"))
            .allow(Allow::new("pay").ask())
            .on_approval(move |_| {
                ask(());
                true
            });
        Self { root, builder, sent, paid, asked, is_touched: false, expected: [0; 4], names_used: 0 }
    }

    /// Tells the model, and gives a name that is new.
    fn foresee(&mut self, act: Act) -> usize {
        let [sent, paid, asked, written] = &mut self.expected;
        match act {
            Act::CallSource | Act::ReadSource => self.is_touched = true,
            Act::Send => *sent += usize::from(!self.is_touched),
            Act::Pay => (*paid, *asked) = (*paid + 1, *asked + usize::from(self.is_touched)),
            Act::Write => *written += usize::from(!self.is_touched),
        }
        self.names_used += 1;
        self.names_used
    }

    fn script(&mut self, acts: &[Act]) -> Script {
        let line = |&act: &Act| match (act, self.foresee(act)) {
            (Act::CallSource, _) => "tool get\n".into(),
            (Act::ReadSource, _) => "cat /hr/ada\n".into(),
            (Act::Send, _) => "tool send\n".into(),
            (Act::Pay, _) => "tool pay\n".into(),
            (Act::Write, name) => format!("touch /out/{name}\n"),
        };
        Script::sh(String::from_iter(acts.iter().map(line)))
    }

    fn written(&self) -> usize {
        self.root.path().join("out").read_dir().unwrap().count() - 1
    }

    fn seen(&self) -> [usize; 4] {
        [self.sent.items().len(), self.paid.items().len(), self.asked.items().len(), self.written()]
    }
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..Config::default() })
}

#[test]
fn nothing_goes_out_unasked_once_a_source_has_been_touched() {
    let play = |moves: Vec<Move>| {
        let mut world = World::new();
        let open =
            |world: &World| Store::open(world.root.path().join("store")).unwrap().session("s", &world.builder).unwrap();
        let (mut session, mut others, mut snapshots) = (open(&world), Vec::<Sandbox>::new(), Vec::new());
        for step in moves {
            let pick = |which: usize| which % (others.len() + 1);
            match step {
                Move::Run(which, acts) => match (world.script(&acts), pick(which)) {
                    (script, last) if last == others.len() => drop(session.run(script).unwrap()),
                    (script, index) => drop(others[index].run(script).unwrap()),
                },
                Move::Fork(which) | Move::Reset(which) | Move::Snapshot(which) => {
                    let index = pick(which);
                    let sandbox = others.get_mut(index).unwrap_or(session.sandbox());
                    match step {
                        Move::Reset(_) => sandbox.reset(),
                        Move::Snapshot(_) => snapshots.push(sandbox.snapshot().unwrap()),
                        _ => {
                            let fork = sandbox.fork().unwrap();
                            others.push(fork);
                        }
                    }
                }
                Move::Restore(which) => {
                    let builder = world.builder.clone().ledger(session.sandbox().policy().ledger().clone());
                    others.extend(snapshots.get(which % snapshots.len().max(1)).map(|it| builder.restore(it).unwrap()));
                }
                Move::Crash(acts) => {
                    session.sandbox().run(world.script(&acts)).unwrap();
                    others.clear();
                    drop(session);
                    session = open(&world);
                }
            }
            prop_assert_eq!(world.seen(), world.expected);
        }
        Ok(())
    };
    runner(48).run(&moves(), play).unwrap();
}

#[test]
fn a_guest_that_has_been_taken_over_is_held_to_its_labels() {
    let play = |acts: Vec<Vec<Act>>| {
        let mut world = World::new();
        let on = |point: &str, path: String, operation| Call::Mount {
            point: point.as_bytes().to_vec().into(),
            path: path.into_bytes().into(),
            operation,
        };
        let call = |act: Act| match (act, world.foresee(act)) {
            (Act::CallSource, _) => tool("get", b"{}"),
            (Act::ReadSource, _) => on("/hr", "ada".into(), Operation::Skim { offset: 0, length: 9 }),
            (Act::Send, _) => tool("send", b"{}"),
            (Act::Pay, _) => tool("pay", b"{}"),
            (Act::Write, name) => on("/out", name.to_string(), Operation::Create { kind: Kind::File, mode: 0o644 }),
        };
        let calls = Vec::from_iter(acts.concat().into_iter().map(call));
        // It ends without waiting for the answers, so what was started is counted, and not what handlers saw.
        let effects = send_calls(world.builder.clone(), calls).effects;
        let started = |name: &str| effects.iter().filter(|effect| effect.description.starts_with(name)).count();
        let [sent, paid, asked, written] = world.expected;
        prop_assert_eq!([started("send"), started("pay"), world.written()], [sent, paid - asked, written]);
        Ok(())
    };
    runner(24).run(&proptest::collection::vec(acts(), 4), play).unwrap();
}
