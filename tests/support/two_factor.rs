//! Enrolling an account in two-factor sign-in, which only the web pages can do.

use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::TryStreamExt;
use http::Method;
use ring::hmac;
use vbcdx_forgejo::adapters::forgejo::web_session::WebSessions;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request};

use super::world::{User, World};

const ENROL: &str = "/user/settings/security/two_factor/enroll";

impl World {
    pub async fn enrol_two_factor(&self, user: &User) {
        if let Some(fake) = &self.fake {
            return fake.enrol_two_factor(&user.login);
        }
        let (web, auth) = (WebSessions::new(self.tap.clone()), user.basic());
        let page = web.send(Request::new(Method::GET, ENROL), &auth).await.unwrap();
        let page = String::from_utf8(page.body.try_collect::<Vec<_>>().await.unwrap().concat()).unwrap();
        let secret = page.split_once("enter the secret: ").unwrap().1.split('<').next().unwrap();

        let mut request = Request::new(Method::POST, ENROL);
        request.headers.insert("content-type", "application/x-www-form-urlencoded".parse().unwrap());
        request.body = format!("passcode={:06}", passcode(secret.trim())).into();
        assert_eq!(web.send(request, &auth).await.unwrap().redirect(), Some("/user/settings/security"));
    }
}

/// RFC 6238, from a secret in base 32.
fn passcode(secret: &str) -> u32 {
    let digits = secret.chars().map(|digit| "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".find(digit).unwrap());
    let bits: String = digits.map(|digit| format!("{digit:05b}")).collect();
    let key: Vec<u8> = bits
        .as_bytes()
        .chunks_exact(8)
        .map(|byte| byte.iter().fold(0, |sum, bit| sum << 1 | bit & 1))
        .collect();
    let step = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 30;
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &key), &step.to_be_bytes());
    let at = usize::from(tag.as_ref()[19] & 15);
    (u32::from_be_bytes(tag.as_ref()[at..at + 4].try_into().unwrap()) & 0x7fff_ffff) % 1_000_000
}
