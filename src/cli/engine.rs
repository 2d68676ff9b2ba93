//! The table of engines.

use mrql_compiler::{Engine, Local};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum EngineName {
    #[default]
    Local,
}

impl EngineName {
    pub fn engine(self) -> Box<dyn Engine> {
        match self {
            Self::Local => Box::new(Local),
        }
    }
}
