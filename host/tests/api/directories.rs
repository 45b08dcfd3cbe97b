//! Where scripts start, and where they can write.

use wardian::{Manifest, Mount, Sandbox, Script};

use crate::support::{assert_ends, assert_has, stdout, tree};

#[test]
fn scripts_start_and_write_where_the_manifest_says() {
    let manifest = Manifest::parse("[system]\ncwd = '/app/'\nwritable = ['/var/data', '/tmp']", ".").unwrap();
    assert_has(manifest.explain().unwrap(), "it can write /var/data");
    let mut sandbox = Sandbox::builder().manifest(&manifest).build().unwrap();
    sandbox.write_file("in", "1\n").unwrap();
    assert_eq!(stdout(&mut sandbox, Script::js("console.log(process.cwd(), process.env.PWD)")), "/app /app\n");
    assert_eq!(stdout(&mut sandbox, "pwd; cp in /var/data; cat /app/in /var/data/in; cd /tmp"), "/app\n1\n1\n");
    assert_eq!(stdout(&mut sandbox, "pwd"), "/tmp\n");
    assert_eq!(sandbox.list_directory(".").unwrap(), [b"in"]);
    assert_ends(&sandbox.run("touch /var/x").unwrap(), 1, "Permission denied");
    assert_has(sandbox.system_prompt(), "Scripts start in /app.\n- Files can also be written in /app, /var/data.");
    sandbox.reset();
    assert_eq!(stdout(&mut sandbox, "pwd; ls"), "/app\n");
}

#[test]
fn their_files_last_through_saves_whatever_the_next_settings() {
    let builder = Sandbox::builder().cwd("/app").writable("/srv/a");
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, "echo 1 >f; ln f /srv/a/g; mkdir sub; cd sub");
    let snapshot = sandbox.snapshot().unwrap();
    for builder in [builder, Sandbox::builder(), Sandbox::builder().cwd("/srv").writable("/app/x/y")] {
        let mut restored = builder.restore(&snapshot).unwrap();
        let mut restored = builder.restore(&restored.snapshot().unwrap()).unwrap();
        let script = "echo $PWD; echo 2 >>../f; cat /srv/a/g; touch /app/new /srv/a/new";
        assert_eq!(stdout(&mut restored, script), "/app/sub\n1\n2\n");
    }
    let at_home = Sandbox::new().unwrap().snapshot().unwrap();
    let mut restored = Sandbox::builder().cwd("/app").restore(&at_home).unwrap();
    assert_eq!(stdout(&mut restored, "echo $PWD; pwd -P"), "/workspace\n/workspace\n");
}

#[test]
fn they_go_together_with_mounts() {
    let root = tree(&[("src/a", "1\n")]);
    let mounted = || Sandbox::builder().mount(Mount::host(root.path(), "/app/in/repo"));
    let mut sandbox = mounted().cwd("/app/in/repo/src").writable("/app").build().unwrap();
    assert_eq!(stdout(&mut sandbox, "cp a /app/in/b; cat /app/in/b; pwd"), "1\n/app/in/repo/src\n");
    assert_has(mounted().writable("/app/in/repo/out").build().unwrap_err().to_string(), "read-only mount");
    for path in ["app", "/usr/lib", "/", "/a/../etc"] {
        assert_has(Sandbox::builder().writable(path).build().unwrap_err().to_string(), "writable cannot have");
    }
}
