use crate::support::*;

scenarios!(
    an_edit_keeps_what_it_was_not_given,
    repeated_titles_on_more_than_a_page_of_boards,
    a_column_edit_keeps_what_it_was_not_given,
    deleting_a_column_or_a_board_keeps_the_issues,
    a_board_takes_twenty_columns,
    a_reader_changes_nothing,
    a_renamed_repository_is_named,
);
scenarios!([v17]: bad_arguments_are_refused, calls_side_by_side_each_find_their_own_board);

async fn an_edit_keeps_what_it_was_not_given(w: World) {
    let w = w.private_with(0).await;
    let (title, text) =
        ("Q3 <b>&amp; \"more\"</b> 🚀 50%+", "\n### Goals\r\n\r\n</textarea> `Vec<T>` &lt; a+b \n");
    let fields = json!({"title": title, "description": text, "card_type": "images_and_text"});
    let made = w.ok("create_project", fields.clone()).await;
    made.has(fields).has(json!({"state": "open", "columns": []}));
    let id = &made["id"];

    let renamed = w
        .ok("update_project", json!({"project_id": id, "title": "Q4", "description": "", "state": "closed"}))
        .await;
    renamed
        .has(json!({"title": "Q4", "description": text, "card_type": "images_and_text", "state": "closed"}));
    let plain = w.ok("update_project", json!({"project_id": id, "card_type": "text_only"})).await;
    plain.has(json!({"title": "Q4", "description": text, "card_type": "text_only", "state": "closed"}));
    w.ok("get_project", json!({"project_id": id}))
        .await
        .has(json!({"description": text, "state": "closed", "total": 0}));
    w.ok("update_project", json!({"project_id": id, "state": "open"})).await.has(json!({"state": "open"}));

    let cleared = w.call("update_project", json!({"project_id": id, "clear": ["description"]})).await;
    if w.since(17) {
        cleared
            .is(json!({"outcome": "unverified", "evidence": {"not_applied": ["description"]}}))
            .notes("Forgejo 17");
    } else {
        cleared.has(json!({"title": "Q4", "description": ""}));
    }
}

async fn repeated_titles_on_more_than_a_page_of_boards(w: World) {
    let w = w.private_with(0).await;
    let mut ids = Vec::new();
    for at in 0..23 {
        let description = format!("### Sprint {at}");
        let made = w.ok("create_project", json!({"title": "Sprint", "description": description})).await;
        ids.insert(0, number(&made.has(json!({"description": description}))["id"]));
    }
    w.ok("update_project", json!({"project_id": ids[5], "state": "closed"})).await;

    let all = w.ok("list_projects", json!({"state": "all"})).await;
    assert_eq!(all.column("id"), json!(ids));
    let closed = w.ok("list_projects", json!({"state": "closed"})).await;
    closed.has(json!({"items": [{"id": ids[5], "title": "Sprint", "state": "closed"}]}));
    let last = w.ok("list_projects", json!({"page": 3, "limit": 10})).await;
    last.has(json!({"total": 22, "has_more": false})).lists("id", json!(ids[21..]));
}

async fn a_column_edit_keeps_what_it_was_not_given(w: World) {
    let w = w.private_with(0).await;
    let board = w.board(&[]).await;
    let made = w.ok("create_column", board.with(json!({"title": "Done", "color": "1F883D"}))).await;
    made.has(json!({"title": "Done", "color": "#1f883d", "position": 4, "default": false}));
    assert!(!board.columns.contains(&number(&made["id"])));
    let update = async |mut change: Value| {
        change["column_id"] = made["id"].clone();
        w.ok("update_column", board.with(change)).await
    };

    let title = "<i>Shipped</i> & 🎉";
    update(json!({"title": title, "default": false})).await.has(json!({"title": title, "color": "#1f883d"}));
    update(json!({"color": "#000"})).await.has(json!({"title": title, "color": "#000000"}));
    update(json!({"position": 0, "default": true}))
        .await
        .has(json!({"position": 0, "default": true, "color": "#000000"}));
    update(json!({"clear": ["color"]})).await.has(json!({"title": title, "color": null, "position": 0}));
    let titles = json!([{"title": title}, {"title": "Backlog", "default": false}, {"title": "To Do"}, {}, {"title": "Done"}]);
    w.ok("get_project", board.with(json!({}))).await.has(json!({"columns": titles}));
    w.failed("update_column", board.with(json!({"column_id": 999_999, "title": "X"})), "not_found")
        .await
        .says("To Do")
        .wrote_nothing();
}

async fn deleting_a_column_or_a_board_keeps_the_issues(w: World) {
    let w = w.private_with(3).await;
    let board = w.board(&[1, 2, 3]).await;
    w.ok("move_cards", board.with(json!({"moves": [board.to(1, 2), board.to(1, 1)]}))).await;
    let column = |at: usize| {
        let id = board.columns[at];
        board.with(
            json!({"column_id": id, "confirm": format!("delete column {}#{}/{id}", w.slug(), board.id)}),
        )
    };
    w.failed("delete_column", column(0), "conflict").await.says("default column").wrote_nothing();
    let deleted = w.ok("delete_column", column(1)).await;
    deleted.has(
        json!({"deleted": true, "cards_moved": 2, "moved_to": {"id": board.columns[0], "title": "Backlog"}}),
    );
    assert_eq!(w.layout(&board).await, json!([[3, 2, 1], [], []]));

    let confirm = format!("delete project {}#{}", w.slug(), board.id);
    w.refused("delete_project", board.with(json!({})), "confirmation_required").await.says(&confirm);
    let deleted = w.ok("delete_project", board.with(json!({"confirm": confirm}))).await;
    // The page that says "not found" itself shows that the session held.
    assert_eq!(deleted.has(json!({"id": board.id, "deleted": true})).requests.len(), 3, "{deleted}");
    w.failed("get_project", board.with(json!({})), "not_found").await;
    // Their timelines still name the deleted board.
    let next = w.board(&[1, 2]).await;
    assert_eq!(w.layout(&next).await[0], json!([1, 2]));
}

async fn a_board_takes_twenty_columns(w: World) {
    let board = w.board(&[]).await;
    for position in 4..20 {
        w.ok("create_column", board.with(json!({"title": "Later"}))).await.has(json!({"position": position}));
    }
    w.failed("create_column", board.with(json!({"title": "Later"})), "conflict").await.wrote_nothing();
}

async fn a_reader_changes_nothing(w: World) {
    let w = w.private_with(2).await;
    let board = w.board(&[1]).await;
    w.ok("update_project", board.with(json!({"state": "closed"}))).await;
    let reader = w.by(&w.reader);
    let seen = reader.ok("get_project", board.with(json!({}))).await;
    seen.has(json!({"title": "Plan", "state": "closed", "description": "Our plan", "total": 1}))
        .notes("rendered");

    for (tool, arguments) in [
        ("create_project", json!({"title": "Mine"})),
        ("update_project", board.with(json!({"title": "Mine"}))),
        ("create_column", board.with(json!({"title": "Mine"}))),
        ("move_cards", board.with(json!({"moves": [board.to(1, 1)]}))),
        ("add_cards", board.with(json!({"indexes": [2]}))),
        ("remove_cards", board.with(json!({"indexes": [1]}))),
    ] {
        reader.failed(tool, arguments, "permission_denied").await;
    }
    assert_eq!(w.layout(&board).await, json!([[1], [], [], []]));
}

async fn a_renamed_repository_is_named(w: World) {
    let board = w.board(&[]).await;
    w.patch("", json!({"name": "shuttle"})).await;
    let moved = w.failed("update_project", board.with(json!({"title": "New"})), "not_found").await;
    moved.is(json!({"evidence": {"moved_to": format!("{}/shuttle", w.org)}})).wrote_nothing();
}

async fn bad_arguments_are_refused(w: World) {
    let twice = json!([{"index": 1, "column_id": 1}, {"index": 1, "column_id": 2}]);
    for (tool, arguments, field) in [
        ("create_project", json!({"title": " \t"}), "title"),
        ("create_project", json!({"title": "é".repeat(101)}), "title"),
        ("create_column", json!({"project_id": 1, "title": "A", "color": "red"}), "color"),
        ("update_column", json!({"project_id": 1, "column_id": 1, "default": false}), "at least one change"),
        (
            "update_project",
            json!({"project_id": 1, "description": "A", "clear": ["description"]}),
            "description",
        ),
        ("add_cards", json!({"project_id": 1, "indexes": []}), "indexes"),
        ("add_cards", json!({"project_id": 1, "indexes": [1], "card_repo": "other"}), "card_repo"),
        ("remove_cards", json!({"project_id": 1, "indexes": [1], "repo": null}), "card_repo"),
        ("move_cards", json!({"project_id": 1, "moves": twice}), "moves"),
        ("list_projects", json!({"owner": "api", "repo": "v1"}), "owner"),
        ("list_projects", json!({"repo": "../x"}), "repo"),
        ("get_issues", json!({"indexes": (1..=51).collect::<Vec<_>>()}), "indexes"),
    ] {
        w.refused(tool, arguments, "validation_failed").await.says(field);
    }
}

async fn calls_side_by_side_each_find_their_own_board(w: World) {
    w.tap.interleave();
    let create =
        |description: &str| w.ok("create_project", json!({"title": "Same", "description": description}));
    let (first, second) = tokio::join!(create("first"), create("second"));
    assert_ne!(first["id"], second["id"]);
}
