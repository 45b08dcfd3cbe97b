//! Finds the examples in a page of the manual.

use crate::Case;

/// One case for each `console` block. `$ ` starts a command, `> ` continues it, and the other
/// lines are what it prints on either stream.
pub fn console_examples(markdown: &str) -> Vec<Case> {
    let blocks = markdown.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.map(read_block).collect()
}

fn read_block(block: &str) -> Case {
    let mut case = Case { name: block.lines().next().unwrap_or_default().into(), ..Case::default() };
    let mut in_command = false;
    for line in block.split_inclusive('\n') {
        let command = line.strip_prefix("$ ").or_else(|| line.strip_prefix("> ").filter(|_| in_command));
        in_command = command.is_some();
        match command {
            Some(command) => case.script += command,
            None => case.expected.stdout.extend(line.bytes()),
        }
    }
    case
}
