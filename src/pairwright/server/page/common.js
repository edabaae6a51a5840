// Text from users and models only ever reaches the page through textContent and other plain properties.
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (count) => count.toLocaleString("en");

const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
export const direction = (text) => (RIGHT_TO_LEFT.test(text) ? "rtl" : "ltr");

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// The server is away or busy, and the same request may work later.
export class Unavailable extends Error {}

export async function call(path, init) {
  const response = await fetch(path, init).catch(() => {
    throw new Unavailable("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { error = `The server answered with status ${response.status}.` } = await response.json().catch(() => ({}));
  throw response.status > 500 ? new Unavailable(error) : new Error(error);
}
