//! A store's backend that is written in JavaScript. Its transactions and locks go by numbers that JavaScript gives them.

use std::io;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wardian::store::{Backend, Transaction};

use crate::port::{Answer, Channel, Parcel, Target};

#[derive(Clone)]
pub struct Scripted {
    pub channel: Arc<Channel>,
    pub target: Target,
}

impl Scripted {
    fn ask(&self, method: &'static str, parcel: Parcel) -> io::Result<Answer> {
        let answer = self.channel.ask_and_wait(self.target, method, parcel);
        if answer.failure.is_some() { Err(io::Error::other(answer.text)) } else { Ok(answer) }
    }

    fn call<T: DeserializeOwned>(&self, method: &'static str, arguments: Value) -> io::Result<T> {
        Ok(serde_json::from_str(&self.ask(method, arguments.into())?.text)?)
    }
}

impl Backend for Scripted {
    fn transact(&self, body: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> io::Result<()> {
        loop {
            let number = self.call("begin", json!([]))?;
            if !body(&mut Open(self, number)) {
                return self.call("rollback", json!([number]));
            }
            if self.call("commit", json!([number]))? {
                return Ok(());
            }
        }
    }

    fn claim(&self, name: &str) -> io::Result<Option<Box<dyn Send>>> {
        Ok(self
            .call::<Option<u64>>("claim", json!([0, name]))?
            .map(|number| Box::new(Claim(self.clone(), number)) as _))
    }
}

struct Claim(Scripted, u64);

impl Drop for Claim {
    fn drop(&mut self) {
        let Self(Scripted { channel, target }, number) = self;
        if channel.is_on_javascripts_thread() {
            // The collector has dropped it, and no answer could come. No question has this number.
            channel.send(*target, "release", u32::MAX, json!([number]).into());
        } else {
            channel.ask_and_wait(*target, "release", json!([number]).into());
        }
    }
}

struct Open<'a>(&'a Scripted, u64);

impl Transaction for Open<'_> {
    fn get(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.ask("get", json!([self.1, key]).into())?.bytes.pop())
    }

    fn set(&mut self, key: &str, value: Option<&[u8]>) -> io::Result<()> {
        self.0.ask("set", Parcel { json: json!([self.1, key]), bytes: Vec::from_iter(value.map(Vec::from)) }).map(drop)
    }

    fn keys(&mut self, prefix: &str) -> io::Result<Vec<String>> {
        self.0.call("keys", json!([self.1, prefix]))
    }
}
