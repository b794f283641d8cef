//! The swagger checker runs inside every scenario on the fake. These show that it can fail.

use http::{Method, StatusCode};
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request};

use crate::support::swagger::Swagger;
use crate::support::*;

fn request(line: &str, body: Value) -> Request {
    let (method, path) = line.split_once(' ').unwrap();
    json_request(method.parse::<Method>().unwrap(), &format!("/api/v1/repos/acme/rocket/{path}"), &body)
}

#[test]
#[cfg_attr(not(swagger), ignore = "needs FORGEJO_SWAGGER")]
fn wrong_requests_are_rejected() {
    for swagger in Version::ALL.map(|version| Swagger::of(version).unwrap()) {
        swagger.check_request(&request("GET issues?state=open&page=2", Value::Null)).unwrap();
        swagger.check_request(&request("POST issues", json!({"title": "A", "body": null}))).unwrap();
        for (line, body, violation) in [
            ("GET isues", Value::Null, "no such route"),
            ("PUT issues", Value::Null, "no such route"),
            ("GET issues?query=a", Value::Null, "query query is not declared"),
            ("GET issues?page=two", Value::Null, "query page cannot be two"),
            ("GET issues?state=merged", Value::Null, "query state cannot be merged"),
            ("GET issues?since=monday", Value::Null, "query since cannot be monday"),
            ("POST issues", json!({"title": "A", "tags": []}), "tags"),
            ("POST issues", json!({"title": "A", "labels": ["bug"]}), "/labels/0"),
            ("POST issues", json!({"body": "A"}), "title"),
            ("POST pulls/1/merge", json!({"Do": "force"}), "/Do"),
        ] {
            let error = swagger.check_request(&request(line, body)).unwrap_err();
            assert!(error.contains(violation), "{line}: {error}");
        }
    }
}

#[test]
#[cfg_attr(not(swagger), ignore = "needs FORGEJO_SWAGGER")]
fn wrong_replies_are_rejected() {
    let (swagger, get) = (Swagger::of(Version::V17).unwrap(), request("GET issues/1", Value::Null));
    let check = |status, body: Value| swagger.check_reply(&get, status, body.to_string().as_bytes());
    check(StatusCode::OK, json!({"id": 1, "user": {"login": "bob"}, "labels": null})).unwrap();
    assert!(check(StatusCode::CREATED, json!({"id": 1})).is_err());
    for wrong in
        [json!({"id": "1"}), json!({"user": {"nick": "bob"}}), json!({"updated_at": "today"}), json!([])]
    {
        assert!(check(StatusCode::OK, wrong.clone()).is_err(), "{wrong}");
    }
}

#[test]
#[cfg_attr(not(swagger), ignore = "needs FORGEJO_SWAGGER")]
fn each_version_is_held_to_its_own_routes() {
    let cancel = request("POST actions/runs/1/cancel", Value::Null);
    let known = Version::ALL.map(|version| Swagger::of(version).unwrap().check_request(&cancel).is_ok());
    assert_eq!(known, [false, false, true, true]);
}

#[tokio::test]
#[cfg_attr(not(swagger), ignore = "needs FORGEJO_SWAGGER")]
#[should_panic(expected = "query query is not declared")]
async fn a_violation_fails_the_scenario_that_it_happens_in() {
    let w = World::on_fake().await;
    w.tap.send(request("GET issues?query=a", Value::Null), &w.writer.basic()).await.unwrap();
    w.ok("whoami", json!({})).await;
}
