"use strict";
// Draws one scenario from its JSON. Strings only ever become text nodes.

const ROWS_SHOWN_WHOLE = 40;

function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

function drawScenario(data) {
  const { figures, charts = [], ledger, rows } = data;
  const figure = ([name, value]) => element("div", element("dt", name), element("dd", value));
  return element(
    "div.story",
    figures && element("dl.figures", figures.map(figure)),
    drawFacts(data),
    charts.map(drawChart),
    ledger && drawLedger(ledger),
    rows ? drawTimeline(rows, data.events) : element("p.quiet", "This report holds no events for it."),
  );
}

function drawFacts({ reason, violations = [], losses = [], traceback, guards, checks, replay }) {
  const fact = (name, ...value) => [element("dt", name), element("dd", ...value)];
  return element(
    "dl.facts",
    reason && fact("Reason", reason),
    violations.flatMap(({ check, message, fix }) => [
      ...fact("Broke", element("b.broken", `${check}: `), message),
      ...(fix ? fact("Fix", fix) : []),
    ]),
    losses.map((loss) => fact("Cost", loss)),
    traceback && fact("Traceback", element("pre", traceback.join("\n"))),
    guards && fact("Guards", guards),
    checks && fact("Checked", checks),
    replay && [element("dt", "Replay"), withCopyButton(element("dd.command", element("code", replay)))],
  );
}

function withCopyButton(command) {
  const button = element("button", "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(command.firstElementChild);
    try {
      await navigator.clipboard.writeText(command.firstElementChild.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // The clipboard needs a secure page.
    }
  };
  button.onblur = () => (button.textContent = "Copy");
  command.append(button);
  return command;
}

function drawChart({ title, summary, legend, axis, bars, window }) {
  const peak = Math.max(1, ...bars.map((bar) => bar.good + bar.bad));
  const top = Math.max(peak, window);
  const scaled = (selector, property, value, ...children) => {
    const made = element(selector, ...children);
    made.style[property] = `${(100 * value) / top}%`;
    return made;
  };
  const level = (selector, value, note) =>
    scaled(selector, "bottom", value, element("span", value.toLocaleString("en")), note);
  const column = ({ good, bad, label }) => {
    const parts = [bad && scaled("div.bad", "height", bad), good && scaled("div.good", "height", good)];
    return Object.assign(element("div.column", parts), { title: label });
  };
  const plot = element(
    "div.plot",
    bars.map(column),
    level("div.level", 0),
    top > window * 1.15 && level("div.level", top),
    window && level("div.level.window", window, element("b", "window")),
  );
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", summary);
  return element(
    "figure",
    element("figcaption", element("h4", title), element("p.quiet", summary)),
    plot,
    element("div.axis", axis.map((label) => element("span", label))),
    element("div.legend", ["good", "bad"].map((kind, i) => element("span", element(`i.${kind}`), legend[i]))),
  );
}

function drawLedger(entries) {
  const card = ({ kind, when, text, total }) =>
    element(
      `li.${kind}`,
      element("span.quiet", when, kind === "duplicate" && element("b.broken", " ✗ duplicate")),
      element(kind === "crash" ? "span" : "code", text),
      total && element("b", total),
    );
  const nothing = entries.every(({ kind }) => kind === "crash") && element("li.quiet", "Nothing took effect");
  return element(
    "figure",
    element("figcaption", element("h4", "The ledger: what really took effect")),
    element("ol.ledger", entries.map(card), nothing),
  );
}

function drawTimeline(rows, eventCount) {
  const list = element("ol.timeline");
  const agents = [...new Set(rows.map((row) => row.agent))].sort((a, b) => a - b);
  const section = element("section.events", element("h4", "Timeline, in simulated time"));
  if (agents.length > 1) {
    section.append(agentChooser(agents, rows, list));
  } else {
    list.append(...foldedRows(rows, false));
  }
  const note = `This page holds ${rows.length} of ${eventCount.toLocaleString("en")} events; report.json has all.`;
  section.append(list, rows.length < eventCount ? element("p.quiet", note) : "");
  return section;
}

function agentChooser(agents, rows, list) {
  const offenders = new Set(rows.filter((row) => row.breaks.length).map((row) => row.agent));
  const option = (agent) => new Option(`Agent ${agent + 1}${offenders.has(agent) ? " ✗" : ""}`, agent);
  const chooser = element("select", new Option("Agents together", "all"), agents.map(option));
  chooser.setAttribute("aria-label", "Agent");
  chooser.value = [...offenders, ...agents][0];
  chooser.onchange = () => {
    const all = chooser.value === "all";
    const shown = rows.filter((row) => all || row.agent === Number(chooser.value) || row.lane === "crash");
    list.replaceChildren(...foldedRows(shown, all));
  };
  chooser.onchange();
  return chooser;
}

// In a long timeline, stretches far from the ends and from anything notable wait behind a button.
function foldedRows(rows, nameAgents) {
  const notable = (row) => row.breaks.length || ["crash", "halted", "guard"].includes(row.lane);
  const inView = (i) =>
    rows.length <= ROWS_SHOWN_WHOLE || i < 10 || i >= rows.length - 4 || rows.slice(i - 2, i + 4).some(notable);
  const draw = (stretch) => stretch.flatMap((row) => drawRow(row, nameAgents));
  const items = [];
  let hidden = [];
  rows.forEach((row, i) => {
    if (!inView(i)) {
      hidden.push(row);
      return;
    }
    items.push(...(hidden.length > 3 ? [unfolder(hidden, draw)] : draw(hidden)), ...draw([row]));
    hidden = [];
  });
  return items;
}

function unfolder(stretch, draw) {
  const button = element("button", `Show ${stretch.length} more events`);
  const item = element("li.gap", button);
  button.onclick = () => {
    const drawn = draw(stretch);
    item.replaceWith(...drawn);
    drawn[0].tabIndex = -1;
    drawn[0].focus();
  };
  return item;
}

function drawRow({ seq, at, agent, lane, line, breaks, texts, gap }, nameAgents) {
  const cells = [
    element("span.quiet", `#${seq}`),
    element("span.quiet", `${at.toFixed(at < 1000 ? 2 : 0)} s`),
    element(`span.lane.${lane}`, lane),
    element(
      "span.line",
      breaks.map((check) => element("span.tag", `✗ ${check}`)),
      nameAgents && element("b", `agent ${agent + 1}: `),
      line,
    ),
  ];
  const text = ([label, body]) => [element("dt", label), body && element("dd", element("pre", body))];
  const content = texts.length
    ? element("details", element("summary.event", cells), element("dl.texts", texts.map(text)))
    : element("div.event", cells);
  const item = element(breaks.length ? "li.offending" : "li", content);
  return gap ? [element("li.gap", `${gap.toLocaleString("en")} events left out`), item] : [item];
}
