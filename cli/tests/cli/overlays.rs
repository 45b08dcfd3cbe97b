//! Reviewing and applying an overlay's changes, and the host's attributes.

use serde_json::Value;

use crate::support::*;

const MOUNT: &str = "--mount d:/workspace:overlay";

fn with_directory() -> Place {
    let place = Place::with(&[]);
    place.sh("mkdir d; seq 5 > d/f").prints("");
    place
}

/// The command that a message says to review with, as one for `action`.
#[track_caller]
fn advised(said: &str, action: &str) -> String {
    let (_, arguments) = said.split_once("wardian session diff ").expect(said);
    format!("cd /; wardian session {action} {}", arguments.lines().next().unwrap())
}

#[test]
fn a_sessions_changes_are_shown_applied_and_discarded_by_path() {
    let place = with_directory();
    let run = |script: &str| place.sh(&format!("wardian run --session s {MOUNT} -c '{script}'")).prints("");
    let review = |words: &str| place.sh(&format!("wardian session {words} {MOUNT}"));
    run("x=$(cat f)");
    place.sh("echo user >> d/f").prints("");
    run(r#"echo "${x/1/one}" > f; for name in a b c e; do echo $name > $name; done"#);
    review("diff s f").prints("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n");
    review("diff s typo").ends(125, "no change to typo");
    place.sh("wardian session diff s").ends(125, "an overlay at /workspace; give the --mount");
    place.sh("wardian session export s out; ls out").prints("a\nb\nc\ne\nf\n");
    place.sh("mkdir other; wardian session apply s --mount other:/workspace:overlay").ends(1, "is mounted now");

    place.sh("echo mine > d/e").prints("");
    review("apply s").ends(1, "e has been made on the host");
    place.sh("ls d other").prints("d:\ne\nf\n\nother:\n");
    review("discard s /workspace/e d/c").prints("");
    review("apply s ./a").prints("");
    place.sh("ls d").prints("a\ne\nf\n");
    review("apply s").prints("");
    place.sh("cat d/*").prints("a\nb\nmine\none\n2\n3\n4\n5\nuser\n");
    review("diff s").prints("");
}

#[test]
fn reviewing_needs_none_of_the_manifests_credentials_and_keeps_its_protections() {
    let place = with_directory();
    let manifest = r#"
        mount = [{ host = "d", path = "/workspace", mode = "overlay" }]
        net = [{ url = "https://api.example.com/", headers = { Authorization = { env = "CREDENTIAL" } } }]
        tools.t = { command = ["sh", "d/tool.sh"], env = { KEY = { env = "CREDENTIAL" } } }
        allow = [{ tool = "t" }]
    "#;
    let server = r#"mcp.s = { command = ["no-such-program", "d/server.py", { env = "CREDENTIAL" }] }"#;
    place.sh(&format!("touch d/tool.sh d/server.py; cat > m.toml <<'END'\n{manifest}\nEND")).prints("");
    let script = "echo 6 | tee -a f tool.sh server.py";
    place.sh(&format!("CREDENTIAL=k3y-9f8e7d6c wardian run --session s --manifest m.toml -c '{script}'")).prints("6\n");
    place.sh(&format!("echo '{server}' >> m.toml")).prints("");

    let review = |words: &str| place.sh(&format!("wardian session {words} --manifest m.toml"));
    review("diff s f").prints("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -3,3 +3,4 @@\n 3\n 4\n 5\n+6\n");
    for program in ["tool.sh", "server.py"] {
        review(&format!("apply s {program}")).ends(125, "the host runs");
        review(&format!("discard s {program}")).prints("");
    }
    review("apply s").prints("");
    review("export s out").prints("");
    place.sh("tail -qn 1 d/f out/f").prints("6\n6\n");
}

#[test]
fn an_ignored_file_is_kept_if_it_may_be_all_that_is_left_of_another() {
    for option in ["--apply", "--diff"] {
        let place = with_directory();
        place.sh("git init -q; echo '*.gz' > d/.gitignore").prints("");
        place.sh(&format!("wardian run {MOUNT} {option} -c 'gzip -k f'; wardian session list")).prints("");
        let ran = place.sh(&format!("wardian run {MOUNT} {option} -c 'gzip f' | git apply --allow-empty; ls d"));
        assert_eq!(ran.stdout, "");
        place.sh(&format!("{} f.gz", advised(&ran.stderr, "apply"))).prints("");
        place.sh("gzip -dc d/f.gz").prints("1\n2\n3\n4\n5\n");
    }
}

#[test]
fn the_patch_is_alone_on_standard_output_and_exact() {
    let place = with_directory();
    let script =
        r#"printf -- '--- /dev/null\n+++ b/printed\n@@ -0,0 +1 @@\n+x\n'; printf 'caf\351\r\n' >> f; touch a.log"#;
    place.sh("git init -q; echo '*.log' > .gitignore").prints("");
    let run =
        |options: &str| format!("cat > script <<'END'\n{script}\nEND\nwardian run {MOUNT} --diff {options} script");
    let check = "ls d; tail -n 1 d/f | od -An -tx1 | tr -d ' '; seq 5 > d/f";
    let ran = place.sh(&format!("{} | git -C d apply --whitespace=nowarn; {check}", run("")));
    ran.ends(0, "+++ b/printed").ends(0, "ignores: d/a.log").prints("f\n636166e90d0a\n");

    let report: Value = serde_json::from_str(&place.sh(&run("--json")).stdout).unwrap();
    assert_eq!(report["left_out"], serde_json::json!(["d/a.log"]));
    let patch = report["diff"].as_str().unwrap();
    place.sh(&format!("git -C d apply <<'END'\n{patch}END\n{check}")).prints("f\n636166e90d0a\n");
}

#[test]
fn changes_that_are_not_applied_are_kept_or_named() {
    let place = with_directory();
    place.sh(&format!("wardian run {MOUNT} -c 'echo x > new'")).ends(0, "were discarded: new\n");
    assert_eq!(place.sh(&format!("wardian run {MOUNT} -c 'touch f'")).stderr, "");
    let unapplied = [
        (format!("wardian run {MOUNT} --apply -c 'echo half > new; (sleep 9; echo rest >> new) &'"), 1),
        (format!("wardian run {MOUNT} --store other.db --apply -c 'echo half > new; exit 3'"), 3),
        (format!("echo 'echo half > new' | wardian shell {MOUNT}"), 0),
    ];
    for (command, status) in unapplied {
        let said = place.sh(&command).ends(status, "are kept in the session").stderr;
        assert_eq!(place.read("d/new"), "");
        place.sh(&format!("({}) && cat d/new && rm d/new", advised(&said, "apply"))).prints("half\n");
    }
}

#[test]
fn a_conflict_during_the_run_loses_neither_side() {
    let manifest = "[tools.edit]\ncommand = [\"sh\", \"-c\", \"echo user >> d/f\"]\n[[allow]]\ntool = \"edit\"";
    let place = Place::with(&[("m.toml", manifest)]);
    let script = r#"x=$(cat f); tool edit; echo "$x edited" > f"#;
    let ran = place.sh(&format!("mkdir d; echo 1 > d/f; wardian run --manifest m.toml {MOUNT} --apply -c '{script}'"));
    let said = ran.ends(1, "f has changed on the host").stderr;
    assert_eq!(place.read("d/f"), "1\nuser\n");
    place.sh(&advised(&said, "diff")).ends(0, "-1\n+1 edited\n");
}

#[test]
fn a_run_that_cannot_be_saved_still_gives_its_report() {
    let trigger = "create trigger full before insert on entries when new.key like 'chunk/%' begin select raise(fail, 'disk full'); end";
    let place = Place::with(&[("trigger.sql", trigger)]);
    let spoil = r#"python3 -c "import sqlite3; sqlite3.connect('s.db').executescript(open('trigger.sql').read())""#;
    let ran = place.sh(&format!(
        "wardian session list --store s.db; {spoil}; wardian run --store s.db --session s --json -c 'echo hi'"
    ));
    let report: Value = serde_json::from_str(&ran.ends(125, "disk full").stdout).unwrap();
    assert!(report["stdout"] == "hi\n" && report["error"].as_str().unwrap().contains("disk full"), "{report}");
}

#[test]
#[cfg(unix)]
fn an_apply_that_is_killed_is_finished_or_cleared_by_the_next_use() {
    const COUNT: usize = 1500;
    let count = |place: &Place, pattern: &str| {
        place.sh(&format!("find d -name '{pattern}' | wc -l")).stdout.trim().parse::<usize>().unwrap()
    };
    // It is killed once as it writes the new content, and once as it puts that in place.
    for sign in [".wardian-apply-", "new"] {
        let place = with_directory();
        let script = format!("mv f moved; for i in $(seq {COUNT}); do echo $i > new$i; done");
        place.sh(&format!("wardian run --session s {MOUNT} -c '{script}'")).prints("");
        let directory = std::path::PathBuf::from(place.sh("cd d; pwd").stdout.trim());
        let mut apply = place.command(WARDIAN).args(["session", "apply", "s"]).args(MOUNT.split(' ')).spawn().unwrap();
        let has_sign =
            || directory.read_dir().unwrap().flatten().any(|it| it.file_name().to_string_lossy().starts_with(sign));
        while apply.try_wait().unwrap().is_none() && !has_sign() {}
        apply.kill().and_then(|()| apply.wait()).unwrap();

        place.sh(&format!("wardian run {MOUNT} -c 'cat f moved 2> /dev/null; :'")).prints("1\n2\n3\n4\n5\n");
        assert_eq!(count(&place, ".wardian*"), 0);
        assert!(count(&place, "new*") == COUNT || (count(&place, "new*") == 0 && sign != "new"));
        place
            .sh(&format!("wardian session apply s {MOUNT}; cat d/new{COUNT}; ls d/[fm]*"))
            .prints(&format!("{COUNT}\nd/moved\n"));
    }
}

#[test]
#[cfg(unix)]
fn what_is_new_on_the_host_gets_its_umask() {
    for (mode, option) in [("rw", ""), ("overlay", "--apply")] {
        let place = with_directory();
        let script = "echo > a; mkdir b; cp f c; tar -cf - f | tar -xf - -C b; mv b/f e; sed -i s/1/one/ f";
        let run = format!("chmod 644 d/f; umask 077; wardian run --mount d:/workspace:{mode} {option} -c '{script}'");
        place
            .sh(&format!("{run}; ls -ld d/* | cut -c1-10"))
            .prints("-rw-------\ndrwx------\n-rw-------\n-rw-------\n-rw-r--r--\n");
    }
    let export =
        "wardian run --session s -c 'echo > a'; umask 077; wardian session export s out; ls -l out/a | cut -c1-10";
    Place::with(&[]).sh(export).prints("-rw-------\n");
}

#[test]
fn a_mount_of_the_home_directory_shows_no_store_log_or_cache() {
    let place = Place::with(&[("plain", "")]);
    place.sh("wardian run --session other -c x=1; wardian run --session other --store own.db -c x=1").prints("");
    let run = "wardian run --session s --audit log --mount .:/workspace -c 'find . -type f'";
    place.sh(run).prints("./plain\n");
    let cache = "${WARDIAN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wardian}";
    if cfg!(target_os = "linux") {
        place
            .sh(&format!("wardian run --mount {cache}/..:/c -c \"ls /c/$(basename {cache})\""))
            .ends(2, "No such file");
    }
}

#[test]
fn a_file_that_is_mounted_by_itself_is_merged_and_named() {
    let place = with_directory();
    let wardian = |words: &str| place.sh(&format!("wardian {words} --mount d/f:/workspace/x:overlay"));
    wardian("run --session s -c 'echo 6 >> x'").prints("");
    place.sh("echo user >> d/f").prints("");
    wardian("session apply s").ends(1, "  f has changed on the host");
    place.sh("seq 0 5 > d/f").prints("");
    wardian("session apply s f").prints("");
    assert_eq!(place.read("d/f"), "0\n1\n2\n3\n4\n5\n6\n");
}

#[test]
fn a_patch_says_that_it_lacks_commits() {
    let place = with_directory();
    place.sh("git init -qb main d").prints("");
    let commit = "git add f; git -c user.name=a -c user.email=a@b commit -qm one";
    let said = place.sh(&format!("wardian run {MOUNT} --diff -c '{commit}'")).stderr;
    assert!(said.contains("reach the host by applying: .git/index, .git/refs/heads/main\n"), "{said}");
}

#[test]
fn only_the_command_and_its_precompiled_code_are_protected_in_its_directory() {
    let place = Place::with(&[]);
    place.sh("cp \"$(command -v wardian)\" . && mkdir work").prints("");
    place.sh("./wardian run --mount work:/w:rw -c 'echo a > /w/a' && cat work/a").prints("a\n");
    place.sh("./wardian run --mount .:/w:overlay --apply -c 'echo b > /w/b' 2> /dev/null && cat b").prints("b\n");
    place.sh("./wardian run --mount .:/w:rw -c true").ends(125, "which the host runs or relies on");
    for name in ["wardian", "guest-00.cwasm"] {
        let applied = place.sh(&format!("./wardian run --mount .:/w:overlay --apply -c 'echo x > /w/{name}'"));
        assert!(applied.stderr.contains("the host runs or relies on"), "{}", applied.stderr);
    }
    assert_eq!(place.read("guest-00.cwasm"), "");
}
