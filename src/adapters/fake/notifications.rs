//! Each user's notifications: one thread per issue.

use std::cmp::Reverse;

use super::issues::state_name;
use super::prelude::*;

pub const ROUTES: &[Route] = &[
    Route::new("GET /notifications", Scope::Notification, Need::SignedIn, list),
    Route::new("PUT /notifications", Scope::Notification, Need::SignedIn, mark_all),
    Route::new("GET ~/notifications", Scope::Notification, Need::SignedIn, list),
    Route::new("PUT ~/notifications", Scope::Notification, Need::SignedIn, mark_all),
    Route::new("GET /notifications/threads/:id", Scope::Notification, Need::SignedIn, get),
    Route::new("PATCH /notifications/threads/:id", Scope::Notification, Need::SignedIn, mark),
];

pub struct Notification {
    id: Id,
    user: Id,
    issue: Id,
    status: &'static str,
    updated: Timestamp,
}

impl State {
    /// Tells the repository's owners, who watch it, and all who take part in the issue.
    pub fn notify(&mut self, id: Id, doer: Id) -> Outcome<()> {
        let issue = self.issues.get(id)?;
        let involved = |user: Id| {
            issue.author == user
                || issue.assignees.contains(&user)
                || self.granted(user, issue.repo) == Access::Owner
                || self.comments.iter().any(|comment| comment.issue == id && comment.author == user)
                || self.mentions(issue, user)
        };
        let people =
            self.accounts.iter().filter(|account| account.owners.is_empty()).map(|account| account.id);
        let users: Vec<_> =
            people.filter(|user| involved(*user) && self.access(*user, issue.repo) > Access::None).collect();
        users.into_iter().for_each(|user| self.notify_user(id, doer, user));
        Ok(())
    }

    pub fn notify_user(&mut self, issue: Id, doer: Id, user: Id) {
        if user == doer {
            return;
        }
        let (status, updated) = ("unread", self.now);
        let known = self.notifications.iter_mut().find(|thread| thread.user == user && thread.issue == issue);
        match known {
            Some(thread) => (thread.status, thread.updated) = (status, updated),
            None => drop(self.notifications.insert(|id| Notification { id, user, issue, status, updated })),
        }
    }

    fn thread_json(&self, call: &Call, id: Id) -> Value {
        let Ok(thread) = self.notifications.get(id) else { return Value::Null };
        let Ok(issue) = self.issues.get(thread.issue) else { return Value::Null };
        let (api, web) = (self.api_url(issue.repo), self.issue_url(issue));
        let latest = self.discussion(issue.id).last().map(|comment| comment.id);
        json!({
            "id": id, "repository": self.repo_json(call, issue.repo), "unread": thread.status != "read",
            "pinned": thread.status == "pinned", "updated_at": thread.updated,
            "url": format!("{}/api/v1/notifications/threads/{id}", self.root),
            "subject": {
                "title": issue.title, "url": format!("{api}/issues/{}", issue.number), "html_url": web,
                "latest_comment_url": latest.map(|id| format!("{api}/issues/comments/{id}")).unwrap_or_default(),
                "latest_comment_html_url": latest.map(|id| format!("{web}#issuecomment-{id}")).unwrap_or_default(),
                "type": if issue.pull.is_some() { "Pull" } else { "Issue" },
                "state": if issue.is_merged() { "merged" } else { state_name(issue.closed) },
            },
        })
    }

    /// The caller's threads that pass the filters, latest first.
    fn threads(&self, call: &Call, default_statuses: &[&str]) -> Outcome<Vec<Id>> {
        let (period, asked) = (call.period()?, call.queries("status-types"));
        let statuses = if asked.is_empty() { default_statuses } else { &asked };
        let mut threads = self.notifications.select(|thread| {
            thread.user == call.doer
                && period.contains(&thread.updated)
                && (call.flag("all") == Some(true) || statuses.contains(&thread.status))
                && self.issues.get(thread.issue).is_ok_and(|issue| {
                    [0, issue.repo].contains(&call.repo)
                        && call.admits("subject-type", if issue.pull.is_some() { "pull" } else { "issue" })
                })
        });
        threads.sort_by_key(|thread| Reverse((thread.updated, thread.id)));
        Ok(threads.iter().map(|thread| thread.id).collect())
    }

    fn mark_thread(&mut self, call: &Call, id: Id) -> Outcome<Value> {
        let asked = ["unread", "pinned"].into_iter().find(|status| call.query("to-status") == Some(status));
        self.notifications.get_mut(id)?.status = asked.unwrap_or("read");
        Ok(self.thread_json(call, id))
    }
}

fn addressed(state: &State, call: &Call) -> Outcome<Id> {
    let thread = state.notifications.get(call.id("id"))?;
    if thread.user == call.doer || state.is_site_admin(call.doer) {
        return Ok(thread.id);
    }
    Err(Reply::error(
        403,
        format!("only user itself and admin are allowed to read/change this thread {}", thread.id),
    ))
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let threads = state.threads(call, &["unread", "pinned"])?;
    Ok(Page::of(state, call, threads).counted(|id| state.thread_json(call, id)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.thread_json(call, addressed(state, call)?)))
}

fn mark(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::json(205, state.mark_thread(call, addressed(state, call)?)?))
}

fn mark_all(state: &mut State, call: &Call) -> Outcome {
    let marked = state.threads(call, &["unread"])?.into_iter().map(|id| state.mark_thread(call, id));
    Ok(Reply::json(205, marked.collect::<Outcome<Value>>()?))
}
