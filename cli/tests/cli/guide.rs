//! Follows `docs/guide.md` as a reader would.

use crate::support::*;

const GUIDE: &str = include_str!("../../../docs/guide.md");

/// `...` stands for the part of a line that differs from run to run.
fn fits(printed: &str, shown: &str) -> bool {
    match shown.split_once("...") {
        Some((start, end)) => printed.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => printed == shown,
    }
}

/// Types each `$` line, and compares what it prints with the lines below it.
fn type_commands(place: &Place, transcript: &str) {
    for exchange in format!("\n{transcript}").split("\n$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let printed = place.sh(&format!("exec 2>&1; {command}")).stdout;
        let is_same = printed.lines().count() == shown.lines().count()
            && printed.lines().zip(shown.lines()).all(|(printed, shown)| fits(printed, shown));
        assert!(is_same, "$ {command}\n{printed}\nbut the guide shows:\n{shown}");
    }
}

/// The block's first line is a comment that names the file.
fn append_to_file(place: &Place, block: &str) {
    let name = block.lines().next().and_then(|line| line.strip_prefix("# ")).unwrap();
    place.write(name, &(place.read(name) + block));
}

#[test]
fn every_step_prints_what_the_guide_shows() {
    let place = Place::with(&[]);
    // With an empty cache, the first run would say that it is compiling.
    place.sh("wardian precompile").ends(0, "");
    for block in GUIDE.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("shell-session", transcript) => type_commands(&place, transcript),
            (_, file) => append_to_file(&place, file),
        }
    }
    assert_eq!(place.read("app/hello.py"), "print(\"Hello\")\n");
}
