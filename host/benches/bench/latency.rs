//! What takes microseconds, measured with criterion.

use std::time::{Duration, Instant, UNIX_EPOCH};

use criterion::Criterion;
use serde_json::{Value, json};
use wardian::capabilities::{Request, ToolName};
use wardian::{Allow, Engine, Policy, Sandbox, Script, Tool, ToolError, Toolset};

use crate::baseline::note;
use crate::{Result, median, run, timed};

const JS_LINE: &str = "console.log(1 + 1)";

/// Times the part of `work` whose duration it returns.
fn bench_part(criterion: &mut Criterion, name: &str, mut work: impl FnMut() -> Result<Duration>) -> Result {
    let mut outcome = work().map(drop);
    let mut once = || work().map_err(|error| outcome = Err(error)).unwrap_or(Duration::from_millis(1));
    let mut samples = Vec::new();
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|count| {
            let time: Duration = (0..count).map(|_| once()).sum();
            samples.push(time.as_secs_f64() * 1e3 / count as f64);
            time
        });
    });
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).into_iter().for_each(|&median| _ = note(&format!("{name}, ms"), median));
    outcome
}

fn bench<T>(criterion: &mut Criterion, name: &str, mut work: impl FnMut() -> Result<T>) -> Result {
    bench_part(criterion, name, || {
        let started = Instant::now();
        drop(work()?);
        Ok(started.elapsed())
    })
}

pub fn measure() -> Result {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20);
    starting(&mut criterion)?;
    calling(&mut criterion)?;
    saving(&mut criterion)
}

fn starting(criterion: &mut Criterion) -> Result {
    bench(criterion, "create, echo hi, drop", || run(&mut Sandbox::new()?, "echo hi"))?;
    bench(criterion, "create, a line of JS, drop", || run(&mut Sandbox::new()?, Script::js(JS_LINE)))?;
    let tool = |index| Tool::from_fn(format!("service/tool{index}"), |_: Value| Ok::<_, ToolError>(()));
    let crowded =
        Sandbox::builder().toolset(&Toolset::new((0..1000).map(tool))?).policy(&Policy::new([Allow::new("**")])?);
    bench(criterion, "the same with 1,000 tools", || run(&mut crowded.build()?, Script::js(JS_LINE)))?;
    let mut sandbox = Sandbox::new()?;
    bench(criterion, "a later run: echo hi | cat", || run(&mut sandbox, "echo hi | cat"))?;
    bench(criterion, "a later run: a line of JS", || run(&mut sandbox, Script::js(JS_LINE)))?;
    let with_modules = "require('fs').writeFileSync('a', '1'); console.log({ a: [1] })";
    bench(criterion, "a later run: JS with modules", || run(&mut sandbox, Script::js(with_modules)))
}

fn calling(criterion: &mut Criterion) -> Result {
    let add = |args: Value| Ok::<_, ToolError>(args["a"].as_i64().zip(args["b"].as_i64()).map(|(a, b)| a + b));
    let script = "let s = 0; for (let i = 0; i < 1000; i++) s = await add({ a: s, b: 1 })";
    for (kind, tool) in [
        ("blocking", Tool::from_fn("add", add)),
        ("async", Tool::from_async("add", move |args| async move { add(args) })),
    ] {
        let mut sandbox = Sandbox::builder().tool(tool).allow(Allow::new("add")).build()?;
        bench(criterion, &format!("1,000 calls to a {kind} tool"), || run(&mut sandbox, Script::js(script)))?;
    }
    let grant =
        |index| Allow::new(format!("service{}/action{index}", index % 20)).when("amount", "<=100").max_calls(u64::MAX);
    let (policy, tool, arguments) =
        (Policy::new((0..1000).map(grant))?, ToolName::new("service19/action999")?, json!({ "amount": 5 }));
    bench(criterion, "a decision among 1,000 grants", || {
        Ok(policy.decide(&Request::new(&tool, &arguments, UNIX_EPOCH)))
    })?;
    // As the host does it: the ledger is asked for each label that is not yet on.
    let names = ["private", "untrusted", "payments", "source"];
    let grant = || Allow::new(tool.as_str()).when("amount", "<=100").max_calls(u64::MAX);
    let policy = Policy::new([names.into_iter().fold(grant(), Allow::unless), grant().ask()])?;
    bench(criterion, "a decision under four labels", || {
        let spent = names.map(|name| policy.ledger().spent(&format!("label/{name}/{:?}", ""), UNIX_EPOCH).ok());
        Ok((spent, policy.decide(&Request::new(&tool, &arguments, UNIX_EPOCH))))
    })
}

/// Each starts from a sandbox that has just run, with 100 KB of files that do not compress.
fn saving(criterion: &mut Criterion) -> Result {
    let mut sandbox = Sandbox::new()?;
    run(&mut sandbox, "for i in {1..10}; do head -c 10000 /dev/urandom > $i; done")?;
    let mut after_a_run = |name, work: &dyn Fn(&mut Sandbox) -> Result<Duration>| {
        bench_part(criterion, name, || run(&mut sandbox, "true").and_then(|_| work(&mut sandbox)))
    };
    after_a_run("fork, which takes an image", &|sandbox| Ok(timed(|| sandbox.fork()).1))?;
    after_a_run("a fork's first run, which restores it", &|sandbox| {
        let mut fork = sandbox.fork()?;
        let (result, time) = timed(|| run(&mut fork, "true"));
        result.map(|_| time)
    })?;
    after_a_run("snapshot", &|sandbox| Ok(timed(|| sandbox.snapshot()).1))?;
    let snapshot = sandbox.snapshot()?;
    println!("that snapshot has {} bytes", snapshot.len());
    bench(criterion, "restore", || Ok(Sandbox::builder().restore(&snapshot)?))
}

/// The same work with and without the jail.
pub fn jail() -> Result {
    let wardian = std::env::var("WARDIAN").map_err(|_| "run this through `cargo xtask bench`")?;
    let tool = Tool::from_async("nothing", |_: Value| async { Ok::<_, ToolError>(()) });
    let granted = Sandbox::builder().tool(tool).allow(Allow::new("nothing"));
    let engines = [Engine::shared()?, Engine::builder().jail([&wardian, "jail-worker"]).build()?];
    for (engine, place) in engines.iter().zip(["in the process", "in the jail"]) {
        let builder = granted.clone().engine(engine);
        let fresh = median(51, || {
            let (printed, time) = timed(|| run(&mut builder.build()?, "echo hi"));
            printed.map(|_| time)
        })?;
        println!("{place}: create, echo hi, drop: {:.3} ms", note(&format!("a start {place}, ms"), fresh));
        let mut sandbox = builder.build()?;
        for script in ["echo hi | cat", "for i in {1..100}; do tool nothing; done", "seq 1000000 | grep -c 7"] {
            let later = median(51, || {
                let (printed, time) = timed(|| run(&mut sandbox, script));
                printed.map(|_| time)
            })?;
            println!("{place}: {script}: {:.3} ms", note(&format!("{script} {place}, ms"), later));
        }
    }
    Ok(())
}
