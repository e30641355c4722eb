// A Plotly chart that keeps its zoom while new data comes. Mouse, touch and keyboard can all zoom it.

const [BLUE, INK, RED] = ["#0072b2", "#1c2733", "#c2391f"];
// Each button's sign, name and keys, and its change: a factor for the ranges' widths, and a shift of each range.
const MOVES = [
  { sign: "+", name: "Zoom in", keys: ["+", "="], factor: 0.5 },
  { sign: "−", name: "Zoom out", keys: ["-"], factor: 2 },
  { sign: "←", name: "Move left", keys: ["ArrowLeft"], x: -0.25 },
  { sign: "→", name: "Move right", keys: ["ArrowRight"], x: 0.25 },
  { sign: "↑", name: "Move up", keys: ["ArrowUp"], y: 0.25 },
  { sign: "↓", name: "Move down", keys: ["ArrowDown"], y: -0.25 },
  { sign: "Reset", name: "Reset the zoom", keys: ["0", "Escape"], reset: true },
];

// Plotly reads tags in its labels. Users' text enters a chart only through this.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function axis(title, range, more = {}) {
  const look = { automargin: true, gridcolor: "#e9edf2", zeroline: false };
  return { title: { text: literal(title), standoff: 6 }, range, ...look, ...more };
}

// An entry of a legend. Legends are part of the page, where long names wrap.
function legendKey(name, { color, dash = "solid" }) {
  const style = `border-top: 3px ${{ dash: "dashed", dot: "dotted" }[dash] ?? dash} ${color}`;
  return element("li", {}, element("i", { class: "stroke", style }), name);
}

class Chart {
  #box;
  #axes;
  #subject;
  #build;
  #ranges;
  #drawn;
  #zoom = {};
  #dragging = false;

  // The buttons and keys act on `axes`: "x", "xy" or none.
  constructor(id, axes = "") {
    [this.#box, this.#axes] = [byId(id), [...axes]];
    if (axes) this.#addControls(MOVES.filter((move) => !move.y || axes.includes("y")));
  }

  // `build` takes the zoomed ranges and the width, and gives traces and a layout. A new subject ends the zoom.
  draw(subject, build) {
    if (subject !== this.#subject) this.#zoom = {};
    [this.#subject, this.#build] = [subject, build];
    if (!this.#dragging) this.#redraw();
  }

  #redraw() {
    const { clientWidth: width, clientHeight: height } = this.#box;
    const [traces, { xaxis, yaxis, ...more }] = this.#build(this.#zoom, width);
    const zoomed = Boolean(this.#zoom.x ?? this.#zoom.y);
    const byTouch = matchMedia("(pointer: coarse)").matches;
    this.#ranges = { x: xaxis.range, y: yaxis.range, ...this.#zoom };
    const layout = {
      width,
      height,
      font: { family: "system-ui, sans-serif", size: 12, color: INK },
      margin: { l: 10, r: 14, t: 8, b: 10 },
      showlegend: false,
      hovermode: "closest",
      hoverlabel: { namelength: -1 },
      dragmode: this.#axes.length > 0 && (byTouch ? zoomed && "pan" : "zoom"), // Else a finger scrolls the page.
      xaxis: { ...xaxis, range: [...this.#ranges.x] },
      yaxis: { ...yaxis, range: [...this.#ranges.y] },
      ...more,
    };
    const [first, drawn] = [!this.#drawn, JSON.stringify([traces, layout])];
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.#box.parentNode.classList.toggle("zoomed", zoomed);
    // A name's $ signs are no formula.
    Plotly.react(this.#box, traces, layout, {
      displayModeBar: false,
      doubleClick: false,
      showTips: false,
      typesetMath: false,
    });
    if (first) this.#followDrags();
  }

  #followDrags() {
    this.#box.addEventListener("pointerdown", () => (this.#dragging = true));
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (this.#dragging = false), true);
    this.#box.on("plotly_doubleclick", () => this.#move({ reset: true }));
    this.#box.on("plotly_relayout", (changes) => {
      for (const name of "xy") {
        if (Object.keys(changes).some((key) => key.startsWith(`${name}axis.range`)))
          this.#zoom[name] = [...this.#box.layout[`${name}axis`].range];
      }
      this.#redraw();
    });
  }

  #addControls(moves) {
    const buttons = moves.map((move) => {
      const button = element("button", { "aria-label": move.name, title: move.name }, move.sign);
      button.addEventListener("click", () => this.#move(move));
      return button;
    });
    this.#box.after(element("div", { class: "zoom" }, ...buttons));
    this.#box.tabIndex = 0;
    this.#box.parentNode.addEventListener("keydown", (event) => {
      const move = moves.find(({ keys }) => keys.includes(event.key));
      if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.#move(move);
    });
  }

  #move({ reset, factor = 1, ...shifts }) {
    for (const name of this.#axes) {
      const [low, high] = this.#ranges[name];
      const [middle, reach] = [(low + high) / 2 + (shifts[name] ?? 0) * (high - low), (factor * (high - low)) / 2];
      this.#zoom[name] = [middle - reach, middle + reach];
    }
    if (reset) this.#zoom = {};
    this.#redraw();
  }
}
