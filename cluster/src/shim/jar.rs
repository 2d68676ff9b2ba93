//! Builds the shim from the sources in this binary, against the user's own engine.

use super::launcher::{class_path, jdk_tool, output};
use crate::{Platform, failed};
use mrql_engine::Error;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

macro_rules! sources {
    ($($name:literal),*) => {
        &[$((concat!($name, ".java"), include_str!(concat!("../../java/mrql/", $name, ".java")))),*]
    };
}

type Sources = &'static [(&'static str, &'static str)];
const SHARED: Sources = sources!["Duties", "Engine", "Heartbeats", "Storage", "Task", "Wire"];
const HADOOP: Sources = sources!["BucketCounter", "HadoopEngine", "StatisticalPartitioner"];
const SPARK: Sources = sources!["SparkEngine"];

/// Java 8 is the oldest that workers may have. No warning is an error, since a user's engine or JDK may be newer than
/// any that the shim has met.
const JAVAC: &[&str] = &["-source", "8", "-target", "8", "-proc:none"];
/// `javac` takes further options from this variable, by which CI makes every warning an error.
const MORE_OPTIONS: &str = "JDK_JAVAC_OPTIONS";

/// Where the jars are kept, unless the user has no cache folder.
pub fn jar_folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("mrql").join("shims"))
}

/// The shim's jar in the user's cache, which is built if it is not there.
pub fn build_jar(platform: Platform) -> Result<PathBuf, Error> {
    let (sources, classes) = (
        [
            SHARED,
            if platform == Platform::Hadoop {
                HADOOP
            } else {
                SPARK
            },
        ]
        .concat(),
        class_path(platform)?,
    );
    let options = std::env::var_os(MORE_OPTIONS);
    let identity =
        mrql_runtime::partition::hash(format!("{sources:?}{classes:?}{options:?}").as_bytes());
    let folder = jar_folder()
        .ok_or_else(|| failed("there is no cache folder for the shim; set XDG_CACHE_HOME"))?;
    let jar = folder.join(format!("mrql-{identity:016x}.jar"));
    if jar.is_file() {
        return Ok(jar);
    }
    let unwritable = |cause| {
        failed(format!(
            "cannot build the shim in {}: {cause}",
            folder.display()
        ))
    };
    let scratch = fs::create_dir_all(&folder)
        .and_then(|()| tempfile::tempdir_in(&folder))
        .map_err(unwritable)?;
    let [out, draft] = ["classes", "draft.jar"].map(|name| scratch.path().join(name));
    fs::create_dir(&out).map_err(unwritable)?;
    let mut javac = Command::new(jdk_tool("javac")?);
    javac
        .args(JAVAC)
        .arg("-cp")
        .arg(classes)
        .arg("-d")
        .arg(&out);
    for (name, text) in sources {
        fs::write(scratch.path().join(name), text).map_err(unwritable)?;
        javac.arg(scratch.path().join(name));
    }
    output(&mut javac)?;
    output(
        Command::new(jdk_tool("jar")?)
            .arg("cf")
            .arg(&draft)
            .arg("-C")
            .arg(&out)
            .arg("."),
    )?;
    fs::rename(draft, &jar).map_err(unwritable)?;
    Ok(jar)
}
