"""docs/reproduction.md, from the saved comparisons."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lasa_hf.core.files_lasa import write_atomically

from .experiments import EXPERIMENTS, HEADS, SEGMENTATIONS, SIZES, SUBSETS
from .size_plot import size_plot

PAGE = Path(__file__).parents[2] / "docs" / "reproduction.md"
NOT_RUN = "not run"

_TASKS = {"cola": "CoLA", "sst2": "SST-2", "stsb": "STS-B", "conll2003": "CoNLL-2003"}
# BERT-base without and with LaSA, on validation sets. CoNLL's are the split that other work calls validation.
_PAPER = {
    "cola": (51.7, 59.1),
    "sst2": (92.0, 93.5),
    "mnli": (84.0, 84.7),
    "qnli": (91.3, 91.7),
    "rte": (68.7, 71.1),
    "mrpc": (91.0, 91.2),
    "qqp": (90.8, 91.2),
    "stsb": (89.0, 90.0),
    "snli": (90.6, 91.3),
    "conll2003": (95.7, 96.2),
}


class Claim(NamedTuple):
    """That LaSA beats `arm` in these experiments."""

    text: str
    arm: str
    experiments: tuple[str, ...]


_FROZEN = ("frozen-cola", "frozen-mrpc")
_CLAIMS = (
    Claim("LaSA beats fine-tuned BERT-base", "plain", ("bert-cola", "bert-rte", "bert-mrpc", "bert-stsb")),
    Claim("Dictionary spans beat no segmentation", "no-segmentation", (*_FROZEN, "minilm-snli")),
    Claim("They beat random spans", "random", _FROZEN),
    Claim("They beat NLTK's chunks", "nltk", _FROZEN),
    Claim("They beat an empty dictionary", "size-0", _FROZEN),
    Claim("CNN-CNN beats CNN-Max", "cnn-max", _FROZEN),
    Claim("It beats Attention-Max", "attention-max", _FROZEN),
    Claim("It beats Attention-Attention", "attention-attention", _FROZEN),
    Claim("LaSA helps RoBERTa-large", "plain", ("paper-cola-roberta-large",)),
    Claim("It helps SpanBERT", "plain", ("paper-cola-spanbert-base-cased",)),
    Claim("It helps BERT-large", "plain", ("paper-cola-bert-large-uncased-whole-word-masking",)),
)


def task_title(name: str) -> str:
    return _TASKS.get(name, name.upper())


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])


def lead_text(mean: float, low: float, high: float) -> str:
    return f"{100 * mean:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def _score(report: dict[str, Any], name: str) -> str:
    arm = next(arm for arm in report["arms"] if arm["name"] == name)
    return f"{100 * arm['mean']:.1f} ± {100 * arm['deviation']:.1f}"


def _lead(report: dict[str, Any], arm: str, other: str) -> tuple[float, float, float]:
    """How far `arm` is ahead of `other`, and the interval."""
    found = next(each for each in report["differences"] if {each["arm"], each["baseline"]} == {arm, other})
    sign = 1 if found["arm"] == arm else -1
    low, high = sorted(sign * end for end in found["interval"])
    return sign * found["mean"], low, high


def _outcome(claim: Claim) -> str:
    outcomes = []
    for experiment in map(EXPERIMENTS.__getitem__, claim.experiments):
        if report := experiment.report():
            _, low, high = _lead(report, "lasa", claim.arm)
            outcome = "held" if low > 0 else "the reverse held" if high < 0 else "no measurable difference"
            setting = {"frozen": ", frozen", "minilm": ", MiniLM"}.get(experiment.group, "")
            outcomes.append(f"{task_title(experiment.task)}{setting}: {outcome}")
    return "; ".join(outcomes) or "Not tested"


def _fine_tuned() -> str:
    rows, missing = [], []
    for experiment in EXPERIMENTS.values():
        report = experiment.report()
        if experiment.group == "frozen" or (experiment.group == "paper" and not report):
            continue
        subset = " (subset)" * (experiment.group == "minilm" and experiment.task in SUBSETS)
        title = (task_title(experiment.task) + subset, experiment.model.partition("/")[2])
        paper = "{}, {}".format(*_PAPER[experiment.task])
        if not report:
            missing.append((*title, paper, NOT_RUN, "", ""))
            continue
        for arm in (arm["name"] for arm in report["arms"][1:]):
            score = _score(report, arm) + f" ({arm})" * (arm != "lasa")
            lead = f"{lead_text(*_lead(report, arm, 'plain'))}, {len(report['seeds'])} seeds"
            rows.append((*title, paper, _score(report, "plain"), score, lead))
    return markdown_table(("Task", "Our encoder", "Paper: BERT, LaSA", "Plain", "LaSA", "Difference"), rows + missing)


def precision_of(runs: Sequence[dict[str, Any]]) -> str:
    used = " and ".join(sorted({"bf16" if run["recipe"]["bf16"] else "fp32" for run in runs}))
    seeds_of: dict[str, list[str]] = {}
    for run in runs:
        if run.get("emulated_bf16"):
            seeds_of.setdefault(run["arm"], []).append(str(run["seed"]))
    emulated = [f"`{arm}`, seed{'s' * (len(seeds) > 1)} {', '.join(seeds)}" for arm, seeds in seeds_of.items()]
    return used + (f" (emulated, and so slower, for {'; '.join(emulated)})" if emulated else "")


def _precisions() -> str:
    names = defaultdict(list)
    for name, experiment in EXPERIMENTS.items():
        if report := experiment.report():
            names[precision_of(report["runs"])].append(f"`{name}`")
    return markdown_table(("Trained in", "Experiments"), ((used, ", ".join(each)) for used, each in names.items()))


def _frozen(name: str) -> list[str]:
    task, report = task_title(EXPERIMENTS[name].task), EXPERIMENTS[name].report()
    if not report:
        return [f"### {task}", "Not run."]
    spans = {arm["name"]: arm["mean_spans"] for arm in report["arms"]}
    rows = [
        (
            f"`{arm}`",
            _score(report, arm),
            "" if arm == "lasa" else lead_text(*_lead(report, arm, "lasa")),
            f"{spans[arm]:.1f}" if spans[arm] else "",
        )
        for arm in ("lasa", "plain", *SEGMENTATIONS, *HEADS, *SIZES)
    ]
    header = ("Arm", f"`{report['metric']}`", "Less LaSA's", "Spans a row")
    return [
        f"### {task}, {len(report['seeds'])} seeds",
        markdown_table(header, rows),
        f"![Score and spans a row by dictionary size]({name}.svg)",
    ]


def page() -> str:
    sections = [
        "# The paper, beside our runs",
        "<!-- Written by `python -m benchmarks.reproduction`. Edit benchmarks/reproduction/page.py. -->",
        "The paper is Bao, Zhang and Zhao, *Span Fine-tuning for Pre-trained Language Models* (2021); its figures\n"
        "here are from the draft *Later Span Adaptation for Language Understanding*. Ours are on the\n"
        "[validation sets](contributing.md#real-data), as mean ± standard deviation over seeds, and a difference has\n"
        "its [95% interval](comparing.md#the-statistics). No setting was tuned, for any arm.",
        "## Claims",
        "The paper fine-tunes its encoder, so a frozen run is evidence on a claim and no direct test of it. No\n"
        "interval allows for the number of comparisons, so expect one in twenty to leave out zero by chance.",
        markdown_table(("The paper's claim", "Our result"), ((claim.text, _outcome(claim)) for claim in _CLAIMS)),
        "Its figures for GLUE's test sets, MNLI's mismatched set and PMI dictionaries are not tested.",
        "## Fine-tuned",
        "Batches of 32, 128 pieces. BERT: three epochs at 2e-5. MiniLM: one epoch at 1e-4, and three on\n"
        "CoNLL-2003. The metric is accuracy, but Matthews for CoLA, Pearson for STS-B and F1 for MRPC and CoNLL-2003.",
        _fine_tuned(),
        "MiniLM is smaller than the paper's encoders, and a [subset](contributing.md#real-data) is at most a tenth\n"
        "of the training set, so their scores are not comparable with the paper's. QQP is scored on a held-out\n"
        "tenth of its subset, and MNLI on its matched set. SNLI alone has an arm without segmentation, chosen\n"
        "because LaSA leads there.",
        "`authors-release` is our own code for the head of the authors' release: windows that look forward over a\n"
        "zero-filled grid of 64 spans of 16 pieces, special tokens as spans, and `t₁` through BERT's pooler. It has\n"
        "the other arms' dictionary, word splitter and optimiser, where the release's Adam has no bias correction.\n"
        "Its saved settings say `plain`, because its encoder is a stock one.",
        "## Frozen BERT-base",
        "Three epochs at 5e-4, batches of 32. The plain arm trains BERT's pooler and a linear layer.\n"
        "`size-N` has the N most frequent phrases, and `lasa` has 400,000.",
        *(section for name in _FROZEN for section in _frozen(name)),
        "## Running it",
        '```sh title="needs LASA_DATA_DIR and NLTK\'s models"\n'
        "python -m benchmarks.reproduction frozen bert minilm\n```",
        "Each run's settings, scores and predictions are in `benchmarks/results`, and the command skips those that\n"
        "are there. The group `paper` is the whole grid of four encoders and ten tasks, from the Hub, for a GPU; its\n"
        "data has never been loaded here. `--list` names every experiment.",
        "Processes with one thread each make better use of a few cores than one process does. This makes the runs of\n"
        "chosen seeds and arms. Start the command above once they have ended, to compare them.",
        '```sh title="needs LASA_DATA_DIR"\n'
        "OMP_NUM_THREADS=1 python -m benchmarks.reproduction.single_run bert-cola 44 authors-release plain lasa\n```",
        "Training is in bf16 where the hardware has it. To match our runs on other hardware, give `single_run`\n"
        "`--fp32` or `--emulate-bf16`.",
        _precisions(),
    ]
    return "\n\n".join(sections) + "\n"


def write_page() -> None:
    write_atomically(PAGE, page().encode())
    for name in _FROZEN:
        if report := EXPERIMENTS[name].report():
            write_atomically(PAGE.with_name(f"{name}.svg"), size_plot(report).encode())
