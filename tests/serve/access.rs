//! `Origin`, `Host` and CORS.

use http::Method;

use super::*;

const APP: &str = "https://app.example";

#[tokio::test]
async fn only_the_exact_listed_origins_may_call() {
    let (closed, open) = (demo(&[]).await, demo(&[("HTTP_ALLOWED_ORIGINS", APP)]).await);
    let others =
        ["https://app.example:8443", "http://app.example", "https://app.example.other.example", "null"];
    for (server, origin) in others.map(|origin| (&open, origin)).into_iter().chain([(&closed, APP)]) {
        let (status, message) = refusal(server.request("ping", json!({})).header("origin", origin)).await;
        assert!(status == 403 && message.contains("HTTP_ALLOWED_ORIGINS"), "{origin}: {status} {message}");
    }
    let allowed = open.request("ping", json!({})).header("origin", APP).send().await.unwrap();
    assert_eq!(allowed.status(), 200);
    assert_eq!(allowed.headers()["access-control-allow-origin"], APP);
}

#[tokio::test]
async fn a_browsers_preflight_is_answered_for_a_listed_origin_alone() {
    let server = demo(&[("HTTP_ALLOWED_ORIGINS", APP)]).await;
    let preflight = |origin: &str| {
        let request = server.client.request(Method::OPTIONS, format!("{}/mcp", server.base));
        request
            .header("origin", origin)
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", "authorization,mcp-protocol-version")
    };
    let allowed = preflight(APP).send().await.unwrap();
    assert_eq!(allowed.status(), 200);
    assert_eq!(allowed.headers()["access-control-allow-origin"], APP);
    assert_eq!(allowed.headers()["access-control-allow-headers"], "authorization,mcp-protocol-version");
    assert_eq!(refusal(preflight("https://other.example")).await.0, 403);
}

#[tokio::test]
async fn a_foreign_host_is_refused_with_the_setting_that_would_allow_it() {
    let server = demo(&[("HTTP_ALLOWED_HOSTS", "mcp.example")]).await;
    let ping = |host: &str| server.request("ping", json!({})).header("host", host);
    let (status, message) = refusal(ping("other.example")).await;
    assert!(status == 403 && message.contains("HTTP_ALLOWED_HOSTS"), "{status} {message}");
    for host in ["mcp.example", "localhost:1"] {
        assert_eq!(ping(host).send().await.unwrap().status(), 200, "{host}");
    }
    let probe = server.client.get(format!("{}/healthz", server.base)).header("host", "other.example");
    assert_eq!(probe.send().await.unwrap().status(), 200);
}
