// A Pairwright model, from text to text, in a browser or in Node. It reads only the files beside this one.
//
//     const model = await load();
//     await model.predict(["bonjour"]);

import { Memory } from "./lib/memory.js";
import { Network } from "./lib/network.js";
import { Pipeline } from "./lib/pipeline.js";

export async function load() {
  const rules = JSON.parse(new TextDecoder().decode(await read("rules.json")));
  const [ort, graph, remembered] = await Promise.all([
    openRuntime(),
    read(rules.files.graph),
    rules.files.memory && read(rules.files.memory),
  ]);
  const session = await ort.InferenceSession.create(graph, { logSeverityLevel: 3 });
  const memory = remembered ? new Memory(remembered, rules.target.pieces) : null;
  const pipeline = new Pipeline(rules, new Network(ort, session, rules), memory);
  return {
    task: rules.task.kind,
    tags: rules.tags.names,
    /** The best output for each input. An input is a string or, for a model with tags, [source, tags]. */
    predict: async (inputs, options) => (await pipeline.nbest(inputs, 1, options)).map(([answer]) => answer.text),
    /** Up to `n` answers for each input, best first: { text, confidence, logProbability, origin, doubts }. */
    nbest: (inputs, n = 3, options) => pipeline.nbest(inputs, n, options),
  };
}

async function openRuntime() {
  const [ort, binary] = await Promise.all([import("./runtime/ort.js"), read("runtime/ort.wasm")]).catch((cause) => {
    throw new Error("Cannot load onnxruntime-web from runtime/. Run `npm install` in the exported folder.", { cause });
  });
  // The products are too small to split, and threads would need special headers from the web server.
  Object.assign(ort.env.wasm, { wasmBinary: binary, numThreads: 1 });
  return ort;
}

async function read(name) {
  const url = new URL(name, import.meta.url);
  if (url.protocol === "file:" && globalThis.process?.versions?.node) {
    return (await import("node:fs/promises")).readFile(url);
  }
  // The rules name the other files by their checksums, so only they can be out of date.
  const reply = await fetch(url, { cache: name === "rules.json" ? "no-cache" : "default" });
  if (!reply.ok) throw new Error(`Cannot load ${url}: status ${reply.status}.`);
  return new Uint8Array(await reply.arrayBuffer());
}
