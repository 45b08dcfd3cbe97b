//! Assignments, alone or before a command's name.

use std::rc::Rc;

use crate::context::Context;
use crate::expand::Mode;
use crate::flow::{Flow, Unwind};
use crate::state::{Attributes, Options, Value, Variable};
use crate::syntax::ast::{AssignedValue, Assignment, Command, Operation, Part, PartKind, SimpleCommand, Word};
use crate::text::show;
use crate::{expand, quote, redirect, trace, variables};

/// A command with no name.
pub(super) async fn run_alone(cx: &mut Context, command: &Command, simple: &SimpleCommand) -> Flow {
    for assignment in &simple.assignments {
        if let AssignedValue::Scalar(word) = &assignment.value
            && !word.runs_commands
            && assignment.subscript.is_none()
            && !cx.option(Options::XTRACE)
            && let Some(outcome) = expand::attempt(cx, |cx| assign_word(cx, assignment, word))
        {
            outcome?;
        } else {
            Box::pin(run_assignment(cx, assignment)).await?;
        }
    }
    cx.run.last.argument.clear();
    if !command.redirections.is_empty() {
        let Some(saved) = Box::pin(redirect::apply(cx, &command.redirections)).await? else { return Ok(1) };
        redirect::restore(cx, saved);
    }
    Ok(cx.command.substitution_status.unwrap_or(0))
}

fn assign_word(cx: &mut Context, assignment: &Assignment, word: &Word) -> Flow<()> {
    let (parts, append) = appended_parts(cx, assignment, word);
    if let [Part { kind: PartKind::Literal(text), .. }] = parts {
        return variables::assign_text(cx, &assignment.name, text, append);
    }
    let text = expand::parts_now(cx, parts, Mode::String)?;
    variables::assign_text(cx, &assignment.name, &text, append)?;
    cx.buffers.recycle(text);
    Ok(())
}

/// Reads `s="$s..."` as `s+="..."` where that is the same, so that building a string is not quadratic.
fn appended_parts<'a>(cx: &Context, assignment: &Assignment, word: &'a Word) -> (&'a [Part], bool) {
    let is_plain = |variable: &Rc<Variable>| {
        matches!(variable.value, Value::Scalar(_)) && variable.attributes.difference(Attributes::EXPORTED).is_empty()
    };
    match &*word.parts {
        [Part { kind: PartKind::Variable(first), .. }, rest @ ..]
            if !assignment.append
                && assignment.subscript.is_none()
                && *first == assignment.name
                && !cx.option(Options::XTRACE)
                && cx.state.variables.get(first).is_some_and(is_plain)
                && !rest.iter().any(may_assign) =>
        {
            (rest, true)
        }
        parts => (parts, assignment.append),
    }
}

async fn run_assignment(cx: &mut Context, assignment: &Assignment) -> Flow<()> {
    let name = &assignment.name;
    match (&assignment.value, &assignment.subscript) {
        (AssignedValue::Scalar(word), subscript) => {
            let (parts, append) = appended_parts(cx, assignment, word);
            let text = if word.runs_commands {
                expand::parts_awaiting(cx, parts, Mode::String).await?
            } else {
                expand::step(cx, |cx| expand::parts_now(cx, parts, Mode::String)).await?
            };
            trace_assignment(cx, assignment, &text).await;
            let Some(subscript) = subscript else {
                return expand::step(cx, |cx| variables::assign_text(cx, name, &text, append)).await;
            };
            if subscript.word.source.is_empty() {
                return cx.fail_gravely(format_args!("{}[]: bad array subscript", show(name)));
            }
            let key = match subscript.word.runs_commands {
                true => expand::with_substitutions(cx, |cx| variables::evaluate_key(cx, name, subscript)).await?,
                false => expand::step(cx, |cx| variables::evaluate_key(cx, name, subscript)).await?,
            };
            if !variables::may_evaluate(cx, name) {
                return variables::assign_element(cx, name, key, &text, append);
            }
            expand::step(cx, |cx| variables::assign_element(cx, name, key.clone(), &text, append)).await
        }
        (AssignedValue::Array(elements), None) => {
            if cx.option(Options::XTRACE) {
                trace::line(cx, &assignment.source).await;
            }
            let elements = expand::elements(cx, elements, variables::is_associative(cx, name)).await?;
            if !variables::may_evaluate_elements(cx, name, Attributes::empty(), &elements) {
                return variables::assign_array(cx, name, elements, assignment.append);
            }
            expand::step(cx, |cx| variables::assign_array(cx, name, elements.iter().cloned(), assignment.append)).await
        }
        (AssignedValue::Array(_), Some(subscript)) => cx.fail_gravely(format_args!(
            "{}[{}]: cannot assign list to array member",
            show(name),
            show(&subscript.word.source)
        )),
    }
}

async fn trace_assignment(cx: &mut Context, assignment: &Assignment, text: &[u8]) {
    if cx.option(Options::XTRACE) {
        let value = if let AssignedValue::Scalar(word) = &assignment.value { word.source.len() } else { 0 };
        let quoted = if text.is_empty() { Vec::new() } else { quote::if_needed(text) };
        trace::line(cx, &[&assignment.source[..assignment.source.len().saturating_sub(value)], &quoted].concat()).await;
    }
}

pub(super) async fn bind_temporarily(cx: &mut Context, assignment: &Assignment) -> Flow<()> {
    let mut text = match &assignment.value {
        AssignedValue::Scalar(word) => expand::string(cx, word).await?,
        AssignedValue::Array(_) => {
            assignment.source.splitn(2, |&byte| byte == b'=').last().unwrap_or_default().to_vec()
        }
    };
    if let Some(subscript) = &assignment.subscript {
        cx.io.complain(format_args!(
            "`{}[{}]': not a valid identifier",
            show(&assignment.name),
            show(&subscript.word.source)
        ));
        return Ok(());
    }
    trace_assignment(cx, assignment, &text).await;
    let name = expand::step(cx, |cx| variables::follow(cx, &assignment.name)).await?.0;
    match variables::writable(cx, &name) {
        Err(Unwind::Abort) if !cx.option(Options::POSIX) => return Ok(()),
        writable => writable?,
    };
    if assignment.append {
        text.splice(0..0, cx.state.variables.text(&name).unwrap_or_default().iter().copied());
    }
    variables::note_change(cx, &name);
    let depth = cx.state.variables.depth();
    let mut variable = Variable::new(Value::Scalar(text), Attributes::EXPORTED);
    variable.temporary = true;
    cx.state.variables.bind(&name, depth, variable);
    Ok(())
}

/// Whether expanding `part` is written to change a variable.
fn may_assign(part: &Part) -> bool {
    let has_operator =
        |word: &Word| word.source.contains(&b'=') || word.source.windows(2).any(|pair| pair == b"++" || pair == b"--");
    match &part.kind {
        PartKind::Arithmetic(arithmetic) => has_operator(&arithmetic.word),
        PartKind::Parameter(parameter) => {
            matches!(parameter.operation, Operation::Test { test: crate::syntax::ast::Test::Assign, .. })
                || parameter.words().any(has_operator)
        }
        _ => false,
    }
}
