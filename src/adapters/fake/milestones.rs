//! Milestones.

use super::issues::state_name;
use super::prelude::*;
use super::state::update;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/milestones", Scope::Issue, Need::Anyone, list),
    Route::new("POST ~/milestones", Scope::Issue, Need::Writer, create),
    Route::new("GET ~/milestones/:id", Scope::Issue, Need::Anyone, get),
    Route::new("PATCH ~/milestones/:id", Scope::Issue, Need::Writer, edit),
    Route::new("DELETE ~/milestones/:id", Scope::Issue, Need::Writer, delete),
];

#[derive(Default)]
pub struct Milestone {
    pub id: Id,
    pub repo: Id,
    pub title: String,
    description: String,
    due: Option<Timestamp>,
    closed: Option<Timestamp>,
    created: Timestamp,
    updated: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    title: String,
    description: Option<String>,
    due_on: Option<Timestamp>,
    state: Option<String>,
}

impl Milestone {
    fn apply(&mut self, form: Form, now: Timestamp) {
        update(&mut self.title, (!form.title.is_empty()).then(|| form.title.trim().to_owned()));
        update(&mut self.description, form.description);
        update(&mut self.due, form.due_on.map(Some));
        update(&mut self.closed, form.state.map(|state| (state == "closed").then_some(now)));
        self.updated = now;
    }
}

impl State {
    pub fn milestone(&self, repo: Id, id: Id) -> Outcome<&Milestone> {
        self.milestones.find(|milestone| milestone.repo == repo && milestone.id == id)
    }

    pub fn milestone_titled(&self, repo: Id, title: &str) -> Outcome<&Milestone> {
        self.milestones.find(|milestone| milestone.repo == repo && milestone.title == title)
    }

    /// Null for 0, which stands for no milestone.
    pub fn milestone_json(&self, id: Id) -> Value {
        let Ok(milestone) = self.milestones.get(id) else { return Value::Null };
        let count = |open| self.issues.select(|issue| issue.milestone == id && issue.is_open() == open).len();
        json!({
            "id": id, "title": milestone.title, "description": milestone.description,
            "state": state_name(milestone.closed), "open_issues": count(true), "closed_issues": count(false),
            "created_at": milestone.created, "updated_at": milestone.updated, "closed_at": milestone.closed,
            // The year 9999 stands for no date.
            "due_on": milestone.due.filter(|due| !due.to_string().starts_with("9999")),
        })
    }
}

fn addressed(state: &State, call: &Call) -> Outcome<Id> {
    let found = state
        .milestone(call.repo, call.id("id"))
        .or_else(|_| state.milestone_titled(call.repo, call.param("id")));
    Ok(found?.id)
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let name = call.query("name").unwrap_or_default().to_lowercase();
    let mut rows = state.milestones.select(|row| {
        row.repo == call.repo
            && call.admits_state(row.closed.is_some())
            && row.title.to_lowercase().contains(&name)
    });
    rows.sort_by_key(|row| row.due.unwrap_or(Timestamp::MAX));
    Ok(Page::if_asked(state, call, rows).counted(|row| state.milestone_json(row.id)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.milestone_json(addressed(state, call)?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let mut milestone = Milestone { repo: call.repo, created: state.now, ..Milestone::default() };
    milestone.apply(call.form()?, state.now);
    let id = state.milestones.insert(|id| Milestone { id, ..milestone });
    Ok(Reply::created(state.milestone_json(id)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let id = addressed(state, call)?;
    state.milestones.get_mut(id)?.apply(call.form()?, state.now);
    Ok(Reply::ok(state.milestone_json(id)))
}

fn delete(state: &mut State, call: &Call) -> Outcome {
    let id = addressed(state, call)?;
    state.milestones.delete(|milestone| milestone.id == id);
    state.issues.iter_mut().filter(|issue| issue.milestone == id).for_each(|issue| issue.milestone = 0);
    Ok(Reply::empty(204))
}
