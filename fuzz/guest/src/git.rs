//! Git's readers of binary files.

use std::io::Cursor;

use guest_git::{Index, Limits, Pack};

/// An index that can be read says the same once it has been written and read again.
pub fn index(input: &[u8]) {
    if let Some(index) = Index::parse(input) {
        let again = Index::parse(&index.to_bytes()).expect("what was written cannot be read");
        assert!(again.entries == index.entries && again.conflicts == index.conflicts, "writing has changed the index");
    }
}

/// The input is a pack's index, and then the pack. An object reads the same from the cache as from the file.
pub fn pack(input: &[u8]) {
    let (index, data) = input.split_at(input.windows(4).position(|start| start == b"PACK").unwrap_or(input.len()));
    let open = || Pack::new(Cursor::new(index.to_vec()), Cursor::new(data.to_vec()), Limits::default());
    let Some(mut pack) = open() else { return };
    if let Some(entries) = pack.entries() {
        for (kind, (offset, _)) in pack.kinds(&entries).unwrap_or_default().into_iter().zip(entries).take(64) {
            assert!(pack.read(offset).is_none_or(|object| object.kind == kind), "an object has two kinds");
        }
    }
    for position in 0..pack.count.min(64) {
        if let Some(offset) = pack.id_at(position).and_then(|id| pack.offset_of(id)) {
            let read = |pack: &mut Pack| pack.read(offset).map(|object| object.data);
            assert_eq!(read(&mut pack), read(&mut open().unwrap()));
        }
    }
}
