//! `add -p`, for scripts that pipe in their answers.

use crate::diff::{Options, Parts};
use crate::prelude::*;

pub fn add(repo: &Repo, pathspec: &Pathspec) -> Result {
    let options = Options::new(repo, &Args::default(), Parts { patch: true, ..Parts::default() })?;
    let (mut answers, mut chosen) = (std::io::stdin().lines().map_while(std::io::Result::ok), Vec::new());
    let mut standing = None;
    for change in changes::unstaged(repo, &Index::read(repo)?, pathspec)? {
        let patch = diff::to_bytes(repo, vec![change], &options)?;
        let lines = text::lines(&patch);
        let parts: Vec<_> = lines.chunk_by(|_, next| !next.starts_with(b"@@ ")).map(<[_]>::concat).collect();
        let Some((header, hunks)) = parts.split_first() else { continue };
        let mut taken = Vec::new();
        standing = standing.filter(|answer| *answer == 'q');
        for (hunk, number) in hunks.iter().zip(1..) {
            if standing.is_none() {
                output::write(&[if number == 1 { &header[..] } else { b"" }, hunk].concat());
                out!("({number}/{}) Stage this hunk [y,n,q,a,d]? ", hunks.len());
                output::flush();
            }
            match standing.unwrap_or_else(|| answers.next().map_or('q', |line| line.chars().next().unwrap_or(' '))) {
                'y' => taken.extend(hunk),
                'n' => {}
                answer @ ('a' | 'd' | 'q') => {
                    taken.extend(hunk.iter().filter(|_| answer == 'a'));
                    standing = Some(answer);
                }
                other => fatal!("this git takes the answers y, n, q, a and d, not '{other}'; nothing was staged"),
            }
        }
        if !taken.is_empty() {
            chosen.extend(header.iter().chain(&taken));
        }
        outln!("");
    }
    let args =
        Args::parse("apply", super::apply::APPLY.options, &["--cached", "--quiet", "--allow-empty"].map(String::from))?;
    super::apply::apply(repo, &args, &chosen, true)
}
