"""A pytest plugin that fails every skip whose reason is not listed here, so that no test drops out unnoticed."""

import pytest

# docs/contributing.md says how to run each of these.
EXPECTED_REASONS = {
    "Chromium is not installed",
    "LASA_DATA_DIR is not set",
    "NLTK's models are not installed",
    "TRANSFORMERS_EXAMPLES is not set",
    "needs a CUDA device",
    "needs glibc",
}


def _fail_unexpected_skip(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        path, line, message = report.longrepr
        if (reason := message.removeprefix("Skipped: ")) not in EXPECTED_REASONS:
            report.outcome = "failed"
            report.longrepr = f"{path}:{line}: skipped for a reason that tests/skips.py does not list: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_unexpected_skip((yield))
