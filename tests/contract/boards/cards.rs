use crate::support::board::cards;
use crate::support::*;

scenarios!(
    cards_land_in_the_order_given,
    a_move_leaves_other_cards_in_order,
    ten_cards_move_in_three_requests,
    no_card_leaves_another_board_unasked,
    an_organisations_board_holds_cards_of_several_repositories,
    a_user_has_boards_too,
    write_repos_covers_the_board_and_the_card,
);
scenarios!([v11, v17, real]: moves_side_by_side_do_not_undo_each_other);
scenarios!([v17, real]: a_board_is_found_at_the_end_of_a_long_timeline);

async fn cards_land_in_the_order_given(w: World) {
    let w = w.private_with(6).await;
    let board = w.board(&[3, 1, 2]).await;
    let added =
        w.ok("add_cards", board.with(json!({"indexes": [5, 1, 4], "column_id": board.columns[2]}))).await;
    let placed =
        |number, position| json!({"number": number, "column_id": board.columns[2], "position": position});
    added.has(json!({"cards": [placed(5, 0), placed(1, 1), placed(4, 2)]}));
    w.ok("add_cards", board.with(json!({"indexes": [5, 3]}))).await.wrote_nothing();
    w.failed("add_cards", board.with(json!({"indexes": [6, 77]})), "not_found")
        .await
        .says("77")
        .wrote_nothing();
    assert_eq!(w.layout(&board).await, json!([[3, 2], [], [5, 1, 4], []]));

    w.ok("remove_cards", board.with(json!({"indexes": [1, 3]}))).await.has(json!({"removed": [1, 3]}));
    assert_eq!(w.layout(&board).await, json!([[2], [], [5, 4], []]));

    let bare = w.ok("create_project", json!({"title": "No columns"})).await;
    w.ok("add_cards", json!({"project_id": bare["id"], "indexes": [6, 1]})).await;
    assert_eq!(
        cards(&w.ok("get_project", json!({"project_id": bare["id"]})).await, "number"),
        json!([[6, 1]])
    );
}

async fn a_move_leaves_other_cards_in_order(w: World) {
    let w = w.private_with(7).await;
    let board = w.board(&[1, 2, 3, 4, 5, 6, 7]).await;
    let at = |column: usize, index, position| json!({"index": index, "column_id": board.columns[column], "position": position});
    for (moves, layout) in [
        (json!([board.to(1, 6), board.to(1, 2), board.to(1, 4)]), json!([[1, 3, 5, 7], [6, 2, 4], [], []])),
        (json!([board.to(1, 1)]), json!([[3, 5, 7], [6, 2, 4, 1], [], []])),
        (json!([at(1, 1, 0), at(1, 7, 2)]), json!([[3, 5], [1, 6, 7, 2, 4], [], []])),
        (json!([at(0, 6, 1), at(1, 3, 99), board.to(3, 2)]), json!([[5, 6], [1, 7, 4, 3], [], [2]])),
    ] {
        w.ok("move_cards", board.with(json!({"moves": moves}))).await;
        assert_eq!(w.layout(&board).await, layout);
    }
    for wrong in [board.to(1, 99), json!({"index": 1, "column_id": 999_999})] {
        w.failed("move_cards", board.with(json!({"moves": [board.to(2, 5), wrong]})), "not_found")
            .await
            .wrote_nothing();
    }
}

async fn ten_cards_move_in_three_requests(w: World) {
    let w = w.private_with(10).await;
    let numbers: Vec<_> = (1..=10).collect();
    let board = w.board(&numbers).await;
    let moves: Vec<_> = numbers.iter().map(|index| board.to(3, *index)).collect();
    let moved = w.ok("move_cards", board.with(json!({"moves": moves}))).await;
    assert_eq!(moved.requests.len(), 3, "{moved}");
    assert_eq!(w.layout(&board).await[3], json!(numbers));
}

async fn no_card_leaves_another_board_unasked(w: World) {
    let w = w.private_with(3).await;
    let (first, second) = (w.board(&[1, 2]).await, w.board(&[]).await);
    let refused = w.failed("add_cards", second.with(json!({"indexes": [3, 1]})), "conflict").await;
    refused
        .is(json!({"evidence": {"on_other_boards": [{"project_id": first.id, "indexes": [1]}]}}))
        .wrote_nothing();
    w.failed("remove_cards", second.with(json!({"indexes": [1]})), "not_found").await.wrote_nothing();
    assert_eq!(w.layout(&first).await[0], json!([1, 2]));

    let taken = w.ok("add_cards", second.with(json!({"indexes": [1], "take_from_other_board": true}))).await;
    assert!(taken.requests.iter().all(|sent| !sent.target.ends_with("/timeline")), "{taken}");
    w.ok("remove_cards", first.with(json!({"indexes": [2]}))).await;
    w.ok("add_cards", second.with(json!({"indexes": [2]}))).await;
    assert_eq!(
        (w.layout(&first).await[0].clone(), w.layout(&second).await[0].clone()),
        (json!([]), json!([1, 2]))
    );
}

async fn a_board_is_found_at_the_end_of_a_long_timeline(w: World) {
    let w = w.private_with(1).await;
    for _ in 0..55 {
        w.comment(1, "Any news?").await;
    }
    let (_first, second) = (w.board(&[1]).await, w.board(&[]).await);
    w.failed("add_cards", second.with(json!({"indexes": [1]})), "conflict").await;
}

async fn an_organisations_board_holds_cards_of_several_repositories(w: World) {
    w.issue("Public").await;
    let w = w.private_with(1).await.by(&w.admin);
    let board = w.board_at(json!({"repo": null})).await;
    for repo in ["vault", "rocket"] {
        w.ok("add_cards", board.with(json!({"indexes": [1], "card_repo": repo}))).await;
    }
    let to_done = json!({"index": 1, "repo": "rocket", "column_id": board.columns[3]});
    let moved = w.ok("move_cards", board.with(json!({"moves": [to_done]}))).await;
    moved.has(json!({"cards": [{"number": 1, "repo": "rocket", "position": 0}]}));
    let seen = w.ok("get_project", board.with(json!({}))).await;
    assert_eq!(cards(&seen, "repo"), json!([["vault"], [], [], ["rocket"]]));
    assert_eq!(cards(&seen, "title"), json!([["Task 1"], [], [], ["Public"]]));
    let visitor = w.by(&w.reader.with_password("")).ok("get_project", board.with(json!({}))).await;
    let titles = cards(visitor.notes("visitor"), "title");
    // Gitea shows a visitor the private card too.
    assert!(titles[3] == json!(["Public"]) && (w.forgejo.is_none() || titles[0] == json!([])), "{visitor}");
    for repo in [json!(null), json!("-")] {
        w.ok("list_projects", json!({"repo": repo})).await.lists("id", json!([board.id]));
    }
    w.ok("list_projects", json!({})).await.lists("id", json!([]));

    let milestone = w.milestone("v1").await;
    w.patch("issues/1", json!({"milestone": milestone})).await;
    let planned = w.ok("get_project", board.with(json!({"milestone": "V1"}))).await;
    assert_eq!(cards(&planned, "repo"), json!([["vault"], [], [], []]));
    w.failed("get_project", board.with(json!({"milestone": "v2"})), "not_found").await;

    let own = w.board(&[]).await;
    w.by(&w.writer).failed("add_cards", own.with(json!({"indexes": [1]})), "conflict").await;
    let later = w.ok("create_column", board.with(json!({"title": "Later"}))).await;
    let change = json!({"column_id": later["id"], "title": "Soon", "default": true, "position": 4});
    w.ok("update_column", board.with(change)).await.has(json!({"title": "Soon", "default": true}));
    w.ok("update_project", board.with(json!({"title": "Roadmap", "state": "closed"}))).await;
    w.ok("remove_cards", board.with(json!({"indexes": [1], "card_repo": "vault"}))).await;
    assert_eq!(w.layout(&board).await, json!([[], [], [], [1], []]));
    w.ok("delete_project", board.with(json!({"confirm": format!("delete project {}#{}", w.org, board.id)})))
        .await;
}

async fn a_user_has_boards_too(w: World) {
    let (w, me) = (w.by(&w.writer), &w.writer.login);
    w.post("/user/repos", json!({"name": "notes", "private": true})).await;
    w.post(&format!("/repos/{me}/notes/issues"), json!({"title": "Mine"})).await;
    let board = w.board_at(json!({"owner": me, "repo": null})).await;
    w.ok(
        "add_cards",
        board.with(json!({"indexes": [1], "card_repo": "notes", "column_id": board.columns[1]})),
    )
    .await;
    assert_eq!(w.layout(&board).await, json!([[], [1], [], []]));
}

async fn write_repos_covers_the_board_and_the_card(w: World) {
    let w = w.private_with(1).await.by(&w.admin);
    let (shared, own) = (w.board_at(json!({"repo": null})).await, w.board(&[]).await);
    let add = shared.with(json!({"indexes": [1], "card_repo": "vault"}));
    let one_repository = w.with("WRITE_REPOS", w.slug());
    one_repository.refused("add_cards", add.clone(), "write_gate_disabled").await;
    one_repository
        .refused("create_project", json!({"repo": null, "title": "A"}), "write_gate_disabled")
        .await;
    w.with("WRITE_REPOS", format!("{}/rocket", w.org))
        .refused("add_cards", own.with(json!({"indexes": [1]})), "write_gate_disabled")
        .await;
    w.with("WRITE_REPOS", format!("{}/*", w.org)).ok("add_cards", add).await;

    // Taking a card changes the board that it leaves.
    let take = own.with(json!({"indexes": [1], "take_from_other_board": true}));
    one_repository.failed("add_cards", take, "write_gate_disabled").await.wrote_nothing();
}

async fn moves_side_by_side_do_not_undo_each_other(w: World) {
    let w = w.private_with(3).await;
    let board = w.board(&[1, 2, 3]).await;
    w.tap.interleave();
    let shift = |column, index| w.ok("move_cards", board.with(json!({"moves": [board.to(column, index)]})));
    tokio::join!(shift(1, 3), shift(0, 1));
    assert_eq!(w.layout(&board).await, json!([[2, 1], [3], [], []]));
}
