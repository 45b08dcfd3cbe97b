//! Checks every command's declaration, and the reference page that is made from them.
#![cfg(test)]

use std::collections::BTreeSet;

use guest::programs;
use guest_toolkit::Declaration;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
const REWRITE: &str = "REWRITE=1 cargo test -p guest --test reference";

/// Each command once, with all the names that it goes by.
fn commands() -> Vec<Vec<Declaration>> {
    let mut declarations: Vec<_> = programs::declarations().collect();
    declarations.sort_by_key(|command| command.name);
    let mut groups: Vec<Vec<Declaration>> = Vec::new();
    for command in declarations {
        match groups.iter_mut().find(|group| group[0].spec.about == command.spec.about) {
            Some(group) => group.push(command),
            None => groups.push(vec![command]),
        }
    }
    groups
}

fn cell(text: &str) -> String {
    text.replace('\n', " ").replace('|', "\\|")
}

fn title(group: &[Declaration]) -> String {
    group.iter().map(|command| command.name).collect::<Vec<_>>().join(", ")
}

fn section(group: &[Declaration]) -> String {
    let spec = group[0].spec;
    let mut text = format!("\n## {}\n\n`{}`\n\n{}\n", title(group), spec.usage_line(group[0].name), spec.about);
    if !spec.flags.is_empty() {
        text += "\n| Option | Meaning |\n|---|---|\n";
    }
    text.extend(spec.flags.iter().map(|flag| format!("| `{}` | {} |\n", cell(&flag.spelling()), cell(flag.help))));
    text
}

fn page() -> String {
    let groups = commands();
    let mut links: Vec<_> = groups
        .iter()
        .flat_map(|group| group.iter().map(|command| (command.name, title(group).replace(", ", "-"))))
        .collect();
    links.sort();
    let mut text = format!(
        "# Commands\n\n<!-- Made from the declarations by `{REWRITE}`. -->\n\n\
         Every command takes `--help`. An option that is not listed here is an error. Long options may be abbreviated.\n\
         [The toolbox](toolbox.md) says where these differ from the GNU tools.\n\n"
    );
    for line in links.chunks(4) {
        text +=
            &(line.iter().map(|(name, anchor)| format!("[{name}](#{anchor})")).collect::<Vec<_>>().join(" ") + "\n");
    }
    text += "\nThese read their own command lines:\n\n| Command | Summary |\n|---|---|\n";
    let others = programs::all().into_iter().filter(|program| links.iter().all(|(name, _)| *name != program.name));
    text.extend(others.map(|program| format!("| `{}` | {} |\n", program.name, cell(program.summary))));
    text.extend(groups.iter().map(|group| section(group)));
    text
}

#[test]
fn the_reference_is_current() {
    if std::env::var_os("REWRITE").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    let stored = std::fs::read_to_string(PAGE).unwrap_or_default().replace("\r\n", "\n");
    assert!(stored == page(), "docs/commands.md is out of date; run `{REWRITE}`");
}

#[test]
fn no_two_programs_share_a_name() {
    let mut names = BTreeSet::new();
    for program in programs::all() {
        assert!(names.insert(program.name), "{} is registered twice", program.name);
    }
}

#[test]
fn every_option_has_help_and_spellings_of_its_own() {
    for Declaration { name, spec, .. } in programs::declarations() {
        assert!(!spec.summary().is_empty(), "{name} has no summary");
        let mut spellings = BTreeSet::new();
        for flag in spec.flags {
            assert!(!flag.help.is_empty(), "{name} {} has no help", flag.spelling());
            for spelling in flag
                .shorts
                .chars()
                .map(|short| format!("-{short}"))
                .chain(flag.longs.iter().map(|long| format!("--{long}")))
            {
                assert!(spellings.insert(spelling.clone()), "{name} declares {spelling} twice");
            }
        }
        assert!(
            spec.number.is_empty() || spellings.contains(&format!("--{}", spec.number)),
            "{name} gives -NUM to no option"
        );
    }
}
