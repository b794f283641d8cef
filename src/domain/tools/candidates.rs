//! Who can be an assignee or a reviewer. Of anyone else, Forgejo writes a part of the change and then answers 500.

use super::lookup::{account, if_shown, unknown};
use super::prelude::*;

/// The users whom the server suggests for a role, if the token may know.
pub struct Candidates {
    role: &'static str,
    people: Option<Vec<Person>>,
}

#[derive(Deserialize)]
struct Openness {
    private: bool,
    /// Public, in a private organisation.
    #[serde(default)]
    internal: bool,
    has_pull_requests: bool,
}

#[derive(Deserialize)]
struct Account {
    /// Sees only what it has been let into.
    #[serde(default)]
    restricted: bool,
}

impl Candidates {
    pub async fn assignees(forge: Reader<'_>, repo: &Repo, wanted: bool) -> Result<Self> {
        Self::read(forge, "possible assignee", repo.at("assignees"), wanted).await
    }

    pub async fn reviewers(forge: Reader<'_>, repo: &Repo, wanted: bool) -> Result<Self> {
        Self::read(forge, "possible reviewer", repo.at("reviewers"), wanted).await
    }

    async fn read(forge: Reader<'_>, role: &'static str, route: Route, wanted: bool) -> Result<Self> {
        let people =
            forge.optional(&format!("the list of {role}s"), when(wanted, forge.list(route)).await)?;
        Ok(Self { role, people: people.flatten() })
    }

    /// The server takes anyone who can read the pull requests, which is more than it suggests.
    /// Those who hold the role `already` keep it, even if they could not be given it now.
    pub async fn require(
        &self,
        forge: Reader<'_>,
        repo: &Repo,
        logins: &[Login],
        already: &[Person],
    ) -> Result<()> {
        let Some(people) = &self.people else { return Ok(()) };
        let others: Vec<_> =
            logins.iter().filter(|login| !includes(people, login) && !includes(already, login)).collect();
        if others.is_empty() {
            return Ok(());
        }
        let (openness, collaborators, are_users) = try_join!(
            forge.get::<Openness>(repo.route()),
            if_shown(forge.all::<Person>(repo.at("collaborators"))),
            try_join_all(others.iter().map(|login| is_ordinary_user(forge, repo, login))),
        )?;
        let (is_public, collaborators) =
            (!openness.private && !openness.internal, collaborators.unwrap_or_default());
        for (login, is_user) in others.into_iter().zip(are_users) {
            if !(openness.has_pull_requests && (includes(&collaborators, login) || (is_public && is_user))) {
                return Err(unknown(self.role, login, people.iter().map(|person| &*person.login)));
            }
        }
        Ok(())
    }
}

/// The route for users answers for organisations too.
async fn is_ordinary_user(forge: Reader<'_>, repo: &Repo, login: &Login) -> Result<bool> {
    let (user, organisation) = try_join!(
        if_shown(account::<Account>(forge, login)),
        if_shown(forge.get::<IgnoredAny>(Route::organisation(login))),
    )?;
    let is_organisation = organisation.is_some() || login.eq_ignore_ascii_case(&repo.owner);
    Ok(user.is_some_and(|user| !user.restricted) && !is_organisation)
}

pub fn includes(people: &[Person], login: &str) -> bool {
    people.iter().any(|person| person.login.eq_ignore_ascii_case(login))
}
