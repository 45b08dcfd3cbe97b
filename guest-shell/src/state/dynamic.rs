//! Variables whose values are worked out at each use.

use std::rc::Rc;

use super::{Associative, Attributes, Key, Options, Positional, Shopts, Value};
use crate::interpreter::{Flow, Interpreter, decimal, parse_integer};
use crate::syntax::ast::CommandKind;
use crate::syntax::printer;

const NANOSECONDS: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamic {
    LastArgument,
    Aliases,
    ArgumentCounts,
    Arguments,
    Remembered,
    ScriptName,
    Command,
    CallLines,
    Sources,
    Subshell,
    Shopts,
    Pid,
    DirectoryStack,
    EpochRealTime,
    EpochSeconds,
    FunctionNames,
    HistoryNumber,
    Line,
    PipeStatus,
    ParentPid,
    Random,
    Seconds,
    Options,
    SecureRandom,
}

impl Dynamic {
    pub(super) const ALL: [(&'static str, Self, Attributes); 24] = [
        ("_", Self::LastArgument, Attributes::empty()),
        ("BASH_ALIASES", Self::Aliases, Attributes::ASSOCIATIVE),
        ("BASH_ARGC", Self::ArgumentCounts, Attributes::INDEXED),
        ("BASH_ARGV", Self::Arguments, Attributes::INDEXED),
        ("BASH_ARGV0", Self::ScriptName, Attributes::empty()),
        ("BASH_CMDS", Self::Remembered, Attributes::ASSOCIATIVE),
        ("BASH_COMMAND", Self::Command, Attributes::empty()),
        ("BASH_LINENO", Self::CallLines, Attributes::INDEXED),
        ("BASH_SOURCE", Self::Sources, Attributes::INDEXED),
        ("BASH_SUBSHELL", Self::Subshell, Attributes::empty()),
        ("BASHOPTS", Self::Shopts, Attributes::READONLY),
        ("BASHPID", Self::Pid, Attributes::INTEGER),
        ("DIRSTACK", Self::DirectoryStack, Attributes::INDEXED),
        ("EPOCHREALTIME", Self::EpochRealTime, Attributes::empty()),
        ("EPOCHSECONDS", Self::EpochSeconds, Attributes::empty()),
        ("FUNCNAME", Self::FunctionNames, Attributes::INDEXED),
        ("HISTCMD", Self::HistoryNumber, Attributes::INTEGER),
        ("LINENO", Self::Line, Attributes::empty()),
        ("PIPESTATUS", Self::PipeStatus, Attributes::INDEXED),
        ("PPID", Self::ParentPid, Attributes::INTEGER.union(Attributes::READONLY)),
        ("RANDOM", Self::Random, Attributes::INTEGER),
        ("SECONDS", Self::Seconds, Attributes::INTEGER),
        ("SHELLOPTS", Self::Options, Attributes::READONLY),
        ("SRANDOM", Self::SecureRandom, Attributes::INTEGER),
    ];

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().find(|(own, ..)| own.as_bytes() == name).map(|&(_, dynamic, _)| dynamic)
    }
}

impl Interpreter {
    pub(super) fn dynamic_value(&mut self, dynamic: Dynamic) -> Value {
        let context = &self.context;
        let main = (context.input_letter.is_none()).then_some(());
        Value::Scalar(match dynamic {
            Dynamic::LastArgument => context.last_argument.clone(),
            Dynamic::ScriptName => context.script_name.to_vec(),
            Dynamic::Command => context.command.as_deref().map_or_else(Vec::new, |command| {
                let mut text = printer::heading(command);
                text.extend(matches!(command.kind, CommandKind::Case { .. }).then_some(b' '));
                text
            }),
            Dynamic::Subshell => decimal(context.subshell_origin.wrapping_add(context.subshell_depth.into())),
            Dynamic::Pid => decimal(self.process.pid()),
            Dynamic::ParentPid => decimal(context.parent_pid),
            Dynamic::HistoryNumber => decimal(0),
            Dynamic::Line => decimal(context.line),
            Dynamic::Random => decimal(self.next_random()),
            Dynamic::SecureRandom => decimal(self.process.random() as u32),
            Dynamic::Seconds => decimal(self.epoch_seconds().wrapping_sub(self.state.seconds_origin.unwrap_or(0))),
            Dynamic::EpochSeconds => decimal(self.epoch_seconds()),
            Dynamic::EpochRealTime => {
                let now = self.process.now();
                format!("{}.{:06}", now / NANOSECONDS, now % NANOSECONDS / 1000).into()
            }
            Dynamic::Options => self.option_list(true),
            Dynamic::Shopts => self.option_list(false),
            Dynamic::PipeStatus => return Value::list(context.pipe_status.iter().map(|&status| decimal(status))),
            Dynamic::DirectoryStack => return Value::list(self.directories()),
            Dynamic::FunctionNames if self.state.variables.function_depth() == 0 => return Value::Unset,
            Dynamic::FunctionNames => {
                return Value::list(
                    self.frames().map(|frame| frame.name.to_vec()).chain(main.map(|()| b"main".to_vec())),
                );
            }
            Dynamic::CallLines => {
                return Value::list(self.frames().map(|frame| frame.call_line).chain(main.map(|()| 0)).map(decimal));
            }
            Dynamic::Sources => {
                return Value::list(
                    self.frames()
                        .map(|frame| &frame.source)
                        .chain(main.map(|()| &context.script_name))
                        .map(|name| name.to_vec()),
                );
            }
            Dynamic::ArgumentCounts => {
                return Value::list(self.argument_stack().map(|arguments| decimal(arguments.len())));
            }
            Dynamic::Arguments => {
                return Value::list(self.argument_stack().flat_map(|arguments| arguments.iter().rev().cloned()));
            }
            Dynamic::Remembered => {
                let mut paths = Associative::default();
                context.hashed.iter().for_each(|(name, (path, _))| paths.entry(name).clone_from(path));
                return Value::Associative(Box::new(paths));
            }
            Dynamic::Aliases => {
                let mut aliases = Associative::default();
                self.state.aliases.iter().for_each(|(name, text)| aliases.entry(name).clone_from(text));
                return Value::Associative(Box::new(aliases));
            }
        })
    }

    /// Without `extdebug` calls are not recorded, and only code outside functions sees the script's arguments.
    fn argument_stack(&self) -> impl Iterator<Item = &Positional> {
        let shows_script = self.shopt(Shopts::EXTDEBUG) || self.state.variables.function_depth() == 0;
        self.frames()
            .filter_map(|frame| frame.arguments.as_ref())
            .chain(shows_script.then_some(&self.context.script_arguments))
    }

    pub(super) fn assign_dynamic(&mut self, dynamic: Dynamic, text: &[u8]) -> Flow<()> {
        match dynamic {
            Dynamic::Random => self.context.random = Some((self.evaluate(text)? as u32, 0)),
            Dynamic::Seconds => {
                self.state.seconds_origin = Some(self.epoch_seconds().wrapping_sub(parse_integer(text).unwrap_or(0)))
            }
            Dynamic::ScriptName => self.context.script_name = text.into(),
            Dynamic::Subshell => {
                self.context.subshell_origin =
                    parse_integer(text).unwrap_or(0).wrapping_sub(self.context.subshell_depth.into())
            }
            _ => {}
        }
        Ok(())
    }

    #[cold]
    pub(super) fn assign_dynamic_element(&mut self, dynamic: Dynamic, key: Key, text: &[u8], append: bool) -> Flow<()> {
        let old = self.dynamic_value(dynamic);
        let Some(key) = old.absolute(key) else { return self.fail("bad array subscript") };
        let text = [old.element(&key).filter(|_| append).unwrap_or_default(), text].concat();
        self.check_size(text.len())?;
        match (dynamic, key) {
            (Dynamic::Aliases, key) => self.define_alias(&key.text(), &text)?,
            (Dynamic::Remembered, key) => drop(Rc::make_mut(&mut self.context.hashed).insert(key.text(), (text, 0))),
            (Dynamic::DirectoryStack, Key::Index(index @ 1..)) => {
                let stack = Rc::make_mut(&mut self.state.directory_stack);
                if let Some(saved) = usize::try_from(index - 1).ok().and_then(|index| stack.get_mut(index)) {
                    *saved = text;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The options that are on: those of `set`, or else those of `shopt`.
    pub fn option_list(&self, of_set: bool) -> Vec<u8> {
        match of_set {
            true => joined(Options::named().filter(|(_, option)| self.option(*option))),
            false => joined(Shopts::named().filter(|(_, option)| self.shopt(*option))),
        }
    }

    pub fn epoch_seconds(&self) -> i64 {
        (self.process.now() / NANOSECONDS) as i64
    }

    /// The Park-Miller generator, folded to 15 bits as in bash, so that a seeded script gives the same numbers.
    fn next_random(&mut self) -> u32 {
        let (mut seed, last) = self.context.random.unwrap_or_else(|| (self.process.random() as u32, 0));
        loop {
            seed = (u64::from(if seed == 0 { 123_459_876 } else { seed }) * 16_807 % 0x7FFF_FFFF) as u32;
            let value = ((seed >> 16) ^ (seed & 0xFFFF)) & 0x7FFF;
            if value != last {
                self.context.random = Some((seed, value));
                return value;
            }
        }
    }
}

fn joined<T>(options: impl Iterator<Item = (String, T)>) -> Vec<u8> {
    options.map(|(name, _)| name).collect::<Vec<_>>().join(":").into()
}
