//! The files that a script names, and whether their modes rule the use out.

use guest_kernel::protocol::check::Item;
use guest_kernel::{Access as Mode, path};

use super::commands::after_options;
use super::{Checker, Known};
use crate::text::show;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// Making a directory, which is no fault if it is there already.
    Create,
    Remove,
}

/// Commands whose operands are all files: the letters of their options that take a value, then what they do to
/// each operand but the last, and to the last.
const FILE_COMMANDS: [(&str, &str, Access, Access); 14] = [
    ("cat", "", Access::Read, Access::Read),
    ("cd", "", Access::Read, Access::Read),
    ("cp", "S", Access::Read, Access::Write),
    ("diff", "CIUxX", Access::Read, Access::Read),
    ("head", "cn", Access::Read, Access::Read),
    ("ls", "Iw", Access::Read, Access::Read),
    ("mkdir", "m", Access::Create, Access::Create),
    ("mv", "S", Access::Remove, Access::Write),
    ("rm", "", Access::Remove, Access::Remove),
    ("rmdir", "", Access::Remove, Access::Remove),
    ("tail", "cns", Access::Read, Access::Read),
    ("tee", "", Access::Write, Access::Write),
    ("touch", "drt", Access::Write, Access::Write),
    ("wc", "", Access::Read, Access::Read),
];

impl Checker<'_> {
    pub(super) fn operands(&mut self, name: &[u8], args: &[Known]) {
        let Some(&(_, with_value, others, last)) = FILE_COMMANDS.iter().find(|(known, ..)| known.as_bytes() == name)
        else {
            return;
        };
        let operands = after_options(args, with_value).unwrap_or_default();
        // `-t` names the destination first, and an option after an operand may take a value.
        let options = args[..args.len() - operands.len()].iter().flatten();
        let reordered = others != last && options.into_iter().any(|option| option.contains(&b't'));
        if reordered || operands.iter().flatten().any(|operand| operand.starts_with(b"-")) {
            return;
        }
        for (index, operand) in operands.iter().enumerate() {
            operand.as_ref().inspect(|path| self.path(path, if index + 1 == operands.len() { last } else { others }));
        }
    }

    pub(super) fn path(&mut self, path: &[u8], access: Access) {
        self.add(Item::Path {
            path: show(path).into(),
            writes: access != Access::Read,
            is_allowed: self.permits(path, access),
        });
    }

    /// False only if a mode that the script cannot change forbids it. A relative path depends on `cd`, so it passes.
    pub(super) fn permits(&self, path: &[u8], access: Access) -> bool {
        if !path.starts_with(b"/") || path.starts_with(b"/dev/fd/") || path.starts_with(b"/dev/std") {
            return true;
        }
        let open_to = |path, mode| {
            self.process.stat(path).ok().map(|found| found.allows(mode) || found.owner == guest_kernel::USER_ID)
        };
        let mut parents =
            std::iter::successors(Some(path::dirname(path)), |parent| (*parent != b"/").then(|| path::dirname(parent)));
        let parent_is_writable = parents.find_map(|parent| open_to(parent, Mode::WRITE)).unwrap_or(true);
        match (access, open_to(path, if access == Access::Read { Mode::READ } else { Mode::WRITE })) {
            (Access::Read | Access::Write, Some(open)) => open,
            (Access::Write | Access::Create, None) | (Access::Remove, Some(_)) => parent_is_writable,
            _ => true,
        }
    }
}
