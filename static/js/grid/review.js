// Cells to settle one by one: the data's suggestions, or those that the experts dispute.
import { byId } from "./panel.js";

export class Review {
  constructor(model, view, cursor, { marks, review }) {
    Object.assign(this, { model, view, cursor, noun: review === "dispute" ? "disputed cell" : "suggestion" });
    const ids = new Map(model.state.skills.map(({ name, id }) => [name, id]));
    this.marks = marks.map((mark, number) => ({ ...mark, number, row: model.items.indexOf(mark.item), id: ids.get(mark.skill) }));
    byId("yes").onclick = () => this.#decide(true);
    byId("no").onclick = () => this.#decide(false);
    byId("next").onclick = () => this.next();
  }

  get #open() {
    const { skills, decided } = this.model.state;
    return this.marks
      .map((mark) => ({ ...mark, column: skills.findIndex(({ id }) => id === mark.id) }))
      .filter(({ number, row, column }) => row >= 0 && column >= 0 && !decided.includes(number));
  }

  get #here() { return this.#open.find(({ row, column }) => row === this.cursor.row && column === this.cursor.column); }

  #decide(agreed) {
    const { number, row, column, value } = this.#here;
    this.model.decide(number, row, column, agreed ? value : 1 - value);
    this.next(number);
  }

  next(after = this.#here?.number ?? -1) {
    const open = this.#open;
    const mark = open.find(({ number }) => number > after) ?? open[0];
    if (mark) this.cursor.moveTo(mark.row, mark.column);
  }

  draw() {
    const [open, here] = [this.#open, this.#here];
    this.view.flag("marked", open);
    byId("left").textContent = `${open.length || "No"} ${this.noun}${open.length === 1 ? "" : "s"} left`;
    byId("next").hidden = open.length <= (here ? 1 : 0);
    byId("decision").hidden = !here;
    if (!here) return;
    const dispute = this.noun !== "suggestion";
    byId("question").textContent = dispute ? `Does ${here.item} need ${here.skill}?` : here.value ? `Add ${here.skill} to ${here.item}?` : `Remove ${here.skill} from ${here.item}?`;
    byId("evidence").textContent = here.evidence;
  }
}
