"""Generated data that a tiny encoder can learn in a few steps."""

import csv
import random

FILLERS = ["she", "moved", "to", "the", "film", "was", "as", "well", "in", "or"]


def _sentence(generator, *words):
    words = [*generator.choices(FILLERS, k=6), *words]
    generator.shuffle(words)
    return " ".join(words)


def rows(task, count=80, seed=0):
    generator = random.Random(seed)
    made = []
    for number in range(count):
        mood, place = ("good", "bad")[number % 2], ("city", "york")[number // 2 % 2]
        text = _sentence(generator, mood, place)
        if task == "classes":
            made.append({"review": text, "verdict": {"good": "liked", "bad": "disliked"}[mood]})
        elif task == "multi-label":
            made.append({"text": text, "labels": [word for word in (mood, place) if word in ("good", "city")]})
        elif task == "regression":
            made.append(
                {"sentence1": _sentence(generator), "sentence2": text, "price": 5000.5 + 2000 * (mood == "good")}
            )
        elif task == "entities":
            text = _sentence(generator, "new_york_city", "Bob").replace("_", " ")
            types = {"new york city": "ORG", "new york": "LOC", "Bob": "PER"}
            found = [(text.index(name), name, label) for name, label in types.items()]
            entities = [{"start": start, "end": start + len(name), "label": label} for start, name, label in found]
            made.append({"text": text, "entities": entities})
        else:
            words = _sentence(generator, "new_york", "Bob").replace("_", " ").split()
            tags = [{"new": "B-LOC", "york": "I-LOC", "Bob": "B-PER"}.get(word, "O") for word in words]
            made.append({"tokens": words, "tags": tags})
    return made


def write_csv(path, records):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    return str(path)


TOPICS = ["film", "york", "good"]


def topics(count, labels=TOPICS, seed=0):
    """Rows that repeat their label, so that even a random encoder's mean vector tells it."""
    generator = random.Random(seed)
    fillers = ["she", "to", "the", "was", "as", "well", "in", "or"]
    return [
        {"text": " ".join(generator.sample([label] * 4 + generator.sample(fillers, 2), 6)), "label": label}
        for _ in range(count)
        for label in labels
    ]
