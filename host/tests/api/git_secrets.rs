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
