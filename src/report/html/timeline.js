// Draws each timeline of the page from the JSON inside it. The types are those of series.rs.

/**
 * @typedef {"counts" | "picks" | "peaks" | "area" | "steps" | "path" | "band" | "dots"} Mark
 * @typedef {{label: string, mark: Mark, times: number[], values: number[], reaches: number[], step: number | null}} Series
 * @typedef {{name: string, series: Series[]}} Lane
 * @typedef {{title: string, height: number, lanes: Lane[]}} Group
 * @typedef {{origin: number, scale: number, is_calendar: boolean}} Axis
 * @typedef {{axis: Axis, end: number, holds: boolean, unit: string, rows: Series, groups: Group[]}} Data
 * @typedef {{x: number, value: number, low: number, high: number}} Point
 * @typedef {{lane: Lane, top: number, height: number, points: Point[][]}} Strip
 */

const WIDTH = 1060;
const LEFT = 170;
const RIGHT = WIDTH - 8;
const BAR = 2;
const WIDE_BAR = 6;
/** A view with more rows of the log than this is crowded. */
const MOST_ROWS = 300;
/** A path that changes more often than this in view would hide what lies under it. */
const MOST_CHANGES = 150;
const SECOND = 1000;
const DAY = 86400 * SECOND;
const CLOCK_STEPS = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200];

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return parent.appendChild(element);
}

/** @param {number} value */
function brief(value, digits = 3) {
  return String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** @param {Mark} mark */
function isBars(mark) {
  return mark === "counts" || mark === "picks" || mark === "peaks";
}

/**
 * The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * A time on the log's own axis, as fine as `step` asks.
 * @param {Axis} axis
 * @param {number} position
 * @param {number} step
 */
function timeText(axis, position, step) {
  if (!axis.is_calendar) return position.toFixed(Math.min(20, Math.max(0, -Math.floor(Math.log10(step)))));
  const length = step >= DAY ? 10 : step >= 60 * SECOND ? 16 : step >= SECOND ? 19 : 23;
  return new Date(position).toISOString().slice(0, length).replace("T", " ");
}

/**
 * The points in view; for a line, also one to each side.
 * @param {Series} series
 * @param {(time: number) => number} toX
 * @returns {Point[]}
 */
function inView({ mark, times, values, reaches }, toX) {
  const margin = isBars(mark) || mark === "dots" ? 0 : 1;
  return times.flatMap((time, index) => {
    if (toX(times[index + margin]) < LEFT || toX(times[index - margin]) > RIGHT + 1) return [];
    const [value, reach] = [values[index], reaches[index] ?? 0];
    return [{ x: toX(time), value, low: value - reach, high: value + reach }];
  });
}

/**
 * One point for all those in a cell of this width.
 * @param {Mark} mark
 * @param {Point[]} points
 * @param {number} width
 * @param {number} origin where a cell begins
 */
function merge(mark, points, width, origin) {
  /** @type {Point[]} */
  const merged = [];
  const cell = (/** @type {Point} */ point) => Math.floor((Math.min(point.x, RIGHT - 0.01) - origin) / width);
  let [weight, lastCell] = [0, Number.NaN];
  points.forEach((point, index) => {
    const last = merged.at(-1);
    const lasts = (points[index + 1] ?? point).x - point.x + Number.EPSILON;
    if (!last || lastCell !== cell(point)) {
      merged.push({ ...point, x: isBars(mark) ? origin + cell(point) * width : point.x });
      [weight, lastCell] = [lasts, cell(point)];
    } else if (mark === "dots" || mark === "band") {
      [last.low, last.high] = [Math.min(last.low, point.low), Math.max(last.high, point.high)];
      last.value = (last.low + last.high) / 2;
    } else if (mark === "steps" || mark === "path") {
      Object.assign(last, point);
    } else {
      weight += lasts;
      const mean = last.value + ((point.value - last.value) * lasts) / weight;
      last.value = mark === "peaks" ? Math.max(last.value, point.value) : isBars(mark) ? last.value + point.value : mean;
      last.low = last.high = last.value;
    }
  });
  return merged;
}

/**
 * The points to draw. In a crowded view, bars and areas are merged more widely, and a path would be a blur.
 * @param {Series} series
 * @param {(time: number) => number} toX
 * @param {boolean} isCrowded
 */
function visible(series, toX, isCrowded) {
  const { mark } = series;
  if (isCrowded && (mark === "picks" || mark === "path")) return [];
  const points = inView(series, toX);
  const changes = () => points.filter((point, index) => point.value !== points[index - 1]?.value).length;
  if (mark === "path" && changes() > MOST_CHANGES) return [];
  const width = isBars(mark) ? barWidth(series, toX, isCrowded) : isCrowded && mark === "area" ? 2 * BAR : 1;
  return merge(mark, points, width, series.step ? toX(0) : LEFT);
}

/**
 * Bars over a grid hold equally many of its steps, or they would look like a comb.
 * @param {Series} series
 * @param {(time: number) => number} toX
 * @param {boolean} isCrowded
 */
function barWidth({ step }, toX, isCrowded) {
  const least = isCrowded ? WIDE_BAR : BAR;
  const unit = step ? toX(step) - toX(0) : least;
  return unit * Math.ceil(least / unit);
}

/**
 * The values at the bottom and the top of a strip.
 * @param {Strip} strip
 */
function range({ lane, points }) {
  const all = points.filter((_, index) => lane.series[index].mark !== "picks").flat();
  const [low, high] = [Math.min(...all.map((it) => it.low)), Math.max(...all.map((it) => it.high))];
  const { mark } = lane.series[0];
  if (mark === "counts" && high > 0 && high < 1) return [0, roundStep(high)];
  if (mark === "area" || mark === "counts") return [0, Math.max(1, Math.ceil(high - 0.01))];
  if (mark === "peaks") return [Math.min(0, Math.floor(low)), Math.max(1, Math.ceil(high))];
  if (all.length === 0) return [0, 1];
  const step = roundStep((high - low || Math.abs(high) || 1) / 20);
  return [step * (Math.ceil(low / step) - 1), step * (Math.floor(high / step) + 1)];
}

/**
 * The outline of a series.
 * @param {Mark} mark
 * @param {Point[]} points
 * @param {(value: number) => number} toY
 * @param {{holds: boolean, bar: number}} look whether an area keeps its value until the next point; a bar's width
 */
function outline(mark, points, toY, { holds, bar }) {
  const each = (/** @type {(point: Point) => string} */ part) => points.map(part).join("");
  if (points.length === 0) return "";
  const [first, steps] = [points[0], `${each((it) => `H${it.x}V${toY(it.value)}`)}H${RIGHT}`];
  switch (mark) {
    case "counts":
    case "peaks":
      return each((it) => `M${it.x} ${toY(0)}V${toY(it.value)}h${bar}V${toY(0)}Z`);
    case "picks":
      return each((it) => `M${it.x} ${toY(0) + 1}v3h${bar}v-3Z`);
    case "dots":
      return each((it) => `M${it.x} ${toY(it.low)}V${toY(it.high)}`);
    case "steps":
    case "path":
      return `M${first.x} ${toY(first.value)}${steps}`;
    case "area":
      return `M${first.x} ${toY(0)}${holds ? steps : each((it) => `L${it.x} ${toY(it.value)}`)}V${toY(0)}Z`;
    case "band": {
      const back = [...points].reverse().map((it) => `L${it.x} ${toY(it.low)}`);
      return `M${first.x} ${toY(first.low)}${each((it) => `L${it.x} ${toY(it.high)}`)}${back.join("")}Z`;
    }
  }
}

/**
 * What a series says at `x`, if anything.
 * @param {Mark} mark
 * @param {Point[]} points
 * @param {number} x
 * @param {boolean} holds
 */
function pointAt(mark, points, x, holds) {
  if (mark === "steps" || mark === "path" || (mark === "area" && holds)) return points.filter((it) => it.x <= x).at(-1);
  const nearest = [...points].sort((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x)).at(0);
  return mark === "area" || mark === "band" || (nearest && Math.abs(nearest.x - x) <= WIDE_BAR) ? nearest : undefined;
}

class Timeline {
  /**
   * @param {HTMLElement} host
   * @param {Data} data
   */
  constructor(host, data) {
    this.host = host;
    this.data = data;
    this.isCrowded = false;
    const canvas = host.appendChild(Object.assign(document.createElement("div"), { className: "canvas" }));
    this.svg = add(canvas, "svg", { role: "img", "aria-label": "Timeline" });
    this.drawing = add(this.svg, "g", {});
    this.cursor = add(this.svg, "rect", { class: "cursor", height: "100%" });
    this.tooltip = canvas.appendChild(Object.assign(document.createElement("div"), { className: "tooltip", hidden: true }));
    /** @type {Strip[]} */
    this.strips = [];
    /** @type {number | undefined} */
    this.dragStart = undefined;
    this.from = 0;
    this.to = data.end || 1;
    this.draw();
    this.svg.addEventListener("pointerdown", (event) => this.press(event));
    this.svg.addEventListener("pointermove", (event) => this.hover(event));
    this.svg.addEventListener("pointerup", (event) => this.release(event));
    this.svg.addEventListener("pointerleave", () => this.leave());
    this.svg.addEventListener("dblclick", () => this.zoom(0, data.end || 1));
  }

  /** @param {number} time */
  toX(time) {
    return LEFT + ((RIGHT - LEFT) * (time - this.from)) / (this.to - this.from);
  }

  /** @param {number} x */
  toTime(x) {
    return this.from + ((this.to - this.from) * (x - LEFT)) / (RIGHT - LEFT);
  }

  draw() {
    this.drawing.replaceChildren();
    this.strips = [];
    const toX = (/** @type {number} */ time) => this.toX(time);
    this.isCrowded = inView(this.data.rows, toX).reduce((sum, point) => sum + point.value, 0) > MOST_ROWS;
    this.host.classList.toggle("crowded", this.isCrowded);
    let top = 16;
    for (const { title, height, lanes } of this.data.groups) {
      add(this.drawing, "text", { class: "title", x: LEFT, y: top + 18 }, title);
      top += 25;
      for (const lane of lanes) {
        const points = lane.series.map((series) => visible(series, toX, this.isCrowded));
        this.drawStrip({ lane, top, height, points });
        top += height + 7;
      }
    }
    this.drawAxis(top);
    this.svg.setAttribute("viewBox", `0 0 ${WIDTH} ${top + 18}`);
  }

  /** @param {Strip} strip */
  drawStrip(strip) {
    const { lane, top, height, points } = strip;
    const [low, high] = range(strip);
    const toY = (/** @type {number} */ value) => top + height - (height * (value - low)) / (high - low);
    const name = lane.name.length > 21 ? `${lane.name.slice(0, 9)}…${lane.name.slice(-11)}` : lane.name;
    add(this.drawing, "rect", { class: "lane", x: LEFT, y: top, width: RIGHT - LEFT, height });
    add(this.drawing, "text", { class: "name", x: 0, y: top + height / 2 + 4 }, name);
    const scale = { class: "scale", x: LEFT - 5, "text-anchor": "end" };
    add(this.drawing, "text", { ...scale, y: top + 8 }, brief(high, 6));
    if (height > 30) add(this.drawing, "text", { ...scale, y: top + height }, brief(low, 6));
    const box = { x: LEFT, y: top - 2, width: RIGHT - LEFT, height: height + 7 };
    const clip = add(this.drawing, "svg", { ...box, viewBox: Object.values(box).join(" ") });
    lane.series.forEach((series, index) => {
      const { mark } = series;
      const look = { holds: this.data.holds, bar: barWidth(series, (time) => this.toX(time), this.isCrowded) };
      add(clip, "path", { class: mark, d: outline(mark, points[index], toY, look) });
      const line = points[index].map((it) => `${it.x},${toY(it.value)}`);
      if (mark === "band") add(clip, "polyline", { class: "mean", points: line.join(" ") });
    });
    this.strips.push(strip);
  }

  /** @param {number} bottom */
  drawAxis(bottom) {
    const { axis } = this.data;
    const [first, last] = [this.from, this.to].map((time) => axis.origin + axis.scale * time);
    const least = (last - first) / (axis.is_calendar ? 6 : 10);
    const clockStep = CLOCK_STEPS.map((step) => step * SECOND).find((step) => step >= least) ?? DAY * roundStep(Math.max(1, least / DAY));
    const step = axis.is_calendar && least > SECOND / 2 ? clockStep : roundStep(least);
    if (!axis.is_calendar) add(this.drawing, "text", { x: 0, y: 10 }, this.data.unit);
    for (let tick = Math.ceil(first / step); tick * step <= last; tick++) {
      const x = this.toX((tick * step - axis.origin) / axis.scale);
      if (axis.is_calendar && x > WIDTH - 55) break;
      const anchor = x > WIDTH - 20 ? "end" : "middle";
      for (const y of [10, bottom + 13]) add(this.drawing, "text", { x, y, "text-anchor": anchor }, timeText(axis, tick * step, step));
      add(this.drawing, "path", { class: "axis", d: `M${x} 13v5M${x} ${bottom - 5}v6` });
    }
  }

  /**
   * Where the pointer is, in the drawing's own units.
   * @param {MouseEvent} event
   */
  locate(event) {
    const box = this.svg.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top].map((it) => (it * WIDTH) / box.width);
    return { x: Math.min(RIGHT, Math.max(LEFT, x)), y, zoom: box.width / WIDTH };
  }

  /** @param {PointerEvent} event */
  press(event) {
    this.dragStart = this.locate(event).x;
    this.svg.setPointerCapture(event.pointerId);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { x, y, zoom } = this.locate(event);
    this.cursor.setAttribute("x", String(Math.min(x, this.dragStart ?? x)));
    this.cursor.setAttribute("width", String(Math.max(1, Math.abs(x - (this.dragStart ?? x)))));
    const strip = this.strips.find(({ top, height }) => top - 4 <= y && y <= top + height + 4);
    this.tooltip.textContent = this.describe(x, strip).join("\n");
    this.tooltip.hidden = false;
    const left = x > WIDTH * 0.7 ? x * zoom - this.tooltip.offsetWidth - 12 : x * zoom + 12;
    Object.assign(this.tooltip.style, { left: `${left}px`, top: `${y * zoom + 12}px` });
  }

  /**
   * @param {number} x
   * @param {Strip | undefined} strip
   */
  describe(x, strip) {
    const { axis, holds } = this.data;
    const pixel = (axis.scale * (this.to - this.from)) / (RIGHT - LEFT);
    const time = timeText(axis, axis.origin + axis.scale * this.toTime(x), pixel);
    if (!strip) return [time];
    const values = strip.lane.series.flatMap(({ label, mark }, index) => {
      const point = pointAt(mark, strip.points[index], x, holds);
      if (!point) return [];
      const spread = point.high > point.low ? ` ± ${brief(point.high - point.value, 2)}` : "";
      return [`${label}: ${brief(point.value, mark === "band" || mark === "dots" ? 5 : 3)}${spread}`];
    });
    return [`${strip.lane.name} at ${time}`, ...values];
  }

  /** @param {MouseEvent} event */
  release(event) {
    const ends = [this.locate(event).x, this.dragStart ?? Number.NaN];
    this.leave();
    if (Math.abs(ends[0] - ends[1]) > 5) this.zoom(this.toTime(Math.min(...ends)), this.toTime(Math.max(...ends)));
  }

  leave() {
    this.dragStart = undefined;
    this.tooltip.hidden = true;
    this.cursor.setAttribute("width", "0");
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  zoom(from, to) {
    const { origin, scale } = this.data.axis;
    if (scale * (to - from) < 1e-12 * Math.abs(origin + scale * to)) return;
    [this.from, this.to] = [from, to];
    this.draw();
  }
}

for (const host of document.querySelectorAll("div.timeline")) {
  if (host instanceof HTMLElement) new Timeline(host, JSON.parse(host.querySelector("script")?.textContent ?? ""));
}
