//! Everything that is installed in `/usr/bin`.

use guest_kernel::Program;

pub fn all() -> Vec<Program> {
    let mut programs = Vec::new();
    programs.extend(guest_commands::COMMANDS.iter().map(|command| command.program()));
    programs.push(guest_jq::PROGRAM);
    programs.extend(guest_shell::PROGRAMS);
    programs.extend(guest_awk::COMMANDS.iter().map(|command| command.program()));
    programs
}
