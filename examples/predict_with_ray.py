"""Label Parquet files with an export, on Ray Data: python predict_with_ray.py EXPORT INPUT OUTPUT

It joins the cluster that RAY_ADDRESS names, or else starts one on this machine. Every node needs lasa-runtime, and the
export under the same path or on the Hub.
"""

import argparse
import os
from typing import Any

import pyarrow as pa
import ray

import lasa_runtime

_ENTITY = [("label", pa.string()), ("score", pa.float64()), ("text", pa.string())]
_ENTITY += [("start", pa.int64()), ("end", pa.int64()), ("listed", pa.bool_())]
_LINK = [("id", pa.string()), ("name", pa.string()), ("id_score", pa.float64())]


def column_types(model: lasa_runtime.Model) -> dict[str, pa.DataType]:
    """Stated, since a batch without any entity or label would give its file other types than the rest."""
    label = pa.array(model.labels).type
    entity = pa.struct(_ENTITY + _LINK if model.terms and model.terms.has_ids else _ENTITY)
    return {
        "classes": {"label": label, "score": pa.float64()},
        "multi-label": {"label": pa.list_(label), "score": pa.list_(pa.float64())},
        "regression": {"score": pa.float64()},
    }.get(model.task, {"entities": pa.list_(entity)})


class Predict:
    def __init__(self, model: lasa_runtime.Model, columns: dict[str, str]):
        self.model, self.columns = model, columns

    def __call__(self, batch: pa.Table) -> pa.Table:
        texts = pa.table({field: batch[column] for field, column in self.columns.items()})
        rows = self.model.predict(texts.to_pylist())
        for name, kind in column_types(self.model).items():
            batch = batch.append_column(f"predicted_{name}", pa.array([row[name] for row in rows], kind))
        return batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", help="what `lasa export` saved")
    parser.add_argument("input", help="a Parquet file, or a folder of them")
    parser.add_argument("output", help="a new folder")
    parser.add_argument("--text", default="text", help="the column of the texts")
    parser.add_argument("--text-pair", help="the column of the second texts, for a model of pairs")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if os.path.exists(args.output):
        parser.error(f"{args.output} exists already, and Ray would add to it")

    model = lasa_runtime.load(args.export, threads=1)  # Each worker has one core.
    columns: dict[str, Any] = {"text": args.text} | ({"text_pair": args.text_pair} if args.text_pair else {})
    ray.data.read_parquet(args.input).map_batches(
        Predict,
        fn_constructor_args=(model, columns),
        batch_format="pyarrow",
        batch_size=256,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        # Half, or as many workers as cores would leave none to read and write.
        num_cpus=0.5,
    ).write_parquet(args.output)


if __name__ == "__main__":
    main()
