// The address bar follows what is open, and each entry of the history remembers how the page stood.

const controls = () => all(":is(.filters, .choices) :is(input, select)");
const focusable = () => all("a[href], summary, input, select, button").filter((each) => !each.closest(".story"));
const named = (hash) => document.getElementById(hash.slice(1)) ?? all("[id]").find((each) => sameName(each.id, hash.slice(1)));
let pendingSave;

// A link that has been through a chat or a ticket may come back escaped differently.
function sameName(one, other) {
  try {
    return decodeURIComponent(one) === decodeURIComponent(other);
  } catch {
    return false;
  }
}

function save(address = location.href) {
  clearTimeout(pendingSave);
  const inStory = document.activeElement.closest(".story")?.previousElementSibling;
  // Rows off the screen have only an estimated height, so the position is kept relative to one that is on it.
  const landmark = document.elementFromPoint(innerWidth / 2, innerHeight / 2)?.closest("[id]");
  const state = {
    values: controls().map((control) => (control.type === "checkbox" ? control.checked : control.value)),
    open: all("details[id][open]:not(.for-print)").map((details) => details.id),
    focus: focusable().indexOf(inStory ?? document.activeElement),
    y: scrollY,
    landmark: landmark && [landmark.id, landmark.getBoundingClientRect().top],
  };
  history.replaceState(state, "", address);
}

function saveSoon() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(save, 150);
}

function arrive() {
  clearTimeout(pendingSave);
  if (!history.state) {
    reveal(location.hash && named(location.hash));
    return;
  }
  const { values, open, focus, y, landmark } = history.state;
  controls().forEach((control, i) => (control[control.type === "checkbox" ? "checked" : "value"] = values[i] ?? ""));
  for (const select of all("select")) select.selectedIndex = Math.max(0, select.selectedIndex);
  refresh();
  for (const details of all("details[id]")) setOpen(details, open.includes(details.id));
  document.activeElement.blur();
  focusable()[focus]?.focus({ preventScroll: true });
  scrollTo(0, y);
  const mark = landmark && document.getElementById(landmark[0]);
  if (mark) scrollBy(0, mark.getBoundingClientRect().top - landmark[1]);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const details = event.target.closest("details[id] > summary")?.parentElement;
  if (event.ctrlKey || event.metaKey || event.shiftKey || !(link || details)) return;
  event.preventDefault();
  if (link) {
    save();
    if (link.hash !== location.hash) history.pushState(null, "", link.hash);
    reveal(named(link.hash));
    save();
  } else {
    setOpen(details, !details.open);
    const wasNamed = location.hash && named(location.hash) === details;
    save(details.open ? `#${details.id}` : wasNamed ? location.pathname + location.search : location.href);
  }
});
for (const happening of ["input", "focusin", "scroll"]) document.addEventListener(happening, saveSoon);
addEventListener("popstate", arrive);
history.scrollRestoration = "manual";
arrive();
// The browser's own jump to the address comes later, and drops the focus.
const arrivedAt = document.activeElement;
addEventListener("load", () => requestAnimationFrame(() => document.activeElement === document.body && arrivedAt.focus({ preventScroll: true })));
