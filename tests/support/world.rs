//! One scenario's own corner of a server: an organisation, a repository and three users.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::OnceCell;
use vbcdx_forgejo::adapters::fake::{Fake, Version};
use vbcdx_forgejo::app::settings::Settings;
use vbcdx_forgejo::app::wiring;
use vbcdx_forgejo::ports::credentials::{Auth, Credential};
use vbcdx_forgejo::ports::forgejo::ForgejoApi;

use super::answer::Answer;
use super::host::{Host, binary, private_folder, write_private};
use super::session::{Session, Via};
use super::swagger::Swagger;
use super::tap::Tap;
use super::{loopback, real_forge, string};

#[derive(Clone, Copy)]
pub enum Backend {
    Fake(Version),
    /// The program that `FORGE_BIN` names.
    Real,
}

/// A blank token or password is left out of the user's credential.
#[derive(Clone)]
pub struct User {
    pub login: String,
    pub password: String,
    pub token: String,
}

impl User {
    pub fn with_token(&self, token: impl Into<String>) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn with_password(&self, password: impl Into<String>) -> Self {
        Self { password: password.into(), ..self.clone() }
    }

    pub fn basic(&self) -> Auth {
        Auth::Basic { user: self.login.clone(), password: self.password.clone().into() }
    }

    pub fn credential(&self) -> Credential {
        if self.token.is_empty() {
            return Credential { first: self.basic(), fallback: None };
        }
        let fallback = (!self.password.is_empty()).then(|| self.basic());
        Credential { first: Auth::Token(self.token.clone().into()), fallback }
    }

    /// The text of the user's credential file.
    pub fn credential_file(&self) -> String {
        let Self { login, token, password } = self;
        format!("VBCDX_AGENTS_USER={login}\nVBCDX_AGENTS_TOKEN={token}\nVBCDX_AGENTS_PASSWORD={password}\n")
    }
}

/// Tools are called as `writer` and seeding is done as `admin`, until [`World::by`] says otherwise.
#[derive(Clone)]
pub struct World {
    pub org: String,
    pub repo: String,
    /// Owns the organisation, and is no site administrator.
    pub admin: User,
    pub writer: User,
    pub reader: User,
    /// Forgejo's major version, or `None` on Gitea.
    pub forgejo: Option<u32>,
    /// Stands between the product and the server: it records requests and injects faults.
    pub tap: Arc<Tap>,
    pub(super) fake: Option<Fake>,
    pub(super) caller: User,
    pub(super) seeder: User,
    pub(super) settings: BTreeMap<String, String>,
    via: Via,
    scratch: Arc<TempDir>,
    session: Arc<OnceCell<Session>>,
}

impl World {
    /// Makes the users, the organisation and a public repository with no commits.
    pub async fn new(backend: Backend, via: Via) -> Self {
        let (fake, tap, url, suffix) = match backend {
            Backend::Fake(version) => {
                let fake = Fake::new(version);
                let tap = Arc::new(Tap::new(Arc::new(fake.clone()), Swagger::of(version)));
                let url = match via {
                    Via::Library => "https://forge.example".to_owned(),
                    _ => loopback::mount(tap.clone()).await,
                };
                fake.set_root_url(&url);
                (Some(fake), tap, url, String::new())
            }
            Backend::Real => {
                let url = real_forge::url();
                (None, Arc::new(Tap::new(http_api(&url), None)), url, real_forge::unique_suffix())
            }
        };
        let scratch = Arc::new(private_folder());
        let state = scratch.path().join("state").display().to_string();
        let settings =
            [("URL", url.as_str()), ("WRITES", "full"), ("TOOLSETS", "all"), ("STATE_DIR", &state)];
        let user = |name: &str| User {
            login: format!("{name}{suffix}"),
            password: format!("secret-of-{name}-1A"),
            token: String::new(),
        };
        let mut world = Self {
            org: format!("acme{suffix}"),
            repo: "rocket".to_owned(),
            admin: user("alice"),
            writer: user("bob"),
            reader: user("carol"),
            forgejo: None,
            tap,
            fake,
            caller: user("bob"),
            seeder: user("alice"),
            settings: settings.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            via,
            scratch,
            session: Arc::default(),
        };
        world.populate().await;
        world
    }

    /// On the newest fake, in this process.
    pub async fn on_fake() -> Self {
        Self::new(Backend::Fake(Version::V17), Via::Library).await
    }

    /// On the newest fake, which the built binary can reach on loopback.
    pub async fn on_loopback() -> Self {
        Self::new(Backend::Fake(Version::V17), Via::Stdio).await
    }

    async fn populate(&mut self) {
        self.admin = self.sign_up(&self.admin).await;
        self.writer = self.sign_up(&self.writer).await;
        self.reader = self.sign_up(&self.reader).await;
        (self.caller, self.seeder) = (self.writer.clone(), self.admin.clone());

        let version = string(&self.get("/version").await["version"]);
        self.forgejo =
            version.split('.').next().and_then(|major| major.parse().ok()).filter(|major| *major > 1);
        self.post("/orgs", json!({"username": self.org})).await;
        self.repository("rocket", json!({})).await;
    }

    async fn sign_up(&self, user: &User) -> User {
        let User { login, password, .. } = user;
        if let Some(fake) = &self.fake {
            fake.add_user(login, password, false);
        } else {
            let email = format!("{login}@example.com");
            let account = json!({"username": login, "email": email, "password": password, "must_change_password": false});
            self.by(&real_forge::site_admin()).post("/admin/users", account).await;
        }
        self.scoped(user, &["all"]).await
    }

    /// The same user with a new token that has only these scopes.
    pub async fn scoped(&self, user: &User, scopes: &[&str]) -> User {
        if let Some(fake) = &self.fake {
            return user.with_token(fake.add_token(&user.login, scopes));
        }
        let token = json!({"name": real_forge::unique_suffix(), "scopes": scopes});
        let made = self.by(&user.with_token("")).post(&format!("/users/{}/tokens", user.login), token).await;
        user.with_token(string(&made["sha1"]))
    }

    /// The same world, where this user calls tools and seeds.
    pub fn by(&self, user: &User) -> Self {
        Self { caller: user.clone(), seeder: user.clone(), ..self.restarted() }
    }

    /// The same world, with a setting (named without its prefix) changed.
    pub fn with(&self, setting: &str, value: impl ToString) -> Self {
        let mut world = self.restarted();
        world.settings.insert(setting.to_owned(), value.to_string());
        world
    }

    /// The same world, with the product started anew.
    pub fn restarted(&self) -> Self {
        Self { session: Arc::default(), ..self.clone() }
    }

    pub fn setting(&self, name: &str) -> &str {
        &self.settings[name]
    }

    pub fn read_settings(&self) -> Settings {
        read_settings(&self.settings)
    }

    /// The built binary with this world's settings, and the caller's credential file pinned.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let file = write_private(self.scratch(), self.caller.credential_file());
        binary(arguments, &self.with("CREDENTIAL_FILE", file).settings)
    }

    /// A host with its own `mcp` process, for tests of the transport itself.
    pub async fn host(&self) -> Host {
        Host::ready(self.command(&["mcp"])).await
    }

    pub fn fake(&self) -> &Fake {
        self.fake.as_ref().expect("this scenario needs the fake: declare it with `scenarios!(fake: ...)`")
    }

    /// Whether the server is Forgejo at this major version or later.
    pub fn since(&self, major: u32) -> bool {
        self.forgejo.is_some_and(|version| version >= major)
    }

    /// `owner/repo`.
    pub fn slug(&self) -> String {
        format!("{}/{}", self.org, self.repo)
    }

    /// A private folder that lasts as long as the world.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Calls a tool, filling in `owner` and `repo` where it takes them and they are not given.
    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        let session = self.session.get_or_init(|| Session::open(self, self.via)).await;
        let mut arguments = arguments.as_object().expect("arguments are an object").clone();
        for (name, value) in [("owner", &self.org), ("repo", &self.repo)] {
            if session.takes(tool, name) {
                arguments.entry(name).or_insert_with(|| json!(value));
            }
        }
        let earlier = self.tap.count();
        let mut answer = session.call(tool, arguments).await;
        answer.requests = self.tap.since(earlier);
        self.tap.assert_conforms();
        let budget = self.settings.get("MAX_RESULT_BYTES").and_then(|bytes| bytes.parse().ok());
        answer.assert_well_formed(session.output_schema(tool), &self.caller, budget.unwrap_or(40960));
        answer
    }

    /// Calls a tool that must answer `ok`.
    pub async fn ok(&self, tool: &str, arguments: Value) -> Answer {
        let answer = self.call(tool, arguments).await;
        let wrote = answer.requests.iter().any(|sent| sent.method != Method::GET);
        answer.is(json!({"outcome": "ok"}));
        if wrote && answer.envelope["effect"] != "read" {
            answer.is(json!({"verification": "confirmed"}));
        }
        answer
    }

    /// Calls a tool that must answer `accepted`.
    pub async fn accepted(&self, tool: &str, arguments: Value) -> Answer {
        let answer = self.call(tool, arguments).await;
        answer.is(json!({"outcome": "accepted"}));
        answer
    }

    /// Calls a tool that must answer `refused`, having sent nothing.
    pub async fn refused(&self, tool: &str, arguments: Value, reason: &str) -> Answer {
        let answer = self.call(tool, arguments).await;
        answer.is(json!({"outcome": "refused", "reason": reason, "request": {"attempted": false}}));
        assert!(answer.requests.is_empty(), "a refused call made a request\n{answer}");
        answer
    }

    /// Calls a tool that must answer `failed`.
    pub async fn failed(&self, tool: &str, arguments: Value, reason: &str) -> Answer {
        let answer = self.call(tool, arguments).await;
        answer.is(json!({"outcome": "failed", "reason": reason}));
        answer
    }

    /// Joins the parts of a long field, passing each reply's `next` as the argument `offset`.
    pub async fn read_on(
        &self,
        tool: &str,
        mut arguments: Value,
        field: &str,
        offset: &str,
        next: &str,
    ) -> String {
        let mut whole = String::new();
        loop {
            let part = self.ok(tool, arguments.clone()).await;
            whole += &string(&part[field]);
            if part[next].is_null() {
                return whole;
            }
            assert!(part[next].as_u64() > arguments[offset].as_u64(), "no progress\n{part}");
            arguments[offset] = part[next].clone();
        }
    }
}

/// Settings from names without their prefix.
pub(super) fn read_settings(values: &BTreeMap<String, String>) -> Settings {
    Settings::read(|name: &str| values.get(name.strip_prefix("VBCDX_FORGEJO_")?).cloned())
}

pub fn http_api(url: &str) -> Arc<dyn ForgejoApi> {
    wiring::http_api(&read_settings(&[("URL".to_owned(), url.to_owned())].into()))
}
