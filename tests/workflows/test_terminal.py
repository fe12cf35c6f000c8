import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lasa_cli.terminal import printable, table_text
from lasa_hf.common.progress import progress_bar
from lasa_hf.workflows import train
from tests.workflows import samples

MARKUP = "[red]a[/b] :smile: \\[x]"
ERASE_LINE = "\x1b[2K"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def open_terminal(monkeypatch):
    """A function, because pytest replaces standard error between a fixture and its test."""

    def open_():
        monkeypatch.setattr(sys, "stderr", Terminal())
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr("lasa_hf.common.progress._CONSOLE.is_interactive", True)
        return sys.stderr

    return open_


def test_columns_are_aligned_by_their_width_on_screen():
    assert table_text([("label", "n"), ("中文", "1,000"), ("e\u0301", "")], "<>").split("\n") == [
        "label      n",
        "中文   1,000",
        "e\u0301",
    ]


def test_a_narrow_terminal_loses_nothing_and_reads_no_markup(monkeypatch):
    for name, value in {"COLUMNS": "8", "TERM": "dumb", "FORCE_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    row = (MARKUP, "long " * 50 + "end", "0.1234")
    assert table_text([row], "<<>") == "  ".join(row)


@given(st.text())
def test_any_text_reaches_the_table(text):
    assert "".join(table_text([(text, "1")], "<>").split()) == "".join(printable(text).split()) + "1"


def test_no_bar_is_drawn_in_a_log(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    with progress_bar("Scoring", "row", True, total=2) as bar:
        bar.update(2)
    assert capsys.readouterr() == ("", "")


def test_messages_go_above_the_bar_unchanged_and_results_to_standard_output(capsys, open_terminal):
    terminal = open_terminal()
    with progress_bar("Scoring", "row", True, total=2000, initial=500) as bar:
        bar.update(1000)
        print(MARKUP * 9, file=sys.stderr)
        print(MARKUP, end="", file=sys.stderr, flush=True)
        print("result")
    assert "1,500/2,000 rows" in terminal.getvalue()
    assert f"{ERASE_LINE}{MARKUP * 9}\n" in terminal.getvalue()
    assert f"{ERASE_LINE}{MARKUP}\n" in terminal.getvalue()
    assert terminal.getvalue().endswith(ERASE_LINE)
    assert capsys.readouterr().out == "result\n"
    assert sys.stderr is terminal


def test_an_interrupted_training_takes_its_bar_away(open_terminal, steady_base, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    base, terminal = steady_base(), open_terminal()
    monkeypatch.setattr("transformers.Trainer.training_step", interrupt)
    with pytest.raises(KeyboardInterrupt) as _kept_alive:
        train(samples.rows("classes"), base, tmp_path / "out", max_steps=3, show_progress=True)
    assert "0/3 steps" in terminal.getvalue()
    assert sys.stderr is terminal
