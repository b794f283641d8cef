//! Users, organisations, tokens, and what each may do.

use secrecy::ExposeSecret;

use super::call::DEFAULT_PAGE_SIZE;
use super::contents::MAX_BLOB_SIZE;
use super::git::object_id;
use super::prelude::*;
use super::trees::TREE_PAGE_SIZE;
use crate::ports::credentials::Auth;

pub const NOBODY: Id = 0;

pub const ROUTES: &[Route] = &[
    Route::new("GET /version", Scope::None, Need::Anyone, version),
    Route::new("GET /settings/api", Scope::None, Need::Anyone, settings),
    Route::new("GET /user", Scope::User, Need::SignedIn, whoami),
    Route::new("GET /users/:name", Scope::User, Need::Anyone, get_user),
    Route::new("POST /orgs", Scope::Organization, Need::SignedIn, create_org),
    Route::new("GET /orgs/:org", Scope::Organization, Need::Anyone, get_org),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    None,
    Read,
    Write,
    Admin,
    Owner,
}

#[derive(Default)]
pub struct Account {
    pub id: Id,
    pub login: String,
    pub full_name: String,
    /// Empty for a person; an organisation always has one.
    pub owners: Vec<Id>,
    password: Option<String>,
    admin: bool,
    created: Timestamp,
}

pub struct Token {
    secret: String,
    login: String,
    scopes: Vec<String>,
    pub only_repos: Option<Vec<Id>>,
}

impl Token {
    pub fn require(&self, categories: &[&str], write: bool) -> Outcome<()> {
        let has = |scope: &str| self.scopes.iter().any(|held| held == scope || held == "all");
        for category in categories {
            let needed = format!("{}:{category}", if write { "write" } else { "read" });
            if !has(&needed) && !has(&format!("write:{category}")) {
                return Err(Reply::error(
                    403,
                    format!("token does not have at least one of required scope(s): [{needed}]"),
                ));
            }
        }
        Ok(())
    }
}

impl State {
    pub fn add_user(&mut self, login: &str, password: &str, admin: bool) -> Id {
        let (login, password, created) = (login.to_owned(), Some(password.to_owned()), self.now);
        self.accounts.insert(|id| Account { id, login, password, admin, created, ..Account::default() })
    }

    pub fn add_token(&mut self, login: &str, scopes: &[&str], repos: Option<&[&str]>) -> String {
        let secret = object_id("token", format!("{login} {}", self.tokens.iter().count()).as_bytes());
        let ids =
            |names: &[&str]| names.iter().filter_map(|name| Some(self.repo_named(name).ok()?.id)).collect();
        let token = Token {
            secret: secret.clone(),
            login: login.to_owned(),
            scopes: scopes.iter().map(ToString::to_string).collect(),
            only_repos: repos.map(ids),
        };
        self.tokens.insert(|_| token);
        secret
    }

    pub fn authenticate(&self, auth: &Auth) -> Outcome<(Id, Option<&Token>)> {
        let by_token = |secret: &str| {
            let token = self.tokens.find(|token| token.secret == secret).ok()?;
            Some((self.account_named(&token.login).ok()?.id, Some(token)))
        };
        match auth {
            Auth::Anonymous => Ok((NOBODY, None)),
            Auth::Token(secret) => {
                by_token(secret.expose_secret()).ok_or_else(|| Reply::error(401, no_such_user("")))
            }
            Auth::Basic { user, password } => {
                by_token(password.expose_secret()).map(Ok).unwrap_or_else(|| {
                    let account =
                        self.account_named(user).map_err(|_| Reply::error(401, no_such_user(user)))?;
                    if account.password.as_deref() == Some(password.expose_secret()) {
                        return Ok((account.id, None));
                    }
                    Err(Reply::error(
                        401,
                        format!("user's password is invalid [uid: {}, name: {user}]", account.id),
                    ))
                })
            }
        }
    }

    pub fn account_named(&self, login: &str) -> Outcome<&Account> {
        self.accounts.find(|account| account.login.eq_ignore_ascii_case(login))
    }

    pub fn org_named(&self, login: &str) -> Outcome<&Account> {
        self.accounts.find(|account| !account.owners.is_empty() && account.login.eq_ignore_ascii_case(login))
    }

    /// Looks up every login, refusing the first unknown one with `status`.
    pub fn user_ids(&self, logins: &[String], status: u16) -> Outcome<Vec<Id>> {
        let mut ids = Vec::new();
        for login in logins.iter().filter(|login| !login.is_empty()) {
            let id = self.account_named(login).map_err(|_| Reply::error(status, no_such_user(login)))?.id;
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    pub fn login(&self, account: Id) -> &str {
        self.accounts.get(account).map_or("", |account| &account.login)
    }

    pub fn email(&self, account: Id) -> String {
        format!("{}@noreply.forgejo.example", self.login(account).to_lowercase())
    }

    pub fn is_site_admin(&self, user: Id) -> bool {
        self.accounts.get(user).is_ok_and(|account| account.admin)
    }

    /// Whether the user is this account or, for an organisation, one of its owners.
    pub fn owns(&self, user: Id, account: Id) -> bool {
        user == account || self.accounts.get(account).is_ok_and(|account| account.owners.contains(&user))
    }

    /// The organisation, provided that the caller may manage it.
    pub fn managed_org(&self, call: &Call, login: &str) -> Outcome<Id> {
        let org = self.org_named(login)?.id;
        let allowed = self.owns(call.doer, org) || self.is_site_admin(call.doer);
        if allowed { Ok(org) } else { Err(Reply::error(403, "Must be an organization owner")) }
    }

    /// What the user was given, leaving aside what the public and site admins have anyway.
    pub fn granted(&self, user: Id, repo: Id) -> Access {
        match self.repos.get(repo) {
            Ok(repo) if self.owns(user, repo.owner) => Access::Owner,
            Ok(repo) => repo.collaborators.get(&user).copied().unwrap_or(Access::None),
            Err(_) => Access::None,
        }
    }

    pub fn access(&self, user: Id, repo: Id) -> Access {
        let public = self.repos.get(repo).is_ok_and(|repo| !repo.private);
        match self.granted(user, repo) {
            _ if self.is_site_admin(user) => Access::Owner,
            Access::None if public => Access::Read,
            granted => granted,
        }
    }

    /// A token limited to chosen repositories administers none, and is anonymous elsewhere.
    pub fn caller_access(&self, call: &Call, repo: Id) -> Access {
        match &call.only_repos {
            None => self.access(call.doer, repo),
            Some(chosen) if chosen.contains(&repo) => self.access(call.doer, repo).min(Access::Write),
            Some(_) => self.access(NOBODY, repo),
        }
    }

    /// The people who were given at least this access, by name.
    pub fn members(&self, repo: Id, least: Access) -> Vec<Id> {
        let mut members =
            self.accounts.select(|user| user.owners.is_empty() && self.granted(user.id, repo) >= least);
        members.sort_by_key(|user| user.login.to_lowercase());
        members.iter().map(|user| user.id).collect()
    }

    /// Null for [`NOBODY`].
    pub fn user_json(&self, id: Id) -> Value {
        let Ok(user) = self.accounts.get(id) else { return Value::Null };
        json!({
            "id": id, "login": user.login, "login_name": "", "source_id": 0, "full_name": user.full_name,
            "email": self.email(id), "avatar_url": format!("{}/avatars/{id}", self.root),
            "html_url": format!("{}/{}", self.root, user.login), "language": "", "is_admin": user.admin,
            "last_login": "0001-01-01T00:00:00Z", "created": user.created, "restricted": false,
            "active": user.owners.is_empty(), "prohibit_login": false, "location": "", "pronouns": "",
            "website": "", "description": "", "visibility": "public", "followers_count": 0,
            "following_count": 0, "starred_repos_count": 0,
        })
    }

    pub fn users_json(&self, ids: &[Id]) -> Value {
        ids.iter().map(|id| self.user_json(*id)).collect()
    }

    fn org_json(&self, org: &Account) -> Value {
        let fields = json!({
            "id": org.id, "name": org.login, "username": org.login, "full_name": org.full_name, "email": "",
            "avatar_url": format!("{}/avatars/{}", self.root, org.id), "description": "", "website": "",
            "location": "", "visibility": "public", "repo_admin_change_team_access": false,
        });
        joined([fields, self.since(Version::V16, || json!({"created": org.created}))])
    }

    /// Fields for [`joined`] that older versions lack.
    pub fn since(&self, version: Version, fields: impl FnOnce() -> Value) -> Value {
        if self.version >= version { fields() } else { Value::Null }
    }
}

fn no_such_user(login: &str) -> String {
    format!("user does not exist [uid: 0, name: {login}]")
}

/// Checks the name of a new account or repository.
pub fn check_name(field: &str, name: &str) -> Outcome<()> {
    required(field, name)?;
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Err(Reply::error(422, format!("[{field}]: AlphaDashDot")));
    }
    if name.len() > 100 {
        return Err(Reply::error(422, format!("[{field}]: MaxSize")));
    }
    if matches!(name, "." | ".." | "-")
        || [".git", ".wiki", ".rss", ".atom"].iter().any(|end| name.ends_with(end))
    {
        return Err(Reply::error(422, format!("name is reserved [name: {name}]")));
    }
    Ok(())
}

fn version(state: &mut State, _: &Call) -> Outcome {
    let release = match state.version {
        Version::V11 => "11.0.15",
        Version::V15 => "15.0.3",
        Version::V16 => "16.0.0",
        Version::V17 => "17.0.0",
    };
    Ok(Reply::ok(json!({"version": format!("{release}+gitea-1.22.0")})))
}

fn settings(state: &mut State, _: &Call) -> Outcome {
    Ok(Reply::ok(json!({
        "max_response_items": state.max_page_size, "default_paging_num": DEFAULT_PAGE_SIZE,
        "default_git_trees_per_page": TREE_PAGE_SIZE, "default_max_blob_size": MAX_BLOB_SIZE,
    })))
}

fn whoami(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.user_json(call.doer)))
}

fn get_user(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.user_json(state.account_named(call.param("name"))?.id)))
}

fn get_org(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.org_json(state.org_named(call.param("org"))?)))
}

fn create_org(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        username: String,
        full_name: String,
    }
    let Form { username: login, full_name } = call.form()?;
    check_name("UserName", &login)?;
    if state.account_named(&login).is_ok() {
        return Err(Reply::error(422, format!("user already exists [name: {login}]")));
    }
    let (owners, created) = (vec![call.doer], state.now);
    let id =
        state.accounts.insert(|id| Account { id, login, full_name, owners, created, ..Account::default() });
    Ok(Reply::created(state.org_json(state.accounts.get(id)?)))
}
