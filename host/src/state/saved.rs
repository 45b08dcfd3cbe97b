//! A guest's state as the named parts of a snapshot, a recording or a session.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Checkpoint;
use crate::engine::{Guest, ProgramWasm};
use crate::instance::Image;
use crate::{Engine, Error, Result};

const PROGRAM: &str = "program/";

/// A saved sandbox, as named parts. `docs/formats.md` describes each.
#[derive(Default)]
pub(crate) struct Saved(pub BTreeMap<String, Vec<u8>>);

pub(crate) fn damaged(what: &str) -> Error {
    Error::Stored(format!("the saved sandbox is damaged: its {what} is missing or cannot be read"))
}

impl Saved {
    pub fn put(&mut self, name: &str, data: Vec<u8>) {
        self.0.insert(name.into(), data);
    }

    pub fn take(&mut self, name: &str) -> Result<Vec<u8>> {
        self.0.remove(name).ok_or_else(|| damaged(name))
    }

    pub fn put_checkpoint(&mut self, name: &str, checkpoint: Checkpoint) {
        self.put(&format!("{name}.image"), checkpoint.image.map(|image| image.to_bytes()).unwrap_or_default());
        self.put(&format!("{name}.journal"), checkpoint.journal);
    }

    pub fn take_checkpoint(&mut self, name: &str) -> Result<Checkpoint> {
        let image = Some(self.take(&format!("{name}.image"))?).filter(|bytes| !bytes.is_empty());
        let image =
            image.map(|bytes| Image::from_bytes(&bytes).map(Arc::new).ok_or_else(|| damaged("image"))).transpose()?;
        Ok(Checkpoint { image, journal: self.take(&format!("{name}.journal"))? })
    }

    pub fn put_programs(&mut self, programs: &BTreeMap<String, ProgramWasm>) {
        programs.iter().for_each(|(name, wasm)| self.put(&format!("{PROGRAM}{name}"), wasm.bytes().into()));
    }

    /// Where one is the same as the program that `current` gives for its name, that stands for it.
    pub fn take_programs<'a>(
        &mut self,
        current: impl Fn(&str) -> Option<&'a ProgramWasm>,
    ) -> BTreeMap<String, ProgramWasm> {
        let read = |(part, bytes): (String, Vec<u8>)| {
            let name = part[PROGRAM.len()..].to_owned();
            let same = current(&name).filter(|wasm| wasm.bytes() == bytes).cloned();
            (name, same.unwrap_or_else(|| ProgramWasm::new(bytes, true)))
        };
        self.0.extract_if(.., |part, _| part.starts_with(PROGRAM)).map(read).collect()
    }

    /// Only ever WebAssembly, which is compiled here and trusted no more than our own guest.
    pub fn take_guest(&mut self, engine: &Engine) -> Result<Arc<Guest>> {
        let wasm = self.take("guest")?;
        engine.guest_by_hash(blake3::hash(&wasm).as_bytes(), || Ok(wasm))
    }
}
