//! Turns an identity into a provider of keys. A role's keys are asked for at first use, and renewed as they expire.

use super::container::ContainerKeys;
use super::credentials::Identity;
use super::settings::Settings;
use super::{client, endpoint, trust};
use crate::cloud::failure::Failure;
use crate::cloud::http::{self, SharedClient};
use crate::cloud::network::READ_SILENCE;
use object_store::aws::{
    AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential, AwsCredentialProvider,
};
use object_store::{CredentialProvider, StaticCredentialProvider};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// A service on this machine answers at once, or is not there.
const LOCAL_CONNECT_TIME: Duration = Duration::from_secs(1);
const NO_ROLE: &str = "no credentials were found, and this machine has no role; set AWS_ACCESS_KEY_ID and \
                       AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public bucket, AWS_SKIP_SIGNATURE=true";

pub(super) fn provider(
    identity: Identity,
    settings: &Settings,
) -> io::Result<Option<AwsCredentialProvider>> {
    let role = match identity {
        Identity::Anonymous => return Ok(None),
        Identity::Keys(keys) => return Ok(Some(Arc::new(StaticCredentialProvider::new(keys)))),
        Identity::Web {
            role,
            token_file,
            session,
        } => {
            let sts = endpoint::of_sts(settings)?;
            let builder = AmazonS3Builder::new()
                .with_config(Key::RoleArn, &role)
                .with_config(Key::WebIdentityTokenFile, token_file)
                .with_config(Key::RoleSessionName, session.as_deref().unwrap_or("mrql"))
                .with_config(Key::StsEndpoint, sts.as_str());
            let keys = of_library(builder, client(settings, &sts, READ_SILENCE)?)?;
            Role {
                keys,
                name: Some(format!("the role {role}")),
            }
        }
        Identity::Container(container) => {
            let client = local_client(settings, &container.url)?;
            let keys = Arc::new(ContainerKeys::new(container, client));
            Role {
                keys,
                name: Some("the container's role".to_owned()),
            }
        }
        Identity::Machine(address) => {
            let builder = AmazonS3Builder::new()
                .with_metadata_endpoint(address.as_str().trim_end_matches('/'));
            Role {
                keys: of_library(builder, local_client(settings, &address)?)?,
                name: None,
            }
        }
    };
    Ok(Some(Arc::new(role)))
}

/// It passes by any proxy, which would see the keys, or answer with the role of its own machine.
fn local_client(settings: &Settings, service: &Url) -> io::Result<Client> {
    let builder =
        http::client(READ_SILENCE, trust(settings, service)?).connect_timeout(LOCAL_CONNECT_TIME);
    http::build(builder.no_proxy().redirect(Policy::none()))
}

/// The library gives out its providers only as part of a store.
fn of_library(builder: AmazonS3Builder, client: Client) -> io::Result<AwsCredentialProvider> {
    let builder = builder
        .with_bucket_name("unused")
        .with_http_connector(SharedClient(client));
    Ok(builder
        .build()
        .map_err(Failure::from)?
        .credentials()
        .clone())
}

/// Says whose keys could not be had, so that the failure is not taken for the bucket's.
#[derive(Debug)]
struct Role {
    keys: AwsCredentialProvider,
    /// The machine's role has none: it is only the last resort, and nobody has asked for it.
    name: Option<String>,
}

#[async_trait::async_trait]
impl CredentialProvider for Role {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.keys
            .get_credential()
            .await
            .map_err(|error| match &self.name {
                Some(name) => Failure::new(format!(
                    "the keys of {name} cannot be had: {}",
                    Failure::from(error)
                ))
                .into(),
                None => Failure::new(NO_ROLE).into(),
            })
    }
}
