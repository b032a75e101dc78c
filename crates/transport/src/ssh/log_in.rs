//! Proves to a server who we are.

use std::collections::VecDeque;

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Reply};
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};

use super::client::Events;
use super::identities::{Identities, Identity};
use super::key_agent::KeyAgent;
use super::route::Route;
use super::with_files;
use super::{Setback, algorithms, questions};
use crate::link::Unreachable;
use crate::target::Secret;

struct Attempt<'a> {
    handle: &'a mut Handle<Events>,
    route: &'a Route,
    agent: Option<KeyAgent>,
    /// What the server will still take. Unknown until it has refused something, which saves asking.
    methods: Option<MethodSet>,
    is_halfway: bool,
    tried: Vec<String>,
    /// RSA keys with another hash. They come last, since a server allows few tries.
    last_resorts: VecDeque<(Identity, Option<HashAlg>)>,
}

/// `is_trusted`: the server has proved who it is, so it may be told a password.
pub async fn log_in(handle: &mut Handle<Events>, route: &Route, is_trusted: bool) -> Result<(), Setback> {
    let agent =
        route.agent_socket().map(|socket| KeyAgent { socket, binding: handle.agent_session_binding().cloned() });
    let in_agent = match &agent {
        Some(agent) => agent.identities(route.timeout).await,
        None => Vec::new(),
    };
    let mut identities = with_files(|| Identities::gather(route, in_agent));
    for note in &identities.notes {
        route.tell(format_args!("{note}"));
    }
    let mut keys = std::mem::take(&mut identities.usable).into_iter();
    let mut password = if is_trusted { route.login.password.as_ref().map(Secret::reveal) } else { None };
    let (tried, last_resorts) = Default::default();
    let mut attempt = Attempt { handle, route, agent, methods: None, is_halfway: false, tried, last_resorts };
    let mut has_conversed = false;
    while !attempt.handle.is_closed() {
        let result = if attempt.may_use(MethodKind::PublicKey, "pubkeyauthentication")
            && let Some(identity) = keys.next()
        {
            attempt.offer(&identity).await
        } else if attempt.methods.is_none() {
            route.tell(format_args!("asking which methods the server takes"));
            attempt.handle.authenticate_none(&route.user).await.ok()
        } else if password.is_some()
            && !has_conversed
            && attempt.may_use(MethodKind::KeyboardInteractive, "kbdinteractiveauthentication")
        {
            has_conversed = true;
            route.tell(format_args!("trying keyboard-interactive as {}", route.user));
            attempt.converse(&mut password).await
        } else if attempt.may_use(MethodKind::Password, "passwordauthentication")
            && let Some(password) = password.take()
        {
            route.tell(format_args!("trying the password as {}", route.user));
            attempt.tried.push("the password".into());
            attempt.handle.authenticate_password(&route.user, password).await.ok()
        } else if attempt.is_offered(MethodKind::PublicKey)
            && let Some((identity, hash)) = attempt.last_resorts.pop_front()
        {
            route.tell(format_args!("trying {} with another hash", identity.name));
            attempt.sign(&identity, hash).await
        } else {
            break;
        };
        tell_answer(route, result.as_ref());
        match result {
            Some(AuthResult::Success) => return Ok(()),
            Some(AuthResult::Failure { remaining_methods, partial_success }) if !remaining_methods.is_empty() => {
                attempt.methods = Some(remaining_methods);
                attempt.is_halfway |= partial_success;
            }
            Some(AuthResult::Failure { .. }) => break,
            None => {}
        }
    }
    if route.login.password.is_some() && !is_trusted {
        identities.notes.push("a host whose key has changed is never told the password".into());
    }
    Err(attempt.refusal(identities))
}

fn tell_answer(route: &Route, result: Option<&AuthResult>) {
    match result {
        Some(AuthResult::Success) => route.tell(format_args!("logged in as {}", route.user)),
        Some(AuthResult::Failure { remaining_methods, partial_success }) => {
            let verdict = if *partial_success { "accepted, but not enough" } else { "refused" };
            route.tell(format_args!("{verdict}; methods left: {}", names(remaining_methods)));
        }
        None => route.tell(format_args!("that could not be tried, or got no answer")),
    }
}

fn names(methods: &MethodSet) -> String {
    methods.iter().map(<&str>::from).collect::<Vec<_>>().join(",")
}

impl Attempt<'_> {
    fn is_offered(&self, method: MethodKind) -> bool {
        self.methods.as_ref().is_none_or(|methods| methods.contains(&method))
    }

    fn may_use(&self, method: MethodKind, option: &str) -> bool {
        let preferred = self.route.options.get("preferredauthentications");
        self.is_offered(method)
            && self.route.options.flag(option) != Some(false)
            && preferred.is_none_or(|list| list.split(',').any(|name| name == <&str>::from(&method)))
    }

    async fn offer(&mut self, identity: &Identity) -> Option<AuthResult> {
        let is_certified = identity.certificate.is_some();
        self.route.tell(format_args!(
            "trying {} ({}) as {}",
            identity.name,
            identity.public.algorithm(),
            self.route.user
        ));
        let hashes = match identity.public.algorithm() {
            Algorithm::Rsa { .. } => {
                algorithms::rsa_hashes(self.route, self.handle.best_supported_rsa_hash().await.ok()?, is_certified)
            }
            other => algorithms::may_log_in_with(self.route, &other, is_certified).then_some(vec![None])?,
        };
        let (first, others) = hashes.split_first()?;
        self.tried.push(identity.name.clone());
        self.last_resorts.extend(others.iter().map(|hash| (identity.clone(), *hash)));
        self.sign(identity, *first).await
    }

    async fn sign(&mut self, identity: &Identity, hash: Option<HashAlg>) -> Option<AuthResult> {
        let (handle, user) = (&mut *self.handle, &self.route.user);
        let private = identity.private.clone().map(|key| PrivateKeyWithHashAlg::new(key, hash));
        match (private, identity.certificate.clone()) {
            (Some(key), Some(certificate)) => handle.authenticate_openssh_cert(user, key, certificate).await.ok(),
            // Signing without first asking whether the key will do saves a round trip.
            (Some(key), None) => handle.authenticate_publickey_direct(user, key).await.ok(),
            (None, Some(certificate)) => {
                handle.authenticate_certificate_with(user, certificate, hash, self.agent.as_mut()?).await.ok()
            }
            (None, None) => {
                let key = identity.public.clone().into();
                handle.authenticate_publickey_with(user, key, hash, self.agent.as_mut()?).await.ok()
            }
        }
    }

    /// Answers the first hidden question with the password. A second try with a wrong one could lock the account.
    async fn converse(&mut self, password: &mut Option<&str>) -> Option<AuthResult> {
        let mut reply = self.handle.authenticate_keyboard_interactive_start(&self.route.user, None).await.ok()?;
        loop {
            let prompts = match reply {
                Reply::Success => return Some(AuthResult::Success),
                Reply::Failure { remaining_methods, partial_success } => {
                    return Some(AuthResult::Failure { remaining_methods, partial_success });
                }
                Reply::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for question in prompts {
                let Some(password) = password.take_if(|_| !question.echo) else {
                    self.tried.push(format!("and had no answer to {:?}", question.prompt.trim()));
                    self.is_halfway = true;
                    return Some(AuthResult::Failure { remaining_methods: MethodSet::empty(), partial_success: false });
                };
                self.tried.push("the password".into());
                answers.push(password.to_owned());
            }
            reply = self.handle.authenticate_keyboard_interactive_respond(answers).await.ok()?;
        }
    }

    fn refusal(self, identities: Identities) -> Setback {
        let route = self.route;
        let Some(methods) = &self.methods else { return Setback::Dropped("it closed the connection".into()) };
        let methods = names(methods);
        let tried = if self.tried.is_empty() {
            "there is no key to try".into()
        } else {
            format!("tried {}", self.tried.join(", "))
        };
        let details = [tried].into_iter().chain(identities.notes).collect::<Vec<_>>().join("; ");
        let why = Unreachable::new(format!("Permission denied ({methods}) for {} at {route}: {details}", route.user))
            .with_hint("check the user (-u) and the key (--private-key), or give a password with -k");

        let is_on = |option| route.options.flag(option) == Some(true);
        let takes_answers = self.is_offered(MethodKind::KeyboardInteractive) || self.is_offered(MethodKind::Password);
        let has_other_way = identities.has_foreign
            || (is_on("gssapiauthentication") && self.is_offered(MethodKind::GssapiWithMic))
            || (is_on("hostbasedauthentication") && self.is_offered(MethodKind::HostBased));
        let user_can_help = (route.login.is_hop || self.is_halfway) && takes_answers && questions::can_ask(route);
        let system_may_succeed = user_can_help || (has_other_way && route.login.password.is_none());
        Setback::Refused { why, locked: identities.locked, system_may_succeed }
    }
}
