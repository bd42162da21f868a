// Data reaches the page only as text nodes and attributes, never as markup.
const { halves, colours } = JSON.parse(document.getElementById("explorer-data").textContent);
const root = document.getElementById("explorer");
const find = (selector) => root.querySelector(selector);
const control = (name) => find(`[name="${name}"]`);
const say = (part, text) => (find(`[data-part="${part}"]`).textContent = text);
const list = find(".explorer-list");
const slider = control("frame");

const CHART = { width: 340, height: 170, left: 40, right: 330, top: 10, bottom: 134 };
const TALLEST_PICTURE_REM = 22;
const chosen = {}; // half, model, fold, set, rows and row
let frameOwner; // the case whose frame the slider stands on

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const written = (value) => (value === null ? "undefined" : value.toFixed(3).replace("-", "−"));
const isGrading = () => chosen.half.key === "grading";

/** The largest of 1, 2, 5, 10, 20, … that does not exceed `limit`. */
function roundLength(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

// Choosing

/** Offer `items` in a menu, and keep the reader's choice if it is still among them. */
function offer(name, items, nameOf, fallback = items[0]) {
  const menu = control(name);
  const item = items.find((each) => nameOf(each) === menu.value) ?? fallback;
  menu.replaceChildren(...items.map((each) => new Option(nameOf(each), nameOf(each), false, each === item)));
  return item;
}

function choose() {
  const half = offer("half", halves, (each) => each.title);
  const best = half.models.find((each) => each.key === half.best);
  const model = offer("model", half.models, (each) => each.name, best);
  const fold = offer("fold", model.folds, (each) => each.name);
  const set = offer("set", fold.sets, (each) => each.name);
  Object.assign(chosen, { half, model, fold, set });
  root.style.setProperty("--model", model.colour);
  showCurves();
  showList();
  const grid = set.name === "Validation" ? "the network's grid" : "the scan's own grid";
  const measure = isGrading()
    ? "“1 for 2” is grade 1 predicted for a reference of 2, and its bar is the probability given to 2."
    : `Dice is on ${grid}.`;
  say("credit", `${measure} ${half.credit}`);
}

// Learning curves

function showCurves() {
  const { half, model, fold } = chosen;
  const folds = model.curves
    .filter((each) => fold.number === 0 || each.fold === fold.number)
    .map(({ rows }) => rows.map(([epoch, a, b, c, d, kept]) => ({ epoch, loss: [a, b], score: [c, d], kept })));
  find(".explorer-curves").replaceChildren(chart("Loss", folds, "loss"), chart(half.score, folds, "score"));
  const kept = folds.map((epochs) => epochs.find((each) => each.kept));
  const results = kept.map(({ epoch, score }) => `${written(score[1])} at epoch ${epoch}`).join("; ");
  say("training", `Dotted: training. Solid: validation. Large dot: the weights that were kept, which score ${results}.`);
}

function chart(title, folds, curve) {
  const { width, height, left, right, top, bottom } = CHART;
  const values = folds.flat().flatMap((each) => each[curve]).filter((value) => value !== null);
  const [least, most] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const step = roundLength(Math.max(most - least, 0.03) / 2.5);
  const low = Math.floor(least / step);
  const high = Math.max(Math.ceil(most / step), low + 1);
  const epochs = Math.max(...folds.map((each) => each.length));
  const x = (epoch) => left + (right - left) * (epochs > 1 ? (epoch - 1) / (epochs - 1) : 0.5);
  const y = (value) => bottom - ((bottom - top) * (value / step - low)) / (high - low);

  const marks = [svg("text", { x: (left + right) / 2, y: height - 3, "text-anchor": "middle" }, "Epoch")];
  for (let tick = low; tick <= high; tick++) {
    const level = y(tick * step);
    const name = String(Number((tick * step).toPrecision(6))).replace("-", "−");
    marks.push(svg("line", { x1: left, x2: right, y1: level, y2: level }));
    marks.push(svg("text", { x: left - 7, y: level + 4, "text-anchor": "end" }, name));
  }
  const stride = Math.max(1, roundLength(epochs / 3));
  for (let epoch = stride; epoch <= epochs; epoch += stride) {
    marks.push(svg("text", { x: x(epoch), y: bottom + 17, "text-anchor": "middle" }, epoch));
  }
  for (const fold of folds) {
    ["training", "validation"].forEach((kind, index) => {
      const known = fold.filter((each) => each[curve][index] !== null);
      const points = known.map((each) => `${x(each.epoch)} ${y(each[curve][index])}`);
      // The first point twice, so that a single epoch shows.
      if (points.length) marks.push(svg("path", { class: kind, d: `M${points[0]}L${points.join(" ")}` }));
      const kept = kind === "validation" && known.find((each) => each.kept);
      if (kept) marks.push(svg("circle", { cx: x(kept.epoch), cy: y(kept[curve][index]), r: 4.5 }));
    });
  }
  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${title} by epoch` }, ...marks);
  return html("div", {}, html("p", { class: "explorer-title" }, title), drawing);
}

// The ranking

function barRow(attributes, name, share, value) {
  const bar = html("span", { class: "explorer-bar", style: `--share: ${100 * share}%` });
  return html("div", { class: "explorer-row", ...attributes }, html("span", {}, name), bar, html("span", {}, value));
}

function pictureOf(row) {
  const picture = chosen.half.pictures[row.name];
  return picture && (isGrading() || picture.outlines[`${chosen.model.key} ${row.fold}`]) ? picture : undefined;
}

function showList() {
  const all = chosen.set.rows.map(([name, fold, score, grade, predicted, ...probabilities]) => (
    { name, fold, score, grade, predicted, probabilities }
  ));
  const pictured = all.filter(pictureOf);
  find(".explorer-filter").hidden = !pictured.length || pictured.length === all.length;
  const rows = (chosen.rows = control("pictured").checked && pictured.length ? pictured : all);
  say("ranking", `${rows.length < all.length ? `${rows.length} of ` : ""}${all.length} case${all.length > 1 ? "s" : ""}, worst first`);
  list.replaceChildren(
    ...rows.map((row, index) => {
      const value = isGrading() ? `${row.predicted} for ${row.grade}` : written(row.score);
      const attributes = { role: "option", id: `explorer-case-${index}`, "aria-selected": false };
      const option = barRow(attributes, row.name + (pictureOf(row) ? " ▣" : ""), row.score, value);
      option.addEventListener("click", () => select(index));
      return option;
    }),
  );
  // Staying on a case that the reader picked lets them compare models on it.
  const picked = rows.findIndex((row) => row.name === chosen.picked);
  mark(picked >= 0 ? picked : Math.max(0, rows.findIndex(pictureOf)));
}

function select(index) {
  mark(Math.min(Math.max(index, 0), chosen.rows.length - 1));
  chosen.picked = chosen.row.name;
}

function mark(index) {
  const option = list.children[index];
  list.querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", false);
  option.setAttribute("aria-selected", true);
  list.setAttribute("aria-activedescendant", option.id);
  // Not scrollIntoView, which would move the page too.
  const lowest = option.offsetTop + option.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), option.offsetTop);
  chosen.row = chosen.rows[index];
  showCase();
}

// One case

function showCase() {
  const { row } = chosen;
  const picture = pictureOf(row);
  const result = isGrading() ? `predicted grade ${row.predicted}, reference ${row.grade}` : `Dice ${written(row.score)}`;
  say("case", `${row.name}: ${result}`);
  find(".explorer-frames").hidden = !picture || isGrading();
  find(".explorer-grades").replaceChildren(
    ...row.probabilities.map((share, grade) =>
      barRow({}, `Grade ${grade}${grade === row.grade ? " (reference)" : ""}`, share, `${Math.round(100 * share)}%`),
    ),
  );
  if (!picture) {
    const why = chosen.rows.some(pictureOf)
      ? "The book holds pictures of a few cases only, marked ▣."
      : "The book holds no pictures for this list.";
    find(".explorer-picture").replaceChildren(html("p", { class: "withheld" }, why));
  } else if (isGrading()) {
    showView(picture);
  } else {
    slider.max = picture.numbers.length - 1;
    if (frameOwner !== picture) slider.value = picture.widest;
    frameOwner = picture;
    showFrame();
  }
}

/** A box in the scan's true proportions, which stretches the part `viewBox` of `parts` to fit. */
function panel({ heightOverWidth }, name, viewBox, parts, ...notes) {
  const style = `aspect-ratio: ${1 / heightOverWidth}; max-width: ${TALLEST_PICTURE_REM / heightOverWidth}rem`;
  const drawing = svg("svg", { viewBox, preserveAspectRatio: "none", role: "img", "aria-label": name }, ...parts);
  return html("div", { style }, drawing, ...notes);
}

function showView(picture) {
  const panels = picture.urls.map((href, index) => {
    const kind = ["Grey-scale", "Power Doppler"][index];
    const image = svg("image", { href, width: 1, height: 1, preserveAspectRatio: "none" });
    const scale = index === 0 ? scaleBar(picture.widthMm) : ""; // only the grey picture's is known
    const name = index === 0 && !scale ? `${kind}; no scale is known` : kind;
    return panel(picture, kind, "0 0 1 1", [image], html("span", { class: "explorer-kind" }, name), scale);
  });
  find(".explorer-picture").replaceChildren(...panels);
}

function scaleBar(widthMm) {
  if (!widthMm) return "";
  const length = Number(roundLength(widthMm / 3).toPrecision(1));
  return html("span", { class: "explorer-scale", style: `width: ${(100 * length) / widthMm}%` }, `${length} mm`);
}

function showFrame() {
  const picture = pictureOf(chosen.row);
  const { url, size: [width, height], numbers, count, drawn, outlines, widthMm } = picture;
  const index = slider.valueAsNumber;
  const name = `Frame ${numbers[index] + 1} of ${count}`;
  const strip = { href: url, y: -index * height, width, height: numbers.length * height, preserveAspectRatio: "none" };
  const paths = Object.entries({ predicted: `${chosen.model.key} ${chosen.row.fold}`, reference: "reference" })
    .filter(([kind]) => control(kind).checked)
    .map(([kind, key]) => svg("path", { class: kind, d: outlines[key][index] }));
  const parts = [svg("image", strip), ...paths];
  find(".explorer-picture").replaceChildren(
    panel(picture, name, `0 0 ${width} ${height}`, parts, scaleBar(widthMm)),
  );
  slider.setAttribute("aria-valuetext", name);
  const filledIn = drawn && !drawn.includes(numbers[index]) ? "; its reference is model-labelled" : "";
  find("output").textContent = name + filledIn + (widthMm ? "" : "; no scale is known");
}

function stepFrame(steps) {
  if (find(".explorer-frames").hidden) return;
  slider.stepUp(steps);
  showFrame();
}

// Events

find(".explorer-choices").addEventListener("change", choose);
control("pictured").addEventListener("change", showList);
find(".explorer-frames").addEventListener("input", showFrame);

list.addEventListener("keydown", (event) => {
  const now = chosen.rows.indexOf(chosen.row);
  const row = { ArrowUp: now - 1, ArrowDown: now + 1, PageUp: now - 10, PageDown: now + 10, Home: 0, End: Infinity }[event.key];
  const steps = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (row === undefined && !steps) return;
  event.preventDefault();
  if (steps) stepFrame(steps);
  else select(row);
});
// The book's theme turns the page on the left and right arrows.
root.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && event.stopPropagation());

find(".explorer-picture").addEventListener("wheel", (event) => {
  const steps = Math.sign(event.deltaY);
  const next = slider.valueAsNumber + steps;
  if (find(".explorer-frames").hidden || next < 0 || next > slider.max) return; // the page scrolls on
  event.preventDefault();
  stepFrame(steps);
});

for (const [kind, colour] of Object.entries(colours)) root.style.setProperty(`--${kind}`, colour);
control("half").parentElement.hidden = halves.length === 1;
choose();
