//! Pages with the structure and class names of each version's, and without the rest.

use super::super::issues::Issue;
use super::super::prelude::*;
use super::boards::{Board, CARD_TYPES, Column, TEMPLATES};

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&#34;")
}

fn when(shown: bool, markup: impl Into<String>) -> String {
    if shown { markup.into() } else { String::new() }
}

/// Stands in for Markdown: what a page shows is not what was typed.
fn rendered(text: &str) -> String {
    escaped(text).replace(['`', '*'], "").replace(":rocket:", r#"<span class="emoji">🚀</span>"#)
}

fn description(state: &State, board: &Board) -> String {
    let class = if state.version >= Version::V15 { "content markup" } else { "content" };
    let paragraphs = board.description.split("\n\n").map(|text| match text.strip_prefix("### ") {
        // Users' headings and links can look like the page's own.
        Some(heading) => format!(r#"<h3><a href="/a/b/projects/999">{}</a></h3>"#, rendered(heading)),
        None => format!("<p>{}</p>", rendered(text)),
    });
    format!(r#"<div class="{class}">{}</div>"#, paragraphs.collect::<Vec<_>>().join("\n"))
}

pub fn list_link(call: &Call) -> String {
    format!("/{}/{}/projects", call.param("owner"), call.param("repo"))
}

pub fn page(state: &State, call: &Call, main: &str) -> Reply {
    let token = state.csrf_token(call.doer).map(|token| format!("csrfToken: '{token}',")).unwrap_or_default();
    let account = if call.doer == NOBODY {
        r#"<a class="item" href="/user/login">Sign in</a>"#
    } else {
        r#"<a class="link-action" href data-url="/user/logout">Sign out</a>"#
    };
    let html = format!(
        "<!DOCTYPE html>\n<html><head><title>Forgejo</title><script>window.config = {{ {token} }};</script></head>\n\
         <body><nav id=\"navbar\">{account}</nav>\n<div role=\"main\" class=\"page-content\">{main}</div></body></html>\n"
    );
    Reply::raw(200, "text/html; charset=utf-8", html)
}

const ERROR: &str =
    r#"<div class="ui negative message flash-message flash-error"><p>That is not valid.</p></div>"#;

pub fn refused_sign_in(state: &State, call: &Call) -> Reply {
    let captcha = when(state.web.captcha, r#"<input id="captcha" name="img-captcha-response">"#);
    page(
        state,
        call,
        &format!(r#"{ERROR}<form action="/user/login"><input name="user_name">{captcha}</form>"#),
    )
}

pub fn list(state: &State, call: &Call, boards: &[&Board]) -> Reply {
    let entries = boards.iter().map(|board| {
        format!(
            r#"<li class="milestone-card"><div class="milestone-header"><h3><a class="muted" href="{}/{}">{}</a></h3></div>{}</li>"#,
            list_link(call),
            board.id,
            escaped(&board.title),
            description(state, board),
        )
    });
    page(state, call, &format!(r#"<div class="milestone-list">{}</div>"#, entries.collect::<String>()))
}

pub fn form(state: &State, call: &Call, board: Option<&Board>, refused: bool) -> Reply {
    let menu = |name: &str, names: &[&str], chosen: Option<usize>| {
        let values = names.iter().enumerate();
        let values: Vec<_> = values
            .map(|(at, name)| if state.version >= Version::V17 { (*name).to_owned() } else { at.to_string() })
            .collect();
        let items: String = values
            .iter()
            .map(|value| format!(r#"<div class="item" data-value="{value}">A choice</div>"#))
            .collect();
        let chosen = chosen.and_then(|at| values.get(at)).map_or("", String::as_str);
        format!(
            r#"<div class="ui selection dropdown"><input type="hidden" name="{name}" value="{chosen}"><div class="menu">{items}</div></div>"#
        )
    };
    let main = format!(
        r#"{}<form class="ui form" method="post"><input name="title" value="{}"><textarea name="content">{}</textarea>{}{}</form>"#,
        when(refused, ERROR),
        escaped(board.map_or("", |board| &board.title)),
        escaped(board.map_or("", |board| &board.description)),
        when(board.is_none(), menu("template_type", TEMPLATES, None)),
        menu("card_type", CARD_TYPES, Some(board.map_or(1, |board| board.card_type))),
    );
    page(state, call, &main)
}

pub fn board(state: &State, call: &Call, board: &Board) -> Reply {
    let link = format!("{}/{}", list_link(call), board.id);
    let controls =
        call.can_write() && !state.repos.get(call.repo).is_ok_and(|repo| repo.archived_at.is_some());
    let switch = if board.closed { "open" } else { "close" };
    let columns = board.columns.iter().map(|each| column(state, call, each, controls.then_some(&link)));
    let main = format!(
        r#"<div class="ui container tw-max-w-full"><div class="tw-flex"><h2 class="tw-mb-0 tw-flex-1">{}</h2>{}</div>{}</div>
        <div id="project-board"><div class="board">{}</div></div>"#,
        escaped(&board.title),
        when(controls, format!(r#"<button class="link-action" data-url="{link}/{switch}">Switch</button>"#)),
        description(state, board),
        columns.collect::<String>(),
    );
    page(state, call, &main)
}

fn column(state: &State, call: &Call, column: &Column, board_link: Option<&String>) -> String {
    let Column { id, color, .. } = column;
    let issues = column.cards.iter().filter_map(|(_, issue)| state.issues.get(*issue).ok());
    let visible = issues.filter(|issue| state.access(call.doer, issue.repo) > Access::None);
    let cards: Vec<_> = visible.map(|issue| card(state, issue)).collect();
    let menu = board_link.map(|link| {
        let modal = if state.version >= Version::V15 { "dialog" } else { "div" };
        format!(
            r#"<div class="menu">{}<{modal} class="edit-project-column-modal"><form><input name="title" value="{}"></form></{modal}></div>"#,
            when(!column.default, format!(r#"<a data-url="{link}/{id}/default">Set default</a>"#)),
            escaped(&column.title),
        )
    });
    format!(
        r#"<div class="project-column"{} data-id="{id}"><div class="project-column-header"><div class="project-column-title">
        <div class="project-column-issue-count"> {} </div><span class="project-column-title-label">{}</span></div>{}</div>
        <div class="ui cards">{}</div></div>"#,
        when(
            !color.is_empty(),
            format!(r#" style="background: {color} !important; color: #fff !important""#)
        ),
        cards.len(),
        escaped(&column.title),
        menu.unwrap_or_default(),
        cards.concat(),
    )
}

fn card(state: &State, issue: &Issue) -> String {
    let (kind, icon) = match (&issue.pull, issue.is_open()) {
        (None, true) => ("issues", "issue-opened"),
        (None, false) => ("issues", "issue-closed"),
        (Some(_), true) => ("pulls", "git-pull-request"),
        (Some(pull), false) => {
            ("pulls", if pull.merge.is_some() { "git-merge" } else { "git-pull-request-closed" })
        }
    };
    let repo = state.full_name(issue.repo);
    let milestone = state.milestones.get(issue.milestone).map(|milestone| {
        format!(
            r#"<a class="milestone" href="/{repo}/milestone/{}"><span>{}</span></a>"#,
            milestone.id,
            escaped(&milestone.title)
        )
    });
    format!(
        r#"<div class="issue-card" data-issue="{}"><div class="content"><div class="issue-card-icon"><svg class="svg octicon-{icon}"></svg></div>
        <a class="issue-card-title muted" href="/{repo}/{kind}/{}">{}</a>{}</div></div>"#,
        issue.id,
        issue.number,
        rendered(&issue.title),
        milestone.unwrap_or_default(),
    )
}
