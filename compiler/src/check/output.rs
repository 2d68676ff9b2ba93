//! What is written of a result, and where.

use super::Checker;
use super::scope::CheckedPipeline;
use crate::Error;
use crate::expr::Column;
use crate::logical::{Body, Operator, Ordered, Output};
use crate::syntax::{Item, Span};
use mrql_schema::{PartitionBy, WriteMode};
use mrql_values::Type;
use std::path::{Path, PathBuf};

impl Checker<'_> {
    /// The result that writes `table` to `path`, in folders by `partition_by` if that has items.
    pub(super) fn output(
        &mut self,
        mut table: CheckedPipeline,
        path: Option<PathBuf>,
        partition_by: &[Item],
        mode: WriteMode,
        span: Span,
    ) -> Result<Output, Error> {
        self.see_whole_rows(&table);
        let keys = self.partition_keys(&mut table, partition_by, path.as_deref())?;
        let order = table.order.clone();
        if !(self.script.unordered && order.is_of_groups) {
            let (keys, within) = order.keys.split_at(order.grouping);
            let keys = keys.iter().map(|key| key.column.clone()).collect();
            let sort = Ordered {
                keys,
                order: within.to_vec(),
                body: Body::Rows,
                needs_no_shuffle: false,
                identity: order.identity,
            };
            table.push(Operator::Ordered(sort));
        }
        let others = table
            .scope
            .visible()
            .filter(|it| keys.iter().all(|(key, _)| *key != it.name));
        let mut columns: Vec<_> = others
            .map(|it| (it.name.clone(), it.column.clone()))
            .collect();
        // The columns of a `pivot` may be yet to come.
        if let Some(last) = partition_by
            .last()
            .filter(|_| columns.is_empty() && self.survey.is_none())
        {
            let mistake = self.mistake(
                "every column is a partition key",
                last.span,
                "no column is left for the files",
            );
            return Err(mistake
                .help("partition by fewer columns, or add one, as `count by` does")
                .into());
        }
        let partition_by = (!keys.is_empty()).then(|| {
            let marks_utc = !self
                .library
                .environment()
                .timezone()
                .to_fixed_offset()
                .is_ok_and(|it| it.is_zero());
            PartitionBy {
                keys: keys.len(),
                marks_utc,
                mode,
            }
        });
        if self.writes_local_times(path.as_deref(), partition_by) {
            for (name, column) in &mut columns {
                let spelled =
                    self.library_call("with_offset", vec![(column.expr(), span)], span)?;
                if spelled.ty != column.ty {
                    *column = table.materialize(spelled, Some(name), &mut self.maker);
                }
            }
        }
        Ok(Output {
            pipeline: table.pipeline,
            columns: [keys, columns].concat(),
            path,
            partition_by,
            assertion: None,
            caption: Default::default(),
        })
    }

    fn partition_keys(
        &mut self,
        table: &mut CheckedPipeline,
        items: &[Item],
        path: Option<&Path>,
    ) -> Result<Vec<(String, Column)>, Error> {
        let mut keys: Vec<(String, Column)> = Vec::new();
        for item in items {
            if path.is_some_and(|path| path == "-") {
                return Err(self
                    .mistake(
                        "standard output cannot be partitioned",
                        item.span,
                        "name a folder",
                    )
                    .into());
            }
            let (name, column) =
                self.derive(table, item, keys.iter().map(|(name, _)| name.as_str()))?;
            if matches!(column.ty, Type::List(_) | Type::Object(_) | Type::Json) {
                let mistake = self.mistake(
                    "this cannot name a folder",
                    item.span,
                    format!("it is {}", column.ty),
                );
                return Err(Error::mistyped(
                    mistake.help("convert it, as in `partition by key = text(value)`"),
                ));
            }
            if name.is_empty() {
                return Err(self
                    .mistake("a partition key needs a name", item.span, "")
                    .into());
            }
            let is_alike =
                |other: &&str| *other != name && other.to_lowercase() == name.to_lowercase();
            if let Some(other) = table
                .scope
                .visible()
                .map(|it| it.name.as_str())
                .find(is_alike)
            {
                let label = format!("a reader would take the column `{other}` for this key");
                let mistake = self.mistake(
                    "a partition key has the name of another column",
                    item.span,
                    label,
                );
                return Err(mistake
                    .help(format!("give the key another name, or spell it `{other}`"))
                    .into());
            }
            keys.push((name, column));
        }
        Ok(keys)
    }

    fn writes_local_times(&self, into: Option<&Path>, partition_by: Option<PartitionBy>) -> bool {
        let Some(local_times) = &self.script.local_times else {
            return false;
        };
        match (into, partition_by) {
            (None, _) => local_times.in_output(),
            (Some(path), None) => local_times.in_file(path),
            (Some(path), Some(_)) => local_times.in_folder(path),
        }
    }
}
