//! The arguments of a simple command, among which those of a declaration may be assignments.

use crate::context::{ArrayArgument, Context};
use crate::expand::{Buffer, Mode};
use crate::flow::Flow;
use crate::state::{Attributes, Variable};
use crate::syntax::ast::{Argument, AssignedValue, Assignment};
use crate::syntax::tokens::is_name_byte;
use crate::{expand, trace, variables};

pub(super) async fn expand_all(cx: &mut Context, arguments: &[Argument]) -> Flow<Vec<Vec<u8>>> {
    let (mut out, mut arrays) = (Buffer::new(Mode::Fields), Vec::new());
    (out.fields, out.spare) = (cx.buffers.list(), cx.buffers.lend_texts());
    out.fields.reserve(arguments.len());
    out.text = out.spare.pop().unwrap_or_default();
    for argument in arguments {
        match argument {
            Argument::Word(word) if !word.has_braces && expand::try_push_word(cx, word, &mut out)? => {}
            Argument::Word(word) => Box::pin(expand::push_word(cx, word, &mut out)).await?,
            Argument::Assignment(assignment) if !arrays.is_empty() => {
                Box::pin(push_declared_after_arrays(cx, assignment, &mut out, &mut arrays)).await?
            }
            Argument::Assignment(assignment) => push_declared(cx, assignment, &mut out, &mut arrays).await?,
        }
    }
    cx.command.array_arguments = arrays;
    cx.buffers.return_texts(std::mem::take(&mut out.spare));
    cx.buffers.recycle(std::mem::take(&mut out.text));
    expand::finish_fields(cx, &mut out).await
}

/// bash assigns an array as soon as it is expanded, so `local a=(x y) n=${#a[@]}` counts two. Here the builtin
/// assigns it later, and a stand-in serves until then.
async fn push_declared_after_arrays(
    cx: &mut Context,
    assignment: &Assignment,
    out: &mut Buffer,
    arrays: &mut Vec<(usize, ArrayArgument)>,
) -> Flow<()> {
    let mark = cx.state.variables.enter(false);
    let mut outcome = arrays.iter().try_for_each(|(position, array)| {
        let mentions = |name: &&Vec<u8>| {
            assignment.source.split(|&byte| !is_name_byte(byte)).skip(1).any(|word| word == &name[..])
        };
        let Some(name) = out.fields.get(*position).filter(mentions) else { return Ok(()) };
        let old = variables::get(cx, name)?.filter(|_| array.append).unwrap_or_default();
        let mut stand_in = Variable::new(old.value.clone(), old.attributes & Attributes::ARRAY);
        stand_in.attributes.set(Attributes::ASSOCIATIVE, has_option(out, b'A') || variables::is_associative(cx, name));
        stand_in.attributes.set(Attributes::INTEGER, has_option(out, b'i'));
        cx.state.variables.bind(name, cx.state.variables.depth(), stand_in);
        variables::assign_array(cx, name, array.elements.iter().cloned(), array.append)
    });
    if outcome.is_ok() {
        outcome = push_declared(cx, assignment, out, arrays).await;
    }
    cx.state.variables.leave(mark);
    outcome
}

/// Adds `name=value` as one field. For an array, the field is only the name and the elements go to `arrays`.
async fn push_declared(
    cx: &mut Context,
    assignment: &Assignment,
    out: &mut Buffer,
    arrays: &mut Vec<(usize, ArrayArgument)>,
) -> Flow<()> {
    out.push_plain(&assignment.name);
    if let Some(subscript) = &assignment.subscript {
        out.push_plain(&[b"[", &*subscript.word.source, b"]"].concat());
    }
    let operator: &[u8] = if assignment.append { b"+=" } else { b"=" };
    match &assignment.value {
        AssignedValue::Scalar(word) => {
            out.push_plain(operator);
            expand::push_string(cx, word, out).await?;
        }
        AssignedValue::Array(elements) => {
            let asked = has_option(out, b'A');
            let elements =
                Box::pin(expand::elements(cx, elements, asked || variables::is_associative(cx, &assignment.name)))
                    .await?;
            trace::array(cx, &[&out.text, operator].concat(), &elements).await;
            arrays.push((out.fields.len(), ArrayArgument { append: assignment.append, elements }));
        }
    }
    out.end_field();
    Ok(())
}

/// Whether the arguments so far give a declaration this option.
fn has_option(out: &Buffer, letter: u8) -> bool {
    out.fields.iter().any(|option| option.starts_with(b"-") && option.contains(&letter))
}
