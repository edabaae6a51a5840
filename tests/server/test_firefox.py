"""The page in Firefox, driven by Marionette: Playwright can only drive its own build."""

import json
import os
import shutil
import socket
import subprocess

import pytest

FIREFOX = shutil.which("firefox-esr")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs firefox-esr on PATH")
# With no name resolution, Firefox cannot reach its own services.
PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'
ENTER, TAB, DOWN = "\ue007", "\ue004", "\ue015"


@pytest.fixture
def firefox(tmp_path, until):
    """A function that sends one WebDriver command. Each message is its length, a colon and JSON."""
    (tmp_path / "user.js").write_text(PREFERENCES)
    port = tmp_path / "MarionetteActivePort"
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: port.exists() and port.read_text())
            address = ("127.0.0.1", int(port.read_text()))
            with socket.create_connection(address, timeout=60) as connection, connection.makefile("rb") as stream:

                def receive():
                    return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1) or b":", b":")))))

                def send(name, **parameters):
                    message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                    connection.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, result = receive()
                    assert not error
                    return result.get("value")

                receive()
                send("NewSession")
                yield send
        finally:
            process.kill()


def test_rows_choices_and_a_reload(serve, firefox, until):
    def script(code):
        return firefox("ExecuteScript", script=f"return {code}", args=[])

    def answers():
        until(lambda: script("document.querySelector('main').ariaBusy") == "false")
        return script("[...document.querySelectorAll('output')].map(output => output.textContent)")

    def press(keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        firefox("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    firefox("Navigate", url=serve().url)
    assert answers() == [""]
    press(f"שלום{ENTER}two")
    assert answers() == ["שלום", "TWO"]
    press(TAB + DOWN)
    firefox("Refresh")
    assert answers() == ["שלום", "TWO!"]
    assert script("getComputedStyle(document.querySelector('textarea')).direction") == "rtl"
