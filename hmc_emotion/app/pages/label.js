import { $, call, make, pause, track } from "./common.js";

const KEYS = "1234567890abcdefghijklmnopqrtv"; // s and u are taken
const buttons = new Map([["s", $("skip")], ["u", $("undo")]]);
let answered = JSON.parse(sessionStorage[location.pathname] ?? "[]"); // by this tab, for undoing
let shown;
let isBusy = false;

async function ask(action, values) {
  if (isBusy) return; // a key must never label a post that is not yet on the screen
  isBusy = true;
  try {
    const annotator = $("annotator").value;
    let reply = await call(action, { annotator, ...values });
    if (action === "answer") answered.push(values.post);
    if (action === "undo") answered.pop();
    while (!reply.post && !reply.is_finished) {
      $("text").textContent = "Choosing posts…";
      await pause(50);
      reply = await call("post", { annotator });
    }
    shown = reply.post;
    $("text").textContent = reply.text ?? "No post is left to label.";
    $("text").dataset.post = shown ?? "";
    $("text").scrollTop = 0;
    $("given").textContent = `You have labelled ${reply.given.toLocaleString("en")}.`;
    $("error").textContent = "";
  } catch (error) {
    $("error").textContent = `${action === "answer" ? "That label may not be saved. " : ""}${error.message}`;
  }
  sessionStorage[location.pathname] = JSON.stringify(answered);
  $("undo").disabled = !answered.length;
  isBusy = false;
}

const answer = (label) => shown && ask("answer", { post: shown, label });

function showStatus(status) {
  const counts = Object.entries(status.labels).map(([name, posts]) => `${name} (${posts})`);
  $("progress").textContent = `${status.labelled} of ${status.posts.toLocaleString("en")} posts are labelled: ${counts.join(", ")}.`;
  const agreed = status.agreement;
  $("agreement").textContent = agreed
    ? `Annotators agree on ${Math.round(100 * agreed.share)}% of ${agreed.posts} shared posts. Disagreements to settle: ${status.disagreements}.`
    : "";
  $("advice").textContent = status.advice ?? "";
  $("curve").hidden = !status.curve?.length;
  const rows = (status.curve ?? []).map(({ labels, macro_f1, interval }) => {
    const cells = [labels, macro_f1.toFixed(2), track(["interval", ...interval], ["point", macro_f1])];
    return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
  });
  $("curve").tBodies[0].replaceChildren(...rows);
}

const about = await call("about");
$("name").textContent = about.name;
// Labels such as 0 and 1 are their own keys.
const areKeys = about.labels.every(({ name }) => /^\d$/.test(name));
const keys = areKeys ? about.labels.map(({ name }) => name) : KEYS;
for (const [place, { name, note }] of about.labels.entries()) {
  const button = make("button", { onclick: () => answer(name) }, make("kbd", {}, keys[place]), name);
  const meaning = make("textarea", { value: note, rows: 1, placeholder: "Note what it means", ariaLabel: `Meaning of ${name}` });
  meaning.onchange = () => call("explain", { label: name, note: meaning.value });
  buttons.set(keys[place], button);
  $("choices").append(button, meaning);
}
$("skip").onclick = () => answer("skip");
$("undo").onclick = () => ask("undo", { post: answered.at(-1) });
document.onkeydown = (event) => {
  const isTyping = event.target.matches("input, textarea");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  buttons.get(event.key.toLowerCase())?.click();
};

// In the address, so that it survives a reload and each tab can have its own.
$("annotator").value = new URLSearchParams(location.search).get("annotator") ?? "";
$("annotator").onchange = ({ target }) => {
  history.replaceState(null, "", `?${new URLSearchParams({ annotator: target.value })}`);
  answered = [];
  target.blur();
  ask("post");
};
await ask("post");
while (true) {
  await call("status").then(showStatus, () => {});
  await pause(1500);
}
