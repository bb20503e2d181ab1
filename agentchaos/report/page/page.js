// Opening, linking and filtering.

function ensureDrawn(scenario) {
  const data = scenario.querySelector(":scope > script");
  data?.replaceWith(drawScenario(JSON.parse(data.textContent)));
}

// A link may point into something closed or filtered out.
function reveal(hash) {
  const goal = document.getElementById(hash.slice(1));
  if (!goal) return;
  if (goal.closest("[hidden]")) clearFilters(goal.closest(".scenarios"));
  if (goal.matches(".scenario")) ensureDrawn(goal);
  for (let around = goal; around; around = around.parentElement) {
    if (around.matches("details")) around.open = true;
  }
  goal.scrollIntoView();
  goal.querySelector("summary")?.focus({ preventScroll: true });
}

function clearFilters(section) {
  for (const control of section.querySelectorAll(".filters input, .filters select")) control.value = "";
  applyFilters(section);
}

function applyFilters(section) {
  const wanted = section.querySelector(".filters input").value.trim().toLowerCase();
  const verdict = section.querySelector(".filters select").value;
  const scenarios = [...section.querySelectorAll(".scenario")];
  for (const scenario of scenarios) {
    const found = scenario.firstElementChild.textContent.toLowerCase().includes(wanted);
    scenario.hidden = !found || (verdict !== "" && scenario.dataset.verdict !== verdict);
  }
  for (const group of section.querySelectorAll(".group")) {
    group.hidden = !group.querySelector(".scenario:not([hidden])");
  }
  const shown = scenarios.filter((scenario) => !scenario.hidden).length;
  section.querySelector("output").value = wanted || verdict ? `${shown} of ${scenarios.length}` : "";
}

for (const filters of document.querySelectorAll(".filters")) {
  filters.hidden = false;
  filters.oninput = () => applyFilters(filters.parentElement);
}
document.querySelectorAll(".command").forEach(withCopyButton);
// Toggle events do not bubble, so they are caught on the way down.
document.addEventListener("toggle", ({ target }) => target.matches(".scenario") && ensureDrawn(target), true);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link?.hash === location.hash) reveal(link.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
