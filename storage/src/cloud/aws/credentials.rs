//! Chooses who signs the requests, in botocore's order. Nothing here makes a request.

use super::container::Container;
use super::endpoint;
use super::ini::Section;
use super::settings::{Settings, is_true};
use object_store::aws::AwsCredential;
use reqwest::Url;
use std::io;

/// The files of boto 2, which `BOTO_CONFIG` replaces.
const BOTO_FILES: [&str; 2] = ["/etc/boto.cfg", "~/.boto"];

#[derive(Debug)]
pub(super) enum Identity {
    Anonymous,
    Keys(AwsCredential),
    Web {
        role: String,
        token_file: String,
        session: Option<String>,
    },
    Container(Container),
    /// The role of the machine, and the address of its metadata service.
    Machine(Url),
}

pub(super) fn choose(settings: &Settings) -> io::Result<Identity> {
    if is_true(settings.variable("AWS_SKIP_SIGNATURE")) {
        return Ok(Identity::Anonymous);
    }
    let sources = [
        of_variables,
        of_role,
        of_profile,
        of_old_files,
        of_container,
    ];
    for source in sources {
        if let Some(identity) = source(settings)? {
            return Ok(identity);
        }
    }
    of_machine(settings)
}

fn of_variables(settings: &Settings) -> io::Result<Option<Identity>> {
    let names = [
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SECURITY_TOKEN",
        "AWS_SESSION_TOKEN",
    ];
    keys("the environment", names, |name| settings.variable(name))
}

fn of_role(settings: &Settings) -> io::Result<Option<Identity>> {
    if settings.of_profile("web_identity_token_file").is_none() {
        refuse(settings, &["role_arn"])?;
    }
    let Some(token_file) = settings.get("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file")
    else {
        return Ok(None);
    };
    let Some(role) = settings.get("AWS_ROLE_ARN", "role_arn") else {
        return Err(io::Error::other(
            "a web identity has its token file, but no role; set AWS_ROLE_ARN or role_arn",
        ));
    };
    let session = settings
        .get("AWS_ROLE_SESSION_NAME", "role_session_name")
        .map(str::to_owned);
    Ok(Some(Identity::Web {
        role: role.to_owned(),
        token_file: token_file.to_owned(),
        session,
    }))
}

/// The keys of the two files are never mixed, and other ways to get keys rank between them.
fn of_profile(settings: &Settings) -> io::Result<Option<Identity>> {
    let place = |file| {
        format!(
            "the profile `{}` in AWS's {file} file",
            settings.profile_name
        )
    };
    refuse(settings, &["sso_account_id", "sso_role_name"])?;
    if let Some(keys) = of_section(&place("credentials"), &settings.credentials)? {
        return Ok(Some(keys));
    }
    refuse(settings, &["login_session", "credential_process"])?;
    if let Some(keys) = of_section(&place("config"), &settings.config)? {
        return Ok(Some(keys));
    }
    refuse(settings, &["sso_session", "sso_start_url"])?;
    Ok(None)
}

fn of_old_files(settings: &Settings) -> io::Result<Option<Identity>> {
    if settings.variable("AWS_CREDENTIAL_FILE").is_some() {
        let advice = "unset it, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
        return Err(io::Error::other(format!(
            "mrql does not read the keys in AWS_CREDENTIAL_FILE; {advice}"
        )));
    }
    for path in settings
        .raw("BOTO_CONFIG")
        .map_or(BOTO_FILES.to_vec(), |path| vec![path])
    {
        if let Some((_, section)) = settings
            .read(path)?
            .iter()
            .find(|(title, _)| title == "Credentials")
            && let Some(keys) = of_section(path, section)?
        {
            return Ok(Some(keys));
        }
    }
    Ok(None)
}

fn of_container(settings: &Settings) -> io::Result<Option<Identity>> {
    Ok(Container::of(settings)?.map(Identity::Container))
}

fn of_machine(settings: &Settings) -> io::Result<Identity> {
    if is_true(settings.variable("AWS_EC2_METADATA_DISABLED")) {
        return Ok(Identity::Anonymous);
    }
    let mode = settings.get(
        "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
        "ec2_metadata_service_endpoint_mode",
    );
    let address = match settings.get(
        "AWS_EC2_METADATA_SERVICE_ENDPOINT",
        "ec2_metadata_service_endpoint",
    ) {
        Some(address) => address,
        // The role of a machine at AWS means nothing to another store.
        None if endpoint::configured(settings, "s3")?.is_some() => return Ok(Identity::Anonymous),
        None => match mode.unwrap_or("IPv4").to_lowercase().as_str() {
            "ipv4" => "http://169.254.169.254",
            "ipv6" => "http://[fd00:ec2::254]",
            mode => {
                return Err(io::Error::other(format!(
                    "the metadata service's mode is `{mode}`, not IPv4 or IPv6"
                )));
            }
        },
    };
    endpoint::parse(address, "the endpoint of the metadata service").map(Identity::Machine)
}

fn of_section(place: &str, section: &Section) -> io::Result<Option<Identity>> {
    let names = [
        "aws_access_key_id",
        "aws_secret_access_key",
        "aws_security_token",
        "aws_session_token",
    ];
    keys(place, names, |name| section.get(name).map(String::as_str))
}

/// The keys that `place` has under these names. Half a pair is an error.
fn keys<'v>(
    place: &str,
    [id, secret, tokens @ ..]: [&str; 4],
    value_of: impl Fn(&str) -> Option<&'v str>,
) -> io::Result<Option<Identity>> {
    if value_of(id).is_none() && value_of(secret).is_none() {
        return Ok(None);
    }
    let optional = |name: &str| match value_of(name).filter(|value| !value.is_empty()) {
        Some(value) if value.contains(char::is_control) => Err(io::Error::other(format!(
            "{name} in {place} has a line end or another control character in it"
        ))),
        value => Ok(value.map(str::to_owned)),
    };
    let required = |name: &str| {
        optional(name)?.ok_or_else(|| {
            io::Error::other(format!(
                "{place} has only part of its keys: {name} is missing"
            ))
        })
    };
    let token = optional(tokens[0])?.or(optional(tokens[1])?);
    Ok(Some(Identity::Keys(AwsCredential {
        key_id: required(id)?,
        secret_key: required(secret)?,
        token,
    })))
}

/// Fails if the profile has one of these settings, each of which takes a login, a program or another role.
fn refuse(settings: &Settings, names: &[&str]) -> io::Result<()> {
    let Some(name) = names
        .iter()
        .find(|name| settings.of_profile(name).is_some())
    else {
        return Ok(());
    };
    let advice = "`aws configure export-credentials --format env` gives them as variables";
    Err(io::Error::other(format!(
        "the profile `{}` gets its keys by {name}; {advice}",
        settings.profile_name
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    const IN_CONFIG: &str = "aws_access_key_id = config\naws_secret_access_key = s\n";
    const IN_FILE: &str = "aws_access_key_id = file\naws_secret_access_key = s\n";
    const KEYS: &str = "AWS_ACCESS_KEY_ID=variable AWS_SECRET_ACCESS_KEY=s";
    const POD: &str = "AWS_WEB_IDENTITY_TOKEN_FILE=t AWS_ROLE_ARN=pod";
    const CONTAINER: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://127.0.0.1:9/";

    fn chosen(config: &[&str], credentials: &str, variables: &str) -> String {
        let config = format!("[default]\n{}", config.concat());
        match choose(
            &Settings::of_user(&config, &format!("[default]\n{credentials}"), variables).unwrap(),
        ) {
            Ok(Identity::Anonymous) => "anonymous".to_owned(),
            Ok(Identity::Keys(keys)) => {
                keys.key_id + &keys.token.map(|it| format!(" {it}")).unwrap_or_default()
            }
            Ok(Identity::Web { role, .. }) => role,
            Ok(Identity::Container(_)) => "container".to_owned(),
            Ok(Identity::Machine(address)) => address.into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn identities_rank_as_in_botocore() {
        let cases: [(&[&str], &str, &str, &str); _] = [
            (
                &["role_arn = r"],
                IN_FILE,
                &format!("{KEYS} {POD}"),
                "variable",
            ),
            (&[], "", &format!("{KEYS} AWS_TOKEN=unrelated"), "variable"),
            (
                &[],
                "",
                &format!("{KEYS} AWS_SESSION_TOKEN=t"),
                "variable t",
            ),
            (&[], IN_FILE, "AWS_SESSION_TOKEN=t", "file"),
            (&[], IN_FILE, POD, "pod"),
            (
                &["role_arn = r\nweb_identity_token_file = t"],
                IN_FILE,
                "",
                "r",
            ),
            (
                &[IN_CONFIG, "aws_session_token = t\ncredential_process = p"],
                IN_FILE,
                CONTAINER,
                "file",
            ),
            (
                &[IN_CONFIG, "aws_session_token = t"],
                "",
                CONTAINER,
                "config t",
            ),
            (&[], "", &format!("{CONTAINER} AWS_ROLE_ARN=r"), "container"),
            (
                &["ec2_metadata_service_endpoint = http://127.0.0.1:9"],
                "",
                "",
                "http://127.0.0.1:9/",
            ),
            (&[], "", "AWS_EC2_METADATA_DISABLED=true", "anonymous"),
            (&["endpoint_url = http://127.0.0.1:9"], "", "", "anonymous"),
            (
                &[],
                IN_FILE,
                &format!("{KEYS} AWS_SKIP_SIGNATURE=true"),
                "anonymous",
            ),
        ];
        for (config, credentials, variables, expected) in cases {
            assert_eq!(
                chosen(config, credentials, variables),
                expected,
                "{config:?} {variables}"
            );
        }
    }

    #[test]
    fn an_identity_that_cannot_be_had_never_gives_way_to_the_next() {
        let cases: [(&[&str], &str, &str, &str); _] = [
            (&["role_arn = r"], IN_FILE, POD, "by role_arn"),
            (&["sso_account_id = 1"], IN_FILE, "", "by sso_account_id"),
            (&["sso_session = s"], "", CONTAINER, "by sso_session"),
            (&["login_session = l"], "", CONTAINER, "by login_session"),
            (
                &[IN_CONFIG, "credential_process = p"],
                "",
                "",
                "by credential_process",
            ),
            (
                &[],
                IN_FILE,
                "AWS_ACCESS_KEY_ID=a",
                "AWS_SECRET_ACCESS_KEY is missing",
            ),
            (
                &[],
                IN_FILE,
                "AWS_SECRET_ACCESS_KEY=s",
                "AWS_ACCESS_KEY_ID is missing",
            ),
            (
                &[IN_CONFIG],
                "aws_access_key_id = a",
                "",
                "aws_secret_access_key is missing",
            ),
            (
                &[],
                "aws_access_key_id =\naws_secret_access_key =",
                CONTAINER,
                "aws_access_key_id is missing",
            ),
            (&[IN_CONFIG, "  region = r"], "", "", "has a line end"),
            (&[], IN_FILE, "AWS_WEB_IDENTITY_TOKEN_FILE=t", "but no role"),
            (
                &[],
                "",
                &format!("{CONTAINER} AWS_CREDENTIAL_FILE=f"),
                "AWS_CREDENTIAL_FILE",
            ),
            (
                &[],
                "",
                "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://other.test/",
                "must use https",
            ),
        ];
        for (config, credentials, variables, expected) in cases {
            let said = chosen(config, credentials, variables);
            assert!(said.contains(expected), "{said}");
        }
    }
}
