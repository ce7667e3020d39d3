use anyhow::Result;
use schemars::generate::SchemaSettings;

use super::{Context, Exit};
use crate::report::Status;
use crate::{config, reply};

/// Print the JSON Schema of the status, the config or a reply
#[derive(clap::Args)]
pub struct Args {
    /// Which schema
    #[arg(ignore_case = true)]
    name: Name,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    /// What `status --json` prints
    Status,
    /// A config file, for an editor that checks TOML
    Config,
    /// A reviewer's reply, where `reply = "json"`
    Reply,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let schema = match args.name {
        // As written, not as read: a field that can be null is still always there.
        Name::Status => {
            SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<Status>().into()
        }
        Name::Config => config::schema(),
        Name::Reply => reply::schema::of(&[]),
    };
    cx.print(format!("{schema:#}\n"))?;
    Ok(Exit::Done)
}
