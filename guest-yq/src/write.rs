//! Writes values as YAML, in the style and with the comments of the nodes that they came from.
use std::rc::Rc;

use guest_jq::{Text, Value};
use hashbrown::HashMap;

use super::read::{Node, Style, resolve};

const MAX_DEPTH: usize = 1000;

/// Finds the node that a collection was read from, as long as the collection is unchanged.
#[derive(Default)]
pub struct Origins<'d> {
    unchanged: HashMap<usize, &'d Node>,
    /// For each member, a mapping that has it, and how many do. Filled only if values may be edited.
    holders: HashMap<Member, (&'d Node, usize)>,
}

/// A key, and its value's address or text.
type Member = (String, Result<usize, String>);

fn members(value: &Value) -> impl Iterator<Item = Member> {
    let entries = if let Value::Object(object) = value { object.entries() } else { &[] };
    entries.iter().map(|(key, value)| (key.to_string(), address(value).ok_or_else(|| value.to_json())))
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(Rc::as_ptr(items).addr()),
        Value::Object(object) => Some(Rc::as_ptr(object).addr()),
        _ => None,
    }
}

impl<'d> Origins<'d> {
    pub fn add(&mut self, node: &'d Node, may_be_edited: bool) {
        if let Some(address) = address(&node.value) {
            self.unchanged.entry(address).or_insert(node);
        }
        if may_be_edited {
            members(&node.value).for_each(|member| self.holders.entry(member).or_insert((node, 0)).1 += 1);
        }
        node.children.iter().for_each(|child| self.add(child, may_be_edited));
    }

    /// The mapping that an edited one most likely was: the one that has its rarest member.
    pub fn before_edit(&self, value: &Value) -> Option<&'d Node> {
        let holders = (!self.holders.is_empty()).then(|| members(value).filter_map(|member| self.holders.get(&member)));
        holders?.min_by_key(|(_, count)| *count).map(|(node, _)| *node)
    }

    pub fn of(&self, value: &Value) -> Option<&'d Node> {
        self.unchanged.get(&address(value)?).copied()
    }
}

pub struct Emitter<'d> {
    pub origins: &'d Origins<'d>,
    pub indent: usize,
    /// Disregard flow style and needless quotes.
    pub is_pretty: bool,
    pub expands_aliases: bool,
    pub has_comments: bool,
    pub anchors: Vec<&'d str>,
    pub out: String,
}

/// One entry of a collection: its key if it has one, its value, and the node that stood there.
type Entry<'v, 'd> = (Option<Text>, &'v Value, Option<&'d Node>);

fn is_plain_safe(text: &str, in_flow: bool) -> bool {
    let starts_badly = text.starts_with(|it| "!&*#,[]{}|>'\"%@` ".contains(it))
        || ["- ", "? ", "---", "..."].iter().any(|it| text.starts_with(it));
    let is_broken =
        text.contains(": ") || text.contains(" #") || text.ends_with([':', ' ']) || matches!(text, "-" | "?");
    !(starts_badly || is_broken || (in_flow && text.contains([',', '[', ']', '{', '}', ':', '?'])))
}

fn reads_as_something_else(text: &str) -> bool {
    let is_date = matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, b'0'..=b'9', rest @ ..] if matches!(rest, [] | [b'T' | b' ', ..]));
    is_date
        || resolve(text).as_str().is_none()
        || (text.parse::<f64>().is_ok() && text.contains(|it: char| it.is_ascii_digit()))
}

impl<'d> Emitter<'d> {
    pub fn document(&mut self, value: &Value, node: Option<&'d Node>) -> Result<(), String> {
        let start = self.out.len();
        self.block(value, node, 0, true, 0)?;
        if self.out[start..].starts_with(' ') {
            self.out.remove(start);
        }
        Ok(())
    }

    fn scalar(&self, value: &Value, node: Option<&Node>, in_flow: bool) -> String {
        let style = node.map(|node| &node.style);
        let text = match (value, node) {
            (_, Some(Node { style: Style::Plain(text), value: old, .. }))
                if old == value && !text.contains('\n') && !(in_flow && text.is_empty()) =>
            {
                return text.clone();
            }
            (Value::String(text), _) => text,
            _ => return value.to_json(),
        };
        let is_old_boolean = ["y", "n", "yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word));
        let style = style.filter(|_| !self.is_pretty || is_old_boolean);
        match style {
            _ if text.contains(char::is_control) => value.to_json(),
            Some(Style::DoubleQuoted) => value.to_json(),
            _ if style != Some(&Style::SingleQuoted) && reads_as_something_else(text) => value.to_json(),
            _ if style != Some(&Style::SingleQuoted) && is_plain_safe(text, in_flow) => text.to_string(),
            _ => format!("'{}'", text.replace('\'', "''")),
        }
    }

    fn is_live_alias(&self, node: &Node) -> bool {
        match &node.style {
            Style::Alias(name) => self.anchors.contains(&name.as_str()),
            _ => node.value.as_array().is_some() && node.children.iter().all(|child| self.is_live_alias(child)),
        }
    }

    fn entries<'v>(&self, value: &'v Value, node: Option<&'d Node>) -> Vec<Entry<'v, 'd>>
    where
        'd: 'v,
    {
        let old = node.map_or(&[][..], |node| &node.children);
        let Value::Object(object) = value else {
            let items = value.as_array().unwrap_or_default();
            let origin = |(position, item): (usize, &'v Value)| {
                let in_place = old.get(position).filter(|_| items.len() >= old.len());
                let unchanged = old.iter().skip(position.saturating_sub(8)).take(64).find(|node| node.value == *item);
                (
                    None,
                    item,
                    in_place.filter(|node| node.value == *item).or(unchanged).or(self.origins.of(item)).or(in_place),
                )
            };
            return items.iter().enumerate().map(origin).collect();
        };
        let by_name: HashMap<String, &Node> =
            old.iter().filter_map(|node| Some((node.name()?.to_string(), node))).collect();
        let is_intact = |merge: &&&Node| {
            self.is_live_alias(merge)
                && merge.merged_members().is_some_and(|mut it| it.all(|(key, _)| object.get(key).is_some()))
        };
        let merge = by_name.get("<<").filter(is_intact).copied();
        let is_inherited = |key: &str, value: &Value| {
            !by_name.contains_key(key)
                && merge.and_then(|it| it.merged_members()?.find(|it| *it.0 == *key)).is_some_and(|it| it.1 == *value)
        };
        let own = object.entries().iter().filter(|(key, value)| !is_inherited(key, value));
        let mut entries: Vec<Entry> =
            own.map(|(key, value)| (Some(key.clone()), value, by_name.get(&**key).copied())).collect();
        if let Some(merge) = merge {
            let position = old.iter().position(|node| std::ptr::eq(node, merge)).unwrap_or(0);
            entries.insert(position.min(entries.len()), (Some("<<".into()), &merge.value, Some(merge)));
        }
        entries
    }

    /// Writes an alias, or else any anchor and tag. Returns the node to take the style from, unless that is all.
    fn properties(&mut self, value: &Value, node: Option<&'d Node>) -> Option<Option<&'d Node>> {
        match node {
            Some(alias @ Node { style: Style::Alias(name), .. })
                if self.is_live_alias(alias) && alias.value == *value =>
            {
                self.out += &format!(" *{name}");
                return None;
            }
            Some(Node { anchor, tag, .. }) => {
                let anchor = anchor.as_deref().filter(|_| !self.expands_aliases);
                self.anchors.extend(anchor);
                self.out.extend(
                    anchor.map(|name| format!(" &{name}")).into_iter().chain(tag.iter().map(|tag| format!(" {tag}"))),
                );
            }
            None => {}
        }
        let is_alike = |node: &&Node| {
            !matches!(node.style, Style::Alias(_))
                && (node.value.type_name() == value.type_name() || !value.is_container())
        };
        Some(self.origins.of(value).or(node.filter(is_alike)))
    }

    fn key(&mut self, key: Text, node: Option<&Node>, in_flow: bool) {
        let original = node.and_then(|node| node.key.as_deref());
        let text = match original.map(|it| &it.style) {
            Some(Style::Plain(text)) if text == "<<" => "!!merge <<".into(),
            Some(Style::Plain(text)) => text.clone(),
            _ => self.scalar(&key.into(), original, in_flow),
        };
        self.out += &(text + ":");
    }

    /// Like `block`, this starts with a space. Only a comment breaks the line, and the next starts at `column`.
    fn flow(&mut self, value: &Value, node: Option<&'d Node>, column: usize, depth: usize) -> Result<(), String> {
        if !value.is_container() {
            self.out += &format!(" {}", self.scalar(value, node, true));
            return Ok(());
        }
        let (opener, closer) = if value.as_array().is_some() { (" [", ']') } else { (" {", '}') };
        self.out += opener;
        let (entries, foot) = (self.entries(value, node), self.comments(node, |node| &node.foot));
        let (count, mut is_in_comment) = (entries.len(), false);
        for (position, (key, child, origin)) in entries.into_iter().enumerate() {
            is_in_comment |= self.comment_lines(self.comments(origin, |node| &node.head), column);
            if is_in_comment {
                self.break_line(column - 1);
            }
            let start = self.out.len();
            if let Some(key) = key {
                self.out.push(' ');
                self.key(key, origin, true);
            }
            if let Some(style) = self.properties(child, origin) {
                self.flow(child, style, column + self.indent, deeper(depth)?)?;
            }
            if position == 0 && !is_in_comment {
                self.out.remove(start);
            }
            let remark = self.comments(origin, |node| node.remark.as_slice());
            is_in_comment = !remark.is_empty();
            self.out.extend((position + 1 < count || is_in_comment || !foot.is_empty()).then_some(','));
            self.out.extend(remark.iter().map(|remark| format!(" {remark}")));
        }
        if self.comment_lines(foot, column) || is_in_comment {
            self.break_line(column.saturating_sub(self.indent));
        }
        self.out.push(closer);
        Ok(())
    }

    fn comments(&self, node: Option<&'d Node>, which: fn(&Node) -> &[String]) -> &'d [String] {
        node.filter(|_| self.has_comments).map_or(&[], which)
    }

    /// Starts a line for each comment, and says whether there was any.
    fn comment_lines(&mut self, comments: &[String], column: usize) -> bool {
        for comment in comments {
            self.break_line(column);
            self.out += comment;
        }
        !comments.is_empty()
    }

    fn break_line(&mut self, column: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', column));
    }

    /// Writes a value after its `key:` or `-`. Its lines start at `column`; if it `may_share`, the first is this one.
    fn block(
        &mut self,
        value: &Value,
        place: Option<&'d Node>,
        column: usize,
        may_share: bool,
        depth: usize,
    ) -> Result<(), String> {
        let (start, remark) = (
            self.out.len(),
            place
                .and_then(|node| node.remark.as_ref().filter(|_| self.has_comments))
                .map_or(String::new(), |it| format!(" {it}")),
        );
        let Some(node) = self.properties(value, place) else {
            self.out += &(remark + "\n");
            return Ok(());
        };
        let style = node.map(|node| &node.style);
        let is_flow =
            node.is_some_and(|node| node.style == Style::Flow && !node.children.is_empty()) && !self.is_pretty;
        match value {
            Value::String(text) if self.suits_block(text, style) => {
                self.block_scalar(text, style == Some(&Style::Folded), &remark, column.max(self.indent));
                return Ok(());
            }
            _ if !value.is_container() => self.out += format!(" {}", self.scalar(value, node, false)).trim_end(),
            _ if is_flow || value.child(0).is_none() => {
                self.flow(value, node, column.max(self.indent).max(1), depth)?
            }
            _ => {
                let shares = may_share && self.out.len() == start && remark.is_empty();
                self.out += &if shares { " ".into() } else { remark + "\n" };
                self.block_entries(self.entries(value, node), column, shares, depth)?;
                let foot = self.comments(node, |node| &node.foot);
                self.out.extend(foot.iter().map(|comment| format!("{:column$}{comment}\n", "")));
                return Ok(());
            }
        }
        self.out += &(remark + "\n");
        Ok(())
    }

    fn block_entries(
        &mut self,
        entries: Vec<Entry<'_, 'd>>,
        column: usize,
        mut is_indented: bool,
        depth: usize,
    ) -> Result<(), String> {
        let mut start_line = |out: &mut String| {
            out.extend(std::iter::repeat_n(' ', if std::mem::take(&mut is_indented) { 0 } else { column }))
        };
        for (key, child, origin) in entries {
            for comment in origin.filter(|_| self.has_comments).iter().flat_map(|node| &node.head) {
                start_line(&mut self.out);
                self.out += &format!("{comment}\n");
            }
            start_line(&mut self.out);
            let (inner, is_item) =
                (if key.is_some() { (column + 1).next_multiple_of(self.indent) } else { column + 2 }, key.is_none());
            match key {
                Some(key) => self.key(key, origin, false),
                None => self.out.push('-'),
            }
            self.block(child, origin, inner, is_item, deeper(depth)?)?;
        }
        Ok(())
    }

    fn suits_block(&self, text: &str, style: Option<&Style>) -> bool {
        let is_wanted = matches!(style, Some(Style::Literal | Style::Folded))
            || (text.contains('\n') && (self.is_pretty || style != Some(&Style::DoubleQuoted)));
        let is_unusual = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
        is_wanted && !text.is_empty() && !text.starts_with([' ', '\n']) && !text.contains(is_unusual)
    }

    fn block_scalar(&mut self, text: &str, may_fold: bool, remark: &str, column: usize) {
        let body = text.trim_end_matches('\n');
        let chomping = ["-", "", "+"][(text.len() - body.len()).min(2)];
        self.out += &format!(" {}{chomping}{remark}\n", if may_fold && !body.contains('\n') { '>' } else { '|' });
        for line in text.split_terminator('\n') {
            self.out += &format!("{}{line}\n", " ".repeat(if line.is_empty() { 0 } else { column }));
        }
    }
}

fn deeper(depth: usize) -> Result<usize, String> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err("the value is nested too deeply to write as YAML".into()) }
}
