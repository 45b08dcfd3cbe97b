//! Whatever saves, opens, and then behaves as if it had never been saved.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wardian::{Clock, Random, Sandbox, SandboxBuilder};

use crate::support::*;

fn with_memory(mebibytes: u64) -> SandboxBuilder {
    Sandbox::builder().limits(|limits| limits.memory = mebibytes << 20)
}

fn reopened(sandbox: &mut Sandbox, builder: &SandboxBuilder) -> Sandbox {
    builder.restore(&sandbox.snapshot().unwrap()).unwrap()
}

#[test]
fn variables_that_take_most_of_the_memory_are_saved_and_open_again() {
    let builder = with_memory(48);
    for (make, show, expected) in [
        ("mapfile -t L < <(seq 400000)", "echo ${#L[@]} ${L[-1]}", "400000 400000"),
        ("declare -A M; for ((i = 0; i < 100000; i++)); do M[k$i]=$i; done", "echo ${#M[@]} ${M[k7]}", "100000 7"),
        (r"T=$'\1'; for i in {1..22}; do T+=$T; done; A=(a $T b)", "echo ${#T} ${#A[1]} ${A[2]}", "4194304 4194304 b"),
    ] {
        let mut sandbox = builder.build().unwrap();
        stdout(&mut sandbox, format!("echo kept > f; {make}"));
        let printed = stdout(&mut reopened(&mut sandbox, &builder), format!("cat f; {show}"));
        assert_eq!(printed, format!("kept\n{expected}\n"));
    }
}

#[test]
fn a_value_that_no_longer_fits_is_named_and_the_files_open() {
    let mut sandbox = Sandbox::new().unwrap();
    let make = "echo kept > f; small=1; mapfile -t L < <(seq 900000); node -e 'state.text = `x`.repeat(3e7)'";
    stdout(&mut sandbox, make);
    let mut restored = reopened(&mut sandbox, &with_memory(24));
    let output = restored.run("cat f; echo $small ${#L[@]}").unwrap();
    assert_eq!(output.stdout_text(), "kept\n1 0\n");
    assert_ends(&output, 0, "the variable L does not fit");
    assert_ends(&output, 0, "JavaScript's state does not fit");
    assert_eq!(restored.run("true").unwrap().stderr, b"");
}

#[test]
fn the_shells_place_and_switches_outlast_a_run_and_a_save() {
    let mut sandbox = Sandbox::new().unwrap();
    stdout(&mut sandbox, "mkdir -p a/b; ln -s a/b link; cd /tmp; pushd ~/link; enable -n test; SECONDS=5000");
    let mut restored = reopened(&mut sandbox, &Sandbox::builder());
    for sandbox in [&mut sandbox, &mut restored] {
        let printed = stdout(sandbox, "dirs; cd ..; pwd; type -t test; echo $((SECONDS / 1000))");
        assert_eq!(printed, "~/link /tmp\n/workspace\nfile\n5\n");
    }
}

/// `N` stands for a variable's name, and `V` for a value.
const STATEMENTS: [&str; 40] = [
    "N=V",
    "N+=V",
    "N=(V V)",
    "N[7]=V",
    "N+=(V)",
    "unset N",
    "unset 'N[0]'",
    "export N",
    "export -n N",
    "readonly N",
    "declare N",
    "declare -a N",
    "declare -i N",
    "declare -u N",
    "declare -n N=b",
    "declare -A N; N[V]=V",
    "declare -A m; for key in {1..2100}; do m[$key]=; done",
    "declare -A m; m[V]=V",
    "unset 'm[5]' 'm[2050]'",
    "f() { echo V $LINENO\n\n  missing; echo $(\necho $LINENO); }",
    "f() ( if false; then :; elif cat <<E\n$N\nE\nthen echo $LINENO; fi ) 2>&1",
    "shopt -s extglob\nf() { case V in @(a|b)) echo ab;; *) echo other;; esac; }\nshopt -u extglob",
    "export -f f",
    "builtin() { return 3; }",
    "echo 'f() { echo $BASH_SOURCE; }' > /tmp/lib; . /tmp/lib",
    "alias l=V",
    "shopt -s expand_aliases nullglob",
    "shopt -u sourcepath",
    "mkdir -p d/e; ln -sfn d/e link; cd link",
    "cd ..",
    "cd -",
    "pushd /tmp",
    "popd",
    "enable -n test",
    "SECONDS=5000",
    "umask 077; echo V >> file",
    "export POSIXLY_CORRECT=1",
    "node -e 'state[process.argv[1]] = new Set([1n])' -- V",
    "getopts ab opt -a -b",
    "mkdir gone; cd gone; rmdir ../gone",
];
const NAMES: [&str; 11] = ["a", "b", "c", "a", "b", "IFS", "PWD", "LANG", "HOSTNAME", "EPOCHSECONDS", "OPTIND"];
const VALUES: [&str; 8] = ["a", "''", "'1 + 2'", "'two words'", r"$'\n\377'", r#"'"$`\'"#, "']'", "é"];

const SHOW: &str = r#"declare -p a b c IFS PWD OLDPWD LANG HOSTNAME OPTIND; declare -p m | cksum; echo "${EPOCHSECONDS:0:4}"
    env | sort; declare -f; f; alias; echo "$BASHOPTS $((SECONDS / 1000))"; dirs; pwd -P; enable -n; umask; cat file"#;

fn statement() -> impl Strategy<Value = String> {
    use prop::sample::select;
    (select(&STATEMENTS[..]), select(&NAMES[..]), select(&VALUES[..])).prop_map(|(statement, name, value)| {
        let fill = |word: &str| match word.trim_end_matches(|last: char| !last.is_ascii_alphabetic()) {
            "N" => word.replace('N', name),
            "V" => word.replace('V', value),
            _ => word.into(),
        };
        statement.split_inclusive(|end: char| !end.is_ascii_alphabetic()).map(fill).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_save_between_any_two_runs_changes_nothing(runs in prop::collection::vec(prop::collection::vec(statement(), 1..6), 1..5)) {
        let builder = Sandbox::builder().system(|system| (system.random, system.clock) = (Random::Seed(1), Clock::Off));
        let (mut live, mut saved) = (builder.build().unwrap(), builder.build().unwrap());
        let last = "node -p state";
        for script in runs.iter().flat_map(|run| [run.join("\n"), SHOW.into()]).chain([last.into()]) {
            saved = reopened(&mut saved, &builder);
            let [expected, found] = [&mut live, &mut saved].map(|sandbox| {
                let output = sandbox.run(script.as_str()).unwrap();
                (output.status, output.stdout.escape_ascii().to_string(), output.stderr.escape_ascii().to_string())
            });
            prop_assert_eq!(found, expected, "{}", script);
        }
    }
}
