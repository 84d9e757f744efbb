// Beside the grid: the item, the skill and the note of the cell under the cursor.
import { own } from "./model.js";
import { element } from "./view.js";

export const byId = (id) => document.getElementById(id);

export class Panel {
  constructor(model, view, cursor, { maxSkills, locked }) {
    Object.assign(this, { model, view, cursor, maxSkills, locked });
    byId("note").onchange = ({ target }) => model.setNote(cursor.row, cursor.column, target.value.trim());
    if (locked) return;
    for (const field of ["description", "guide", "advice"]) {
      byId(field).onchange = ({ target }) => model.editSkill(cursor.column, { [field]: target.value.trim() });
    }
    byId("split").onclick = () => model.splitSkill(cursor.column);
    byId("merge").onchange = ({ target }) => model.mergeSkills(cursor.column, Number(target.value));
  }

  flagNotes() {
    const { items, state } = this.model;
    const places = state.skills.flatMap(({ notes }, column) => Object.keys(notes).map((item) => ({ row: items.indexOf(item), column })));
    this.view.flag("noted", places);
  }

  draw() {
    const { skills } = this.model.state;
    const [item, skill] = [this.model.items[this.cursor.row], skills[this.cursor.column]];
    byId("cell").hidden = !skill;
    if (!skill) return;
    byId("item-name").textContent = item;
    byId("item-text").textContent = this.view.texts.get(item) ?? "";
    byId("skill-name").textContent = skill.name;
    const texts = { note: own(skill.notes, item) ?? "", description: skill.description, guide: skill.guide, advice: skill.advice };
    for (const [id, text] of Object.entries(texts)) {
      if (byId(id) !== document.activeElement) byId(id).value = text;
    }
    if (this.locked) return;
    const others = skills.map(({ name }, value) => element("option", { value }, name)).toSpliced(this.cursor.column, 1);
    byId("merge").replaceChildren(element("option", { value: "" }, "Merge with…"), ...others);
    byId("split").disabled = skills.length >= this.maxSkills;
  }
}
