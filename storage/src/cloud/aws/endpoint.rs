//! The URL of a bucket, and that of the service which gives a role's keys.

use super::settings::{Settings, is_true};
use reqwest::Url;
use std::io;

/// The parts of AWS that have domains of their own, by how the names of their regions start.
const DOMAINS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov"),
];
const USUAL_DOMAIN: &str = "amazonaws.com";
/// How the names end of the buckets that have hosts and signatures of their own.
const SPECIAL_BUCKETS: [(&str, &str); 3] = [
    ("--x-s3", "a directory bucket"),
    ("--xa-s3", "a directory bucket"),
    ("--op-s3", "a bucket on Outposts"),
];

pub(super) struct Region {
    pub name: String,
    domain: &'static str,
    is_fips: bool,
}

pub(super) fn region(settings: &Settings) -> io::Result<Region> {
    let of_variables = settings
        .variable("AWS_REGION")
        .or(settings.variable("AWS_DEFAULT_REGION"));
    let given = of_variables
        .or(settings.of_profile("region"))
        .filter(|name| !["", "aws-global"].contains(name));
    let given = given.unwrap_or("us-east-1");
    if !given
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    {
        return Err(io::Error::other(format!(
            "`{given}` is not the name of a region"
        )));
    }
    let name = given.replace("fips-", "").replace("-fips", "");
    let domain = DOMAINS
        .iter()
        .find(|(start, _)| name.starts_with(start))
        .map_or(USUAL_DOMAIN, |(_, domain)| domain);
    let is_fips =
        name != given || is_true(settings.get("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"));
    Ok(Region {
        name,
        domain,
        is_fips,
    })
}

/// The endpoint that the user has set for `service`, if any.
pub(super) fn configured(settings: &Settings, service: &str) -> io::Result<Option<Url>> {
    if is_true(settings.get(
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
        "ignore_configured_endpoint_urls",
    )) {
        return Ok(None);
    }
    let own_variable = format!("AWS_ENDPOINT_URL_{}", service.to_uppercase());
    let url = match settings
        .variable(&own_variable)
        .or(settings.variable("AWS_ENDPOINT_URL"))
    {
        Some(url) => Some(url),
        None => {
            let of_files = [
                settings.of_service(service, "endpoint_url")?,
                settings.of_profile("endpoint_url"),
            ];
            of_files.into_iter().flatten().find(|url| !url.is_empty())
        }
    };
    url.map(|url| parse(url, &format!("the endpoint of {}", service.to_uppercase())))
        .transpose()
}

/// `subject` says what the URL is for. The message leaves the URL out, since it may hold a password.
pub(super) fn parse(url: &str, subject: &str) -> io::Result<Url> {
    // The parser would drop the line ends of a value that has swallowed an indented setting.
    let parsed = Url::parse(url)
        .ok()
        .filter(|_| !url.contains(char::is_whitespace));
    let parsed = parsed.filter(|url| ["http", "https"].contains(&url.scheme()));
    parsed.ok_or_else(|| {
        io::Error::other(format!(
            "{subject} must be a URL that starts with https:// or http://"
        ))
    })
}

pub(super) fn of_bucket(settings: &Settings, bucket: &str) -> io::Result<Url> {
    let style = settings.of_s3("addressing_style").unwrap_or("auto");
    if !["auto", "virtual", "path"].contains(&style) {
        return Err(io::Error::other(format!(
            "addressing_style is `{style}`, and must be auto, virtual or path"
        )));
    }
    let is_accelerated = is_true(settings.of_s3("use_accelerate_endpoint"));
    let (mut url, is_in_host) = match configured(settings, "s3")? {
        Some(_) if is_accelerated => return Err(cannot_accelerate("an endpoint of your own")),
        Some(url) => {
            let can_be_host =
                fits_host(bucket) && (url.scheme() == "http" || !bucket.contains('.'));
            let is_in_host = style == "virtual" && url.domain().is_some() && can_be_host;
            (url, is_in_host)
        }
        None => {
            if let Some((_, kind)) = SPECIAL_BUCKETS
                .iter()
                .find(|(end, _)| bucket.ends_with(end))
            {
                return Err(io::Error::other(format!(
                    "this is {kind}, which mrql cannot reach"
                )));
            }
            // A name with a dot would not match the host's certificate.
            let can_be_host = fits_host(bucket) && !bucket.contains('.');
            if is_accelerated && !can_be_host {
                return Err(cannot_accelerate(
                    "a bucket whose name cannot be that of a host",
                ));
            }
            (
                at_aws(settings)?,
                can_be_host && (is_accelerated || style != "path"),
            )
        }
    };
    if is_in_host {
        let host = format!("{bucket}.{}", url.host_str().unwrap_or_default());
        url.set_host(Some(&host))
            .map_err(|_| io::Error::other(format!("`{host}` is not the name of a host")))?;
    } else {
        url.set_path(&format!("{}/{bucket}", url.path().trim_end_matches('/')));
    }
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

/// AWS's own endpoint for S3.
fn at_aws(settings: &Settings) -> io::Result<Url> {
    let Region {
        name,
        domain,
        is_fips,
    } = region(settings)?;
    let is_dual_stack =
        is_true(settings.of_s3("use_dualstack_endpoint")) || wants_dual_stack(settings);
    let stack = if is_dual_stack { ".dualstack" } else { "" };
    let host = match (is_true(settings.of_s3("use_accelerate_endpoint")), is_fips) {
        (true, true) => return Err(cannot_accelerate("FIPS")),
        (true, false) => format!("s3-accelerate{stack}.{domain}"),
        (false, true) if name.starts_with("cn-") => {
            return Err(io::Error::other(format!(
                "the region {name} has no FIPS endpoint"
            )));
        }
        (false, true) => format!("s3-fips{stack}.{name}.{domain}"),
        (false, false) => format!("s3{stack}.{name}.{domain}"),
    };
    parse(&format!("https://{host}"), "the endpoint of S3")
}

/// The endpoint of STS, which trades a web identity for keys.
pub(super) fn of_sts(settings: &Settings) -> io::Result<Url> {
    if let Some(url) = configured(settings, "sts")? {
        return Ok(url);
    }
    let Region {
        name,
        domain,
        is_fips,
    } = region(settings)?;
    let domain = match (wants_dual_stack(settings), domain) {
        (false, _) => domain,
        (true, USUAL_DOMAIN) => "api.aws",
        (true, _) => {
            return Err(io::Error::other(format!(
                "for dual-stack STS in {name}, set AWS_ENDPOINT_URL_STS"
            )));
        }
    };
    // GovCloud's plain endpoint is its FIPS endpoint.
    let has_own_host = is_fips && !(name.starts_with("us-gov-") && domain == USUAL_DOMAIN);
    let service = if has_own_host { "sts-fips" } else { "sts" };
    parse(
        &format!("https://{service}.{name}.{domain}"),
        "the endpoint of STS",
    )
}

fn wants_dual_stack(settings: &Settings) -> bool {
    is_true(settings.get("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint"))
}

fn fits_host(bucket: &str) -> bool {
    let is_label = |label: &str| {
        let has_plain_letters = label
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        has_plain_letters && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    (3..=63).contains(&bucket.len()) && bucket.split('.').all(is_label)
}

fn cannot_accelerate(obstacle: &str) -> io::Error {
    io::Error::other(format!(
        "use_accelerate_endpoint cannot be combined with {obstacle}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "endpoint_url = http://store.test:9000/x\n";
    const SERVICES: &str = "services = s\n[services s]\ns3 =\n  endpoint_url = http://s3.test\n";
    const FIPS: &str = "use_fips_endpoint = true\n";
    const DUAL: &str = "use_dualstack_endpoint = true\n";
    const VIRTUAL: &str = "s3 =\n  addressing_style = virtual\n";
    const FAST: &str = "s3 =\n  use_accelerate_endpoint = true\n";

    fn settings(lines: &[&str], variables: &str) -> Settings {
        Settings::of_user(
            &format!("[default]\nregion = us-west-2\n{}", lines.concat()),
            "",
            variables,
        )
        .unwrap()
    }

    fn url(lines: &[&str], variables: &str, bucket: &str) -> String {
        of_bucket(&settings(lines, variables), bucket)
            .map_or_else(|error| error.to_string(), String::from)
    }

    #[test]
    fn a_bucket_is_where_botocore_looks_for_it() {
        let cases: [(&[&str], &str, &str); _] = [
            (&[], "", "https://lake.s3.us-west-2.amazonaws.com/"),
            (
                &[],
                "AWS_ENDPOINT=http://other.test",
                "https://lake.s3.us-west-2.amazonaws.com/",
            ),
            (
                &[],
                "AWS_DEFAULT_REGION=cn-north-1",
                "https://lake.s3.cn-north-1.amazonaws.com.cn/",
            ),
            (
                &[],
                "AWS_REGION=eusc-de-east-1",
                "https://lake.s3.eusc-de-east-1.amazonaws.eu/",
            ),
            (
                &[],
                "AWS_REGION=fips-us-west-2",
                "https://lake.s3-fips.us-west-2.amazonaws.com/",
            ),
            (&[FIPS], "", "https://lake.s3-fips.us-west-2.amazonaws.com/"),
            (
                &[FIPS],
                "AWS_USE_FIPS_ENDPOINT=false",
                "https://lake.s3.us-west-2.amazonaws.com/",
            ),
            (
                &[FIPS, DUAL],
                "",
                "https://lake.s3-fips.dualstack.us-west-2.amazonaws.com/",
            ),
            (
                &["s3 =\n  ", DUAL],
                "",
                "https://lake.s3.dualstack.us-west-2.amazonaws.com/",
            ),
            (
                &["s3 =\n  addressing_style = path"],
                "",
                "https://s3.us-west-2.amazonaws.com/lake",
            ),
            (
                &[FAST, DUAL],
                "",
                "https://lake.s3-accelerate.dualstack.amazonaws.com/",
            ),
            (&[OWN, FIPS], "", "http://store.test:9000/x/lake"),
            (&[OWN, VIRTUAL], "", "http://lake.store.test:9000/x"),
            (
                &[VIRTUAL],
                "AWS_ENDPOINT_URL=http://127.0.0.1:9",
                "http://127.0.0.1:9/lake",
            ),
            (&[OWN, SERVICES], "", "http://s3.test/lake"),
            (
                &[SERVICES],
                "AWS_ENDPOINT_URL=http://all.test",
                "http://all.test/lake",
            ),
            (
                &[],
                "AWS_ENDPOINT_URL=http://all.test AWS_ENDPOINT_URL_S3=http://one.test/",
                "http://one.test/lake",
            ),
            (
                &[OWN],
                "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=True",
                "https://lake.s3.us-west-2.amazonaws.com/",
            ),
        ];
        for (lines, variables, expected) in cases {
            assert_eq!(
                url(lines, variables, "lake"),
                expected,
                "{lines:?} {variables}"
            );
        }
        for bucket in ["a.b.c", "My_Bucket", "ab"] {
            assert_eq!(
                url(&[VIRTUAL], "", bucket),
                format!("https://s3.us-west-2.amazonaws.com/{bucket}")
            );
        }
        assert_eq!(
            url(&[OWN, VIRTUAL], "", "a.b.c"),
            "http://a.b.c.store.test:9000/x"
        );
    }

    #[test]
    fn settings_that_give_no_endpoint_are_refused() {
        let cases: [(&[&str], &str, &str); _] = [
            (&["services = absent"], "", "names [services absent]"),
            (
                &["s3 =\n  addressing_style = host"],
                "",
                "addressing_style is `host`",
            ),
            (&[OWN, "  output = json"], "", "must be a URL"),
            (&[], "AWS_ENDPOINT_URL=store.test:9000", "must be a URL"),
            (&[], "AWS_REGION=a/b", "not the name of a region"),
            (&[FIPS], "AWS_REGION=cn-north-1", "no FIPS endpoint"),
            (&[FAST, FIPS], "", "combined with FIPS"),
            (&[FAST, OWN], "", "combined with an endpoint"),
        ];
        for (lines, variables, expected) in cases {
            let said = url(lines, variables, "lake");
            assert!(said.contains(expected), "{said}");
        }
        assert!(url(&[], "", "a--usw2-az1--x-s3").contains("a directory bucket"));
    }

    #[test]
    fn sts_follows_the_same_settings() {
        let cases: [(&[&str], &str, &str); _] = [
            (&[SERVICES], "", "https://sts.us-west-2.amazonaws.com/"),
            (&[FIPS, DUAL], "", "https://sts-fips.us-west-2.api.aws/"),
            (
                &[FIPS],
                "AWS_REGION=us-gov-west-1",
                "https://sts.us-gov-west-1.amazonaws.com/",
            ),
            (
                &[],
                "AWS_REGION=cn-north-1",
                "https://sts.cn-north-1.amazonaws.com.cn/",
            ),
            (&[OWN], "", "http://store.test:9000/x"),
            (
                &[OWN],
                "AWS_ENDPOINT_URL_STS=https://sts.test",
                "https://sts.test/",
            ),
        ];
        for (lines, variables, expected) in cases {
            assert_eq!(
                of_sts(&settings(lines, variables)).unwrap().as_str(),
                expected
            );
        }
    }
}
