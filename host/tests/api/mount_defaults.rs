//! What a mount keeps from scripts when nothing has been asked for: secrets, Wardian's own files, and what git runs.
#![cfg(unix)]

use std::path::Path;

use wardian::mount::Mode;
use wardian::{Audit, Mount, Sandbox, SandboxBuilder};

use crate::support::*;

const MODES: [Mode; 3] = [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay];
const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----\n";

fn plain(directory: impl AsRef<Path>, mode: Mode) -> Mount {
    Mount::host(directory.as_ref(), "/workspace").mode(mode)
}

fn with(mount: Mount) -> SandboxBuilder {
    Sandbox::builder().mount(mount)
}

#[track_caller]
fn refused(sandbox: &mut Sandbox, script: &str, said: &str) {
    let output = sandbox.run(script).unwrap();
    let is_refused = output.status != 0 && output.stderr_text().contains(said);
    assert!(is_refused && !output.stdout_text().contains("hunter2"), "{script}: {}", output.stderr_text());
}

#[test]
fn secret_files_are_listed_but_cannot_be_read_moved_or_replaced() {
    let named =
        [".env", "a/.env.local", ".ENV.prod", ".netrc", ".git-credentials", ".npmrc", ".pypirc", "id_rsa", "tls.key"];
    let public = [(".env.example", "X=\n"), ("ca.pem", "-----BEGIN CERTIFICATE-----\n"), ("id_rsa.pub", "ssh\n")];
    for mode in MODES {
        let mut files = Vec::from(named.map(|name| (name, "hunter2\n")));
        files.extend(public.into_iter().chain([("deploy", KEY), ("tls.pem", KEY), ("py/.env/bin/activate", "venv\n")]));
        let root = tree(&files);
        host(&root, "ln .env hard; ln -s .env soft");
        let before = host(&root, "find . -type f -exec cksum {} +");
        let mut sandbox = with(plain(&root, mode)).build().unwrap();
        for name in named.into_iter().chain(["deploy", "tls.pem", "hard", "soft"]) {
            stdout(&mut sandbox, format!("test -f {name} && ls -l {name}"));
            refused(&mut sandbox, &format!("cat {name}"), "Permission denied (this file likely holds secrets");
            refused(&mut sandbox, &format!("tail -c 45 {name}"), "`show`");
        }
        refused(&mut sandbox, "node -e 'fs.readFileSync(\".env\")'", "EACCES");
        refused(&mut sandbox, "source .env", "`show`");
        refused(&mut sandbox, "grep -r hunter2 .", "`show`");
        for change in
            ["mv .env x", "mv deploy x", "echo > .env", "rm .npmrc", "printf x 1<> deploy", "mv ca.pem tls.pem"]
        {
            refused(&mut sandbox, change, if mode == Mode::ReadOnly { "" } else { "`show`" });
        }
        stdout(&mut sandbox, "cat .env.example ca.pem id_rsa.pub py/.env/bin/activate");
        assert_eq!(host(&root, "find . -type f -exec cksum {} +"), before);

        let mut sandbox = with(plain(&root, mode).show(".env.local").show("/deploy")).build().unwrap();
        assert_eq!(stdout(&mut sandbox, "cat a/.env.local deploy"), format!("hunter2\n{KEY}"));
    }
}

#[test]
fn a_secret_file_tests_as_unreadable_and_archives_go_on_without_it() {
    let certificate = "-----BEGIN CERTIFICATE-----\n";
    for mode in MODES {
        let root = tree(&[(".env", "hunter2\n"), ("a/.env", "A=1\n"), ("ca.pem", certificate), ("tls.pem", KEY)]);
        let mut sandbox = with(plain(&root, mode).show("a/.env")).build().unwrap();
        let readable = "./a/.env\n./ca.pem\n";
        assert_eq!(stdout(&mut sandbox, "for f in ./.env ./a/.env ./*.pem; do [ ! -r $f ] || echo $f; done"), readable);
        assert_eq!(stdout(&mut sandbox, "find . -type f -readable"), readable);
        refused(&mut sandbox, "node -e 'fs.accessSync(\".env\", fs.constants.R_OK)'", "EACCES");
        assert_ends(&sandbox.run("zip -qr /tmp/a.zip .").unwrap(), 18, "`show`");
        assert_eq!(stdout(&mut sandbox, "unzip -p /tmp/a.zip"), format!("A=1\n{certificate}"));
    }
}

#[test]
fn a_secret_file_is_kept_under_a_backups_name_and_behind_a_link() {
    for mode in MODES {
        let secret = [".env~", ".env-prod", ".env_local", "config/local"];
        let public = [".env-example", ".environment", "npmrc.sample"];
        let files = secret.iter().chain(&public).map(|name| (*name, "hunter2\n"));
        let root = tree(&Vec::from_iter(files));
        host(&root, "ln -s config/local .env; ln -s npmrc.sample .npmrc");
        let mut sandbox = with(plain(&root, mode)).build().unwrap();
        for name in secret.into_iter().chain([".env"]) {
            refused(&mut sandbox, &format!("cat {name}"), "`show`");
        }
        refused(&mut sandbox, "mv config other && cat other/local", "");
        stdout(&mut sandbox, format!("cat .npmrc {}", public.join(" ")));
        assert_eq!(stdout(&mut with(plain(&root, mode).show(".env")).build().unwrap(), "cat .env"), "hunter2\n");
    }
}

#[test]
fn a_script_may_use_a_secret_file_that_it_made_until_the_user_fills_it_in() {
    let root = tree(&[(".env.example", "KEY=\n"), ("prod/.env", "hunter2\n")]);
    let mut sandbox = with(plain(&root, Mode::ReadWrite).show("test/.env")).build().unwrap();
    assert_eq!(stdout(&mut sandbox, "cp .env.example .env; sed -i s/=/=1/ .env; cat .env"), "KEY=1\n");
    host(&root, "echo hunter2 >> .env");
    refused(&mut sandbox, "cat .env", "`show`");
    refused(&mut sandbox, "mv prod test && cat test/.env", "`show`");
    refused(&mut sandbox, "mv prod live && cat live/.env", "live/.env");
    let alone = Mount::host(root.path().join("live/.env"), "/workspace/.env");
    assert_eq!(stdout(&mut with(alone).build().unwrap(), "cat .env"), "hunter2\n");
}

#[test]
fn credentials_in_gits_configuration_are_masked() {
    let root = tree(&[("notes", "https://me:public@example.com/\n"), ("shared.inc", "[github]\ntoken = hunter2\n")]);
    let settings = "git init -q; git remote add a https://me:hunter2@example.com/a.git; git remote add b https://hunter2@example.com/b
        git remote add c ssh://git@example.com/c; git config http.https://example.com/.extraheader 'AUTHORIZATION: basic hunter2'
        git config url.https://x:hunter2@example.com/.insteadOf gh:; git config include.path ../shared.inc
        git config credential.helper '!f() { echo password=hunter2; }; f'; git init -q --bare mirror; cp .git/config mirror
        echo '0 1 me 1 +0000\tpull https://hunter2@example.com/b' > .git/FETCH_HEAD";
    host(&root, settings);
    for mode in MODES {
        let mut sandbox = with(plain(&root, mode).writable(".git/config")).build().unwrap();
        let config = stdout(&mut sandbox, "cat .git/config");
        assert_has(&config, "url = https://**********@example.com/a.git\n");
        assert_has(&config, "url = ssh://git@example.com/c\n");
        assert_eq!(config.len(), read(&root, ".git/config").len());
        let pieces = "for n in $(seq 1 7 600); do tail -c +$n .git/config; done";
        assert!(!stdout(&mut sandbox, format!("grep -r '' .; {pieces}")).contains("hunter2"));
        assert_has(stdout(&mut sandbox, "cat notes"), "public");
        // Either would uncover the credentials, or write the stars over them.
        refused(&mut sandbox, "mv .git/config x", "");
        refused(&mut sandbox, "sed -i s/gh/hub/ .git/config", "");
    }
    let inside = with(plain(root.path().join(".git"), Mode::ReadOnly));
    assert!(!stdout(&mut inside.build().unwrap(), "cat config").contains("hunter2"));
    let shown = with(plain(&root, Mode::ReadOnly).show(".git/config"));
    assert_has(stdout(&mut shown.build().unwrap(), "cat .git/config"), "hunter2");
}

#[test]
#[cfg(feature = "store")]
fn wardians_own_files_are_not_shown_under_any_name() {
    let root =
        tree(&[("plain", "text\n"), ("token", "hunter2"), ("key", &format!("ed25519-secret:{}\n", "ab".repeat(32)))]);
    let store = wardian::Store::open(root.path().join("data/store.db")).unwrap();
    store.session("other", &Sandbox::builder()).unwrap().run("x=hunter2").unwrap();
    let audit = Audit::to_file(root.path().join("audit.log")).unwrap();
    host(&root, "ln data/store.db hard; ln data/store.db-wal .gitignore; ln audit.log hard.log; ln -s data soft");
    host(&root, "mkdir copy; cp -R data/* copy");
    for mode in [Mode::ReadOnly, Mode::Overlay] {
        // The sandbox is told nothing of the store.
        let builder = with(plain(&root, mode).show("*")).audit(&audit).hide(root.path().join("token"));
        let mut sandbox = builder.build().unwrap();
        assert_eq!(stdout(&mut sandbox, "find . soft/ -type f | sort"), "./key\n./plain\n");
        for name in ["data/store.db", "soft/store.db-shm", "hard", "copy/store.db-wal", "hard.log", "token"] {
            refused(&mut sandbox, &format!("cat {name}"), "No such file");
        }
        for script in ["cat key", "cat copy/store.db"] {
            refused(&mut sandbox, script, "Permission denied");
        }
        if mode == Mode::Overlay {
            refused(&mut sandbox, "touch new; echo > data/store.db-journal", "Permission denied");
            sandbox.overlay("/workspace").unwrap().diff().unwrap();
        }
    }
    refused(&mut with(plain(&root, Mode::ReadWrite)).build().unwrap(), "mv data moved", "Permission denied");
    for name in ["data/store.db", "hard"] {
        assert_has(with(plain(root.path().join(name), Mode::ReadOnly)).build().unwrap_err().to_string(), "own store");
    }
    // With its locks lost, another process would take the log for abandoned, and delete it.
    host(
        &root,
        "python3 -c \"import sqlite3; c = sqlite3.connect('data/store.db'); c.execute('select * from entries'); c.close()\"",
    );
    assert!(root.path().join("data/store.db-wal").exists());
}

#[test]
fn what_a_repositorys_configuration_makes_git_run_or_read_cannot_be_changed() {
    let cases = [
        ("git config core.hooksPath .husky", "mkdir -p .husky && echo x > .husky/pre-commit"),
        ("git config core.hooksPath .husky/_; mkdir -p .husky/_", "echo x > .husky/pre-commit"),
        ("git config core.hooksPath .", "echo x > pre-commit"),
        ("git config core.hooksPath tools/hooks", "mkdir -p own/hooks; ln -s own tools"),
        ("git config core.hooksPath tools/hooks", "mkdir -p own/hooks; ln -s own link; mv link tools"),
        ("git config core.hooksPath tools/hooks", "mkdir -p own/hooks; mv own tools"),
        ("git config core.hooksPath link; ln -s src link", "echo x > src/pre-commit"),
        ("git config core.hooksPath link; ln -s src link", "rm link"),
        ("mkdir -p .git/hooks; ln -s ../../src/f .git/hooks/pre-commit", "echo x > src/f"),
        ("git config include.path ../shared", "echo '[core]' > shared"),
        ("git config includeIf.onbranch:x.path ../a; printf '[include]\\npath = \"b c\"' > a", "echo x > 'b c'"),
        ("git config include.path ../a; printf '[core]\\nhookspath = h' > a", "mkdir h"),
        ("git config core.fsmonitor ./watch", "echo x > watch"),
        ("git config filter.x.clean 'python3 clean.py %f'; touch clean.py", "echo x > clean.py"),
        ("git config alias.t '!sh src/f'", "echo x > src/f"),
        ("mv .git .bare; echo 'gitdir: ./.bare' > .git", "mkdir -p .bare/hooks && echo x > .bare/hooks/pre-commit"),
        ("mv .git .bare; echo 'gitdir: ./.bare' > .git", "echo x >> .bare/config"),
        ("git init -q --bare a/b/c/remote", "echo x >> a/b/c/remote/config"),
        ("git init -q a/b/c/d; git -C a/b/c/d config core.hooksPath h", "mkdir a/b/c/d/h"),
        ("git init -q other; git -C other config core.hooksPath ../src", "echo x > src/pre-commit"),
    ];
    for ((setup, attempt), mode) in cases.into_iter().flat_map(|it| [(it, Mode::ReadWrite), (it, Mode::Overlay)]) {
        let root = tree(&[("src/f", ""), ("docs/f", "")]);
        host(&root, &format!("git init -q; {setup}"));
        let mut sandbox = with(plain(&root, mode)).build().unwrap();
        stdout(&mut sandbox, "echo fine > docs/f; mkdir more");
        if sandbox.run(attempt).unwrap().success() {
            // An overlay learns what kind of thing a path is only when it is applied.
            let applied = sandbox.overlay("/workspace").expect(attempt).apply();
            assert_has(applied.expect_err(attempt).to_string(), "nothing was applied");
        }
    }

    let root = tree(&[("sub/f", "")]);
    host(&root, "git init -q; git config core.hooksPath sub/hooks");
    let below = plain(root.path().join("sub"), Mode::ReadWrite);
    refused(&mut with(below.clone()).build().unwrap(), "mkdir hooks", "protects");
    stdout(&mut with(below.writable("hooks")).build().unwrap(), "mkdir hooks; echo x > hooks/pre-commit");
}

#[test]
#[cfg(feature = "store")]
fn a_quota_counts_growth_and_lasts_with_its_session() {
    let (root, elsewhere) = (tree(&[("big", &"x".repeat(300_000))]), tree(&[]));
    let store = wardian::Store::open(elsewhere.path().join("store.db")).unwrap();
    let builder = with(plain(&root, Mode::ReadWrite).quota(100_000));
    let run = |name, script: &str| store.session(name, &builder).unwrap().run(script).unwrap();
    let rewrites = "set -e; for i in {1..20}; do head -c 30000 /dev/zero > f; sed -i s/x/y/ f; touch t; rm t; done
        head -c 300000 /dev/zero > big";
    assert_ends(&run("s", rewrites), 0, "");
    store.fork("s", "fork").unwrap();
    assert_ends(&run("s", "head -c 50000 /dev/zero > g"), 0, "");
    assert_ends(&run("s", "truncate -s 50000 h"), 1, "quota");
    assert_ends(&run("fork", "truncate -s 50000 h"), 1, "quota");
    assert_ends(&run("s", "rm g; truncate -s 50000 h"), 0, "");
    assert_ends(&run("another", "truncate -s 90000 i"), 0, "");
}
