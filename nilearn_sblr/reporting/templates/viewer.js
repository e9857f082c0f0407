// Draws on plain canvases: browsers allow a page only a few WebGL contexts, and may have none.
"use strict";
const cortex = JSON.parse(document.getElementById("cortex").textContent);
const CENTRE = [0, -17, 12];
// [turn, tilt] in degrees. At zero the brain is seen from behind, with its left on the left.
const VIEWS = { Left: [90, 0], Right: [-90, 0], Above: [0, 90], Front: [180, 0] };
const COMPASS = { L: [-88, -17, 12], R: [88, -17, 12], A: [0, 86, 12], P: [0, -120, 12] };
const MOST_NAMED = 12;

// Returns a function from MNI millimetres to [x, y, distance] on the canvas.
function camera(turn, tilt, width, height, reach) {
  const [a, b] = [turn, tilt].map((degrees) => (degrees * Math.PI) / 180);
  const scale = Math.min(width, height) / (2 * reach);
  return (point) => {
    const [x, y, z] = point.map((value, axis) => scale * (value - CENTRE[axis]));
    const right = x * Math.cos(a) - y * Math.sin(a);
    const away = x * Math.sin(a) + y * Math.cos(a);
    const up = z * Math.cos(b) + away * Math.sin(b);
    return [width / 2 + right, height / 2 - up, away * Math.cos(b) - z * Math.sin(b)];
  };
}

function trace(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

function drawCortex(pen, project) {
  const points = cortex.points.map(project);
  for (const face of cortex.faces) {
    const [p, q, r] = face.map((vertex) => points[vertex]);
    const [u, v] = [q, r].map((corner) => corner.map((value, axis) => value - p[axis]));
    const normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
    // Like glass, it is darkest where it turns away from the eye.
    const grazing = 1 - Math.abs(normal[2]) / (Math.hypot(...normal) || 1);
    pen.fillStyle = `rgba(70, 80, 95, ${0.02 + 0.25 * grazing ** 2})`;
    trace(pen, [p, q, r]);
    pen.fill();
  }
  pen.fillStyle = "#777";
  pen.textAlign = "center";
  const [middleX, middleY] = project(CENTRE);
  for (const [letter, point] of Object.entries(COMPASS)) {
    const [x, y] = project(point);
    if (Math.hypot(x - middleX, y - middleY) > middleY / 2) pen.fillText(letter, x, y);
  }
}

function drawGraph(pen, edges, nodes) {
  const unit = Math.min(1, Math.max(0.45, (12 / nodes.length) ** 0.3));
  const sparseness = Math.min(1, (30 / edges.length) ** 0.3);
  pen.globalAlpha = sparseness;
  for (const [first, second, colour, strength] of [...edges].reverse()) {
    pen.strokeStyle = colour;
    pen.lineWidth = unit * sparseness * (1 + 2.5 * strength);
    trace(pen, [nodes[first], nodes[second]]);
    pen.stroke();
  }
  pen.globalAlpha = 1;
  pen.fillStyle = pen.strokeStyle = "#222";
  pen.lineWidth = 1;
  for (const [x, y] of nodes.slice(1)) {
    pen.beginPath();
    pen.arc(x, y, 4.5 * unit, 0, 2 * Math.PI);
    pen.fill();
  }
  const [x, y] = nodes[0];
  pen.fillStyle = "#f0c000";
  trace(pen, [[x - 8, y], [x, y - 8], [x + 8, y], [x, y + 8], [x - 8, y]]);
  pen.fill();
  pen.stroke();
}

// Names go in order of importance, and one that would cover another is left out.
function drawNames(pen, names, nodes, order, width) {
  const taken = [];
  pen.textAlign = "left";
  pen.fillStyle = "#222";
  pen.strokeStyle = "rgba(255, 255, 255, 0.85)";
  pen.lineWidth = 3;
  for (const at of order) {
    const [x, y] = nodes[at];
    const length = Math.min(pen.measureText(names[at]).width, width);
    const left = Math.max(0, Math.min(x < width / 2 ? x - 10 - length : x + 10, width - length));
    if (taken.some(([l, r, level]) => left < r && l < left + length && Math.abs(y - level) < 14)) continue;
    taken.push([left, left + length, y]);
    pen.strokeText(names[at], left, y, length);
    pen.fillText(names[at], left, y, length);
  }
}

for (const figure of document.querySelectorAll(".viewer")) {
  const scene = JSON.parse(figure.querySelector("script").textContent);
  const canvas = figure.querySelector("canvas");
  const pen = canvas.getContext("2d");
  const distances = scene.points.map((point) => Math.hypot(...point.map((v, axis) => v - CENTRE[axis])));
  const reach = Math.max(100, ...distances) + 10;
  const named = [...scene.names.keys()].slice(0, scene.names.length > 2 * MOST_NAMED ? 1 : MOST_NAMED);
  let [turn, tilt] = [0, 65];
  let nodes = [];
  let pointed = -1;

  const draw = () => {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle", lineJoin: "round" });
    const project = camera(turn, tilt, width, height, reach);
    nodes = scene.points.map(project);
    drawCortex(pen, project);
    drawGraph(pen, scene.edges, nodes);
    drawNames(pen, scene.names, nodes, pointed < 0 ? named : [pointed, ...named], width);
  };
  const rotate = (right, down) => {
    turn += right;
    tilt = Math.max(-90, Math.min(90, tilt + down));
    draw();
  };

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (event.buttons) return rotate(event.movementX / 2, event.movementY / 2);
    const near = nodes.findIndex(([x, y]) => Math.hypot(x - event.offsetX, y - event.offsetY) < 7);
    if (near === pointed) return;
    pointed = near;
    draw();
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] }[event.key];
    if (!step) return;
    event.preventDefault();
    rotate(...step);
  };
  for (const button of figure.querySelectorAll("button")) {
    button.onclick = () => {
      [turn, tilt] = VIEWS[button.textContent];
      draw();
    };
  }
  draw();
  new ResizeObserver(() => Math.abs(canvas.width - canvas.clientWidth * devicePixelRatio) >= 1 && draw()).observe(canvas);
}
