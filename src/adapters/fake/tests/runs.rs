use super::*;

const WORKFLOW: &str = "
name: CI
on:
  push: {branches: [main]}
  workflow_dispatch: {inputs: {target: {required: true}}}
jobs:
  test: {runs-on: docker, steps: [{run: make}]}
  ship: {runs-on: docker, needs: test}
";

/// `test` has failed, so `ship` was skipped. Gives the job's route.
fn failed_run(version: Version) -> (World, String) {
    let world = World::new(version);
    world.write("main", ".forgejo/workflows/ci.yml", WORKFLOW);
    let job = world.0.start_next_job("acme/rocket").unwrap();
    assert_eq!(world.0.start_next_job("acme/rocket"), None);
    world.0.finish_job(job, "failure", "boom");
    (world, format!("~/actions/jobs/{}", job.0))
}

#[test]
fn jobs_post_statuses_and_routes_come_with_versions() {
    let expected =
        [("success", 404, 404), ("success", 200, 404), ("skipped", 200, 200), ("skipped", 200, 200)];
    for (version, (skipped, runs, logs)) in Version::ALL.into_iter().zip(expected) {
        let (world, job) = failed_run(version);
        let statuses = world.get("~/commits/main/status")["statuses"].take();
        assert_eq!(column(&statuses, "/context"), json!(["CI / ship (push)", "CI / test (push)"]));
        assert_eq!(column(&statuses, "/status"), json!([skipped, "failure"]));
        assert_eq!(statuses[0]["target_url"], "/acme/rocket/actions/runs/1/jobs/1");
        assert_eq!(column(&world.get("~/actions/tasks")["workflow_runs"], "/name"), json!(["test"]));
        assert_eq!(
            (world.fetch("~/actions/runs").status(), world.fetch(&format!("{job}/logs")).status()),
            (runs, logs)
        );
    }
}

#[test]
fn a_rerun_is_a_new_attempt() {
    let (world, job) = failed_run(Version::V17);
    let run = format!("~/actions/runs/{}", world.get(&job)["run_id"]);
    world.alice(&format!("POST {job}/rerun"), json!({}));
    assert_eq!(column(&world.get(&format!("{run}/jobs")), "/status"), json!(["waiting", "blocked"]));
    assert!(world.fetch(&format!("{job}/logs?attempt=1")).text().ends_with("Z boom\n"));
    world.send("alice", &format!("POST {run}/rerun"), json!({})).refuses(400, "not completed");
    world.alice(&format!("POST {run}/cancel"), json!({}));
    assert_eq!(world.get(&run)["status"], "cancelled");
}

#[test]
fn a_dispatch_checks_its_inputs_and_posts_no_status() {
    for (version, unknown) in [(Version::V11, 500), (Version::V17, 404)] {
        let (world, _) = failed_run(version);
        let dispatch = |file, inputs| {
            let body = json!({"ref": "main", "inputs": inputs, "return_run_info": true});
            world.send("bob", &format!("POST ~/actions/workflows/{file}/dispatches"), body)
        };
        dispatch("other.yml", json!({})).refuses(unknown, "");
        dispatch("ci.yml", json!({})).refuses(400, "input required");
        assert_eq!(dispatch("ci.yml", json!({"target": "moon"})).json()["run_number"], 2);
        assert_eq!(world.get("~/commits/main/status")["total_count"], 2);
    }
}

#[test]
fn the_combined_state_covers_only_its_page() {
    let world = World::new(Version::V16);
    assert_eq!(world.get("~/commits/main/status")["statuses"], Value::Null);
    for (context, state) in [("a", "pending"), ("a", "error"), ("b", "success")] {
        world.alice("POST ~/statuses/main", json!({"context": context, "state": state}));
    }
    let first = world.fetch("~/commits/main/status?page=1&limit=1");
    assert_eq!((first.json()["state"].take(), first.header("x-total-count")), (json!("success"), Some("2")));
    assert_eq!(world.get("~/commits/main/status")["state"], "failure");
    assert_eq!(column(&world.get("~/statuses/main?sort=leastindex"), "/id"), json!([3, 2, 1]));
}
