//! `get_ci_failures`, `get_job_log` and `rerun_workflow_run`.

use super::{bare_commit, quick};
use crate::support::*;

scenarios!(
    a_100_kb_log_is_explained_in_under_2_kb,
    reads_searches_and_tails_a_log,
    a_check_from_elsewhere_has_only_its_link
);
scenarios!([v11, v15, v16, real]: a_private_log_needs_a_password_only_without_job_ids);
scenarios!([v15, v16, v17, real]: explains_a_run_by_its_id, reruns_a_finished_run);
scenarios!([v16, v17, real]: reruns_one_job);
scenarios!([v17]: a_huge_line_and_a_token_do_not_get_in_the_way, a_dispatched_run_is_explained_too);
scenarios!([v11, v17, stdio, real]: logs_as_other_programs_write_them);

const ERROR: &str =
    "\x1b[1;31merror[E0425]\x1b[0m: cannot find value `tank` in this scope\n --> src/fuel.rs:4:5\n";

fn noise(lines: usize) -> String {
    (0..lines)
        .map(|number| format!("\x1b[32m   Compiling\x1b[0m a-dependency-of-rocket v0.{number}.0\n"))
        .collect()
}

/// `lint` passes and then `test` fails with this log. Gives the run's id, where runs have one.
async fn failed_run(w: &World, log: &str) -> Value {
    w.workflow("main", &["lint", "test"]).await;
    w.run_job("success", "lint is content\n").await;
    w.run_job("failure", log).await;
    w.look("actions/runs?page=1").await.pointer("/workflow_runs/0/id").cloned().unwrap_or_default()
}

async fn a_100_kb_log_is_explained_in_under_2_kb(w: World) {
    let log = noise(500) + ERROR + &noise(1500);
    assert!(log.len() > 100_000);
    failed_run(&w, &log).await;
    for caller in [&w.writer, &w.admin] {
        let answer = w.by(caller).ok("get_ci_failures", json!({"ref": "main"})).await;
        answer.has(json!({"failures": [{"context": "ci / test (push)", "first_line": 501}]}));
        answer.says("error[E0425]: cannot find value `tank` in this scope\n --> src/fuel.rs:4:5");
        assert!(answer.text.len() < 2000 && answer.envelope.to_string().len() < 2000, "{answer}");

        // Whatever names the job there is enough to read on.
        let mut place = json!({"start_line": 502});
        for name in ["job_id", "run_number", "job_position"] {
            place[name] = answer["failures"][0][name].clone();
        }
        let text = string(&w.by(caller).ok("get_job_log", place).await["text"]);
        assert!(text.starts_with(" --> src/fuel.rs:4:5\n   Compiling"), "{text:.100}");
    }
}

async fn reads_searches_and_tails_a_log(w: World) {
    let w = w.with("MAX_RESULT_BYTES", 4096);
    failed_run(&w, &(noise(100) + ERROR + "10%\r100% é\n")).await;
    let of_test = |mut more: Value| {
        (more["run_number"], more["job_position"]) = (json!(1), json!(1));
        more
    };
    let whole = w.read_on("get_job_log", of_test(json!({})), "text", "offset", "next_offset").await;
    let plain = (noise(100) + ERROR + "100% é\n")
        .replace("\x1b[32m", "")
        .replace("\x1b[1;31m", "")
        .replace("\x1b[0m", "");
    assert_eq!(whole, plain);
    for (more, text) in [
        (json!({"tail_lines": 2}), " --> src/fuel.rs:4:5\n100% é\n"),
        (json!({"q": "FUEL.rs"}), "102:  --> src/fuel.rs:4:5\n"),
        (json!({"q": "% É"}), "103: 100% é\n"),
        (json!({"q": "compiling", "tail_lines": 1}), "100:    Compiling a-dependency-of-rocket v0.99.0\n"),
    ] {
        w.ok("get_job_log", of_test(more)).await.has(json!({"text": text, "next_offset": null}));
    }
    w.ok("get_job_log", of_test(json!({"q": ".*"}))).await.has(json!({"text": ""})).notes("103 lines");
    w.ok("get_job_log", json!({"run_number": 1, "job_position": 0}))
        .await
        .has(json!({"text": "lint is content\n"}));

    // The web interface answers a position that does not exist with job 0's log.
    w.failed("get_job_log", json!({"run_number": 1, "job_position": 2}), "not_found").await;
    w.failed("get_job_log", json!({"run_number": 7}), "not_found").await;
    let reason = match w.forgejo {
        None => "upstream_error",
        Some(16..) => "not_found",
        Some(_) => "unsupported_operation",
    };
    w.call("get_job_log", json!({"job_id": 987_654})).await.is(json!({"reason": reason}));
    w.refused("get_job_log", json!({}), "validation_failed").await;
}

async fn a_check_from_elsewhere_has_only_its_link(w: World) {
    let sha = bare_commit(&w, "one").await;
    w.ok("get_ci_failures", json!({"ref": sha})).await.has(json!({"failures": []})).notes("no checks at all");
    let link = format!("https://mirror.example/{}/actions/runs/1/jobs/0", w.slug());
    w.post(&format!("statuses/{sha}"), json!({"context": "mirror", "state": "error", "target_url": link}))
        .await;
    w.status(&sha, "slow", "pending").await;
    let answer = w.ok("get_ci_failures", json!({"ref": sha})).await;
    answer
        .has(json!({"failures": [{"context": "mirror", "target_url": link, "excerpt": null}]}))
        .notes("1 of 2 checks");
    assert!(answer.requests.iter().all(|sent| !sent.target.contains("/jobs")), "{answer}");
    w.refused("get_ci_failures", json!({"ref": sha, "run_id": 1}), "validation_failed").await;
}

async fn a_private_log_needs_a_password_only_without_job_ids(w: World) {
    let w = w.repository("secret", json!({"private": true})).await;
    failed_run(&w, ERROR).await;
    w.ok("get_ci_failures", json!({"ref": "main"})).await.says("E0425");
    let answer = w.by(&w.writer.with_password("")).ok("get_ci_failures", json!({"ref": "main"})).await;
    match w.since(16) {
        true => answer.says("E0425"),
        false => answer.has(json!({"failures": [{"excerpt": null}]})).notes("a password is needed"),
    };
}

async fn explains_a_run_by_its_id(w: World) {
    let run_id = failed_run(&w, ERROR).await;
    let answer = w.by(&w.admin).ok("get_ci_failures", json!({"run_id": run_id})).await;
    answer.has(json!({"failures": [{"run_id": run_id, "first_line": 1}]})).says("E0425");
}

async fn a_dispatched_run_is_explained_too(w: World) {
    w.workflow("main", &["test"]).await;
    w.run_job("success", "fine").await;
    w.post("actions/workflows/ci.yml/dispatches", json!({"ref": "main"})).await;
    w.run_job("failure", ERROR).await;
    w.ok("get_ci_failures", json!({"ref": "main"}))
        .await
        .has(json!({"failures": [{"context": "test"}]}))
        .says("E0425");
}

async fn a_huge_line_and_a_token_do_not_get_in_the_way(w: World) {
    let huge = "é".repeat(200_000) + "needle" + &"x".repeat(300_000);
    failed_run(&w, &format!("{huge}\n{ERROR}{}{}\n{huge}\n", "y".repeat(220), w.writer.token)).await;
    let answer = w.ok("get_ci_failures", json!({"ref": "main"})).await;
    answer.has(json!({"failures": [{"first_line": 2}]})).says("y***");
    assert!(answer.text.len() < 2000, "{answer}");
    let found = w.ok("get_job_log", json!({"job_id": answer["failures"][0]["job_id"], "q": "needle"})).await;
    assert!(found.says("1: …é").says("éneedlex").text.len() < 3000, "{found}");
}

async fn logs_as_other_programs_write_them(w: World) {
    let (start, end) = w.writer.token.split_at(4);
    let highlighted = format!("{}\x1b[31m{start}\x1b[0m{end}\n", "y".repeat(210));
    let progress = "fetching 1%\rfetching 100%\n";
    failed_run(&w, &format!("{progress}ValueError: no fuel\r\n{highlighted}")).await;
    let answer = w.ok("get_ci_failures", json!({"ref": "main"})).await;
    answer.says("fetching 100%\nValueError: no fuel\ny").says("y****");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
async fn a_50_mb_log_is_explained_in_bounded_memory() {
    let w = World::on_loopback().await.with("TIMEOUT_MS", 120_000);
    failed_run(&w, ERROR).await;
    let (mut host, asked) = (w.host().await, json!({"owner": w.org, "repo": w.repo, "ref": "main"}));
    host.call("get_ci_failures", asked.clone()).await.has(json!({"failures": [{"first_line": 1}]}));
    let before = host.peak_memory();
    let wide = (noise(1) + &"x".repeat(13_000) + "\n").repeat(3000);
    let log = wide + &"x".repeat(11_000_000) + "\n" + ERROR + &noise(2000);
    assert!(log.len() > 50_000_000);
    w.tap.on("GET", "/logs", Fault::Answer(200, Vec::new(), log.into()));
    host.call("get_ci_failures", asked).await.has(json!({"failures": [{"first_line": 6002}]})).says("`tank`");
    let grown = host.peak_memory() - before;
    assert!(grown < 10 << 20, "grew by {grown} bytes");
}

async fn reruns_a_finished_run(w: World) {
    let w = quick(&w).by(&w.admin);
    let run = json!({"run_id": failed_run(&w, ERROR).await});
    if !w.since(17) {
        let with_token = w.by(&w.admin.with_password(""));
        with_token
            .failed("rerun_workflow_run", run.clone(), "unsupported_operation")
            .await
            .says("password")
            .wrote_nothing();
    }
    w.accepted("rerun_workflow_run", run.clone()).await.has(run.clone());
    w.failed("rerun_workflow_run", run, "conflict").await.wrote_nothing();
    w.ok("wait_for_checks", json!({"ref": "main", "wait_seconds": 0})).await.has(json!({"state": "pending"}));

    w.run_job("success", "fine").await;
    w.run_job("success", "second attempt\n").await;
    w.ok("wait_for_checks", json!({"ref": "main"})).await.has(json!({"state": "success"}));
    w.ok("get_job_log", json!({"run_number": 1, "job_position": 1}))
        .await
        .has(json!({"text": "second attempt\n"}));
}

#[tokio::test]
async fn a_rerun_whose_reply_is_lost_is_still_only_accepted() {
    for version in [Version::V15, Version::V17] {
        let w = World::new(Backend::Fake(version), Via::Library).await;
        let run = json!({"run_id": failed_run(&w, ERROR).await});
        w.tap.on("POST", "/rerun", Fault::Lost);
        w.call("rerun_workflow_run", run.clone()).await.is(json!({"outcome": "indeterminate"}));
        w.tap.on("POST", "/rerun", Fault::Reset);
        w.accepted("rerun_workflow_run", run)
            .await
            .is(json!({"verification": "pending"}))
            .notes("reads back");
    }
}

async fn reruns_one_job(w: World) {
    let w = w.by(&w.admin);
    let run_id = failed_run(&w, ERROR).await;
    let job_id = w.ok("get_ci_failures", json!({"ref": "main"})).await["failures"][0]["job_id"].clone();
    w.failed("rerun_workflow_run", json!({"run_id": run_id, "job_id": 987_654}), "not_found")
        .await
        .wrote_nothing();
    w.accepted("rerun_workflow_run", json!({"run_id": run_id, "job_id": job_id})).await;
    let jobs = w.ok("list_workflow_jobs", json!({"run_id": run_id})).await;
    jobs.has(json!({"items": [{"status": "success"}, {"id": job_id, "status": "waiting"}]}));
}
