use vbcdx_forgejo::domain::forgejo::web::markup;

/// Whether the page is read as a board, as a list and as a form. One without its end is none of them.
pub fn readings(page: &str) -> [bool; 3] {
    let read = [markup::board(page).is_some(), markup::list(page).is_some(), markup::form(page).is_some()];
    assert!(page.contains("</html>") || read == [false; 3], "a cut page was read");
    read
}

/// A board with a column in Gitea's markup and one in Forgejo's, a list and a form.
pub fn pages(title: &str, description: &str) -> [String; 3] {
    let [title, description] = [title, description].map(|text| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&#34;")
    });
    [
        format!(
            r#"<div class="project-header"><h2>{title}</h2><a data-url="/a/b/projects/4/close"></a></div>
            <div class="project-description"><div class="markup">{description}</div></div><div id="project-board">
            <div class="project-column" style="background: #00ff00" data-id="5">
            <div class="project-column-title-text"><svg class="octicon-star"></svg> {title}</div>
            <div class="issue-card" data-issue="81"><div class="issue-card-icon"><svg class="octicon-git-merge"></svg></div>
            <a class="issue-card-title" href="/a/b/pulls/7">{title}</a>
            <a class="milestone" href="/a/b/milestone/3">{title}</a></div></div>
            <div class="project-column" data-id="6"><div class="project-column-issue-count">0</div>
            <span class="project-column-title-label">{title}</span><a data-url="/6/default"></a></div></div>"#
        ),
        format!(
            r#"<div class="milestone-list"><li class="milestone-card"><h3><a href="/a/b/projects/4">{title}</a></h3>
            {description}</li></div>"#
        ),
        format!(
            r#"<form><input name="title" value="{title}"><textarea name="content">{description}</textarea>
            <div><input name="card_type" value="1"><div class="item" data-value="1"></div></div></form>"#
        ),
    ]
    .map(|main| format!("<html>{main}</html>"))
}

pub fn text_stays_text(text: &str) {
    // HTML cannot carry a NUL, and a title is one line.
    let description = text.replace('\0', "");
    let title = description.replace(char::is_control, " ").trim().to_owned();
    let [board, list, form] = pages(&title, &description);

    let board = markup::board(&board).unwrap();
    let [first, second] = &board.columns[..] else { panic!("{board:?}") };
    let ([card], []) = (&first.cards[..], &second.cards[..]) else { panic!("{board:?}") };
    assert_eq!([&board.title, &first.title, &second.title], [&title; 3]);
    assert_eq!((board.closed, card.number, &card.milestone), (Some(false), 7, &Some((3, title.clone()))));
    assert_eq!(markup::list(&list).unwrap(), [(4, title.clone())]);
    let form = markup::form(&form).unwrap();
    assert_eq!((form.title, form.content), (title, description));
}
