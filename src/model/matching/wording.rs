//! How alike two texts are: the cosine over their word stems and identifiers, with rare ones counting for more.
//!
//! `benches/grouping.rs` compiles this file too, so it uses nothing else of the crate.

use std::cmp::Ordering;
use std::collections::HashMap;

use unicode_width::UnicodeWidthChar;

/// The letters of a word that make its stem. Cutting does as well as the Snowball stemmer here, in any language.
const STEM: usize = 4;

/// Short texts share a word by chance. So they are scored as if they had this much more weight, in so far as they differ.
const PADDING: f32 = 12.0;

/// English words that say nothing of the subject, in order. A loop has too few findings for rarity alone to tell them.
const STOP_WORDS: &[&str] = &[
    "all", "also", "an", "and", "any", "are", "as", "at", "be", "because", "been", "being", "but", "by", "can",
    "could", "do", "does", "for", "from", "had", "has", "have", "if", "in", "instead", "into", "is", "it", "its",
    "may", "might", "no", "not", "of", "on", "only", "or", "should", "so", "than", "that", "the", "their", "then",
    "there", "these", "they", "this", "those", "to", "was", "were", "when", "where", "which", "while", "will", "with",
    "without", "would",
];

/// A text as weighted terms.
pub struct Wording {
    /// Each term's number and weight, in the order of the numbers.
    pub terms: Vec<(usize, f32)>,
    length: f32,
}

impl Wording {
    /// A term's weight depends on how many of these texts have it.
    pub fn of_all(texts: impl Iterator<Item = impl AsRef<str>>) -> Vec<Self> {
        let mut numbers: HashMap<String, usize> = HashMap::new();
        let mut number_terms = |text: &str| {
            let mut terms = Vec::new();
            for_each_term(text, |term| {
                let next = numbers.len();
                terms.push(numbers.get(term).copied().unwrap_or_else(|| *numbers.entry(term.into()).or_insert(next)));
            });
            terms.sort_unstable();
            terms.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect::<Vec<_>>()
        };
        let counted: Vec<_> = texts.map(|text| number_terms(text.as_ref())).collect();
        let mut texts_with = vec![0; numbers.len()];
        counted.iter().flatten().for_each(|&(term, _)| texts_with[term] += 1);
        let rarity = |term: usize| 1.0 + ((counted.len() + 1) as f32 / (texts_with[term] + 1) as f32).ln();
        let weigh = |counts: &Vec<(usize, usize)>| {
            let weighted = |&(term, count): &(usize, usize)| (term, (1.0 + (count as f32).ln()) * rarity(term));
            let terms: Vec<_> = counts.iter().map(weighted).collect();
            Self { length: terms.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt(), terms }
        };
        counted.iter().map(weigh).collect()
    }

    /// From 0, with no term in common, to 1.
    pub fn likeness(&self, other: &Self) -> f32 {
        let (mut ours, mut theirs, mut shared) = (0, 0, 0.0);
        while let (Some(a), Some(b)) = (self.terms.get(ours), other.terms.get(theirs)) {
            match a.0.cmp(&b.0) {
                Ordering::Less => ours += 1,
                Ordering::Greater => theirs += 1,
                Ordering::Equal => (ours, theirs, shared) = (ours + 1, theirs + 1, shared + a.1 * b.1),
            }
        }
        let lengths = self.length * other.length;
        if shared > 0.0 { shared / (lengths + PADDING * (1.0 - shared / lengths)) } else { 0.0 }
    }
}

/// `maxRetries` gives `max`, `retr` and `maxretries`, and so does `MAX_RETRIES`.
fn for_each_term(text: &str, mut take: impl FnMut(&str)) {
    let (mut parts, mut term) = (Vec::new(), String::new());
    for word in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
        split_identifier(word, &mut parts);
        for part in &parts {
            term.clear();
            term.extend(part.chars().flat_map(char::to_lowercase));
            if term.len() > 1 && STOP_WORDS.binary_search(&term.as_str()).is_err() {
                take(term.char_indices().nth(STEM).map_or(&term, |(end, _)| &term[..end]));
            }
        }
        if parts.len() > 1 {
            term.clear();
            term.extend(parts.iter().flat_map(|part| part.chars()).flat_map(char::to_lowercase));
            take(&term);
        }
    }
}

/// `parseHTTPReply2` has `parse`, `HTTP`, `Reply` and `2`. Wide scripts, such as Chinese, have no spaces between words,
/// so each of their characters is a part.
fn split_identifier<'a>(word: &'a str, parts: &mut Vec<&'a str>) {
    parts.clear();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let mut start = 0;
        for (last, (at, c)) in piece.chars().zip(piece.char_indices().skip(1)) {
            let starts_word = || piece[at..].chars().nth(1).is_some_and(char::is_lowercase);
            if (c.is_uppercase() && (!last.is_uppercase() || starts_word()))
                || c.is_numeric() != last.is_numeric()
                || c.width().max(last.width()) == Some(2)
            {
                parts.push(&piece[start..at]);
                start = at;
            }
        }
        parts.push(&piece[start..]);
    }
}
