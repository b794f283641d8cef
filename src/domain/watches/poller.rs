//! Advances the watches that were made with a credential file, while their owners do other things.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, select};
use serde_json::Value;

use super::{Watches, millis, span};
use crate::domain::engine::{Context, Engine, Fingerprint, Reader};
use crate::domain::failure::{Failure, Reason, Result};
use crate::domain::forgejo::Route;
use crate::domain::policy::Target;
use crate::domain::tool::Invocation;
use crate::ports::watch_store::{Millis, Scope};

/// After a failure, and with nothing to do, the poller rests for this many times `POLL_MS`.
const REST: u32 = 10;

/// What is remembered of a scope from one round to the next.
#[derive(Default)]
struct Memory {
    /// A credential that Forgejo has said is the owner's.
    owners: Arc<OnceLock<Fingerprint>>,
    rests_until: Millis,
    has_failed: bool,
}

/// Never returns while the engine has a store. `report` hears of a failure when it begins.
pub async fn poll_in_background(engine: &Engine, report: impl Fn(&Failure)) {
    let Some((store, clock, config)) = engine.background() else { return };
    let now = || jiff::Timestamp::try_from(clock.wall()).unwrap_or_default().as_millisecond();
    let rest = config.pace.poll * REST;
    let (mut memories, mut store_has_failed) = (HashMap::<Scope, Memory>::new(), false);
    loop {
        let revision = store.revision();
        let agenda = match store.agenda().await {
            Ok(agenda) => agenda,
            Err(error) => {
                if !std::mem::replace(&mut store_has_failed, true) {
                    report(&error.into());
                }
                clock.sleep(rest).await;
                continue;
            }
        };
        store_has_failed = false;
        memories.retain(|known, _| agenda.iter().any(|(scope, _)| scope == known));
        let mut next = now() + millis(rest);
        for (scope, due) in agenda {
            let memory = memories.entry(scope.clone()).or_default();
            let due = due.max(memory.rests_until);
            next = next.min(due);
            if let Some(file) = scope.credential_file.clone().filter(|_| due <= now()) {
                let round = Round { scope, owners: Arc::clone(&memory.owners) };
                match engine.run_unattended(&file, Box::new(round)).await {
                    Ok(_) => memory.has_failed = false,
                    Err(failure) => {
                        if !memory.has_failed {
                            report(&failure);
                        }
                        *memory = Memory {
                            rests_until: now() + millis(rest),
                            has_failed: true,
                            ..Memory::default()
                        };
                    }
                }
            }
        }
        select(store.changed(revision), clock.sleep(span(now(), next))).await;
    }
}

struct Round {
    scope: Scope,
    owners: Arc<OnceLock<Fingerprint>>,
}

impl Round {
    async fn advance(&self, forge: Reader<'_>) -> Result<Value> {
        // The file may hold another user's credential by now, whose sight the owner must not borrow.
        if self.owners.get() != Some(&forge.fingerprint()) {
            let is_owner = Watches::of_caller(forge).await?.scope.user == self.scope.user;
            Reason::PermissionDenied
                .unless(is_owner, || "The credential file now belongs to another user.")?;
            self.owners.get_or_init(|| forge.fingerprint());
        }
        let watches = Watches { forge, store: forge.watch_store()?, scope: self.scope.clone() };
        watches.advance_in_time().await.map(|()| Value::Null)
    }
}

impl Invocation for Round {
    fn route(&self) -> Route {
        Route::api("user")
    }

    fn target(&self) -> Option<Target> {
        None
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Value>> {
        self.advance(Reader::new(context)).boxed()
    }
}
