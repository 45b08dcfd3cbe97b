//! Visits every command in a tree, those inside words included.

use guest_kernel::protocol::check::Item;
use guest_text::glob::has_wildcards;

use super::paths::Access;
use super::{Checker, Known};
use crate::syntax::ast::*;

impl Checker<'_> {
    pub(super) fn list(&mut self, list: &List) {
        for and_or in &list.0 {
            let pipelines = [&and_or.first].into_iter().chain(and_or.rest.iter().map(|(_, pipeline)| pipeline));
            pipelines.flat_map(|pipeline| &pipeline.commands).for_each(|command| self.command(command));
        }
    }

    fn command(&mut self, command: &Command) {
        self.line = command.line;
        match &command.kind {
            CommandKind::Simple(simple) => self.simple(simple),
            CommandKind::Group(list) => self.list(list),
            CommandKind::Subshell(list) => self.list(list),
            CommandKind::If { branches, otherwise } => {
                branches
                    .iter()
                    .flat_map(|(condition, body)| [condition, body])
                    .chain(otherwise)
                    .for_each(|list| self.list(list));
            }
            CommandKind::While { condition, body, .. } => {
                [condition, body].into_iter().for_each(|list| self.list(list))
            }
            CommandKind::For(word_loop) | CommandKind::Select(word_loop) => {
                word_loop.words.iter().flatten().for_each(|word| self.word(word));
                self.list(&word_loop.body);
            }
            CommandKind::ArithmeticFor { clauses, body } => {
                clauses.iter().for_each(|clause| self.word(&clause.word));
                self.list(body);
            }
            CommandKind::Case { subject, arms } => {
                self.word(subject);
                for arm in arms {
                    arm.patterns.iter().for_each(|pattern| self.word(pattern));
                    self.list(&arm.body);
                }
            }
            CommandKind::Arithmetic(expression) => self.word(&expression.word),
            CommandKind::Conditional(condition) => self.condition(condition),
            CommandKind::Function { name, body } => {
                self.provide(&name.source);
                self.command(body);
            }
            CommandKind::Coprocess { body, .. } => self.command(body),
        }
        command.redirections.iter().for_each(|redirection| self.redirection(&redirection.action));
    }

    fn simple(&mut self, simple: &SimpleCommand) {
        simple.assignments.iter().for_each(|assignment| self.assignment(assignment));
        let words = simple.arguments.iter().map(|argument| match argument {
            Argument::Word(word) => {
                self.word(word);
                known(word)
            }
            Argument::Assignment(assignment) => {
                self.assignment(assignment);
                Some(assignment.source.to_vec())
            }
        });
        let words: Vec<_> = words.collect();
        self.invocation(&words);
    }

    fn assignment(&mut self, assignment: &Assignment) {
        self.may_define |= *assignment.name == *b"PATH";
        assignment.subscript.iter().for_each(|subscript| self.word(&subscript.word));
        match &assignment.value {
            AssignedValue::Scalar(word) => self.word(word),
            AssignedValue::Array(elements) => {
                elements
                    .iter()
                    .flat_map(|element| element.key.iter().chain([&element.value]))
                    .for_each(|word| self.word(word));
            }
        }
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Unary(_, word) => self.word(word),
            Condition::Binary(left, _, right) => [left, right].into_iter().for_each(|word| self.word(word)),
            Condition::Not(inner) | Condition::Parenthesised(inner) => self.condition(inner),
            Condition::All(operands) | Condition::Any(operands) => {
                operands.iter().for_each(|operand| self.condition(operand))
            }
        }
    }

    fn redirection(&mut self, action: &RedirectAction) {
        let (operator, word) = match action {
            RedirectAction::HereDocument(document) => {
                return document.body.get().into_iter().for_each(|body| self.word(body));
            }
            RedirectAction::Word(operator, word) => (operator, word),
        };
        self.word(word);
        let access = match operator {
            RedirectOperator::CopyInput | RedirectOperator::CopyOutput | RedirectOperator::HereString => return,
            RedirectOperator::Read => Access::Read,
            _ => Access::Write,
        };
        known(word).inspect(|path| self.path(path, access));
    }

    fn word(&mut self, word: &Word) {
        let line = self.line;
        for part in &word.parts {
            match &part.kind {
                PartKind::Command(list) | PartKind::Process { body: list, .. } => self.list(list),
                PartKind::Arithmetic(arithmetic) => self.word(&arithmetic.word),
                PartKind::Parameter(parameter) => parameter.words().for_each(|word| self.word(word)),
                PartKind::Invalid(message) => self.add(Item::Unknown(format!("an error if it is reached: {message}"))),
                _ => {}
            }
            self.line = line;
        }
    }
}

/// The `?` of an unquoted URL matches no file, so that counts as literal.
fn known(word: &Word) -> Known {
    let is_url = word.source.starts_with(b"http://") || word.source.starts_with(b"https://");
    let pieces = word.parts.iter().map(|part| match &part.kind {
        PartKind::Literal(text) if part.quoted || is_url || !has_wildcards(text, true) => Some(&**text),
        _ => None,
    });
    pieces.collect::<Option<Vec<_>>>().filter(|_| !word.has_braces).map(|pieces| pieces.concat())
}
