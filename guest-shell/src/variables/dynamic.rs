//! Works out the values of the [`Dynamic`] variables, and what assigning to one means.

use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Associative, Dynamic, Input, Key, Options, Positional, Random, Shopts, Value};
use crate::syntax::ast::CommandKind;
use crate::syntax::printer;
use crate::text::{decimal, parse_integer};
use crate::{builtins, expand};

const NANOSECONDS: i128 = 1_000_000_000;

pub(super) fn dynamic_value(cx: &mut Context, dynamic: Dynamic) -> Value {
    let main = (cx.run.invocation.input == Input::File).then_some(());
    Value::Scalar(match dynamic {
        Dynamic::LastArgument => cx.run.last.argument.clone(),
        Dynamic::ScriptName => cx.run.invocation.name.to_vec(),
        Dynamic::Command => cx.run.last.started.as_deref().map_or_else(Vec::new, |command| {
            let mut text = printer::heading(command);
            text.extend(matches!(command.kind, CommandKind::Case { .. }).then_some(b' '));
            text
        }),
        Dynamic::Subshell => decimal(cx.run.level.shown()),
        Dynamic::Pid => decimal(cx.process.pid()),
        Dynamic::ParentPid => decimal(cx.run.invocation.parent_pid),
        Dynamic::HistoryNumber => decimal(0),
        Dynamic::Line => decimal(cx.io.location.line),
        Dynamic::Random => decimal(cx.run.random.draw(&cx.process)),
        Dynamic::SecureRandom => decimal(cx.process.random() as u32),
        Dynamic::Seconds => decimal(epoch_seconds(cx).wrapping_sub(cx.state.seconds_origin.unwrap_or(0))),
        Dynamic::EpochSeconds => decimal(epoch_seconds(cx)),
        Dynamic::EpochRealTime => {
            let now = cx.process.now();
            format!("{}.{:06}", now / NANOSECONDS, now % NANOSECONDS / 1000).into()
        }
        Dynamic::Options => option_list(cx, true),
        Dynamic::Shopts => option_list(cx, false),
        Dynamic::PipeStatus => return Value::list(cx.run.last.pipe_status.iter().map(|&status| decimal(status))),
        Dynamic::DirectoryStack => return Value::list(cx.state.directories.all()),
        Dynamic::FunctionNames if cx.state.variables.function_depth() == 0 => return Value::Unset,
        Dynamic::FunctionNames => {
            return Value::list(
                cx.run.calls.frames().map(|frame| frame.name.to_vec()).chain(main.map(|()| b"main".to_vec())),
            );
        }
        Dynamic::CallLines => {
            return Value::list(
                cx.run.calls.frames().map(|frame| frame.call_line).chain(main.map(|()| 0)).map(decimal),
            );
        }
        Dynamic::Sources => {
            return Value::list(
                cx.run
                    .calls
                    .frames()
                    .map(|frame| &frame.source)
                    .chain(main.map(|()| &cx.run.invocation.name))
                    .map(|name| name.to_vec()),
            );
        }
        Dynamic::ArgumentCounts => {
            return Value::list(argument_stack(cx).map(|arguments| decimal(arguments.len())));
        }
        Dynamic::Arguments => {
            return Value::list(argument_stack(cx).flat_map(|arguments| arguments.iter().rev().cloned()));
        }
        Dynamic::Remembered => {
            let mut paths = Associative::default();
            cx.run.programs.iter().for_each(|(name, path, _)| path.clone_into(paths.entry(name)));
            return Value::Associative(Box::new(paths));
        }
        Dynamic::Aliases => {
            let mut aliases = Associative::default();
            cx.state.aliases.iter().for_each(|(name, text)| aliases.entry(name).clone_from(text));
            return Value::Associative(Box::new(aliases));
        }
    })
}

/// Without `extdebug` calls are not recorded, and only code outside functions sees the script's arguments.
fn argument_stack(cx: &Context) -> impl Iterator<Item = &Positional> {
    let shows_script = cx.shopt(Shopts::EXTDEBUG) || cx.state.variables.function_depth() == 0;
    cx.run
        .calls
        .frames()
        .filter_map(|frame| frame.arguments.as_ref())
        .chain(shows_script.then_some(&cx.run.invocation.arguments))
}

pub(super) fn assign_dynamic(cx: &mut Context, dynamic: Dynamic, text: &[u8]) -> Flow<()> {
    match dynamic {
        Dynamic::Random => cx.run.random = Random::seeded(expand::evaluate(cx, text)? as u32),
        Dynamic::Seconds => {
            cx.state.seconds_origin = Some(epoch_seconds(cx).wrapping_sub(parse_integer(text).unwrap_or(0)))
        }
        Dynamic::ScriptName => cx.run.invocation.name = text.into(),
        Dynamic::Subshell => cx.run.level.show_as(parse_integer(text).unwrap_or(0)),
        _ => {}
    }
    Ok(())
}

#[cold]
pub(super) fn assign_dynamic_element(
    cx: &mut Context,
    dynamic: Dynamic,
    key: Key,
    text: &[u8],
    append: bool,
) -> Flow<()> {
    let old = dynamic_value(cx, dynamic);
    let Some(key) = old.absolute(key) else { return cx.io.fail("bad array subscript") };
    let text = [old.element(&key).filter(|_| append).unwrap_or_default(), text].concat();
    cx.check_size(text.len())?;
    match (dynamic, key) {
        (Dynamic::Aliases, key) => builtins::define_alias(&mut cx.io, &mut cx.state.aliases, &key.text(), &text)?,
        (Dynamic::Remembered, key) => cx.run.programs.set(&key.text(), text),
        (Dynamic::DirectoryStack, Key::Index(index @ 1..)) => {
            cx.state.directories.replace(index.try_into().unwrap_or(usize::MAX), text)
        }
        _ => {}
    }
    Ok(())
}

/// The options that are on: those of `set`, or else those of `shopt`.
pub fn option_list(cx: &Context, of_set: bool) -> Vec<u8> {
    match of_set {
        true => joined(Options::named().filter(|(_, option)| cx.option(*option))),
        false => joined(Shopts::named().filter(|(_, option)| cx.shopt(*option))),
    }
}

pub fn epoch_seconds(cx: &Context) -> i64 {
    (cx.process.now() / NANOSECONDS) as i64
}

fn joined<T>(options: impl Iterator<Item = (String, T)>) -> Vec<u8> {
    options.map(|(name, _)| name).collect::<Vec<_>>().join(":").into()
}
