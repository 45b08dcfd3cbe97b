//! The arguments and the result of a native function.

use std::borrow::Cow;
use std::rc::Rc;

use guest_kernel::{Descriptor, Errno};
use guest_node::messages::{Finished, Operation, Subject};
use rquickjs::function::Params;
use rquickjs::{CString, Ctx, FromJs, IntoJs, Persistent, TypedArray, Value};

use crate::engine::raw;
use crate::event_loop::{Operations, Pending};
use crate::instance::{Callback, Instance};

pub enum Fault {
    Engine(rquickjs::Error),
    /// Thrown as Node would for a failed system call.
    System(Errno),
    Message(String),
}

impl From<rquickjs::Error> for Fault {
    fn from(error: rquickjs::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        Self::System(errno)
    }
}

pub type Outcome<'js> = Result<Value<'js>, Fault>;

/// A `Uint8Array`, or a string as UTF-8. No JavaScript may run while it is being read.
pub enum Bytes<'js> {
    Array(TypedArray<'js, u8>),
    Text(CString<'js>),
    Mended(Vec<u8>),
}

impl<'js> FromJs<'js> for Bytes<'js> {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let text = match value.try_into_string() {
            Ok(string) => string.to_cstring()?,
            Err(other) => return TypedArray::from_value(other).map(Self::Array),
        };
        // Only a lone surrogate makes QuickJS's UTF-8 invalid, and it takes as many bytes as U+FFFD.
        if str::from_utf8(text.as_bytes()).is_ok() {
            return Ok(Self::Text(text));
        }
        let mut bytes = text.as_bytes().to_vec();
        for index in 0..bytes.len().saturating_sub(2) {
            if bytes[index] == 0xED && bytes[index + 1] >= 0xA0 {
                bytes[index..index + 3].copy_from_slice("\u{fffd}".as_bytes());
            }
        }
        Ok(Self::Mended(bytes))
    }
}

impl std::ops::Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Array(array) => raw::view(array),
            Self::Text(text) => text.as_bytes(),
            Self::Mended(bytes) => bytes,
        }
    }
}

/// Bytes that become a string.
pub struct Text<T>(pub T);

impl<'js, T: AsRef<[u8]>> IntoJs<'js> for Text<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        let bytes = self.0.as_ref();
        // The strict check is much faster than the lossy one.
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed).as_ref().into_js(ctx)
    }
}

/// Bytes that become a `Uint8Array`. They are copied, so that the engine's memory limit counts them.
pub struct Binary<T>(pub T);

impl<'js, T: AsRef<[u8]>> IntoJs<'js> for Binary<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}

pub struct Call<'a, 'js> {
    pub params: Params<'a, 'js>,
    pub instance: &'a Rc<Instance>,
}

impl<'js> Call<'_, 'js> {
    pub fn ctx(&self) -> &Ctx<'js> {
        self.params.ctx()
    }

    pub fn value(&self, index: usize) -> Value<'js> {
        self.params.arg(index).unwrap_or_else(|| Value::new_undefined(self.ctx().clone()))
    }

    pub fn get<T: FromJs<'js>>(&self, index: usize) -> rquickjs::Result<T> {
        self.value(index).get()
    }

    pub fn bytes(&self, index: usize) -> rquickjs::Result<Bytes<'js>> {
        self.get(index)
    }

    pub fn text(&self, index: usize) -> rquickjs::Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(index)?).into())
    }

    pub fn callback(&self, index: usize) -> rquickjs::Result<Callback> {
        Ok(Persistent::save(self.ctx(), raw::in_async_context(self.value(index))?))
    }

    pub fn descriptor(&self, index: usize) -> Result<Descriptor, Errno> {
        self.get(index).map_err(|_| Errno::BadDescriptor)
    }

    pub fn give(&self, value: impl IntoJs<'js>) -> Outcome<'js> {
        Ok(value.into_js(self.ctx())?)
    }

    /// Starts `operation`, and promises what `complete` makes of its result.
    pub fn promise(
        &self,
        subject: Subject,
        operation: Operation,
        complete: impl for<'any> FnOnce(&Ctx<'any>, &Instance, Finished) -> rquickjs::Result<Value<'any>> + 'static,
    ) -> Outcome<'js> {
        let ((promise, resolve, reject), operations) = (self.ctx().promise()?, &self.instance.queues.operations);
        let ticket = operations.borrow_mut().new_ticket(subject);
        Operations::start(operations, ticket, operation)?;
        let [resolve, reject] = [resolve, reject].map(|function| Persistent::save(self.ctx(), function));
        let pending = Pending { keeps_alive: true, complete: Box::new(complete), resolve, reject };
        operations.borrow_mut().pending.insert(ticket, pending);
        Ok(promise.into_value())
    }
}
