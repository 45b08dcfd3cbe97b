//! Holds a workspace's sandbox, and stores it once it has changes for the user to review.
//!
//! A client may end the server at any moment, so a stored sandbox is saved by every request. It is locked only
//! during one, so that `wardian session apply` works between them.

use std::path::PathBuf;
use std::sync::Arc;

use wardian::{AnySandbox, Error, Output, Result, Sandbox, SandboxBuilder, Script, Store};

use super::{Options, store_option, unguessable};
use crate::{Log, quoted};

/// What all of a server's sandboxes are made from.
pub(super) struct Source {
    pub builder: SandboxBuilder,
    pub options: Options,
    pub log: Log,
}

pub(super) struct Keeper {
    held: AnySandbox,
    source: Arc<Source>,
    /// The user has been told how to review its changes.
    has_told: bool,
    /// Why its latest run was not saved.
    failure: Option<Error>,
}

impl Source {
    pub fn store_path(options: &Options) -> Option<PathBuf> {
        options.store.clone().or_else(Store::default_path)
    }

    fn store(&self) -> Result<Store> {
        let missing = || Error::Config("there is no home directory to keep sessions in; name a store".into());
        Store::open(Self::store_path(&self.options).ok_or_else(missing)?)
    }
}

impl Keeper {
    pub fn new(source: &Arc<Source>) -> Result<Self> {
        let held = match &source.options.session {
            Some(name) => source.store()?.session(name, &source.builder)?.into(),
            None => source.builder.build()?.into(),
        };
        let mut keeper = Self { held, source: source.clone(), has_told: false, failure: None };
        keeper.release();
        Ok(keeper)
    }

    pub fn sandbox(&mut self) -> &mut Sandbox {
        self.held.sandbox()
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.held, AnySandbox::Stored(_))
    }

    /// Before a request. It takes up what other processes have done to the session.
    pub fn reclaim(&mut self) -> Result<()> {
        match &mut self.held {
            AnySandbox::Stored(session) => session.reclaim(&self.source.builder),
            AnySandbox::Plain(_) => Ok(()),
        }
    }

    /// After a request. A waiting run stays locked, so that it is resumed here, where its output is awaited.
    pub fn release(&mut self) {
        if let AnySandbox::Stored(session) = &mut self.held
            && !session.sandbox().is_suspended()
        {
            session.release();
        }
    }

    pub fn run(&mut self, script: Script) -> Result<Output> {
        let AnySandbox::Stored(session) = &mut self.held else { return self.sandbox().run(script) };
        let notice = session.interruption_notice();
        let (mut output, failure) = match session.run(script) {
            Err(Error::Unsaved { output, cause, .. }) => (*output, Some(*cause)),
            output => (output?, None),
        };
        self.failure = failure;
        output.stderr.extend(notice.bytes());
        Ok(output)
    }

    pub fn abort(&mut self) -> Result<Output> {
        let output = self.sandbox().abort()?;
        self.failure = self.held.save().err();
        Ok(output)
    }

    /// Ends a request. `is_changed` says that more than a run has used the sandbox. Gives what the model must be told.
    pub fn settle(&mut self, is_changed: bool) -> Option<String> {
        let told = self.save(is_changed).unwrap_or_else(|error| {
            Some(format!("the sandbox could not be saved, so its changes last only while this server runs: {error}"))
        })?;
        (self.source.log)(&told);
        Some(format!("[{told}\n  next: tell the user]"))
    }

    fn save(&mut self, is_changed: bool) -> Result<Option<String>> {
        let failure = self.failure.take();
        match &mut self.held {
            AnySandbox::Stored(session) if is_changed => session.save()?,
            _ => failure.map_or(Ok(()), Err)?,
        }
        if self.has_told || self.sandbox().is_suspended() || !self.has_changes()? {
            return Ok(None);
        }
        let name = match &mut self.held {
            AnySandbox::Stored(session) => session.name().to_owned(),
            AnySandbox::Plain(sandbox) => {
                let (store, name) = (self.source.store()?, format!("mcp-{}", &unguessable()?[..8]));
                store.keep(&name, sandbox)?;
                self.held = store.session(&name, &self.source.builder)?.into();
                name
            }
        };
        self.has_told = true;
        let options = &self.source.options;
        let arguments = format!("{}{}{}", quoted(&name), options.review_options, store_option(options));
        Ok(Some(format!(
            "changes to the user's files are stored in the session {name}, and are not yet on the host\n  \
             to review them (or `apply`, or `discard`): wardian session diff {arguments}"
        )))
    }

    fn has_changes(&mut self) -> Result<bool> {
        let sandbox = self.sandbox();
        for path in sandbox.overlays() {
            let mut overlay = sandbox.overlay(&path)?;
            if !overlay.changes()?.is_empty() || !overlay.left_out()?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
