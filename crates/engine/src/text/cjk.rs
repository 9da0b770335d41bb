//! Chinese, Japanese and Korean names of people and firms. They are short, and have no spaces to go by.

use any_ascii::any_ascii_char;
use unicode_normalization::UnicodeNormalization;

use super::ascii::is_chinese;
use super::names;

/// A firm's name has one of these before or after it, or lacks it. One that holds another comes before that.
const LEGAL_FORMS: [&str; 23] = [
    "株式会社",
    "株式會社",
    "有限会社",
    "合同会社",
    "合資会社",
    "合名会社",
    "一般社団法人",
    "一般財団法人",
    "(株)",
    "(有)",
    "(同)",
    "(資)",
    "(名)",
    "股份有限公司",
    "有限责任公司",
    "有限責任公司",
    "有限公司",
    "公司",
    "주식회사",
    "유한책임회사",
    "유한회사",
    "(주)",
    "(유)",
];
const LONG_FAMILY_NAMES: [&str; 10] = ["欧阳", "歐陽", "司马", "司馬", "上官", "诸葛", "司徒", "东方", "皇甫", "남궁"];
/// These are read in another way as a family name than in a word.
const FAMILY_READINGS: [(char, &str); 16] = [
    ('曾', "zeng"),
    ('单', "shan"),
    ('解', "xie"),
    ('仇', "qiu"),
    ('区', "ou"),
    ('查', "zha"),
    ('朴', "piao"),
    ('乐', "yue"),
    ('沈', "shen"),
    ('翟', "zhai"),
    ('覃', "qin"),
    ('缪', "miao"),
    ('김', "kim"),
    ('이', "lee"),
    ('박', "park"),
    ('최', "choi"),
];
/// A person's name has at most this many characters.
pub const MAX_NAME_CHARACTERS: usize = 4;

pub fn is_cjk(character: char) -> bool {
    is_chinese(character)
        || matches!(character, '\u{1100}'..='\u{11ff}' | '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff66}'..='\u{ff9f}')
}

pub fn has_legal_form(text: &str) -> bool {
    // The signs for legal forms, such as ㈱, come after the first of these scripts' characters too.
    text.contains(|own: char| own >= '\u{3000}') && without_legal_forms(text) != text.nfkc().collect::<String>()
}

fn without_legal_forms(text: &str) -> String {
    LEGAL_FORMS.iter().fold(text.nfkc().collect(), |text: String, form| text.replace(form, " "))
}

/// Keeps the letters and digits in their usual width, without a legal form, and with katakana for hiragana.
pub fn spelled(text: &str) -> String {
    let katakana = |own: char| match own {
        'ぁ'..='ゖ' => char::from_u32(own as u32 + 'ァ' as u32 - 'ぁ' as u32).unwrap_or(own),
        _ => own,
    };
    without_legal_forms(text).to_lowercase().chars().filter(|own| own.is_alphanumeric()).map(katakana).collect()
}

/// Replaces `out` by the name in Latin letters, with a space after the family name as passports have it.
pub fn romanize_into(name: &str, out: &mut String) {
    if !name.contains(is_cjk) {
        return names::spell_into(name, out);
    }
    let name = without_legal_forms(name);
    let name = name.trim();
    let is_whole_name = name.chars().count() <= MAX_NAME_CHARACTERS && name.chars().all(is_cjk);
    let family_len = if LONG_FAMILY_NAMES.iter().any(|family| name.starts_with(family)) { 2 } else { 1 };
    let mut latin = String::new();
    for (place, character) in name.chars().enumerate() {
        latin.extend((is_whole_name && place == family_len).then_some(' '));
        let as_family = FAMILY_READINGS.iter().find(|(own, _)| place == 0 && *own == character);
        latin.push_str(as_family.map_or(any_ascii_char(character), |(_, reading)| reading));
    }
    names::spell_into(&latin, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_firm_is_the_same_with_any_legal_form_and_width() {
        for variants in [
            &["株式会社さくら電機", "サクラ電機（株）", "㈱ｻｸﾗ 電機"][..],
            &["北京远山科技有限公司", "北京远山科技股份有限公司", "北京远山科技"],
            &["(주)한빛", "한빛 주식회사"],
        ] {
            assert!(variants.iter().all(|name| spelled(name) == spelled(variants[0])), "{variants:?}");
        }
        assert_ne!(spelled("山田商事"), spelled("山本商事"));
    }

    #[test]
    fn a_name_reads_as_its_passport_has_it() {
        let mut out = String::new();
        for (name, latin) in [
            ("陈晓明", "chen xiaoming"),
            ("曾丽", "zeng li"),
            ("欧阳明", "ouyang ming"),
            ("김민준", "kim minjun"),
            ("CHEN Li", "chen li"),
        ] {
            romanize_into(name, &mut out);
            assert_eq!(out, latin);
        }
    }
}
