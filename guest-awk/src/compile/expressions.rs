//! Takes out of an expression the parts that can wait, and keeps the order of evaluation.
use super::{Compiler, Instruction, Operation, Temporary};
use crate::syntax::tree::{Builtin, Expression, Place};

/// Each with whether it is used as a value. An array to fill, or the target of `sub`, is not.
type Operands<'e> = Vec<(&'e mut Expression, bool)>;

fn read(temporary: Temporary) -> Expression {
    Expression::Read(Place::Local(temporary))
}

fn take(expression: &mut Expression) -> Expression {
    std::mem::replace(expression, Expression::number(0.0))
}

fn truth(expression: Expression) -> Expression {
    Expression::Not(Expression::Not(expression.into()).into())
}

fn subscripts(mut place: &mut Place) -> Operands<'_> {
    let mut operands = Operands::new();
    loop {
        match place {
            Place::Element(array, subscript) => {
                operands.push((subscript, true));
                place = array;
            }
            Place::Field(index) => {
                operands.push((index, true));
                return operands;
            }
            _ => return operands,
        }
    }
}

fn values<const N: usize>(operands: [&mut Expression; N]) -> Operands<'_> {
    operands.into_iter().map(|operand| (operand, true)).collect()
}

fn arguments_of(arguments: &mut [Expression], is_place: impl Fn(usize) -> bool) -> Operands<'_> {
    arguments.iter_mut().enumerate().map(|(position, argument)| (argument, !is_place(position))).collect()
}

impl Compiler<'_> {
    pub(super) fn extracted(&mut self, mut expression: Expression) -> Expression {
        self.extract(&mut expression);
        expression
    }

    pub(super) fn extract_from_place(&mut self, place: &mut Place) {
        self.extract_all(subscripts(place));
    }

    pub(super) fn is_temporary(&self, expression: &Expression) -> bool {
        matches!(expression, Expression::Read(Place::Local(position)) if *position >= self.parameters)
    }

    fn extract(&mut self, expression: &mut Expression) {
        if matches!(expression, Expression::And(..) | Expression::Or(..) | Expression::Conditional(_)) {
            return self.extract_from_choice(expression);
        }
        let operands = self.operands(expression);
        self.extract_all(operands);
        if matches!(expression, Expression::Call(..) | Expression::IndirectCall(..) | Expression::Getline { .. })
            || matches!(expression, Expression::Builtin(builtin, _) if builtin.may_wait())
        {
            let result = self.temporary();
            self.emit(match std::mem::replace(expression, read(result)) {
                Expression::Call(function, arguments) => Operation::Call(function, arguments, result),
                other => Operation::Await(other, result),
            });
        }
    }

    /// The operands that are always evaluated, in the order in which they are.
    fn operands<'e>(&self, expression: &'e mut Expression) -> Operands<'e> {
        use Expression::*;
        let and_place = |mut operands: Operands<'e>, place| {
            operands.extend(subscripts(place));
            operands
        };
        match expression {
            Read(place) => subscripts(place),
            Group(operand) | Not(operand) | InRangeUntil(_, operand) => values([operand]),
            Assign(place, operand) | Append(place, operand) | Update { place, operand, .. } | In(operand, place) => {
                and_place(values([operand]), place)
            }
            Arithmetic(_, left, right) | Compare(_, left, right) | Matches(left, right) => values([left, right]),
            Concatenate(parts) => arguments_of(parts, |_| false),
            Call(function, arguments) => arguments_of(arguments, |at| self.arrays[*function].get(at) == Some(&true)),
            IndirectCall(_, arguments) => arguments_of(arguments, |_| true),
            Expression::Builtin(builtin, arguments) => {
                let has_target = matches!(builtin, self::Builtin::Sub | self::Builtin::Gsub);
                arguments_of(arguments, |at| builtin.array_arguments().contains(&at) || (has_target && at == 2))
            }
            Getline { source, target } => {
                let source = source.iter_mut().map(|(_, name)| (&mut **name, true));
                source.chain(target.iter_mut().flat_map(subscripts)).collect()
            }
            Constant(_) | Regex(_) | InRange(_) | And(..) | Or(..) | Conditional(_) => Operands::new(),
        }
    }

    /// Where an operand needs instructions, the operands before it are saved ahead of those.
    pub(super) fn extract_all(&mut self, mut operands: Operands) {
        let mut saved = 0;
        for position in 0..operands.len() {
            let start = self.instructions.len();
            self.extract(operands[position].0);
            if self.instructions.len() > start {
                let later = self.instructions.split_off(start);
                operands[saved..position].iter_mut().for_each(|(operand, is_value)| self.save(operand, *is_value));
                self.instructions.extend(later);
                saved = position;
            }
        }
    }

    fn save(&mut self, operand: &mut Expression, is_value: bool) {
        match operand {
            Expression::Constant(_) | Expression::Regex(_) => {}
            Expression::Read(_) if !is_value || self.is_temporary(operand) => {}
            _ => {
                let temporary = self.temporary();
                self.emit(Operation::Save(std::mem::replace(operand, read(temporary)), temporary));
            }
        }
    }

    /// The instructions that `expression` needs, which are not added to the list.
    fn instructions_for(&mut self, expression: &mut Expression) -> Vec<Instruction> {
        let start = self.instructions.len();
        self.extract(expression);
        self.instructions.split_off(start)
    }

    /// `&&`, `||` and `?:` become jumps if an operand that may be skipped needs instructions.
    fn extract_from_choice(&mut self, expression: &mut Expression) {
        let is_and = matches!(expression, Expression::And(..));
        let (condition, branches) = match expression {
            Expression::And(left, right) | Expression::Or(left, right) => {
                self.extract(left);
                let instructions = self.instructions_for(right);
                if instructions.is_empty() {
                    return;
                }
                let evaluated = (instructions, truth(take(right)));
                let decided = (Vec::new(), Expression::number(f64::from(!is_and)));
                (take(left), if is_and { [evaluated, decided] } else { [decided, evaluated] })
            }
            Expression::Conditional(parts) => {
                let [condition, consequence, alternative] = &mut **parts;
                self.extract(condition);
                let (first, second) = (self.instructions_for(consequence), self.instructions_for(alternative));
                if first.is_empty() && second.is_empty() {
                    return;
                }
                (take(condition), [(first, take(consequence)), (second, take(alternative))])
            }
            _ => return,
        };
        let (result, otherwise, end) = (self.temporary(), self.label(), self.label());
        let [(first, consequence), (second, alternative)] = branches;
        self.emit(Operation::JumpUnless(condition, otherwise));
        self.instructions.extend(first);
        self.emit(Operation::Save(consequence, result));
        self.emit(Operation::Jump(end));
        self.emit(Operation::Label(otherwise));
        self.instructions.extend(second);
        self.emit(Operation::Save(alternative, result));
        self.emit(Operation::Label(end));
        *expression = read(result);
    }
}
