"""Every example of the manual runs as it is printed, on small files of the names that it uses.
What the shell examples give is checked by manual_results.py."""

import contextlib
import gzip
import re
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from manual_results import CHECKS
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from harness import PYTHON_CLIENT, manual, rpackage
from harness.daemon import BUILD, ROOT, Daemon

pytestmark = pytest.mark.release_only

# Pages and sections that need more than this file gives them, such as root, and what runs them.
ELSEWHERE = {
    ("README.md", "Install"): "tests/trials/fresh",
    ("docs/c.md", None): "tests/e2e/test_c_example.py",
    ("docs/examples.md", None): "tests/e2e/test_examples.py",
    ("docs/install.md", "With pip"): "tests/trials/wheel",
    ("docs/install.md", "From packages"): "tests/trials/fresh",
    ("docs/install.md", "From source"): "tests/trials/fresh",
    ("docs/install.md", "In a conda environment"): "tests/trials/conda",
    ("docs/install.md", "From a git URL"): "tests/trials/fresh",
    ("docs/install.md", "For R"): "tests/e2e/test_r.py",
    ("docs/protocol.md", None): "tests/e2e/test_python_packages.py",
    ("docs/service.md", "With systemd"): "tests/trials/fresh",
    ("docs/service.md", "Network access"): "tests/trials/fresh",
    ("docs/service.md", "Several hosts"): "tests/trials/fresh",
    ("docs/service.md", "With Slurm"): "tests/trials/slurm",
}
DATASETS = {"a": 1000, "b": 1000, "g": 1000, "w": 1000, "stack": (3, 4, 5)}
DATASETS |= dict.fromkeys(["x", "base", "queries"], (30, 4))
SHELLS = {"sh": ["bash", "-eo", "pipefail", "-c"], "zsh": ["zsh", "-ec"]}
SEPARATOR = "\x1e"


def examples(page):
    return [
        block
        for block in manual.blocks(page)
        if block.language != "text" and not {(page, None), (page, block.heading)} & {*ELSEWHERE}
    ]


@pytest.fixture(scope="module")
def r_library():
    with Daemon() as daemon:
        yield rpackage.install(daemon)["R_LIBS"]


def furnish(folder):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.poisson(9, (30, 4)), [f"g{i}" for i in range(30)], list("abcd"))
    for name in "counts.csv", "counts.tsv", "samples.csv", "prices.csv", "d.csv":
        table.to_csv(folder / name, sep="\t" if name.endswith("tsv") else ",")
    sites = {"site": np.resize(["gut", "skin", "mouth"], 30), "depth": np.arange(1, 31)}
    pd.DataFrame(sites, table.index)[::-1].to_csv(folder / "sites.csv")
    for name, shape in {"a": 1000, "embeddings": (30, 4), "queries": (5, 4)}.items():
        np.save(folder / name, random.random(shape))
    with gzip.open(folder / "cells.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(table))
    cells = anndata.AnnData(table, obsm={"X_pca": np.eye(30, 2)})
    cells.X = sparse.csr_matrix(cells.X)
    cells.write_h5ad(folder / "cells.h5ad")
    labels = np.arange(30) % 2
    features = random.normal(0, 0.3, (30, 4)) + (2 * labels - 1)[:, None]
    dump_svmlight_file(features, labels, str(folder / "data.libsvm"), zero_based=False)
    for name, target in {"build": BUILD, "examples": ROOT / "examples"}.items():
        (folder / name).symlink_to(target)
    for name in "opt/pbd/plugins", "scratch/project":
        (folder / name).mkdir(parents=True)


class Reader:
    """Follows one page, in a folder that stands in for the absolute paths on it."""

    def __init__(self, daemon, r_library, checks):
        self.daemon, self.folder = daemon.configure(workers=2), daemon.folder / "work"
        self.checks, self.given = iter(checks), {}
        self.folder.mkdir()
        furnish(self.folder)
        paths = {"PYTHONPATH": PYTHON_CLIENT, "PKG_CONFIG_PATH": BUILD / "lib/pkgconfig"}
        self.env = daemon.env | paths | {"R_LIBS": r_library}
        self.scripts = {"python": "", "r": ""}

    def run(self, *words, **options):
        return subprocess.run(words, env=self.env, cwd=self.folder, text=True, **options)

    def put_what_is_read(self, code):
        for name in {*re.findall(r"@(\w+)", code)} & {*DATASETS}:
            if f"create @{name}" not in code:
                self.given[name] = np.random.default_rng([*name.encode()]).random(DATASETS[name])
                self.daemon.put(f"@{name}", self.given[name])

    def get(self, name):
        return self.daemon.array("get", name)

    def follow(self, block):
        code = re.sub(r"/(opt|scratch)/", rf"{self.folder}/\1/", block.code)
        self.put_what_is_read(code)
        if block.language in self.scripts:
            self.scripts[block.language] += code
        elif block.language in SHELLS:
            self.shell(SHELLS[block.language], code)
        else:
            getattr(self, block.language)(code)

    def shell(self, words, code):
        check = next(self.checks)
        lines = (code.replace("python ", f"{sys.executable} ") + check.then).splitlines()
        script = f"\nprintf {SEPARATOR}\n".join(lines)
        printed = self.run(*words, script, stdout=subprocess.PIPE, check=True).stdout
        with contextlib.chdir(self.folder):
            check.function(self, *printed.split(SEPARATOR))

    def console(self, code):
        for command, printed in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code, re.MULTILINE):
            merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            assert self.run("bash", "-c", command, **merged).stdout == printed

    def json(self, code):
        (path := self.folder / "given.json").write_text(code)
        if '"model"' in code:
            self.daemon.ctl("predict", "bcast", "--bytes=1K", "--model", path)
        else:
            self.daemon.ctl("stop")
            self.daemon.ctl("start", "--config", path)

    def finish(self):
        for language, interpreter in ("python", sys.executable), ("r", "Rscript"):
            if self.scripts[language]:
                (self.folder / "script").write_text(self.scripts[language])
                self.run(interpreter, "script", check=True)
                self.scripts[language] = ""


@pytest.mark.parametrize("page", [*filter(examples, manual.PAGES)])
def test_the_examples_of_a_page_run(page, fresh, r_library):
    reader = Reader(fresh, r_library, CHECKS[page])
    for block in examples(page):
        if page.startswith("docs/tutorial") and block.language in SHELLS:
            reader.finish()  # the command reads what the script has written
        reader.follow(block)
    reader.finish()


@pytest.mark.parametrize("page", manual.PAGES)
def test_every_line_of_every_shell_example_has_its_place_in_a_check(page):
    lines = [block.code.count("\n") for block in examples(page) if block.language in SHELLS]
    checked = [each.function.__code__.co_argcount - 1 - bool(each.then) for each in CHECKS[page]]
    assert lines == checked, "manual_results.py needs a check of what the example gives"


@pytest.mark.parametrize(("page", "heading"), ELSEWHERE)
def test_an_example_that_is_left_out_here_is_named_by_what_runs_it(page, heading):
    runner = (ROOT / ELSEWHERE[page, heading]).read_text()
    assert (f"{page} '{heading}'" if heading else page) in runner


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_links_of_a_page_lead_to_files_and_headings(page):
    path = ROOT / page
    prose = re.sub(r"```.*?```|`.*?`", "", path.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / (name or path.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}
