//! Compiles a tree into instructions for the backtracker.
use crate::class::{Class, Item};
use crate::tree::{Anchor, Isolation, Node};
use crate::{Error, Flags, Result};
use memchr::memmem::Finder;
use std::rc::Rc;

const MAX_SIZE: usize = 8 << 20;

#[derive(Debug)]
pub enum Instruction {
    Byte(u8),
    Literal(Box<[u8]>),
    Class(Rc<Class>),
    /// A repeat of single characters, which needs one stack entry however long it is.
    Run {
        class: Rc<Class>,
        min: usize,
        max: usize,
        greedy: bool,
    },
    Anchor(Anchor),
    /// Go on at `first`, and at `second` if that fails.
    Split {
        first: usize,
        second: usize,
    },
    Jump(usize),
    Save(usize),
    /// Fail unless the position differs from the one saved in this slot.
    Moved(usize),
    BackReference {
        group: usize,
        ignore_case: bool,
    },
    /// Match the instructions up to `next` on their own. `lengths` bounds how far a look-behind reaches.
    Isolated {
        isolation: Isolation,
        lengths: (usize, usize),
        next: usize,
    },
    /// Run the subroutine with this index, which ends in `Return`.
    Call(usize),
    Return,
    Skip,
    SearchStart,
    HasMatched {
        group: usize,
        negated: bool,
    },
    Match,
}

#[derive(Debug)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    /// Two for each group, the call slot, then one for each loop that could spin in place.
    pub slot_count: usize,
    /// The bytes that a match can begin with, unless it can be empty.
    pub first_bytes: Option<[bool; 256]>,
    /// Text that every match begins with or follows, and how far into it the match starts.
    pub landmark: Option<(Finder<'static>, usize)>,
    pub only_at_start: bool,
    pub bytes: bool,
    /// Each group that is called, and where its copy begins.
    pub subroutines: Vec<(usize, usize)>,
    /// The slot that says which call is running.
    pub call_slot: usize,
    /// A call leaves the groups as they were, so subroutines do not save them.
    saves_groups: bool,
    size: usize,
}

impl Program {
    pub fn new(tree: &Node, group_count: usize, bytes: bool) -> Result<Program> {
        let mut first_bytes = [false; 256];
        let may_be_empty = tree.mark_first_bytes(&mut first_bytes);
        let mut program = Program {
            instructions: Vec::new(),
            slot_count: 2 * group_count + 1,
            subroutines: Vec::new(),
            call_slot: 2 * group_count,
            saves_groups: true,
            first_bytes: (!may_be_empty).then_some(first_bytes),
            landmark: None,
            only_at_start: tree.is_anchored(Anchor::TextStart, <[Node]>::first),
            bytes,
            size: 0,
        };
        program.compile(tree)?;
        program.push(Instruction::Match);
        program.saves_groups = false;
        while let Some(index) = program.subroutines.iter().position(|&(_, start)| start == 0) {
            program.subroutines[index].1 = program.instructions.len();
            program.compile(tree.group(program.subroutines[index].0).unwrap_or(tree))?;
            program.push(Instruction::Return);
        }
        program.landmark = match &program.instructions[..] {
            [Instruction::Literal(text), ..] => Some((Finder::new(text).into_owned(), 0)),
            [
                Instruction::Isolated { isolation: Isolation::Behind { negated: false }, .. },
                Instruction::Literal(text),
                Instruction::Match,
                ..,
            ] => Some((Finder::new(text).into_owned(), text.len())),
            _ => None,
        };
        Ok(program)
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }

    /// Leaves room for an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.push(Instruction::Match)
    }

    /// Fills in a choice between the instructions after `at` and those that are compiled next.
    fn patch_split(&mut self, at: usize, greedy: bool) {
        let (enter, skip) = (at + 1, self.instructions.len());
        let (first, second) = if greedy { (enter, skip) } else { (skip, enter) };
        self.instructions[at] = Instruction::Split { first, second };
    }

    fn compile(&mut self, node: &Node) -> Result<()> {
        self.size += 8 + if let Node::Literal(bytes) = node { bytes.len() / 4 } else { 0 };
        if self.size > MAX_SIZE {
            return Err(Error::TOO_BIG);
        }
        let last = match node {
            Node::Literal(bytes) => match bytes[..] {
                [] => return Ok(()),
                [byte] => Instruction::Byte(byte),
                _ => Instruction::Literal(bytes[..].into()),
            },
            Node::Class(class) => Instruction::Class(class.clone()),
            Node::Anchor(anchor) => Instruction::Anchor(*anchor),
            Node::ResetStart => Instruction::Save(0),
            &Node::BackReference { group, ignore_case } => Instruction::BackReference { group, ignore_case },
            Node::Skip => Instruction::Skip,
            Node::SearchStart => Instruction::SearchStart,
            &Node::HasMatched { group, negated } => Instruction::HasMatched { group, negated },
            Node::Call(group) => {
                Instruction::Call(self.subroutines.iter().position(|(known, _)| known == group).unwrap_or_else(|| {
                    self.subroutines.push((*group, 0));
                    self.subroutines.len() - 1
                }))
            }
            Node::Group(_, inner) if !self.saves_groups => return self.compile(inner),
            Node::Group(index, inner) => {
                self.push(Instruction::Save(2 * index));
                self.compile(inner)?;
                Instruction::Save(2 * index + 1)
            }
            Node::Isolated(isolation, inner) => {
                let at = self.reserve();
                self.compile(inner)?;
                let next = self.instructions.len() + 1;
                self.instructions[at] =
                    Instruction::Isolated { isolation: *isolation, lengths: inner.length_bounds(), next };
                Instruction::Match
            }
            Node::Sequence(nodes) => return nodes.iter().try_for_each(|node| self.compile(node)),
            Node::Choice(nodes) => return self.choice(nodes),
            Node::Repeat { node, min, max, greedy } => match single_character(node) {
                Some(class) => {
                    let max = max.map_or(usize::MAX, |max| max as usize);
                    Instruction::Run { class, min: *min as usize, max, greedy: *greedy }
                }
                None => return self.repeat(node, *min, *max, *greedy),
            },
        };
        self.push(last);
        Ok(())
    }

    fn choice(&mut self, nodes: &[Node]) -> Result<()> {
        let Some((last, others)) = nodes.split_last() else {
            self.push(Instruction::Class(Rc::new(Class::new(Vec::new(), false, &Flags::default()))));
            return Ok(());
        };
        let mut exits = Vec::new();
        for node in others {
            let split = self.reserve();
            self.compile(node)?;
            exits.push(self.reserve());
            self.patch_split(split, true);
        }
        self.compile(last)?;
        for exit in exits {
            self.instructions[exit] = Instruction::Jump(self.instructions.len());
        }
        Ok(())
    }

    fn repeat(&mut self, node: &Node, min: u32, max: Option<u32>, greedy: bool) -> Result<()> {
        (0..min).try_for_each(|_| self.compile(node))?;
        // A loop refuses empty rounds, but the first round may be empty, and sets its groups.
        let may_be_empty = node.length_bounds().0 == 0;
        let optional_rounds = max.map_or(u32::from(may_be_empty && min == 0), |max| max - min);
        let mut splits = Vec::new();
        for _ in 0..optional_rounds {
            splits.push(self.reserve());
            self.compile(node)?;
        }
        if max.is_none() {
            let (split, slot) = (self.reserve(), self.slot_count);
            if may_be_empty {
                self.slot_count += 1;
                self.push(Instruction::Save(slot));
            }
            self.compile(node)?;
            if may_be_empty {
                self.push(Instruction::Moved(slot));
            }
            self.push(Instruction::Jump(split));
            splits.push(split);
        }
        splits.into_iter().for_each(|split| self.patch_split(split, greedy));
        Ok(())
    }
}

fn single_character(node: &Node) -> Option<Rc<Class>> {
    match node {
        Node::Class(class) => Some(class.clone()),
        Node::Literal(bytes) if bytes.len() == 1 && bytes[0].is_ascii() => {
            let only = char::from(bytes[0]);
            Some(Rc::new(Class::new(vec![Item::Range(only, only)], false, &Flags::default())))
        }
        _ => None,
    }
}
