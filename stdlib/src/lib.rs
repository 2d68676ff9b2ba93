//! The stdlib of mrql.
