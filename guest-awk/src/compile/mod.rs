//! Flattens statements into instructions, so that a program can stop between any two of them.
//!
//! Expressions stay trees, but lose whatever can wait or run for long: a call of a function, `getline`, `system()`
//! and the like become instructions before them, which leave their results in temporaries. So `print n, f(x)` is
//!
//! ```text
//! Save n in t0;  Call f(x) into t1;  Print t0, t1
//! ```
//!
//! where `n` is saved first because `f` may change it.
mod expressions;

use crate::syntax::tree::{Action, Expression, Place, Program, Redirection, Statement};

/// A position in a list of instructions. While that is being built, the number of a label.
pub type Address = usize;
/// A position among the locals, after the parameters.
pub type Temporary = usize;

pub struct Instruction {
    pub line: u32,
    pub operation: Operation,
}

pub enum Operation {
    Evaluate(Expression),
    Save(Expression, Temporary),
    Print {
        is_formatted: bool,
        arguments: Vec<Expression>,
        redirection: Option<(Redirection, Expression)>,
    },
    Delete(Place),
    /// Only while the list is being built.
    Label(Address),
    Jump(Address),
    JumpUnless(Expression, Address),
    /// Jumps back while the condition holds.
    Repeat(Expression, Address),
    /// Jumps if the subject of a `switch` matches the label.
    Case(Temporary, Expression, Address),
    /// Notes the keys of an array, for `for (key in array)`.
    BeginKeys(Place),
    /// Assigns the next key and jumps back, if there is one.
    NextKey(Place, Address),
    EndKeys,
    Call(usize, Vec<Expression>, Temporary),
    /// `getline`, an indirect call, or a built-in function that may wait.
    Await(Expression, Temporary),
    Return(Option<Expression>),
    Next,
    NextFile,
    Exit(Option<Expression>),
}

/// The instructions of a function, or of all the rules of one kind. The last is `Return`.
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// Parameters and temporaries.
    pub locals: usize,
}

pub struct Compiled {
    pub begin: Code,
    pub begin_file: Code,
    pub main: Code,
    pub end_file: Code,
    pub end: Code,
    /// In the order of the program's functions, with none for one that is not defined.
    pub functions: Vec<Option<Code>>,
}

/// Takes the statements out of `program`.
pub fn compile(program: &mut Program) -> Compiled {
    let arrays: Vec<_> = program.functions.iter().map(|function| function.is_array.clone()).collect();
    let rules = |rules: &mut Vec<Statement>| Compiler::code(std::mem::take(rules), 0, &arrays);
    let functions = program.functions.iter_mut().map(|function| {
        function.body.take().map(|body| Compiler::code(vec![body], function.parameters.len(), &arrays))
    });
    Compiled {
        functions: functions.collect(),
        begin: rules(&mut program.begin),
        begin_file: rules(&mut program.begin_file),
        main: rules(&mut program.main),
        end_file: rules(&mut program.end_file),
        end: rules(&mut program.end),
    }
}

#[derive(Default)]
struct Compiler<'a> {
    /// For each function, which of its parameters are arrays.
    arrays: &'a [Vec<bool>],
    instructions: Vec<Instruction>,
    line: u32,
    labels: usize,
    parameters: usize,
    /// The first temporary that no enclosing statement uses.
    free: Temporary,
    locals: usize,
    on_break: Option<Address>,
    on_continue: Option<Address>,
}

impl Compiler<'_> {
    fn code(statements: Vec<Statement>, parameters: usize, arrays: &[Vec<bool>]) -> Code {
        let mut compiler = Compiler { arrays, parameters, free: parameters, locals: parameters, ..Default::default() };
        statements.into_iter().for_each(|statement| compiler.statement(statement));
        compiler.emit(Operation::Return(None));
        let (mut addresses, mut instructions) = (vec![0; compiler.labels], Vec::new());
        for instruction in compiler.instructions {
            match instruction.operation {
                Operation::Label(label) => addresses[label] = instructions.len(),
                _ => instructions.push(instruction),
            }
        }
        for instruction in &mut instructions {
            use Operation::*;
            if let Jump(target) | JumpUnless(_, target) | Repeat(_, target) | Case(_, _, target) | NextKey(_, target) =
                &mut instruction.operation
            {
                *target = addresses[*target];
            }
        }
        Code { instructions, locals: compiler.locals }
    }

    fn emit(&mut self, operation: Operation) {
        self.instructions.push(Instruction { line: self.line, operation });
    }

    fn label(&mut self) -> Address {
        self.labels += 1;
        self.labels - 1
    }

    fn temporary(&mut self) -> Temporary {
        self.free += 1;
        self.locals = self.locals.max(self.free);
        self.free - 1
    }

    fn statement(&mut self, Statement { line, action }: Statement) {
        let free = self.free;
        self.line = line;
        match action {
            Action::Evaluate(expression) => self.effect(expression),
            Action::Print { is_formatted, mut arguments, mut redirection } => {
                let destination = redirection.iter_mut().map(|(_, name)| name);
                self.extract_all(destination.chain(&mut arguments).map(|operand| (operand, true)).collect());
                self.emit(Operation::Print { is_formatted, arguments, redirection });
            }
            Action::Block(statements) => statements.into_iter().for_each(|statement| self.statement(statement)),
            Action::If(condition, consequence, alternative) => self.branch(condition, *consequence, alternative),
            Action::Loop { condition, tests_first, body, advance } => {
                let [start, next, test, end] = [(); 4].map(|()| self.label());
                if tests_first {
                    self.emit(Operation::Jump(test));
                }
                self.body(*body, [start, next, end], line);
                advance.into_iter().for_each(|advance| self.effect(advance));
                self.emit(Operation::Label(test));
                let condition = self.extracted(condition);
                self.emit(Operation::Repeat(condition, start));
                self.emit(Operation::Label(end));
            }
            Action::ForIn { variable, mut array, body } => {
                let [start, next, end] = [(); 3].map(|()| self.label());
                self.extract_from_place(&mut array);
                self.emit(Operation::BeginKeys(array));
                self.emit(Operation::Jump(next));
                self.body(*body, [start, next, end], line);
                self.emit(Operation::NextKey(variable, start));
                self.emit(Operation::Label(end));
                self.emit(Operation::EndKeys);
            }
            Action::Switch(subject, cases) => self.switch(subject, cases),
            Action::Delete(mut place) => {
                self.extract_from_place(&mut place);
                self.emit(Operation::Delete(place));
            }
            Action::Break => self.emit(self.on_break.map_or(Operation::Return(None), Operation::Jump)),
            Action::Continue => self.emit(self.on_continue.map_or(Operation::Return(None), Operation::Jump)),
            Action::Next => self.emit(Operation::Next),
            Action::NextFile => self.emit(Operation::NextFile),
            Action::Exit(status) => {
                let status = status.map(|status| self.extracted(status));
                self.emit(Operation::Exit(status));
            }
            Action::Return(value) => {
                let value = value.map(|value| self.extracted(value));
                self.emit(Operation::Return(value));
            }
        }
        self.free = free;
    }

    fn effect(&mut self, expression: Expression) {
        let expression = self.extracted(expression);
        if !self.is_temporary(&expression) {
            self.emit(Operation::Evaluate(expression));
        }
    }

    fn branch(&mut self, condition: Expression, consequence: Statement, alternative: Option<Box<Statement>>) {
        let (condition, mut end) = (self.extracted(condition), self.label());
        self.emit(Operation::JumpUnless(condition, end));
        self.statement(consequence);
        if let Some(alternative) = alternative {
            let otherwise = std::mem::replace(&mut end, self.label());
            self.emit(Operation::Jump(end));
            self.emit(Operation::Label(otherwise));
            self.statement(*alternative);
        }
        self.emit(Operation::Label(end));
    }

    /// The body of the loop on `line`, between the labels `start` and `next`.
    fn body(&mut self, body: Statement, [start, next, end]: [Address; 3], line: u32) {
        let outer = (self.on_break.replace(end), self.on_continue.replace(next));
        self.emit(Operation::Label(start));
        self.statement(body);
        self.emit(Operation::Label(next));
        (self.on_break, self.on_continue) = outer;
        self.line = line;
    }

    fn switch(&mut self, subject: Expression, cases: Vec<(Option<Expression>, Statement)>) {
        let (subject, saved, end) = (self.extracted(subject), self.temporary(), self.label());
        self.emit(Operation::Save(subject, saved));
        let (mut bodies, mut default) = (Vec::new(), None);
        for (label, body) in cases {
            let start = self.label();
            match label.map(|label| self.extracted(label)) {
                Some(label) => self.emit(Operation::Case(saved, label, start)),
                None => default = default.or(Some(start)),
            }
            bodies.push((start, body));
        }
        self.emit(Operation::Jump(default.unwrap_or(end)));
        let outer = self.on_break.replace(end);
        for (start, body) in bodies {
            self.emit(Operation::Label(start));
            self.statement(body);
        }
        self.on_break = outer;
        self.emit(Operation::Label(end));
    }
}
