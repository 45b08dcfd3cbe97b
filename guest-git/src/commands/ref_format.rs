//! Chooses, sorts and formats references, for `for-each-ref`, `branch` and `tag`.

use std::cmp::Ordering;

use super::when;
use crate::history::{placeholders, trailers};
use crate::prelude::*;
use crate::remote::Standing;
use crate::store::object::split_message;

pub const DECLARATION: &str =
    "format= sort= contains* no-contains* merged* no-merged* points-at= i|ignore-case omit-empty color? no-column";
/// The options that make `branch` and `tag` list.
pub const FILTERS: [&str; 5] = ["contains", "no-contains", "merged", "no-merged", "points-at"];

pub type Reference = (String, Id);

pub fn passes_filters(repo: &Repo, args: &Args, id: Id) -> Result<bool> {
    for given in args.given.iter().filter(|given| FILTERS.contains(&given.name)) {
        let name = given.value.as_deref().unwrap_or("HEAD");
        let Some(other) = revision::find(repo, name)? else { fail!(129, "error: malformed object name {name}") };
        let holds = match (given.name, repo.store.peel_to_commit(id).zip(repo.store.peel_to_commit(other))) {
            ("points-at", _) => id == other || repo.store.peel(id)?.0 == other,
            (_, None) => return Ok(false),
            ("contains" | "no-contains", Some((own, other))) => ancestry::is_ancestor(&repo.store, other, own)?,
            (_, Some((own, other))) => ancestry::is_ancestor(&repo.store, own, other)?,
        };
        if holds == given.name.starts_with("no-") {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether a name fits one of the operands, if there are any.
pub fn is_named(args: &Args, name: &str) -> bool {
    let fold = |text: &str| if args.has("ignore-case") { text.to_lowercase() } else { text.into() };
    args.operand(0).is_none() || args.all_operands().iter().any(|pattern| glob::matches(&fold(pattern), &fold(name)))
}

/// Runs of digits compare as numbers.
fn compare_versions(a: &str, b: &str) -> Ordering {
    fn runs(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { b'0' } else { run[0] }, run.len(), run))
    }
    runs(a).cmp(runs(b))
}

pub fn select(repo: &Repo, args: &Args, all: impl IntoIterator<Item = Reference>) -> Result<Vec<Reference>> {
    let mut chosen = Vec::new();
    for (name, id) in all {
        chosen.extend(passes_filters(repo, args, id)?.then_some((name, id)));
    }
    let configured = repo.config.all(&format!("{}.sort", args.command));
    for key in super::borrowed(&configured).into_iter().chain(args.values("sort")) {
        let field = key.trim_start_matches('-');
        let (version, is_date) = (field.strip_prefix("version:").or(field.strip_prefix("v:")), field.ends_with("date"));
        let atom = [version.unwrap_or(field), when(is_date, ":unix")].concat();
        let mut keyed = chosen.into_iter().map(|it| Ok((value(repo, &it, &atom)?, it))).collect::<Result<Vec<_>>>()?;
        keyed.sort_by(|(a, _), (b, _)| {
            let order = match version.is_some() || is_date || field == "objectsize" {
                true => compare_versions(a, b),
                false if args.has("ignore-case") => a.to_lowercase().cmp(&b.to_lowercase()),
                false => a.cmp(b),
            };
            if key.starts_with('-') { order.reverse() } else { order }
        });
        chosen = keyed.into_iter().map(|(_, reference)| reference).collect();
    }
    Ok(chosen)
}

fn spell_name(repo: &Repo, name: &str, modifier: &str) -> Result<String> {
    let parts: Vec<_> = name.split('/').collect();
    let stripped = |count: &str| {
        count.parse::<isize>().ok().map(|count| match count {
            0.. => count.unsigned_abs().min(parts.len()),
            _ => parts.len().saturating_sub(count.unsigned_abs()),
        })
    };
    Ok(match modifier.split_once('=').map_or((modifier, None), |(kind, count)| (kind, stripped(count))) {
        ("", _) => name.into(),
        ("short", _) => repo.refs.shorten(name),
        ("lstrip" | "strip", Some(count)) => parts[count..].join("/"),
        ("rstrip", Some(count)) => parts[..parts.len() - count].join("/"),
        _ => fatal!("unrecognized %(refname) argument: {modifier}"),
    })
}

fn upstream_value(repo: &Repo, name: &str, modifier: &str) -> Result<String> {
    let branch = name.strip_prefix("refs/heads/").unwrap_or_default();
    let (Some(upstream), Some(standing)) = (remote::upstream(repo, branch), Standing::of(repo, branch)?) else {
        return Ok(String::new());
    };
    Ok(match modifier {
        "track" => when(!standing.brief().is_empty(), &format!("[{}]", standing.brief())).into(),
        "track,nobracket" => standing.brief(),
        "trackshort" => standing
            .distance
            .map_or("", |(ahead, behind)| ["=", ">", "<", "<>"][ahead.min(1) + 2 * behind.min(1)])
            .into(),
        "remotename" => remote::followed(repo, branch).unwrap_or_default().0,
        _ => spell_name(repo, &upstream, modifier)?,
    })
}

fn value(repo: &Repo, (name, id): &Reference, atom: &str) -> Result<String> {
    let (field, modifier) = atom.split_once(':').unwrap_or((atom, ""));
    match field {
        "refname" => spell_name(repo, name, modifier),
        "symref" => repo.refs.target(name).map_or(Ok(String::new()), |target| spell_name(repo, &target, modifier)),
        "upstream" => upstream_value(repo, name, modifier),
        "HEAD" => {
            Ok(if repo.refs.target("HEAD").map_or(name.starts_with('('), |it| it == *name) { "*" } else { " " }.into())
        }
        "color" => Ok(String::new()),
        "worktreepath" => Ok(work::linked::holder(repo, name).map(|tree| tree.path).unwrap_or_default()),
        "ahead-behind" => {
            let (ahead, behind) =
                ancestry::ahead_and_behind(&repo.store, repo.store.peel(*id)?.0, revision::commit(repo, modifier)?)?;
            Ok(format!("{ahead} {behind}"))
        }
        _ => match (field.strip_prefix('*'), repo.store.peel(*id)?.0) {
            (Some(_), peeled) if peeled == *id => Ok(String::new()),
            (Some(field), peeled) => object_value(repo, peeled, field, modifier),
            (None, _) => object_value(repo, *id, field, modifier),
        },
    }
}

fn object_value(repo: &Repo, id: Id, field: &str, modifier: &str) -> Result<String> {
    let object = repo.store.read(id)?;
    let commit = (object.kind == Kind::Commit).then(|| repo.store.commit(id)).transpose()?;
    let tag = (object.kind == Kind::Tag).then(|| Tag::parse(&object.data));
    let message = commit.as_ref().map(|it| &*it.message).or(tag.as_ref().map(|it| &*it.message)).unwrap_or_default();
    let spell = |id: Id| match modifier.strip_prefix("short") {
        Some(length) => {
            repo.store.abbreviate(id, length.trim_start_matches('=').parse().unwrap_or(repo.abbreviation()))
        }
        None => id.to_string(),
    };
    let (tagger, committer) = (tag.as_ref().and_then(|it| it.tagger.as_ref()), commit.as_ref().map(|it| &it.committer));
    let people = [
        ("author", commit.as_ref().map(|it| &it.author)),
        ("committer", committer),
        ("tagger", tagger),
        ("creator", tagger.or(committer)),
    ];
    if let Some((part, who)) = people.into_iter().find_map(|(role, who)| Some((field.strip_prefix(role)?, who))) {
        return Ok(match (part, who) {
            ("" | "name" | "email" | "date", None) => String::new(),
            ("", Some(who)) => who.to_string(),
            ("name", Some(who)) => who.name.clone(),
            ("email", Some(who)) if modifier == "trim" => who.email.clone(),
            ("email", Some(who)) if modifier == "localpart" => who.email.split('@').take(1).collect(),
            ("email", Some(who)) => format!("<{}>", who.email),
            ("date", Some(who)) => who.time.format(modifier)?,
            _ => fatal!("unknown field name: {field}"),
        });
    }
    Ok(match (field, modifier.split_once('=').unwrap_or((modifier, ""))) {
        ("objectname", _) => spell(id),
        ("objecttype", _) => object.kind.name().into(),
        ("objectsize", _) => object.data.len().to_string(),
        ("tree", _) => commit.map(|it| spell(it.tree)).unwrap_or_default(),
        ("parent", _) => commit.iter().flat_map(|it| &it.parents).map(|id| spell(*id)).collect::<Vec<_>>().join(" "),
        ("object", _) => tag.map(|it| it.target.to_string()).unwrap_or_default(),
        ("tag", _) => tag.map(|it| it.name).unwrap_or_default(),
        ("subject", ("", _)) | ("contents", ("subject", _)) => split_message(message).0,
        ("body", _) | ("contents", ("body", _)) => split_message(message).1.into(),
        ("contents", ("lines", count)) => {
            message.lines().take(crate::options::parse_number(count)?).collect::<Vec<_>>().join("\n    ")
        }
        ("contents", ("", _)) => message.into(),
        ("trailers", _) => trailers::format(message, modifier),
        _ => fatal!("unknown field name: {field}{}{modifier}", when(!modifier.is_empty(), ":")),
    })
}

/// An open `%(if)` or `%(align)`: its atom, and where in the output each of its parts starts.
type Block = (String, Vec<usize>);

fn close((atom, starts): Block, out: &mut String) {
    let mut parts: Vec<_> = starts.into_iter().rev().map(|start| out.split_off(start)).collect();
    let (first, (kind, settings)) = (parts.pop().unwrap_or_default(), atom.split_once(':').unwrap_or((&atom, "")));
    if kind == "align" {
        let width = settings.split([',', '=']).find_map(|it| it.parse::<u16>().ok()).unwrap_or(0).into();
        let room = usize::saturating_sub(width, text::width(&first));
        let indent = if settings.contains("right") {
            room
        } else if settings.contains("middle") {
            room / 2
        } else {
            0
        };
        return out.push_str(&text::pad(&(" ".repeat(indent) + &first), width));
    }
    let holds = settings
        .split_once('=')
        .map_or(!first.trim().is_empty(), |(test, other)| (first == other) == (test == "equals"));
    *out += parts.iter().rev().nth(usize::from(!holds)).map_or("", String::as_str);
}

pub fn print(repo: &Repo, args: &Args, references: &[Reference], format: &str) -> Result {
    let painter = Painter::of(repo, args, args.command);
    for reference in references {
        let mut blocks = Vec::<Block>::new();
        let line = placeholders::substitute(format, &mut |text, out| {
            let Some((atom, _)) = text.strip_prefix('(').and_then(|rest| rest.split_once(')')) else {
                let byte = if text.starts_with('%') {
                    Some(b'%')
                } else {
                    text.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok())
                };
                *out += &text::decode(byte.as_slice());
                return Ok(byte.map(|_| if text.starts_with('%') { 1 } else { 2 }));
            };
            match atom.split(':').next() {
                Some("if" | "align") => blocks.push((atom.into(), vec![out.len()])),
                Some("then" | "else") => blocks.last_mut().into_iter().for_each(|(_, starts)| starts.push(out.len())),
                Some("end") => blocks.pop().into_iter().for_each(|block| close(block, out)),
                Some("color") if painter.is_on => *out += &color::parse(atom.trim_start_matches("color:"))?,
                _ => *out += &value(repo, reference, atom)?,
            }
            Ok(Some(atom.len() + 2))
        })?;
        if !line.is_empty() || !args.has("omit-empty") {
            outln!("{line}");
        }
    }
    Ok(())
}
