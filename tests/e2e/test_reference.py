"""The pages that are generated from the clients' own documentation are current."""

import subprocess
import sys

import pytest

from harness.daemon import ROOT

pytestmark = pytest.mark.release_only


def test_the_reference_of_the_functions_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "docs/generate_reference.py", tmp_path], check=True)
    for name in "python-functions.md", "r-functions.md":
        committed = (ROOT / "docs" / name).read_text()
        assert committed == (tmp_path / name).read_text(), "run python docs/generate_reference.py"
