//! Who the caller is, repositories and branches.

use super::descriptions::Described;
use super::prelude::*;
use crate::domain::forgejo::Server;
use crate::domain::policy::Target;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<Whoami>(),
        Entry::read::<ListRepositories>(),
        Entry::read::<GetRepository>(),
        Entry::write::<CreateRepository>(),
        Entry::read::<ListBranches>(),
    ]
}

/// Show the credential's user, the server's version, and which writes and toolsets are on.
#[derive(Deserialize, JsonSchema)]
struct Whoami {}

#[derive(Serialize, JsonSchema)]
struct Identity {
    #[serde(flatten)]
    user: User,
    server: Server,
    writes: &'static str,
    toolsets: Vec<&'static str>,
}

impl ReadTool for Whoami {
    const SPEC: Spec = Spec::new("whoami", Toolset::Core, &["read:user"]);
    type Output = Identity;

    fn route(&self) -> Route {
        Route::api("user")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Identity> {
        // Both finish, so that a bad credential is reported for the primary request.
        let (user, server) = futures_util::join!(forge.get(self.route()), forge.server());
        let config = forge.config();
        Ok(Identity {
            user: user?,
            server: server?,
            writes: config.writes.name(),
            toolsets: config.toolsets.names(),
        })
    }
}

/// List an organisation's repositories, or without org the caller's own.
#[derive(Deserialize, JsonSchema)]
struct ListRepositories {
    org: Option<Login>,
    /// Text in the name or description
    q: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListRepositories {
    const SPEC: Spec = Spec::new("list_repositories", Toolset::Core, &["read:organization"]);
    type Output = Page<Repository>;

    fn route(&self) -> Route {
        self.org.as_ref().map_or_else(|| Route::api("user"), Route::organisation).at("repos")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Repository>> {
        let Some(q) = self.q.as_ref().map(|q| q.trim().to_lowercase()) else {
            return forge.page(self.route(), self.paging).await;
        };
        let mentions = |repo: &Repository| {
            [&repo.full_name]
                .into_iter()
                .chain(&repo.description)
                .any(|text| text.to_lowercase().contains(&q))
        };
        forge.filtered_page(self.route(), self.paging, mentions).await
    }
}

/// Get a repository: its default branch, visibility and whether it is archived.
#[derive(Deserialize, JsonSchema)]
struct GetRepository {
    #[serde(flatten)]
    repo: Repo,
    /// description_next_offset, if cut
    description_offset: Option<usize>,
}

impl ReadTool for GetRepository {
    const SPEC: Spec = Spec::new("get_repository", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Described<Repository>;

    fn route(&self) -> Route {
        self.repo.route()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Described<Repository>> {
        Described::from_offset(forge, forge.get(self.route()).await?, self.description_offset)
    }
}

/// Create a repository in an organisation.
#[derive(Deserialize, JsonSchema)]
struct CreateRepository {
    org: Login,
    name: RepoName,
    #[serde(flatten)]
    options: RepositoryOptions,
}

#[skip_serializing_none]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct RepositoryOptions {
    private: bool,
    description: Option<Body>,
    /// Make a first commit
    auto_init: Option<bool>,
    /// Needs auto_init
    default_branch: Option<BranchName>,
}

impl RepositoryOptions {
    pub fn validate(&self) -> Result<()> {
        match (&self.default_branch, self.auto_init) {
            (Some(_), None | Some(false)) => Err(invalid("default_branch", "needs `auto_init: true`")),
            _ => Ok(()),
        }
    }

    /// Creates `repo` through `route`, which differs between organisations and users.
    pub async fn create(&self, forge: Writer<'_>, route: Route, repo: &Repo) -> Result<Verified<Repository>> {
        #[derive(Serialize)]
        struct Named<'a> {
            name: &'a RepoName,
            #[serde(flatten)]
            options: &'a RepositoryOptions,
        }
        let mutation = Mutation::create(route).json(Named { name: &repo.name, options: self });
        let read_back = async |ack: Option<Repository>| {
            let seen = forge.find::<Repository>(repo.route()).await?;
            Ok(Verdict::found(seen.filter(|seen| ack.is_some() || forge.is_new(seen.created_at.as_deref())))
                .check("private", |seen| seen.private == Some(self.private))
                .check_given("description", self.description.as_deref(), |seen, text| {
                    is(&seen.description, text)
                })
                .check_given("auto_init", self.auto_init, |seen, wanted| {
                    !(wanted && seen.empty == Some(true))
                })
                .check_given("default_branch", self.default_branch.as_deref(), |seen, name| {
                    is(&seen.default_branch, name)
                }))
        };
        forge.apply(mutation, read_back).await
    }
}

impl CreateRepository {
    fn repo(&self) -> Repo {
        Repo { owner: self.org.clone(), name: self.name.clone() }
    }
}

impl WriteTool for CreateRepository {
    const SPEC: Spec =
        Spec::new("create_repository", Toolset::Core, &["write:organization", READ_REPOSITORY]);
    type Output = Repository;

    fn route(&self) -> Route {
        Route::organisation(&self.org).at("repos").post()
    }

    fn target(&self) -> Target {
        self.repo().route().target()
    }

    fn validate(&self) -> Result<()> {
        self.options.validate()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Repository>> {
        self.options.create(forge, self.route(), &self.repo()).await
    }
}

/// List a repository's branches, each with its head commit.
#[derive(Deserialize, JsonSchema)]
struct ListBranches {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListBranches {
    const SPEC: Spec = Spec::new("list_branches", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Page<Branch>;

    fn route(&self) -> Route {
        self.repo.at("branches")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Branch>> {
        forge.page(self.route(), self.paging).await
    }
}
