//! Command lines, parsed from a declaration.
//!
//! A declaration is words such as `q|quiet m|message= u|untracked-files? #`. Names of one letter are short options,
//! and the last name is the one to ask for. `=` needs a value, `?` takes one only if it is attached, and `*` takes the
//! next word if there is one. `#` reads `-3` as `--number=3`. A long option may be abbreviated, or negated with `no-`.
//! `...` leaves all words to the command, as operands.

use crate::prelude::*;

/// Where one of these is declared only as `no-NAME`, it cannot be turned on.
const ONLY_OFF: [&str; 5] = ["color", "column", "merges", "signed", "verify-signatures"];

#[derive(Clone)]
pub struct Given {
    /// Empty for an operand.
    pub name: &'static str,
    pub value: Option<String>,
    pub is_negated: bool,
}

#[derive(Clone, Default)]
pub struct Args {
    pub command: &'static str,
    /// Options and operands, in their order, up to `--`.
    pub given: Vec<Given>,
    /// Before `--`.
    pub operands: Vec<String>,
    /// After `--`, if there is one.
    pub paths: Option<Vec<String>>,
    pub words: Vec<String>,
}

#[derive(Clone, Copy)]
struct Declared {
    names: &'static str,
    value: Option<char>,
}

impl Declared {
    fn new(word: &'static str) -> Self {
        let names = word.trim_end_matches(['=', '?', '*']);
        Self { names, value: word[names.len()..].chars().next() }
    }

    fn read<'a>(self, attached: Option<&str>, rest: &mut impl Iterator<Item = &'a String>) -> Result<Given> {
        let name = self.names.rsplit('|').next().unwrap_or_default();
        let value = match (self.value, attached) {
            (None, Some(_)) => fail!(129, "error: option `{name}' takes no value"),
            (_, Some(value)) => Some(value.into()),
            (Some('=' | '*'), None) => rest.next().cloned(),
            _ => None,
        };
        if self.value == Some('=') && value.is_none() {
            fail!(129, "error: option `{name}' requires a value");
        }
        Ok(Given { name, value, is_negated: false })
    }
}

/// The options of a declaration, for `-h` and for errors.
pub fn summary(declaration: &[&'static str]) -> String {
    let spell = |word: &'static str| {
        let Declared { names, value } = Declared::new(word);
        let dashed: Vec<_> =
            names.split('|').map(|name| ["--", "-"][usize::from(name.len() == 1)].to_owned() + name).collect();
        dashed.join("|").replace("-#", "-<n>")
            + value.map_or("", |kind| if kind == '=' { "=<value>" } else { "[=<value>]" })
    };
    let words: Vec<_> =
        declaration.iter().flat_map(|part| part.split_whitespace()).filter(|word| *word != "...").map(spell).collect();
    text::wrap(&words.join(" "), 100, 4, 4)
}

impl Args {
    pub fn parse(command: &'static str, declaration: &[&'static str], words: &[String]) -> Result<Self> {
        let declared: Vec<_> = declaration.iter().flat_map(|part| part.split_whitespace()).map(Declared::new).collect();
        let exact = |name: &str| declared.iter().copied().find(|it| it.names.split('|').any(|known| known == name));
        let abbreviated = |name: &str| {
            let mut fitting = declared.iter().filter(|it| it.names.split('|').any(|known| known.starts_with(name)));
            fitting.next().copied().filter(|_| name.len() > 2 && fitting.next().is_none())
        };
        let unknown = |what: String| {
            let message =
                format!("error: unknown {what}\nhint: `git {command} -h` lists the options that this git has");
            Error { message, status: if matches!(command, "log" | "show") { 128 } else { 129 } }
        };
        let mut args = Self { command, words: words.into(), ..Self::default() };
        if exact("...").is_some() {
            return Ok(Self { operands: words.into(), ..args });
        }
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            if word == "--" {
                args.paths = Some(rest.by_ref().cloned().collect());
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, attached) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let negated = name
                    .strip_prefix("no-")
                    .and_then(exact)
                    .or_else(|| exact(&format!("no-{name}")).filter(|_| !ONLY_OFF.contains(&name)));
                args.given.push(match (exact(name).filter(|_| name.len() > 1), negated) {
                    (Some(option), _) => option.read(attached, &mut rest)?,
                    (None, Some(option)) => {
                        Given { is_negated: true, ..Declared { value: None, ..option }.read(attached, &mut rest)? }
                    }
                    _ => abbreviated(name)
                        .ok_or_else(|| unknown(format!("option `{long}'")))?
                        .read(attached, &mut rest)?,
                });
            } else if let Some(mut letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                while let Some(letter) = letters.chars().next() {
                    if letters.bytes().all(|byte| byte.is_ascii_digit()) && exact("#").is_some() {
                        args.given.push(Given { name: "number", value: Some(letters.into()), is_negated: false });
                        break;
                    }
                    let option = exact(&letter.to_string()).ok_or_else(|| unknown(format!("switch `{letter}'")))?;
                    letters = &letters[letter.len_utf8()..];
                    let attached = option.value.map(|_| std::mem::take(&mut letters)).filter(|it| !it.is_empty());
                    args.given.push(option.read(attached, &mut rest)?);
                }
            } else {
                args.operands.push(word.clone());
                args.given.push(Given { name: "", value: Some(word.clone()), is_negated: false });
            }
        }
        if !matches!(args.value("color"), None | Some("always" | "never" | "auto" | "false")) {
            fail!(129, "error: option `color' expects \"always\", \"auto\", or \"never\"");
        }
        Ok(args)
    }

    /// The last of these options that was given.
    pub fn last_of(&self, names: &[&str]) -> Option<&Given> {
        self.given.iter().rfind(|given| names.contains(&given.name))
    }

    /// The name of the last of these, unless it was negated.
    pub fn choice(&self, names: &[&str]) -> Option<&'static str> {
        self.last_of(names).filter(|given| !given.is_negated).map(|given| given.name)
    }

    /// `Some(false)` for `--no-NAME`.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.last_of(&[name]).map(|given| !given.is_negated)
    }

    pub fn has(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    pub fn count(&self, name: &str) -> usize {
        self.given.iter().filter(|given| given.name == name && !given.is_negated).count()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.last_of(&[name])?.value.as_deref()
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        self.given.iter().filter(|given| given.name == name).filter_map(|given| given.value.as_deref()).collect()
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        self.value(name).map(parse_number).transpose()
    }

    pub fn operand(&self, position: usize) -> Option<&str> {
        self.all_operands().get(position).copied()
    }

    pub fn required(&self, position: usize, usage: &str) -> Result<&str> {
        self.operand(position).ok_or_else(|| self.usage(usage))
    }

    pub fn usage(&self, usage: &str) -> Error {
        Error { message: format!("usage: git {} {usage}", self.command), status: 129 }
    }

    /// Before and after `--`.
    pub fn all_operands(&self) -> Vec<&str> {
        self.operands.iter().chain(self.paths.iter().flatten()).map(String::as_str).collect()
    }

    /// What ends each record of output.
    pub fn terminator(&self) -> char {
        if self.has("z") { '\0' } else { '\n' }
    }
}

pub fn parse_number(text: &str) -> Result<usize> {
    let number = text.parse::<u64>().map_err(|_| Error::fatal(format!("'{text}': not an integer")))?;
    Ok(number.min(i32::MAX as u64) as usize)
}
