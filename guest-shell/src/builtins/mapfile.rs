//! `mapfile`, also known as `readarray`.

use super::Args;
use super::flags::Flags;
use super::read::{check_name, count, delimiter, input_file};
use crate::exec::{Interpreter, Origin};
use crate::flow::Flow;
use crate::limits::MAX_TEXT;
use crate::state::Key;
use crate::text::show;
use crate::{quote, variables};

const DEFAULT_QUANTUM: usize = 5000;

pub async fn mapfile(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(&mut shell.cx.io, args, "d:n:O:s:tu:C:c:")?;
    let name = flags.operands.first().map_or(&b"MAPFILE"[..], Vec::as_slice);
    let (file, delimiter) = (input_file(&mut shell.cx.io, &shell.cx.process, &flags)?, delimiter(&flags));
    let most = count(&mut shell.cx.io, flags.value(b'n'), "invalid line count")?
        .filter(|&most| most > 0)
        .unwrap_or(usize::MAX);
    let mut to_skip = count(&mut shell.cx.io, flags.value(b's'), "invalid line count")?.unwrap_or(0);
    let origin = count(&mut shell.cx.io, flags.value(b'O'), "invalid array origin")?;
    let quantum = count(&mut shell.cx.io, flags.value(b'c'), "invalid callback quantum")?.unwrap_or(DEFAULT_QUANTUM);
    if quantum == 0 {
        return shell.cx.io.fail("0: invalid callback quantum");
    }
    if name.is_empty() {
        shell.cx.io.complain("empty array variable name");
        return Ok(2);
    }
    check_name(&mut shell.cx.io, name)?;
    if variables::is_associative(&shell.cx, name) {
        return shell.cx.io.fail(format_args!("{}: not an indexed array", show(name)));
    }
    variables::assign_array(&mut shell.cx, name, [], origin.is_some())?;
    let (mut line, mut stored, mut total) = (Vec::new(), 0, 0);
    while stored < most && file.read_until(delimiter, &mut line, MAX_TEXT + 1).await.is_ok_and(|count| count > 0) {
        total += line.len();
        shell.cx.check_size(total)?;
        shell.cx.check_words(stored)?;
        line.pop_if(|last| *last == delimiter && flags.has(b't'));
        line.truncate(memchr::memchr(0, &line).unwrap_or(line.len()));
        if to_skip > 0 {
            to_skip -= 1;
        } else {
            let index = (origin.unwrap_or(0) as i64).saturating_add(stored as i64);
            stored += 1;
            if let Some(callback) = flags.value(b'C').filter(|_| stored.is_multiple_of(quantum)) {
                shell
                    .run_text(
                        &[callback, format!(" {index} ").as_bytes(), &quote::single(&line)].concat(),
                        shell.cx.io.location.line,
                        Origin::Eval,
                    )
                    .await?;
            }
            variables::assign_element(&mut shell.cx, name, Key::Index(index), &line, false)?;
        }
        line.clear();
    }
    Ok(0)
}
