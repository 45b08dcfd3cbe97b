//! Writes the records.

use guest_kernel::protocol::ByteBuf;
use guest_kernel::protocol::portable::{Element, ShellRecord, VariableKind};
use guest_kernel::{Env, Result};

use super::PIECE;
use crate::state::{Function, PersistentState, Shopts, Value, Variable};
use crate::syntax::printer;

/// What an element costs in a record besides its key and text, at most.
const ELEMENT_OVERHEAD: usize = 32;

fn bytes(text: &[u8]) -> ByteBuf {
    text.to_vec().into()
}

/// `preset` is the environment that the shell which reads the records will start with.
pub async fn save(state: &PersistentState, preset: &Env, emit: &impl AsyncFn(ShellRecord) -> Result<()>) -> Result<()> {
    for (name, _) in PersistentState::from_environment(preset).variables.sorted() {
        if state.variables.get(&name).is_none() {
            emit(ShellRecord::Unset(bytes(&name))).await?;
        }
    }
    for (name, is_on) in Shopts::named().map(|(name, option)| (name, state.shopts.contains(option))) {
        if Shopts::find(name.as_bytes()).is_some_and(|option| Shopts::default().contains(option) != is_on) {
            emit(ShellRecord::Option { name, is_on }).await?;
        }
    }
    let stack = state.directories.saved().iter().map(|directory| bytes(directory)).collect();
    emit(ShellRecord::Directories { working: bytes(state.directories.working()), stack }).await?;
    let disabled = state.disabled_builtins.iter().map(|name| ShellRecord::DisabledBuiltin(bytes(name)));
    let aliases = state.aliases.iter().map(|(name, text)| ShellRecord::Alias { name: bytes(name), text: bytes(text) });
    let mut functions: Vec<_> = state.functions().values().collect();
    functions.sort_unstable_by_key(|function| &function.name);
    let others = disabled.chain(aliases).chain(functions.into_iter().map(describe_function));
    for record in others.chain(state.seconds_origin.map(ShellRecord::SecondsOrigin)) {
        emit(record).await?;
    }
    // The small ones go first, so that they are not what is dropped if the reader has less memory.
    let mut variables = state.variables.sorted();
    variables.sort_by_key(|(_, variable)| {
        variable.value.count() > 1 || variable.value.scalar().is_some_and(|text| text.len() > PIECE)
    });
    for (name, variable) in variables {
        save_variable(&name, &variable, emit).await?;
    }
    Ok(())
}

fn describe_function(Function { name, body, source, attributes }: &Function) -> ShellRecord {
    let (text, lines) = printer::function_with_lines(b"f", body);
    let (name, source, attributes) = (bytes(name), bytes(source), attributes.letters().into());
    ShellRecord::Function { name, attributes, source, text: text.into(), lines }
}

async fn save_variable(name: &[u8], variable: &Variable, emit: &impl AsyncFn(ShellRecord) -> Result<()>) -> Result<()> {
    type Elements<'a> = Box<dyn Iterator<Item = (i64, &'a [u8], &'a [u8])> + 'a>;
    let (kind, elements): (_, Elements) = match &variable.value {
        _ if variable.dynamic.is_some() => (VariableKind::Dynamic, Box::new(std::iter::empty())),
        Value::Unset => (VariableKind::Declared, Box::new(std::iter::empty())),
        Value::Scalar(text) => (VariableKind::Scalar, Box::new(std::iter::once((0, &[][..], &text[..])))),
        Value::Indexed(items) => {
            (VariableKind::Indexed, Box::new(items.iter().map(|(index, text)| (*index, &[][..], &text[..]))))
        }
        Value::Associative(items) => {
            (VariableKind::Associative { growths: items.growths() }, Box::new(items.numbered()))
        }
    };
    emit(ShellRecord::Variable { name: bytes(name), attributes: variable.attributes.letters().into(), kind }).await?;
    let (mut batch, mut size) = (Vec::new(), 0);
    for (position, key, text) in elements {
        let (start, rest) = text.split_at(text.len().min(PIECE));
        batch.push(Element { position, key: bytes(key), text: bytes(start) });
        size += key.len() + start.len() + ELEMENT_OVERHEAD;
        if size >= PIECE {
            emit(ShellRecord::Elements(std::mem::take(&mut batch))).await?;
            size = 0;
        }
        for piece in rest.chunks(PIECE) {
            emit(ShellRecord::More { length: text.len() as u64, text: bytes(piece) }).await?;
        }
    }
    if batch.is_empty() { Ok(()) } else { emit(ShellRecord::Elements(batch)).await }
}
