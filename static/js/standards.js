// The editor of scales, composites, cuts and rules. Each part is a list of rows, sent as JSON.
const state = JSON.parse(document.getElementById("standards").textContent);
const form = document.getElementById("editor");
const USUAL_LEVELS = ["Beginning", "Intermediate", "Advanced", "Fluent"];
const MOST_LEVELS = 12;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const measures = () => [...new Set([...state.domains, ...state.composites.map((row) => row.name).filter(Boolean)])];
const same = (names) => names.map((name) => [name, name]);
const numeric = { inputMode: "decimal", size: 5 };

function input(holder, key, properties = {}) {
  return make("input", { value: holder[key] ?? "", oninput: ({ target }) => (holder[key] = target.value.trim()), ...properties });
}

function select(options, value, choose) {
  if (!options.some(([each]) => each === value)) options.push([value, value]);
  const items = options.map(([each, text]) => new Option(text, each, false, each === value));
  return make("select", { onchange: ({ target }) => choose(target.value) }, ...items);
}

const choice = (row, key, options) => select(options, String(row[key] ?? ""), (value) => (row[key] = value));
const measure = (row) => choice(row, "measure", [["", "All measures"], ...same(measures())]);

function group(row) {
  const option = (variable, values) => [JSON.stringify({ variable, values }), variable ? `${variable} is ${values.join(" or ")}` : "Everyone"];
  const own = option(row.variable ?? "", row.values ?? []);
  const offered = Object.entries(state.variables).flatMap(([variable, values]) => values.map((value) => option(variable, [value])));
  return select([...new Map([option("", []), ...offered, own])], own[0], (value) => Object.assign(row, JSON.parse(value)));
}

function ticks(row) {
  const toggle = (name) => ({ target }) => (row.measures = measures().filter((each) => (each === name ? target.checked : row.measures.includes(each))));
  const boxes = measures().map((name) => make("label", {}, make("input", { type: "checkbox", checked: row.measures.includes(name), onchange: toggle(name) }), name));
  return make("div", { role: "group" }, ...boxes);
}

// A name that others refer to: they follow it as it is typed, and only their parts are redrawn.
function renaming(holder, key, follow, parts, properties) {
  return input(holder, key, {
    required: true,
    ...properties,
    oninput({ target }) {
      const [before, after] = [holder[key], target.value.trim()];
      if (!after) return;
      holder[key] = after;
      follow(before, after);
      parts.forEach(draw);
    },
  });
}

function followComposite(before, after) {
  if (measures().includes(before) || !before) return;
  for (const row of [...state.scales, ...state.cuts]) if (row.measure === before) row.measure = after;
  for (const row of state.rules) row.measures = row.measures.map((name) => (name === before ? after : name));
}

function followLevel(before, after) {
  if (!state.levels.includes(before)) for (const row of state.rules) if (row.level === before) row.level = after;
}

function spreadCuts() {
  const { mean, sd, decimals } = state.scales.find((row) => !row.measure) ?? { mean: 500, sd: 100 };
  const count = state.levels.length - 1;
  const at = (place) => Number(mean) + (Number(sd) * 3 * (place - (count - 1) / 2)) / (count + 1);
  return Array.from({ length: count }, (_, place) => Number(at(place).toFixed(Number(decimals) || 0)) || 0);
}

const PARTS = {
  scales: {
    heads: () => ["Measure", "Mean", "Standard deviation", "Lowest", "Highest", "Decimals"],
    cells: (row) => [
      measure(row),
      ...["mean", "sd"].map((key) => input(row, key, { ...numeric, required: true })),
      ...["lowest", "highest"].map((key) => input(row, key, { ...numeric, placeholder: "automatic" })),
      input(row, "decimals", { ...numeric, placeholder: "automatic" }),
    ],
    fresh: () => ({ mean: 500, sd: 100, ...state.scales[0], measure: state.domains[0] }),
  },
  composites: {
    heads: () => ["Name", "For", ...state.domains],
    cells: (row) => [
      renaming(row, "name", followComposite, ["scales", "cuts", "rules"], { size: 14 }),
      group(row),
      ...state.domains.map((domain) => input(row.weights, domain, numeric)),
    ],
    fresh: () => ({ name: "", weights: {} }),
    sent: (row) => ({ ...row, weights: Object.fromEntries(Object.entries(row.weights).filter(([, weight]) => weight !== "")) }),
  },
  cuts: {
    heads: () => ["Measure", "For", ...state.levels.slice(1).map((level) => `${level} from`)],
    cells: (row) => [measure(row), group(row), ...state.levels.slice(1).map((_, place) => input(row.cuts, place, { ...numeric, required: true }))],
    fresh() {
      if (!state.levels.length) state.levels = [...USUAL_LEVELS];
      return { cuts: [...(state.cuts.at(-1)?.cuts ?? spreadCuts())] };
    },
  },
  rules: {
    heads: () => ["Rule", "Needs", "Of", "At least at"],
    cells: (row) => [
      input(row, "rule", { required: true, size: 12 }),
      choice(row, "need", [["all", "All"], ["any", "Any"], ...measures().slice(2).map((_, place) => [`${place + 2}`, `At least ${place + 2}`])]),
      ticks(row),
      choice(row, "level", same(state.levels.slice(1))),
    ],
    fresh() {
      if (!state.cuts.length) state.cuts.push(PARTS.cuts.fresh());
      return { rule: state.rules.length ? "" : "Exit", need: "all", measures: [...state.domains], level: state.levels.at(-1) };
    },
  },
};

function action(text, change, properties = {}) {
  function onclick() {
    change();
    form.dataset.dirty = "";
    drawAll();
  }
  return make("button", { type: "button", className: "link", onclick, ...properties }, text);
}

function draw(name) {
  const [rows, heads] = [state[name], PARTS[name].heads()];
  const line = (row, place) => {
    const controls = PARTS[name].cells(row);
    controls.forEach((control, column) => (control.ariaLabel = `${heads[column]}, row ${place + 1} of the ${name}`));
    const actions = make(
      "td",
      {},
      action("Copy", () => rows.splice(place + 1, 0, structuredClone(row)), { ariaLabel: `Copy row ${place + 1} of the ${name}` }),
      action("Remove", () => rows.splice(place, 1), { ariaLabel: `Remove row ${place + 1} of the ${name}` }),
    );
    return make("tr", {}, ...controls.map((control) => make("td", {}, control)), actions);
  };
  const head = make("thead", {}, make("tr", {}, ...heads.map((text) => make("th", {}, text)), make("th", { ariaLabel: "Actions" })));
  const table = make("table", { className: "editor" }, head, make("tbody", {}, ...rows.map(line)));
  document.getElementById(name).replaceChildren(...(rows.length ? [table] : []));
}

function addLevel() {
  state.levels.push(`Level ${state.levels.length + 1}`);
  for (const row of state.cuts) row.cuts.push("");
}

function removeLevel() {
  followLevel(state.levels.pop(), state.levels.at(-1));
  for (const row of state.cuts) row.cuts.pop();
}

function drawAll() {
  Object.keys(PARTS).forEach(draw);
  const names = state.levels.map((_, place) =>
    renaming(state.levels, place, followLevel, ["cuts", "rules"], { name: "levels[]", ariaLabel: `Name of level ${place + 1}` }),
  );
  const actions = [
    action("Add a level", addLevel, { disabled: names.length >= MOST_LEVELS }),
    action("Remove the highest", removeLevel, { disabled: names.length <= 2 }),
  ];
  document.getElementById("levels").replaceChildren(...(state.cuts.length ? [...names, ...actions] : []));
}

for (const button of form.querySelectorAll("[data-add]")) {
  const name = button.dataset.add;
  button.addEventListener("click", () => {
    state[name].push(PARTS[name].fresh());
    form.dataset.dirty = "";
    drawAll();
    document.querySelector(`#${name} tbody tr:last-child :is(input, select)`).focus();
  });
}

// A rule without a ticked measure would stand for all domains.
form.addEventListener("submit", (event) => {
  const empty = state.rules.findIndex((row) => !row.measures.some((name) => measures().includes(name)));
  if (empty < 0) return;
  event.preventDefault();
  event.stopPropagation();
  const box = document.querySelectorAll("#rules tbody tr")[empty].querySelector("[type=checkbox]");
  box.setCustomValidity("Tick at least one measure.");
  box.reportValidity();
  form.addEventListener("change", () => box.setCustomValidity(""), { once: true });
});

form.addEventListener("formdata", ({ formData }) => {
  for (const row of state.rules) row.measures = row.measures.filter((name) => measures().includes(name));
  for (const [name, { sent = (row) => row }] of Object.entries(PARTS)) formData.set(name, JSON.stringify(state[name].map(sent)));
});

if (!state.scales.length) state.scales.push({ mean: 500, sd: 100 });
drawAll();
