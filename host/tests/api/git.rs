//! The sandbox's git on mounted repositories, checked by the host's git.

use std::path::Path;
use std::time::Duration;

use wardian::mount::Mode;
use wardian::{Error, Mount, Sandbox};

use crate::overlays::{on, overlay};
use crate::support::*;

const SETTINGS: &str = "export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@b GIT_AUTHOR_DATE='1700000000 +0000' \
    GIT_EDITOR=true \
    GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@b GIT_COMMITTER_DATE='1700000000 +0000' \
    GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 LC_ALL=C; unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE";

pub fn real(root: impl AsRef<Path>, script: &str) -> String {
    host(root, &format!("{SETTINGS}; {script}"))
}

pub fn ours(sandbox: &mut Sandbox, script: &str) -> String {
    stdout(sandbox, format!("{SETTINGS}; {script}"))
}

/// With deltas in a pack, packed references, an index of version 4, a secret and an absolute link.
fn packed() -> tempfile::TempDir {
    let root = tree(&[("private/key", "hidden\n"), (".env", "A=1\n")]);
    let commits = "for n in 1 2 3; do seq 10$n > a; git add -A; git commit -qm $n; done";
    real(
        &root,
        &format!("git init -qb main; ln -s /etc/hosts link; {commits}; git gc -q; git update-index --index-version 4"),
    );
    root
}

pub fn mounted(mount: Mount) -> Sandbox {
    Sandbox::builder().mount(mount).build().unwrap()
}

#[test]
fn commands_that_read_agree_with_git_and_write_nothing() {
    let root = packed();
    real(&root, "echo more >> a; touch new .env link");
    let script = "git status -sb; git diff; git log --stat --format=%H -- a link private; git grep -c 10 -- a; git blame -s a; git stash list";
    let expected = real(&root, script);
    assert_eq!(ours(&mut mounted(Mount::host(root.path(), "/workspace")), script), expected);
    let mut sandbox = on(&root).build().unwrap();
    assert_eq!(ours(&mut sandbox, script), expected);
    assert!(
        overlay(&mut sandbox).changes().unwrap().is_empty() && overlay(&mut sandbox).left_out().unwrap().is_empty()
    );
}

#[test]
fn commits_in_an_overlay_reach_the_host_through_apply() {
    let root = packed();
    let mut sandbox = on(&root).build().unwrap();
    let script =
        "git switch -qc x/topic HEAD~; echo b > b; git add b; git commit -qm b; git rebase -q main; git rev-parse HEAD";
    let id = ours(&mut sandbox, script);
    assert!(!String::from_utf8(overlay(&mut sandbox).diff().unwrap()).unwrap().contains(".git/"));
    let applied: Vec<_> = overlay(&mut sandbox).apply().unwrap().into_iter().map(|change| change.path).collect();
    assert_eq!(applied, [".git/HEAD", ".git/index", ".git/refs/heads/x/topic", "b"].map(Path::new));
    assert_eq!(
        real(&root, "git fsck --strict --no-dangling; git status -sb; git rev-parse HEAD"),
        format!("## x/topic\n{id}")
    );
}

#[test]
fn apply_never_overwrites_a_reference_or_an_index_that_has_moved() {
    let moving = "git update-ref HEAD HEAD~";
    let cases = [
        (moving, ".git/refs/heads/main"),
        (&format!("{moving}; git pack-refs --all"), ".git/refs/heads/main"),
        ("touch c; git add c", ".git/index"),
        ("echo 0 >> a; git add a", ".git/index"),
        ("git update-index --chmod=+x a", ".git/index"),
        ("touch .git/index.lock", ".git/index"),
    ];
    for (change, moved) in cases {
        let root = packed();
        let mut sandbox = on(&root).build().unwrap();
        ours(&mut sandbox, "echo b > b; git add b; git commit -qm b");
        let state = "git rev-parse HEAD; git ls-files; ls";
        let before = real(&root, &format!("{change}; {state}"));
        let result = overlay(&mut sandbox).apply();
        assert!(
            matches!(&result, Err(Error::Conflict(found)) if found.len() == 1 && found[0].0 == *moved),
            "{change}: {result:?}"
        );
        assert_eq!(real(&root, state), before);
    }
}

#[test]
fn an_index_that_the_host_has_only_refreshed_is_no_conflict() {
    let root = packed();
    let mut sandbox = on(&root).build().unwrap();
    ours(&mut sandbox, "echo b > b; git add b; git commit -qm b");
    assert_eq!(overlay(&mut sandbox).git_changes().unwrap(), [".git/index", ".git/refs/heads/main"].map(Path::new));
    let before = real(&root, "cksum .git/index");
    assert_ne!(real(&root, "touch -t 200101010000 a; git status -s; cksum .git/index"), before);
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(real(&root, "git status -s; git log -1 --format=%s"), "b\n");
}

#[test]
fn removing_the_git_directory_in_an_overlay_is_not_applied() {
    let root = packed();
    let mut sandbox = on(&root).build().unwrap();
    ours(&mut sandbox, "rm -rf .git; echo b > b");
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(real(&root, "git fsck --strict; git status -sb"), "## main\n?? b\n");
}

#[test]
fn a_repository_that_is_made_in_an_overlay_stays_in_the_sandbox() {
    let root = tree(&[("a", "1\n")]);
    let mut sandbox = on(&root).build().unwrap();
    let script = "set -e; git init -q; git config core.fsmonitor ./b; echo b > b; echo : > .git/hooks/pre-push
        git add .; git commit -qm first; git clone -q . copy; git -C copy log --format=%s";
    assert_eq!(ours(&mut sandbox, script), "first\n");
    assert!(!String::from_utf8(overlay(&mut sandbox).diff().unwrap()).unwrap().contains(".git/"));
    overlay(&mut sandbox).apply().unwrap();
    assert_eq!(real(&root, "find . -mindepth 1 | sort"), "./a\n./b\n./copy\n./copy/a\n./copy/b\n");
}

#[test]
fn denying_a_tracked_file_hides_history_unless_it_is_shown() {
    let root = packed();
    let mount = || Mount::host(root.path(), "/workspace").mode(Mode::ReadWrite).deny("private");
    let mut sandbox = mounted(mount());
    assert_ends(&sandbox.run("git show HEAD:private/key").unwrap(), 128, "denies the tracked file 'private/key'");
    ours(&mut sandbox, "! rm .git/index && ! mv .git/index .git/old && ! ls .git/objects && ! cat .git/OBJECTS/pack/*");
    ours(&mut mounted(Mount::host(root.path(), "/workspace").deny("untracked")), "git log");

    let mut sandbox = mounted(mount().show(".git/objects"));
    let script = "echo b > b; git stash -qu; git stash pop -q; git status -s; git add -A; git commit -qam b; git \
        reset -q --hard";
    assert_eq!(ours(&mut sandbox, script), "?? b\n");
    assert_eq!(real(&root, "git status -s; git show --name-status --format=; cat private/key"), "A\tb\nhidden\n");
}

#[test]
fn a_commit_that_is_stopped_leaves_a_valid_repository() {
    for milliseconds in [15, 40, 90, 200] {
        let root = packed();
        let mut sandbox = mounted(Mount::host(root.path(), "/workspace").mode(Mode::ReadWrite));
        ours(&mut sandbox, "git status");
        let endless = "while :; do for f in {1..9}; do echo $((++n)) > $f; done; git add -A; git commit -qm $n; done";
        let script = wardian::Script::sh(endless).timeout(Duration::from_millis(milliseconds));
        assert_eq!(sandbox.run(script).unwrap().status, 124);
        real(&root, "git fsck --strict; git status");
    }
}

/// Harmless steps. `F` stands for a file, `R` for a branch and `N` for a number.
const STEPS: &str = "mkdir -p d; seq N 30 > F|echo N >> F|sed -i Ns/$/x/ F|sed -i Nd F|rm F|chmod +x F|git add \
    -A|git add F|\
    git commit -am N|git add -A; git commit -m N|sed -i Ns/$/y/ F; git commit -am N|git commit --amend -m N|git rm \
    -f F|git mv F F|\
    git checkout R|git checkout -B R|git checkout -f R|git merge R|git merge --no-ff R|git merge --abort|git \
    cherry-pick R|\
    git revert HEAD|git rebase R; git rebase --abort|git reset HEAD~|git reset --hard|git reset --soft R|git stash \
    -u|git stash pop|\
    git restore F|git restore --staged F|git checkout R -- F|git clean -fd|git tag -fam N t";

fn generate(mut seed: u64) -> String {
    let mut below = |count: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % count
    };
    let steps: Vec<_> = STEPS.split('|').collect();
    let mut script =
        "set +e; git init -qb p; mkdir d; seq 20 > a; seq 40 60 > d/b; git add .; git commit -qm 0; git branch q\n"
            .to_owned();
    for _ in 0..40 {
        let mut step = steps[below(steps.len())].to_owned();
        for (mark, choices) in [("F", ["a", "d/b", "c"]), ("R", ["p", "q", "q"]), ("N", ["2", "4", "13"])] {
            while step.contains(mark) {
                step = step.replacen(mark, choices[below(3)], 1);
            }
        }
        script += &format!("echo '{step}'; {{ {step}; }} > /dev/null 2>&1 || echo failed\n");
        script += "git show-ref --head; git ls-files -s; git status --porcelain -b; cksum a d/b c 2> /dev/null\n";
    }
    script + "git log --topo-order --all -p --stat --format=%H"
}

#[test]
fn random_commands_give_the_same_ids_status_and_files_as_git() {
    let seeds = std::env::var("WARDIAN_GIT_SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (script, theirs, mine) = (generate(seed), tree(&[]), tree(&[]));
        let mount = Mount::host(mine.path(), "/workspace").mode(Mode::ReadWrite).writable(".git");
        let (found, expected) = (ours(&mut mounted(mount), &script), real(&theirs, &script));
        let same = found.lines().zip(expected.lines()).take_while(|(found, expected)| found == expected).count();
        let around = |text: &str| text.lines().skip(same.saturating_sub(20)).take(26).collect::<Vec<_>>().join("\n");
        assert!(found == expected, "seed {seed}:\n{}\n\ngit has:\n{}", around(&found), around(&expected));
        real(&mine, "git fsck --strict");
    }
}
