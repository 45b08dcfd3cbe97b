//! `Language::Python`: tools, errors, the static check, and what lasts from run to run.

use std::time::Duration;

use serde_json::{Value, json};
use wardian::{Allow, Certainty, Language, Sandbox, Script, Tool, ToolError};

use crate::support::*;

fn sandbox() -> Sandbox {
    Sandbox::builder().build().unwrap()
}

fn saved_and_restored(sandbox: &mut Sandbox) -> Sandbox {
    Sandbox::builder().restore(&sandbox.snapshot().unwrap()).unwrap()
}

/// What a script prints, when it must succeed and have nothing to complain of.
#[track_caller]
fn py(sandbox: &mut Sandbox, code: &str) -> String {
    let output = sandbox.run(Script::py(code)).unwrap();
    assert_eq!((output.status, &*output.stderr_text()), (0, ""), "{code}");
    output.stdout_text().into()
}

fn shop() -> (Sandbox, Log<Value>) {
    let (builder, paid) = with_pay();
    let input = json!({
        "type": "object", "required": ["status"],
        "properties": { "status": { "enum": ["open", "paid"], "description": "Which \"\"\"" }, "limit": { "type": "integer" } },
    });
    let output = json!({ "type": "array", "items": { "properties": { "id": { "type": ["string", "null"] } } } });
    let orders = echo_tool("shop/orders/list").0.input_schema(input).output_schema(output);
    let mail = echo_tool("my-mail/import").0.input_schema(json!({ "properties": { "from": { "type": "string" } } }));
    let broken = Tool::from_fn("broken", |_: Value| Err::<Value, _>(ToolError::new("out of order")));
    let echoes = ["sum", "search", "secret"].map(|name| echo_tool(name).0);
    let mut builder =
        [orders, mail, broken].into_iter().chain(echoes).fold(builder, |builder, tool| builder.tool(tool));
    for name in ["shop/**", "my-mail/*", "broken", "sum", "search"] {
        builder = builder.allow(Allow::new(name));
    }
    (builder.allow(Allow::new("pay").when("amount", "<=10")).build().unwrap(), paid)
}

#[test]
fn two_runs_with_a_save_between_print_what_one_script_does() {
    let cases = read(repository(), "tests/python/kept.txt");
    for case in cases.split("\n=== ").skip(1) {
        let (name, scripts) = case.split_once('\n').unwrap();
        let (first, second) = scripts.split_once("\n---\n").unwrap();
        let as_one = stdout(&mut sandbox(), Script::sh("python3 -c \"$1\"").args([format!("{first}\n{second}")]));
        let mut earlier = sandbox();
        py(&mut earlier, &format!("{first}\npass"));
        // What was loaded must be fit to store again.
        py(&mut earlier, "pass");
        assert_eq!(py(&mut saved_and_restored(&mut earlier), second), as_one, "{name}");
    }
}

/// The file has what the first scripts of all those cases left, as the first release with Python stored it.
#[test]
fn stored_variables_load_in_this_build() {
    let snapshot = std::fs::read(repository().join("tests/fixtures/python-1/variables.snapshot")).unwrap();
    let mut sandbox = Sandbox::builder().accept_new_ledger().restore(&snapshot).unwrap();
    let code = "fib(10), Square(3).area(), node.next, Colour.BLUE.shout(), dict(rows[0]), next(reader), failure.code";
    assert_eq!(
        py(&mut sandbox, code),
        "(55, 9, Node(n=2, next=None, tags=[]), 'BLUE!', {'a': 1, 'b': 'x'}, ['b'], 1)\n"
    );
}

#[test]
fn a_run_has_arguments_input_top_level_await_and_a_last_expression() {
    let mut sandbox = sandbox();
    let code = "import asyncio, sys\n1\nawait asyncio.sleep(0, (__name__, sys.argv, input()))";
    let script = Script::py(code).name("a.py").args(["-x", "y z"]).stdin("line\n");
    assert_eq!(stdout(&mut sandbox, script), "('__main__', ['a.py', '-x', 'y z'], 'line')\n");
    assert_eq!(py(&mut sandbox, "print(asyncio.run(asyncio.sleep(0, 2)))"), "2\n");
    assert_eq!(py(&mut sandbox, ""), "");
}

#[test]
fn a_traceback_has_the_lines_of_each_run_and_no_other_frames() {
    let (mut sandbox, _) = shop();
    stdout(&mut sandbox, Script::py("async def f():\n    await tools.aio.broken()").name("a.py"));
    let output = sandbox.run(Script::py("x = 1\nawait f()").name("a.py")).unwrap();
    let text = output.stderr_text();
    let lines: Vec<_> = text.lines().skip(1).map(str::trim).collect();
    let frames = ["File \"a.py\", line 2, in <module>", "await f()", "File \"<run 1: a.py>\", line 2, in f"];
    assert_eq!(lines[..4], [&frames[..], &["await tools.aio.broken()"]].concat());
    assert!(output.status == 1 && lines[4].starts_with("wardian.ToolError: ") && lines[4].contains("out of order"));
    let output = sandbox.run(Script::py("x = 2\nreturn x")).unwrap();
    assert_ends(&output, 1, "line 2\n    return x\n");
    assert_eq!(output.stderr_text().matches("File").count(), 1);
}

#[test]
fn variables_outlast_an_error_and_an_exit_and_a_kill_loses_only_its_own_run() {
    let mut sandbox = sandbox();
    assert_ends(&sandbox.run(Script::py("a = 1\n1 / 0")).unwrap(), 1, "ZeroDivisionError");
    assert_ends(&sandbox.run(Script::py("import os, sys\nb = 2\nsys.exit(3)")).unwrap(), 3, "");
    let endless = Script::py("a = 9\nprint('so far')\nwhile True: pass").timeout(Duration::from_secs(2));
    let output = sandbox.run(endless).unwrap();
    assert_eq!((output.status, &*output.stdout_text()), (124, "so far\n"));
    assert_ends(&sandbox.run(Script::py("a = 9\nos.kill(os.getpid(), 9)")).unwrap(), 137, "");
    stdout(&mut sandbox, "shopt -s dotglob; rm -rf /tmp/* /workspace/*");
    let mut fork = sandbox.fork().unwrap();
    py(&mut fork, "del b; a += 10");
    assert_eq!(py(&mut sandbox, "a, b"), "(1, 2)\n");
    assert_eq!(py(&mut fork, "a, 'b' in globals()"), "(11, False)\n");
}

#[test]
fn what_cannot_be_kept_is_named_and_the_rest_is_kept() {
    let mut sandbox = sandbox();
    let code = "shared = [1]\nlazy = (n for n in shared)\nbox = [shared, lazy]\nalias = box\nhuge = bytes(70 << 20)\nlast = shared";
    let output = sandbox.run(Script::py(code)).unwrap();
    assert_ends(&output, 0, "not kept for the next run: lazy, box, alias (a generator");
    assert_ends(&output, 0, "not kept for the next run: huge (the variables may take");
    assert_eq!(py(&mut sandbox, "last is shared, last"), "(True, [1])\n");
    assert_ends(&sandbox.run(Script::py("lazy")).unwrap(), 1, "An earlier run had lazy, but it was not kept");
    let mut small = Sandbox::builder().limits(|limits| limits.memory = 64 << 20).build().unwrap();
    let output = small.run(Script::py("many = [str(n) for n in range(500_000)]")).unwrap();
    assert_ends(&output, 0, "many (the variables are too many objects");
}

#[test]
fn what_cannot_be_made_again_is_named_and_the_rest_is_restored() {
    let mut sandbox = sandbox();
    stdout(&mut sandbox, "echo 'class C: pass' > mine.py; echo text > f");
    let code = "import mine\nfile = open('f')\nshared = ['k']\nbox = [mine.C(), shared]\nalias = box\n\
                def f(c=mine.C): pass\ndef g(): return shared\nclass D(mine.C): pass";
    py(&mut sandbox, code);
    stdout(&mut sandbox, "rm -r *");
    let output = sandbox.run(Script::py("g(), [name for name in globals() if name[0] != '_']")).unwrap();
    assert_ends(&output, 0, "not restored from the last run: mine, f, D, box, alias (No module named 'mine')");
    assert_ends(&output, 0, "not restored from the last run: file (");
    assert_eq!(output.stdout_text(), "(['k'], ['g', 'shared'])\n");
}

#[test]
fn importing_a_module_again_repeats_neither_its_output_nor_its_calls() {
    let (mut sandbox, paid) = shop();
    stdout(&mut sandbox, "echo 'print(1)' > loud.py; echo 'from wardian import tools; tools.pay(amount=1)' > job.py");
    assert_eq!(py(&mut sandbox, "import loud, job"), "1\n");
    let output = sandbox.run(Script::py("loud.__name__")).unwrap();
    assert_ends(&output, 0, "job (importing it again would call pay again)");
    assert_eq!((&*output.stdout_text(), paid.items()), ("'loud'\n", amounts([1])));
}

#[test]
fn variables_that_kill_each_run_are_given_up() {
    let mut sandbox = sandbox();
    stdout(&mut sandbox, "touch mine.py");
    py(&mut sandbox, "import mine");
    stdout(&mut sandbox, "echo 'import os; os.kill(os.getpid(), 9)' > mine.py");
    let statuses = [(); 2].map(|()| sandbox.run(Script::py("1")).unwrap().status);
    assert_eq!(statuses, [137, 137]);
    assert_ends(&sandbox.run(Script::py("x = 1")).unwrap(), 0, "mine (2 runs were killed while loading them)");
    assert_eq!(py(&mut sandbox, "x"), "1\n");
}

#[test]
fn tools_are_globals_that_hide_nothing() {
    let (mut sandbox, paid) = shop();
    let code = "from decimal import Decimal\nlisting = shop.orders.list\n\
                listing(status='open'), my_mail.import_({'from': 'a'}), shop_orders_list(status='paid'), pay(amount=Decimal('1.5'))";
    assert_eq!(py(&mut sandbox, code), "({'status': 'open'}, {'from': 'a'}, {'status': 'paid'}, {'amount': 1.5})\n");
    assert_eq!(py(&mut sandbox, "pay = 4\nsum([1, 2]), tools.sum(a=1), dir(shop.orders)"), "(3, {'a': 1}, ['list'])\n");
    assert_eq!(py(&mut sandbox, "pay, listing(status='open')"), "(4, {'status': 'open'})\n");
    let helpers =
        "tools.search('orders')[0]['name'], tools.search(q=1), tools.call('my-mail/import'), len(tools.list())";
    assert_eq!(py(&mut sandbox, helpers), "('shop.orders.list', {'q': 1}, {}, 6)\n");
    for (call, error) in [
        ("tools.pay(amount=11)", "CapabilityError: pay: denied"),
        ("secret()", "CapabilityError"),
        ("shop.orders.list(status='lost')", "ToolError"),
        ("shop.orders.lst()", "AttributeError: shop.orders.lst: no such tool"),
        ("tools.pay(5)", "TypeError: pay() takes keywords"),
        ("tools.pay(amount={1})", "set is not; nothing was sent"),
    ] {
        assert_ends(&sandbox.run(Script::py(call)).unwrap(), 1, error);
    }
    assert_eq!(paid.items(), [json!({ "amount": 1.5 })]);
    let script = "python3 -c 'from wardian import tools; print(tools.pay(amount=2))'";
    assert_eq!(stdout(&mut sandbox, script), "{'amount': 2}\n");
}

#[test]
fn calls_overlap_under_gather_and_in_threads() {
    let barrier = std::sync::Barrier::new(3);
    let meet = Tool::from_fn("meet", move |_: Value| Ok::<_, ToolError>(barrier.wait().is_leader()));
    let builder = Sandbox::builder().tool(meet).tool(echo_tool("echo").0);
    let mut sandbox = builder.allow(Allow::new("meet")).allow(Allow::new("echo")).build().unwrap();
    assert_eq!(
        py(&mut sandbox, "import asyncio\nsum(await asyncio.gather(*(tools.aio.meet() for _ in range(3))))"),
        "1\n"
    );
    let threads =
        "from concurrent.futures import ThreadPoolExecutor\nsum(ThreadPoolExecutor(3).map(lambda _: meet(), range(3)))";
    assert_eq!(py(&mut sandbox, threads), "1\n");
    let many = "sum(len(it['text']) for it in await asyncio.gather(*(tools.aio.echo(text='x' * 200 * n) for n in range(400))))";
    assert_eq!(py(&mut sandbox, many), "15960000\n");
}

#[test]
fn each_tool_has_a_stub_with_its_types() {
    let (mut sandbox, _) = shop();
    let stub = stdout(&mut sandbox, "cat /tools/shop/orders/list.pyi /tools/my-mail/import.pyi");
    assert_has(&stub, "Object1 = TypedDict(\"Object1\", {\"id\": NotRequired[str | None]})");
    assert_has(&stub, "status: Literal[\"open\", \"paid\"]");
    assert_has(&stub, "limit: int = ...");
    assert_has(&stub, ") -> list[Object1]:");
    assert_has(&stub, "def import_(**arguments: Unpack[Object1]) -> Any:");
    let run_each =
        "import glob\nlen([exec(open(path).read(), {}) for path in glob.glob('/tools/**/*.pyi', recursive=True)])";
    assert_eq!(py(&mut sandbox, run_each), "6\n");
}

#[test]
fn a_check_reads_python_and_runs_none_of_it() {
    let (mut sandbox, paid) = shop();
    stdout(&mut sandbox, "echo 'open(\"ran\", \"w\")' | tee ast.py > mine.py");
    py(&mut sandbox, "def earlier(): pass");
    stdout(&mut sandbox, "rm -f ran");
    let code = "\
import os, mine, subprocess as sp, urllib.request
import pandas
earlier(); pay(amount=5); sum([1])
await tools.aio.pay({'amount': 50})
shop.orders.list(status=os.environ['S'])
shop.ordrs.list()
open('/etc/passwd', 'w')
urllib.request.urlopen('https://example.com/')
sp.run(['pythn', earlier()])
os.system('tool pay --amount 70')
def f(): return my_mail.import_()";
    let report = sandbox.check(Language::Python, code).unwrap();
    let lines =
        |certainty| report.findings.iter().filter(|it| it.certainty == certainty).map(|it| it.line).collect::<Vec<_>>();
    assert_eq!(
        (lines(Certainty::Fails), lines(Certainty::Unknown)),
        (vec![2, 4, 6, 7, 8, 9, 10], vec![5]),
        "{report:#?}"
    );
    assert_eq!(report.tools, ["pay", "shop.orders.list", "shop.ordrs.list", "my_mail.import"]);
    assert!(sandbox.check(Language::Python, "def f(pay):\n    return pay(amount=50)").unwrap().passes());
    let report = sandbox.check(Language::Python, "x = 1\nif x = 2: pass").unwrap();
    assert!(!report.passes() && report.findings[0].line == 2);
    assert_eq!((stdout(&mut sandbox, "ls"), paid.items()), ("ast.py\nmine.py\n".into(), vec![]));
}
