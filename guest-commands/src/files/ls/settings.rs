//! Settles what the many overlapping options of `ls` ask for.

use guest_toolkit::prelude::*;

use super::Ls;
use super::name::Quoting;
use crate::common::{color, date, number, size::Scale};
use guest_kernel::Nanoseconds;
use guest_toolkit::args::choose;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Long,
    Lines,
    Columns,
    Rows,
    Commas,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Name,
    Time,
    Size,
    Extension,
    Version,
    Width,
    None,
}

pub type TimeOf = fn(&Metadata) -> Nanoseconds;

pub struct Settings {
    pub layout: Layout,
    pub order: Order,
    pub time_of: TimeOf,
    /// For old times, and for recent ones.
    pub time_formats: [Vec<u8>; 2],
    pub size_scale: Scale,
    pub space_scale: Scale,
    pub quoting: Quoting,
    /// The marks that may follow names.
    pub indicators: &'static str,
    pub color: bool,
    /// The value of `LS_COLORS`.
    pub palette: Vec<u8>,
    /// The first colour comes after a reset.
    pub has_colored: std::cell::Cell<bool>,
    pub width: usize,
    pub line_end: char,
}

/// The last of several flags and an option that takes one of `words`.
fn last<T: Copy>(
    flags: &[(Mark, T)],
    name: &str,
    option: &Option<Placed<BString>>,
    words: &[(&str, T)],
) -> Result<Option<T>> {
    let named = option.as_ref().map(|given| choose(name, &given.value, words).map(|choice| (given.mark, choice)));
    Ok(Mark::last(flags.iter().copied().chain(named.transpose().map_err(|message| Error::Status(1, message))?)))
}

impl Settings {
    pub fn new(cx: &Context, ls: &Ls) -> Result<Settings> {
        let (layout, time_of) = (layout(ls)?, time_of(ls)?);
        let scale = Scale::from_options(ls.human_readable, ls.si, ls.block_size.as_ref())?;
        let style =
            ls.time_style.as_ref().map(|style| style.to_vec()).or(ls.full_time.is_set().then(|| "full-iso".into()));
        let style = style.or(cx.env().get("TIME_STYLE").map(Vec::from)).unwrap_or("locale".into());
        let indicators = [("none", ""), ("slash", "/"), ("file-type", "/@|"), ("classify", "/@|*")];
        let by_flag = [false, ls.slash, ls.file_type, ls.classify].iter().rposition(|&is_given| is_given).unwrap_or(0);
        Ok(Settings {
            layout,
            order: order(ls)?.unwrap_or(if time_of.is_some() && layout != Layout::Long {
                Order::Time
            } else {
                Order::Name
            }),
            time_of: time_of.unwrap_or(|metadata| metadata.modified),
            time_formats: date::style_formats(&style)?,
            size_scale: scale.clone().unwrap_or(Scale::blocks(1)),
            space_scale: scale.unwrap_or(Scale::blocks(1024)),
            quoting: quoting(ls)?.unwrap_or(Quoting::Literal),
            indicators: ls
                .indicator_style
                .as_ref()
                .map_or(Ok(indicators[by_flag].1), |word| choose("--indicator-style", word, &indicators))?,
            color: color::is_wanted(ls.color.as_ref())? && knows_colors(cx),
            palette: cx.env().get("LS_COLORS").unwrap_or_default().to_vec(),
            has_colored: false.into(),
            width: ls
                .width
                .or_else(|| cx.env().get("COLUMNS").and_then(number::whole).map(number::clamp))
                .unwrap_or(80),
            line_end: if ls.zero { '\0' } else { '\n' },
        })
    }
}

fn layout(ls: &Ls) -> Result<Layout> {
    use Layout::{Columns, Commas, Lines, Long, Rows};
    let long = ls.long.max(ls.long_without_owner).max(ls.long_without_group).max(ls.numeric_uid_gid).max(ls.full_time);
    // `-1` does not undo `-l`.
    let single = (ls.single_column, if long.is_set() { Long } else { Lines });
    let flags = [(long, Long), single, (ls.columns, Columns), (ls.rows, Rows), (ls.commas, Commas)];
    let words = [
        ("long", Long),
        ("verbose", Long),
        ("single-column", Lines),
        ("vertical", Columns),
        ("across", Rows),
        ("horizontal", Rows),
        ("commas", Commas),
    ];
    Ok(last(&flags, "--format", &ls.format, &words)?.unwrap_or(Lines))
}

fn order(ls: &Ls) -> Result<Option<Order>> {
    use Order::{Extension, Name, Size, Time, Version, Width};
    let flags = [
        (ls.by_time, Time),
        (ls.by_size, Size),
        (ls.by_extension, Extension),
        (ls.by_version, Version),
        (ls.unsorted.max(ls.all_unsorted), Order::None),
    ];
    let words = [
        ("name", Name),
        ("time", Time),
        ("size", Size),
        ("extension", Extension),
        ("version", Version),
        ("width", Width),
        ("none", Order::None),
    ];
    last(&flags, "--sort", &ls.sort, &words)
}

fn time_of(ls: &Ls) -> Result<Option<TimeOf>> {
    let [modified, accessed, changed]: [TimeOf; 3] = [|file| file.modified, |file| file.accessed, |file| file.changed];
    let words = [
        ("mtime", modified),
        ("modification", modified),
        ("atime", accessed),
        ("access", accessed),
        ("use", accessed),
        ("ctime", changed),
        ("status", changed),
    ];
    last(&[(ls.accessed, accessed), (ls.changed, changed)], "--time", &ls.time, &words)
}

fn quoting(ls: &Ls) -> Result<Option<Quoting>> {
    use Quoting::{C, Escape, Hidden, Literal, Shell, ShellAlways};
    let flags = [(ls.quote_name, C), (ls.escape, Escape), (ls.hide_control_chars, Hidden), (ls.literal, Literal)];
    let words = [
        ("literal", Literal),
        ("c", C),
        ("escape", Escape),
        ("shell", Shell),
        ("shell-always", ShellAlways),
        ("shell-escape", Shell),
        ("shell-escape-always", ShellAlways),
    ];
    last(&flags, "--quoting-style", &ls.quoting_style, &words)
}

/// As in GNU ls, there are no colours unless the environment describes a terminal.
fn knows_colors(cx: &Context) -> bool {
    let env = cx.env();
    ["LS_COLORS", "COLORTERM", "TERM"].into_iter().any(|name| !matches!(env.get(name), None | Some(b"" | b"dumb")))
}
