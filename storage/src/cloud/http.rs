//! Clients, and single requests.

use super::failure::Failure;
use super::network::{CONNECT_TIME, retrying};
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpService,
};
use reqwest::header::{HeaderMap, HeaderName, LOCATION};
use reqwest::{Certificate, Client, ClientBuilder, Method, Response, StatusCode, Url};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// So much of a refusal is searched for its error code.
const REFUSAL_BYTES: usize = 16 << 10;

/// Whose certificates a client accepts.
pub(super) enum Trust {
    System,
    Only(Vec<Certificate>),
}

/// A client that takes a connection for broken after `silence`.
pub(super) fn client(silence: Duration, trust: Trust) -> ClientBuilder {
    // One connection of HTTP/2 would carry all requests, and be slower than many.
    let builder = Client::builder()
        .http1_only()
        .user_agent("mrql")
        .read_timeout(silence)
        .connect_timeout(CONNECT_TIME);
    // A redirect must not tell the next server a query string.
    let builder = builder.referer(false);
    match trust {
        Trust::System => builder,
        Trust::Only(certificates) => builder.tls_certs_only(certificates),
    }
}

pub(super) fn build(builder: ClientBuilder) -> io::Result<Client> {
    Ok(builder.build().map_err(Failure::from)?)
}

/// Makes the requests of `object_store`, so that they are tried again and fail as mrql's own do.
#[derive(Clone, Debug)]
pub(super) struct SharedClient(pub Client);

impl SharedClient {
    /// One request with all of its answer, which is short: the library only writes, deletes and asks for keys.
    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let (head, body) = self.0.call(request).await?.into_parts();
        let body = body.bytes().await?;
        let text = String::from_utf8_lossy(&body);
        if head.status.is_redirection() && !head.headers.contains_key(LOCATION) {
            return Err(Failure::wrong_region(None));
        }
        // S3 sends its 200 before it joins the parts of an upload, which may then fail.
        if !head.status.is_success() || text.contains("<Error>") {
            return Err(Failure::of_status(head.status, &text));
        }
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

#[async_trait::async_trait]
impl HttpService for SharedClient {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let outcome = retrying(|| self.exchange(request.clone())).await;
        // The library does not try again after an error of this kind.
        outcome.map_err(|failure| HttpError::new(HttpErrorKind::Unknown, failure))
    }
}

impl HttpConnector for SharedClient {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// Signs requests to S3.
pub(super) struct Signer {
    pub credentials: AwsCredentialProvider,
    pub region: String,
}

impl Signer {
    /// The headers that sign such a request.
    async fn headers(&self, method: &Method, url: &Url) -> Result<HeaderMap, Failure> {
        let keys = self.credentials.get_credential().await?;
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = method.clone();
        *request.uri_mut() = url
            .as_str()
            .parse()
            .map_err(|_| Failure::new("its URL is not valid"))?;
        AwsAuthorizer::new(&keys, "s3", &self.region).try_authorize(&mut request, None)?;
        Ok(request.into_parts().0.headers)
    }
}

/// A URL, and the means to ask for it.
#[derive(Clone)]
pub(super) struct Resource {
    client: Client,
    url: Url,
    signer: Option<Arc<Signer>>,
}

impl Resource {
    pub fn new(client: Client, url: Url) -> Self {
        Self {
            client,
            url,
            signer: None,
        }
    }

    pub fn signed_by(self, signer: Option<Arc<Signer>>) -> Self {
        Self { signer, ..self }
    }

    /// Makes one request. Only an answer with the resource's content is a success, which a 202 or a 204 is not.
    pub async fn send(&self, method: Method, mut headers: HeaderMap) -> Result<Response, Failure> {
        if let Some(signer) = &self.signer {
            headers.extend(signer.headers(&method, &self.url).await?);
        }
        // A user and a password in the URL become a header here.
        let mut answer = self
            .client
            .request(method, self.url.clone())
            .headers(headers)
            .send()
            .await?;
        let status = answer.status();
        if [
            StatusCode::OK,
            StatusCode::NON_AUTHORITATIVE_INFORMATION,
            StatusCode::PARTIAL_CONTENT,
        ]
        .contains(&status)
        {
            return Ok(answer);
        }
        if let Some(signer) = &self.signer {
            let region = header(&answer, HeaderName::from_static("x-amz-bucket-region"));
            let is_elsewhere = region.is_some_and(|region| region != signer.region);
            if status == StatusCode::MOVED_PERMANENTLY
                || (is_elsewhere && matches!(status.as_u16(), 307 | 400))
            {
                return Err(Failure::wrong_region(region));
            }
        }
        let mut body = Vec::new();
        while body.len() < REFUSAL_BYTES
            && let Ok(Some(bytes)) = answer.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
        Err(Failure::of_status(status, &String::from_utf8_lossy(&body)))
    }
}

/// A header of `answer`, if it is there and is ASCII.
pub(super) fn header(answer: &Response, name: HeaderName) -> Option<&str> {
    answer
        .headers()
        .get(name)?
        .to_str()
        .ok()
        .map(str::trim)
        .filter(|value| !value.is_empty())
}
