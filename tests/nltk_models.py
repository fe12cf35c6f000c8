"""Convert conda-forge's `nltk_data`, whose models are pickles, to the files that today's NLTK reads.

For machines that cannot reach NLTK's own downloader: python -m tests.nltk_models OLD_FOLDER NEW_FOLDER
"""

import pickle
import shutil
import sys
from pathlib import Path

import nltk
from nltk.classify.maxent import save_maxent_params


def convert(old, new):
    new.mkdir(parents=True, exist_ok=True)
    nltk.data.path.append(str(new))
    # Without conda's permissions: NLTK reads no file that other accounts may write.
    (new / "corpora/words").mkdir(parents=True, exist_ok=True)
    for file in (old / "corpora/words").iterdir():
        shutil.copyfile(file, new / "corpora/words" / file.name)

    tagger = nltk.tag.PerceptronTagger(load=False)
    parts = pickle.loads((old / "taggers/averaged_perceptron_tagger/averaged_perceptron_tagger.pickle").read_bytes())
    tagger.model.weights, tagger.tagdict, tagger.classes = parts
    tagger.save_to_json("eng", str(new / "taggers/averaged_perceptron_tagger_eng"))

    chunker = pickle.loads((old / "chunkers/maxent_ne_chunker/PY3/english_ace_multiclass.pickle").read_bytes())
    classifier = chunker._tagger._classifier
    encoding, folder = classifier._encoding, new / "chunkers/maxent_ne_chunker_tab/english_ace_multiclass"
    folder.parent.mkdir(parents=True, exist_ok=True)
    save_maxent_params(classifier._weights, encoding._mapping, encoding._labels, encoding._alwayson, str(folder))


if __name__ == "__main__":
    convert(*(Path(folder).resolve() for folder in sys.argv[1:]))
