// Talking to the server. A change waits in the browser's storage until the server has it on disk.

import { byId, element, marked } from "./dom.js";

export const NONE = 0;
export const state = {};
export const events = new EventTarget();

const token = new URLSearchParams(location.search).get("token") ?? "";
const UNSAVED = `lasa ${token} unsaved `, HISTORY = `lasa ${token} history`;
const RETRY_MILLISECONDS = 1500, MOST_UNDONE = 100;

// Storage may be full or forbidden, and the page works without it.
function stored(use) {
  try { return use(); } catch { return undefined; }
}

const history = stored(() => JSON.parse(sessionStorage[HISTORY])) ?? [];

export async function request(path, body) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${encodeURIComponent(token)}` };
  const response = await fetch(`api/${path}`, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) })
    .catch(() => { throw new Error("The server does not answer. Check that lasa label is still running."); });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("Open the whole address that lasa label printed, with its token.");
  const { detail } = await response.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { isFinal: response.status === 422 });
}

export const post = async (path, body = {}) => (await request(path, body)).json();
export const get = async (path, query = {}) => (await request(`${path}?${new URLSearchParams(query)}`)).json();

function adopt(found) {
  Object.assign(state, found);
  byId("undo").disabled = !history.length;
  stored(() => sessionStorage[HISTORY] = JSON.stringify(history.slice(-MOST_UNDONE)));
  events.dispatchEvent(new Event("state"));
}

export const refresh = async () => adopt(await get("state"));
export const isSaving = () => byId("work").inert;

// Until it is saved or refused. Meanwhile the page takes no other change.
async function deliver(path, change) {
  const focused = document.activeElement;
  stored(() => localStorage[UNSAVED + change.step] = JSON.stringify([path, change]));
  byId("work").inert = true;
  byId("status").textContent = "Saving…";
  let found, refusal;
  while (!found && !refusal) {
    try {
      found = await post(path, change);
    } catch (error) {
      byId("status").textContent = "Not saved";
      if (error.isFinal) refusal = error;
      else byId("problem").textContent = `Not saved yet. ${error.message} Trying again…`;
      if (!refusal) await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }
  stored(() => localStorage.removeItem(UNSAVED + change.step));
  byId("work").inert = false;
  focused?.focus({ preventScroll: true });
  if (refusal) throw refusal;
  byId("problem").textContent = "";
  byId("status").textContent = path === "undo" ? "Undone" : "Saved";
  return found;
}

// Undoing it shows the `row` again.
export async function save(change, row) {
  const step = crypto.randomUUID();
  const found = await deliver("changes", { step, ...change });
  history.push({ step, row });
  adopt(found);
}

export async function undo() {
  const { step, row } = history.pop();
  adopt(await deliver("undo", { step }));
  return row;
}

export async function saveLeftovers() {
  for (const [key, value] of stored(() => Object.entries(localStorage)) ?? []) {
    if (key.startsWith(UNSAVED)) await deliver(...JSON.parse(value)).catch(reportError);
  }
}

export const canUndo = () => history.length > 0;
export const hasEntities = () => state.task === "entities";
export const allLabels = () => [...state.labels, ...(hasEntities() ? [] : [{ id: NONE, name: "none of these" }])];
export const nameOf = (id) => allLabels().find((label) => label.id === id)?.name ?? "?";
export const loose = (name) => name.normalize("NFKC").toLowerCase().replace(/\s/g, "");

// The id of the label with this name, which is added if it is new.
export async function labelNamed(name) {
  const find = () => allLabels().find((label) => loose(label.name) === loose(name));
  if (!find()) await refresh();
  if (!find()) await save({ labels: [{ name }] });
  return (find() ?? state.labels.at(-1)).id;
}

export function chips(value) {
  return (value.length ? value : [NONE]).map((label) => element("bdi.chip", nameOf(label)));
}

// A text in a list, with an answer's entities or labels.
export function shown(text, value) {
  if (hasEntities()) return element("p.text", marked(text, value ?? [], nameOf));
  return [element("p.text", text), value && chips(value)];
}
