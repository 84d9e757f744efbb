// The Q-matrix being edited, with its history. A state is never changed in place, so undo keeps
// references, and the view finds what changed by comparing them.
const LONGEST_HISTORY = 500;

function toState({ skills, entries, descriptions = {} }) {
  const described = new Map(Object.entries(descriptions));
  return { skills: skills.map((name) => ({ name, description: described.get(name) ?? "" })), entries };
}

export class Model {
  #past = [];
  #future = [];
  #saved;

  constructor(content, onChange) {
    this.items = content.items;
    this.version = content.version;
    this.state = toState(content);
    this.#saved = JSON.stringify(this.state);
    this.onChange = onChange;
  }

  get dirty() { return JSON.stringify(this.state) !== this.#saved; }
  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }

  get content() {
    const { skills, entries } = this.state;
    return {
      version: this.version,
      items: this.items,
      skills: skills.map((skill) => skill.name),
      descriptions: Object.fromEntries(skills.map((skill) => [skill.name, skill.description])),
      entries,
    };
  }

  markSaved(state, version) {
    this.#saved = JSON.stringify(state);
    this.version = version;
    this.onChange();
  }

  #commit(change) {
    this.#past = [...this.#past.slice(1 - LONGEST_HISTORY), this.state];
    this.#future = [];
    this.state = { ...this.state, ...change };
    this.onChange();
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.state);
    this.state = from.pop();
    this.onChange();
  }

  undo() { this.#travel(this.#past, this.#future); }
  redo() { this.#travel(this.#future, this.#past); }

  #withSkills(count) {
    const skills = [...this.state.skills];
    for (let number = skills.length + 1; skills.length < count; number++) {
      const name = `Skill ${number}`;
      if (!skills.some((skill) => skill.name === name)) skills.push({ name, description: "" });
    }
    return { skills, entries: this.state.entries.map((row) => skills.map((_, column) => row[column] ?? 0)) };
  }

  // Writes a block of 0 and 1, adding skills when it reaches past the last one.
  write(top, left, block) {
    const width = left + Math.max(...block.map((row) => row.length));
    const { skills, entries } = width > this.state.skills.length ? this.#withSkills(width) : this.state;
    const rewrite = (cells, row) => cells.map((old, column) => block[row - top][column - left] ?? old);
    this.#commit({ skills, entries: entries.map((cells, row) => (block[row - top] ? rewrite(cells, row) : cells)) });
  }

  addSkill() { this.#commit(this.#withSkills(this.state.skills.length + 1)); }

  editSkill(column, change) {
    const { skills } = this.state;
    this.#commit({ skills: skills.with(column, { ...skills[column], ...change }) });
  }

  removeSkill(column) {
    const { skills, entries } = this.state;
    this.#commit({ skills: skills.toSpliced(column, 1), entries: entries.map((row) => row.toSpliced(column, 1)) });
  }

  // Takes another Q-matrix, with its rows matched by item name.
  replace({ items, skills, entries, descriptions = this.content.descriptions }) {
    const rows = new Map(items.map((item, row) => [item, entries[row]]));
    const matched = this.items.map((item) => rows.get(item) ?? skills.map(() => 0));
    this.#commit(toState({ skills, descriptions, entries: matched }));
  }
}
