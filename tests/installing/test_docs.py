"""The manual: what it links to and names exists, and its first steps run."""
import re
import shlex

import pytest

from harness import BUILD, ROOT

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())
FOLDERS = "bench|examples|lamd|lib(?:armci|lam|mpi|mpifort)|make|rpi|share|tests|tools"
SCRIPT = r"(?s)```sh\n(.*?)```"
FLAG = r"(?<![\w-])--?([A-Za-z][\w-]*)"


def source(*folders):
    return "\n".join(path.read_text() for folder in folders
                     for path in (ROOT / folder).rglob("*.[ch]"))


def anchors(text):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", text, re.MULTILINE)}


def links(page):
    for target in re.findall(r"\]\(([^):]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def test_links_lead_somewhere():
    assert not [f"{page.name}: {target.name}#{anchor}"
                for page in [*PAGES, ROOT / "CHANGELOG.md"] for target, anchor in links(page)
                if not target.exists() or anchor and anchor not in anchors(PAGES[target])]


def test_the_readme_links_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def test_files_exist():
    """A name may lack its suffix. One with capitals is a pattern, and `share` is also installed."""
    names = set(re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[a-z0-9_/.-]*\w(?![\w/*\[])", MANUAL))
    assert not [name for name in names if name.islower() and not (BUILD / name).exists()
                and not (ROOT / name).exists() and not any(ROOT.glob(f"{name}.*"))]


def test_make_has_the_targets(lam):
    rules = lam.run("make", "-C", ROOT, "--dry-run", "--print-data-base", "clean").out
    scripts = "".join(re.findall(SCRIPT, MANUAL))
    target = r"make ([a-z][a-z0-9-]*)(?![\w/-])"
    targets = {*re.findall(f"`{target}", MANUAL), *re.findall(f"(?m)^{target}", scripts)}
    assert "check" in targets and not [name for name in targets if f"\n{name}:" not in rules]


@pytest.mark.skipif(not (BUILD / "lib/lamina/rpi_ofi.so").exists(), reason="no libfabric")
def test_parameters_exist(lam):
    known = set(re.findall(r":param:(\w+):", lam.run("laminfo", "-parsable", "-all").out))
    text = "".join(text for page, text in PAGES.items() if page.name not in {
        "migrating.md", "writing-an-rpi.md"})  # These name LAM's, and those of other modules.
    named = set(re.findall(r"\b(?:boot|rpi|coll|fcoll|cr|gpu)_[a-z_]+\b", text))
    counters = {name for name in named if re.search("_(sent|received)_", name)}
    assert named - counters - known == {"rpi_ofi_"}  # It heads a table of endings.


def test_variables_exist():
    named = set(re.findall(r"\bLAM(?!_MPI_SSI_|INA|MPS)[A-Z_]*[A-Z]\b", MANUAL))
    code = source("lamd", "liblam", "libmpi", "libarmci", "rpi", "tools")
    assert named and not [name for name in named if not re.search(rf"\b{name}\b", code)]


def test_the_reference_has_the_flags_that_commands_have(lam):
    reference = PAGES[ROOT / "docs/commands.md"] + PAGES[ROOT / "docs/debugging.md"]
    documented = set(re.findall(FLAG, reference))
    for command in (BUILD / "bin").iterdir():
        if command.name not in {"lamd", "lamtrace"} and not command.is_symlink():
            listed = re.findall(r"^  (-.*?)  ", lam.run(command, "--help").out, re.MULTILINE)
            missing = set(re.findall(FLAG, " ".join(listed))) - documented
            assert not missing, command.name
    of_compilers = {"g", "o", "O0", "fno-omit-frame-pointer", "fno-optimize-sibling-calls",
                    "DLAMINA_WARN_BUFFERS"}
    unknown = documented - set(re.findall(FLAG, source("tools"))) - of_compilers
    assert not unknown


def test_the_quick_start_runs(lam):
    section = PAGES[ROOT / "docs/quick-start.md"].split("## Run a job")[1].split("\n## ")[0]
    (lam.work / "examples").symlink_to(ROOT / "examples")
    lam.booted = True
    script = "".join(re.findall(SCRIPT, section))
    assert lam.run("sh", "-ec", script).out.count("Hello from rank 3 of 4") == 3


@pytest.mark.parametrize("name", ["stuck", "unsafe"])
def test_reports_read_as_shown(lam, name):
    if "libdw:yes" not in lam.run("laminfo", "-parsable").out:
        pytest.skip("without libdw, reports have no source lines")
    [(build, run, report)] = re.findall(rf"\$ (mpicc .*{name}.*)\n +\$ (.*)\n((?: .*\n)+)",
                                        PAGES[ROOT / "docs/debugging.md"])
    (lam.work / "examples").symlink_to(ROOT / "examples")
    lam.run(*shlex.split(build))
    assert lam.run(*shlex.split(run), status=125).err == re.sub(r"(?m)^    ", "", report)
