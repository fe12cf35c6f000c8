"""The project's own checks can fail."""

import pytest

from tests.processes import ROOT, python, run

pytestmark = pytest.mark.one_version

SKIPPING = """
import pytest

def test_expected():
    pytest.skip("needs a CUDA device")

@pytest.mark.skipif(True, reason="it is Tuesday")
def test_marked():
    pass

def test_missing_library():
    pytest.importorskip("absent_library")
"""


def test_a_listed_skip_is_shown_and_any_other_fails(tmp_path, pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("tests.skips")
    (tmp_path / "test_some.py").write_text(SKIPPING)
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.importorskip('absent_package')")
    options = [*pytestconfig.getini("addopts"), "-p", "tests.skips", "--continue-on-collection-errors"]
    result = python("-m", "pytest", *options, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, check=False)
    assert result.returncode == 1
    assert "SKIPPED [1] test_some.py:5: needs a CUDA device" in result.stdout
    assert "1 failed, 1 skipped, 2 errors" in result.stdout
    for reason in ("it is Tuesday", "could not import 'absent_library'", "could not import 'absent_package'"):
        assert f"does not list: {reason}" in result.stdout


@pytest.mark.parametrize(
    ("look_up", "tests", "passes"),
    [
        ("grep ^transformers== requirements/current.txt", "false", True),
        ("false", "true", False),
        ("echo transformers==5.999.0", "false", False),
        ("echo transformers==5.999.0", "true", True),
    ],
    ids=["the pin is the newest", "the look-up fails", "a newer one fails", "a newer one passes"],
)
def test_the_check_of_the_newest_transformers(tmp_path, look_up, tests, passes):
    # Stand-ins for uv, and for the `make` that builds an environment, whose Python then runs the tests.
    build = f"mkdir -p .venv-newest/bin; ln -s /usr/bin/{tests} .venv-newest/bin/python"
    (tmp_path / "uv").write_text(look_up)
    (tmp_path / "build").write_text(build)
    (tmp_path / "requirements").symlink_to(ROOT / "requirements")
    settings = ["UV=sh uv", "MAKE=sh build", "--assume-old=.venv-tools/installed"]
    result = run("make", "--file", ROOT / "Makefile", "test-newest", *settings, cwd=tmp_path, check=False)
    assert (result.returncode == 0) == passes, result.stderr
    assert (tmp_path / ".venv-newest").exists() == ("5.999" in look_up)
