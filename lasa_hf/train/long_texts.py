"""What to train on of texts that are too long for the model.

A label can be about all of a text, like the mood of a review, or about a part, like a request at the end of a letter.
In the first case every window is an example of it. In the second most would be noise, so the text is cut down to the
windows or the sentences that are like those of its label's other texts, and unlike the rest.
"""

from statistics import median

from datasets import Dataset

from ..common.messages import counted, logger
from ..core.whole_text_lasa import encode_and_mark, fitting_windows
from ..core.windows_lasa import WINDOW_LENGTH
from ..predict.backends.base import chunks
from ..predict.backends.torch import TorchBackend
from ..tasks.whole_text import WholeTextTask
from .likeness import SENTENCE_LENGTH, Extent, Likeness, spread

CHARACTERS_A_TOKEN = 3
# So that no one text outweighs the others.
MOST_WINDOWS = 8
# The column with the number of the row that a part is from.
ORIGIN = "origin"


def windowed(
    predictor: TorchBackend, examples: Dataset, extent: Extent | None = None
) -> tuple[Dataset, Extent | None]:
    """Examples that fit the model, and the `extent` that they were cut by, which is judged unless it is given.

    It also sets the tokenizer, so that the saved model reads long texts whole.
    """
    tokenizer, task = predictor.tokenizer, predictor.task
    if not isinstance(task, WholeTextTask) or len(task.texts) == 2:
        return examples, None
    columns = examples.to_dict()
    texts, fitting_length = columns["text"], CHARACTERS_A_TOKEN * tokenizer.model_max_length
    are_long = [is_cut for part in chunks(texts, len) for is_cut in encode_and_mark(tokenizer, [part])[1]]
    long = [row for row, is_long in enumerate(are_long) if is_long]
    length = fitting_length
    if long and task.has_classes and extent is not Extent.WHOLE:
        likeness = Likeness(predictor, texts, task.strata(columns["label"]), long, length)
        extent = extent or likeness.extent()
    else:
        extent = Extent.WHOLE
    if extent is Extent.SENTENCE:
        length, parts = SENTENCE_LENGTH, {row: [likeness.excerpt(row)] for row in long}
    elif extent is Extent.PASSAGE:
        parts = {row: spread(likeness.passages(row), MOST_WINDOWS) for row in long}
    else:
        windows = {row: [window for window, _ in fitting_windows(tokenizer, texts[row], length)] for row in long}
        parts = {row: spread(each, MOST_WINDOWS) for row, each in windows.items()}
    # A model is best on windows like the texts that it was trained on.
    usual = median(length if is_long else len(text) for text, is_long in zip(texts, are_long, strict=True))
    tokenizer.init_kwargs[WINDOW_LENGTH] = max(1, min(int(usual), fitting_length))
    if not long:
        return examples, None
    long_texts = f"{counted(len(long), 'text')} over {tokenizer.model_max_length} tokens"
    logger.info(f"Training on {extent.value} of the {long_texts}.")
    rows = [(row, part) for row, text in enumerate(texts) for part in parts.get(row, [text])]
    repeated = {name: [column[row] for row, _ in rows] for name, column in columns.items()}
    cut = repeated | {"text": [part for _, part in rows], ORIGIN: [row for row, _ in rows]}
    return Dataset.from_dict(cut), extent
