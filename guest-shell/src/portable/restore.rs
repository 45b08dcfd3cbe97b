//! Reads the records. What cannot be restored is left out and named, and never keeps a sandbox from opening.

use std::rc::Rc;

use guest_kernel::Process;
use guest_kernel::protocol::portable::{Element, ShellRecord, VariableKind};

use super::declarations::{self, Declarations};
use crate::Shell;
use crate::state::{Associative, Attributes, Dynamic, Function, Key, Shopts, Value, Variable};
use crate::text::show;

/// What reading the next records may need, once there are so many.
const MAX_HEADROOM: usize = 4 << 20;
/// What an element takes in memory besides its key and text, at most.
const ELEMENT_OVERHEAD: usize = 128;

pub struct Restorer {
    shell: Shell,
    /// The variable that elements belong to, unless it has been dropped, and the key of the last.
    variable: Option<(Vec<u8>, Variable)>,
    last_key: Key,
    bytes_so_far: usize,
    lost: Vec<String>,
}

fn attributes_of(letters: &[u8]) -> Attributes {
    letters.iter().map(|&letter| Attributes::from_letter(letter)).collect()
}

impl Restorer {
    pub fn new(shell: Shell) -> Self {
        Self { shell, variable: None, last_key: Key::Index(0), bytes_so_far: 0, lost: Vec::new() }
    }

    pub fn add(&mut self, record: ShellRecord) {
        let fits = match record {
            ShellRecord::Elements(elements) => self.add_elements(elements),
            ShellRecord::More { length, text } => self.add_text(length, &text),
            other => {
                self.end_variable();
                return self.add_definition(other);
            }
        };
        if fits.is_none()
            && let Some((name, _)) = self.variable.take()
        {
            self.lost.push(format!("the variable {} does not fit in the memory limit", show(&name)));
        }
    }

    /// Takes the script that the first release saved a shell as. Its declarations are read as data, since
    /// running a large one takes many times the memory of its value.
    pub async fn add_script(&mut self, process: &Process, script: &[u8]) {
        let (declared, commands) = declarations::split(script);
        if commands.is_empty() {
            return;
        }
        if self.shell.run(process.clone(), None, commands, Vec::new()).await != 0 {
            self.lost.push("some functions, aliases or options cannot be read".into());
        }
        for record in Declarations::new(declared) {
            process.tick(1000).await;
            self.add(record);
        }
        self.end_variable();
        let state = &mut *self.shell.state_mut();
        state.directories.set_working(state.variables.text(b"PWD").unwrap_or_default().into());
        state.seconds_origin = None;
    }

    /// Says what was left out, and why.
    pub fn finish(mut self) -> Vec<String> {
        self.end_variable();
        self.lost
    }

    fn add_definition(&mut self, record: ShellRecord) {
        let state = &mut *self.shell.state_mut();
        match record {
            ShellRecord::Unset(name) => drop(state.variables.remove(&name)),
            ShellRecord::Variable { name, attributes, kind } => {
                let value = match kind {
                    VariableKind::Declared | VariableKind::Dynamic => Value::Unset,
                    VariableKind::Scalar => Value::Scalar(Vec::new()),
                    VariableKind::Indexed => Value::empty_array(Attributes::INDEXED),
                    VariableKind::Associative { growths } => Value::Associative(Associative::grown(growths).into()),
                };
                let mut variable = Variable::new(value, attributes_of(&attributes));
                variable.dynamic = Dynamic::named(&name).filter(|_| kind == VariableKind::Dynamic);
                self.variable = Some((name.into_vec(), variable));
            }
            ShellRecord::Function { name, attributes, source, text, lines } => match Function::body_of(&text, lines) {
                Some(body) => {
                    let (name, source) = (Rc::<[u8]>::from(&name[..]), source[..].into());
                    let function =
                        Function { name: name.clone(), body, source, attributes: attributes_of(&attributes) };
                    state.functions_mut().insert(name, function);
                }
                None => self.lost.push(format!("the function {} cannot be read", show(&name))),
            },
            ShellRecord::Alias { name, text } => {
                Rc::make_mut(&mut state.aliases).insert(name.into_vec(), text.into_vec());
            }
            ShellRecord::Option { name, is_on } => {
                state.shopts.set(Shopts::find(name.as_bytes()).unwrap_or(Shopts::empty()), is_on)
            }
            ShellRecord::Directories { working, stack } => {
                state.directories.set_working(working[..].into());
                state.directories.set_saved(stack.into_iter().map(|directory| directory.into_vec()).collect());
            }
            ShellRecord::DisabledBuiltin(name) => Rc::make_mut(&mut state.disabled_builtins).push(name.into_vec()),
            ShellRecord::SecondsOrigin(second) => state.seconds_origin = Some(second),
            ShellRecord::Elements(_) | ShellRecord::More { .. } => {}
        }
    }

    fn end_variable(&mut self) {
        if let Some((name, variable)) = self.variable.take() {
            let variables = &mut self.shell.state_mut().variables;
            variables.remove(&name);
            let attributes = variable.attributes;
            *variables.entry(&name) = variable;
            variables.add_attributes(&name, attributes);
        }
    }

    /// Running out of memory in any other way would trap, and so lose the files too.
    fn require_room(&mut self, bytes: usize) -> Option<()> {
        self.bytes_so_far = self.bytes_so_far.saturating_add(bytes);
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(bytes.saturating_add(self.bytes_so_far.saturating_mul(4).min(MAX_HEADROOM))).ok()?;
        drop(std::hint::black_box(room));
        Some(())
    }

    fn add_elements(&mut self, elements: Vec<Element>) -> Option<()> {
        if let Value::Associative(items) = &mut self.variable.as_mut()?.1.value {
            items.try_reserve(elements.len())?;
        }
        self.require_room(elements.iter().map(|it| it.key.len() + it.text.len() + ELEMENT_OVERHEAD).sum())?;
        let value = &mut self.variable.as_mut()?.1.value;
        self.last_key = match (&*value, elements.last()) {
            (Value::Associative(_), Some(last)) => Key::Name(last.key.to_vec()),
            (_, last) => Key::Index(last.map_or(0, |last| last.position)),
        };
        for Element { position, key, text } in elements {
            match value {
                Value::Unset => {}
                Value::Scalar(own) => *own = text.into_vec(),
                Value::Indexed(items) => drop(items.insert(position.max(0), text.into_vec())),
                Value::Associative(items) => items.insert_numbered(position, key.into_vec(), text.into_vec()),
            }
        }
        Some(())
    }

    fn add_text(&mut self, length: u64, more: &[u8]) -> Option<()> {
        let (_, variable) = self.variable.as_mut()?;
        let text = match &mut variable.value {
            Value::Scalar(text) => text,
            _ => variable.element_mut(&self.last_key),
        };
        text.try_reserve_exact(usize::try_from(length).ok()?.saturating_sub(text.len()).max(more.len())).ok()?;
        text.extend_from_slice(more);
        self.require_room(more.len())
    }
}
