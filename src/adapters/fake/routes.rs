//! Finds a request's route and applies the checks that come before every handler.

use percent_encoding::percent_decode_str;

use super::prelude::*;
use super::reply::TEXT;
use super::{
    accounts, actions, comments, commits, contents, dependencies, edits, issues, labels, merge, milestones,
    notifications, protection, pulls, refs, releases, repos, reviews, search, statuses, trees,
};
use crate::ports::credentials::Auth;
use crate::ports::forgejo::Request;

/// The first match wins, so a fixed segment must come before a parameter in the same place.
pub const AREAS: &[&[Route]] = &[
    accounts::ROUTES,
    search::ROUTES,
    repos::ROUTES,
    comments::ROUTES,
    issues::ROUTES,
    labels::ROUTES,
    milestones::ROUTES,
    dependencies::ROUTES,
    merge::ROUTES,
    reviews::ROUTES,
    pulls::ROUTES,
    refs::ROUTES,
    commits::ROUTES,
    contents::ROUTES,
    edits::ROUTES,
    trees::ROUTES,
    statuses::ROUTES,
    protection::ROUTES,
    actions::ROUTES,
    releases::ROUTES,
    notifications::ROUTES,
];

/// The token scopes of a route: `read:` for a GET, else `write:`.
#[derive(Clone, Copy)]
pub enum Scope {
    None,
    Issue,
    Notification,
    Organization,
    Repository,
    User,
    UserAndRepository,
}

impl Scope {
    fn categories(self) -> &'static [&'static str] {
        match self {
            Self::None => &[],
            Self::Issue => &["issue"],
            Self::Notification => &["notification"],
            Self::Organization => &["organization"],
            Self::Repository => &["repository"],
            Self::User => &["user"],
            Self::UserAndRepository => &["user", "repository"],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Anyone,
    SignedIn,
    Writer,
    Admin,
}

type Handler = fn(&mut State, &Call) -> Outcome;

pub struct Route {
    /// A method and a path under `/api/v1`. `~` is `/repos/:owner/:repo`, `:name` takes one
    /// segment (`:name.diff`, one with that ending) and `*name` takes the rest.
    pub pattern: &'static str,
    scope: Scope,
    pub need: Need,
    pub handler: Handler,
    pub since: Version,
    locks: bool,
}

impl Route {
    pub const fn new(pattern: &'static str, scope: Scope, need: Need, handler: Handler) -> Self {
        Self { pattern, scope, need, handler, since: Version::V11, locks: false }
    }

    pub const fn since(self, since: Version) -> Self {
        Self { since, ..self }
    }

    /// Refused in an archived repository. Forgejo leaves some writes, such as editing an issue, open.
    pub const fn locks(self) -> Self {
        Self { locks: true, ..self }
    }

    pub fn capture(&self, method: &str, segments: &[String]) -> Option<Vec<(&'static str, String)>> {
        let path = self.pattern.strip_prefix(method)?.strip_prefix(' ')?;
        let prefix: &[&str] = if path.starts_with('~') { &["repos", ":owner", ":repo"] } else { &[] };
        let mut rest = segments;
        let mut params = Vec::new();
        for part in prefix.iter().copied().chain(path.split('/').skip(1)) {
            if let Some(name) = part.strip_prefix('*') {
                params.push((name, std::mem::take(&mut rest).join("/")));
                continue;
            }
            let (segment, tail) = rest.split_first()?;
            rest = tail;
            match part.strip_prefix(':').map(|name| (name, name.split_once('.'))) {
                Some((_, Some((name, ending)))) => {
                    params.push((name, segment.strip_suffix(ending)?.strip_suffix('.')?.to_owned()))
                }
                Some((name, None)) => params.push((name, segment.clone())),
                None if part == segment => {}
                None => return None,
            }
        }
        rest.is_empty().then_some(params)
    }
}

pub fn segments(path: &str) -> Vec<String> {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    path.trim_end_matches('/').split('/').map(decode).collect()
}

impl State {
    pub fn serve(&mut self, request: &Request, auth: &Auth) -> Reply {
        self.requests_served += 1;
        self.dispatch(request, auth).unwrap_or_else(|refusal| refusal)
    }

    fn dispatch(&mut self, request: &Request, auth: &Auth) -> Outcome {
        if request.is_web() {
            return self.serve_web(request);
        }
        let missing = || Reply::raw(404, TEXT, "404 page not found\n");
        let path = match request.path() {
            "/api/forgejo/v1/version" => "version",
            path => path.strip_prefix("/api/v1/").ok_or_else(missing)?,
        };
        let segments = segments(path);
        let (route, params) = AREAS
            .iter()
            .flat_map(|area| area.iter())
            .filter(|route| route.since <= self.version)
            .find_map(|route| Some((route, route.capture(request.method.as_str(), &segments)?)))
            .ok_or_else(missing)?;

        let (doer, token) = self.authenticate(auth)?;
        if let Some(token) = token {
            token.require(route.scope.categories(), request.method != http::Method::GET)?;
        }
        let only_repos = token.and_then(|token| token.only_repos.clone());
        let mut call = Call { only_repos, ..Call::new(request, params, doer) };
        if !call.param("repo").is_empty() {
            self.enter_repo(&mut call)?;
        }
        self.admit(route, &call)?;
        (route.handler)(self, &call).map_err(|refusal| {
            if refusal.status == 500 && !self.is_site_admin(doer) { Reply::error(500, "") } else { refusal }
        })
    }

    fn enter_repo(&self, call: &mut Call) -> Outcome<()> {
        let owner = self.account_named(call.param("owner"))?.id;
        let name = call.param("repo").to_lowercase();
        let Ok(repo) = self.repo_of(owner, &name) else {
            let renamed = self.repos.find(|repo| repo.owner == owner && repo.former_names.contains(&name))?;
            let rest: String = call.request.path().split('/').skip(6).flat_map(|part| ["/", part]).collect();
            let query = call.request.target.strip_prefix(call.request.path()).unwrap_or_default();
            let location = format!("/api/v1/repos/{}{rest}{query}", self.full_name(renamed.id));
            return Err(
                Reply::empty(if self.version == Version::V11 { 307 } else { 301 }).with("location", location)
            );
        };
        call.repo = repo.id;
        call.access = self.caller_access(call, repo.id);
        let area = call.request.path().split('/').nth(6).unwrap_or_default();
        if call.access == Access::None || !repo.serves(area) { Err(Reply::not_found()) } else { Ok(()) }
    }

    fn admit(&self, route: &Route, call: &Call) -> Outcome<()> {
        if route.need != Need::Anyone && call.doer == NOBODY {
            return Err(Reply::error(401, "token is required"));
        }
        if route.need == Need::Writer && !call.can_write() {
            return Err(Reply::error(403, "user should have a permission to write to a repo"));
        }
        if route.need == Need::Admin && call.access < Access::Admin {
            return Err(Reply::error(
                403,
                "user should be an owner or a collaborator with admin write of a repository",
            ));
        }
        if route.locks && self.repos.get(call.repo)?.archived_at.is_some() {
            let name = self.full_name(call.repo);
            return Err(Reply::error(423, format!("<Repository {}:{name}> is archived", call.repo)));
        }
        Ok(())
    }
}
