//! A write that is stopped, before it has left or after.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;
use vbcdx_forgejo::adapters::credentials::Fixed;
use vbcdx_forgejo::app::wiring;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};
use vbcdx_forgejo::ports::transport::{Call, Caller};

use super::break_writes;
use crate::support::git_host::{GitFault, GitHost};
use crate::support::workbench::Workbench;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_quarter_of_the_deadline_and_at_most_5_s_is_kept_for_looking() {
    let w = World::on_fake().await;
    let index = w.issue("Old").await;
    break_writes(&w, Fault::Hang, None);
    for (deadline, waited) in [(4, 3), (30, 25)] {
        let (w, started) = (w.with("TIMEOUT_MS", deadline * 1000), Instant::now());
        w.ok("update_issue", json!({"index": index, "title": format!("Within {deadline}")})).await;
        assert_eq!(started.elapsed(), Duration::from_secs(waited), "on the paused clock");
    }
}

/// Holds every request back, as a full queue does.
struct Queue;

#[async_trait]
impl ForgejoApi for Queue {
    async fn send(&self, _request: Request, _auth: &Auth) -> Result<Response, SendError> {
        std::future::pending().await
    }
}

fn call_of(tool: &str, arguments: Value) -> Call {
    Call::unattended(tool, serde_json::from_value(arguments).unwrap())
}

async fn outcome(w: &World, api: Arc<dyn ForgejoApi>, call: Call) -> &'static str {
    let service = wiring::service(&w.read_settings(), api, Arc::new(Fixed(w.writer.credential())));
    service.call(call).await.unwrap().outcome.into()
}

#[tokio::test(start_paused = true)]
async fn a_write_that_never_left_its_queue_failed() {
    let call = call_of("create_issue", json!({"owner": "acme", "repo": "rocket", "title": "New"}));
    assert_eq!(outcome(&World::on_fake().await, Arc::new(Queue), call).await, "failed");
}

/// Cancels its call once git is waiting for a reply that will not come.
struct Impatient(Arc<GitHost>);

#[async_trait]
impl Caller for Impatient {
    async fn interrupted(&self) {
        while self.0.hanging.load(Ordering::SeqCst) == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

async fn outcome_when_cancelled(b: &Workbench, tool: &str, arguments: Value) -> &'static str {
    let call = Call { caller: Arc::new(Impatient(b.host().clone())), ..call_of(tool, arguments) };
    outcome(b, b.tap.clone(), call).await
}

#[tokio::test]
async fn a_cancelled_clone_failed() {
    let b = Workbench::empty(World::on_fake().await).await;
    b.host().inject(|_| Some(GitFault::ThenHang));
    let clone = json!({"owner": "acme", "repo": "rocket", "dir": "rocket"});
    assert_eq!(outcome_when_cancelled(&b, "git_clone", clone).await, "failed");
    assert_eq!(b.host().requests.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_cancelled_push_may_have_applied() {
    let b = Workbench::cloned(World::on_fake().await).await;
    b.commits("a.txt", "a\n").await;
    b.host().on_push(GitFault::ThenHang);
    assert_eq!(outcome_when_cancelled(&b, "git_push", json!({"dir": "rocket"})).await, "indeterminate");
}

#[tokio::test(start_paused = true)]
async fn a_read_that_times_out_says_how_far_it_came() {
    let w = World::on_fake().await;
    w.tap.on("GET", "/user", Fault::Hang);
    let unanswered = w.failed("whoami", json!({}), "timeout").await;
    assert!(
        unanswered.envelope["request"]["attempted"] == true && unanswered.text.contains(", no reply"),
        "{unanswered}"
    );

    let w = World::on_fake().await;
    w.tap.on("GET", "/user", Fault::Restream(|_| Box::pin(futures_util::stream::pending())));
    w.failed("whoami", json!({}), "timeout").await.is(json!({"http_status": 200}));
}
