//! Runs generated scripts in bash and in the sandbox, and compares output and status.

mod generator;

use crate::Result;
use crate::cases::run_script;
use crate::oracle::Oracle;

pub fn run(args: &[String]) -> Result {
    let (mut program, mut first_seed, mut count) = ("target/release/wardian", 0_u64, 500);
    for pair in args.chunks(2) {
        match pair {
            [flag, value] if flag == "--program" => program = value,
            [flag, value] if flag == "--seed" => first_seed = value.parse()?,
            [flag, value] if flag == "--count" => count = value.parse()?,
            _ => return Err(format!("unknown option {}", pair[0]).into()),
        }
    }
    let comparer = Comparer { oracle: Oracle::find()?, program };
    let mut differing = 0;
    for seed in (0..count).map(|index| first_seed.wrapping_add(index)) {
        let lines = generator::script(seed);
        if comparer.difference(&lines)?.is_some() {
            differing += 1;
            let lines = comparer.shrink(lines)?;
            println!("=== seed {seed}\n{}\n{}", lines.join("\n"), comparer.difference(&lines)?.unwrap_or_default());
        }
    }
    println!("{} of {count} scripts agree", count - differing);
    if differing == 0 { Ok(()) } else { Err("some scripts differ".into()) }
}

struct Comparer<'a> {
    oracle: Oracle,
    program: &'a str,
}

impl Comparer<'_> {
    fn difference(&self, lines: &[String]) -> Result<Option<String>> {
        let script = lines.join("\n");
        let answers = [self.oracle.run(&script, false)?, run_script(self.program, &script, false)?];
        let [theirs, ours] =
            answers.map(|answer| (answer.status, String::from_utf8_lossy(&answer.stdout).into_owned()));
        Ok((theirs != ours).then(|| format!("bash:    {theirs:?}\nsandbox: {ours:?}")))
    }

    /// Drops every line that the difference does not need.
    fn shrink(&self, mut lines: Vec<String>) -> Result<Vec<String>> {
        for index in (0..lines.len()).rev() {
            let line = lines.remove(index);
            if self.difference(&lines)?.is_none() {
                lines.insert(index, line);
            }
        }
        Ok(lines)
    }
}
