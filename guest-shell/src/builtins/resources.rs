//! `umask`, `ulimit` and `times`.

use guest_kernel::Process;

use super::Args;
use super::flags::Flags;
use crate::flow::Flow;
use crate::io::Io;
use crate::text::{parse_integer, show};

pub fn times(io: &mut Io, _: Args) -> Flow {
    io.print("0m0.000s 0m0.000s\n0m0.000s 0m0.000s\n");
    Ok(0)
}

pub fn umask(io: &mut Io, process: &Process, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "pS")?;
    if let Some(mode) = flags.operands.first() {
        let (mask, complaint) = match mode.first() {
            Some(b'0'..=b'9') => {
                (u32::from_str_radix(&show(mode), 8).ok().filter(|&mask| mask <= 0o7777), "octal number out of range")
            }
            _ => (apply_symbolic(mode, !process.umask()).map(|allowed| !allowed), "invalid symbolic mode"),
        };
        let Some(mask) = mask else { return io.fail(format_args!("{}: {complaint}", show(mode))) };
        process.set_umask(mask);
        if !flags.has(b'S') {
            return Ok(0);
        }
    }
    let mask = process.umask();
    let allowed = |shift: u32| {
        [(4, 'r'), (2, 'w'), (1, 'x')]
            .iter()
            .filter(|(bit, _)| mask >> shift & bit == 0)
            .map(|(_, letter)| letter)
            .collect::<String>()
    };
    if flags.has(b'p') {
        io.print(if flags.has(b'S') { "umask -S " } else { "umask " });
    }
    io.print(if flags.has(b'S') {
        format!("u={},g={},o={}\n", allowed(6), allowed(3), allowed(0))
    } else {
        format!("{mask:04o}\n")
    });
    Ok(0)
}

/// Applies clauses such as `u=rwx,go-w` to permission bits.
fn apply_symbolic(mode: &[u8], allowed: u32) -> Option<u32> {
    let bits = |letters: &[u8], table: &[(u8, u32)]| {
        letters.iter().try_fold(0, |bits, letter| Some(bits | table.iter().find(|(known, _)| known == letter)?.1))
    };
    mode.split(|&byte| byte == b',').try_fold(allowed, |allowed, clause| {
        let at = clause.iter().position(|byte| b"+-=".contains(byte))?;
        let who = if at == 0 {
            0o777
        } else {
            bits(&clause[..at], &[(b'u', 0o700), (b'g', 0o070), (b'o', 0o007), (b'a', 0o777)])?
        };
        let what = who & bits(&clause[at + 1..], &[(b'r', 0o444), (b'w', 0o222), (b'x', 0o111)])?;
        Some(match clause[at] {
            b'+' => allowed | what,
            b'-' => allowed & !what,
            _ => allowed & !who | what,
        })
    })
}

const RESOURCES: [(u8, &str, &str); 9] = [
    (b'c', "core file size", "blocks, "),
    (b'd', "data seg size", "kbytes, "),
    (b'f', "file size", "blocks, "),
    (b'm', "max memory size", "kbytes, "),
    (b'n', "open files", ""),
    (b's', "stack size", "kbytes, "),
    (b't', "cpu time", "seconds, "),
    (b'u', "max user processes", ""),
    (b'v', "virtual memory", "kbytes, "),
];

/// Limits belong to the embedder, so setting one succeeds only if it would change nothing.
pub fn ulimit(io: &mut Io, process: &Process, args: Args) -> Flow {
    let flags = Flags::parse(io, args, "SHacdfmnstuv")?;
    let mut chosen: Vec<_> = RESOURCES.iter().filter(|(letter, ..)| flags.has(b'a') || flags.has(*letter)).collect();
    chosen.extend(chosen.is_empty().then_some(&RESOURCES[2]));
    for (letter, name, unit) in &chosen {
        let limit = match letter {
            b'c' => "0".to_owned(),
            b'n' => process.quotas().descriptors.to_string(),
            b'u' => process.quotas().processes.to_string(),
            _ => "unlimited".to_owned(),
        };
        match flags.operands.first() {
            Some(wanted) if wanted == limit.as_bytes() => {}
            Some(wanted) if wanted != b"unlimited" && parse_integer(wanted).is_none() => {
                return io.fail(format_args!("{}: invalid number", show(wanted)));
            }
            Some(_) => {
                return io
                    .fail(format_args!("{name}: cannot modify limit: the sandbox's limits are set from outside it"));
            }
            None if chosen.len() == 1 => io.print(format!("{limit}\n")),
            None => io.print(format!("{name:20} {:>19} {limit}\n", format!("({unit}-{})", char::from(*letter)))),
        }
    }
    Ok(0)
}
