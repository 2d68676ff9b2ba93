//! Where the requests for a bucket go, and who signs them.
//!
//! The answers are those of the `aws` command, from the same variables and files. Where that would do something that
//! mrql cannot, such as a login, mrql refuses. It never moves on to another endpoint or identity.

mod container;
mod credentials;
mod endpoint;
mod ini;
mod roles;
mod settings;

use super::http::{self, Signer, Trust};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Url};
use settings::Settings;
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// All that a request to one bucket needs.
pub(super) struct Connection {
    /// The URL that keys are appended to, with no slash at its end.
    pub bucket_url: String,
    pub client: Client,
    /// Without one, requests are anonymous.
    pub signer: Option<Arc<Signer>>,
}

impl Connection {
    pub fn to(bucket: &str, silence: Duration) -> io::Result<Self> {
        let settings = Settings::load(std::env::vars_os())?;
        let url = endpoint::of_bucket(&settings, bucket)?;
        let region = endpoint::region(&settings)?.name;
        let credentials = roles::provider(credentials::choose(&settings)?, &settings)?;
        Ok(Self {
            bucket_url: url.as_str().trim_end_matches('/').to_owned(),
            client: client(&settings, &url, silence)?,
            signer: credentials.map(|credentials| {
                Arc::new(Signer {
                    credentials,
                    region,
                })
            }),
        })
    }
}

/// A client for one endpoint. It follows no redirect, which would take a token or a result to another host.
fn client(settings: &Settings, endpoint: &Url, silence: Duration) -> io::Result<Client> {
    let builder = http::client(silence, trust(settings, endpoint)?).redirect(Policy::none());
    http::build(builder)
}

fn trust(settings: &Settings, endpoint: &Url) -> io::Result<Trust> {
    if endpoint.scheme() == "http" {
        return Ok(Trust::Only(Vec::new()));
    }
    let Some(path) = settings.get("AWS_CA_BUNDLE", "ca_bundle") else {
        return Ok(Trust::System);
    };
    let unusable = |cause: String| {
        io::Error::other(format!(
            "the CA bundle {path} (AWS_CA_BUNDLE or ca_bundle) {cause}"
        ))
    };
    let pem = std::fs::read(path).map_err(|cause| unusable(format!("cannot be read: {cause}")))?;
    match Certificate::from_pem_bundle(&pem) {
        Ok(certificates) if !certificates.is_empty() => Ok(Trust::Only(certificates)),
        _ => Err(unusable("holds no certificates in PEM".to_owned())),
    }
}
