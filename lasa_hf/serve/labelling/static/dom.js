// Small parts that every view uses. Strings are appended as text, so markup in a text or a label is never parsed.

export const byId = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

// Such as element("p.faint", { id: "hint" }, "Some text"). Children may be nested lists, and false is left out.
export function element(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const made = document.createElement(name);
  if (classes.length) made.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(made, children.shift());
  return fill(made, children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return parent;
}

export function button(text, onclick, kind = "", key = "") {
  return element(kind ? `button.${kind}` : "button", { type: "button", onclick }, text, key && element("kbd", { ariaHidden: true }, key));
}

export function form(selector, submit, ...children) {
  return element(selector, { onsubmit(event) { event.preventDefault(); submit(); } }, children);
}

export function field(label, properties = {}) {
  return element("input.grow", { ariaLabel: label, placeholder: label, autocomplete: "off", dir: "auto", ...properties });
}

export function table(header, rows) {
  const line = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  return element("table", line("th", header), rows.map((cells) => line("td", cells)));
}

export function coloured(made, label) {
  made.style.setProperty("--hue", (73 + 137 * label) % 360);
  return made;
}

// Offsets count code points. Spans may nest or cross, so the text is cut wherever one starts or ends.
// A tag is drawn by the style sheet, so that the element's text stays exactly the user's.
export function marked(text, spans, nameOf, picked) {
  const characters = Array.from(text);
  const ordered = spans.toSorted((a, b) => a.start - b.start || b.end - a.end).concat(picked ?? []);
  const cuts = [...new Set([0, characters.length, ...ordered.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const whole = element("span");
  let open = [];
  cuts.slice(1).forEach((end, at) => {
    let place = whole;
    open = ordered.filter((span) => span.start < end && end <= span.end).map((span, depth) => {
      const goesOn = open[depth]?.span === span && open[depth].made.parentNode === place;
      const made = goesOn ? open[depth].made : place.appendChild(span === picked ? element("span.picked") : mark(span));
      if (span !== picked && span.end === end) made.dataset.label = [nameOf(span.label), span.by].filter(Boolean).join(" · ");
      place = made;
      return { span, made };
    });
    place.append(characters.slice(cuts[at], end).join(""));
  });
  return whole;
}

const mark = (span) => coloured(element(span.by ? `mark.${span.by}` : "mark"), span.label);
