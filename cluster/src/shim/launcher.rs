//! Finds the user's own Hadoop, Spark and JDK.

use crate::{Platform, failed};
use mrql_engine::Error;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The command that submits jobs.
pub fn find(platform: Platform) -> Result<PathBuf, Error> {
    match platform {
        Platform::Hadoop => program("hadoop", "HADOOP_HOME", "the client of Hadoop 3"),
        Platform::Spark => program(
            "spark-submit",
            "SPARK_HOME",
            "Spark 3.5 or 4 (`pip install pyspark` will do)",
        ),
    }
}

pub fn jdk_tool(name: &str) -> Result<PathBuf, Error> {
    program(name, "JAVA_HOME", "a JDK, with which mrql builds its shim")
}

fn program(name: &str, home: &str, what: &str) -> Result<PathBuf, Error> {
    let at_home = env::var_os(home)
        .map(|home| Path::new(&home).join("bin").join(name))
        .filter(|path| path.is_file());
    let missing = || {
        failed(format!(
            "cannot find `{name}`; install {what}, and set {home} or put it on the PATH"
        ))
    };
    at_home
        .or_else(|| which::which(name).ok())
        .ok_or_else(missing)
}

/// The classes that the shim is compiled against.
pub fn class_path(platform: Platform) -> Result<OsString, Error> {
    let launcher = find(platform)?;
    if platform == Platform::Hadoop {
        return Ok(output(Command::new(launcher).arg("classpath"))?.into());
    }
    let launcher = launcher.canonicalize().map_err(failed)?;
    let mut jars = launcher.with_file_name("../jars");
    if !jars.is_dir() {
        // pip puts the scripts apart from the jars, and with them one that knows where those are.
        let home = output(&mut Command::new(
            launcher.with_file_name("find_spark_home.py"),
        ));
        jars =
            Path::new(&home.map_err(|_| failed("cannot find the jars of Spark; set SPARK_HOME"))?)
                .join("jars");
    }
    let mut path = jars.join("*").into_os_string();
    // A build of Spark without Hadoop names Hadoop's classes there.
    path.extend(
        env::var_os("SPARK_DIST_CLASSPATH")
            .into_iter()
            .flat_map(|more| [":".into(), more]),
    );
    Ok(path)
}

/// Runs `command`, and gives the last line that it prints.
pub fn output(command: &mut Command) -> Result<String, Error> {
    let name = Path::new(command.get_program()).display().to_string();
    let done = command
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| failed(format!("cannot start {name}: {cause}")))?;
    if !done.status.success() {
        return Err(failed(format!(
            "{name} failed:\n{}",
            String::from_utf8_lossy(&done.stderr).trim_end()
        )));
    }
    Ok(String::from_utf8_lossy(&done.stdout)
        .lines()
        .last()
        .unwrap_or_default()
        .to_owned())
}
