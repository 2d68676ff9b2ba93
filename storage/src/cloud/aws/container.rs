//! The keys that the agent of a container or a pod hands out. The library knows only some of the ways to ask for them.

use super::endpoint;
use super::settings::Settings;
use crate::cloud::failure::Failure;
use crate::cloud::http::Resource;
use crate::cloud::network::retrying;
use jiff::{SignedDuration, Timestamp};
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Method, Url};
use serde::Deserialize;
use std::sync::Arc;
use std::{fmt, io};
use tokio::sync::Mutex;
use url::Host;

const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
/// Where the agent of ECS listens.
const ECS_HOST: &str = "169.254.170.2";
/// Besides loopback addresses, only these hosts are asked without TLS.
const AGENT_HOSTS: [&str; 4] = [ECS_HOST, "169.254.170.23", "[fd00:ec2::23]", "localhost"];
/// Keys are renewed this long before they expire.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);
/// Keys that come with less time than that are still used for so long, so that not every request asks for new ones.
const LEAST_USE: SignedDuration = SignedDuration::from_secs(1);

/// Where the agent is, and what shows it that the request comes from this container.
pub(super) struct Container {
    pub url: Url,
    token: Token,
}

enum Token {
    None,
    Given(String),
    /// The agent replaces the file now and then, so it is read for each request.
    InFile(String),
}

impl fmt::Debug for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Container")
    }
}

impl Container {
    pub fn of(settings: &Settings) -> io::Result<Option<Self>> {
        let relative = settings.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let url = relative.map(|path| format!("http://{ECS_HOST}{path}"));
        let Some(url) = url.as_deref().or(settings.variable(FULL_URI)) else {
            return Ok(None);
        };
        let url = endpoint::parse(url, FULL_URI)?;
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            _ => false,
        };
        if url.scheme() != "https"
            && !is_loopback
            && !AGENT_HOSTS.contains(&url.host_str().unwrap_or_default())
        {
            return Err(io::Error::other(format!(
                "{FULL_URI} must use https, or name this machine or AWS's agent"
            )));
        }
        let in_file = settings
            .variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
            .map(|it| Token::InFile(it.into()));
        let given = settings
            .variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")
            .map(|it| Token::Given(it.into()));
        Ok(Some(Self {
            url,
            token: in_file.or(given).unwrap_or(Token::None),
        }))
    }

    fn headers(&self) -> Result<HeaderMap, Failure> {
        let token = match &self.token {
            Token::None => return Ok(HeaderMap::new()),
            Token::Given(token) => token.clone(),
            Token::InFile(path) => std::fs::read_to_string(path)
                .map_err(|cause| Failure::new(format!("{path}: {cause}")))?,
        };
        let token = HeaderValue::from_str(token.trim())
            .map_err(|_| Failure::new("its token is not one line"))?;
        Ok(HeaderMap::from_iter([(AUTHORIZATION, token)]))
    }
}

/// Keeps a container's keys until they are due for renewal.
#[derive(Debug)]
pub(super) struct ContainerKeys {
    container: Container,
    client: Client,
    current: Mutex<Option<(Arc<AwsCredential>, Timestamp)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Grant {
    access_key_id: String,
    secret_access_key: String,
    token: Option<String>,
    expiration: Option<Timestamp>,
}

impl ContainerKeys {
    pub fn new(container: Container, client: Client) -> Self {
        Self {
            container,
            client,
            current: Mutex::default(),
        }
    }

    async fn ask(&self) -> Result<Grant, Failure> {
        let agent = Resource::new(self.client.clone(), self.container.url.clone());
        let answer = agent
            .send(Method::GET, self.container.headers()?)
            .await?
            .bytes()
            .await?;
        let is_printable = |grant: &Grant| {
            grant
                .token
                .iter()
                .chain([&grant.access_key_id])
                .all(|text| !text.contains(char::is_control))
        };
        let grant = serde_json::from_slice(&answer).ok().filter(is_printable);
        grant.ok_or_else(|| Failure::new("the agent's answer holds no keys"))
    }
}

#[async_trait::async_trait]
impl CredentialProvider for ContainerKeys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut current = self.current.lock().await;
        if let Some((keys, due)) = &*current
            && Timestamp::now() < *due
        {
            return Ok(keys.clone());
        }
        let Grant {
            access_key_id,
            secret_access_key,
            token,
            expiration,
        } = retrying(|| self.ask()).await?;
        let keys = Arc::new(AwsCredential {
            key_id: access_key_id,
            secret_key: secret_access_key,
            token,
        });
        let due = expiration
            .unwrap_or(Timestamp::MAX)
            .checked_sub(MARGIN)
            .unwrap_or(Timestamp::MIN);
        *current = Some((keys.clone(), due.max(Timestamp::now() + LEAST_USE)));
        Ok(keys)
    }
}
