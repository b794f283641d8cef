//! The little that the store asks of a database.

use std::collections::VecDeque;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::ports::watch_store::{StoreError, StoreResult};

#[async_trait]
pub trait Database: Send + Sync {
    async fn read(&self, statement: Statement) -> StoreResult<Vec<Row>>;

    /// One transaction, which runs alone among all writers, and the rows of all its statements.
    /// With `announce`, other processes hear of it if there are any rows.
    async fn write(&self, statements: Vec<Statement>, announce: bool) -> StoreResult<Vec<Row>>;
}

pub fn bump(revision: &watch::Sender<u64>) {
    revision.send_modify(|revision| *revision = revision.wrapping_add(1));
}

/// SQL with the parameters `$1`, `$2` and so on.
pub struct Statement {
    pub text: String,
    pub parameters: Vec<Cell>,
}

pub fn sql(text: impl Into<String>) -> Statement {
    Statement { text: text.into(), parameters: Vec::new() }
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Cell>) -> Self {
        self.parameters.push(value.into());
        self
    }
}

pub enum Cell {
    Number(i64),
    Text(String),
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Cell {
    fn from(text: &T) -> Self {
        Self::Text(text.as_ref().to_owned())
    }
}

/// Read from left to right.
#[derive(Default)]
pub struct Row(pub VecDeque<Cell>);

impl Row {
    pub fn number(&mut self) -> StoreResult<i64> {
        match self.0.pop_front() {
            Some(Cell::Number(number)) => Ok(number),
            _ => Err(misshapen()),
        }
    }

    pub fn text(&mut self) -> StoreResult<String> {
        match self.0.pop_front() {
            Some(Cell::Text(text)) => Ok(text),
            _ => Err(misshapen()),
        }
    }
}

fn misshapen() -> StoreError {
    StoreError(
        "The watch store's tables are damaged. Restore it from a backup, or start an empty one.".into(),
    )
}
