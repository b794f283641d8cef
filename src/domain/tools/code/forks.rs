//! Repositories of the caller's own, and forks.

use crate::domain::policy::Target;
use crate::domain::tools::prelude::*;
use crate::domain::tools::repositories::RepositoryOptions;

/// The repository that a call is about to make, once `WRITE_REPOS` allows it. With no `org` it is the caller's.
async fn new_repo(forge: Writer<'_>, org: Option<&Login>, name: &RepoName) -> Result<Repo> {
    let owner = match org {
        Some(org) => org.clone(),
        None => Login::try_from(forge.get::<User>(Route::api("user")).await?.login)
            .map_err(|_| Reason::UnexpectedResponse.because("The user's login is not a valid name."))?,
    };
    let repo = Repo { owner, name: name.clone() };
    forge.permit(&repo.route().target())?;
    Ok(repo)
}

/// Fork a repository into the caller's account or an organisation.
#[derive(Deserialize, JsonSchema)]
pub struct ForkRepository {
    #[serde(flatten)]
    repo: Repo,
    /// Who gets the fork; default the caller
    org: Option<Login>,
}

#[derive(Deserialize, Serialize)]
struct Fork {
    #[serde(flatten)]
    repository: Repository,
    #[serde(skip_serializing)]
    parent: Option<RepoRef>,
}

impl WriteTool for ForkRepository {
    const SPEC: Spec = Spec::new("fork_repository", Toolset::Code, &[WRITE_REPOSITORY, "read:user"]);
    type Output = Repository;

    fn route(&self) -> Route {
        self.repo.at("forks").post()
    }

    fn target(&self) -> Target {
        let in_org = |org: &Login| Target::Repo { owner: org.to_string(), name: self.repo.name.to_string() };
        self.org.as_ref().map_or(Target::Deferred, in_org)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Repository>> {
        let repo = new_repo(forge, self.org.as_ref(), &self.repo.name).await?;
        let source = self.repo.to_string();
        let is_our_fork = |fork: &Fork| {
            fork.parent.as_ref().is_some_and(|parent| parent.full_name.eq_ignore_ascii_case(&source))
        };
        let find = || forge.find::<Fork>(repo.route());
        let read_back = async |ack: Option<Repository>| {
            let fork = find().await?.filter(|fork| ack.is_some() || is_our_fork(fork));
            Ok(Verdict::found(fork).check("repo", is_our_fork).map(|fork| fork.repository))
        };
        let body = self.org.as_ref().map_or_else(|| json!({}), |org| json!({"organization": org}));
        let mutation = Mutation::create(self.route()).aimed_at(repo.route().target()).json(body);
        // The server refuses a name that is taken, so what holds it only needs reading then.
        match forge.apply(mutation, read_back).await {
            Err(refusal) if matches!(refusal.reason, Reason::Conflict | Reason::PermissionDenied) => {
                match find().await {
                    Ok(Some(fork)) if is_our_fork(&fork) => Ok(forge.already(fork.repository)),
                    Ok(Some(_)) => {
                        Err(Reason::Conflict.because(format!("{repo} exists, and is no fork of {source}.")))
                    }
                    _ => Err(refusal),
                }
            }
            forked => forked,
        }
    }
}

/// Create a repository in the caller's own account. For an organisation, use create_repository.
#[derive(Deserialize, JsonSchema)]
pub struct CreatePersonalRepository {
    name: RepoName,
    #[serde(flatten)]
    options: RepositoryOptions,
}

impl WriteTool for CreatePersonalRepository {
    const SPEC: Spec =
        Spec::new("create_personal_repository", Toolset::Code, &["write:user", WRITE_REPOSITORY]);
    type Output = Repository;

    fn route(&self) -> Route {
        Route::api("user/repos").post()
    }

    fn target(&self) -> Target {
        Target::Deferred
    }

    fn validate(&self) -> Result<()> {
        self.options.validate()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Repository>> {
        self.options.create(forge, self.route(), &new_repo(forge, None, &self.name).await?).await
    }
}
