//! Simple commands and assignments.

use std::rc::Rc;

use super::redirect::Saved;
use crate::builtins;
use crate::expand::{Buffer, Mode};
use crate::interpreter::{Flow, Interpreter, Unwind, show};
use crate::quote;
use crate::state::{Attributes, Options, Value, Variable};
use crate::syntax::ast::{
    Argument, AssignedValue, Assignment, Command, CommandKind, Operation, Part, PartKind, SimpleCommand, Word,
};

use crate::syntax::Parser;
use crate::syntax::tokens::{is_assignable, is_name_byte};

impl Interpreter {
    pub(super) async fn run_simple(&mut self, command: &Rc<Command>, simple: &SimpleCommand, last: bool) -> Flow {
        if !self.announce(command).await? {
            return Ok(0);
        }
        let regrouped = if self.option(Options::KEYWORD) { self.with_keywords_first(simple) } else { None };
        let simple = match regrouped.as_ref().map(|command| &command.kind) {
            Some(CommandKind::Simple(regrouped)) => regrouped,
            _ => simple,
        };
        self.substitution_status = None;
        let args = if simple.arguments.is_empty() { Vec::new() } else { self.arguments(&simple.arguments).await? };
        if args.is_empty() {
            return self.run_assignments(command, simple).await;
        }
        self.has_own_assignments = !simple.assignments.is_empty();
        if simple.assignments.is_empty() && command.redirections.is_empty() {
            self.trace_words(&args).await;
            return self.run_words(args, last).await;
        }
        let mark = self.state.variables.enter(false);
        let outcome = Box::pin(self.run_in_setting(command, simple, args, last)).await;
        self.state.variables.leave(mark);
        outcome
    }

    /// Under `set -k` an assignment counts wherever it stands. Gives `None` if none stands among the arguments.
    #[cold]
    fn with_keywords_first(&self, simple: &SimpleCommand) -> Option<Rc<Command>> {
        let (late, words): (Vec<_>, Vec<_>) = simple
            .arguments
            .iter()
            .map(Argument::source)
            .partition(|word| memchr::memchr(b'=', word).is_some_and(|at| is_assignable(&word[..at])));
        if late.is_empty() {
            return None;
        }
        let early = simple.assignments.iter().map(|assignment| &*assignment.source);
        let text = early.chain(late).chain(words).collect::<Vec<_>>().join(&b' ');
        let mut parser = Parser::new(&text, self.context.line);
        parser.extglob = true;
        parser.next_command().ok()??.0.first()?.first.commands.first().cloned()
    }

    async fn arguments(&mut self, arguments: &[Argument]) -> Flow<Vec<Vec<u8>>> {
        let (mut out, mut arrays) = (Buffer::new(Mode::Fields), Vec::new());
        (out.fields, out.spare) = (std::mem::take(&mut self.spare_list), std::mem::take(&mut self.spare_texts));
        out.fields.reserve(arguments.len());
        out.text = out.spare.pop().unwrap_or_default();
        for argument in arguments {
            match argument {
                Argument::Word(word) if !word.has_braces && !word.runs_commands => {
                    self.push_word_now(word, &mut out)?
                }
                Argument::Word(word) => Box::pin(self.push_word(word, &mut out)).await?,
                Argument::Assignment(assignment) if !arrays.is_empty() => {
                    Box::pin(self.push_declared_after_arrays(assignment, &mut out, &mut arrays)).await?
                }
                Argument::Assignment(assignment) => self.push_declared(assignment, &mut out, &mut arrays).await?,
            }
        }
        (self.array_arguments, self.spare_texts) = (arrays, std::mem::take(&mut out.spare));
        self.recycle(std::mem::take(&mut out.text));
        self.finish_fields(&mut out).await
    }

    /// bash assigns an array as soon as it is expanded, so `local a=(x y) n=${#a[@]}` counts two. Here the builtin
    /// assigns it later, and a stand-in serves until then.
    async fn push_declared_after_arrays(
        &mut self,
        assignment: &Assignment,
        out: &mut Buffer,
        arrays: &mut builtins::ArrayArguments,
    ) -> Flow<()> {
        let mark = self.state.variables.enter(false);
        let mut outcome = arrays.iter().try_for_each(|(position, array)| {
            let mentions = |name: &&Vec<u8>| {
                assignment.source.split(|&byte| !is_name_byte(byte)).skip(1).any(|word| word == &name[..])
            };
            let Some(name) = out.fields.get(*position).filter(mentions) else { return Ok(()) };
            let old = self.lookup(name)?.filter(|_| array.append).unwrap_or_default();
            let mut stand_in = Variable::new(old.value.clone(), old.attributes & Attributes::ARRAY);
            stand_in.attributes.set(Attributes::ASSOCIATIVE, has_option(out, b'A') || self.is_associative(name));
            stand_in.attributes.set(Attributes::INTEGER, has_option(out, b'i'));
            self.state.variables.bind(name, self.state.variables.depth(), stand_in);
            self.assign_array(name, array.elements.iter().cloned(), array.append)
        });
        if outcome.is_ok() {
            outcome = self.push_declared(assignment, out, arrays).await;
        }
        self.state.variables.leave(mark);
        outcome
    }

    /// Adds `name=value` as one field. For an array, the field is only the name and the elements go to `arrays`.
    async fn push_declared(
        &mut self,
        assignment: &Assignment,
        out: &mut Buffer,
        arrays: &mut builtins::ArrayArguments,
    ) -> Flow<()> {
        out.push_plain(&assignment.name);
        if let Some(subscript) = &assignment.subscript {
            out.push_plain(&[b"[", &*subscript.word.source, b"]"].concat());
        }
        let operator: &[u8] = if assignment.append { b"+=" } else { b"=" };
        match &assignment.value {
            AssignedValue::Scalar(word) => {
                out.push_plain(operator);
                out.mode = Mode::String;
                if word.runs_commands {
                    self.parts(&word.parts, false, out).await?
                } else {
                    self.parts_now(&word.parts, false, out)?
                }
                out.mode = Mode::Fields;
            }
            AssignedValue::Array(elements) => {
                let asked = has_option(out, b'A');
                let elements =
                    Box::pin(self.elements(elements, asked || self.is_associative(&assignment.name))).await?;
                self.trace_array(&[&out.text, operator].concat(), &elements).await;
                arrays.push((out.fields.len(), builtins::ArrayArgument { append: assignment.append, elements }));
            }
        }
        out.end_field();
        Ok(())
    }

    /// A command with no name.
    async fn run_assignments(&mut self, command: &Command, simple: &SimpleCommand) -> Flow {
        for assignment in &simple.assignments {
            match &assignment.value {
                AssignedValue::Scalar(word)
                    if !word.runs_commands && assignment.subscript.is_none() && !self.option(Options::XTRACE) =>
                {
                    self.assign_word(assignment, word)?;
                }
                _ => Box::pin(self.run_assignment(assignment)).await?,
            }
        }
        self.context.last_argument.clear();
        if !command.redirections.is_empty() {
            let Some(saved) = Box::pin(self.redirect(&command.redirections)).await? else { return Ok(1) };
            self.restore_descriptors(saved);
        }
        Ok(self.substitution_status.unwrap_or(0))
    }

    fn assign_word(&mut self, assignment: &Assignment, word: &Word) -> Flow<()> {
        let (parts, append) = self.appended_parts(assignment, word);
        if let [Part { kind: PartKind::Literal(text), .. }] = parts {
            return self.assign(&assignment.name, text, append);
        }
        let text = self.expand_now(parts, Mode::String)?;
        self.assign(&assignment.name, &text, append)?;
        self.recycle(text);
        Ok(())
    }

    /// Reads `s="$s..."` as `s+="..."` where that is the same, so that building a string is not quadratic.
    fn appended_parts<'a>(&self, assignment: &Assignment, word: &'a Word) -> (&'a [Part], bool) {
        let is_plain = |variable: &Rc<Variable>| {
            matches!(variable.value, Value::Scalar(_))
                && variable.attributes.difference(Attributes::EXPORTED).is_empty()
        };
        match &*word.parts {
            [Part { kind: PartKind::Variable(first), .. }, rest @ ..]
                if !assignment.append
                    && assignment.subscript.is_none()
                    && *first == assignment.name
                    && !self.option(Options::XTRACE)
                    && self.state.variables.get(first).is_some_and(is_plain)
                    && !rest.iter().any(may_assign) =>
            {
                (rest, true)
            }
            parts => (parts, assignment.append),
        }
    }

    async fn run_assignment(&mut self, assignment: &Assignment) -> Flow<()> {
        let name = &assignment.name;
        match (&assignment.value, &assignment.subscript) {
            (AssignedValue::Scalar(word), subscript) => {
                let (parts, append) = self.appended_parts(assignment, word);
                let text = if word.runs_commands {
                    self.expand_awaiting(parts, Mode::String).await?
                } else {
                    self.expand_now(parts, Mode::String)?
                };
                self.trace_assignment(assignment, &text).await;
                let Some(subscript) = subscript else { return self.assign(name, &text, append) };
                if subscript.word.source.is_empty() {
                    return self.fail_gravely(format_args!("{}[]: bad array subscript", show(name)));
                }
                let key = match subscript.word.runs_commands {
                    true => self.with_substitutions(|shell| shell.key(name, subscript)).await?,
                    false => self.key(name, subscript)?,
                };
                self.assign_element(name, key, &text, append)
            }
            (AssignedValue::Array(elements), None) => {
                if self.option(Options::XTRACE) {
                    self.trace(&assignment.source).await;
                }
                let elements = self.elements(elements, self.is_associative(name)).await?;
                self.assign_array(name, elements, assignment.append)
            }
            (AssignedValue::Array(_), Some(subscript)) => self.fail_gravely(format_args!(
                "{}[{}]: cannot assign list to array member",
                show(name),
                show(&subscript.word.source)
            )),
        }
    }

    async fn trace_assignment(&mut self, assignment: &Assignment, text: &[u8]) {
        if self.option(Options::XTRACE) {
            let value = if let AssignedValue::Scalar(word) = &assignment.value { word.source.len() } else { 0 };
            let quoted = if text.is_empty() { Vec::new() } else { quote::if_needed(text) };
            self.trace(&[&assignment.source[..assignment.source.len().saturating_sub(value)], &quoted].concat()).await;
        }
    }

    /// Runs a command with its temporary assignments and its redirections.
    async fn run_in_setting(
        &mut self,
        command: &Command,
        simple: &SimpleCommand,
        args: Vec<Vec<u8>>,
        last: bool,
    ) -> Flow {
        let special = self.option(Options::POSIX) && builtins::is_special(&args[0]);
        for assignment in &simple.assignments {
            self.bind_temporarily(assignment).await?;
        }
        self.trace_words(&args).await;
        let redirected = if command.redirections.is_empty() {
            Ok(Saved::new())
        } else {
            self.redirect_simple(command, simple, &args[0]).await?
        };
        let saved = match redirected {
            Ok(saved) => saved,
            Err(status) => return if special { Err(Unwind::Exit(status)) } else { Ok(status) },
        };
        let keeps_redirections =
            args.iter().map(Vec::as_slice).filter(|arg| !matches!(*arg, b"command" | b"--")).eq([b"exec"]);
        let outcome = self.run_words(args, last).await;
        if !keeps_redirections {
            self.restore_descriptors(saved);
        }
        for name in simple.assignments.iter().map(|assignment| &assignment.name) {
            if special {
                self.state.variables.make_lasting(name);
            }
            if **name == *b"PATH" {
                self.note_change(name);
            }
        }
        outcome
    }

    /// The words of a redirection do not see the command's assignments. For a program bash expands them in the
    /// child, so neither their side effects nor their errors reach the shell. A failure gives the command's status.
    async fn redirect_simple(
        &mut self,
        command: &Command,
        simple: &SimpleCommand,
        name: &[u8],
    ) -> Flow<Result<Saved, u8>> {
        let in_child = self.find_builtin(name).is_none() && !self.state.functions.contains_key(name);
        let variables = &mut self.state.variables;
        let names = simple.assignments.iter().map(|assignment| &assignment.name);
        let hidden: Vec<_> = names.map(|name| (name, variables.set_aside(name, variables.depth() - 1))).collect();
        let before = in_child.then(|| variables.clone());
        let redirected = self.redirect(&command.redirections).await;
        before.into_iter().for_each(|before| self.state.variables.go_back_to(before));
        hidden.into_iter().for_each(|(name, variables)| self.state.variables.put_back(name, variables));
        match redirected {
            Err(Unwind::Exit(status)) if in_child => Ok(Err(status)),
            Err(_) if in_child => Ok(Err(1)),
            redirected => Ok(redirected?.ok_or(1)),
        }
    }

    async fn bind_temporarily(&mut self, assignment: &Assignment) -> Flow<()> {
        let mut text = match &assignment.value {
            AssignedValue::Scalar(word) => self.string(word).await?,
            AssignedValue::Array(_) => {
                assignment.source.splitn(2, |&byte| byte == b'=').last().unwrap_or_default().to_vec()
            }
        };
        if let Some(subscript) = &assignment.subscript {
            self.complain(format_args!(
                "`{}[{}]': not a valid identifier",
                show(&assignment.name),
                show(&subscript.word.source)
            ));
            return Ok(());
        }
        self.trace_assignment(assignment, &text).await;
        let name = self.follow(&assignment.name)?.0;
        match self.writable(&name) {
            Err(Unwind::Abort) if !self.option(Options::POSIX) => return Ok(()),
            writable => writable?,
        };
        if assignment.append {
            text.splice(0..0, self.state.variables.text(&name).unwrap_or_default().iter().copied());
        }
        self.note_change(&name);
        let depth = self.state.variables.depth();
        let mut variable = Variable::new(Value::Scalar(text), Attributes::EXPORTED);
        variable.temporary = true;
        self.state.variables.bind(&name, depth, variable);
        Ok(())
    }

    /// Runs a function, a builtin or a program. There is at least one argument.
    async fn run_words(&mut self, mut args: Vec<Vec<u8>>, last: bool) -> Flow {
        let shadowed = self.option(Options::POSIX) && builtins::is_special(&args[0]);
        let function = self.state.functions.get(&args[0][..]).filter(|_| !shadowed).cloned();
        if function.is_none()
            && let Some(builtin) = self.find_builtin(&args[0])
        {
            let outcome = self.run_builtin(builtin, &args).await;
            args.last_mut().into_iter().for_each(|last| std::mem::swap(last, &mut self.context.last_argument));
            self.recycle_list(args);
            return outcome;
        }
        let mut last_argument = self.spare_texts.pop().unwrap_or_default();
        last_argument.extend_from_slice(args.last().map_or(b"", Vec::as_slice));
        let outcome = match function {
            Some(function) => self.call_function(function, args).await,
            None => self.run_program(args, None, last).await,
        };
        std::mem::swap(&mut self.context.last_argument, &mut last_argument);
        self.recycle(last_argument);
        outcome
    }
}

/// Whether the arguments so far give a declaration this option.
fn has_option(out: &Buffer, letter: u8) -> bool {
    out.fields.iter().any(|option| option.starts_with(b"-") && option.contains(&letter))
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
