//! What each kind of reply to a write proves.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use vbcdx_forgejo::adapters::credentials::Fixed;
use vbcdx_forgejo::app::wiring;
use vbcdx_forgejo::domain::catalog::Toolset;
use vbcdx_forgejo::domain::engine::{Mutation, Verdict, Verified, Writer};
use vbcdx_forgejo::domain::failure::Result;
use vbcdx_forgejo::domain::forgejo::Route;
use vbcdx_forgejo::domain::tool::{Entry, Spec, WriteTool};

use super::break_writes;
use crate::support::*;

fn redirect(status: u16, to: &str) -> Fault {
    Fault::Answer(status, vec![("location", to.to_owned())], "".into())
}

#[tokio::test]
async fn a_refused_write_that_is_all_or_nothing_needs_no_read_back() {
    let w = World::on_fake().await;
    break_writes(&w, Fault::status(422), Some(Fault::NotSent));
    w.failed("create_issue", json!({"title": "New"}), "validation_failed").await;
}

#[tokio::test]
async fn an_older_item_is_not_taken_for_a_lost_create() {
    let w = World::on_fake().await;
    w.issue("Stalls").await;
    w.fake().advance(Duration::from_secs(60));
    break_writes(&w, Fault::Lost, None);
    let answer = w.call("create_issue", json!({"title": "Stalls"})).await;
    answer.is(json!({"outcome": "indeterminate", "evidence": null})).says("may have applied");
}

#[tokio::test]
async fn after_a_lost_delete_only_forgejos_own_404_is_proof() {
    let w = World::on_fake().await;
    let id = w.comment(w.issue("Old").await, "Oops").await;
    let confirm = format!("delete comment acme/rocket#{id}");
    let delete = json!({"id": id, "expected_body_sha256": sha256("Oops"), "confirm": confirm});
    break_writes(&w, Fault::Lost, Some(Fault::Answer(404, Vec::new(), "no such route".into())));
    w.call("delete_comment", delete.clone()).await.is(json!({"outcome": "indeterminate"}));
    break_writes(&w, Fault::Reset, None);
    w.ok("delete_comment", delete).await;
}

#[tokio::test]
async fn a_forms_reply_is_read_as_the_web_pages_mean_it() {
    let w = World::on_fake().await;
    let shown_again = r#"<div class="flash-error">Too long</div><form></form>"#;
    for (reply, outcome) in [
        (Fault::Answer(200, Vec::new(), shown_again.into()), "failed"),
        (Fault::status(403), "failed"),
        (Fault::status(500), "indeterminate"),
        (redirect(303, "/user/settings/change_password"), "failed"),
    ] {
        break_writes(&w, reply, None);
        w.call("create_project", json!({"title": "Plan"})).await.is(json!({"outcome": outcome}));
    }
}

#[tokio::test]
async fn a_redirect_from_rest_proves_nothing_wherever_it_points() {
    let w = World::on_fake().await;
    for to in ["/acme/rocket/issues", "/user/login"] {
        break_writes(&w, redirect(303, to), None);
        w.call("create_issue", json!({"title": "New"})).await.is(json!({"outcome": "indeterminate"}));
    }
}

/// A tool as none should be: it ignores how its first write ended.
#[derive(Deserialize, JsonSchema)]
struct Stubborn {}

impl WriteTool for Stubborn {
    const SPEC: Spec = Spec::new("stubborn", Toolset::Core, &[]);
    type Output = ();

    fn route(&self) -> Route {
        Route::api("repos/acme/rocket/issues").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<()>> {
        let create = || Mutation::create(self.route()).json(json!({"title": "New"}));
        let read_back = async |_: Option<IgnoredAny>| Ok(Verdict::of(()));
        let _ignored = forge.apply(create(), read_back).await;
        forge.apply(create(), read_back).await
    }
}

#[tokio::test]
async fn no_write_follows_one_that_is_in_doubt() {
    let w = World::on_fake().await;
    break_writes(&w, Fault::Reset, None);
    let engine = wiring::assemble(
        &w.read_settings(),
        w.tap.clone(),
        w.tap.clone(),
        Arc::new(Fixed(w.writer.credential())),
    )
    .engine;
    let tool = (Entry::write::<Stubborn>().parse)(&json!({})).unwrap();
    assert!(engine.run_unattended("", tool).await.is_err());
    w.holds("issues", json!([{"title": "New"}])).await;
}
