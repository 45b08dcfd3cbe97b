//! XPath's syntax.

use super::Outcome;

/// Bounds the height of the tree, which is evaluated and dropped recursively.
const MAX_HEIGHT: usize = 300;
/// From the loosest binding to the tightest, each with longer spellings first.
const OPERATORS: [&[&str]; 7] =
    [&["or"], &["and"], &["=", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "div", "mod"], &["|"]];

pub enum Expression<'s> {
    Number(f64),
    Text(&'s str),
    Call(&'s str, Vec<Self>),
    Binary(&'static str, Box<[Self; 2]>),
    Root,
    Context,
    /// The nodes of the first expression for which the second holds.
    Filter(Box<[Self; 2]>),
    Step(Box<Self>, Step<'s>),
}

pub struct Step<'s> {
    pub axis: Axis,
    pub test: Test<'s>,
    pub predicates: Vec<Expression<'s>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Parent,
    Preceding,
    PrecedingSibling,
    Own,
}

const AXES: [(&str, Axis); 12] = [
    ("ancestor", Axis::Ancestor),
    ("ancestor-or-self", Axis::AncestorOrSelf),
    ("attribute", Axis::Attribute),
    ("child", Axis::Child),
    ("descendant", Axis::Descendant),
    ("descendant-or-self", Axis::DescendantOrSelf),
    ("following", Axis::Following),
    ("following-sibling", Axis::FollowingSibling),
    ("parent", Axis::Parent),
    ("preceding", Axis::Preceding),
    ("preceding-sibling", Axis::PrecedingSibling),
    ("self", Axis::Own),
];

#[derive(Clone, Copy)]
pub enum Test<'s> {
    Node,
    Text,
    Comment,
    Instruction(Option<&'s str>),
    AnyName,
    Name(&'s str),
}

struct Parser<'s> {
    rest: &'s str,
    height: usize,
}

pub fn parse(text: &str) -> Outcome<Expression<'_>> {
    let mut parser = Parser { rest: text, height: 0 };
    let expression = parser.operators(0)?;
    if parser.rest.trim_ascii().is_empty() { Ok(expression) } else { Err(parser.invalid()) }
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

fn any_node<'s>(start: Expression<'s>, axis: Axis) -> Expression<'s> {
    Expression::Step(start.into(), Step { axis, test: Test::Node, predicates: Vec::new() })
}

impl<'s> Parser<'s> {
    fn invalid(&self) -> String {
        format!("Invalid expression at '{}'", self.rest)
    }

    fn deepen(&mut self) -> Outcome<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT || guest_kernel::stack::is_low() {
            Err("the expression is nested too deeply".into())
        } else {
            Ok(())
        }
    }

    fn accept(&mut self, wanted: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let is_word = wanted.starts_with(char::is_alphabetic);
        let after = self.rest.strip_prefix(wanted).filter(|after| !(is_word && after.starts_with(char::is_alphabetic)));
        after.map(|after| self.rest = after).is_some()
    }

    fn expect(&mut self, wanted: &str) -> Outcome<()> {
        if self.accept(wanted) { Ok(()) } else { Err(self.invalid()) }
    }

    fn take(&mut self, is_wanted: impl Fn(char) -> bool) -> &'s str {
        let text = self.rest.trim_ascii_start();
        let taken;
        (taken, self.rest) = text.split_at(text.find(|it| !is_wanted(it)).unwrap_or(text.len()));
        taken
    }

    fn literal(&mut self) -> Outcome<Option<&'s str>> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.accept(quote)) else { return Ok(None) };
        let text;
        (text, self.rest) = self.rest.split_once(quote).ok_or("Unfinished literal")?;
        Ok(Some(text))
    }

    fn operators(&mut self, level: usize) -> Outcome<Expression<'s>> {
        let Some(operators) = OPERATORS.get(level) else { return self.path() };
        let height = self.height;
        let mut left = if operators == &["|"] && self.accept("-") {
            self.deepen()?;
            Expression::Binary("*", [Expression::Number(-1.0), self.operators(level)?].into())
        } else {
            self.operators(level + 1)?
        };
        while let Some(operator) = operators.iter().find(|operator| self.accept(operator)) {
            self.deepen()?;
            left = Expression::Binary(operator, [left, self.operators(level + 1)?].into());
        }
        self.height = height;
        Ok(left)
    }

    fn path(&mut self) -> Outcome<Expression<'s>> {
        self.deepen()?;
        self.rest = self.rest.trim_ascii_start();
        let starts_step = |text: &str| text.starts_with(|it| is_name_character(it) || "@*/".contains(it));
        let mut path = match self.rest.strip_prefix('/') {
            Some(after) if starts_step(after) => Expression::Root,
            Some(after) => {
                self.rest = after;
                return Ok(Expression::Root);
            }
            None => match self.primary()? {
                Some(primary) => {
                    self.predicates()?.into_iter().fold(primary, |it, test| Expression::Filter([it, test].into()))
                }
                None => self.step(Expression::Context)?,
            },
        };
        loop {
            if self.accept("//") {
                path = any_node(path, Axis::DescendantOrSelf);
            } else if !self.accept("/") {
                return Ok(path);
            }
            self.deepen()?;
            path = self.step(path)?;
        }
    }

    fn primary(&mut self) -> Outcome<Option<Expression<'s>>> {
        if let Some(text) = self.literal()? {
            return Ok(Some(Expression::Text(text)));
        }
        if self.accept("(") {
            let inner = self.operators(0)?;
            return self.expect(")").map(|()| Some(inner));
        }
        if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = self.rest.as_bytes() {
            let number = self.take(|it| it.is_ascii_digit() || it == '.').parse().map_err(|_| self.invalid())?;
            return Ok(Some(Expression::Number(number)));
        }
        let (start, name) = (self.rest, self.take(is_name_character));
        if matches!(name, "" | "node" | "text" | "comment" | "processing-instruction") || !self.accept("(") {
            self.rest = start;
            return Ok(None);
        }
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.operators(0)?);
        }
        Ok(Some(Expression::Call(name, arguments)))
    }

    fn predicates(&mut self) -> Outcome<Vec<Expression<'s>>> {
        let mut predicates = Vec::new();
        while self.accept("[") {
            self.deepen()?;
            predicates.push(self.operators(0)?);
            self.expect("]")?;
        }
        Ok(predicates)
    }

    fn step(&mut self, start: Expression<'s>) -> Outcome<Expression<'s>> {
        if self.accept("..") {
            return Ok(any_node(start, Axis::Parent));
        } else if self.accept(".") {
            return Ok(any_node(start, Axis::Own));
        }
        let (before, name) = (self.rest, self.take(is_name_character));
        let axis = if self.accept("::") {
            AXES.iter().find(|(known, _)| *known == name).ok_or(format!("the axis {name} is not supported"))?.1
        } else {
            self.rest = before;
            if self.accept("@") { Axis::Attribute } else { Axis::Child }
        };
        let (test, predicates) = (self.test()?, self.predicates()?);
        Ok(Expression::Step(start.into(), Step { axis, test, predicates }))
    }

    fn test(&mut self) -> Outcome<Test<'s>> {
        if self.accept("*") {
            return Ok(Test::AnyName);
        }
        let name = self.take(|it| is_name_character(it) || it == ':');
        if !self.accept("(") {
            return match name.split_once(':') {
                _ if name.is_empty() => Err(self.invalid()),
                None | Some(("xml", _)) => Ok(Test::Name(name)),
                Some((prefix, local)) => {
                    Err(format!("Undefined namespace prefix: {prefix}; use *[local-name()='{local}']"))
                }
            };
        }
        let test = match name {
            "node" => Test::Node,
            "text" => Test::Text,
            "comment" => Test::Comment,
            "processing-instruction" => Test::Instruction(self.literal()?),
            _ => return Err(self.invalid()),
        };
        self.expect(")").map(|()| test)
    }
}
