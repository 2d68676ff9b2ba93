//! The manual's page on functions, made from the table.

use crate::{Category, Function, functions};

const OPENING: &str = "\
# Functions

<!-- Generated from the table in stdlib/src/table. To update: UPDATE_DOCS=1 cargo test -p mrql-stdlib -->

Use these functions in any expression. For example, this query counts the requests of each browser:

```sh
mrql run -e 'count by browser(agent)' queries/data/access.log
```

`mrql functions WORD` searches this list, and shows examples of each function.

- A function gives null if any argument is null, unless its description says otherwise.
- You can pass an int where a float is expected, and a date where a time is expected.
- Arguments in square brackets are optional.
";

const COUNTRIES: &str = "
## Countries

`country(ip)` works without any setup, from a table that is embedded in mrql. To use a GeoIP database instead, give
`--geoip`. The two sources disagree for some addresses.

| | Embedded table | `--geoip FILE.mmdb` or `MRQL_GEOIP` |
|---|---|---|
| Data | The regional Internet registries' delegation statistics, from the `iptocc` crate | Any database in the MaxMind DB format |
| The country is | Where the holder of the address block is registered | Whatever the database's maker recorded, usually where the address is used |
| Weak for | Cloud providers and networks that span countries: a whole block has one country | Whatever the database leaves out |
| Age | Fixed when mrql is built | The age of the file |

With either source, an IPv4-mapped address (`::ffff:192.0.2.1`) counts as IPv4.

`city`, `latitude`, `longitude`, `asn` and `network` always need a database. You can repeat `--geoip` to give several
databases. These functions and `country` then use the last database that has the field for the address.

| Function | Database fields that it tries, in order |
|---|---|
| `country` | `country.iso_code`, `country_code`, `country` if that field is text |
| `city` | `city.names.en`, `city` if that field is text |
| `latitude` | `location.latitude`, `latitude` |
| `longitude` | `location.longitude`, `longitude` |
| `asn` | `autonomous_system_number`, the same field under `traits`, `asn` |
| `network` | `autonomous_system_organization`, the same field under `traits`, `as_name` |

mrql reads each database into memory when a run starts, outside the `--memory` budget. You can replace the file while a
job is running.
";

/// The Markdown of `docs/functions.md`.
pub fn reference() -> String {
    let mut page = OPENING.to_owned();
    for section in functions().chunk_by(|one, next| one.kind() == next.kind()) {
        let kind = section[0].kind();
        page += &format!(
            "\n## {kind}\n\n{}| Function | Gives |\n|---|---|\n",
            introduction(kind)
        );
        page.extend(section.iter().map(row));
    }
    page + COUNTRIES
}

fn introduction(kind: Category) -> &'static str {
    match kind {
        Category::Convert => {
            "A local date or time is in the time zone of `--timezone`, which is UTC by default.\n\n"
        }
        Category::Regex => {
            "Patterns have the syntax of Rust's `regex` crate. Write them as raw text: `r\"\\d+\"`.\n\n"
        }
        Category::List => {
            "`sorted`, `unique` and `squeeze` compare elements, so they take no list of json values. `length` and\n\
             `join_text`, under [Text](#text), take lists too.\n\n"
        }
        Category::Time => {
            "These functions work in the time zone of `--timezone`, which is UTC by default.\n\n"
        }
        Category::Aggregate => {
            "Aggregates skip nulls. If there are no values, counts are 0 and other aggregates are null.\n\n"
        }
        Category::Window => {
            "Use these functions in the `window` stage. They follow each group's order.\n\n"
        }
        _ => "",
    }
}

fn row(function: &Function) -> String {
    let cells = [
        format!("`{}`", function.signature()),
        function.doc().to_owned(),
    ];
    format!(
        "| {} |\n",
        cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
    )
}
