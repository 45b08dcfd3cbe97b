//! Many sandboxes on one engine.

use std::time::{Duration, Instant};

use wardian::{Allow, Engine, Error, Sandbox, Script, Tool};

use crate::marker;
use crate::support::*;

#[test]
fn a_slot_is_wiped_between_tenants() {
    for (pages, stride) in marker::SHAPES {
        let builder = Sandbox::builder().engine(&marker::engine(pages, stride).unwrap());
        for _ in 0..5 {
            let mut tenant = builder.clone().build().unwrap();
            assert_eq!([(); 2].map(|()| tenant.run("").unwrap().status), [0, 1], "it finds its own marker alone");
        }
    }
}

#[test]
fn nothing_that_a_script_sets_reaches_the_next_tenant() {
    let builder = Sandbox::builder().engine(&Engine::builder().max_sandboxes(1).build().unwrap());
    let look = "echo $v; trap; set -o; shopt; alias; declare -F; umask; ls -A . /tmp; echo >&7; node -p 'globalThis.x'";
    let fresh = builder.clone().build().unwrap().run(look).unwrap();
    let change =
        "v=1; trap : INT; set -f; shopt -s dotglob; alias a=b; f() { :; }; umask 0; exec 7>/tmp/f; node -e x=1";
    stdout(&mut builder.clone().build().unwrap(), change);
    let next = builder.build().unwrap().run(look).unwrap();
    assert_eq!((next.stdout, next.stderr), (fresh.stdout, fresh.stderr));
}

#[test]
fn a_full_engine_refuses_until_a_slot_is_free() {
    let engine = Engine::builder().max_sandboxes(2).build().unwrap();
    let [mut first, mut second, mut third] = [(); 3].map(|()| Sandbox::builder().engine(&engine).build().unwrap());
    stdout(&mut first, ":");
    stdout(&mut second, ":");
    assert!(matches!(third.run(":"), Err(Error::TooManySandboxes(2))));
    drop(first);
    assert_eq!(engine.live_sandboxes(), 1);
    stdout(&mut third, ":");
}

fn wait_until_reclaimed(engine: &Engine) {
    let started = Instant::now();
    while engine.live_sandboxes() > 0 {
        assert!(started.elapsed() < Duration::from_secs(60), "nothing was reclaimed");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn idle_sandboxes_give_up_their_slots_and_lose_nothing() {
    let engine = Engine::builder().max_sandboxes(1).reclaim_idle(Duration::ZERO).build().unwrap();
    let builder =
        Sandbox::builder().engine(&engine).limits(|limits| (limits.journal, limits.memory) = (1000, 32 << 20));
    let mut tenants = [(); 3].map(|()| builder.clone().build().unwrap());
    for round in 1..=3 {
        for (index, tenant) in tenants.iter_mut().enumerate() {
            let append = Script::sh("cat >> f; echo $((++n)) $(wc -c < f)").stdin(vec![b'x'; 2000 + index]);
            assert_eq!(stdout(tenant, append), format!("{round} {}\n", round * (2000 + index)));
            wait_until_reclaimed(&engine);
            assert!(tenant.run("rm f; sort /dev/zero").unwrap().rolled_back);
        }
    }
    for round in 4..200 {
        assert_eq!(stdout(&mut tenants[0], "echo $((++n))"), format!("{round}\n"), "while it races the sweeper");
    }
}

#[test]
fn a_suspended_run_is_reclaimed_and_resumes() {
    let engine = Engine::builder().reclaim_idle(Duration::ZERO).build().unwrap();
    for script in ["tool pay --amount 1", "node -e 'require(\"child_process\").execSync(\"tool pay --amount 1\")'"] {
        let (builder, paid) = with_pay();
        let mut sandbox = builder.engine(&engine).allow(Allow::new("pay").ask()).build().unwrap();
        let call = sandbox.run(format!("v=kept; {script} > /dev/null; echo $v")).unwrap().waiting.remove(0);
        wait_until_reclaimed(&engine);
        sandbox.approve(&call.id).unwrap();
        assert_eq!((stdout(&mut sandbox, Script::resume()).as_str(), paid.items()), ("kept\n", amounts([1])));
    }
}

#[test]
fn a_sandbox_in_use_is_not_reclaimed_early() {
    let engine = Engine::builder().reclaim_idle(Duration::MAX).build().unwrap();
    let mut sandbox = Sandbox::builder().engine(&engine).build().unwrap();
    stdout(&mut sandbox, "v=1");
    let mut fork = sandbox.fork().unwrap();
    assert_eq!((stdout(&mut fork, "echo $v").as_str(), engine.live_sandboxes()), ("1\n", 2));
    sandbox.hibernate().unwrap();
    drop(fork);
    assert_eq!(engine.live_sandboxes(), 0);
}

#[test]
fn a_busy_run_gives_its_thread_to_others() {
    let [mut busy, mut quiet] = [(); 2].map(|()| Sandbox::new().unwrap());
    let first = futures_lite::future::or(busy.run_async("while :; do :; done"), quiet.run_async("echo hi"));
    assert_eq!(futures_lite::future::block_on(first).unwrap().stdout, b"hi\n");
}

#[test]
fn tenants_that_share_tools_have_their_own_budgets_ids_and_logs() {
    let whose = wardian::Tool::from_blocking_call("whose", |call| Ok(call.id.into()));
    let tools = wardian::Toolset::new([whose]).unwrap();
    let tenants = [(); 2].map(|()| {
        let (audit, log) = audit_log();
        let builder = Sandbox::builder().toolset(&tools).allow(Allow::new("whose").max_calls(1)).audit(&audit);
        let mut sandbox = builder.build().unwrap();
        assert_has(stdout(&mut sandbox, "tool whose"), sandbox.id());
        (sandbox.id().to_owned(), log.items().concat())
    });
    let [(first, first_log), (second, second_log)] = tenants;
    assert!(first_log.contains(&first) && !first_log.contains(&second) && !second_log.contains(&first));
}

#[test]
fn sandboxes_past_the_first_pool_run_fork_and_are_counted() {
    let engine = Engine::builder().max_sandboxes(300).build().unwrap();
    let start = |number: u32| {
        let mut sandbox = Sandbox::builder().engine(&engine).build().unwrap();
        sandbox.run(format!("echo {number} > f")).map(|_| sandbox)
    };
    let mut live: Vec<_> = (0..300).map(|number| start(number).unwrap()).collect();
    assert!(matches!(start(300), Err(Error::TooManySandboxes(300))));
    // Each fork lands in the other pool than its parent's.
    let mut forks = [0, 299].map(|index| live[index].fork().unwrap());
    live.pop();
    assert_eq!(stdout(&mut forks[0], "cat f"), "0\n");
    live.remove(0);
    assert_eq!(stdout(&mut forks[1], "cat f"), "299\n");
}

#[test]
fn tenants_that_wait_on_every_shared_thread_hold_up_no_other() {
    let (gate, (started, starts)) = (std::sync::Arc::new(std::sync::RwLock::new(())), std::sync::mpsc::channel());
    let (closed, waited_on) = (gate.write().unwrap(), gate.clone());
    let hang = Tool::from_fn("hang", move |_: serde_json::Value| {
        let _ = started.send(());
        drop(waited_on.read());
        Ok::<_, wardian::ToolError>(())
    });
    let builder = Sandbox::builder().tool(hang).tool(echo_tool("echo").0).allow(Allow::new("*"));
    std::thread::scope(|scope| {
        for _ in 0..18 {
            scope.spawn(|| stdout(&mut builder.build().unwrap(), "for i in {1..64}; do tool hang & done; wait"));
        }
        assert_eq!(starts.iter().take(1024 + 18 * 4).count(), 1024 + 18 * 4);
        let output = builder.build().unwrap().run("for i in {1..10}; do tool echo & done; wait");
        drop(closed);
        assert_eq!(output.unwrap().stdout_text(), "{}\n".repeat(10));
    });
}
