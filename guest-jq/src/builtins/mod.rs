//! The builtin functions: tables of native ones, and a prelude written in jq.
mod collections;
mod formats;
mod math;
mod regex;
mod strings;
mod system;
mod time;

pub(crate) use system::{environment, load_library};

use crate::error::Result;
use crate::eval::Host;
use crate::syntax::ast::Definition;
use crate::syntax::{Compiled, parse_definition};
use crate::value::Value;

/// Takes the input and up to three arguments; the unused ones are null.
pub type Native = fn(&mut dyn Host, Value, &[Value; 3]) -> Result<Value>;

/// Name, number of arguments, code. Names that start with `_` serve the prelude.
type Table = &'static [(&'static str, usize, Native)];

const TABLES: [Table; 7] =
    [collections::TABLE, strings::TABLE, formats::TABLE, regex::TABLE, system::TABLE, time::TABLE, math::TABLE];

/// Builtins that the compiler turns into nodes of their own.
const INTRINSICS: [&str; 9] =
    ["empty/0", "recurse/0", "input/0", "inputs/0", "getpath/1", "range/3", "path/1", "first/1", "last/1"];

pub const PRELUDE: &str = include_str!("prelude.jq");

fn natives() -> impl Iterator<Item = &'static (&'static str, usize, Native)> {
    TABLES.into_iter().flatten()
}

pub fn find_native(name: &str, arity: usize) -> Option<Native> {
    natives().find(|entry| entry.0 == name && entry.1 == arity).map(|entry| entry.2)
}

/// The name, arity and text of each definition that starts a line.
fn definitions(library: &str) -> impl Iterator<Item = (&str, usize, &str)> {
    let mut starts = memchr::memmem::find_iter(library.as_bytes(), b"\ndef ").peekable();
    std::iter::from_fn(move || {
        let text = &library[starts.next()? + 1..starts.peek().copied().unwrap_or(library.len())];
        let header = &text["def ".len()..text.find(':')?];
        let (name, parameters) = header.split_once('(').unwrap_or((header, ""));
        Some((name, parameters.split_terminator(';').count(), text))
    })
}

pub fn find_definition(library: &str, name: &str, arity: usize) -> Option<Compiled<Definition>> {
    definitions(library).find(|entry| entry.0 == name && entry.1 == arity).map(|entry| parse_definition(entry.2))
}

fn signatures() -> Value {
    let all = natives().map(|entry| (entry.0, entry.1)).chain(definitions(PRELUDE).map(|entry| (entry.0, entry.1)));
    let public = all.filter(|(name, _)| !name.starts_with('_')).map(|(name, arity)| format!("{name}/{arity}").into());
    public.chain(INTRINSICS.map(Value::from)).collect()
}

#[cfg(test)]
mod tests {
    use crate::{Options, Program};

    #[test]
    fn every_listed_builtin_compiles() {
        for signature in super::signatures().children().unwrap() {
            let (name, arity) = signature.as_str().unwrap().split_once('/').unwrap();
            let arguments = vec!["."; arity.parse().unwrap()].join(";");
            let call = if arguments.is_empty() { name.into() } else { format!("{name}({arguments})") };
            assert_eq!(Program::compile(&call, &Options::default()).err(), None);
        }
    }
}
