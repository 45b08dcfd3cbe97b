//! Draws history as text.
//!
//! Each commit that is awaited has a lane, and lane `n` is at position `2n` of a row. A commit's parents take its
//! place, which may push lanes to the right. Then lines drift left, row by row, until each is in its own lane:
//!
//! ```text
//! | * | commit
//! | |/
//! |/|
//! ```

use std::collections::VecDeque;

use crate::prelude::*;

/// For each position in a row, the lane that the line there is heading for.
type Lines = Vec<Option<usize>>;

#[derive(Default)]
pub struct Graph {
    lanes: Vec<Id>,
    /// Where the last row had a line leaning left, if it was not a merge's.
    leaning_left: Lines,
    /// If the last row was a merge's: its lane, and whether it pushed those on its right aside.
    last_merge: Option<(usize, bool)>,
    painter: Painter,
    /// Of each lane's line, by the commit that it awaits.
    colors: HashMap<Id, &'static str>,
    /// How many lines have been begun. Each takes the next colour.
    begun: usize,
    /// If the last commit was a root with nothing beside it: by how many lanes it was indented.
    root_indent: Option<usize>,
}

/// What is shown after a commit. A root is indented, so that it does not seem to be the child of that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Below {
    Nothing,
    /// A commit without parents that is not the last.
    Root,
    Commit,
}

const COLORS: [&str; 12] = {
    use crate::color::*;
    [RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, BOLD_RED, BOLD_GREEN, BOLD_YELLOW, BOLD_BLUE, BOLD_MAGENTA, BOLD_CYAN]
};
/// Roots in a row are indented further and further, and start again after this many.
const ROOT_INDENTS: usize = 4;

/// Colours a sign as the line that leads to a commit.
type Pen<'a> = &'a dyn Fn(Id, char) -> String;

/// The rows for one commit, all of one width.
#[derive(Default)]
pub struct Rows {
    /// For a blank line above the commit.
    pub gap: String,
    pub before: Vec<String>,
    pub commit: String,
    pub after: VecDeque<String>,
    /// For any further lines.
    pub rest: String,
}

struct Layout {
    lanes: Vec<Id>,
    lines: Lines,
    /// Whether a merge's first parent already has a lane on its left.
    leans_left: bool,
    /// By how many lanes a merge pushes aside those on its right. It is negative if its last line joins its neighbour.
    push: isize,
}

fn lay_out(old: &[Id], own: usize, parents: &[Id]) -> Layout {
    let mut layout = Layout { lanes: Vec::new(), lines: Vec::new(), leans_left: false, push: 0 };
    for (position, id) in old.iter().enumerate() {
        if position == own && parents.is_empty() {
            layout.lines.extend([None, None]);
        }
        for (number, id) in if position == own { parents } else { std::slice::from_ref(id) }.iter().enumerate() {
            let lane = layout.lanes.iter().position(|known| known == id).unwrap_or(layout.lanes.len());
            layout.lanes.extend((lane == layout.lanes.len()).then_some(*id));
            let end = layout.lines.len();
            if position == own && number == 0 && parents.len() > 1 {
                layout.leans_left = lane < own;
                layout.push = parents.len() as isize - 1 - isize::from(layout.leans_left);
                if layout.leans_left {
                    // The merge's own row carries this line as far as the lane next to its goal.
                    layout.lines[if own - lane > 1 { end - (2 * (own - lane) - 3) } else { end - 1 }] = Some(lane);
                    continue;
                }
            } else if layout.push > 0 && layout.lines[end - 2] == Some(lane) {
                layout.push = -1;
                continue;
            }
            layout.lines.extend([Some(lane), None]);
        }
    }
    layout
}

fn is_settled(lines: &Lines) -> bool {
    lines.iter().enumerate().all(|(position, lane)| lane.is_none_or(|lane| lane == position / 2))
}

/// Moves every line that is out of its lane one step left, and one of them along underscores as far as it can go.
fn drift(lines: &Lines, lanes: &[Id], pen: Pen) -> (String, Lines, Lines) {
    let (mut moved, mut runner) = (vec![None; lines.len()], None);
    for (position, lane) in lines.iter().enumerate().filter_map(|(position, lane)| Some((position, (*lane)?))) {
        if position == lane * 2 {
            moved[position] = Some(lane);
        } else if moved[position - 1] != Some(lane) {
            let is_free = moved[position - 1].is_none();
            moved[position.saturating_sub(if is_free { 1 } else { 2 })] = Some(lane);
            if runner.is_none() {
                runner = Some((if is_free { position } else { position - 1 }, lane));
                (lane * 2 + 3..position.saturating_sub(2)).step_by(2).for_each(|step| moved[step] = Some(lane));
            }
        }
    }
    let (drawn, mut row, mut has_run) = (moved.clone(), String::new(), false);
    for (position, slot) in moved.iter_mut().enumerate() {
        let (sign, stays) = match (*slot, runner) {
            (None, _) => (' ', false),
            (Some(lane), _) if position == lane * 2 => ('|', true),
            (Some(lane), Some((start, goal))) if lane == goal && position + 1 != start => {
                ('_', position == lane * 2 + 3)
            }
            (_, runner) => ('/', !(has_run && runner.is_some_and(|(start, _)| position < start))),
        };
        has_run |= sign == '_';
        row += &slot.map_or(sign.into(), |lane| pen(lanes[lane], sign));
        *slot = slot.filter(|_| stays);
    }
    (row, drawn, moved)
}

impl Graph {
    pub fn new(painter: Painter) -> Self {
        Self { painter, ..Self::default() }
    }

    fn choose_colors(&mut self, id: Id, parents: &[Id]) {
        for parent in parents {
            self.begun += usize::from(parents.len() > 1 || !self.lanes.contains(&id));
            self.colors.entry(*parent).or_insert(COLORS[self.begun.saturating_sub(1) % COLORS.len()]);
        }
    }

    fn indent_root(&mut self, rows: &mut Rows, is_awaited: bool, below: Below) {
        let first = usize::from(below != Below::Root);
        let indent = self.root_indent.map_or(first, |last| (last + 1) % ROOT_INDENTS);
        self.root_indent = Some(indent);
        if indent > 0 && is_awaited {
            rows.before.push(" \\ ".into());
        }
        for row in [&mut rows.commit, &mut rows.rest] {
            row.insert_str(0, &"  ".repeat(indent));
        }
    }

    /// `parents` are those that will be shown too.
    pub fn next(&mut self, id: Id, parents: &[Id], sign: char, below: Below) -> Rows {
        self.choose_colors(id, parents);
        let (painter, colors) = (self.painter, std::mem::take(&mut self.colors));
        let pen = |id: Id, sign: char| painter.paint(colors.get(&id).copied().unwrap_or_default(), sign);
        let mut old = self.lanes.clone();
        let own = old.iter().position(|lane| *lane == id).unwrap_or(old.len());
        old.extend((own == old.len()).then_some(id));
        let layout = lay_out(&old, own, parents);
        let line = |lane: usize, sign: char| pen(old[lane], sign) + " ";
        // An octopus needs room for its dashes.
        let dashes = parents.len().saturating_sub(2 + usize::from(layout.leans_left));
        let lanes_of = |draw: &dyn Fn(usize) -> String, count: usize| (0..count).map(draw).collect::<String>();
        let was_pushed = |lane: usize| self.last_merge.is_some_and(|(merge, pushed)| pushed && lane > merge);
        let spacious = |lane| if lane == own { " ".repeat(2 * parents.len().saturating_sub(2)) } else { String::new() };
        let mut rows =
            Rows { gap: lanes_of(&|lane| line(lane, '|') + &spacious(lane), self.lanes.len()), ..Rows::default() };
        for step in (0..2 * dashes).filter(|_| own + 1 < old.len()) {
            let draw = |lane: usize| match lane {
                _ if lane == own => line(lane, '|') + &" ".repeat(step),
                _ if lane > own && (step > 0 || was_pushed(lane)) => line(lane, '\\'),
                _ => line(lane, '|'),
            };
            rows.before.push(lanes_of(&draw, old.len()));
        }
        let keeps_drifting = |lane: usize| {
            self.leaning_left.get(2 * lane + 1) == Some(&Some(lane))
                && layout.lines.get(2 * lane).is_none_or(|it| it.is_none_or(|it| it < lane))
        };
        let draw = |lane: usize| match lane {
            _ if lane == own && dashes > 0 => {
                let dash = |at: usize| {
                    pen(parents[parents.len() - dashes + at / 2], if at + 1 == 2 * dashes { '.' } else { '-' })
                };
                format!("{sign}{} ", lanes_of(&dash, 2 * dashes))
            }
            _ if lane == own => format!("{sign} "),
            _ if lane > own && (layout.push > 1 || (layout.push == 1 && was_pushed(lane))) => line(lane, '\\'),
            _ if !(lane > own && layout.push == 1) && keeps_drifting(lane) => line(lane, '/'),
            _ => line(lane, '|'),
        };
        rows.commit = lanes_of(&draw, old.len());
        if parents.len() > 1 {
            rows.after.push_back(merge_row(&old, own, parents, &layout, &pen));
        }
        self.last_merge = (parents.len() > 1 && is_settled(&layout.lines)).then_some((own, layout.push > 0));
        self.leaning_left.clear();
        let mut lines = layout.lines.clone();
        while !is_settled(&lines) {
            let row;
            (row, self.leaning_left, lines) = drift(&lines, &layout.lanes, &pen);
            rows.after.push_back(row);
        }
        rows.rest = layout.lanes.iter().map(|id| pen(*id, '|') + " ").collect();
        for row in
            [&mut rows.gap, &mut rows.commit, &mut rows.rest].into_iter().chain(&mut rows.before).chain(&mut rows.after)
        {
            *row += &" ".repeat(layout.lines.len().saturating_sub(color::width(row)));
        }
        if layout.lanes.is_empty() && below != Below::Nothing && sign != 'o' {
            self.indent_root(&mut rows, !self.lanes.is_empty(), below);
        } else {
            self.root_indent = None;
        }
        self.colors = colors;
        self.colors.remove(&id);
        self.lanes = layout.lanes;
        rows
    }
}

fn merge_row(old: &[Id], own: usize, parents: &[Id], layout: &Layout, pen: Pen) -> String {
    let (mut row, mut is_running) = (String::new(), false);
    for (lane, id) in old.iter().enumerate() {
        if lane == own {
            let (start, drawn) = if layout.leans_left { ("/|", 2) } else { ("|", 1) };
            row.extend(start.chars().zip(parents).map(|(sign, parent)| pen(*parent, sign)));
            row += &Vec::from_iter(parents[drawn..].iter().map(|parent| pen(*parent, '\\'))).join(" ");
            row += if layout.push > 0 && parents.len() > drawn || layout.push == 0 { " " } else { "" };
        } else if lane > own {
            row += &(pen(*id, if layout.push > 0 { '\\' } else { '|' }) + " ");
        } else if layout.leans_left && lane + 1 == own {
            row += &pen(*id, '|');
        } else {
            row += &pen(*id, '|');
            row += &if is_running { pen(parents[0], '_') } else { " ".into() };
        }
        is_running |= *id == parents[0];
    }
    row
}
