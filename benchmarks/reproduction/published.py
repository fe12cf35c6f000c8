"""The paper's figures for BERT-base, on validation sets."""

# Without and with LaSA. CoNLL's are the split that other work calls validation.
_PLAIN_AND_LASA = {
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
_VARIANTS = {
    "cola": {"no-segmentation": 53.4, "random": 53.8, "nltk": 58.2},
    "mrpc": {"no-segmentation": 91.6, "random": 90.0, "nltk": 91.3},
    "snli": {"cnn-max": 90.9, "attention-max": 90.7, "attention-attention": 90.8},
}
# By task, then by arm.
PUBLISHED = {
    task: {"plain": plain, "lasa": lasa, **_VARIANTS.get(task, {})} for task, (plain, lasa) in _PLAIN_AND_LASA.items()
}
