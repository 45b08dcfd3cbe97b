//! The file system against a naive model, and its portable form.

mod model;

use std::rc::Rc;

use fuzz_harness::Tape;
use guest_vfs::{HOME, Handle, Location, OpenFlags, Vfs};
use model::{Body, MAX_BYTES, MAX_NAMES, Model};
use wardian_protocol::Event;

use crate::sandbox::Sandbox;

/// Around the edges of the blocks that files are kept in.
const SIZES: [usize; 8] = [0, 1, 5, 65_535, 65_536, 65_537, 131_072, MAX_BYTES];

fn at(path: &str) -> Location<'_> {
    Location { cwd: HOME, path: path.as_bytes() }
}

/// Each letter is a name, and `^` is `..`.
fn path(word: &[u8]) -> String {
    let name = |letter: &u8| match letter {
        b'.' => ".",
        b'^' => "..",
        _ => ["c", "a", "b"][usize::from(letter & 31) % 3],
    };
    match word {
        [] => ".".into(),
        [rest @ .., b'/'] => path(rest).trim_end_matches('/').to_owned() + "/",
        _ => Vec::from_iter(word.iter().map(name)).join("/"),
    }
}

fn limited() -> Vfs {
    let vfs = Vfs::new().unwrap();
    vfs.set_quota(MAX_BYTES as u64, MAX_NAMES as u64);
    vfs
}

/// Calls are parted by `;`. Each is a letter and up to two words.
pub fn agrees_with_model(input: &[u8]) {
    let (vfs, mut model, mut file) = (limited(), Model::new(), None);
    for call in input.split(|&byte| byte == b';').take(40) {
        let mut words = call.split(|&byte| byte == b' ').map(|word| &word[..word.len().min(6)]);
        let words = [(); 3].map(|()| words.next().unwrap_or_default());
        let (got, expected) = perform(words, &vfs, &mut file, &mut model);
        assert_eq!(got, expected.is_some(), "whether `{}` succeeds", call.escape_ascii());
        assert_eq!((vfs.usage().bytes, vfs.usage().files), (model.bytes() as u64, model.names() as u64));
    }
    let copy = limited();
    let mut import = copy.import();
    vfs.export(false).for_each(|record| import.add(record).unwrap());
    compare_trees(&vfs, &model);
    compare_trees(&copy, &model);
}

/// Gives whether the file system succeeded, and whether the model did.
fn perform(words: [&[u8]; 3], vfs: &Vfs, file: &mut Option<Handle>, model: &mut Model) -> (bool, Option<()>) {
    let (first, second) = (&path(words[1]), &path(words[2]));
    let [offset, length] = [words[1], words[2]].map(|word| Tape(word).pick(&SIZES));
    match (Tape(words[0]).byte(), &*file) {
        (b'd', _) => (vfs.mkdir(at(first), 0o755).is_ok(), model.mkdir(first)),
        (b's', _) => (vfs.symlink(first.as_bytes(), at(second)).is_ok(), model.symlink(first, second)),
        (b'h', _) => (vfs.hard_link(at(first), at(second)).is_ok(), model.hard_link(first, second)),
        (b'u', _) => (vfs.unlink(at(first)).is_ok(), model.unlink(first)),
        (b'x', _) => (vfs.rmdir(at(first)).is_ok(), model.rmdir(first)),
        (b'm', _) => (vfs.rename(at(first), at(second)).is_ok(), model.rename(first, second)),
        (b'p', _) => {
            let mode = u32::from(Tape(words[2]).byte() & 7) << 6;
            (vfs.chmod(at(first), mode).is_ok(), model.chmod(first, mode))
        }
        (b'o', _) => {
            let [creates, is_exclusive, truncates] = [b'c', b'e', b't'].map(|letter| words[2].contains(&letter));
            let mut flags = OpenFlags::READ | OpenFlags::WRITE;
            flags.set(OpenFlags::CREATE, creates);
            flags.set(OpenFlags::EXCLUSIVE, is_exclusive);
            flags.set(OpenFlags::TRUNCATE, truncates);
            let opened = vfs.open(at(first), flags, 0o644).map(|handle| *file = Some(handle));
            (opened.is_ok(), model.open(first, creates, is_exclusive, truncates))
        }
        (b'w', Some(file)) => {
            let bytes = vec![words[0][words[0].len() - 1]; length];
            (file.write_at(offset as u64, &bytes).is_ok(), model.write_at(offset, &bytes))
        }
        (b't', Some(file)) => (file.set_len(offset as u64).is_ok(), model.set_len(offset)),
        (b'r', Some(file)) => {
            let (mut got, content) = (Vec::new(), model.content().unwrap());
            let expected = &content[offset.min(content.len())..(offset + length).min(content.len())];
            (file.read_at(offset as u64, length, &mut got).is_ok() && got == expected, Some(()))
        }
        _ => {
            let (got, expected) = (vfs.canonicalize(at(first)).ok(), model.canonicalize(first));
            let is_same = |(got, expected): (&[u8], &str)| got.strip_suffix(b"/").unwrap_or(got) == expected.as_bytes();
            assert!(got.as_deref().zip(expected.as_deref()).is_none_or(is_same), "{first} is not {got:?}");
            (got.is_some(), expected.map(drop))
        }
    }
}

/// Opens up modes as it goes down.
fn compare_trees(vfs: &Vfs, model: &Model) {
    let mut unlocked = Vec::new();
    for (path, node) in model.paths.iter().skip(1) {
        let (metadata, inode) = (vfs.stat(at(path), false).unwrap(), node.borrow());
        assert!(metadata.mode == inode.mode || unlocked.contains(&metadata.inode), "the mode of {path}");
        if !metadata.is_symlink() {
            vfs.chmod(at(path), 0o700).unwrap();
            unlocked.push(metadata.inode);
        }
        let mut links = model.paths.values().filter(|other| Rc::ptr_eq(other, node)).count();
        match &inode.body {
            Body::File(expected) => {
                let mut got = Vec::new();
                vfs.open(at(path), OpenFlags::READ, 0).unwrap().read_at(0, usize::MAX, &mut got).unwrap();
                assert!(got == *expected, "the content of {path}");
            }
            Body::Symlink(target) => assert_eq!(vfs.read_link(at(path)).unwrap(), target.as_bytes()),
            Body::Directory => {
                let entries = vfs.read_dir(at(path)).unwrap();
                let got = entries.iter().map(|entry| format!("{path}/{}", entry.name.escape_ascii()));
                assert!(got.eq(model.children(path).cloned()), "the names in {path}");
                links += 1 + entries.iter().filter(|entry| entry.metadata.is_dir()).count();
            }
        }
        assert_eq!(metadata.links as usize, links, "the links of {path}");
    }
}

/// The fields are the records of a portable form. Whatever loads must be fit to use, and to save.
pub fn import(input: &[u8]) {
    let framed = |record: &[u8]| [&(record.len() as u32).to_le_bytes(), record].concat();
    let mut sandbox = Sandbox::new();
    let loaded = sandbox.command(Event::Import, &Vec::from_iter(input.split(|&byte| byte == b'\t').flat_map(framed)));
    if loaded.did_not_fail() {
        sandbox.run(b"ls -lR /workspace /tmp; stat *; cat *; tar -cf /dev/null .; mv * /tmp; rm -rf /tmp/*", &[]);
        assert!(sandbox.command(Event::Export, b"").did_not_fail());
    }
}
