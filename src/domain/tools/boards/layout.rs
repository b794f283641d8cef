//! The order that a column must be given so that some cards move and all others stay as they are.

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub issue_id: u64,
    pub column_id: u64,
    pub position: Option<usize>,
}

/// The column's cards once every move is made. Those without a position land last; of two with the same,
/// the first given comes first.
pub fn final_order(column_id: u64, current: &[u64], moves: &[Move]) -> Vec<u64> {
    let stays = |id: &u64| moves.iter().all(|moved| moved.issue_id != *id);
    let arriving = moves.iter().filter(|moved| moved.column_id == column_id);
    let (mut placed, last): (Vec<&Move>, Vec<&Move>) = arriving.partition(|moved| moved.position.is_some());
    let mut order: Vec<_> =
        current.iter().copied().filter(stays).chain(last.iter().map(|moved| moved.issue_id)).collect();
    placed.sort_by_key(|moved| moved.position);
    let mut free = 0;
    for moved in placed {
        let at = moved.position.unwrap_or_default().max(free).min(order.len());
        order.insert(at, moved.issue_id);
        free = at + 1;
    }
    order
}

/// What to send for the column now: the whole of it, since versions differ on where unlisted cards go.
/// Cards that a later step takes away keep their places until then.
pub fn order_to_send(column_id: u64, current: &[u64], moves: &[Move]) -> Vec<u64> {
    let mut order = final_order(column_id, current, moves);
    let leaves = |id: &u64| moves.iter().any(|moved| moved.issue_id == *id && moved.column_id != column_id);
    for (at, id) in current.iter().enumerate().filter(|(_, id)| leaves(id)) {
        order.insert(at.min(order.len()), *id);
    }
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn to(column_id: u64, issue_id: u64, position: Option<usize>) -> Move {
        Move { issue_id, column_id, position }
    }

    #[test]
    fn positions_are_places_in_the_finished_column() {
        let moves =
            [to(1, 7, Some(2)), to(1, 8, None), to(1, 3, Some(0)), to(1, 9, Some(0)), to(1, 6, Some(99))];
        assert_eq!(final_order(1, &[1, 2, 3], &moves), [3, 9, 7, 1, 2, 8, 6]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_move_loses_or_reorders_another_card(
            asked in prop::collection::btree_map(0..16u64, (1..3u64, prop::option::of(0..12usize)), 0..10),
        ) {
            let current: Vec<u64> = (0..8).collect();
            let moves: Vec<_> = asked.iter().map(|(id, (column, position))| to(*column, *id, *position)).collect();
            let (sent, last) = (order_to_send(1, &current, &moves), final_order(1, &current, &moves));
            let unmoved = |order: &[u64]| order.iter().copied().filter(|id| !asked.contains_key(id)).collect::<Vec<_>>();
            prop_assert_eq!(unmoved(&sent), unmoved(&current));
            prop_assert!(current.iter().all(|id| sent.iter().filter(|other| *other == id).count() == 1));
            let left: Vec<_> = sent.into_iter().filter(|id| asked.get(id).is_none_or(|(column, _)| *column == 1)).collect();
            prop_assert_eq!(left, last);
        }
    }
}
