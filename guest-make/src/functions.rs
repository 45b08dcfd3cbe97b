//! The functions whose arguments are all expanded first.

use guest_kernel::{OpenFlags, path};
use guest_toolkit::Result;

use crate::Make;
use crate::text::{join, split_directory, stem, substitute, wildcard, words};

/// The least and the greatest number of arguments, if `name` is a function. Further commas belong to the last.
pub fn arity(name: &str) -> Option<(usize, usize)> {
    Some(match name {
        "abspath" | "basename" | "dir" | "error" | "eval" | "firstword" | "flavor" | "info" | "lastword" | "notdir"
        | "origin" | "realpath" | "shell" | "sort" | "strip" | "suffix" | "value" | "warning" | "wildcard"
        | "words" => (1, 1),
        "addprefix" | "addsuffix" | "filter" | "filter-out" | "findstring" | "join" | "word" => (2, 2),
        "foreach" | "let" | "patsubst" | "subst" | "wordlist" => (3, 3),
        "and" | "call" | "or" => (1, usize::MAX),
        "file" => (1, 2),
        "guile" => (1, 1),
        "if" => (2, 3),
        "intcmp" => (2, 5),
        _ => return None,
    })
}

fn split_suffix(path: &str) -> (&str, &str) {
    let name = split_directory(path).1;
    path.split_at(name.rfind('.').map_or(path.len(), |dot| path.len() - name.len() + dot))
}

/// The functions that only compute.
fn compute(name: &str, arguments: &[&str]) -> Option<String> {
    Some(match (name, arguments) {
        ("subst", ["", to, text]) => [*text, to].concat(),
        ("subst", [from, to, text]) => text.replace(from, to),
        ("patsubst", [pattern, replacement, text]) => substitute(pattern.trim_ascii(), replacement, text),
        ("strip", [text]) => join(words(text)),
        ("findstring", [sought, text]) => if text.contains(sought) { sought } else { "" }.into(),
        ("filter" | "filter-out", [patterns, text]) => {
            let (wild, plain): (hashbrown::HashSet<_>, _) = words(patterns).partition(|pattern| pattern.contains('%'));
            let matches = |word: &str| plain.contains(word) || wild.iter().any(|pattern| stem(pattern, word).is_some());
            join(words(text).filter(|word| matches(word) == (name == "filter")))
        }
        ("sort", [text]) => join(words(text).collect::<std::collections::BTreeSet<_>>()),
        ("words", [text]) => words(text).count().to_string(),
        ("firstword", [text]) => join(words(text).next()),
        ("lastword", [text]) => join(words(text).next_back()),
        ("dir", [text]) => {
            join(words(text).map(|word| Some(split_directory(word).0).filter(|it| !it.is_empty()).unwrap_or("./")))
        }
        ("notdir", [text]) => join(words(text).map(|word| split_directory(word).1)),
        ("suffix", [text]) => join(words(text).map(|word| split_suffix(word).1).filter(|it| !it.is_empty())),
        ("basename", [text]) => join(words(text).map(|word| split_suffix(word).0)),
        ("addprefix", [prefix, text]) => join(words(text).map(|word| [prefix, word].concat())),
        ("addsuffix", [suffix, text]) => join(words(text).map(|word| [word, suffix].concat())),
        ("join", [left, right]) => {
            let (mut left, mut right) = (words(left), words(right));
            let pair = || Some([left.next().unwrap_or_default(), right.next().unwrap_or_default()].concat());
            join(std::iter::from_fn(pair).take_while(|pair| !pair.is_empty()))
        }
        _ => return None,
    })
}

fn lossy(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(bytes.as_ref()).into_owned()
}

impl Make<'_> {
    pub async fn apply(&mut self, name: &str, values: &[String]) -> Result<String> {
        let arguments: Vec<_> = values.iter().map(String::as_str).collect();
        // A replacement or an affix may be added for each piece of the last argument.
        let growth = match (name, &arguments[..]) {
            ("subst", [from, to, text]) => text.matches(from).count().saturating_mul(to.len()),
            ("patsubst" | "addprefix" | "addsuffix", [.., added, text]) => {
                words(text).count().saturating_mul(added.len())
            }
            _ => 0,
        };
        self.proceed(growth.saturating_add(arguments.last().map_or(0, |text| text.len()))).await?;
        if let Some(value) = compute(name, &arguments) {
            return Ok(value);
        }
        let (cx, variable) = (self.cx, arguments.first().and_then(|name| self.variables.get(name)));
        Ok(match (name, &arguments[..]) {
            ("word", [position, text]) => join(words(text).nth(self.position(name, position)? - 1)),
            ("wordlist", [first, last, text]) => {
                let last = usize::try_from(self.integer(name, last)?).unwrap_or(0);
                join(words(text).take(last).skip(self.position(name, first)? - 1))
            }
            ("intcmp", [left, right, results @ ..]) => {
                let (left, right) = (self.integer(name, left)?, self.integer(name, right)?);
                match (left.cmp(&right) as i8 + 1, results) {
                    (1, []) => left.to_string(),
                    (2, [_, otherwise]) => (*otherwise).into(),
                    (position, _) => join(results.get(position as usize)),
                }
            }
            ("value", _) => join(variable.map(|variable| &variable.value)),
            ("origin", _) => variable.map_or("undefined", |variable| variable.origin.name()).into(),
            ("flavor", _) => {
                variable.map_or("undefined", |it| if it.is_recursive { "recursive" } else { "simple" }).into()
            }
            ("abspath", [text]) => join(words(text).map(|word| lossy(path::normalize(&cx.cwd(), word.as_bytes())))),
            ("realpath", [text]) => join(words(text).flat_map(|word| cx.canonicalize(word.as_bytes())).map(lossy)),
            ("wildcard", [text]) => {
                let mut paths = Vec::new();
                for pattern in words(text) {
                    paths.extend(wildcard(cx, pattern).await);
                }
                join(paths)
            }
            ("shell", [command]) => self.shell(command).await?,
            ("file", [operation, text @ ..]) => self.file(operation.trim_ascii(), text.first().copied()).await?,
            ("eval", [text]) => self.read_text(text, false).await.map(|()| String::new())?,
            ("info", [text]) => cx.stdout.write_all(format!("{text}\n").as_bytes()).await.map(|()| String::new())?,
            ("warning", [text]) => {
                self.warn(text);
                String::new()
            }
            ("error", [text]) => return Err(self.stop(text)),
            _ => return Err(self.stop(format_args!("the function '{name}' is not supported in this form"))),
        })
    }

    fn integer(&self, function: &str, text: &str) -> Result<i64> {
        text.trim_ascii()
            .parse()
            .map_err(|_| self.stop(format_args!("invalid argument to '{function}' function: '{text}'")))
    }

    fn position(&self, function: &str, text: &str) -> Result<usize> {
        match self.integer(function, text)? {
            ..1 => Err(self.stop(format_args!("first argument to '{function}' function must be greater than 0"))),
            position => Ok(position.try_into().unwrap_or(usize::MAX)),
        }
    }

    async fn file(&self, operation: &str, text: Option<&str>) -> Result<String> {
        let name = operation.trim_start_matches(['<', '>']).trim_ascii();
        let flags = match operation.as_bytes() {
            [b'<', ..] => {
                let content = self.cx.read_file(name.as_bytes()).await.unwrap_or_default();
                return Ok(lossy(content.strip_suffix(b"\n").unwrap_or(&content)));
            }
            [b'>', b'>', ..] => OpenFlags::EXTEND,
            [b'>', ..] => OpenFlags::REPLACE,
            _ => return Err(self.stop(format_args!("file: invalid file operation: {operation}"))),
        };
        let text = text.map(|text| format!("{}\n", text.strip_suffix('\n').unwrap_or(text))).unwrap_or_default();
        let written = self.cx.open_with(name.as_bytes(), flags, 0o666).and_then(|file| file.write_now(text.as_bytes()));
        written.map(|()| String::new()).map_err(|errno| self.stop(format_args!("open: {name}: {errno}")))
    }

    /// The shell and its options, to which a command is added.
    pub async fn shell_words(&mut self) -> Result<Vec<Vec<u8>>> {
        Ok(words(&self.expand("$(SHELL) $(.SHELLFLAGS)").await?).map(Vec::from).collect())
    }

    /// The output of a command, on one line.
    pub async fn shell(&mut self, command: &str) -> Result<String> {
        let (mut line, env) = (self.shell_words().await?, self.environment().await?);
        line.push(command.into());
        self.cx.stdout.flush().await?;
        let (child, (reader, writer)) = (self.cx.fork()?, self.cx.pipe());
        child.set_env(env);
        child.set_file(1, writer)?;
        let shell = lossy(&line[0]);
        child.start_program(line).map_err(|errno| self.stop(format_args!("{shell}: {errno}")))?;
        let output = lossy(reader.read_to_end().await?).replace("\r\n", "\n");
        let status = child.wait().await.status().to_string();
        self.variables.set(".SHELLSTATUS", &status, crate::variables::Origin::Override);
        Ok(output.trim_end_matches('\n').replace('\n', " "))
    }
}
