//! `bc`.
mod library;
mod parse;

use std::cell::RefCell;
use std::rc::Rc;

use super::number::{MAX_DIGITS, Number, Outcome};
use guest_toolkit::prelude::*;
use hashbrown::HashMap;
use parse::{Expression, Function, Local, Parser, Place, Statement};

const MAX_CALL_DEPTH: usize = 5000;

/// Calculate with any precision, reading each FILE and then standard input.
#[derive(Args)]
pub struct Bc {
    /// Define s, c, a, l, e and j, and set scale to 20.
    #[flag(short = 'l', long)]
    mathlib: bool,
    /// Print no banner, as is always so.
    #[flag(short = 'q', long = "quiet")]
    _quiet: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Bc {
    async fn run(self, cx: &Context) -> Result {
        let mut sources = Vec::new();
        for name in &self.files {
            sources.push((name.to_string(), cx.read_file(name).await.or(Err(format!("File {name} is unavailable.")))?));
        }
        if !sources.iter().any(|(_, text)| text.lines().any(|line| line.trim_ascii() == b"quit")) {
            sources.push(("(standard_in)".into(), cx.stdin()?.read_to_end().await?));
        }
        // Long numbers are printed with continuation lines, and must read back.
        let sources: Vec<_> =
            sources.into_iter().map(|(name, text)| (name, text.to_str_lossy().replace("\\\n", ""))).collect();
        let length = cx.env().get("BC_LINE_LENGTH").and_then(|text| text.to_str().ok()?.parse().ok());
        let mut machine = Machine {
            cx,
            variables: HashMap::new(),
            arrays: HashMap::new(),
            functions: HashMap::new(),
            has_library: self.mathlib,
            scale: if self.mathlib { 20 } else { 0 },
            input_base: 10,
            output_base: 10,
            line_length: length.filter(|length| !(1..3).contains(length)).unwrap_or(70),
            column: 0,
            call_depth: 0,
        };
        for (name, text) in &sources {
            let mut parser = Parser::new(text);
            while let Some(line) = parser.line() {
                cx.tick(20).await;
                let outcome = match line {
                    Ok(statements) => Ok(machine.execute(&Statement::Block(statements)).await),
                    Err(number) => Err(number),
                };
                match outcome {
                    Err(number) => cx.write_stderr(format!("{name} {number}: syntax error\n")),
                    Ok(Err(Stop::Error(problem))) => {
                        cx.write_stderr(format!("Runtime error (func=(main)): {problem}\n"))
                    }
                    Ok(Err(Stop::Halt)) => return Ok(()),
                    Ok(_) => {}
                }
            }
        }
        Ok(())
    }
}

enum Stop {
    Break,
    Continue,
    Return(Number),
    Halt,
    Error(String),
}

impl From<String> for Stop {
    fn from(problem: String) -> Stop {
        Stop::Error(problem)
    }
}

type Boxed<'a, T> = std::pin::Pin<Box<dyn Future<Output = Result<T, Stop>> + 'a>>;

type Array = Rc<RefCell<HashMap<i64, Number>>>;

struct Machine<'s> {
    cx: &'s Context,
    /// Scope is dynamic: a call saves the values that its locals hide, and puts them back.
    variables: HashMap<&'s str, Number>,
    arrays: HashMap<&'s str, Array>,
    functions: HashMap<&'s str, Rc<Function<'s>>>,
    has_library: bool,
    scale: usize,
    input_base: usize,
    output_base: usize,
    line_length: usize,
    column: usize,
    call_depth: usize,
}

impl<'s> Machine<'s> {
    fn print(&mut self, text: &str) {
        for byte in text.bytes() {
            if byte != b'\n' && self.column + 2 == self.line_length {
                self.cx.stdout.push("\\\n");
                self.column = 0;
            }
            self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            self.cx.stdout.push_byte(byte);
        }
    }

    fn print_number(&mut self, number: Number, end: &str) -> Result<(), Stop> {
        self.print(&(number.show(self.output_base as u32) + end));
        self.variables.insert("last", number);
        Ok(())
    }

    fn execute<'a>(&'a mut self, statement: &'a Statement<'s>) -> Boxed<'a, ()> {
        Box::pin(self.perform(statement))
    }

    async fn perform(&mut self, statement: &Statement<'s>) -> Result<(), Stop> {
        self.cx.tick(2).await;
        self.cx.stdout.drain().await.or(Err(Stop::Halt))?;
        match statement {
            Statement::Show(expression) => {
                let value = self.evaluate(expression).await?;
                match expression {
                    Expression::Assign(..) => Ok(()),
                    Expression::Call(name, _) if self.functions.get(name).is_some_and(|it| it.is_void) => Ok(()),
                    _ => self.print_number(value, "\n"),
                }
            }
            Statement::Print(expression) => {
                self.evaluate(expression).await.and_then(|value| self.print_number(value, ""))
            }
            Statement::Text(text) => {
                self.print(text);
                Ok(())
            }
            Statement::Block(statements) => {
                for statement in statements {
                    self.execute(statement).await?;
                }
                Ok(())
            }
            Statement::If(condition, branches) => {
                let is_false = self.evaluate(condition).await?.is_zero();
                self.execute(&branches[usize::from(is_false)]).await
            }
            Statement::Loop([start, condition, advance], body) => {
                self.clause(start).await?;
                while self.clause(condition).await? {
                    match self.execute(body).await {
                        Ok(()) | Err(Stop::Continue) => self.clause(advance).await?,
                        Err(Stop::Break) => break,
                        Err(stop) => return Err(stop),
                    };
                }
                Ok(())
            }
            Statement::Define(name, function) => {
                self.functions.insert(name, function.clone());
                Ok(())
            }
            Statement::Return(value) => Err(Stop::Return(self.evaluate(value).await?)),
            Statement::Break => Err(Stop::Break),
            Statement::Continue => Err(Stop::Continue),
            Statement::Halt => Err(Stop::Halt),
        }
    }

    /// The truth of a loop's clause. A missing one is true.
    async fn clause(&mut self, clause: &Option<Expression<'s>>) -> Result<bool, Stop> {
        let Some(clause) = clause else { return Ok(true) };
        Ok(!self.evaluate(clause).await?.is_zero())
    }

    fn evaluate<'a>(&'a mut self, expression: &'a Expression<'s>) -> Boxed<'a, Number> {
        Box::pin(self.compute(expression))
    }

    async fn compute(&mut self, expression: &Expression<'s>) -> Result<Number, Stop> {
        if guest_kernel::stack::is_low() || self.call_depth > MAX_CALL_DEPTH {
            return Err(Stop::Error("recursion is too deep for the stack limit; use a loop".into()));
        }
        let truth = |truth: bool| Number::from(usize::from(truth));
        Ok(match expression {
            Expression::Number(digits) => Number::parse(digits, self.input_base as u32),
            Expression::Read(place) => self.subscript(place).await.map(|index| self.load(place.0, index))?,
            Expression::Array(name) => return Err(Stop::Error(format!("{name}[] is not a number"))),
            Expression::Assign(place, operator, operand) => {
                let (index, operand) = (self.subscript(place).await?, self.evaluate(operand).await?);
                let value = if operator.is_empty() {
                    operand
                } else {
                    self.apply(operator, &self.load(place.0, index), &operand)?
                };
                self.store(place.0, index, value.clone()).map(|()| value)?
            }
            Expression::Step(place, operator, yields_old) => {
                let index = self.subscript(place).await?;
                let old = self.load(place.0, index);
                let new = self.apply(operator, &old, &1.into())?;
                self.store(place.0, index, new.clone()).map(|()| if *yields_old { old } else { new })?
            }
            Expression::Unary("-", operand) => self.evaluate(operand).await?.negated(),
            Expression::Unary("!", operand) => truth(self.evaluate(operand).await?.is_zero()),
            Expression::Unary(_, operand) => self.evaluate(operand).await?,
            Expression::Chain(first, rest) => {
                let mut left = self.evaluate(first).await?;
                for (operator, operand) in rest {
                    left = match *operator {
                        "&&" => truth(!left.is_zero() && !self.evaluate(operand).await?.is_zero()),
                        "||" => truth(!left.is_zero() || !self.evaluate(operand).await?.is_zero()),
                        _ => {
                            let right = self.evaluate(operand).await?;
                            self.charge(self.apply(operator, &left, &right)?).await
                        }
                    };
                }
                left
            }
            Expression::Call(name, arguments) => match self.functions.get(name).cloned() {
                Some(function) => self.call(&function, arguments).await?,
                None => {
                    let mut values = Vec::new();
                    for argument in arguments {
                        values.push(self.evaluate(argument).await?);
                    }
                    self.charge(self.builtin(name, &values)?).await
                }
            },
        })
    }

    /// Counts the work that went into a result.
    async fn charge(&self, result: Number) -> Number {
        self.cx.tick(result.size() as u32 + 1).await;
        result
    }

    fn apply(&self, operator: &str, left: &Number, right: &Number) -> Outcome {
        match operator {
            "+" => Ok(left.add(right)),
            "-" => Ok(left.add(&right.negated())),
            "*" => left.multiply(right, self.scale),
            "/" => left.divide(right, self.scale),
            "%" => left.remainder(right, self.scale),
            "^" => {
                if right.scale > 0 {
                    self.cx.write_stderr("Runtime warning (func=(main)): non-zero scale in exponent\n");
                }
                left.power(right.to_integer(), self.scale)
            }
            _ => Ok(usize::from(
                operator.contains(['<', '=', '>'][(left.compare(right) as i8 + 1) as usize]) != (operator == "!="),
            )
            .into()),
        }
    }

    fn builtin(&self, name: &str, arguments: &[Number]) -> Outcome {
        match (name, arguments) {
            ("sqrt", [x]) => x.square_root(self.scale),
            ("length", [x]) => Ok(x.length().into()),
            ("scale", [x]) => Ok(x.scale.into()),
            ("read", []) => Err("read() is not supported; put the number in the program".into()),
            _ => (self.has_library.then(|| library::call(name, arguments, self.scale)).flatten())
                .unwrap_or_else(|| Err(format!("Function {name} not defined."))),
        }
    }

    async fn subscript(&mut self, Place(_, index): &Place<'s>) -> Result<Option<i64>, Stop> {
        let Some(index) = index else { return Ok(None) };
        Ok(Some(self.evaluate(index).await?.to_integer()))
    }

    fn load(&self, name: &str, index: Option<i64>) -> Number {
        match (name, index) {
            (_, Some(index)) => {
                self.arrays.get(name).and_then(|array| array.borrow().get(&index).cloned()).unwrap_or_default()
            }
            ("scale", _) => self.scale.into(),
            ("ibase", _) => self.input_base.into(),
            ("obase", _) => self.output_base.into(),
            _ => self.variables.get(name).cloned().unwrap_or_default(),
        }
    }

    fn store(&mut self, name: &'s str, index: Option<i64>, value: Number) -> Outcome<()> {
        match (name, index) {
            (_, Some(..0)) => return Err(format!("Array {name} subscript out of bounds.")),
            (_, Some(index)) => _ = self.arrays.entry(name).or_default().borrow_mut().insert(index, value),
            ("scale", _) if value.to_integer() > MAX_DIGITS as i64 => {
                return Err(format!("scale is at most {MAX_DIGITS}"));
            }
            ("scale", _) => self.scale = value.to_integer().max(0) as usize,
            ("ibase", _) => self.input_base = value.to_integer().clamp(2, 36) as usize,
            ("obase", _) => self.output_base = value.to_integer().clamp(2, i32::MAX.into()) as usize,
            _ => _ = self.variables.insert(name, value),
        }
        Ok(())
    }

    async fn call(&mut self, function: &Function<'s>, arguments: &[Expression<'s>]) -> Result<Number, Stop> {
        if arguments.len() != function.parameters.len() {
            return Err(Stop::Error("Parameter number mismatch".into()));
        }
        let mut values = Vec::new();
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            values.push(match argument {
                Expression::Array(name) if parameter.is_array => {
                    let array = self.arrays.entry(name).or_default();
                    (Number::default(), if parameter.is_reference { array.clone() } else { Rc::new((**array).clone()) })
                }
                _ => (self.evaluate(argument).await?, Array::default()),
            });
        }
        let locals: Vec<&Local> = function.parameters.iter().chain(&function.autos).collect();
        values.resize_with(locals.len(), Default::default);
        locals.iter().zip(&mut values).for_each(|(local, value)| self.exchange(local, value));
        self.call_depth += 1;
        let outcome = self.execute(&function.body).await;
        self.call_depth -= 1;
        locals.iter().zip(&mut values).rev().for_each(|(local, value)| self.exchange(local, value));
        match outcome {
            Ok(()) => Ok(Number::default()),
            Err(Stop::Return(value)) => Ok(value),
            Err(stop) => Err(stop),
        }
    }

    fn exchange(&mut self, local: &Local<'s>, (number, array): &mut (Number, Array)) {
        match local.is_array {
            true => std::mem::swap(self.arrays.entry(local.name).or_default(), array),
            false => std::mem::swap(self.variables.entry(local.name).or_default(), number),
        }
    }
}
