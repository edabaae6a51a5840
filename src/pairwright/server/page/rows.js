// The rows: each is a line of input that edits like a line of text, beside its answer.
import { $, direction, element, number, percent } from "./common.js";

const MAX_ROWS = 1000;
const ORIGINS = {
  memory: ["Memory", "The training pairs had this input"],
  glossary: ["Glossary", "The glossary has this input"],
  network: ["Network", "Written by the network; the percentage is its confidence"],
  unchanged: ["Unchanged", "There was nothing to translate"],
};

export const rows = [];
export const sheet = { active: null, hasTags: false, onChange() {}, onRefusal(message) {} };

class Row {
  constructor({ text = "", tags = "", choices = {} }) {
    this.node = $("row").content.firstElementChild.cloneNode(true);
    this.source = this.node.querySelector("textarea");
    this.tags = this.node.querySelector(".tags");
    this.output = this.node.querySelector("output");
    this.choices = choices; // the alternative that was picked, for each model and input that this row has had
    this.tags.value = tags;
    this.write(text);
    this.source.oninput = () => this.edited();
    this.source.onkeydown = (event) => this.pressed(event);
    this.tags.oninput = () => sheet.onChange();
    this.tags.onkeydown = (event) => {
      if (event.key === "Enter") insert(rows.indexOf(this) + 1, [{}])[0]?.focus(0);
    };
    this.node.addEventListener("focusin", () => this.activate());
    this.node.querySelector(".result").onclick = () => this.activate();
  }

  get text() {
    return this.source.value;
  }

  toJSON() {
    return { text: this.text, tags: this.tags.value, choices: this.choices };
  }

  write(text) {
    if (text !== this.text) this.source.value = text;
    this.source.parentNode.dataset.text = text; // an unseen copy, which gives the field its height
  }

  focus(caret) {
    this.source.focus();
    this.source.setSelectionRange(caret, caret);
  }

  activate() {
    if (sheet.active === this) return;
    sheet.active?.mark(false);
    this.mark(true);
    sheet.active = this;
    sheet.onChange();
  }

  mark(active) {
    this.node.classList.toggle("active", active);
    this.output.ariaLive = active ? "polite" : "off"; // a screen reader says this answer, not a thousand
  }

  // However a line break arrives, by key, paste or drop, it starts a new row.
  edited() {
    const [before, lines] = [this.source.parentNode.dataset.text, this.text.split("\n")];
    if (this.text === before || !hasRoom(lines.length - 1)) return this.write(before);
    const beforeCaret = this.text.slice(0, this.source.selectionStart).split("\n");
    const contents = lines.map(splitTags);
    // A line that is pushed down keeps its tags and its chosen answer.
    const kept = !lines[0] && lines.at(-1) ? lines.length - 1 : 0;
    const place = rows.indexOf(this);
    this.write(contents[kept].text);
    this.tags.value = contents[kept].tags ?? this.tags.value;
    if (lines.length > 1) {
      insert(kept ? place : place + 1, contents.toSpliced(kept, 1));
      rows[place + beforeCaret.length - 1].focus(beforeCaret.at(-1).length);
    }
    sheet.onChange();
  }

  pressed(event) {
    const { selectionStart: start, selectionEnd: end } = this.source;
    if (start !== end || event.isComposing || event.shiftKey) return;
    const place = rows.indexOf(this);
    const [above, below] = [rows[place - 1], rows[place + 1]];
    const oneLine = !wraps(this.source);
    if (event.key === "Backspace" && start === 0 && above) join(above, this);
    else if (event.key === "Delete" && end === this.text.length && below) join(this, below);
    else if (event.key === "ArrowUp" && (oneLine || start === 0) && above) above.focus(start || above.text.length);
    else if (event.key === "ArrowDown" && (oneLine || end === this.text.length) && below) below.focus(oneLine ? end : 0);
    else return;
    event.preventDefault();
  }

  // `answer` is the model's, or has only an `error`. It is null for a blank line.
  show(answer) {
    if (answer === this.answer) return;
    this.answer = answer;
    this.output.textContent = answer?.text ?? "";
    this.output.dir = direction(this.output.textContent);
    const facts = (answer?.doubts ?? []).map((doubt) => element("span", { className: "doubt" }, doubt));
    if (answer?.error) facts.push(element("span", { className: "error", role: "alert" }, answer.error));
    if (answer?.text) {
      const [name, title] = ORIGINS[answer.origin];
      const label = answer.origin === "network" ? `${name} ${percent(answer.confidence)}` : name;
      facts.unshift(element("span", { className: `origin ${answer.origin}`, title }, label));
    }
    if (answer?.chosen) facts.unshift(element("span", { className: "origin chosen" }, "Your choice"));
    this.node.querySelector(".facts").replaceChildren(...facts);
  }
}

function wraps(field) {
  const style = getComputedStyle(field.parentNode, "::after");
  return parseFloat(style.height) - 2 * parseFloat(style.paddingTop) > 1.5 * parseFloat(style.lineHeight);
}

function splitTags(line) {
  const tab = sheet.hasTags ? line.lastIndexOf("\t") : -1;
  return tab < 0 ? { text: line } : { text: line.slice(0, tab), tags: line.slice(tab + 1) };
}

function hasRoom(more) {
  if (rows.length + more <= MAX_ROWS) return true;
  sheet.onRefusal(`The page holds ${number(MAX_ROWS)} lines. For more, save them in a file and choose “Fill a file”.`);
  return false;
}

function insert(place, contents) {
  if (!hasRoom(contents.length)) return [];
  const added = contents.map((content) => new Row(content));
  const nodes = added.map((row) => row.node);
  if (rows[place]) rows[place].node.before(...nodes);
  else $("rows").append(...nodes);
  rows.splice(place, 0, ...added);
  renumber();
  return added;
}

function join(upper, lower) {
  const caret = upper.text.length;
  const [kept, removed] = upper.text || !lower.text ? [upper, lower] : [lower, upper];
  kept.write(upper.text + lower.text);
  kept.focus(caret);
  rows.splice(rows.indexOf(removed), 1);
  removed.node.remove();
  renumber();
  sheet.onChange();
}

function renumber() {
  rows.forEach((row, index) => {
    if (row.line === index + 1) return;
    row.line = row.node.firstElementChild.textContent = index + 1;
    row.source.ariaLabel = `Input, line ${row.line}`;
    row.source.placeholder = index ? "" : "Type or paste here";
    row.tags.ariaLabel = `Tags, line ${row.line}`;
  });
}

export function replaceRows(contents, active = 0) {
  for (const row of rows.splice(0)) row.node.remove();
  const row = insert(0, contents)[active];
  row.activate();
  row.focus(row.text.length);
}
