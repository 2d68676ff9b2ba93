//! Arrow's C stream interface. The library's own reader of it neither names a column whose type it does not know, nor
//! takes the null columns of Polars.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use std::collections::HashMap;
use std::ffi::{CStr, c_int, c_void};
use std::sync::Arc;

/// What Polars calls its integers of 128 bits, which Arrow lacks. They are taken in as extension types of these names.
pub(crate) const POLARS_INT128: &str = "_pli128";
pub(crate) const POLARS_UINT128: &str = "_plu128";

/// An `ArrowArrayStream`. Dropping it releases it.
#[derive(Debug)]
#[repr(transparent)]
pub struct CStream(pub(crate) FFI_ArrowArrayStream);

/// The first fields of an `ArrowArray`.
#[repr(C)]
struct ArrayStart {
    length_nulls_and_offset: [i64; 3],
    buffer_count: i64,
    child_count: i64,
    buffers: *const c_void,
    children: *const *mut ArrayStart,
}

impl CStream {
    /// Moves a stream out of `place`, and leaves a released one there.
    ///
    /// # Safety
    /// `place` points at an `ArrowArrayStream` that keeps to the interface. Any thread may release it and its arrays.
    pub unsafe fn take(place: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { FFI_ArrowArrayStream::from_raw(place.cast()) })
    }

    pub fn schema(&mut self) -> Result<SchemaRef, String> {
        let get = self
            .0
            .release()
            .and(self.0.get_schema())
            .ok_or("its stream has been used up")?;
        let mut stored = FFI_ArrowSchema::empty();
        // SAFETY: the stream has not been released, and there is room for a schema.
        let status = unsafe { get(&raw mut self.0, &raw mut stored) };
        self.check(status)?;
        if stored.format() != "+s" {
            return Err("it is one column; put that in a frame".to_owned());
        }
        let field = |column: &FFI_ArrowSchema| {
            if let format @ (POLARS_INT128 | POLARS_UINT128) = column.format() {
                let name = column.name().unwrap_or("");
                let extension = (EXTENSION_TYPE_NAME_KEY.to_owned(), format.to_owned());
                let bytes = Field::new(name, DataType::FixedSizeBinary(16), true);
                return Ok(bytes.with_metadata(HashMap::from([extension])));
            }
            Field::try_from(column).map_err(|error| {
                format!(
                    "column `{}` has to be left out or converted ({})",
                    column.name().unwrap_or(""),
                    cause(error)
                )
            })
        };
        Ok(Arc::new(Schema::new(
            stored
                .children()
                .map(field)
                .collect::<Result<Vec<_>, _>>()?,
        )))
    }

    /// The next record batch of a stream whose [`schema`](Self::schema) that is.
    pub fn next(&mut self, schema: &SchemaRef) -> Result<Option<RecordBatch>, String> {
        let get = self.0.get_next().ok_or("its stream has no rows to give")?;
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: the stream has not been released, and there is room for an array.
        let status = unsafe { get(&raw mut self.0, &raw mut array) };
        self.check(status)?;
        if array.is_released() {
            return Ok(None);
        }
        let ty = DataType::Struct(schema.fields().clone());
        // SAFETY: the arrays of a stream have the type that it states.
        let data = unsafe {
            drop_buffers_of_nulls((&raw mut array).cast(), &ty);
            from_ffi_and_data_type(array, ty).map_err(cause)?
        };
        if data.null_count() > 0 {
            return Err(
                "it is one column of structs, some of them null; put that in a frame".to_owned(),
            );
        }
        let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
        let (_, columns, _) = StructArray::from(data).into_parts();
        RecordBatch::try_new_with_options(schema.clone(), columns, &options)
            .map(Some)
            .map_err(cause)
    }

    fn check(&mut self, status: c_int) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the last call has failed, so its message may be asked for. That is null, or lasts until the next call.
        let message = self.0.get_last_error().and_then(|get| unsafe {
            let message = get(&raw mut self.0);
            (!message.is_null()).then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
        });
        Err(message.unwrap_or_else(|| std::io::Error::from_raw_os_error(status).to_string()))
    }
}

fn cause(error: ArrowError) -> String {
    if let ArrowError::CDataInterface(cause) = error {
        cause
    } else {
        error.to_string()
    }
}

/// Polars counts one buffer in an array of the null type, which the format says has none.
///
/// # Safety
/// `array` points at an `ArrowArray` of the type `ty`.
unsafe fn drop_buffers_of_nulls(array: *mut ArrayStart, ty: &DataType) {
    let children = match ty {
        // SAFETY: the caller's promise.
        DataType::Null => return unsafe { (*array).buffer_count = 0 },
        DataType::Struct(fields) => &fields[..],
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => std::slice::from_ref(item),
        _ => &[],
    };
    for (at, child) in children.iter().enumerate() {
        // SAFETY: an array has a child for each field of its type.
        unsafe { drop_buffers_of_nulls(*(*array).children.add(at), child.data_type()) };
    }
}
