"""Runs a page's code blocks in order, in the current folder: `python page.py PAGE`.

Python blocks share one namespace and shell blocks share one shell. A block after `<!-- not run -->` is left out.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    return [(language, code) for skipped, language, code in BLOCK.findall(page.read_text()) if not skipped]


def run(page):
    namespace = vars(sys.modules["__main__"])
    done, told = os.pipe()
    shell = subprocess.Popen(
        ["bash", "-e", "-o", "pipefail"], stdin=subprocess.PIPE, text=True, pass_fds=[told]
    )
    os.close(told)
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        shell.stdin.write(f"{{\n{code}\n}} </dev/null {told}>&-\necho >&{told}\n")
        shell.stdin.flush()
        if not os.read(done, 1):
            sys.exit(f"This block of {page.name} failed:\n{code}")
    shell.communicate()


if __name__ == "__main__":
    from tests.project import page

    page.run(Path(sys.argv[1]))
