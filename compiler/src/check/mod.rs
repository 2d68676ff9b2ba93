//! Syntax tree to typed pipeline: names are resolved, types checked, and functions and `let` inlined.
//!
//! The checker is a pure function. What it lacks, it asks for with a [`Need`].

mod aggregate;
mod ascending;
mod assertion;
mod calendar;
mod call;
mod caption;
mod constants;
mod context;
mod contrast;
mod decimals;
mod definitions;
mod dotted;
mod expression;
mod far_times;
mod fill;
mod group;
mod guard;
mod identity;
mod input;
mod join;
mod json;
mod levels;
mod lowering;
mod matching;
mod meaning;
mod mixed_numbers;
mod names;
mod need;
mod neighbours;
mod operator;
mod origins;
mod output;
mod parse;
mod pattern;
mod pivot;
mod pruning;
mod reducer;
mod reshape;
mod rollup;
mod scope;
mod select;
mod slips;
mod stage;
mod template;
mod time_range;
mod union;
mod widening;
mod window;

pub use need::{Need, SourceRequest};
pub use pivot::Survey;
pub use pruning::Pruner;
pub use slips::{MissingKey, Slips};

use crate::expr::{Column, ColumnMaker, Columns, Expr};
use crate::logical::{Output, Program, Scan};
use crate::syntax::{self, Span, StatementKind};
use crate::{Diagnostic, Error, Library, Schemas, Script, is_page};
use definitions::Definitions;
use guard::OptionalNames;
use mrql_values::{Constant, Type};
use origins::Origin;
use scope::CheckedPipeline;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The most operators and expression nodes that a query may expand to.
pub const MAX_EXPANSION: usize = 50_000;
/// The most times that a query may read a source, counting each use of a `let`.
pub const MAX_SCANS: usize = 128;

/// A query that makes sense.
pub struct Checked {
    /// What it means.
    pub program: Program,
    /// What may be wrong with it.
    pub slips: Slips,
    /// Whether it compares text by its bytes, which would be wrong if the first rows had hidden its meaning.
    pub orders_text: bool,
    /// Whether it computes a decimal that may turn out to need floats.
    pub may_need_floats: bool,
    /// The first `pivot` whose columns are yet to be found, and the program that finds them.
    pub survey: Option<(Survey, Program)>,
}

struct Checker<'a> {
    script: &'a Script,
    library: &'a Library,
    schemas: &'a Schemas,
    definitions: &'a Definitions<'a>,
    /// What it has found to be lacking. The error that it is returning then only takes it back to [`check`].
    need: Option<Need>,
    maker: ColumnMaker,
    parameters: HashMap<String, crate::expr::Expr>,
    /// The functions and pipelines that are being inlined, outermost first.
    inlining: Vec<String>,
    /// While the text being checked is not the user's, the place in theirs to blame.
    foreign: Option<Span>,
    /// While the stages that another is lowered to are being checked, their text.
    built_in_text: Option<&'static str>,
    depth: usize,
    expansion: usize,
    scans: usize,
    /// How many joins have the current pipeline on their right.
    joins: usize,
    shuffles: usize,
    literals: BTreeSet<(usize, usize)>,
    /// By column, those columns of sources that its values come from and whose types may surprise.
    origins: BTreeMap<u32, Vec<Origin>>,
    /// By column of a scan, the paths in it whose meanings are used, with the types of those.
    converted: BTreeMap<Column, BTreeMap<Vec<String>, Type>>,
    /// The positions of the scans whose every column would be seen.
    whole_rows: Columns,
    /// The columns that its expressions name.
    named_columns: BTreeSet<String>,
    /// The keys such as `a.b` that its expressions name.
    dotted_names: BTreeSet<String>,
    /// The columns that `derive` and its kin have computed.
    derived_columns: Columns,
    /// For a sort key that is null where a text has no meaning, the conversion that fails there.
    strict_keys: BTreeMap<Column, Expr>,
    /// See [`Program::watched`].
    watched: Columns,
    /// The result of each `assert`, by its place in the query.
    assertions: BTreeMap<usize, Output>,
    /// See [`Checked::survey`].
    survey: Option<(Survey, Output)>,
    /// The columns that a `pivot` has named after values in the data.
    found_columns: Columns,
    /// The columns of sources that are times.
    read_times: Columns,
    optional: OptionalNames,
    /// See [`Checked::orders_text`].
    orders_text: bool,
    /// See [`Checked::may_need_floats`].
    may_need_floats: bool,
    /// Whether the expression being checked is inside `try`.
    is_trying: bool,
    /// The keys inside objects, and the levels of logs, that the query names and that no row has shown so far.
    missing_fields: Vec<MissingKey>,
    warnings: Vec<Diagnostic>,
}

/// Checks `tree` against what is known of its sources.
pub fn check(
    tree: &syntax::Program,
    script: &Script,
    library: &Library,
    schemas: &Schemas,
) -> Result<Checked, Need> {
    let definitions = Definitions::collect(tree, script).map_err(Need::Correction)?;
    let mut checker = Checker::new(script, library, schemas, &definitions);
    let program = match (checker.program(tree), checker.need.take()) {
        (Ok(program), _) => program,
        (Err(_), Some(need)) => return Err(need),
        (Err(Error::Mistyped(mistake)), None) => return Err(Need::WiderTypes(mistake)),
        (Err(error), None) => return Err(Need::Correction(error)),
    };
    let alone = |result| Program {
        results: vec![result],
        maker: program.maker.clone(),
        watched: program.watched.clone(),
    };
    Ok(Checked {
        slips: checker.slips(),
        orders_text: checker.orders_text,
        may_need_floats: checker.may_need_floats,
        survey: checker
            .survey
            .map(|(survey, result)| (survey, alone(result))),
        program,
    })
}

impl<'a> Checker<'a> {
    fn new(
        script: &'a Script,
        library: &'a Library,
        schemas: &'a Schemas,
        definitions: &'a Definitions<'a>,
    ) -> Self {
        Self {
            script,
            library,
            schemas,
            definitions,
            need: None,
            converted: BTreeMap::new(),
            maker: ColumnMaker::default(),
            parameters: HashMap::new(),
            inlining: Vec::new(),
            foreign: None,
            built_in_text: None,
            depth: 0,
            expansion: 0,
            scans: 0,
            joins: 0,
            shuffles: 0,
            literals: BTreeSet::new(),
            origins: BTreeMap::new(),
            whole_rows: Columns::new(),
            named_columns: BTreeSet::new(),
            dotted_names: BTreeSet::new(),
            derived_columns: Columns::new(),
            strict_keys: BTreeMap::new(),
            watched: Columns::new(),
            assertions: BTreeMap::new(),
            survey: None,
            found_columns: Columns::new(),
            read_times: Columns::new(),
            optional: OptionalNames::default(),
            is_trying: false,
            orders_text: false,
            may_need_floats: false,
            missing_fields: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn program(&mut self, tree: &syntax::Program) -> Result<Program, Error> {
        self.bind_parameters(tree)?;
        let mut results: Vec<Output> = Vec::new();
        for statement in &tree.statements {
            let StatementKind::Result {
                pipeline,
                into,
                partition_by,
                mode,
            } = &statement.kind
            else {
                continue;
            };
            let path = into.as_ref().map(|path| self.path(path)).transpose()?;
            if path
                .as_deref()
                .is_some_and(|path| !is_page(path) || !partition_by.is_empty())
                && results.iter().any(|result| result.path == path)
            {
                let span = into.as_ref().map_or(statement.span, |path| path.span);
                return Err(Diagnostic::new("two results go to one file")
                    .at(span, "give this one another path")
                    .into());
            }
            let table = self.pipeline(pipeline)?;
            let output = self.output(table, path, partition_by, *mode, statement.span)?;
            let caption = caption::of(&output, pipeline, tree, &self.script.text, self.library);
            results.push(Output { caption, ..output });
        }
        results.extend(std::mem::take(&mut self.assertions).into_values());
        let (survey, surveying) = self.survey.take().unzip();
        results.extend(surveying);
        let mut program = Program {
            results,
            maker: ColumnMaker::default(),
            watched: Columns::new(),
        };
        program.each_pipeline(|pipeline| self.complete(&mut pipeline.scan));
        program.maker = std::mem::take(&mut self.maker);
        program.watched = std::mem::take(&mut self.watched);
        self.survey = survey.and_then(|survey| Some((survey, program.results.pop()?)));
        Ok(program)
    }

    /// Tells `scan` how the query uses its columns.
    fn complete(&mut self, scan: &mut Scan) {
        scan.whole_row = self.whole_rows.contains(&scan.position);
        let mut meanings = Vec::new();
        for (column, field) in &mut scan.fields {
            field.named = self.named_columns.contains(&field.column);
            field.optional = self.optional.contains(&field.column);
            let is_in_column = |name: &&String| {
                let rest = name.strip_prefix(&field.column);
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            field.dotted_names =
                Vec::from_iter(self.dotted_names.iter().filter(is_in_column).cloned());
            if self.is_typed_by_folders(scan.source, column) {
                continue;
            }
            // The reader checks every value against its column's meaning, wherever that is used.
            for (path, ty) in self.converted.get(column).into_iter().flatten() {
                let holder = field.holder_of(path);
                let mut text = column.clone();
                if !holder.path.is_empty() {
                    let name = format!("{column}.{}", holder.path.join("."));
                    text = self.maker.make(&name, holder.ty.clone());
                    meanings.push((text.clone(), holder));
                }
                let meaning = field.meaning_of(path, ty.clone());
                let twin = self
                    .maker
                    .make(&format!("{ty}({text})"), meaning.ty.clone());
                self.watched.extend([text, twin.clone()]);
                meanings.push((twin, meaning));
            }
        }
        scan.fields.extend(meanings);
    }

    fn see_whole_rows(&mut self, table: &CheckedPipeline) {
        self.whole_rows
            .extend(table.scope.open.iter().map(|open| open.position.clone()));
    }

    /// A mistake at `span`.
    fn mistake(
        &self,
        message: impl Into<String>,
        span: Span,
        label: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(message).at(self.foreign.unwrap_or(span), label)
    }

    fn warn(&mut self, warning: Diagnostic) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Counts `size` toward [`MAX_EXPANSION`].
    fn expand(&mut self, size: usize, span: Span) -> Result<(), Error> {
        self.expansion += size;
        if self.expansion > MAX_EXPANSION {
            let message = format!(
                "with its functions and `let`s inlined, the query has over {MAX_EXPANSION} parts"
            );
            let help = "name a repeated value with `derive`, or write a repeated pipeline `into` a file first";
            return Err(self
                .mistake(message, span, "the limit is reached here")
                .help(help)
                .into());
        }
        Ok(())
    }

    /// Runs `check` on the definition of `name`, which must not lead back to itself.
    fn inline<T>(
        &mut self,
        name: String,
        span: Span,
        check: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.inlining.contains(&name) {
            return Err(self
                .mistake(
                    format!("{name} refers to itself"),
                    span,
                    "there is no recursion",
                )
                .into());
        }
        if self.inlining.len() >= syntax::MAX_NESTING {
            let message = format!("definitions nest more than {} deep", syntax::MAX_NESTING);
            return Err(self
                .mistake(message, span, "the limit is reached here")
                .into());
        }
        self.inlining.push(name);
        let checked = check(self);
        self.inlining.pop();
        checked
    }

    fn text_constant(&mut self, tree: &syntax::Expr, what: &str) -> Result<String, Error> {
        match self.constant(tree)? {
            (Constant::Text(text), _) => Ok(text),
            (_, ty) => Err(self
                .mistake(
                    format!("{what} must be text"),
                    tree.span,
                    format!("this is {ty}"),
                )
                .into()),
        }
    }
}
