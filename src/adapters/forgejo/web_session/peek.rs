//! Looking into a reply without using it up.

use bytes::BytesMut;
use futures_util::{StreamExt, stream};
use memchr::memmem;

use crate::ports::forgejo::{NetworkFault, Response};

/// As much as any reader takes.
const MOST_BYTES: usize = 16 * 1024 * 1024;

/// Reads until `marker`, and gives the reply back whole. Where it is not found, the connection has been let go,
/// so that the next request cannot wait for it.
pub async fn look_for(mut response: Response, marker: Option<&str>) -> (bool, Response) {
    let (mut seen, mut fault) = (BytesMut::new(), None::<NetworkFault>);
    while seen.len() <= MOST_BYTES {
        let searched = seen.len().saturating_sub(marker.map_or(0, str::len));
        match response.body.next().await {
            Some(Ok(chunk)) => seen.extend_from_slice(&chunk),
            end => {
                fault = end.and_then(Result::err);
                break;
            }
        }
        let fresh = seen.get(searched..).unwrap_or_default();
        if marker.is_some_and(|marker| memmem::find(fresh, marker.as_bytes()).is_some()) {
            let body = stream::iter([Ok(seen.freeze())]).chain(response.body).boxed();
            return (true, Response { body, ..response });
        }
    }
    let body = stream::iter([Ok(seen.freeze())].into_iter().chain(fault.map(Err))).boxed();
    (false, Response { body, ..response })
}

/// The whole of a page.
pub async fn text(response: Response) -> Result<String, NetworkFault> {
    let mut body = look_for(response, None).await.1.body;
    let page = body.next().await.transpose()?.unwrap_or_default();
    body.next().await.transpose()?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}
