// The list of labels with its type-ahead. Letters go to the field from anywhere, and digits choose by position.

import { coloured, element, field, fill, percent } from "./dom.js";
import { NONE, allLabels, hasEntities, labelNamed, loose, state } from "./project.js";

const DIGITS = 9;

// `likely` has pairs of a label and its score, and `first` is the label that Enter takes.
export function picker({ likely = [], first, isChosen, choose }) {
  const scores = new Map(likely);
  const list = element("div.options", { id: "options", role: "listbox", ariaLabel: "Labels" });
  const input = field(`Type to find or add a ${hasEntities() ? "type" : "label"}`, { role: "combobox", ariaExpanded: true });
  input.setAttribute("aria-controls", list.id);
  input.oninput = () => draw(typed() ? 0 : -1);
  const typed = () => input.value.trim();
  let options, current;

  function matching() {
    // A few labels keep their places, so that the fingers learn them. Of many, the likeliest come first.
    const score = (label) => (state.labels.length > DIGITS && scores.get(label.id)) || 0;
    const labels = allLabels().toSorted((a, b) => score(b) - score(a));
    if (!typed()) return labels;
    const words = typed().split(/\s+/).map(loose), whole = loose(typed());
    const rank = (label) => (loose(label.name) === whole) + loose(label.name).startsWith(whole);
    const found = labels.filter(({ name }) => words.every((word) => loose(name).includes(word))).sort((a, b) => rank(b) - rank(a));
    return found.length && rank(found[0]) === 2 ? found : [...found, { name: `Add “${typed()}”` }];
  }

  function draw(at = current) {
    let digit = 0;
    options = matching().map((label) => ({ ...label, key: typed() ? "" : label.id === NONE ? "0" : ++digit <= DIGITS ? `${digit}` : "" }));
    current = at;
    fill(list, options.map((option, place) => {
      const score = scores.get(option.id) >= 0.05 && element("small", percent(scores.get(option.id)));
      const made = element("div", { id: `option-${place}`, role: "option", ariaSelected: isChosen(option.id), onclick: () => take(option) },
        element("kbd", { ariaHidden: true }, option.key), element("bdi", option.name), score);
      made.classList.toggle("current", place === current);
      made.classList.toggle("swatch", hasEntities() && "id" in option);
      return coloured(made, option.id ?? 0);
    }));
    input.setAttribute("aria-activedescendant", list.children[current]?.id ?? "");
  }

  async function take(option) {
    const label = option.id ?? await labelNamed(typed());
    input.value = "";
    await choose(label);
    draw(-1);
  }

  // Whether the key was for the picker.
  function onKey({ key }) {
    const keyed = !typed() && options.find((option) => option.key === key);
    if (keyed) take(keyed);
    else if (key === "ArrowDown" || key === "ArrowUp") {
      draw(key === "ArrowDown" ? (current + 1) % options.length : (Math.max(current, 0) || options.length) - 1);
      list.children[current]?.scrollIntoView({ block: "nearest" });
    } else if (key === "Enter" && options[current]) take(options[current]);
    else if (key === "Escape" && (typed() || current >= 0)) {
      input.value = "";
      draw(-1);
    } else return false;
    return true;
  }

  draw(matching().findIndex((label) => label.id === first));
  return { parts: [element("div.row", input), list], input, typed, draw, onKey };
}
