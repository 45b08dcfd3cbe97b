//! The list of a rebase's steps.

use crate::prelude::*;

const VERBS: [&str; 10] = ["pick", "reword", "edit", "squash", "fixup", "drop", "exec", "break", "update-ref", "noop"];

#[derive(Clone)]
pub struct Step {
    pub verb: &'static str,
    pub commit: Option<Id>,
    /// A command, the name of a reference, or the `-C` of a fixup.
    pub argument: String,
}

impl Step {
    fn new(verb: &'static str, commit: Option<Id>, argument: &str) -> Self {
        Self { verb, commit, argument: argument.into() }
    }

    pub fn melds(&self) -> bool {
        matches!(self.verb, "squash" | "fixup")
    }

    pub fn line(&self, repo: &Repo, is_short: bool) -> Result<String> {
        let start = format!("{} {}", self.verb, self.argument);
        let Some(id) = self.commit else { return Ok(format!("{}\n", start.trim_end())) };
        let name = if is_short { repo.short(id) } else { id.to_string() };
        Ok(format!("{} {name} # {}\n", start.trim_end(), repo.store.commit(id)?.subject()))
    }

    fn parse(repo: &Repo, line: &str) -> Option<Self> {
        let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let verb =
            VERBS.into_iter().find(|verb| word == *verb || word == if *verb == "exec" { "x" } else { &verb[..1] })?;
        if matches!(verb, "exec" | "break" | "update-ref" | "noop") {
            return Some(Self::new(verb, None, rest.trim()));
        }
        let mut words = rest.split_whitespace().peekable();
        let flag = words.next_if(|word| verb == "fixup" && matches!(*word, "-C" | "-c")).unwrap_or_default();
        Some(Self::new(verb, Some(revision::find_commit(repo, words.next()?).ok()??), flag))
    }
}

pub fn load(repo: &Repo, file: &str) -> Result<Vec<Step>> {
    let (text, comment) = (disk::read_text(file).unwrap_or_default(), repo.comment_prefix());
    let lines =
        text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with(&comment));
    let invalid = |line, number: usize| Error { message: format!("error: invalid line {number}: {line}"), status: 1 };
    lines.map(|(line, number)| Step::parse(repo, line).ok_or_else(|| invalid(line, number))).collect()
}

pub fn save(repo: &Repo, file: &str, steps: &[Step]) -> Result {
    disk::write_text(file, &steps.iter().map(|step| step.line(repo, false)).collect::<Result<String>>()?)
}

pub fn editor(repo: &Repo) -> Option<String> {
    env::get("GIT_SEQUENCE_EDITOR").or_else(|| repo.config.get("sequence.editor")).or_else(|| process::editor(repo))
}

pub fn edit(repo: &Repo, file: &str, steps: &[Step]) -> Result<Vec<Step>> {
    let lines = steps.iter().map(|step| step.line(repo, true)).collect::<Result<String>>()?;
    let help = format!("Rebase ({})\n\nCommands: {}\n", text::count(steps.len(), "command"), VERBS.join(", "));
    disk::write_text(
        file,
        &format!(
            "{}\n{}",
            if steps.is_empty() { "noop\n" } else { &lines },
            text::commented(&help, &repo.comment_prefix())
        ),
    )?;
    process::edit(editor(repo), file)?;
    let steps = load(repo, file)?;
    match steps.iter().find(|step| step.commit.is_some() && step.verb != "drop") {
        _ if steps.is_empty() => fail!(1, "error: nothing to do"),
        Some(first) if first.melds() => fail!(1, "error: cannot '{}' without a previous commit", first.verb),
        _ => Ok(steps),
    }
}

/// For `fixup! TARGET` and its like: the step, and what names the target.
fn correction(commit: &Commit) -> Option<(Step, String)> {
    let (subject, id) = (commit.subject(), Some(commit.id));
    let (kind, mut target) = subject.split_once("! ")?;
    while let Some(("fixup" | "squash" | "amend", rest)) = target.split_once("! ") {
        target = rest;
    }
    let step = match kind {
        "fixup" => Step::new("fixup", id, ""),
        "amend" => Step::new("fixup", id, "-C"),
        "squash" => Step::new("squash", id, ""),
        _ => return None,
    };
    Some((step, target.into()))
}

pub fn plan(repo: &Repo, args: &Args, commits: &[Rc<Commit>], branch: Option<&str>) -> Result<Vec<Step>> {
    let squashes =
        args.switch("autosquash").unwrap_or(args.has("interactive") && repo.config.is_on("rebase.autosquash", false));
    let mut groups = Vec::<(&Commit, Vec<Step>)>::new();
    for commit in commits {
        let found = correction(commit).filter(|_| squashes).and_then(|(step, target)| {
            let by = |fits: &dyn Fn(&Commit) -> bool| groups.iter().position(|(commit, _)| fits(commit));
            let named = || by(&|it| revision::find(repo, &target).is_ok_and(|id| id == Some(it.id)));
            Some((
                by(&|it| it.subject() == target)
                    .or_else(named)
                    .or_else(|| by(&|it| it.subject().starts_with(&target)))?,
                step,
            ))
        });
        match found {
            Some((position, step)) => groups[position].1.push(step),
            None => groups.push((commit, vec![Step::new("pick", Some(commit.id), "")])),
        }
    }
    let moves_others = args.switch("update-refs").unwrap_or(repo.config.is_on("rebase.updaterefs", false));
    let others = if moves_others { repo.refs.list("refs/heads/")? } else { BTreeMap::new() };
    for (commit, steps) in &mut groups {
        steps.extend(args.values("exec").into_iter().map(|command| Step::new("exec", None, command)));
        let here = others.iter().filter(|(name, id)| {
            **id == commit.id && Some(name.as_str()) != branch && work::linked::holder(repo, name).is_none()
        });
        steps.extend(here.map(|(name, _)| Step::new("update-ref", None, name)));
    }
    Ok(groups.into_iter().flat_map(|(_, steps)| steps).collect())
}
