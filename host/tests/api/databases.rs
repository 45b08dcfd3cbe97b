//! SQLite databases in mounts, beside the embedder's own SQLite.

use rusqlite::Connection;
use serde_json::Value;
use tempfile::TempDir;
use wardian::mount::Mode;
use wardian::{Allow, Error, Mount, Sandbox, SandboxBuilder, Tool, ToolError};

use crate::support::{assert_has, host, stdout, tree, with_pay};

const JOURNALS: [&str; 2] = ["delete", "wal"];
const SUM: &str = "sqlite3 d/a.db 'select sum(n) from t'";
const ADD: &str = "sqlite3 d/a.db 'insert into t values (10)'";
const IN_USE: &str = "a program on the host has this database open";

fn connect(root: &TempDir) -> Connection {
    let connection = Connection::open(root.path().join("a.db")).unwrap();
    connection.busy_timeout(std::time::Duration::ZERO).unwrap();
    connection
}

/// A database with the row 1, and the connection that made it.
fn database(journal: &str) -> (TempDir, Connection) {
    let root = tree(&[]);
    let connection = connect(&root);
    connection.pragma_update(None, "journal_mode", journal).unwrap();
    connection.execute_batch("create table t(n); insert into t values (1)").unwrap();
    (root, connection)
}

fn mounted(builder: SandboxBuilder, root: &TempDir, mode: Mode) -> SandboxBuilder {
    builder.mount(Mount::host(root.path(), "/workspace/d").mode(mode))
}

fn sandbox(root: &TempDir, mode: Mode) -> Sandbox {
    mounted(Sandbox::builder(), root, mode).build().unwrap()
}

#[track_caller]
fn sum(connection: &Connection) -> i64 {
    assert_eq!(connection.query_row("pragma integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    connection.query_row("select sum(n) from t", [], |row| row.get(0)).unwrap()
}

#[track_caller]
fn refusal(sandbox: &mut Sandbox, script: &str) -> String {
    let output = sandbox.run(script).unwrap();
    assert_ne!(output.status, 0, "{script}");
    output.stderr_text().into()
}

/// A sandbox whose tool `sql` runs a statement on the host, and says whether that worked.
fn with_host_sql(root: &TempDir, mode: Mode) -> Sandbox {
    let path = root.path().join("a.db");
    let run = move |arguments: Value| {
        let connection = Connection::open(&path)?;
        connection.busy_timeout(std::time::Duration::ZERO)?;
        Ok::<_, ToolError>(connection.execute_batch(arguments["text"].as_str().unwrap()).is_ok())
    };
    mounted(Sandbox::builder().tool(Tool::from_fn("sql", run)).allow(Allow::new("sql")), root, mode).build().unwrap()
}

fn python(code: &str) -> String {
    let start = "import os, sqlite3\nfrom wardian import tools\ndb = sqlite3.connect('d/a.db', timeout=0.05)";
    format!(
        "python3 - <<'END'\n{start}\ntotal = lambda: db.execute('select sum(n) from t').fetchall()[0][0]\n{code}\nEND"
    )
}

#[test]
fn a_log_that_the_host_has_open_is_read_but_no_command_changes_it() {
    let (root, connection) = database("wal");
    let mut sandbox = sandbox(&root, Mode::ReadWrite);
    assert_eq!(stdout(&mut sandbox, SUM), "1\n");
    let from_python = python("db.execute('insert into t values (10)'); db.commit()");
    for script in [ADD, &from_python, "rm d/a.db-wal", "echo >d/a.db", "echo >>d/a.db-shm", "mv d/a.db d/b.db"] {
        assert_has(refusal(&mut sandbox, script), IN_USE);
    }
    connection.execute("insert into t values (2)", []).unwrap();
    assert_eq!((sum(&connection), stdout(&mut sandbox, SUM)), (3, "3\n".into()));
    drop(connection);
    stdout(&mut sandbox, ADD);
    assert_eq!(sum(&connect(&root)), 13);
}

#[test]
fn a_rollback_journal_is_shared_under_real_locks() {
    let (root, connection) = database("delete");
    let mut sandbox = sandbox(&root, Mode::ReadWrite);
    stdout(&mut sandbox, ADD);
    assert_eq!(sum(&connection), 11);
    assert_has(refusal(&mut sandbox, "rm d/a.db"), IN_USE);
    for begin in ["begin; select * from t", "begin; insert into t values (2)", "begin exclusive"] {
        connection.execute_batch(begin).unwrap();
        assert_has(refusal(&mut sandbox, ADD), "database is locked");
        assert_has(refusal(&mut sandbox, "echo >>d/a.db"), IN_USE);
        connection.execute_batch("commit").unwrap();
    }
    assert_eq!((sum(&connection), stdout(&mut sandbox, SUM)), (13, "13\n".into()));
}

#[test]
fn the_host_is_locked_out_of_a_transaction_until_its_process_ends() {
    for journal in JOURNALS {
        let (root, _) = database(journal);
        let code = "db.execute('insert into t values (10)')\n\
                    print(tools.sql(text='insert into t values (2)'), flush=True); os._exit(0)";
        let script = python(code) + "\ntool sql --text 'insert into t values (4)'";
        assert_eq!(stdout(&mut with_host_sql(&root, Mode::ReadWrite), script), "False\ntrue\n", "{journal}");
        assert_eq!(sum(&connect(&root)), 5);
    }
}

#[test]
fn an_open_connection_sees_what_the_host_commits() {
    for (journal, mode) in
        JOURNALS.into_iter().flat_map(|it| [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay].map(|mode| (it, mode)))
    {
        let (root, _open) = database(journal);
        let code = "print(total(), tools.sql(text='insert into t values (2); pragma wal_checkpoint'), total())";
        assert_eq!(stdout(&mut with_host_sql(&root, mode), python(code)), "1 True 3\n", "{journal} {mode:?}");
    }
}

#[test]
fn a_reader_that_cannot_follow_the_host_fails_and_does_not_answer_from_the_past() {
    let (root, _) = database("wal");
    let script = python("total(); tools.sql(text='insert into t values (2)'); print(total())");
    let mut sandbox = with_host_sql(&root, Mode::ReadOnly);
    assert_has(refusal(&mut sandbox, &script), "open it again");
    assert_eq!(stdout(&mut sandbox, SUM), "3\n");
}

#[test]
fn changes_between_runs_are_seen_in_every_mode() {
    for (journal, mode) in
        JOURNALS.into_iter().flat_map(|it| [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay].map(|mode| (it, mode)))
    {
        let (root, _) = database(journal);
        let mut sandbox = sandbox(&root, mode);
        assert_eq!(stdout(&mut sandbox, SUM), "1\n");
        let connection = connect(&root);
        connection.execute("insert into t values (2)", []).unwrap();
        assert_eq!(stdout(&mut sandbox, SUM), "3\n", "{journal} {mode:?}");
        connection.execute("insert into t values (4)", []).unwrap();
        drop(connection);
        assert_eq!(stdout(&mut sandbox, SUM), "7\n", "{journal} {mode:?}");
        assert!(mode != Mode::Overlay || sandbox.overlay("/workspace/d").unwrap().changes().unwrap().is_empty());
    }
}

#[test]
fn sandboxes_and_the_host_that_write_at_once_lose_nothing() {
    for journal in JOURNALS {
        let (root, _) = database(journal);
        let script =
            "for i in {1..15}; do until sqlite3 d/a.db '.timeout 100' 'update t set n = n + 1'; do :; done; done";
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| stdout(&mut sandbox(&root, Mode::ReadWrite), script));
            }
            for _ in 0..40 {
                while connect(&root).execute("update t set n = n + 1", []).is_err() {}
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        });
        assert_eq!(sum(&connect(&root)), 71, "{journal}");
    }
}

#[test]
fn reading_a_database_leaves_the_embedder_its_locks() {
    let (root, _open) = database("wal");
    let inode = host(&root, "stat -c %i a.db a.db-shm");
    let locks = || {
        let all = std::fs::read_to_string("/proc/locks").unwrap();
        inode
            .lines()
            .map(|it| all.lines().any(|line| line.contains("POSIX") && line.contains(&format!(":{it} "))))
            .collect()
    };
    let before: Vec<bool> = locks();
    assert_eq!(before, [true, true]);
    for mode in [Mode::ReadOnly, Mode::ReadWrite, Mode::Overlay] {
        stdout(&mut sandbox(&root, mode), format!("cat d/* >/dev/null; grep -r x d; touch d/a.db; {SUM}"));
    }
    assert_eq!(locks(), before);
}

#[test]
fn an_overlay_is_applied_only_once_the_host_has_closed_the_database() {
    for journal in JOURNALS {
        let (root, _) = database(journal);
        let mut sandbox = sandbox(&root, Mode::Overlay);
        assert_eq!(stdout(&mut sandbox, format!("{ADD}; {SUM}")), "11\n");
        let connection = connect(&root);
        assert_eq!(sum(&connection), 1);
        let refused = sandbox.overlay("/workspace/d").unwrap().apply().unwrap_err();
        assert!(matches!(refused, Error::Conflict(_)));
        assert_has(refused.to_string(), "a program on the host has open");
        drop(connection);
        sandbox.overlay("/workspace/d").unwrap().apply().unwrap();
        assert_eq!(sum(&connect(&root)), 11);
    }
}

#[test]
fn an_overlay_writes_on_top_of_rows_that_are_still_in_the_hosts_log() {
    let (root, connection) = database("wal");
    let mut sandbox = sandbox(&root, Mode::Overlay);
    stdout(&mut sandbox, ADD);
    connection.execute("insert into t values (2)", []).unwrap();
    assert_eq!((sum(&connection), stdout(&mut sandbox, SUM)), (3, "11\n".into()));
    drop(connection);
    assert!(matches!(sandbox.overlay("/workspace/d").unwrap().apply(), Err(Error::Conflict(_))));
}

#[test]
fn a_suspended_run_frees_the_database_and_goes_on_only_if_it_is_unchanged() {
    for (journal, is_changed) in JOURNALS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (root, _) = database(journal);
        let builder = mounted(with_pay().0.allow(Allow::new("pay").ask()), &root, Mode::ReadWrite).accept_new_ledger();
        let mut sandbox = builder.build().unwrap();
        let script = python("db.execute('insert into t values (10)'); tools.pay(); db.commit()");
        let call = sandbox.run(script).unwrap().waiting[0].id.clone();
        if is_changed {
            connect(&root).execute("insert into t values (2)", []).unwrap();
        }
        let mut restored = builder.restore(&sandbox.snapshot().unwrap()).unwrap();
        restored.approve(&call).unwrap();
        let output = restored.resume().unwrap();
        assert_eq!(output.stderr_text().contains("open it again"), is_changed, "{}", output.stderr_text());
        assert_eq!(sum(&connect(&root)), if is_changed { 3 } else { 11 }, "{journal}");
    }
}

#[test]
fn a_database_that_is_mounted_alone_is_neither_written_nor_read_without_its_log() {
    let alone = |root: &TempDir, mode| {
        Sandbox::builder().mount(Mount::host(root.path().join("a.db"), "/workspace/d/a.db").mode(mode)).build().unwrap()
    };
    let (root, _open) = database("wal");
    assert_has(refusal(&mut alone(&root, Mode::ReadOnly), SUM), "mount that directory");
    let (root, _) = database("delete");
    assert_eq!(stdout(&mut alone(&root, Mode::ReadWrite), SUM), "1\n");
    assert_has(refusal(&mut alone(&root, Mode::ReadWrite), ADD), "mount that directory");
}

#[test]
fn a_script_makes_a_database_and_changes_its_journal() {
    let root = tree(&[]);
    let script = "sqlite3 d/a.db 'create table t(n)' 'pragma journal_mode=wal' 'insert into t values (1)' \
                  'pragma journal_mode=delete' 'insert into t values (2)' vacuum; ls d";
    assert_eq!(stdout(&mut sandbox(&root, Mode::ReadWrite), script), "wal\ndelete\na.db\n");
    assert_eq!(sum(&connect(&root)), 3);
}
