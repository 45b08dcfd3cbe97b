//! The test plays a worker that has been taken over.

use std::process::{Command, Stdio};

use super::*;

/// Takes one step, ending at the third tick, while `play` has the worker's end of the socket.
fn step_against(step: &[u8], play: impl FnOnce(&mut UnixStream) + Send) -> String {
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    let mut worker = Worker::new(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap(), ours).unwrap();
    lock(&worker.link).memory_size = 1 << 20;
    std::thread::scope(|scope| {
        scope.spawn(|| play(&mut theirs));
        let mut ticks = 0..2;
        let fault = block_on(worker.step(step, Terms::default(), &mut || ticks.next().is_none())).unwrap_err();
        assert!(worker.is_lost());
        drop(worker);
        format!("{fault:?}")
    })
}

fn repeat(reply: Reply) -> impl FnOnce(&mut UnixStream) + Send {
    move |socket| while socket.write_all(&frame::encode(&reply, &[]).0).is_ok() {}
}

#[test]
fn a_worker_cannot_outlast_the_deadline() {
    assert_eq!(step_against(b"", |_| ()), "Interrupted", "by silence");
    assert_eq!(step_against(&vec![0; 16 << 20], |_| ()), "Interrupted", "by not reading");
    assert_eq!(step_against(b"", repeat(Reply::Tick)), "Interrupted", "by working");
    assert_eq!(step_against(b"", repeat(Reply::AskRandom)), "Interrupted", "by asking");
}

#[test]
fn a_worker_cannot_outlast_the_deadline_by_finishing_every_step_at_once() {
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    let mut worker = Worker::new(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap(), ours).unwrap();
    let done = frame::encode(&Reply::Done { stacks: Default::default(), surprises: Vec::new() }, &[]).0;
    let mut step = || {
        std::thread::sleep(SILENCE / 10);
        theirs.write_all(&done).unwrap();
        block_on(worker.step(b"", Terms::default(), &mut || true))
    };
    assert!((0..20).any(|_| matches!(step(), Err(Fault::Interrupted))));
}

#[test]
fn a_reply_that_is_too_long_or_makes_no_sense_is_refused() {
    let lengths = |message: u64, data: u64| [message.to_le_bytes(), data.to_le_bytes()].concat();
    for bytes in [lengths(u64::MAX, 0), lengths(1, 2 << 20), lengths(0, 0), [lengths(1, 0), vec![99]].concat()] {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        theirs.write_all(&bytes).unwrap();
        let mut worker = Worker::new(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap(), ours).unwrap();
        lock(&worker.link).memory_size = 1 << 20;
        let fault = block_on(worker.step(b"", Terms::default(), &mut || false)).unwrap_err();
        assert!(format!("{fault:?}").contains("malformed"), "{fault:?}");
    }
}
