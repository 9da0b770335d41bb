//! What `\h` and `SHOW FUNCTIONS` say of this crate's functions.

use std::collections::HashMap;
use std::sync::LazyLock;

use datafusion::logical_expr::{DocSection, Documentation};

pub struct FunctionHelp {
    /// A call with its unnamed arguments. The function's name stands before the parenthesis.
    pub syntax: &'static str,
    pub summary: &'static str,
    /// The page of the manual.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub page: &'static str,
}

impl FunctionHelp {
    pub fn name(&self) -> &'static str {
        self.syntax.split('(').next().unwrap_or_default()
    }
}

const fn help(syntax: &'static str, page: &'static str, summary: &'static str) -> FunctionHelp {
    FunctionHelp { syntax, summary, page }
}

pub const TABLE_FUNCTIONS: [FunctionHelp; 13] = [
    help(
        "PRL_LINK(a, b, ...)",
        "linking",
        "For each row of a, the rows of b that most likely describe the same person.",
    ),
    help("PRL_DEDUPE(t, ...)", "linking", "The pairs of rows within t that may describe the same person."),
    help("PRL_CLUSTER(t, ...)", "linking", "Each row of t with a cluster_id that the rows of one person share."),
    help("PRL_UNION(a, b, ...)", "linking", "The rows of several sources as one table, with their columns paired."),
    help(
        "PRL_ENCODE(t, secret => name, ...)",
        "without-names",
        "The key of t, and Bloom filters in place of its values.",
    ),
    help("PRL_TRAIN(a [, b], ...)", "models", "Learns a model without labels. COPY its one row to a .json file."),
    help("PRL_MODEL(model)", "models", "A model's comparisons, with the m, u and weight of each level."),
    help(
        "PRL_BLOCKS(a, b, ...)",
        "linking",
        "The pairs that each blocking rule compares, and the links that are lost.",
    ),
    help("PRL_QUESTIONS(a [, b], ...)", "review", "The pairs whose answers would teach a learned model most."),
    help("PRL_REVIEW(matches, ...)", "registry", "The pairs of a result that a person should look at."),
    help(
        "PRL_AUDIT(matches, ...)",
        "error-rates",
        "A random sample of a result's pairs, whose answers give its error rates.",
    ),
    help(
        "MATCH_QUALITY(matches, truth, ...)",
        "error-rates",
        "Precision, recall and F1 of a result, by the truth or by an audit.",
    ),
    help(
        "NGRAM_MATCH(a, b, on => column, ...)",
        "text-matching",
        "For each row of a, the rows of b with the most similar text.",
    ),
];

/// The functions of values, and the one aggregate.
pub const VALUE_FUNCTIONS: [FunctionHelp; 23] = [
    help(
        "ngram_match(x, y [, threshold])",
        "text-matching",
        "Whether two texts are at least that similar. A join on it uses an index.",
    ),
    help(
        "ngram_similarity(x, y)",
        "text-matching",
        "How similar two texts are by their groups of three letters, from 0 to 1.",
    ),
    help(
        "jaro_winkler(x, y)",
        "text-matching",
        "How similar two short texts are, from 0 to 1. A shared start counts most.",
    ),
    help(
        "damerau(x, y)",
        "text-matching",
        "The letters to insert, drop, replace or swap to turn one text into the other.",
    ),
    help("soundex(x)", "comparisons", "A code that names share if they sound alike in English."),
    help("cologne(x)", "comparisons", "A code that names share if they sound alike in German."),
    help("given_names(name [, family_first])", "comparisons", "The given names within a full name, without titles."),
    help("family_name(name [, family_first])", "comparisons", "The family name within a full name."),
    help("name_suffix(name)", "comparisons", "The suffix of a full name, such as jr or iii."),
    help("join_date(year, month, day)", "comparisons", "A date as text, up to the first part that is missing."),
    help("iso_date(x [, month_first])", "comparisons", "A date in any form as text such as 1970-03-02."),
    help("year_of(x)", "comparisons", "The year of a date in any form."),
    help("birth_year(age, date)", "comparisons", "The year of a date, or that year itself, less the age."),
    help("initial(name)", "comparisons", "The first letter of a name, without its titles."),
    help("first_digits(x, n [, length])", "comparisons", "The first n digits of a number, such as a ZIP+4 code."),
    help("last_digits(x, n)", "comparisons", "The last n digits of a number."),
    help("join_words(x, ...)", "comparisons", "The values that are not missing, with a space between them."),
    help("list_of(x, ...)", "comparisons", "All values, and the elements of all lists, as one list of texts."),
    help("field_values(x, 'name')", "comparisons", "A field of a struct, or its values in a list of structs."),
    help("clean(x, 'name')", "without-names", "A value as that normalize leaves it."),
    help("hmac(secret, x)", "without-names", "HMAC-SHA-256 of a value, under the secret of that name."),
    help("clk(schema, secret, x, ...)", "without-names", "The Bloom filter that clkhash makes of these values."),
    help("most_common(x)", "registry", "The commonest value of a group, and the smallest one on a tie."),
];

/// Says where a table function belongs, if the name is that of one.
pub fn calling_advice(name: &str) -> Option<String> {
    let help = TABLE_FUNCTIONS.iter().find(|help| help.name().eq_ignore_ascii_case(name))?;
    Some(format!("{} gives a table, so it belongs after FROM: SELECT * FROM {}", help.name(), help.syntax))
}

/// Returns DataFusion's form of the help on a function of values.
pub fn documentation(name: &str) -> Option<&'static Documentation> {
    static ALL: LazyLock<HashMap<&str, Documentation>> = LazyLock::new(|| {
        let section = DocSection { include: true, label: "Record linkage", description: None };
        let entry = |help: &FunctionHelp| {
            (help.name(), Documentation::builder(section.clone(), help.summary, help.syntax).build())
        };
        VALUE_FUNCTIONS.iter().map(entry).collect()
    });
    ALL.get(name)
}
