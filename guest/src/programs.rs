//! Everything that is installed in `/usr/bin`.

use guest_kernel::{Process, Program, Task};
use guest_toolkit::Declaration;

/// The commands whose options are declared.
pub fn declarations() -> impl Iterator<Item = Declaration> {
    [guest_commands::COMMANDS, guest_awk::COMMANDS, guest_make::COMMANDS, guest_xml::COMMANDS, guest_yq::COMMANDS]
        .into_iter()
        .flatten()
        .copied()
}

pub fn all() -> Vec<Program> {
    let mut programs: Vec<_> = declarations().map(|command| command.program()).collect();
    programs.push(guest_jq::PROGRAM);
    programs.extend(guest_shell::PROGRAMS);
    programs.extend(BUNDLED);
    programs
}

/// The programs that the host runs as instances of their own.
const BUNDLED: [Program; 8] = [
    Program {
        name: "git",
        summary: "Version control, on local repositories.",
        main: |process| run_module(process, "git".into()),
    },
    Program {
        name: "node",
        summary: "Run JavaScript or TypeScript, as Node 20 would.",
        main: |it| Box::pin(guest_node::main(it, START)),
    },
    Program { name: "pip", summary: "Install pure-Python wheels.", main: run_pip },
    Program { name: "pip3", summary: "The same as pip.", main: run_pip },
    Program { name: "python", summary: "The same as python3.", main: run_python },
    Program { name: "python3", summary: "CPython 3.13.", main: run_python },
    Program { name: "python3.13", summary: "The same as python3.", main: run_python },
    Program { name: "sqlite3", summary: "SQLite's own shell.", main: |process| run_module(process, "sqlite3".into()) },
];

fn run_pip(process: Process) -> Task {
    // With `-P`, no file in the working directory can stand in for one of pip's modules.
    let python = ["/usr/bin/python3", "-P", "-m", "pip"].map(Vec::from);
    process.set_args(python.into_iter().chain(process.args().iter().skip(1).cloned()).collect());
    run_python(process)
}

pub(crate) fn run_python(process: Process) -> Task {
    run_module(process, "python3".into())
}

#[cfg(target_family = "wasm")]
pub(crate) const START: guest_wasi::Start = |name| Some(crate::instances::start(name));
/// The native guest has no host that could run a program.
#[cfg(not(target_family = "wasm"))]
pub(crate) const START: guest_wasi::Start = |_| None;

/// Runs the program that the host knows as `name`.
pub(crate) fn run_module(process: Process, name: String) -> Task {
    Box::pin(async move { guest_wasi::run(process, &name, START).await })
}
