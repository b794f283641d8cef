//! The sweep's cases for boards. The path `boards` is the fake's own record of them.

use super::sweep::{Case, sweep};
use crate::support::board::Board;
use crate::support::*;

sweep!(
    create_project_and_sign_in,
    update_project,
    delete_project,
    create_column,
    update_column,
    delete_column,
    add_cards,
    take_a_card,
    move_cards,
    remove_cards,
);

/// Issues 1 to 4, the first three of them in the first column.
async fn seeded(w: &World) -> Board {
    for title in ["One", "Two", "Three", "Four"] {
        w.issue(title).await;
    }
    w.board(&[1, 2, 3]).await
}

fn laid_out(columns: Value) -> Value {
    let columns = columns.as_array().unwrap().iter().map(|cards| json!({"cards": cards}));
    json!({"columns": columns.collect::<Value>()})
}

async fn create_project_and_sign_in(_: &World) -> Case {
    let fields = json!({"title": "Plan", "description": "Ours", "template": "basic_kanban", "card_type": "images_and_text"});
    let made = json!({"title": "Plan", "description": "Ours", "card_type": "images_and_text", "columns": [{}, {}, {}, {}]});
    Case::new("create_project", fields).wants("boards", json!([made]))
}

async fn update_project(w: &World) -> Case {
    let edited = json!({"title": "New", "closed": true, "description": "Our **plan**", "card_type": "images_and_text"});
    Case::new("update_project", w.board(&[]).await.with(json!({"title": "New", "state": "closed"})))
        .wants("boards", json!([edited]))
}

async fn delete_project(w: &World) -> Case {
    let arguments = w.board(&[]).await.with(json!({"confirm": "delete project acme/rocket#1"}));
    Case::new("delete_project", arguments).wants("boards", json!([]))
}

async fn create_column(w: &World) -> Case {
    let column = json!({"title": "Later", "color": "#112233"});
    Case::new("create_column", w.board(&[]).await.with(column.clone()))
        .wants("boards", json!([{"columns": [{}, {}, {}, {}, column]}]))
}

async fn update_column(w: &World) -> Case {
    let board = w.board(&[]).await;
    w.ok("update_column", board.with(json!({"column_id": board.columns[2], "color": "#112233"}))).await;
    let change = json!({"column_id": board.columns[2], "title": "Now", "default": true, "position": 0});
    let columns = json!([{"title": "Now", "color": "#112233", "default": true}, {"title": "Backlog"}, {"title": "To Do"}, {}]);
    Case::new("update_column", board.with(change)).wants("boards", json!([{"columns": columns}]))
}

async fn delete_column(w: &World) -> Case {
    let board = seeded(w).await;
    w.ok("move_cards", board.with(json!({"moves": [board.to(1, 1)]}))).await;
    let arguments = board.with(json!({"column_id": 2, "confirm": "delete column acme/rocket#1/2"}));
    Case::new("delete_column", arguments).wants("boards", json!([laid_out(json!([[2, 3, 1], [], []]))]))
}

async fn add_cards(w: &World) -> Case {
    let board = seeded(w).await;
    Case::new("add_cards", board.with(json!({"indexes": [4, 2], "column_id": board.columns[1]})))
        .wants("boards", json!([laid_out(json!([[1, 3], [4, 2], [], []]))]))
}

async fn take_a_card(w: &World) -> Case {
    seeded(w).await;
    Case::new("add_cards", w.board(&[]).await.with(json!({"indexes": [2], "take_from_other_board": true})))
        .wants("boards", json!([laid_out(json!([[1, 3], [], [], []])), laid_out(json!([[2], [], [], []]))]))
}

async fn move_cards(w: &World) -> Case {
    let board = seeded(w).await;
    Case::new("move_cards", board.with(json!({"moves": [board.to(0, 1), board.to(2, 2)]})))
        .wants("boards", json!([laid_out(json!([[3, 1], [], [2], []]))]))
}

async fn remove_cards(w: &World) -> Case {
    Case::new("remove_cards", seeded(w).await.with(json!({"indexes": [1, 3]})))
        .wants("boards", json!([laid_out(json!([[2], [], [], []]))]))
}
