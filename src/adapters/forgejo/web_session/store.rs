//! The sessions in memory. Only the credential that opened one can find it again.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ring::hmac;
use ring::rand::SystemRandom;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use super::session::Session;
use crate::ports::forgejo::{SendError, SignInProblem};

const MOST_ACCOUNTS: usize = 256;
/// Forgejo keeps a session when its password changes, so this is how long an old password can go on working.
const SESSION_LASTS: Duration = Duration::from_secs(30 * 60);
/// Repeated failures get an account or an address locked out.
const WRONG_PASSWORD_LASTS: Duration = Duration::from_secs(15 * 60);
/// What an administrator can put right is tried again sooner.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);

static KEY: LazyLock<Option<hmac::Key>> =
    LazyLock::new(|| hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new()).ok());

/// Each account by its credential's keyed hash, with the time of its last use.
type Accounts = HashMap<Vec<u8>, (Arc<Account>, Instant)>;

#[derive(Default)]
pub struct Store(Mutex<Accounts>);

/// The lock is held while signing in, so that one sign-in serves every call that waits.
#[derive(Default)]
pub struct Account(tokio::sync::Mutex<Option<Standing>>);

struct Standing {
    session: Result<Arc<Session>, SignInProblem>,
    until: Instant,
}

impl Store {
    pub fn account(&self, user: &str, password: &SecretString) -> Arc<Account> {
        let Some(key) = &*KEY else { return Arc::default() };
        let mut hash = hmac::Context::with_key(key);
        for part in [&user.len().to_le_bytes(), user.as_bytes(), password.expose_secret().as_bytes()] {
            hash.update(part);
        }
        let (hash, now, mut accounts) = (hash.sign().as_ref().to_vec(), Instant::now(), self.accounts());
        let account = accounts.remove(&hash).map(|(account, _)| account).unwrap_or_default();
        let idlest =
            accounts.values().map(|(_, used)| *used).min().filter(|_| accounts.len() >= MOST_ACCOUNTS);
        accounts.retain(|_, (_, used)| now - *used < SESSION_LASTS && Some(*used) != idlest);
        accounts.insert(hash, (account.clone(), now));
        account
    }

    pub fn take_all(&self) -> Vec<Arc<Session>> {
        let accounts = std::mem::take(&mut *self.accounts());
        accounts.values().filter_map(|(account, _)| account.0.try_lock().ok()?.take()?.session.ok()).collect()
    }

    fn accounts(&self) -> MutexGuard<'_, Accounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Account {
    /// The current session, unless that is the `expired` one. Runs `sign_in` only if there is none.
    pub async fn session(
        &self,
        expired: Option<&Arc<Session>>,
        sign_in: impl Future<Output = Result<Session, SendError>>,
    ) -> Result<Arc<Session>, SendError> {
        let mut standing = self.0.lock().await;
        let is_expired =
            |session: &Arc<Session>| expired.is_some_and(|expired| Arc::ptr_eq(session, expired));
        standing
            .take_if(|known| known.until <= Instant::now() || known.session.as_ref().is_ok_and(is_expired));
        if let Some(known) = &*standing {
            return known.session.clone().map_err(SendError::NotSignedIn);
        }
        let (session, lasts) = match sign_in.await {
            Ok(session) => (Ok(Arc::new(session)), SESSION_LASTS),
            Err(SendError::NotSignedIn(problem)) => match problem {
                SignInProblem::WrongPassword => (Err(problem), WRONG_PASSWORD_LASTS),
                SignInProblem::Unexpected(_) | SignInProblem::SignedOut => (Err(problem), Duration::ZERO),
                _ => (Err(problem), REFUSAL_LASTS),
            },
            Err(error) => return Err(error),
        };
        *standing = Some(Standing { session: session.clone(), until: Instant::now() + lasts });
        session.map_err(SendError::NotSignedIn)
    }
}
