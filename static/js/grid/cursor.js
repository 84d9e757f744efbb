// The cursor and selection, moved by mouse and keyboard as in a spreadsheet.
const PAGE = 15;
const TYPED = { 1: 1, x: 1, X: 1, 0: 0, Delete: 0, Backspace: 0 };

export class Cursor {
  row = 0;
  column = 0;
  #anchor = { row: 0, column: 0 };

  constructor(model, view, onMove) {
    this.onMove = onMove;
    this.model = model;
    this.view = view;
    view.table.addEventListener("keydown", (event) => this.#onKey(event));
    view.table.addEventListener("mousedown", (event) => this.#onPointer(event, event.shiftKey));
    view.table.addEventListener("contextmenu", (event) => event.target.matches(".cell") && event.preventDefault());
    view.table.addEventListener("dblclick", ({ target }) => target.matches(".marked, .noted") && this.#toggle());
    view.table.addEventListener("mouseover", (event) => event.buttons === 1 && this.#onPointer(event, true));
    view.table.addEventListener("click", (event) => {
      // A cell that has something to read is only selected by a click.
      if (event.target.matches(".cell:not(.marked, .noted)") && !event.shiftKey && this.#onPointer(event, false)) this.#toggle();
    });
  }

  get range() {
    const [top, bottom] = [this.row, this.#anchor.row].sort((a, b) => a - b);
    const [left, right] = [this.column, this.#anchor.column].sort((a, b) => a - b);
    return { top, bottom, left, right };
  }

  get block() {
    const { top, bottom, left, right } = this.range;
    return this.model.state.entries.slice(top, bottom + 1).map((row) => row.slice(left, right + 1));
  }

  fill(value) {
    const { top, left } = this.range;
    this.model.write(top, left, this.block.map((row) => row.map(() => value)));
  }

  // Keeps the selection inside the grid, whose skills may have changed.
  show() {
    const last = Math.max(this.model.state.skills.length - 1, 0);
    this.column = Math.min(this.column, last);
    this.#anchor.column = Math.min(this.#anchor.column, last);
    this.view.select(this.range, this);
    this.onMove();
  }

  point(row, column, extend = false) {
    this.row = Math.min(Math.max(row, 0), this.model.items.length - 1);
    this.column = Math.max(Math.min(column, this.model.state.skills.length - 1), 0);
    if (!extend) this.#anchor = { row: this.row, column: this.column };
    this.show();
  }

  moveTo(row, column, extend = false) {
    this.point(row, column, extend);
    const cell = this.view.cell(this.row, this.column);
    cell?.focus({ preventScroll: true });
    cell?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #toggle() { this.fill(1 - this.model.state.entries[this.row][this.column]); }

  #onPointer({ target }, extend) {
    if (!target.matches(".cell")) return false;
    if (!this.view.table.contains(document.activeElement)) document.activeElement.blur();
    this.point(target.parentElement.sectionRowIndex, target.cellIndex - 1, extend);
    target.focus({ preventScroll: true });
    return true;
  }

  #onKey(event) {
    if (!event.target.matches(".cell") || event.altKey) return;
    const control = event.ctrlKey || event.metaKey;
    const step = control ? Infinity : 1;
    const move = {
      ArrowUp: [-step, 0], ArrowDown: [step, 0], ArrowLeft: [0, -step], ArrowRight: [0, step],
      PageUp: [-PAGE, 0], PageDown: [PAGE, 0], Enter: [1, 0],
      Home: [control ? -Infinity : 0, -Infinity], End: [control ? Infinity : 0, Infinity],
    }[event.key];
    if (move) {
      this.moveTo(this.row + move[0], this.column + move[1], event.shiftKey);
    } else if (control && event.key === "a") {
      this.#anchor = { row: this.model.items.length - 1, column: Infinity };
      this.moveTo(0, 0, true);
    } else if (!control && event.key === " ") {
      this.#toggle();
    } else if (!control && Object.hasOwn(TYPED, event.key)) {
      this.fill(TYPED[event.key]);
    } else {
      return;
    }
    event.preventDefault();
  }
}
