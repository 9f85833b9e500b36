// Users' words reach the page only as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export async function send(address, body) {
  const reply = await fetch(address, { method: "POST", body }).catch(() => null);
  if (!reply || reply.status === 404) {
    throw new Error("The server has stopped. Start it again, and open its new address.");
  }
  const result = await reply.json().catch(() => ({ error: "The server failed. See its terminal." }));
  if (!reply.ok) throw new Error(result.error);
  return result;
}

export const call = (action, values = {}) => send(action, JSON.stringify(values));

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

// A scale from 0 to 1, with spans on it: each a class, a start, and maybe an end.
export function track(...spans) {
  const marks = spans.map(([className, start, end]) => {
    const mark = make("div", { className });
    mark.style.left = `${100 * start}%`;
    if (end !== undefined) mark.style.width = `${100 * (end - start)}%`;
    return mark;
  });
  return make("div", { className: "track" }, ...marks);
}
