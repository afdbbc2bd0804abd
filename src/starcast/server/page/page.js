// Text from the data only ever goes into textContent, a value or a label: never into markup.

const $ = (id) => document.getElementById(id);
const rated = new Map(); // By item id: { place, stars }.
let found = [];
let model;
let token = "";
let ranks = null; // Of the list on show, by item id.
let controls = 0;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
const nameOf = (place) => place.name ?? place.item;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const starsOf = ({ prediction }) => prediction.toFixed(model.high - model.low > 2 ? 1 : 2);
const percent = (chance) => `${Math.round(100 * chance)}%`;

// A chain's branches share a name, so there the id tells them apart.
const branch = (place, among) =>
  among.some(({ item, name }) => item !== place.item && name && name === place.name) && `#${place.item}`;

async function ask(path, question, signal) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const post = question && { method: "POST", body: JSON.stringify(question) };
  const response = await fetch(path, { headers, signal, ...post }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.status === 401) {
    $("unlock").hidden = false;
    $("token").focus();
    throw new Error(token ? "That is not the server's token." : "");
  }
  if (response.status >= 500) throw new Error("The server failed. Its log says why.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

// Each call cancels the one before it, so a slow answer never overwrites a newer one.
function newest(task) {
  let running;
  return async () => {
    running?.abort();
    const { signal } = (running = new AbortController());
    try {
      $("problem").textContent = "";
      await task(signal);
    } catch (error) {
      if (!signal.aborted) $("problem").textContent = error.message;
    }
  };
}

function starControl(place) {
  const label = `Your stars for ${nameOf(place)}`;
  const { low, high, levels } = model;
  let control;
  if (levels.length === 5 && low === 1 && high === 5) {
    const name = `stars-${controls++}`;
    const stars = levels.map((value) =>
      element("input", { type: "radio", name, value, ariaLabel: counted(value, "star") }));
    control = element("div", { className: "five", role: "radiogroup", ariaLabel: label }, ...stars);
  } else {
    const tenths = Array.from({ length: 9 }, (_, n) => +(low + ((high - low) * (n + 1)) / 10).toPrecision(4));
    const options = (levels.length ? levels : [low, ...tenths, high]).map((v) => new Option(`${v} ★`, v));
    control = element("select", { ariaLabel: label }, new Option("Rate", ""), ...options);
  }
  control.dataset.item = place.item;
  control.onchange = ({ target }) => rate(place, target.value === "" ? null : Number(target.value));
  return control;
}

function placeRow(place) {
  const row = fromTemplate("place");
  const facts = [!place.open && "Closed", branch(place, found), counted(place.ratings, "rating"), place.categories];
  row.querySelector(".name").textContent = nameOf(place);
  row.querySelector(".facts").textContent = facts.filter(Boolean).join(" · ");
  if (model.personal) row.querySelector(".control").append(starControl(place));
  return row;
}

function ratedRow(place) {
  const row = placeRow(place);
  const remove = element("button", { className: "remove", ariaLabel: `Remove ${nameOf(place)}` }, "×");
  remove.onclick = () => {
    const neighbour = row.nextElementSibling ?? row.previousElementSibling;
    (neighbour?.querySelector(".remove") ?? $("query")).focus();
    rate(place, null);
  };
  row.append(remove);
  return row;
}

// Rows are kept rather than redrawn, so that the keyboard's focus stays where it is.
function rate(place, stars) {
  const row = rated.get(place.item)?.row ?? $("rated").appendChild(ratedRow(place));
  if (stars === null) {
    rated.delete(place.item);
    row.remove();
  } else {
    rated.set(place.item, { place, stars, row });
  }
  showRatings();
  recommend();
}

function showRatings() {
  for (const control of document.querySelectorAll("[data-item]")) {
    const stars = String(rated.get(control.dataset.item)?.stars ?? "");
    if (control.options) control.value = stars;
    for (const star of control.querySelectorAll("input")) star.checked = star.value === stars;
  }
  $("rated-note").hidden = rated.size > 0;
  offerPoints();
}

// Distances are measured from a place that is rated or was just found.
function offerPoints() {
  const near = $("near");
  for (const option of [...near.options].slice(1)) if (!option.selected) option.remove();
  for (const place of [...[...rated.values()].map(({ place }) => place), ...found]) {
    const point = `${place.latitude},${place.longitude}`;
    const offered = [...near.options].some((option) => option.value === point);
    if (!offered && !point.includes("null")) near.add(new Option(nameOf(place), point));
  }
  if (near.length > 1) near.parentElement.hidden = $("within").parentElement.hidden = false;
}

const search = newest(async (signal) => {
  const query = new URLSearchParams({ q: $("query").value, n: 6 });
  ({ items: found } = await ask(`search?${query}`, null, signal));
  $("found").replaceChildren(...found.map(placeRow));
  $("found-note").textContent = found.length ? "" : "No place has that name.";
  showRatings();
});

function drawChances(chart, item) {
  const chances = Object.entries(item)
    .filter(([key]) => key.startsWith("p_"))
    .map(([key, chance]) => [key.slice(2), chance]);
  if (!chances.length) {
    chart.role = null;
    if ("low" in item) chart.append(element("small", {}, `90%: ${item.low.toFixed(2)} to ${item.high.toFixed(2)}`));
    return;
  }
  const tallest = Math.max(0.5, ...chances.map(([, chance]) => chance));
  chart.ariaLabel = `Chances: ${chances.map(([star, p]) => `${star} stars ${percent(p)}`).join(", ")}`;
  chart.classList.toggle("many", chances.length > 6);
  for (const [star, chance] of chances) {
    const bar = element("i");
    bar.style.height = `${(1.7 * chance) / tallest}rem`;
    const labels = [element("small", {}, percent(chance)), bar, element("small", {}, `${star}★`)];
    chart.append(element("span", { title: `${star} stars: ${percent(chance)}` }, ...labels));
  }
}

function drawReasons(details, { prediction, parts: [base, ...all] }) {
  const parts = all.filter(({ value }) => Math.abs(value) >= 0.005);
  const strongest = parts.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, 2);
  const chip = ({ label, value }) =>
    element("span", { className: "chip" }, element("b", { className: value < 0 ? "down" : "up" }, signed(value)), ` ${label}`);
  const row = ({ label, ratings }, value) =>
    element("tr", {}, ...[label, ratings ? counted(ratings, "rating") : "", value].map((text) => element("td", {}, text)));
  details.querySelector("summary").append("Why ", ...strongest.map(chip));
  details.querySelector("tbody").append(row(base, base.value.toFixed(2)), ...parts.map((part) => row(part, signed(part.value))));
  details.querySelector("tfoot").append(row({ label: "Predicted" }, prediction.toFixed(2)));
  details.hidden = false;
}

function card(item, reasons, among) {
  const made = fromTemplate("recommendation");
  const away = "distance_km" in item && `${item.distance_km.toFixed(1)} km`;
  made.querySelector(".name").textContent = nameOf(item);
  made.querySelector(".facts").textContent = [away, item.categories, branch(item, among)].filter(Boolean).join(" · ");
  made.querySelector(".stars b").textContent = starsOf(item);
  const risen = ranks && (ranks.get(item.item) ?? Infinity) - item.rank;
  if (risen) {
    made.querySelector(".move").textContent = risen === Infinity ? "new" : `${risen > 0 ? "↑" : "↓"}${Math.abs(risen)}`;
    made.querySelector(".move").classList.add(risen > 0 ? "up" : "down");
    made.classList.add("moved");
  }
  drawChances(made.querySelector(".chances"), item);
  if (reasons) drawReasons(made.querySelector("details"), reasons);
  return made;
}

const recommend = newest(async (signal) => {
  const person = {
    user: $("user").value.trim() || null,
    rated: Object.fromEntries([...rated].map(([item, { stars }]) => [item, stars])),
  };
  const near = $("near").value || null;
  $("within").disabled = !near;
  $("list").ariaBusy = true; // Until it matches the question, so a failure leaves it dimmed.
  const filters = { category: $("category").value || null, near, within: near && Number($("within").value) };
  const question = { ...person, ...filters, by: $("by").value, probabilities: model.personal };
  const { recommendations: items, notices = [] } = await ask("recommend", question, signal);
  const reasons = await Promise.all(
    items.map(({ item }) => model.personal && ask("explain", { ...person, item }, signal)));
  $("list").replaceChildren(...items.map((item, at) => card(item, reasons[at], items)));
  $("list").ariaBusy = false;
  ranks = new Map(items.map(({ item, rank }) => [item, rank]));
  $("list-note").textContent = notices.join(" ") || basis(person.user);
  showTop(items[0]);
});

// On a phone the list lies below the fold while one rates.
function showTop(item) {
  $("top").hidden = !item;
  if (!item) return;
  $("top").querySelector("b").textContent = nameOf(item);
  $("top").querySelector("span").textContent = `${starsOf(item)} ★ ↓`;
}

function basis(user) {
  const sources = [user && `what ${user} has rated`, rated.size && `your ${counted(rated.size, "rating")}`];
  const order = $("by").value === "stars" ? "predicted stars" : "the chance of going and of liking it";
  return `From ${sources.filter(Boolean).join(" and ") || "everyone's ratings"}, ranked by ${order}.`;
}

const start = newest(async (signal) => {
  model = await ask("model", null, signal);
  $("about").textContent =
    `The model “${model.model}”: ${counted(model.ratings, "rating")} of ${counted(model.items, "item")}.`;
  $("category").length = 1;
  for (const name of model.categories) $("category").add(new Option(name, name));
  $("category").parentElement.hidden = !model.categories.length;
  $("near").parentElement.hidden = $("within").parentElement.hidden = true;
  if (!model.personal) {
    $("rated-note").textContent = "This model takes no ratings of yours, and gives no chances or reasons. “auto” and “bayes” do.";
  }
  $("unlock").hidden = true;
  document.querySelector("main").hidden = false;
  if (token) $("query").focus();
  await Promise.all([search(), recommend()]);
});

$("query").oninput = search;
$("filters").onchange = recommend;
$("filters").onsubmit = (event) => event.preventDefault();
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  token = $("token").value.trim();
  start();
};
start();
