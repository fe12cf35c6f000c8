"""docs/reproduction.md, from the saved comparisons."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from lasa_hf.core.files_lasa import write_atomically

from .claims import judged_claims, lead
from .experiments import EXPERIMENTS, FROZEN_EXPERIMENTS, HEADS, SEGMENTATIONS, SIZES, SUBSETS
from .formatting import lead_text, markdown_table, task_title
from .published import PUBLISHED
from .size_plot import size_plot

PAGE = Path(__file__).parents[2] / "docs" / "reproduction.md"
NOT_RUN = "not run"


def _score(report: dict[str, Any], name: str) -> str:
    arm = next(arm for arm in report["arms"] if arm["name"] == name)
    return f"{100 * arm['mean']:.1f} ± {100 * arm['deviation']:.1f}"


def _fine_tuned() -> str:
    rows, missing = [], []
    for experiment in EXPERIMENTS.values():
        report = experiment.report()
        if experiment.group == "frozen" or (experiment.group == "paper" and not report):
            continue
        subset = " (subset)" * (experiment.group == "minilm" and experiment.task in SUBSETS)
        title = (task_title(experiment.task) + subset, experiment.model.partition("/")[2])
        paper = "{plain}, {lasa}".format(**PUBLISHED[experiment.task])
        if not report:
            missing.append((*title, paper, NOT_RUN, "", ""))
            continue
        for arm in (arm["name"] for arm in report["arms"][1:]):
            score = _score(report, arm) + f" ({arm})" * (arm != "lasa")
            difference = f"{lead_text(*lead(report, arm, 'plain'))}, {len(report['seeds'])} seeds"
            rows.append((*title, paper, _score(report, "plain"), score, difference))
    return markdown_table(("Task", "Our encoder", "Paper: BERT, LaSA", "Plain", "LaSA", "Difference"), rows + missing)


def _baselines() -> str:
    gaps = (
        f"{100 * report['arms'][0]['mean'] - PUBLISHED[each.task]['plain']:+.1f} on {task_title(each.task)}"
        for each in EXPERIMENTS.values()
        if each.group == "bert" and (report := each.report())
    )
    return f"The baselines differ too. Our plain BERT less the paper's is {', '.join(gaps)}."


def _seeds(seeds: Collection[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, sorted(seeds)))}"


def precision_of(runs: Sequence[dict[str, Any]]) -> str:
    seeds_in = defaultdict(set)
    for run in runs:
        seeds_in["bf16" if run["recipe"]["bf16"] else "fp32"].add(run["seed"])
    mixed = len(seeds_in) > 1
    used = " and ".join(name + f" for {_seeds(seeds)}" * mixed for name, seeds in seeds_in.items())
    seeds_of = defaultdict(list)
    for run in runs:
        if run.get("emulated_bf16"):
            seeds_of[run["arm"]].append(run["seed"])
    emulated = [f"`{arm}`, {_seeds(seeds)}" for arm, seeds in seeds_of.items()]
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
    published = PUBLISHED[EXPERIMENTS[name].task]
    rows = [
        (
            f"`{arm}`",
            str(published.get(arm, "")),
            _score(report, arm),
            "" if arm == "lasa" else lead_text(*lead(report, arm, "lasa")),
            f"{spans[arm]:.1f}" if spans[arm] else "",
        )
        for arm in ("lasa", "plain", *SEGMENTATIONS, *HEADS, *SIZES)
    ]
    header = ("Arm", "Paper, fine-tuned", f"Our `{report['metric']}`", "Less LaSA's", "Spans a row")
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
        "its [95% interval](comparing.md#the-statistics). No setting was tuned, for any arm. Each run used one or\n"
        "two cores of an AMD EPYC or an Intel Xeon.",
        "## Claims",
        "The paper fine-tunes its encoder, so a frozen run is evidence on a claim and no direct test of it. No\n"
        "interval allows for the number of comparisons, so expect one in twenty to leave out zero by chance. An\n"
        "outcome is borderline if its interval ends within 0.1 of zero.",
        markdown_table(("The paper's claim", "Our result"), judged_claims()),
        "The paper ranks the segmentations by their mean over GLUE. On MRPC its own LaSA is behind no segmentation\n"
        "and NLTK's chunks. It ranks the heads on SNLI: CNN-CNN {lasa}, CNN-Max {cnn-max}, Attention-Max\n"
        "{attention-max} and Attention-Attention {attention-attention}.".format(**PUBLISHED["snli"]),
        "It finds dictionaries of 20,000 to 500,000 phrases best, in a head without `t₁`. Our sizes keep `t₁` and\n"
        "stop at 400,000, so they test that claim only against an empty dictionary. Its figures for GLUE's test\n"
        "sets, MNLI's mismatched set and PMI dictionaries are not tested.",
        "## Fine-tuned",
        "Batches of 32, 128 pieces. BERT: three epochs at 2e-5. MiniLM: one epoch at 1e-4, and three on\n"
        "CoNLL-2003. The metric is accuracy, but Matthews for CoLA, Pearson for STS-B and F1 for MRPC and\n"
        "CoNLL-2003. On STS-B both arms train on standardised targets, which the paper's recipe does not mention.",
        _fine_tuned(),
        _baselines(),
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
        "Calling every MRPC pair a paraphrase gives an F1 of 81.2, as 279 of the 408 are. `plain` and\n"
        "`attention-max` score about that, so a lead over them there says little.",
        *(section for name in FROZEN_EXPERIMENTS for section in _frozen(name)),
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
        "`--fp32` or `--emulate-bf16`. The arms of a seed have the same precision.",
        _precisions(),
    ]
    return "\n\n".join(sections) + "\n"


def write_page() -> None:
    write_atomically(PAGE, page().encode())
    for name in FROZEN_EXPERIMENTS:
        if report := EXPERIMENTS[name].report():
            write_atomically(PAGE.with_name(f"{name}.svg"), size_plot(report).encode())
