//! What a name in Arabic letters has in common with its many Latin spellings. Arabic writes no short vowels, and
//! Latin spellings disagree on them.

use super::ascii::transliterate_into;
use super::words::words;

/// The article as it is spelled before various letters.
const ARTICLES: [&str; 11] = ["al", "el", "ul", "ad", "an", "ar", "as", "ash", "at", "az", "ed"];
/// "Servant of the", which is written as one word with the name that follows, or as two.
const ABD: [&str; 4] = ["abdul", "abdel", "abdal", "abdoul"];
/// A shorter word that starts like the article, as Ali and Elias do, has none.
const MIN_LETTERS_WITH_ARTICLE: usize = 6;
/// The English, French and Egyptian spellings of one consonant become one.
const SPELLINGS: [(&str, &str); 7] =
    [("ch", "sh"), ("ph", "f"), ("dj", "j"), ("c", "k"), ("q", "k"), ("j", "g"), ("x", "ks")];

pub fn consonants(name: &str) -> String {
    let (arabic, mut latin) = (name.replace("عبدال", "عبد ال"), String::new());
    let without_article = |word| str::strip_prefix(word, "ال").filter(|rest| rest.chars().count() > 1).unwrap_or(word);
    transliterate_into(&Vec::from_iter(arabic.split_whitespace().map(without_article)).join(" "), &mut latin);
    latin.retain(|letter| !matches!(letter, '\'' | '`'));
    let parts = words(&latin).filter(|word| !name.is_ascii() || !ARTICLES.contains(word)).flat_map(|word| {
        let is_long = word.len() >= MIN_LETTERS_WITH_ARTICLE;
        let after_article = word.strip_prefix("al").or(word.strip_prefix("el")).filter(|_| is_long);
        match ABD.iter().find_map(|abd| word.strip_prefix(abd)) {
            Some(rest) => ["abd", rest],
            None => [after_article.unwrap_or(word), ""],
        }
    });
    Vec::from_iter(parts.map(of_word).filter(|word| !word.is_empty())).join(" ")
}

fn of_word(word: &str) -> String {
    // The letters for w and y also write long vowels, and Persian reads the first as v.
    let word = word.replace(['a', 'e', 'i', 'o', 'u', 'v', 'w', 'y'], "");
    let word = SPELLINGS.iter().fold(word, |word, (from, to)| word.replace(from, to));
    let mut letters: Vec<char> = word.chars().collect();
    letters.dedup_by(|a, b| a == b && a.is_alphabetic());
    // The feminine ending is spelled a or ah.
    letters.pop_if(|last| *last == 'h');
    letters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_an_arabic_name_share_their_consonants() {
        for spellings in [
            &["محمد", "مُحَمَّد", "Mohammed", "Muhammad", "Mohamed"][..],
            &["يوسف المصري", "Youssef El-Masry", "Yusuf Almasri", "Yousef Masri"],
            &["فاطمة", "Fatima", "Fatimah"],
            &["عبدالرحمن", "عبد الرحمن", "Abdul Rahman", "Abdelrahman", "Abd al-Rahman"],
            &["عبدالله", "Abdullah", "Abdalla"],
            &["رشيد قاسم", "Rachid Kassem", "Rashid Qasim"],
            &["جمال خالد", "Gamal Khaled", "Djamel Khalid"],
        ] {
            spellings.iter().for_each(|name| assert_eq!(consonants(name), consonants(spellings[0]), "{name}"));
        }
        assert_eq!(["حسن", "Karim 11"].map(consonants), ["hsn", "krm 11"]);
    }
}
