//! What a cell's number format says about the value behind it.

/// Excel allows no longer number format.
const MAX_FORMAT_CHARACTERS: usize = 255;

/// A format has up to four sections, with semicolons between them. The value decides which one shows it.
#[derive(Clone, Default)]
pub struct NumberFormat(Vec<Section>);

#[derive(Clone, Default)]
struct Section {
    /// Such as `<=99999`.
    condition: Option<String>,
    /// The characters with a meaning, in lower case.
    symbols: String,
    /// The text that is shown before the first digit.
    prefix: String,
}

impl NumberFormat {
    pub fn parse(code: &str) -> Self {
        let (mut sections, mut section) = (Vec::new(), Section::default());
        let mut characters = code.chars().take(MAX_FORMAT_CHARACTERS);
        while let Some(character) = characters.next() {
            let mut until = |end: char| characters.by_ref().take_while(|&own| own != end).collect::<String>();
            match character {
                ';' => sections.push(std::mem::take(&mut section)),
                '"' => section.add_text(&until('"')),
                // Brackets also hold colours and locales.
                '[' => {
                    let inner = Some(until(']')).filter(|inner| inner.starts_with(['<', '>', '=']));
                    section.condition = section.condition.or(inner);
                }
                '\\' => section.add_text(&String::from_iter(characters.next())),
                // These two pad with the character that follows them.
                '_' | '*' => _ = characters.next(),
                _ => section.symbols.push(character.to_ascii_lowercase()),
            }
        }
        sections.push(section);
        Self(sections)
    }

    pub fn shows_date(&self) -> bool {
        self.0.first().is_some_and(|section| section.symbols.contains(['d', 'y']))
    }

    /// Spells a whole number that is not negative, with the zeros that are shown before it.
    pub fn digits(&self, number: f64) -> String {
        let digits = number.to_string();
        let section = self.0.iter().find(|section| section.takes(number));
        "0".repeat(section.map_or(0, |section| section.leading_zeros(digits.len()))) + &digits
    }
}

impl Section {
    fn add_text(&mut self, text: &str) {
        if self.placeholders().next().is_none() {
            self.prefix += text;
        }
    }

    fn placeholders(&self) -> impl DoubleEndedIterator<Item = char> {
        self.symbols.chars().filter(|symbol| matches!(symbol, '0' | '#' | '?'))
    }

    fn takes(&self, number: f64) -> bool {
        let Some(condition) = &self.condition else { return true };
        let limit = condition.trim_start_matches(['<', '>', '=']);
        let order = limit.trim().parse().ok().and_then(|limit: f64| number.partial_cmp(&limit));
        order.is_some_and(|order| condition.contains(['<', '=', '>'][(order as isize + 1) as usize]))
    }

    /// The digits fill the placeholders from the right. Of those that are left over, only `0` shows something.
    fn leading_zeros(&self, digits: usize) -> usize {
        if self.symbols.contains(['.', ',', '%', 'e', '/']) || self.placeholders().next().is_none() {
            return 0;
        }
        // A telephone number's zero is often written as text, but that of a label such as "2020-" is no part of it.
        let is_label = self.prefix.contains(|own: char| own.is_alphanumeric() && own != '0');
        let written = if is_label { 0 } else { self.prefix.matches('0').count() };
        written + self.placeholders().rev().skip(digits).filter(|&placeholder| placeholder == '0').count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_number_keeps_the_zeros_that_are_shown() {
        for (code, number, expected) in [
            ("00000", 1067, "01067"),
            ("00000", 10115, "10115"),
            ("0####", 1067, "01067"),
            ("0#\" \"##\" \"##\" \"##\" \"##", 123456789, "0123456789"),
            ("[<=99999]00000;00000-0000", 2134, "02134"),
            ("[<=99999]00000;00000-0000", 21341234, "021341234"),
            ("[Red][>99999]00000-0000;00000", 2134, "02134"),
            (r"000\.000\.000\-00", 123456789, "00123456789"),
            ("\"0\"#########", 612345678, "0612345678"),
            (r#""2020-"000"#, 7, "007"),
            (r#"0;-0;"0""#, 0, "0"),
            ("#,##0", 7, "7"),
            ("00.00", 7, "7"),
            ("###0", 7, "7"),
            ("General", 7, "7"),
        ] {
            assert_eq!(NumberFormat::parse(code).digits(number.into()), expected, "{code}");
        }
    }
}
