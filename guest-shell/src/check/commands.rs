//! What one command line uses.

use guest_kernel::protocol::check::Item;

use super::paths::Access;
use super::{Checker, Known};
use crate::text::show;

/// Commands that run another: the letters of their options that take a value, and how many operands come first.
const WRAPPERS: [(&str, &str, usize); 8] = [
    ("builtin", "", 0),
    ("command", "", 0),
    ("env", "uC", 0),
    ("exec", "a", 0),
    ("nice", "n", 0),
    ("nohup", "", 0),
    ("timeout", "ks", 1),
    ("xargs", "adEILnPs", 0),
];

/// The words after the leading options, or `None` if a long option leaves that in doubt.
pub(super) fn after_options<'a>(mut words: &'a [Known], with_value: &str) -> Option<&'a [Known]> {
    while let [Some(first), rest @ ..] = words {
        words = match &first[..] {
            b"--" => return Some(rest),
            [b'-', b'-', ..] if !first.contains(&b'=') && !with_value.is_empty() => return None,
            [b'-', b'-', ..] => rest,
            [b'-', letters @ ..] if !letters.is_empty() => {
                let takes_next =
                    letters.iter().position(|letter| with_value.as_bytes().contains(letter)) == Some(letters.len() - 1);
                rest.get(usize::from(takes_next)..)?
            }
            _ => break,
        };
    }
    Some(words)
}

fn has_letter(words: &[Known], letters: &[u8]) -> bool {
    let mut clusters =
        words.iter().flatten().take_while(|word| word.starts_with(b"-")).filter(|word| !word.starts_with(b"--"));
    clusters.any(|cluster| cluster.iter().any(|letter| letters.contains(letter)))
}

impl Checker<'_> {
    pub(super) fn invocation(&mut self, mut words: &[Known]) {
        while let [name, args @ ..] = words {
            let Some(name) = name else { return self.add(Item::Unknown("a computed command name".into())) };
            self.command_name(name);
            let name = name.strip_prefix(b"/usr/bin/").or(name.strip_prefix(b"/bin/")).unwrap_or(name);
            let is_query = name == b"command" && has_letter(args, b"vV");
            let Some((_, with_value, own)) =
                WRAPPERS.iter().find(|(wrapper, ..)| wrapper.as_bytes() == name && !is_query)
            else {
                return self.arguments(name, args);
            };
            let Some(rest) = after_options(args, with_value).and_then(|rest| rest.get(*own..)) else {
                return self.add(Item::Unknown(format!("the command that `{}` runs", show(name))));
            };
            let settings = rest.iter().take_while(|word| {
                name == b"env" && word.as_ref().is_some_and(|word| word.contains(&b'=') || word == b"-")
            });
            words = &rest[settings.count()..];
        }
    }

    fn command_name(&mut self, name: &[u8]) {
        let exists = if name.contains(&b'/') {
            self.process.stat(name).is_ok()
        } else {
            let search_path = self.state.variables.text(b"PATH").unwrap_or_default();
            crate::is_builtin(name)
                || self.state.functions().contains_key(name)
                || self.state.aliases.contains_key(name)
                || self.process.find_program(name, search_path).is_ok()
        };
        if !exists && name.contains(&b'/') && self.permits(name, Access::Write) {
            return self.add(Item::Unknown(format!("`{}` exists only if the script provides it", show(name))));
        }
        self.add(Item::Command { name: show(name).into(), exists });
    }

    fn arguments(&mut self, name: &[u8], args: &[Known]) {
        match name {
            b"tool" => self.add((self.tool_use)(args)),
            b"curl" | b"wget" => self.requests(name == b"curl", args),
            b"command" | b"type" | b"hash" | b"which" => args.iter().flatten().for_each(|name| self.provide(name)),
            b"alias" => args
                .iter()
                .flatten()
                .flat_map(|text| text.split(|&byte| byte == b'=').next())
                .for_each(|name| self.provide(name)),
            b"eval" => match args.iter().cloned().collect::<Option<Vec<_>>>() {
                Some(words) => self.script(&words.join(&b' ')),
                None => self.hidden_code("`eval` of computed text"),
            },
            b"source" | b"." => {
                args.iter().take(1).flatten().for_each(|path| self.path(path, Access::Read));
                self.hidden_code("the code in a sourced file");
            }
            b"trap" => match after_options(args, "") {
                Some([Some(action), _, ..])
                    if !has_letter(args, b"p") && action != b"-" && !action.iter().all(u8::is_ascii_digit) =>
                {
                    self.script(action)
                }
                Some([None, _, ..]) => self.add(Item::Unknown("a computed trap".into())),
                _ => {}
            },
            b"bash" | b"sh" => match after_options(args, "oO") {
                Some([Some(code), ..]) if has_letter(args, b"c") => self.script(code),
                _ => self.add(Item::Unknown("the code that a nested shell runs".into())),
            },
            _ => self.operands(name, args),
        }
    }
}
