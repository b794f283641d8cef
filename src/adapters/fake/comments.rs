//! Comments and timeline events, which share one range of ids.

use super::prelude::*;
use super::reviews::Anchor;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/issues/comments/:id", Scope::Issue, Need::Anyone, get),
    Route::new("PATCH ~/issues/comments/:id", Scope::Issue, Need::SignedIn, edit).locks(),
    Route::new("DELETE ~/issues/comments/:id", Scope::Issue, Need::SignedIn, delete),
    Route::new("GET ~/issues/:index/comments", Scope::Issue, Need::Anyone, list),
    Route::new("POST ~/issues/:index/comments", Scope::Issue, Need::SignedIn, create).locks(),
    Route::new("GET ~/issues/:index/timeline", Scope::Issue, Need::Anyone, timeline),
];

pub struct Comment {
    pub id: Id,
    pub issue: Id,
    pub author: Id,
    pub body: String,
    pub kind: Kind,
    pub created: Timestamp,
    pub updated: Timestamp,
}

pub enum Kind {
    Text,
    Code(Anchor),
    /// The event's type, and the timeline fields that describe it.
    Event(&'static str, Value),
}

impl State {
    pub fn add_comment(&mut self, issue: Id, author: Id, body: String, kind: Kind) -> Outcome<Id> {
        let now = self.now;
        self.issues.get_mut(issue)?.updated = now;
        Ok(self.comments.insert(|id| Comment { id, issue, author, body, kind, created: now, updated: now }))
    }

    pub fn record(&mut self, issue: Id, doer: Id, event: &'static str, details: Value) -> Outcome<()> {
        self.add_comment(issue, doer, String::new(), Kind::Event(event, details)).map(drop)
    }

    /// An issue's ordinary comments, oldest first.
    pub fn discussion(&self, issue: Id) -> Vec<&Comment> {
        self.comments.select(|comment| comment.issue == issue && matches!(comment.kind, Kind::Text))
    }

    /// The fields that every kind of comment has.
    pub fn comment_core_json(&self, comment: &Comment) -> Value {
        let Ok(issue) = self.issues.get(comment.issue) else { return Value::Null };
        let url = self.issue_url(issue);
        json!({
            "id": comment.id, "html_url": format!("{url}#issuecomment-{}", comment.id),
            "pull_request_url": if issue.pull.is_some() { url.as_str() } else { "" },
            "user": self.user_json(comment.author), "body": comment.body,
            "created_at": comment.created, "updated_at": comment.updated,
        })
    }

    fn with_issue_url(&self, comment: &Comment) -> Value {
        let issue = self.issues.get(comment.issue).ok().filter(|issue| issue.pull.is_none());
        let url = issue.map(|issue| self.issue_url(issue)).unwrap_or_default();
        joined([self.comment_core_json(comment), json!({"issue_url": url})])
    }

    fn comment_json(&self, comment: &Comment) -> Value {
        joined([
            self.with_issue_url(comment),
            json!({"original_author": "", "original_author_id": 0, "assets": []}),
        ])
    }

    fn timeline_json(&self, comment: &Comment) -> Value {
        let (kind, details) = match &comment.kind {
            Kind::Event(kind, details) => (*kind, details.clone()),
            _ => ("comment", Value::Null),
        };
        let blanks = json!({
            "type": kind, "old_project_id": 0, "project_id": 0, "old_milestone": null, "milestone": null,
            "tracked_time": null, "old_title": "", "new_title": "", "old_ref": "", "new_ref": "", "ref_issue": null,
            "ref_comment": null, "ref_action": "none", "ref_commit_sha": "", "review_id": 0, "label": null,
            "assignee": null, "assignee_team": null, "removed_assignee": false, "resolve_doer": null,
            "dependent_issue": null,
        });
        joined([self.with_issue_url(comment), blanks, details])
    }
}

/// The comment in the path. An event's id is answered with 204, whatever the method.
fn addressed<'a>(state: &'a State, call: &Call) -> Outcome<&'a Comment> {
    let comment = state.comments.get(call.id("id"))?;
    if state.issues.get(comment.issue)?.repo != call.repo {
        return Err(Reply::not_found());
    }
    if call.request.method != http::Method::GET && comment.author != call.doer && !call.can_write() {
        return Err(Reply::empty(403));
    }
    if matches!(comment.kind, Kind::Text) { Ok(comment) } else { Err(Reply::empty(204)) }
}

fn body(call: &Call) -> Outcome<String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        body: String,
    }
    let Form { body } = call.form()?;
    required("Body", &body)?;
    Ok(body)
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let (mut comments, period) = (state.discussion(state.issue_at(call)?.id), call.period()?);
    comments.retain(|comment| period.contains(&comment.updated));
    Ok(Page::whole(comments).counted(|comment| state.comment_json(comment)))
}

fn timeline(state: &mut State, call: &Call) -> Outcome {
    let (issue, period) = (state.issue_at(call)?.id, call.period()?);
    let events = state.comments.select(|comment| comment.issue == issue && period.contains(&comment.updated));
    let mut rows = Page::if_asked(state, call, events).rows;
    rows.retain(|comment| !matches!(comment.kind, Kind::Code(_)));
    // The total is only this page's length.
    Ok(Page::whole(rows).counted(|comment| state.timeline_json(comment)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.comment_json(addressed(state, call)?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let issue = state.issue_at(call)?.id;
    let id = state.add_comment(issue, call.doer, body(call)?, Kind::Text)?;
    state.notify(issue, call.doer)?;
    Ok(Reply::created(state.comment_json(state.comments.get(id)?)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let (body, id) = (body(call)?, addressed(state, call)?.id);
    let comment = state.comments.get_mut(id)?;
    (comment.body, comment.updated) = (body, state.now);
    get(state, call)
}

fn delete(state: &mut State, call: &Call) -> Outcome {
    let id = addressed(state, call)?.id;
    state.comments.delete(|comment| comment.id == id);
    Ok(Reply::empty(204))
}
