//! Reads makefiles, line by line.

use std::rc::Rc;

use guest_toolkit::Result;

use crate::rules::{Header, Line};
use crate::text::{closing_bracket, find_bare, has_wildcards, names, split_arguments, wildcard, words};
use crate::variables::{Assignment, Operator, Origin};
use crate::{Boxed, Make, Place};

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// No branch of the conditional has been taken yet.
    Waiting,
    Over,
}

struct Reader<'t> {
    lines: std::str::Lines<'t>,
    lines_read: usize,
    conditionals: Vec<Branch>,
    /// The rule that recipe lines would belong to.
    rule: Option<(Header, Option<Vec<Line>>)>,
}

impl Reader<'_> {
    /// A line with its continuations, whose backslashes and line ends are kept.
    fn next_line(&mut self) -> Option<String> {
        let mut line = self.lines.next()?.to_owned();
        self.lines_read += 1;
        while line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
            && let Some(next) = self.lines.next()
        {
            line.extend(["\n", next]);
            self.lines_read += 1;
        }
        Some(line)
    }

    fn is_skipping(&self) -> bool {
        self.conditionals.iter().any(|branch| *branch != Branch::Taken)
    }

    /// The lines up to the `endef` that matches, or `None` if there is none.
    fn definition(&mut self) -> Option<String> {
        let (mut body, mut depth) = (Vec::new(), 1);
        loop {
            let line = self.next_line()?;
            match words(line.split('#').next()?).next().filter(|_| !line.starts_with('\t')) {
                Some("define") => depth += 1,
                Some("endef") if depth == 1 => return Some(body.join("\n")),
                Some("endef") => depth -= 1,
                _ => {}
            }
            body.push(joined(&line));
        }
    }
}

/// Makes one blank of each continuation and the blanks around it.
fn joined(line: &str) -> String {
    let mut pieces = line.split("\\\n");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text.truncate(text.trim_ascii_end().len());
        text.extend([" ", piece.trim_ascii_start()]);
    }
    text
}

fn without_comment(line: &str) -> String {
    joined(&line[..find_bare(line, b"#").unwrap_or(line.len())]).replace("\\#", "#")
}

fn first_word(line: &str) -> (&str, &str) {
    let line = line.trim_ascii_start();
    let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (word, rest.trim_ascii_start())
}

/// Takes off `export`, `override` and `private`, and gives the origin and whether it is exported.
fn without_modifiers(mut line: &str) -> (&str, Origin, bool) {
    let (mut origin, mut is_exported) = (Origin::File, false);
    while let (word @ ("export" | "override" | "private"), rest) = first_word(line)
        && Assignment::parse(line, origin).is_none()
        && !rest.starts_with(':')
    {
        origin = if word == "override" { Origin::Override } else { origin };
        is_exported |= word == "export";
        line = rest;
    }
    (line, origin, is_exported)
}

fn assignment(line: &str) -> Option<Assignment> {
    let (line, origin, is_exported) = without_modifiers(line);
    Assignment::parse(line, origin).map(|assignment| Assignment { is_exported, ..assignment })
}

/// The two sides of `(a,b)` or `"a" "b"`.
fn comparands(text: &str) -> Option<(&str, &str)> {
    if text.starts_with('(') {
        let [left, right] = split_arguments(&text[1..closing_bracket(text)?], 2)[..] else { return None };
        return Some((left.trim_ascii_end(), right.trim_ascii_start()));
    }
    fn quoted(text: &str) -> Option<(&str, &str)> {
        let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
        text[1..].split_once(quote)
    }
    let (left, rest) = quoted(text)?;
    Some((left, quoted(rest.trim_ascii_start())?.0))
}

impl Make<'_> {
    /// A file that is missing is only noted, since a rule may yet make it.
    pub async fn read_file(&mut self, name: &str, needed_by: Option<Place>) -> Result {
        let elsewhere = self.options.include_dir.iter().map(|directory| format!("{directory}/{name}"));
        let mut candidates = [name.to_owned()].into_iter().chain(elsewhere);
        let name = candidates.find(|path| self.cx.stat(path.as_bytes()).is_ok()).unwrap_or(name.into());
        let text = match self.cx.reader(name.as_bytes()) {
            Ok(mut reader) => reader.read_to_end().await?,
            Err(_) => {
                self.makefiles.push((name, needed_by));
                return Ok(());
            }
        };
        let list = self.value_of("MAKEFILE_LIST").await?;
        self.variables.set("MAKEFILE_LIST", format!("{list} {name}").trim_ascii_start(), Origin::File);
        let outer = std::mem::replace(&mut self.place, Place { file: name.as_str().into(), line: 0 });
        self.makefiles.push((name, None));
        self.read_text(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}'), true).await?;
        self.place = outer;
        Ok(())
    }

    /// The text of `$(eval)` does not `count_lines`: all of it is at the place of the call.
    pub fn read_text<'a>(&'a mut self, text: &'a str, count_lines: bool) -> Boxed<'a, ()> {
        Box::pin(async move {
            let mut reader = Reader { lines: text.lines(), lines_read: 0, conditionals: Vec::new(), rule: None };
            while let (number, Some(line)) = (reader.lines_read + 1, reader.next_line()) {
                self.place.line = if count_lines { number } else { self.place.line };
                self.proceed(line.len()).await?;
                self.read_line(&mut reader, &line).await?;
            }
            self.end_rule(&mut reader)?;
            if reader.conditionals.is_empty() { Ok(()) } else { Err(self.stop("missing 'endif'")) }
        })
    }

    fn end_rule(&mut self, reader: &mut Reader) -> Result {
        reader.rule.take().map_or(Ok(()), |(header, recipe)| self.add_rule(header, recipe.map(Rc::from)))
    }

    async fn read_line(&mut self, reader: &mut Reader<'_>, raw: &str) -> Result {
        let prefix = self.variables.get(".RECIPEPREFIX").and_then(|it| it.value.chars().next()).unwrap_or('\t');
        let is_skipping = reader.is_skipping();
        if let (Some(text), Some((_, recipe))) = (raw.strip_prefix(prefix), &mut reader.rule) {
            if !is_skipping {
                let text = text.replace(&format!("\n{prefix}"), "\n");
                recipe.get_or_insert_default().push(Line { text, place: self.place.clone() });
            }
            return Ok(());
        }
        let line = without_comment(raw);
        let (plain, origin, is_exported) = without_modifiers(&line);
        match (assignment(&line), first_word(plain)) {
            _ if line.trim_ascii().is_empty() => Ok(()),
            (None, (word @ ("ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif"), rest)) => {
                self.conditional(reader, word, rest).await
            }
            (None, ("define", header)) => {
                let body = reader.definition().ok_or_else(|| self.stop("missing 'endef', unterminated 'define'"))?;
                if is_skipping {
                    return Ok(());
                }
                self.end_rule(reader)?;
                let (name, operator) = Assignment::parse(header, origin)
                    .map_or((header.trim_ascii().into(), Operator::Recursive), |it| (it.name, it.operator));
                self.assign(Assignment { name, operator, value: body, origin, is_exported }).await
            }
            _ if is_skipping => Ok(()),
            (Some(assignment), _) => {
                self.end_rule(reader)?;
                self.assign(assignment).await
            }
            (None, (word, rest)) => {
                self.end_rule(reader)?;
                match word {
                    _ if is_exported => self.export(plain.trim_ascii(), true).await,
                    _ if !rest.starts_with(':') && self.directive(word, rest.trim_ascii(), origin).await? => Ok(()),
                    _ if raw.starts_with(prefix) => Err(self.stop("recipe commences before first target")),
                    _ => self.rule_line(raw).await.map(|rule| reader.rule = rule),
                }
            }
        }
    }

    /// Says whether `word` is a directive.
    async fn directive(&mut self, word: &str, rest: &str, origin: Origin) -> Result<bool> {
        match word {
            "unexport" => self.export(rest, false).await?,
            "undefine" => {
                let name = self.expand(rest).await?;
                if self.variables.globals.get(&name).is_some_and(|variable| variable.origin <= origin) {
                    self.variables.globals.remove(&name);
                    self.variables.exported.insert(name, false);
                }
            }
            "include" | "-include" | "sinclude" => {
                let text = self.expand(rest).await?;
                for name in self.file_names(&text).await {
                    Box::pin(self.read_file(&name, (word == "include").then(|| self.place.clone()))).await?;
                }
            }
            "vpath" => match self.expand(rest).await?.trim_ascii() {
                text if let Some((pattern, directories)) = text.split_once([' ', '\t']) => {
                    self.rules.search_paths.push((pattern.into(), directories.into()));
                }
                pattern => self.rules.search_paths.retain(|(known, _)| !pattern.is_empty() && known != pattern),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    async fn conditional(&mut self, reader: &mut Reader<'_>, word: &str, rest: &str) -> Result {
        let closed = match word {
            "else" | "endif" => {
                reader.conditionals.pop().ok_or_else(|| self.stop(format_args!("extraneous '{word}'")))?
            }
            _ => Branch::Waiting,
        };
        let (test, rest) = if word == "else" { first_word(rest) } else { (word, rest) };
        let branch = match test {
            "endif" => return Ok(()),
            _ if closed != Branch::Waiting || reader.is_skipping() => Branch::Over,
            _ if test.is_empty() || self.holds(test, rest.trim_ascii()).await? => Branch::Taken,
            _ => Branch::Waiting,
        };
        reader.conditionals.push(branch);
        Ok(())
    }

    async fn holds(&mut self, test: &str, text: &str) -> Result<bool> {
        if matches!(test, "ifdef" | "ifndef") {
            let name = self.expand(text).await?;
            let is_defined = self.variables.get(name.trim_ascii()).is_some_and(|variable| !variable.value.is_empty());
            return Ok(is_defined == (test == "ifdef"));
        }
        let sides = comparands(text).filter(|_| matches!(test, "ifeq" | "ifneq"));
        let (left, right) = sides.ok_or_else(|| self.stop("invalid syntax in conditional"))?;
        Ok((self.expand(left).await? == self.expand(right).await?) == (test == "ifeq"))
    }

    /// A wildcard that matches nothing stands for itself.
    pub async fn file_names(&self, text: &str) -> Vec<String> {
        let mut all = Vec::new();
        for name in names(text) {
            let matches = if has_wildcards(&name) { wildcard(self.cx, &name).await } else { Vec::new() };
            all.extend(matches.is_empty().then_some(name));
            all.extend(matches);
        }
        all
    }

    /// `None` for a line that expands to nothing, or sets a variable for some targets.
    async fn rule_line(&mut self, raw: &str) -> Result<Option<(Header, Option<Vec<Line>>)>> {
        let line = without_comment(raw);
        if let Some(colon) = find_bare(&line, b":")
            && let after = line[colon..].trim_start_matches(':')
            && find_bare(after, b"=;").is_some_and(|at| after[at..].starts_with('='))
            && let Some(assignment) = assignment(after)
        {
            let (targets, assignment) = (self.expand(&line[..colon]).await?, self.prepare(assignment).await?);
            names(&targets).into_iter().for_each(|target| self.rules.add_setting(target, assignment.clone()));
            return Ok(None);
        }
        let (head, mut recipe) = match find_bare(raw, b";#").filter(|&at| raw[at..].starts_with(';')) {
            Some(at) => (without_comment(&raw[..at]), Some(raw[at + 1..].replace("\n\t", "\n"))),
            None => (line, None),
        };
        let mut head = self.expand(&head).await?;
        if let Some(at) = find_bare(&head, b";").filter(|_| recipe.is_none()) {
            recipe = Some(head.split_off(at)[1..].replace('$', "$$"));
        }
        let (targets, rest) = match find_bare(&head, b":") {
            Some(colon) => (&head[..colon], &head[colon + 1..]),
            None if head.trim_ascii().is_empty() => return Ok(None),
            None if raw.starts_with("  ") => {
                return Err(self.stop("missing separator (a recipe's lines start with a tab)"));
            }
            None => return Err(self.stop("missing separator")),
        };
        let (is_double, rest) = rest.strip_prefix(':').map_or((false, rest), |rest| (true, rest));
        let (pattern, prerequisites) = match find_bare(rest, b":") {
            Some(colon) => (Some(names(&rest[..colon]).concat()), &rest[colon + 1..]),
            None => (None, rest),
        };
        let header = Header {
            targets: self.file_names(targets.trim_end_matches('&')).await,
            is_grouped: targets.ends_with('&'),
            is_double,
            pattern,
            prerequisites: self.prerequisites(prerequisites).await,
        };
        Ok(Some((header, recipe.map(|text| vec![Line { text, place: self.place.clone() }]))))
    }
}
