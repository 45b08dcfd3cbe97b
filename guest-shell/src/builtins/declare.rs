//! `declare`, `local`, `export` and `readonly`.

use super::flags::Flags;
use super::{Args, ArrayArgument, listing};
use crate::interpreter::{Flow, Interpreter, Unwind, show};
use crate::state::{Attributes, Element, Options, Selector, Shopts, Value, Variable};
use crate::syntax::ast::ParameterName;
use crate::syntax::{Parser, arithmetic, tokens};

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

pub fn declare(shell: &mut Interpreter, args: Args) -> Flow {
    let place = if shell.state.variables.function_depth() > 0 { Place::Local } else { Place::Visible };
    let (request, operands) = parse_options(shell, args, place)?;
    run(shell, &request, args, operands)
}

pub fn local(shell: &mut Interpreter, args: Args) -> Flow {
    if shell.state.variables.function_depth() == 0 {
        return shell.fail("can only be used in a function");
    }
    declare(shell, args)
}

pub fn export(shell: &mut Interpreter, args: Args) -> Flow {
    mark(shell, args, Attributes::EXPORTED)
}

pub fn readonly(shell: &mut Interpreter, args: Args) -> Flow {
    mark(shell, args, Attributes::READONLY)
}

fn mark(shell: &mut Interpreter, args: Args, attribute: Attributes) -> Flow {
    let flags = Flags::parse(shell, args, "aAfnp")?;
    let mut request = Request { functions: flags.has(b'f'), print: flags.operands.is_empty(), ..Request::default() };
    match flags.has(b'n') && !request.print {
        true => request.remove = attribute - Attributes::READONLY,
        false => request.add = attribute,
    }
    let assigns = request.print
        || !shell.array_arguments.is_empty()
        || flags.operands.iter().any(|operand| operand.contains(&b'='));
    request.add.set(Attributes::INDEXED, flags.has(b'a') && assigns);
    request.add.set(Attributes::ASSOCIATIVE, flags.has(b'A') && assigns);
    match run(shell, &request, args, flags.operands) {
        // These are special builtins, whose faults end a POSIX shell.
        Ok(1) if shell.option(Options::POSIX) => Err(Unwind::Abort),
        outcome => outcome,
    }
}

fn parse_options<'a>(shell: &mut Interpreter, mut args: Args<'a>, place: Place) -> Flow<(Request, Args<'a>)> {
    let mut request = Request { place, inherit: shell.shopt(Shopts::LOCALVAR_INHERIT), ..Request::default() };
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
                    return shell.misused(format_args!("{}{}: invalid option", char::from(*sign), char::from(letter)));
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

fn run(shell: &mut Interpreter, request: &Request, args: Args, operands: Args) -> Flow {
    let mut arrays = std::mem::take(&mut shell.array_arguments).into_iter().peekable();
    if operands.is_empty() {
        listing::print_all(shell, request);
        return Ok(0);
    }
    let first_position = 1 + args.len() - operands.len();
    shell.for_each((first_position..).zip(operands), |shell, (position, text)| {
        if request.functions {
            return declare_function(shell, request, text);
        }
        if request.print {
            return listing::print_one(shell, text);
        }
        if let (b"-", Some(frame), Place::Local) = (&text[..], &shell.context.frame, request.place) {
            frame.saved_options.set(frame.saved_options.get().or(Some(shell.context.options)));
            return Ok(());
        }
        let array = arrays.next_if(|(at, _)| *at == position).map(|(_, elements)| elements);
        let marks_only = matches!(shell.builtin, Some("export" | "readonly"));
        match Operand::parse(text, array).filter(|operand| !marks_only || operand.name == operand.target) {
            Some(operand) => declare_in_place(shell, request, operand),
            None => shell.fail(format_args!("`{}': not a valid identifier", show(text))),
        }
    })
}

fn declare_function(shell: &mut Interpreter, request: &Request, name: &[u8]) -> Flow<()> {
    let changes = !request.print && !(request.add | request.remove).is_empty();
    match shell.state.functions.get(name).cloned() {
        None if request.print => return shell.fail(format_args!("{}: not found", show(name))),
        None if changes => return shell.fail(format_args!("{}: not a function", show(name))),
        None => return Err(Unwind::Abort),
        Some(mut function) if changes => {
            function.attributes = (function.attributes | request.add) - (request.remove - Attributes::READONLY);
            shell.state.functions_mut().insert(function.name.clone(), function);
        }
        Some(function) if request.names_only && shell.shopt(Shopts::EXTDEBUG) => {
            shell.print_line(&[name, format!(" {} ", function.body.line).as_bytes(), &function.source]);
        }
        Some(_) if request.names_only && !request.print => shell.print_line(&[name]),
        Some(function) => listing::print_function(shell, &function, request.names_only, request.print),
    }
    Ok(())
}

/// Works on the variable in the scope that was asked for, with any deeper ones out of the way meanwhile.
fn declare_in_place(shell: &mut Interpreter, request: &Request, operand: Operand) -> Flow<()> {
    let (name, variables) = (operand.name, &mut shell.state.variables);
    // Under `name=value eval ...`, the temporary variable itself becomes the local.
    if request.place == Place::Local
        && variables.get(name).is_some_and(|found| {
            found.scope > variables.function_depth() && !(shell.has_own_assignments && found.scope == variables.depth())
        })
    {
        variables.entry(name).temporary = false;
        return declare_variable(shell, request, operand);
    }
    if request.place == Place::Local
        && request.add.contains(Attributes::REFERENCE)
        && matches!(operand.value, Assigned::Text(target) if target == name)
    {
        // With no local in the way, the name means the caller's variable, as was intended.
        shell.complain(format_args!("warning: {}: circular name reference", show(name)));
        return Ok(());
    }
    if request.place == Place::Local
        && let Some(own) = variables.get(name).filter(|own| own.scope == variables.function_depth()).cloned()
    {
        redeclare_local(shell, request, &operand, &own)?;
    }
    let variables = &mut shell.state.variables;
    let depth = match request.place {
        Place::Global => 0,
        Place::Local => variables.function_depth(),
        Place::Visible => return declare_visible(shell, request, operand),
    };
    let deeper = variables.set_aside(name, depth);
    let mut outcome = if request.place == Place::Local { make_local(shell, request, name) } else { Ok(()) };
    if let (Some(temporary), Assigned::Nothing, Place::Local) = (deeper.first(), &operand.value, request.place) {
        shell.state.variables.define(name, temporary.value.clone(), temporary.attributes);
    }
    if outcome.is_ok() {
        outcome = declare_variable(shell, request, operand);
    }
    shell.state.variables.put_back(name, deeper);
    outcome
}

/// Declaring a reference again makes its target local, and a scalar that becomes an array loses its value.
fn redeclare_local(shell: &mut Interpreter, request: &Request, operand: &Operand, own: &Variable) -> Flow<()> {
    if (request.add | request.remove).contains(Attributes::REFERENCE) {
        return Ok(());
    }
    let becomes_array = request.add.intersects(Attributes::ARRAY)
        || operand.target != operand.name
        || matches!(operand.value, Assigned::Array(_));
    if own.has(Attributes::REFERENCE) {
        if let (target, Selector::Whole) = shell.follow(operand.name)?
            && shell.state.variables.depth() == own.scope
        {
            make_local(shell, request, &target)?;
        }
    } else if becomes_array && matches!(own.value, Value::Scalar(_)) && !own.has(Attributes::READONLY) {
        let kind =
            if request.add.contains(Attributes::ASSOCIATIVE) { Attributes::ASSOCIATIVE } else { Attributes::INDEXED };
        shell.state.variables.define(operand.name, Value::empty_array(kind), kind);
    }
    Ok(())
}

/// In `name=value export name`, the temporary value becomes the lasting one.
fn declare_visible(shell: &mut Interpreter, request: &Request, operand: Operand) -> Flow<()> {
    let variables = &mut shell.state.variables;
    if shell.has_own_assignments
        && variables.depth() > 0
        && request.add.intersects(Attributes::EXPORTED | Attributes::READONLY)
    {
        variables.make_lasting(operand.name);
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
    declare_variable(shell, request, operand)
}

fn make_local(shell: &mut Interpreter, request: &Request, name: &[u8]) -> Flow<()> {
    let depth = shell.state.variables.function_depth();
    let variable = match shell.state.variables.get(name) {
        Some(outer) if outer.scope == depth => return Ok(()),
        Some(outer) if outer.has(Attributes::READONLY) && outer.scope == 0 => return shell.writable(name).map(drop),
        Some(outer) if request.inherit => Variable::new(outer.value.clone(), outer.attributes - Attributes::REFERENCE),
        // `name=value function` starts the function's own `local name` off with that value.
        Some(outer) if outer.temporary => {
            let variable = Variable::new(outer.value.clone(), outer.attributes);
            if outer.scope + 1 == depth {
                shell.state.variables.remove(name);
            }
            variable
        }
        Some(outer) => Variable::new(Value::Unset, outer.attributes & Attributes::EXPORTED),
        None => Variable::default(),
    };
    if let (b"OPTIND", Some(frame)) = (name, &shell.context.frame) {
        frame.saved_option_offset.set(Some(shell.context.option_offset));
    }
    shell.note_change(name);
    shell.state.variables.bind(name, depth, variable);
    Ok(())
}

fn declare_variable(shell: &mut Interpreter, request: &Request, operand: Operand) -> Flow<()> {
    if request.add.contains(Attributes::REFERENCE) {
        return declare_reference(shell, request, &operand);
    }
    if request.remove.contains(Attributes::REFERENCE) {
        shell.state.variables.entry(operand.name).attributes -= Attributes::REFERENCE;
    }
    if let Assigned::Text(text) = operand.value
        && (request.add | request.remove).is_empty()
        && operand.target.len() == operand.name.len()
        && !text.starts_with(b"(")
    {
        return shell.assign(operand.name, text, operand.append);
    }
    let name = shell.follow(operand.name)?.0;
    let subscripted = operand.target != operand.name;
    let mut add = request.add;
    if subscripted || matches!(operand.value, Assigned::Array(_)) {
        let implied = !add.contains(Attributes::ASSOCIATIVE) && !shell.is_associative(&name);
        add.set(Attributes::INDEXED, implied || add.contains(Attributes::INDEXED));
    }
    if !matches!(operand.value, Assigned::Nothing) || request.remove.contains(Attributes::READONLY) {
        shell.writable(&name)?;
        add.set(Attributes::EXPORTED, add.contains(Attributes::EXPORTED) || shell.option(Options::ALLEXPORT));
    }
    change_attributes(shell, &name, add - Attributes::READONLY, request.remove)?;
    let parses_arrays = shell.state.variables.entry(&name).has(Attributes::ARRAY)
        && (add.intersects(Attributes::ARRAY) || !matches!(shell.builtin, Some("export" | "readonly")));
    match operand.value {
        Assigned::Nothing => {}
        Assigned::Array(_) if subscripted => {
            return shell.fail(format_args!("{}: cannot assign list to array member", show(operand.target)));
        }
        Assigned::Array(elements) => shell.assign_array(&name, elements, operand.append)?,
        Assigned::Text(text @ [b'(', .., b')'])
            if parses_arrays && (!subscripted || request.add.intersects(Attributes::ARRAY)) =>
        {
            let elements = parse_array(shell, &name, text)?;
            shell.assign_array(&name, elements, operand.append)?;
        }
        Assigned::Text(text) if subscripted => {
            let selector = shell.parse_reference(operand.target)?.map_or(Selector::Whole, |(_, selector)| selector);
            shell.assign_selected(&name, selector, text, operand.append)?;
        }
        Assigned::Text(text) => {
            if shell.option(Options::XTRACE) && matches!(shell.builtin, Some("export" | "readonly")) {
                shell.trace_now(
                    &[operand.name, b"=", &if text.is_empty() { Vec::new() } else { crate::quote::if_needed(text) }]
                        .concat(),
                )?;
            }
            shell.assign(operand.name, text, operand.append)?;
        }
    }
    if request.add.contains(Attributes::ARRAY) {
        return shell.fail(format_args!("{}: cannot convert associative to indexed array", show(&name)));
    }
    if add.contains(Attributes::READONLY) {
        shell.state.variables.add_attributes(&name, Attributes::READONLY);
    }
    Ok(())
}

fn change_attributes(shell: &mut Interpreter, name: &[u8], add: Attributes, remove: Attributes) -> Flow<()> {
    if (add | remove).is_empty() {
        shell.state.variables.entry(name);
        return Ok(());
    }
    let variable = shell.state.variables.entry(name);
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
        return shell.fail(format_args!("{}: {refusal}", show(name)));
    }
    if add.intersects(Attributes::ARRAY) {
        variable.become_array(if add.contains(Attributes::ASSOCIATIVE) {
            Attributes::ASSOCIATIVE
        } else {
            Attributes::INDEXED
        });
    }
    variable.attributes -= if add.intersects(Attributes::CASE) { remove | Attributes::CASE } else { remove };
    shell.state.variables.add_attributes(name, add - remove - Attributes::ARRAY);
    Ok(())
}

fn declare_reference(shell: &mut Interpreter, request: &Request, operand: &Operand) -> Flow<()> {
    let name = operand.name;
    let old = shell.writable(name)?;
    let target = match operand.value {
        _ if old.intersects(Attributes::ARRAY) || operand.target != name => None,
        Assigned::Array(_) => None,
        Assigned::Text(target) => Some(Some(target.to_vec())),
        Assigned::Nothing => Some(shell.state.variables.text(name).map(<[u8]>::to_vec)),
    };
    let Some(target) = target else {
        return shell.fail(format_args!("{}: reference variable cannot be an array", show(name)));
    };
    match &target {
        Some(target) if target == name => {
            return shell.fail(format_args!("{}: nameref variable self references not allowed", show(name)));
        }
        Some(target) if !matches!(Parser::new(target, 0).whole_reference(), Some((ParameterName::Variable(_), _))) => {
            return shell.fail(format_args!("`{}': invalid variable name for name reference", show(target)));
        }
        _ => shell.state.variables.define(
            name,
            target.map_or(Value::Unset, Value::Scalar),
            request.add - Attributes::ARRAY,
        ),
    }
    Ok(())
}

/// Reads and expands an array that arrived as the string `(...)`.
fn parse_array(shell: &mut Interpreter, name: &[u8], text: &[u8]) -> Flow<Vec<Element>> {
    let written = Parser::new(text, shell.context.line).whole_array().or_else(|error| shell.fail(error.message))?;
    let associative = shell.is_associative(name);
    shell.elements_now(&written, associative)
}
