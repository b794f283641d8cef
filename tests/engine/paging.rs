//! Whether more follows, and how much of a list is read to filter it.

use super::{json_reply, requests_to};
use crate::support::*;

fn page_of(count: usize, total: Option<usize>) -> Fault {
    let rows: Value =
        (1..=count).map(|id| json!({"id": id, "number": id, "base": {"ref": "main"}})).collect();
    let total = total.map(|total| ("x-total-count", total.to_string()));
    Fault::Answer(200, total.into_iter().collect(), rows.to_string().into())
}

#[tokio::test]
async fn a_total_with_no_links_tells_whether_more_follows() {
    let w = World::on_fake().await;
    // `most` is the server's largest page, where it tells that.
    for (page, limit, count, total, most, has_more) in [
        (1, 2, 2, 3, None, Some(true)),
        (2, 2, 2, 4, None, Some(false)),
        (1, 5, 3, 3, None, Some(false)),
        (1, 5, 2, 4, Some(2), Some(true)),
        (2, 5, 2, 4, Some(2), Some(false)),
        (3, 5, 2, 6, Some(2), Some(false)),
        (1, 5, 2, 4, Some(0), None),
        (1, 5, 2, 4, None, None),
        (2, 5, 0, 4, None, Some(false)),
    ] {
        let limits =
            most.map_or(Fault::status(403), |most| json_reply(200, json!({"max_response_items": most})));
        w.tap.inject(move |sent| {
            Some(if sent.path().ends_with("/pulls") { page_of(count, Some(total)) } else { limits.clone() })
        });
        let answer = w.restarted().ok("list_pull_requests", json!({"page": page, "limit": limit})).await;
        answer.has(json!({"count": count, "has_more": has_more}));
    }
}

#[tokio::test]
async fn a_filter_reads_one_row_past_its_page_and_stops() {
    let w = World::on_fake().await;
    w.tap.on("GET", "/pulls", page_of(50, Some(100)));
    for (limit, pages) in [(49, 1), (10, 1), (50, 2)] {
        let answer = w.ok("list_pull_requests", json!({"base": "main", "limit": limit})).await;
        assert_eq!(requests_to(answer.has(json!({"has_more": true})), "/pulls"), pages, "{answer}");
    }
}

#[tokio::test]
async fn a_filter_gives_up_after_200_pages() {
    let w = World::on_fake().await;
    for page in [page_of(1, None), page_of(50, Some(1_000_000))] {
        w.tap.on("GET", "/pulls", page);
        let answer = w.failed("list_pull_requests", json!({"base": "other"}), "response_too_large").await;
        assert_eq!(requests_to(&answer, "/pulls"), 200);
    }
}
