//! All that can be done to a sandbox besides running a script.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;
use wardian::Sandbox;
use wardian::mount::Change;

use crate::port::Parcel;
use crate::{Result, run};

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum Operation {
    ReadFile { path: String },
    WriteFile { path: String },
    ListDirectory { path: String },
    RemoveFile { path: String },
    ExportDirectory { path: String, to: PathBuf },
    Snapshot,
    Reset,
    Hibernate,
    Waiting,
    Suspended,
    MaySuspend,
    Answer { call: String, answer: wardian::Approval },
    Labels,
    AddLabel { name: String },
    Abort,
    Check { lang: String },
    SystemPrompt,
    TextForModel { stdout: String, stderr: String, status: u8, most: usize },
    Overlay { path: String, action: Review, only: Vec<PathBuf> },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Review {
    Changes,
    LeftOut,
    Diff,
    Apply,
    Discard,
}

impl Operation {
    /// Whether a stored sandbox must be saved afterwards.
    pub fn may_change(&self) -> bool {
        match self {
            Self::WriteFile { .. }
            | Self::RemoveFile { .. }
            | Self::Reset
            | Self::AddLabel { .. }
            | Self::Answer { .. }
            | Self::Abort => true,
            Self::Overlay { action, .. } => matches!(action, Review::Apply | Review::Discard),
            Self::TextForModel { stdout, stderr, most, .. } => stdout.len() + stderr.len() > most / 2,
            _ => false,
        }
    }

    pub fn perform(self, sandbox: &mut Sandbox, bytes: &[u8]) -> Result<Parcel> {
        let json = match self {
            Self::ReadFile { path } => return Ok(sandbox.read_file(path)?.into()),
            Self::WriteFile { path } => json!(sandbox.write_file(path, bytes)?),
            Self::ListDirectory { path } => {
                sandbox.list_directory(path)?.iter().map(|name| String::from_utf8_lossy(name)).collect()
            }
            Self::RemoveFile { path } => json!(sandbox.remove_file(path)?),
            Self::ExportDirectory { path, to } => json!(sandbox.export_directory(&path, to)?),
            Self::Snapshot => return Ok(sandbox.snapshot()?.into()),
            Self::Reset => json!(sandbox.reset()),
            Self::Hibernate => json!(sandbox.hibernate()?),
            Self::Waiting => json!(sandbox.waiting()),
            Self::Suspended => json!(sandbox.is_suspended()),
            Self::MaySuspend => json!(sandbox.may_ask()),
            Self::Answer { call, answer } => json!(sandbox.answer(&call, answer)?),
            Self::Labels => json!(sandbox.labels()?),
            Self::AddLabel { name } => json!(sandbox.add_label(&name)?),
            Self::Abort => return Ok(run::outcome(sandbox.abort()?)),
            Self::Check { lang } => {
                let report = sandbox.check(lang.parse()?, bytes)?;
                json!([report.passes(), report])
            }
            Self::SystemPrompt => json!(sandbox.system_prompt()),
            Self::TextForModel { stdout, stderr, status, most } => {
                json!(sandbox.text_for_model(&stdout, &stderr, status, most))
            }
            Self::Overlay { path, action, only } => return review(sandbox, &path, action, only),
        };
        Ok(json.into())
    }
}

/// With no paths in `only`, all of it.
fn review(sandbox: &mut Sandbox, path: &str, action: Review, only: Vec<PathBuf>) -> Result<Parcel> {
    let whole = sandbox.overlay(path)?;
    let mut overlay = if only.is_empty() { whole } else { whole.only(only) };
    let change = |it: Change| {
        let kind = format!("{:?}", it.kind).to_lowercase();
        json!({ "path": it.path.to_string_lossy(), "kind": kind, "conflicts": it.conflicts })
    };
    let json = match action {
        Review::Changes => overlay.changes()?.into_iter().map(change).collect(),
        Review::LeftOut => overlay.left_out()?.iter().map(|path| path.to_string_lossy()).collect(),
        Review::Diff => return Ok(overlay.diff()?.into()),
        Review::Apply => overlay.apply()?.into_iter().map(change).collect(),
        Review::Discard => json!(overlay.discard()?),
    };
    Ok(json.into())
}
