//! `config`.

use guest_regex::{Flags, Regex, Syntax};

use crate::config::file::{File, canonical_key};
use crate::config::{self, Setting};
use crate::prelude::*;

pub const CONFIG: Command = Command::new(
    "config",
    Needs::Nothing,
    run,
    &["global local system f|file= get get-all get-regexp l|list add \
    append replace-all unset unset-all remove-section rename-section all regexp show-names t|type= bool int path \
    default= name-only \
    show-origin show-scope null|z includes"],
);

const ACTIONS: [&str; 10] = [
    "get",
    "get-all",
    "get-regexp",
    "list",
    "add",
    "replace-all",
    "unset",
    "unset-all",
    "remove-section",
    "rename-section",
];

fn regex(pattern: &str) -> Result<Regex> {
    Ok(Regex::new(&text::encode(pattern), Syntax::Extended, Flags::default())?)
}

fn typed(args: &Args, key: &str, value: Option<&str>) -> Result<String> {
    let text = value.unwrap_or_default();
    match args.value("type").or(args.choice(&["bool", "int", "path"])) {
        Some("bool") => config::parse_bool(value)
            .map(|it| it.to_string())
            .ok_or_else(|| Error::fatal(format!("bad boolean config value '{text}' for '{key}'"))),
        Some("int") => {
            let power = "kmg".find(|unit| text.to_lowercase().ends_with(unit)).map_or(0, |at| at + 1);
            let number =
                text[..text.len() - power.min(1)].parse::<i64>().ok().and_then(|it| it.checked_mul(1 << (10 * power)));
            number
                .map(|it| it.to_string())
                .ok_or_else(|| Error::fatal(format!("bad numeric config value '{text}' for '{key}': invalid unit")))
        }
        Some("path") => Ok(env::expand_home(text)),
        Some(other) => fatal!("unrecognized --type argument, {other}"),
        None => Ok(text.into()),
    }
}

fn run(repo: &Repo, args: &Args) -> Result {
    let mut words = args.all_operands();
    let is_verb = words.first().is_some_and(|word| *word == "set" || ACTIONS.contains(word));
    let action = match (is_verb.then(|| words.remove(0)), args.has("all")) {
        (Some("get"), _) if args.has("regexp") => "get-regexp",
        (Some("get"), true) => "get-all",
        (Some("unset"), true) => "unset-all",
        (Some("set"), true) => "replace-all",
        (Some("set"), _) if args.has("append") => "add",
        (verb, _) => verb.or(args.choice(&ACTIONS)).unwrap_or(if words.len() > 1 { "set" } else { "get" }),
    };
    let scope = args.choice(&["global", "local", "system", "file"]);
    let path = match scope {
        Some("global") => config::global_file(),
        Some("system") => config::system_file(),
        Some("file") => repo.user_file(args.value("file").unwrap_or_default()),
        _ if !repo.exists() && (scope.is_some() || !action.starts_with(['g', 'l'])) => fatal!("not in a git directory"),
        _ => repo.shared_file("config"),
    };
    let key = words
        .first()
        .copied()
        .or((action == "list").then_some(""))
        .ok_or_else(|| args.usage("[<options>] <name> [<value>]"))?;
    if action.starts_with("get") || action == "list" {
        let own = |line: config::file::Line| Setting {
            key: line.key,
            value: line.value,
            scope: scope.unwrap_or_default(),
            file: path.clone(),
        };
        let settings = if scope.is_some() {
            File::read(&path)?.lines.into_iter().map(own).collect()
        } else {
            repo.config.settings.borrow().clone()
        };
        return print(repo, args, action, settings, key, words.get(1).copied());
    }
    let mut file = File::read(&path)?;
    if action.ends_with("section") {
        return if file.rename_section(key, words.get(1).copied())? {
            file.save()
        } else {
            fatal!("no such section: {key}")
        };
    }
    let is_word = |word: Option<&str>| {
        word.is_some_and(|it| !it.is_empty() && it.chars().all(|it| it.is_ascii_alphanumeric() || it == '-'))
    };
    if !key.contains('.') {
        fail!(2, "error: key does not contain a section: {key}");
    } else if !is_word(key.split('.').next()) || !is_word(key.rsplit('.').next()) || key.contains('\n') {
        fail!(1, "error: invalid key: {key}");
    }
    let (is_removal, mut found) =
        (action.starts_with("unset"), if action == "add" { Vec::new() } else { file.find(key) });
    if let Some(pattern) = words.get(if is_removal { 1 } else { 2 }).map(|it| regex(it)).transpose()? {
        found.retain(|at| {
            pattern.is_match(file.lines[*at].value.as_deref().unwrap_or_default().as_bytes()).unwrap_or(false)
        });
    }
    if found.len() > 1 && !action.ends_with("all") {
        fail!(5, "warning: {key} has multiple values\nerror: cannot overwrite multiple values with a single value");
    } else if found.is_empty() && is_removal {
        return Err(Error::silent(5));
    } else if !is_removal {
        let value = words.get(1).ok_or_else(|| args.usage("[<options>] <name> <value>"))?;
        file.put(key, &typed(args, key, Some(value))?, found.pop())?;
    }
    found.into_iter().rev().try_for_each(|position| file.remove(position))?;
    file.save()
}

fn print(repo: &Repo, args: &Args, action: &str, mut settings: Vec<Setting>, key: &str, value: Option<&str>) -> Result {
    let (keys, values) =
        ((action == "get-regexp").then(|| regex(&key.to_lowercase())).transpose()?, regex(value.unwrap_or_default())?);
    let finds = |regex: &Regex, text: &str| regex.is_match(text.as_bytes()).unwrap_or(false);
    settings.retain(|it| {
        action == "list"
            || keys.as_ref().map_or(it.key == canonical_key(key), |keys| finds(keys, &it.key.to_lowercase()))
    });
    settings.retain(|it| finds(&values, it.value.as_deref().unwrap_or_default()));
    if let Some(default) = args.value("default").filter(|_| settings.is_empty()) {
        settings.push(Setting { key: key.into(), value: Some(default.into()), scope: "command", file: String::new() });
    }
    let shows_names = action == "list" || args.has_any(&["get-regexp", "show-names"]);
    for Setting { key, value, scope, file } in
        &settings[if action == "get" { settings.len().saturating_sub(1) } else { 0 }..]
    {
        let origin =
            if file.is_empty() { "command line:\t".into() } else { format!("file:{}\t", repo.shown_file(file)) };
        out!(
            "{}{}",
            super::when(args.has("show-scope"), &format!("{scope}\t")),
            super::when(args.has("show-origin"), &origin)
        );
        let (shown, end) = (typed(args, key, value.as_deref())?, args.terminator());
        match shows_names {
            _ if args.has("name-only") || (shows_names && value.is_none()) => out!("{key}{end}"),
            true => out!(
                "{key}{}{shown}{end}",
                if args.has("z") {
                    '\n'
                } else if action == "list" {
                    '='
                } else {
                    ' '
                }
            ),
            false => out!("{shown}{end}"),
        }
    }
    succeed_if(!settings.is_empty() || action == "list")
}
