// The map: a disc a cluster on a canvas that can be dragged and zoomed.

const LINKED_FROM = 0.25; // the probability that two clusters are one person

function mapView() {
  if (!geometry) return needsFaces("The map");
  if (!geometry.discs.length) return empty("There are no clusters.");
  const shown = geometry.discs.length;
  const [canvas, tip] = [el("canvas"), set(el("div.tip"), { hidden: true })];
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `Map of ${counted(shown, "cluster")}`);
  const map = new ClusterMap(canvas, tip);
  const zoom = (factor) => () => map.zoom(factor, canvas.clientWidth / 2, canvas.clientHeight / 2);
  return [
    intro(
      "Each disc is a cluster, placed near those that look like it. Larger discs have more faces. Long distances " +
        "mean little. Drag, zoom, or open a disc.",
      shown < counts.clusters && ` The largest ${digits(shown)} of ${digits(counts.clusters)} are shown.`,
    ),
    el("div.map", canvas, tip,
      el("div.zoom", button("pill", zoom(1.6), "+"), button("pill", zoom(1 / 1.6), "−"), button("pill", () => map.fit(), "Fit"))),
    el("p.legend", el("span.key.accent", "cluster"), counts.singletons > 0 && el("span.key.faint", "seen once"),
      truth && el("span.key.warn", "holds several labels"), el("span.key.line", "may be one person")),
  ];
}

class ClusterMap {
  constructor(canvas, tip) {
    this.canvas = canvas;
    this.tip = tip;
    const upright = innerHeight > innerWidth;
    this.discs = geometry.discs.map(([x, y, r], place) => ({ x: upright ? y : x, y: upright ? x : y, r, person: people[place] }));
    new ResizeObserver(() => this.fit()).observe(canvas);
    canvas.onwheel = (event) => {
      if (event.deltaY > 0 && this.scale <= this.fitted) return; // Zoomed all the way out, the page scrolls.
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    };
    canvas.onpointerdown = (event) => {
      this.drag = { x: event.offsetX, y: event.offsetY, moved: 0 };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => (this.drag && event.buttons ? this.pan(event) : this.hover(event));
    canvas.onpointerleave = () => (tip.hidden = true);
    canvas.onclick = (event) => {
      const disc = this.drag?.moved < 6 && this.discAt(event);
      if (disc) showPerson(disc.person);
    };
  }

  fit() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const range = (key) => [-1, 1].map((way) => way * Math.max(...this.discs.map((disc) => way * disc[key] + disc.r)));
    const [[left, right], [top, bottom]] = [range("x"), range("y")];
    this.scale = this.fitted = 0.94 * Math.min(width / (right - left), height / (bottom - top));
    this.x = (width - this.scale * (left + right)) / 2;
    this.y = (height - this.scale * (top + bottom)) / 2;
    this.redraw();
  }

  zoom(factor, x, y) {
    if (this.scale * factor <= this.fitted) return this.fit();
    const change = Math.min(factor, (40 * this.fitted) / this.scale);
    set(this, { scale: this.scale * change, x: x + (this.x - x) * change, y: y + (this.y - y) * change });
    this.redraw();
  }

  pan({ offsetX: x, offsetY: y }) {
    const [dx, dy] = [x - this.drag.x, y - this.drag.y];
    set(this, { x: this.x + dx, y: this.y + dy, drag: { x, y, moved: this.drag.moved + Math.hypot(dx, dy) } });
    this.tip.hidden = true;
    this.redraw();
  }

  onScreen({ x, y, r }) {
    return [this.x + x * this.scale, this.y + y * this.scale, r * this.scale];
  }

  discAt({ offsetX, offsetY }) {
    return this.discs.find((disc) => {
      const [x, y, r] = this.onScreen(disc);
      return Math.hypot(x - offsetX, y - offsetY) <= r;
    });
  }

  hover(event) {
    const disc = this.discAt(event);
    this.tip.hidden = !disc;
    this.canvas.style.cursor = disc ? "pointer" : "grab";
    if (disc) this.tip.replaceChildren(heading(disc.person, "span"), strip(ends(disc.person, 3, 0)[0]));
  }

  redraw() {
    this.canvas.style.touchAction = this.scale > this.fitted ? "none" : "pan-y";
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.canvas.isConnected && this.draw());
  }

  draw() {
    const { canvas } = this;
    const [width, height, style] = [canvas.clientWidth, canvas.clientHeight, getComputedStyle(canvas)];
    const colours = Object.fromEntries(
      ["accent", "faint", "warn", "ink", "card"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
    );
    set(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    set(pen, { textAlign: "center", textBaseline: "middle", font: `600 12px ${style.fontFamily}` });
    for (const disc of this.discs) {
      const [x, y, r] = this.onScreen(disc);
      if (x > -r && y > -r && x < width + r && y < height + r) this.drawDisc(pen, disc, colours);
    }
    set(pen, { strokeStyle: colours.ink, lineWidth: 2, lineCap: "round" });
    for (const pair of geometry.pairs) {
      const both = pair.clusters.map((place) => this.discs[place]);
      if (both[1] && pair.probability >= LINKED_FROM) this.drawLink(pen, ...both.map((disc) => this.onScreen(disc)));
    }
  }

  drawDisc(pen, disc, colours) {
    const [[x, y, r], { person }] = [this.onScreen(disc), disc];
    const mixed = truth?.ofCluster[person.place] && truth.share[person.place] < 100;
    pen.fillStyle = colours[mixed ? "warn" : person.size > 1 ? "accent" : "faint"];
    pen.beginPath();
    pen.arc(x, y, r, 0, 2 * Math.PI);
    pen.fill();
    const picture = r > 7 && this.pictureFor(disc);
    if (picture) {
      const inner = r - Math.min(r / 7, 3);
      pen.save();
      pen.beginPath();
      pen.arc(x, y, inner, 0, 2 * Math.PI);
      pen.clip();
      pen.drawImage(picture, x - inner, y - inner, 2 * inner, 2 * inner);
      pen.restore();
    } else if (r > 8) {
      pen.fillStyle = colours[person.size > 1 || mixed ? "card" : "ink"];
      const text = [person.name, person.number].find((each) => each && pen.measureText(each).width < 2 * r - 4);
      pen.fillText(text ?? "", x, y);
    }
  }

  // From a little inside one rim to a little inside the other, so that it shows between discs that touch.
  drawLink(pen, [x, y, r], [toX, toY, toR]) {
    const length = Math.hypot(toX - x, toY - y);
    pen.beginPath();
    for (const share of [Math.max(r - 5, 0) / length, 1 - Math.max(toR - 5, 0) / length]) {
      pen.lineTo(x + share * (toX - x), y + share * (toY - y));
    }
    pen.stroke();
  }

  pictureFor(disc) {
    if (disc.image === undefined) {
      const face = facesOf(disc.person).find(pictureOf);
      disc.image = face === undefined ? null : set(new Image(), { src: pictureOf(face), onload: () => this.redraw() });
    }
    return disc.image?.naturalWidth ? disc.image : null;
  }
}
