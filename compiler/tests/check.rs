//! The checker on schemas alone, with no file.

use mrql_compiler::check::{Checked, Need, check};
use mrql_compiler::{Library, Schemas, Script, SourceSchema, syntax};
use mrql_schema::{Caveat, Column, Schema};
use mrql_values::text::meaning::Meaning;
use mrql_values::text::spelling::{Reading, Spelling};
use mrql_values::{Constant, Type};

fn column(name: &str, ty: Type) -> Column {
    Column {
        name: name.to_owned(),
        ty,
        hidden: false,
        computed: None,
        caveat: None,
    }
}

/// The source of a query that names none.
fn input(columns: Vec<Column>, open: bool) -> Schemas {
    let source = SourceSchema {
        schema: Schema { columns, open },
        ..SourceSchema::default()
    };
    Schemas {
        sources: vec![source],
        ..Schemas::default()
    }
}

fn checked(query: &str, schemas: &Schemas) -> Result<Checked, Need> {
    let tree = syntax::parse(query).unwrap();
    check(&tree, &Script::new(query), &Library::default(), schemas)
}

fn result_types(checked: &Checked) -> Vec<Type> {
    let columns = &checked.program.results[0].columns;
    columns.iter().map(|(_, it)| it.ty.clone()).collect()
}

#[test]
fn it_asks_for_each_source_with_its_constants_evaluated() {
    let query = r#"param day = "03" source b = csv("b.csv") from csv(concat($day, ".csv"), skip: 1 + 1) join b on id"#;
    let mut schemas = Schemas::default();
    let mut asked = Vec::new();
    while let Err(need) = checked(query, &schemas) {
        let Need::Source(source) = need else {
            panic!("{need:?}");
        };
        schemas.sources.push(SourceSchema {
            place: source.span.start,
            ..input(vec![column("id", Type::Int)], false)
                .sources
                .remove(0)
        });
        asked.push(source);
    }
    let [left, right] = &asked[..] else {
        panic!("{asked:?}");
    };
    assert_eq!(left.paths, [std::path::Path::new("03.csv")]);
    assert_eq!(left.options[0].1, Constant::Int(2));
    assert_eq!((left.is_joined, right.is_joined), (false, true));
}

#[test]
fn a_key_that_later_rows_may_have_is_assumed_and_then_watched() {
    let mut schemas = input(vec![column("id", Type::Int)], true);
    let Err(Need::Keys(keys)) = checked("select id, user", &schemas) else {
        panic!("it has not asked for the key");
    };
    schemas.assumptions.extend(keys);
    let checked = checked("select id, user", &schemas).unwrap();
    assert_eq!(result_types(&checked), [Type::Int, Type::Null]);
    assert_eq!(checked.slips.missing_keys()[0].name, "user");
}

#[test]
fn only_a_mistake_that_a_wider_type_could_mend_asks_for_one() {
    let schemas = input(vec![column("zip", Type::Int)], false);
    let need = |query| checked(query, &schemas).err().unwrap();
    assert!(matches!(need("select upper(zip)"), Need::WiderTypes(_)));
    assert!(matches!(need("select uper(zip)"), Need::Correction(_)));
    assert!(matches!(need("select city"), Need::Column { name, .. } if name == "city"));
}

#[test]
fn text_is_converted_only_where_it_is_computed_with() {
    let meaning = Meaning {
        reading: Reading::Time(None),
        spelling: Spelling::default(),
        exception: None,
    };
    let spelled = Column {
        caveat: Some(Caveat::Meaning(meaning.into())),
        ..column("ts", Type::Text)
    };
    let schemas = input(vec![spelled], false);
    let checked = checked("select ts, upper(ts), ts + 1h, hour(ts)", &schemas).unwrap();
    let expected = [Type::Text, Type::Text, Type::Time, Type::Int];
    assert_eq!(result_types(&checked), expected);
}
