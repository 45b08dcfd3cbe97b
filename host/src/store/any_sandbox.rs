//! One type for a sandbox that may or may not be stored.

use crate::{Effect, Output, Result, Sandbox, Script, Session};

/// A sandbox that lives only in memory, or a stored one, for code that treats the two alike.
#[derive(Debug)]
pub enum AnySandbox {
    /// Nothing is saved.
    Plain(Box<Sandbox>),
    /// Each run is saved.
    Stored(Box<Session>),
}

impl AnySandbox {
    /// The sandbox itself. Call [`AnySandbox::save`] after changing it.
    pub fn sandbox(&mut self) -> &mut Sandbox {
        match self {
            Self::Plain(sandbox) => sandbox,
            Self::Stored(session) => session.sandbox(),
        }
    }

    /// As [`Sandbox::run`] or [`Session::run`].
    pub fn run(&mut self, script: Script) -> Result<Output> {
        match self {
            Self::Plain(sandbox) => sandbox.run(script),
            Self::Stored(session) => session.run(script),
        }
    }

    /// As [`Sandbox::run_async`] or [`Session::run_async`].
    pub async fn run_async(&mut self, script: Script) -> Result<Output> {
        match self {
            Self::Plain(sandbox) => sandbox.run_async(script).await,
            Self::Stored(session) => session.run_async(script).await,
        }
    }

    /// As [`Session::save`], if it is stored.
    pub fn save(&mut self) -> Result<()> {
        match self {
            Self::Plain(_) => Ok(()),
            Self::Stored(session) => session.save(),
        }
    }

    /// As [`Session::interrupted`], if it is stored.
    pub fn interrupted(&self) -> &[Effect] {
        match self {
            Self::Plain(_) => &[],
            Self::Stored(session) => session.interrupted(),
        }
    }
}

impl From<Sandbox> for AnySandbox {
    fn from(sandbox: Sandbox) -> Self {
        Self::Plain(sandbox.into())
    }
}

impl From<Session> for AnySandbox {
    fn from(session: Session) -> Self {
        Self::Stored(session.into())
    }
}
