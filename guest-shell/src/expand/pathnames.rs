//! Matching patterns against file names.

use guest_kernel::DirEntry;
use guest_text::glob::{self, Pattern};

use super::{Buffer, patterns};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Options, Shopts};
use crate::text::show;

type Paths = Vec<Vec<u8>>;

/// The fields, with each pattern replaced by the files that it matches.
#[inline]
pub async fn finish_fields(cx: &mut Context, out: &mut Buffer) -> Flow<Paths> {
    if out.patterns.is_empty() || cx.option(Options::NOGLOB) {
        Ok(std::mem::take(&mut out.fields))
    } else {
        Box::pin(replace_patterns(cx, out)).await
    }
}

async fn replace_patterns(cx: &mut Context, out: &mut Buffer) -> Flow<Paths> {
    let (mut fields, mut patterns) = (Vec::new(), out.patterns.drain(..).peekable());
    for (index, field) in out.fields.drain(..).enumerate() {
        let pattern = patterns.next_if(|(at, _)| *at == index);
        let Some((_, pattern)) = pattern.filter(|(_, pattern)| glob::has_wildcards(pattern, cx.shopt(Shopts::EXTGLOB)))
        else {
            fields.push(field);
            continue;
        };
        let paths = matching_paths(cx, &pattern).await?;
        if paths.is_empty() && cx.shopt(Shopts::FAILGLOB) {
            return cx.fail_gravely(format_args!("no match: {}", show(&field)));
        }
        fields.extend((paths.is_empty() && !cx.shopt(Shopts::NULLGLOB)).then_some(field));
        fields.extend(paths);
        cx.check_words(fields.len())?;
    }
    Ok(fields)
}

pub async fn matching_paths(cx: &mut Context, pattern: &[u8]) -> Flow<Paths> {
    let options = glob::Options { ignore_case: cx.shopt(Shopts::NOCASEGLOB), ..patterns::match_options(cx) };
    let ignored = ignored_patterns(cx, options);
    let hidden = cx.shopt(Shopts::DOTGLOB) || !ignored.is_empty();
    let mut components: Vec<_> = pattern.split(|&byte| byte == b'/').collect();
    components.dedup_by(|second, first| cx.shopt(Shopts::GLOBSTAR) && *first == b"**" && *second == b"**");
    // From the first wildcard on, bash joins names itself, and so drops doubled slashes.
    let first_wild = components.iter().position(|component| glob::has_wildcards(component, options.extglob));
    let (mut at, count) = (0, components.len());
    components.retain(|component| {
        at += 1;
        !component.is_empty() || at == count || first_wild.is_none_or(|first| at <= first)
    });
    let mut paths = vec![Vec::new()];
    for (index, component) in components.iter().enumerate() {
        let step = Step { last: index + 1 == components.len(), hidden };
        let mut next = Vec::new();
        for directory in paths {
            if *component == b"**" && cx.shopt(Shopts::GLOBSTAR) {
                let own = next.len();
                descend(cx, directory, step, components.get(index + 1) == Some(&&b""[..]), &mut next).await;
                // A directory keeps its final slash only if it was named outright.
                if let Some(own) = next.get_mut(own).filter(|_| step.last && first_wild != Some(index)) {
                    own.pop_if(|last| *last == b'/');
                }
            } else if glob::has_wildcards(component, options.extglob) {
                match_entries(cx, &directory, &patterns::compile_pattern(cx, component, options), step, &mut next)
                    .await;
            } else {
                let literal = Pattern::new(component, glob::Options::default());
                let path = step.join(&directory, literal.as_literal().unwrap_or(component));
                next.extend((!step.last || cx.process.lstat(&path).is_ok()).then_some(path));
            }
            cx.check_words(next.len())?;
        }
        paths = next;
    }
    if !ignored.is_empty() {
        paths.retain(|path| {
            !matches!(guest_kernel::path::basename(path), b"." | b"..")
                && !ignored.iter().any(|pattern| pattern.matches(path))
        });
    }
    paths.sort_unstable();
    Ok(paths)
}

async fn entries(cx: &Context, directory: &[u8]) -> Vec<DirEntry> {
    cx.process.tick(1).await;
    cx.process.read_dir(if directory.is_empty() { b"." } else { directory }).unwrap_or_default()
}

async fn match_entries(cx: &Context, directory: &[u8], pattern: &Pattern, step: Step, found: &mut Paths) {
    if !cx.shopt(Shopts::GLOBSKIPDOTS) && pattern.names_leading_dot() {
        found.extend(
            [&b"."[..], b".."].into_iter().filter(|name| pattern.matches(name)).map(|name| step.join(directory, name)),
        );
    }
    for DirEntry { name, metadata } in entries(cx, directory).await {
        let visible = step.hidden || !name.starts_with(b".") || pattern.names_leading_dot();
        if visible && (step.last || metadata.is_dir() || metadata.is_symlink()) && pattern.matches(&name) {
            found.push(step.join(directory, &name));
        }
    }
}

/// `**`, which does not go through links. With `list_links` it names them, as `**/` does.
async fn descend(cx: &Context, start: Vec<u8>, step: Step, list_links: bool, found: &mut Paths) {
    if !step.last || cx.process.stat(&start).is_ok() {
        found.push(start.clone());
    }
    let mut pending = vec![start];
    while let Some(directory) = pending.pop() {
        for DirEntry { name, metadata } in entries(cx, &directory).await {
            if step.hidden || !name.starts_with(b".") {
                let wanted = step.last || metadata.is_dir() || list_links && metadata.is_symlink();
                found.extend(wanted.then(|| step.join(&directory, &name)));
                pending.extend(metadata.is_dir().then(|| [&directory, &name, &b"/"[..]].concat()));
            }
        }
    }
}

/// `$GLOBIGNORE`, split at the colons outside brackets.
fn ignored_patterns(cx: &Context, options: glob::Options) -> Vec<Pattern> {
    let mut depth = 0_u32;
    let patterns = cx.state.variables.text(b"GLOBIGNORE").unwrap_or_default().split(|&byte| {
        depth = (depth + u32::from(byte == b'[')).saturating_sub(u32::from(byte == b']'));
        byte == b':' && depth == 0
    });
    patterns
        .filter(|text| !text.is_empty())
        .map(|text| Pattern::new(text, glob::Options { pathname: true, ..options }))
        .collect()
}

/// How one component of a pattern is matched.
#[derive(Clone, Copy)]
struct Step {
    last: bool,
    /// Wildcards match names that start with a dot.
    hidden: bool,
}

impl Step {
    /// Until the last component, every path ends in a slash.
    fn join(self, directory: &[u8], name: &[u8]) -> Vec<u8> {
        [directory, name, if self.last { b"" } else { b"/" }].concat()
    }
}
