//! A command that replaces a file leaves the original, and nothing else, when it fails.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use wardian::mount::Mode;
use wardian::{Mount, Sandbox, SandboxBuilder, Script, Stop};

use crate::support::*;

/// Makes what [`REWRITES`] work on in the current directory. `/tmp` has their other inputs.
const PREPARE: &str = r"seq 20000 > f; sed 's/$/\r/' f > dos; sed 's/.*/- &/' f > y.yaml; tar cf a.tar f dos
    zip -q0 a.zip f dos; gzip -k f; bzip2 -k f; xz -k f; cp dos xx00; cp a.tar /tmp; sed 1d f > /tmp/g
    diff -u f /tmp/g > /tmp/p || true";

/// Each writes more than 8 KiB in place of a file that exists.
const REWRITES: [&str; 29] = [
    "sed -i s/1/one/ f",
    "sed -i.bak s/1/one/ f",
    "awk -i inplace '{ print $1, $1 }' f",
    "yq -i '.[0] = 2' y.yaml",
    "sort -o f f",
    "shuf -o f f",
    "uniq -c f f",
    "iconv -t utf-16 -o f f",
    "xxd f f",
    "dos2unix dos",
    "unix2dos f",
    "patch f /tmp/p",
    "patch -o dos f /tmp/p",
    "cp /tmp/g f",
    "cp --remove-destination /tmp/g f",
    "install /tmp/g f",
    "mv /tmp/g f",
    "zip -q a.zip y.yaml",
    "unzip -qo a.zip",
    "tar --delete -f a.tar dos",
    "tar rf a.tar y.yaml",
    "tar Af a.tar /tmp/a.tar",
    "tar cf a.tar y.yaml",
    "tar xf a.tar",
    "gzip -f f",
    "gunzip -f f.gz",
    "bunzip2 -f f.bz2",
    "unxz -f f.xz",
    "csplit -s f 15000",
];

fn contents(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = std::fs::read_dir(directory).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap())).collect()
}

fn on_host(host: &Path, quota: u64) -> SandboxBuilder {
    Sandbox::builder().mount(Mount::host(host, "/workspace").mode(Mode::ReadWrite).quota(quota))
}

#[test]
fn at_a_mounts_quota_every_rewrite_leaves_the_hosts_files_as_they_were() {
    let host = tree(&[]);
    let mut preparing = on_host(host.path(), 1 << 30).build().unwrap();
    stdout(&mut preparing, PREPARE);
    let (before, prepared) = (contents(host.path()), preparing.snapshot().unwrap());
    for script in REWRITES {
        let output = on_host(host.path(), 8 << 10).restore(&prepared).unwrap().run(script).unwrap();
        assert!(output.status != 0 && output.stderr_text().contains("quota"), "{script}: {output:?}");
        assert!(contents(host.path()) == before, "{script} left {:?}", contents(host.path()).keys());
    }
}

#[test]
fn at_the_sandboxs_own_limit_every_rewrite_leaves_its_files_as_they_were() {
    let host = tree(&[]);
    let overlay = Mount::host(host.path(), "/workspace").mode(Mode::Overlay);
    for builder in [Sandbox::builder(), Sandbox::builder().mount(overlay)] {
        let mut full = builder.limits(|limits| limits.file_bytes = 4 << 20).build().unwrap();
        stdout(&mut full, PREPARE);
        stdout(&mut full, "truncate -s $(($(df -B1 --output=avail | tail -n 1) - 4096)) /tmp/fill");
        let look = "ls -A; cksum *";
        let before = stdout(&mut full, look);
        // Within one file system `mv` needs no room.
        for script in REWRITES.into_iter().filter(|script| !script.starts_with("mv")) {
            let mut sandbox = full.fork().unwrap();
            assert_ne!(sandbox.run(script).unwrap().status, 0, "{script}");
            assert_eq!(stdout(&mut sandbox, look), before, "{script}");
        }
    }
}

#[test]
fn with_room_every_rewrite_gives_the_same_files_wherever_they_are() {
    // Archives hold times, and `shuf` is random.
    let look = "for name in $(ls -A); do echo $name $(stat -c '%a %s' $name); done";
    let mut prepared = Sandbox::new().unwrap();
    stdout(&mut prepared, format!("{PREPARE}; tar cf /tmp/all.tar ."));
    let prepared = prepared.snapshot().unwrap();
    for script in REWRITES {
        let script = format!("tar xf /tmp/all.tar; {script} >/dev/null && {look}");
        let expected = stdout(&mut Sandbox::builder().restore(&prepared).unwrap(), script.as_str());
        for mode in [Mode::ReadWrite, Mode::Overlay] {
            let host = tree(&[]);
            let builder = Sandbox::builder().mount(Mount::host(host.path(), "/workspace").mode(mode));
            assert_eq!(stdout(&mut builder.restore(&prepared).unwrap(), script.as_str()), expected, "{script}");
        }
    }
}

/// Each has begun to write, and never ends.
const ENDLESS: [&str; 6] = [
    "sed -i ':a; 9000ba' f",
    "awk -i inplace '{ print } NR == 9000 { while (1); }' f",
    "(cat f; sleep 99) | iconv -t utf-16 -o f",
    "(cat f; sleep 99) | cp /dev/stdin f",
    "tar cf f -I 'cat; sleep 99' /tmp",
    "gzip /tmp/link -fc | gzip -d | uniq - f",
];

#[test]
fn a_deadline_or_a_kill_in_the_middle_leaves_no_partial_file() {
    let host = tree(&[("f", &"line\n".repeat(20_000))]);
    let before = contents(host.path());
    for mode in [Mode::ReadWrite, Mode::Overlay] {
        let mut sandbox = Sandbox::builder().mount(Mount::host(host.path(), "/workspace").mode(mode)).build().unwrap();
        let look = "ls -A; cksum f";
        let expected = stdout(&mut sandbox, format!("ln -s /dev/zero /tmp/link; {look}"));
        for script in ENDLESS {
            let output = sandbox.run(Script::sh(script).timeout(Duration::from_millis(200))).unwrap();
            assert_eq!(output.stop, Some(Stop::Timeout), "{script}: {output:?}");
            assert!(contents(host.path()) == before, "{script} left {:?}", contents(host.path()).keys());
            assert_eq!(stdout(&mut sandbox, look), expected, "{script}");
        }
        for script in &ENDLESS[..2] {
            assert_eq!(stdout(&mut sandbox, format!("timeout 0.1 {script}; {look}")), expected, "{script}");
        }
    }
}

#[test]
fn a_deadline_during_gzip_leaves_no_partial_file() {
    let host = tree(&[]);
    std::fs::File::create(host.path().join("f")).unwrap().set_len(64 << 30).unwrap();
    let mut sandbox = on_host(host.path(), 1 << 30).build().unwrap();
    for script in ["gzip f", "xz f"] {
        assert_eq!(sandbox.run(Script::sh(script).timeout(Duration::from_millis(200))).unwrap().status, 124);
        let names: Vec<_> = std::fs::read_dir(&host).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(names, ["f"], "{script}");
    }
}

#[test]
fn an_output_may_be_its_own_input() {
    let mut sandbox = Sandbox::new().unwrap();
    let script = "echo é > f; ln f hard; ln -s f soft; iconv -f utf8 -t latin1 -o soft f; od -An -tx1 hard";
    assert_eq!(stdout(&mut sandbox, script), " e9 0a\n");
    let script = "echo a€ > f; iconv -t latin1 -o f f; echo $?; iconv -o f gone; echo $?; cat f";
    assert_eq!(stdout(&mut sandbox, script), "1\n1\na€\n");
}

#[test]
fn a_file_that_is_mounted_by_itself_is_rewritten_or_left() {
    let host = tree(&[("f", "b\na\n")]);
    let mount = Mount::host(host.path().join("f"), "/data/f").mode(Mode::ReadWrite).quota(4096);
    let mut sandbox = Sandbox::builder().mount(mount).build().unwrap();
    stdout(&mut sandbox, "sort -o /data/f /data/f && sed -i 2d /data/f");
    assert_ends(&sandbox.run("seq 9000 | sort -o /data/f").unwrap(), 2, "quota");
    assert_eq!(read(&host, "f"), "a\n");
}
