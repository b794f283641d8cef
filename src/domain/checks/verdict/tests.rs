use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const SETTLE: Duration = Duration::from_secs(15);

/// Statuses of run 1, posted a minute before they were read.
fn seen(statuses: &[(&str, &str)]) -> Observation {
    let status = |(id, (context, state)): (usize, &(&str, &str))| {
        let status = json!({"id": id, "context": context, "status": state, "created_at": "2027-01-01T10:00:00+01:00",
            "target_url": format!("/acme/rocket/actions/runs/1/jobs/{id}")});
        serde_json::from_value(status).unwrap()
    };
    let at = "2027-01-01T09:01:00Z".parse().unwrap();
    Observation { statuses: statuses.iter().enumerate().map(status).collect(), runs: None, at }
}

fn green_with_runs(runs: &[(u64, &str, &str, &str)]) -> State {
    let run = |(number, workflow, event, status): &(u64, &str, &str, &str)| {
        let run = json!({"id": 9, "index_in_repo": number, "workflow_id": workflow, "event": event, "status": status});
        serde_json::from_value(run).unwrap()
    };
    state(&Observation { runs: Some(runs.iter().map(run).collect()), ..seen(&[("lint", "success")]) })
}

fn state(observation: &Observation) -> State {
    observation.judge(Demands::default(), SETTLE).state
}

#[test]
fn states_fold_worst_first() {
    for (states, expected) in [
        (&[][..], State::None),
        (&["success", "skipped"], State::Success),
        (&["pending", "error"], State::Failure),
        (&["success", "failure", "pending"], State::Failure),
        (&["warning", "pending"], State::Pending),
        (&["warning", "success"], State::Failure),
        (&["success", "passed"], State::Pending),
        (&["success", ""], State::Pending),
    ] {
        let statuses: Vec<_> = ["a", "b", "c"].into_iter().zip(states.iter().copied()).collect();
        assert_eq!(state(&seen(&statuses)), expected, "{states:?}");
    }
}

#[test]
fn a_demand_that_never_reported_is_pending_and_named() {
    let observation = seen(&[("ci / lint (push)", "success"), ("Test [a]", "success")]);
    let required = ["ci / *", "Test [a]", "CI / *", "test"].map(String::from);
    let expected = ["*LINT*", "*deploy*"].map(String::from);
    let judged = observation.judge(Demands { required: &required, expected: &expected }, SETTLE);
    assert_eq!(judged.state, State::Pending);
    assert_eq!(judged.missing_required, ["CI / *", "test", "*deploy*"]);
    assert!(judged.checks.iter().all(|check| check.required));
}

#[test]
fn a_success_must_be_quiet_but_a_failure_counts_at_once() {
    let long = Duration::from_secs(70);
    let judged = seen(&[("a", "success")]).judge(Demands::default(), long);
    assert_eq!((judged.state, judged.settles_in), (State::Pending, Some(Duration::from_secs(10))));
    assert_eq!(seen(&[("a", "failure")]).judge(Demands::default(), long).state, State::Failure);
}

#[test]
fn a_success_with_nothing_to_go_by_may_grow() {
    let mut observation = seen(&[("a", "success")]);
    assert!(observation.judge(Demands::default(), SETTLE).may_grow);
    observation.runs = Some(Vec::new());
    assert!(!observation.judge(Demands::default(), SETTLE).may_grow);
}

#[test]
fn pages_that_shifted_while_they_were_read_prove_no_success() {
    assert_eq!(state(&seen(&[("a", "success"), ("a", "success")])), State::Pending);
}

#[test]
fn runs_tell_what_statuses_do_not() {
    let done = (1, "ci.yml", "push", "success");
    assert_eq!(green_with_runs(&[done]), State::Success);
    assert_eq!(green_with_runs(&[(1, "ci.yml", "push", "blocked")]), State::Pending);
    assert_eq!(green_with_runs(&[(1, "ci.yml", "push", "failure")]), State::Failure);
    assert_eq!(green_with_runs(&[done, (2, "unparsed.yml", "push", "failure")]), State::Failure);
    assert_eq!(green_with_runs(&[done, (2, "ship.yml", "workflow_dispatch", "cancelled")]), State::Failure);
    assert_eq!(green_with_runs(&[done, (2, "nightly.yml", "schedule", "failure")]), State::Success);
    let retried = [done, (2, "e2e.yml", "push", "failure"), (3, "e2e.yml", "push", "success")];
    assert_eq!(green_with_runs(&retried), State::Success);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn success_means_that_there_are_checks_and_all_passed(
        states in prop::collection::vec(
            prop::sample::select(vec!["success", "success", "skipped", "pending", "warning", "error", "failure", "?"]),
            0..5,
        ),
    ) {
        let statuses: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(states.iter().copied()).collect();
        let all_passed = !states.is_empty() && states.iter().all(|state| ["success", "skipped"].contains(state));
        prop_assert_eq!(state(&seen(&statuses)) == State::Success, all_passed);
    }
}
