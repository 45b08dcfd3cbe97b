//! Refuses, on systems that have neither Landlock nor seccomp.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use crate::instance::{Fault, Image, Link, MustEnd, Surprises, Terms};
use crate::{Error, Result};

const REFUSAL: &str = "the jail needs Landlock and seccomp, which only Linux has";

pub(crate) enum Spawner {}

pub(crate) enum Worker {}

pub(super) fn serve() -> Result<(), String> {
    Err(REFUSAL.into())
}

impl Spawner {
    pub fn of_module(command: &[OsString], _: &wasmtime::Module) -> Result<Self> {
        Self::of_wasm(command, &[])
    }

    pub fn of_wasm(_: &[OsString], _: &[u8]) -> Result<Self> {
        Err(Error::engine(REFUSAL))
    }

    pub async fn start(&self, _: Arc<Mutex<Link>>) -> Result<Worker, Fault> {
        match *self {}
    }
}

impl Worker {
    pub async fn step(&mut self, _: &[u8], _: Terms, _: MustEnd<'_>) -> Result<(Vec<u8>, Surprises), Fault> {
        match *self {}
    }

    pub async fn provide(&mut self, _: &str, _: &[u8], _: bool) -> Result<(), Fault> {
        match *self {}
    }

    pub fn stacks(&self) -> crate::instance::Stacks {
        match *self {}
    }

    pub fn is_lost(&mut self) -> bool {
        match *self {}
    }

    pub fn image(&mut self, _: Option<&Image>) -> Result<Image, Fault> {
        match *self {}
    }

    pub async fn restore(&mut self, _: &Image) -> Result<(), Fault> {
        match *self {}
    }
}
