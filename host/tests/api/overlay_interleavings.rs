//! The user and the sandbox add lines to the same files, in any order with reviews and restarts, and no line is lost.
#![cfg(all(unix, feature = "store"))]

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wardian::{Error, Session, Store};

use crate::overlays::{on, overlay};
use crate::support::*;

const FILES: [&str; 3] = ["a", "d/b", "new"];

/// Each has a file, and some a place in it.
#[derive(Debug, Clone)]
enum Move {
    UserInserts(usize, usize),
    UserTouches(usize),
    /// Into a variable.
    Read(usize),
    /// From that variable, however old it is.
    WriteBack(usize, usize),
    Append(usize),
    Touch(usize),
    Diff,
    Apply(Option<usize>),
    Discard(Option<usize>),
    Restart,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let (file, place) = (|| 0..FILES.len(), || 0..100_usize);
    let one = prop_oneof![
        4 => (file(), place()).prop_map(|(file, place)| Move::UserInserts(file, place)),
        1 => file().prop_map(Move::UserTouches),
        2 => file().prop_map(Move::Read),
        5 => (file(), place()).prop_map(|(file, place)| Move::WriteBack(file, place)),
        1 => file().prop_map(Move::Append),
        1 => file().prop_map(Move::Touch),
        1 => Just(Move::Diff),
        3 => proptest::option::of(file()).prop_map(Move::Apply),
        1 => proptest::option::of(file()).prop_map(Move::Discard),
        2 => Just(Move::Restart),
    ];
    proptest::collection::vec(one, 10..40)
}

#[derive(Default)]
struct Model {
    /// The lines that each of the host's files must have.
    on_host: [BTreeSet<String>; 3],
    /// The sandbox's lines that are neither applied nor discarded.
    pending: [BTreeSet<String>; 3],
    /// Whether the user has added a line since the sandbox last had the host's version.
    is_stale: [bool; 3],
    /// Whether the sandbox may have a copy that it has not changed, and so not get the host's version.
    is_copied: [bool; 3],
    has_variable: [bool; 3],
}

impl Model {
    fn has_copy(&self, file: usize) -> bool {
        self.is_copied[file] || !self.pending[file].is_empty()
    }
}

#[derive(Default)]
struct Tally {
    merges: u32,
    conflicts: u32,
}

fn lines(text: &str) -> BTreeSet<String> {
    text.lines().map(String::from).collect()
}

fn play(moves: Vec<Move>, tally: &mut Tally) {
    let start: String = (0..12).map(|n| format!("start{n}\n")).collect();
    let (root, elsewhere) = (tree(&[(FILES[0], &start), (FILES[1], &start)]), tree(&[]));
    let store = Store::open(elsewhere.path().join("store.db")).unwrap();
    let on_host = |file: usize| std::fs::read_to_string(root.path().join(FILES[file])).unwrap_or_default();
    let mut session: Session = store.session("s", &on(&root)).unwrap();
    let mut model = Model { on_host: [0, 1, 2].map(|file| lines(&on_host(file))), ..Model::default() };
    for (number, next) in moves.into_iter().enumerate() {
        let read = |file: usize| format!("v{file}=(); [ ! -e {0} ] || mapfile -t v{file} < {0}", FILES[file]);
        let chosen = |only: Option<usize>| Vec::from_iter((0..3).filter(|file| only.is_none_or(|it| it == *file)));
        match next {
            Move::UserInserts(file, place) => {
                let mut text: Vec<_> = on_host(file).lines().map(|line| format!("{line}\n")).collect();
                text.insert(place % (text.len() + 1), format!("user{number}\n"));
                std::fs::write(root.path().join(FILES[file]), text.concat()).unwrap();
                model.on_host[file].insert(format!("user{number}"));
                model.is_stale[file] = true;
            }
            Move::UserTouches(file) => drop(host(&root, &format!("touch -c {}", FILES[file]))),
            Move::Read(file) => {
                stdout(session.sandbox(), read(file));
                model.has_variable[file] = true;
                model.is_stale[file] &= model.has_copy(file);
            }
            Move::WriteBack(file, place) => {
                let first = if model.has_variable[file] { ":".into() } else { read(file) };
                let (all, name) = (format!("v{file}[@]"), FILES[file]);
                let insert = format!(
                    r#"n=$(({place} % (${{#{all}}} + 1))); v{file}=("${{{all}:0:n}}" agent{number} "${{{all}:n}}")"#
                );
                stdout(session.sandbox(), format!(r#"{first}; {insert}; printf '%s\n' "${{{all}}}" > {name}"#));
                model.is_stale[file] &= model.has_variable[file] || model.has_copy(file);
                model.has_variable[file] = true;
                model.pending[file].insert(format!("agent{number}"));
            }
            Move::Append(file) => {
                stdout(session.sandbox(), format!("echo agent{number} >> {}", FILES[file]));
                model.has_variable[file] = false;
                model.is_stale[file] &= model.has_copy(file);
                model.pending[file].insert(format!("agent{number}"));
            }
            Move::Touch(file) => {
                stdout(session.sandbox(), format!("touch -c {}", FILES[file]));
                model.is_copied[file] = true;
            }
            Move::Diff => {
                let patch = String::from_utf8(overlay(session.sandbox()).diff().unwrap()).unwrap();
                let marked = |mark| patch.lines().filter(move |line| line.starts_with(mark) && !line.contains(' '));
                let added: BTreeSet<_> = marked('+').map(|line| line[1..].to_owned()).collect();
                assert_eq!(
                    (added, marked('-').count()),
                    (model.pending.iter().flatten().cloned().collect(), 0),
                    "{patch}"
                );
            }
            Move::Apply(only) => {
                let (before, files) = ([0, 1, 2].map(on_host), chosen(only));
                match only.iter().fold(overlay(session.sandbox()), |all, it| all.only([FILES[*it]])).apply() {
                    Ok(_) => files.into_iter().for_each(|file| {
                        tally.merges += u32::from(model.is_stale[file] && !model.pending[file].is_empty());
                        model.on_host[file].append(&mut model.pending[file]);
                    }),
                    Err(Error::Conflict(found)) => {
                        let is_stale = |path| (0..3).any(|file| model.is_stale[file] && path == FILES[file]);
                        assert!(found.iter().all(|(path, _)| is_stale(path.to_str().unwrap())), "{found:?}");
                        assert_eq!([0, 1, 2].map(on_host), before);
                        tally.conflicts += 1;
                    }
                    Err(other) => panic!("{other}"),
                }
            }
            Move::Discard(only) => {
                only.iter().fold(overlay(session.sandbox()), |all, it| all.only([FILES[*it]])).discard().unwrap();
                for file in chosen(only) {
                    model.has_variable[file] &= std::mem::take(&mut model.pending[file]).is_empty();
                }
            }
            Move::Restart => {
                session.save().unwrap();
                drop(session);
                session = store.session("s", &on(&root)).unwrap();
            }
        }
        for (file, name) in FILES.iter().enumerate() {
            assert_eq!(
                (lines(&on_host(file)), on_host(file).lines().count()),
                (model.on_host[file].clone(), model.on_host[file].len())
            );
            // Only a changed file is read, since any other read would bring its base up to date.
            if !model.pending[file].is_empty() {
                let inside = String::from_utf8(session.sandbox().read_file(name).unwrap()).unwrap();
                assert!(lines(&inside).is_superset(&model.pending[file]), "{inside}");
            }
        }
    }
}

#[test]
fn no_line_of_the_users_or_the_sandboxs_is_ever_lost() {
    let config = Config { cases: 60, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() };
    let tally = std::cell::RefCell::new(Tally::default());
    let outcome = TestRunner::new(config).run(&moves(), |moves| {
        play(moves, &mut tally.borrow_mut());
        Ok(())
    });
    outcome.unwrap();
    let Tally { merges, conflicts } = tally.into_inner();
    assert!(merges >= 10 && conflicts >= 10, "too little was tried: {merges} merges, {conflicts} conflicts");
}
