//! From the names that a caller uses to what exists. Forgejo drops what it does not know, so we look first.

use serde::de::DeserializeOwned;

use super::prelude::*;
use crate::domain::failure::Failure;

/// The labels that a repository's issues can carry.
#[derive(Default)]
pub struct Labels {
    pub own: Vec<Label>,
    pub inherited: Vec<Label>,
    /// The organisation's labels could not be read, so an unknown id may still be one of them.
    incomplete: bool,
}

impl Labels {
    pub async fn read(forge: Reader<'_>, repo: &Repo) -> Result<Self> {
        let of_organisation = forge.all(Route::organisation(&repo.owner).at("labels"));
        let (own, inherited) = futures_util::join!(forge.all(repo.at("labels")), of_organisation);
        let own = own?;
        let inherited = match inherited {
            // The owner is a user.
            Err(failure) if failure.reason == Reason::NotFound => Some(Vec::new()),
            inherited => forge.optional("the organisation's labels", inherited)?,
        };
        Ok(Self { own, incomplete: inherited.is_none(), inherited: inherited.unwrap_or_default() })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Label> + Clone {
        self.own.iter().chain(&self.inherited)
    }

    pub fn named(&self, name: &str) -> Result<&Label> {
        by_name(self.iter(), name, |label| &label.name)
            .ok_or_else(|| unknown("label", name, self.iter().map(|label| &*label.name)))
    }

    pub fn require_id(&self, id: u64) -> Result<u64> {
        if self.incomplete || self.iter().any(|label| label.id == id) {
            return Ok(id);
        }
        Err(unknown_id("label", id, self.iter().map(|label| (label.id, &label.name))))
    }

    /// The scope and the name of each exclusive label among `ids`. An issue holds one label of a scope.
    fn exclusive(&self, ids: &[u64]) -> Vec<(&str, &str)> {
        let exclusive = self.iter().filter(|label| label.exclusive == Some(true) && ids.contains(&label.id));
        let scoped = exclusive.filter_map(|label| {
            let (scope, value) = label.name.rsplit_once('/')?;
            (!scope.is_empty() && !value.is_empty()).then_some((scope, &*label.name))
        });
        scoped.collect()
    }

    /// Of two exclusive labels in one scope, Forgejo would keep one and say nothing.
    pub fn require_compatible(&self, ids: &[u64]) -> Result<()> {
        let mut scoped = self.exclusive(ids);
        scoped.sort_unstable();
        match scoped.array_windows().find(|[a, b]| a.0 == b.0) {
            Some([(_, a), (_, b)]) => {
                Err(invalid("labels", &format!("cannot hold both {a:?} and {b:?}: they exclude each other")))
            }
            None => Ok(()),
        }
    }

    /// Whether the server takes the label `id` off an issue when it puts `added` on.
    pub fn is_displaced(&self, id: u64, added: &[u64]) -> bool {
        let is_taken =
            |(scope, _): &(&str, &str)| self.exclusive(added).iter().any(|(other, _)| other == scope);
        self.exclusive(&[id]).iter().any(is_taken)
    }

    /// An id as a route must have it. After Forgejo 11 a name is tried first, and a label may be named `7`.
    pub fn spell_id(&self, id: u64) -> String {
        let mut spelled = id.to_string();
        while self.iter().any(|label| label.name == spelled) {
            spelled.insert(0, '0');
        }
        spelled
    }
}

pub struct FoundMilestone {
    pub id: u64,
    /// What to send as `milestones`. The server tries titles before ids, so an id that is also a title is no use.
    pub filter: Option<u64>,
}

/// Finds a milestone by its title, or else by its id.
pub async fn milestone_named(forge: Reader<'_>, repo: &Repo, name: &str) -> Result<FoundMilestone> {
    let all = milestones(forge, repo).await?;
    let found = by_name(all.iter(), name, |milestone| &milestone.title);
    match found.or_else(|| all.iter().find(|milestone| Ok(milestone.id) == name.parse())) {
        Some(&Milestone { id, .. }) => {
            let is_a_title = all.iter().any(|other| other.id != id && other.title == id.to_string());
            Ok(FoundMilestone { id, filter: (!is_a_title).then_some(id) })
        }
        None => Err(unknown("milestone", name, all.iter().map(|milestone| &*milestone.title))),
    }
}

/// The route for one milestone also matches titles, so there a title such as "2027" would pass for an id.
pub fn milestone_with_id(all: &[Milestone], id: u64) -> Result<&Milestone> {
    let found = all.iter().find(|milestone| milestone.id == id);
    found.ok_or_else(|| unknown_id("milestone", id, all.iter().map(|known| (known.id, &known.title))))
}

pub async fn require_milestone(forge: Reader<'_>, repo: &Repo, id: u64) -> Result<()> {
    milestone_with_id(&milestones(forge, repo).await?, id).map(drop)
}

pub async fn milestones(forge: Reader<'_>, repo: &Repo) -> Result<Vec<Milestone>> {
    forge.all(repo.at("milestones").query("state", StateFilter::All)).await
}

/// A user or an organisation.
pub async fn account<T: DeserializeOwned>(forge: Reader<'_>, login: &Login) -> Result<T> {
    // That is a route of its own.
    Reason::NotFound.unless(&**login != "search", || "No user or organisation is named search.")?;
    forge.get(Route::api("users").segment(login)).await
}

/// `None` for what this user or token is not shown.
pub async fn if_shown<T>(read: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    match read.await {
        Err(failure) if matches!(failure.reason, Reason::PermissionDenied | Reason::NotFound) => Ok(None),
        read => read.map(Some),
    }
}

/// The exact name, or else the only one that differs just in letter case.
pub fn by_name<'a, T>(
    items: impl Iterator<Item = &'a T> + Clone,
    name: &str,
    name_of: impl Fn(&T) -> &str,
) -> Option<&'a T> {
    let folded = name.trim().to_lowercase();
    let mut alike = items.clone().filter(|item| name_of(item).to_lowercase() == folded);
    items
        .clone()
        .find(|item| name_of(item) == name)
        .or_else(|| alike.next().filter(|_| alike.next().is_none()))
}

pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Failure {
    Reason::NotFound
        .because(format!("No {what} is named {name:?}. The nearest are: {}.", nearest(name, known)))
}

pub fn unknown_id<'a>(what: &str, id: u64, known: impl Iterator<Item = (u64, &'a String)>) -> Failure {
    const LISTED: usize = 10;
    let mut known: Vec<_> = known.collect();
    known.sort_by_key(|(other, _)| other.abs_diff(id));
    let known: Vec<_> = known.iter().take(LISTED).map(|(id, name)| format!("{id} ({name})")).collect();
    let known = if known.is_empty() { "(there are none)".to_owned() } else { known.join(", ") };
    Reason::NotFound.because(format!("No {what} here has the id {id}. The nearest are: {known}."))
}
