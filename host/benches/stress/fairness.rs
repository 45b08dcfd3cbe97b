//! What one tenant feels, and finds, of the others.

use std::pin::Pin;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Wake};
use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use wardian::{Cancel, Sandbox, Script};

use crate::{Result, Verdicts, marker};

const SPINNERS: [&str; 4] =
    ["while :; do :; done", "node -e 'for (;;);'", "awk 'BEGIN { while (1); }'", "jq -n 'last(repeat(1))'"];
const SAMPLES: usize = 1000;

type Job = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A job on the plainest of runtimes: one queue, first come first served.
struct Task {
    job: Mutex<Option<Job>>,
    queue: Sender<Arc<Task>>,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        let _ = self.queue.send(self.clone());
    }
}

/// Gives what starts a job. The threads end once that and all jobs are gone.
fn runtime(threads: usize) -> impl Fn(Job) {
    let (queue, ready) = channel::<Arc<Task>>();
    let ready = Arc::new(Mutex::new(ready));
    for ready in vec![ready; threads] {
        std::thread::spawn(move || {
            while let Some(task) = ready.lock().ok().and_then(|ready| ready.recv().ok()) {
                let (waker, mut job) = (task.clone().into(), task.job.lock().unwrap_or_else(PoisonError::into_inner));
                job.take_if(|job| job.as_mut().poll(&mut Context::from_waker(&waker)).is_ready());
            }
        });
    }
    move |job| Arc::new(Task { job: Mutex::new(Some(job)), queue: queue.clone() }).wake()
}

/// The median and 99th percentile of a quiet tenant's `echo`, from asking to hearing, beside 8 that spin.
fn latency(start: impl Fn(Job)) -> Result<[Duration; 2]> {
    let (cancel, (stopped, stops)) = (Cancel::new(), channel());
    for spinner in SPINNERS.repeat(2) {
        let (mut sandbox, stopped) = (Sandbox::new()?, stopped.clone());
        let script = Script::sh(spinner).timeout(Duration::from_secs(600)).cancel_with(&cancel);
        start(Box::pin(async move { drop(stopped.send(sandbox.run_async(script).await)) }));
    }
    let (mut sandbox, mut times) = (Sandbox::new()?, Vec::new());
    for _ in 0..SAMPLES {
        std::thread::sleep(Duration::from_millis(5));
        let ((finished, result), asked) = (channel(), Instant::now());
        start(Box::pin(async move { drop(finished.send((sandbox.run_async("echo hi").await, sandbox))) }));
        let output;
        (output, sandbox) = result.recv()?;
        times.push(asked.elapsed());
        (output?.stdout == b"hi\n").then_some(()).ok_or("`echo hi` did not")?;
    }
    cancel.cancel();
    for output in stops.iter().take(8) {
        (output?.status == 130).then_some(()).ok_or("a tenant stopped spinning early")?;
    }
    times.sort();
    Ok([times[SAMPLES / 2], times[SAMPLES * 99 / 100]])
}

pub fn measure(verdicts: &mut Verdicts) -> Result {
    let cores = std::thread::available_parallelism()?;
    let own_threads = latency(|job| drop(std::thread::spawn(|| block_on(job))))?;
    for (how, [median, slowest]) in [("a thread each", own_threads), ("two shared threads", latency(runtime(2))?)] {
        verdicts.add(
            slowest < Duration::from_millis(20),
            format!(
                "beside 8 spinners on {cores} cores, with {how}: median {median:.2?}, 99th percentile {slowest:.2?}"
            ),
        );
    }
    let (mut tenants, mut finds, mut own_finds) = (0, 0, 0);
    for (pages, stride) in marker::SHAPES {
        let builder = Sandbox::builder().engine(&marker::engine(pages, stride)?);
        for _ in 0..200 {
            let mut tenant = builder.clone().build()?;
            tenants += 1;
            finds += u32::from(tenant.run("")?.status);
            own_finds += u32::from(tenant.run("")?.status);
        }
    }
    verdicts.add(
        finds == 0 && own_finds == tenants,
        format!("of {tenants} tenants of a slot, {finds} found the last one's marker, and {own_finds} their own"),
    );
    Ok(())
}
