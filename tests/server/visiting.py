"""A student at a real browser, and a real TLS proxy on 127.0.0.1."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

HOW_TO = Path(__file__).parents[2] / "docs" / "how-to" / "host-a-competition.md"


class Visit:
    """One tab on one site."""

    def __init__(self, page, url):
        self.page, self.url = page, url

    def go(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        return self

    def new_tab(self, url=None):
        return Visit(self.page.context.new_page(), url or self.url)

    def press(self, name, role="button"):
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=name, exact=True).first.click()

    def sign_in(self, token):
        self.go("team").page.get_by_label("Your team's token").fill(token)
        self.press("Sign in")
        return self

    def upload(self, content, filename="mine.csv"):
        file = {"name": filename, "mimeType": "application/octet-stream", "buffer": content}
        self.page.get_by_label("Predictions").set_input_files(file)
        self.press("Upload")

    def send(self, content, filename="prompt.txt", button="Submit"):
        file = {"name": filename, "mimeType": "text/plain", "buffer": content}
        self.page.get_by_label("Candidate").set_input_files(file)
        self.press(button)

    def look(self, folder, name):
        """Nothing is cut off at a desk or on a phone. It leaves a picture of each."""
        too_wide = (
            "[...document.querySelectorAll('html, .scroll')].some(it => it.scrollWidth > it.clientWidth)"
        )
        for width in (1280, 390):
            self.page.set_viewport_size({"width": width, "height": 664})
            self.page.screenshot(path=folder / f"{name}-{width}.png", full_page=True)
            assert not self.page.evaluate(too_wide), (name, width)

    def choose(self, *entries):
        for entry in entries:
            self.page.get_by_label(f"Choose entry {entry}", exact=True).check()
        self.press("Save choice")

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def rows(self, section):
        return [" ".join(it.split()) for it in self.page.locator(f"{section} tbody tr").all_inner_texts()]


@contextmanager
def tls_proxy(folder, upstream):
    """nginx with the how-to's own `location` block and a new certificate. Gives the site's address behind it."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        pytest.skip("nginx or openssl is not installed")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    location = re.search(r"location (/\S+)/ \{.*?\}", HOW_TO.read_text(), re.DOTALL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    scratch = "".join(f"{it}_temp_path {it};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {scratch}
            server {{
                listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                {location[0].replace("http://127.0.0.1:8000", upstream)}
        }} }}"""
    )
    with subprocess.Popen([nginx, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                assert process.poll() is None
                time.sleep(0.02)
            yield f"https://127.0.0.1:{port}{location[1]}"
        finally:
            process.kill()
