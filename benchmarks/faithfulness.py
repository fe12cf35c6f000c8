"""Does masking the spans that an explanation ranks highest change the prediction more than masking at random?

python -m benchmarks.faithfulness MODEL             # `explain`, on SST-2 validation
python -m benchmarks.faithfulness MODEL --compare   # other methods too, on training rows
"""

import argparse
import math
import time
from collections.abc import Callable

import torch
from torch import Tensor

from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.quality.explaining.attribution import attribute
from lasa_hf.quality.explaining.masking import MaskedText

from .attribution_methods import integrated_gradients, occlusion
from .sst2 import sentences

Method = Callable[[MaskedText, int], Tensor]

_RANDOM_DRAWS = 3
_COMPARED_ROWS = 100
# Most training rows are fragments of a sentence, and validation rows are whole ones.
_SENTENCE_WORDS = 12


def _shapley(*order_pairs: int) -> Method:
    return lambda text, label: attribute(text, *order_pairs).contributions[:, label]


def _logits_after_deleting(text: MaskedText, deleted: Tensor) -> Tensor:
    rows = []
    for kept in ~deleted:
        row = {name: torch.tensor(values)[kept] for name, values in text.inputs.items()}
        row["span_ids"] = row["span_ids"].unique(return_inverse=True)[1]  # The spans that remain count from 1.
        rows.append({name: values.tolist() for name, values in row.items()})
    return torch.stack(text.backend.logits(rows))


def _falls(text: MaskedText, method: Method, generator: torch.Generator) -> list[float]:
    """How far the predicted probability falls: top spans and random pieces masked, then both deleted."""
    in_span = text.span_pieces.any(0)
    before, label = text.logits_without_pieces(torch.zeros_like(in_span)[None])[0].softmax(0).max(0)
    best = method(text, int(label)).topk(math.ceil(len(text.places) / 5)).indices
    chosen = torch.zeros(1 + _RANDOM_DRAWS, len(in_span), dtype=torch.bool)
    chosen[0] = text.span_pieces[best].any(0)
    for row in chosen[1:]:
        row[in_span.float().multinomial(int(chosen[0].sum()), generator=generator)] = True
    falls = []
    for logits in (text.logits_without_pieces(chosen), _logits_after_deleting(text, chosen)):
        fall = before - logits.softmax(1)[:, label]
        falls += [float(fall[0]), float(fall[1:].mean())]
    return falls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a model trained on SST-2")
    parser.add_argument("--compare", action="store_true")
    args = parser.parse_args()
    backend = TorchBackend.load(args.model, device=torch.device("cpu"))
    methods = {"explain": _shapley()}
    if args.compare:
        texts = [text for text in sentences("train") if len(text.split()) >= _SENTENCE_WORDS][:_COMPARED_ROWS]
        methods = {
            "occlusion": occlusion,
            "integrated gradients": integrated_gradients,
            "Shapley, 2 orders": _shapley(1),
            "Shapley, 4 orders": _shapley(2),
        }
    else:
        texts = sentences("validation")
    print(f"Mean fall in the predicted probability over {len(texts)} rows, as top spans / random pieces")
    for name, method in methods.items():
        generator, start = torch.Generator().manual_seed(0), time.process_time()
        falls = torch.tensor([_falls(MaskedText(backend, (text,)), method, generator) for text in texts]).mean(0)
        masked, deleted = (f"{top:.3f} / {drawn:.3f} = {top / drawn:.1f}×" for top, drawn in falls.view(2, 2))
        print(f"{name:<22}masked {masked}   deleted {deleted}   {time.process_time() - start:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main()
