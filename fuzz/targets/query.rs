//! The parser of queries, and the checker with one small schema for every source.

#![no_main]

use mrql_compiler::check::{Need, check};
use mrql_compiler::{Library, Schemas, Script, SourceSchema, syntax};
use mrql_formats::{Column, Schema};
use mrql_values::Type;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let tree = match syntax::parse(text) {
        Ok(tree) => tree,
        Err(mistake) => {
            return assert!(
                mistake
                    .labels
                    .iter()
                    .all(|(span, _)| text.get(span.start..span.end).is_some())
            );
        }
    };
    let columns = [("n", Type::Int), ("s", Type::Text), ("time", Type::Time)];
    let columns = columns.map(|(name, ty)| Column {
        name: name.to_owned(),
        ty,
        hidden: false,
        computed: None,
        caveat: None,
    });
    let mut schemas = Schemas::default();
    while let Err(Need::Source(source)) = check(&tree, &Script::new(text), &Library::default(), &schemas) {
        schemas.sources.push(SourceSchema {
            place: source.span.start,
            schema: Schema {
                columns: columns.to_vec(),
                open: false,
            },
            ..SourceSchema::default()
        });
    }
});
