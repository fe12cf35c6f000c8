// Which view is shown, and the keys and errors of all of them.

import { byId, fill } from "./dom.js";
import { editor } from "./editor.js";
import { canUndo, events, hasEntities, isSaving, refresh, saveLeftovers, state, undo } from "./project.js";
import { finish, quality } from "./results.js";
import { drawSidebar } from "./sidebar.js";
import { answers, discover, forgetGroups, label } from "./views.js";

const VIEWS = { discover, label, answers, quality, finish };
const POLL_MILLISECONDS = 1000;
const main = document.querySelector("main");
let page, editing;

// What a view draws with. Once another view has been asked for, a slow one can no longer draw.
function newPage() {
  const own = {
    again: render,
    later: (action) => setTimeout(() => page === own && action(), POLL_MILLISECONDS),
    show(...parts) {
      if (page !== own) return false;
      editing = null;
      fill(main, parts).ariaBusy = false;
      return true;
    },
    showEditor(made, ...above) {
      if (own.show(above, made.parts)) editing = made;
    },
    edit(row, done = render) {
      own.showEditor(editor(row, done));
      scrollTo(0, 0);
    },
  };
  return own;
}

async function render() {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "label";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  editing = null;
  main.ariaBusy = true;
  await VIEWS[name](page = newPage());
}

async function undoLast() {
  if (isSaving() || editing?.undo?.() || !canUndo()) return;
  const row = await undo();
  forgetGroups();
  if (row) (page = newPage()).edit(row);
  else await render();
}

function report(error) {
  if (!isSaving()) byId("problem").textContent = error.message;
}

function onKey(event) {
  const { target, key } = event, isField = target.matches("input:not([type=checkbox]), textarea, select");
  if (event.isComposing) return;
  // A key that is held must not answer texts unseen.
  if (event.repeat && /^(Enter|\d|-)$/.test(key)) return event.preventDefault();
  if (!isSaving()) byId("problem").textContent = "";
  if ((event.ctrlKey || event.metaKey) && !event.altKey) {
    if (key !== "z" || (isField && target.value)) return;
    event.preventDefault();
    return undoLast();
  }
  const isTaken = (isField && target.role !== "combobox") || (key === "Enter" && target.matches("button, a, summary"));
  if (editing && !isTaken && !isSaving() && editing.onKey(event)) event.preventDefault();
}

addEventListener("error", ({ error }) => error && report(error));
addEventListener("unhandledrejection", (event) => { event.preventDefault(); report(event.reason); });
addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());
// Enter is for the answer, so a control that the mouse has pressed must not keep it.
addEventListener("click", ({ detail, target }) => detail && target.closest("button, a")?.blur());
addEventListener("keydown", onKey);
byId("undo").onclick = undoLast;
events.addEventListener("state", () => drawSidebar(() => editing ? editing.redraw() : render()));

await refresh();
await saveLeftovers();
await refresh();
document.title = `${state.name} · Label`;
byId("name").textContent = state.name;
if (hasEntities()) document.querySelector("nav a").textContent = "Search";
if (!location.hash && !state.labels.length && !hasEntities()) history.replaceState(null, "", "#discover");
addEventListener("hashchange", () => {
  document.activeElement.blur();
  if (!isSaving()) byId("problem").textContent = "";
  render();
});
// Another tab may have changed things.
addEventListener("focus", () => isSaving() || refresh());
setInterval(() => (state.embedded < state.texts || state.learning) && !isSaving() && refresh().catch(() => {}), 2 * POLL_MILLISECONDS);
await render();
