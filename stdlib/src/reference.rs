//! The manual's page on functions, made from the table.

use crate::{Category, Function, functions};

const OPENING: &str = "\
# Functions

<!-- Generated from the table in stdlib/src/table. To update: UPDATE_DOCS=1 cargo test -p mrql-stdlib -->

A function gives null if an argument is null, unless its description says otherwise. An int is accepted
for a float, and a date for a time. Arguments in square brackets are optional. `mrql functions WORD`
searches this list.
";

const COUNTRIES: &str = "
## Countries

`country` has two sources, and they disagree for some addresses.

| | Embedded table | `--geoip FILE.mmdb` or `MRQL_GEOIP` |
|---|---|---|
| Data | The regional Internet registries' delegation statistics, from the `iptocc` crate | Any database in the MaxMind DB format |
| Says | Where the holder of the address block is registered | What the database's maker believes, usually where the address is used |
| Weak for | Cloud providers and networks that span countries: a whole block has one country | Whatever the database leaves out |
| Age | Fixed when mrql is built | That of the file |

From a database, mrql reads the record's `country.iso_code`, else `country_code`, else a text `country`.
With either source, an IPv4-mapped address (`::ffff:192.0.2.1`) counts as IPv4.

`city`, `asn` and `network` need a database. `--geoip` may be repeated, and the last database that has the field for an
address answers, for `country` too.

| Function | Reads the first of |
|---|---|
| `city` | `city.names.en`, a text `city` |
| `asn` | `autonomous_system_number`, the same under `traits`, `asn` |
| `network` | `autonomous_system_organization`, the same under `traits`, `as_name` |

A database is mapped into memory. While a job runs, replace it by renaming a new file over it, never by
writing into it.
";

/// The Markdown of `docs/functions.md`.
pub fn reference() -> String {
    let mut page = OPENING.to_owned();
    for section in functions().chunk_by(|one, next| one.kind() == next.kind()) {
        let kind = section[0].kind();
        page += &format!("\n## {kind}\n\n{}| Function | Gives | Example |\n|---|---|---|\n", introduction(kind));
        page.extend(section.iter().map(row));
    }
    page + COUNTRIES
}

fn introduction(kind: Category) -> &'static str {
    match kind {
        Category::Convert => "Local means in the zone of `--timezone`, which is UTC by default.\n\n",
        Category::Regex => "Patterns have the syntax of Rust's `regex` crate. Write them as raw text: `r\"\\d+\"`.\n\n",
        Category::Time => "These read the clock of `--timezone`, which is UTC by default.\n\n",
        Category::Aggregate => {
            "Aggregates skip nulls. Over no values, counts are 0 and the rest are null. Each example starts from one\n\
             row, and shows its last column.\n\n"
        }
        Category::Window => "These are for the `window` stage, and follow each group's order.\n\n",
        _ => "",
    }
}

fn row(function: &Function) -> String {
    let examples = function.examples().iter().map(|example| format!("`{}` → `{}`", example.query, example.result));
    let cells =
        [format!("`{}`", function.signature()), function.doc().to_owned(), examples.collect::<Vec<_>>().join("<br>")];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}
