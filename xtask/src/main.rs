//! The project's chores.

mod cases;
mod chores;
mod cpython;
mod differential;
mod dist;
mod fuzz;
mod node;
mod npm_packages;
mod oracle;
mod portability;
mod python;
mod race;
mod sweep;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  build                             Build the guest and the `wardian` command
  precompile                        Build, and compile the guest into the user's cache
  test [ARG...]                     Run every test
  lint                              Run rustfmt and clippy
  portability                       Type-check the host for macOS and Windows
  python [PYTEST-ARG...]            Build the Python package in place; run ruff, mypy and pytest
  node [NODE-TEST-ARG...]           Build the Node package in place; run tsc, biome and its tests
  node-package                      Build the Node package in place, with precompiled guests
  dist                              Build the wheel, the sdist, the npm tarball, the command's archive and the crates
  bench [GROUP...] [--save FILE] [--against FILE]
                                    Measure: memory, latency, jail, process, programs, mcp, mounts, workloads
  bench sessions                    Compare a 100 MB session with an empty one, from the command and from Python
  bench sweep [JOB...] [--program P] [--runs N]
                                    Time every command beside the real tool, at two sizes; a bare `bench` ends with it
  race [ROW...] [--help]            Time Wardian beside its peers and the real tools
  fuzz [TARGET...] [--time T]       Fuzz these targets, or all, for T each (default 5m)
  stress [GROUP...]                 Load one process: crowd, hostile, fairness, surroundings, waiting, event-loop
  record PATH...                    Take the answers in case files from the real tools
  cases [--program P] [PATH...]     Play case files through a `wardian` binary, or the native guest
  cpython-tests [NAME...]           Run CPython's own tests in the sandbox
  npm-packages [NAME...]            Do a job with each of 100 npm packages, in Node and in the sandbox
  differential [--program P] [--seed N] [--count N]
                                    Compare the shell with bash on generated scripts
";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if std::env::var_os(fuzz::WRAPPER_VARIABLE).is_some() {
        return fuzz::wrap_rustc(&args);
    }
    let (command, args) = args.split_first().map_or(("", &[][..]), |(command, args)| (command.as_str(), args));
    let result = match command {
        "build" => chores::build(),
        "precompile" => chores::precompile(),
        "test" => chores::test(args),
        "lint" => chores::lint(),
        "portability" => portability::check(),
        "python" => python::check(args),
        "node" => node::check(args),
        "node-package" => node::package(),
        "dist" => dist::build(),
        "race" => race::run(args),
        "fuzz" => fuzz::run(args),
        "bench" if args.is_empty() => {
            chores::bench(command, args).and_then(|()| python::bench_sessions()).and_then(|()| sweep::run(args))
        }
        "bench" if args == ["sessions"] => python::bench_sessions(),
        "bench" if args[0] == "sweep" => sweep::run(&args[1..]),
        "stress" if args.is_empty() => chores::bench(command, args).and_then(|()| python::stress()),
        "stress" if args == ["event-loop"] => python::stress(),
        "bench" | "stress" => chores::bench(command, args),
        "record" => cases::record(args),
        "cases" => cases::play(args),
        "cpython-tests" => cpython::test(args),
        "npm-packages" => npm_packages::test(args),
        "differential" => differential::run(args),
        _ => {
            print!("{USAGE}");
            return if matches!(command, "--help" | "-h") { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
    };
    result.map_or_else(
        |error| {
            eprintln!("xtask: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
