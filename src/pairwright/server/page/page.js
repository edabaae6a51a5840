// Text from users and models only ever reaches the page through textContent and other plain properties.
const PAUSE_MS = 50;
const ALTERNATIVES = 5;
const MAX_MAPPED_LENGTH = 1000;
const MAX_CELLS = 15000;
const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

const $ = (id) => document.getElementById(id);
let offer; // the reply of /models
let latest = new AbortController();
let timer;
let askedLine = 0;
let outputs = new Map(); // the answer shown for each input of the current model, so that only edited lines are sent

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const model = () => offer.models[$("model").selectedIndex];
const percent = (share) => `${Math.round(100 * share)}%`;
const caretLine = () => $("source").value.slice(0, $("source").selectionStart).split("\n").length - 1;

async function call(path, init) {
  const response = await fetch(path, init).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  const body = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  if (body.error) throw new Error(body.error);
  return body;
}

async function predict(question, signal) {
  if (!question.texts.length) return [];
  const body = JSON.stringify({ model: model().name, ...question });
  const headers = { "Content-Type": "application/json" };
  return (await call("predict", { method: "POST", headers, body, signal })).answers;
}

function schedule() {
  latest.abort();
  clearTimeout(timer);
  askedLine = caretLine();
  document.querySelector("main").ariaBusy = "true";
  timer = setTimeout(refresh, PAUSE_MS);
}

async function refresh() {
  const { signal } = (latest = new AbortController());
  const tags = model().features.length ? $("tags").value.trim() : "";
  const inputs = $("source").value.split("\n").map((line) => {
    if (!line.trim()) return "";
    return tags && !line.includes("\t") ? `${line}\t${tags}` : line;
  });
  // Alternatives and attention are for the line being edited, or the nearest one that has text.
  const before = inputs.findLastIndex((input, index) => input && index <= askedLine);
  const line = before >= 0 ? before : inputs.findIndex(Boolean);
  const current = inputs[line];
  const others = [...new Set(inputs)].filter((input) => input && input !== current && !outputs.has(input));
  const nbest = Math.min(ALTERNATIVES, offer.limits.max_nbest);
  const attention = model().attention && current?.length <= MAX_MAPPED_LENGTH;
  try {
    const [[choices = []], answers] = await Promise.all([
      predict({ texts: current ? [current] : [], nbest, attention }, signal),
      predict({ texts: others }, signal),
    ]);
    if (signal.aborted) return;
    outputs = new Map([...outputs].filter(([input]) => inputs.includes(input)));
    others.forEach((input, index) => outputs.set(input, answers[index][0].text));
    show(inputs, line, choices, "");
  } catch (error) {
    // The model's own advice is to type a tab, which here would move the focus.
    const untagged = /^Line \d+ has no (known )?tags/.test(error.message);
    if (!signal.aborted) show([], -1, [], untagged ? "This model needs tags that it knows. Fill in Tags." : error.message);
  }
}

function show(inputs, line, choices, error) {
  function choose(answer) {
    if (answer) outputs.set(inputs[line], answer.text);
    $("output").textContent = inputs.map((input) => outputs.get(input) ?? "").join("\n");
    if (answer) showMap(answer.attention);
  }
  const chosen = choices.find((answer) => answer.text === outputs.get(inputs[line])) ?? choices[0];
  const rows = choices.map((answer) =>
    element(
      "label",
      { className: "choice" },
      element("input", { type: "radio", name: "choice", checked: answer === chosen, onchange: () => choose(answer) }),
      element("span", { className: "text", dir: "auto", textContent: answer.text }),
      element("span", { className: "quiet", textContent: percent(answer.confidence) }),
    ),
  );
  $("alternatives").replaceChildren(...rows);
  $("map").dir = RIGHT_TO_LEFT.test(inputs[line]) ? "rtl" : "ltr";
  $("which-line").textContent = inputs.filter(Boolean).length > 1 ? `for line ${line + 1}` : "";
  $("alternatives-field").hidden = $("attention-field").hidden = !chosen;
  $("error").textContent = error;
  choose(chosen);
  document.querySelector("main").ariaBusy = "false";
}

function showMap(map) {
  $("map").hidden = !map || map.source.length * map.target.length > MAX_CELLS;
  if ($("map").hidden) {
    $("map-note").textContent = model().attention
      ? "This line is too long to draw. Put each sentence on a line of its own."
      : "This model has no attention: it reads its input into one fixed-size state.";
    return;
  }
  $("map-note").textContent = "Each row shows where in the input the model looked to write that part of the answer.";
  const label = (token, scope) => {
    const text = token.trim() || "␣";
    return element("th", { scope }, element("bdi", { textContent: text, className: text.length > 2 ? "long" : "" }));
  };
  const rows = map.target.map((token, row) => {
    const cells = map.weights[row].map((weight, column) => {
      const cell = element("td", { title: `${map.source[column]} → ${token}: ${percent(weight)}` });
      cell.style.setProperty("--weight", percent(weight));
      return cell;
    });
    return element("tr", {}, label(token, "row"), ...cells);
  });
  const head = element("tr", {}, element("td"), ...map.source.map((token) => label(token, "col")));
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  $("map").replaceChildren(table);
}

function switchModel() {
  const { name, source_language: source, target_language: target, parameters, features } = model();
  const facts = [offer.models.length === 1 && name, source && target && `${source} → ${target}`];
  $("about").textContent = [...facts, `${parameters.toLocaleString("en")} parameters`].filter(Boolean).join(" · ");
  // The language decides which forms of Han characters are drawn, and a screen reader's voice.
  $("source").lang = source ?? "";
  $("output").lang = $("alternatives").lang = target ?? "";
  $("tags-field").hidden = !features.length;
  $("known-tags").textContent = `Separate tags with semicolons. This model knows: ${features.join(" ")}`;
  outputs = new Map();
  schedule();
}

try {
  offer = await call("models");
  $("model").append(...offer.models.map(({ name }) => new Option(name)));
  $("model").hidden = offer.models.length === 1;
  $("model").onchange = switchModel;
  $("source").oninput = $("tags").oninput = schedule;
  $("source").onkeyup = $("source").onclick = () => {
    if (caretLine() !== askedLine) schedule();
  };
  switchModel();
} catch (error) {
  $("error").textContent = error.message;
}
