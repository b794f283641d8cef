//! The web interface: sign-in, sessions, CSRF, and the checks that come before its handlers. Tokens count for nothing here.

mod boards;
mod cards;
mod jobs;
mod markup;

use std::collections::BTreeMap;

use http::Method;

use self::boards::{Board, CARD_TYPES, Column};
use super::Fake;
use super::prelude::*;
use super::reply::TEXT;
use super::routes::segments;
use super::state::Table;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::Request;

/// Patterns are from the instance's root. `:repo` is `-` on an owner's own pages.
const AREAS: &[&[Route]] = &[ROUTES, boards::ROUTES, cards::ROUTES, jobs::ROUTES];

const ROUTES: &[Route] = &[
    Route::new("POST /user/login", Scope::None, Need::Anyone, sign_in),
    Route::new("POST /user/logout", Scope::None, Need::Anyone, sign_out),
    Route::new("GET /user/settings", Scope::None, Need::SignedIn, settings),
];

pub struct Web {
    boards: Table<Board>,
    last_column: Id,
    /// The user of each session, by its cookie.
    sessions: BTreeMap<String, Id>,
    sign_ins: u64,
    two_factor: Vec<String>,
    captcha: bool,
}

impl Default for Web {
    fn default() -> Self {
        let (sessions, two_factor) = Default::default();
        Self { boards: Table::after(0), last_column: 0, sessions, sign_ins: 0, two_factor, captcha: false }
    }
}

impl Fake {
    /// Forgets every web session, as their expiry or a restart does.
    pub fn end_sessions(&self) {
        self.state().web.sessions.clear();
    }

    /// Every board, with its columns and their cards' numbers. REST has no route that shows them.
    pub fn boards(&self) -> Value {
        let state = self.state();
        let column = |column: &Column| {
            let issues = column.cards.iter().filter_map(|(_, issue)| state.issues.get(*issue).ok());
            let cards: Value = issues.map(|issue| issue.number).collect();
            json!({"title": column.title, "color": column.color, "default": column.default, "cards": cards})
        };
        let board = |board: &Board| {
            json!({
                "title": board.title, "description": board.description, "card_type": CARD_TYPES.get(board.card_type),
                "closed": board.closed, "columns": board.columns.iter().map(column).collect::<Value>(),
            })
        };
        state.web.boards.iter().map(board).collect()
    }

    /// Makes this user's web sign-in ask for a second factor.
    pub fn enrol_two_factor(&self, login: &str) {
        self.state().web.two_factor.push(login.to_owned());
    }

    pub fn require_captcha(&self) {
        self.state().web.captcha = true;
    }
}

fn not_found() -> Reply {
    Reply::raw(404, TEXT, "Not found.\n")
}

fn see_other(path: impl ToString) -> Reply {
    Reply::empty(303).with("location", path)
}

fn done() -> Outcome {
    Ok(Reply::ok(json!({"ok": true})))
}

impl Call<'_> {
    /// A field of a posted form; empty if it is absent.
    fn field(&self, name: &str) -> String {
        let mut fields = form_urlencoded::parse(&self.request.body);
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    }
}

impl State {
    pub fn serve_web(&mut self, request: &Request) -> Outcome {
        let segments = segments(request.path().trim_start_matches('/'));
        let mut routes =
            AREAS.iter().flat_map(|area| area.iter()).filter(|route| route.since <= self.version);
        let found =
            routes.find_map(|route| Some((route, route.capture(request.method.as_str(), &segments)?)));
        let (route, params) = found.ok_or_else(not_found)?;
        let doer = self.session_of(request).and_then(|cookie| self.web.sessions.get(cookie));
        let mut call = Call::new(request, params, doer.copied().unwrap_or(NOBODY));

        let is_forged =
            self.csrf_token(call.doer).is_some_and(|token| call.header("x-csrf-token") != Some(&token));
        if request.method == Method::POST && call.doer != NOBODY && is_forged {
            return Err(Reply::raw(400, TEXT, "Invalid CSRF token.\n"));
        }
        self.handle_on_the_web(route, &mut call).map_err(|refusal| match refusal.status {
            404 if call.header("accept").is_some_and(|kinds| kinds.contains("text/html")) => {
                let mut page = markup::page(self, &call, "<h1>404</h1>");
                page.status = 404;
                page
            }
            404 => not_found(),
            _ => refusal,
        })
    }

    fn handle_on_the_web(&mut self, route: &Route, call: &mut Call) -> Outcome {
        if !call.param("owner").is_empty() {
            self.enter_on_the_web(call)?;
        }
        let is_archived = self.repos.get(call.repo).is_ok_and(|repo| repo.archived_at.is_some());
        match route.need {
            Need::SignedIn if call.doer == NOBODY => Err(see_other("/user/login")),
            Need::Writer | Need::Admin if !call.can_write() || is_archived => Err(not_found()),
            _ => (route.handler)(self, call),
        }
    }

    fn enter_on_the_web(&self, call: &mut Call) -> Outcome<()> {
        let owner = self.account_named(call.param("owner")).map_err(|_| not_found())?.id;
        let name = call.param("repo").to_lowercase();
        if name == "-" {
            call.access = if self.owns(call.doer, owner) { Access::Owner } else { Access::Read };
            return Ok(());
        }
        let Ok(repo) = self.repo_of(owner, &name) else {
            let renamed = self.repos.find(|repo| repo.owner == owner && repo.former_names.contains(&name));
            let rest = call.request.target.splitn(4, '/').nth(3).unwrap_or_default();
            let location = format!("/{}/{rest}", self.full_name(renamed.map_err(|_| not_found())?.id));
            return Err(Reply::empty(301).with("location", location));
        };
        (call.repo, call.access) = (repo.id, self.access(call.doer, repo.id));
        if call.access == Access::None { Err(not_found()) } else { Ok(()) }
    }

    fn cookie_name(&self) -> &'static str {
        if self.version >= Version::V15 { "session" } else { "i_like_gitea" }
    }

    fn session_of<'a>(&self, request: &'a Request) -> Option<&'a str> {
        let mut cookies = request.headers.get("cookie")?.to_str().ok()?.split("; ");
        cookies.find_map(|cookie| cookie.strip_prefix(self.cookie_name())?.strip_prefix('='))
    }

    /// Later versions check a request's origin instead.
    fn csrf_token(&self, user: Id) -> Option<String> {
        (self.version == Version::V11).then(|| format!("token-of-user-{user}"))
    }
}

fn sign_in(state: &mut State, call: &Call) -> Outcome {
    let login = call.field("user_name");
    let user =
        state.authenticate(&Auth::Basic { user: login.clone(), password: call.field("password").into() });
    let user = user.ok().filter(|(_, token)| token.is_none() && !state.web.captcha).map(|(user, _)| user);
    let Some(user) = user else { return Ok(markup::refused_sign_in(state, call)) };
    if state.web.two_factor.contains(&login) {
        return Ok(see_other("/user/two_factor"));
    }
    state.web.sign_ins += 1;
    let cookie = format!("{:016x}", state.web.sign_ins);
    let line = format!("{}={cookie}; Path=/; HttpOnly; SameSite=Lax", state.cookie_name());
    state.web.sessions.insert(cookie, user);
    Ok(see_other("/").with("set-cookie", line))
}

fn sign_out(state: &mut State, call: &Call) -> Outcome {
    let cookie = state.session_of(call.request).unwrap_or_default();
    state.web.sessions.remove(cookie);
    Ok(Reply::ok(json!({"redirect": "/"})))
}

fn settings(state: &mut State, call: &Call) -> Outcome {
    Ok(markup::page(state, call, "<h4>Public profile</h4>"))
}
