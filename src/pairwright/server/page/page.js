// Keeps each row's answer up to date, and the work safe across reloads and restarts of the server.
import { showAlternatives } from "./alternatives.js";
import { showAttention } from "./attention.js";
import { $, Unavailable, call, number } from "./common.js";
import { openFill } from "./fill.js";
import { replaceRows, rows, sheet } from "./rows.js";

const PAUSE_MS = 50;
const RETRY_MS = 1000;
const PATIENCE_MS = 4000;
const ALTERNATIVES = 5;
const LINES_AT_ONCE = 64;
const MAX_MAPPED_LENGTH = 1000;
const SAVED = `pairwright ${location.pathname}`;

const details = $("details");
let offer; // the reply of /models
let model;
let answers = new Map(); // the best answer for each key
let detailed = {}; // the active row's key and all its answers
let drawn = {}; // what `details` shows
let latest = new AbortController();
let timer, watchdog, cleared;
let trouble = ""; // with the server; it lasts until the server answers
let refusal = ""; // of something that the user did; it lasts until they do something else

// A row's key names its model and input. Blank tags stand for those of the row above.
function assignKeys() {
  let tags = "";
  for (const row of rows) {
    // The language decides which forms of Han characters are drawn, and a screen reader's voice.
    setProperty(row.source, "lang", model.source_language ?? "");
    setProperty(row.output, "lang", model.target_language ?? "");
    setProperty(row.tags, "placeholder", tags || "Type tags here");
    tags = row.tags.value.trim() || tags;
    const text = row.text.trim();
    row.input = text && tags && sheet.hasTags && !text.includes("\t") ? `${text}\t${tags}` : text;
    row.key = row.input && JSON.stringify([model.name, row.input]);
  }
}

// Setting an attribute costs a layout even where the value is the same, and there may be a thousand rows.
function setProperty(node, name, value) {
  if (node[name] !== value) node[name] = value;
}

function changed() {
  latest.abort();
  refusal = "";
  if (rows.some((row) => row.text)) cleared = null;
  assignKeys();
  save();
  draw();
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
}

async function refresh() {
  const { signal } = (latest = new AbortController());
  watchdog ??= setTimeout(() => report("The server is not answering. Still waiting…"), PATIENCE_MS);
  try {
    if (trouble) await reconnect(signal);
    await answerActiveRow(signal);
    const waiting = new Map(rows.filter(({ key }) => key && !answers.has(key)).map(({ key, input }) => [key, input]));
    for (const lines = [...waiting]; lines.length; ) await answerLines(lines.splice(0, LINES_AT_ONCE), {}, signal);
    heard();
    const keys = new Set(rows.map(({ key }) => key));
    answers = new Map([...answers].filter(([key]) => keys.has(key)));
  } catch (error) {
    if (signal.aborted) return;
    heard();
    report(`${error.message} Trying again…`);
    timer = setTimeout(refresh, RETRY_MS);
  }
}

// A server that comes back may have other models, or new ones under the same names.
async function reconnect(signal) {
  await loadModels(model.name, signal);
  [answers, detailed] = [new Map(), {}];
  assignKeys();
  report("");
}

async function answerActiveRow(signal) {
  const { key, input } = sheet.active;
  if (!key || detailed.key === key) return;
  const nbest = Math.min(ALTERNATIVES, offer.limits.max_nbest);
  const attention = model.attention && input.length <= MAX_MAPPED_LENGTH;
  const [choices] = await answerLines([[key, input]], { nbest, attention }, signal);
  detailed = { key, choices };
  draw();
}

async function answerLines(lines, fields, signal) {
  const found = await predict(lines.map(([, input]) => input), fields, signal);
  signal.throwIfAborted();
  lines.forEach(([key], index) => answers.set(key, found[index][0]));
  heard();
  report("");
  return found;
}

// A refused request is halved until the line at fault stands alone, and only that line gets the message.
async function predict(texts, fields, signal) {
  try {
    const [length, limit] = [Math.max(...texts.map((text) => [...text].length)), offer.limits.max_length];
    if (length > limit) throw new Error(`This line has ${number(length)} characters, and the limit is ${number(limit)}. Split it.`);
    const body = JSON.stringify({ model: model.name, texts, strict: false, ...fields });
    const response = await call("predict", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
    return (await response.json()).answers;
  } catch (error) {
    if (signal.aborted || error instanceof Unavailable) throw error;
    if (error.message.startsWith("There is no model named")) throw new Unavailable("The server’s models have changed.");
    if (texts.length === 1) return [[{ error: error.message.replace(/^Line 1\b/, "This line") }]];
    const half = texts.length >> 1;
    return [...(await predict(texts.slice(0, half), fields, signal)), ...(await predict(texts.slice(half), fields, signal))];
  }
}

function heard() {
  clearTimeout(watchdog);
  watchdog = null;
}

function report(message) {
  trouble = message;
  draw();
}

function draw() {
  let [filled, doubtful, waiting] = [0, 0, 0];
  for (const row of rows) {
    const answer = row.key ? (row.choices[row.key] ?? answers.get(row.key)) : null;
    // Until the new answer comes, the old one stays, faded.
    if (answer !== undefined) row.show(answer);
    row.node.classList.toggle("stale", answer === undefined);
    if (row.key) filled++;
    if (answer === undefined) waiting++;
    if (answer?.error || answer?.doubts.length) doubtful++;
  }
  const counts = [filled > 1 && `${number(filled)} lines`, doubtful && `${number(doubtful)} to check`];
  $("summary").textContent = counts.filter(Boolean).join(" · ");
  $("notice").textContent = trouble || refusal;
  $("copy").disabled = !filled || waiting > 0;
  $("clear").disabled = !cleared && rows.length === 1 && !filled;
  $("clear").textContent = cleared ? "Undo" : "Clear";
  const detailsWaiting = Boolean(sheet.active.key) && detailed.key !== sheet.active.key;
  document.querySelector("main").ariaBusy = waiting > 0 || detailsWaiting;
  drawDetails(detailsWaiting);
}

function drawDetails(waiting) {
  const row = sheet.active;
  details.classList.toggle("stale", waiting);
  details.inert = waiting;
  if (details.parentNode !== row.node) row.node.append(details);
  if (waiting) return;
  details.hidden = !row.key || !row.answer?.text || !detailed.choices[0].text;
  if (details.hidden) return;
  $("which-line").textContent = rows.length > 1 ? `for line ${row.line}` : "";
  const shown = detailed.choices.find(({ text }) => text === row.answer.text) ?? row.answer;
  const isNew = drawn.detailed !== detailed || drawn.row !== row;
  $("alternatives").lang = row.output.lang;
  if (isNew) showAlternatives(detailed.choices, shown, model.task, (answer) => choose(row, answer));
  if (isNew || drawn.shown !== shown) showAttention(shown, row.input, model);
  drawn = { detailed, row, shown };
}

function choose(row, answer) {
  const { text, origin, confidence, doubts } = answer;
  if (answer === detailed.choices[0]) delete row.choices[row.key];
  else row.choices[row.key] = { text, origin, confidence, doubts, chosen: true };
  save();
  draw();
}

async function loadModels(wanted, signal) {
  offer = await (await call("models", { signal })).json();
  $("model").replaceChildren(...offer.models.map(({ name }) => new Option(name, name)));
  $("model").hidden = offer.models.length === 1;
  useModel(wanted);
  if (wanted && wanted !== model.name) refusal = `The server no longer has ${wanted}. These answers are from ${model.name}.`;
}

function useModel(wanted) {
  model = offer.models.find(({ name }) => name === wanted) ?? offer.models[0];
  const { name, source_language: source, target_language: target, parameters, features } = model;
  $("model").value = name;
  const facts = [offer.models.length === 1 && name, source && target && `${source} → ${target}`];
  $("about").textContent = [...facts, `${number(parameters)} parameters`].filter(Boolean).join(" · ");
  sheet.hasTags = features.length > 0;
  document.body.classList.toggle("has-tags", sheet.hasTags);
  $("known-tags").hidden = !sheet.hasTags;
  $("known-tags").textContent =
    `Separate tags with semicolons; a line without tags takes those above it. This model knows: ${features.join(" ")}`;
}

// The tab's own storage lasts through reloads, and goes when the tab is closed. It may be full or turned off.
function save() {
  try {
    sessionStorage.setItem(SAVED, JSON.stringify({ model: model.name, rows, active: rows.indexOf(sheet.active) }));
  } catch {}
}

function saved() {
  try {
    return JSON.parse(sessionStorage.getItem(SAVED)) ?? {};
  } catch {
    return {};
  }
}

function copy() {
  const text = rows.map((row) => row.output.textContent).join("\n").replace(/\n+$/, "");
  // navigator.clipboard is missing on a page that came from another machine over plain HTTP.
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  $("copy").textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  document.oncopy = null;
  setTimeout(() => ($("copy").textContent = "Copy answers"), 1500);
}

function clearOrUndo() {
  const contents = cleared ?? [{}];
  cleared = cleared ? null : rows.map((row) => row.toJSON());
  replaceRows(contents);
}

async function start() {
  const work = saved();
  watchdog = setTimeout(() => ($("notice").textContent = "The server is not answering. Still waiting…"), PATIENCE_MS);
  try {
    await loadModels(work.model);
  } catch (error) {
    $("notice").textContent = `${error.message} Trying again…`;
    return setTimeout(start, RETRY_MS);
  } finally {
    heard();
  }
  const refuse = (message) => {
    refusal = message;
    draw();
  };
  const modelIsGone = refusal;
  Object.assign(sheet, { onChange: changed, onRefusal: refuse });
  replaceRows(work.rows ?? [{}], work.active);
  refuse(modelIsGone);
  $("model").onchange = () => {
    useModel($("model").value);
    changed();
  };
  $("copy").onclick = copy;
  $("clear").onclick = clearOrUndo;
  $("open-fill").onclick = () => openFill(model, offer.limits);
}

start();
