//! Stored sandboxes.

use std::sync::{Arc, OnceLock};

use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};
use wardian::store::SessionInfo;

use crate::backend::Scripted;
use crate::builder::Builder;
use crate::port::{Parcel, Port};
use crate::{Fault, Result, duration, from_json, to_timestamp};

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
enum Operation {
    Sessions,
    Fork { name: String, to: String },
    Remove { name: String },
    Expire { idle: f64 },
    Answer { name: String, call: String, answer: wardian::Approval },
}

#[napi]
pub struct Store(Arc<OnceLock<wardian::Store>>);

impl Store {
    pub fn get(&self) -> Result<wardian::Store> {
        self.0.get().cloned().ok_or_else(|| Fault::new("storage", "the store is not connected"))
    }
}

#[napi]
impl Store {
    #[napi(constructor, catch_unwind)]
    pub fn new(path: Option<String>) -> napi::Result<Self> {
        let path = path.map(Into::into).or_else(wardian::Store::default_path);
        let path = path.ok_or_else(|| Fault::config("there is no home; give a path"))?;
        Ok(Self(Arc::new(wardian::Store::open(path).map_err(Fault::from)?.into())))
    }

    #[napi(factory, catch_unwind)]
    pub fn on(port: &Port, target: f64) -> Self {
        Self(Arc::new(wardian::Store::on(Scripted { channel: port.0.clone(), target }).into()))
    }

    /// Empty until [`Store::connect`] has filled it.
    #[napi(factory, catch_unwind)]
    pub fn unconnected() -> Self {
        Self(Arc::default())
    }

    #[napi(catch_unwind)]
    pub fn connect(&self, port: &Port, target: f64, url: String) {
        let slot = self.0.clone();
        port.0.spawn_blocking(target, move || {
            let _ = slot.set(wardian::Store::postgres(&url)?);
            Ok(Parcel::default())
        });
    }

    /// Makes `builder` that of a tenant's conversation, and gives the name of its session.
    #[napi(catch_unwind)]
    pub fn for_conversation(
        &self,
        tenant: String,
        conversation: String,
        builder: &mut Builder,
    ) -> napi::Result<String> {
        let name;
        (name, builder.0) = self.get()?.for_conversation(&tenant, &conversation, std::mem::take(&mut builder.0));
        Ok(name)
    }

    #[napi(catch_unwind)]
    pub fn perform(&self, port: &Port, target: f64, operation: String) -> napi::Result<()> {
        let (store, operation) = (self.get()?, from_json(&operation)?);
        port.0.spawn_blocking(target, move || {
            let json = match operation {
                Operation::Sessions => store.list()?.into_iter().map(session).collect(),
                Operation::Fork { name, to } => json!(store.fork(&name, &to)?),
                Operation::Remove { name } => json!(store.remove(&name)?),
                Operation::Expire { idle } => json!(store.expire(duration(idle)?)?),
                Operation::Answer { name, call, answer } => json!(store.answer(&name, &call, answer)?),
            };
            Ok(json.into())
        });
        Ok(())
    }
}

fn session(info: SessionInfo) -> Value {
    let unanswered = Vec::from_iter(info.waiting.iter().filter(|(_, answer)| answer.is_none()).map(|(call, _)| call));
    json!({ "name": info.name, "saved": to_timestamp(info.saved), "size": info.bytes, "waiting": unanswered })
}
