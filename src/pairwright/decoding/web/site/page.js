// The page's own script. Change it or index.html as you like: a later export keeps your version.

import { load } from "./pairwright.js";

const [source, tags, status, answers] = ["source", "tags", "status", "answers"].map((id) =>
  document.getElementById(id),
);

function show(found, message) {
  status.textContent = message;
  answers.parentElement.hidden = !found.length;
  answers.replaceChildren();
  for (const { text, confidence, origin, doubts } of found) {
    const row = answers.insertRow();
    const notes = origin === "memory" ? ["from the training pairs", ...doubts] : doubts;
    for (const textContent of [text, `${Math.round(100 * confidence)}%`, notes.join("; ")]) {
      Object.assign(row.insertCell(), { textContent, dir: "auto" });
    }
  }
}

async function answer(model) {
  if (!source.value.trim()) return show([], "The model runs on this device. What you type stays here.");
  try {
    const [found] = await model.nbest([[source.value, tags.value]], model.task === "sentences" ? 1 : 5);
    show(found, "");
  } catch (error) {
    show([], error.message);
  }
}

try {
  show([], "Loading the model…");
  const model = await load();
  document.getElementById("tags-field").hidden = !model.tags.length;
  document.getElementById("known-tags").textContent = `With ; between them: ${model.tags.join(" ")}`;
  let waiting;
  document.addEventListener("input", () => {
    clearTimeout(waiting);
    waiting = setTimeout(answer, 50, model);
  });
  await answer(model);
} catch (error) {
  show([], error.message);
}
