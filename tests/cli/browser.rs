//! Chromium, driven by its DevTools protocol over a pipe, for the tests that `.ci/run` runs with it.

use crate::scratch::Scratch;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

/// It reads commands from descriptor 3 and answers on 4.
const COMMAND: &str = "exec chromium --headless --disable-gpu --no-first-run --user-data-dir=profile \
    --disable-background-networking --disable-component-update --disable-sync --remote-debugging-pipe \
    \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";

/// One tab. A script's exception or a breach of a page's policy fails the test.
pub struct Browser<'s> {
    scratch: &'s Scratch,
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// How many pages have loaded that nothing has waited for.
    loads: usize,
}

impl<'s> Browser<'s> {
    pub fn start(scratch: &'s Scratch) -> Self {
        let mut command = scratch.program("sh");
        command.args(["-c", COMMAND, "chromium"]);
        // Chromium does not start as root with its sandbox on.
        if rustix::process::geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Self {
            scratch,
            answers: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: None,
            calls: 0,
            loads: 0,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        for domain in ["Page", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn next_message(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "chromium has ended");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        match message["method"].as_str() {
            Some("Log.entryAdded" | "Runtime.exceptionThrown" | "Page.javascriptDialogOpening") => {
                panic!("{message}")
            }
            Some("Page.loadEventFired") => self.loads += 1,
            _ => {}
        }
        message
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        let commands = self.process.stdin.as_mut().unwrap();
        commands.write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.next_message();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{call}: {message}");
                return message["result"].take();
            }
        }
    }

    /// Loads the page `name` in a window of so many pixels across.
    pub fn open(&mut self, name: &str, width: usize) -> &mut Self {
        let window =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", window);
        self.loads = 0;
        let url = format!("file://{}", self.scratch.path(name).display());
        self.call("Page.navigate", json!({"url": url}));
        self.await_load();
        self
    }

    pub fn await_load(&mut self) {
        while self.loads == 0 {
            self.next_message();
        }
        self.loads = 0;
    }

    pub fn evaluate(&mut self, code: &str) -> Value {
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({"expression": code, "returnByValue": true, "awaitPromise": true}),
        );
        assert!(answer["exceptionDetails"].is_null(), "{code}: {answer}");
        answer["result"]["value"].take()
    }

    /// The page as the browser has it now.
    pub fn markup(&mut self) -> String {
        let markup = self.evaluate("document.documentElement.outerHTML");
        markup.as_str().unwrap().to_owned()
    }

    /// The text of the elements that `selector` finds and a reader sees, with `|` between them.
    pub fn shown(&mut self, selector: &str) -> String {
        let texts = self.evaluate(&format!(
            "[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility()).map(it => it.innerText).join('|')"
        ));
        texts.as_str().unwrap().to_owned()
    }

    /// Moves the mouse to the middle of an element, and says where that is.
    pub fn point_at(&mut self, selector: &str) -> Value {
        // A scroll hides the tip, and its event comes with the next frame.
        let place = self.evaluate(&format!(
            "{{ const it = document.querySelector({selector:?}); it.scrollIntoView({{block: 'nearest'}});
               const box = it.getBoundingClientRect();
               new Promise(requestAnimationFrame).then(() => [box.x + box.width / 2, box.y + box.height / 2]) }}"
        ));
        self.call(
            "Input.dispatchMouseEvent",
            json!({"type": "mouseMoved", "x": place[0], "y": place[1]}),
        );
        place
    }

    pub fn click(&mut self, selector: &str) {
        let place = self.point_at(selector);
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types `text` over what a field holds.
    pub fn fill(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.evaluate("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// The text of the page on paper.
    pub fn printed(&mut self) -> String {
        let pdf = self.call("Page.printToPDF", json!({}));
        self.scratch.write(
            "printed.pdf",
            BASE64_STANDARD
                .decode(pdf["data"].as_str().unwrap())
                .unwrap(),
        );
        self.scratch.shell("pdftotext -raw printed.pdf -").silent()
    }
}

impl Drop for Browser<'_> {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        _ = self.process.wait();
    }
}
