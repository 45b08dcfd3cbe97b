//! `grep`.

use guest_regex::{Flags, Regex, Syntax};

use super::when;
use crate::diff::functions::Functions;
use crate::prelude::*;
use crate::work::ignore::Ignores;

pub const GREP: Command = Command::new(
    "grep",
    Needs::Nothing,
    run,
    &["e= f= i|ignore-case w|word-regexp v|invert-match n|line-number \
    column l|name-only|files-with-matches L|files-without-match c|count o|only-matching q|quiet h H full-name \
    null|z a|text I \
    G|basic-regexp E|extended-regexp F|fixed-strings P|perl-regexp A|after-context= B|before-context= C|context= # \
    m|max-count= \
    p|show-function W|function-context heading break cached untracked no-index exclude-standard and or not \
    all-match max-depth= \
    r|recursive color? threads="],
);

struct Search<'a> {
    repo: &'a Repo,
    args: &'a Args,
    /// A line matches if all of one group hold: a pattern matches, or does not if it is negated.
    groups: Vec<Vec<(Regex, bool)>>,
    /// Any of the patterns, for a whole file at once.
    any: Regex,
    painter: Painter,
    has_matched: bool,
}

fn run(repo: &Repo, args: &Args) -> Result {
    if !repo.exists() && !args.has("no-index") {
        fatal!("not a git repository (or any of the parent directories): .git");
    }
    let (mut groups, mut rest) = (Vec::<Vec<(String, bool)>>::new(), args.clone());
    let (mut joins, mut is_negated) = (false, false);
    for given in &args.given {
        match (given.name, given.value.clone().unwrap_or_default(), groups.last_mut().filter(|_| joins)) {
            ("e", pattern, Some(group)) => group.push((pattern, is_negated)),
            ("e", pattern, None) => groups.push(vec![(pattern, is_negated)]),
            ("f", file, _) => {
                groups.extend(text::decode(&repo.read_user_file(&file)?).lines().map(|it| vec![(it.into(), false)]))
            }
            _ => {}
        }
        (joins, is_negated) = (given.name == "and" || (joins && given.name == "not"), given.name == "not");
    }
    if groups.is_empty() {
        let words = if rest.operands.is_empty() { rest.paths.get_or_insert_default() } else { &mut rest.operands };
        groups.push(vec![(
            words.drain(..words.len().min(1)).next().ok_or_else(|| Error::fatal("no pattern given"))?,
            false,
        )]);
    }
    let syntax =
        Some(crate::history::selection::syntax(args)).filter(|it| *it != Syntax::Extended).unwrap_or(Syntax::Egrep);
    let flags = Flags {
        ignore_case: args.has("ignore-case"),
        whole_word: args.has("word-regexp"),
        per_line: true,
        longest: syntax == Syntax::Fixed,
        ..Flags::default()
    };
    let patterns: Vec<_> = groups.iter().flatten().map(|(pattern, _)| pattern.as_bytes()).collect();
    let compile =
        |(pattern, is_negated): &(String, bool)| Ok((Regex::new(&text::encode(pattern), syntax, flags)?, *is_negated));
    let compiled = groups.iter().map(|group| group.iter().map(compile).collect()).collect::<Result<_>>()?;
    let mut search = Search {
        repo,
        args,
        groups: compiled,
        any: Regex::any_of(&patterns, syntax, flags)?,
        painter: Painter::of(repo, args, "grep"),
        has_matched: false,
    };

    let (revisions, paths) = revision::split_operands(repo, &rest)?;
    let (pathspec, depth) =
        (Pathspec::new(repo, &paths)?.or_here(repo), args.number("max-depth")?.unwrap_or(usize::MAX));
    let is_shallow = |path: &str| {
        pathspec
            .included
            .iter()
            .any(|it| path::below(path, &it.text).is_none_or(|rest| rest.matches('/').count() <= depth))
    };
    let is_wanted = |path: &str| pathspec.matches(path) && is_shallow(path);
    for name in &revisions {
        let files = tree::flatten(&repo.store, revision::tree(repo, name)?)?;
        for (path, item) in files.iter().filter(|(path, item)| item.is_regular() && is_wanted(path)) {
            if !repo.store.passes_over(item.id, path) {
                search.file(&format!("{name}:"), path, &repo.store.blob(item.id)?)?;
            }
        }
    }
    if revisions.is_empty() {
        let index = if args.has("no-index") { Index::default() } else { Index::read(repo)? };
        let mut paths: BTreeSet<_> =
            index.paths().filter(|it| is_wanted(it) && index.item(it).is_none_or(Item::is_regular)).cloned().collect();
        if args.has_any(&["untracked", "no-index"]) {
            let mut ignores = if args.switch("exclude-standard").unwrap_or(args.has("untracked")) {
                Ignores::standard(repo)
            } else {
                Ignores::default()
            };
            paths.extend(work::untracked::find(&index, &pathspec, &mut ignores, Default::default()).untracked);
        }
        for path in &paths {
            match index.item(path).filter(|_| args.has("cached")) {
                Some(item) if repo.store.passes_over(item.id, path) => {}
                Some(item) => search.file("", path, &repo.store.blob(item.id)?)?,
                None => match disk::read_if_present(path) {
                    Ok(data) => data.map_or(Ok(()), |data| search.file("", path, &data))?,
                    Err(error) => errln!("{}", error.message.replacen("fatal", "error", 1)),
                },
            }
        }
    }
    succeed_if(search.has_matched)
}

impl Search<'_> {
    fn separator(&self, sign: char) -> String {
        if self.args.has("z") { "\0".into() } else { self.painter.paint(color::CYAN, sign) }
    }

    fn print_text(&self, line: &[u8], span: std::ops::Range<usize>) {
        let mut shown = span.start;
        if self.painter.is_on {
            for found in self.any.find_iter(line).flatten().filter(|it| span.contains(&it.start) && !it.is_empty()) {
                output::write(&line[shown..found.start]);
                shown = found.end;
                out!("{}", self.painter.paint(color::BOLD_RED, text::decode(&line[found])));
            }
        }
        output::write(&[&line[shown..span.end], b"\n"].concat());
    }

    fn file(&mut self, revision: &str, path: &str, data: &[u8]) -> Result {
        let (repo, args) = (self.repo, self.args);
        let has_negation = args.has_any(&["invert-match", "not"]);
        let mut lines = if has_negation || self.any.is_match(data)? { text::lines(data) } else { Vec::new() };
        lines.iter_mut().for_each(|line| *line = line.strip_suffix(b"\n").unwrap_or(line));
        let holds = |group: &[(Regex, bool)], line: &[u8]| {
            group.iter().all(|(regex, is_negated)| regex.is_match(line).unwrap_or(false) != *is_negated)
        };
        let matching = (0..lines.len())
            .filter(|at| self.groups.iter().any(|group| holds(group, lines[*at])) != args.has("invert-match"));
        let mut found: Vec<_> = matching.take(args.number("max-count")?.unwrap_or(usize::MAX)).collect();
        let is_binary = !found.is_empty()
            && !args.has("text")
            && (text::is_binary(data) || work::attributes::get(repo, path, "diff").is_some_and(|it| it == "unset"));
        if (is_binary && args.has("I"))
            || (args.has("all-match") && !self.groups.iter().all(|group| lines.iter().any(|it| holds(group, it))))
        {
            found.clear();
        }
        if found.is_empty() != args.has("files-without-match") {
            return Ok(());
        }
        let shown = if args.has("full-name") { path.into() } else { path::relative(path, &repo.prefix) };
        let name = revision.to_owned() + &if args.has("z") { shown } else { repo.quote(&shown) };
        let name = self.painter.paint(color::MAGENTA, name);
        let is_first = !std::mem::replace(&mut self.has_matched, true);
        if args.has("quiet") {
            Err(Error::silent(0))?;
        } else if args.has_any(&["files-with-matches", "files-without-match"]) {
            out!("{name}{}", args.terminator());
        } else if args.has("count") {
            outln!("{}{}", when(!args.has("h"), &format!("{name}{}", self.separator(':'))), found.len());
        } else if is_binary {
            outln!("Binary file {name} matches");
        } else {
            self.print_lines(&name, &Functions::of(repo, path)?, &lines, &found, is_first)?;
        }
        Ok(())
    }

    fn print_lines(
        &self,
        name: &str,
        functions: &Functions,
        lines: &[&[u8]],
        found: &[usize],
        is_first: bool,
    ) -> Result {
        let args = self.args;
        let both = args.number("context")?.or(args.number("number")?).unwrap_or(0);
        let (before, after) =
            (args.number("before-context")?.unwrap_or(both), args.number("after-context")?.unwrap_or(both));
        let (mut signs, names_functions) = (BTreeMap::new(), args.has_any(&["show-function", "function-context"]));
        for &at in found {
            let mut range = at.saturating_sub(before)..(at + after + 1).min(lines.len());
            if args.has("function-context") {
                range = functions.around(lines, at..at + 1);
            }
            range.for_each(|near| _ = signs.entry(near).or_insert('-'));
            if let Some(start) =
                (0..=at).filter(|_| names_functions).rfind(|it| functions.heading(lines[*it]).is_some())
            {
                signs.insert(start, '=');
            }
        }
        signs.extend(found.iter().map(|at| (*at, ':')));
        let (has_gaps, mut last) = (before + after > 0 || args.has("function-context"), None);
        for (at, sign) in signs {
            let previous = last.replace(at);
            match previous {
                None if !is_first && args.has("break") => outln!(""),
                None if !is_first && has_gaps => outln!("{}", self.painter.paint(color::CYAN, "--")),
                Some(last) if last + 1 < at && has_gaps => outln!("{}", self.painter.paint(color::CYAN, "--")),
                _ => {}
            }
            if args.has("heading") && previous.is_none() {
                outln!("{name}");
            }
            let (line, gap) = (lines[at], self.separator(sign));
            let spans = match args.has("only-matching") {
                true => self.any.find_iter(line).flatten().filter(|span| !span.is_empty()).collect(),
                false => Vec::from_iter(std::iter::once(0..line.len())),
            };
            for span in spans {
                out!("{}", when(!args.has_any(&["h", "heading"]), &format!("{name}{gap}")));
                if args.switch("line-number").unwrap_or_else(|| self.repo.config.is_on("grep.linenumber", false)) {
                    out!("{}{gap}", self.painter.paint(color::GREEN, at + 1));
                }
                if args.has("column") && sign == ':' {
                    let column = self.any.find_at(line, span.start)?.map_or(0, |found| found.start) + 1;
                    out!("{}{gap}", self.painter.paint(color::GREEN, column));
                }
                self.print_text(line, span);
            }
        }
        Ok(())
    }
}
