const element = (id) => document.getElementById(id);
const embedded = (kind) => [...document.querySelectorAll(`script.${kind}`)].map(({ text }) => JSON.parse(text));
const [list] = embedded("list");
const cases = embedded("case");
const gradeButtons = [...element("grades").children];

let screen = "resting";
let position = 0;
let runningSince = null;

// An answer is { seconds, grade, readAt, saved }. It is stored under its case's token, which belongs to one
// run, reader and session. It is fetched anew each time, as the page may be open in a second tab.
const unstored = new Map();
const storageKey = (index) => `synovia-reading-${cases[index].token}`;

function answer(index) {
  if (unstored.has(index)) return unstored.get(index);
  try {
    return JSON.parse(localStorage.getItem(storageKey(index))) ?? { seconds: 0 };
  } catch {
    return { seconds: 0 };
  }
}

function update(index, changes) {
  const changed = { ...answer(index), ...changes };
  try {
    localStorage.setItem(storageKey(index), JSON.stringify(changed));
    unstored.delete(index);
  } catch {
    unstored.set(index, changed);
    element("no-storage").hidden = false;
  }
}

const isGraded = (index) => "grade" in answer(index);
const graded = () => [...cases.keys()].filter(isGraded);
const firstUngraded = () => [...cases.keys()].find((index) => !isGraded(index)) ?? cases.length;
// Saved grades are final, so that two files from one page never disagree.
const canGoBack = () => position > 0 && !answer(position - 1).saved;

function stopClock() {
  if (runningSince === null) return;
  const { seconds, saved } = answer(position);
  if (!saved) update(position, { seconds: seconds + (performance.now() - runningSince) / 1000 });
  runningSince = null;
}

function startClock() {
  runningSince = screen === "reading" && !document.hidden ? performance.now() : null;
}

function go(index, wanted = "reading") {
  stopClock();
  position = index;
  screen = index < cases.length ? wanted : "finished";
  draw();
  startClock();
}

function give(grade) {
  stopClock();
  if (!answer(position).saved) update(position, { grade, readAt: new Date().toISOString().slice(0, 19) + "Z" });
  go(firstUngraded());
}

function back() {
  if (canGoBack()) go(position - 1);
}

function togglePause() {
  go(position, screen === "reading" ? "resting" : "reading");
}

function save() {
  stopClock();
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const reader = `"${list.reader.replace(/^(?=[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const rows = graded().map((index) => {
    update(index, { saved: true });
    const { grade, seconds, readAt } = answer(index);
    return [reader, list.session, cases[index].token, grade, seconds.toFixed(2), readAt].join(",");
  });
  const lines = ["\ufeffreader,session,case,grade,seconds,read_at", ...rows, ""];
  const href = URL.createObjectURL(new Blob([lines.join("\r\n")], { type: "text/csv" }));
  create("a", { href, download: `${list.file}.csv` }).click();
  go(firstUngraded(), "resting");
}

function create(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

function draw() {
  const done = graded().length;
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== screen;
  element("progress").value = done / cases.length;
  element("position").textContent =
    screen === "reading" ? `View ${position + 1} of ${cases.length}` : `${done} of ${cases.length} graded`;
  element("save").disabled = !done;
  element("back").disabled = element("back-from-end").disabled = !canGoBack();
  element("greeting").textContent = done ? "Paused" : "Ready when you are";
  element("start").textContent = done ? "Carry on" : "Start reading";
  element("next-step").textContent = graded().every((index) => answer(index).saved)
    ? `Look for ${list.file}.csv among your downloads, and send it to whoever runs the study.`
    : "Now save your readings, and send the file to whoever runs the study.";
  document.activeElement.blur(); // or Enter would press the last button again
  if (screen === "reading") drawCase();
}

function drawCase() {
  const { pictures, hint } = cases[position];
  element("pictures").replaceChildren(
    ...pictures.map(({ title, source, ratio }) => {
      const image = create("img", { src: source, alt: title, decoding: "sync", draggable: false });
      image.style.setProperty("--ratio", ratio);
      return create("figure", {}, create("figcaption", {}, title), image);
    }),
  );
  if (hint) {
    const confidence = `, with ${Math.round(100 * hint.confidence)}% confidence`;
    element("hint").replaceChildren("The model says ", create("strong", {}, `grade ${hint.grade}`), confidence);
  }
  const { grade } = answer(position);
  gradeButtons.forEach((button, value) => button.setAttribute("aria-pressed", value === grade));
  element("last").textContent = isGraded(position)
    ? `You gave this view grade ${grade}. Choose that or another to go on.`
    : position > 0
      ? `Previous view: grade ${answer(position - 1).grade}`
      : "";
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // The key's place counts too, since some keyboards need Shift for digits.
  const digit = event.key.match(/^[0-3]$/)?.[0] ?? event.code.match(/^Digit([0-3])$/)?.[1];
  let action;
  if (digit && screen === "reading") action = () => give(Number(digit));
  else if (["ArrowLeft", "Backspace"].includes(event.key) && screen !== "resting") action = back;
  else if (event.key === " " && event.target === document.body) action = togglePause;
  else return;
  event.preventDefault();
  if (!event.repeat) action();
});

function onClick(button, action) {
  // The second half of a double click would grade the next view unseen.
  button.addEventListener("click", (event) => event.detail < 2 && action());
}

gradeButtons.forEach((button, grade) => onClick(button, () => give(grade)));
for (const id of ["start", "pause"]) onClick(element(id), togglePause);
for (const id of ["back", "back-from-end"]) onClick(element(id), back);
for (const id of ["save", "save-all"]) onClick(element(id), save);

document.addEventListener("visibilitychange", () => {
  stopClock();
  startClock();
});
window.addEventListener("pagehide", stopClock);
window.addEventListener("beforeunload", (event) => {
  if ([...unstored.values()].some((kept) => "grade" in kept && !kept.saved)) event.preventDefault();
});

const assisted = list.session === "assisted";
document.title = `${list.reader}: ${list.session} reading`;
element("reader").textContent = list.reader;
element("session").textContent = assisted ? "With the model's help" : "On your own";
element("hint").hidden = element("about-hints").hidden = !assisted;
update(0, {}); // finds out now, not after the first grade, whether storage works
go(firstUngraded(), "resting");
