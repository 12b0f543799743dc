"""The R package. Its behaviour is tested in client/r/tests, which R CMD check runs."""

import shutil
import subprocess
import sys

import pytest

from harness import rpackage
from harness.daemon import BUILD, ROOT, Daemon, eventually
from harness.wire import RELEASE

pytestmark = pytest.mark.release_only

# The checks that ask CRAN about the package, and a time server about the clock.
NEED_THE_NETWORK = ["_R_CHECK_CRAN_INCOMING_REMOTE_", "_R_CHECK_SYSTEM_CLOCK_"]


@pytest.fixture(scope="module")
def checked():
    """The folder that R CMD check leaves, which is also a library with the package in it."""
    with Daemon() as daemon:
        source = rpackage.build(daemon.folder, daemon.env)
        # With no repositories, the check has nothing to look up on the network.
        profile = daemon.folder / "profile.R"
        profile.write_text(f'options(repos = c(CRAN = "file://{daemon.folder}"))\n')
        (daemon.folder / "src/contrib").mkdir(parents=True)
        (daemon.folder / "src/contrib/PACKAGES").touch()
        env = daemon.env | {"R_PROFILE_USER": str(profile), "_R_CHECK_TESTS_NLINES_": "0"}
        env |= dict.fromkeys(NEED_THE_NETWORK, "false")
        rpackage.run(["R", "CMD", "check", "--as-cran", "--no-manual", source], env, daemon.folder)
        yield daemon.folder / "pbdclient.Rcheck"


def rscript(code, daemon, library):
    env = daemon.env | {"R_LIBS": str(library)}
    return rpackage.run(["Rscript", "-e", code], env, daemon.folder)


def test_r_cmd_check_is_clean(checked):
    log = (checked / "00check.log").read_text()
    assert log.endswith("Status: OK\n"), log
    assert "[ FAIL 0 | WARN 0 | SKIP 0 |" in (checked / "tests/testthat.Rout").read_text()


def test_forks_work_if_their_parent_has_not_used_pbd(checked, fresh):
    code = (
        "library(pbdclient); cat(unlist(parallel::mclapply(1:2, \\(i) c(pbd_dist(c(0, i * 3))))))"
    )
    assert rscript(code, fresh, checked) == "3 6"


def test_the_data_of_a_process_that_is_killed_is_freed(checked, daemon):
    before = daemon.json("status")["memory_used"]
    code = 'h <- pbdclient::pbd_put(runif(1e6)); cat("put\\n"); Sys.sleep(3600)'
    env = daemon.env | {"R_LIBS": str(checked)}
    with subprocess.Popen(["Rscript", "-e", code], env=env, stdout=subprocess.PIPE) as r:
        r.stdout.readline()
        held = daemon.json("status")["memory_used"]
        r.kill()
    assert held >= before + 8e6
    eventually(lambda: daemon.json("status")["memory_used"] <= before)


def test_installing_without_libpbd_says_how_to_get_it(fresh):
    # A pbdctl with no library beside it hides any that is installed.
    (fresh.folder / "pbdctl").touch(0o755)
    env = {"PATH": f"{fresh.folder}:/usr/bin:/bin"}
    configure = ROOT / "client/r/configure"
    done = subprocess.run([configure], env=env, cwd=fresh.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs libpbd" in done.stderr
    assert "deploy/quickstart" in done.stderr


def test_the_package_has_the_version_of_pbd():
    assert f"\nVersion: {RELEASE}\n" in (ROOT / "client/r/DESCRIPTION").read_text()


def test_one_command_installs_the_package_which_then_notices_what_becomes_of_pbd(fresh):
    prefix, library = fresh.folder / "my pbd", fresh.folder / "R/library"
    rpackage.run(["cmake", "--install", BUILD, "--prefix", prefix], fresh.env)
    (fresh.folder / "Makevars").write_text("CFLAGS = -O0\n")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(fresh.folder), "PBD_HOME": str(fresh.home)}
    env |= {"R_LIBS": str(library), "R_MAKEVARS_USER": str(fresh.folder / "Makevars")}
    library.mkdir(parents=True)
    example = f"cd {ROOT} && {sys.executable} tests/harness/manual.py docs/install.md 'For R'"
    with_pbd = env | {"PATH": f"{prefix}/bin:{env['PATH']}"}
    rpackage.run(["bash", "-ec", subprocess.getoutput(example)], with_pbd)
    fresh.ctl("stop")

    def said():
        words = ["Rscript", "-e", "cat(pbdclient::pbd_dist(rbind(0:1, c(3, 5))))"]
        done = subprocess.run(words, env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert said() == "5"
    fresh.ctl("stop")
    (prefix / "lib/pbd/VERSION").write_text("99.0.0\n")
    assert f"pbd 99.0.0 is installed now. Run {prefix}/bin/pbd-install-r" in said()
    shutil.rmtree(prefix)
    assert f"pbd is no longer in {prefix}" in said()
