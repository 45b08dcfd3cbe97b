//! Compiles find's arguments to a list of instructions on one truth value.
use std::cmp::Ordering;

use guest_kernel::{Access, Nanoseconds};
use guest_regex::{Flags, Regex, Syntax};
use guest_text::glob::{Options, Pattern};
use guest_toolkit::prelude::*;

use crate::common::operands::curly;
use crate::common::{accounts, date, mode};

const SECOND: Nanoseconds = 1_000_000_000;
const DAY: Nanoseconds = 86_400 * SECOND;
const MAX_NESTING: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Never,
    Roots,
    Always,
}

pub struct Plan<'a> {
    pub roots: Vec<&'a [u8]>,
    /// A file that names the roots instead.
    pub root_list: Option<&'a [u8]>,
    pub follow: Follow,
    pub min_depth: usize,
    pub max_depth: usize,
    pub contents_first: bool,
    pub one_file_system: bool,
    pub instructions: Vec<Instruction<'a>>,
    /// The files of `-fprint` and its kin.
    pub outputs: Vec<(&'a [u8], Writer)>,
}

pub enum Instruction<'a> {
    Test(Test),
    Not,
    /// Goes to an instruction if the truth value is this.
    Jump(bool, usize),
    /// To one of the outputs, or else to standard output.
    Print(Layout<'a>, Option<usize>),
    Run(Launch<'a>),
    Delete,
    Prune,
    Quit,
}

pub enum Layout<'a> {
    Terminated(u8),
    Format(&'a [u8]),
    Long,
}

pub struct Launch<'a> {
    pub words: &'a [BString],
    /// Ended by `{} +`, which `words` leaves out.
    pub is_batched: bool,
    pub in_directory: bool,
    pub asks: bool,
}

pub enum Test {
    Constant(bool),
    Name(Pattern),
    Path(Pattern),
    LinkTarget(Pattern),
    Regex(Box<Regex>),
    /// Letters such as `f`; the flag is for `-xtype`.
    Type(Vec<u8>, bool),
    /// A measure, rounded up to a unit, compares in this way with a number.
    Count {
        measure: fn(&Metadata) -> u64,
        unit: u64,
        ordering: Ordering,
        number: u64,
    },
    /// A time is after the first instant, and not after the second.
    Time(fn(&Metadata) -> Nanoseconds, Nanoseconds, Nanoseconds),
    /// The bits under a mask equal a value.
    Mode {
        mask: u32,
        bits: u32,
    },
    AnyMode(u32),
    Access(Access),
    Empty,
}

struct Parser<'a> {
    cx: &'a Context,
    rest: &'a [BString],
    plan: Plan<'a>,
    has_action: bool,
    /// None is the default, Emacs's.
    syntax: Option<Syntax>,
    now: Nanoseconds,
    nesting: usize,
}

pub fn parse<'a>(cx: &'a Context, mut rest: &'a [BString]) -> Result<Plan<'a>> {
    let mut follow = Follow::Never;
    while let Some(first) = rest.first() {
        follow = match first.as_slice() {
            b"-P" => Follow::Never,
            b"-H" => Follow::Roots,
            b"-L" => Follow::Always,
            b"--" | [b'-', b'O', b'0'..=b'9'] => follow,
            _ => break,
        };
        rest = &rest[1..];
    }
    let is_path = |word: &&BString| !matches!(word.as_slice(), [b'-', _, ..] | b"(" | b"!");
    let (roots, rest) = rest.split_at(rest.iter().take_while(is_path).count());
    let roots = roots.iter().map(|root| root.as_slice()).collect();
    let (instructions, outputs) = (Vec::new(), Vec::new());
    let plan = Plan {
        roots,
        root_list: None,
        follow,
        min_depth: 0,
        max_depth: usize::MAX,
        contents_first: false,
        one_file_system: false,
        instructions,
        outputs,
    };
    Parser { cx, rest, plan, has_action: false, syntax: None, now: cx.now(), nesting: 0 }.whole()
}

fn time_named(letter: u8) -> Option<fn(&Metadata) -> Nanoseconds> {
    match letter {
        b'a' => Some(|metadata| metadata.accessed),
        b'c' => Some(|metadata| metadata.changed),
        b'm' => Some(|metadata| metadata.modified),
        _ => None,
    }
}

/// Splits `+5`, `-5` or `5`.
fn signed(text: &[u8]) -> (Ordering, &[u8]) {
    match text {
        [b'+', digits @ ..] => (Ordering::Greater, digits),
        [b'-', digits @ ..] => (Ordering::Less, digits),
        digits => (Ordering::Equal, digits),
    }
}

/// Emacs's expressions are basic ones in which `+` and `?` need no backslash.
fn emacs_to_basic(mut pattern: &[u8]) -> Vec<u8> {
    let mut basic = Vec::new();
    while !pattern.is_empty() {
        let length = match pattern {
            [b'\\', _, ..] => 2,
            [b'[', _, rest @ ..] => rest.find_byte(b']').map_or(1, |at| at + 3),
            _ => 1,
        };
        match &pattern[..length] {
            [b'\\', plain @ (b'+' | b'?' | b'{' | b'}')] => basic.push(*plain),
            [operator @ (b'+' | b'?')] => basic.extend([b'\\', *operator]),
            other => basic.extend_from_slice(other),
        }
        pattern = &pattern[length..];
    }
    basic
}

impl<'a> Parser<'a> {
    fn whole(mut self) -> Result<Plan<'a>> {
        if !self.rest.is_empty() {
            self.list()?;
        }
        if !self.rest.is_empty() {
            fail!("you have too many ')'");
        }
        if !self.has_action {
            let end = self.plan.instructions.len() + 2;
            self.plan
                .instructions
                .extend([Instruction::Jump(false, end), Instruction::Print(Layout::Terminated(b'\n'), None)]);
        }
        Ok(self.plan)
    }

    fn at(&self, words: &[&str]) -> bool {
        self.rest.first().is_some_and(|next| words.iter().any(|word| next == word))
    }

    fn accept(&mut self, words: &[&str]) -> bool {
        self.at(words) && self.rest.split_off_first().is_some()
    }

    fn list(&mut self) -> Result {
        self.alternatives()?;
        while self.accept(&[","]) {
            self.alternatives()?;
        }
        Ok(())
    }

    /// Compiles an operand that is skipped if the truth value is `settled`.
    fn unless(&mut self, settled: bool, operand: fn(&mut Self) -> Result) -> Result {
        let jump = self.plan.instructions.len();
        self.plan.instructions.push(Instruction::Not);
        operand(self)?;
        self.plan.instructions[jump] = Instruction::Jump(settled, self.plan.instructions.len());
        Ok(())
    }

    fn alternatives(&mut self) -> Result {
        self.conjunction()?;
        while self.accept(&["-o", "-or"]) {
            self.unless(true, Self::conjunction)?;
        }
        Ok(())
    }

    fn conjunction(&mut self) -> Result {
        self.operand()?;
        while self.accept(&["-a", "-and"]) || !(self.rest.is_empty() || self.at(&["-o", "-or", ")", ","])) {
            self.unless(false, Self::operand)?;
        }
        Ok(())
    }

    fn operand(&mut self) -> Result {
        let mut is_negated = false;
        while self.accept(&["!", "-not"]) {
            is_negated = !is_negated;
        }
        let Some(word) = self.rest.split_off_first() else {
            fail!("invalid expression; expected an expression at the end")
        };
        match &*word.to_str_lossy() {
            "(" if self.nesting == MAX_NESTING => fail!("invalid expression; parentheses are nested too deeply"),
            "(" => {
                self.nesting += 1;
                self.list()?;
                self.nesting -= 1;
                if !self.accept(&[")"]) {
                    fail!("invalid expression; I was expecting to find a ')' somewhere but did not see one.");
                }
            }
            operator @ ("-o" | "-or" | "-a" | "-and" | "," | ")") => {
                fail!("invalid expression; nothing comes before '{operator}'")
            }
            name if !name.starts_with('-') => fail!("paths must precede expression: `{name}'"),
            name => {
                let instruction = match self.action(name)? {
                    Some(action) => action,
                    None if self.option(name)? => Instruction::Test(Test::Constant(true)),
                    None => Instruction::Test(self.test(name)?),
                };
                self.plan.instructions.push(instruction);
            }
        }
        self.plan.instructions.extend(is_negated.then_some(Instruction::Not));
        Ok(())
    }

    fn argument(&mut self, name: &str) -> Result<&'a [u8]> {
        Ok(self.rest.split_off_first().ok_or_else(|| format!("missing argument to `{name}'"))?)
    }

    fn option(&mut self, name: &str) -> Result<bool> {
        match name {
            "-maxdepth" | "-mindepth" => {
                let text = self.argument(name)?;
                let Ok(depth) = text.to_str_lossy().parse() else {
                    fail!("Expected a positive decimal integer argument to {name}, but got {}", curly(text));
                };
                *if name == "-maxdepth" { &mut self.plan.max_depth } else { &mut self.plan.min_depth } = depth;
            }
            "-depth" | "-d" => self.plan.contents_first = true,
            "-files0-from" if !self.plan.roots.is_empty() => {
                fail!("file operands cannot be combined with -files0-from")
            }
            "-files0-from" => self.plan.root_list = Some(self.argument(name)?),
            "-follow" => self.plan.follow = Follow::Always,
            "-daystart" => {
                self.now = date::parse(b"tomorrow 00:00", self.now, &guest_time::zone_of(self.cx)).unwrap_or(self.now)
            }
            "-regextype" => {
                self.syntax = match self.argument(name)? {
                    b"emacs" | b"findutils-default" => None,
                    b"posix-basic" | b"posix-minimal-basic" | b"grep" | b"sed" | b"ed" => Some(Syntax::Basic),
                    b"posix-extended" | b"posix-egrep" | b"egrep" | b"awk" | b"posix-awk" | b"gnu-awk" => {
                        Some(Syntax::Extended)
                    }
                    other => fail!("Unknown regular expression type {}; try posix-extended", curly(other)),
                }
            }
            "-xdev" | "-mount" => self.plan.one_file_system = true,
            // Nothing else changes files while they are listed.
            "-noleaf" | "-warn" | "-nowarn" | "-ignore_readdir_race" | "-noignore_readdir_race" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn action(&mut self, name: &str) -> Result<Option<Instruction<'a>>> {
        let output =
            if matches!(name, "-fprint" | "-fprint0" | "-fprintf" | "-fls") { Some(self.output(name)?) } else { None };
        let action = match name {
            "-prune" => return Ok(Some(Instruction::Prune)),
            "-quit" => return Ok(Some(Instruction::Quit)),
            "-print" | "-fprint" => Instruction::Print(Layout::Terminated(b'\n'), output),
            "-print0" | "-fprint0" => Instruction::Print(Layout::Terminated(0), output),
            "-printf" | "-fprintf" => Instruction::Print(Layout::Format(self.argument(name)?), output),
            "-ls" | "-fls" => Instruction::Print(Layout::Long, output),
            "-exec" | "-execdir" | "-ok" | "-okdir" => Instruction::Run(self.launch(name)?),
            "-delete" => {
                if !self.plan.contents_first && self.plan.instructions.iter().any(|it| matches!(it, Instruction::Prune))
                {
                    fail!("-delete turns on -depth, under which -prune does nothing; use -not -path, or give -depth");
                }
                self.plan.contents_first = true;
                Instruction::Delete
            }
            _ => return Ok(None),
        };
        self.has_action = true;
        Ok(Some(action))
    }

    fn output(&mut self, name: &str) -> Result<usize> {
        let path = self.argument(name)?;
        if let Some(known) = self.plan.outputs.iter().position(|(known, _)| *known == path) {
            return Ok(known);
        }
        self.plan.outputs.push((path, Writer::new(self.cx.create(path).context(curly(path))?)));
        Ok(self.plan.outputs.len() - 1)
    }

    fn launch(&mut self, name: &str) -> Result<Launch<'a>> {
        let (words, asks) = (self.rest, name.starts_with("-ok"));
        let is_end =
            |at: &usize| words[*at] == ";" || (words[*at] == "+" && words[*at - 1].contains_str("{}") && !asks);
        let Some(end) = (1..words.len()).find(is_end) else { fail!("missing argument to `{name}'") };
        let is_batched = words[end] == "+";
        self.rest = &words[end + 1..];
        if is_batched && (words[end - 1] != "{}" || words[..end - 1].iter().any(|word| word.contains_str("{}"))) {
            fail!("Only one instance of {{}} is supported with {name} ... +");
        }
        Ok(Launch {
            words: &words[..end - usize::from(is_batched)],
            is_batched,
            in_directory: name.ends_with("dir"),
            asks,
        })
    }

    fn test(&mut self, name: &str) -> Result<Test> {
        Ok(match name {
            "-true" | "-false" => Test::Constant(name == "-true"),
            "-nouser" | "-nogroup" => Test::Constant(false),
            "-empty" => Test::Empty,
            "-readable" => Test::Access(Access::READ),
            "-writable" => Test::Access(Access::WRITE),
            "-executable" => Test::Access(Access::EXECUTE),
            "-name" | "-iname" => Test::Name(self.pattern(name)?),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => Test::Path(self.pattern(name)?),
            "-lname" | "-ilname" => Test::LinkTarget(self.pattern(name)?),
            "-regex" | "-iregex" => {
                let pattern = self.argument(name)?;
                let flags = Flags { whole_line: true, ignore_case: name == "-iregex", ..Flags::default() };
                let regex = match self.syntax {
                    Some(syntax) => Regex::new(pattern, syntax, flags),
                    None => Regex::new(&emacs_to_basic(pattern), Syntax::Basic, flags),
                };
                Test::Regex(regex.context(format!("failed to compile regular expression {}", quote(pattern)))?.into())
            }
            "-type" | "-xtype" => {
                let letter = |item: &[u8]| match item {
                    [letter] if b"fdlpcbs".contains(letter) => Ok(*letter),
                    _ => Err(format!("Unknown argument to {name}: {}", item.as_bstr())),
                };
                Test::Type(self.argument(name)?.split_str(",").map(letter).collect::<Result<_, _>>()?, name == "-xtype")
            }
            "-size" => self.count(name, |metadata| metadata.size)?,
            "-links" => self.count(name, |metadata| metadata.links.into())?,
            "-inum" => self.count(name, |metadata| metadata.inode)?,
            "-uid" | "-gid" => self.count(name, |metadata| metadata.owner.into())?,
            "-user" | "-group" => {
                let account = self.argument(name)?;
                let Some(id) = accounts::id_of(account) else {
                    fail!("{} is not the name of a known {}", curly(account), &name[1..])
                };
                Test::Count {
                    measure: |metadata| metadata.owner.into(),
                    unit: 1,
                    ordering: Ordering::Equal,
                    number: id.into(),
                }
            }
            "-samefile" => Test::Count {
                measure: |it| it.inode,
                unit: 1,
                ordering: Ordering::Equal,
                number: self.reference(name)?.inode,
            },
            "-perm" => self.permissions(name)?,
            _ => self.time_test(name)?.ok_or_else(|| format!("unknown predicate `{name}'"))?,
        })
    }

    fn pattern(&mut self, name: &str) -> Result<Pattern> {
        Ok(Pattern::new(self.argument(name)?, Options { ignore_case: name.starts_with("-i"), ..Options::default() }))
    }

    fn reference(&mut self, name: &str) -> Result<Metadata> {
        let path = self.argument(name)?;
        if self.plan.follow == Follow::Never { self.cx.lstat(path) } else { self.cx.stat(path) }.context(curly(path))
    }

    fn count(&mut self, name: &str, measure: fn(&Metadata) -> u64) -> Result<Test> {
        let text = self.argument(name)?;
        let (ordering, digits) = signed(text);
        let (digits, unit) = match digits {
            _ if name != "-size" => (digits, 1),
            [digits @ .., b'c'] => (digits, 1),
            [digits @ .., b'w'] => (digits, 2),
            [digits @ .., b'k'] => (digits, 1 << 10),
            [digits @ .., b'M'] => (digits, 1 << 20),
            [digits @ .., b'G'] => (digits, 1 << 30),
            [digits @ .., b'b'] | digits => (digits, 512),
        };
        let Ok(number) = digits.to_str_lossy().parse() else {
            fail!("invalid argument `{}' to `{name}'", text.as_bstr())
        };
        Ok(Test::Count { measure, unit, ordering, number })
    }

    fn permissions(&mut self, name: &str) -> Result<Test> {
        let text = self.argument(name)?;
        let change = text.strip_prefix(b"-").or(text.strip_prefix(b"/")).unwrap_or(text);
        let Some(bits) = mode::apply(change, 0, false, 0) else { fail!("invalid mode {}", curly(text)) };
        Ok(match text.first() {
            Some(b'/') if bits != 0 => Test::AnyMode(bits),
            Some(b'-' | b'/') => Test::Mode { mask: bits, bits },
            _ => Test::Mode { mask: 0o7777, bits },
        })
    }

    fn time_test(&mut self, name: &str) -> Result<Option<Test>> {
        let (own, reference) = match name.as_bytes() {
            [b'-', own, b't', b'i', b'm', b'e'] => {
                return time_named(*own).map(|time| self.age(name, time, DAY)).transpose();
            }
            [b'-', own, b'm', b'i', b'n'] => {
                return time_named(*own).map(|time| self.age(name, time, 60 * SECOND)).transpose();
            }
            b"-newer" => (b'm', b'm'),
            [b'-', own, rest @ ..] if rest == b"newer" => (*own, b'm'),
            [start @ .., own, reference] if start == b"-newer" => (*own, *reference),
            _ => return Ok(None),
        };
        let instant = match time_named(reference) {
            Some(time) => time(&self.reference(name)?),
            None if reference == b't' => {
                let text = self.argument(name)?;
                date::parse(text, self.cx.now(), &guest_time::zone_of(self.cx))
                    .ok_or_else(|| format!("I cannot figure out how to interpret {} as a date or time", curly(text)))?
            }
            None => return Ok(None),
        };
        Ok(time_named(own).map(|time| Test::Time(time, instant, Nanoseconds::MAX)))
    }

    /// Days are counted rounding down, and minutes rounding up.
    fn age(&mut self, name: &str, time: fn(&Metadata) -> Nanoseconds, unit: Nanoseconds) -> Result<Test> {
        let text = self.argument(name)?;
        let (ordering, digits) = signed(text);
        let Some(count) = digits.to_str_lossy().parse::<f64>().ok().filter(|count| (0.0..1e15).contains(count)) else {
            fail!("invalid argument `{}' to `{name}'", text.as_bstr());
        };
        let instant = self.now - (count * unit as f64) as Nanoseconds;
        let oldest = if unit == DAY { instant - DAY } else { instant };
        Ok(match ordering {
            Ordering::Less => Test::Time(time, instant, Nanoseconds::MAX),
            Ordering::Equal => Test::Time(time, oldest, oldest + unit),
            Ordering::Greater => Test::Time(time, Nanoseconds::MIN, oldest),
        })
    }
}
