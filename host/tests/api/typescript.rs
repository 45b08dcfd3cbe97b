//! What Node cannot be the oracle for: TypeScript as a run's language, hints, and modules that work otherwise here.

use wardian::{Allow, Language, Sandbox, Script};

use crate::network::{sandbox, serve};
use crate::support::*;

fn run(language: Language, code: &str) -> wardian::Output {
    Sandbox::new().unwrap().run(Script::new(language, code)).unwrap()
}

#[test]
fn typescript_runs_under_either_name_with_imports_await_and_return() {
    let code = "import { sep, type ParsedPath } from 'path'; import { Gone } from './nowhere';
        enum Kind { A = 2 } const it: Gone = await Promise.resolve<number>(Kind.A); return [it, sep] as const";
    for language in [Language::JavaScript, "typescript".parse().unwrap()] {
        assert_eq!(run(language, code).stdout_text(), "[2,\"/\"]\n");
    }
    let either = "const id = (it) => it; return id<Number>(5)";
    assert_eq!(run(Language::TypeScript, either).stdout_text(), "5\n");
    assert_eq!(run(Language::JavaScript, either).stdout_text(), "false\n");
    assert_eq!(run(Language::JavaScript, "import 'fs'; console.log(1<Number>(5))").stdout_text(), "false\n");
}

#[test]
fn imports_are_found_and_dropped_as_typescript_does() {
    let script =
        "mkdir lib; echo 'export interface Row {}; export const a: number = 1; type T = 1; export { T }' > lib/index.ts
        echo 'export = { b: 2 } as object' > old.ts
        echo 'namespace N { export const c = 3 } namespace N { export const d = c + 1 } export default N' > n.ts
        echo 'import { Row, a } from \"./lib\"; import old = require(\"./old\"); import N from \"./n.js\"
            const row: Row = [a, old.b, N.d]; console.log(row)' > main.ts
        node main; node -p '(1 as number) + 1'; node --check main.ts";
    assert_eq!(stdout(&mut Sandbox::new().unwrap(), script), "[ 1, 2, 4 ]\n2\n");
}

#[test]
fn errors_keep_their_lines_and_columns() {
    for (code, place) in [
        ("interface A {\n  a: 1\n}\nconst a: A = null as any;\n(a as A).b.c()", "script.ts:5:10"),
        ("enum A { B } class C { constructor(private d: any) { d.e() } } new C({})", "script.ts:1:56"),
        ("let a: number = 1;\nlet b: = 2", "script.ts:2:8"),
        ("enum A { B }; let c; let c", "already been declared\n    at /workspace/script.ts:1:27"),
        (
            "\n  @sealed class A {}",
            "Decorators are not supported here; call the function on the class or method yourself\n    at /workspace/script.ts:2:3",
        ),
    ] {
        assert_ends(&run(Language::TypeScript, code), 1, place);
    }
    assert_ends(&run(Language::JavaScript, "let a: number = 1;\nlet b = (2;"), 1, "script.js:2:11");
}

#[test]
fn deep_nesting_is_an_error() {
    let shapes =
        ["(", "[", "{", "-", "a=", "()=>", "if(a)", "a<", "`${", "namespace a{", "class a{b(){", "new ", "a?b:"];
    let in_types = ["(", "[", "keyof ", "A<", "{a:", "()=>"].map(|opener| format!("let b: {}", opener.repeat(20_000)));
    let chains = ["+a", ".a", "()", "!", " as a", " as a[]"].map(|link| format!("a{}", link.repeat(20_000)));
    for code in shapes.map(|opener| opener.repeat(20_000)).into_iter().chain(in_types).chain(chains) {
        let output = run(Language::TypeScript, &code);
        assert_eq!(output.status, 1, "{}: {:.300}", &code[..20], output.stderr_text());
        assert_has(output.stderr_text(), "SyntaxError");
    }
}

#[test]
fn the_checker_reads_typescript() {
    let mut sandbox = with_pay().0.allow(Allow::new("pay")).build().unwrap();
    let code =
        "type A = { b(): void };\nimport type { B } from 'gone';\nawait pay<A>({ amount: 5 as number }); nope!.call()";
    let report = sandbox.check(Language::TypeScript, code).unwrap();
    assert_eq!((report.tools, report.commands), (vec!["pay".to_owned(), "nope.call".to_owned()], vec![]));
}

#[test]
fn a_run_with_tools_prints_deeper_than_node() {
    let mut sandbox = with_pay().0.allow(Allow::new("pay")).build().unwrap();
    let code = "console.log(await pay({ a: { b: { c: { d: [1] } } } }))";
    assert_has(stdout(&mut sandbox, Script::js(code)), "d: [ 1 ]");
    assert_has(stdout(&mut sandbox, format!("node -e '{code}'")), "c: [Object]");
}

#[test]
fn a_script_that_fails_in_the_wrong_language_is_told_the_right_one() {
    for (language, code, right) in [
        (Language::JavaScript, "import json\nprint(json.dumps(1))", "py"),
        (Language::TypeScript, "ls -la /tmp | wc -l", "sh"),
        (Language::Shell, "const a = 1;\nconsole.log(a)", "js"),
        (Language::Shell, "x = 1\nprint(x)", "py"),
    ] {
        assert_has(run(language, code).stderr_text(), &format!("run it with lang \"{right}\""));
    }
    for code in ["node <<E\nconst a = 1; throw a\nE", "echo; false", "const() { :; }; \nconst a"] {
        assert!(!run(Language::Shell, code).stderr_text().contains("hint"), "{code}");
    }
}

#[test]
fn what_cannot_work_fails_on_use_and_says_what_to_do() {
    for (code, advice) in [
        ("class A extends require('net').Socket {}; new A()", "use fetch()"),
        ("require('https').get('https://127.0.0.1:1/', { rejectUnauthorized: false })", "rejectUnauthorized"),
        ("require('zlib').deflateSync('', { dictionary: Buffer.of(1) })", "dictionary"),
        ("new (require('node:sqlite').DatabaseSync)(':memory:', { allowExtension: true })", "allowExtension"),
        ("new Date().toLocaleString('en-u-ca-hebrew')", "use gregory"),
    ] {
        assert_ends(&run(Language::JavaScript, code), 1, advice);
    }
    assert_ends(&run(Language::Shell, "node --experimental-test-coverage --test"), 9, "bad option");
}

#[test]
fn node_test_takes_globs_and_typescript() {
    let script = "mkdir -p a/b; for name in a/b/one.spec a/two.spec a/three; do
            echo \"import test from 'node:test'; test('$name', (): void => {})\" > $name.ts; done
        node --test 'a/**/*.spec.ts' | grep ^ok; node --test 'z/*.js' 2>&1";
    let output = run(Language::Shell, script);
    assert_eq!(output.stdout_text(), "ok 1 - a/b/one.spec\nok 2 - a/two.spec\nCould not find '/workspace/z/*.js'\n");
}

#[test]
fn http_requests_go_through_the_host_under_its_rules() {
    let server = serve();
    let mut sandbox = sandbox(&server, |rule| rule.methods(["GET", "POST"])).build().unwrap();
    let code = "const { request } = require('http'), { buffer } = require('stream/consumers');
        const ask = (path, options, body) => new Promise((resolve, reject) => {
            const sent = request(process.env.URL + path, options, resolve).on('error', reject);
            if (body) sent.write(body);
            sent.end();
        });
        const posted = await ask('/v1/a?b', { method: 'POST', headers: { 'Transfer-Encoding': 'chunked' } }, 'hi');
        console.log(posted.statusCode, posted.headers['content-type'], `${await buffer(posted)}`);
        console.log((await ask('/v1/302?/elsewhere')).headers.location);
        console.log(require('zlib').gunzipSync(await buffer(await ask('/v1/bomb'))).length);
        for (const [path, options] of [['/v2'], ['/v1/', { method: 'PUT' }], ['/v1/', { headers: { Host: 'other.test' } }]])
            await ask(path, options).catch((error) => console.log(error.name));
        const slow = request(process.env.URL + '/v1/slow', { timeout: 20 }).on('timeout', () => slow.destroy());
        slow.on('error', (error) => console.log(error.code)).end()";
    let expected = "200 text/plain POST /v1/a?b hi\n/elsewhere\n4194304\nCapabilityError\nCapabilityError\nTypeError\nECONNRESET\n";
    assert_eq!(stdout(&mut sandbox, Script::js(code)), expected);
}
