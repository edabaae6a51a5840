// The dialog that sends a file with gaps and offers the filled one.
import { $, call, number } from "./common.js";

const form = $("fill-form");
let upload = new AbortController();

const size = (bytes) => (bytes < 1e6 ? `${number(bytes)} bytes` : `${number(bytes / 1e6)} MB`);

function say(message, state = "") {
  $("fill-result").textContent = message;
  $("fill-result").className = state;
  $("start-fill").disabled = state === "working";
  $("start-fill").hidden = state === "done";
  $("download").hidden = state !== "done";
}

function reset() {
  upload.abort();
  URL.revokeObjectURL($("download").href);
  say("");
}

async function fill(model, limit) {
  const { signal } = (upload = new AbortController());
  const body = new FormData(form);
  const file = body.get("file");
  if (file.size > limit) return say(`${file.name} is over the limit of ${size(limit)}. Use the command pairwright fill.`, "error");
  body.set("model", model.name);
  say(`Filling ${file.name}…`, "working");
  try {
    const response = await call("fill", { method: "POST", body, signal });
    const name = file.name.replace(/(\.[^.]*(\.gz)?)?$/, ".filled$&");
    Object.assign($("download"), { href: URL.createObjectURL(await response.blob()), download: name, textContent: `Save ${name}` });
    say(response.headers.get("Pairwright-Summary"), "done");
    $("download").focus();
  } catch (error) {
    if (signal.aborted) return;
    say(error.message, "error");
    if (/--(columns|features|encoding)/.test(error.message)) form.querySelector("details").open = true;
  }
}

export function openFill(model, limits) {
  if ($("fill-model").textContent !== model.name) reset();
  $("fill-model").textContent = model.name;
  $("fill-limit").textContent = size(limits.max_upload);
  form.oninput = reset;
  form.onsubmit = (event) => {
    event.preventDefault();
    fill(model, limits.max_upload);
  };
  $("close-fill").onclick = () => $("fill").close();
  // A filled file stays on offer after closing; one that is still being filled is given up.
  $("fill").onclose = () => $("start-fill").disabled && reset();
  $("fill").showModal();
}
