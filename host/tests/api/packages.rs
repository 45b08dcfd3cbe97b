//! The embedder's Python packages.

use wardian::{Manifest, Sandbox};

use crate::support::{assert_ends, assert_has, stdout, tree};

const SITE: &str = "/usr/lib/python3.13/site-packages";

/// A wheel of the package `greet`, with 300 kB of data that does not compress.
fn wheel(tag: &str) -> Vec<u8> {
    let script = format!(
        "mkdir -p greet greet-1.2.dist-info greet-1.2.data/{{purelib/space,scripts}}
        echo 'WORD = \"hello\"' >greet/__init__.py; head -c 300000 /dev/urandom >greet/data
        echo 'N = 1' >greet-1.2.data/purelib/space/one.py; echo >greet-1.2.data/scripts/greet
        printf 'Name: greet\\nVersion: 1.2\\n' >greet-1.2.dist-info/METADATA
        printf 'Wheel-Version: 1.0\\nTag: {tag}\\n' >greet-1.2.dist-info/WHEEL
        zip -qr /tmp/w.zip ."
    );
    let mut sandbox = Sandbox::new().unwrap();
    stdout(&mut sandbox, script);
    sandbox.read_file("/tmp/w.zip").unwrap()
}

#[test]
fn wheels_and_directories_are_imported_from_and_stay_out_of_snapshots() {
    let root = tree(&[("site/space/two.py", "N = 2"), ("site/greet/__init__.py", "WORD = 'no'"), ("site/.env", "A=1")]);
    std::fs::write(root.path().join("g.whl"), wheel("py3-none-any")).unwrap();
    let manifest = Manifest::parse("python.packages = ['g.whl', 'site']", root.path()).unwrap();
    assert_has(manifest.explain().unwrap(), "g.whl");
    let builder = Sandbox::builder().manifest(&manifest);
    let mut sandbox = builder.build().unwrap();
    let script =
        "python3 -c 'import greet, importlib.metadata as m, importlib.resources as r; from space import one, two
print(greet.WORD, m.version(\"greet\"), one.N, two.N, len(r.files(greet).joinpath(\"data\").read_bytes()))'";
    assert_eq!(stdout(&mut sandbox, script), "hello 1.2 1 2 300000\n");
    assert_eq!(stdout(&mut sandbox, format!("ls {SITE}")), "greet\ngreet-1.2.dist-info\nspace\n");
    assert_eq!(sandbox.read_file(format!("{SITE}/space/one.py")).unwrap(), b"N = 1\n");
    assert_ends(&sandbox.run(format!("touch {SITE}/x")).unwrap(), 1, "Read-only");
    assert_ends(&sandbox.run(format!("cat {SITE}/.env")).unwrap(), 1, "secrets");
    assert_has(sandbox.system_prompt(), "Python packages: greet.");
    let snapshot = sandbox.snapshot().unwrap();
    assert!(snapshot.len() < 10_000, "{}", snapshot.len());
    assert_eq!(stdout(&mut builder.restore(&snapshot).unwrap(), script), "hello 1.2 1 2 300000\n");
    assert_ends(&Sandbox::builder().restore(&snapshot).unwrap().run(script).unwrap(), 1, "No module named");
}

#[test]
fn what_is_native_or_no_wheel_is_refused_at_the_start() {
    let (root, pure) = (tree(&[]), wheel("py3-none-any"));
    let refusal = |name: &str, content: &[u8]| {
        std::fs::write(root.path().join(name), content).unwrap();
        Sandbox::builder().python_package(root.path().join(name)).build().unwrap_err().to_string()
    };
    assert_has(
        refusal("a.whl", &wheel("cp313-cp313-linux_x86_64")),
        "built for cp313-cp313-linux_x86_64, and native code",
    );
    for (name, content) in [("b.whl", &pure[..pure.len() - 30]), ("c.whl", &pure[100..]), ("d.tar.gz", b"")] {
        assert_has(refusal(name, content), "neither a directory nor a wheel");
    }
}
