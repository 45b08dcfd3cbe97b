//! `declare`, `local`, `export` and `readonly`.

use super::flags::{Flags, for_each_once, misused};
use super::{Args, listing};
use crate::context::{ArrayArgument, Context};
use crate::flow::{Flow, Unwind};
use crate::state::{Attributes, Options, Shopts, Value, Variable};
use crate::syntax::ast::ParameterName;
use crate::syntax::{Parser, arithmetic, tokens};
use crate::text::show;
use crate::variables::{Element, Selector};
use crate::{expand, trace, variables};

/// What the options ask for.
#[derive(Default)]
pub(super) struct Request {
    pub add: Attributes,
    pub remove: Attributes,
    pub functions: bool,
    /// `-F`
    pub names_only: bool,
    pub print: bool,
    pub place: Place,
    /// `-I`
    pub inherit: bool,
}

/// Which variable of a name is meant.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Place {
    /// The one that an assignment would change.
    #[default]
    Visible,
    Local,
    Global,
}

enum Assigned<'a> {
    Nothing,
    Text(&'a [u8]),
    Array(Vec<Element>),
}

/// `name[subscript]+=value`, taken apart.
struct Operand<'a> {
    name: &'a [u8],
    /// With the subscript, if there is one.
    target: &'a [u8],
    append: bool,
    value: Assigned<'a>,
}

impl<'a> Operand<'a> {
    fn parse(text: &'a [u8], array: Option<ArrayArgument>) -> Option<Self> {
        let (mut rest, name) = tokens::name(text).ok()?;
        if let [b'[', inside @ ..] = rest {
            rest = &inside[arithmetic::subscript_length(inside).filter(|&length| length > 0)? + 1..];
        }
        let target = &text[..text.len() - rest.len()];
        if let Some(ArrayArgument { append, elements }) = array {
            return Some(Self { name, target, append, value: Assigned::Array(elements) });
        }
        if rest.is_empty() {
            return Some(Self { name, target, append: false, value: Assigned::Nothing });
        }
        let (value, append) = tokens::assignment_operator(rest).ok()?;
        Some(Self { name, target, append, value: Assigned::Text(value) })
    }
}

pub fn declare(cx: &mut Context, args: Args) -> Flow {
    let place = if cx.state.variables.function_depth() > 0 { Place::Local } else { Place::Visible };
    let (request, operands) = parse_options(cx, args, place)?;
    run(cx, &request, args, operands)
}

pub fn local(cx: &mut Context, args: Args) -> Flow {
    if cx.state.variables.function_depth() == 0 {
        return cx.io.fail("can only be used in a function");
    }
    declare(cx, args)
}

pub fn export(cx: &mut Context, args: Args) -> Flow {
    mark(cx, args, Attributes::EXPORTED)
}

pub fn readonly(cx: &mut Context, args: Args) -> Flow {
    mark(cx, args, Attributes::READONLY)
}

fn mark(cx: &mut Context, args: Args, attribute: Attributes) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "aAfnp")?;
    let mut request = Request { functions: flags.has(b'f'), print: flags.operands.is_empty(), ..Request::default() };
    match flags.has(b'n') && !request.print {
        true => request.remove = attribute - Attributes::READONLY,
        false => request.add = attribute,
    }
    let assigns = request.print
        || !cx.command.array_arguments.is_empty()
        || flags.operands.iter().any(|operand| operand.contains(&b'='));
    request.add.set(Attributes::INDEXED, flags.has(b'a') && assigns);
    request.add.set(Attributes::ASSOCIATIVE, flags.has(b'A') && assigns);
    match run(cx, &request, args, flags.operands) {
        // These are special builtins, whose faults end a POSIX shell.
        Ok(1) if cx.option(Options::POSIX) => Err(Unwind::Abort),
        outcome => outcome,
    }
}

fn parse_options<'a>(cx: &mut Context, mut args: Args<'a>, place: Place) -> Flow<(Request, Args<'a>)> {
    let mut request = Request { place, inherit: cx.shopt(Shopts::LOCALVAR_INHERIT), ..Request::default() };
    while let [first, rest @ ..] = args
        && let [sign @ (b'-' | b'+'), letters @ ..] = &first[..]
        && !letters.is_empty()
    {
        args = rest;
        if first == b"--" {
            break;
        }
        for &letter in letters {
            match (letter, Attributes::from_letter(letter)) {
                (b'f', _) => request.functions = true,
                (b'F', _) => (request.functions, request.names_only) = (true, true),
                (b'p', _) => request.print = true,
                (b'g', _) => request.place = Place::Global,
                (b'I', _) => request.inherit = true,
                (_, attribute) if attribute.is_empty() => {
                    return misused(
                        &mut cx.io,
                        format_args!("{}{}: invalid option", char::from(*sign), char::from(letter)),
                    );
                }
                (_, attribute) if *sign == b'-' => request.add |= attribute,
                (_, attribute) => request.remove |= attribute,
            }
        }
    }
    // Attributes of case that are asked for together cancel out.
    if (request.add & Attributes::CASE).bits().count_ones() > 1 {
        request.remove |= request.add & Attributes::CASE;
    }
    Ok((request, args))
}

fn run(cx: &mut Context, request: &Request, args: Args, operands: Args) -> Flow {
    if operands.is_empty() {
        listing::print_all(cx, request);
        return Ok(0);
    }
    let first_position = 1 + args.len() - operands.len();
    for_each_once(cx, (first_position..).zip(operands), |cx, (position, text)| {
        if request.functions {
            return declare_function(cx, request, text);
        }
        if request.print {
            return listing::print_one(cx, text);
        }
        if text == b"-" && request.place == Place::Local && !cx.run.calls.is_empty() {
            cx.run.calls.save_options(cx.run.options);
            return Ok(());
        }
        let array = array_argument(cx, request, position, text);
        let marks_only = matches!(cx.io.builtin(), Some("export" | "readonly"));
        match Operand::parse(text, array).filter(|operand| !marks_only || operand.name == operand.target) {
            Some(operand) => declare_in_place(cx, request, operand),
            None => cx.io.fail(format_args!("`{}': not a valid identifier", show(text))),
        }
    })
}

/// The `(...)` that followed the operand `name`, if one did.
fn array_argument(cx: &mut Context, request: &Request, position: usize, name: &[u8]) -> Option<ArrayArgument> {
    let index = cx.command.array_arguments.binary_search_by_key(&position, |(at, _)| *at).ok()?;
    let array = &cx.command.array_arguments[index].1;
    if variables::may_evaluate_elements(cx, name, request.add, &array.elements) {
        return Some(array.clone());
    }
    expand::forbid_undo(cx);
    let array = &mut cx.command.array_arguments[index].1;
    Some(ArrayArgument { append: array.append, elements: std::mem::take(&mut array.elements) })
}

fn declare_function(cx: &mut Context, request: &Request, name: &[u8]) -> Flow<()> {
    let changes = !request.print && !(request.add | request.remove).is_empty();
    match cx.state.functions().get(name).cloned() {
        None if request.print => return cx.io.fail(format_args!("{}: not found", show(name))),
        None if changes => return cx.io.fail(format_args!("{}: not a function", show(name))),
        None => return Err(Unwind::Abort),
        Some(mut function) if changes => {
            function.attributes = (function.attributes | request.add) - (request.remove - Attributes::READONLY);
            cx.state.functions_mut().insert(function.name.clone(), function);
        }
        Some(function) if request.names_only && cx.shopt(Shopts::EXTDEBUG) => {
            cx.io.print_line(&[name, format!(" {} ", function.body.line).as_bytes(), &function.source]);
        }
        Some(_) if request.names_only && !request.print => cx.io.print_line(&[name]),
        Some(function) => listing::print_function(cx, &function, request.names_only, request.print),
    }
    Ok(())
}

/// Works on the variable in the scope that was asked for, with any deeper ones out of the way meanwhile.
fn declare_in_place(cx: &mut Context, request: &Request, operand: Operand) -> Flow<()> {
    let (name, variables) = (operand.name, &mut cx.state.variables);
    // Under `name=value eval ...`, the temporary variable itself becomes the local.
    if request.place == Place::Local
        && variables.get(name).is_some_and(|found| {
            found.scope > variables.function_depth()
                && !(cx.command.has_own_assignments && found.scope == variables.depth())
        })
    {
        variables.entry(name).temporary = false;
        return declare_variable(cx, request, operand);
    }
    if request.place == Place::Local
        && request.add.contains(Attributes::REFERENCE)
        && matches!(operand.value, Assigned::Text(target) if target == name)
    {
        // With no local in the way, the name means the caller's variable, as was intended.
        cx.io.complain(format_args!("warning: {}: circular name reference", show(name)));
        return Ok(());
    }
    if request.place == Place::Local
        && let Some(own) = variables.get(name).filter(|own| own.scope == variables.function_depth()).cloned()
    {
        redeclare_local(cx, request, &operand, &own)?;
    }
    let variables = &mut cx.state.variables;
    let depth = match request.place {
        Place::Global => 0,
        Place::Local => variables.function_depth(),
        Place::Visible => return declare_visible(cx, request, operand),
    };
    let deeper = variables.set_aside(name, depth);
    let mut outcome = if request.place == Place::Local { make_local(cx, request, name) } else { Ok(()) };
    if let (Some(temporary), Assigned::Nothing, Place::Local) = (deeper.first(), &operand.value, request.place) {
        cx.state.variables.define(name, temporary.value.clone(), temporary.attributes);
    }
    if outcome.is_ok() {
        outcome = declare_variable(cx, request, operand);
    }
    cx.state.variables.put_back(name, deeper);
    outcome
}

/// Declaring a reference again makes its target local, and a scalar that becomes an array loses its value.
fn redeclare_local(cx: &mut Context, request: &Request, operand: &Operand, own: &Variable) -> Flow<()> {
    if (request.add | request.remove).contains(Attributes::REFERENCE) {
        return Ok(());
    }
    let becomes_array = request.add.intersects(Attributes::ARRAY)
        || operand.target != operand.name
        || matches!(operand.value, Assigned::Array(_));
    if own.has(Attributes::REFERENCE) {
        if let (target, Selector::Whole) = variables::follow(cx, operand.name)?
            && cx.state.variables.depth() == own.scope
        {
            make_local(cx, request, &target)?;
        }
    } else if becomes_array && matches!(own.value, Value::Scalar(_)) && !own.has(Attributes::READONLY) {
        let kind =
            if request.add.contains(Attributes::ASSOCIATIVE) { Attributes::ASSOCIATIVE } else { Attributes::INDEXED };
        cx.state.variables.define(operand.name, Value::empty_array(kind), kind);
    }
    Ok(())
}

/// In `name=value export name`, the temporary value becomes the lasting one.
fn declare_visible(cx: &mut Context, request: &Request, operand: Operand) -> Flow<()> {
    let variables = &mut cx.state.variables;
    if cx.command.has_own_assignments
        && variables.depth() > 0
        && request.add.intersects(Attributes::EXPORTED | Attributes::READONLY)
    {
        variables.make_permanent(operand.name);
    } else if request.add.intersects(Attributes::EXPORTED | Attributes::READONLY)
        && variables
            .get(operand.name)
            .is_some_and(|found| found.temporary && found.scope + 1 == variables.function_depth())
    {
        // So it does when the assignment stood before the call of this function.
        if let Some(temporary) = variables.remove(operand.name) {
            variables.define(operand.name, temporary.value.clone(), temporary.attributes);
        }
    }
    declare_variable(cx, request, operand)
}

fn make_local(cx: &mut Context, request: &Request, name: &[u8]) -> Flow<()> {
    let depth = cx.state.variables.function_depth();
    let variable = match cx.state.variables.get(name) {
        Some(outer) if outer.scope == depth => return Ok(()),
        Some(outer) if outer.has(Attributes::READONLY) && outer.scope == 0 => {
            return variables::writable(cx, name).map(drop);
        }
        Some(outer) if request.inherit => Variable::new(outer.value.clone(), outer.attributes - Attributes::REFERENCE),
        // `name=value function` starts the function's own `local name` off with that value.
        Some(outer) if outer.temporary => {
            let variable = Variable::new(outer.value.clone(), outer.attributes);
            if outer.scope + 1 == depth {
                cx.state.variables.remove(name);
            }
            variable
        }
        Some(outer) => Variable::new(Value::Unset, outer.attributes & Attributes::EXPORTED),
        None => Variable::default(),
    };
    if name == b"OPTIND" {
        cx.run.calls.save_option_offset(cx.run.option_offset);
    }
    variables::note_change(cx, name);
    cx.state.variables.bind(name, depth, variable);
    Ok(())
}

fn declare_variable(cx: &mut Context, request: &Request, operand: Operand) -> Flow<()> {
    if request.add.contains(Attributes::REFERENCE) {
        return declare_reference(cx, request, &operand);
    }
    if request.remove.contains(Attributes::REFERENCE) {
        cx.state.variables.entry(operand.name).attributes -= Attributes::REFERENCE;
    }
    if let Assigned::Text(text) = operand.value
        && (request.add | request.remove).is_empty()
        && operand.target.len() == operand.name.len()
        && !text.starts_with(b"(")
    {
        return variables::assign_text(cx, operand.name, text, operand.append);
    }
    let name = variables::follow(cx, operand.name)?.0;
    let subscripted = operand.target != operand.name;
    let mut add = request.add;
    if subscripted || matches!(operand.value, Assigned::Array(_)) {
        let implied = !add.contains(Attributes::ASSOCIATIVE) && !variables::is_associative(cx, &name);
        add.set(Attributes::INDEXED, implied || add.contains(Attributes::INDEXED));
    }
    if !matches!(operand.value, Assigned::Nothing) || request.remove.contains(Attributes::READONLY) {
        variables::writable(cx, &name)?;
        add.set(Attributes::EXPORTED, add.contains(Attributes::EXPORTED) || cx.option(Options::ALLEXPORT));
    }
    change_attributes(cx, &name, add - Attributes::READONLY, request.remove)?;
    let parses_arrays = cx.state.variables.entry(&name).has(Attributes::ARRAY)
        && (add.intersects(Attributes::ARRAY) || !matches!(cx.io.builtin(), Some("export" | "readonly")));
    match operand.value {
        Assigned::Nothing => {}
        Assigned::Array(_) if subscripted => {
            return cx.io.fail(format_args!("{}: cannot assign list to array member", show(operand.target)));
        }
        Assigned::Array(elements) => variables::assign_array(cx, &name, elements, operand.append)?,
        Assigned::Text(text @ [b'(', .., b')'])
            if parses_arrays && (!subscripted || request.add.intersects(Attributes::ARRAY)) =>
        {
            let elements = parse_array(cx, &name, text)?;
            variables::assign_array(cx, &name, elements, operand.append)?;
        }
        Assigned::Text(text) if subscripted => {
            let selector =
                variables::parse_reference(cx, operand.target)?.map_or(Selector::Whole, |(_, selector)| selector);
            variables::assign_selected(cx, &name, selector, text, operand.append)?;
        }
        Assigned::Text(text) => {
            if cx.option(Options::XTRACE) && matches!(cx.io.builtin(), Some("export" | "readonly")) {
                trace::line_now(
                    cx,
                    &[operand.name, b"=", &if text.is_empty() { Vec::new() } else { crate::quote::if_needed(text) }]
                        .concat(),
                )?;
            }
            variables::assign_text(cx, operand.name, text, operand.append)?;
        }
    }
    if request.add.contains(Attributes::ARRAY) {
        return cx.io.fail(format_args!("{}: cannot convert associative to indexed array", show(&name)));
    }
    if add.contains(Attributes::READONLY) {
        cx.state.variables.add_attributes(&name, Attributes::READONLY);
    }
    Ok(())
}

fn change_attributes(cx: &mut Context, name: &[u8], add: Attributes, remove: Attributes) -> Flow<()> {
    if (add | remove).is_empty() {
        cx.state.variables.entry(name);
        return Ok(());
    }
    let variable = cx.state.variables.entry(name);
    let refusal = match variable.attributes {
        old if old.intersects(remove & Attributes::ARRAY) => "cannot destroy array variables in this way",
        old if old.contains(Attributes::INDEXED) && add.contains(Attributes::ASSOCIATIVE) => {
            "cannot convert indexed to associative array"
        }
        old if old.contains(Attributes::ASSOCIATIVE) && add.contains(Attributes::INDEXED) => {
            "cannot convert associative to indexed array"
        }
        _ => "",
    };
    if !refusal.is_empty() {
        return cx.io.fail(format_args!("{}: {refusal}", show(name)));
    }
    if add.intersects(Attributes::ARRAY) {
        variable.become_array(if add.contains(Attributes::ASSOCIATIVE) {
            Attributes::ASSOCIATIVE
        } else {
            Attributes::INDEXED
        });
    }
    variable.attributes -= if add.intersects(Attributes::CASE) { remove | Attributes::CASE } else { remove };
    cx.state.variables.add_attributes(name, add - remove - Attributes::ARRAY);
    Ok(())
}

fn declare_reference(cx: &mut Context, request: &Request, operand: &Operand) -> Flow<()> {
    let name = operand.name;
    let old = variables::writable(cx, name)?;
    let target = match operand.value {
        _ if old.intersects(Attributes::ARRAY) || operand.target != name => None,
        Assigned::Array(_) => None,
        Assigned::Text(target) => Some(Some(target.to_vec())),
        Assigned::Nothing => Some(cx.state.variables.text(name).map(<[u8]>::to_vec)),
    };
    let Some(target) = target else {
        return cx.io.fail(format_args!("{}: reference variable cannot be an array", show(name)));
    };
    match &target {
        Some(target) if target == name => {
            return cx.io.fail(format_args!("{}: nameref variable self references not allowed", show(name)));
        }
        Some(target) if !matches!(Parser::new(target, 0).whole_reference(), Some((ParameterName::Variable(_), _))) => {
            return cx.io.fail(format_args!("`{}': invalid variable name for name reference", show(target)));
        }
        _ => {
            cx.state.variables.define(name, target.map_or(Value::Unset, Value::Scalar), request.add - Attributes::ARRAY)
        }
    }
    Ok(())
}

/// Reads and expands an array that arrived as the string `(...)`.
fn parse_array(cx: &mut Context, name: &[u8], text: &[u8]) -> Flow<Vec<Element>> {
    let written = Parser::new(text, cx.io.location.line).whole_array().or_else(|error| cx.io.fail(error.message))?;
    let associative = variables::is_associative(cx, name);
    expand::elements_now(cx, &written, associative)
}
