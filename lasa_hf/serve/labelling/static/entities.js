// Marking entities in one text, with the mouse or the keyboard. All offsets count code points.

import { button, element, field, fill, form, marked } from "./dom.js";
import { picker } from "./picker.js";
import { nameOf, save, state } from "./project.js";

const LETTER = /^[\p{L}\p{N}]/u;
// In these scripts an entity can end at any character.
const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]/u;
const ORIGINS = { list: "from the list", model: "from the model" };

// What a selection snaps to: words, or else single characters as a reader sees them, such as a whole emoji.
function unitsOf(text, joinsLetters) {
  const units = [];
  let start = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    const end = start + Array.from(segment).length, last = units.at(-1);
    const joins = joinsLetters && LETTER.test(segment) && !UNSPACED.test(segment);
    if (joins && last?.joins && last.end === start) last.end = end;
    else if (segment.trim()) units.push({ start, end, joins });
    start = end;
  }
  return units;
}

const overlaps = (a, b) => a.start < b.end && b.start < a.end;
const isSame = (a, b) => a.start === b.start && a.end === b.end;

export function entityEditor(row, start = []) {
  const characters = Array.from(row.text), words = unitsOf(row.text, true), earlier = [];
  const textOf = (span) => characters.slice(span.start, span.end).join("");
  const text = element("p.text.marking", { id: "text" }), details = element("ul.rows", { ariaLabel: "Entities" });
  // The model would then find the term, and its score on this row would mean nothing.
  const canList = row.source !== "audit";
  let spans = start, picked = null, listing = null;

  function change(next) {
    earlier.push(spans);
    spans = next;
    draw();
  }

  function pick(range) {
    picked = range && { start: range.start, end: range.end };
    draw();
  }

  function offsetOf(node, offset) {
    const before = new Range();
    before.selectNodeContents(text);
    const side = before.comparePoint(node, offset);
    if (side) return side < 0 ? 0 : characters.length;
    before.setEnd(node, offset);
    return Array.from(before.toString()).length;
  }

  // A click takes the innermost entity or else the word, and with Alt a selection keeps parts of words.
  function readSelection(isExact) {
    const selection = getSelection(), range = selection.rangeCount && selection.getRangeAt(0);
    if (!range || !range.intersectsNode(text)) return;
    const from = offsetOf(range.startContainer, range.startOffset), to = offsetOf(range.endContainer, range.endOffset);
    const units = isExact ? unitsOf(row.text, false) : words;
    selection.removeAllRanges();
    if (from === to) {
      const around = (span) => span.start <= from && from <= span.end;
      return pick(spans.filter(around).sort((a, b) => a.end - a.start - b.end + b.start)[0] ?? units.findLast(around));
    }
    const touched = units.filter((unit) => overlaps(unit, { start: from, end: to }));
    pick(touched.length ? { start: touched[0].start, end: touched.at(-1).end } : null);
  }

  function step(forward, extend) {
    if (!picked) return pick(words.at(forward ? 0 : -1));
    const next = words.find((word) => word.start >= picked.end);
    if (!extend) return pick((forward ? next : words.findLast((word) => word.end <= picked.start)) ?? picked);
    const last = forward ? next : words.findLast((word) => word.end < picked.end && word.start >= picked.start);
    pick({ start: picked.start, end: (last ?? picked).end });
  }

  const labels = picker({
    isChosen: () => false,
    choose(label) {
      readSelection();
      if (!picked) throw new Error("Select some text first, and then its type.");
      change([...spans.filter((span) => !isSame(span, picked)), { ...picked, label }]);
    },
  });
  // On a touch screen, the selection has to outlast the tap on a type.
  labels.parts[1].onmousedown = (event) => event.preventDefault();

  async function addToList(span, id) {
    await save({ terms: [{ term: textOf(span), label: span.label, id }] }, row);
    const length = span.end - span.start, term = textOf(span).toLowerCase(), ends = new Set(words.map(({ end }) => end));
    const others = words.map(({ start }) => ({ start, end: start + length, label: span.label, by: "list" }))
      .filter((each) => ends.has(each.end) && textOf(each).toLowerCase() === term && !spans.some((old) => overlaps(old, each)));
    spans = [...spans.map((each) => each === span ? { ...each, by: "list" } : each), ...others];
    listing = null;
    earlier.length = 0;
    draw();
  }

  async function dropFromList(span) {
    await save({ terms: [{ term: textOf(span), label: span.label, use: "drop" }] }, row);
    spans = spans.filter((each) => each.by !== "list" || textOf(each).toLowerCase() !== textOf(span).toLowerCase());
    earlier.length = 0;
    draw();
  }

  function askForId(span) {
    listing = span;
    draw();
    details.querySelector("input")?.focus();
  }

  function described(span) {
    const id = field("Its id, if it has one");
    const actions = span === listing
      ? form("form.row", () => addToList(span, id.value), id, element("button.primary", "Add"), button("Cancel", () => askForId(null)))
      : element("span",
        span.by === "list" && button("Take off the list", () => dropFromList(span), "quiet"),
        span.by !== "list" && canList && button("Add to the list", () => askForId(span), "quiet"),
        button("Remove", () => change(spans.filter((each) => each !== span)), "quiet"));
    return element("li", element("span.grow", element("bdi", textOf(span)), " ", element("bdi.chip", nameOf(span.label)), " ",
      element("small", ORIGINS[span.by])), actions);
  }

  function draw() {
    fill(text, marked(row.text, spans, nameOf, picked));
    fill(details, spans.toSorted((a, b) => a.start - b.start).map(described));
  }

  // The button may come up outside the text.
  text.onmousedown = () => addEventListener("mouseup", ({ altKey }) => readSelection(altKey), { once: true });
  draw();
  return {
    labels, text, details,
    redraw() {
      spans = spans.filter((span) => state.labels.some(({ id }) => id === span.label));
      draw();
    },
    value: () => spans.map(({ by, ...span }) => span),
    hint: "Select text, or use ← → and Shift. A digit marks it, Backspace unmarks it, and + adds it to the list.",
    undo() {
      if (!earlier.length) return false;
      spans = earlier.pop();
      draw();
      return true;
    },
    onKey({ key, shiftKey }) {
      const exact = picked ? spans.filter((span) => isSame(span, picked)) : [];
      const meant = exact.length || !picked ? exact : spans.filter((span) => overlaps(span, picked));
      if (key === "ArrowRight" || key === "ArrowLeft") step(key === "ArrowRight", shiftKey);
      else if (key === "Escape") pick(null);
      else if ((key === "Backspace" || key === "Delete") && meant.length) change(spans.filter((span) => !meant.includes(span)));
      else if (key === "+" && canList && meant.length) askForId(meant[0]);
      else return false;
      return true;
    },
  };
}
