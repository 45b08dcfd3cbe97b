//! Where yq's syntax differs from jq's: some tokens and terms, and the precedence of operators.
use std::rc::Rc;

use guest_jq::Operator;
use guest_jq::syntax::ast::{Expression, Infix, Pattern, Tree};
use guest_jq::syntax::{Compiled, Grammar, Parser, Token, constant, infix};

use crate::build::{bind, call, children, identity, name, pipe, variable};

pub struct YqGrammar;

/// Precedences, from the loosest. A comma is looser still.
const OR: u8 = 1;
const AND: u8 = 2;
const PIPE: u8 = 3;
const ASSIGNMENT: u8 = 4;
const COMPARISON: u8 = 5;
const ALTERNATIVE: u8 = 6;
const SUM: u8 = 7;
const PRODUCT: u8 = 8;

/// Of `*`: append lists, only existing keys, only new keys, merge lists by position, and take the right side's tags.
const MERGE_FLAGS: &str = "+?ndc";

fn length_while(text: &str, is_wanted: impl Fn(char) -> bool) -> usize {
    text.find(|character| !is_wanted(character)).unwrap_or(text.len())
}

/// The length of the key that follows a dot.
fn key_length(text: &str) -> usize {
    let is_plain = |it: char| it.is_alphanumeric() || "_-/".contains(it);
    match text.as_bytes() {
        // The keys that XML's attributes, text and instructions get.
        [b'+', b'@', ..] => 2 + length_while(&text[2..], |it| is_plain(it) || it == ':'),
        [b'+', b'a'..=b'z', ..] => 1 + length_while(&text[1..], is_plain),
        [b'*', ..] => 1,
        [b'-' | b'/', ..] => 0,
        _ => length_while(text, is_plain),
    }
}

impl Grammar for YqGrammar {
    fn token<'s>(&self, text: &'s str) -> Option<(Token<'s>, usize)> {
        match text.split_at_checked(1)? {
            _ if text.starts_with("...") => Some((Token::Symbol("..."), 3)),
            (".", rest) if let length @ 1.. = key_length(rest) => Some((Token::Field(&rest[..length]), 1 + length)),
            ("*", rest) => {
                let (equals, flags) = rest.split_at(usize::from(rest.starts_with('=')));
                let count = length_while(flags, |it| MERGE_FLAGS.contains(it));
                let length = 1 + equals.len() + count;
                (count > 0 && !flags[count..].starts_with(char::is_alphanumeric))
                    .then(|| (Token::Word(&text[..length]), length))
            }
            _ => None,
        }
    }

    fn keeps_unknown_escapes(&self) -> bool {
        true
    }

    fn expression(&self, parser: &mut Parser) -> Compiled<Tree> {
        let mut items = vec![operators(parser, OR)?];
        while parser.accept(",") {
            items.push(operators(parser, OR)?);
        }
        Ok(if items.len() == 1 { items.remove(0) } else { Rc::new(Expression::Comma(items)) })
    }

    fn term(&self, parser: &mut Parser) -> Compiled<Tree> {
        let (tree, length) = match [0, 1, 2, 3].map(|distance| parser.peek_ahead(distance)) {
            [Token::Word(function @ ("env" | "strenv")), Token::Symbol("("), Token::Word(name), Token::Symbol(")")] => {
                (call(function, [constant(name)]), 4)
            }
            [Token::Symbol("..."), Token::Word("comments"), Token::Symbol("=" | "|="), Token::Text { text, .. }]
                if text.as_str() == Some("") =>
            {
                (call("_host", [constant("drop_comments")]), 4)
            }
            [Token::Format("yaml"), ..] => (call("to_yaml", []), 1),
            [Token::Format("yamld"), ..] => (call("from_yaml", []), 1),
            [Token::Format("jsond"), ..] => (call("from_json", []), 1),
            [Token::Format("csv"), ..] => (call("_row", [constant(",")]), 1),
            [Token::Format("tsv"), ..] => (call("_row", [constant("\t")]), 1),
            [Token::Field("*"), ..] => (children(), 1),
            _ => return parser.term(),
        };
        (0..length).for_each(|_| parser.advance());
        Ok(tree)
    }

    /// A key may be a path, with no parentheses.
    fn member(&self, parser: &mut Parser) -> Compiled<(Tree, Tree)> {
        let key = match [parser.peek(), parser.peek_ahead(1)] {
            [Token::Field(_) | Token::Symbol("."), _] => pipe(parser.postfix_term()?, call("tostring", [])),
            [Token::Word(_) | Token::Text { .. }, Token::Symbol(":")] | [Token::Symbol("("), _] => parser.key()?,
            _ => return parser.member(),
        };
        parser.expect(":")?;
        Ok((key, operators(parser, OR)?))
    }
}

/// The precedence of the operator that comes next.
fn precedence(token: &Token) -> Option<u8> {
    use Operator::*;
    Some(match (token, infix(token).map(|(operator, _)| operator)) {
        (Token::Symbol("|"), _) => PIPE,
        (Token::Word("as"), _) => ASSIGNMENT,
        (Token::Word(merge), _) if merge.starts_with('*') => {
            if merge.contains('=') {
                ASSIGNMENT
            } else {
                PRODUCT
            }
        }
        (_, operator) => match operator? {
            Infix::Or => OR,
            Infix::And => AND,
            Infix::Assign | Infix::Update | Infix::UpdateWith(_) | Infix::UpdateAlternative => ASSIGNMENT,
            Infix::Alternative => ALTERNATIVE,
            Infix::Operator(Add | Subtract) => SUM,
            Infix::Operator(Multiply | Divide | Remainder) => PRODUCT,
            Infix::Operator(_) => COMPARISON,
        },
    })
}

fn operators(parser: &mut Parser, lowest: u8) -> Compiled<Tree> {
    if parser.at("def") || parser.at("label") {
        return parser.comma_item();
    }
    let height = parser.height;
    let mut left = parser.postfix_term()?;
    while let Some(level) = precedence(&parser.peek()).filter(|&level| level >= lowest) {
        let token = parser.peek();
        parser.advance();
        parser.deepen()?;
        if token == Token::Word("as") {
            left = binding(parser, left)?;
            continue;
        }
        let right = operators(parser, if matches!(level, PIPE | ALTERNATIVE) { level } else { level + 1 })?;
        left = match (&token, infix(&token)) {
            (Token::Symbol(text) | Token::Word(text), _) if let Some(flags) = text.strip_prefix('*') => {
                merge(left, right, flags)
            }
            (_, Some((operator, _))) => Rc::new(Expression::Binary(operator, left, right)),
            _ => pipe(left, right),
        };
    }
    parser.height = height;
    Ok(left)
}

/// `flags` is what follows the `*`.
fn merge(left: Tree, right: Tree, flags: &str) -> Tree {
    let Some(flags) = flags.strip_prefix('=') else { return call("_merge", [left, right, constant(flags)]) };
    let merged = call("_merge", [identity(), variable("_operand"), constant(flags)]);
    bind(right, "_operand", Expression::Binary(Infix::Update, left, merged).into())
}

/// What follows `as`: `$name | body`, or `$name ireduce (initial; update)`.
fn binding(parser: &mut Parser, source: Tree) -> Compiled<Tree> {
    if let [Token::Variable(variable), Token::Word("ireduce")] = [parser.peek(), parser.peek_ahead(1)] {
        (0..2).for_each(|_| parser.advance());
        parser.expect("(")?;
        let initial = parser.pipeline()?;
        parser.expect(";")?;
        let (update, patterns) = (parser.pipeline()?, vec![Pattern::Variable(name(variable))]);
        parser.expect(")")?;
        return Ok(Rc::new(Expression::Fold { source, patterns, initial, update, extract: None }));
    }
    let patterns = parser.separated("?//", "|", Parser::pattern)?;
    Ok(Rc::new(Expression::Bind { source, patterns, body: operators(parser, OR)? }))
}
