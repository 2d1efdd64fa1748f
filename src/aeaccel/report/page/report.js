"use strict";

const report = document.getElementById("report");
const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "resetScale2d", "toImage"]],
};

function draw(chart) {
  const { data, layout } = JSON.parse(chart.dataset.figure);
  const colour = (name) => getComputedStyle(report).getPropertyValue(name);
  for (const axis of [layout.xaxis, layout.yaxis]) {
    Object.assign(axis, { gridcolor: colour("--line"), zeroline: false, exponentformat: "e" });
  }
  const theme = {
    uirevision: 1, // A refresh keeps the reader's zoom.
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: colour("--text"), family: "system-ui, sans-serif" },
    margin: { t: 28, r: 10, b: 45, l: 50 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    modebar: { orientation: "v", bgcolor: colour("--panel"), color: colour("--quiet"), activecolor: colour("--link") },
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
  };
  return Plotly.react(chart, data, { ...theme, ...layout }, CONFIG);
}

// A chart is drawn when it nears the window, so a page with hundreds opens at once.
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting && !entry.target.data).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
const charts = () => [...report.querySelectorAll(".chart")];
const watchCharts = () => charts().forEach((chart) => nearing.observe(chart));

function markSection() {
  const sections = [...report.querySelectorAll("section")];
  const reached = sections.filter((section) => section.getBoundingClientRect().top < 120);
  // The last sections may be too short to reach the top.
  const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
  const wanted = sections.find((section) => `#${section.id}` === location.hash && !reached.includes(section));
  const current = (atEnd && wanted) || reached.at(-1) || sections[0];
  for (const link of report.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${current.id}` ? "true" : null;
  }
}

// Makes `old` like `fresh` in place, so that what is open, focused, scrolled or zoomed stays so.
function morph(old, fresh) {
  for (const { name, value } of fresh.attributes) {
    if (name === "open" || old.getAttribute(name) === value || (name === "class" && old.data)) continue;
    old.setAttribute(name, value);
    if (name === "data-figure" && old.data) draw(old);
  }
  if (fresh.matches(".chart") || old.isEqualNode(fresh)) return;
  // Text is replaced whole. Only containers are matched child by child.
  if (!fresh.matches("body, main, nav, section, details, div")) return old.replaceChildren(...fresh.childNodes);
  const olds = keyed(old);
  const wanted = keyed(fresh);
  for (const [key, node] of olds) if (!wanted.has(key)) node.remove();
  let next = old.firstElementChild;
  for (const [key, node] of wanted) {
    const kept = olds.get(key);
    if (kept) morph(kept, node);
    if (kept === next) next = next.nextElementSibling;
    else old.insertBefore(kept ?? node, next);
  }
}

function keyed(parent) {
  const seen = new Map();
  return new Map(
    [...parent.children].map((node) => {
      const kind = node.id || node.tagName + (node.classList[0] ?? "");
      seen.set(kind, (seen.get(kind) ?? 0) + 1);
      return [`${kind} ${seen.get(kind)}`, node];
    }),
  );
}

async function refresh() {
  const started = performance.now();
  const notice = document.getElementById("connection");
  try {
    if (!document.hidden) {
      const answer = await fetch("body");
      if (!answer.ok) throw new Error(answer.statusText);
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").body;
      const marks = [...report.querySelectorAll("section[id], details[id]")];
      const tops = marks.map((mark) => [mark, mark.getBoundingClientRect().top]);
      const nearest = tops.sort((a, b) => Math.abs(a[1]) - Math.abs(b[1]));
      morph(report, fresh);
      const [mark, top] = nearest.find(([mark]) => mark.isConnected);
      if (scrollY > 0) scrollBy(0, mark.getBoundingClientRect().top - top);
      watchCharts();
      notice.textContent = "";
    }
  } catch (error) {
    notice.textContent = `This page is not up to date: ${error.message}. Trying again.`;
  }
  // A large run is read less often, so that watching takes at most a tenth of a core from it.
  setTimeout(refresh, Math.max(2000, 10 * (performance.now() - started)));
}

watchCharts();
markSection();
addEventListener("scroll", markSection, { passive: true });
addEventListener("hashchange", markSection);
addEventListener("beforeprint", () => charts().filter((chart) => chart.closest("details").open).forEach(draw));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => charts().filter((chart) => chart.data).forEach(draw));
if ("live" in report.dataset) setTimeout(refresh, 2000);
