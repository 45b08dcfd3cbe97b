//! Evaluates nodes that loop, wait or yield several outputs, by backtracking.
//!
//! Take `[.[] | f]`, where `f` is not simple. The array leaves a choice that holds its items, and a frame that adds to them. The pipe adds
//! a frame for `f`, and `.[]` leaves a choice for its children. Each child goes through the two frames, and then
//! the machine backtracks for the next. After the last it reaches the array's choice, which yields the items.
use super::choices::{Choice, Rest};
use super::continuation::{Continuation, Frame};
use super::environment::{Binding, Environment};
use super::item::{AnyItem, Item, Located};
use super::{Host, simple};
use crate::compile::Program;
use crate::compile::node::{Kind, Node};
use crate::error::{Result, Stop};
use crate::value::Value;

pub const STEPS_PER_TURN: u32 = 128;
/// Frames and choices together. Recursion that needs more has most likely no end.
const MAX_DEPTH: usize = 1 << 19;
/// About what one level of recursion takes.
const LEVEL_SIZE: usize = 256;

pub enum State<'p> {
    Evaluate(&'p Node, Environment<'p>, AnyItem),
    /// Give this to the innermost frame.
    Yield(AnyItem),
    Backtrack,
    Paused(Box<Pause<'p>>),
}

impl From<Option<AnyItem>> for State<'_> {
    #[inline]
    fn from(output: Option<AnyItem>) -> Self {
        output.map_or(State::Backtrack, State::Yield)
    }
}

/// What only the caller, who can await, can do.
pub enum Pause<'p> {
    Finished,
    Output(Value),
    Input(Reading),
    File(Value),
    /// Give other processes a turn, and go on from this state.
    Turn(State<'p>),
}

pub struct Reading {
    pub origin: Option<Box<Located>>,
    /// `inputs`, not `input`.
    pub is_repeated: bool,
}

pub struct Machine<'p> {
    program: &'p Program,
    pub(super) continuation: Continuation<'p>,
    pub(super) choices: Vec<Choice<'p>>,
    labels: u32,
    pub(super) steps: u32,
    /// The depth up to which memory is known to last.
    safe_depth: usize,
}

/// The output of a simple node; without one, the machine backtracks.
macro_rules! output {
    ($evaluation:expr) => {
        match $evaluation? {
            Some(output) => output,
            None => return Ok(State::Backtrack),
        }
    };
}

impl<'p> Machine<'p> {
    pub fn start(program: &'p Program, input: Value) -> (Self, State<'p>) {
        let continuation = Continuation::default();
        let machine = Self { program, continuation, choices: Vec::new(), labels: 0, steps: 0, safe_depth: 1024 };
        (machine, State::Evaluate(&program.main, Environment::default(), input.into()))
    }

    pub fn run(&mut self, mut state: State<'p>, host: &mut dyn Host) -> Result<Pause<'p>> {
        while self.steps < STEPS_PER_TURN {
            self.steps += 1;
            let next = match state {
                State::Evaluate(node, environment, input) => self.evaluate(node, environment, input, host),
                State::Yield(output) => match self.continuation.pop() {
                    Some(frame) => self.deliver(frame, output, host),
                    None => return Ok(Pause::Output(output.into_value())),
                },
                State::Backtrack if self.choices.is_empty() => return Ok(Pause::Finished),
                State::Backtrack => self.backtrack(host),
                State::Paused(pause) => return Ok(*pause),
            };
            state = next.or_else(|stop| self.raise(stop))?;
        }
        self.steps = 0;
        Ok(Pause::Turn(state))
    }

    /// Goes on after [`Pause::Input`].
    pub fn take_input(&mut self, reading: Reading, input: Result<Option<Value>>) -> Result<State<'p>> {
        match input {
            Ok(Some(value)) => Ok(State::Yield(AnyItem::computed(&reading.origin, value))),
            Ok(None) if reading.is_repeated => {
                self.choices.pop();
                Ok(State::Backtrack)
            }
            Ok(None) => self.raise(Stop::message("break")),
            Err(stop) => self.raise(stop),
        }
    }

    /// Goes on after [`Pause::File`].
    pub fn take_file(&mut self, content: Result<Value>) -> Result<State<'p>> {
        content.map(|text| State::Yield(text.into())).or_else(|stop| self.raise(stop))
    }

    /// Finds what catches `stop`. A `try` whose body has yielded is no longer among the frames, so it is passed by.
    #[cold]
    fn raise(&mut self, stop: Stop) -> Result<State<'p>> {
        let catcher = std::iter::from_fn(|| self.continuation.pop()).find(|frame| match (frame, &stop) {
            (Frame::Try { .. }, Stop::Error(_) | Stop::Break(_)) => true,
            (Frame::Label { label, .. }, Stop::Break(target)) => label == target,
            _ => false,
        });
        let mark = match catcher {
            Some(Frame::Try { mark, .. } | Frame::Label { mark, .. }) => mark,
            _ => 0,
        };
        while self.choices.len() > mark {
            if let Some(Choice { rest: Rest::Patterns { node, next, environment, input }, continuation, .. }) =
                self.choices.pop()
                && matches!(stop, Stop::Error(_))
            {
                self.continuation = continuation;
                return Ok(self.try_pattern(node, next, environment, input));
            }
        }
        match catcher {
            Some(Frame::Try { handler, environment, origin, .. }) => {
                Ok(State::Evaluate(handler, environment, AnyItem::computed(&origin, stop.into_caught()?)))
            }
            Some(_) => Ok(State::Backtrack),
            None => Err(stop),
        }
    }

    #[inline]
    fn evaluate(
        &mut self,
        node: &'p Node,
        environment: Environment<'p>,
        input: AnyItem,
        host: &mut dyn Host,
    ) -> Result<State<'p>> {
        if node.is_simple {
            return simple::flowing(host, node, &environment, input).map(State::from);
        }
        Ok(match &node.kind {
            Kind::Pipe(left, right) if left.is_simple => {
                let middle = output!(simple::flowing(host, left, &environment, input));
                State::Evaluate(right, environment, middle)
            }
            Kind::Pipe(left, right) => {
                self.continuation.push(Frame::Pipe(right, environment.clone()));
                State::Evaluate(left, environment, input)
            }
            Kind::Comma(items) => {
                self.choose(Rest::Nodes(items, environment, input), None);
                State::Backtrack
            }
            Kind::If(condition, consequence, alternative) => {
                let truth = output!(simple::operand(host, condition, &environment, input.value())).is_truthy();
                State::Evaluate(if truth { consequence } else { alternative }, environment, input)
            }
            Kind::Bind { source, binder, body } if source.is_simple => {
                let value = output!(simple::operand(host, source, &environment, input.value()));
                State::Evaluate(body, environment.with_value(*binder, value), input)
            }
            Kind::Bind { source, binder, body } => {
                let value = input.value().clone();
                self.continuation.push(Frame::Bind { binder: *binder, body, environment: environment.clone(), input });
                State::Evaluate(source, environment, value.into())
            }
            Kind::Call { function, arguments } => self.call(*function, arguments, &environment, input, host)?,
            Kind::Parameter(binder) if let Some(Binding::Filter(body, captured)) = environment.get(*binder) => {
                State::Evaluate(body, captured.clone(), input)
            }
            Kind::Iterate { optional } => {
                if !optional {
                    input.value().children().map(drop)?;
                }
                input.require_iterable()?;
                self.choose(Rest::Children(input, 0), None);
                State::Backtrack
            }
            _ => self.begin(node, environment, input, host)?,
        })
    }

    /// The rarer nodes.
    #[inline(never)]
    fn begin(
        &mut self,
        node: &'p Node,
        environment: Environment<'p>,
        mut input: AnyItem,
        host: &mut dyn Host,
    ) -> Result<State<'p>> {
        let (origin, mark) = (input.origin(), self.choices.len());
        let (frame, source) = match &node.kind {
            Kind::Descend => {
                self.choose(Rest::Descendants(vec![(input.clone(), 0)]), None);
                return Ok(State::Yield(input));
            }
            Kind::Range(bounds) => {
                let mut numbers = [0.0; 3];
                for (number, bound) in numbers.iter_mut().zip(&**bounds) {
                    let bound = output!(simple::operand(host, bound, &environment, input.value()));
                    *number = bound.as_number().ok_or_else(|| Stop::message("Range bounds must be numeric"))?;
                }
                let [current, end, step] = numbers;
                self.choose(Rest::Range { current, end, step }, origin);
                return Ok(State::Backtrack);
            }
            Kind::Inputs => {
                self.choose(Rest::Inputs, origin);
                return Ok(State::Backtrack);
            }
            Kind::Input => return Ok(State::Paused(Box::new(Pause::Input(Reading { origin, is_repeated: false })))),
            Kind::File => return Ok(State::Paused(Box::new(Pause::File(input.into_value())))),
            Kind::FirstWorking { .. } => return Ok(self.try_pattern(node, 0, environment, input)),
            Kind::Alternative(preferred, fallback) => {
                self.choose(Rest::Nodes(std::slice::from_ref(fallback), environment.clone(), input.clone()), None);
                (Frame::Preferred { mark }, preferred)
            }
            Kind::Try(body, handler) => (Frame::Try { handler, environment: environment.clone(), origin, mark }, body),
            Kind::Label(binder, body) => {
                self.labels = self.labels.wrapping_add(1);
                self.continuation.push(Frame::Label { label: self.labels, mark });
                return Ok(State::Evaluate(body, environment.with(*binder, Binding::Label(self.labels)), input));
            }
            Kind::First(source) => (Frame::First { mark }, source),
            Kind::Window { start, end, source } => {
                let start = output!(simple::operand(host, start, &environment, input.value())).as_number();
                let end = output!(simple::operand(host, end, &environment, input.value())).as_number();
                self.choose(Rest::Count(0.0), None);
                (Frame::Window { start: start.unwrap_or(0.0), end: end.unwrap_or(f64::INFINITY), mark }, source)
            }
            Kind::Last(source) => {
                self.choose(Rest::Latest { item: None, is_yielded: true }, None);
                (Frame::Gather { mark }, source)
            }
            Kind::Array(items)
                if let Kind::Pipe(first, filter) = &items.kind
                    && matches!(first.kind, Kind::Iterate { .. })
                    && filter.is_simple
                    && input.value().is_container() =>
            {
                let source = input.into_value();
                self.choose(Rest::Mapping { source, position: 0, filter, environment, items: Vec::new() }, origin);
                return Ok(State::Backtrack);
            }
            Kind::Array(source) => {
                self.choose(Rest::Array(Vec::new()), origin);
                input = input.into_value().into();
                (Frame::Gather { mark }, source)
            }
            Kind::Path(source) => {
                input = AnyItem::at_root(input.into_value());
                (Frame::PathOf { origin }, source)
            }
            Kind::Assign { paths, .. } | Kind::Update { paths, .. } => {
                let root = input.into_value();
                input = AnyItem::at_root(root.clone());
                let environment = environment.clone();
                self.choose(Rest::Paths { paths: Vec::new(), assignment: node, environment, root }, origin);
                (Frame::Gather { mark }, paths)
            }
            Kind::Fold { source, initial, extract, .. } => {
                let item = Some(output!(simple::flowing(host, initial, &environment, input.clone())));
                let is_reduce = extract.is_none();
                self.choose(
                    if is_reduce { Rest::Reduction(item) } else { Rest::Latest { item, is_yielded: false } },
                    origin,
                );
                input = input.into_value().into();
                (Frame::FoldItem { fold: node, environment: environment.clone(), mark }, source)
            }
            _ => return Err(Stop::message("internal error: a simple node was compiled as a generator")),
        };
        self.continuation.push(frame);
        Ok(State::Evaluate(source, environment, input))
    }

    #[inline]
    fn deliver(&mut self, frame: Frame<'p>, output: AnyItem, host: &mut dyn Host) -> Result<State<'p>> {
        Ok(match frame {
            Frame::Pipe(right, environment) => return self.evaluate(right, environment, output, host),
            Frame::Bind { binder, body, environment, input } => {
                State::Evaluate(body, environment.with_value(binder, output.into_value()), input)
            }
            Frame::BindAll { binders, body, mut environment, input } => {
                for (binder, value) in binders.iter().zip(output.value().children()?) {
                    environment = environment.with_value(*binder, value.clone());
                }
                State::Evaluate(body, environment, input)
            }
            Frame::Preferred { .. } if !output.value().is_truthy() => State::Backtrack,
            Frame::Preferred { mark } => {
                if self.choices.len() == mark + 1 {
                    self.choices.pop();
                } else {
                    self.choices[mark].rest = Rest::Nothing;
                }
                State::Yield(output)
            }
            Frame::Try { .. } | Frame::Label { .. } => State::Yield(output),
            Frame::First { mark } => {
                self.choices.truncate(mark);
                State::Yield(output)
            }
            Frame::Window { start, end, mark } => {
                let Rest::Count(seen) = &mut self.choices[mark].rest else { return Ok(State::Backtrack) };
                *seen += 1.0;
                let is_wanted = *seen > start;
                if *seen >= end {
                    self.choices.truncate(mark);
                }
                is_wanted.then_some(output).into()
            }
            Frame::PathOf { origin } => State::Yield(AnyItem::computed(&origin, output.path()?.into())),
            Frame::Gather { mark } => self.gather(mark, output).map(|()| State::Backtrack)?,
            Frame::FoldItem { fold, environment, mark } => self.fold(fold, &environment, mark, output, host)?,
            Frame::FoldState { extract, environment, mark } => self.keep_state(extract, environment, mark, output)?,
        })
    }

    /// Updates the state of `reduce` or `foreach` with one item.
    fn fold(
        &mut self,
        fold: &'p Node,
        environment: &Environment<'p>,
        mark: usize,
        item: AnyItem,
        host: &mut dyn Host,
    ) -> Result<State<'p>> {
        let Choice { rest, origin, .. } = &mut self.choices[mark];
        let (Kind::Fold { binder, update, extract, .. }, Rest::Reduction(state) | Rest::Latest { item: state, .. }) =
            (&fold.kind, rest)
        else {
            return Ok(State::Backtrack);
        };
        let state = state.take().unwrap_or_else(|| AnyItem::computed(origin, Value::Null));
        let (extract, environment) = (extract.as_deref(), environment.with_value(*binder, item.into_value()));
        if update.is_simple {
            let state = output!(simple::flowing(host, update, &environment, state));
            return self.keep_state(extract, environment, mark, state);
        }
        self.continuation.push(Frame::FoldState { extract, environment: environment.clone(), mark });
        Ok(State::Evaluate(update, environment, state))
    }

    #[inline]
    fn keep_state(
        &mut self,
        extract: Option<&'p Node>,
        environment: Environment<'p>,
        mark: usize,
        state: AnyItem,
    ) -> Result<State<'p>> {
        let next = extract.map_or(State::Backtrack, |extract| State::Evaluate(extract, environment, state.clone()));
        self.gather(mark, state).map(|()| next)
    }

    fn try_pattern(&mut self, node: &'p Node, at: usize, environment: Environment<'p>, input: AnyItem) -> State<'p> {
        let Kind::FirstWorking { choices, binders, body } = &node.kind else { return State::Backtrack };
        if at + 1 < choices.len() {
            let (environment, input) = (environment.clone(), input.clone());
            self.choose(Rest::Patterns { node, next: at + 1, environment, input }, None);
        }
        let value = input.value().clone();
        self.continuation.push(Frame::BindAll { binders, body, environment: environment.clone(), input });
        State::Evaluate(&choices[at], environment, value.into())
    }

    fn call(
        &mut self,
        function: usize,
        arguments: &'p [Node],
        caller: &Environment<'p>,
        input: AnyItem,
        host: &mut dyn Host,
    ) -> Result<State<'p>> {
        if self.choices.len() + self.continuation.depth() > self.safe_depth {
            if self.safe_depth >= MAX_DEPTH || !host.process().has_room_for(2 * self.safe_depth * LEVEL_SIZE) {
                return Err(Stop::message("recursion is too deep; use reduce, until or a tail call"));
            }
            self.safe_depth *= 2;
        }
        let function = &self.program.functions[function];
        let mut environment = caller.back_to(function.encloser);
        for ((binder, is_value), argument) in function.parameters.iter().zip(arguments) {
            let binding = match argument.kind {
                _ if *is_value => Binding::Value(output!(simple::operand(host, argument, caller, input.value()))),
                Kind::Parameter(passed_on) if let Some(binding) = caller.get(passed_on) => binding.clone(),
                _ => Binding::Filter(argument, caller.clone()),
            };
            environment = environment.with(*binder, binding);
        }
        Ok(State::Evaluate(&function.body, environment, input))
    }
}
