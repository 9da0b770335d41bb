//! The texts of `\?` and `\h`.

use datafusion::logical_expr::Documentation;
use datafusion::prelude::SessionContext;
use linkage_engine::link::model::library;
use linkage_io::error::list;

use crate::sql::help::{FunctionHelp, TABLE_FUNCTIONS, VALUE_FUNCTIONS};
use crate::sql::named_arguments;

pub const COMMANDS: &str = "\
End a statement with a semicolon. Tab completes a name, Ctrl-C cancels, and Ctrl-D leaves.
  \\d         list the tables
  \\d NAME    list the columns of a table or a quoted file
  \\h         list the functions for linking
  \\h NAME    explain a function, such as PRL_LINK
  \\x         show each row as a list, or as one line again
  \\?         this help
  \\q         leave
Try it on the files that `linkage sample sample` writes:
  SELECT a_last_name, b_name, probability, status
  FROM PRL_LINK('sample/patients.csv', 'sample/deaths.csv');";

/// The named arguments of the table functions. One name means the same in all of them.
const ARGUMENTS: &[(&str, &str)] = &[
    ("aggregate", "for lists of texts, 'max' or 'avg' of their similarities; 'max'"),
    ("agree_in", "columns of which no cluster may hold two values, such as [insurance_no]"),
    ("block", "compare only pairs that agree in one of these, such as [surname, (born, zip)]"),
    ("by", "a column for each of whose values the error rates are wanted"),
    ("columns", "what to encode, such as [name(surname), date(born)]; else all"),
    ("compare", "what to compare, such as [name(surname), date(born)]; else it is chosen"),
    ("complete", "whether the truth has all true pairs; true"),
    ("decisions", "a table of pairs that people have decided"),
    ("details", "add the weight of each comparison; false"),
    ("encoded", "whether the values are Bloom filters; false"),
    ("entity", "a right column whose values say which rows are one entity"),
    ("frequencies", "a table of how common values are, in place of counting them"),
    ("id", "the key column, or left = right; id, or a first column that ends in _id"),
    ("ignore", "columns that are not to be compared, such as [notes]"),
    ("level", "'record' for one filter, or 'field' for one for each column; 'record'"),
    ("lower", "the weight from which a pair is a possible link"),
    ("measure", "'dice', 'jaccard' or 'cosine'; 'dice'"),
    ("min_probability", "return no pair that is less probable"),
    ("min_weight", "return no pair that weighs less"),
    ("model", "a model file, or 'ekr'; else a model is learned"),
    ("n", "the letters in a gram, from 1 to 5; 3"),
    ("normalize", "ignore case, accents and punctuation: true, false or 'ascii'; true"),
    ("on", "the column of texts, or left = right"),
    ("one_to_one", "use each row in one pair at most; false"),
    ("only_if", "a condition that a pair must meet, such as a_admitted <= b_died"),
    ("padding", "where spaces are added: 'words', 'ends' or 'none'; 'words'"),
    ("pairs", "a table of the pairs to judge or to join, in place of a search"),
    ("previous", "an earlier result, whose cluster ids are kept"),
    ("prior", "the chance that a random pair matches"),
    ("recheck", "cluster the rows of previous anew; false"),
    ("remove", "a table of the keys that leave previous"),
    ("rows", "how many pairs to pick"),
    ("secret", "the name of a secret in the environment"),
    ("seed", "another number draws another sample; 0"),
    ("stop_at_link", "try no further blocking rule for a row that has a link; false"),
    ("threshold", "the least similarity; 0.8"),
    ("top_k", "the most matches for each row: a number or 'all'"),
    ("unique_in", "a column in which the rows of a cluster must differ"),
    ("upper", "the weight above which a pair is a link"),
    ("weighting", "'idf' lets common grams count less; 'none'"),
];

/// Explains the function with this name, or lists the functions if the name is empty.
pub fn on(name: &str, context: &SessionContext) -> String {
    let all = || TABLE_FUNCTIONS.iter().chain(&VALUE_FUNCTIONS);
    if name.is_empty() {
        let lines = all().map(|help| format!("  {:17} {}\n", help.name(), help.summary));
        return format!("{}\\h NAME explains one of these, or of DataFusion's functions.", lines.collect::<String>());
    }
    let own: Vec<_> = all().filter(|help| help.name().eq_ignore_ascii_case(name)).map(explained).collect();
    if !own.is_empty() {
        return own.join("\n\n");
    }
    let (state, key) = (context.state(), name.to_lowercase());
    let scalar = state.scalar_functions().get(&key).and_then(|function| function.documentation());
    let aggregate = state.aggregate_functions().get(&key).and_then(|function| function.documentation());
    let window = state.window_functions().get(&key).and_then(|function| function.documentation());
    match scalar.or(aggregate).or(window) {
        Some(Documentation { syntax_example, description, .. }) => format!("{syntax_example}\n  {description}"),
        None => format!("There is no help on {name}. \\h lists the functions for linking."),
    }
}

fn explained(help: &FunctionHelp) -> String {
    let mut lines = vec![help.syntax.to_owned(), format!("  {}", help.summary)];
    // The condition ngram_match has the name of a table function, in lower case.
    let is_table_function = TABLE_FUNCTIONS.iter().any(|known| known.syntax == help.syntax);
    let arguments = if is_table_function { named_arguments(help.name()) } else { Vec::new() };
    if !arguments.is_empty() {
        lines.push("Write these as name => value. A default follows a semicolon.".to_owned());
    }
    for argument in &arguments {
        let meaning = ARGUMENTS.iter().find(|(name, _)| name == argument).map_or("", |(_, meaning)| meaning);
        lines.push(format!("  {argument:16} {meaning}"));
    }
    if arguments.contains(&"compare") {
        lines.push(format!("The comparisons are {}.", list(library::FUNCTIONS.iter().map(|function| function.name))));
    }
    lines.push(format!("The manual has more, in docs/{}.md.", help.page));
    lines.join("\n")
}
