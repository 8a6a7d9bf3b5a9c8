// Marking grey spots. RUN holds the picks that were for other raws. A mark is [x, y], in shares of the frame.
const REACH_PIXELS = 12;
const STEP = 0.02;
const KEY = "nightcc picks " + location.pathname;
const pairs = [...document.querySelectorAll(".pair")];
const marks = new Map();

// An edit is kept with the picks that it started from, and lapses once a run has applied others.
function storedEdits() {
  try {
    return new Map(JSON.parse(localStorage.getItem(KEY)));
  } catch {
    return new Map();
  }
}

function store(pair) {
  const edits = storedEdits().set(pair.dataset.file, { from: pair.dataset.picks, marks: marks.get(pair) });
  try {
    localStorage.setItem(KEY, JSON.stringify([...edits]));
  } catch {
    document.querySelector("#count").append(" (this browser will not keep them over a reload)");
  }
}

function dot(pair, kind, [x, y]) {
  const element = pair.appendChild(document.createElement("i"));
  element.className = kind;
  element.style.left = 100 * x + "%";
  element.style.top = 100 * y + "%";
  return element;
}

function draw(pair) {
  const applied = new Set(JSON.parse(pair.dataset.picks).map(String));
  pair.querySelectorAll(".mark").forEach((element) => element.remove());
  for (const mark of marks.get(pair)) dot(pair, applied.has(String(mark)) ? "mark applied" : "mark", mark);
}

function rows() {
  return pairs.flatMap((pair) => marks.get(pair).map((mark) => [pair.dataset.file, ...mark]));
}

function count() {
  document.querySelector("#count").textContent = "Marks: " + rows().length;
}

function toggle(pair, spot) {
  const [x, y] = spot.map((share) => Number(Math.min(Math.max(share, 0), 1).toFixed(4)));
  const box = pair.getBoundingClientRect();
  const list = marks.get(pair);
  const near = list.findIndex(([u, v]) => Math.hypot((u - x) * box.width, (v - y) * box.height) < REACH_PIXELS);
  if (near < 0) list.push([x, y]);
  else list.splice(near, 1);
  draw(pair);
  count();
  store(pair);
}

// A spreadsheet would run a name that starts with = + - or @, and ./ means the same file.
function cell(name) {
  return '"' + (/^[\p{L}\p{N}/]/u.test(name) ? name : "./" + name).replaceAll('"', '""') + '"';
}

function save() {
  const lines = [...rows(), ...RUN.spare].map(([file, x, y]) => [cell(file), x, y].join());
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([["\ufefffile,x,y", ...lines, ""].join("\r\n")], { type: "text/csv" }));
  link.download = RUN.file;
  link.click();
}

addEventListener("click", (event) => {
  const pair = event.target.closest(".pair");
  if (pair) {
    const box = pair.getBoundingClientRect();
    toggle(pair, [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
  }
});

addEventListener("keydown", (event) => {
  const pair = event.target;
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  const isToggle = event.key === "Enter" || event.key === " ";
  if (!marks.has(pair) || !(move || isToggle) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const step = event.shiftKey ? STEP / 5 : STEP;
  pair.aim = (pair.aim ?? [0.5, 0.5]).map((share, axis) => Math.min(Math.max(share + step * (move?.[axis] ?? 0), 0), 1));
  pair.style.setProperty("--x", 100 * pair.aim[0] + "%");
  pair.style.setProperty("--y", 100 * pair.aim[1] + "%");
  if (isToggle) toggle(pair, pair.aim);
});

addEventListener("input", (event) => event.target.parentNode.style.setProperty("--split", event.target.value + "%"));
document.querySelector("#save").addEventListener("click", save);

const edits = storedEdits();
for (const pair of pairs) {
  const edit = edits.get(pair.dataset.file);
  marks.set(pair, edit?.from === pair.dataset.picks ? edit.marks : JSON.parse(pair.dataset.picks));
  if (marks.get(pair).length) draw(pair);
}
count();
