//! Numbers files in their order, so that a row's position is its file's rank and its offset there.
//!
//! Kept outputs hold positions, so a file must keep its rank while others come and go. Ranks leave room for that.

use crate::Position;

const RANKS: u64 = Position::RANKS;
const MOST_SPACING: u64 = 256;

/// Ascending ranks for files that had the `earlier` ones, or `None` if there are too many files.
pub fn assign(earlier: &[Option<u64>]) -> Option<Vec<u64>> {
    keeping(earlier).or_else(|| keeping(&vec![None; earlier.len()]))
}

fn keeping(earlier: &[Option<u64>]) -> Option<Vec<u64>> {
    let spacing = (RANKS / 2 / (earlier.len() as u64 + 1)).clamp(1, MOST_SPACING);
    let first_known = (0..)
        .zip(earlier)
        .find_map(|(before, rank)| Some((before, (*rank)?)));
    let mut last = first_known.map_or(RANKS / 8, |(before, rank)| {
        rank.saturating_sub((before + 1) * spacing)
    });
    let last_known = earlier.iter().rposition(Option::is_some);
    let rank = |(at, earlier): (usize, &Option<u64>)| {
        // Rotation puts each new file right after the one before, so the room is left behind it.
        let step = if Some(at) < last_known { 1 } else { spacing };
        last = earlier.filter(|rank| *rank > last).unwrap_or(last + step);
        (last < RANKS).then_some(last)
    };
    earlier.iter().enumerate().map(rank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_keep_their_ranks_while_others_come_between_and_around_them() {
        let first = assign(&[None; 3]).unwrap();
        let earlier = [
            None,
            Some(first[0]),
            None,
            None,
            Some(first[1]),
            Some(first[2]),
            None,
        ];
        let ranks = assign(&earlier).unwrap();
        assert!(ranks.is_sorted_by(|left, right| left < right));
        assert_eq!([ranks[1], ranks[4], ranks[5]], first[..]);
    }

    #[test]
    fn ranks_ascend_whatever_they_were() {
        for earlier in [
            [Some(9), Some(9), Some(3)],
            [Some(RANKS - 1), None, None],
            [None, None, Some(0)],
        ] {
            let ranks = assign(&earlier).unwrap();
            assert!(
                ranks.is_sorted_by(|left, right| left < right) && ranks[2] < RANKS,
                "{ranks:?}"
            );
        }
    }
}
