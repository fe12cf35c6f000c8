// Discovering, labelling and going through the answers. A view is an async function of the `page`, as in main.js.

import { button, counted, element, field, fill, form, number } from "./dom.js";
import { editor } from "./editor.js";
import { NONE, allLabels, chips, get, hasEntities, labelNamed, nameOf, save, shown, state } from "./project.js";

// What each view was last asked for, so that it looks the same on coming back.
const memory = { query: "", byMeaning: false, groups: null, many: false, label: "", filter: { query: "", label: "", start: 0 } };

export function forgetGroups() {
  memory.groups = null;
}

// Rows to untick. `accept` gets those that are ticked, and the others.
function ticked(rows, controls, accept) {
  const boxes = rows.map(() => element("input", { type: "checkbox", checked: true }));
  const submit = element("button.primary"), all = button("", () => {
    const checked = !boxes.some((box) => box.checked);
    for (const box of boxes) box.checked = checked;
    count();
  }, "quiet");
  const having = (checked) => rows.filter((_, at) => boxes[at].checked === checked);
  function count() {
    submit.textContent = `Accept ${having(true).length}`;
    all.textContent = having(true).length ? "Untick all" : "Tick all";
  }
  count();
  const lines = rows.map((row, at) => element("li",
    element("label", boxes[at], element("span.text", row.text)), row.suggested?.length > 1 && chips(row.suggested)));
  const made = form("form", () => accept(having(true), having(false)), element("div.row", controls, submit, all), element("ul.rows", lines));
  made.onchange = count;
  made.onkeydown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move && (event.target === submit || boxes.includes(event.target))) {
      event.preventDefault();
      (boxes[boxes.indexOf(event.target) + move] ?? submit).focus();
    }
  };
  return made;
}

function toName(rows, done) {
  const name = field("Their label", { required: true });
  name.setAttribute("list", "names");
  return ticked(rows, name, async (accepted) => {
    if (!accepted.length) return;
    const label = await labelNamed(name.value);
    await save({ answers: accepted.map(({ id }) => ({ id, value: label === NONE ? [] : [label] })) });
    done();
  });
}

export async function discover(page) {
  const query = field("Search the texts", { type: "search", value: memory.query });
  const search = (byMeaning) => {
    Object.assign(memory, { query: query.value.trim(), byMeaning });
    page.again();
  };
  const bar = form("form.row", () => search(false), query, element("button", "By word"), button("By meaning", () => search(true)));
  if (memory.query) {
    const { total, rows } = await get("search", { query: memory.query, by_meaning: memory.byMeaning });
    const title = total === null ? "The nearest in meaning" : `${counted(total, "text")} with these words`;
    const found = hasEntities()
      ? element("ul.rows", rows.map((row) => element("li", shown(row.text, row.suggested), button("Label", () => page.edit(row), "quiet"))))
      : toName(rows, () => { forgetGroups(); page.again(); });
    const clear = button("Clear the search", () => { query.value = ""; search(false); }, "quiet");
    return page.show(bar, element("section.card", element("div.row", element("b.grow", title), clear), rows.length > 0 && found));
  }
  if (hasEntities()) return page.show(bar, element("p.faint", "Search for a term to see where it is marked, or for texts that have a rare type."));

  // Groups stay while one works through them. They are dropped once a text may have got its answer elsewhere.
  if (memory.groups?.answered !== state.answered) memory.groups = { all: await get("groups"), answered: state.answered, embedded: state.embedded };
  const { all, embedded } = memory.groups;
  const cards = all.map((group) => {
    const summary = element("summary", element("small", `about ${number(group.size)}`),
      element("b", group.phrases.map((phrase, at) => [at > 0 && " · ", element("bdi", phrase)])),
      group.rows.slice(0, 2).map(({ text }) => element("span.text", text)));
    const card = element("details.card.group", { name: "group" }, summary, toName(group.rows, () => {
      all.splice(all.indexOf(group), 1);
      memory.groups.answered = state.answered;
      const next = card.nextElementSibling;
      card.remove();
      if (next) Object.assign(next, { open: true }).querySelector("input").focus();
    }));
    card.ontoggle = () => card.open && card.scrollIntoView({ block: "nearest" });
    return card;
  });
  const advice = cards.length ? "Groups of similar texts. Open one that you recognise, name it, and untick the strays." : "No texts are left to group.";
  const sample = embedded < state.texts ? ` They come from the ${number(embedded)} texts that had been read.` : "";
  page.show(bar, element("div.row", element("span.faint.grow", advice + sample), button("Group again", () => { forgetGroups(); page.again(); }, "quiet")), cards);
}

function modes(page) {
  const mode = (text, many) => Object.assign(button(text, () => { memory.many = many; page.again(); }), { ariaPressed: memory.many === many });
  return !hasEntities() && element("div.row", mode("One at a time", false), mode("A screenful", true));
}

export async function label(page) {
  if (memory.many) return screenful(page);
  const row = await get("next");
  if (row) return page.showEditor(editor(row, page.again), modes(page));
  const isReading = state.embedded < state.texts;
  page.show(element("section.card", element("h2", isReading ? "The next texts are being read" : "Every text has an answer, or was skipped"),
    element("p", element("a", { href: "#finish" }, "Train the model"), ", or add texts by running lasa label with another file.")));
  if (isReading) page.later(page.again);
}

function labelMenu(name, value, first, change) {
  const options = [...first, ...allLabels()].map(({ id, name }) => element("option", { value: id, selected: `${id}` === value }, name));
  return element("select", { ariaLabel: name, onchange: ({ target }) => change(target.value) }, options);
}

async function screenful(page) {
  if (!allLabels().some(({ id }) => `${id}` === memory.label)) memory.label = "";
  const { label, rows } = await get("screenful", memory.label ? { label: memory.label } : {});
  const menu = labelMenu("Suggested label", memory.label, [{ id: "", name: "The rarest label" }], (value) => { memory.label = value; page.again(); });
  const bar = element("div.row", [...modes(page).children], menu);
  if (!rows.length) return page.show(bar, element("p.faint", state.labels.length ? "No text has this suggestion." : "Add a label first."));
  const list = ticked(rows, element("h2.grow", element("bdi", nameOf(label))), async (accepted, strays) => {
    if (accepted.length) await save({ answers: accepted.map(({ id, suggested }) => ({ id, value: suggested })) });
    // The model was sure of these and wrong, so they have the most to teach it.
    const ask = () => strays.length ? page.edit({ id: strays[0].id, text: strays.shift().text }, ask) : page.again();
    await ask();
  });
  if (page.show(bar, element("section.card", list), element("p.faint.keys", "↑ ↓ move, Space unticks, and Enter accepts. You are then asked about the unticked ones."))) {
    list.querySelector("button").focus();
  }
}

export async function answers(page) {
  const { filter } = memory, list = element("section.card");
  let asked = 0;

  async function load(change) {
    Object.assign(filter, change);
    const turn = ++asked, { query, label, start } = filter;
    const { total, rows } = await get("answers", { query, start, ...(label && { label }) });
    if (turn !== asked) return;
    const lines = rows.map((row) => element("li", shown(row.text, row.source === "skipped" ? null : row.value),
      row.source === "audit" && element("small", "audit"), button("Change", () => page.edit(row), "quiet")));
    fill(list, element("div.row", element("b.grow", counted(total, "text")),
      start > 0 && button("Back to the newest", () => load({ start: 0 }), "quiet")), element("ul.rows", lines),
      start + rows.length < total && element("div.row", button("Older", () => load({ start: start + rows.length }))));
  }

  await load();
  const query = field("Search your answers", { type: "search", value: filter.query, oninput: () => load({ query: query.value, start: 0 }) });
  const menu = labelMenu("Label", filter.label, [{ id: "", name: "All labels" }, { id: -1, name: "Skipped" }], (label) => load({ label, start: 0 }));
  page.show(element("div.row", query, menu), list);
}
