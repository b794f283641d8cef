//! Labels of repositories and organisations, and the labels on an issue.

use super::prelude::*;
use super::state::update;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/labels", Scope::Issue, Need::Anyone, list),
    Route::new("POST ~/labels", Scope::Issue, Need::Writer, create),
    Route::new("GET ~/labels/:id", Scope::Issue, Need::Anyone, get),
    Route::new("PATCH ~/labels/:id", Scope::Issue, Need::Writer, edit),
    Route::new("DELETE ~/labels/:id", Scope::Issue, Need::Writer, delete),
    Route::new("GET /orgs/:org/labels", Scope::Organization, Need::Anyone, list),
    Route::new("POST /orgs/:org/labels", Scope::Organization, Need::SignedIn, create),
    Route::new("GET /orgs/:org/labels/:id", Scope::Organization, Need::SignedIn, get),
    Route::new("PATCH /orgs/:org/labels/:id", Scope::Organization, Need::SignedIn, edit),
    Route::new("DELETE /orgs/:org/labels/:id", Scope::Organization, Need::SignedIn, delete),
    Route::new("GET ~/issues/:index/labels", Scope::Issue, Need::Anyone, list_on_issue),
    Route::new("POST ~/issues/:index/labels", Scope::Issue, Need::SignedIn, put_on_issue),
    Route::new("PUT ~/issues/:index/labels", Scope::Issue, Need::SignedIn, put_on_issue),
    Route::new("DELETE ~/issues/:index/labels", Scope::Issue, Need::SignedIn, clear_issue),
    Route::new("DELETE ~/issues/:index/labels/:id", Scope::Issue, Need::SignedIn, take_off_issue),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Repo(Id),
    Org(Id),
}

pub struct Label {
    pub id: Id,
    pub home: Home,
    pub name: String,
    color: String,
    description: String,
    exclusive: bool,
    archived: bool,
}

impl Label {
    /// An issue holds at most one label of a scope.
    fn exclusive_scope(&self) -> Option<&str> {
        let (scope, value) = self.name.rsplit_once('/')?;
        (self.exclusive && !scope.is_empty() && !value.is_empty()).then_some(scope)
    }
}

#[derive(Deserialize)]
struct Form {
    name: Option<String>,
    color: Option<String>,
    description: Option<String>,
    exclusive: Option<bool>,
    is_archived: Option<bool>,
}

impl State {
    /// The repository's labels, then its organisation's.
    pub fn usable_labels(&self, repo: Id) -> Vec<&Label> {
        let org = self.repos.get(repo).map_or(NOBODY, |repo| repo.owner);
        [Home::Repo(repo), Home::Org(org)]
            .iter()
            .flat_map(|home| self.labels.select(|label| label.home == *home))
            .collect()
    }

    /// Replaces an issue's labels. Unknown ids are dropped, and the last of an exclusive scope wins.
    pub fn set_labels(&mut self, issue: Id, doer: Id, wanted: &[Id]) -> Outcome<()> {
        let row = self.issues.get(issue)?;
        let usable = self.usable_labels(row.repo);
        let mut kept: Vec<&Label> = Vec::new();
        for label in wanted.iter().filter_map(|id| usable.iter().find(|label| label.id == *id)) {
            let scope = label.exclusive_scope();
            kept.retain(|other| {
                other.id != label.id && (scope.is_none() || other.exclusive_scope() != scope)
            });
            kept.push(label);
        }
        let event = |label: &&Label| {
            let (had, has) = (row.labels.contains(&label.id), kept.iter().any(|kept| kept.id == label.id));
            (had != has).then(|| json!({"label": self.label_json(label), "body": if has { "1" } else { "" }}))
        };
        let events: Vec<_> = usable.iter().filter_map(event).collect();
        self.issues.get_mut(issue)?.labels = kept.iter().map(|label| label.id).collect();
        events.into_iter().try_for_each(|details| self.record(issue, doer, "label", details))
    }

    pub fn labels_json(&self, ids: &[Id]) -> Value {
        let mut labels = self.labels.select(|label| ids.contains(&label.id));
        labels.sort_by_key(|label| &label.name);
        labels.into_iter().map(|label| self.label_json(label)).collect()
    }

    fn label_json(&self, label: &Label) -> Value {
        let home = match label.home {
            Home::Repo(repo) => self.api_url(repo),
            Home::Org(org) => format!("{}/api/v1/orgs/{}", self.root, self.login(org)),
        };
        json!({
            "id": label.id, "name": label.name, "exclusive": label.exclusive, "is_archived": label.archived,
            "color": label.color, "description": label.description, "url": format!("{home}/labels/{}", label.id),
        })
    }
}

fn home(state: &State, call: &Call) -> Outcome<Home> {
    Ok(match call.param("org") {
        "" => Home::Repo(call.repo),
        org if call.request.method == http::Method::GET => Home::Org(state.org_named(org)?.id),
        org => Home::Org(state.managed_org(call, org)?),
    })
}

fn addressed<'a>(state: &'a State, call: &Call) -> Outcome<&'a Label> {
    let home = home(state, call)?;
    state.labels.find(|label| label.home == home && label.id == call.id("id"))
}

/// Six lower-case digits, from three or six with or without `#`.
fn normal_color(color: &str) -> Outcome<String> {
    let digits = color.trim().trim_start_matches('#').to_lowercase();
    match (digits.len(), digits.bytes().all(|digit| digit.is_ascii_hexdigit())) {
        (6, true) => Ok(digits),
        (3, true) => Ok(digits.chars().flat_map(|digit| [digit, digit]).collect()),
        _ => Err(Reply::error(422, format!("bad color code: {color}"))),
    }
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let home = home(state, call)?;
    let mut labels = state.labels.select(|label| label.home == home);
    labels.sort_by_key(|label| &label.name);
    Ok(Page::if_asked(state, call, labels).counted(|label| state.label_json(label)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.label_json(addressed(state, call)?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let (home, form) = (home(state, call)?, call.form::<Form>()?);
    let name = form.name.unwrap_or_default();
    required("Name", &name)?;
    let color = normal_color(&form.color.unwrap_or_default())?;
    let id = state.labels.insert(|id| Label {
        id,
        home,
        name,
        color,
        description: form.description.unwrap_or_default(),
        exclusive: form.exclusive.unwrap_or_default(),
        archived: form.is_archived.unwrap_or_default(),
    });
    Ok(Reply::created(state.label_json(state.labels.get(id)?)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let (id, form) = (addressed(state, call)?.id, call.form::<Form>()?);
    let label = state.labels.get_mut(id)?;
    update(&mut label.color, form.color.as_deref().map(normal_color).transpose()?);
    update(&mut label.name, form.name);
    update(&mut label.description, form.description);
    update(&mut label.exclusive, form.exclusive);
    // Unlike the other fields, leaving this one out resets it.
    label.archived = form.is_archived.unwrap_or_default();
    get(state, call)
}

/// Deleting a label that isn't there succeeds.
fn delete(state: &mut State, call: &Call) -> Outcome {
    let home = home(state, call)?;
    state.labels.delete(|label| label.home == home && label.id == call.id("id"));
    Ok(Reply::empty(204))
}

fn list_on_issue(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.labels_json(&state.issue_at(call)?.labels)))
}

/// The issue's id and labels, if the caller may change them.
fn labelled(state: &State, call: &Call) -> Outcome<(Id, Vec<Id>)> {
    let issue = state.issue_at(call)?;
    if call.can_write() { Ok((issue.id, issue.labels.clone())) } else { Err(Reply::empty(403)) }
}

fn put_on_issue(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        labels: Vec<Value>,
    }
    let Form { labels } = call.form()?;
    if !labels.iter().all(Value::is_number) && !labels.iter().all(Value::is_string) {
        return Err(Reply::error(400, "labels should be an array of strings or integers"));
    }
    let (issue, mut wanted) = labelled(state, call)?;
    if call.request.method == http::Method::PUT {
        wanted.clear();
    }
    let usable = state.usable_labels(call.repo);
    for given in &labels {
        wanted.extend(
            usable.iter().filter(|label| *given == label.id || *given == label.name).map(|label| label.id),
        );
    }
    state.set_labels(issue, call.doer, &wanted)?;
    list_on_issue(state, call)
}

fn clear_issue(state: &mut State, call: &Call) -> Outcome {
    state.set_labels(labelled(state, call)?.0, call.doer, &[])?;
    Ok(Reply::empty(204))
}

fn take_off_issue(state: &mut State, call: &Call) -> Outcome {
    let (issue, mut labels) = labelled(state, call)?;
    // After 11 a name is tried first, so a label named `7` shadows the label with that id.
    let by_name = |label: &&Label| state.version > Version::V11 && label.name == call.param("id");
    let label =
        state.usable_labels(call.repo).into_iter().find(by_name).or(state.labels.get(call.id("id")).ok());
    let id = label
        .ok_or_else(|| Reply::error(422, format!("label does not exist [label_id: {}]", call.id("id"))))?
        .id;
    labels.retain(|held| *held != id);
    state.set_labels(issue, call.doer, &labels)?;
    Ok(Reply::empty(204))
}
