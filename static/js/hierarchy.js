// Draws a hierarchy of skills, earlier ones to the left, and keeps its links in a hidden field.
import { element } from "./grid/view.js";

const panel = document.getElementById("hierarchy");
const { structure } = panel.form.elements;
const skills = JSON.parse(document.getElementById("hierarchy-skills").textContent) || [];
const [drawing, list] = [".drawing", ".links"].map((name) => panel.querySelector(name));
const input = panel.querySelector("[name=hierarchy]");
let links = JSON.parse(input.value || "[]");
let picked = null;

const leadsTo = (from, to) => from === to || links.some(([a, b]) => a === from && leadsTo(b, to));
const depth = (skill) => Math.max(0, ...links.filter(([, b]) => b === skill).map(([a]) => depth(a) + 1));

function pick(skill) {
  const linked = links.some(([a, b]) => a === picked && b === skill);
  if (picked !== null && !linked && !leadsTo(skill, picked)) links.push([picked, skill]);
  picked = picked === null ? skill : null;
  draw();
  drawing.querySelector(`[data-place="${skills.indexOf(skill)}"]`).focus();
}

function arrows(buttons) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  for (const [from, to] of links.map((link) => link.map((skill) => buttons.get(skill)))) {
    const [x1, y1] = [from.offsetLeft + from.offsetWidth, from.offsetTop + from.offsetHeight / 2];
    const [x2, y2] = [to.offsetLeft - 2, to.offsetTop + to.offsetHeight / 2];
    const path = document.createElementNS(svg.namespaceURI, "path");
    path.setAttribute("d", `M${x1},${y1} C${x1 + 40},${y1} ${x2 - 40},${y2} ${x2},${y2} m-8,-5 l8,5 l-8,5`);
    svg.append(path);
  }
  return svg;
}

function draw() {
  panel.hidden = structure.value !== "hierarchy";
  input.value = panel.hidden ? "" : JSON.stringify(links);
  const buttons = new Map(skills.map((skill, place) => {
    const button = element("button", { type: "button", ariaPressed: String(skill === picked), onclick: () => pick(skill) }, skill);
    button.dataset.place = place;
    return [skill, button];
  }));
  const levels = Array.from({ length: Math.max(0, ...skills.map(depth)) + 1 }, (_, level) =>
    element("div", {}, ...skills.filter((skill) => depth(skill) === level).map((skill) => buttons.get(skill))));
  drawing.replaceChildren(...levels);
  drawing.append(arrows(buttons));
  list.replaceChildren(...links.map((link) => element("button", {
    type: "button",
    className: "link",
    onclick: () => {
      links = links.filter((other) => other !== link);
      draw();
    },
  }, `${link[0]} before ${link[1]} ×`)));
}

structure.addEventListener("change", draw);
draw();
