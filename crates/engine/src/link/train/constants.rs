//! Every number that decides what is learned, each with its reason. Those that only pace a computation stand beside it.

// The samples

/// A search by likeness rules out little, so it gets only this many pairs. Where even the fewest left rows have more, it
/// takes the right rows that the starting weights find, and random others.
pub const PILOT_PAIRS: f64 = 2e7;
/// With fewer rows, a table in which few have a match would show no valley.
pub const MIN_PILOT_ROWS: f64 = 1000.0;
/// Where a fair share of them has a match, this many left rows give each `m` to about a percent.
pub const SAMPLE_ROWS: usize = 5000;
/// The weights need more, because few rows have a look-alike that comes close to a match.
pub const FINAL_SAMPLE_ROWS: usize = 10_000;
/// This larger sample is drawn if the usual one would hold fewer than [`AMPLE_MATCHES`].
pub const LARGE_SAMPLE_ROWS: usize = 50_000;
pub const AMPLE_MATCHES: f64 = 400.0;
/// The most candidates of one left row. Within one table it may have many duplicates.
pub const CANDIDATES: usize = 10;
pub const SELF_JOIN_CANDIDATES: usize = 50;
/// With this many random pairs, a pattern of levels that is too rare among them is common among the candidates.
pub const RANDOM_PAIRS: usize = 40_000;
/// A random pair stands for at most this many others, or one unlucky draw would outweigh all candidates.
pub const MAX_PAIR_COUNT: f64 = 20_000.0;
/// Pairs this many bits short of even odds add next to nothing to the estimates, and are not searched for.
pub const SEARCH_MARGIN_BITS: f64 = 5.0;
/// A smaller probability counts as none.
pub const NEGLIGIBLE: f64 = 1e-4;
/// Starting values count as this many matches. That keeps rare levels and small inputs sane.
pub const START_MATCHES: f64 = 5.0;
/// This many rows of each side are held against each other to count `u`.
pub const NON_MATCH_ROWS: usize = 600;
/// What a sample has not shown counts as seen this often, which is Jeffreys's prior for a share.
pub const UNSEEN: f64 = 0.5;

// Likeness

/// A level with half the surprise of agreement is less than half as alike, since most of its pairs are strangers.
pub const SIMILARITY_POWER: f64 = 1.5;
/// A text holds several words, so it counts as this many columns in the mean, and in the bits that two rows share.
pub const TEXT_COLUMNS: f64 = 2.0;
pub const TEXT_BITS_FACTOR: f64 = 3.0;
/// A name or a birth date counts as this many columns. A person keeps it, while an address of three columns changes.
pub const PERSONAL_COLUMNS: f64 = 3.0;
/// A column with fewer bits is partly a category, such as a town or a batch, and starts with less trust.
pub const TELLING_BITS: f64 = 7.5;
/// Columns that look personal are so only if together they have the bits of a forename and a surname in a small table.
pub const MIN_PERSONAL_BITS: f64 = 11.0;
/// A date may be one of birth if this share of strangers is as far apart in it as its last level says.
pub const MIN_FAR_APART_U: f64 = 0.3;
/// Single letters are initials if there are more of them than grades or categories have.
pub const MIN_INITIALS: usize = 12;
/// Two columns imply each other if their values have this many rows each, and this share of the pairs that agree in either
/// does so in both. One way is enough for a place that looks like a name. The names of large clusters stay below that,
/// because of their errors and their namesakes.
pub const MIN_GROUP_ROWS: f64 = 4.0;
pub const MIN_IMPLIED_SHARE: f64 = 0.85;
/// Two rows must share this many bits more than it takes to name a row, or else this share of all that they could.
pub const SPARE_BITS: f64 = 3.0;
pub const FULL_ROW_SHARE: f64 = 0.9;
/// A column that agrees in this share of the matches, beyond chance, is fully stable. Half of all people move.
pub const STABLE_AGREEMENT: f64 = 0.5;
/// Stability and the cut are fitted to each other this often. The second round takes the last weight off idle columns.
pub const STABILITY_ROUNDS: usize = 2;
/// If more of the weight than this has moved to other columns, the lists were the wrong ones and are searched again.
pub const MAX_WEIGHT_SHIFT: f64 = 0.1;
/// A difference in likeness of this size is noise, so every threshold on it is this soft.
pub const SOFTNESS: f64 = 0.03;

// The cut

/// The cut lies between these. Below the first nearly all pairs are strangers, and above the second only copies are
/// left.
pub const MIN_LIKENESS: f64 = 0.25;
pub const MAX_CUT: f64 = 0.9;
/// A row that was loaded twice says little about how far one entity's rows differ, so it counts as this much of a
/// partner.
pub const COPY_LIKENESS: f64 = 0.98;
pub const COPY_WEIGHT: f64 = 0.15;
/// Growth is averaged over this distance, so that the gap between two common patterns of levels is no valley.
pub const BANDWIDTH: f64 = 0.05;
/// Below the end of its full list, a row counts as this much mass that grows as fast as look-alikes do.
pub const FULL_LIST_MASS: f64 = 0.2;
pub const LOOK_ALIKE_GROWTH: f64 = 1.5;
/// Above all pairs, growth is taken to be this. If it were less, having no match would beat a valley that is not empty.
pub const START_GROWTH: f64 = 0.3;
/// This is added to all growth, so that among valleys that are both nearly empty the prior decides.
pub const MIN_GROWTH: f64 = 0.1;
/// A place with a tenth less growth than another is about twice as likely to be the cut.
pub const VALLEY_POWER: f64 = 8.0;
/// Growth also falls once every row has many look-alikes. So a valley counts, for this part, only against the rise
/// below it.
pub const RISE_PART: f64 = 0.8;
/// Where the cut is expected, and by how much that may be off. One person's rows agree in about half of their weight or
/// more. Other things may have close look-alikes. Between two tables rivals deal with those, so the cut can lie lower.
pub const PERSONS_CUT: [f64; 2] = [0.45, 0.085];
pub const THINGS_CUT: [f64; 2] = [0.7, 0.25];
pub const LINK_CUT: [f64; 2] = [0.39, 0.08];
/// One filter of a whole row hides which columns differ. So relatives, who share up to half of it, must lie below the cut.
pub const ROW_FILTER_CUT: [f64; 2] = [0.6, 0.08];
/// It takes this many matched rows, or this share of all, to show that one entity's rows may be less alike than
/// [`CLOSE_LIKENESS`]. Fewer may be neighbours in inputs that share no entity.
pub const CONVINCING_MATCHES: f64 = 30.0;
pub const CONVINCING_SHARE: f64 = 0.3;
/// Rows are close from here on. So must be the names and birth dates of a person who has moved.
pub const CLOSE_LIKENESS: f64 = 0.6;

// Bridges

/// A row's loose pairs are held against this many of its sure partners, if it has that many.
pub const BRIDGES: usize = 3;
/// A row belongs to a cluster if it is alike to half of its rows.
pub const BRIDGE_GAIN: f64 = 2.0;

// Relatives

/// Two values differ flatly below this similarity.
pub const FLAT_SIMILARITY: f64 = 0.25;
/// Relatives are this alike in the columns that are not personal. Those must weigh more than a sex and a country do.
pub const SHARED_LIKENESS: f64 = 0.75;
pub const MIN_SHARED_WEIGHT: f64 = 5.0;
/// Even in clean data, this share of the matches may differ flatly in a date, and this one in a name, which can change.
pub const FLAT_DATES: f64 = 0.03;
pub const FLAT_NAMES: f64 = 0.07;
/// Flat differences in other columns show errors up to this share. More of them are relatives too.
pub const MAX_FLAT_ELSEWHERE: f64 = 0.1;
/// Flat differences count only as far as they exceed what errors give by this many standard deviations.
pub const CHANCE_DEVIATIONS: f64 = 1.5;
/// The errors are allowed for generously, so at twice their number a pair's odds are as low as 1 to 64.
pub const RELATIVES_POWER: f64 = 6.0;
/// Rare relatives hide among the errors. So without a common birth date, two rows that share the rest and differ flatly
/// once have at most these odds, and each further such difference divides them by as much.
pub const MAX_FLAT_ODDS: f64 = 20.0;
/// A column that agrees in fewer matches than this, as the date of a visit does, says nothing about who a row is.
pub const MIN_EXACT_SHARE: f64 = 0.1;

// The weights

/// The `m` that the first and the last level start from. Long texts seldom agree exactly.
pub const START_EXACT: f64 = 0.85;
pub const START_EXACT_TEXT: f64 = 0.3;
pub const START_ELSE: f64 = 0.07;
/// This share of the people is taken to have moved at first.
pub const START_MOVERS: f64 = 0.1;
/// Random pairs include matches, which are taken out of `u`. This much of it always stays, or it could reach 0.
pub const MIN_KEPT_U: f64 = 0.02;
/// The rows up to this quantile of matches count in full, and none counts for more than those.
pub const FULL_COUNT_QUANTILE: f64 = 0.9;
/// Under the ceiling, expectation maximisation has settled after this many steps at most.
pub const EM_STEPS: usize = 12;
/// A row agrees with itself, which is no chance agreement, so this part of it is taken out of its value's share. The rest
/// stays, or agreement in a column of unique values would weigh infinitely.
pub const OWN_ROW: f64 = 0.995;
/// Within one table less is taken out, because a true pair has a value that stands there twice.
pub const OWN_ROW_IN_ONE_TABLE: f64 = 0.5;
/// How firmly a weight is held to where it started. Moving it by four bits must explain about one pair better.
pub const STIFFNESS: f64 = 0.1;
/// An idle column is held as if it had this stability, which leaves it next to no weight.
pub const MIN_STABILITY: f64 = 0.01;
/// The factor of rarity is multiplied by several bits, so it is held this much more firmly.
pub const RARITY_STIFFNESS: f64 = 20.0;

// Rivals

/// The share of left rows that are taken to have a match at first.
pub const START_SHARE: f64 = 0.5;
/// No input is taken to be matched more fully than this, or a row would be linked just for lack of a better partner.
pub const MAX_MATCHED: f64 = 0.97;
/// Chance does not explain a pair whose odds are this many bits.
pub const CLEAR_BITS: f64 = 7.0;
/// One short column never gives such odds. So the best this many rows count as clear too, if they are likely matches.
pub const MIN_CLEAR_ROWS: usize = 100;
/// Where a row has two true partners and one is better than a typical match, the other is too in one of three cases.
pub const DUPLICATES_PER_SIGHTING: f64 = 3.0;
/// A sample says nothing about duplicates unless it would show this many, if every entity had one.
pub const MIN_SIGHTINGS: f64 = 2.0;
/// From this share of entities with a further row on, rows are no rivals. One table counts the rows of such an entity.
pub const MANY_DUPLICATES: f64 = 0.5;
pub const MANY_FURTHER_PARTNERS: f64 = 0.33;
/// Within one table a third row is a rival at both ends of a pair, and may be a mere copy, so rivals count only this
/// much.
pub const SELF_JOIN_DUPLICATES: f64 = 0.6;
/// With rivals, probabilities and weights are fitted to each other this often.
pub const RIVAL_ROUNDS: usize = 10;
/// Between two tables, some runners-up are true duplicates, and wear the weights down in each round. The odds are
/// raised by this part of the matched share to make up for that, except among persons, where relatives would come in.
pub const ALLOWANCE: f64 = 0.45;
/// Between two tables of persons, a pair below the cut that merely lacks a rival is often of relatives or namesakes. So
/// it loses this part of the bits that the cut counts against it. With all of them, those who have moved would be lost.
pub const CUT_AMONG_RIVALS: f64 = 0.5;

// Moved values

/// Values move from one column to another if that explains this many matches, and this share of those that disagree.
pub const MIN_MOVED_MATCHES: f64 = 3.0;
pub const MIN_MOVED_SHARE: f64 = 0.03;

// Decisions

/// The standard deviations of the ways in which weights err without decisions. All may be too high or too low together,
/// and all may be too far from even odds.
pub const MODEL_SHIFT_BITS: f64 = 4.0;
pub const MODEL_STRETCH: f64 = 0.3;
/// One column's weights may be too large, too steep from agreement to `else`, or all too high.
pub const COLUMN_STRETCH: f64 = 0.3;
pub const COLUMN_TILT_BITS: f64 = 2.0;
pub const COLUMN_SHIFT_BITS: f64 = 1.0;
/// The step between two levels, and the factor of rarity, may each be off by themselves.
pub const STEP_BITS: f64 = 0.7;
pub const RARITY_LEEWAY: f64 = 0.15;
/// A column that seems idle has this part of a stable one's leeway.
pub const MIN_LEEWAY_PART: f64 = 0.3;
/// The strangers count for this part of their number. In full, the few that were drawn near even odds would outvote all
/// answers.
pub const STRANGER_PART: f64 = 0.01;
/// The share of the decisions that confirm the model: in a list of corrections, and among answers to questions.
/// The second is below a half, because questions follow the boundary as it moves away from where it was.
pub const CONFIRMING_SHARES: [f64; 2] = [0.03, 0.25];
/// The share of noes: in a list of known matches, and among answers.
pub const NO_SHARES: [f64; 2] = [0.005, 0.3];
/// For each pair of a one-sided list, this many links count as seen and left alone. So corrections turn a kind of pair only
/// if they are that many times as common in it as among all links.
pub const LINKS_PER_LISTED_PAIR: f64 = 16.0;
/// This share of the answers is taken to be careless.
pub const CARELESS_SHARE: f64 = 0.03;

// Questions

/// Most questions are drawn by this power of their doubt, which keeps them near even odds.
pub const DOUBT_POWER: f64 = 8.0;
/// All are drawn by this power of the share of their uncertainty that the earlier questions leave.
pub const NOVELTY_POWER: f64 = 4.0;
/// One question in this many is about a pair that the model is sure of. Their answers mostly confirm it, which also
/// tells a round of answers from a list of corrections.
pub const QUESTIONS_PER_CHECK: usize = 4;
/// This part of the weights' uncertainty counts as doubt. With all of it, odd pairs would crowd out the typical ones.
pub const ASKED_VARIANCE_PART: f64 = 0.3;
