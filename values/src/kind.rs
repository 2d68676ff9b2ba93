//! What a value holds, as one byte.

use std::fmt;

/// The bit of the kinds whose values point to what they hold.
const BORROWS: u8 = 0x80;
/// The bit of decimals. The bits below it are the number of places.
const DECIMAL: u8 = 0x40;

/// What a [`Value`](crate::Value) holds. The kind of a decimal has its number of places, so a value needs no type.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(u8);

#[allow(missing_docs)]
#[expect(non_upper_case_globals, reason = "they are matched as variants are")]
impl Kind {
    pub const Null: Self = Self(0);
    pub const Bool: Self = Self(1);
    pub const Int: Self = Self(2);
    pub const Float: Self = Self(3);
    pub const Date: Self = Self(4);
    pub const Time: Self = Self(5);
    pub const Duration: Self = Self(6);
    pub const Text: Self = Self(BORROWS | 7);
    pub const Json: Self = Self(BORROWS | 8);
    pub const List: Self = Self(BORROWS | 9);
    pub const NanoTime: Self = Self(10);
    pub const NanoDuration: Self = Self(11);
}

impl Kind {
    /// A decimal whose units are one word.
    #[inline(always)]
    pub const fn decimal(places: u8) -> Self {
        Self(DECIMAL | places)
    }

    /// A decimal whose units take 128 bits. They are held as text is, in bytes that sort as the numbers do.
    #[inline(always)]
    pub const fn wide_decimal(places: u8) -> Self {
        Self(BORROWS | DECIMAL | places)
    }

    /// The inverse of [`code`](Self::code).
    #[inline(always)]
    pub(crate) const fn from_code(code: u8) -> Self {
        Self(code)
    }

    /// The low byte of a value's [`meta`](crate::Value::meta).
    #[inline(always)]
    pub const fn code(self) -> u8 {
        self.0
    }

    /// Whether its values point to text or a list. All others are one word.
    #[inline(always)]
    pub const fn borrows(self) -> bool {
        self.0 & BORROWS != 0
    }

    /// Whether its values are held as text: those of text, JSON and wide decimals.
    #[inline(always)]
    pub const fn is_held_as_text(self) -> bool {
        self.borrows() && self.0 != Self::List.0
    }

    /// The number of places, if it is a decimal.
    #[inline(always)]
    pub const fn places(self) -> Option<u8> {
        match self.0 & DECIMAL {
            0 => None,
            _ => Some(self.0 & (DECIMAL - 1)),
        }
    }

    /// Whether it is a time or a duration that counts nanoseconds.
    #[inline(always)]
    pub const fn has_nanos(self) -> bool {
        matches!(self, Self::NanoTime | Self::NanoDuration)
    }

    /// How many of its units make 1, or a microsecond, as a power of ten.
    #[inline(always)]
    pub const fn scale(self) -> u8 {
        match self.places() {
            Some(places) => places,
            None if self.has_nanos() => 3,
            None => 0,
        }
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: &str =
            "Null Bool Int Float Date Time Duration Text Json List NanoTime NanoDuration";
        match (self.places(), self.borrows()) {
            (Some(places), false) => write!(f, "Decimal({places})"),
            (Some(places), true) => write!(f, "WideDecimal({places})"),
            (None, _) => {
                let name = NAMES.split(' ').nth(usize::from(self.0 & !BORROWS));
                f.write_str(name.unwrap_or("Unknown"))
            }
        }
    }
}
