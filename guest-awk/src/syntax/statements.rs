//! Parses statements.
use super::lexer::Token;
use super::tree::{Action, Expression, Place, Redirection, Statement};
use super::{Parsed, Parser};

fn ends_statement(token: &Token) -> bool {
    matches!(token, Token::End | Token::Symbol(";" | "\n" | "}"))
}

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Statement> {
        self.expect("{")?;
        let block = self.statements()?;
        self.expect("}").map(|()| block)
    }

    /// Statements up to the end of a block or of a case.
    fn statements(&mut self) -> Parsed<Statement> {
        let (line, mut statements) = (self.lexeme(0).line, Vec::new());
        self.skip_terminators();
        while !matches!(self.symbol(0), "}" | "case" | "default") {
            statements.push(self.statement()?);
            self.skip_terminators();
        }
        Ok(if statements.len() == 1 {
            statements.remove(0)
        } else {
            Statement { line, action: Action::Block(statements) }
        })
    }

    pub(super) fn end_statement(&mut self) -> Parsed<()> {
        if !ends_statement(self.peek()) {
            return Err(self.unexpected());
        }
        self.accept(";");
        Ok(())
    }

    fn statement(&mut self) -> Parsed<Statement> {
        self.accept("\n");
        self.deepen()?;
        let (line, keyword) = (self.lexeme(0).line, self.symbol(0));
        let action = match keyword {
            "{" => return self.block().inspect(|_| self.height -= 1),
            _ if self.accept(";") => Action::Block(Vec::new()),
            _ if self.accept("if") => self.conditional()?,
            _ if self.accept("while") => Action::Loop {
                condition: self.parenthesised()?,
                tests_first: true,
                body: self.loop_body()?,
                advance: None,
            },
            _ if self.accept("do") => {
                let body = self.loop_body()?;
                self.skip_terminators();
                self.expect("while")?;
                let condition = self.parenthesised()?;
                self.accept(";");
                Action::Loop { condition, tests_first: false, body, advance: None }
            }
            _ if self.accept("for") => self.for_loop(line)?,
            _ if self.accept("switch") => self.switch()?,
            _ => {
                let action = self.simple_statement()?;
                self.end_statement().map(|()| action)?
            }
        };
        self.height -= 1;
        Ok(Statement { line, action })
    }

    fn parenthesised(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")").map(|()| expression)
    }

    fn conditional(&mut self) -> Parsed<Action> {
        let (condition, consequence) = (self.parenthesised()?, self.statement()?);
        self.accept("\n");
        let alternative = if self.accept("else") { Some(self.statement()?.into()) } else { None };
        Ok(Action::If(condition, consequence.into(), alternative))
    }

    fn loop_body(&mut self) -> Parsed<Box<Statement>> {
        self.loop_depth += 1;
        self.statement().map(Box::new).inspect(|_| self.loop_depth -= 1)
    }

    /// An optional expression, and the symbol after it.
    fn loop_clause(&mut self, closer: &str) -> Parsed<Option<Expression>> {
        self.accept("\n");
        let clause = if self.symbol(0) == closer { None } else { Some(self.expression()?) };
        self.expect(closer).map(|()| clause)
    }

    fn for_loop(&mut self, line: u32) -> Parsed<Action> {
        self.expect("(")?;
        if self.symbol(1) == "in" && matches!(self.symbol(3), ")" | "[") {
            let variable = self.variable()?;
            self.expect("in")?;
            let array = self.array()?;
            self.expect(")")?;
            return Ok(Action::ForIn { variable, array, body: self.loop_body()? });
        }
        let start = self.loop_clause(";")?.map(Action::Evaluate);
        let condition = self.loop_clause(";")?.unwrap_or(Expression::number(1.0));
        let repeat =
            Action::Loop { condition, tests_first: true, advance: self.loop_clause(")")?, body: self.loop_body()? };
        Ok(Action::Block(start.into_iter().chain([repeat]).map(|action| Statement { line, action }).collect()))
    }

    fn switch(&mut self) -> Parsed<Action> {
        let (subject, mut cases) = (self.parenthesised()?, Vec::new());
        self.accept("\n");
        self.expect("{")?;
        self.switch_depth += 1;
        while !self.accept("}") {
            let label =
                if self.accept("case") { Some(self.expression()?) } else { self.expect("default").map(|()| None)? };
            self.expect(":")?;
            cases.push((label, self.statements()?));
        }
        self.switch_depth -= 1;
        Ok(Action::Switch(subject, cases))
    }

    fn optional_expression(&mut self) -> Parsed<Option<Expression>> {
        if ends_statement(self.peek()) { Ok(None) } else { self.expression().map(Some) }
    }

    fn simple_statement(&mut self) -> Parsed<Action> {
        Ok(match self.symbol(0) {
            "break" if self.loop_depth + self.switch_depth == 0 => {
                return Err(self.error("`break' is not allowed outside a loop or switch"));
            }
            "continue" if self.loop_depth == 0 => return Err(self.error("`continue' is not allowed outside a loop")),
            "return" if self.function.is_none() => return Err(self.error("`return' used outside function context")),
            keyword @ ("next" | "nextfile") if self.in_begin_or_end => {
                return Err(self.error(&format!("`{keyword}' used in BEGIN or END action")));
            }
            _ if self.accept("break") => Action::Break,
            _ if self.accept("continue") => Action::Continue,
            _ if self.accept("next") => Action::Next,
            _ if self.accept("nextfile") => Action::NextFile,
            _ if self.accept("exit") => Action::Exit(self.optional_expression()?),
            _ if self.accept("return") => Action::Return(self.optional_expression()?),
            _ if self.accept("print") => self.print(false)?,
            _ if self.accept("printf") => self.print(true)?,
            _ if self.accept("delete") => {
                let is_parenthesised = self.accept("(");
                let place = self.subscripted()?;
                if is_parenthesised {
                    self.expect(")")?;
                }
                if !matches!(place, Place::Element(..)) {
                    self.note_array(&place);
                }
                Action::Delete(place)
            }
            _ => Action::Evaluate(self.expression()?),
        })
    }

    fn ends_arguments(&self, distance: usize) -> bool {
        ends_statement(&self.lexeme(distance).token) || matches!(self.symbol(distance), ">" | ">>" | "|" | "|&")
    }

    /// Whether the `(` ahead encloses all the arguments, rather than just starting the first.
    fn arguments_are_enclosed(&self) -> bool {
        let mut depth = 0;
        let closer = (0..self.lexemes.len() - self.position).find(|distance| {
            depth += i32::from(self.symbol(*distance) == "(") - i32::from(self.symbol(*distance) == ")");
            depth == 0
        });
        closer.is_some_and(|closer| closer > 1 && self.ends_arguments(closer + 1))
    }

    fn print(&mut self, is_formatted: bool) -> Parsed<Action> {
        self.in_print = true;
        let arguments = match () {
            () if self.ends_arguments(0) && !is_formatted => vec![Expression::record()],
            () if self.arguments_are_enclosed() => self.enclosed_list("(", ")")?,
            () => self.list()?,
        };
        let kinds = [
            (">", Redirection::File),
            (">>", Redirection::Append),
            ("|", Redirection::Pipe),
            ("|&", Redirection::Coprocess),
        ];
        let redirection = match kinds.into_iter().find(|(symbol, _)| self.accept(symbol)) {
            Some((_, kind)) => Some((kind, self.concatenation()?)),
            None => None,
        };
        self.in_print = false;
        Ok(Action::Print { is_formatted, arguments, redirection })
    }
}
