//! Ranks tools by the words of a query.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;

use super::Registered;

const MAX_RESULTS: usize = 20;
const MAX_QUERY_WORDS: usize = 32;
/// What a word counts for, by where it stands.
const IN_NAME: f64 = 3.0;
const IN_DESCRIPTION: f64 = 1.5;
const IN_SCHEMA: f64 = 0.75;
/// What is left of that when the query has only a part of the word.
const PARTIAL: f64 = 0.4;
const FILLERS: [&str; 16] =
    ["an", "and", "as", "at", "by", "for", "from", "in", "is", "it", "of", "on", "or", "the", "to", "with"];

/// The stems in a tool's texts, each with the most that it counts for.
#[derive(Default)]
pub(crate) struct Terms(HashMap<String, f64>);

impl Terms {
    fn of(registered: &Registered) -> Self {
        let (mut terms, tool) = (Self::default(), &registered.tool);
        terms.add(registered.name.as_str(), IN_NAME);
        terms.add(&tool.description, IN_DESCRIPTION);
        tool.input_schema.iter().chain(&tool.output_schema).for_each(|schema| terms.add_schema(schema));
        terms
    }

    fn add(&mut self, text: &str, weight: f64) {
        for stem in stems(text) {
            let most = self.0.entry(stem).or_default();
            *most = most.max(weight);
        }
    }

    fn add_schema(&mut self, schema: &Value) {
        let names = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let choices = schema["enum"].as_array().into_iter().flatten();
        let texts = [&schema["title"], &schema["description"]].into_iter().chain(choices).filter_map(Value::as_str);
        names.chain(texts).for_each(|text| self.add(text, IN_SCHEMA));
        match schema {
            Value::Array(parts) => parts.iter().for_each(|part| self.add_schema(part)),
            Value::Object(parts) => parts.values().for_each(|part| self.add_schema(part)),
            _ => {}
        }
    }

    fn weight(&self, stem: &str) -> f64 {
        let containing = self.0.iter().filter(|(term, _)| stem.len() > 2 && term.contains(stem));
        let partial = || containing.map(|(_, weight)| weight * PARTIAL).fold(0.0, f64::max);
        self.0.get(stem).copied().unwrap_or_else(partial)
    }
}

/// Words part at punctuation and at the capitals of `camelCase`. The whole counts too, for such names as GitHub.
fn stems(text: &str) -> Vec<String> {
    let (stemmer, mut words) = (Stemmer::create(Algorithm::English), Vec::new());
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        words.push(word);
        let pairs = word.chars().zip(word.char_indices().skip(1));
        let humps = pairs.filter(|(before, (_, c))| before.is_lowercase() && c.is_uppercase()).map(|(_, (at, _))| at);
        let last = humps.fold(0, |start, end| {
            words.push(&word[start..end]);
            end
        });
        words.extend(Some(&word[last..]).filter(|_| last > 0));
    }
    let words = words.into_iter().filter(|word| word.len() > 1).map(str::to_lowercase);
    words.filter(|word| !FILLERS.contains(&word.as_str())).map(|word| stemmer.stem(&word).into_owned()).collect()
}

/// The best first. A word counts for more the fewer tools have it.
pub(super) fn rank<'a>(tools: impl Iterator<Item = &'a Registered>, query: &str) -> Vec<&'a Registered> {
    let mut scored: Vec<_> = tools.map(|tool| (tool, 0.0_f64)).collect();
    for stem in stems(query).iter().take(MAX_QUERY_WORDS) {
        let weights: Vec<_> =
            scored.iter().map(|(tool, _)| tool.terms.get_or_init(|| Terms::of(tool)).weight(stem)).collect();
        let matching = weights.iter().filter(|weight| **weight > 0.0).count();
        let rarity = (1.0 + scored.len() as f64 / matching.max(1) as f64).ln();
        scored.iter_mut().zip(weights).for_each(|((_, score), weight)| *score += rarity * weight);
    }
    scored.retain(|(_, score)| *score > 0.0);
    scored.sort_by(|left, right| right.1.total_cmp(&left.1));
    scored.into_iter().take(MAX_RESULTS).map(|(tool, _)| tool).collect()
}
