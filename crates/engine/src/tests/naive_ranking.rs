//! `top_k` and `one_to_one` by sorting all pairs.

/// A pair that has passed the threshold and `only_if`.
#[derive(Clone, Copy, Debug)]
pub struct Pair<Score> {
    pub left: usize,
    pub right: usize,
    pub score: Score,
}

/// A pair with its rank and whether it is tied.
pub type Ranked<Score> = (Pair<Score>, usize, bool);

/// Ties go to the row with the smaller key, and then to the earlier one.
pub fn rank<Score: PartialOrd + Copy>(
    mut pairs: Vec<Pair<Score>>,
    keys: [&[i64]; 2],
    top_k: usize,
    one_to_one: bool,
) -> Vec<Ranked<Score>> {
    let place = |pair: &Pair<Score>| (keys[0][pair.left], pair.left, keys[1][pair.right], pair.right);
    let better_first =
        |a: &Pair<Score>, b: &Pair<Score>| b.score.partial_cmp(&a.score).unwrap().then(place(a).cmp(&place(b)));
    pairs.sort_by(|a, b| a.left.cmp(&b.left).then(better_first(a, b)));
    let mut ranked = Vec::new();
    for of_row in pairs.chunk_by(|a, b| a.left == b.left) {
        let equals = of_row
            .chunk_by(|a, b| a.score == b.score)
            .flat_map(|equal| equal.iter().map(|&pair| (pair, equal.len() > 1)));
        ranked.extend(equals.zip(1..).map(|((pair, tied), rank)| (pair, rank, tied)));
    }
    ranked.sort_by(|a, b| better_first(&a.0, &b.0));
    let mut is_taken = keys.map(|keys| vec![false; keys.len()]);
    ranked.retain(|&(pair, rank, _)| {
        let is_free = !is_taken[0][pair.left] && !is_taken[1][pair.right];
        if is_free {
            (is_taken[0][pair.left], is_taken[1][pair.right]) = (true, true);
        }
        if one_to_one { is_free } else { rank <= top_k }
    });
    ranked
}
