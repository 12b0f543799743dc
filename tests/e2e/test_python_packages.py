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
    root = tmp_path / "repository"
    generated = shutil.ignore_patterns("_all_kinds.py", "_schema.*", ".*_cache")
    for folder in "proto", "client/python":
        shutil.copytree(ROOT / folder, root / folder, ignore=generated)
    shutil.copy(ROOT / "VERSION", root)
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


NEW_KIND = """
from pbdclient._kinds import BaseClient
from pbdclient._schema import Job, Neighbours

class TrialMethods(BaseClient):
    def nearest(self, x, queries=None, **options):
        job = Job(neighbours=Neighbours(k=1, form=Neighbours.ARRAYS))
        return self._run(job, [x, queries], options, 2)
"""
USE_OF_NEW_KIND = """
import pandas, pbdclient
from pbdclient._schema import Trial
c, x = pbdclient.connect(), pandas.DataFrame([[0, 0], [3, 4]], ["a", "b"])
for start in c.submit, c.detach:
    distances, indices = start(c.nearest, x, method="manhattan", name="near").result()
    print(c["near"].to_pandas()[0].to_dict(), indices.get().tolist())
    del c["near"]
"""


def test_a_new_kind_of_job_takes_one_python_file(daemon, repository):
    folder = repository / "client/python"
    (repository / "proto/trial.proto").write_text(
        'syntax = "proto3"; package pbd; message Trial {}'
    )
    (folder / "pbdclient/_kinds/trial.py").write_text(NEW_KIND)
    run(sys.executable, folder / "generate_schema.py")
    said = run(sys.executable, "-c", USE_OF_NEW_KIND, cwd=folder, env=daemon.env)
    assert said == "{'a': 7.0, 'b': 7.0} [[1], [0]]\n" * 2


def test_the_client_of_the_protocol_page_runs(daemon, tmp_path):
    (tmp_path / "proto").symlink_to(ROOT / "proto")
    (tmp_path / "client.py").write_text(manual.code("docs/protocol.md", "python"))
    commands = manual.code("docs/protocol.md", "sh").replace("python ", f"{sys.executable} ")
    said = run("sh", "-ec", commands, cwd=tmp_path, env=daemon.env)
    assert said == manual.code("docs/protocol.md", "text") == "[ 5. 10.  5.]\n"
