//! The variables a shell starts with, and the environment it hands to programs.

use std::rc::Rc;

use guest_kernel::{Env, USER_ID};

use super::{Attributes, Dynamic, Function, PersistentState, Value, Variable};
use crate::syntax::printer;
use crate::text::{decimal, parse_integer};

const FUNCTION_PREFIX: &[u8] = b"BASH_FUNC_";
const FUNCTION_SUFFIX: &[u8] = b"%%";
const MACHINE: &str = "x86_64-pc-linux-gnu";

/// Used where the environment has none.
const DEFAULTS: [(&str, &str); 8] = [
    ("HOSTNAME", "wardian"),
    ("HOSTTYPE", "x86_64"),
    ("MACHTYPE", MACHINE),
    ("OSTYPE", "linux-gnu"),
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("PS4", "+ "),
    ("SHELL", "/bin/bash"),
    ("TERM", "dumb"),
];

/// Set whatever the environment says.
const FIXED: [(&str, &str); 5] = [
    ("BASH", "/usr/bin/bash"),
    ("BASH_VERSION", "5.2.37(1)-release"),
    ("IFS", " \t\n"),
    ("OPTERR", "1"),
    ("OPTIND", "1"),
];

impl PersistentState {
    pub fn from_environment(env: &Env) -> Self {
        let mut state = Self::default();
        state.directories.set_working(env.get("PWD").unwrap_or_default().into());
        let scalar = |(name, text): (&'static str, &str)| (name, Value::Scalar(text.into()), Attributes::empty());
        for (name, value, attributes) in DEFAULTS.map(scalar) {
            state.variables.define(name.as_bytes(), value, attributes);
        }
        for (name, text) in env.iter().filter(|(name, _)| *name != b"_") {
            match name.strip_prefix(FUNCTION_PREFIX).and_then(|name| name.strip_suffix(FUNCTION_SUFFIX)) {
                Some(name) => state.import_function(name, text),
                None => state.variables.define(name, Value::Scalar(text.into()), Attributes::EXPORTED),
            }
        }
        let level = env.get("SHLVL").and_then(parse_integer).unwrap_or(0).saturating_add(1);
        let constant = Attributes::READONLY | Attributes::INTEGER;
        let version = Value::list(["5", "2", "37", "1", "release", MACHINE].map(Vec::from));
        let others = [
            ("SHLVL", Value::Scalar(decimal(level)), Attributes::EXPORTED),
            ("UID", Value::Scalar(decimal(USER_ID)), constant),
            ("EUID", Value::Scalar(decimal(USER_ID)), constant),
            ("GROUPS", Value::list([decimal(USER_ID)]), Attributes::INDEXED),
            ("BASH_VERSINFO", version, Attributes::READONLY | Attributes::INDEXED),
        ];
        for (name, value, attributes) in FIXED.map(scalar).into_iter().chain(others) {
            state.variables.define(name.as_bytes(), value, attributes);
        }
        state.variables.add_attributes(b"OPTIND", Attributes::INTEGER);
        state.variables.add_attributes(b"OLDPWD", Attributes::EXPORTED);
        for (name, dynamic, attributes) in Dynamic::ALL {
            let variable = state.variables.entry(name.as_bytes());
            (variable.dynamic, variable.value) = (Some(dynamic), Value::Unset);
            variable.attributes |= attributes;
        }
        state
    }

    fn import_function(&mut self, name: &[u8], text: &[u8]) {
        if let Some(body) = Function::body_of(&[b"f ", text].concat(), Vec::new()) {
            let (name, source) = (Rc::<[u8]>::from(name), b"environment"[..].into());
            let function = Function { name: name.clone(), body, source, attributes: Attributes::EXPORTED };
            Rc::make_mut(&mut self.functions).insert(name, function);
        }
    }

    pub fn environment(&self) -> Env {
        self.variables
            .environment
            .get_or_init(|| {
                let variables = self
                    .variables
                    .iter()
                    .filter_map(|(name, variable)| Some((name.to_vec(), exported_text(variable)?.to_vec())));
                let functions =
                    self.functions.values().filter(|function| function.attributes.contains(Attributes::EXPORTED));
                let functions = functions.map(|function| {
                    let text = printer::function(b"", &function.body).trim_ascii_start().to_vec();
                    ([FUNCTION_PREFIX, &function.name, FUNCTION_SUFFIX].concat(), text)
                });
                let mut entries: Vec<_> = variables.chain(functions).collect();
                entries.sort_unstable();
                entries.into_iter().collect()
            })
            .clone()
    }

    /// The table of functions, for a change that may affect the environment.
    pub fn functions_mut(&mut self) -> &mut hashbrown::HashMap<Rc<[u8]>, Function> {
        self.variables.environment.take();
        Rc::make_mut(&mut self.functions)
    }
}

/// A local that is unset, or not exported, lets the variable that it hides through.
fn exported_text(variable: &Variable) -> Option<&[u8]> {
    std::iter::successors(Some(variable), |variable| variable.hidden.as_deref()).find_map(|variable| {
        match &variable.value {
            Value::Scalar(text) if variable.has(Attributes::EXPORTED) => Some(&text[..]),
            _ => None,
        }
    })
}
