//! Parses modules, definitions, pipelines and operators. Terms are in `terms`.
use std::ops::Range;
use std::rc::Rc;

use super::ast::{Definition, Expression, Import, Infix, Module, Name, Parameter, Pattern, Tree};
use super::grammar::{Grammar, Jq};
use super::lexer::{Token, tokenize};
use super::{CompileError, Compiled};
use crate::value::Value;
use crate::value::operators::Operator;

/// Bounds the height of the tree, which is dropped recursively.
const MAX_HEIGHT: usize = 1000;

pub struct Parser<'s> {
    pub(super) grammar: &'s dyn Grammar,
    pub source: &'s str,
    tokens: Vec<(Token<'s>, Range<usize>)>,
    position: usize,
    pub height: usize,
}

pub fn parse_module(source: &str) -> Compiled<Module> {
    parse_module_in(source, &Jq)
}

pub fn parse_module_in(source: &str, grammar: &dyn Grammar) -> Compiled<Module> {
    Parser::new(source, grammar)?.module()
}

/// Parses the definition with which `source` starts.
pub fn parse_definition(source: &str) -> Compiled<Definition> {
    let mut parser = Parser::new(source, &Jq)?;
    parser.expect("def")?;
    parser.definition()
}

/// An operator's meaning and precedence.
pub fn infix(token: &Token) -> Option<(Infix, u8)> {
    let (Token::Symbol(text) | Token::Word(text)) = token else { return None };
    Some(match *text {
        "//" => (Infix::Alternative, 1),
        "=" => (Infix::Assign, 2),
        "|=" => (Infix::Update, 2),
        "//=" => (Infix::UpdateAlternative, 2),
        "+=" => (Infix::UpdateWith(Operator::Add), 2),
        "-=" => (Infix::UpdateWith(Operator::Subtract), 2),
        "*=" => (Infix::UpdateWith(Operator::Multiply), 2),
        "/=" => (Infix::UpdateWith(Operator::Divide), 2),
        "%=" => (Infix::UpdateWith(Operator::Remainder), 2),
        "or" => (Infix::Or, 3),
        "and" => (Infix::And, 4),
        "==" => (Infix::Operator(Operator::Equal), 5),
        "!=" => (Infix::Operator(Operator::NotEqual), 5),
        "<" => (Infix::Operator(Operator::Less), 5),
        "<=" => (Infix::Operator(Operator::LessOrEqual), 5),
        ">" => (Infix::Operator(Operator::Greater), 5),
        ">=" => (Infix::Operator(Operator::GreaterOrEqual), 5),
        "+" => (Infix::Operator(Operator::Add), 6),
        "-" => (Infix::Operator(Operator::Subtract), 6),
        "*" => (Infix::Operator(Operator::Multiply), 7),
        "/" => (Infix::Operator(Operator::Divide), 7),
        "%" => (Infix::Operator(Operator::Remainder), 7),
        _ => return None,
    })
}

pub fn constant(value: impl Into<Value>) -> Tree {
    Rc::new(Expression::Constant(value.into()))
}

impl<'s> Parser<'s> {
    fn new(source: &'s str, grammar: &'s dyn Grammar) -> Compiled<Self> {
        Ok(Parser { grammar, source, tokens: tokenize(source, grammar)?, position: 0, height: 0 })
    }

    pub fn peek(&self) -> Token<'s> {
        self.peek_ahead(0)
    }

    pub fn peek_ahead(&self, distance: usize) -> Token<'s> {
        self.tokens.get(self.position + distance).map_or(Token::End, |(token, _)| token.clone())
    }

    pub fn span(&self) -> Range<usize> {
        self.tokens.get(self.position).map_or(0..0, |(_, span)| span.clone())
    }

    pub fn advance(&mut self) {
        self.position += 1;
    }

    /// Takes the current token as a name.
    pub fn take_name(&mut self, text: &str) -> Name {
        let name = Name { text: text.into(), span: self.span() };
        self.advance();
        name
    }

    pub fn at(&self, wanted: &str) -> bool {
        matches!(self.peek(), Token::Symbol(text) | Token::Word(text) if text == wanted)
    }

    pub fn accept(&mut self, wanted: &str) -> bool {
        let found = self.at(wanted);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, wanted: &str) -> Compiled<()> {
        if self.accept(wanted) { Ok(()) } else { Err(self.unexpected(&format!(", expecting '{wanted}'"))) }
    }

    pub fn unexpected(&self, expectation: &str) -> CompileError {
        let found = match self.peek() {
            Token::End => "end of file".into(),
            _ => format!("'{}'", &self.source[self.span()]),
        };
        CompileError::new(format!("syntax error, unexpected {found}{expectation}"), &self.span())
    }

    /// Accounts for one more level of the tree. Callers restore `height` when they are done.
    pub fn deepen(&mut self) -> Compiled<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT || guest_kernel::stack::is_low() {
            return Err(CompileError::new("the program is nested too deeply", &self.span()));
        }
        Ok(())
    }

    pub fn variable(&mut self) -> Compiled<Name> {
        match self.peek() {
            Token::Variable(name) if name != "__loc__" => Ok(self.take_name(name)),
            _ => Err(self.unexpected(", expecting a $name")),
        }
    }

    fn module(&mut self) -> Compiled<Module> {
        let metadata = if self.accept("module") { self.metadata()? } else { Value::Null };
        let mut imports = Vec::new();
        while self.at("import") || self.at("include") {
            imports.push(self.import()?);
        }
        let definitions = self.definitions()?;
        let body = if self.peek() == Token::End { None } else { Some(self.pipeline()?) };
        if self.peek() != Token::End {
            return Err(self.unexpected(", expecting end of file"));
        }
        Ok(Module { metadata, imports, definitions, body })
    }

    fn metadata(&mut self) -> Compiled<Value> {
        let span = self.span();
        match self.pipeline()?.constant() {
            Some(object @ Value::Object(_)) => self.expect(";").map(|()| object),
            Some(_) => Err(CompileError::new("Module metadata must be an object", &span)),
            None => Err(CompileError::new("Module metadata must be constant", &span)),
        }
    }

    fn import(&mut self) -> Compiled<Import> {
        let has_alias = self.at("import");
        self.advance();
        let Token::Text { text, is_last: true, .. } = self.peek() else {
            return Err(CompileError::new("Import path must be constant", &self.span()));
        };
        let mut import =
            Import { path: self.take_name(&text.to_text()), alias: None, is_data: false, metadata: Value::Null };
        if has_alias {
            self.expect("as")?;
            let alias = self.parameter()?;
            (import.alias, import.is_data) = (Some(alias.name.text), alias.is_value);
        }
        if !self.accept(";") {
            import.metadata = self.metadata()?;
        }
        Ok(import)
    }

    fn definitions(&mut self) -> Compiled<Vec<Definition>> {
        let mut definitions = Vec::new();
        while self.accept("def") {
            definitions.push(self.definition()?);
        }
        Ok(definitions)
    }

    fn parameter(&mut self) -> Compiled<Parameter> {
        match self.peek() {
            Token::Word(name) => Ok(Parameter { name: self.take_name(name), is_value: false }),
            _ => Ok(Parameter { name: self.variable()?, is_value: true }),
        }
    }

    fn definition(&mut self) -> Compiled<Definition> {
        let Token::Word(name) = self.peek() else { return Err(self.unexpected(", expecting a name")) };
        let name = self.take_name(name);
        let mut parameters = if self.accept("(") { self.separated(";", ")", Self::parameter)? } else { Vec::new() };
        self.expect(":")?;
        let body_start = self.position;
        let mut body = self.pipeline()?;
        // `$x` also defines the filter `x`. Only a body that might call it pays for that.
        let is_called = |parameter: &Parameter| {
            self.tokens[body_start..self.position].iter().any(|(token, _)| *token == Token::Word(&parameter.name.text))
        };
        if parameters.iter().any(|parameter| parameter.is_value && is_called(parameter)) {
            for parameter in parameters.iter_mut().rev().filter(|parameter| parameter.is_value) {
                parameter.is_value = false;
                let source = Rc::new(Expression::Call(parameter.name.clone(), Vec::new()));
                body = Rc::new(Expression::Bind {
                    source,
                    patterns: vec![Pattern::Variable(parameter.name.clone())],
                    body,
                });
            }
        }
        self.expect(";")?;
        Ok(Definition { name, parameters, body })
    }

    /// One or more items, and the token that closes the list.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        closer: &str,
        item: fn(&mut Self) -> Compiled<T>,
    ) -> Compiled<Vec<T>> {
        let height = self.height;
        let mut items = vec![item(self)?];
        while self.accept(separator) {
            self.deepen()?;
            items.push(item(self)?);
        }
        self.height = height;
        self.expect(closer).map(|()| items)
    }

    pub fn pipeline(&mut self) -> Compiled<Tree> {
        self.grammar.expression(self)
    }

    pub(super) fn commas_and_pipes(&mut self) -> Compiled<Tree> {
        self.deepen()?;
        let mut items = vec![self.comma_item()?];
        while self.accept(",") {
            items.push(self.comma_item()?);
        }
        let mut tree = if items.len() == 1 { items.remove(0) } else { Rc::new(Expression::Comma(items)) };
        if self.accept("|") {
            tree = Rc::new(Expression::Pipe(tree, self.pipeline()?));
        }
        self.height -= 1;
        Ok(tree)
    }

    /// An operator expression, or one of the forms that extend as far to the right as they can.
    pub fn comma_item(&mut self) -> Compiled<Tree> {
        if self.at("def") {
            return Ok(Rc::new(Expression::Define(self.definitions()?, self.pipeline()?)));
        }
        if self.accept("label") {
            let name = self.variable()?;
            self.expect("|")?;
            return Ok(Rc::new(Expression::Label(name, self.pipeline()?)));
        }
        let source = self.operators(0)?;
        if !self.accept("as") {
            return Ok(source);
        }
        let patterns = self.separated("?//", "|", Self::pattern)?;
        Ok(Rc::new(Expression::Bind { source, patterns, body: self.pipeline()? }))
    }

    pub fn operators(&mut self, lowest: u8) -> Compiled<Tree> {
        let height = self.height;
        let mut left = self.postfix_term()?;
        while let Some((operator, precedence)) = infix(&self.peek()).filter(|(_, precedence)| *precedence >= lowest) {
            self.advance();
            self.deepen()?;
            let right = self.operators(precedence + u8::from(operator != Infix::Alternative))?;
            left = Rc::new(Expression::Binary(operator, left, right));
            // Assignments and comparisons do not chain.
            if matches!(precedence, 2 | 5) && infix(&self.peek()).is_some_and(|(_, next)| next == precedence) {
                return Err(self.unexpected(""));
            }
        }
        self.height = height;
        Ok(left)
    }

    pub fn pattern(&mut self) -> Compiled<Pattern> {
        self.deepen()?;
        let pattern = if self.accept("[") {
            let elements = self.separated(",", "]", Self::pattern)?.into_iter().enumerate();
            Pattern::Parts(elements.map(|(position, element)| (constant(position), element)).collect())
        } else if self.accept("{") {
            Pattern::Parts(self.separated(",", "}", Self::member_pattern)?.into_iter().flatten().collect())
        } else {
            Pattern::Variable(self.variable()?)
        };
        self.height -= 1;
        Ok(pattern)
    }

    /// `$name: pattern` binds one member twice, hence the list.
    fn member_pattern(&mut self) -> Compiled<Vec<(Tree, Pattern)>> {
        let Token::Variable(name) = self.peek() else {
            let key = self.key()?;
            self.expect(":")?;
            return Ok(vec![(key, self.pattern()?)]);
        };
        let mut parts = vec![(constant(name), Pattern::Variable(self.variable()?))];
        if self.accept(":") {
            parts.push((constant(name), self.pattern()?));
        }
        Ok(parts)
    }
}
