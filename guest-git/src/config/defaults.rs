//! Settings that stand for options, and those that this git does not follow.

use super::parse_bool;
use crate::prelude::*;

const DIFFS: &str = "diff log show";

/// The commands, the key, and the option. One that ends in `=` takes the value, and any other a switch's state.
const AS_OPTIONS: &[(&str, &str, &str)] = &[
    ("am", "am.threeway", "3way"),
    ("am apply", "apply.whitespace", "whitespace="),
    ("annotate blame", "blame.blankboundary", "b"),
    ("annotate blame", "blame.date", "date="),
    ("annotate blame", "blame.showemail", "show-email"),
    ("annotate blame", "blame.showroot", "root"),
    ("clone", "clone.defaultremotename", "origin="),
    (DIFFS, "diff.indentheuristic", "indent-heuristic"),
    (DIFFS, "diff.interhunkcontext", "inter-hunk-context="),
    (DIFFS, "diff.statgraphwidth", "stat-graph-width="),
    ("fetch", "fetch.all", "all"),
    ("format-patch", "format.cc", "cc="),
    ("format-patch", "format.coverletter", "cover-letter"),
    ("format-patch", "format.numbered", "numbered"),
    ("format-patch", "format.outputdirectory", "output-directory="),
    ("format-patch", "format.signature", "signature="),
    ("format-patch", "format.signoff", "signoff"),
    ("format-patch", "format.subjectprefix", "subject-prefix="),
    ("format-patch", "format.suffix", "suffix="),
    ("format-patch", "format.to", "to="),
    ("grep", "grep.column", "column"),
    ("grep", "grep.extendedregexp", "extended-regexp"),
    ("grep", "grep.fullname", "full-name"),
    ("log show", "log.abbrevcommit", "abbrev-commit"),
    ("log show", "log.excludedecoration", "decorate-refs-exclude="),
    ("log show", "log.mailmap", "mailmap"),
    ("pull", "pull.autostash", "autostash"),
    ("push", "push.followtags", "follow-tags"),
    ("status", "status.showstash", "show-stash"),
];

/// The commands, the key, and the value with which it makes no difference.
const NOT_FOLLOWED: &[(&str, &str, &str)] = &[
    ("am apply", "apply.ignorewhitespace", "false"),
    ("branch checkout switch", "branch.autosetuprebase", "never"),
    ("branch status tag", "column.ui", "auto"),
    ("commit", "commit.gpgsign", "false"),
    ("commit", "i18n.commitencoding", "utf-8"),
    ("log notes show", "core.notesref", "refs/notes/commits"),
    ("checkout merge pull switch", "core.sparsecheckout", "false"),
    ("checkout clone switch", "core.symlinks", "true"),
    ("apply diff", "core.whitespace", ""),
    ("diff", "diff.external", ""),
    (DIFFS, "diff.orderfile", ""),
    (DIFFS, "diff.suppressblankempty", "false"),
    (DIFFS, "diff.wordregex", ""),
    ("format-patch", "format.from", "false"),
    ("format-patch", "format.headers", ""),
    ("format-patch", "format.thread", "false"),
    ("format-patch", "format.useautobase", "false"),
    ("init", "init.templatedir", ""),
    ("log show", "log.showroot", "true"),
    ("log show", "log.showsignature", "false"),
    ("log show", "notes.displayref", ""),
    ("merge pull", "merge.renormalize", "false"),
    ("merge pull", "merge.verifysignatures", "false"),
    ("merge pull", "pull.twohead", "ort"),
    ("rebase", "rebase.abbreviatecommands", "false"),
    ("rebase", "rebase.instructionformat", ""),
    ("rebase", "rebase.missingcommitscheck", "ignore"),
    ("status", "status.aheadbehind", "true"),
    ("status", "status.displaycommentprefix", "false"),
    ("status", "status.relativepaths", "true"),
    ("tag", "tag.gpgsign", "false"),
    ("branch for-each-ref tag", "versionsort.suffix", ""),
];

fn as_word(option: &str, value: &str) -> Option<String> {
    match parse_bool(Some(value)) {
        _ if option.ends_with('=') => Some(format!("--{option}{value}")),
        Some(is_on) if option.len() == 1 => is_on.then(|| format!("-{option}")),
        Some(true) => Some(format!("--{option}")),
        Some(false) => Some(format!("--no-{option}")),
        None => None,
    }
}

/// Puts the options that settings stand for before those given, which so override them.
pub fn apply(repo: &Repo, command: &Command, args: &mut Args) -> Result {
    let (config, mut words) = (&repo.config, Vec::new());
    let applies = |row: &&(&str, &str, &str)| row.0.split(' ').any(|name| name == command.name);
    for (_, key, option) in AS_OPTIONS.iter().filter(applies) {
        words.extend(config.all(key).iter().filter_map(|value| as_word(option, value)));
    }
    match (command.name, config.get("grep.patterntype").as_deref(), config.get("merge.log")) {
        ("grep" | "log", Some("fixed"), _) => words.push("--fixed-strings".into()),
        ("grep" | "log", Some(kind @ ("basic" | "extended" | "perl")), _) => words.push(format!("--{kind}-regexp")),
        ("merge" | "pull", _, Some(count)) => {
            words.extend(as_word(if count.parse::<u8>().is_ok_and(|it| it > 0) { "log=" } else { "log" }, &count))
        }
        _ => {}
    }
    if command.name == "merge" {
        let options = repo.branch().and_then(|branch| config.get(&format!("branch.{branch}.mergeoptions")));
        words.extend(options.iter().flat_map(|options| text::shell_words(options)));
    }
    if !words.is_empty() {
        let configured = Args::parse(command.name, command.options, &words)?.given;
        args.given.splice(..0, configured.into_iter().filter(|given| !given.name.is_empty()));
    }
    let is_overridden = |key: &str| key.ends_with(".gpgsign") && args.switch("gpg-sign").is_some();
    for (_, key, harmless) in NOT_FOLLOWED.iter().filter(applies).filter(|row| !is_overridden(row.1)) {
        let is_harmless = |value: &String| {
            let state = parse_bool(Some(value));
            value.eq_ignore_ascii_case(harmless) || (state.is_some() && state == parse_bool(Some(harmless)))
        };
        if let Some(value) = config.get(key).filter(|value| !is_harmless(value)) {
            errln!("warning: this git does not follow the setting {key}={value}");
        }
    }
    Ok(())
}
