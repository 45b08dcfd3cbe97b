//! `wait`, `jobs`, `kill` and `disown`.

use std::task::Poll;

use guest_kernel::{Errno, Exit, Process, Signal};

use super::Args;
use super::flags::{Flags, for_each, usage};
use crate::context::Context;
use crate::flow::Flow;
use crate::io::Io;
use crate::state::{Job, Jobs, Trap, describe_signal};
use crate::text::{decimal, parse_integer, show};
use crate::variables;

pub fn no_job_control(io: &mut Io, _: Args) -> Flow {
    io.fail("no job control")
}

pub async fn wait(cx: &mut Context, args: Args<'_>) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "fnp:")?;
    flags.value(b'p').map(|name| variables::unset(cx, name)).transpose()?;
    let named: Vec<_> =
        flags.operands.iter().map(|operand| job_to_wait_for(&mut cx.io, &cx.process, &cx.run.jobs, operand)).collect();
    let listed = || cx.run.jobs.listed().filter(|job| job.process.parent_pid() == cx.process.pid()).cloned();
    // Each round waits for any one of its jobs, or has a status already.
    let rounds: Vec<Result<Vec<Job>, u8>> = match (flags.has(b'n'), named.is_empty()) {
        (true, true) => vec![Ok(listed().collect())],
        (true, false) => vec![Ok(named.into_iter().flatten().filter(|job| job.number.is_some()).collect())],
        (false, true) => {
            listed().chain(cx.run.jobs.newest_substitution(&cx.process)).map(|job| Ok(vec![job])).collect()
        }
        (false, false) => named.into_iter().map(|job| job.map(|job| vec![job])).collect(),
    };
    let (mut status, waits_for_all) = (0, flags.operands.is_empty() && !flags.has(b'n'));
    for round in rounds {
        status = match round {
            Err(status) => status,
            Ok(jobs) if jobs.is_empty() => 127,
            Ok(jobs) => match cx.run.traps.unless_signalled(&cx.process, first_to_end(&jobs)).await? {
                Err(signal) => return Ok(128 + signal.number()),
                Ok(job) if waits_for_all => {
                    report_killed(&mut cx.io, job);
                    0
                }
                Ok(job) => {
                    report_killed(&mut cx.io, job);
                    cx.run.jobs.retire(job.process.pid());
                    flags
                        .value(b'p')
                        .map(|name| variables::assign_named(cx, name, &decimal(job.process.pid())))
                        .transpose()?;
                    cx.run.pipeline_status(
                        &job.processes().filter_map(|process| process.exit().map(Exit::status)).collect::<Vec<_>>(),
                    )
                }
            },
        };
    }
    if waits_for_all {
        cx.run.jobs.forget_all();
    }
    Ok(status)
}

/// Says so, once, if an unusual signal ended the job.
fn report_killed(io: &mut Io, job: &Job) {
    if let (Some(_), Some(Exit::Signal(signal))) = (job.number, job.process.exit())
        && !matches!(signal, Signal::INT | Signal::PIPE | Signal::TERM)
    {
        let builtin = io.set_builtin(None);
        io.complain(format_args!("{:5} {:24}{}", job.process.pid(), describe_signal(signal), show(&job.text())));
        io.set_builtin(builtin);
    }
}

fn job_to_wait_for(io: &mut Io, process: &Process, jobs: &Jobs, operand: &[u8]) -> Result<Job, u8> {
    let job = jobs.find(operand).filter(|job| job.process.parent_pid() == process.pid()).cloned();
    job.or_else(|| jobs.newest_substitution(process).filter(|job| decimal(job.process.pid()) == operand)).ok_or_else(
        || {
            let (status, message) = match parse_integer(operand) {
                Some(pid) => (127, format!("pid {pid} is not a child of this shell")),
                None if operand.starts_with(b"%") => (127, format!("{}: no such job", show(operand))),
                None => (1, format!("`{}': not a pid or valid job spec", show(operand))),
            };
            io.complain(message);
            status
        },
    )
}

async fn first_to_end(jobs: &[Job]) -> &Job {
    let ended = || jobs.iter().find(|job| job.processes().all(|process| process.poll_exit().is_ready()));
    std::future::poll_fn(|_| ended().map_or(Poll::Pending, Poll::Ready)).await
}

fn chosen_jobs(io: &mut Io, jobs: &Jobs, operands: Args) -> Flow<Vec<Job>> {
    if operands.is_empty() {
        return Ok(jobs.listed().cloned().collect());
    }
    operands
        .iter()
        .map(|operand| {
            jobs.find(operand).cloned().map_or_else(|| io.fail(format_args!("{}: no such job", show(operand))), Ok)
        })
        .collect()
}

pub fn list(io: &mut Io, jobs: &mut Jobs, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "lnprs")?;
    let newest: Vec<_> = jobs.listed().rev().take(2).map(|job| job.number).collect();
    for job in chosen_jobs(io, jobs, flags.operands)? {
        let (exit, leader) = (job.process.exit(), job.upstream.first().unwrap_or(&job.process).pid());
        if flags.has(b's') || flags.has(b'r') && exit.is_some() {
            continue;
        }
        if flags.has(b'p') {
            io.print_line(&[&decimal(leader)]);
            continue;
        }
        let state = match exit {
            None => "Running".to_owned(),
            Some(Exit::Code(0)) => "Done".to_owned(),
            Some(Exit::Code(code)) => format!("Exit {code}"),
            Some(Exit::Signal(signal)) => describe_signal(signal).to_owned(),
        };
        let marker = newest.iter().position(|&number| number == job.number).map_or(' ', |rank| ['+', '-'][rank]);
        let pid = if flags.has(b'l') { format!("{leader:5}") } else { String::new() };
        let heading = format!("[{}]{marker} {pid} {state:24}", job.number.unwrap_or(0));
        io.print_line(&[heading.as_bytes(), &job.text(), if exit.is_none() { b" &" } else { b"" }]);
        exit.inspect(|_| jobs.retire(job.process.pid()));
    }
    Ok(0)
}

pub fn disown(io: &mut Io, jobs: &mut Jobs, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "ahr")?;
    let current = [b"%%".to_vec()];
    let chosen = chosen_jobs(
        io,
        jobs,
        if flags.operands.is_empty() && !flags.has(b'a') && !flags.has(b'r') { &current } else { flags.operands },
    )?;
    if !flags.has(b'h') {
        jobs.forget(&chosen);
    }
    Ok(0)
}

pub async fn kill(io: &mut Io, process: &Process, jobs: &Jobs, args: Args<'_>) -> Flow {
    let (name, targets) = match args {
        [option, names @ ..] if option == b"-l" || option == b"-L" => return list_signals(io, names),
        [option, name, targets @ ..] if option == b"-s" || option == b"-n" => (&name[..], targets),
        [option, targets @ ..] if option.starts_with(b"-") && option != b"--" => (&option[1..], targets),
        _ => (&b"TERM"[..], args),
    };
    let signal = match Trap::parse(name) {
        Some(Trap::Signal(signal)) => Some(signal),
        Some(Trap::Exit) => None,
        _ => return io.fail(format_args!("{}: invalid signal specification", show(name))),
    };
    let targets = targets.strip_prefix(&[b"--".to_vec()]).unwrap_or(targets);
    if targets.is_empty() {
        return usage(io);
    }
    // Children that were just started get the chance to set their traps.
    process.yield_now().await;
    let status = for_each(targets, |target| send(io, process, jobs, signal, target))?;
    process.tick(0).await;
    Ok(status)
}

fn send(io: &mut Io, process: &Process, jobs: &Jobs, signal: Option<Signal>, target: &[u8]) -> Flow<()> {
    let mut processes = process.processes();
    match (parse_integer(target), jobs.find(target)) {
        (Some(pid @ 1..), _) => processes.retain(|other| i64::from(other.pid()) == pid),
        (Some(0), _) => processes.retain(|other| other.group() == process.group()),
        (Some(-1), _) => processes.retain(|other| other != process),
        (Some(group), _) => processes.retain(|other| -i64::from(other.group()) == group),
        (None, Some(job)) => processes = job.processes().cloned().collect(),
        (None, None) if target.starts_with(b"%") => return io.fail(format_args!("{}: no such job", show(target))),
        (None, None) => return io.fail(format_args!("{}: arguments must be process or job IDs", show(target))),
    }
    if processes.is_empty() {
        return io.fail(format_args!("({}) - {}", show(target), Errno::NoSuchProcess));
    }
    signal.inspect(|&signal| processes.iter().for_each(|other| other.signal(signal)));
    Ok(())
}

pub(super) fn list_signals(io: &mut Io, names: Args) -> Flow {
    if names.is_empty() {
        for signal in Signal::all() {
            io.print(format!(
                "{:2}) SIG{}{}",
                signal.number(),
                signal.name(),
                if signal.number() % 5 == 0 { '\n' } else { '\t' }
            ));
        }
        io.print("\n");
    }
    for_each(names, |name| {
        let number = parse_integer(name).map(|number| if number > 128 { number - 128 } else { number });
        match (number, Trap::parse(&number.map_or_else(|| name.clone(), decimal))) {
            (Some(_), Some(trap)) => io.print_line(&[trap.name().trim_start_matches("SIG").as_bytes()]),
            (None, Some(Trap::Signal(signal))) => io.print_line(&[&decimal(signal.number())]),
            (None, Some(Trap::Exit)) => io.print("0\n"),
            _ => return io.fail(format_args!("{}: invalid signal specification", show(name))),
        }
        Ok(())
    })
}
