//! A board to work on. Boards have no REST routes, so they are seeded through the tools.

use super::answer::Answer;
use super::{Value, World, json, number};

pub struct Board {
    pub id: u64,
    /// Backlog (the default), To Do, In Progress and Done.
    pub columns: Vec<u64>,
    /// The arguments that name the board.
    at: Value,
}

impl World {
    /// The same world around a private repository, with issues numbered from 1 to `issues`.
    pub async fn private_with(&self, issues: u64) -> World {
        let w = self.repository("vault", json!({"private": true})).await;
        for number in 1..=issues {
            w.issue_with(json!({"title": format!("Task {number}"), "body": format!("Body of {number}")}))
                .await;
        }
        w
    }

    /// A board of the repository, with these cards in its first column.
    pub async fn board(&self, cards: &[u64]) -> Board {
        let board = self.board_at(json!({})).await;
        for some in cards.chunks(100) {
            self.ok("add_cards", board.with(json!({"indexes": some}))).await;
        }
        board
    }

    /// An empty board at another `owner` or `repo`; a null `repo` is the owner's own.
    pub async fn board_at(&self, mut at: Value) -> Board {
        let fields =
            merged(&at, json!({"title": "Plan", "description": "Our **plan**", "template": "basic_kanban"}));
        let made = self.ok("create_project", fields).await;
        let columns =
            made["columns"].as_array().unwrap().iter().map(|column| number(&column["id"])).collect();
        at["project_id"] = made["id"].clone();
        Board { id: number(&made["id"]), columns, at }
    }

    /// The numbers of the cards in each column.
    pub async fn layout(&self, board: &Board) -> Value {
        cards(&self.ok("get_project", board.with(json!({"limit": 200}))).await, "number")
    }
}

impl Board {
    pub fn with(&self, arguments: Value) -> Value {
        merged(&self.at, arguments)
    }

    /// A move to the end of the column at this place.
    pub fn to(&self, column: usize, index: u64) -> Value {
        json!({"index": index, "column_id": self.columns[column]})
    }
}

/// One field of every card, by column.
pub fn cards(board: &Answer, field: &str) -> Value {
    let of = |column: &Value| {
        column["cards"].as_array().unwrap().iter().map(|card| card[field].clone()).collect::<Value>()
    };
    board["columns"].as_array().unwrap().iter().map(of).collect()
}

fn merged(base: &Value, more: Value) -> Value {
    base.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
}
