"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const degrees = (radians) => (radians * 180) / Math.PI;
const hasTruth = data.path.some((point) => point.truth);

function add(parent, tag, attributes = {}, text = "") {
  const node =
    tag === "svg" || parent instanceof SVGElement
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const placed = ([x, y, yaw]) => `translate(${x} ${y}) rotate(${degrees(yaw)})`;
const line = (parent, [x1, y1], [x2, y2], kind = "") =>
  add(parent, "line", { x1, y1, x2, y2, class: kind });
const picture = (parent, { uri, corner, size: [width, height] }) =>
  add(parent, "image", { href: uri, width, height, transform: placed(corner) });

function describe(point) {
  const state = { fix: "Localized", false: "False fix", guess: "Not localized" }[point.state];
  const error = point.error
    ? `, ${point.error[0].toFixed(2)} m and ${point.error[1].toFixed(1)}° off`
    : "";
  return (
    `${point.t.toFixed(1)} s (stamp ${point.stamp}), update ${point.age} since its start. ` +
    `${state}${error}, with ${Math.round(100 * point.probability)}% of the belief. ` +
    point.reason
  );
}

/** Left, bottom, right and top of the map. If the drive covers little of it, of the drive. */
function bounds(extra) {
  const around = (points, margin) =>
    [Math.min, Math.max].flatMap((end, side) =>
      [0, 1].map((axis) => end(...points.map((p) => p[axis])) + (side ? margin : -margin)),
    );
  const area = ([left, bottom, right, top]) => (right - left) * (top - bottom);
  const [[x, y, yaw], [width, height]] = [data.map.corner, data.map.size];
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  const corners = [0, width].flatMap((u) =>
    [0, height].map((v) => [x + cos * u - sin * v, y + sin * u + cos * v]),
  );
  const drive = data.path.map((p) => p.truth || (p.state !== "guess" && p.pose)).filter(Boolean);
  const whole = around([...corners, ...drive], 0.5);
  const near = drive.length ? around([...drive, ...extra.map((p) => p.pose)], 8) : whole;
  return area(near) < area(whole) / 3 ? near : whole;
}

/** A group to draw on in map metres, and a length that looks the same on any map. */
function drawMap(parent, points) {
  const [left, bottom, right, top] = bounds(points);
  const viewBox = `${left} ${-top} ${right - left} ${top - bottom}`;
  const svg = add(parent, "svg", { viewBox, class: "map", role: "img", "aria-label": "Map" });
  const layer = add(svg, "g", { transform: "scale(1 -1)" });
  const unit = Math.max(right - left, (4 / 3) * (top - bottom)) / 100;
  picture(layer, data.map);
  const bar = 10 ** Math.floor(Math.log10(30 * unit));
  const [x, y] = [left + 2 * unit, bottom + 2 * unit];
  line(layer, [x, y], [x + bar, y], "truth bold");
  add(svg, "text", { x: x + bar + unit, y: unit - y, "font-size": 2.8 * unit }, `${bar} m`);
  return [layer, unit];
}

function drawErrors(parent, points, size) {
  const [layer, unit] = drawMap(parent, points);
  const truth = data.path.filter((point) => point.truth).map((point) => point.truth.slice(0, 2));
  add(layer, "polyline", { points: truth.join(" "), class: "truth thin" });
  for (const state of ["guess", "fix", "false"]) {
    for (const point of points.filter((each) => each.state === state)) {
      if (point.truth) line(layer, point.truth, point.pose, state);
      const [cx, cy] = point.pose;
      add(add(layer, "circle", { cx, cy, r: size * unit, class: state }), "title", {}, describe(point));
    }
  }
}

function drawSnapshot(parent, { answer, image, belief }, size) {
  const box = add(parent, "div", { class: "snapshot" });
  add(box, "img", { src: image, alt: "The camera's image" });
  const [layer, unit] = drawMap(box, [answer]);
  picture(layer, belief);
  const [rx, ry, turn] = answer.ellipse;
  const transform = placed([answer.pose[0], answer.pose[1], turn]);
  add(layer, "ellipse", { rx, ry, transform, class: answer.state });
  const arrow = (pose, scale, kind) =>
    add(layer, "polygon", {
      points: "2,0 -1,1 -0.4,0 -1,-1",
      transform: `${placed(pose)} scale(${scale * size * unit})`,
      class: kind,
    });
  if (answer.truth) arrow(answer.truth, 1.3, "truth");
  arrow(answer.pose, 1, answer.state);
  add(box, "p", { class: "about" }, describe(answer));
}

/** Axes from 0 to `right`, and over the ticks. Returns the chart and where a value goes on it. */
function drawAxes(parent, height, right, ticks, [xTitle, yTitle], scale = (y) => y) {
  const width = parent.clientWidth;
  const svg = add(parent, "svg", { viewBox: `0 0 ${width} ${height}`, "font-size": 12, role: "img" });
  const [low, high] = [ticks[0], ticks.at(-1)].map(scale);
  const rise = (y) => Math.min(Math.max((scale(y) - low) / (high - low), 0), 1);
  const at = ([x, y]) => [48 + ((width - 64) * x) / right, height - 38 - (height - 66) * rise(y)];
  for (const tick of ticks) {
    const [x, y] = at([0, tick]);
    line(svg, [x, y], at([right, tick]));
    add(svg, "text", { x: x - 8, y: y + 4, "text-anchor": "end" }, tick);
  }
  const decade = 10 ** Math.floor(Math.log10(right / 6));
  const step = decade * [1, 2, 5, 10].find((factor) => right / (decade * factor) <= 6);
  for (let index = 0; index * step <= right; index++) {
    const [x, y] = at([index * step, ticks[0]]);
    add(svg, "text", { x, y: y + 17, "text-anchor": "middle" }, +(index * step).toPrecision(6));
  }
  add(svg, "text", { x: width - 16, y: height - 3, "text-anchor": "end" }, xTitle);
  add(svg, "text", { x: 0, y: 12 }, yTitle);
  return [svg, at];
}

function drawTimeline() {
  const [slider, play, last] = [byId("slider"), byId("play"), data.path.at(-1).t || 1];
  const titles = ["Seconds", `${hasTruth ? "Error" : "95% radius"} without restarts, in metres`];
  const ticks = [0.001, 0.01, 0.1, 1, 10, 100];
  const [svg, at] = drawAxes(byId("errors"), 200, last, ticks, titles, Math.log);
  for (const point of data.path.filter((each) => each.error || !hasTruth)) {
    const [cx, cy] = at([point.t, hasTruth ? point.error[0] : point.ellipse[0]]);
    add(svg, "circle", { cx, cy, r: 2, class: point.state });
  }
  const cursor = line(svg, [0, at([0, ticks[0]])[1]], [0, at([0, ticks.at(-1)])[1]], "truth");
  const place = (snapshot) => at([snapshot.answer.t, 1])[0];

  function show(index) {
    slider.value = index;
    byId("moment").replaceChildren();
    drawSnapshot(byId("moment"), data.timeline[index], 1.2);
    cursor.setAttribute("transform", `translate(${place(data.timeline[index])})`);
  }
  let timer = 0;
  slider.max = data.timeline.length - 1;
  slider.oninput = () => show(+slider.value);
  play.onclick = () => {
    const advance = () => show((+slider.value + 1) % data.timeline.length);
    timer = timer ? clearInterval(timer) : setInterval(advance, 200);
    play.textContent = timer ? "Pause" : "Play";
  };
  svg.onclick = (event) => {
    const { x } = new DOMPoint(event.x, event.y).matrixTransform(svg.getScreenCTM().inverse());
    const gaps = data.timeline.map((snapshot) => Math.abs(place(snapshot) - x));
    show(gaps.indexOf(Math.min(...gaps)));
  };
  show(0);
}

function drawCurves(parent, curves, right, titles, absent) {
  if (!curves.length) return add(parent, "p", { class: "about" }, absent);
  const [svg, at] = drawAxes(parent, 260, right, [0, 25, 50, 75, 100], titles);
  for (const [points, kind] of curves) {
    add(svg, "polyline", { points: points.map(at).join(" "), class: kind });
  }
}

document.body.classList.toggle("no-truth", !hasTruth);
drawErrors(byId("path"), data.path, 0.4);
drawErrors(byId("ends"), data.ends, 0.8);
drawTimeline();

const longest = 1.1 * (data.waits.at(-1)?.[0] || 1);
const stairs = [[0, 0], ...data.waits].flatMap(([seconds, share], index) => [
  [seconds, share],
  [data.waits[index]?.[0] ?? longest, share],
]);
drawCurves(
  byId("waits"),
  data.waits.length ? [[stairs, "fix bold"]] : [],
  longest,
  ["Seconds after the restart", "%"],
  "No restart found a fix.",
);
const [position, heading] = data.calibration;
drawCurves(
  byId("calibration"),
  position ? [[[[0, 0], [100, 100]], "guess"], [heading, "belief bold"], [position, "fix bold"]] : [],
  100,
  ["% that the region should hold", "% of fixes whose region holds the truth"],
  "This needs fixes and the truth.",
);

for (const snapshot of data.worst) {
  const figure = add(byId("worst"), "figure");
  add(figure, "figcaption", {}, snapshot.remark);
  drawSnapshot(figure, snapshot, 2.2);
}
if (!data.worst.length) {
  add(byId("worst"), "p", { class: "about" }, "No fix was false, and no episode stands out.");
}
