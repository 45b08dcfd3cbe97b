//! Parses terms: literals, paths, calls, constructors and the keyword forms.
use std::rc::Rc;

use super::ast::{Expression, Name, Tree};
use super::lexer::Token;
use super::parser::{Parser, constant};
use super::{CompileError, Compiled};
use crate::value::{Value, operators};

const RESERVED: [&str; 13] =
    ["def", "as", "then", "elif", "else", "end", "and", "or", "catch", "label", "import", "include", "module"];

fn identity() -> Tree {
    Rc::new(Expression::Identity)
}

impl Parser<'_> {
    /// `input | name(arguments)`, for a builtin that no definition can shadow.
    fn builtin(&self, input: Tree, name: &str, arguments: Vec<Tree>) -> Tree {
        let name = Name { text: format!("@{name}").into(), span: self.span() };
        Rc::new(Expression::Pipe(input, Rc::new(Expression::Call(name, arguments))))
    }

    pub fn postfix_term(&mut self) -> Compiled<Tree> {
        let height = self.height;
        self.deepen()?;
        let mut term = self.grammar.term(self)?;
        loop {
            let key = match self.peek() {
                Token::Field(name) => {
                    self.advance();
                    Some(constant(name))
                }
                Token::Symbol(".") if self.dot_starts_suffix() => {
                    self.advance();
                    if self.accept("[") { self.subscript()? } else { Some(self.string()?) }
                }
                _ if self.accept("[") => self.subscript()?,
                _ if self.accept("?") => {
                    self.deepen()?;
                    term = Rc::new(Expression::Try(term, None));
                    continue;
                }
                _ => break,
            };
            self.deepen()?;
            let (target, optional) = (term, self.accept("?"));
            term = Rc::new(match key {
                Some(key) => Expression::Index { target, key, optional },
                None => Expression::Iterate { target, optional },
            });
        }
        self.height = height;
        Ok(term)
    }

    fn dot_starts_suffix(&self) -> bool {
        matches!(self.peek_ahead(1), Token::Symbol("[") | Token::Text { is_first: true, .. } | Token::Format(_))
    }

    /// What follows `[`: a key, a slice, or nothing.
    fn subscript(&mut self) -> Compiled<Option<Tree>> {
        if self.accept("]") {
            return Ok(None);
        }
        let has_start = !self.at(":");
        let mut key = if has_start { self.pipeline()? } else { constant(Value::Null) };
        if self.accept(":") {
            let end = if has_start && self.at("]") { constant(Value::Null) } else { self.pipeline()? };
            key = Rc::new(Expression::Object(vec![(constant("start"), key), (constant("end"), end)]));
        }
        self.expect("]").map(|()| Some(key))
    }

    pub fn term(&mut self) -> Compiled<Tree> {
        let token = self.peek();
        match token {
            Token::Field(_) => return Ok(identity()),
            Token::Symbol(".") if self.dot_starts_suffix() => return Ok(identity()),
            Token::Text { is_first: true, .. } | Token::Format(_) => return self.string(),
            Token::Variable(name) => return Ok(self.variable_reference(name)),
            Token::Word(word) if !RESERVED.contains(&word) => return self.word(word),
            Token::Number(_) | Token::Symbol("." | ".." | "-" | "(" | "[" | "{") => self.advance(),
            _ => return Err(self.unexpected("")),
        }
        Ok(match token {
            Token::Number(number) => constant(number),
            Token::Symbol("..") => self.builtin(identity(), "recurse", Vec::new()),
            Token::Symbol("-") => {
                let operand = self.postfix_term()?;
                let folded = operand.constant().and_then(|value| operators::negate(&value).ok());
                folded.map_or_else(|| self.builtin(operand, "_negate", Vec::new()), constant)
            }
            Token::Symbol("(") => self.pipeline_until(")")?,
            Token::Symbol("[") if self.accept("]") => constant(Vec::new()),
            Token::Symbol("[") => Rc::new(Expression::Array(self.pipeline_until("]")?)),
            Token::Symbol("{") => self.object()?,
            _ => identity(),
        })
    }

    fn pipeline_until(&mut self, closer: &str) -> Compiled<Tree> {
        let tree = self.pipeline()?;
        self.expect(closer).map(|()| tree)
    }

    fn variable_reference(&mut self, name: &str) -> Tree {
        let name = self.take_name(name);
        if &*name.text != "__loc__" {
            return Rc::new(Expression::Variable(name));
        }
        let line = self.source[..name.span.start].matches('\n').count() + 1;
        constant(Value::object([("file", "<top-level>".into()), ("line", line.into())]))
    }

    fn word(&mut self, word: &str) -> Compiled<Tree> {
        let name = self.take_name(word);
        Ok(Rc::new(match word {
            "if" => return self.conditional(),
            "try" => {
                let body = self.postfix_term()?;
                Expression::Try(body, if self.accept("catch") { Some(self.postfix_term()?) } else { None })
            }
            "reduce" | "foreach" => self.fold(word == "foreach")?,
            "break" => Expression::Break(self.variable()?),
            _ if self.accept("(") => Expression::Call(name, self.separated(";", ")", Self::pipeline)?),
            "true" | "false" => Expression::Constant(Value::Bool(word == "true")),
            "null" => Expression::Constant(Value::Null),
            _ => Expression::Call(name, Vec::new()),
        }))
    }

    fn conditional(&mut self) -> Compiled<Tree> {
        self.deepen()?;
        let (condition, consequence) = (self.pipeline_until("then")?, self.pipeline()?);
        let alternative = match () {
            () if self.accept("elif") => self.conditional()?,
            () if self.accept("else") => self.pipeline_until("end")?,
            () => self.expect("end").map(|()| identity())?,
        };
        Ok(Rc::new(Expression::If(condition, consequence, alternative)))
    }

    fn fold(&mut self, is_foreach: bool) -> Compiled<Expression> {
        let source = self.operators(0)?;
        self.expect("as")?;
        let patterns = self.separated("?//", "(", Self::pattern)?;
        let (initial, update) = (self.pipeline_until(";")?, self.pipeline()?);
        let extract = if is_foreach && self.accept(";") { Some(self.pipeline()?) } else { is_foreach.then(identity) };
        self.expect(")")?;
        Ok(Expression::Fold { source, patterns, initial, update, extract })
    }

    /// A string, a `@format`, or both.
    fn string(&mut self) -> Compiled<Tree> {
        let mut format = "text";
        if let Token::Format(name) = self.peek() {
            self.advance();
            format = name;
            if !matches!(self.peek(), Token::Text { is_first: true, .. }) {
                return Ok(self.builtin(identity(), "format", vec![constant(name)]));
            }
        }
        let mut pieces = Vec::new();
        loop {
            let (text, is_last) = match self.peek() {
                Token::Text { text, is_first, is_last } if is_first == pieces.is_empty() => (text, is_last),
                _ => return Err(self.unexpected(", expecting ')'")),
            };
            self.advance();
            pieces.push(constant(text));
            if is_last {
                return Ok(if pieces.len() == 1 {
                    pieces.remove(0)
                } else {
                    Rc::new(Expression::Interpolation(pieces))
                });
            }
            let inner = self.pipeline()?;
            pieces.push(self.builtin(inner, "format", vec![constant(format)]));
        }
    }

    pub fn key(&mut self) -> Compiled<Tree> {
        match self.peek() {
            Token::Word(word) => Ok(constant(&*self.take_name(word).text)),
            Token::Text { is_first: true, .. } | Token::Format(_) => self.string(),
            _ if self.accept("(") => {
                let span = self.span();
                let key = self.pipeline_until(")")?;
                match key.constant().filter(|key| key.as_str().is_none()) {
                    Some(key) => Err(CompileError::new(format!("Cannot use {} as object key", key.describe()), &span)),
                    None => Ok(key),
                }
            }
            _ => Err(self.unexpected("; an object key that is an expression needs parentheses")),
        }
    }

    fn object(&mut self) -> Compiled<Tree> {
        let mut members = Vec::new();
        while !self.accept("}") {
            members.push(self.grammar.member(self)?);
            if !self.accept(",") {
                self.expect("}")?;
                break;
            }
        }
        Ok(Rc::new(Expression::Object(members)))
    }

    pub fn member(&mut self) -> Compiled<(Tree, Tree)> {
        if let Token::Variable(name) = self.peek() {
            let variable = self.variable_reference(name);
            return Ok(if self.accept(":") { (variable, self.member_value()?) } else { (constant(name), variable) });
        }
        let is_computed = self.at("(");
        let key = self.key()?;
        if is_computed || self.at(":") {
            self.expect(":")?;
            return Ok((key, self.member_value()?));
        }
        Ok((key.clone(), Rc::new(Expression::Index { target: identity(), key, optional: false })))
    }

    fn member_value(&mut self) -> Compiled<Tree> {
        self.deepen()?;
        let mut value = self.operators(0)?;
        if self.accept("|") {
            value = Rc::new(Expression::Pipe(value, self.member_value()?));
        }
        self.height -= 1;
        Ok(value)
    }
}
