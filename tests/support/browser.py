"""Headless Chromium, driven through its DevTools pipe. It can reach nothing but loopback."""

import base64
import itertools
import json
import subprocess

_FLAGS = (
    "--headless",
    "--no-sandbox",  # it will not start as root otherwise
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
)


class Browser:
    def __init__(self, profile):
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *_FLAGS]
        self._process = subprocess.Popen(
            [*command, f"--user-data-dir={profile}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._numbers, self._buffer, self._session, self.events = itertools.count(1), b"", {}, []

    def __enter__(self):
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1080)
        return self

    def __exit__(self, *_):
        try:
            self._process.communicate(timeout=20)  # it ends when its pipe closes
        finally:
            self._process.kill()

    def call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._read()).get("id") != number:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def resize(self, width, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, url):
        self._loading("Page.navigate", url=url)

    def click(self, selector):
        self._loading("Runtime.evaluate", expression=f"document.querySelector({json.dumps(selector)}).click()")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def screenshot(self, file, height=None):
        width, whole = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height or whole, "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        file.write_bytes(base64.b64decode(shot["data"]))

    @property
    def requested(self):
        return [params["request"]["url"] for params in self._events("Network.requestWillBeSent")]

    @property
    def complaints(self):
        return [params["entry"]["text"] for params in self._events("Log.entryAdded")]

    def _events(self, method):
        return [each["params"] for each in self.events if each.get("method") == method]

    def _loading(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not self._events("Page.loadEventFired"):
            self._read()

    def _read(self):
        while b"\0" not in self._buffer:
            chunk = self._process.stdout.read1(2**16)
            assert chunk, "Chromium has ended"
            self._buffer += chunk
        message, _, self._buffer = self._buffer.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]
