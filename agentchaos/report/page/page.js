// Opening, filtering, comparing and printing.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function ensureDrawn(scenario) {
  const data = scenario.querySelector(":scope > script");
  data?.replaceWith(drawScenario(JSON.parse(data.textContent)));
}

function setOpen(details, open) {
  if (open && details.matches(".scenario")) ensureDrawn(details);
  details.open = open;
}

// What a link points at may be closed or filtered out.
function reveal(goal) {
  if (!goal) return;
  if (goal.closest("[hidden]")) {
    for (const control of all(".filters :is(input, select)", goal.closest(".results"))) control.value = "";
    refresh();
  }
  for (let around = goal; around; around = around.parentElement) {
    if (around.matches("details")) setOpen(around, true);
  }
  goal.scrollIntoView();
  goal.querySelector("summary")?.focus({ preventScroll: true });
}

function applyFilters(results) {
  const words = results.querySelector(".filters input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const kind = results.querySelector(".filters select").value;
  const filtered = words.length > 0 || kind !== "";
  for (const item of all("[data-kind]", results)) {
    const written = (item.matches(".scenario") ? item.firstElementChild : item).textContent;
    const text = `${written} ${item.dataset.kind} ${item.dataset.words ?? ""}`.toLowerCase();
    const ofKind = kind === "" || item.dataset.kind.split(" ").includes(kind);
    item.hidden = !(ofKind && words.every((word) => text.includes(word)));
  }
  for (const part of all("section", results).filter((section) => !section.closest(".story"))) {
    part.hidden = filtered && !part.querySelector("[data-kind]:not([hidden])");
  }
  const share = (noun) => `${all(`.${noun}:not([hidden])`, results).length} of ${all(`.${noun}`, results).length} ${noun}s`;
  results.querySelector("output").value = filtered ? `${share("finding")}, ${share("scenario")}` : "";
}

function drawComparison(section) {
  const sides = all("select", section).map((select) => {
    const scenarios = all(".scenario", all(".target")[select.selectedIndex]);
    return new Map(scenarios.map((scenario) => [scenario.dataset.name, scenario]));
  });
  const cell = (scenario) => {
    if (!scenario) return element("td.quiet", "not run");
    const [mark, outcome] = all(":scope > summary > :is(.mark, .quiet)", scenario);
    const link = element("a", mark.cloneNode(true), " ", outcome.textContent);
    link.href = `#${scenario.id}`;
    return element("td", link);
  };
  const names = [...new Set(sides.flatMap((side) => [...side.keys()]))];
  const outcomes = (name) => sides.map((side) => side.get(name)?.querySelector("summary > .quiet").textContent);
  const differing = names.filter((name) => new Set(outcomes(name)).size > 1);
  const shown = section.querySelector("input").checked ? differing : names;
  const row = (name) => element("tr", element("th", element("code", name)), sides.map((side) => cell(side.get(name))));
  section.querySelector("tbody").replaceChildren(...shown.map(row));
  all("thead code", section).forEach((name, side) => (name.textContent = all("select", section)[side].value));
  section.querySelector("output").value = `${differing.length} of ${names.length} differ`;
}

function refresh() {
  all(".results:has(.filters)").forEach(applyFilters);
  all(".compare").forEach(drawComparison);
}

// Paper gets everything, whatever is closed or filtered out on the screen.
let openedForPrint = [];

function preparePrint() {
  openedForPrint.push(...all("details[id]:not([open], .compare)"));
  for (const details of openedForPrint) {
    details.classList.add("for-print");
    setOpen(details, true);
  }
}

function endPrint() {
  for (const details of openedForPrint.splice(0)) {
    details.classList.remove("for-print");
    details.open = false;
  }
}

for (const part of all(".scripted")) part.classList.remove("scripted");
for (const results of all(".results:has(.filters)")) results.querySelector(".filters").oninput = () => applyFilters(results);
for (const section of all(".compare")) section.oninput = () => drawComparison(section);
all(".command").forEach(withCopyButton);
all(".compare").forEach(drawComparison);
// Toggle events do not bubble, so they are caught on the way down.
document.addEventListener("toggle", ({ target }) => target.matches(".scenario") && ensureDrawn(target), true);
addEventListener("beforeprint", preparePrint);
addEventListener("afterprint", endPrint);
