//! Excel workbooks.

use crate::output::start;
use crate::reading::{Input, input};
use calamine::{Data, Reader, Xlsx};
use mrql_formats::Caveat;
use mrql_output::OutputOptions;
use mrql_values::{Type, Value, text};
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook, Worksheet};
use std::fs::File;
use std::io::{Cursor, Write};

fn sales() -> Input {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_name("Sales").unwrap();
    sheet.write(0, 1, "Sales in March").unwrap();
    sheet
        .write_row(2, 1, ["city", "zip", "amount", "day", "at", "paid"])
        .unwrap();
    sheet
        .write_row(3, 1, ["Oslo, \"old\"\ntown", "007"])
        .unwrap()
        .write(3, 3, 2.5)
        .unwrap();
    for (column, text, format) in [
        (4, "2026-03-02", "dd/mm/yyyy"),
        (5, "2026-03-02T10:30:15", "dd/mm/yyyy hh:mm"),
    ] {
        let time = ExcelDateTime::parse_from_str(text).unwrap();
        sheet
            .write_with_format(3, column, &time, &Format::new().set_num_format(format))
            .unwrap();
    }
    sheet
        .write(3, 6, true)
        .unwrap()
        .write(5, 1, "Lyon")
        .unwrap()
        .write(5, 3, 3)
        .unwrap();
    workbook
        .add_worksheet()
        .set_name("Notes")
        .unwrap()
        .write(0, 0, "n")
        .unwrap()
        .write(1, 0, 1)
        .unwrap();
    input("a.xlsx", workbook.save_to_buffer().unwrap())
}

#[test]
fn the_first_sheet_is_read_from_its_header_on() {
    let read = sales().read();
    assert_eq!(
        read.columns(),
        "city text, zip text, amount decimal, day date, at time, paid bool"
    );
    let first = r#"["Oslo, \"old\"\ntown","007",2.5,"2026-03-02","2026-03-02T10:30:15Z",true]"#;
    assert_eq!(read.rows, [first, r#"["Lyon",null,3.0,null,null,null]"#]);
    assert!(read.summary.warnings[0].contains("a.xlsx:1 is left out"));
}

#[test]
fn the_other_sheets_are_named_if_the_first_looks_like_a_cover() {
    let mut workbook = Workbook::new();
    workbook
        .add_worksheet()
        .set_name("About")
        .unwrap()
        .write_column(0, 0, ["An export", "of March"])
        .unwrap();
    workbook
        .add_worksheet()
        .set_name("Sales")
        .unwrap()
        .write_row(0, 0, ["city", "amount"])
        .unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    let [first, named] = [(); 2].map(|()| input("a.xlsx", &bytes));
    assert!(
        first.read().summary.warnings[0]
            .contains("`About`, is read; `sheet:` names another: `Sales`")
    );
    assert_eq!(
        named.with("sheet", "About").read().summary.warnings,
        [""; 0]
    );
    input("a.xlsx", "").fails_with(&["is empty"]);
}

#[test]
fn a_sheet_is_chosen_by_name() {
    assert_eq!(sales().with("sheet", "notes").rows(), ["[1]"]);
    sales()
        .with("sheet", "Note")
        .fails_with(&["`Note`", "did you mean `Notes`?"]);
}

#[test]
fn a_workbook_is_recognised_without_its_extension_and_a_damaged_one_is_an_error() {
    let sales = sales();
    let bytes = std::fs::read(sales.path("a.xlsx")).unwrap();
    assert_eq!(input("download", &bytes).rows().len(), 2);
    input("a.xlsx", &bytes[..bytes.len() / 2]).fails_with(&["a.xlsx", "damaged"]);
}

#[test]
fn written_values_read_back_and_text_stays_text() {
    let columns = [
        ("formula", Type::Text, Value::text("=1+1")),
        ("digits", Type::Text, Value::text("007")),
        ("long", Type::Int, Value::int(i64::MAX)),
        ("n", Type::Float, Value::float(0.1)),
        ("day", Type::Date, Value::date(20_514)),
        ("old", Type::Date, Value::date(-30_000)),
        ("at", Type::Time, Value::time(1_772_447_415_250_000)),
        ("paid", Type::Bool, Value::bool(true)),
    ];
    let (row, file) = (
        columns.clone().map(|(.., value)| value),
        input("a.xlsx", ""),
    );
    start(
        &file.path("a.xlsx"),
        &columns.map(|(name, ty, _)| (name, ty)),
        &[&row],
        &OutputOptions::default(),
    )
    .finish()
    .unwrap();
    // Only a text cell holds all digits of the int.
    let mut read = row;
    read[2] = Value::text("9223372036854775807");
    assert_eq!(file.rows(), [text::to_string(Value::list(&read))]);
    let mut workbook: Xlsx<_> = calamine::open_workbook(file.path("a.xlsx")).unwrap();
    let cells = workbook.worksheet_range("Sheet1").unwrap();
    assert_eq!(
        cells[1][..2],
        ["=1+1", "007"].map(|text| Data::String(text.to_owned()))
    );
}

#[test]
fn text_cells_stay_text_and_have_the_meaning_that_they_spell() {
    let text = "the\nversion,count,mixed,padded,gaps";
    let book = workbook(&[("a", "")], |sheet| {
        sheet.write_row(0, 0, text.split(',')).unwrap();
        sheet.write_row(1, 2, [1.0, 1.5, 7.0]).unwrap();
        sheet.write_row(1, 0, ["3.100", "12"]).unwrap();
        sheet
            .write_row(2, 0, ["3.120", "9", "2", "2.50", "NA"])
            .unwrap();
    });
    assert_eq!(
        book.rows(),
        [
            r#"["3.100","12",1,"1.5",7]"#,
            r#"["3.120","9",2,"2.50",null]"#
        ]
    );
    let source = book.open();
    for (place, text, number) in [(0, "3.100", "3.1"), (1, "12", "12"), (3, "2.50", "2.5")] {
        let Some(Caveat::Meaning(meaning)) = &source.schema().columns[place].caveat else {
            panic!("{text} has no meaning");
        };
        assert_eq!(
            text::to_string(meaning.read(text, &mrql_values::Arena::new()).unwrap()),
            number
        );
    }
}

/// A workbook of sheets that each have a name, and rows of cells between commas.
fn workbook(sheets: &[(&str, &str)], finish: impl Fn(&mut Worksheet)) -> Input {
    let mut workbook = Workbook::new();
    for (name, text) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (row, line) in (0..).zip(text.lines()) {
            for (column, cell) in (0..).zip(line.split(',')) {
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write(row, column, number),
                    Err(_) => sheet.write(row, column, cell),
                }
                .unwrap();
            }
        }
        finish(sheet);
    }
    input("a.xlsx", workbook.save_to_buffer().unwrap())
}

#[test]
fn sheets_with_the_same_columns_are_read_together_or_by_name() {
    let sheets = [
        ("Jan", "k,n\na,1\nb,2\nTotal,3"),
        ("Feb", "February\n\nN,K\n4,c"),
        ("About", "Made by\nana"),
    ];
    let months = || workbook(&sheets, |_| {});
    months().fails_with(&["a.xlsx", "`Feb`", "sheet: \"*\""]);
    assert_eq!(months().with("sheet", "Feb").rows(), [r#"[4,"c"]"#]);
    let all = months().with("sheet", "*").read();
    assert_eq!(all.rows, [r#"["a",1]"#, r#"["b",2]"#, r#"["c",4]"#]);
    let notes = all.summary.warnings.join("\n");
    for place in ["a.xlsx[Jan]:4 is", "a.xlsx[Feb]:1 is", "a.xlsx[About] is"] {
        assert!(notes.contains(place), "{notes}");
    }
    workbook(&[("Empty", ""), ("Jan", "k,n")], |_| {}).fails_with(&["is empty", "`Jan`"]);
}

#[test]
fn merged_cells_all_have_the_value_but_for_a_title() {
    let table = workbook(&[("S", "\nk,m,n\n,a,1\n,b,2\n,,3")], |sheet| {
        let format = Format::new();
        sheet.merge_range(0, 0, 0, 2, "Sales", &format).unwrap();
        sheet.merge_range(2, 0, 3, 0, "North", &format).unwrap();
        sheet.merge_range(4, 0, 4, 1, "Other", &format).unwrap();
    });
    assert_eq!(
        table.rows(),
        [
            r#"["North","a",1]"#,
            r#"["North","b",2]"#,
            r#"["Other","Other",3]"#
        ]
    );
}

#[test]
fn a_formula_with_no_saved_result_is_an_error_if_its_column_is_read() {
    let computed = workbook(&[("S", "k,n\na,1\nb")], |sheet| {
        let formula = Formula::new("=B2*2").set_result("2");
        sheet.write(2, 1, formula).unwrap();
    });
    assert_eq!(computed.rows()[1], r#"["b",2]"#);
    let mut parts = zip::ZipArchive::new(File::open(computed.path("a.xlsx")).unwrap()).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..parts.len() {
        let name = parts.name_for_index(index).unwrap().unwrap().to_string();
        let xml = std::io::read_to_string(parts.by_index(index).unwrap()).unwrap();
        copy.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        copy.write_all(xml.replace("</f><v>2</v>", "</f><v/>").as_bytes())
            .unwrap();
    }
    let bytes = copy.finish().unwrap().into_inner();
    let table = || input("a.xlsx", &bytes);
    table().fails_with(&["a.xlsx", "B3", "`n`", "no saved result"]);
    assert_eq!(table().select("k").rows().len(), 2);
}

#[test]
fn a_stray_cell_in_the_last_column_adds_one_column() {
    let table = workbook(&[("S", "k,,n\na,,1\nb,,2")], |sheet| {
        sheet.write(2, 16_383, "x").unwrap();
    });
    assert_eq!(table.read().columns(), "k text, c2 null, n int, c4 text");
}
