//! What board pages say. Each parser gives `None` for markup that it does not know, never a guess.
//!
//! Users' Markdown is on these pages too, but Forgejo strips its classes and `data-` attributes and prefixes its ids.

use std::sync::LazyLock;

use scraper::{ElementRef, Html, Selector};
use serde::Serialize;

use crate::domain::arguments::Repo;

/// The elements under `$scope` that match, with the selector parsed once.
macro_rules! select {
    ($scope:expr, $css:literal) => {{
        static SELECTOR: LazyLock<Option<Selector>> = LazyLock::new(|| Selector::parse($css).ok());
        SELECTOR.iter().flat_map(|selector| $scope.select(selector))
    }};
}

#[derive(Debug, Serialize)]
pub struct BoardPage {
    pub title: String,
    /// The text of the rendered Markdown.
    pub description: String,
    /// Only those who may change the board are shown this.
    pub closed: Option<bool>,
    pub columns: Vec<Column>,
}

#[derive(Debug, Serialize)]
pub struct Column {
    pub id: u64,
    pub title: String,
    pub color: Option<String>,
    /// Forgejo shows this only to those who may change the board.
    pub default: Option<bool>,
    #[serde(skip)]
    pub cards: Vec<Card>,
}

/// Titles are rendered on a card, so they are not taken from it.
#[derive(Debug)]
pub struct Card {
    pub issue_id: u64,
    pub repo: Repo,
    pub number: u64,
    pub closed: bool,
    pub milestone: Option<(u64, String)>,
}

/// The form that makes or edits a board.
#[derive(Debug)]
pub struct Form {
    pub title: String,
    pub content: String,
    pub card_type: Choice,
    pub template: Choice,
}

/// A drop-down. Its values are numbers up to Forgejo 16, and names after.
#[derive(Debug, Default)]
pub struct Choice {
    pub chosen: String,
    pub offered: Vec<String>,
}

/// A page that was cut short would pass for one with fewer cards.
fn whole(page: &str) -> Option<Html> {
    page.rfind("</html>").map(|_| Html::parse_document(page))
}

fn text(element: ElementRef<'_>) -> String {
    element.text().collect::<String>().trim().to_owned()
}

fn id_at_end(link: ElementRef<'_>) -> Option<u64> {
    link.attr("href")?.rsplit('/').next()?.parse().ok()
}

/// The id and title of each board on one page of a list.
pub fn list(page: &str) -> Option<Vec<(u64, String)>> {
    let document = whole(page)?;
    let list = select!(document, ".milestone-list").next()?;
    let entry = |item: ElementRef<'_>| {
        let link = select!(item, "h3 a").next()?;
        Some((id_at_end(link)?, text(link)))
    };
    let entries: Vec<_> = select!(list, "li.milestone-card").map(entry).collect::<Option<_>>()?;
    (!entries.is_empty() || select!(list, r#"a[href*="/projects/"]"#).next().is_none()).then_some(entries)
}

/// Drops the line breaks between the tags of the columns and cards, which would be half of a large board's nodes.
fn tightened(page: &str) -> Option<String> {
    let (header, columns) = page.split_at_checked(page.find(r#"id="project-board""#)?)?;
    let mut tight = String::with_capacity(page.len());
    tight.push_str(header);
    for line in columns.lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        if !(tight.ends_with('>') && line.starts_with('<')) {
            tight.push('\n');
        }
        tight.push_str(line);
    }
    Some(tight)
}

pub fn board(page: &str) -> Option<BoardPage> {
    let document = whole(&tightened(page)?)?;
    let board = select!(document, "#project-board").next()?;
    let title = text(select!(document, "h2.tw-flex-1, .project-header h2").next()?);
    let description = select!(document, ".tw-max-w-full > .content, .project-description .markup").next();
    let switch = select!(
        document,
        r#"[data-url*="/projects/"][data-url$="/open"], [data-url*="/projects/"][data-url$="/close"]"#
    )
    .next();
    let closed = switch.and_then(|switch| Some(switch.attr("data-url")?.ends_with("/open")));
    let columns = select!(board, ".project-column").map(|element| column(element, closed.is_some()));
    let columns: Vec<_> = columns.collect::<Option<_>>()?;
    if columns.is_empty() && !text(board).is_empty() {
        return None;
    }
    Some(BoardPage { title, description: description.map(text).unwrap_or_default(), closed, columns })
}

fn column(column: ElementRef<'_>, has_controls: bool) -> Option<Column> {
    let (title, default) = match select!(column, ".project-column-title-text").next() {
        Some(gitea) => (gitea, Some(select!(gitea, ".octicon-star").next().is_some())),
        None => (
            select!(column, ".project-column-title-label").next()?,
            has_controls.then(|| select!(column, r#"[data-url$="/default"]"#).next().is_none()),
        ),
    };
    let cards: Vec<_> = select!(column, ".issue-card").map(card).collect::<Option<_>>()?;
    let counted = select!(column, ".project-column-issue-count").next().map(text);
    if cards.is_empty() && counted? != "0" {
        return None;
    }
    let color =
        column.attr("style").and_then(|style| style.split_once("background:")?.1.trim_start().get(..7));
    Some(Column {
        id: column.attr("data-id")?.parse().ok()?,
        title: text(title),
        color: color.filter(|color| color.starts_with('#')).map(str::to_owned),
        default,
        cards,
    })
}

fn card(card: ElementRef<'_>) -> Option<Card> {
    // From the end, since the instance may be under a subpath.
    let mut link = select!(card, "a.issue-card-title").next()?.attr("href")?.rsplit('/');
    let (number, _issues_or_pulls, name, owner) = (link.next()?, link.next()?, link.next()?, link.next()?);
    let icon = select!(card, ".issue-card-icon").next()?;
    let closed =
        select!(icon, ".octicon-issue-closed, .octicon-git-merge, .octicon-git-pull-request-closed").next();
    let milestone = select!(card, "a.milestone").next();
    Some(Card {
        issue_id: card.attr("data-issue")?.parse().ok()?,
        repo: Repo::new(owner, name).ok()?,
        number: number.parse().ok()?,
        closed: closed.is_some(),
        milestone: milestone.and_then(|link| Some((id_at_end(link)?, text(link)))),
    })
}

/// Most of a form's page is the site's frame, which is not worth parsing.
pub fn form(page: &str) -> Option<Form> {
    let (page, _) = page.rsplit_once("</html>")?;
    let forms =
        page.match_indices("<form").filter_map(|(at, _)| Some(page.get(at..)?.split_once("</form>")?.0));
    forms.filter(|markup| markup.contains("<textarea")).find_map(board_form)
}

fn board_form(markup: &str) -> Option<Form> {
    // HTML turns CRLF into LF and drops a text area's first newline, and an edit must send the text back exactly.
    // A title element holds text in the same way, and drops nothing.
    let markup =
        markup.replace('\r', "&#13;").replace("<textarea", "<title").replace("</textarea", "</title");
    let form = &Html::parse_document(&markup);
    let content = select!(form, "title[name=content]").next()?;
    Some(Form {
        title: select!(form, "input[name=title]").next()?.attr("value")?.to_owned(),
        content: content.text().collect(),
        card_type: choice(select!(form, "input[name=card_type]").next()?)?,
        template: select!(form, "input[name=template_type]").next().and_then(choice).unwrap_or_default(),
    })
}

fn choice(input: ElementRef<'_>) -> Option<Choice> {
    let menu = ElementRef::wrap(input.parent()?)?;
    let offered = select!(menu, ".item[data-value]").filter_map(|item| item.attr("data-value"));
    Some(Choice { chosen: input.attr("value")?.to_owned(), offered: offered.map(str::to_owned).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CARD: &str = r#"<div class="issue-card" data-issue="81"><div class="issue-card-icon">
        <svg class="svg octicon-git-merge"></svg></div>
        <a class="issue-card-title" href="/git/acme/rocket/pulls/7"><code>x</code></a>
        <a class="milestone" href="/git/acme/rocket/milestone/3"><span>v1 &amp; on</span></a></div>"#;

    /// In Gitea's markup, which the fake does not serve.
    fn page(cards: &str) -> String {
        format!(
            r#"<html><div class="project-header"><h2>Plan &lt;b&gt;</h2></div><div id="project-board">
            <div class="project-column" style="background: #00FF00 !important; color: #000" data-id="5">
            <div class="project-column-issue-count"> 1 </div><div class="project-column-title-text">
            <svg class="svg octicon-star"></svg> To do </div>{cards}</div></div></html>"#
        )
    }

    #[test]
    fn a_board_under_a_subpath_is_read() {
        let board = board(&page(CARD)).unwrap();
        let (column, card) = (&board.columns[0], &board.columns[0].cards[0]);
        assert_eq!((&*board.title, board.closed), ("Plan <b>", None));
        assert_eq!((column.id, &*column.title, column.default), (5, "To do", Some(true)));
        assert_eq!(column.color.as_deref(), Some("#00FF00"));
        assert_eq!((card.issue_id, card.repo.to_string(), card.number), (81, "acme/rocket".into(), 7));
        assert_eq!((card.closed, card.milestone.clone()), (true, Some((3, "v1 & on".into()))));
    }

    #[test]
    fn changed_markup_is_never_an_empty_board() {
        let known = page(CARD);
        let anchors = [
            "project-board",
            "\"project-column\"",
            "\"issue-card\"",
            "issue-card-title",
            "data-issue",
            "</html>",
        ];
        for anchor in anchors {
            assert!(board(&known.replace(anchor, "other")).is_none(), "{anchor}");
        }
    }

    #[test]
    fn changed_markup_is_never_an_empty_list() {
        let known = r#"<html><div class="milestone-list"><li class="milestone-card">
            <h3><a href="/acme/-/projects/4">Plan</a></h3></li></div></html>"#;
        assert_eq!(list(known).unwrap(), [(4, "Plan".to_owned())]);
        for anchor in ["milestone-list", "milestone-card", "h3"] {
            assert!(list(&known.replace(anchor, "other")).is_none(), "{anchor}");
        }
    }

    #[test]
    fn a_description_is_read_exactly() {
        let page = "<html><form><input name=title value=T><textarea name=content>\n\r\n&lt;textarea&gt; \r\n</textarea>\
                    <div><input name=card_type value=1></div></form></html>";
        assert_eq!(form(page).unwrap().content, "\n\r\n<textarea> \r\n");
    }
}
