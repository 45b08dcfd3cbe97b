//! A session's files stay in its store until they are read, and a save writes only what has changed.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use wardian::store::{Backend, Session, Transaction};
use wardian::{Engine, Error, Mount, Sandbox, SandboxBuilder, Script, Store};

use crate::approvals::asking;
use crate::support::*;

/// A backend that counts what passes through it, and fails when told to.
#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    values: BTreeMap<String, Vec<u8>>,
    /// What the transaction that is under way has overwritten.
    replaced: Vec<(String, Option<Vec<u8>>)>,
    operations: usize,
    bytes: usize,
    fails_to_read: bool,
    fails_to_commit: bool,
}

impl Backend for Memory {
    fn transact(&self, body: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> io::Result<()> {
        let mut entries = self.0.lock().unwrap();
        let (is_done, replaced) = (body(&mut *entries), std::mem::take(&mut entries.replaced));
        if !is_done || (entries.fails_to_commit && !replaced.is_empty()) {
            replaced.into_iter().rev().for_each(|(key, value)| _ = entries.put(key, value));
            return Err(io::Error::other("it is down"));
        }
        Ok(())
    }

    fn claim(&self, _: &str) -> io::Result<Option<Box<dyn Send>>> {
        Ok(Some(Box::new(())))
    }
}

impl Entries {
    fn put(&mut self, key: String, value: Option<Vec<u8>>) -> Option<Vec<u8>> {
        match value {
            Some(value) => self.values.insert(key, value),
            None => self.values.remove(&key),
        }
    }
}

impl Transaction for Entries {
    fn get(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        if self.fails_to_read && key.starts_with("blob/") {
            return Err(io::Error::other("db.internal is down"));
        }
        let value = self.values.get(key).cloned();
        self.operations += 1;
        self.bytes += value.as_ref().map_or(0, Vec::len);
        Ok(value)
    }

    fn set(&mut self, key: &str, value: Option<&[u8]>) -> io::Result<()> {
        self.operations += 1;
        self.bytes += value.map_or(0, <[u8]>::len);
        let earlier = self.put(key.into(), value.map(Vec::from));
        self.replaced.push((key.into(), earlier));
        Ok(())
    }

    fn keys(&mut self, prefix: &str) -> io::Result<Vec<String>> {
        Ok(self.values.keys().filter(|key| key.starts_with(prefix)).cloned().collect())
    }
}

impl Memory {
    fn store(&self) -> Store {
        Store::on(self.clone())
    }

    fn open(&self, builder: &SandboxBuilder) -> Session {
        self.store().session("s", builder).unwrap()
    }

    /// Opens the session, runs a script that must succeed, and closes it.
    #[track_caller]
    fn run(&self, builder: &SandboxBuilder, script: impl Into<Script>) -> String {
        saved_stdout(&mut self.open(builder), script)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        change(&mut self.0.lock().unwrap())
    }

    /// The operations and bytes since it was last asked.
    fn traffic(&self) -> (usize, usize) {
        self.change(|it| (std::mem::take(&mut it.operations), std::mem::take(&mut it.bytes)))
    }

    #[track_caller]
    fn assert_empty_without(&self, sessions: &[&str]) {
        sessions.iter().for_each(|name| self.store().remove(name).unwrap());
        assert_eq!(self.change(|it| Vec::from_iter(it.values.keys().cloned())), [""; 0]);
    }
}

#[track_caller]
fn saved_stdout(session: &mut Session, script: impl Into<Script>) -> String {
    let output = session.run(script).unwrap();
    assert_eq!(output.status, 0, "{}", output.stderr_text());
    output.stdout_text().into()
}

const FILL: &str = "mkdir -p a/b; seq 100000 > a/b/big; seq 1000 > a/small; sha256sum a/b/big a/small";
const SUMS: &str = "sha256sum a/b/big a/small";

#[test]
fn a_run_pays_only_for_the_files_that_it_uses() {
    let (memory, builder) = (Memory::default(), Sandbox::builder());
    memory.run(&builder, "head -c 4M /dev/urandom > big; head -c 3M /dev/urandom | split -b 1K -a 4 -d");
    for script in ["true", "echo > x1500b", "head -c 1 big; cat x2000", "echo | dd of=big bs=1 seek=2M conv=notrunc"] {
        memory.traffic();
        memory.run(&builder, script);
        let (operations, bytes) = memory.traffic();
        assert!(operations < 80 && bytes < 200_000, "{script}: {operations} operations, {bytes} bytes");
    }
    let mut session = memory.open(&builder);
    assert_eq!(saved_stdout(&mut session, "cat * | wc -c"), format!("{}\n", (7 << 20) + 1));
    memory.traffic();
    session.sandbox().write_file("x0007", "1").and_then(|()| session.save()).unwrap();
    let (operations, bytes) = memory.traffic();
    assert!(operations < 60 && bytes < 50_000, "{operations} operations, {bytes} bytes");
    assert!(memory.store().info("s").unwrap().bytes > 7 << 20);
    drop(session);
    memory.assert_empty_without(&["s"]);
}

/// One of the things that scripts do to files, on a few names, so that they meet.
fn random_change(random: &mut impl FnMut(usize) -> usize) -> String {
    let mut path = || {
        let directory = ["", "d/", "d/e/", "many/", "/tmp/"][random(5)];
        format!("{directory}{}", ["f", "g", "d", "e", "n100", "n350x"][random(6)])
    };
    let (one, other) = (path(), path());
    let size = [0, 1, 512, 513, 65_535, 65_536, 65_537, 200_000, 400_000][random(9)];
    let (count, digit) = (random(600), random(10));
    match random(16) {
        0 | 1 => format!("seq {count} 99999 | head -c {size} > {one}"),
        2 => format!("seq {count} >> {one}"),
        3 => format!("truncate -s {size} {one}"),
        4 => format!("seq {count} | dd of={one} bs=1000 seek={} conv=notrunc status=none", size / 1000),
        5 => format!("yes {count} | head -c 64K | dd of={one} bs=64K seek={} conv=notrunc status=none", digit % 4),
        6 | 7 => format!("mv -T {one} {other}"),
        8 | 9 => format!("ln -T {one} {other}"),
        10 => format!("rm -r {one}; ln -sT {count} {other}.link"),
        11 => format!("mkdir -p d/e many {one}"),
        12 => format!("chmod 7{}{} {one}", digit % 8, count % 8),
        13 => format!("sed -i s/1/{digit}/ {one}"),
        14 => format!("mkdir -p many; for n in {{{count}..700}}; do echo $n > many/n$n; done"),
        _ => format!("rm many/n[{digit}-9]*"),
    }
}

#[test]
fn random_changes_leave_the_same_files_as_in_a_sandbox_that_is_never_stored() {
    const DESCRIBE: &str =
        r"find . /tmp -printf '%p %y %m %n %s %l\n'; find . /tmp -type f -exec cksum {} +; df -k .; df -i .";
    for seed in 1..=4_u64 {
        let mut state = seed;
        let mut random = |below: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % below
        };
        let (memory, builder) = (Memory::default(), Sandbox::builder());
        let (mut model, mut session) = (builder.build().unwrap(), memory.open(&builder));
        for round in 0..40 {
            let script = Vec::from_iter((0..1 + random(5)).map(|_| random_change(&mut random))).join("\n");
            assert_eq!(session.run(&*script).unwrap().stderr_text(), model.run(&*script).unwrap().stderr_text());
            if random(2) == 0 {
                session = memory.open(&builder);
            }
            if round % 8 == 7 {
                let stored = stdout(memory.open(&builder).sandbox(), DESCRIBE);
                assert_eq!(stored, stdout(&mut model, DESCRIBE), "seed {seed}, round {round}");
            }
        }
        memory.assert_empty_without(&["s"]);
    }
}

#[test]
fn times_inodes_and_hard_links_last_and_new_files_get_other_inodes() {
    const STAT: &str = "stat -c '%n %i %h %x %y %z' a a/f b/g a/alone";
    let (memory, builder) = (Memory::default(), Sandbox::builder());
    memory.run(&builder, "mkdir a b; echo 1 > a/f; ln a/f b/g; touch a/alone");
    let before = memory.run(&builder, format!("touch -d 2020-01-01 a/alone; echo 2 >> b/g; {STAT}"));
    assert_eq!(memory.run(&builder, STAT), before);
    let script =
        r"touch n{1..500}; cat a/f; find / -path /dev -prune -o -type f -printf '%i\n' | sort | uniq -d | wc -l";
    assert_eq!(memory.run(&builder, script), "1\n2\n1\n");
}

#[test]
fn files_that_have_not_been_read_count_against_the_limits() {
    let memory = Memory::default();
    let limited = |bytes, files| Sandbox::builder().limits(|it| (it.file_bytes, it.files) = (bytes, files));
    let builder = limited(1 << 20, 10);
    memory.run(&builder, "mkdir d; head -c 900K /dev/urandom > d/big; ln d/big d/too; touch d/{1..5}");
    assert_ends(&memory.open(&builder).run("head -c 200K /dev/zero > x").unwrap(), 1, "No space left");
    assert_ends(&memory.open(&builder).run("touch y z").unwrap(), 1, "No space left");
    assert!(memory.store().session("s", &limited(1 << 19, 10)).is_err());
    assert!(memory.store().session("s", &limited(1 << 20, 5)).is_err());
    memory.run(&builder, "rm d/big d/too; head -c 1M /dev/zero > x; touch z");
}

#[test]
fn forks_and_snapshots_outlive_the_session() {
    let (memory, builder) = (Memory::default(), Sandbox::builder());
    let sums = memory.run(&builder, FILL);
    let mut fork = memory.open(&builder).sandbox().fork().unwrap();
    let snapshot = memory.open(&builder).sandbox().snapshot().unwrap();
    memory.store().keep("kept", memory.open(&builder).sandbox()).unwrap();
    memory.store().fork("s", "copy").unwrap();
    memory.run(&builder, "rm -r a");
    for name in ["copy", "kept"] {
        assert_eq!(saved_stdout(&mut memory.store().session(name, &builder).unwrap(), SUMS), sums);
    }
    memory.assert_empty_without(&["s", "copy", "kept"]);
    assert_eq!(stdout(&mut fork.fork().unwrap(), SUMS), sums);
    assert_eq!(stdout(&mut builder.restore(&snapshot).unwrap(), SUMS), sums);

    let mut session = memory.open(&builder);
    *session.sandbox() = fork;
    session.save().unwrap();
    assert_eq!(memory.run(&builder, SUMS), sums);
}

#[test]
fn a_suspended_run_reads_its_files_after_a_restart_and_in_a_snapshot() {
    let (memory, (builder, _)) = (Memory::default(), asking());
    let sums = memory.run(&builder, FILL);
    let waiting =
        memory.open(&builder).run(format!("ls a/b > list; tool pay --amount 20 > paid; {SUMS}")).unwrap().waiting;
    let mut session = memory.open(&builder);
    assert_eq!(session.sandbox().read_file("a/small").unwrap().len(), 3893);
    let snapshot = session.sandbox().snapshot().unwrap();
    memory.store().answer("s", &waiting[0].id, true).unwrap();
    assert_eq!(memory.run(&builder, Script::resume()), sums);
    assert_eq!(memory.run(&builder, format!("cat list; {SUMS}")), format!("big\n{sums}"));
    memory.assert_empty_without(&["s"]);

    let mut restored = builder.accept_new_ledger().restore(&snapshot).unwrap();
    restored.approve(&waiting[0].id).unwrap();
    assert_eq!(stdout(&mut restored, Script::resume()), sums);
}

#[test]
fn a_program_that_has_read_more_than_the_journal_limit_can_still_be_suspended() {
    let (memory, (builder, _)) = (Memory::default(), asking());
    let builder = builder.limits(|limits| limits.journal = 100_000);
    memory.run(&builder, FILL);
    let script = Script::js("const { length } = fs.readFileSync('a/b/big'); await pay({ amount: 20 }); return length");
    let waiting = memory.open(&builder).run(script).unwrap().waiting;
    memory.store().answer("s", &waiting[0].id, true).unwrap();
    assert_eq!(memory.run(&builder, Script::resume()), "588895\n");
}

#[test]
fn an_open_session_lets_go_of_what_it_has_read_and_a_snapshot_needs_no_room_for_it() {
    let (memory, builder) = (Memory::default(), Sandbox::builder().limits(|limits| limits.memory = 32 << 20));
    let mut session = memory.open(&builder);
    saved_stdout(&mut session, "mkdir d; cd d; kept=1; f() { echo $kept $PWD; }");
    saved_stdout(&mut session, Script::js("state.kept = 2"));
    for name in 1..=4 {
        saved_stdout(&mut session, format!("yes {name} | head -c 12M > {name}"));
    }
    let count = |name| format!("wc -l < {name}");
    for name in [1, 2, 3, 3, 4] {
        assert_eq!(saved_stdout(&mut session, count(name)), "6291456\n");
    }
    session.sandbox().write_file("unsaved", "3\n").unwrap();
    for name in 1..=4 {
        assert_eq!(session.sandbox().read_file(format!("d/{name}")).unwrap().len(), 12 << 20);
    }
    assert_eq!(saved_stdout(&mut session, "f; cat ../unsaved"), "1 /workspace/d\n3\n");
    assert_eq!(saved_stdout(&mut session, Script::js("return Buffer.alloc(8 << 20, 1)[9] + state.kept")), "3\n");

    let snapshot = session.sandbox().snapshot().unwrap();
    drop(session);
    memory.assert_empty_without(&["s"]);
    assert_eq!(stdout(&mut builder.restore(&snapshot).unwrap(), count(4)), "6291456\n");
}

#[test]
fn a_recording_replays_without_the_store() {
    let (memory, builder, directory) = (Memory::default(), Sandbox::builder(), tree(&[]));
    let (sums, path) = (memory.run(&builder, FILL), directory.path().join("recording"));
    memory.run(&builder, Script::sh(SUMS).record_to(std::fs::File::create(&path).unwrap()));
    memory.assert_empty_without(&["s"]);
    let replayed = Engine::shared().unwrap().replay(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!((replayed.stdout, replayed.divergence), (sums.into_bytes(), None));
}

#[test]
fn a_run_that_cannot_read_a_file_is_rolled_back_and_loses_nothing() {
    let (memory, builder) = (Memory::default(), Sandbox::builder());
    let sums = memory.run(&builder, FILL);
    let mut session = memory.open(&builder);
    saved_stdout(&mut session, "ls a/b");
    memory.change(|it| it.fails_to_read = true);
    let output = session.sandbox().run("echo > a/small; cat a/b/big > copy || true").unwrap();
    assert_has(output.stderr_text(), "its store cannot be reached");
    assert!(output.rolled_back && !output.success() && !output.stderr_text().contains("db.internal"));
    memory.change(|it| it.fails_to_read = false);
    assert_eq!(saved_stdout(&mut session, SUMS), sums);

    let largest = memory.change(|it| it.values.iter().max_by_key(|(_, value)| value.len()).unwrap().0.clone());
    memory.change(|it| it.values.get_mut(&largest).unwrap()[100] ^= 1);
    assert_has(memory.open(&builder).run("cat a/b/big").unwrap().stderr_text(), "is missing or altered");
    assert_eq!(memory.run(&builder, "wc -l < a/small"), "1000\n");
}

#[test]
fn what_a_failed_save_left_out_is_in_the_next() {
    let (memory, builder) = (Memory::default(), Sandbox::builder());
    let mut session = memory.open(&builder);
    memory.change(|it| it.fails_to_commit = true);
    let Err(Error::Unsaved { output, .. }) = session.run(FILL) else { panic!("it was saved") };
    assert!(session.run("touch other").is_err());
    memory.change(|it| it.fails_to_commit = false);
    saved_stdout(&mut session, "true");
    assert_eq!(memory.run(&builder, SUMS), output.stdout_text());
    memory.assert_empty_without(&["s"]);
}

#[test]
fn a_run_that_is_stopped_while_it_reads_keeps_its_files() {
    let (memory, builder) = (Memory::default(), Sandbox::builder());
    let sums = memory.run(&builder, FILL);
    let brief = builder.clone().limits(|limits| limits.output = 10);
    let output = memory.open(&brief).run("touch kept; seq 100; cat a/b/big; rm -r a; sleep 9").unwrap();
    assert!(output.status == 137 && !output.rolled_back, "{}", output.stderr_text());
    assert_eq!(memory.run(&builder, format!("cat kept; {SUMS}")), sums);
}

#[test]
fn overlays_mount_points_and_new_writable_directories_sit_among_stored_files() {
    let (memory, root) = (Memory::default(), tree(&[("host", "1\n")]));
    let sums = memory.run(&Sandbox::builder(), FILL);
    let mounted =
        Sandbox::builder().mount(Mount::host(root.path(), "/workspace/a/b").mode(wardian::mount::Mode::Overlay));
    memory.run(&mounted, "head -c 1M /dev/urandom > a/b/new; seq 3 >> a/b/host");
    memory.traffic();
    assert_eq!(memory.run(&mounted, "ls a/b; wc -l < a/b/host"), "host\nnew\n4\n");
    assert!(memory.traffic().1 < 50_000);
    let arranged = Sandbox::builder().writable("/workspace/a/c/d");
    assert_eq!(memory.run(&arranged, format!("ls a; {SUMS}")), format!("b\nc\nsmall\n{sums}"));
    assert_eq!(memory.run(&mounted, "ls a/c; cat a/b/new | wc -c"), "d\n1048576\n");
    memory.assert_empty_without(&["s"]);
}
