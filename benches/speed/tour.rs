//! A generated repository, and a walk through it that calls every tool.

use crate::inputs::Inputs;
use crate::meter::{Interface, Meter, Samples};
use crate::support::workbench::Workbench;
use crate::support::*;

/// Later rounds are warm, and the median is reported. A distant server is only there to count round trips.
fn rounds(interface: Interface) -> usize {
    if interface == Interface::Distant { 2 } else { 5 }
}

struct Tour<'a> {
    m: Meter,
    inputs: &'a mut Inputs,
    scale: usize,
    round: usize,
}

pub async fn run(program: &str, interface: Interface, scale: usize, inputs: &mut Inputs) -> Samples {
    let w = World::on_fake().await;
    let mut tour = Tour { m: Meter::new(program, interface, &w, None).await, inputs, scale, round: 0 };
    tour.seed().await;
    for round in 0..rounds(interface) {
        tour.round = round;
        tour.lists().await;
        tour.issues().await;
        tour.planning().await;
        tour.code().await;
        tour.pulls().await;
        tour.actions().await;
        tour.protection().await;
        tour.boards().await;
    }
    let mut samples = tour.m.finish().await;
    if interface != Interface::Http {
        let bench = Workbench::empty(World::on_fake().await).await;
        tour.m = Meter::new(program, interface, &bench, Some(bench.host().clone())).await;
        tour.git(&bench).await;
        samples.append(&mut tour.m.samples);
    }
    samples
}

impl Tour<'_> {
    fn name(&self, kind: &str) -> String {
        format!("{kind}-{}", self.round)
    }

    fn body(&mut self) -> String {
        self.inputs.prose(600 * self.scale)
    }

    fn files(&mut self, folder: &str, count: usize) -> Vec<(String, String)> {
        (0..count * self.scale).map(|at| (format!("{folder}/part_{at}.rs"), self.inputs.code(2500))).collect()
    }

    /// At the usual size: 30 issues, 5 labels, a thread of 8 comments, 20 files and one of 29 KB.
    async fn seed(&mut self) {
        let (w, mut labels) = (self.m.w.clone(), Vec::new());
        for at in 0..5 * self.scale {
            labels.push(w.label(&format!("area-{at}")).await);
        }
        for _ in 0..30 * self.scale {
            let label = labels[self.inputs.below(labels.len())];
            let fields = json!({"title": self.inputs.words(5), "body": self.body(), "labels": [label], "assignees": [w.admin.login]});
            w.by(&w.writer).issue_with(fields).await;
        }
        for _ in 0..8 * self.scale {
            w.comment(1, &self.inputs.prose(300)).await;
        }
        let mut files = self.files("src", 20);
        files.push((
            "engine.rs".to_owned(),
            format!("fn ignite() {{}}\n{}", self.inputs.code(29_000 * self.scale)),
        ));
        w.commit("main", &borrowed(&files)).await;
    }

    async fn lists(&mut self) {
        let plain = [
            "whoami",
            "list_repositories",
            "get_repository",
            "list_branches",
            "list_issues",
            "list_labels",
            "list_milestones",
            "list_pull_requests",
            "list_workflow_runs",
            "list_tree",
            "list_commits",
            "list_my_work",
            "search_issues",
            "list_releases",
            "list_tags",
            "list_branch_protections",
            "list_projects",
            "get_board_status",
        ];
        for tool in plain {
            self.m.call(tool, json!({})).await;
        }
        let unread = self.m.call("list_notifications", json!({})).await;
        self.m.call("mark_notifications", json!({"ids": [unread["items"][0]["id"]]})).await;
        let org = self.m.w.org.clone();
        self.m
            .call("create_repository", json!({"org": org, "name": self.name("shared"), "private": true}))
            .await;
        self.m.call("create_personal_repository", json!({"name": self.name("own"), "private": true})).await;
        self.m.w.repository(&self.name("original"), json!({"auto_init": true})).await;
        self.m.call("fork_repository", json!({"repo": self.name("original")})).await;
    }

    async fn issues(&mut self) {
        let (title, body, edited, m) = (self.inputs.words(5), self.body(), self.body(), &mut self.m);
        m.call("get_issue", json!({"index": 1, "include": ["comments"]})).await;
        m.call("list_comments", json!({"index": 1})).await;
        m.call("get_issues", json!({"indexes": (1..=5 * self.scale).collect::<Vec<_>>()})).await;
        let issue =
            m.call("create_issue", json!({"title": title, "body": body, "add_labels": ["area-1"]})).await;
        let index = &issue["number"];
        m.call("update_issue", json!({"index": index, "body": edited, "assignees": [m.w.writer.login]}))
            .await;
        m.call("set_issue_labels", json!({"index": index, "labels": [issue["labels"][0]["id"]]})).await;
        m.call("update_issue_dependencies", json!({"index": index, "add": [2]})).await;
        m.call("list_issue_dependencies", json!({"index": index})).await;
        let id = m.call("create_comment", json!({"index": index, "body": body})).await["id"].take();
        m.call("get_comment", json!({"id": id})).await;
        m.call("update_comment", json!({"id": id, "body": edited, "expected_body_sha256": sha256(&body)}))
            .await;
        m.call("delete_comment", json!({"id": id, "expected_body_sha256": sha256(&edited)})).await;
    }

    async fn planning(&mut self) {
        let (name, body, m) = (self.name("next"), self.body(), &mut self.m);
        let id = m.call("create_label", json!({"name": name, "color": "#336699"})).await["id"].take();
        m.call("update_label", json!({"id": id, "description": "Soon"})).await;
        m.call("delete_label", json!({"id": id})).await;
        let id = m.call("create_milestone", json!({"title": name, "description": body})).await["id"].take();
        m.call("update_milestone", json!({"id": id, "state": "closed"})).await;
        m.call("delete_milestone", json!({"id": id})).await;
    }

    async fn code(&mut self) {
        let (branch, m) = (self.name("edit"), &mut self.m);
        m.call("get_file", json!({"path": "engine.rs"})).await;
        m.call("search_code", json!({"query": "fn ignite"})).await;
        m.call("create_branch", json!({"name": branch})).await;
        let edit = json!({"path": "engine.rs", "edits": [{"old": "fn ignite", "new": "fn start"}]});
        let sha = m
            .call("commit_files", json!({"branch": branch, "message": "Rename", "files": [edit]}))
            .await["commit_sha"]
            .take();
        m.call("get_commit", json!({"ref": sha, "include": ["diff"]})).await;
        m.call("delete_branch", json!({"name": branch, "expected_sha": sha})).await;
    }

    /// At the usual size, a pull request of 12 files and 30 KB.
    async fn pulls(&mut self) {
        let (branch, body, w) = (self.name("topic"), self.body(), self.m.w.clone());
        let (files, m) = (self.files(&branch, 12), &mut self.m);
        w.commit(&branch, &borrowed(&files)).await;
        let pull = m
            .call(
                "create_pull_request",
                json!({"head": branch, "base": "main", "title": branch, "body": body}),
            )
            .await;
        let (index, sha) = (&pull["number"], &pull["head"]["sha"]);
        m.call("update_pull_request", json!({"index": index, "expected_head_sha": sha, "title": "Ready"}))
            .await;
        let comments: Vec<_> = files
            .iter()
            .step_by(4)
            .map(|(path, _)| json!({"path": path, "line": 3, "body": "Why?"}))
            .collect();
        let review = json!({"index": index, "expected_head_sha": sha, "event": "COMMENT", "body": body, "comments": comments});
        let id = m.call("create_review", review).await["id"].take();
        m.call("get_review", json!({"index": index, "id": id})).await;
        m.call("get_pull_request", json!({"index": index, "include": ["files", "comments", "reviews"]}))
            .await;
        for tool in
            ["list_pull_request_files", "get_pull_request_diff", "list_reviews", "get_merge_readiness"]
        {
            m.call(tool, json!({"index": index})).await;
        }
        let threads = m.call("list_review_threads", json!({"index": index})).await;
        let first = &threads["items"][0]["comments"][0]["id"];
        m.call("create_review_reply", json!({"index": index, "comment_id": first, "body": "Because."})).await;
        let objection = json!({"event": "REQUEST_CHANGES", "body": "No"});
        let id = w.by(&w.writer).post(&format!("pulls/{index}/reviews"), objection).await["id"].take();
        m.call("dismiss_review", json!({"index": index, "id": id, "message": "Settled"})).await;
        w.commit("main", &[("NEWS", &branch)]).await;
        let sha = m
            .call("update_pull_request_branch", json!({"index": index, "expected_head_sha": sha}))
            .await["head_sha"]
            .take();
        m.call("merge_pull_request", json!({"index": index, "expected_head_sha": sha, "method": "merge"}))
            .await;

        m.call("generate_release_notes", json!({})).await;
        let tag = format!("v{}", self.round);
        m.call("create_tag", json!({"tag": tag})).await;
        m.call("create_release", json!({"tag": tag, "body": body})).await;
        m.call("update_release", json!({"tag": tag, "name": "First light"})).await;
        m.call("get_release", json!({"tag": tag})).await;
        m.call("delete_release", json!({"tag": tag})).await;
    }

    /// At the usual size, 5 checks and a log of 100 KB.
    async fn actions(&mut self) {
        let (branch, w, m) = (self.name("build"), self.m.w.clone(), &mut self.m);
        let sha = w.workflow(&branch, &["test"]).await;
        for at in 0..4 * self.scale {
            w.status(&sha, &format!("check-{at}"), "success").await;
        }
        m.call("set_commit_status", json!({"sha": sha, "state": "success", "context": "bench"})).await;
        let watch_id = m.call("watch_start", json!({"ref": branch})).await["watch_id"].take();
        m.call("watch_list", json!({})).await;
        m.call("watch_cancel", json!({"watch_id": watch_id})).await;
        m.call("cicd_events", json!({})).await;
        let noise = self.inputs.prose(50_000 * self.scale);
        w.run_job("failure", &format!("{noise}error[E0308]: mismatched types\n{noise}")).await;
        m.call("list_commit_statuses", json!({"sha": sha})).await;
        m.call("wait_for_checks", json!({"ref": branch, "wait_seconds": 0})).await;
        m.call("get_ci_failures", json!({"ref": branch})).await;
        let run = json!({"run_id": w.get("actions/runs?page=1").await["workflow_runs"][0]["id"]});
        m.call("get_workflow_run", run.clone()).await;
        let job_id = m.call("list_workflow_jobs", run.clone()).await["items"][0]["id"].take();
        m.call("get_job_log", json!({"job_id": job_id})).await;
        m.call("rerun_workflow_run", run).await;
        w.run_job("success", "").await;
        let run_id =
            m.call("dispatch_workflow", json!({"workflow": "ci.yml", "ref": branch})).await["run_id"].take();
        m.call("cancel_workflow_run", json!({"run_id": run_id})).await;
    }

    async fn protection(&mut self) {
        let (rule, m) = (self.name("stable"), &mut self.m);
        let contexts: Vec<_> = (0..3 * self.scale).map(|at| format!("check-{at}")).collect();
        let fields =
            json!({"branch_name": rule, "enable_status_check": true, "status_check_contexts": contexts});
        m.call("create_branch_protection", fields).await;
        m.call("edit_branch_protection", json!({"rule": rule, "required_approvals": 2})).await;
        m.call("get_branch_protection", json!({"rule": rule})).await;
        m.call("delete_branch_protection", json!({"rule": rule})).await;
    }

    /// At the usual size, a board of 10 cards.
    async fn boards(&mut self) {
        let (title, m) = (self.name("Plan"), &mut self.m);
        let id =
            m.call("create_project", json!({"title": title, "template": "basic_kanban"})).await["id"].take();
        m.call("update_project", json!({"project_id": id, "description": "Next steps"})).await;
        let column = m.call("create_column", json!({"project_id": id, "title": "Later"})).await["id"].take();
        m.call("update_column", json!({"project_id": id, "column_id": column, "color": "#336699"})).await;
        let cards: Vec<_> = (1..=10 * self.scale).collect();
        m.call("add_cards", json!({"project_id": id, "indexes": cards})).await;
        let moves: Vec<_> =
            cards.iter().step_by(2).map(|index| json!({"index": index, "column_id": column})).collect();
        m.call("move_cards", json!({"project_id": id, "moves": moves})).await;
        m.call("get_project", json!({"project_id": id, "include": ["bodies"]})).await;
        m.call("delete_column", json!({"project_id": id, "column_id": column})).await;
        m.call("remove_cards", json!({"project_id": id, "indexes": cards})).await;
        m.call("delete_project", json!({"project_id": id})).await;
    }

    /// At the usual size, commits of 5 files.
    async fn git(&mut self, bench: &Workbench) {
        bench.colleague_pushes("main", "README.md", "# Rocket\n").await;
        for round in 0..3 {
            let dir = format!("copy-{round}");
            let at = |more: Value| {
                [("dir".to_owned(), json!(dir))]
                    .into_iter()
                    .chain(more.as_object().unwrap().clone())
                    .collect()
            };
            self.m.call("git_clone", at(json!({}))).await;
            bench.colleague_pushes("main", "NEWS", &dir).await;
            self.m.call("git_pull", at(json!({}))).await;
            self.m.call("git_branch", at(json!({"name": dir, "create": true}))).await;
            for tools in [&["git_commit", "git_push"][..], &["git_status", "git_diff", "cicd_start"]] {
                for (path, content) in self.files(&dir, 5) {
                    workbench::write(&bench.workspace.join(path), content);
                }
                for tool in tools {
                    let commits = matches!(*tool, "git_commit" | "cicd_start");
                    self.m.call(tool, at(if commits { json!({"message": "Work"}) } else { json!({}) })).await;
                }
            }
        }
    }
}

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &String)> {
    files.iter().map(|(path, content)| (path.as_str(), content)).collect()
}
