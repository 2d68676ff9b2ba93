//! Where all that an operator reads is dictionary-encoded, it is run once for each combination of their values.
//!
//! With dictionaries of 100 and 30 values there are 3,000 combinations, and a row's is number `first + 100 * second`.
//! Some of them no row may have, so an error or a warning among them only sends the operator back to its rows.

use crate::places;
use mrql_compiler::Library;
use mrql_compiler::expr::{Column, Columns, Expr};
use mrql_values::warnings;
use mrql_values::{Arena, Array, Batch, DictionaryId, Type};

/// The results for more would crowd the cache, and all but a few would be for no row.
const MOST_COMBINATIONS: usize = 1 << 16;
/// Results, and what a batch of them is made in, may take so much. They count in no budget.
const MOST_BYTES: usize = 4 << 20;
/// The first batch is small, in case its values are long.
const FIRST_BATCH_ROWS: usize = 32;
/// The first dictionaries of a task are expected to last for so many rows.
const FIRST_FORECAST: usize = 1 << 14;

/// The one text column that `expr` reads. Such an expression is kept apart from others, since text is often encoded.
pub fn only_text_column<'e>(expr: &'e Expr, library: &Library) -> Option<&'e Column> {
    let first = expr
        .columns()
        .next()
        .filter(|first| first.ty == Type::Text)?;
    (expr.columns().all(|other| other == first) && library.may_speculate(expr)).then_some(first)
}

/// The places among `inputs` of the columns that `expressions` read, or none if they must be evaluated row by row.
pub fn inputs(expressions: &[&Expr], inputs: &[Column], library: &Library) -> Vec<usize> {
    if !expressions.iter().all(|expr| library.may_speculate(expr)) {
        return Vec::new();
    }
    let read = expressions.iter().flat_map(|expr| expr.columns());
    places(&read.cloned().collect::<Columns>(), inputs)
}

/// One thread's results, of type `T`, for the combinations of the latest dictionaries.
pub struct PerValue<'c, T> {
    inputs: &'c [usize],
    ids: Vec<DictionaryId>,
    /// How many rows have had these dictionaries, and how many had those before them.
    rows: usize,
    forecast: usize,
    results: Results<T>,
}

enum Results<T> {
    NotMade,
    Made(T),
    Failed,
}

impl<'c, T> PerValue<'c, T> {
    /// For an operator that reads the columns at these places.
    pub fn new(inputs: &'c [usize]) -> Self {
        Self {
            inputs,
            ids: Vec::new(),
            rows: FIRST_FORECAST,
            forecast: 0,
            results: Results::NotMade,
        }
    }

    /// The results for all combinations, and the number of each row's. It is `None` if the rows are to be evaluated.
    ///
    /// `make` is called only once the rows are expected to outnumber the combinations.
    pub fn look_up<'a>(
        &mut self,
        batch: Batch<'a>,
        arena: &'a Arena,
        make: impl FnOnce(Combinations<'_>) -> Option<T>,
    ) -> Option<(&T, &'a [u32])> {
        let columns = self.inputs.iter().map(|at| &batch.columns()[*at]);
        if self.inputs.is_empty() || columns.clone().any(|it| it.dictionary().is_none()) {
            return None;
        }
        let dictionaries = columns.filter_map(Array::dictionary);
        let ids = dictionaries.clone().map(|(id, ..)| id);
        if !ids.clone().eq(self.ids.iter().copied()) {
            self.ids = ids.collect();
            self.forecast = std::mem::take(&mut self.rows);
            self.results = Results::NotMade;
        }
        self.rows += batch.rows();
        if let Results::NotMade = self.results {
            let sizes = dictionaries.clone().map(|(_, values, _)| values.len());
            let count = sizes.fold(1, usize::saturating_mul);
            let is_small = self.inputs.len() == 1 || count <= MOST_COMBINATIONS;
            if is_small && count <= self.rows.max(self.forecast) {
                let inputs = self.inputs;
                let combinations = Combinations {
                    batch,
                    inputs,
                    count,
                };
                self.results = match warnings::collect(|| make(combinations)) {
                    (Some(results), warnings) if warnings.is_empty() => Results::Made(results),
                    _ => Results::Failed,
                };
            }
        }
        let Results::Made(results) = &self.results else {
            return None;
        };
        let numbers = dictionaries
            .rev()
            .map(|(_, values, keys)| (values.len() as u32, keys));
        let (_, numbers) = numbers.reduce(|(_, later), (size, keys)| {
            let combined = later
                .iter()
                .zip(keys)
                .map(|(later, key)| later * size + key);
            (size, arena.alloc_slice_fill_iter(combined))
        })?;
        Some((results, numbers))
    }
}

/// All combinations of the values of some dictionaries.
pub struct Combinations<'b> {
    batch: Batch<'b>,
    inputs: &'b [usize],
    pub count: usize,
}

impl Combinations<'_> {
    /// Gives them to `receive` in batches, each with the number of its first row. That says how many bytes it holds by
    /// then. The answer is `None` if it fails, or if those are too many.
    ///
    /// The batches have as many columns as the operator's input. Those that it does not read hold anything.
    pub fn each_batch(
        &self,
        mut receive: impl for<'a> FnMut(usize, Batch<'a>, &'a Arena) -> Option<usize>,
    ) -> Option<()> {
        let (mut arena, mut start) = (Arena::new(), 0);
        while start < self.count {
            let numbers = start
                ..self
                    .count
                    .min(start + start.clamp(FIRST_BATCH_ROWS, Batch::ROWS));
            let unread = Array::repeat(Default::default(), numbers.len(), &arena);
            let columns = arena.alloc_slice_fill_copy(self.batch.columns().len(), unread);
            let mut stride = 1;
            for at in self.inputs {
                let (_, values, _) = self.batch.columns()[*at]
                    .dictionary()
                    .expect("all inputs are encoded");
                columns[*at] = if values.len() == self.count {
                    values.slice(numbers.clone(), &arena)
                } else {
                    let keys = numbers
                        .clone()
                        .map(|number| (number / stride % values.len()) as u32);
                    values.take(arena.alloc_slice_fill_iter(keys), &arena)
                };
                stride *= values.len();
            }
            let batch = Batch::new(&arena, numbers.len(), columns.iter().copied());
            if receive(start, batch, &arena)? + arena.allocated_bytes() > MOST_BYTES {
                return None;
            }
            arena.reset();
            start = numbers.end;
        }
        Some(())
    }
}
