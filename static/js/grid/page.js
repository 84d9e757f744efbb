// The Q-matrix page: its buttons, the clipboard, and saving through the API.
import { Cursor } from "./cursor.js";
import { Model } from "./model.js";
import { View, element } from "./view.js";

const byId = (id) => document.getElementById(id);
const initial = JSON.parse(byId("qmatrix").textContent);
const table = byId("grid");
const model = new Model(initial, refresh);
const view = new View(table, initial.items, initial.texts);
const cursor = new Cursor(model, view);
const MARKS = /^(1([.,]0+)?|x|✓|✔|true|yes)$/i;
const BLANKS = /^(0([.,]0+)?|false|no|-|)$/i;

function say(text, actions = {}) {
  const buttons = Object.entries(actions).map(([label, onclick]) => element("button", { onclick }, label));
  byId("message").replaceChildren(text, ...buttons);
  byId("message").className = `notice ${buttons.length ? "warn" : "bad"}`;
  byId("message").hidden = !text;
}

function names(list) {
  return list.slice(0, 8).join(", ") + (list.length > 8 ? ` and ${list.length - 8} more` : "");
}

function gaps({ skills, entries }) {
  if (!skills.length) return ["Add the skills that the test measures."];
  const items = model.items.filter((_, row) => !entries[row].includes(1));
  const unused = skills.filter((_, column) => !entries.some((row) => row[column])).map((skill) => skill.name);
  return [items.length && `No skill yet: ${names(items)}.`, unused.length && `No item yet: ${names(unused)}.`].filter(Boolean);
}

function drawDescriptions(skills) {
  const list = byId("descriptions");
  if (list.children.length !== skills.length) {
    list.replaceChildren(...skills.map((_, column) => element("label", { className: "field" }, "",
      element("input", { maxLength: 1000, onchange: ({ target }) => model.editSkill(column, { description: target.value }) }))));
  }
  skills.forEach(({ name, description }, column) => {
    list.children[column].firstChild.textContent = name;
    list.children[column].lastChild.value = description;
  });
}

function refresh() {
  const { state, dirty, version } = model;
  const hadFocus = table.contains(document.activeElement);
  view.draw(state);
  cursor.show();
  if (hadFocus && !table.contains(document.activeElement)) cursor.moveTo(cursor.row, cursor.column);
  drawDescriptions(state.skills);
  const open = gaps(state);
  byId("checks").textContent = open.join(" ") || "Every item has a skill, and every skill has an item.";
  byId("saved").textContent = dirty ? "Unsaved changes" : version ? `Saved as version ${version}` : "";
  byId("undo").disabled = !model.canUndo;
  byId("redo").disabled = !model.canRedo;
  byId("add-skill").disabled = state.skills.length >= initial.maxSkills;
  byId("continue").hidden = dirty || open.length > 0;
  byId("save").hidden = !byId("continue").hidden;
  table.toggleAttribute("data-dirty", dirty);
}

async function call(path, method = "GET", body = undefined) {
  const headers = { "X-CSRFToken": document.querySelector("[name=csrfmiddlewaretoken]").value };
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  try {
    const response = await fetch(table.dataset.api + path, { method, headers, body });
    const content = await response.json();
    if ([401, 403].includes(response.status)) content.detail = "You are signed out. Download the grid as CSV, then sign in and import it.";
    return { ok: response.ok, status: response.status, ...content };
  } catch {
    return { ok: false, detail: "Subskill cannot be reached. Your edits are still here: try again once it runs." };
  }
}

async function save() {
  const { state } = model;
  const answer = await call("", "PUT", JSON.stringify(model.content));
  if (answer.status === 409) {
    return say(answer.detail, {
      "Save mine as the next version": () => {
        model.version = answer.version;
        save();
      },
      "Load theirs": () => load(answer.version, true),
    });
  }
  say(answer.ok ? "" : answer.detail);
  if (!answer.ok) return;
  if (answer.version !== model.version) byId("versions").prepend(element("li", {}, `Version ${answer.version}, saved just now`));
  model.markSaved(state, answer.version);
}

async function load(version, isNewest) {
  const answer = await call(`?version=${version}`);
  say(answer.ok ? "" : answer.detail);
  if (!answer.ok) return;
  model.replace(answer);
  if (isNewest) model.markSaved(model.state, answer.version);
}

async function importFile(file, choices = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries({ file, ...choices })) body.append(name, value);
  const answer = await call("read/", "POST", body);
  const offers = (answer.questions ?? []).flatMap(({ choice, options }) =>
    Object.entries(options).map(([value, label]) => [label, () => importFile(file, { ...choices, [choice]: value })]));
  say(answer.ok ? "" : answer.detail, Object.fromEntries(offers));
  if (answer.ok) model.replace(answer);
}

// Bare marks go in at the cursor. Anything with names is read as a file, and matched by name.
function paste(text) {
  const cells = text.replace(/\r?\n$/, "").split(/\r?\n/).map((line) => line.split("\t").map((cell) => cell.trim()));
  if (!cells.flat().every((cell) => MARKS.test(cell) || BLANKS.test(cell))) return importFile(new File([text], "The pasted table"));
  const block = cells.map((row) => row.map((cell) => Number(MARKS.test(cell))));
  const { top, left } = cursor.range;
  say("");
  if (top + block.length > model.items.length) {
    say(`Nothing was pasted: the block has ${block.length} rows, and there are ${model.items.length - top} items from ${model.items[top]} down.`);
  } else if (block.some((row) => left + row.length > initial.maxSkills)) {
    say(`Nothing was pasted: a Q-matrix can have at most ${initial.maxSkills} skills. If its rows are skills, transpose it.`);
  } else if (block.flat().length === 1 && model.state.skills.length) {
    cursor.fill(block[0][0]);
  } else {
    model.write(top, left, block);
  }
}

const typing = (event) => event.target.matches?.("input:not([type=file]), textarea");
const columnOf = (control) => control.parentElement.cellIndex - 1;

document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text");
  if (!text || (typing(event) && !text.trim().includes("\n"))) return;
  event.preventDefault();
  paste(text);
});
document.addEventListener("copy", (event) => {
  if (!document.activeElement.matches(".cell")) return;
  event.clipboardData.setData("text/plain", cursor.block.map((row) => row.join("\t")).join("\n"));
  event.preventDefault();
});
document.addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (key === "s") {
    if (typing(event)) event.target.blur();
    save();
  } else if ((key === "z" || key === "y") && !typing(event)) {
    if (key === "y" || event.shiftKey) model.redo();
    else model.undo();
  } else if (event.target.matches("#grid input") && ["Enter", "ArrowDown"].includes(event.key)) {
    cursor.moveTo(0, columnOf(event.target));
  } else {
    return;
  }
  event.preventDefault();
});
table.addEventListener("change", ({ target }) => {
  const name = target.value.trim();
  if (name) model.editSkill(columnOf(target), { name });
  else refresh();
});
table.addEventListener("click", ({ target }) => {
  if (target.matches("thead button")) model.removeSkill(columnOf(target));
});
byId("add-skill").onclick = () => {
  model.addSkill();
  const input = view.nameInput(model.state.skills.length - 1);
  input.focus();
  input.select();
};
byId("undo").onclick = () => model.undo();
byId("redo").onclick = () => model.redo();
byId("save").onclick = save;
byId("import").onchange = async ({ target }) => {
  const [file] = target.files;
  if (file) await importFile(new File([await file.arrayBuffer()], file.name));
  target.value = "";
};
byId("versions").onclick = ({ target }) => target.dataset.version && load(target.dataset.version, false);
// A download is no departure: it must not ask about unsaved edits.
byId("export").onsubmit = ({ target }) => {
  target.elements.state.value = JSON.stringify(model.content);
  table.removeAttribute("data-dirty");
  setTimeout(refresh, 500);
};
refresh();
