//! Repositories, their forks and their collaborators.

use std::collections::BTreeMap;

use super::accounts::check_name;
use super::git::{Blob, Commit, Git, Tree};
use super::prelude::*;
use super::protection::Rule;
use super::state::update;
use super::statuses::Status;

pub const ROUTES: &[Route] = &[
    Route::new("GET /user/repos", Scope::UserAndRepository, Need::SignedIn, list_mine),
    Route::new("POST /user/repos", Scope::UserAndRepository, Need::SignedIn, create),
    Route::new("GET /users/:name/repos", Scope::UserAndRepository, Need::Anyone, list_of_user),
    Route::new("GET /orgs/:org/repos", Scope::Organization, Need::Anyone, list_of_org),
    Route::new("POST /orgs/:org/repos", Scope::Organization, Need::SignedIn, create),
    Route::new("GET /repos/search", Scope::Repository, Need::Anyone, search),
    Route::new("GET ~", Scope::Repository, Need::Anyone, get),
    Route::new("PATCH ~", Scope::Repository, Need::Admin, edit),
    Route::new("GET ~/forks", Scope::Repository, Need::Anyone, list_forks),
    Route::new("POST ~/forks", Scope::Repository, Need::SignedIn, fork),
    Route::new("GET ~/assignees", Scope::Repository, Need::SignedIn, assignees),
    Route::new("GET ~/reviewers", Scope::Repository, Need::SignedIn, reviewers),
    Route::new("GET ~/collaborators", Scope::Repository, Need::SignedIn, list_collaborators),
    Route::new("PUT ~/collaborators/:name", Scope::Repository, Need::Admin, add_collaborator),
    Route::new("DELETE ~/collaborators/:name", Scope::Repository, Need::Admin, remove_collaborator),
    Route::new("GET ~/collaborators/:name/permission", Scope::Repository, Need::SignedIn, permission),
];

/// The settings that are on until a PATCH turns them off.
const SWITCHES: [&str; 13] = [
    "has_issues",
    "has_pull_requests",
    "has_actions",
    "has_releases",
    "has_projects",
    "has_wiki",
    "has_packages",
    "allow_merge_commits",
    "allow_rebase",
    "allow_rebase_explicit",
    "allow_squash_merge",
    "allow_fast_forward_only_merge",
    "allow_rebase_update",
];

#[derive(Default)]
pub struct Repo {
    pub id: Id,
    pub owner: Id,
    pub name: String,
    /// In lower case; each redirects here.
    pub former_names: Vec<String>,
    pub private: bool,
    pub archived_at: Option<Timestamp>,
    pub default_branch: String,
    pub collaborators: BTreeMap<Id, Access>,
    pub parent: Option<Id>,
    pub git: Git,
    pub rules: Vec<Rule>,
    pub statuses: Vec<Status>,
    pub updated: Timestamp,
    created: Timestamp,
    description: String,
    switched_off: Vec<&'static str>,
}

impl Repo {
    pub fn is_on(&self, switch: &str) -> bool {
        !self.switched_off.contains(&switch)
    }

    /// Whether the unit behind this first path segment is enabled.
    pub fn serves(&self, area: &str) -> bool {
        match area {
            "issues" => self.is_on("has_issues") || self.is_on("has_pull_requests"),
            "pulls" => self.is_on("has_pull_requests") && !self.git.is_empty(),
            "actions" => self.is_on("has_actions"),
            "releases" => self.is_on("has_releases"),
            _ => true,
        }
    }
}

impl State {
    pub fn repo_of(&self, owner: Id, name: &str) -> Outcome<&Repo> {
        self.repos.find(|repo| repo.owner == owner && repo.name.eq_ignore_ascii_case(name))
    }

    pub fn repo_named(&self, full_name: &str) -> Outcome<&Repo> {
        let (owner, name) = full_name.split_once('/').unwrap_or_default();
        self.repo_of(self.account_named(owner)?.id, name)
    }

    pub fn git(&self, repo: Id) -> Outcome<&Git> {
        Ok(&self.repos.get(repo)?.git)
    }

    pub fn full_name(&self, repo: Id) -> String {
        self.repos
            .get(repo)
            .map(|repo| format!("{}/{}", self.login(repo.owner), repo.name))
            .unwrap_or_default()
    }

    pub fn web_url(&self, repo: Id) -> String {
        format!("{}/{}", self.root, self.full_name(repo))
    }

    pub fn api_url(&self, repo: Id) -> String {
        format!("{}/api/v1/repos/{}", self.root, self.full_name(repo))
    }

    pub fn repo_json(&self, call: &Call, id: Id) -> Value {
        let Ok(repo) = self.repos.get(id) else { return Value::Null };
        let (web, api, access) = (self.web_url(id), self.api_url(id), self.caller_access(call, id));
        let ssh = format!("ssh://git@forgejo.example/{}", self.full_name(id));
        let open =
            |pulls| self.issues.select(|i| i.repo == id && i.is_open() && i.pull.is_some() == pulls).len();
        let identity = json!({
            "id": id, "owner": self.user_json(repo.owner), "name": repo.name, "full_name": self.full_name(id),
            "description": repo.description, "empty": repo.git.is_empty(), "private": repo.private,
            "fork": repo.parent.is_some(), "template": false, "mirror": false, "size": 0, "language": "",
            "parent": repo.parent.map(|parent| self.repo_json(call, parent)),
            "languages_url": format!("{api}/languages"), "html_url": web, "url": api, "link": "",
            "ssh_url": format!("{ssh}.git"), "clone_url": format!("{web}.git"), "original_url": "", "website": "",
        });
        let activity = json!({
            "stars_count": 0, "forks_count": self.repos.select(|fork| fork.parent == Some(id)).len(),
            "watchers_count": 1, "open_issues_count": open(false), "open_pr_counter": open(true),
            "release_counter": self.releases.select(|release| release.repo == id).len(),
            "default_branch": repo.default_branch, "archived": repo.archived_at.is_some(),
            "created_at": repo.created, "updated_at": repo.updated, "archived_at": repo.archived_at.unwrap_or_default(),
            "permissions": {"admin": access >= Access::Admin, "push": access >= Access::Write, "pull": true},
        });
        let settings = json!({
            "internal_tracker": {
                "enable_time_tracker": true, "allow_only_contributors_to_track_time": true,
                "enable_issue_dependencies": true,
            },
            "wiki_branch": "main", "globally_editable_wiki": false, "ignore_whitespace_conflicts": false,
            "default_delete_branch_after_merge": false, "default_merge_style": "merge",
            "default_allow_maintainer_edit": false, "default_update_style": "merge", "avatar_url": "",
            "internal": false, "mirror_interval": "", "object_format_name": "sha1",
            "mirror_updated": "0001-01-01T00:00:00Z", "repo_transfer": null, "topics": [],
        });
        let wiki = self.since(Version::V15, || {
            json!({
                "has_wiki_contents": false, "wiki_ssh_url": format!("{ssh}.wiki.git"),
                "wiki_clone_url": format!("{web}.wiki.git"),
            })
        });
        joined([
            identity,
            activity,
            SWITCHES.iter().map(|name| (*name, repo.is_on(name))).collect(),
            settings,
            wiki,
        ])
    }

    fn visible_repos(&self, call: &Call, wanted: impl Fn(&Repo) -> bool) -> Page<Id> {
        let rows = self.repos.select(|repo| wanted(repo) && self.caller_access(call, repo.id) > Access::None);
        Page::of(self, call, rows.iter().map(|repo| repo.id).collect())
    }

    fn list_repos(&self, call: &Call, wanted: impl Fn(&Repo) -> bool) -> Outcome {
        Ok(self.visible_repos(call, wanted).linked(|id| self.repo_json(call, id)))
    }

    fn add_repo(&mut self, repo: Repo) -> Outcome<Id> {
        check_name("Name", &repo.name)?;
        if self.repo_of(repo.owner, &repo.name).is_ok() {
            return Err(Reply::error(409, "The repository with the same name already exists."));
        }
        let now = self.now;
        Ok(self.repos.insert(|id| Repo { id, created: now, updated: now, ..repo }))
    }
}

fn list_mine(state: &mut State, call: &Call) -> Outcome {
    state.list_repos(call, |repo| state.granted(call.doer, repo.id) > Access::None)
}

fn list_of_user(state: &mut State, call: &Call) -> Outcome {
    let owner = state.account_named(call.param("name"))?.id;
    state.list_repos(call, |repo| repo.owner == owner)
}

fn list_of_org(state: &mut State, call: &Call) -> Outcome {
    let owner = state.org_named(call.param("org"))?.id;
    state.list_repos(call, |repo| repo.owner == owner)
}

fn list_forks(state: &mut State, call: &Call) -> Outcome {
    state.list_repos(call, |repo| repo.parent == Some(call.repo))
}

fn search(state: &mut State, call: &Call) -> Outcome {
    let keywords = call.query("q").unwrap_or_default().trim().to_lowercase();
    let user = call.query("uid").and_then(|id| id.parse().ok()).filter(|id| *id != NOBODY);
    let is_set = |flag| call.flag(flag) == Some(true);
    let page = state.visible_repos(call, |repo| {
        let holds = |text: &str| keywords.split(',').any(|keyword| text.to_lowercase().contains(keyword));
        let shares = |user| !is_set("exclusive") && state.granted(user, repo.id) > Access::None;
        (holds(&repo.name) || is_set("includeDesc") && holds(&repo.description))
            && user.is_none_or(|user| repo.owner == user || shares(user))
    });
    Ok(page.linked(|id| state.repo_json(call, id)).wrapped(|rows| json!({"ok": true, "data": rows})))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.repo_json(call, call.repo)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        name: String,
        description: String,
        private: bool,
        auto_init: bool,
        default_branch: String,
    }
    let Form { name, description, private, auto_init, mut default_branch } = call.form()?;
    let owner = match call.param("org") {
        "" => call.doer,
        org => state.managed_org(call, org)?,
    };
    if default_branch.is_empty() {
        default_branch.push_str("main");
    }
    super::refs::check_ref_name("DefaultBranch", &default_branch)?;
    let mut git = Git::default();
    if auto_init {
        let readme = Blob::file(format!("# {name}\n\n{description}").into());
        let tree = Tree::from([("README.md".to_owned(), readme)]);
        git.set_branch(
            &default_branch,
            &Commit::new(Vec::new(), tree, "Initial commit", call.doer, state.now),
        );
    }
    let id =
        state.add_repo(Repo { owner, name, description, private, default_branch, git, ..Repo::default() })?;
    Ok(Reply::created(state.repo_json(call, id)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Form {
        name: Option<String>,
        description: Option<String>,
        private: Option<bool>,
        archived: Option<bool>,
        default_branch: Option<String>,
        #[serde(flatten)]
        switches: BTreeMap<String, Value>,
    }
    let form: Form = call.form()?;
    let (owner, now) = (state.repos.get(call.repo)?.owner, state.now);
    if let Some(name) = &form.name {
        check_name("Name", name)?;
        if state.repo_of(owner, name).is_ok_and(|other| other.id != call.repo) {
            return Err(Reply::error(422, format!("repo name is already taken [name: {name}]")));
        }
    }
    let repo = state.repos.get_mut(call.repo)?;
    if let Some(name) = form.name {
        repo.former_names.push(std::mem::replace(&mut repo.name, name).to_lowercase());
    }
    update(&mut repo.description, form.description);
    update(&mut repo.private, form.private);
    update(&mut repo.archived_at, form.archived.map(|archived| archived.then_some(now)));
    let usable = |name: &String| repo.git.is_empty() || repo.git.branches.contains_key(name);
    let default_branch = form.default_branch.filter(usable);
    update(&mut repo.default_branch, default_branch);
    let is_on = |name: &str| form.switches.get(name).and_then(Value::as_bool).unwrap_or(repo.is_on(name));
    repo.switched_off = SWITCHES.into_iter().filter(|name| !is_on(name)).collect();
    repo.updated = now;
    get(state, call)
}

fn fork(state: &mut State, call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Form {
        organization: Option<String>,
        name: Option<String>,
    }
    let form: Form = call.form()?;
    let owner = match &form.organization {
        None => call.doer,
        Some(org) if state.org_named(org).is_ok() => state.managed_org(call, org)?,
        Some(org) => return Err(Reply::error(422, format!("org does not exist [id: 0, name: {org}]"))),
    };
    if state.repos.find(|repo| repo.owner == owner && repo.parent == Some(call.repo)).is_ok() {
        let (user, source) = (state.login(owner), state.full_name(call.repo));
        return Err(Reply::error(
            409,
            format!("repository is already forked by user [uname: {user}, repo path: {source}]"),
        ));
    }
    let source = state.repos.get(call.repo)?;
    let id = state.add_repo(Repo {
        owner,
        name: form.name.unwrap_or_else(|| source.name.clone()),
        description: source.description.clone(),
        private: source.private,
        default_branch: source.default_branch.clone(),
        parent: Some(source.id),
        git: source.git.clone(),
        switched_off: vec![
            "has_issues",
            "has_actions",
            "has_releases",
            "has_projects",
            "has_wiki",
            "has_packages",
        ],
        ..Repo::default()
    })?;
    Ok(Reply::json(202, state.repo_json(call, id)))
}

fn assignees(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.users_json(&state.members(call.repo, Access::Write))))
}

fn reviewers(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.users_json(&state.members(call.repo, Access::Read))))
}

fn list_collaborators(state: &mut State, call: &Call) -> Outcome {
    let users = state.repos.get(call.repo)?.collaborators.keys().collect();
    Ok(Page::of(state, call, users).counted(|user| state.user_json(*user)))
}

fn collaborator(state: &State, call: &Call, status: u16) -> Outcome<Id> {
    state.user_ids(&[call.param("name").to_owned()], status)?.pop().ok_or_else(Reply::not_found)
}

fn add_collaborator(state: &mut State, call: &Call) -> Outcome {
    let access = match call.form::<Value>()?.get("permission").and_then(Value::as_str) {
        Some("read") => Access::Read,
        Some("admin") => Access::Admin,
        _ => Access::Write,
    };
    let user = collaborator(state, call, 422)?;
    state.repos.get_mut(call.repo)?.collaborators.insert(user, access);
    Ok(Reply::empty(204))
}

fn remove_collaborator(state: &mut State, call: &Call) -> Outcome {
    let user = collaborator(state, call, 422)?;
    state.repos.get_mut(call.repo)?.collaborators.remove(&user);
    Ok(Reply::empty(204))
}

fn permission(state: &mut State, call: &Call) -> Outcome {
    let user = collaborator(state, call, 404)?;
    if user != call.doer && call.access < Access::Admin {
        return Err(Reply::error(
            403,
            "Only admins can query all permissions, collaborators can query only their own",
        ));
    }
    let role: &str = state.access(user, call.repo).into();
    Ok(Reply::ok(json!({"permission": role, "role_name": role, "user": state.user_json(user)})))
}
