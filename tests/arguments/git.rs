//! No text can become an option of git, another refspec, another remote or another route.

use regex::Regex;

use super::*;
use crate::support::workbench::Workbench;

/// Each holds `zq`, so that it can be found again among git's arguments.
const TEXTS: [&str; 14] = [
    "zq/zq",
    "-zq",
    "--upload-pack=zq",
    "refs/heads/--zq",
    "+zq",
    "zq:refs/tags/zq",
    "zq*",
    "^zq",
    ":!zq",
    "zq --zq",
    "zq\n--zq",
    "../zq",
    "zq?zq#zq",
    "ext::zq",
];

/// In an order in which a name that one tool takes is there for the next.
fn calls(b: &Workbench, round: usize) -> [(&'static str, Value); 8] {
    let (here, change) = (json!({"dir": "rocket"}), json!({"dir": "rocket", "message": "Change"}));
    [
        ("git_clone", json!({"owner": b.org, "repo": b.repo, "dir": format!("copy-{round}")})),
        ("git_branch", json!({"dir": "rocket", "name": "main", "create": true})),
        ("git_status", here.clone()),
        ("git_diff", here.clone()),
        ("git_commit", change.clone()),
        ("git_push", here.clone()),
        ("git_pull", here),
        ("cicd_start", change),
    ]
}

/// Whether a call of git has the text only where it is a name, and speaks only of one branch of one repository.
fn is_in_place(b: &Workbench, call: &[String]) -> bool {
    let mut parts = call.splitn(2, |word| word == "--" || word == "--end-of-options");
    let (options, operands) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let is_option =
        |word: &String| word.starts_with('-') && word.contains("zq") && !word.starts_with("--branch=");
    let name = r"[^\s:*^]+";
    let fits = |pattern: &str, text: &str| Regex::new(&format!("^{pattern}$")).unwrap().is_match(text);
    let is_aimed = match (call[0].as_str(), operands) {
        ("clone", [url, folder]) => {
            let on_instance = format!(r"{}/[\w-]+/[\w-]+\.git", regex::escape(b.setting("URL")));
            fits(&on_instance, url) && folder.starts_with(b.workspace.to_str().unwrap())
        }
        ("fetch", [url, refspec]) => {
            *url == b.remote_url()
                && fits(&format!(r"\+refs/heads/{name}:refs/remotes/origin/{name}"), refspec)
        }
        ("push", [url, refspec]) => {
            *url == b.remote_url() && fits(&format!(r"\w{{40}}\^0:refs/heads/{name}"), refspec)
        }
        (command, _) => !["clone", "fetch", "push"].contains(&command),
    };
    is_aimed && !options.iter().any(is_option)
}

#[tokio::test]
async fn text_stays_a_name() {
    let (b, tools) = (Workbench::cloned(World::on_fake().await).await, every_tool());
    let tools: Vec<_> = tools.as_array().unwrap().iter().filter(|tool| tool["toolset"] == "git").collect();
    assert_eq!(tools.len(), calls(&b, 0).len(), "a git tool has no call here");
    let (mut host, spy) = b.spied_on().await;
    let mut started = Vec::new();
    for (round, text) in TEXTS.into_iter().enumerate() {
        for (name, call) in calls(&b, round) {
            let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
            for argument in arguments_in(&tool["inputSchema"], "") {
                let schema = argument.schema.get("items").unwrap_or(argument.schema);
                if schema["type"] != "string" || schema.get("enum").is_some() {
                    continue;
                }
                b.write(text.replace("..", "up"), format!("{name}{}", argument.pointer));
                let value = if argument.schema["type"] == "array" { json!([text]) } else { json!(text) };
                host.call(name, argument.set(&call, &value).unwrap()).await;
                let calls = spy.take();
                let stray = calls.iter().find(|call| !is_in_place(&b, call));
                assert_eq!(stray, None, "{name}{} as {text:?}", argument.pointer);
                started.extend(calls);
            }
        }
    }
    for command in ["clone", "switch", "diff", "push", "fetch"] {
        let got_a_text =
            |call: &Vec<String>| call[0] == command && call.iter().any(|word| word.contains("zq"));
        assert!(started.iter().any(got_a_text), "no text got as far as git {command}");
    }
    let route = r"^(GET|POST) /[\w-]+/[\w-]+\.git/(info/refs\?service=)?git-(upload|receive)-pack$";
    let (route, requests) = (Regex::new(route).unwrap(), b.host().requests.lock().unwrap().clone());
    assert_eq!(requests.iter().find(|request| !route.is_match(request)), None);
    let refs = b.colleague_asks("ls-remote", "refs/*").await;
    assert!(refs.lines().all(|line| line.contains("\trefs/heads/")), "{refs}");
}

#[tokio::test]
async fn a_branch_that_plain_git_named_stays_a_name() {
    let b = Workbench::cloned(World::on_fake().await).await;
    b.git("update-ref refs/heads/--zq HEAD").await;
    b.git("symbolic-ref HEAD refs/heads/--zq").await;
    let sha = b.commits("a.txt", "a\n").await;
    let (mut host, spy) = b.spied_on().await;
    for tool in ["git_push", "git_pull"] {
        host.call(tool, json!({"dir": "rocket"})).await.has(json!({"branch": "--zq", "sha": sha}));
    }
    assert_eq!(spy.take().iter().find(|call| !is_in_place(&b, call)), None);
}

#[tokio::test]
async fn another_ref_is_never_pushed_in_a_branchs_place() {
    let b = Workbench::cloned(World::on_fake().await).await;
    let sha = b.commits("a.txt", "a\n").await;
    b.ok("git_branch", json!({"dir": "rocket", "name": sha, "create": true})).await;
    b.commits("private.txt", "not for main\n").await;
    b.ok("git_push", json!({"dir": "rocket", "branch": "main"})).await;
    assert_eq!(b.remote("main").await, sha);

    b.git("tag refs/heads/topic").await;
    b.failed("git_push", json!({"dir": "rocket", "branch": "topic"}), "not_found").await;
}
