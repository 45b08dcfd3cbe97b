//! Each wall alone. Both bind only the thread that raises them, so each test gives up one thread.

use std::io::{ErrorKind, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use super::*;

fn on_a_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

/// Straight to standard error, which the test harness does not hide.
fn skipped(why: &str) {
    writeln!(std::io::stderr(), "NOT EXERCISED: {why}").unwrap();
}

/// What reading, writing, listing, running a program and connecting give, behind the wall.
fn attempts_behind(raise: impl FnOnce() -> Result<(), String> + Send) -> Result<[Option<ErrorKind>; 5], String> {
    let (directory, server) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (path, address) = (directory.path(), server.local_addr().unwrap());
    std::fs::write(path.join("secret"), "x").unwrap();
    on_a_thread(|| {
        raise()?;
        let errors = [
            std::fs::read(path.join("secret")).err(),
            std::fs::write(path.join("new"), "x").err(),
            path.read_dir().err(),
            Command::new("/bin/sh").args(["-c", ":"]).status().err(),
            TcpStream::connect(address).err(),
        ];
        Ok(errors.map(|error| error.map(|error| error.kind())))
    })
}

#[test]
fn with_no_wall_every_attempt_succeeds() {
    assert_eq!(attempts_behind(|| Ok(())), Ok([None; 5]));
}

#[test]
fn landlock_alone_stops_files_and_programs() {
    match attempts_behind(apply_landlock) {
        Ok([files_and_programs @ .., connection]) => {
            assert_eq!(files_and_programs, [Some(ErrorKind::PermissionDenied); 4]);
            connection.is_none().then(|| skipped("Landlock's rules for TCP, which came with Linux 6.7"));
        }
        Err(why) => skipped(&why),
    }
}

#[test]
fn seccomp_alone_stops_files_programs_and_sockets() {
    let filter = filter().unwrap();
    match attempts_behind(|| seccompiler::apply_filter(&filter).map_err(|why| lacking("seccomp filters", why))) {
        Ok(errors) => assert_eq!(errors, [Some(ErrorKind::Unsupported); 5]),
        Err(why) => skipped(&why),
    }
}

#[test]
fn a_missing_feature_is_named() {
    let has_landlock = on_a_thread(apply_landlock).inspect_err(|why| skipped(why)).is_ok();
    for (call, name) in [(libc::SYS_landlock_create_ruleset, "needs Landlock"), (libc::SYS_seccomp, "needs seccomp")] {
        let (absent, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
        let without = SeccompFilter::new([(call as _, Vec::new())].into(), SeccompAction::Allow, absent, arch);
        let without = BpfProgram::try_from(without.unwrap()).unwrap();
        match on_a_thread(|| seccompiler::apply_filter(&without).map(|()| confine())) {
            Ok(refusal) => assert!(refusal.unwrap_err().contains(if has_landlock { name } else { "needs Landlock" })),
            Err(why) => skipped(&why.to_string()),
        }
    }
}
