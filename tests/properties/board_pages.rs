//! Board pages, mostly as the fake serves them.

use proptest::sample::Index;

use super::oracles::board_pages::{readings, text_stays_text};
use super::*;
use crate::support::*;

#[test]
fn users_text_on_a_board_stays_text() {
    let runtime = runtime();
    let w = runtime.block_on(async { World::on_fake().await.private_with(1).await });
    let board = runtime.block_on(w.board(&[1]));
    // HTML cannot carry a NUL, and a title is one line.
    let prose = || awkward(4).prop_map(|text| format!("a{}z", text.replace('\0', "")));
    let title = prose().prop_map(|text| text.replace(char::is_control, " "));
    check(16, (title, prose()), |(title, description)| {
        runtime.block_on(async {
            w.patch("issues/1", json!({"title": title})).await;
            w.ok("update_project", board.with(json!({"title": title, "description": description}))).await;
            let title: String = title.chars().take(40).chain(['z']).collect();
            w.ok("update_column", board.with(json!({"column_id": board.columns[0], "title": title}))).await;
            let empty = json!({"cards": []});
            let columns = json!([{"title": title, "cards": [{"number": 1}]}, empty, empty, empty]);
            w.ok("get_project", board.with(json!({}))).await.has(json!({"columns": columns}));
        });
    });
}

#[test]
fn a_damaged_page_never_panics_and_a_cut_one_is_never_a_smaller_board() {
    let pages: Vec<String> = runtime().block_on(async {
        let w = World::on_fake().await.private_with(3).await;
        let board = w.board(&[1, 2, 3]).await;
        w.ok("update_project", board.with(json!({"title": "Roadmap"}))).await;
        w.ok("list_projects", json!({})).await;
        let bodies =
            w.tap.since(0).into_iter().filter_map(|sent| String::from_utf8(sent.reply?.1.to_vec()).ok());
        bodies.filter(|page| page.contains("</html>")).collect()
    });
    for parser in 0..3 {
        assert!(pages.iter().any(|page| readings(page)[parser]), "no page for parser {parser}");
    }
    check(64, (any::<[Index; 2]>(), 0..200usize, awkward(3)), |([page, at], lost, put)| {
        let page = page.get(&pages);
        let (start, rest) = page.split_at(page.floor_char_boundary(at.index(page.rfind("</html>").unwrap())));
        assert_eq!(readings(start), [false; 3]);
        readings(&[start, &put, rest.split_at(rest.floor_char_boundary(lost)).1].concat());
    });
}

#[test]
fn users_text_stays_text_in_giteas_markup_too() {
    check(64, awkward(6), |text| text_stays_text(&text));
}
