//! `wardian session`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use wardian::capabilities::units::parse_duration;
use wardian::store::SessionInfo;
use wardian::text::escape;
use wardian::{AnySandbox, Approval, Error, Script, Store};

use crate::Result;
use crate::options::{SandboxOptions, StoreOption};
use crate::report::Reporting;
use crate::review::{Keeper, Review};
use crate::run::{close, with_approvals};
use crate::terminal::{note, print, user};

#[derive(Args)]
pub struct Session {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreOption,
}

#[derive(Subcommand)]
enum Action {
    /// List the stored sandboxes
    List,
    /// Show one, with its waiting calls and any effects of an unfinished run
    Show { name: String },
    /// Copy one under a new name; the two share their budgets
    Fork { name: String, new: String },
    /// Copy its /workspace into a new or empty host directory; of an overlay that is not mounted, the changed files
    Export {
        name: String,
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        #[command(flatten)]
        options: SandboxOptions,
    },
    /// Print the changes in its overlays, as a patch for `git apply`
    Diff(Review),
    /// Make them on the host, merged with what has changed there; status 1 if any conflicts, and then none is made
    Apply(Review),
    /// Drop them
    Discard(Review),
    /// Delete one
    Rm { name: String },
    /// Delete those that have not been used for a time, such as 30d
    Expire {
        #[arg(value_parser = parse_duration)]
        idle: Duration,
    },
    /// Let a waiting call be made, and go on with the run
    Approve(Answer),
    /// Refuse a waiting call, and go on with the run
    Deny(Answer),
    /// End a waiting run where it stands, keeping its files
    Abort {
        name: String,
        #[command(flatten)]
        options: SandboxOptions,
    },
}

#[derive(Args)]
struct Answer {
    name: String,
    /// The call's id; needed when several wait
    call: Option<String>,
    /// Who answers, for the audit log [default: your user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the audit log, and of a denial for the model too
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    options: SandboxOptions,
    #[command(flatten)]
    reporting: Reporting,
}

impl Session {
    pub fn execute(self) -> Result {
        let store = self.store.open()?;
        let existing = |name: &str, options: &SandboxOptions| -> Result<_> {
            Ok(store.session(name, &options.for_session(&store.info(name)?).reviewing_builder()?)?)
        };
        match &self.action {
            Action::List => return print(store.list()?.iter().map(summary).collect::<String>()),
            Action::Show { name } => return print(details(&store.info(name)?)),
            Action::Fork { name, new } => store.fork(name, new)?,
            Action::Export { name, directory, options } => export(existing(name, options)?, directory)?,
            Action::Diff(review) => return review.diff(existing(&review.name, &review.options)?),
            Action::Apply(review) => return review.apply(existing(&review.name, &review.options)?),
            Action::Discard(review) => review.discard(existing(&review.name, &review.options)?)?,
            Action::Rm { name } => store.remove(name)?,
            Action::Expire { idle } => {
                return print(store.expire(*idle)?.iter().map(|name| format!("{name}\n")).collect::<String>());
            }
            Action::Approve(answer) => return answer.give(&store, &self.store, true),
            Action::Deny(answer) => return answer.give(&store, &self.store, false),
            Action::Abort { name, options } => {
                let mut session = store.session(name, &options.for_session(&store.info(name)?).builder()?)?;
                note(session.sandbox().abort()?.stderr_text());
                session.save()?;
            }
        }
        Ok(0)
    }
}

fn export(mut session: wardian::Session, directory: &Path) -> Result<()> {
    for path in session.sandbox().export_directory("/workspace", directory)? {
        note(format_args!("wardian: left out {}\n", escape(path)));
    }
    Ok(())
}

fn summary(info: &SessionInfo) -> String {
    let state = match (info.waiting.len(), info.unsaved_effects.len()) {
        (0, 0) => "idle".into(),
        (0, _) => "unfinished".into(),
        (waiting, _) => format!("{waiting} waiting"),
    };
    let saved = jiff::Timestamp::try_from(info.saved).unwrap_or_default();
    format!("{}\t{state}\t{} bytes\t{saved:.0}\n", info.name, info.bytes)
}

fn details(info: &SessionInfo) -> String {
    let mut text = summary(info);
    for label in &info.labels {
        text += &format!("has {}\n", escape(label));
    }
    for (call, answer) in &info.waiting {
        let state = answer.map_or("waiting", |approved| if approved { "approved" } else { "denied" });
        text += &format!("{state}: {} {}\n", call.id, escape(call));
    }
    for effect in &info.unsaved_effects {
        text += &format!("{} (call {})\n", escape(effect), effect.id);
    }
    text
}

impl Answer {
    fn give(&self, store: &Store, location: &StoreOption, approved: bool) -> Result {
        let info = store.info(&self.name)?;
        let builder = with_approvals(self.options.for_session(&info).spending_builder(location)?);
        let call = match (&self.call, info.waiting.as_slice()) {
            (_, []) => return Err(format!("no call is waiting in this session\n{}", details(&info).trim_end()).into()),
            (Some(call), _) => call,
            (None, [(only, _)]) => &only.id,
            (None, _) => {
                return Err(format!("several calls are waiting; name one\n{}", details(&info).trim_end()).into());
            }
        };
        let answer = Approval::from(approved).by(self.by.clone().unwrap_or_else(user));
        let answer = self.reason.iter().fold(answer, Approval::because);
        let mut session = match store.session(&self.name, &builder) {
            Err(Error::Busy(_)) => {
                store.answer(&self.name, call, answer)?;
                note("wardian: the answer is recorded, for the process that has the session open\n");
                return Ok(0);
            }
            session => session?,
        };
        // The sandbox is asked first, so that an answer which cannot be acted on is not recorded.
        session.sandbox().answer(call, answer.clone())?;
        store.answer(&self.name, call, answer)?;
        let mut opened = AnySandbox::from(session);
        let status =
            self.reporting.run(&mut opened, Script::resume(), &Keeper { options: &self.options, store: location })?;
        close(opened, location).map(|()| status)
    }
}
