//! "Did you mean", for a misspelt name.

/// ``; did you mean `x`?`` for the candidate nearest to `word`, or nothing if none is near.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let scored =
        candidates.into_iter().map(|candidate| (strsim::normalized_damerau_levenshtein(word, candidate), candidate));
    let nearest = scored.filter(|&(score, _)| score >= 0.55).max_by(|left, right| left.0.total_cmp(&right.0));
    nearest.map(|(_, candidate)| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}
