//! Plays an Actions runner: through the fake's own controls, or a real server's runner protocol.

use http::Method;
use serde_json::{Value, json};
use vbcdx_forgejo::adapters::fake::JobId;
use vbcdx_forgejo::ports::credentials::Auth;

use super::seed::json_request;
use super::{World, eventually, string};

/// A job that is running.
pub enum Job {
    Fake(JobId),
    Real { runner: Value, task: Value },
}

impl World {
    /// Commits `.gitea/workflows/ci.yml`, named `ci`, which runs these jobs on a push or a dispatch.
    /// Gives the commit's SHA once its run has reported a status for each job.
    pub async fn workflow(&self, branch: &str, jobs: &[&str]) -> String {
        let mut yaml = "name: ci\non:\n  push:\n  workflow_dispatch:\n    inputs:\n      level:\n        \
                        type: string\n        default: low\njobs:\n"
            .to_owned();
        for job in jobs {
            yaml += &format!("  {job}:\n    runs-on: docker\n    steps:\n      - run: make {job}\n");
        }
        let sha = self.commit(branch, &[(".gitea/workflows/ci.yml", yaml)]).await;
        eventually("the run", async || {
            let statuses = self.get(&format!("statuses/{sha}")).await;
            (statuses.as_array()?.len() >= jobs.len()).then_some(())
        })
        .await;
        sha
    }

    /// Runs the repository's next waiting job to its end: `success`, `failure`, `cancelled` or `skipped`.
    pub async fn run_job(&self, result: &str, log: &str) {
        let job = self.start_job().await;
        self.finish_job(job, result, log).await;
    }

    pub async fn start_job(&self) -> Job {
        if let Some(fake) = &self.fake {
            return Job::Fake(fake.start_next_job(&self.slug()).expect("a waiting job"));
        }
        let token = &self.post("actions/runners/registration-token", Value::Null).await["token"];
        let registration = json!({"name": "suite", "token": token, "version": "1", "labels": ["docker"]});
        let runner = self.as_runner(&Value::Null, "Register", registration).await["runner"].take();
        let task = eventually("a waiting job", async || {
            let fetched = self.as_runner(&runner, "FetchTask", json!({"tasksVersion": "0"})).await;
            fetched["task"].get("id").cloned()
        })
        .await;
        Job::Real { runner, task }
    }

    pub async fn finish_job(&self, job: Job, result: &str, log: &str) {
        match job {
            Job::Fake(job) => {
                self.fake().finish_job(job, result, log);
            }
            Job::Real { runner, task } => {
                let now = jiff::Timestamp::now().to_string();
                let rows: Vec<_> = log.lines().map(|line| json!({"time": now, "content": line})).collect();
                let result = format!("RESULT_{}", result.to_uppercase());
                let ended = json!({"id": task, "result": result, "startedAt": now, "stoppedAt": now, "steps": [
                    {"id": 0, "result": result, "startedAt": now, "stoppedAt": now, "logLength": rows.len()},
                ]});
                self.as_runner(&runner, "UpdateLog", json!({"taskId": task, "rows": rows, "noMore": true}))
                    .await;
                self.as_runner(&runner, "UpdateTask", json!({"state": ended})).await;
            }
        }
    }

    async fn as_runner(&self, runner: &Value, procedure: &str, message: Value) -> Value {
        let target = format!("/api/actions/runner.v1.RunnerService/{procedure}");
        let mut request = json_request(Method::POST, &target, &message);
        if !runner.is_null() {
            request.headers.insert("x-runner-uuid", string(&runner["uuid"]).parse().unwrap());
            request.headers.insert("x-runner-token", string(&runner["token"]).parse().unwrap());
        }
        let (response, body) = self.tap.pass(request, &Auth::Anonymous).await.unwrap();
        assert!(response.status.is_success(), "{procedure} gave {body:?}");
        serde_json::from_slice(&body).unwrap()
    }
}
