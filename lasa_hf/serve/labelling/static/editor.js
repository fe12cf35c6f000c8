// One text and its answer. An editor has its `parts`, and `onKey` says whether it used a key.

import { button, element } from "./dom.js";
import { entityEditor } from "./entities.js";
import { picker } from "./picker.js";
import { NONE, hasEntities, save, state } from "./project.js";

function classEditor(row, given, answer) {
  const isSingle = state.task === "classes";
  const one = (value) => value && (value[0] ?? NONE);
  const chosen = new Set(isSingle ? [one(given)] : given ?? row.suggested);
  const labels = picker({
    likely: row.likely,
    first: isSingle ? one(row.suggested ?? given) : undefined,
    isChosen: (label) => chosen.has(label),
    choose(label) {
      if (isSingle || label === NONE) return answer(label === NONE ? [] : [label]);
      if (!chosen.delete(label)) chosen.add(label);
    },
  });
  return {
    labels,
    text: element("p.text", { id: "text" }, row.text),
    value: !isSingle && (() => [...chosen]),
    hint: isSingle ? "Press Enter for the outlined label, a digit for another, or type its name." : "A digit or a typed name ticks a label.",
  };
}

// `done` is awaited once the answer is saved.
export function editor(row, done) {
  const isAudit = row.source === "audit", isAnswered = row.value && row.source !== "skipped";
  let isBusy = false;

  async function answer(value) {
    if (isBusy) return;
    isBusy = true;
    try {
      await save({ answers: [{ id: row.id, value, audit: isAudit }] }, row);
      await done();
    } finally {
      isBusy = false;
    }
  }

  const given = isAnswered ? row.value : undefined;
  const own = hasEntities() ? entityEditor(row, row.suggested ?? given) : classEditor(row, given, answer);
  const leave = () => isAnswered ? done() : answer(null);
  const title = isAudit ? "Audit row: picked at random to measure the model, so it has no suggestion"
    : isAnswered ? "Change your answer" : `Text ${row.id}`;
  return {
    parts: [
      element("section.card", element("div.faint", title), own.text),
      element("section.card", own.labels.parts, element("div.row",
        own.value && button("Save", () => answer(own.value()), "primary", "Enter"),
        button(isAnswered ? "Leave as it is" : "Skip", leave, "", "-"),
        element("span.faint.grow.keys", own.hint)), own.details),
    ],
    undo: own.undo,
    redraw() {
      own.redraw?.();
      own.labels.draw(-1);
    },
    onKey(event) {
      const { key } = event, isEmpty = !own.labels.typed();
      if (isBusy) return true;
      if (own.labels.onKey(event) || (isEmpty && own.onKey?.(event))) return true;
      if (isEmpty && key === "-") leave();
      else if (isEmpty && key === "Enter" && own.value) answer(own.value());
      else {
        if (/^\S$/u.test(key)) own.labels.input.focus();
        return false;
      }
      return true;
    },
  };
}
