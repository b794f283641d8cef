//! The fields that issues and pull requests share: checked before a write, sent, and compared afterwards.

use std::collections::BTreeSet;

use super::candidates::{Candidates, includes};
use super::lookup::{Labels, by_name, require_milestone};
use super::prelude::*;
use crate::domain::failure::Failure;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Open,
    Closed,
}

/// What a write asks for. It is also the request's body; a milestone of 0 is none.
#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct Wanted<'a> {
    pub title: Option<&'a str>,
    pub body: Option<&'a str>,
    pub state: Option<State>,
    pub assignees: Option<&'a [Login]>,
    pub labels: Option<Vec<u64>>,
    pub milestone: Option<u64>,
    pub base: Option<&'a str>,
    pub head: Option<&'a str>,
}

/// The same fields, as an issue or a pull request has them.
#[derive(PartialEq)]
pub struct Fields<'a> {
    title: &'a str,
    body: &'a str,
    state: Option<&'a str>,
    pub assignees: &'a [Person],
    pub labels: &'a [LabelRef],
    milestone: u64,
    base: &'a str,
}

pub trait HasFields {
    fn fields(&self) -> Fields<'_>;
}

impl HasFields for Issue {
    fn fields(&self) -> Fields<'_> {
        Fields {
            title: &self.title,
            body: self.body.as_deref().unwrap_or_default(),
            state: self.state.as_deref(),
            assignees: &self.assignees,
            labels: &self.labels,
            milestone: self.milestone.as_ref().map_or(0, |milestone| milestone.id),
            base: "",
        }
    }
}

impl HasFields for Pull {
    fn fields(&self) -> Fields<'_> {
        Fields {
            title: &self.title,
            body: self.body.as_deref().unwrap_or_default(),
            state: self.state.as_deref(),
            assignees: self.assignees.as_deref().unwrap_or_default(),
            labels: self.labels.as_deref().unwrap_or_default(),
            milestone: self.milestone.as_ref().map_or(0, |milestone| milestone.id),
            base: &self.base.reference,
        }
    }
}

impl Wanted<'_> {
    pub fn names(&self) -> Vec<&'static str> {
        given([
            ("title", self.title.is_some()),
            ("body", self.body.is_some()),
            ("state", self.state.is_some()),
            ("assignees", self.assignees.is_some()),
            ("labels", self.labels.is_some()),
            ("milestone", self.milestone.is_some()),
            ("base", self.base.is_some()),
        ])
    }

    pub fn verdict<T: HasFields>(&self, seen: Option<T>) -> Verdict<T> {
        Verdict::found(seen)
            .check_given("title", self.title, |seen, title| seen.fields().title.trim() == title)
            .check_given("body", self.body, |seen, body| seen.fields().body == body)
            .check_given("state", self.state, |seen, state| seen.fields().state == Some(state.into()))
            .check_given("assignees", self.assignees, |seen, logins| {
                are_exactly(seen.fields().assignees, logins)
            })
            .check_given("labels", self.labels.as_deref(), |seen, ids| has_exactly(seen.fields().labels, ids))
            .check_given("milestone", self.milestone, |seen, id| seen.fields().milestone == id)
            .check_given("base", self.base, |seen, base| seen.fields().base == base)
    }

    /// Whether `item` looks like what this would create.
    pub fn describes(&self, item: &impl HasFields) -> bool {
        self.title == Some(item.fields().title) && self.body.unwrap_or_default() == item.fields().body
    }

    /// Fails if the milestone is unknown, and fetches what the labels and assignees are checked against.
    pub async fn look_up(
        &self,
        forge: Reader<'_>,
        repo: &Repo,
        uses_labels: bool,
    ) -> Result<(Labels, Candidates)> {
        let milestone = self.milestone.unwrap_or(0);
        let (labels, assignees, _) = try_join!(
            when(uses_labels, Labels::read(forge, repo)),
            Candidates::assignees(forge, repo, self.assignees.is_some_and(|logins| !logins.is_empty())),
            when(milestone != 0, require_milestone(forge, repo, milestone)),
        )?;
        Ok((labels.unwrap_or_default(), assignees))
    }

    /// PATCHes the fields, which Forgejo writes one by one, stopping at the first that it refuses.
    pub async fn patch<T: HasFields + Serialize>(
        &self,
        forge: Writer<'_>,
        route: Route,
        before: &T,
        read: impl Future<Output = Result<T>>,
    ) -> Result<Verified<T>> {
        let mutation = Mutation::change(route.patch()).json(self).half_applies().covering(&self.names());
        let read_back = async |_: Option<IgnoredAny>| {
            Ok(self.verdict(Some(read.await?)).touched(|seen| seen.fields() != before.fields()))
        };
        forge.apply(mutation, read_back).await
    }
}

pub fn given<const N: usize>(fields: [(&'static str, bool); N]) -> Vec<&'static str> {
    fields.into_iter().filter_map(|(name, is_given)| is_given.then_some(name)).collect()
}

pub fn nothing_to_change() -> Failure {
    Reason::ValidationFailed.because("Give at least one change. To erase a field, name it in `clear`.")
}

/// A field's new value, or its `empty` one if `clear` names it.
pub fn or_cleared<V>(name: &str, value: Option<V>, cleared: bool, empty: V) -> Result<Option<V>> {
    match (value, cleared) {
        (Some(_), true) => Err(invalid(name, "is both given and named in `clear`; choose one")),
        (value, cleared) => Ok(value.or(cleared.then_some(empty))),
    }
}

fn are_exactly(people: &[Person], logins: &[Login]) -> bool {
    logins.iter().all(|login| includes(people, login))
        && people.iter().all(|person| logins.iter().any(|login| login.eq_ignore_ascii_case(&person.login)))
}

pub fn has_exactly(labels: &[LabelRef], ids: &[u64]) -> bool {
    ids.iter().all(|id| has(labels, *id)) && labels.iter().all(|label| ids.contains(&label.id))
}

fn has(labels: &[LabelRef], id: u64) -> bool {
    labels.iter().any(|label| label.id == id)
}

/// Labels given by id and by name, as one checked set.
pub fn label_set(known: &Labels, ids: &[Id], names: &[String]) -> Result<Vec<u64>> {
    let by_id = ids.iter().map(|id| known.require_id(id.get()));
    let mut set =
        by_id.chain(names.iter().map(|name| Ok(known.named(name)?.id))).collect::<Result<Vec<_>>>()?;
    set.sort_unstable();
    set.dedup();
    known.require_compatible(&set)?;
    Ok(set)
}

// Arguments that change some labels and leave the others alone, for `#[serde(flatten)]`.
#[derive(Deserialize, JsonSchema)]
pub struct LabelNames {
    /// Names
    #[serde(default)]
    pub add_labels: Vec<String>,
    /// Names
    #[serde(default)]
    pub remove_labels: Vec<String>,
}

pub struct LabelChanges<'a> {
    known: &'a Labels,
    fields: Vec<&'static str>,
    add: Vec<u64>,
    remove: BTreeSet<u64>,
    /// Those of `add` that the issue lacks. Only these push out a label of their scope.
    new: Vec<u64>,
}

impl LabelNames {
    pub fn names(&self) -> Vec<&'static str> {
        given([
            ("add_labels", !self.add_labels.is_empty()),
            ("remove_labels", !self.remove_labels.is_empty()),
        ])
    }

    pub fn resolve<'a>(&self, known: &'a Labels, current: &[LabelRef]) -> Result<LabelChanges<'a>> {
        let add = label_set(known, &[], &self.add_labels)?;
        let carried = |name: &String| match by_name(current.iter(), name, |label| &label.name) {
            Some(label) => Ok(label.id),
            None => Ok(known.named(name)?.id),
        };
        let remove: BTreeSet<_> = self.remove_labels.iter().map(carried).collect::<Result<_>>()?;
        if remove.iter().any(|id| add.contains(id)) {
            return Err(invalid("remove_labels", "names a label that `add_labels` names too"));
        }
        let new = add.iter().copied().filter(|id| !has(current, *id)).collect();
        Ok(LabelChanges { known, fields: self.names(), add, remove, new })
    }
}

impl LabelChanges<'_> {
    /// Adds and removes without replacing, so that a label which someone else sets meanwhile stays.
    /// Gives what `read` then sees, if anything was asked.
    pub async fn apply<T: HasFields + Serialize>(
        &self,
        forge: Writer<'_>,
        issue: Route,
        read: impl Future<Output = Result<T>>,
    ) -> Result<Option<Verified<T>>> {
        let labels = issue.at("labels");
        let addition = Mutation::change(labels.clone().post()).json(json!({"labels": self.add}));
        // Two requests that take off one label could deadlock in the server's database.
        let removed = self.remove.iter().filter(|id| !self.known.is_displaced(**id, &self.new));
        let removals =
            removed.map(|id| Mutation::change(labels.clone().segment(self.known.spell_id(*id)).delete()));
        let changes = (!self.add.is_empty()).then_some(addition).into_iter().chain(removals);
        let changes: Vec<_> = changes.map(|change| change.covering(&self.fields)).collect();
        let read_back = async {
            Ok(Verdict::of(read.await?)
                .check("add_labels", |seen| self.add.iter().all(|id| has(seen.fields().labels, *id)))
                .check("remove_labels", |seen| !self.remove.iter().any(|id| has(seen.fields().labels, *id))))
        };
        forge.apply_together(&changes, read_back).await
    }
}
