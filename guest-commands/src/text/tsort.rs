//! `tsort`.

use guest_toolkit::prelude::*;

use crate::common::operands;
use std::collections::{BTreeMap, VecDeque};

/// Read pairs of words from FILE, and print all words so that the first of each pair comes before the second.
#[derive(Args)]
#[command(synopsis = "[FILE]")]
pub struct Tsort {
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

#[derive(Default)]
struct Node<'t> {
    earlier: Vec<&'t [u8]>,
    later: Vec<&'t [u8]>,
    waiting_for: usize,
}

type Graph<'t> = BTreeMap<&'t [u8], Node<'t>>;

impl Command for Tsort {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 1)?;
        let (name, text) = (&self.files[0], operands::open(cx, &self.files[0])?.read_to_end().await?);
        let words: Vec<_> = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        let (pairs, []) = words.as_chunks() else { fail!("{name}: input contains an odd number of tokens") };
        let mut graph = Graph::new();
        for &[first, second] in pairs {
            graph.entry(first).or_default().later.extend((first != second).then_some(second));
            let node = graph.entry(second).or_default();
            node.earlier.extend((first != second).then_some(first));
            node.waiting_for = node.earlier.len();
        }
        let mut ready: VecDeque<_> =
            graph.iter().filter(|(_, node)| node.waiting_for == 0).map(|(&word, _)| word).collect();
        while !graph.is_empty() {
            let Some(word) = ready.pop_front() else {
                cx.report(format_args!("{name}: input contains a loop:"));
                let members = find_loop(&graph);
                members.iter().for_each(|word| cx.warn(word.as_bstr()));
                ready.extend(members.first());
                cx.tick(graph.len() as u32).await;
                continue;
            };
            let Some(node) = graph.remove(word) else { continue };
            cx.stdout.write_all(&[word, b"\n"].concat()).await?;
            for later in node.later.into_iter().rev() {
                if let Some(node) = graph.get_mut(later) {
                    node.waiting_for -= 1;
                    ready.extend((node.waiting_for == 0).then_some(later));
                }
            }
        }
        Ok(())
    }
}

/// Every word that is left waits for another, so going backwards must come round.
fn find_loop<'t>(graph: &Graph<'t>) -> Vec<&'t [u8]> {
    let before = |word: &&[u8]| graph.get(word)?.earlier.iter().copied().find(|earlier| graph.contains_key(earlier));
    let mut seen = std::collections::BTreeSet::new();
    let start = std::iter::successors(graph.keys().next().copied(), before).find(|word| !seen.insert(*word));
    let mut members: Vec<_> =
        std::iter::successors(start, |word| before(word).filter(|&earlier| Some(earlier) != start)).collect();
    members.get_mut(1..).unwrap_or_default().reverse();
    members
}
