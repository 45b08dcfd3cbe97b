//! Everything that is installed in `/usr/bin`.

use guest_kernel::Program;
use guest_toolkit::Declaration;

/// The commands whose options are declared.
pub fn declarations() -> impl Iterator<Item = Declaration> {
    guest_commands::COMMANDS.iter().chain(guest_awk::COMMANDS).copied()
}

pub fn all() -> Vec<Program> {
    let mut programs: Vec<_> = declarations().map(|command| command.program()).collect();
    programs.push(guest_jq::PROGRAM);
    programs.push(guest_js::PROGRAM);
    programs.extend(guest_shell::PROGRAMS);
    programs
}
