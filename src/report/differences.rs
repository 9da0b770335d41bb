//! Two values as HTML, with their differences marked.

use std::collections::HashSet;

use linkage_engine::text::differ;
use maud::{Markup, html};
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// Texts with more words or characters are compared word by word, because marks on single letters would only confuse.
const MAX_SPELLED_WORDS: usize = 2;
const MAX_SPELLED_CHARACTERS: usize = 60;

/// `levels` are what a model's comparisons have made of the two values. They know of codings and spellings that the
/// values alone do not show.
pub fn differences(values: &[String; 2], levels: &[String]) -> [Markup; 2] {
    // A value that the model takes for a gap, such as "unknown", is no difference either.
    let agrees = !levels.is_empty() && levels.iter().all(|level| level == "exact" || level == "missing");
    let is_different = !agrees && (levels.iter().any(|level| level == "else") || differ([&values[0], &values[1]]));
    let characters = values.each_ref().map(|value| Vec::from_iter(value.chars()));
    let is_long = |own: &Vec<char>| own.len() > MAX_SPELLED_CHARACTERS || words(own).count() > 2 * MAX_SPELLED_WORDS;
    let marks = match is_different {
        false => characters.each_ref().map(|own| vec![false; own.len()]),
        true if characters.iter().any(is_long) => by_words(&characters),
        true if values.iter().all(|value| !value.contains(char::is_alphabetic))
            && characters[0].len() == characters[1].len() =>
        {
            // Lining up the 7 of 1974 with that of 1987 would make them look close.
            [(); 2].map(|()| characters[0].iter().zip(&characters[1]).map(|(left, right)| left != right).collect())
        }
        true => by_letters(&characters),
    };
    [0, 1].map(|side| {
        let marked = Vec::from_iter(characters[side].iter().zip(&marks[side]));
        html! {
            @for run in marked.chunk_by(|a, b| a.1 == b.1) {
                @let text = String::from_iter(run.iter().map(|&(character, _)| character));
                @if *run[0].1 { mark { (text) } } @else { (text) }
            }
        }
    })
}

/// Lists the words and what stands between them.
fn words(text: &[char]) -> impl Iterator<Item = &[char]> {
    text.chunk_by(|a, b| a.is_whitespace() == b.is_whitespace())
}

/// Marks the words that the other text lacks, wherever they stand.
fn by_words(texts: &[Vec<char>; 2]) -> [Vec<bool>; 2] {
    let spelled =
        |word: &[char]| String::from_iter(word).trim_matches([',', ';', '.', '(', ')', '·']).trim().to_lowercase();
    [0, 1].map(|side| {
        let others: HashSet<String> = words(&texts[1 - side]).map(spelled).chain([String::new()]).collect();
        words(&texts[side]).flat_map(|word| vec![!others.contains(&spelled(word)); word.len()]).collect()
    })
}

/// Marks the letters that the other text lacks, or all if that is most of them.
fn by_letters(texts: &[Vec<char>; 2]) -> [Vec<bool>; 2] {
    let lower = |&letter: &char| letter.to_lowercase().next();
    let [left, right] = texts.each_ref().map(|text| Vec::from_iter(text.iter().map(lower)));
    let (mut marks, mut shared) = ([vec![true; left.len()], vec![true; right.len()]], 0);
    for step in capture_diff_slices(Algorithm::Myers, &left, &right) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            marks.iter_mut().zip([old_index, new_index]).for_each(|(marks, start)| marks[start..][..len].fill(false));
            shared += 2 * len;
        }
    }
    if 2 * shared < left.len() + right.len() {
        marks.iter_mut().for_each(|marks| marks.fill(true));
    }
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(values: [&str; 2], levels: &[&str]) -> [String; 2] {
        let levels = Vec::from_iter(levels.iter().map(|&level| level.to_owned()));
        let plain = |own: Markup| own.into_string().replace("<mark>", "[").replace("</mark>", "]");
        differences(&values.map(str::to_owned), &levels).map(plain)
    }

    #[test]
    fn the_model_says_whether_codes_agree() {
        assert_eq!(marked(["f", "2"], &["exact"]), ["f", "2"]);
        assert_eq!(marked(["f", "1"], &["else"]), ["[f]", "[1]"]);
        assert_eq!(marked(["unknown", "Kiel"], &["missing"]), ["unknown", "Kiel"]);
        assert_eq!(marked(["Ann Lee", "Ann Lea"], &["exact", "variant"]), ["Ann Le[e]", "Ann Le[a]"]);
    }

    #[test]
    fn short_values_are_marked_by_letter_and_long_ones_by_word() {
        assert_eq!(marked(["MEIER", "Maier"], &[]), ["M[E]IER", "M[a]ier"]);
        assert_eq!(marked(["1974-02", "1987-02"], &[]), ["19[74]-02", "19[87]-02"]);
        assert_eq!(
            marked(["Red disk, 2 TB <new>", "disk 4 TB red"], &[]),
            ["Red disk, [2] TB [&lt;new&gt;]", "disk [4] TB red"]
        );
    }
}
