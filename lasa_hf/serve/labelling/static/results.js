// How good the model is so far, and training the real one.

import { button, counted, element, fill, form, marked, number, percent, table } from "./dom.js";
import { chips, get, hasEntities, post, request, save, shown, state } from "./project.js";

const METRICS = { accuracy: "accuracy", micro_f1: "micro F1", entity_f1: "entity F1" };
const WEAKEST = 8, LEAST_AUDIT = 20;

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return fill(made, children);
}

function plot(curve) {
  const width = Math.min(760, document.querySelector("main").clientWidth - 40), height = 230;
  const x = (point) => 44 + (width - 60) * point.answers / curve.at(-1).answers, y = (score) => 10 + (height - 55) * (1 - score);
  const points = (score) => curve.map((point) => `${x(point)},${y(score(point))}`);
  const description = curve.map((point) => `${percent(point.score)} after ${point.answers}`).join(", ");
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    [0, 0.25, 0.5, 0.75, 1].map((score) => [
      shape("line", { x1: 44, x2: width, y1: y(score), y2: y(score) }),
      shape("text", { x: 38, y: y(score) + 4, "text-anchor": "end" }, percent(score))]),
    shape("polygon", { class: "band", points: [...points((point) => point.interval[0]), ...points((point) => point.interval[1]).reverse()].join(" ") }),
    shape("polyline", { points: points((point) => point.score).join(" ") }),
    curve.map((point) => [
      shape("line", { class: "reach", x1: x(point), x2: x(point), y1: y(point.interval[0]), y2: y(point.interval[1]) }),
      shape("circle", { cx: x(point), cy: y(point.score), r: 3.5 }),
      shape("text", { x: x(point), y: height - 27, "text-anchor": "middle" }, number(point.answers))]),
    shape("text", { x: width / 2, y: height - 6, "text-anchor": "middle" }, "Answers that the model learned from"));
}

function headline(metric, score, interval) {
  return element("p", element("span.big", percent(score)), ` ${METRICS[metric] ?? metric}`,
    interval && `, probably between ${percent(interval[0])} and ${percent(interval[1])}`);
}

function trend(curve) {
  if (state.audited < LEAST_AUDIT) return `With fewer than ${LEAST_AUDIT} audit rows, this says little. Go on under Label, one text at a time.`;
  const last = curve.at(-1), half = curve.findLast((point) => point.answers <= 0.6 * last.answers);
  const gain = half && Math.round(100 * (last.score - half.score));
  const change = !half ? "" : `The last ${counted(last.answers - half.answers, "answer")} ${gain > 0 ? `added ${counted(gain, "point")}` : "added nothing"}. `;
  return `${change}Stop when the line is flat, or the low end of the band is good enough for you.`;
}

export async function quality(page) {
  const { curve: all, classes, wrong } = await get("quality");
  const curve = all.filter((point) => point.interval), last = curve.at(-1);
  const method = hasEntities() ? "Each point is a draft model, scored on the audit rows that there were then."
    : `This is the quick model behind the suggestions, scored on ${counted(state.audited, "audit row")}.`;
  const weakest = Object.entries(classes).filter(([, { f1 }]) => f1 < 1).sort(([, a], [, b]) => a.f1 - b.f1).slice(0, WEAKEST);

  function doubted(row) {
    const keep = async () => { await save({ answers: [{ id: row.id, value: row.value }] }); await page.again(); };
    const other = [element("small", "or rather"), hasEntities() ? shown(row.text, row.suggested) : chips(row.suggested)];
    return element("li", shown(row.text, row.value), other, button("Change", () => page.edit(row), "quiet"), button("Keep", keep, "quiet"));
  }

  page.show(
    element("section.card", element("h2", "Quality so far"), last
      ? [headline(last.metric, last.score, last.interval), plot(curve), element("p", trend(curve)), element("p.faint", `${method} The band is the 95% interval.`)]
      : element("p.faint", `Under Label, every fifth text is a random audit row. The plot starts once there are some${hasEntities() ? ", and a draft model has trained" : ""}.`)),
    weakest.length > 0 && element("section.card", element("h2", "The weakest labels"),
      table(["Label", "F1", "Rows"], weakest.map(([name, each]) => [
        element("bdi", name), percent(each.f1), number(each.support)])),
      element("p.faint", hasEntities() ? "On the audit rows." : "Each answer is predicted from the others. Most were picked for being hard, so these scores are low.")),
    element("section.card", element("h2", "Answers that look wrong"), wrong.length ? element("ul.rows", wrong.map(doubted)) : element("p.faint", "None so far.")));
}

async function download() {
  const href = URL.createObjectURL(await (await request("file")).blob());
  element("a", { href, download: `${state.name}-labels.${hasEntities() ? "jsonl" : "csv"}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function tryBox() {
  const result = element("div", { id: "result", ariaLive: "polite" });
  const text = element("textarea", { ariaLabel: "A text to try", rows: 2, required: true, oninput: () => fill(result) });
  return form("form", async () => {
    const asked = text.value;
    fill(result, element("p.faint", "Working…"));
    const row = await post("predict", { text: asked }).finally(() => fill(result));
    if (text.value !== asked) return;
    if (row.error) return fill(result, element("p", "There is no text."));
    const types = [...new Set(row.entities?.map(({ label }) => label))];
    const spans = row.entities?.map((each) => ({ ...each, label: types.indexOf(each.label) }));
    fill(result, spans ? element("p.text", spans.length ? marked(asked, spans, (at) => types[at]) : "No entities.")
      : [element("h3", [row.label].flat().join(", ") || "none of these"),
        table(["Label", "Score"], row.top_k.map(({ label, score }) => [element("bdi", `${label}`), percent(score)]))]);
  }, text, element("div.row", element("button", "Predict")), result);
}

function trainedModel({ name, report, commands }) {
  const [metric, score] = Object.entries(report.metrics ?? {})[0] ?? [];
  const basis = report.estimate ? `Estimated by ${report.estimate.method}.` : `Scored on ${counted(report.rows, "held-out row")}.`;
  return element("section.card", element("h2", "Your model: ", element("bdi", name)),
    typeof score === "number" ? [headline(metric, score, report.interval), element("p.faint", basis)]
      : element("p.faint", "It has no score, because too few audit rows have an answer."),
    element("h3", "Try it"), tryBox(), element("h3", "Export it and serve it"), element("pre", commands.join("\n")));
}

export async function finish(page) {
  const run = element("div"), model = element("div");
  const then = (path) => async () => { await post(path); await update(); };
  let shownModel, wasRunning;

  async function update() {
    const { running, share, log = [], error, command, model: found } = await get("training");
    if (running && wasRunning) {
      run.querySelector("p").textContent = log.at(-1) ?? "Starting…";
      if (share === null) run.querySelector("progress").removeAttribute("value");
      else run.querySelector("progress").value = share;
    } else if (running) {
      fill(run, element("progress", { ariaLabel: "Training" }), element("p.faint.text", "Starting…"), button("Cancel", then("cancel")));
    } else {
      const start = Object.assign(button(found ? "Train again" : "Train the model", then("training"), "primary"), { disabled: !state.answered });
      fill(run, error && element("p.text", { role: "alert" }, error), start, element("p.faint", "In a terminal, the same is:"), element("pre", command),
        log.length > 0 && element("details", element("summary.faint", "What training reported"), element("pre", log.join("\n"))));
    }
    if (found?.name !== shownModel) fill(model, found && trainedModel(found));
    [shownModel, wasRunning] = [found?.name, running];
    if (running) page.later(update);
  }

  await update();
  page.show(
    element("section.card", element("h2", "Train the real model"),
      element("p", `It learns from your ${counted(state.answered - state.audited, "answer")}`,
        !hasEntities() && " and, if there are enough, the unlabelled texts",
        state.audited ? `, and is scored on ${counted(state.audited, "audit row")}.` : "."), run),
    model,
    element("section.card", element("h2", "Your labels"),
      element("div.row", element("span.grow", "Every answer with its text, in a file that lasa train reads."), button("Download", download))));
}
