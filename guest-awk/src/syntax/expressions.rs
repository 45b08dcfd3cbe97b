//! Parses expressions, by precedence climbing.
use guest_regex::{Flags, Regex, Syntax};

use super::Dialect;
use super::lexer::Token;
use super::tree::{Arithmetic, BUILTINS, Builtin, Comparison, Expression, Place, Redirection, RegexLiteral, Special};
use super::{Parsed, Parser};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Conditional,
    Or,
    And,
    In,
    Match,
    Compare,
    Pipe,
    Concatenate,
    Sum,
    Product,
    Power,
}

fn arithmetic(symbol: &str) -> Option<(Arithmetic, Precedence)> {
    Some(match symbol {
        "+" => (Arithmetic::Add, Precedence::Sum),
        "-" => (Arithmetic::Subtract, Precedence::Sum),
        "*" => (Arithmetic::Multiply, Precedence::Product),
        "/" => (Arithmetic::Divide, Precedence::Product),
        "%" => (Arithmetic::Remainder, Precedence::Product),
        "^" | "**" => (Arithmetic::Power, Precedence::Power),
        _ => return None,
    })
}

/// Several subscripts make one string, joined by `SUBSEP`.
fn join_subscripts(mut subscripts: Vec<Expression>) -> Expression {
    if subscripts.len() == 1 {
        return subscripts.remove(0);
    }
    let separator = || Expression::Read(Place::Global(Special::SUBSEP as usize));
    Expression::Concatenate(subscripts.into_iter().flat_map(|subscript| [separator(), subscript]).skip(1).collect())
}

/// Whether two places are certainly the same, and can be found without side effects.
fn is_same_place(left: &Place, right: &Place) -> bool {
    match (left, right) {
        (Place::Global(left), Place::Global(right)) | (Place::Local(left), Place::Local(right)) => left == right,
        (Place::Field(left), Place::Field(right)) => is_same_value(left, right),
        (Place::Element(left, left_key), Place::Element(right, right_key)) => {
            is_same_place(left, right) && is_same_value(left_key, right_key)
        }
        _ => false,
    }
}

fn is_same_value(left: &Expression, right: &Expression) -> bool {
    match (left, right) {
        (Expression::Read(left), Expression::Read(right)) => is_same_place(left, right),
        (Expression::Constant(Value::Number(left)), Expression::Constant(Value::Number(right))) => left == right,
        _ => false,
    }
}

fn cannot_assign(expression: &Expression) -> bool {
    match expression {
        Expression::Constant(_) | Expression::Regex(_) => true,
        Expression::Read(Place::Field(inner) | Place::Element(_, inner)) => cannot_assign(inner),
        Expression::Read(_) => true,
        Expression::Group(inner) | Expression::Not(inner) => cannot_assign(inner),
        Expression::Arithmetic(_, left, right) | Expression::Compare(_, left, right) => {
            cannot_assign(left) && cannot_assign(right)
        }
        Expression::Conditional(parts) => parts.iter().all(cannot_assign),
        Expression::Concatenate(parts) => parts.iter().all(cannot_assign),
        Expression::Builtin(Builtin::Sub | Builtin::Gsub, _) => false,
        Expression::Builtin(_, arguments) => arguments.iter().all(cannot_assign),
        _ => false,
    }
}

/// Recognises `text = text more`, which would otherwise copy the whole text each time.
fn assignment(place: Place, value: Expression) -> Expression {
    match value {
        Expression::Concatenate(mut parts)
            if matches!(&parts[0], Expression::Read(first) if is_same_place(first, &place))
                && parts.iter().all(cannot_assign) =>
        {
            parts.remove(0);
            Expression::Append(place, Expression::Concatenate(parts).into())
        }
        value => Expression::Assign(place, value.into()),
    }
}

fn step(place: Place, symbol: &str, yields_old: bool) -> Expression {
    let operand = Expression::number(if symbol == "++" { 1.0 } else { -1.0 }).into();
    Expression::Update { place, operator: Arithmetic::Add, operand, yields_old }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.binary(Precedence::Conditional)
    }

    pub(super) fn concatenation(&mut self) -> Parsed<Expression> {
        self.binary(Precedence::Concatenate)
    }

    pub(super) fn list(&mut self) -> Parsed<Vec<Expression>> {
        let mut items = vec![self.expression()?];
        while self.accept(",") {
            items.push(self.expression()?);
        }
        Ok(items)
    }

    pub(super) fn enclosed_list(&mut self, opener: &str, closer: &str) -> Parsed<Vec<Expression>> {
        self.expect(opener)?;
        let in_print = std::mem::take(&mut self.in_print);
        let items = self.list()?;
        self.in_print = in_print;
        self.expect(closer).map(|()| items)
    }

    /// The precedence of the operator ahead. Concatenation is the start of another operand.
    fn precedence(&self) -> Option<Precedence> {
        let Token::Symbol(symbol) = *self.peek() else {
            return (*self.peek() != Token::End).then_some(Precedence::Concatenate);
        };
        Some(match symbol {
            ">" | "|" | "|&" if self.in_print => return None,
            "?" => Precedence::Conditional,
            "||" => Precedence::Or,
            "&&" => Precedence::And,
            "in" => Precedence::In,
            "~" | "!~" => Precedence::Match,
            "<" | "<=" | "==" | "!=" | ">=" | ">" => Precedence::Compare,
            "|" | "|&" => Precedence::Pipe,
            "$" | "(" | "!" | "++" | "--" | "@" | "getline" => Precedence::Concatenate,
            _ => arithmetic(symbol)?.1,
        })
    }

    fn binary(&mut self, lowest: Precedence) -> Parsed<Expression> {
        let height = self.height;
        self.deepen()?;
        let mut left = self.unary()?;
        while let Some(precedence) = self.precedence().filter(|precedence| *precedence >= lowest) {
            self.deepen()?;
            left = self.operation(left, precedence)?;
        }
        self.height = height;
        Ok(left)
    }

    fn operation(&mut self, left: Expression, precedence: Precedence) -> Parsed<Expression> {
        let symbol = self.symbol(0);
        self.position += usize::from(precedence != Precedence::Concatenate);
        Ok(match precedence {
            Precedence::Conditional => {
                let consequence = self.expression()?;
                self.expect(":")?;
                Expression::Conditional([left, consequence, self.expression()?].into())
            }
            Precedence::Or => Expression::Or(left.into(), self.binary(Precedence::And)?.into()),
            Precedence::And => Expression::And(left.into(), self.binary(Precedence::In)?.into()),
            Precedence::In => Expression::In(left.into(), self.array()?),
            Precedence::Match => {
                let matches = Expression::Matches(left.into(), self.binary(Precedence::Compare)?.into());
                if symbol == "~" { matches } else { Expression::Not(matches.into()) }
            }
            Precedence::Compare => {
                let accepted = ['<', '=', '>'].map(|outcome| symbol.contains(outcome) != (symbol == "!="));
                Expression::Compare(Comparison(accepted), left.into(), self.binary(Precedence::Pipe)?.into())
            }
            Precedence::Pipe => {
                self.expect("getline")?;
                let kind = if symbol == "|" { Redirection::Pipe } else { Redirection::Coprocess };
                Expression::Getline { source: Some((kind, left.into())), target: self.getline_target()? }
            }
            Precedence::Concatenate => {
                let mut parts = vec![left];
                while self.precedence() == Some(Precedence::Concatenate) {
                    parts.push(self.binary(Precedence::Sum)?);
                }
                Expression::Concatenate(parts)
            }
            Precedence::Sum | Precedence::Product | Precedence::Power => {
                let (operator, _) = arithmetic(symbol).ok_or_else(|| self.unexpected())?;
                let right =
                    self.binary(if precedence == Precedence::Sum { Precedence::Product } else { Precedence::Power })?;
                Expression::Arithmetic(operator, left.into(), right.into())
            }
        })
    }

    /// Applies a prefix operator to the operand that `operand` parses, if there is such an operator.
    fn prefixed(&mut self, operand: fn(&mut Self) -> Parsed<Expression>) -> Parsed<Option<Expression>> {
        let symbol = self.symbol(0);
        if !matches!(symbol, "!" | "-" | "+" | "++" | "--") {
            return Ok(None);
        }
        self.position += 1;
        Ok(Some(match symbol {
            "!" => Expression::Not(operand(self)?.into()),
            "++" | "--" => step(self.place()?, symbol, false),
            _ => {
                let sign = Expression::number(if symbol == "-" { -1.0 } else { 1.0 });
                Expression::Arithmetic(Arithmetic::Multiply, operand(self)?.into(), sign.into())
            }
        }))
    }

    /// An operand with its prefix operators. An assignment can start wherever its target can.
    fn unary(&mut self) -> Parsed<Expression> {
        if let Some(expression) = self.prefixed(|parser| parser.binary(Precedence::Power))? {
            return Ok(expression);
        }
        let place = match self.primary()? {
            Expression::Read(place) => place,
            other => return Ok(other),
        };
        let symbol = self.symbol(0);
        let operator = symbol.strip_suffix('=').and_then(arithmetic);
        if operator.is_none() && !matches!(symbol, "=" | "++" | "--") {
            return Ok(Expression::Read(place));
        }
        self.position += 1;
        Ok(match operator {
            Some((operator, _)) => {
                Expression::Update { place, operator, operand: self.expression()?.into(), yields_old: false }
            }
            None if symbol == "=" => assignment(place, self.expression()?),
            None => step(place, symbol, true),
        })
    }

    fn field_index(&mut self) -> Parsed<Expression> {
        self.deepen()?;
        self.prefixed(Self::field_index)?.map_or_else(|| self.primary(), Ok)
    }

    fn place(&mut self) -> Parsed<Place> {
        if self.accept("$") { Ok(Place::Field(self.field_index()?.into())) } else { self.subscripted() }
    }

    pub(super) fn subscripted(&mut self) -> Parsed<Place> {
        let mut place = self.variable()?;
        while self.symbol(0) == "[" {
            if self.dialect != Dialect::Gawk && matches!(place, Place::Element(..)) {
                return Err(self.error("arrays of arrays are a gawk extension"));
            }
            self.deepen()?;
            self.note_array(&place);
            place = Place::Element(place.into(), join_subscripts(self.enclosed_list("[", "]")?).into());
        }
        Ok(place)
    }

    pub(super) fn array(&mut self) -> Parsed<Place> {
        self.subscripted().inspect(|place| self.note_array(place))
    }

    fn getline_target(&mut self) -> Parsed<Option<Place>> {
        matches!(self.peek(), Token::Name(_) | Token::Symbol("$")).then(|| self.place()).transpose()
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let literal = match self.peek().clone() {
            Token::Number(number) => Expression::number(number),
            Token::String(text) => Expression::Constant(Value::string(text)),
            Token::Regex(source) => {
                Regex::cached(&self.dialect.regex(source), Syntax::Awk, Flags::default())
                    .map_err(|error| self.error(error.message()))?;
                Expression::Regex(RegexLiteral { source: source.into(), compiled: None.into() }.into())
            }
            Token::Name(name) => return self.named(name),
            Token::Symbol("(") => return self.group(),
            _ if self.accept("getline") => {
                let target = self.getline_target()?;
                let file = if self.accept("<") { Some(self.binary(Precedence::Sum)?) } else { None };
                return Ok(Expression::Getline { source: file.map(|file| (Redirection::File, file.into())), target });
            }
            _ if self.accept("@") => match self.peek() {
                Token::Regex(source) => Expression::Constant(Value::Regex((*source).into())),
                _ => return Ok(Expression::IndirectCall(self.variable()?, self.arguments()?)),
            },
            _ => return self.place().map(Expression::Read),
        };
        self.position += 1;
        Ok(literal)
    }

    fn group(&mut self) -> Parsed<Expression> {
        let mut items = self.enclosed_list("(", ")")?;
        if items.len() == 1 {
            return Ok(match items.remove(0) {
                inner @ Expression::Read(_) => Expression::Group(inner.into()),
                inner => inner,
            });
        }
        self.expect("in")?;
        Ok(Expression::In(join_subscripts(items).into(), self.array()?))
    }

    fn arguments(&mut self) -> Parsed<Vec<Expression>> {
        if self.symbol(0) == "(" && self.symbol(1) == ")" {
            self.position += 2;
            return Ok(Vec::new());
        }
        self.enclosed_list("(", ")")
    }

    /// A call or a variable.
    fn named(&mut self, name: &str) -> Parsed<Expression> {
        if let Some(&(builtin, _, least, most)) =
            BUILTINS.iter().find(|builtin| builtin.1 == name && self.dialect.has(name))
        {
            self.position += 1;
            let arguments =
                if builtin == Builtin::Length && self.symbol(0) != "(" { Vec::new() } else { self.arguments()? };
            if !(least..=most).contains(&arguments.len()) {
                return Err(self.error(&format!("{} is invalid as number of arguments for {name}", arguments.len())));
            }
            let extends =
                matches!((builtin, arguments.len()), (Builtin::Match, 3) | (Builtin::Split, 4) | (Builtin::Close, 2));
            if extends && self.dialect != Dialect::Gawk {
                return Err(self.error(&format!("{name}: the last argument is a gawk extension")));
            }
            return Ok(self.builtin_call(builtin, arguments));
        }
        if self.symbol(1) != "(" || self.lexeme(1).offset != self.lexeme(0).offset + name.len() {
            return self.place().map(Expression::Read);
        }
        self.position += 1;
        let (callee, arguments) = (self.function_index(name), self.arguments()?);
        for (position, argument) in arguments.iter().enumerate() {
            if let (Some(caller), Expression::Read(Place::Local(local))) = (self.function, argument) {
                self.passings.push(((caller, *local), (callee, position)));
            }
        }
        Ok(Expression::Call(callee, arguments))
    }

    fn builtin_call(&mut self, builtin: Builtin, mut arguments: Vec<Expression>) -> Expression {
        for position in builtin.array_arguments() {
            if let Some(Expression::Read(place)) = arguments.get(*position) {
                self.note_array(place);
            }
        }
        if let (Builtin::Length, 0) | (Builtin::Sub | Builtin::Gsub, 2) | (Builtin::Gensub, 3) =
            (builtin, arguments.len())
        {
            arguments.push(Expression::record());
        }
        Expression::Builtin(builtin, arguments)
    }
}
