// Draws the figure that the server sent, in the theme's colours, with its labels clear of each other.
import { boxAround, centre, placeLabels } from "./labels.js";

const MARK_REACH = 10;
const ROOM_FOR_ARROWS = 480; // In a narrower chart, a whole label would cover its neighbour's arrow.
let plotlyLoaded;
let drawing = Promise.resolve();
let chart;

// Plotly is large, so it is fetched only once there is something to draw.
function loadPlotly(src) {
  return (plotlyLoaded ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

// Between the stages of a drawing, the page can answer a click or a key.
const giveWay = () => new Promise((resume) => setTimeout(resume));

function themedFigure() {
  const style = getComputedStyle(document.body);
  const text = document.getElementById("figure").textContent;
  const figure = JSON.parse(text.replace(/var\((--chart-[a-z]+)\)/g, (_, name) => style.getPropertyValue(name).trim()));
  figure.layout.font.family = style.fontFamily;
  return figure;
}

// Where the marks and lines fall, in the page's pixels.
function sceneOf(element, { data, layout }) {
  const area = element.querySelector(".nsewdrag").getBoundingClientRect();
  const share = (value, [low, high]) => (value - low) / (high - low);
  const at = (logX, y) => ({
    x: area.left + share(logX, layout.xaxis.range) * area.width,
    y: area.bottom - share(y, layout.yaxis.range) * area.height,
  });
  const pointsOf = (trace) => trace.x.map((x, index) => at(Math.log10(x), trace.y[index]));
  const reachOf = (trace) => (trace.name === "arc" ? 0 : MARK_REACH);
  const frontiers = data.filter((trace) => trace.name === "frontier").map(pointsOf);
  const spreads = [...element.querySelectorAll(".errorbar path")].map((bar) => bar.getBoundingClientRect());
  const arrows = layout.annotations.filter(({ name }) => name === "arrow");
  return {
    at,
    area: { left: area.left + MARK_REACH, right: area.right, top: area.top, bottom: area.bottom },
    marks: [...data.flatMap((trace) => pointsOf(trace).map((point) => boxAround(point, reachOf(trace)))), ...spreads],
    lines: [
      ...frontiers.flatMap((points) => points.slice(1).map((point, index) => [points[index], point])),
      ...arrows.map(({ ax, ay, x, y }) => [at(ax, ay), at(x, y)]),
    ],
  };
}

// Returns false if the labels cannot all fit.
async function drawWithLabels(element, figure, mustBeTidy) {
  const { annotations } = figure.layout;
  await giveWay();
  await Plotly.newPlot(element, figure.data, figure.layout, { displayModeBar: false });
  await giveWay();
  const scene = sceneOf(element, figure);
  const labels = annotations.flatMap(({ name, x, y }, index) => {
    if (name !== "label") return [];
    const { width, height } = element.querySelector(`.annotation[data-index="${index}"] .bg`).getBoundingClientRect();
    return [{ index, width, height, anchor: scene.at(x, y) }];
  });
  const boxes = placeLabels(labels, scene, mustBeTidy);
  if (!boxes) return false;
  const offsets = labels.flatMap(({ index, anchor }, place) => [
    [`annotations[${index}].ax`, centre(boxes[place]).x - anchor.x],
    [`annotations[${index}].ay`, centre(boxes[place]).y - anchor.y],
  ]);
  await giveWay();
  await Plotly.relayout(element, Object.fromEntries(offsets));
  element.on("plotly_click", ({ points }) => openCalls(points[0].data.meta));
  return true;
}

function openCalls(id) {
  const list = document.getElementById(id);
  if (!list) return;
  list.open = true;
  list.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

const labelsOf = (figure) => figure.layout.annotations.filter(({ name }) => name === "label");

function withLines(figure, count) {
  for (const label of labelsOf(figure)) label.text = label.text.split("<br>").slice(0, count).join("<br>");
  return figure;
}

// Each label becomes a number, and a list under the chart takes its name and figure.
function withNumbers(figure, list) {
  labelsOf(figure).forEach((label, index) => {
    const words = label.text.split("<br>").slice(0, 2).join(": ");
    const { textContent } = new DOMParser().parseFromString(words, "text/html").body;
    list.append(Object.assign(document.createElement("li"), { textContent }));
    label.text = label.text.replace(/>.*/s, `>${index + 1}</b>`);
  });
  return figure;
}

function withNoLabels(figure) {
  figure.layout.annotations = figure.layout.annotations.filter(({ name }) => name !== "label");
  return figure;
}

function lineCounts(element, figure) {
  if (!figure.layout.annotations.some(({ name }) => name === "arrow")) return [Infinity, 2, 1];
  if (element.clientWidth < ROOM_FOR_ARROWS) return [1];
  return element.classList.contains("crowded") ? [2, 1] : [Infinity, 2, 1];
}

// Tries ever shorter labels, until they all fit.
async function draw(element) {
  await loadPlotly(element.dataset.plotly);
  if (!element.isConnected) return;
  const [figure, list] = [themedFigure(), document.getElementById("numbered")];
  element.ariaBusy = "true";
  const attempts = [
    ...lineCounts(element, figure).map((count) => [(copy) => withLines(copy, count), true]),
    [(copy) => withNumbers(copy, list), false],
    [withNoLabels, false],
  ];
  for (const [shorten, mustBeTidy] of attempts) {
    list.replaceChildren();
    if (await drawWithLabels(element, shorten(structuredClone(figure)), mustBeTidy)) break;
  }
  element.ariaBusy = "false";
}

// One drawing at a time, since each measures what it has just drawn.
function redraw() {
  const element = chart;
  if (element) drawing = drawing.then(() => draw(element)).catch(reportError);
}

const resizes = new ResizeObserver(redraw);

function watchChart() {
  const element = document.getElementById("chart");
  if (element === chart) return;
  const previous = chart;
  if (previous) drawing = drawing.then(() => window.Plotly?.purge(previous));
  resizes.disconnect();
  chart = element;
  if (chart) resizes.observe(chart);
}

document.addEventListener("themechange", redraw);
document.addEventListener("htmx:afterSettle", watchChart);
watchChart();
