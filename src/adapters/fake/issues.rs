//! Issues, and all that a pull request shares with them.

use super::prelude::*;
use super::pulls::Pull;

const MAX_TITLE_BYTES: usize = 255;

pub const ROUTES: &[Route] = &[
    Route::new("POST ~/issues", Scope::Issue, Need::SignedIn, create).locks(),
    Route::new("GET ~/issues/:index", Scope::Issue, Need::Anyone, get),
    Route::new("PATCH ~/issues/:index", Scope::Issue, Need::SignedIn, edit),
];

#[derive(Default)]
pub struct Issue {
    pub id: Id,
    pub repo: Id,
    pub number: Id,
    pub author: Id,
    pub title: String,
    pub body: String,
    pub labels: Vec<Id>,
    pub assignees: Vec<Id>,
    /// 0 for none.
    pub milestone: Id,
    pub blocked_by: Vec<Id>,
    pub pull: Option<Pull>,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub closed: Option<Timestamp>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.closed.is_none()
    }
}

/// The body of a create or an edit, of an issue or a pull request.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Form {
    pub title: String,
    pub body: Option<String>,
    pub assignee: Option<String>,
    pub assignees: Option<Vec<String>>,
    pub labels: Option<Vec<Id>>,
    pub milestone: Option<Id>,
    pub state: Option<String>,
    pub closed: bool,
    pub updated_at: Option<Timestamp>,
    pub head: String,
    pub base: String,
}

impl Form {
    fn logins(&self) -> Option<Vec<String>> {
        let one = self.assignee.clone().filter(|login| !login.is_empty());
        (self.assignees.is_some() || one.is_some())
            .then(|| self.assignees.iter().flatten().cloned().chain(one).collect())
    }
}

pub fn state_name(closed: Option<Timestamp>) -> &'static str {
    if closed.is_some() { "closed" } else { "open" }
}

fn cut_title(title: &str) -> String {
    if title.len() <= MAX_TITLE_BYTES {
        return title.to_owned();
    }
    let end = title.floor_char_boundary(MAX_TITLE_BYTES - '…'.len_utf8());
    format!("{}…", title.get(..end).unwrap_or_default())
}

impl State {
    pub fn issue_numbered(&self, repo: Id, number: Id) -> Outcome<&Issue> {
        self.issues.find(|issue| issue.repo == repo && issue.number == number)
    }

    pub fn issue_at(&self, call: &Call) -> Outcome<&Issue> {
        self.issue_numbered(call.repo, call.id("index"))
    }

    /// Unknown labels and an unknown milestone are dropped; an unknown assignee stops it.
    pub fn open_issue(&mut self, call: &Call, form: &Form, pull: Option<Pull>) -> Outcome<Id> {
        let assignees = self.user_ids(&form.logins().unwrap_or_default(), 422)?;
        self.check_assignable(call.repo, &assignees, 422)?;
        let issue = Issue {
            repo: call.repo,
            number: self
                .issues
                .iter()
                .rev()
                .find(|issue| issue.repo == call.repo)
                .map_or(1, |last| last.number + 1),
            author: call.doer,
            title: cut_title(form.title.trim()),
            body: form.body.clone().unwrap_or_default(),
            pull,
            created: self.now,
            updated: self.now,
            ..Issue::default()
        };
        let id = self.issues.insert(|id| Issue { id, ..issue });
        self.set_labels(id, call.doer, form.labels.as_deref().unwrap_or_default())?;
        if let Some(milestone) = form.milestone.filter(|id| self.milestone(call.repo, *id).is_ok()) {
            self.set_milestone(id, call.doer, milestone)?;
        }
        self.set_assignees(id, call.doer, assignees)?;
        self.notify(id, call.doer)?;
        Ok(id)
    }

    /// Writes field after field with no transaction, so a refusal leaves the earlier ones written.
    pub fn edit_issue(&mut self, call: &Call, id: Id, form: &Form, unknown_assignee: u16) -> Outcome<()> {
        let issue = self.issues.get_mut(id)?;
        if issue.author != call.doer && !call.can_write() {
            return Err(Reply::empty(403));
        }
        if form.updated_at.is_some() && call.access < Access::Admin {
            return Err(Reply::error(403, "user needs to have admin or owner right"));
        }
        if !form.title.is_empty() && form.title != issue.title {
            let old = std::mem::replace(&mut issue.title, cut_title(&form.title));
            self.record(id, call.doer, "change_title", json!({"old_title": old, "new_title": form.title}))?;
        }
        if let Some(body) = &form.body {
            let issue = self.issues.get_mut(id)?;
            (issue.body, issue.updated) = (body.clone(), self.now);
        }
        if call.can_write() {
            if let Some(logins) = form.logins() {
                let assignees = self.user_ids(&logins, unknown_assignee)?;
                self.check_assignable(call.repo, &assignees, 500)?;
                self.set_assignees(id, call.doer, assignees)?;
            }
            if let Some(milestone) = form.milestone {
                self.set_milestone(id, call.doer, milestone)?;
            }
            if let Some(labels) = &form.labels {
                self.set_labels(id, call.doer, labels)?;
            }
        }
        if let Some(state) = &form.state {
            self.change_state(id, call.doer, state == "closed")?;
        }
        super::state::update(&mut self.issues.get_mut(id)?.updated, form.updated_at);
        Ok(())
    }

    /// Anyone who can read may be assigned, although `/assignees` lists only writers.
    fn check_assignable(&self, repo: Id, users: &[Id], status: u16) -> Outcome<()> {
        let Some(user) = users.iter().find(|user| self.access(**user, repo) == Access::None) else {
            return Ok(());
        };
        let name = &self.repos.get(repo)?.name;
        Err(Reply::error(
            status,
            format!("user doesn't have access to repo [user_id: {user}, repo_name: {name}]"),
        ))
    }

    fn set_assignees(&mut self, issue: Id, doer: Id, assignees: Vec<Id>) -> Outcome<()> {
        let before = std::mem::replace(&mut self.issues.get_mut(issue)?.assignees, assignees.clone());
        for user in
            before.iter().chain(&assignees).filter(|user| before.contains(user) != assignees.contains(user))
        {
            let removed = before.contains(user);
            self.record(
                issue,
                doer,
                "assignees",
                json!({"assignee": self.user_json(*user), "removed_assignee": removed}),
            )?;
            if !removed {
                self.notify_user(issue, doer, *user);
            }
        }
        Ok(())
    }

    fn set_milestone(&mut self, id: Id, doer: Id, milestone: Id) -> Outcome<()> {
        if milestone != 0 && self.milestone(self.issues.get(id)?.repo, milestone).is_err() {
            return Err(Reply::error(500, "HasMilestoneByRepoID: issue doesn't exist"));
        }
        let old = std::mem::replace(&mut self.issues.get_mut(id)?.milestone, milestone);
        if old == milestone {
            return Ok(());
        }
        let details =
            json!({"old_milestone": self.milestone_json(old), "milestone": self.milestone_json(milestone)});
        self.record(id, doer, "milestone", details)
    }

    fn change_state(&mut self, id: Id, doer: Id, closed: bool) -> Outcome<()> {
        let issue = self.issues.get(id)?;
        if issue.is_merged() {
            return Err(Reply::error(412, "cannot change state of this pull request, it was already merged"));
        }
        if issue.is_open() != closed {
            return Ok(());
        }
        if closed && self.is_blocked(issue) {
            let kind = if issue.pull.is_some() { "pull request" } else { "issue" };
            return Err(Reply::error(
                412,
                format!("cannot close this {kind} because it still has open dependencies"),
            ));
        }
        let reopened_pull = !closed && issue.pull.is_some();
        self.mark_closed(id, doer, closed)?;
        if reopened_pull { self.refresh_pull(id, doer) } else { Ok(()) }
    }

    pub fn mark_closed(&mut self, id: Id, doer: Id, closed: bool) -> Outcome<()> {
        let issue = self.issues.get_mut(id)?;
        issue.closed = closed.then_some(self.now);
        let event = match (issue.is_merged(), closed) {
            (true, _) => "merge_pull",
            (_, true) => "close",
            (_, false) => "reopen",
        };
        self.record(id, doer, event, Value::Null)?;
        self.notify(id, doer)
    }

    pub fn issue_url(&self, issue: &Issue) -> String {
        let kind = if issue.pull.is_some() { "pulls" } else { "issues" };
        format!("{}/{kind}/{}", self.web_url(issue.repo), issue.number)
    }

    /// The fields that an issue and a pull request both have. No assignees is null, no labels is `[]`.
    pub fn shared_json(&self, issue: &Issue) -> Value {
        json!({
            "id": issue.id, "url": format!("{}/issues/{}", self.api_url(issue.repo), issue.number),
            "html_url": self.issue_url(issue), "number": issue.number, "user": self.user_json(issue.author),
            "title": issue.title, "body": issue.body, "labels": self.labels_json(&issue.labels),
            "milestone": self.milestone_json(issue.milestone),
            "assignee": issue.assignees.first().map(|user| self.user_json(*user)),
            "assignees": (!issue.assignees.is_empty()).then(|| self.users_json(&issue.assignees)),
            "state": state_name(issue.closed), "is_locked": false, "comments": self.discussion(issue.id).len(),
            "created_at": issue.created, "updated_at": issue.updated, "closed_at": issue.closed, "due_date": null,
            "pin_order": 0,
        })
    }

    pub fn issue_json(&self, issue: &Issue) -> Value {
        let full_name = self.full_name(issue.repo);
        let (owner, name) = full_name.split_once('/').unwrap_or_default();
        let pull = issue.pull.as_ref().map(|pull| {
            json!({
                "merged": issue.is_merged(), "merged_at": pull.merge.as_ref().and(issue.closed),
                "draft": issue.is_draft(), "html_url": self.issue_url(issue),
            })
        });
        let own = json!({
            "original_author": "", "original_author_id": 0, "ref": "", "assets": [], "pull_request": pull,
            "repository": {"id": issue.repo, "name": name, "owner": owner, "full_name": full_name},
        });
        joined([self.shared_json(issue), own])
    }
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.issue_json(state.issue_at(call)?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let mut form: Form = call.form()?;
    required("Title", form.title.trim())?;
    if !state.repos.get(call.repo)?.is_on("has_issues") {
        return Err(Reply::not_found());
    }
    if !call.can_write() {
        form = Form { title: form.title, body: form.body, closed: form.closed, ..Form::default() };
    }
    let id = state.open_issue(call, &form, None)?;
    state.change_state(id, call.doer, form.closed)?;
    Ok(Reply::created(state.issue_json(state.issues.get(id)?)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let id = state.issue_at(call)?.id;
    state.edit_issue(call, id, &Form { labels: None, ..call.form()? }, 500)?;
    Ok(Reply::created(state.issue_json(state.issues.get(id)?)))
}
