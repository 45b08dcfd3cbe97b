//! What flows between filters: a plain value or, inside `path(...)` and assignments, a value with its path.
use std::rc::Rc;

use crate::error::{Result, Stop};
use crate::value::{Value, path};

pub trait Item: Clone + From<Value> {
    /// What must be remembered of an input to turn a value computed from it into an item.
    type Origin;

    fn value(&self) -> &Value;

    fn into_value(self) -> Value;

    fn origin(&self) -> Self::Origin;

    fn computed(origin: &Self::Origin, value: Value) -> Self;

    fn index(&self, key: &Value) -> Result<Self>;
}

impl Item for Value {
    type Origin = ();

    fn value(&self) -> &Value {
        self
    }

    fn into_value(self) -> Value {
        self
    }

    fn origin(&self) {}

    fn computed((): &(), value: Value) -> Value {
        value
    }

    fn index(&self, key: &Value) -> Result<Value> {
        path::index(self, key)
    }
}

#[derive(Clone)]
pub struct Located {
    value: Value,
    last_step: Option<Rc<Step>>,
    /// What is really at the path, if `value` was computed and is something else.
    displaced: Option<Value>,
}

struct Step {
    key: Value,
    previous: Option<Rc<Step>>,
}

impl Drop for Step {
    fn drop(&mut self) {
        while let Some(mut previous) = self.previous.take().and_then(Rc::into_inner) {
            self.previous = previous.previous.take();
        }
    }
}

impl From<Value> for Located {
    fn from(value: Value) -> Located {
        Located { value, last_step: None, displaced: None }
    }
}

impl Located {
    pub fn path(&self) -> Result<Vec<Value>> {
        self.require_valid(|| "with result".into())?;
        let steps = std::iter::successors(self.last_step.as_ref(), |step| step.previous.as_ref());
        let mut keys: Vec<Value> = steps.map(|step| step.key.clone()).collect();
        keys.reverse();
        Ok(keys)
    }

    fn require_valid(&self, context: impl FnOnce() -> String) -> Result<()> {
        match self.displaced {
            None => Ok(()),
            Some(_) => {
                Err(Stop::message(format!("Invalid path expression {} {}", context(), self.value.abbreviated())))
            }
        }
    }

    fn step(&self, key: Value, value: Value) -> Located {
        Located { value, last_step: Some(Rc::new(Step { key, previous: self.last_step.clone() })), displaced: None }
    }
}

impl Item for Located {
    type Origin = Located;

    fn value(&self) -> &Value {
        &self.value
    }

    fn into_value(self) -> Value {
        self.value
    }

    fn origin(&self) -> Located {
        self.clone()
    }

    fn computed(origin: &Located, value: Value) -> Located {
        let at_path = origin.displaced.as_ref().unwrap_or(&origin.value);
        let displaced = (!value.is_identical(at_path)).then(|| at_path.clone());
        Located { value, last_step: origin.last_step.clone(), displaced }
    }

    fn index(&self, key: &Value) -> Result<Located> {
        self.require_valid(|| format!("near attempt to access element {} of", key.abbreviated()))?;
        Ok(self.step(key.clone(), path::index(&self.value, key)?))
    }
}

/// Either kind of item, for the machine, whose stacks hold both.
#[derive(Clone)]
pub enum AnyItem {
    Plain(Value),
    Located(Box<Located>),
}

impl From<Value> for AnyItem {
    #[inline]
    fn from(value: Value) -> Self {
        Self::Plain(value)
    }
}

impl From<Located> for AnyItem {
    fn from(located: Located) -> Self {
        Self::Located(Box::new(located))
    }
}

impl AnyItem {
    /// The input of a path expression.
    pub fn at_root(value: Value) -> Self {
        Located::from(value).into()
    }

    pub fn path(&self) -> Result<Vec<Value>> {
        match self {
            Self::Plain(value) => {
                Err(Stop::message(format!("Invalid path expression with result {}", value.abbreviated())))
            }
            Self::Located(located) => located.path(),
        }
    }

    /// Fails for a value that was computed inside a path expression.
    #[inline]
    pub fn require_iterable(&self) -> Result<()> {
        match self {
            Self::Plain(_) => Ok(()),
            Self::Located(located) => located.require_valid(|| "near attempt to iterate through".into()),
        }
    }

    #[inline]
    pub fn child(&self, position: usize) -> Result<Option<Self>> {
        self.require_iterable()?;
        let child = self.value().child(position).cloned();
        Ok(match self {
            Self::Plain(_) => child.map(Self::Plain),
            Self::Located(parent) => child.map(|child| parent.step(parent.value.child_key(position), child).into()),
        })
    }
}

impl Item for AnyItem {
    type Origin = Option<Box<Located>>;

    #[inline]
    fn value(&self) -> &Value {
        match self {
            Self::Plain(value) => value,
            Self::Located(located) => &located.value,
        }
    }

    #[inline]
    fn into_value(self) -> Value {
        match self {
            Self::Plain(value) => value,
            Self::Located(located) => located.value,
        }
    }

    #[inline]
    fn origin(&self) -> Self::Origin {
        match self {
            Self::Plain(_) => None,
            Self::Located(located) => Some(located.clone()),
        }
    }

    #[inline]
    fn computed(origin: &Self::Origin, value: Value) -> Self {
        match origin {
            None => Self::Plain(value),
            Some(origin) => Located::computed(origin, value).into(),
        }
    }

    fn index(&self, key: &Value) -> Result<Self> {
        match self {
            Self::Plain(value) => path::index(value, key).map(Self::Plain),
            Self::Located(located) => located.index(key).map(Self::from),
        }
    }
}
