//! The partition values of a table's files, which are in its log, and which of them a query may want.

use crate::table_schema::{TableField, TableSchema};
use delta_kernel::expressions::Scalar;
use delta_kernel::schema::{DataType, SchemaRef};
use delta_kernel::{KernelError, KernelResult, Snapshot};
use jiff::tz::TimeZone;
use mrql_schema::{FolderFilter, PartitionKey, PartitionValue};
use mrql_values::text::moment::{Moment, Zone};
use mrql_values::{Arena, Constant, Decimal, Value};
use std::collections::HashMap;
use std::sync::Arc;

/// The value of each partition key.
type Values = Arc<[(String, Constant)]>;

pub(super) struct Partitions<'p> {
    keys: Vec<&'p TableField>,
    types: SchemaRef,
    zone: &'p TimeZone,
    /// Each partition by the texts of its values, and each that has others below it by the first of those. One that
    /// is passed over has no values.
    verdicts: HashMap<Vec<String>, Option<Vec<PartitionValue>>>,
}

impl<'p> Partitions<'p> {
    pub fn new(snapshot: &Snapshot, schema: &'p TableSchema, zone: &'p TimeZone) -> Self {
        let keys = schema
            .partition_keys
            .iter()
            .filter_map(|key| schema.columns.iter().find(|column| column.name == *key));
        Self {
            keys: keys.collect(),
            types: snapshot.schema(),
            zone,
            verdicts: HashMap::new(),
        }
    }

    /// The values that the log has as `texts`, unless `filter` refuses them. Empty text stands for null there.
    pub fn values_if_wanted(
        &mut self,
        texts: &HashMap<String, String>,
        filter: &mut FolderFilter<'_>,
    ) -> KernelResult<Option<Values>> {
        let texts = Vec::from_iter(
            self.keys
                .iter()
                .map(|key| texts.get(&key.physical_name).cloned().unwrap_or_default()),
        );
        let mut values = Vec::new();
        for (depth, key) in self.keys.iter().enumerate() {
            if !self.verdicts.contains_key(&texts[..=depth]) {
                values.push(PartitionValue {
                    key: key.name.clone(),
                    ty: key.ty.ty(),
                    caveat: None,
                    value: self.parse(key, &texts[depth])?,
                });
                self.verdicts
                    .insert(texts[..=depth].to_vec(), filter(&values).then_some(values));
            }
            let Some(wanted) = &self.verdicts[&texts[..=depth]] else {
                return Ok(None);
            };
            values = wanted.clone();
        }
        Ok(Some(
            values
                .into_iter()
                .map(|value| (value.key, value.value))
                .collect(),
        ))
    }

    fn parse(&self, key: &TableField, text: &str) -> KernelResult<Constant> {
        let unreadable = || {
            KernelError::unsupported(format!(
                "the value {text} of the partition key `{}`",
                key.name
            ))
        };
        let Some(DataType::Primitive(ty)) =
            self.types.field(&key.name).map(|field| &field.data_type)
        else {
            return Err(unreadable());
        };
        let float = |number: f64| Constant::from(Value::float(number));
        Ok(match ty.parse_scalar(text)? {
            Scalar::Null(_) => Constant::Null,
            Scalar::Boolean(truth) => Constant::Bool(truth),
            Scalar::Byte(number) => Constant::Int(number.into()),
            Scalar::Short(number) => Constant::Int(number.into()),
            Scalar::Integer(number) => Constant::Int(number.into()),
            Scalar::Long(number) => Constant::Int(number),
            Scalar::Float(number) => float(crate::float32::widen(number)),
            Scalar::Double(number) => float(number),
            Scalar::Decimal(number) => {
                let arena = Arena::new();
                let number = Decimal::new(number.bits(), number.scale());
                let value = number.value(key.ty.ty().kind(), &arena);
                value.ok_or_else(unreadable)?.into()
            }
            Scalar::String(_) | Scalar::Binary(_) => Constant::Text(text.to_owned()),
            Scalar::Date(days) => Constant::Date(days.into()),
            Scalar::Timestamp(micros) => Constant::Time(micros),
            Scalar::TimestampNtz(micros) => {
                let local = Moment {
                    days: 0,
                    clock: Some(micros),
                    nanos: 0,
                    zone: Zone::Local,
                };
                Constant::Time(local.instant(self.zone).ok_or_else(unreadable)?)
            }
            _ => return Err(unreadable()),
        })
    }

    /// The keys, and how many of their partitions have been passed over.
    pub fn keys(&self) -> Vec<PartitionKey> {
        let summary = |(depth, key): (usize, &&TableField)| {
            let verdicts = || {
                self.verdicts
                    .iter()
                    .filter(|(texts, _)| texts.len() == depth + 1)
            };
            let pruned = verdicts().filter(|(_, values)| values.is_none()).count();
            PartitionKey {
                name: key.name.clone(),
                ty: key.ty.ty(),
                caveat: None,
                is_hidden: false,
                folders: verdicts().count(),
                pruned,
            }
        };
        self.keys.iter().enumerate().map(summary).collect()
    }
}
