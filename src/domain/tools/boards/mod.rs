//! Project boards. They have no REST routes, so their layout is read from the web pages, and cards' content from REST.

mod cards;
mod columns;
mod content;
mod layout;
mod membership;
mod numbered;
mod pages;
mod projects;
mod reading;

use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    [reading::tools, projects::tools, columns::tools, cards::tools, content::tools]
        .iter()
        .flat_map(|area| area())
        .collect()
}

text_argument!(
    /// A board's or a column's. Forgejo takes a blank one, and refuses a longer one with no more than a page.
    Heading,
    |title| match title.trim() {
        "" => Err("must not be blank"),
        title if title.contains(char::is_control) => Err("must be one line, with no control characters"),
        title if title.chars().count() > 100 || title.len() > 255 => {
            Err("must be at most 100 characters and 255 bytes; shorten it")
        }
        title => Ok(title.to_owned()),
    }
);

/// Refuses a list of cards that is empty or names one twice.
fn require_distinct<T: Ord>(field: &str, cards: impl IntoIterator<Item = T>) -> Result<()> {
    let mut seen = std::collections::BTreeSet::new();
    if !cards.into_iter().all(|card| seen.insert(card)) {
        return Err(invalid(field, "must name each number only once"));
    }
    if seen.is_empty() { Err(invalid(field, "must not be empty")) } else { Ok(()) }
}
