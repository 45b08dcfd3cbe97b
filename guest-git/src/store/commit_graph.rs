//! Git's `commit-graph` files, which give a commit's tree, parents and date without inflating it.

use wardian_gitpack::{Blocks, Limits};

use crate::prelude::*;

const NO_PARENT: u32 = 0x7000_0000;
const ROW: u64 = 36;

/// What a walk through history needs of a commit.
pub struct Outline {
    pub tree: Id,
    pub parents: Vec<Id>,
    pub date: i64,
}

/// One file, and where its tables start.
struct Layer {
    file: Blocks,
    fanout: u64,
    ids: u64,
    rows: u64,
    count: u32,
}

/// Positions count through all the layers, from the first.
#[derive(Default)]
pub struct CommitGraph(Vec<Layer>);

impl Layer {
    fn open(path: &str) -> Option<Self> {
        let mut file = Blocks::new(sys::open(path, sys::Open::Read, 0).ok()?, Limits::default());
        let [b'C', b'G', b'P', b'H', 1, 1, tables, _] = file.array(0)? else { return None };
        let mut find = |name: &[u8; 4]| {
            let entry =
                (0..tables).map(|number| 8 + 12 * u64::from(number)).find(|at| file.array(*at) == Some(*name))?;
            file.array(entry + 4).map(u64::from_be_bytes).filter(|offset| *offset < 1 << 48)
        };
        let (fanout, ids, rows) = (find(b"OIDF")?, find(b"OIDL")?, find(b"CDAT")?);
        Some(Self { count: file.number(fanout + 255 * 4)?, file, fanout, ids, rows })
    }

    /// The tree, and the numbers that follow it.
    fn row(&mut self, id: Id) -> Option<(Id, [u32; 4])> {
        let position = u64::from(self.file.search(self.fanout, self.ids, id)?);
        let at =
            Some(self.rows + position * ROW).filter(|_| self.file.array(self.ids + position * 20) == Some(id.0))?;
        let mut number = |field: u64| self.file.number(at + 20 + 4 * field);
        let numbers = [number(0)?, number(1)?, number(2)?, number(3)?];
        Some((Id(self.file.array(at)?), numbers))
    }
}

impl CommitGraph {
    pub fn open(objects: &str) -> Self {
        let chain = disk::read_text(&format!("{objects}/info/commit-graphs/commit-graph-chain")).unwrap_or_default();
        let layers =
            chain.lines().map_while(|name| Layer::open(&format!("{objects}/info/commit-graphs/graph-{name}.graph")));
        Self(Layer::open(&format!("{objects}/info/commit-graph")).map_or_else(|| layers.collect(), |only| vec![only]))
    }

    fn id_at(&mut self, mut position: u32) -> Option<Id> {
        for layer in &mut self.0 {
            match position.checked_sub(layer.count) {
                Some(rest) => position = rest,
                None => return layer.file.array(layer.ids + u64::from(position) * 20).map(Id),
            }
        }
        None
    }

    /// `None` also for a commit with over two parents, whose second position is out of range.
    pub fn find(&mut self, id: Id) -> Option<Outline> {
        let (tree, [first, second, high, low]) = self.0.iter_mut().find_map(|layer| layer.row(id))?;
        let parents = [first, second]
            .into_iter()
            .filter(|at| *at != NO_PARENT)
            .map(|at| self.id_at(at))
            .collect::<Option<_>>()?;
        Some(Outline { tree, parents, date: i64::from(high & 3) << 32 | i64::from(low) })
    }
}
