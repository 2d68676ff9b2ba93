//! The syntax of AWS's files, which is that of Python's `configparser` with one level of nested settings.

use std::collections::HashMap;

/// Every section inherits the settings of this one.
const INHERITED: &str = "DEFAULT";

/// Values by name. A value that goes on in indented lines has those lines in it.
pub(super) type Section = HashMap<String, String>;

/// The sections of `text` with their titles, in order. An error never quotes a line, which may hold a secret.
pub(super) fn parse(text: &str) -> Result<Vec<(String, Section)>, String> {
    let mut sections: Vec<(String, Section)> = Vec::new();
    // The name of the latest setting, and how far it is indented.
    let mut latest: Option<(String, usize)> = None;
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let indent = line.len() - line.trim_start().len();
        let line = line.trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some((name, _)) = latest.as_ref().filter(|(_, outer)| indent > *outer)
            && let Some(value) = sections
                .last_mut()
                .and_then(|(_, section)| section.get_mut(name))
        {
            value.push('\n');
            value.push_str(line);
        } else if let Some((title, _)) = line
            .strip_prefix('[')
            .and_then(|rest| rest.rsplit_once(']'))
        {
            if sections.iter().any(|(earlier, _)| earlier == title) {
                return Err(format!("line {number} repeats the section [{title}]"));
            }
            sections.push((title.to_owned(), Section::new()));
            latest = None;
        } else {
            let (name, value) = line
                .split_once(['=', ':'])
                .ok_or(format!("line {number} is not `name = value`"))?;
            let (_, section) = sections
                .last_mut()
                .ok_or(format!("line {number} is above the first [section]"))?;
            let name = name.trim().to_lowercase();
            if section
                .insert(name.clone(), value.trim().to_owned())
                .is_some()
            {
                return Err(format!("line {number} repeats a setting of its section"));
            }
            latest = Some((name, indent));
        }
    }
    if let Some(at) = sections.iter().position(|(title, _)| title == INHERITED) {
        let (_, inherited) = sections.remove(at);
        for (_, section) in &mut sections {
            *section = inherited
                .clone()
                .into_iter()
                .chain(section.drain())
                .collect();
        }
    }
    Ok(sections)
}

/// The setting `name` among those that are indented under `outer =`.
pub(super) fn nested<'s>(section: &'s Section, outer: &str, name: &str) -> Option<&'s str> {
    let settings = section
        .get(outer)?
        .strip_prefix('\n')?
        .lines()
        .filter_map(|line| line.split_once('='));
    settings
        .rev()
        .find(|(other, _)| other.trim() == name)
        .map(|(_, value)| value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indented_lines_belong_to_the_setting_above() {
        let text = "[DEFAULT]\nx = 1\n[a] ; note\n  Region: r\n  s3 =\n    # no\n    url = http://b\n\n  x=2\n[b]\n";
        let sections = parse(text).unwrap();
        let [(_, a), (_, b)] = &sections[..] else {
            panic!("{sections:?}")
        };
        assert_eq!([&a["region"], &a["x"], &b["x"]], ["r", "2", "1"]);
        assert_eq!(nested(a, "s3", "url"), Some("http://b"));
        assert_eq!(a.get("url"), None);
    }

    #[test]
    fn a_fault_is_named_by_its_line() {
        for (text, expected) in [
            ("a = 1", "line 1 is above the first [section]"),
            ("[a]\nsecret", "line 2 is not `name = value`"),
            ("[a]\n[b]\n[a]", "line 3 repeats the section [a]"),
            (
                "[a]\nk = 1\nK = 2",
                "line 3 repeats a setting of its section",
            ),
        ] {
            assert_eq!(parse(text).unwrap_err(), expected);
        }
    }
}
