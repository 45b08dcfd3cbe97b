//! The table of traps.

use std::collections::BTreeMap;
use std::rc::Rc;

use guest_kernel::Signal;

/// In the order that `trap -p` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trap {
    Exit,
    Signal(Signal),
    Debug,
    Error,
    Return,
}

impl Trap {
    pub fn parse(text: &[u8]) -> Option<Self> {
        match &text.trim_ascii().to_ascii_uppercase()[..] {
            b"EXIT" | b"SIGEXIT" => Some(Self::Exit),
            b"DEBUG" => Some(Self::Debug),
            b"ERR" => Some(Self::Error),
            b"RETURN" => Some(Self::Return),
            text if crate::interpreter::parse_integer(text) == Some(0) => Some(Self::Exit),
            text => Signal::parse(text).map(Self::Signal),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Exit => "EXIT".into(),
            Self::Signal(signal) => format!("SIG{}", signal.name()),
            Self::Debug => "DEBUG".into(),
            Self::Error => "ERR".into(),
            Self::Return => "RETURN".into(),
        }
    }
}

type Actions = Rc<BTreeMap<Trap, Rc<[u8]>>>;

#[derive(Clone, Default)]
pub struct Traps {
    actions: Actions,
    /// A subshell lists its parent's traps until it sets one, so that `saved=$(trap)` works.
    of_parent: Option<Actions>,
    /// The traps being run, each with `$?` from before it.
    pub running: Vec<(Trap, u8)>,
    /// Signals that arrived while a command ran, and wait for it to end.
    pub deferred: Vec<Signal>,
    /// The parent has already run the `DEBUG` trap for this stage of its pipeline.
    pub announced: bool,
    /// The subshell was made for one simple command, so a program takes its place whatever traps it has.
    pub is_lone_command: bool,
    /// Signals that were ignored when the shell started, which `trap` cannot change.
    pub fixed: Vec<Signal>,
}

impl Traps {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.actions.is_empty()
    }

    /// Whether a program may take the shell's place for its last command: no trap could be missed.
    pub fn allow_replacement(&self) -> bool {
        self.is_lone_command || self.actions.values().all(|action| action.is_empty())
    }

    pub fn get(&self, trap: Trap) -> Option<&Rc<[u8]>> {
        self.actions.get(&trap)
    }

    /// Returns the action it replaces.
    pub fn set(&mut self, trap: Trap, action: Option<Rc<[u8]>>) -> Option<Rc<[u8]>> {
        self.of_parent = None;
        let actions = Rc::make_mut(&mut self.actions);
        match action {
            Some(action) => actions.insert(trap, action),
            None => actions.remove(&trap),
        }
    }

    pub fn listed(&self) -> Actions {
        self.of_parent.as_ref().unwrap_or(&self.actions).clone()
    }

    /// Drops what a subshell does not inherit: all but ignored signals and the traps that `keep` names.
    pub fn enter_subshell(&mut self, keep: impl Fn(Trap) -> bool) {
        self.deferred.clear();
        self.is_lone_command = false;
        if !self.is_empty() {
            self.of_parent = Some(self.listed());
            Rc::make_mut(&mut self.actions).retain(|trap, action| action.is_empty() || keep(*trap));
        }
    }
}
