//! An `mrql` that is still running, and what it has printed so far.

use crate::scratch::{Ended, Scratch};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Only so that a test that has failed does not hang.
const GIVE_UP: Duration = Duration::from_secs(60);

pub struct Running {
    child: Child,
    /// Standard output and standard error.
    printed: [Arc<Mutex<Vec<u8>>>; 2],
    readers: Vec<JoinHandle<()>>,
}

impl Running {
    /// mrql with `words` and `query`, and a pipe as its standard input.
    pub fn start(scratch: &Scratch, words: &str, query: &str) -> Self {
        let mut command = scratch.command(words);
        command.args(["-e", query]);
        Self::spawn(command)
    }

    /// `command`, with a pipe as its standard input.
    pub fn spawn(mut command: Command) -> Self {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (mut child, printed) = (
            command.spawn().unwrap(),
            <[Arc<Mutex<Vec<u8>>>; 2]>::default(),
        );
        let streams: [Box<dyn Read + Send>; 2] = [
            Box::new(child.stdout.take().unwrap()),
            Box::new(child.stderr.take().unwrap()),
        ];
        let read = |(mut stream, printed): (Box<dyn Read + Send>, Arc<Mutex<Vec<u8>>>)| {
            std::thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(length @ 1..) = stream.read(&mut buffer) {
                    printed.lock().unwrap().extend_from_slice(&buffer[..length]);
                }
            })
        };
        Self {
            child,
            readers: streams.into_iter().zip(printed.clone()).map(read).collect(),
            printed,
        }
    }

    fn printed(&self) -> [String; 2] {
        self.printed
            .each_ref()
            .map(|bytes| String::from_utf8_lossy(&bytes.lock().unwrap()).into_owned())
    }

    /// Waits until `holds` is true of its standard output and its standard error.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str, &str) -> bool) {
        let started = Instant::now();
        loop {
            let [out, err] = self.printed();
            if holds(&out, &err) {
                return;
            }
            assert!(
                started.elapsed() < GIVE_UP,
                "waited for {what:?}; it printed\n{out}\nand said\n{err}"
            );
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    pub fn prints(&self, ending: &str) {
        self.until(ending, |out, _| out.ends_with(ending));
    }

    #[track_caller]
    pub fn says(&self, words: &str) {
        self.until(words, |_, err| err.contains(words));
    }

    pub fn send(&mut self, text: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    pub fn stop(self, signal: Signal) -> Ended {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.wait()
    }

    /// Closes its standard input, and waits for its end.
    pub fn wait(mut self) -> Ended {
        let status = self.child.wait().unwrap().code();
        self.readers
            .drain(..)
            .for_each(|reader| reader.join().unwrap());
        let [out, err] = self.printed();
        Ended { status, out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn a_process_that_may_not_make_memory_executable_interprets() {
    use std::os::unix::process::CommandExt;
    let scratch = Scratch::new();
    scratch.write("n.csv", "n\n1\n2\n");
    scratch.write("q.mr", "where n > 1 aggregate total = sum(n * 2)");
    let mut command = scratch.command("run q.mr n.csv");
    let deny = || {
        // SAFETY: it takes no pointer. A kernel before 6.3 refuses it, and the query then runs as usual.
        unsafe { libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0) };
        Ok(())
    };
    // SAFETY: a system call is safe between a fork and an exec.
    let output = unsafe { command.pre_exec(deny) }.output().unwrap();
    assert_eq!(output.stdout, b"total\n4\n", "{output:?}");
}
