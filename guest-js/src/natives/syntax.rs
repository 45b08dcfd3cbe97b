//! What the parser finds. In place of a result, each function gives `{ line, column, message }` for a syntax error.

use guest_node::without_preamble;
use guest_typescript::{self as syntax, SourceError, Stripped};
use rquickjs::convert::List;
use rquickjs::{IntoJs, Object};

use super::Group;
use super::call::{Call, Outcome};

pub const FUNCTIONS: Group = &[
    ("strip", |call| {
        let stripped = syntax::strip(&without_preamble(call.text(0)?), call.get(1)?);
        let as_list = |Stripped { code, shifts, is_module, awaits, returns }| {
            List((code, Vec::from_iter(shifts.into_iter().map(Vec::from)), is_module, awaits, returns))
        };
        give(call, stripped.map(as_list))
    }),
    ("splitImports", |call| give(call, syntax::split_imports(&call.text(0)?).map(List))),
    ("gatherFacts", |call| give(call, syntax::facts::gather(&call.text(0)?))),
];

fn give<'js>(call: &Call<'_, 'js>, result: Result<impl IntoJs<'js>, SourceError>) -> Outcome<'js> {
    let SourceError { line, column, message } = match result {
        Ok(value) => return call.give(value),
        Err(error) => error,
    };
    let object = Object::new(call.ctx().clone())?;
    object.set("line", line)?;
    object.set("column", column)?;
    object.set("message", message)?;
    call.give(object)
}
