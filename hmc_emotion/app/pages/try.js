import { $, call, make, pause, send, track } from "./common.js";

const lists = [...$("lists").querySelectorAll("select")];
let typed = 0; // replies to an earlier post, or an earlier job, are dropped
let jobs = 0;

function bars(table, shares) {
  const rows = shares.toSorted((a, b) => b[1] - a[1]).map(([name, share]) =>
    make("tr", {}, make("th", {}, name), make("td", {}, track(["", 0, share])), make("td", {}, `${Math.round(100 * share)}%`)));
  table.replaceChildren(...rows);
}

function showWords(words) {
  const scale = Math.max(0.5, ...words.map(([, weight]) => Math.abs(weight ?? 0)));
  const kind = (share) => (Math.abs(share) < 0.15 ? "" : share < 0 ? "against" : share < 0.5 ? "for" : "strongly");
  $("words").replaceChildren(...words.map(([word, weight]) => make("span", { className: kind((weight ?? 0) / scale) }, word)));
}

async function labelPost() {
  const [post, turn] = [$("post").value, ++typed];
  $("post-error").textContent = "";
  try {
    const { labels, emotions } = await call("label", { post });
    if (turn !== typed) return;
    bars($("labels"), labels);
    bars($("emotions"), emotions);
    $("felt").hidden = !emotions.length;
    $("words").textContent = "Weighing…";
    $("words-note").textContent = "";
    $("result").hidden = false;
    const { words, note } = await call("words", { post });
    if (turn !== typed) return;
    showWords(words);
    $("words-note").textContent = note;
  } catch (error) {
    $("result").hidden = true;
    $("post-error").textContent = error.message;
  }
}

function offer(list, names) {
  const options = [new Option("detect", ""), ...names.map((name) => new Option(name, name))];
  // Only when they change, or an open list would close at each step of a job.
  if (list.dataset.names !== JSON.stringify(names)) list.replaceChildren(...options);
  list.dataset.names = JSON.stringify(names);
}

function showJob(job) {
  offer($("sheet"), job.sheets);
  offer($("text_column"), job.columns);
  $("sheet").parentElement.hidden = !job.sheets.length;
  for (const list of lists) {
    if (list !== document.activeElement) list.value = job.choices[list.id] ?? "";
  }
  $("status").textContent = `${job.name}: ${job.message}`;
  if (job.share === null) $("share").removeAttribute("value");
  else $("share").value = job.share;
  $("notices").replaceChildren(...job.notices.map((notice) => make("li", {}, notice)));
  $("share").hidden = $("cancel").hidden = !job.is_running;
  $("again").hidden = job.is_running || job.has_result;
  $("download").hidden = !job.has_result;
  $("download").href = `download/${sessionStorage.upload}`;
  $("job").hidden = false;
}

async function follow(first) {
  const turn = ++jobs;
  $("file-error").textContent = "";
  try {
    for (let job = await first; turn === jobs; job = await call("job", { upload: sessionStorage.upload })) {
      if (job.upload) sessionStorage.upload = job.upload; // so that a reload finds it again
      showJob(job);
      if (!job.is_running) break;
      await pause(300);
    }
  } catch (error) {
    $("job").hidden = true;
    $("file-error").textContent = error.message;
  }
}

function start({ target }) {
  if (target === $("sheet")) $("text_column").value = "";
  const choices = Object.fromEntries(lists.map((list) => [list.id, list.value]));
  follow(call("start", { upload: sessionStorage.upload, choices }));
}

const about = await call("about");
$("name").textContent = about.name;
$("trained-on").textContent = about.trained_on.length ? `It was trained on ${about.trained_on.join(", ")}.` : "";
$("meanings").append(...about.labels.flatMap(({ name, note }) => [make("dt", {}, name), make("dd", {}, note)]));
$("megabytes").textContent = about.megabytes;

$("label-it").onclick = labelPost;
$("post").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  labelPost();
};
$("upload").onchange = async ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  if (file.size > about.megabytes * 2 ** 20) {
    $("file-error").textContent = `The file is over ${about.megabytes} MB. Use hmc-emotion predict.`;
    return;
  }
  if (sessionStorage.upload) call("cancel", { upload: sessionStorage.upload }).catch(() => {});
  await follow(send(`upload?${new URLSearchParams({ name: file.name })}`, file).finally(() => (target.value = "")));
};
$("lists").onchange = $("again").onclick = start;
$("cancel").onclick = () => follow(call("cancel", { upload: sessionStorage.upload }));
if (sessionStorage.upload) follow(call("job", { upload: sessionStorage.upload }));
