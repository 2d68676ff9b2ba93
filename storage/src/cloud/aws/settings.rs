//! The environment's variables, and the chosen profile of AWS's files.

use super::ini::{self, Section};
use regex::{Captures, Regex};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};

pub(super) struct Settings {
    variables: HashMap<String, String>,
    pub profile_name: String,
    /// The profile's section of the `config` file.
    pub config: Section,
    /// Its section of the `credentials` file, whose settings come first.
    pub credentials: Section,
    /// The `[services NAME]` sections.
    services: HashMap<String, Section>,
}

impl Settings {
    pub fn load(variables: impl IntoIterator<Item = (OsString, OsString)>) -> io::Result<Self> {
        let text = |text: OsString| text.to_string_lossy().into_owned();
        let mut settings = Self {
            variables: variables
                .into_iter()
                .map(|(name, value)| (text(name), text(value)))
                .collect(),
            profile_name: "default".to_owned(),
            config: Section::new(),
            credentials: Section::new(),
            services: HashMap::new(),
        };
        let choice = settings.choose_profile()?;
        let mut is_found = false;
        for (title, section) in
            settings.read(settings.raw("AWS_CONFIG_FILE").unwrap_or("~/.aws/config"))?
        {
            let words = if title == "default" {
                vec!["profile".to_owned(), title]
            } else {
                words_of(&title)
            };
            match &words[..] {
                [kind, name] if kind == "profile" && *name == settings.profile_name => {
                    settings.config = section;
                    is_found = true;
                }
                [kind, name] if kind == "services" => {
                    _ = settings.services.insert(name.clone(), section)
                }
                _ => {}
            }
        }
        let path = settings
            .raw("AWS_SHARED_CREDENTIALS_FILE")
            .unwrap_or("~/.aws/credentials");
        for (title, section) in settings.read(path)? {
            if title == settings.profile_name {
                settings.credentials = section;
                is_found = true;
            }
        }
        if let Some(variable) = choice
            && !is_found
        {
            let name = settings.profile_name;
            return Err(io::Error::other(format!(
                "{variable} names `{name}`, but AWS's files have no such profile"
            )));
        }
        Ok(settings)
    }

    /// Takes the profile's name from a variable, and says from which.
    fn choose_profile(&mut self) -> io::Result<Option<&'static str>> {
        let (variable, name) = match (self.raw("AWS_PROFILE"), self.raw("AWS_DEFAULT_PROFILE")) {
            // Version 2 of `aws` takes the first, and version 1 and boto3 take the second.
            (Some(first), Some(second)) if first != second => {
                return Err(io::Error::other(format!(
                    "AWS_PROFILE names `{first}` and AWS_DEFAULT_PROFILE names `{second}`, and AWS's tools differ in \
                     which they take; unset one"
                )));
            }
            (Some(name), _) => ("AWS_PROFILE", name),
            (None, Some(name)) => ("AWS_DEFAULT_PROFILE", name),
            (None, None) => return Ok(None),
        };
        self.profile_name = name.to_owned();
        Ok(Some(variable))
    }

    /// A variable, even if it is empty.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// A variable that is not empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.raw(name)
            .map(str::trim)
            .filter(|value| !value.is_empty())
    }

    /// A setting of the profile, even if it is empty.
    pub fn of_profile(&self, name: &str) -> Option<&str> {
        self.section_with(name).get(name).map(String::as_str)
    }

    /// A setting under the profile's `s3 =`.
    pub fn of_s3(&self, name: &str) -> Option<&str> {
        ini::nested(self.section_with("s3"), "s3", name)
    }

    fn section_with(&self, name: &str) -> &Section {
        if self.credentials.contains_key(name) {
            &self.credentials
        } else {
            &self.config
        }
    }

    /// A variable, or else the profile's setting. An empty variable switches the setting off.
    pub fn get(&self, variable: &str, setting: &str) -> Option<&str> {
        self.raw(variable)
            .or(self.of_profile(setting))
            .map(str::trim)
            .filter(|value| !value.is_empty())
    }

    /// A setting for one service, from the `services` section that the profile names.
    pub fn of_service(&self, service: &str, name: &str) -> io::Result<Option<&str>> {
        let Some(title) = self.of_profile("services") else {
            return Ok(None);
        };
        match self
            .services
            .get(title)
            .filter(|section| !section.is_empty())
        {
            Some(section) => Ok(ini::nested(section, service, name)),
            None => Err(io::Error::other(format!(
                "the profile `{}` names [services {title}], but AWS's config file has no such section",
                self.profile_name
            ))),
        }
    }

    /// The sections of a file. A missing one has none.
    pub fn read(&self, path: &str) -> io::Result<Vec<(String, Section)>> {
        let path = self.expand(path)?;
        match std::fs::read(&path) {
            Ok(bytes) => ini::parse(&String::from_utf8_lossy(&bytes))
                .map_err(|fault| io::Error::other(format!("in {path}, {fault}"))),
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Vec::new())
            }
            Err(cause) => Err(io::Error::other(format!("{path}: {cause}"))),
        }
    }

    /// `path` with the values of `$NAME`, `${NAME}` and a leading `~`.
    fn expand(&self, path: &str) -> io::Result<String> {
        let reference =
            Regex::new(r"\$([0-9A-Za-z_]+)|\$\{([0-9A-Za-z_]+)\}").expect("the pattern is valid");
        let path = reference.replace_all(path, |found: &Captures<'_>| {
            let (whole, [name]) = found.extract();
            self.raw(name).unwrap_or(whole).to_owned()
        });
        match path.strip_prefix('~') {
            None => Ok(path.into_owned()),
            Some(rest) if rest.starts_with('/') => {
                let home = self
                    .raw("HOME")
                    .map(Into::into)
                    .or_else(std::env::home_dir)
                    .unwrap_or_default();
                Ok(format!("{}{rest}", home.display()))
            }
            Some(_) => Err(io::Error::other(format!(
                "{path} starts with another user's `~`; write the path in full"
            ))),
        }
    }
}

/// A title's words. A name with a space in it is in quotes.
fn words_of(title: &str) -> Vec<String> {
    shlex::split(title).unwrap_or_default()
}

pub(super) fn is_true(value: Option<&str>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

#[cfg(test)]
impl Settings {
    /// The settings of a user with these two files, and with `variables` as `NAME=value NAME=value`.
    pub fn of_user(config: &str, credentials: &str, variables: &str) -> io::Result<Self> {
        let home = tempfile::tempdir()?;
        std::fs::create_dir(home.path().join(".aws"))?;
        std::fs::write(home.path().join(".aws/config"), config)?;
        std::fs::write(home.path().join(".aws/credentials"), credentials)?;
        let variables = variables
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        let usual = [
            ("HOME".into(), home.path().into()),
            ("BOTO_CONFIG".into(), "".into()),
        ];
        Self::load(
            usual
                .into_iter()
                .chain(variables.map(|(name, value)| (name.into(), value.into()))),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "[default]\nregion = d\n[profile a]\nregion = a\n[profile \"b\"]\nregion = b\n[c]\nregion = c";

    fn region(variables: &str) -> String {
        match Settings::of_user(CONFIG, "[b]\nregion = of-credentials", variables) {
            Ok(settings) => settings.of_profile("region").unwrap_or("none").to_owned(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn variables_choose_the_profile_and_its_files() {
        for (variables, expected) in [
            ("", "d"),
            ("AWS_PROFILE=a", "a"),
            ("AWS_DEFAULT_PROFILE=a", "a"),
            ("AWS_PROFILE=a AWS_DEFAULT_PROFILE=a", "a"),
            ("AWS_PROFILE=b", "of-credentials"),
            ("AWS_CONFIG_FILE=", "none"),
            ("AWS_CONFIG_FILE=~/.aws/config", "d"),
            ("AWS_CONFIG_FILE=$HOME/.aws/${NAME} NAME=config", "d"),
        ] {
            assert_eq!(region(variables), expected, "{variables}");
        }
    }

    #[test]
    fn a_profile_that_is_missing_or_in_doubt_is_refused() {
        assert!(region("AWS_PROFILE=c").starts_with("AWS_PROFILE names `c`, but"));
        assert!(region("AWS_PROFILE=").starts_with("AWS_PROFILE names ``, but"));
        assert!(region("AWS_DEFAULT_PROFILE=x").starts_with("AWS_DEFAULT_PROFILE names `x`, but"));
        assert!(region("AWS_PROFILE=a AWS_DEFAULT_PROFILE=b").ends_with("unset one"));
    }
}
