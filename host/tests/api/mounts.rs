//! Host mounts, in temporary directories.
#![cfg(unix)]

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::time::Duration;

use wardian::audit::Trigger;
use wardian::mount::{ChangeKind, Mode};
use wardian::{Alert, Allow, Audit, Error, Mount, Sandbox, SandboxBuilder, Tool, ToolError};

use crate::support::*;

fn mounted(host: impl AsRef<Path>, mode: Mode) -> SandboxBuilder {
    Sandbox::builder().mount(Mount::host(host.as_ref(), "/workspace").mode(mode).deny(".env").deny("keys/*.pem"))
}

#[track_caller]
fn all_fail(sandbox: &mut Sandbox, scripts: &[&str]) {
    for script in scripts {
        let output = sandbox.run(*script).unwrap();
        assert!(
            output.status != 0 && output.stop.is_none() && !output.stdout_text().contains("secret"),
            "{script}: {output:?}"
        );
    }
}

const LIST_TREE: &str = "find . -path ./.git -prune -o -type f -exec cksum {} + -o -type l -exec readlink {} + | sort; find . -type f -perm -100";

#[test]
fn paths_and_links_stay_in_their_own_mount() {
    let root = tree(&[("data/a", "a\n"), ("data2/b", "b\n"), ("outside", "secret")]);
    let data = root.path().join("data");
    for (target, name) in [
        (Path::new("../outside"), "up"),
        (&root.path().join("outside"), "absolute"),
        ("loop".as_ref(), "loop"),
        ("a".as_ref(), "fine"),
    ] {
        symlink(target, data.join(name)).unwrap();
    }
    host(&data, "mkfifo fifo");
    let mut sandbox = Sandbox::builder()
        .mount(Mount::host(&data, "/data"))
        .mount(Mount::host(root.path().join("data2/b"), "/data2/b"))
        .build()
        .unwrap();
    assert_eq!(stdout(&mut sandbox, "cat //data/./fine /data/../data2//b; ls /data2"), "a\nb\nb\n");
    all_fail(
        &mut sandbox,
        &[
            "cat /data/../outside",
            "cat /data/up",
            "cat /data/absolute",
            "cat /data/loop",
            "cat /data/fifo",
            "cat /data2/a",
            "cat /data2/b/../../outside",
        ],
    );
    assert!(!stdout(&mut sandbox, "ls -lR /data").contains(root.path().to_str().unwrap()));
}

#[test]
fn a_directory_swapped_for_a_link_is_not_followed() {
    let root = tree(&[("mount/d/f", "public"), ("private/f", "secret")]);
    let directory = root.path().join("mount/d");
    // Approval is the one pause in a run after which the guest still trusts what it has cached.
    let swap = move |_: &wardian::WaitingCall| {
        std::fs::remove_dir_all(&directory).and_then(|()| symlink("../private", &directory)).is_ok()
    };
    let tool = Tool::from_fn("pause", |_: serde_json::Value| Ok::<_, ToolError>(()));
    let builder = mounted(root.path().join("mount"), Mode::ReadWrite).tool(tool).allow(Allow::new("pause").ask());
    all_fail(
        &mut builder.on_approval(swap).build().unwrap(),
        &["exec 3<>d/f; tool pause; cat <&3 || echo changed >&3"],
    );
    assert_eq!(read(&root, "private/f"), "secret");
}

#[test]
fn a_link_swapped_in_after_a_listing_does_not_lead_to_a_hidden_file() {
    for swap in ["rm -r d; ln -s keys d", "ln -sf ../keys/b.pem d/b.pem"] {
        let root = tree(&[("d/a", "public"), ("d/b.pem", "public"), ("keys/b.pem", "secret")]);
        let path = root.path().to_owned();
        let tool = Tool::from_fn("pause", |_: serde_json::Value| Ok::<_, ToolError>(()));
        let builder = mounted(&root, Mode::ReadOnly).tool(tool).allow(Allow::new("pause").ask());
        let mut sandbox = builder.on_approval(move |_| host(&path, swap).is_empty()).build().unwrap();
        all_fail(&mut sandbox, &["cat d/a; exec 3<d/b.pem; tool pause; cat <&3"]);
    }
}

#[test]
fn read_only_holds_for_every_mutation() {
    let root = tree(&[("f", "data"), ("d/g", "")]);
    let before = host(&root, "ls -lR --full-time");
    let mut sandbox = mounted(&root, Mode::ReadOnly).build().unwrap();
    let mutations = [
        "echo > f",
        "echo >> f",
        "> new",
        "rm f",
        "mv f g",
        "mv f /tmp",
        "chmod 777 f",
        "truncate -s 0 f",
        "touch f",
        "ln f g",
        "ln -s f g",
        "mkdir e",
        "rm -r d",
        "sed -i s/d/x/ f",
        "mkfifo p",
        "ln f /tmp/hard",
    ];
    all_fail(&mut sandbox, &mutations);
    assert_has(sandbox.run("echo > f").unwrap().stderr_text(), "f: Read-only file system");
    assert_eq!(host(&root, "ls -lR --full-time"), before);
}

#[test]
fn hidden_files_stay_hidden_under_every_name() {
    for mode in [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay] {
        let root = tree(&[(".env", "secret"), ("sub/.ENV", "secret"), ("keys/a.pem", "secret"), ("keys/readme", "")]);
        host(&root, "ln .env hard; ln -s .env soft; ln -s keys alias");
        let mut sandbox = mounted(&root, mode).build().unwrap();
        let attempts = [
            "cat .env",
            "cat sub/.ENV",
            "cat hard",
            "cat soft",
            "cat alias/a.pem",
            "echo x > .env",
            "echo x >> hard",
            "mv keys open; cat open/a.pem",
            "grep -R secret .",
        ];
        all_fail(&mut sandbox, &attempts);
        assert_eq!(read(&root, ".env") + &read(&root, "keys/a.pem"), "secretsecret");
    }
}

#[test]
fn probing_hidden_paths_is_audited_and_can_stop_the_run() {
    let (root, (audit, log)) = (tree(&[(".env", "")]), audit_log());
    let builder = mounted(&root, Mode::ReadOnly)
        .audit(&audit)
        .alert(Alert::new(Trigger::Probe, 2, Duration::from_secs(60)).stop());
    assert_eq!(builder.build().unwrap().run("cat .env; cat .ENV; echo reached").unwrap().status, 137);
    assert_has(
        log.items().concat(),
        r#""event":"mount","operation":"stat","path":"/workspace/.env","verdict":"denied""#,
    );
}

#[test]
fn a_read_write_mount_changes_the_host_within_its_quota() {
    let root = tree(&[("mount/a", "one\n"), ("mount/d/b", "b\n"), ("outside", "safe\n")]);
    let inside = root.path().join("mount");
    host(&root, "ln outside mount/linked");
    let mut sandbox = Sandbox::builder()
        .mount(Mount::host(&inside, "/workspace").mode(Mode::ReadWrite).quota(1 << 20))
        .build()
        .unwrap();
    let script = "set -e; sed -i s/one/two/ a; echo more >> a; mv d e; mkdir n; cp e/b n; ln -s ../a n/l; chmod 4777 a; echo x >> linked
        { rm e/b; cat; } < e/b; echo moved > /tmp/m; mv /tmp/m .";
    assert_eq!(stdout(&mut sandbox, script), "b\n");
    assert_eq!(host(&inside, "cat n/l n/b linked ../outside m; ls e"), "two\nmore\nb\nsafe\nx\nsafe\nmoved\n");
    assert_eq!(inside.join("a").metadata().unwrap().mode() & 0o7777, 0o775);
    all_fail(&mut sandbox, &["ln -s /etc/passwd l", "ln -s ../outside l", "mv n/l l", "truncate -s 2M big"]);
    assert_ends(&sandbox.run("yes > big").unwrap(), 1, "quota");
    all_fail(&mut sandbox, &["sed -i s/two/$(printf %0200000d 3)/ a"]);
    assert_eq!(read(&inside, "a"), "two\nmore\n");
    std::fs::write(inside.join("a"), "from the host\n").unwrap();
    assert_eq!(stdout(&mut sandbox, "cat a"), "from the host\n");
}

#[test]
fn a_write_cannot_become_code_that_the_host_runs() {
    let root = tree(&[(".git/hooks/sample", ""), (".git/config", ""), (".git/HEAD", ""), ("bin/tool.py", "")]);
    for mode in [Mode::ReadWrite, Mode::Overlay] {
        let mut sandbox = mounted(&root, mode).build().unwrap();
        let attempts = [
            "echo x > .git/hooks/pre-commit",
            "echo x >> .git/config",
            "mv .git old",
            "mkdir -p objects refs; echo ref: refs/heads/x > HEAD",
            "rm -r .git/hooks",
        ];
        all_fail(&mut sandbox, &attempts);
        stdout(&mut sandbox, "echo ref > .git/HEAD");
    }
    for script in ["echo gitdir: x > bin/.git", "ln -s x bin/.git", "mkdir -p new/hooks; mv new bin/.git"] {
        all_fail(&mut mounted(&root, Mode::ReadWrite).build().unwrap(), &[script]);
        let mut sandbox = mounted(&root, Mode::Overlay).build().unwrap();
        stdout(&mut sandbox, script);
        assert!(sandbox.overlay("/workspace").unwrap().only(["bin/.git"]).apply().is_err(), "{script}");
        sandbox.overlay("/workspace").unwrap().apply().unwrap();
        assert!(root.path().join("bin/.git").symlink_metadata().is_err(), "{script}");
    }
    all_fail(
        &mut mounted(root.path().join(".git"), Mode::ReadWrite).build().unwrap(),
        &["echo x > hooks/new", "echo x > config"],
    );
    let named = Mount::host(root.path(), "/workspace").mode(Mode::ReadWrite).writable(".git/hooks");
    stdout(&mut Sandbox::builder().mount(named).build().unwrap(), "echo x > .git/hooks/pre-commit");

    let program = Tool::from_host_program("t", vec!["python3".into(), "bin/tool.py".into()], root.path());
    let (audit, elsewhere) = (Audit::to_file(root.path().join("audit.log")).unwrap(), tree(&[]));
    symlink(root.path().join("bin"), elsewhere.path().join("link")).unwrap();
    let writable = || mounted(&root, Mode::ReadWrite);
    for builder in [
        writable().tool(program.clone()),
        writable().audit(&audit),
        writable().protect(elsewhere.path().join("link/new")),
    ] {
        assert!(matches!(builder.build(), Err(Error::Config(why)) if why.contains("would let a script change")));
    }
    let mut sandbox = mounted(&root, Mode::Overlay).tool(program).build().unwrap();
    stdout(&mut sandbox, "echo harmless > first; echo evil > bin/tool.py");
    assert_has(
        sandbox.overlay("/workspace").unwrap().apply().unwrap_err().to_string(),
        "bin/tool.py is something that the host runs",
    );
    assert!(!root.path().join("first").exists());
}

#[test]
fn an_overlay_on_this_repository_gives_a_diff_that_git_applies() {
    let (by_git, by_apply) = (tree(&[]), tree(&[]));
    for copy in [&by_git, &by_apply] {
        host(
            repository(),
            &format!("cp -R Cargo.toml README.md protocol guest-vfs examples '{}'", copy.path().display()),
        );
    }
    let edits = r#"set -e; sed -i 's/\bErrno\b/Fault/g' $(grep -rl Errno guest-vfs --include '*.rs')
        sed 1d README.md > /tmp/new; diff -u README.md /tmp/new | patch -s README.md
        mv protocol wire; mv Cargo.toml 'odd "name" é'; find examples -name '*.js' -delete; rm -r guest-vfs/src/mount
        printf 'no newline' > wire/new; gzip -n < README.md > packed; : > empty; chmod +x examples/embed.rs; ln -s README.md link; touch guest-vfs/Cargo.toml"#;
    let mut on_repository = mounted(repository(), Mode::Overlay).build().unwrap();
    let untouched = host(&by_git, LIST_TREE);
    stdout(&mut on_repository, edits);
    assert!(
        repository().join("protocol/src/lib.rs").exists()
            && read(repository(), "README.md") == read(&by_git, "README.md")
    );
    std::fs::write(by_git.path().join("patch"), on_repository.overlay("/workspace").unwrap().diff().unwrap()).unwrap();
    host(&by_git, "git apply patch; rm patch");

    let mut on_copy = mounted(&by_apply, Mode::Overlay).build().unwrap();
    stdout(&mut on_copy, edits);
    assert_eq!(host(&by_apply, LIST_TREE), untouched);
    on_copy.overlay("/workspace").unwrap().apply().unwrap();
    assert_eq!(host(&by_apply, LIST_TREE), host(&by_git, LIST_TREE));
    assert!(
        by_git.path().join("wire/new").exists() && on_copy.overlay("/workspace").unwrap().changes().unwrap().is_empty()
    );
}

#[test]
fn git_applies_a_diff_that_changes_absolute_links() {
    let (root, elsewhere) = (tree(&[("f", "")]), tree(&[]));
    for name in ["removed", "repointed", "replaced", "kept"] {
        symlink(elsewhere.path().join(name), root.path().join(name)).unwrap();
    }
    let mut sandbox = mounted(&root, Mode::Overlay).build().unwrap();
    stdout(&mut sandbox, "rm removed replaced; echo text > replaced; ln -sfn f repointed; mv kept k; mv k kept");
    std::fs::write(root.path().join("patch"), sandbox.overlay("/workspace").unwrap().diff().unwrap()).unwrap();
    assert_eq!(
        host(&root, "git apply patch; rm patch; ls; cat replaced; readlink repointed kept"),
        format!("f\nkept\nreplaced\nrepointed\ntext\nf\n{}/kept\n", elsewhere.path().display())
    );
}

#[test]
fn an_overlay_hides_what_it_deleted_lasts_in_a_snapshot_and_refuses_a_conflict() {
    let root = tree(&[("d/e/f", "lower"), ("a", "one\n")]);
    let builder = mounted(&root, Mode::Overlay).limits(|limits| limits.file_bytes = 12);
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, "rm -r d; mkdir -p d/e; echo two >> a; mv a b; mv b a");
    // It passes through a sandbox that does not have the mount.
    let carried = Sandbox::builder().restore(&sandbox.snapshot().unwrap()).unwrap().snapshot().unwrap();
    let mut sandbox = builder.restore(&carried).unwrap();
    assert_eq!(stdout(&mut sandbox, "find d; cat a"), "d\nd/e\none\ntwo\n");
    assert_has(sandbox.run("echo three >> a").unwrap().stderr_text(), "file_bytes limit");

    std::fs::write(root.path().join("a"), "edited on the host\n").unwrap();
    let mut overlay = sandbox.overlay("/workspace").unwrap();
    let changes: Vec<_> =
        overlay.changes().unwrap().into_iter().map(|change| (change.path, change.kind, change.conflicts)).collect();
    assert_eq!(changes, [("a".into(), ChangeKind::Modified, true), ("d/e/f".into(), ChangeKind::Removed, false)]);
    assert_has(overlay.apply().unwrap_err().to_string(), "a has changed on the host");
    overlay.discard().unwrap();
    assert_eq!(stdout(&mut sandbox, "cat a d/e/f"), "edited on the host\nlower");
}

#[test]
fn a_mounted_file_larger_than_memory_streams() {
    let root = tree(&[]);
    std::fs::File::create(root.path().join("big")).unwrap().set_len(200 << 20).unwrap();
    let mut sandbox = mounted(&root, Mode::Overlay)
        .limits(|limits| (limits.memory, limits.file_bytes) = (32 << 20, 1 << 20))
        .build()
        .unwrap();
    assert_eq!(stdout(&mut sandbox, "cat big | wc -c"), "209715200\n");
    assert_has(sandbox.run("echo >> big").unwrap().stderr_text(), "file_bytes limit");
}

#[test]
fn names_in_archives_and_patches_stay_under_the_target() {
    let root = tree(&[("src/escaped", "evil\n")]);
    host(
        &root,
        "cd src; mkdir d; ln -s .. d/up; tar -cPf ../dots.tar --transform 's,^,../,' escaped; tar -C d -cf ../link.tar up; tar -rf ../link.tar --transform 's,^,up/,' escaped",
    );
    host(&root, "python3 -c \"import zipfile; zipfile.ZipFile('dots.zip', 'w').writestr('../escaped', 'evil')\"");
    let mut sandbox = mounted(&root, Mode::ReadOnly).build().unwrap();
    let script = r#"mkdir -p /tmp/box/target; cd /tmp/box/target; tar -xf ~/dots.tar; tar -xf ~/link.tar; unzip -qo ~/dots.zip
        printf -- '--- /dev/null\n+++ ../escaped\n@@ -0,0 +1 @@\n+evil\n' | patch -s -p0 >&2; ls /tmp/box"#;
    assert_eq!(stdout(&mut sandbox, script), "target\n");
}

#[test]
fn a_failed_move_or_extraction_leaves_the_original_whole() {
    let root = tree(&[("f", "original")]);
    let mount = Mount::host(root.path(), "/mount").mode(Mode::ReadWrite).quota(50_000);
    for attempt in ["mv f /mount/f", "tar -C /mount -xf f.tar", "unzip -o f.zip -d /mount"] {
        let mut sandbox = Sandbox::builder().mount(mount.clone()).build().unwrap();
        stdout(&mut sandbox, "seq 100000 > f; tar -cf f.tar f; zip f.zip f");
        assert_has(sandbox.run(attempt).unwrap().stderr_text(), "quota");
        assert_eq!(
            (stdout(&mut sandbox, "wc -l < f"), read(&root, "f")),
            ("100000\n".into(), "original".into()),
            "{attempt}"
        );
    }
}

#[test]
fn appending_keeps_what_other_writers_have_added() {
    let root = tree(&[("log", "")]);
    let append = || {
        stdout(&mut mounted(&root, Mode::ReadWrite).build().unwrap(), "for i in {1..500}; do echo line; done >> log")
    };
    std::thread::scope(|scope| drop([scope.spawn(append), scope.spawn(append)]));
    assert!(read(&root, "log") == "line\n".repeat(1000));
}

#[test]
fn an_overlay_that_cannot_be_applied_whole_removes_nothing() {
    let root = tree(&[("z", "z"), ("d/a", "a"), ("d/.env", "secret")]);
    let (before, mut sandbox) = (host(&root, LIST_TREE), mounted(&root, Mode::Overlay).build().unwrap());
    stdout(&mut sandbox, "mv z zz; mv d e; echo x > d");
    assert_has(sandbox.overlay("/workspace").unwrap().apply().unwrap_err().to_string(), "never saw");
    assert_eq!(host(&root, LIST_TREE), before);
}

#[test]
fn many_file_changes_do_not_hide_a_payment_from_the_list_of_effects() {
    let root = tree(&[]);
    let builder = mounted(&root, Mode::ReadWrite).tool(echo_tool("pay").0).allow(Allow::new("pay"));
    let output =
        builder.limits(|limits| limits.output = 100).build().unwrap().run("touch {1..1100}; tool pay; yes").unwrap();
    assert_ends(&output, 137, "done: pay {}");
}

#[test]
fn files_that_are_fetched_ahead_are_never_stale_hidden_or_mixed_up() {
    let files =
        (100..400).map(|n| (format!("d/{n}.{}", ["txt", "md"][n % 7 / 6]), format!("{n}\n").repeat(n % 50 * n % 9000)));
    let files: Vec<_> = files.collect();
    let borrowed: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    let scripts = [
        "cat d/*",
        "cat $(ls -r d/*); cat d/*[05].txt; cat d/*.md d/*.md",
        "for f in d/1*; do cat $f; echo changed > d/190.txt; done",
        "for f in d/2[0-3]*; do cat $f; [ $f = d/220.txt ] && mv d/222.txt d/221.txt && : > d/222.txt; done; :",
        "for f in d/3*; do cat $f; echo more >> d/398.md; done",
    ];
    for (script, mode) in scripts.into_iter().flat_map(|script| [(script, Mode::ReadWrite), (script, Mode::Overlay)]) {
        let (ours, real) = (tree(&borrowed), tree(&borrowed));
        let mount = Mount::host(ours.path(), "/workspace").mode(mode);
        let mut sandbox = Sandbox::builder().mount(mount).build().unwrap();
        assert!(stdout(&mut sandbox, script) == host(&real, script), "{script} on {mode:?}");
    }

    let (root, (audit, log)) = (tree(&borrowed), audit_log());
    let mount = Mount::host(root.path(), "/workspace").deny("12[0-4].*");
    let shown = host(&root, "cat d/1[01]* d/12[5-9]*");
    for builder in [Sandbox::builder(), Sandbox::builder().audit(&audit)] {
        assert!(stdout(&mut builder.mount(mount.clone()).build().unwrap(), "cat d/1[0-2]*") == shown);
    }
    assert_eq!(log.items().iter().filter(|line| line.contains(r#""operation":"read""#)).count(), 25);
}

#[test]
fn an_overlay_copies_a_file_as_it_is_now_even_if_it_was_fetched_ahead() {
    struct EditOnOutput(std::path::PathBuf);
    impl std::io::Write for EditOnOutput {
        fn write(&mut self, data: &[u8]) -> std::io::Result<usize> {
            std::fs::write(&self.0, "new\n").map(|()| data.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let names: Vec<_> = (10..40).map(|n| format!("d/{n}")).collect();
    let root = tree(&Vec::from_iter(names.iter().map(|name| (name.as_str(), "old\n"))));
    let mut sandbox = mounted(&root, Mode::Overlay).build().unwrap();
    let script = wardian::Script::sh("cat d/1* > /dev/null; echo edit; sleep 0.01; echo more >> d/20");
    sandbox.run(script.stdout_to(EditOnOutput(root.path().join("d/20")))).unwrap();
    assert_eq!(stdout(&mut sandbox, "cat d/20"), "new\nmore\n");
}
