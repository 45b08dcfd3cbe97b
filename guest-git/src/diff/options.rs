//! The options that all commands with a diff share.

use guest_regex::{Flags, Regex, Syntax};

use super::lines::{Algorithm, Comparison, Whitespace};
use super::rename::Detection;
use crate::options::parse_number;
use crate::prelude::*;

pub const DECLARATION: &str = "output= p|u|patch s|no-patch \
    U|unified? raw patch-with-stat patch-with-raw stat? stat-width= \
    stat-name-width= stat-graph-width= stat-count= compact-summary numstat shortstat dirstat? summary name-only \
    name-status z \
    check full-index binary abbrev? M|find-renames? C|find-copies? find-copies-harder renames l= diff-filter= S= G= \
    find-object= pickaxe-regex pickaxe-all R relative? a|text w|ignore-all-space b|ignore-space-change \
    ignore-space-at-eol \
    ignore-cr-at-eol ignore-blank-lines I|ignore-matching-lines= inter-hunk-context= W|function-context exit-code \
    quiet \
    minimal patience histogram diff-algorithm= indent-heuristic word-diff? word-diff-regex= color-words? \
    src-prefix= dst-prefix= \
    no-prefix default-prefix color? no-color-moved no-ext-diff textconv ignore-submodules? D|irreversible-delete";

/// The parts of the output.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Parts {
    pub patch: bool,
    pub raw: bool,
    pub stat: bool,
    pub numstat: bool,
    pub shortstat: bool,
    pub dirstat: bool,
    pub summary: bool,
    pub name_only: bool,
    pub name_status: bool,
    pub check: bool,
}

#[derive(Clone, Copy, Default)]
pub struct StatLayout {
    pub width: Option<usize>,
    pub name_width: Option<usize>,
    pub graph_width: Option<usize>,
    pub count: Option<usize>,
    pub is_compact: bool,
    pub painter: Painter,
}

pub enum Pickaxe {
    /// The number of matches changed.
    Count(Regex),
    /// A changed line matches.
    Lines(Regex),
    /// One side is this object.
    Object(Id),
}

#[derive(Default)]
pub struct Options {
    pub parts: Parts,
    pub stat: StatLayout,
    pub painter: Painter,
    pub comparison: Comparison,
    pub context: usize,
    pub gap: usize,
    pub shows_functions: bool,
    pub ignores_blank_lines: bool,
    pub ignored_lines: Option<Regex>,
    pub words: Option<super::words::Style>,
    pub renames: Option<Detection>,
    pub copies_unchanged: bool,
    pub pickaxe: Option<Pickaxe>,
    pub pickaxe_keeps_all: bool,
    pub filter: String,
    pub is_reversed: bool,
    /// For `--no-index`, where a missing side is named `/dev/null`.
    pub is_outside_index: bool,
    /// The directory to which the diff is confined, and from which its paths start.
    pub relative: String,
    pub prefixes: [String; 2],
    pub abbreviation: Option<usize>,
    pub has_full_index: bool,
    pub has_binary_patches: bool,
    pub treats_as_text: bool,
    pub converts_text: bool,
    pub omits_deleted: bool,
    pub ends_with_nul: bool,
    pub dirstat: String,
}

fn threshold(text: Option<&str>) -> Result<f64> {
    let Some(text) = text else { return Ok(0.5) };
    let parsed =
        text.strip_suffix('%').map_or(format!("0.{text}").parse::<f64>(), |it| it.parse().map(|it: f64| it / 100.0));
    parsed.map_err(|_| Error::fatal(format!("invalid similarity '{text}'")))
}

impl Parts {
    pub fn any(self) -> bool {
        self != Self::default()
    }

    fn of(args: &Args) -> Self {
        let mut parts = Self::default();
        for given in args.given.iter().filter(|given| !given.is_negated) {
            match given.name {
                "no-patch" => parts = Self::default(),
                "patch" | "unified" | "binary" => parts.patch = true,
                "patch-with-stat" => (parts.patch, parts.stat) = (true, true),
                "patch-with-raw" => (parts.patch, parts.raw) = (true, true),
                "stat" | "stat-width" | "stat-name-width" | "stat-count" | "compact-summary" => parts.stat = true,
                "raw" => parts.raw = true,
                "numstat" => parts.numstat = true,
                "shortstat" => parts.shortstat = true,
                "dirstat" => parts.dirstat = true,
                "summary" => parts.summary = true,
                _ => {}
            }
        }
        match args.choice(&["name-only", "name-status", "check"]) {
            Some(only) => Self {
                name_only: only == "name-only",
                name_status: only == "name-status",
                check: only == "check",
                ..Self::default()
            },
            None => parts,
        }
    }
}

impl Options {
    /// `--stat --summary`, as after a merge.
    pub fn summary(repo: &Repo) -> Result<Self> {
        Self::new(repo, &Args::default(), Parts { stat: true, summary: true, ..Parts::default() })
    }

    pub fn new(repo: &Repo, args: &Args, default: Parts) -> Result<Self> {
        let is_plumbing = args.command.starts_with("diff-");
        let setting = |key: &str| repo.config.get(key).filter(|_| !is_plumbing);
        let is_set = |key: &str| repo.config.is_on(key, false) && !is_plumbing;
        let stat: Vec<_> =
            args.value("stat").iter().flat_map(|it| it.split(',')).map(parse_number).collect::<Result<_>>()?;
        let algorithm =
            args.choice(&["minimal", "patience", "histogram"]).or(args.value("diff-algorithm")).map(String::from);
        let comparison = Comparison {
            algorithm: match algorithm.or(setting("diff.algorithm")).as_deref() {
                None | Some("myers" | "default") => Algorithm::Myers,
                Some("minimal") => Algorithm::MyersMinimal,
                Some("patience") => Algorithm::Patience,
                Some("histogram") => Algorithm::Histogram,
                Some(other) => fail!(129, "error: unknown diff algorithm '{other}'"),
            },
            whitespace: whitespace(|name| args.has(name)),
            follows_indentation: args.switch("indent-heuristic").unwrap_or(true),
        };
        let finds_copies = args.has_any(&["find-copies", "find-copies-harder"])
            || setting("diff.renames").is_some_and(|it| it.starts_with("cop"));
        let finds_renames = args
            .last_of(&["find-renames", "find-copies", "find-copies-harder", "renames"])
            .map(|given| !given.is_negated);
        let detection =
            Detection { threshold: threshold(args.value("find-renames").or(args.value("find-copies")))?, finds_copies };
        let flags = Flags { ignore_case: args.has("regexp-ignore-case"), multi_line: true, ..Flags::default() };
        let regex = |pattern: &str, syntax| Regex::new(&text::encode(pattern), syntax, flags);
        let counted = if args.has("pickaxe-regex") { Syntax::Extended } else { Syntax::Fixed };
        let has_no_prefix = args.has("no-prefix") || (is_set("diff.noprefix") && !args.has("default-prefix"));
        let prefix = |name, usual: &str| args.value(name).unwrap_or(if has_no_prefix { "" } else { usual }).to_owned();
        let usual = |key, usual: &str| setting(key).filter(|_| !args.has("default-prefix")).unwrap_or(usual.into());
        let usual = match mnemonic_prefixes(repo, args) {
            Some(pair) if !args.has("default-prefix") => pair.map(String::from),
            _ => [usual("diff.srcprefix", "a/"), usual("diff.dstprefix", "b/")],
        };
        let mut prefixes = [prefix("src-prefix", &usual[0]), prefix("dst-prefix", &usual[1])];
        if args.has("R") {
            prefixes.reverse();
        }
        let ignored = args.values("ignore-matching-lines");
        let is_relative = args.switch("relative").unwrap_or(is_set("diff.relative"));
        let painter = painter(repo, args);
        Ok(Self {
            painter,
            parts: if Parts::of(args).any() || args.has("no-patch") { Parts::of(args) } else { default },
            stat: StatLayout {
                width: args
                    .number("stat-width")?
                    .or(stat.first().copied())
                    .or(env::get("COLUMNS").and_then(|it| it.parse().ok())),
                name_width: args.number("stat-name-width")?.or(stat.get(1).copied()),
                graph_width: args.number("stat-graph-width")?,
                count: args.number("stat-count")?.or(stat.get(2).copied()),
                is_compact: args.has("compact-summary"),
                painter,
            },
            comparison,
            context: args
                .number("unified")?
                .or(setting("diff.context").and_then(|it| parse_number(&it).ok()))
                .unwrap_or(3)
                .min(1 << 28),
            gap: args.number("inter-hunk-context")?.unwrap_or(0),
            shows_functions: args.has("function-context"),
            ignores_blank_lines: args.has("ignore-blank-lines"),
            ignored_lines: (!ignored.is_empty()).then(|| regex(&ignored.join("|"), Syntax::Extended)).transpose()?,
            words: super::words::Style::of(args, painter)?,
            renames: finds_renames
                .unwrap_or(!is_plumbing && repo.config.is_on("diff.renames", true))
                .then_some(detection),
            copies_unchanged: args.has("find-copies-harder") || args.count("find-copies") > 1,
            pickaxe: match (args.value("S"), args.value("G")) {
                (Some(text), _) => Some(Pickaxe::Count(regex(text, counted)?)),
                (_, Some(pattern)) => Some(Pickaxe::Lines(regex(pattern, Syntax::Extended)?)),
                _ => {
                    args.value("find-object").map(|name| revision::object(repo, name)).transpose()?.map(Pickaxe::Object)
                }
            },
            pickaxe_keeps_all: args.has("pickaxe-all"),
            filter: args.values("diff-filter").concat(),
            is_reversed: args.has("R"),
            is_outside_index: false,
            relative: if is_relative { args.value("relative").unwrap_or(&repo.prefix).into() } else { String::new() },
            prefixes,
            abbreviation: if args.switch("abbrev").unwrap_or(!is_plumbing) { args.number("abbrev")? } else { Some(40) },
            has_full_index: args.has("full-index"),
            has_binary_patches: args.has("binary"),
            treats_as_text: args.has("text"),
            converts_text: args.switch("textconv").unwrap_or(!is_plumbing && args.command != "format-patch"),
            omits_deleted: args.has("irreversible-delete"),
            ends_with_nul: args.has("z"),
            dirstat: args.value("dirstat").unwrap_or_default().into(),
        })
    }

    /// One file's patch, in colour if that is wanted.
    pub fn painted(&self, patch: Vec<u8>) -> Vec<u8> {
        if self.painter.is_on { super::paint::patch(&patch, self.words.is_some()) } else { patch }
    }

    pub fn ignores_anything(&self) -> bool {
        self.comparison.whitespace != Whitespace::None || self.ignores_blank_lines || self.ignored_lines.is_some()
    }
}

/// For `diff.mnemonicPrefix`: the initials of the commit, the index and the work tree.
fn mnemonic_prefixes(repo: &Repo, args: &Args) -> Option<[&'static str; 2]> {
    if args.command != "diff" || !repo.config.is_on("diff.mnemonicprefix", false) {
        return None;
    } else if args.has("no-index") {
        return Some(["1/", "2/"]);
    }
    match revision::split_operands(repo, args).ok()?.0[..] {
        _ if args.has("cached") => Some(["c/", "i/"]),
        [] => Some(["i/", "w/"]),
        [only] if revision::split_range(only).is_none() => Some(["c/", "w/"]),
        _ => None,
    }
}

/// The settings reach only what people read, and never a patch that is to be applied.
pub fn painter(repo: &Repo, args: &Args) -> Painter {
    if args.has("color-words") || args.value("word-diff") == Some("color") {
        Painter { is_on: true }
    } else if args.has("color") || matches!(args.command, "diff" | "log" | "show" | "stash") {
        Painter::of(repo, args, "diff")
    } else {
        Painter::default()
    }
}

/// From the options of a diff, or those of a merge strategy.
pub fn whitespace(is_given: impl Fn(&str) -> bool) -> Whitespace {
    let kinds = [
        ("ignore-all-space", Whitespace::All),
        ("ignore-space-change", Whitespace::Amount),
        ("ignore-space-at-eol", Whitespace::AtEnd),
        ("ignore-cr-at-eol", Whitespace::CarriageReturn),
    ];
    kinds.into_iter().find(|(name, _)| is_given(name)).map_or(Whitespace::None, |(_, kind)| kind)
}
