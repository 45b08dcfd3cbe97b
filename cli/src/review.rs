//! `wardian session diff`, `apply` and `discard`, and keeping changes until one of those is used.

use std::path::PathBuf;

use clap::Args;
use wardian::text::escape;
use wardian::{AnySandbox, Session};
use wardian_mcp::quoted;

use crate::Result;
use crate::changes::{Changes, name_some, note_conflicts, note_left_out};
use crate::options::{SandboxOptions, StoreOption};
use crate::run::name_to_come_back_to;
use crate::terminal::{note, print};

#[derive(Args)]
pub struct Review {
    pub name: String,
    /// Only these, and what is below them [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: SandboxOptions,
}

impl Review {
    fn changes<'a>(&self, session: &'a mut Session) -> Result<Changes<'a>> {
        let sandbox = session.sandbox();
        let unmounted = escape(sandbox.unmounted_overlays()?.join(", "));
        let advice = "give the --mount or --manifest of its run";
        match (sandbox.overlays().is_empty(), unmounted.is_empty()) {
            (true, true) => return Err(format!("no overlay is mounted; {advice}").into()),
            (true, false) => {
                return Err(format!("the session has changes in an overlay at {unmounted}; {advice}").into());
            }
            (false, false) => note(format_args!("wardian: the changes at {unmounted} stay, since it is not mounted\n")),
            (false, true) => {}
        }
        Changes::all(sandbox)?.only(&self.paths)
    }

    pub fn diff(&self, mut session: Session) -> Result {
        let mut changes = self.changes(&mut session)?;
        let (conflicts, left_out) = changes.conflicts_and_left_out()?;
        note_left_out(&left_out);
        if !left_out.is_empty() {
            note("  to take one in, give its path after the session's name\n");
        }
        note_conflicts(&conflicts);
        changes.note_git_changes()?;
        print(changes.patch()?)
    }

    pub fn apply(&self, mut session: Session) -> Result {
        let mut changes = self.changes(&mut session)?;
        note_left_out(&changes.left_out()?);
        let status = changes.apply()?;
        session.save()?;
        Ok(status)
    }

    pub fn discard(&self, mut session: Session) -> Result<()> {
        self.changes(&mut session)?.discard()?;
        Ok(session.save()?)
    }
}

/// Sees to the changes that a sandbox still has when its process ends.
pub struct Keeper<'a> {
    pub options: &'a SandboxOptions,
    pub store: &'a StoreOption,
}

fn unapplied(opened: &mut AnySandbox) -> Result<Vec<PathBuf>> {
    let mut changes = Changes::all(opened.sandbox())?;
    Ok([changes.changed()?, changes.left_out()?].concat())
}

impl Keeper<'_> {
    /// Says how to review them. If they would be lost, they are stored first, under a new name that is given back.
    pub fn keep(&self, opened: &mut AnySandbox, kind: &str) -> Result<Option<String>> {
        if unapplied(opened).is_ok_and(|paths| paths.is_empty()) {
            return Ok(None);
        }
        let stored_as = name_to_come_back_to(opened);
        let name = stored_as.clone().unwrap_or_else(|| format!("{kind}-{:.8}", opened.sandbox().id()));
        if stored_as.is_none() {
            let kept = self.store.open().and_then(|store| Ok(store.keep(&name, opened.sandbox())?));
            kept.map_err(|error| format!("the changes in overlays are lost, since they cannot be stored: {error}"))?;
        }
        let arguments = format!("{}{}{}", quoted(&name), self.options.for_review(), self.store.for_review());
        note(format_args!(
            "wardian: the changes in overlays are kept in the session {name}\n  \
             to review them (or `apply`, or `discard`): wardian session diff {arguments}\n"
        ));
        Ok(stored_as.is_none().then_some(name))
    }

    pub fn note_if_dropped(opened: &mut AnySandbox) {
        let dropped = if name_to_come_back_to(opened).is_none() { unapplied(opened) } else { Ok(Vec::new()) };
        let names = dropped.map_or_else(|error| format!("they cannot be listed ({error})"), |paths| name_some(&paths));
        if !names.is_empty() {
            note(format_args!(
                "wardian: the changes in overlays were discarded: {names}\n  \
                 to keep them, use --session, --diff or --apply\n"
            ));
        }
    }
}
