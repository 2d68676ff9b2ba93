//! The runtime of mrql.
