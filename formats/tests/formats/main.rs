//! The readers and writers, through the crate's public surface.

mod agreement;
mod applog;
mod archives;
mod arrow;
mod envelopes;
mod files;
mod logs;
mod output;
mod parquet;
mod parquet_scans;
mod proxies;
mod reading;
mod server_log_twins;
mod server_logs;
mod splits;
mod tables;
mod untidy;
mod weblog;
mod workbooks;
