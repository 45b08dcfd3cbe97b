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

    fn child(&self, position: usize) -> Result<Option<Self>>;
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

    fn child(&self, position: usize) -> Result<Option<Value>> {
        Ok(Value::child(self, position).cloned())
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

    fn child(&self, position: usize) -> Result<Option<Located>> {
        self.require_valid(|| "near attempt to iterate through".into())?;
        Ok(self.value.child(position).map(|child| self.step(self.value.child_key(position), child.clone())))
    }
}
