//! The compiler of mrql.
