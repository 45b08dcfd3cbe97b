//! Stored sandboxes.

use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};
use wardian::store::SessionInfo;

use crate::port::Port;
use crate::{Fault, duration, from_json, to_timestamp};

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
pub struct Store(pub(crate) wardian::Store);

#[napi]
impl Store {
    #[napi(constructor, catch_unwind)]
    pub fn new(path: Option<String>) -> napi::Result<Self> {
        let path = path.map(Into::into).or_else(wardian::Store::default_path);
        let path = path.ok_or_else(|| Fault::config("there is no home; give a path"))?;
        Ok(Self(wardian::Store::open(path).map_err(Fault::from)?))
    }

    #[napi(catch_unwind)]
    pub fn perform(&self, port: &Port, target: f64, operation: String) -> napi::Result<()> {
        let (store, operation) = (self.0.clone(), from_json(&operation)?);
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
