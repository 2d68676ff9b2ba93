//! Finds the leaves inside structs and lists, so that [`Convert`] takes all their values at once.
//!
//! As there, the answer is `None` where the rows have to be taken one by one.

use super::{Convert, RowIndices, Shape, TypedArray};
use arrow_array::cast::AsArray;
use arrow_array::{Array as ArrowArray, GenericListArray, OffsetSizeTrait};
use jiff::tz::TimeZone;
use mrql_values::{Arena, Array, Kind, Level, ListView, Slots, Type, Value, bitmap};

#[derive(Clone, Copy)]
pub(super) struct Nested<'a, 'z> {
    pub level: Level,
    pub zone: &'z TimeZone,
    pub arena: &'a Arena,
}

impl<'a> Nested<'a, '_> {
    /// The values of type `ty` under the keys `path`, in some rows of `typed`.
    pub fn column(
        self,
        typed: TypedArray<'a, '_>,
        rows: RowIndices<'_>,
        path: &[String],
        ty: &Type,
    ) -> Option<Array<'a>> {
        let TypedArray {
            array, is_ascii, ..
        } = typed;
        match (typed.shape, path, ty) {
            (Shape::Leaf(meaning), [], _) => self.level.run(Convert {
                array,
                rows,
                meaning: *meaning,
                kind: ty.kind(),
                is_ascii,
                zone: self.zone,
                arena: self.arena,
            }),
            (Shape::Struct(fields), [key, rest @ ..], _) => {
                let place = fields.iter().position(|(name, _)| name == key)?;
                let field = TypedArray {
                    array: array.as_struct_opt()?.columns().get(place)?,
                    shape: &fields[place].1,
                    is_ascii,
                };
                let column = self.column(field, rows, rest, ty)?;
                if array.null_count() == 0 {
                    return Some(column);
                }
                // The field of a null struct may hold anything.
                let is_valid = |at| array.is_valid(rows.get(at)) && !column.is_null(at);
                let validity = bitmap::from_fn(rows.count(), self.arena, is_valid);
                Some(Array::new(column.kind(), column.slots(), validity))
            }
            (Shape::List(shape), [], Type::List(element)) => {
                let convert_items = |array, rows| {
                    self.column(
                        TypedArray {
                            array,
                            shape,
                            is_ascii,
                        },
                        rows,
                        &[],
                        element,
                    )
                };
                match array.as_list_opt::<i32>() {
                    Some(lists) => self.lists(lists, rows, convert_items),
                    None => self.lists(array.as_list_opt::<i64>()?, rows, convert_items),
                }
            }
            _ => None,
        }
    }

    /// Some rows of `lists`. All items from those of the first row to those of the last are converted as one column.
    fn lists<O: OffsetSizeTrait>(
        self,
        lists: &'a GenericListArray<O>,
        rows: RowIndices<'_>,
        convert_items: impl Fn(&'a dyn ArrowArray, RowIndices<'static>) -> Option<Array<'a>>,
    ) -> Option<Array<'a>> {
        let Self { arena, .. } = self;
        let offset = |row: usize| lists.value_offsets()[row].as_usize();
        let wanted = rows.elements(offset);
        let (start, count) = (wanted.start, wanted.len());
        let items = convert_items(lists.values(), RowIndices::Range { start, count })?;
        let items = arena.alloc_slice_fill_iter(items.iter());
        Some(lists_of(
            items,
            rows,
            offset,
            rows.validity(lists.nulls(), arena),
            arena,
        ))
    }
}

/// The lists in `rows`, given their [elements](RowIndices::elements) and the `offset` at which each row starts.
#[inline(always)]
pub(crate) fn lists_of<'a>(
    elements: &'a [Value<'a>],
    rows: RowIndices<'_>,
    offset: impl Fn(usize) -> usize,
    validity: Option<&'a [u8]>,
    arena: &'a Arena,
) -> Array<'a> {
    let start = rows.elements(&offset).start;
    let views = arena.alloc_slice_fill_with(rows.count(), |at| {
        let row = rows.get(at);
        ListView::new(&elements[offset(row) - start..offset(row + 1) - start])
    });
    Array::new(Kind::List, Slots::Lists(views), validity)
}
