//! The reply reader.
