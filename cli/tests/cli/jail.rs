//! The guest in a confined worker.

use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use wardian::{Allow, Engine, EngineBuilder, Sandbox, SandboxBuilder, Script, Stop, Tool, ToolError};

use crate::support::*;

fn jailed() -> EngineBuilder {
    Engine::builder().jail([WARDIAN, "jail-worker"])
}

/// `None`, and a line that the test harness does not hide, on a kernel that cannot confine.
fn in_jail() -> Option<SandboxBuilder> {
    static ENGINE: LazyLock<wardian::Result<Engine>> = LazyLock::new(|| jailed().build());
    match &*ENGINE {
        Ok(engine) => Some(Sandbox::builder().engine(engine)),
        Err(why) if why.to_string().contains("this kernel does not offer") => {
            writeln!(std::io::stderr(), "NOT EXERCISED: {why}").unwrap();
            None
        }
        Err(why) => panic!("{why}"),
    }
}

#[track_caller]
fn stdout(sandbox: &mut Sandbox, script: impl Into<Script>) -> String {
    let output = sandbox.run(script).unwrap();
    assert_eq!(output.status, 0, "{}", output.stderr_text());
    output.stdout_text().into()
}

/// A tool's program is a child of `wardian`, as the worker is. This gives the worker's directory in `/proc`.
const FIND_WORKER: &str = r#"for pid in $(cat /proc/$PPID/task/*/children); do
    if grep -qa jail-worker /proc/$pid/cmdline; then worker=/proc/$pid; fi
done"#;

fn with_tool(script: &str) -> Place {
    let manifest = "[tools.look]\ncommand = ['sh', 'look.sh']\n[[allow]]\ntool = 'look'\n";
    Place::with(&[("wardian.toml", manifest), ("look.sh", &format!("{FIND_WORKER}\n{script}\necho true"))])
}

#[test]
fn the_worker_is_confined_and_holds_nothing_of_its_parents() {
    let Some(_) = in_jail() else { return };
    let place = with_tool("cat $worker/environ > env; cat $worker/task/*/status > status; ls -l $worker/fd > fds");
    let run = "SECRET=1 wardian run --jail --manifest wardian.toml -c 'tool look' 9<look.sh";
    place.sh(run).prints("true\n");
    let (status, descriptors) = (place.read("status"), place.read("fds"));
    let threads = status.matches("Name:").count();
    assert!(threads > 0 && place.read("env").is_empty());
    assert_eq!([status.matches("Seccomp:\t2").count(), status.matches("NoNewPrivs:\t1").count()], [threads; 2]);
    let targets: Vec<_> = descriptors.lines().filter_map(|line| Some(line.split_once(" -> ")?.1)).collect();
    let is_expected = |target: &&str| ["socket:", "/memfd:", "/dev/null"].iter().any(|it| target.starts_with(it));
    assert!(targets.len() >= 3 && targets.iter().all(is_expected), "{descriptors}");
}

#[test]
fn a_worker_that_is_killed_costs_only_the_run() {
    let Some(_) = in_jail() else { return };
    let place = with_tool("kill -9 ${worker#/proc/}");
    let input = "echo kept > f\necho lost > f; tool look\ncat f\n";
    let ran = place.sh(&format!("printf '{input}' | wardian shell --jail --manifest wardian.toml"));
    assert_eq!(ran.ends(0, "worker has ended").stdout, "kept\n");
}

#[test]
fn limits_rollback_forks_and_snapshots_work_as_outside() {
    let Some(builder) = in_jail() else { return };
    let builder = builder.limits(|limits| limits.memory = 64 << 20);
    let mut sandbox = builder.clone().build().unwrap();
    stdout(&mut sandbox, Script::sh("cat > big; v=1").stdin(vec![b'x'; 5 << 20]));
    let spun = sandbox.run(Script::js("for (;;);").timeout(Duration::from_millis(100))).unwrap();
    assert_eq!((spun.stop, spun.rolled_back), (Some(Stop::Timeout), false));
    let hog = sandbox.run("rm big; sort /dev/zero").unwrap();
    assert_eq!((hog.stop, hog.rolled_back), (Some(Stop::Limit("memory")), true));
    stdout(&mut sandbox, "node -e 'Date.now(); Math.random()'");
    let (fork, restored) = (sandbox.fork().unwrap(), builder.restore(&sandbox.snapshot().unwrap()).unwrap());
    sandbox.hibernate().unwrap();
    for mut sandbox in [sandbox, fork, restored] {
        assert_eq!(stdout(&mut sandbox, "wc -c < big; echo $v"), "5242880\n1\n");
    }
}

#[test]
fn programs_run_stop_and_are_suspended_as_outside() {
    let Some(_) = in_jail() else { return };
    let script = r#"timeout 0.1 python3 -c 'while True: pass'; echo $?
        for n in 1 20 3; do echo "insert into t values($(tool pay --amount $n | jq .amount));"; done |
            sqlite3 -cmd 'create table t(n)' db | node -e 'fs.readFileSync(0)'
        sqlite3 db 'select sum(n) from t'"#;
    let place = Place::with(&[("wardian.toml", PAYMENTS), ("job.sh", script)]);
    assert_eq!(place.sh("wardian run --jail --manifest wardian.toml --session s job.sh").ends(75, "").stdout, "124\n");
    place.sh("wardian session approve s --manifest wardian.toml").prints("24\n");
    assert_eq!(place.read("paid").lines().count(), 3);
}

#[test]
fn a_suspended_run_can_enter_the_jail_and_never_leave_it() {
    let Some(builder) = in_jail() else { return };
    let asking = |builder: SandboxBuilder| {
        let pay = Tool::from_fn("pay", |_: serde_json::Value| Ok::<_, ToolError>(7));
        builder.tool(pay).allow(Allow::new("pay").ask())
    };
    for script in
        [Script::sh("tool pay"), Script::js("console.log(`${require('child_process').execSync('tool pay')}`.trim())")]
    {
        let mut sandbox = asking(Sandbox::builder()).build().unwrap();
        let call = sandbox.run(script).unwrap().waiting.remove(0);
        let mut inside = asking(builder.clone()).accept_new_ledger().restore(&sandbox.snapshot().unwrap()).unwrap();
        inside.approve(&call.id).unwrap();
        assert_eq!(stdout(&mut inside, Script::resume()), "7\n");

        inside.run("tool pay").unwrap();
        let refusal = asking(Sandbox::builder()).accept_new_ledger().restore(&inside.snapshot().unwrap()).unwrap_err();
        assert!(refusal.to_string().contains("needs the jail"), "{refusal}");
    }
}

#[test]
fn the_command_resumes_a_jailed_run_in_the_jail_unasked() {
    let Some(_) = in_jail() else { return };
    let place = with_tool("echo $worker > found");
    place.sh("echo 'ask = true' >> wardian.toml").prints("");
    place.sh("wardian run --jail --manifest wardian.toml --session s -c 'tool look'").ends(75, " --jail");
    place.sh("wardian session approve s --manifest wardian.toml").prints("true\n");
    assert!(place.read("found").starts_with("/proc/"));
}

#[test]
fn a_guest_that_is_not_ours_is_compiled_and_stopped_in_the_jail() {
    let Some(_) = in_jail() else { return };
    let spinning = r#"(module (memory (export "memory") 1) (func (export "wizer-initialize"))
                        (func (export "step") (param i32) (loop (br 0))))"#;
    let engine = jailed().guest_wasm(&wat::parse_str(spinning).unwrap()).on_compile(|| panic!("compiled outside"));
    let mut sandbox = Sandbox::builder().engine(&engine.build().unwrap()).build().unwrap();
    let output = sandbox.run(Script::sh("").timeout(Duration::from_millis(50))).unwrap();
    assert_eq!((output.stop, output.rolled_back), (Some(Stop::Timeout), true));
}

#[test]
fn a_command_that_is_no_worker_is_refused() {
    for (program, complaint) in
        [("wardian", "absolute path"), ("/nowhere", "did not start"), ("/bin/true", "has ended")]
    {
        let refusal = Engine::builder().jail([program]).build().unwrap_err().to_string();
        assert!(refusal.contains(complaint), "{refusal}");
    }
    Place::with(&[]).sh("wardian jail-worker").ends(125, "not by hand");
}

#[test]
fn a_jailed_guest_loads_and_saves_a_sessions_files() {
    let Some(_) = in_jail() else { return };
    let place = Place::with(&[]);
    let run = |script| place.sh(&format!("wardian run --jail --store store.db --session s -c '{script}'"));
    run("mkdir d; seq 100000 > d/big").prints("");
    run("echo end >> d/big").prints("");
    run("wc -l < d/big; tail -n 2 d/big").prints("100001\n100000\nend\n");
}
