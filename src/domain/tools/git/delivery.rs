//! Commit, push and watch in one call.

use futures_util::future::join3;

use super::commits::{Message, Prepared, prepare};
use super::sync::Push;
use super::{Dir, Position, current_branch};
use crate::domain::checks::Subject;
use crate::domain::tools::code::refs::whole_branch_name;
use crate::domain::tools::prelude::*;
use crate::domain::watches::{Order, READ_USER, Watches};

/// Commit every change, push, and watch CI without waiting for it. Read the result with cicd_events.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CicdStart {
    /// Working copy
    dir: Dir,
    message: Message,
    #[serde(flatten)]
    order: Order,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Started {
    accepted: bool,
    watch_id: i64,
    #[serde(flatten)]
    pushed: Position,
}

impl WriteTool for CicdStart {
    const SPEC: Spec = Spec::new("cicd_start", Toolset::Git, &[WRITE_REPOSITORY, READ_USER]);
    type Output = Started;

    fn route(&self) -> Route {
        Route::git("push")
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Started>> {
        let copy = forge.writable_checkout(&self.dir).await?;
        let refs = copy.local.refs().await?;
        let branch = current_branch(&refs)?;
        // What can be known to stop a later step is asked before the first.
        let admission = async { Watches::admit(*forge, &self.order).await?.proven().await };
        let (push, admission, commit) = join3(
            Push::check(forge, &copy, &refs, branch),
            admission,
            prepare(forge, &copy, &refs, &self.message, None),
        )
        .await;
        let (push, admission, commit) = (push?, admission?, commit?);
        let sha = commit.as_ref().map(Prepared::sha).or(refs.head.sha.as_deref());
        let sha = sha.ok_or_else(|| Reason::Conflict.because("There is nothing to commit or to push."))?;
        let remedy =
            "Nothing was committed or pushed. Take it out of the files, and of every commit not yet pushed.";
        copy.local.require_publishable(sha, None, remedy).await?;

        forge.plan(["push", "watch"]);
        match &commit {
            Some(commit) => drop(commit.land(&copy).await?),
            None => forge.note("No file had changed, so this is about the commit that was already there."),
        }
        let subject = Subject::Ref(whole_branch_name(branch));
        // The server may not list a new branch yet. Each verdict asks again.
        let required =
            async { subject.head(*forge, &copy.origin).await.map(|head| head.required).unwrap_or_default() };
        let pushed = push.send(sha, required).await?;
        let watch_id = admission.start(&copy.origin, subject, sha, pushed.1.clone()).await?;
        Ok(pushed.map(|(pushed, _)| Started { accepted: true, watch_id, pushed }))
    }
}
