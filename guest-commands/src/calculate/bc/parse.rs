//! Parses bc's language, a line of statements at a time.
use std::rc::Rc;

const MAX_HEIGHT: usize = 2000;
const KEYWORDS: [&str; 12] =
    ["define", "auto", "if", "else", "while", "for", "break", "continue", "return", "print", "halt", "quit"];
/// Each binary operator and its precedence. Assignment, at 5, binds tighter than comparison.
const OPERATORS: [(&str, u8); 14] = [
    ("||", 1),
    ("&&", 2),
    ("<", 4),
    ("<=", 4),
    ("==", 4),
    ("!=", 4),
    (">=", 4),
    (">", 4),
    ("+", 6),
    ("-", 6),
    ("*", 7),
    ("/", 7),
    ("%", 7),
    ("^", 8),
];

/// A variable, or an array and a subscript.
pub struct Place<'s>(pub &'s str, pub Option<Box<Expression<'s>>>);

pub enum Expression<'s> {
    Number(&'s str),
    Read(Place<'s>),
    /// `name[]`, as an argument.
    Array(&'s str),
    /// The operator is empty for plain assignment.
    Assign(Place<'s>, &'s str, Box<Expression<'s>>),
    /// `++` or `--`: the operator, and whether it yields the old value.
    Step(Place<'s>, &'s str, bool),
    /// `-`, `!`, or `(` for parentheses.
    Unary(&'s str, Box<Expression<'s>>),
    /// An operand, and the operators that apply to it from left to right. A long sum is flat, so it needs no stack.
    Chain(Box<Expression<'s>>, Vec<(&'s str, Expression<'s>)>),
    Call(&'s str, Vec<Expression<'s>>),
}

pub enum Statement<'s> {
    /// Prints the value and a newline, unless it is an assignment.
    Show(Expression<'s>),
    /// Prints only the value.
    Print(Expression<'s>),
    Text(String),
    Block(Vec<Statement<'s>>),
    If(Expression<'s>, Box<[Statement<'s>; 2]>),
    /// The three clauses of `for`.
    Loop([Option<Expression<'s>>; 3], Box<Statement<'s>>),
    Return(Expression<'s>),
    Define(&'s str, Rc<Function<'s>>),
    Break,
    Continue,
    Halt,
}

pub struct Local<'s> {
    pub name: &'s str,
    pub is_array: bool,
    pub is_reference: bool,
}

pub struct Function<'s> {
    pub parameters: Vec<Local<'s>>,
    pub autos: Vec<Local<'s>>,
    pub is_void: bool,
    pub body: Statement<'s>,
}

pub struct Parser<'s> {
    /// The text from the last syntax error on, and the line that it starts in.
    counted: (&'s str, usize),
    rest: &'s str,
    height: usize,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s str) -> Self {
        Parser { counted: (source, 1), rest: source, height: 0 }
    }

    /// The next token, after skipping blanks and comments. Empty at the end.
    fn peek(&mut self) -> &'s str {
        loop {
            let text = self.rest;
            let run = |belongs: fn(&u8) -> bool| text.bytes().take_while(belongs).count();
            let (length, is_skipped) = match text.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => (1, true),
                [b'\\', b'\n', ..] => (2, true),
                [b'#', ..] => (run(|byte| *byte != b'\n'), true),
                [b'/', b'*', ..] => (text[2..].find("*/").map_or(text.len(), |at| at + 4), true),
                [b'"', ..] => (text[1..].find('"').map_or(1, |at| at + 2), false),
                [b'a'..=b'z', ..] => (run(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')), false),
                [b'0'..=b'9' | b'A'..=b'Z' | b'.', ..] => {
                    (run(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b'.')), false)
                }
                [b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..] => (2, false),
                [first @ (b'+' | b'-' | b'&' | b'|'), second, ..] if first == second => (2, false),
                _ => (text.ceil_char_boundary(1), false),
            };
            if !is_skipped {
                return &text[..length];
            }
            self.rest = &text[length..];
        }
    }

    fn next(&mut self) -> &'s str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && !self.next().is_empty()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.accept(token).then_some(())
    }

    fn skip_newlines(&mut self) {
        while self.accept("\n") {}
    }

    fn deepen(&mut self) -> Option<()> {
        self.height += 1;
        (self.height < MAX_HEIGHT && !guest_kernel::stack::is_low()).then_some(())
    }

    /// The next line's statements, or the number of a line with a syntax error. None at the end.
    pub fn line(&mut self) -> Option<Result<Vec<Statement<'s>>, usize>> {
        if self.peek().is_empty() {
            return None;
        }
        self.height = 0;
        Some(self.statements("\n").ok_or_else(|| {
            let (text, line) = self.counted;
            let number = line + text[..text.len() - self.rest.len()].matches('\n').count();
            self.counted = (self.rest, number);
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            number
        }))
    }

    fn statements(&mut self, closer: &str) -> Option<Vec<Statement<'s>>> {
        let mut statements = Vec::new();
        while !(self.accept(closer) || (closer == "\n" && self.peek().is_empty())) {
            if !self.accept(";") && !self.accept("\n") {
                let statement = self.statement()?;
                if !matches!(self.peek(), ";" | "\n" | "}" | "") && !matches!(statement, Statement::Define(..)) {
                    return None;
                }
                statements.push(statement);
            }
        }
        Some(statements)
    }

    fn clause(&mut self, closer: &str) -> Option<Option<Expression<'s>>> {
        let clause = if self.peek() == closer { None } else { Some(self.expression(0)?) };
        self.expect(closer).map(|()| clause)
    }

    fn statement(&mut self) -> Option<Statement<'s>> {
        self.skip_newlines();
        self.deepen()?;
        let token = self.peek();
        if token != "{" && !token.starts_with('"') && !KEYWORDS.contains(&token) {
            return self.expression(0).map(Statement::Show).inspect(|_| self.height -= 1);
        }
        let statement = match self.next() {
            "{" => Statement::Block(self.statements("}")?),
            "if" => {
                let (condition, consequence) = (self.expect("(").and_then(|()| self.clause(")"))??, self.statement()?);
                let alternative = if self.accept("else") { self.statement()? } else { Statement::Block(Vec::new()) };
                Statement::If(condition, [consequence, alternative].into())
            }
            "while" | "for" if !self.accept("(") => return None,
            "while" => Statement::Loop([None, Some(self.clause(")")??), None], self.statement()?.into()),
            "for" => {
                Statement::Loop([self.clause(";")?, self.clause(";")?, self.clause(")")?], self.statement()?.into())
            }
            "return" if matches!(self.peek(), ";" | "\n" | "}" | "else") => Statement::Return(Expression::Number("0")),
            "return" => Statement::Return(self.expression(0)?),
            "print" => Statement::Block(self.list(Self::print_item)?),
            "define" => self.definition()?,
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "halt" | "quit" => Statement::Halt,
            text => Statement::Text(text.strip_prefix('"')?.strip_suffix('"')?.into()),
        };
        self.height -= 1;
        Some(statement)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn parenthesised<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.expect("(")?;
        let items = if self.peek() == ")" { Vec::new() } else { self.list(item)? };
        self.expect(")").map(|()| items)
    }

    fn print_item(&mut self) -> Option<Statement<'s>> {
        if !self.peek().starts_with('"') {
            return self.expression(0).map(Statement::Print);
        }
        let mut characters = self.next()[1..].strip_suffix('"')?.chars();
        let mut text = String::new();
        while let Some(character) = characters.next() {
            let escaped = |letter| "abfnrtq\\".find(letter).and_then(|at| "\x07\x08\x0c\n\r\t\"\\".chars().nth(at));
            text.extend(if character == '\\' { characters.next().and_then(escaped) } else { Some(character) });
        }
        Some(Statement::Text(text))
    }

    fn name(&mut self) -> Option<&'s str> {
        let token = self.peek();
        (token.starts_with(|first: char| first.is_ascii_lowercase()) && !KEYWORDS.contains(&token)).then(|| self.next())
    }

    fn local(&mut self) -> Option<Local<'s>> {
        let (is_reference, name, is_array) = (self.accept("*"), self.name()?, self.accept("["));
        (!is_array || self.accept("]")).then_some(Local { name, is_array, is_reference })
    }

    fn definition(&mut self) -> Option<Statement<'s>> {
        let (is_void, name, parameters) = (self.accept("void"), self.name()?, self.parenthesised(Self::local)?);
        self.skip_newlines();
        self.expect("{")?;
        self.skip_newlines();
        let autos = if self.accept("auto") { self.list(Self::local)? } else { Vec::new() };
        Some(Statement::Define(
            name,
            Function { parameters, autos, is_void, body: Statement::Block(self.statements("}")?) }.into(),
        ))
    }

    fn expression(&mut self, lowest: u8) -> Option<Expression<'s>> {
        let height = self.height;
        self.deepen()?;
        let (first, mut rest) = (self.operand()?, Vec::new());
        while let Some((operator, precedence)) = self.operator(lowest) {
            rest.push((operator, self.expression(precedence + u8::from(operator != "^"))?));
        }
        self.height = height;
        Some(if rest.is_empty() { first } else { Expression::Chain(first.into(), rest) })
    }

    fn operator(&mut self, lowest: u8) -> Option<(&'static str, u8)> {
        let token = self.peek();
        let found = OPERATORS.into_iter().find(|&(it, precedence)| precedence >= lowest && it == token)?;
        self.next();
        Some(found)
    }

    fn operand(&mut self) -> Option<Expression<'s>> {
        let token = self.peek();
        Some(match token {
            _ if token.starts_with(|it: char| matches!(it, '0'..='9' | 'A'..='Z' | '.'))
                && token != "."
                && token.matches('.').count() < 2 =>
            {
                Expression::Number(self.next())
            }
            _ if self.accept("-") => Expression::Unary(token, self.expression(9)?.into()),
            _ if self.accept("!") => Expression::Unary(token, self.expression(4)?.into()),
            _ if self.accept("(") => {
                Expression::Unary(token, self.clause(")")?.unwrap_or(Expression::Number("0")).into())
            }
            _ if self.accept("++") || self.accept("--") => {
                let Expression::Read(place) = self.named()? else { return None };
                Expression::Step(place, &token[1..], false)
            }
            _ if self.accept(".") => Expression::Read(Place("last", None)),
            _ => match (self.named()?, self.peek()) {
                (Expression::Read(place), "++" | "--") => Expression::Step(place, &self.next()[1..], true),
                (Expression::Read(place), "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=") => {
                    Expression::Assign(place, self.next().trim_end_matches('='), self.expression(5)?.into())
                }
                (other, _) => other,
            },
        })
    }

    fn named(&mut self) -> Option<Expression<'s>> {
        let name = self.name()?;
        Some(match self.peek() {
            "(" => Expression::Call(name, self.parenthesised(|parser| parser.expression(0))?),
            _ if self.accept("[") => {
                self.clause("]")?.map_or(Expression::Array(name), |it| Expression::Read(Place(name, Some(it.into()))))
            }
            _ => Expression::Read(Place(name, None)),
        })
    }
}
