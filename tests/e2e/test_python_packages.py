"""The Python packages outside the checkout, and the client of the protocol page."""

import shutil
import subprocess
import sys

import pytest

from harness import manual
from harness.daemon import ROOT

pytestmark = pytest.mark.release_only

JOB = "import pbdclient; print(pbdclient.__file__, pbdclient.pdist([[0, 0], [3, 4]]))"


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """A repository of the sources alone, with nothing generated."""
    root, generated = tmp_path / "repository", shutil.ignore_patterns("_schema.*", ".*_cache")
    for folder in "proto", "client/python":
        shutil.copytree(ROOT / folder, root / folder, ignore=generated)
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]:
        run(*git, *words)
    return root


def wheel_of_the_sdist(repository):
    run(sys.executable, "-m", "build", "--no-isolation", repository / "client/python")
    (wheel,) = repository.glob("client/python/dist/*-none-any.whl")
    return wheel


def git_url(repository):
    return f"git+file://{repository}#subdirectory=client/python"


@pytest.mark.parametrize("package", [wheel_of_the_sdist, git_url])
def test_an_installed_package_runs_a_job_or_says_how_to_get_a_daemon(daemon, repository, package):
    site = repository.parent / "site"
    install = ["pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "-t", site]
    run(sys.executable, "-m", *install, package(repository))
    shutil.rmtree(repository)
    assert {"py.typed", "_schema.pyi"} <= {path.name for path in site.glob("pbdclient/*")}
    said = run(sys.executable, "-c", JOB, cwd=site, env=daemon.env)
    assert said == f"{site}/pbdclient/__init__.py [5.]\n"
    bare = {"PATH": "", "PBD_HOME": str(site / "home")}
    done = subprocess.run([sys.executable, "-c", JOB], cwd=site, env=bare, capture_output=True)
    assert b"Install pbd's .deb package" in done.stderr


def test_the_client_of_the_protocol_page_runs(daemon, tmp_path):
    (tmp_path / "proto").symlink_to(ROOT / "proto")
    (tmp_path / "client.py").write_text(manual.code("docs/protocol.md", "python"))
    commands = manual.code("docs/protocol.md", "sh").replace("python ", f"{sys.executable} ")
    said = run("sh", "-ec", commands, cwd=tmp_path, env=daemon.env)
    assert said == manual.code("docs/protocol.md", "text") == "[ 5. 10.  5.]\n"
