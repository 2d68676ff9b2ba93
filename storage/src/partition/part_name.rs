//! The names of the files that mrql writes into a folder: `part-0.csv`, `part-00000.csv` or `part-00000-3f2a….csv`.

const PREFIX: &str = "part-";

/// Such a name, but for its extension.
pub struct PartName {
    pub number: u64,
    stem: String,
}

impl PartName {
    pub fn numbered(number: u64) -> Self {
        Self {
            number,
            stem: format!("{PREFIX}{number}"),
        }
    }

    /// A name that sorts by its number as text too. With the id of its `writer`, no other file ever has it.
    pub fn padded(number: u64, writer: Option<&str>) -> Self {
        let suffix = writer.map(|id| format!("-{id}")).unwrap_or_default();
        Self {
            number,
            stem: format!("{PREFIX}{number:05}{suffix}"),
        }
    }

    /// The name of the file at `path`, if it is of this kind. The names that Spark gives have more parts.
    pub fn of_path(path: &str) -> Option<Self> {
        let stem = path.rsplit('/').next()?.split('.').next()?;
        let parts = stem.strip_prefix(PREFIX)?;
        let (number, writer) = parts.split_once('-').unwrap_or((parts, ""));
        let number: u32 = number.parse().ok()?;
        writer
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit())
            .then(|| Self {
                number: number.into(),
                stem: stem.to_owned(),
            })
    }

    pub fn with(self, extension: &str) -> String {
        self.stem + extension
    }
}
