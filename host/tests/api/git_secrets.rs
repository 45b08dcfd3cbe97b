//! What git's history shows of the files that a mount keeps from scripts.

use wardian::mount::Mode;
use wardian::{Mount, Sandbox};

use crate::git::{mounted, ours, real};
use crate::support::*;

/// Inflates from every byte of every file in git directories, and prints the secrets that it comes upon.
const DIG: &str = r#"python3 -c '
import pathlib, re, zlib
found = set()
for file in pathlib.Path().rglob("*"):
    try:
        data = file.read_bytes() if "objects" in file.parts else b""
    except OSError:
        continue
    for start in re.finditer(b"x", data):
        try:
            found.update(re.findall(rb"sesame[a-z]+", zlib.decompressobj().decompress(data[start.start():])))
        except zlib.error:
            pass
print(*sorted(word.decode() for word in found))'"#;

const LOOSE: &str = "true";
/// Git stores the larger of two similar files whole, so `.env.example` becomes a delta on a secret.
const PACKINGS: [&str; 3] = [LOOSE, "git gc -q", "git -c repack.useDeltaBaseOffset=false repack -qadf"];

/// With a secret that has old, unreachable, stashed and staged versions, and a key that was removed.
fn repository(packing: &str) -> tempfile::TempDir {
    let root = tree(&[("a", "1\n"), ("old/id_rsa", "sesamegone\n"), ("config/.npmrc", "sesamenested\n")]);
    let history =
        "git init -qb main; seq 300 > .env.example; put() { { seq 300; echo KEY=sesame$1-is-long-enough; } > .env; }
        put first; git add -A; git commit -qm 1; git rm -qr old
        put amended; git commit -qam 2; put second; git commit -qa --amend -m 2
        echo 2 >> a; git commit -qam 3; put stashed; git stash -q";
    real(&root, &format!("{history}; {packing}"));
    root
}

fn writing(root: &tempfile::TempDir) -> Sandbox {
    mounted(Mount::host(root.path(), "/workspace").mode(Mode::ReadWrite))
}

#[test]
fn no_committed_version_of_a_secret_can_be_read_unless_it_is_shown() {
    for packing in PACKINGS {
        let root = repository(packing);
        real(
            &root,
            "echo sesamestaged > .env; git add .env; echo sesamedropped > prod.env; git hash-object -w prod.env",
        );
        let mount = || Mount::host(root.path(), "/workspace");
        let mut sandbox = mounted(mount());
        assert_eq!(ours(&mut sandbox, DIG), "\n", "{packing}");
        for name in ["HEAD:.env", "HEAD~2:.env", "stash:.env", ":.env", "HEAD~2:old/id_rsa", "HEAD:config/.npmrc"] {
            assert_ends(&sandbox.run(format!("git show {name}")).unwrap(), 128, "the mount's `show`");
            let by_id = format!("cat .git/objects/mount-blob-$(git rev-parse {name})");
            assert_ends(&sandbox.run(by_id).unwrap(), 1, "No such file");
        }
        assert_eq!(ours(&mut sandbox, "git show HEAD:.env.example"), real(&root, "seq 300"));

        let all = ours(&mut mounted(mount().show(".git/objects")), DIG);
        assert!(all.contains("sesamegone") && all.contains("sesamedropped"), "{all}");
        assert_eq!(ours(&mut mounted(mount().show(".env")), "git show :.env"), "sesamestaged\n");
    }
}

#[test]
fn git_goes_on_with_the_other_files() {
    for packing in PACKINGS {
        let root = repository(packing);
        let mut sandbox = writing(&root);
        let output = sandbox.run("git log -p --stat --all; git grep -e sesame -e 299 HEAD; git log -S 299").unwrap();
        assert_ends(&output, 0, "the content of '.env' is left out");
        let reading = ours(&mut sandbox, "git log -p --stat; git grep -e sesame -e 299 HEAD; git fsck");
        assert!(!reading.contains("sesame") && reading.contains("+299\n") && reading.contains("HEAD:.env.example:299"));

        let script = "set -e; git status -s; echo 3 >> a; git stash -q; git stash pop -q; git commit -qam 4
            rm .env.example; git checkout -q .env.example; git checkout -q HEAD~2; git checkout -q main; git status -s
            git clone -q . /tmp/copy; cd /tmp/copy; git status -s; ls -A; wc -l < .env.example";
        assert_eq!(ours(&mut sandbox, script), ".env.example\n.git\na\n300\n");
        assert_ends(&sandbox.run("cd /workspace; git checkout HEAD~3").unwrap(), 128, "'.env' would change");
        assert_eq!(
            real(&root, "git fsck --strict --no-dangling; git status -sb; git show --format= --name-only"),
            "## main\na\n"
        );
    }
}

#[test]
fn a_file_that_is_no_longer_tracked_stays_withheld() {
    let key = "-----BEGIN PRIVATE KEY-----\nsesamekey\n";
    let certificate = "-----BEGIN CERTIFICATE-----\n";
    let root =
        tree(&[(".env", "sesameenv\n"), ("deploy", key), ("ca.pem", certificate), ("x/y/z.csv", "sesamerows\n")]);
    real(
        &root,
        "git init -q; git add -A; git commit -qm 1; git rm -q --cached .env deploy; git rm -qr x; git commit -qm 2",
    );
    for packing in PACKINGS {
        real(&root, &format!("echo more | tee -a .env >> deploy; {packing}"));
        let mount = || Mount::host(root.path(), "/workspace");
        assert_eq!(ours(&mut mounted(mount()), DIG), "sesamerows\n");
        let script = format!("{DIG}; git show HEAD:ca.pem");
        assert_eq!(ours(&mut mounted(mount().deny("*.csv")), &script), format!("\n{certificate}"));
    }
}

#[test]
fn linked_work_trees_and_bare_repositories_are_searched_too() {
    let root = tree(&[("main/a", "1\n")]);
    let script = "cd main; git init -q; git add a; git commit -qm 1; git worktree add -q ../linked; cd ../linked
        echo sesameold > .env; git add .env; git commit -qm 2; git clone -q --bare . ../bare.git
        echo sesamestaged > .env; git add .env; rm .env";
    real(&root, script);
    assert_eq!(ours(&mut mounted(Mount::host(root.path(), "/workspace")), DIG), "\n");
    assert_eq!(ours(&mut mounted(Mount::host(root.path().join("main/.git"), "/workspace")), DIG), "\n");
}

#[test]
fn what_the_host_commits_later_is_withheld_too() {
    let root = repository(LOOSE);
    let mut sandbox = writing(&root);
    for packing in PACKINGS {
        assert_eq!(ours(&mut sandbox, DIG), "\n");
        real(
            &root,
            &format!(
                "for n in 1 2; do echo sesamelater $(git rev-parse HEAD) > .env; git commit -qam $n; done; {packing}"
            ),
        );
    }
    assert_eq!(ours(&mut sandbox, DIG), "\n");
}

#[test]
fn no_change_to_the_repository_uncovers_a_version() {
    for packing in PACKINGS {
        let root = repository(packing);
        let objects = "git cat-file --batch-all-objects --batch-check";
        let before = real(&root, objects);
        let script = "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD~2:.env),a; git rm -q --cached .env
            mv config moved; mv .git/objects out; for it in .git/objects/*/* .git/objects/*; do touch $it; mv $it .; done
            echo > .git/objects/pack/new.idx; rm -rf .git/objects; true";
        ours(&mut writing(&root), script);
        assert_eq!(real(&root, &format!("test -d config; test ! -e .git/objects/pack/new.idx; {objects}")), before);
        assert_eq!(ours(&mut writing(&root), DIG), "\n");
    }
}

#[test]
fn a_store_that_cannot_be_searched_is_withheld_whole() {
    let root = repository("git gc -q");
    real(&root, "cd .git/objects/pack; echo junk > pack-0.idx; echo junk > pack-0.pack");
    let mut sandbox = writing(&root);
    assert_eq!(ours(&mut sandbox, DIG), "\n");
    assert_ends(&sandbox.run("git log").unwrap(), 128, "history is withheld");
}

#[test]
fn environment_files_are_secrets_under_their_usual_names() {
    let names = [".envrc", ".envrc.local", "prod.env", "Docker.ENV", "example.env", "app.sample.env", ".envrc.example"];
    let root = tree(&names.map(|name| (name, "A=1\n")));
    let script = format!("for name in {}; do cat $name > /dev/null && echo $name; done", names.join(" "));
    assert_eq!(ours(&mut writing(&root), &script), "example.env\napp.sample.env\n.envrc.example\n");
}

#[test]
fn a_stash_is_kept_unless_all_of_it_is_restored() {
    for stash in ["git stash -uq", "git add .env.local; git stash -q"] {
        for pop in ["git stash pop", "git stash pop --index", "git stash branch other"] {
            let root = repository(LOOSE);
            real(&root, &format!("git stash drop -q; echo sesamelocal > .env.local; echo 3 >> a; {stash}"));
            let mut sandbox = writing(&root);
            let output = sandbox.run(pop).unwrap();
            assert_ends(&output, 1, "the stash is not fully restored");
            let advice =
                ours(&mut sandbox, "git reset -q --hard; git stash apply 2>&1 | grep -o 'git restore --source.*'");
            let restored = real(&root, &format!("{advice} cat .env.local; tail -1 a; git stash list | wc -l"));
            assert_eq!(restored, "sesamelocal\n3\n1\n", "{stash}; {pop}");
        }
    }
}

#[test]
fn stash_and_clean_leave_an_untracked_secret() {
    let root = repository(LOOSE);
    real(&root, "mkdir new; echo sesamelocal | tee new/.env > .env.local; touch other");
    let script =
        "git stash -uq; git stash pop -q; git stash -aq; git stash drop -q; git clean -fdxq; git rm -qf .env; true";
    ours(&mut writing(&root), script);
    assert_eq!(real(&root, "cat .env.local new/.env; ls .env"), "sesamelocal\nsesamelocal\n.env\n");
}

#[test]
fn a_file_that_cannot_be_checked_out_looks_deleted_only_on_the_host() {
    let root = repository(LOOSE);
    real(
        &root,
        "git switch -qc f; echo sesameadded > .env.production; git add -A; git commit -qm f; git switch -q main",
    );
    assert_ends(&writing(&root).run("git merge f").unwrap(), 0, "`git restore -- '.env.production'` on the host");
    let script = "git status -s; git diff; echo 3 >> a; git stash -q; git stash pop -q; git add -A; git commit -qam 4
        git reset -q --hard; git checkout -q -- .; git show --format= --name-status";
    assert_eq!(ours(&mut writing(&root), script), "M\ta\n");
    assert_ends(&writing(&root).run("git restore .env.production").unwrap(), 1, "not restored");
    let script = "git ls-files -v .env.production; git status -s; git reset -q --hard; cat .env.production";
    assert_eq!(real(&root, script), "H .env.production\n D .env.production\nsesameadded\n");
}

#[test]
fn what_needs_the_hosts_configuration_is_refused_whole_or_warned_of() {
    let root = repository(LOOSE);
    real(&root, "git remote add origin .; git fetch -q");
    let mut sandbox = writing(&root);
    assert_ends(&sandbox.run("git worktree add /tmp/w -b w").unwrap(), 128, "`git clone '/workspace' '/tmp/w'`");
    assert_eq!(ours(&mut sandbox, "test ! -e /tmp/w && test ! -e .git/worktrees && git branch"), "* main\n");
    for (name, script) in [("n", "git switch -c n --track origin/main"), ("k", "git checkout -b k origin/main")] {
        assert_ends(&sandbox.run(script).unwrap(), 0, "has no upstream");
        assert_eq!(real(&root, "git branch --show-current"), format!("{name}\n"));
    }
}
