"""The package, installed with no extras into an empty environment outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def run(*command, cwd, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ran = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    (built,) = folder.glob("*.whl")
    assert {"peekless/py.typed", "peekless/__init__.pyi"} <= set(zipfile.ZipFile(built).namelist())
    return built


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_bare_install_works(source, tmp_path):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    python, peekless = tmp_path / "env/bin/python", tmp_path / "env/bin/peekless"
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-compile",
        "-c",
        ROOT / "constraints.txt",
        source(tmp_path),
        cwd=tmp_path,
    )
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(f"{row},{row % 3}\n" for row in range(3000)))

    def answer(*arguments):
        return json.loads(run(peekless, *arguments, "--json", cwd=tmp_path).stdout)

    assert "true" in run(peekless, "demo", cwd=tmp_path).stdout.lower()
    assert "privacy" in run(peekless, "--help", cwd=tmp_path).stdout
    assert answer("init", "vault", "--solution", "labels.csv")["rows"] == 3000
    assert answer("submit", "vault", "labels.csv")["best_score"] == 1
    assert answer("report", "vault", "--output", "report.html")
    search = (
        "--noise-multiplier 2 --sample-rate 0.01 --steps 2000 --runs 10 --stopping geometric --delta 1e-6"
    )
    assert 1.49 < answer("privacy", *search.split())["epsilon"] < 1.55
    assert 'pip install ".[server]"' in run(peekless, "serve", "vault", cwd=tmp_path, status=2).stderr
    run(python, "-c", "from peekless import *; import peekless.textbook", cwd=tmp_path)
    missing = run(python, "-c", "from peekless import GuardedSearch", cwd=tmp_path, status=1)
    assert 'pip install ".[sklearn]"' in missing.stderr
