//! The instance's settings and tables.

use std::collections::BTreeMap;
use std::time::Duration;

use super::accounts::{Account, Token};
use super::comments::Comment;
use super::issues::Issue;
use super::labels::Label;
use super::milestones::Milestone;
use super::notifications::Notification;
use super::prelude::*;
use super::releases::Release;
use super::repos::Repo;
use super::reviews::Review;
use super::runner::{Job, Run, Task};
use super::web::Web;

pub type Id = i64;

pub struct State {
    pub version: Version,
    pub root: String,
    pub max_page_size: usize,
    pub conflict_check_requests: u64,
    pub requests_served: u64,
    pub clock_lead: Duration,
    /// In whole seconds, as Forgejo stores time.
    pub now: Timestamp,
    pub accounts: Table<Account>,
    pub tokens: Table<Token>,
    pub repos: Table<Repo>,
    pub labels: Table<Label>,
    pub milestones: Table<Milestone>,
    pub issues: Table<Issue>,
    pub comments: Table<Comment>,
    pub reviews: Table<Review>,
    pub runs: Table<Run>,
    pub jobs: Table<Job>,
    pub tasks: Table<Task>,
    pub releases: Table<Release>,
    pub notifications: Table<Notification>,
    pub web: Web,
}

impl State {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            root: "https://forgejo.example".to_owned(),
            max_page_size: 50,
            conflict_check_requests: 0,
            requests_served: 0,
            clock_lead: Duration::ZERO,
            now: Timestamp::UNIX_EPOCH,
            accounts: Table::after(0),
            tokens: Table::after(0),
            repos: Table::after(0),
            labels: Table::after(0),
            milestones: Table::after(0),
            // These ids start apart, so that taking a number or another kind's id for one fails.
            issues: Table::after(100),
            comments: Table::after(200),
            reviews: Table::after(300),
            runs: Table::after(400),
            jobs: Table::after(500),
            tasks: Table::after(600),
            releases: Table::after(0),
            notifications: Table::after(0),
            web: Web::default(),
        }
    }

    pub fn read_clock(&mut self) {
        let lead = i64::try_from(self.clock_lead.as_secs()).unwrap_or(i64::MAX);
        self.set_clock(Timestamp::now().as_second().saturating_add(lead));
    }

    pub fn set_clock(&mut self, second: i64) {
        self.now = Timestamp::from_second(second).unwrap_or(self.now);
    }
}

/// Rows in the order of their ids, which are never reused. A missing row is a 404.
pub struct Table<T> {
    rows: BTreeMap<Id, T>,
    last: Id,
}

impl<T> Table<T> {
    pub fn after(last: Id) -> Self {
        Self { rows: BTreeMap::new(), last }
    }

    pub fn insert(&mut self, row: impl FnOnce(Id) -> T) -> Id {
        self.last += 1;
        self.rows.insert(self.last, row(self.last));
        self.last
    }

    pub fn get(&self, id: Id) -> Outcome<&T> {
        self.rows.get(&id).ok_or_else(Reply::not_found)
    }

    pub fn get_mut(&mut self, id: Id) -> Outcome<&mut T> {
        self.rows.get_mut(&id).ok_or_else(Reply::not_found)
    }

    pub fn find(&self, wanted: impl Fn(&T) -> bool) -> Outcome<&T> {
        self.iter().find(|row| wanted(row)).ok_or_else(Reply::not_found)
    }

    pub fn select(&self, wanted: impl Fn(&T) -> bool) -> Vec<&T> {
        self.iter().filter(|row| wanted(row)).collect()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.rows.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.rows.values_mut()
    }

    pub fn delete(&mut self, unwanted: impl Fn(&T) -> bool) {
        self.rows.retain(|_, row| !unwanted(row));
    }
}

/// Applies a field of a PATCH, where absence means "keep".
pub fn update<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}
