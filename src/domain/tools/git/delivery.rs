//! Commit, push and watch in one call.

use super::commits::{Message, commit};
use super::sync::{push, require_pushable};
use super::{Dir, Position};
use crate::domain::checks::Subject;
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
        let head = Position::of_head(&copy.local).await?;
        let branch = head.require_branch()?;
        // What can be known to stop a later step is asked before the first.
        let (admission, ()) = try_join!(
            async { Watches::admit(*forge, &self.order).await?.proven().await },
            require_pushable(&copy, branch, head.sha.as_deref())
        )?;

        forge.plan(["push", "watch"]);
        let sha = match (commit(forge, &copy, &head, &self.message, None).await?, &head.sha) {
            (Some(committed), _) => committed.sha.clone(),
            (None, Some(sha)) => {
                forge.note("No file had changed, so this is about the commit that was already there.");
                sha.clone()
            }
            (None, None) => return Err(Reason::Conflict.because("There is nothing to commit or to push.")),
        };
        let pushed = push(forge, &copy, branch, &sha).await?;
        let subject = Subject::Ref(format!("refs/heads/{branch}"));
        // The server may not list a new branch yet. Each verdict asks again.
        let required = subject.head(*forge, &copy.origin).await.map(|head| head.required).unwrap_or_default();
        let watch_id = admission.start(&copy.origin, subject, &sha, required).await?;
        Ok(pushed.map(|pushed| Started { accepted: true, watch_id, pushed }))
    }
}
