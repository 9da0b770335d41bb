//! Codes for how a name sounds. Both read the Latin letters of a text, without their accents.

use unicode_normalization::char::decompose_compatible;

fn letters(text: &str) -> Vec<u8> {
    let mut letters = Vec::with_capacity(text.len());
    let mut keep =
        |letter: char| letters.extend(letter.is_ascii_alphabetic().then_some(letter.to_ascii_uppercase() as u8));
    for character in text.chars() {
        match character {
            'ß' | 'ẞ' => "ss".chars().for_each(&mut keep),
            '\0'..='\x7f' => keep(character),
            _ => decompose_compatible(character, &mut keep),
        }
    }
    letters
}

/// Postel's Kölner Phonetik, for German names.
pub fn cologne(text: &str) -> String {
    let letters = letters(text);
    let mut digits = Vec::with_capacity(letters.len() + 1);
    for (index, &letter) in letters.iter().enumerate() {
        let before = |set: &[u8]| letters.get(index + 1).is_some_and(|next| set.contains(next));
        let after = |set: &[u8]| index > 0 && set.contains(&letters[index - 1]);
        digits.extend_from_slice(match letter {
            b'H' => b"",
            b'P' if before(b"H") => b"3",
            b'B' | b'P' => b"1",
            b'D' | b'T' if before(b"CSZ") => b"8",
            b'D' | b'T' => b"2",
            b'F' | b'V' | b'W' => b"3",
            b'G' | b'K' | b'Q' => b"4",
            b'C' if index == 0 && before(b"LR") => b"4",
            b'C' if before(b"AHKOQUX") && !after(b"SZ") => b"4",
            b'X' if !after(b"CKQ") => b"48",
            b'C' | b'S' | b'X' | b'Z' => b"8",
            b'L' => b"5",
            b'M' | b'N' => b"6",
            b'R' => b"7",
            _ => b"0",
        });
    }
    digits.dedup();
    let mut code = String::with_capacity(digits.len());
    code.extend(
        digits
            .iter()
            .enumerate()
            .filter(|&(index, &digit)| index == 0 || digit != b'0')
            .map(|(_, &digit)| char::from(digit)),
    );
    code
}

/// American Soundex. A text without letters has an empty code.
pub fn soundex(text: &str) -> String {
    const DIGITS: &[u8; 26] = b"0123012-02245501262301-202";
    let letters = letters(text);
    let Some(&first) = letters.first() else { return String::new() };
    // H and W do not part equal digits, as vowels do.
    let sounding = letters.iter().enumerate().map(|(index, letter)| (index, DIGITS[usize::from(letter - b'A')]));
    let mut digits: Vec<u8> =
        sounding.filter(|&(index, digit)| index == 0 || digit != b'-').map(|(_, digit)| digit).collect();
    digits.dedup();
    let consonants = digits.into_iter().skip(1).filter(|&digit| digit != b'0');
    [first].into_iter().chain(consonants).chain(*b"000").take(4).map(char::from).collect()
}
