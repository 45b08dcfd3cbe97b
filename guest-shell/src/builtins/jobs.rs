//! `wait`, `jobs`, `kill` and `disown`.

use std::rc::Rc;
use std::task::Poll;

use guest_kernel::{Errno, Exit, Signal};

use super::Args;
use super::flags::Flags;
use crate::interpreter::{Flow, Interpreter, decimal, parse_integer, show};
use crate::state::{Job, Trap, describe_signal};

pub fn no_job_control(shell: &mut Interpreter, _: Args) -> Flow {
    shell.fail("no job control")
}

pub async fn wait(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(shell, args, "fnp:")?;
    flags.value(b'p').map(|name| shell.unset(name)).transpose()?;
    let named: Vec<_> = flags.operands.iter().map(|operand| job_to_wait_for(shell, operand)).collect();
    let listed = || shell.listed_jobs().filter(|job| job.process.parent_pid() == shell.process.pid()).cloned();
    // Each round waits for any one of its jobs, or has a status already.
    let rounds: Vec<Result<Vec<Job>, u8>> = match (flags.has(b'n'), named.is_empty()) {
        (true, true) => vec![Ok(listed().collect())],
        (true, false) => vec![Ok(named.into_iter().flatten().filter(|job| job.number.is_some()).collect())],
        (false, true) => listed().chain(last_substitution(shell)).map(|job| Ok(vec![job])).collect(),
        (false, false) => named.into_iter().map(|job| job.map(|job| vec![job])).collect(),
    };
    let (mut status, waits_for_all) = (0, flags.operands.is_empty() && !flags.has(b'n'));
    for round in rounds {
        status = match round {
            Err(status) => status,
            Ok(jobs) if jobs.is_empty() => 127,
            Ok(jobs) => match shell.unless_signalled(first_to_end(&jobs)).await? {
                Err(signal) => return Ok(128 + signal.number()),
                Ok(job) if waits_for_all => {
                    report_killed(shell, job);
                    0
                }
                Ok(job) => {
                    report_killed(shell, job);
                    shell.retire_job(job.process.pid());
                    flags.value(b'p').map(|name| shell.assign_named(name, &decimal(job.process.pid()))).transpose()?;
                    shell.pipeline_status(
                        &job.processes().filter_map(|process| process.exit().map(Exit::status)).collect::<Vec<_>>(),
                    )
                }
            },
        };
    }
    if waits_for_all {
        shell.context.jobs = Rc::default();
    }
    Ok(status)
}

/// Says so, once, if an unusual signal ended the job.
fn report_killed(shell: &mut Interpreter, job: &Job) {
    if let (Some(_), Some(Exit::Signal(signal))) = (job.number, job.process.exit())
        && !matches!(signal, Signal::INT | Signal::PIPE | Signal::TERM)
    {
        let builtin = shell.builtin.take();
        shell.complain(format_args!("{:5} {:24}{}", job.process.pid(), describe_signal(signal), show(&job.text())));
        shell.builtin = builtin;
    }
}

/// `$!` when it is a process substitution.
fn last_substitution(shell: &Interpreter) -> Option<Job> {
    let process =
        shell.context.last_background.clone().filter(|process| process.parent_pid() == shell.process.pid())?;
    shell.context.last_is_substitution.then(|| Job { number: None, process, upstream: Vec::new(), command: None })
}

fn job_to_wait_for(shell: &mut Interpreter, operand: &[u8]) -> Result<Job, u8> {
    let job = shell.find_job(operand).filter(|job| job.process.parent_pid() == shell.process.pid()).cloned();
    job.or_else(|| last_substitution(shell).filter(|job| decimal(job.process.pid()) == operand)).ok_or_else(|| {
        let (status, message) = match parse_integer(operand) {
            Some(pid) => (127, format!("pid {pid} is not a child of this shell")),
            None if operand.starts_with(b"%") => (127, format!("{}: no such job", show(operand))),
            None => (1, format!("`{}': not a pid or valid job spec", show(operand))),
        };
        shell.complain(message);
        status
    })
}

async fn first_to_end(jobs: &[Job]) -> &Job {
    let ended = || jobs.iter().find(|job| job.processes().all(|process| process.poll_exit().is_ready()));
    std::future::poll_fn(|_| ended().map_or(Poll::Pending, Poll::Ready)).await
}

fn chosen_jobs(shell: &mut Interpreter, operands: Args) -> Flow<Vec<Job>> {
    if operands.is_empty() {
        return Ok(shell.listed_jobs().cloned().collect());
    }
    operands
        .iter()
        .map(|operand| {
            shell
                .find_job(operand)
                .cloned()
                .map_or_else(|| shell.fail(format_args!("{}: no such job", show(operand))), Ok)
        })
        .collect()
}

pub fn jobs(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "lnprs")?;
    let newest: Vec<_> = shell.listed_jobs().rev().take(2).map(|job| job.number).collect();
    for job in chosen_jobs(shell, flags.operands)? {
        let (exit, leader) = (job.process.exit(), job.upstream.first().unwrap_or(&job.process).pid());
        if flags.has(b's') || flags.has(b'r') && exit.is_some() {
            continue;
        }
        if flags.has(b'p') {
            shell.print_line(&[&decimal(leader)]);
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
        shell.print_line(&[heading.as_bytes(), &job.text(), if exit.is_none() { b" &" } else { b"" }]);
        exit.inspect(|_| shell.retire_job(job.process.pid()));
    }
    Ok(0)
}

pub fn disown(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "ahr")?;
    let current = [b"%%".to_vec()];
    let jobs = chosen_jobs(
        shell,
        if flags.operands.is_empty() && !flags.has(b'a') && !flags.has(b'r') { &current } else { flags.operands },
    )?;
    if !flags.has(b'h') {
        Rc::make_mut(&mut shell.context.jobs).retain(|job| jobs.iter().all(|chosen| chosen.process != job.process));
    }
    Ok(0)
}

pub async fn kill(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let (name, targets) = match args {
        [option, names @ ..] if option == b"-l" || option == b"-L" => return list_signals(shell, names),
        [option, name, targets @ ..] if option == b"-s" || option == b"-n" => (&name[..], targets),
        [option, targets @ ..] if option.starts_with(b"-") && option != b"--" => (&option[1..], targets),
        _ => (&b"TERM"[..], args),
    };
    let signal = match Trap::parse(name) {
        Some(Trap::Signal(signal)) => Some(signal),
        Some(Trap::Exit) => None,
        _ => return shell.fail(format_args!("{}: invalid signal specification", show(name))),
    };
    let targets = targets.strip_prefix(&[b"--".to_vec()]).unwrap_or(targets);
    if targets.is_empty() {
        return shell.usage();
    }
    // Children that were just started get the chance to set their traps.
    shell.process.yield_now().await;
    let status = shell.for_each(targets, |shell, target| send(shell, signal, target))?;
    shell.process.tick(0).await;
    Ok(status)
}

fn send(shell: &mut Interpreter, signal: Option<Signal>, target: &[u8]) -> Flow<()> {
    let mut processes = shell.process.processes();
    match (parse_integer(target), shell.find_job(target)) {
        (Some(pid @ 1..), _) => processes.retain(|process| i64::from(process.pid()) == pid),
        (Some(0), _) => processes.retain(|process| process.group() == shell.process.group()),
        (Some(-1), _) => processes.retain(|process| *process != shell.process),
        (Some(group), _) => processes.retain(|process| -i64::from(process.group()) == group),
        (None, Some(job)) => processes = job.processes().cloned().collect(),
        (None, None) if target.starts_with(b"%") => return shell.fail(format_args!("{}: no such job", show(target))),
        (None, None) => return shell.fail(format_args!("{}: arguments must be process or job IDs", show(target))),
    }
    if processes.is_empty() {
        return shell.fail(format_args!("({}) - {}", show(target), Errno::NoSuchProcess));
    }
    signal.inspect(|&signal| processes.iter().for_each(|process| process.signal(signal)));
    Ok(())
}

pub(super) fn list_signals(shell: &mut Interpreter, names: Args) -> Flow {
    if names.is_empty() {
        for signal in Signal::all() {
            shell.print(format!(
                "{:2}) SIG{}{}",
                signal.number(),
                signal.name(),
                if signal.number() % 5 == 0 { '\n' } else { '\t' }
            ));
        }
        shell.print("\n");
    }
    shell.for_each(names, |shell, name| {
        let number = parse_integer(name).map(|number| if number > 128 { number - 128 } else { number });
        match (number, Trap::parse(&number.map_or_else(|| name.clone(), decimal))) {
            (Some(_), Some(trap)) => shell.print_line(&[trap.name().trim_start_matches("SIG").as_bytes()]),
            (None, Some(Trap::Signal(signal))) => shell.print_line(&[&decimal(signal.number())]),
            (None, Some(Trap::Exit)) => shell.print("0\n"),
            _ => return shell.fail(format_args!("{}: invalid signal specification", show(name))),
        }
        Ok(())
    })
}
