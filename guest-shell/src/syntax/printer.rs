//! Turns a tree back into text, laid out as `declare -f` does.

use std::rc::Rc;

use super::ast::*;

/// A longer `if` keeps its `elif`s, or it would nest too deeply to be read back.
const MAX_NESTED_BRANCHES: usize = 24;

/// A function's definition, without a final line end.
pub fn function(name: &[u8], body: &Command) -> Vec<u8> {
    print(|printer| printer.function(name, body))
}

/// [`function`], and the offset in it of each command, with the line that the command came from.
pub fn function_with_lines(name: &[u8], body: &Command) -> (Vec<u8>, Vec<(u32, u32)>) {
    let mut printer = Printer { lines: Some(vec![(0, body.line)]), ..Printer::default() };
    printer.function(name, body);
    printer.flush_documents();
    (printer.out, printer.lines.unwrap_or_default())
}

pub fn command(command: &Command) -> Vec<u8> {
    print(|printer| printer.command(command))
}

/// Like [`command`], but only the first line of a `for`, a `select` or a `case`.
pub fn heading(command: &Command) -> Vec<u8> {
    print(|printer| match &command.kind {
        CommandKind::For(word_loop) => _ = printer.text("for ").loop_heading(word_loop),
        CommandKind::Select(word_loop) => _ = printer.text("select ").loop_heading(word_loop),
        CommandKind::Case { subject, .. } => _ = printer.text("case ").text(&subject.source).text(" in"),
        _ => printer.command(command),
    })
}

/// Without its `&`.
pub fn and_or(and_or: &AndOr) -> Vec<u8> {
    print(|printer| printer.and_or(and_or))
}

fn print(write: impl FnOnce(&mut Printer)) -> Vec<u8> {
    let mut printer = Printer::default();
    write(&mut printer);
    printer.flush_documents();
    printer.out
}

#[derive(Default)]
struct Printer {
    out: Vec<u8>,
    lines: Option<Vec<(u32, u32)>>,
    indentation: usize,
    /// Here-documents whose bodies belong after the current line.
    documents: Vec<Rc<HereDocument>>,
    /// A body was printed, so bash leaves out the next semicolon between commands unless a redirection comes first.
    interrupted: bool,
    /// Only inside a function does each command of a list get a line.
    in_function: bool,
}

impl Printer {
    fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    fn joined<'a>(&mut self, texts: impl IntoIterator<Item = &'a [u8]>, separator: &str) -> &mut Self {
        self.text(texts.into_iter().collect::<Vec<_>>().join(separator.as_bytes()))
    }

    fn new_line(&mut self) -> &mut Self {
        self.flush_documents();
        self.out.push(b'\n');
        self.text("    ".repeat(self.indentation))
    }

    fn flush_documents(&mut self) -> bool {
        let documents = std::mem::take(&mut self.documents);
        self.out.extend((!documents.is_empty()).then_some(b'\n'));
        for document in &documents {
            self.text(document.body.get().map_or(&[][..], |body| &body.source)).text(&document.delimiter).text("\n");
        }
        self.interrupted |= !documents.is_empty();
        !documents.is_empty()
    }

    fn semicolon(&mut self) -> &mut Self {
        if !self.flush_documents() && !self.out.ends_with(b" &") {
            self.text(";");
        }
        self
    }

    fn function(&mut self, name: &[u8], body: &Command) {
        self.in_function = true;
        self.text(name).text(" () ").new_line();
        if matches!(body.kind, CommandKind::Group(_)) {
            return self.command(body);
        }
        self.text("{ ").indented(|printer| printer.command(body)).new_line().text("}");
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) -> &mut Self {
        self.indentation += 1;
        write(self.new_line());
        self.indentation -= 1;
        self
    }

    fn block(&mut self, list: &List) -> &mut Self {
        self.indented(|printer| _ = printer.list(list)).semicolon().new_line()
    }

    fn list(&mut self, list: &List) -> &mut Self {
        for (index, item) in list.0.iter().enumerate() {
            self.and_or(item);
            // Only the body of a list's first, lone command is printed late enough to cost the next one its semicolon.
            let is_joined = index > 0 || !item.rest.is_empty() || item.first.commands.len() > 1;
            match (item.background, index + 1 < list.0.len()) {
                (false, true) if self.interrupted || is_joined && !self.documents.is_empty() => {
                    self.flush_documents();
                    self.interrupted = false;
                    self.new_line()
                }
                (false, true) if !self.in_function => self.semicolon().text(" "),
                (true, true) => self.text(" & "),
                (true, false) => self.text(" &"),
                (false, true) => self.semicolon().new_line(),
                (false, false) => self,
            };
        }
        self
    }

    fn and_or(&mut self, and_or: &AndOr) {
        self.pipeline(&and_or.first);
        for (connector, pipeline) in &and_or.rest {
            self.text(if *connector == Connector::And { " && " } else { " || " });
            let interrupted = self.flush_documents();
            self.text(if interrupted { " " } else { "" }).pipeline(pipeline);
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.text(pipeline.timed.map_or("", |format| if format == TimeFormat::Posix { "time -p " } else { "time " }));
        self.text(if pipeline.negated { "! " } else { "" });
        for (index, command) in pipeline.commands.iter().enumerate() {
            if index > 0 {
                let interrupted = self.text(" |").flush_documents();

                self.text(if interrupted { "  " } else { " " });
            }
            self.command(command);
        }
    }

    fn command(&mut self, command: &Command) {
        let start = self.out.len();
        if let Some(lines) = &mut self.lines {
            lines.push((start as u32, command.line));
        }
        self.command_kind(&command.kind);
        for redirection in &command.redirections {
            self.interrupted = false;
            self.text(if self.out.len() > start { " " } else { "" }).redirection(redirection);
        }
    }

    fn command_kind(&mut self, kind: &CommandKind) -> &mut Self {
        match kind {
            CommandKind::Simple(simple) => {
                let assignments = simple.assignments.iter().map(|assignment| &*assignment.source);
                self.joined(assignments.chain(simple.arguments.iter().map(Argument::source)), " ")
            }
            CommandKind::Group(list) if !self.in_function => self.text("{ ").list(list).semicolon().text(" }"),
            CommandKind::Group(list) => self.text("{ ").indented(|printer| _ = printer.list(list)).new_line().text("}"),
            CommandKind::Subshell(list) => {
                self.text("( ").list(list).flush_documents();
                self.text(" )")
            }
            CommandKind::If { branches, otherwise } => self.if_command(branches, otherwise.as_ref()),
            CommandKind::While { until, condition, body } => {
                self.text(if *until { "until " } else { "while " }).list(condition).semicolon();
                self.text(" do").block(body).text("done")
            }
            CommandKind::For(word_loop) => self.text("for ").word_loop(word_loop),
            CommandKind::Select(word_loop) => self.text("select ").word_loop(word_loop),
            CommandKind::ArithmeticFor { clauses, body } => {
                let texts = clauses.iter().map(|clause| &*clause.word.source);
                self.text("for ((").joined(texts.map(|text| if text.is_empty() { b"1" } else { text }), "; ");
                self.text("))").new_line().text("do").block(body).text("done")
            }
            CommandKind::Case { subject, arms } => {
                self.text("case ").text(&subject.source).text(" in ");
                for arm in arms {
                    self.indented(|printer| printer.case_arm(arm));
                }
                self.new_line().text("esac")
            }
            CommandKind::Arithmetic(expression) => self.text("((").text(&expression.word.source).text("))"),
            CommandKind::Conditional(condition) => self.text("[[ ").condition(condition).text(" ]]"),
            CommandKind::Function { name, body } => {
                self.text("function ").function(&name.source, body);
                self.interrupted = false;
                self
            }
            CommandKind::Coprocess { name, body } => {
                self.text("coproc ");
                if !matches!(body.kind, CommandKind::Simple(_)) {
                    self.text(name).text(" ");
                }
                self.command(body);
                self
            }
        }
    }

    /// bash prints each `elif` as an `if` inside an `else`.
    fn if_command(&mut self, branches: &[(List, List)], otherwise: Option<&List>) -> &mut Self {
        let nests = branches.len() <= MAX_NESTED_BRANCHES;
        for (index, (condition, body)) in branches.iter().enumerate() {
            if index > 0 && !nests {
                self.text("el");
            } else if index > 0 {
                self.indentation += 1;
                self.text("else").new_line();
            }
            self.text("if ").list(condition).semicolon().text(" then").block(body);
        }
        if let Some(body) = otherwise {
            self.text("else").block(body);
        }
        for _ in branches.iter().skip(1).filter(|_| nests) {
            self.indentation -= 1;
            self.text("fi;").new_line();
        }
        self.text("fi")
    }

    fn word_loop(&mut self, word_loop: &WordLoop) -> &mut Self {
        self.loop_heading(word_loop).text(";").new_line().text("do").block(&word_loop.body).text("done")
    }

    fn loop_heading(&mut self, word_loop: &WordLoop) -> &mut Self {
        self.text(&word_loop.variable).text(" in ");
        match &word_loop.words {
            Some(words) => self.joined(words.iter().map(|word| &*word.source), " "),
            None => self.text("\"$@\""),
        }
    }

    fn case_arm(&mut self, arm: &CaseArm) {
        self.joined(arm.patterns.iter().map(|word| &*word.source), " | ").text(")");
        if arm.body.0.is_empty() {
            self.text("\n")
        } else {
            self.indented(|printer| _ = printer.list(&arm.body))
        };
        self.new_line().text(match arm.ending {
            ArmEnding::Stop => ";;",
            ArmEnding::FallThrough => ";&",
            ArmEnding::KeepTesting => ";;&",
        });
    }

    fn condition(&mut self, condition: &Condition) -> &mut Self {
        match condition {
            Condition::Unary(letter, word) => self.text([b'-', *letter, b' ']).text(&word.source),
            Condition::Binary(left, comparison, right) => {
                self.joined([&left.source, comparison.spelling().as_bytes(), &right.source], " ")
            }
            Condition::Not(inner) => self.text("! ").condition(inner),
            Condition::Parenthesised(inner) => self.text("( ").condition(inner).text(" )"),
            Condition::All(operands) | Condition::Any(operands) => {
                let separator = if matches!(condition, Condition::All(_)) { " && " } else { " || " };
                for (index, operand) in operands.iter().enumerate() {
                    self.text(if index > 0 { separator } else { "" }).condition(operand);
                }
                self
            }
        }
    }

    fn redirection(&mut self, redirection: &Redirection) {
        let (default, copies) = match &redirection.action {
            RedirectAction::Word(operator, _) => (
                operator.default_descriptor(),
                matches!(operator, RedirectOperator::CopyInput | RedirectOperator::CopyOutput),
            ),
            RedirectAction::HereDocument(_) => (0, false),
        };
        let numbered = matches!(&redirection.action, RedirectAction::Word(_, word)
            if copies && word.source.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-'));
        match &redirection.descriptor {
            Descriptor::Variable(name) => self.text("{").text(name).text("}"),
            Descriptor::Number(number) if *number != default => self.text(number.to_string()),
            _ if numbered => self.text(default.to_string()),
            _ => self,
        };
        match &redirection.action {
            RedirectAction::Word(_, word) if copies && *word.source == *b"-" => _ = self.text(">&-"),
            RedirectAction::Word(operator, word) => {
                self.text(operator.spelling()).text(if copies { "" } else { " " }).text(&word.source);
            }
            RedirectAction::HereDocument(document) => {
                let quote = if document.quoted { "'" } else { "" };
                self.text(if document.strip_tabs { "<<-" } else { "<<" })
                    .text(quote)
                    .text(&document.delimiter)
                    .text(quote);
                self.documents.push(document.clone());
            }
        }
    }
}
