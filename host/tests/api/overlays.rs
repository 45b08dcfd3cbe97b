//! Overlays that a person reviews and merges while going on with their own work.
#![cfg(unix)]

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wardian::mount::{Mode, Overlay};
use wardian::{Error, Mount, Sandbox, SandboxBuilder};

use crate::support::*;

pub fn on(directory: impl AsRef<Path>) -> SandboxBuilder {
    Sandbox::builder().mount(Mount::host(directory.as_ref(), "/workspace").mode(Mode::Overlay))
}

pub fn overlay(sandbox: &mut Sandbox) -> Overlay<'_> {
    sandbox.overlay("/workspace").unwrap()
}

fn changed(sandbox: &mut Sandbox) -> Vec<PathBuf> {
    overlay(sandbox).changes().unwrap().into_iter().map(|change| change.path).collect()
}

fn patch(sandbox: &mut Sandbox) -> String {
    String::from_utf8(overlay(sandbox).diff().unwrap()).unwrap()
}

fn restarted(builder: &SandboxBuilder, mut sandbox: Sandbox) -> Sandbox {
    builder.restore(&sandbox.snapshot().unwrap()).unwrap()
}

#[track_caller]
fn conflicts(sandbox: &mut Sandbox) -> Vec<String> {
    match overlay(sandbox).apply() {
        Err(Error::Conflict(found)) => found.iter().map(|(path, _)| path.display().to_string()).collect(),
        other => panic!("{other:?}"),
    }
}

fn paths<const N: usize>(names: [&str; N]) -> [PathBuf; N] {
    names.map(PathBuf::from)
}

#[test]
fn a_write_is_merged_with_what_the_host_added_after_the_read() {
    let writes = [
        r#"echo "${x/1/one}" > f"#,
        r#"echo "${x/1/one}" > new; mv new f"#,
        r#"echo "${x/1/one}" > /tmp/new; mv /tmp/new f"#,
        r#"echo "${x/1/one}" > /tmp/new; cp /tmp/new f"#,
        r#"rm f; echo "${x/1/one}" | tee f"#,
        r#"X=$x node -e 'fs.writeFileSync("f", process.env.X.replace("1", "one") + "\n")'"#,
        r#"touch f; echo "${x/1/one}" > f"#,
        r#"truncate -s 0 f; echo "${x/1/one}" >> f"#,
        "sed -i s/1/one/ f",
        "chmod +x f; sed -i s/1/one/ f",
    ];
    for write in writes {
        let root = tree(&[("f", "1\n2\n3\n")]);
        let mut sandbox = on(&root).build().unwrap();
        stdout(&mut sandbox, "x=$(cat f)");
        host(&root, "echo user >> f");
        let mut sandbox = restarted(&on(&root), sandbox).fork().unwrap();
        stdout(&mut sandbox, write);
        assert!(!patch(&mut sandbox).contains("-user"), "{write}");
        overlay(&mut sandbox).apply().unwrap();
        assert_eq!(read(&root, "f"), "one\n2\n3\nuser\n", "{write}");
    }
}

#[test]
fn to_search_measure_or_copy_a_file_is_not_to_see_its_new_lines() {
    let after = |look: &str| {
        let root = tree(&[("f", "1\n2\n3\n")]);
        let mut sandbox = on(&root).build().unwrap();
        stdout(&mut sandbox, "x=$(cat f)");
        host(&root, "echo user >> f");
        stdout(&mut sandbox, format!(r#"{look}; echo "${{x/1/one}}" > f"#));
        overlay(&mut sandbox).apply().unwrap();
        read(&root, "f")
    };
    let skims = "grep -r 2 .|rg 2|cp f f.bak|install f /tmp|wc f|head -n 1 f|tail -n 1 f|sha256sum f|sum f|file f|\
        ! cmp f /dev/null|! diff f /dev/null|tar cf /tmp/a.tar .|zip -r /tmp/a.zip .|touch f; wc f|wc f; touch f";
    for skim in skims.split('|') {
        assert_eq!(after(skim), "one\n2\n3\nuser\n", "{skim}");
    }
    for read in ["cat f", "wc f; cat f", "grep -v user f", "head -n -1 f", "tail -n +2 f", "wc f; touch f; cat f"] {
        assert_eq!(after(read), "one\n2\n3\n", "{read}");
    }
}

#[test]
fn a_copy_that_was_edited_and_put_back_keeps_the_users_lines_once() {
    let root = tree(&[("f", "1\n2\n3\n")]);
    let mut sandbox = on(&root).build().unwrap();
    stdout(&mut sandbox, "cat f");
    host(&root, "echo user >> f");
    stdout(&mut sandbox, "cp f /tmp; sed -i s/1/one/ /tmp/f; cp /tmp/f f");
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(read(&root, "f"), "one\n2\n3\nuser\n");
}

#[test]
fn the_embedders_write_is_based_on_its_read_and_then_on_what_was_applied() {
    let root = tree(&[("f", "1\n2\n3\n")]);
    let mut sandbox = on(&root).build().unwrap();
    sandbox.read_file("f").unwrap();
    host(&root, "echo user >> f");
    for first in ["one", "uno"] {
        sandbox.write_file("f", format!("{first}\n2\n3\n")).unwrap();
        overlay(&mut sandbox).apply().unwrap();
        assert_eq!(read(&root, "f"), format!("{first}\n2\n3\nuser\n"));
    }
}

#[test]
fn a_copy_that_was_made_to_append_or_change_a_mode_counts_as_seen_once_it_is_read() {
    let cases = [
        (["echo 4 >> f", ":"], "1\n2\n3\nuser\n4\n"),
        (["chmod +x f", r#"echo "${x/1/one}" > f"#], "one\n2\n3\nuser\n"),
        ([r#"touch f; echo "${x/1/one}" > f"#, "cat f"], "one\n2\n3\nuser\n"),
        (["touch f", r#"echo "${x/1/one}" > f"#], "one\n2\n3\nuser\n"),
        (["chmod +x f", "sed -i s/user/seen/ f"], "1\n2\n3\nseen\n"),
    ];
    for ((scripts, expected), applies_between) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let root = tree(&[("f", "1\n2\n3\n")]);
        let mut sandbox = on(&root).build().unwrap();
        stdout(&mut sandbox, "x=$(cat f)");
        host(&root, "echo user >> f");
        stdout(&mut sandbox, scripts[0]);
        if applies_between {
            overlay(&mut sandbox).apply().unwrap();
        }
        let mut sandbox = restarted(&on(&root), sandbox);
        stdout(&mut sandbox, scripts[1]);
        overlay(&mut sandbox).apply().unwrap();
        assert_eq!(read(&root, "f"), expected, "{scripts:?}");
    }
}

#[test]
fn a_file_that_was_only_fetched_ahead_has_not_been_seen_again() {
    let names: Vec<_> = (10..40).map(|n| format!("d/{n}")).collect();
    let root = tree(&Vec::from_iter(names.iter().map(|name| (name.as_str(), "1\n2\n"))));
    let mut sandbox = on(&root).build().unwrap();
    stdout(&mut sandbox, "x=$(cat d/20)");
    host(&root, "echo user >> d/20");
    stdout(&mut sandbox, r#"cat d/1* > /dev/null; echo "${x/1/one}" > d/20"#);
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(read(&root, "d/20"), "one\n2\nuser\n");
}

#[test]
fn only_content_and_mode_count() {
    let root = tree(&[("f", "1\n"), ("gone", "x\n"), ("same", "1\n"), ("touched", "1\n")]);
    host(&root, "head -c 9000000 /dev/zero > big");
    let mut sandbox = on(&root).build().unwrap();
    stdout(&mut sandbox, "echo 2 >> f; rm gone big; echo 2 >> same; touch touched");
    host(&root, "touch f big; cp gone copy; mv copy gone; chmod +x f; echo 2 >> same; echo user >> touched");
    assert_eq!(changed(&mut sandbox), paths(["big", "f", "gone"]));
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(host(&root, "test -x f; ls; cat f same touched"), "f\nsame\ntouched\n1\n2\n1\n2\n1\nuser\n");
}

#[test]
fn every_conflict_is_named_and_nothing_is_applied() {
    let files = ["binary", "clean", "d/f", "edited", "removed-here", "removed-there"];
    let root = tree(&files.map(|name| (name, "1\n2\n3\n")));
    let mut sandbox = on(&root).build().unwrap();
    stdout(
        &mut sandbox,
        "cat edited removed-*; test ! -e late; sed -i s/1/one/ clean; printf '\\0' >> binary; echo > d/g",
    );
    host(&root, "sed -i s/1/user/ edited removed-here binary; rm -r removed-there d; echo user | tee late > d");
    stdout(&mut sandbox, "printf 'one\\n2\\n3\\n' | tee edited late > removed-there; rm removed-here; echo a > both");
    host(&root, "echo b > both");
    let before = host(&root, "cksum *; ls -A");
    assert_eq!(conflicts(&mut sandbox), ["binary", "both", "d/g", "edited", "late", "removed-here", "removed-there"]);
    assert_eq!(host(&root, "cksum *; ls -A"), before);
    assert!(!patch(&mut sandbox).contains("user"));

    overlay(&mut sandbox)
        .only(["binary", "both", "d", "edited", "late", "removed-here", "removed-there"])
        .discard()
        .unwrap();
    stdout(&mut sandbox, "sed -i s/3/three/ edited; ls; echo again > removed-there.new");
    stdout(&mut sandbox, "echo again > removed-there");
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(host(&root, "cat clean edited removed-there"), "one\n2\n3\nuser\n2\nthree\nagain\n");
}

#[test]
fn some_paths_are_applied_or_discarded_and_the_rest_stay() {
    let root = tree(&[("a", "a\n"), ("old/x", "x\n"), ("old/y", "y\n")]);
    let mut sandbox = on(&root).build().unwrap();
    stdout(&mut sandbox, "echo more >> a; mkdir -p new/deep; echo 1 > new/deep/f; echo 2 > new/g; rm -r old");
    overlay(&mut sandbox).only(["./new/deep/f"]).apply().unwrap();
    overlay(&mut sandbox).only(["old/x", "a"]).discard().unwrap();
    assert_eq!(host(&root, "find . -type f | sort"), "./a\n./new/deep/f\n./old/x\n./old/y\n");
    for _ in 0..2 {
        assert_eq!(stdout(&mut sandbox, "cat a new/deep/f new/g old/*"), "a\n1\n2\nx\n");
        assert_eq!(changed(&mut sandbox), paths(["new/g", "old/y"]));
        sandbox = restarted(&on(&root), sandbox);
    }
    host(&root, "rm -r new");
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(host(&root, "find . -type f | sort"), "./a\n./new/g\n./old/x\n");
}

#[test]
fn gits_own_files_and_new_ignored_ones_are_left_out_of_the_patch_and_of_apply() {
    let rules = [(".gitignore", "*.log\n!keep.log\n/sub/build/\n"), ("sub/.gitignore", "*.o\n")];
    let files = [rules[0], rules[1], ("sub/tracked.log", "1\n"), ("sub/d/user.o", "the user's\n")];
    let (by_git, by_apply) = (tree(&files), tree(&files));
    let script =
        "echo 2 >> tracked.log; mkdir build objects; touch new keep.log a.log build/out objects/a.o local x.tmp
        echo '*.tmp' >> .gitignore; mv d e";
    for root in [&by_git, &by_apply] {
        host(root, "git init -q; echo local >> .git/info/exclude");
        let mut sandbox = on(root.path().join("sub")).build().unwrap();
        stdout(&mut sandbox, script);
        assert_eq!(overlay(&mut sandbox).left_out().unwrap(), paths(["a.log", "build", "local", "objects", "x.tmp"]));
        if root.path() == by_git.path() {
            std::fs::write(root.path().join(".git/patch"), patch(&mut sandbox)).unwrap();
            host(root, "cd sub; git apply ../.git/patch");
        } else {
            overlay(&mut sandbox).apply().unwrap();
            stdout(&mut sandbox, "test -e build/out");
        }
        let listed = host(root, "cd sub; find . -mindepth 1 | sort; cat tracked.log");
        assert_eq!(listed, "./.gitignore\n./e\n./e/user.o\n./keep.log\n./new\n./tracked.log\n1\n2\n");
    }

    let mut sandbox = on(&by_apply).build().unwrap();
    stdout(&mut sandbox, "echo x > .git/HEAD; echo x > .git/new; echo x > named.log");
    assert_eq!((patch(&mut sandbox), overlay(&mut sandbox).apply().unwrap()), (String::new(), Vec::new()));
    overlay(&mut sandbox).only(["named.log"]).apply().unwrap();
    host(&by_apply, "git status; test -e named.log; test ! -e .git/new");
}

#[test]
fn changes_go_only_to_the_directory_that_they_were_made_to() {
    let root = tree(&[("a/f", "1\n"), ("b/f", "1\n")]);
    let at = |name| on(root.path().join(name));
    let mut sandbox = at("a").build().unwrap();
    stdout(&mut sandbox, "echo 2 >> f; echo new > g");
    let mut sandbox = restarted(&at("b"), sandbox);
    assert_eq!(conflicts(&mut sandbox), ["f", "g"]);
    assert_ends(&sandbox.run("touch h").unwrap(), 1, "another host directory");
    host(&root, "mv a renamed");
    let mut sandbox = restarted(&at("renamed"), sandbox);
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(host(&root, "cat b/* renamed/*"), "1\n1\n2\nnew\n");
    stdout(&mut restarted(&at("b"), sandbox), "touch h");
}

#[test]
fn an_overlay_that_is_not_mounted_is_exported_as_its_changed_files() {
    let (root, out) = (tree(&[("d/f", "1\n"), ("same", "")]), tree(&[]));
    let mount = Mount::host(root.path(), "/workspace/repo").mode(Mode::Overlay);
    let mut sandbox = Sandbox::builder().mount(mount).build().unwrap();
    stdout(&mut sandbox, "echo own > own; echo 2 >> repo/d/f; ln -s d/f repo/link; ln -s /etc repo/out");
    let left_out = restarted(&Sandbox::builder(), sandbox).export_directory("/workspace", &out).unwrap();
    assert_eq!(left_out, ["/workspace/repo/out"]);
    assert_eq!(host(&out, "cat own repo/link; ls repo"), "own\n1\n2\nd\nlink\n");
}

#[test]
fn applying_keeps_owners_and_the_bits_of_directories() {
    let root = tree(&[("d/f", "1\n"), ("d/moved", "2\n")]);
    host(&root, "[ $(id -u) != 0 ] || { chown -R 1234:2345 d; chown 77:88 d/f; }; chmod 2775 d; chmod 664 d/*");
    let describe = |name: &str| {
        let found = root.path().join(name).metadata().unwrap();
        (found.uid(), found.gid(), found.mode() & 0o7777)
    };
    let before = ["d", "d/f", "d/moved"].map(describe);
    for mode in [Mode::Overlay, Mode::ReadWrite] {
        let mut sandbox = Sandbox::builder().mount(Mount::host(root.path(), "/workspace").mode(mode)).build().unwrap();
        stdout(&mut sandbox, "sed -i s/$/x/ d/f; chmod o-x d; mkdir -p d/new; mv d/moved* d/moved$RANDOM");
        sandbox.overlay("/workspace").into_iter().for_each(|mut overlay| drop(overlay.apply().unwrap()));
        let moved = host(&root, "echo d/moved*");
        assert_eq!([describe("d/f"), describe(moved.trim())], before[1..]);
        assert_eq!(describe("d"), (before[0].0, before[0].1, 0o2774));
        assert_eq!(describe("d/new").2 & 0o2000, if cfg!(target_os = "linux") { 0o2000 } else { 0 });
        host(&root, "chmod o+x d; rmdir d/new");
    }
}

#[test]
fn changes_of_kind_and_unreadable_files_are_applied() {
    let root = tree(&[("was-directory/f", "1\n"), ("was-file", "2\n")]);
    let mut sandbox = on(&root).build().unwrap();
    let script =
        "mv was-directory/f t; rmdir was-directory; mv was-file u; mkdir was-file; mv u was-file; mv t was-directory
        echo 3 > closed; chmod 200 closed; chmod 500 was-file";
    stdout(&mut sandbox, script);
    overlay(&mut sandbox).apply().unwrap();
    let shown = "ls -ld closed was-file | cut -c1-10; chmod u+rwx *; cat was-directory was-file/u closed; ls -A";
    assert_eq!(host(&root, shown), "--w-------\ndr-x------\n1\n2\n3\nclosed\nwas-directory\nwas-file\n");
}
