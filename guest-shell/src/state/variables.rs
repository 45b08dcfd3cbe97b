//! The table of variables, with dynamic scope.
//!
//! A name leads straight to its innermost variable, which links to the one it hides. The table is split into
//! shards, and table, shards and variables are each shared until written: a subshell's first assignment copies
//! one shard of pointers and one variable.

use std::cell::OnceCell;
use std::rc::Rc;

use guest_kernel::Env;
use hashbrown::HashTable;

use super::{Attributes, Value, Variable};

const SHARDS: usize = 16;

type Name = Rc<[u8]>;
type Shard = HashTable<(Name, Rc<Variable>)>;

#[derive(Default)]
pub struct Variables {
    shards: Rc<[Rc<Shard>; SHARDS]>,
    /// The names bound in scopes that this shell entered, with the depth of each.
    bound: Vec<(u32, Name)>,
    depth: u32,
    function_depth: u32,
    /// The exported variables, until one changes.
    pub(super) environment: OnceCell<Env>,
    byte_locale: OnceCell<bool>,
}

/// A subshell never leaves the scopes of its parent, so it need not know what they bound.
impl Clone for Variables {
    fn clone(&self) -> Self {
        Self {
            shards: self.shards.clone(),
            bound: Vec::new(),
            environment: self.environment.clone(),
            byte_locale: self.byte_locale.clone(),
            ..*self
        }
    }
}

/// What [`Variables::leave`] goes back to.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    bound: usize,
    depth: u32,
    function_depth: u32,
}

#[inline]
fn hash(name: &[u8]) -> u64 {
    let hash = name.iter().fold(0_u32, |hash, &byte| (hash.rotate_left(5) ^ u32::from(byte)).wrapping_mul(0x9E37_79B9));
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn shard_of(hash: u64) -> usize {
    (hash >> 20) as usize % SHARDS
}

/// Names are short, so a loop beats a call to `memcmp`.
#[inline]
fn same(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left == right)
}

impl Variables {
    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&Rc<Variable>> {
        let hash = hash(name);
        self.shards[shard_of(hash)].find(hash, |(key, _)| same(key, name)).map(|(_, variable)| variable)
    }

    /// The stored text, without following references. For the variables that steer the shell.
    pub fn text(&self, name: &[u8]) -> Option<&[u8]> {
        self.get(name)?.value.scalar()
    }

    /// The innermost variable, made as an unset global if there is none.
    #[inline]
    pub fn entry(&mut self, name: &[u8]) -> &mut Variable {
        let hash = hash(name);
        let shard = Self::shard_mut(&mut self.shards, &mut self.byte_locale, name, hash);
        let entry = shard.entry(hash, |(key, _)| same(key, name), |(key, _)| self::hash(key));
        let variable = Rc::make_mut(&mut entry.or_insert_with(|| (name.into(), Rc::default())).into_mut().1);
        if variable.has(Attributes::EXPORTED) {
            self.environment.take();
        }
        variable
    }

    /// Sets a value with no checks, and adds attributes.
    pub fn define(&mut self, name: &[u8], value: Value, attributes: Attributes) {
        self.entry(name).value = value;
        self.add_attributes(name, attributes);
    }

    pub fn add_attributes(&mut self, name: &[u8], attributes: Attributes) {
        self.entry(name).attributes |= attributes;
        if attributes.contains(Attributes::EXPORTED) {
            self.environment.take();
        }
    }

    /// Removes the innermost variable, which uncovers the one it hid.
    pub fn remove(&mut self, name: &[u8]) -> Option<Rc<Variable>> {
        let hash = hash(name);
        let shard = Self::shard_mut(&mut self.shards, &mut self.byte_locale, name, hash);
        let mut entry = shard.find_entry(hash, |(key, _)| same(key, name)).ok()?;
        let removed = match entry.get().1.hidden.clone() {
            Some(hidden) => std::mem::replace(&mut entry.get_mut().1, hidden),
            None => entry.remove().0.1,
        };
        if removed.has(Attributes::EXPORTED)
            || removed.hidden.as_ref().is_some_and(|hidden| hidden.has(Attributes::EXPORTED))
        {
            self.environment.take();
        }
        Some(removed)
    }

    /// Puts `variable` in front of whatever has its name.
    fn push(&mut self, name: &[u8], mut variable: Variable) -> Name {
        let hash = hash(name);
        variable.hidden = self.get(name).cloned();
        if variable.has(Attributes::EXPORTED)
            || variable.hidden.as_ref().is_some_and(|hidden| hidden.has(Attributes::EXPORTED))
        {
            self.environment.take();
        }
        let shard = Self::shard_mut(&mut self.shards, &mut self.byte_locale, name, hash);
        let entry = shard.entry(hash, |(key, _)| same(key, name), |(key, _)| self::hash(key));
        let name = if let hashbrown::hash_table::Entry::Occupied(found) = &entry {
            found.get().0.clone()
        } else {
            name.into()
        };
        entry.insert((name.clone(), Rc::new(variable)));
        name
    }

    /// Makes a variable that lasts as long as the scope at `depth`.
    pub fn bind(&mut self, name: &[u8], depth: u32, variable: Variable) {
        let name = self.push(name, Variable { scope: depth, ..variable });
        self.bound.push((depth, name));
    }

    /// Takes away the variables of this name that are deeper than `depth`, for [`Variables::put_back`].
    pub fn set_aside(&mut self, name: &[u8], depth: u32) -> Vec<Variable> {
        let mut deeper = Vec::new();
        while self.get(name).is_some_and(|variable| variable.scope > depth) {
            deeper.extend(self.remove(name).map(|variable| Variable { hidden: None, ..Rc::unwrap_or_clone(variable) }));
        }
        deeper
    }

    pub fn put_back(&mut self, name: &[u8], deeper: Vec<Variable>) {
        for variable in deeper.into_iter().rev() {
            self.push(name, variable);
        }
    }

    /// Lets a variable of the innermost scope replace the one that it hides.
    pub fn make_permanent(&mut self, name: &[u8]) {
        if let Some(variable) = self.set_aside(name, self.depth.saturating_sub(1)).into_iter().next() {
            self.define(name, variable.value, variable.attributes);
        }
    }

    /// Undoes the assignments made since `earlier` was cloned, in the same scope.
    pub fn go_back_to(&mut self, earlier: Self) {
        *self = Self { bound: std::mem::take(&mut self.bound), ..earlier };
    }

    /// Whether the locale is `C`, in which every byte is a character.
    pub fn has_byte_locale(&self) -> bool {
        *self.byte_locale.get_or_init(|| {
            let mut settings = [&b"LC_ALL"[..], b"LC_CTYPE", b"LANG"].into_iter().filter_map(|name| self.text(name));
            matches!(settings.find(|locale| !locale.is_empty()), Some(b"C" | b"POSIX"))
        })
    }

    /// The shard of `name`, for a change to it.
    #[inline]
    fn shard_mut<'a>(
        shards: &'a mut Rc<[Rc<Shard>; SHARDS]>,
        byte_locale: &mut OnceCell<bool>,
        name: &[u8],
        hash: u64,
    ) -> &'a mut Shard {
        if name.first() == Some(&b'L') {
            byte_locale.take();
        }
        Rc::make_mut(&mut Rc::make_mut(shards)[shard_of(hash)])
    }

    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// The depth of the running function's scope; 0 outside any.
    pub fn function_depth(&self) -> u32 {
        self.function_depth
    }

    /// Opens the scope of a function, or else of the assignments before a command.
    pub fn enter(&mut self, function: bool) -> Mark {
        let mark = Mark { bound: self.bound.len(), depth: self.depth, function_depth: self.function_depth };
        self.depth += 1;
        if function {
            self.function_depth = self.depth;
        }
        mark
    }

    pub fn leave(&mut self, mark: Mark) {
        let mut index = self.bound.len();
        while index > mark.bound {
            index -= 1;
            if self.bound[index].0 > mark.depth {
                let (_, name) = self.bound.swap_remove(index);
                while self.get(&name).is_some_and(|variable| variable.scope > mark.depth) {
                    self.remove(&name);
                }
            }
        }
        (self.depth, self.function_depth) = (mark.depth, mark.function_depth);
    }

    /// Uncovers the globals, though the functions have not returned.
    pub fn drop_locals(&mut self) {
        self.leave(Mark { depth: 0, bound: 0, function_depth: self.function_depth });
        self.depth = self.function_depth;
    }

    pub fn leave_all(&mut self) {
        self.leave(Mark::default());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Rc<Variable>)> {
        self.shards.iter().flat_map(|shard| shard.iter()).map(|(name, variable)| (name, variable))
    }

    pub fn sorted(&self) -> Vec<(Name, Rc<Variable>)> {
        let mut all: Vec<_> = self.iter().map(|(name, variable)| (name.clone(), variable.clone())).collect();
        all.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        all
    }
}
