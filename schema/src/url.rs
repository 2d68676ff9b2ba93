//! URLs, and their parts that may be secret: the user and password before the host, and the query string.

use std::ops::Range;
use std::path::Path;

/// In an `s3://` URL, `?` is a wildcard unless so long a word and `=` follow it.
const SHORTEST_OPTION: usize = 6;

/// `path` as text, if it starts with a scheme, as `hdfs:///logs` does.
pub fn as_url(path: &Path) -> Option<&str> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    path.to_str().filter(|url| {
        url.split_once("://")
            .is_some_and(|(scheme, _)| is_scheme(scheme))
    })
}

/// Whether `url` is one of the web.
pub fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// `path` without its secrets, if it is a URL.
pub fn without_secrets(path: &str) -> String {
    let Some((user, query)) = as_url(path.as_ref()).and_then(secret_parts) else {
        return path.to_owned();
    };
    [&path[..user.start], &path[user.end..query.start]].concat()
}

/// `text`, such as that of a query, with stars for the secrets of each URL in it. All offsets stay the same.
pub fn mask_secrets(text: &str) -> String {
    let mut masked = text.to_owned();
    for (scheme_end, _) in text.match_indices("://") {
        let start = text[..scheme_end]
            .trim_end_matches(|c: char| c.is_ascii_alphanumeric())
            .len();
        let quote = if text[..start].ends_with('\'') {
            '\''
        } else {
            '"'
        };
        let url = text[start..]
            .split(|c: char| c.is_whitespace() || c == quote)
            .next()
            .unwrap_or_default();
        let Some((user, query)) = secret_parts(url) else {
            continue;
        };
        // The `@` and the `?` stay.
        for secret in [
            user.start..user.end.saturating_sub(1),
            query.start + 1..query.end,
        ] {
            if !secret.is_empty() {
                masked.replace_range(
                    start + secret.start..start + secret.end,
                    &"*".repeat(secret.len()),
                );
            }
        }
    }
    masked
}

/// Where `url` has `user:password@`, and where `?query`. Either may be empty.
fn secret_parts(url: &str) -> Option<(Range<usize>, Range<usize>)> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    // A password that was pasted in may have a slash. Then what follows the colon is no port.
    let is_cut_short = !authority.contains(['@', '['])
        && authority
            .split_once(':')
            .is_some_and(|(_, port)| scheme == "s3" || port.parse::<u16>().is_err());
    let user_end = if is_cut_short {
        rest.find('@')
    } else {
        authority.rfind('@')
    };
    let start = url.len() - rest.len();
    let host = start + user_end.map_or(0, |at| at + 1);
    let is_query = |at: &usize| {
        let name = url[at + 1..].split_once('=').map_or("", |(name, _)| name);
        let is_option = name.len() >= SHORTEST_OPTION
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c));
        is_web(&url.to_ascii_lowercase()) || (is_option && url[*at..].starts_with('?'))
    };
    let query = url[host..]
        .match_indices(['?', '#'])
        .map(|(at, _)| host + at)
        .find(is_query);
    Some((start..host, query.unwrap_or(url.len())..url.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_user_and_its_query() {
        for (url, expected) in [
            (
                "https://me:p@ss@a.example:8/x@y.csv?sig=1#z",
                "https://a.example:8/x@y.csv",
            ),
            ("https://me:p/w@a.example/x", "https://a.example/x"),
            ("https://a.example?token", "https://a.example"),
            ("s3://KEY:12/cd@logs/x", "s3://logs/x"),
            ("s3://logs/x?s3_secret_access_key=1", "s3://logs/x"),
            ("s3://logs/a@b/d?y=1/#?.log", "s3://logs/a@b/d?y=1/#?.log"),
            ("logs/a?token=1", "logs/a?token=1"),
        ] {
            assert_eq!(without_secrets(url), expected);
        }
    }

    #[test]
    fn a_text_keeps_its_offsets() {
        let masked =
            mask_secrets(r#"from "https://é:b@a.example/x?s=é&u=http://c:d@e" where :// s3://a/b"#);
        assert_eq!(
            masked,
            r#"from "https://****@a.example/x?*******************" where :// s3://a/b"#
        );
        assert_eq!(mask_secrets("'http://a/?b'+c"), "'http://a/?*'+c");
    }
}
