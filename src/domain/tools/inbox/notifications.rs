//! The caller's notifications.

use crate::domain::policy::Target;
use crate::domain::tools::lookup::account;
use crate::domain::tools::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum ReadState {
    #[default]
    Read,
    Unread,
    Pinned,
}

#[derive(Deserialize)]
struct Thread {
    id: u64,
    repository: Option<RepoRef>,
    subject: Option<Subject>,
    #[serde(default)]
    unread: bool,
    #[serde(default)]
    pinned: bool,
    updated_at: Option<String>,
}

#[derive(Default, Deserialize)]
struct Subject {
    title: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    state: Option<String>,
    url: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Notification {
    id: u64,
    status: ReadState,
    repo: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    number: Option<u64>,
    title: Option<String>,
    state: Option<String>,
    updated_at: Option<String>,
}

impl From<Thread> for Notification {
    fn from(Thread { id, repository, subject, unread, pinned, updated_at }: Thread) -> Self {
        let Subject { title, kind, state, url } = subject.unwrap_or_default();
        let status = match (pinned, unread) {
            (true, _) => ReadState::Pinned,
            (_, true) => ReadState::Unread,
            _ => ReadState::Read,
        };
        let url = url.filter(|_| matches!(kind.as_deref(), Some("Issue" | "Pull")));
        let number = url.and_then(|url| url.rsplit('/').next()?.parse().ok());
        Self {
            id,
            status,
            repo: repository.map(|repo| repo.full_name),
            kind,
            number,
            title,
            state,
            updated_at,
        }
    }
}

/// List the caller's unread and pinned notifications, newest first. For what needs action, use list_my_work.
#[derive(Deserialize, JsonSchema)]
pub struct ListNotifications {
    /// Only this owner's repositories
    owner: Option<Login>,
    /// Only this one; needs owner
    repo: Option<RepoName>,
    /// Read ones too
    #[serde(default)]
    all: bool,
    /// Updated since, RFC 3339
    since: Option<Moment>,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListNotifications {
    const SPEC: Spec = Spec::new("list_notifications", Toolset::Inbox, &["read:notification"]);
    type Output = Page<Notification>;

    fn route(&self) -> Route {
        let route = match self.owner.clone().zip(self.repo.clone()) {
            Some((owner, name)) => Repo { owner, name }.at("notifications"),
            None => Route::api("notifications"),
        };
        route.query("all", self.all).query_given("since", self.since.as_ref())
    }

    fn validate(&self) -> Result<()> {
        if self.repo.is_some() && self.owner.is_none() {
            Err(invalid("repo", "needs `owner`"))
        } else {
            Ok(())
        }
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Notification>> {
        let page = match self.owner.as_ref().filter(|_| self.repo.is_none()) {
            Some(owner) => {
                let is_theirs = |thread: &Thread| {
                    let repo = thread.repository.as_ref().and_then(RepoRef::parse);
                    repo.is_some_and(|repo| repo.owner.eq_ignore_ascii_case(owner))
                };
                let page = forge.filtered_page(self.route(), self.paging, is_theirs).await?;
                // A misspelt owner must not look like one with nothing new.
                let exists = when(page.total == Some(0), account::<IgnoredAny>(forge, owner));
                forge.optional("whether that owner exists", exists.await)?;
                page
            }
            None => forge.page(self.route(), self.paging).await?,
        };
        Ok(page.map(Notification::from))
    }
}

/// Mark notifications as read, unread or pinned.
#[derive(Deserialize, JsonSchema)]
pub struct MarkNotifications {
    /// Up to 50, from list_notifications
    #[schemars(length(max = 50))]
    ids: Vec<Id>,
    /// Default read
    #[serde(default)]
    status: ReadState,
}

#[derive(Serialize, JsonSchema)]
pub struct Marked {
    /// Those that were not already so.
    updated: Vec<u64>,
}

fn thread(id: impl std::fmt::Display) -> Route {
    Route::api("notifications/threads").segment(id)
}

impl WriteTool for MarkNotifications {
    const SPEC: Spec = Spec::new("mark_notifications", Toolset::Inbox, &["write:notification"]);
    type Output = Marked;

    fn route(&self) -> Route {
        thread(self.ids.first().map_or(0, |id| id.get())).patch()
    }

    fn target(&self) -> Target {
        Target::Deferred
    }

    fn validate(&self) -> Result<()> {
        if self.ids.is_empty() { Err(invalid("ids", "must hold at least one id")) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Marked>> {
        let mut due = Vec::new();
        for found in try_join_all(self.ids.iter().map(|id| forge.get::<Thread>(thread(id)))).await? {
            let repo = found.repository.as_ref().and_then(RepoRef::parse);
            forge.permit(&repo.map_or(Target::Account, |repo| repo.route().target()))?;
            let Notification { id, status, .. } = found.into();
            if status != self.status && !due.contains(&id) {
                due.push(id);
            }
        }
        let change = |id| Mutation::change(thread(id).query("to-status", self.status).patch());
        let changes: Vec<_> = due.iter().map(change).collect();
        let read_back = async {
            let seen = try_join_all(due.iter().map(|id| forge.get::<Thread>(thread(id)))).await?;
            let seen = seen.into_iter().map(Notification::from).filter(|seen| seen.status == self.status);
            let updated: Vec<_> = seen.map(|seen| seen.id).collect();
            forge.identify("updated", updated.as_slice());
            Ok(Verdict::of(Marked { updated }).check("status", |seen| seen.updated == due))
        };
        let marked = forge.apply_together(&changes, read_back).await?;
        Ok(marked.unwrap_or_else(|| forge.already(Marked { updated: Vec::new() })))
    }
}
