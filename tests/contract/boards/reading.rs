use crate::support::board::cards;
use crate::support::*;

scenarios!(
    cards_have_exact_titles_and_can_be_pull_requests,
    filters_leave_every_column,
    fifty_cards_with_bodies_take_three_requests,
    issues_come_in_the_order_asked,
);
scenarios!([v17]:
    a_thousand_cards_are_each_read_once_within_the_budget,
    scattered_cards_cost_no_more_than_single_reads,
    a_card_that_cannot_be_read_keeps_its_place,
    unknown_markup_is_never_an_empty_board,
    issues_that_do_not_fit_are_named,
);

async fn cards_have_exact_titles_and_can_be_pull_requests(w: World) {
    let w = w.private_with(0).await;
    let title = "Fix `Vec<T>` & **bold** :rocket: 👩‍🚀 <b>#1</b>";
    let (label, assignees) = (w.label("bug").await, json!([w.writer.login]));
    w.issue_with(json!({"title": title, "body": "Steps", "labels": [label], "assignees": assignees})).await;
    w.issue(title).await;
    let pull = w.pull("fix").await;
    w.comment(pull.number, "Looks right").await;
    let board = w.board(&[pull.number, 2, 1]).await;

    let seen = w.ok("get_project", board.with(json!({"include": ["bodies", "comments"]}))).await;
    let expected = json!([
        {"number": 3, "title": "Merge fix", "is_pull_request": true, "comments": {"items": [{"body": "Looks right"}]}},
        {"number": 2, "title": title, "comments": null},
        {"number": 1, "title": title, "body": "Steps", "labels": ["bug"], "assignees": assignees, "state": "open", "id": null},
    ]);
    seen.has(
        json!({"description": "Our **plan**", "columns": [{"default": true, "cards": expected}, {}, {}, {}]}),
    )
    .says(title);
    w.ok("move_cards", board.with(json!({"moves": [board.to(3, pull.number)]}))).await;
    w.patch("pulls/3", json!({"state": "closed"})).await;
    assert_eq!(
        cards(&w.ok("get_project", board.with(json!({"state": "closed"}))).await, "number"),
        json!([[], [], [], [3]])
    );
}

async fn filters_leave_every_column(w: World) {
    let w = w.private_with(4).await;
    let milestone = w.milestone("v1 & on").await;
    w.milestone("unused").await;
    w.patch("issues/2", json!({"state": "closed", "milestone": milestone})).await;
    w.patch("issues/3", json!({"milestone": milestone})).await;
    let board = w.board(&[1, 2, 3, 4]).await;
    w.ok("move_cards", board.with(json!({"moves": [board.to(1, 3), board.to(1, 4)]}))).await;
    for (filter, expected) in [
        (json!({"state": "open"}), json!([[1], [3, 4], [], []])),
        (json!({"milestone": "v1 & on"}), json!([[2], [3], [], []])),
        (json!({"milestone": milestone, "state": "closed"}), json!([[2], [], [], []])),
        (json!({"milestone": "unused"}), json!([[], [], [], []])),
        (json!({"column_id": board.columns[1]}), json!([[], [3, 4], [], []])),
        (json!({"offset": 1, "limit": 2}), json!([[2], [3], [], []])),
    ] {
        assert_eq!(
            cards(&w.ok("get_project", board.with(filter.clone())).await, "number"),
            expected,
            "{filter}"
        );
    }
    w.failed("get_project", board.with(json!({"milestone": "v2"})), "not_found").await.says("v1 & on");
    w.failed("get_project", board.with(json!({"column_id": 999_999})), "not_found").await;
    w.failed("list_projects", json!({"repo": "vualt"}), "not_found").await;
}

async fn fifty_cards_with_bodies_take_three_requests(w: World) {
    let w = w.private_with(50).await;
    let board = w.board(&(1..=50).collect::<Vec<_>>()).await;
    let seen = w.ok("get_project", board.with(json!({"include": ["bodies"]}))).await;
    seen.has(json!({"total": 50, "returned": 50, "truncated": false, "next_offset": null, "error_count": 0}));
    assert_eq!(
        cards(&seen, "body")[0],
        (1..=50).map(|number| format!("Body of {number}")).collect::<Value>()
    );
    assert_eq!(seen.requests.len(), 3, "{seen}");
}

async fn issues_come_in_the_order_asked(w: World) {
    let w = w.private_with(4).await;
    let seen = w.ok("get_issues", json!({"indexes": [4, 99, 1, 2], "include": ["bodies"]})).await;
    let rows = json!([{"number": 4, "body": "Body of 4"}, {"number": 99, "error": {"reason": "not_found"}}, {"title": "Task 1"}, {}]);
    seen.has(json!({"items": rows, "error_count": 1}));
    w.ok("get_issues", json!({"indexes": [98]})).await.has(json!({"error_count": 1}));
    w.failed("get_issues", json!({"repo": "vualt", "indexes": [1]}), "not_found").await;
}

async fn a_thousand_cards_are_each_read_once_within_the_budget(w: World) {
    for number in 1..=1000 {
        w.issue_with(
            json!({"title": format!("{number} {}", "long ".repeat(20)), "body": "text ".repeat(100)}),
        )
        .await;
    }
    let numbers: Vec<_> = (1..=1000).collect();
    let board = w.board(&numbers).await;
    let (mut read, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let part = w
            .ok("get_project", board.with(json!({"offset": offset, "limit": 200, "include": ["bodies"]})))
            .await;
        assert!(part.requests.len() <= 8, "{part}");
        read.extend(cards(&part, "number")[0].as_array().unwrap().iter().map(number));
        offset = part["next_offset"].clone();
    }
    assert_eq!(read, numbers);
}

async fn scattered_cards_cost_no_more_than_single_reads(w: World) {
    let w = w.private_with(300).await;
    for (indexes, requests) in
        [(json!([1, 120, 290]), 3), (json!([101, 102, 103, 104, 105]), 2), (json!([1, 2, 3, 160, 300]), 3)]
    {
        let seen = w.ok("get_issues", json!({"indexes": indexes})).await;
        assert_eq!((seen.column("number"), seen.requests.len()), (indexes, requests), "{seen}");
    }
}

async fn a_card_that_cannot_be_read_keeps_its_place(w: World) {
    let w = w.private_with(2).await;
    let board = w.board(&[1, 2]).await;
    w.tap.inject(|sent| {
        ["/issues", "/issues/1"].iter().any(|end| sent.path().ends_with(end)).then(|| Fault::status(500))
    });
    let rows = json!([{"number": 1, "error": {"reason": "upstream_error"}}, {"title": "Task 2"}]);
    w.ok("get_project", board.with(json!({})))
        .await
        .has(json!({"error_count": 1, "columns": [{"cards": rows}, {}, {}, {}]}));
}

async fn unknown_markup_is_never_an_empty_board(w: World) {
    let w = w.private_with(2).await;
    let board = w.board(&[1, 2]).await;
    for fault in [Fault::Html, Fault::HalfJson] {
        w.tap.inject(move |sent| sent.path().contains("/projects").then(|| fault.clone()));
        w.failed("get_project", board.with(json!({})), "unexpected_response").await;
        w.failed("list_projects", json!({}), "unexpected_response").await;
    }
}

async fn issues_that_do_not_fit_are_named(w: World) {
    for _ in 0..30 {
        w.issue_with(json!({"title": "Long", "body": "text ".repeat(200)})).await;
    }
    let (w, all) = (w.with("MAX_RESULT_BYTES", 8192), (1..=30).collect::<Vec<u64>>());
    let part = w.ok("get_issues", json!({"indexes": all, "include": ["bodies"]})).await;
    let count = number(&part["count"]) as usize;
    assert_eq!(part.column("number"), json!(all[..count]));
    part.has(json!({"next_indexes": all[count..]})).notes("next_indexes");
}
