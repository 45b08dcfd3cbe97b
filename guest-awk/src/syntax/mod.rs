//! From program text to a tree. This file has the parser's state, and the top level of a program.
mod dialect;
mod expressions;
mod lexer;
mod statements;
pub mod tree;

pub use dialect::Dialect;
use lexer::{Lexeme, Token, tokenize};
pub use lexer::{name_prefix, unescape};
use tree::{Action, BUILTINS, Expression, Function, Place, Program, SPECIALS, Statement};

/// Bounds the height of the tree, which is walked and dropped recursively.
const MAX_HEIGHT: usize = 1000;

pub struct Source {
    pub name: String,
    pub text: Vec<u8>,
}

impl Source {
    /// The libraries named by `@include`.
    pub fn includes(&self) -> Vec<Vec<u8>> {
        let library = |window: &[Lexeme]| match (&window[0].token, &window[1].token, &window[2].token) {
            (Token::Symbol("@"), Token::Name("include"), Token::String(name)) => Some(name.clone()),
            _ => None,
        };
        if self.text.contains(&b'@') {
            tokenize(&self.text, 0, Dialect::Gawk).windows(3).filter_map(library).collect()
        } else {
            Vec::new()
        }
    }
}

type Parsed<T> = Result<T, String>;

/// A function and the position of one of its parameters.
type Parameter = (usize, usize);

#[derive(Default)]
struct Parser<'s> {
    program: Program,
    dialect: Dialect,
    source: &'s [u8],
    lexemes: Vec<Lexeme<'s>>,
    position: usize,
    height: usize,
    /// The function being defined.
    function: Option<usize>,
    /// Parameters that are passed on, and what they are passed as.
    passings: Vec<(Parameter, Parameter)>,
    /// In the arguments of `print`, where `>` and `|` redirect.
    in_print: bool,
    in_begin_or_end: bool,
    loop_depth: usize,
    switch_depth: usize,
}

pub fn parse(sources: &[Source], dialect: Dialect) -> Parsed<Program> {
    let mut parser = Parser { dialect, ..Parser::default() };
    // A variable that is turned off keeps its slot, under a name that no program can spell.
    parser.program.globals =
        SPECIALS.iter().map(|(_, name)| if dialect.has(name) { name } else { "" }.into()).collect();
    for source in sources {
        let lines_before = parser.lexemes.last().map_or(0, |lexeme| lexeme.line);
        parser.program.sources.push((source.name.clone(), lines_before));
        (parser.source, parser.lexemes, parser.position) =
            (&source.text, tokenize(&source.text, lines_before + 1, dialect), 0);
        parser.skip_terminators();
        while *parser.peek() != Token::End {
            parser.item()?;
            parser.skip_terminators();
        }
    }
    parser.find_array_parameters();
    let program = parser.program;
    match program.functions.iter().find(|function| program.globals.contains(&function.name)) {
        Some(function) => Err(format!(
            "error: function `{}' called with space between name and `(',\nor used as a variable or an array",
            function.name
        )),
        None => Ok(program),
    }
}

impl<'s> Parser<'s> {
    fn lexeme(&self, distance: usize) -> &Lexeme<'s> {
        &self.lexemes[(self.position + distance).min(self.lexemes.len() - 1)]
    }

    fn peek(&self) -> &Token<'s> {
        &self.lexeme(0).token
    }

    /// The symbol at a distance ahead, or an empty string if something else is there.
    fn symbol(&self, distance: usize) -> &'static str {
        if let Token::Symbol(symbol) = self.lexeme(distance).token { symbol } else { "" }
    }

    fn accept(&mut self, symbol: &str) -> bool {
        let found = self.symbol(0) == symbol;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.accept(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn skip_terminators(&mut self) {
        while self.accept("\n") || self.accept(";") {}
    }

    fn unexpected(&self) -> String {
        self.error(match self.peek() {
            Token::Invalid(problem) => problem,
            Token::End | Token::Symbol("\n") => "unexpected newline or end of string",
            _ => "syntax error",
        })
    }

    /// Shows the current line, and points at the current token.
    fn error(&self, problem: &str) -> String {
        let Lexeme { offset, line, .. } = *self.lexeme(0);
        let start = memchr::memrchr(b'\n', &self.source[..offset]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &self.source[offset..]).map_or(self.source.len(), |at| offset + at);
        let (place, text) = (self.program.describe_line(line), String::from_utf8_lossy(&self.source[start..end]));
        format!("{place}: {text}\nawk: {place}: {}^ {problem}", " ".repeat(offset - start))
    }

    /// Accounts for one more level of the tree. Callers restore `height` when they are done.
    fn deepen(&mut self) -> Parsed<()> {
        self.height += 1;
        if self.height > MAX_HEIGHT || guest_kernel::stack::is_low() {
            return Err(self.error("the program is nested too deeply"));
        }
        Ok(())
    }

    fn name(&mut self) -> Parsed<&'s str> {
        match *self.peek() {
            Token::Name(name) if BUILTINS.iter().all(|builtin| builtin.1 != name) || !self.dialect.has(name) => {
                self.position += 1;
                Ok(name)
            }
            _ => Err(self.unexpected()),
        }
    }

    fn variable(&mut self) -> Parsed<Place> {
        let name = self.name()?;
        let parameters = self.function.map_or(&[][..], |function| &self.program.functions[function].parameters);
        if let Some(position) = parameters.iter().position(|parameter| parameter == name) {
            return Ok(Place::Local(position));
        }
        let globals = &mut self.program.globals;
        match name {
            "NF" => Ok(Place::FieldCount),
            "SYMTAB" | "FUNCTAB" if self.dialect.has(name) => {
                Err(self.error("SYMTAB and FUNCTAB are not supported; use an array of your own"))
            }
            _ => Ok(Place::Global(globals.iter().position(|global| global == name).unwrap_or_else(|| {
                globals.push(name.into());
                globals.len() - 1
            }))),
        }
    }

    fn function_index(&mut self, name: &str) -> usize {
        let functions = &mut self.program.functions;
        functions.iter().position(|function| function.name == name).unwrap_or_else(|| {
            functions.push(Function { name: name.into(), ..Function::default() });
            functions.len() - 1
        })
    }

    fn note_array(&mut self, place: &Place) {
        if let (Place::Local(position), Some(function)) = (place, self.function) {
            self.program.functions[function].is_array[*position] = true;
        }
    }

    fn find_array_parameters(&mut self) {
        let functions = &mut self.program.functions;
        while let Some(((caller, position), _)) = self.passings.iter().find(|((caller, local), (callee, position))| {
            !functions[*caller].is_array[*local] && functions[*callee].is_array.get(*position) == Some(&true)
        }) {
            functions[*caller].is_array[*position] = true;
        }
    }

    fn item(&mut self) -> Parsed<()> {
        let keyword = self.symbol(0);
        self.in_begin_or_end = matches!(keyword, "BEGIN" | "END");
        match (keyword, &self.lexeme(1).token) {
            ("function" | "func", _) => return self.function_definition(),
            ("@", Token::Name("include")) => self.position += 3,
            ("@", Token::Name("load" | "namespace")) => {
                return Err(self.error("@load and @namespace are not supported"));
            }
            ("BEGIN" | "END" | "BEGINFILE" | "ENDFILE", _) => {
                self.position += 1;
                let block = self.block()?;
                self.program.reads_input |= keyword != "BEGIN";
                match keyword {
                    "BEGIN" => self.program.begin.push(block),
                    "END" => self.program.end.push(block),
                    "BEGINFILE" => self.program.begin_file.push(block),
                    _ => self.program.end_file.push(block),
                }
            }
            _ => {
                let rule = self.rule()?;
                self.program.main.push(rule);
                self.program.reads_input = true;
            }
        }
        Ok(())
    }

    fn rule(&mut self) -> Parsed<Statement> {
        if self.symbol(0) == "{" {
            return self.block();
        }
        let line = self.lexeme(0).line;
        let mut pattern = self.expression()?;
        if self.accept(",") {
            let (index, last) = (self.program.range_count, self.expression()?);
            let is_inside = Expression::Or(Expression::InRange(index).into(), pattern.into());
            pattern = Expression::And(is_inside.into(), Expression::InRangeUntil(index, last.into()).into());
            self.program.range_count += 1;
        }
        let action = if self.symbol(0) == "{" {
            self.block()?
        } else {
            self.end_statement()?;
            let arguments = vec![Expression::record()];
            Statement { line, action: Action::Print { is_formatted: false, arguments, redirection: None } }
        };
        Ok(Statement { line, action: Action::If(pattern, action.into(), None) })
    }

    fn function_definition(&mut self) -> Parsed<()> {
        self.position += 1;
        let name = self.name()?;
        let index = self.function_index(name);
        if self.program.functions[index].body.is_some() {
            return Err(self.error(&format!("function name `{name}' previously defined")));
        }
        self.expect("(")?;
        let mut parameters: Vec<String> = Vec::new();
        while !self.accept(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            let parameter = self.name()?;
            let is_special = parameter == "NF"
                || SPECIALS.iter().any(|special| special.1 == parameter && self.dialect.has(parameter));
            if parameter == name || is_special || parameters.iter().any(|known| known == parameter) {
                return Err(self.error(&format!("function `{name}': cannot use `{parameter}' as a parameter name")));
            }
            parameters.push(parameter.into());
        }
        self.accept("\n");
        let is_array = vec![false; parameters.len()];
        self.program.functions[index] = Function { name: name.into(), parameters, is_array, body: None };
        self.function = Some(index);
        self.program.functions[index].body = Some(self.block()?);
        self.function = None;
        Ok(())
    }
}
