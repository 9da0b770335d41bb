//! The argument `pairs`: exactly the listed pairs, each judged as it would be in the whole result.

use std::cmp::Reverse;

use super::selector::Selector;
use crate::error::Result;
use crate::operator::ListedPairs;
use crate::topk::{Hit, Match, Outcome, matches};

impl Selector<'_> {
    /// `candidates` has each row's rivals. A row's listed pairs are ranked among themselves.
    pub(super) fn listed_outcomes(
        &self,
        listed: &dyn ListedPairs,
        rows: &[u32],
        candidates: &[&[Hit]],
    ) -> Result<Vec<Outcome>> {
        let lists = listed.hits(rows)?;
        let mut allowed: Vec<Vec<Hit>> =
            lists.iter().map(|hits| hits.iter().filter(|own| own.1).map(|own| own.0).collect()).collect();
        self.only_if.map_or(Ok(()), |only_if| self.drop_failing(only_if, rows, &mut allowed))?;

        // The rivalry lists the candidates' probabilities first, and then the bystanders'.
        let (mut outcomes, mut bystanders, mut places) = (Vec::new(), Vec::new(), Vec::new());
        let (mut first_candidate, all_candidates) = (0, candidates.iter().map(|hits| hits.len()).sum::<usize>());
        for (index, (hits, allowed)) in lists.into_iter().zip(allowed).enumerate() {
            let (left, decisions) = (rows[index], self.probe.decisions_of(rows[index]));
            let verdict = |hit: Hit| Some(decisions[decisions.binary_search_by_key(&hit.row, |own| own.0).ok()?].1);
            let as_decided =
                |(hit, _): (Hit, bool)| if verdict(hit) == Some(true) { Hit::decided(hit.row) } else { hit };
            let mut hits: Vec<Hit> = hits.into_iter().map(as_decided).collect();
            hits.sort_unstable_by_key(|hit| (Reverse(hit.score), hit.row));
            for found in matches(&hits, usize::MAX) {
                let is_allowed = || allowed.binary_search_by_key(&found.hit.row, |own| own.row).is_ok();
                let is_ruled_out = !verdict(found.hit).unwrap_or_else(is_allowed);
                outcomes.push(Outcome { left, found: Some(Match { is_ruled_out, ..found }), displaced: false });
                let as_candidate = candidates[index].iter().position(|&own| own == found.hit);
                places.push(as_candidate.map_or(all_candidates + bystanders.len(), |place| first_candidate + place));
                bystanders.extend(as_candidate.is_none().then_some((index as u32, found.hit)));
            }
            first_candidate += candidates[index].len();
        }
        if let Some(rivalry) = self.probe.rivalry() {
            let probabilities = rivalry.probabilities(candidates, &bystanders);
            let all = outcomes.iter_mut().filter_map(|outcome| outcome.found.as_mut());
            all.zip(places).for_each(|(found, place)| found.probability = Some(probabilities[place]));
        }
        Ok(outcomes)
    }
}
