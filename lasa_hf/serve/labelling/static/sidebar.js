// How far the work is, and the labels: adding, renaming, merging and deleting them.

import { button, byId, coloured, counted, element, field, fill, form, number } from "./dom.js";
import { allLabels, hasEntities, save, state } from "./project.js";

const [progress, list] = [element("div"), element("div")];
let drawn;

function entry(label, change) {
  const made = element("details", { name: "label" }, element("summary", element("bdi", label.name), element("small", number(label.count))));
  if (hasEntities()) coloured(made.firstChild, label.id).className = "swatch";
  made.ontoggle = () => {
    if (!made.open) return;
    const name = field("Name", { value: label.name, required: true });
    const others = allLabels().filter(({ id }) => id !== label.id);
    const target = element("select.grow", { ariaLabel: "Merge into" }, others.map(({ id, name }) => element("option", { value: id }, name)));
    fill(made, made.firstChild,
      form("form.row", () => change({ id: label.id, name: name.value }), name, element("button", "Rename")),
      others.length > 0 && form("form.row", () => change({ id: label.id, becomes: Number(target.value) }), element("button", "Merge into"), target),
      element("div.row", button(`Delete, with its ${counted(label.count, hasEntities() ? "mark" : "answer")}`, () => change({ id: label.id, becomes: null }), "quiet")));
  };
  return made;
}

// `changed` is called once a label has been added or changed.
export function drawSidebar(changed) {
  const change = async (label) => { await save({ labels: [label] }); await changed(); };
  if (!drawn) {
    const name = field(hasEntities() ? "New type" : "New label", { required: true });
    const add = form("form.row", async () => { await change({ name: name.value }); name.value = ""; }, name, element("button", "Add"));
    fill(document.querySelector("aside"), progress, element("h2", hasEntities() ? "Types" : "Labels"), list, add,
      element("small", `Choose a ${hasEntities() ? "type" : "label"} to rename, merge or delete it.`));
  }
  fill(progress,
    element("p", element("span.big", number(state.answered)), ` of ${counted(state.texts, "text")} answered`),
    element("p.faint", [counted(state.audited, "audit row"), hasEntities() && `${counted(state.terms, "term")} listed`].filter(Boolean).join(" · ")),
    state.embedded < state.texts && element("p.faint", `Reading the texts: ${number(state.embedded)} so far`),
    state.learning && element("p.faint", "The model is learning from your answers…"),
    state.problem && element("p.faint.text", `The model could not retrain. ${state.problem}`));
  // Only if they differ, or a name that is being typed would be lost.
  const labels = JSON.stringify([state.labels, state.none]);
  if (drawn === labels) return;
  drawn = labels;
  fill(list, state.labels.map((label) => entry(label, change)),
    !hasEntities() && element("div.none.faint", "none of these", element("small", number(state.none))));
  fill(byId("names"), allLabels().map(({ name }) => element("option", { value: name })));
}
