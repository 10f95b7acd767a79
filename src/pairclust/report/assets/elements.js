// The data, and the elements that every view is made of. Users' text enters the page only as text nodes and titles.

const byId = (id) => document.getElementById(id);
const { counts, library, trouble, gaps, sizes, clusters, faces, photos, geometry, scores, truth } = JSON.parse(
  byId("data").textContent,
);
const UNSURE_BELOW = 80; // percent

const owners = [];
const people = clusters.number.map((number, place) => {
  const [first, listed] = [owners.length, clusters.listed[place]];
  const person = { place, number, first, listed, name: clusters.name[place], size: clusters.size[place] };
  for (let face = 0; face < listed; face++) owners.push(person);
  return person;
});
const isNobody = (person) => person.number === "-1";
const facesOf = (person) => Array.from({ length: person.listed }, (_, step) => person.first + step);
const hasPictures = counts.thumbnails + counts.placeholders > 0;
const isRanked = Boolean(faces.confidence || geometry);

const digits = (number) => number.toLocaleString("en");
const counted = (number, one, many = `${one}s`) => `${digits(number)} ${number === 1 ? one : many}`;
const numbered = (person) => (isNobody(person) ? "Unassigned" : `${library ? "Person" : "Cluster"} ${person.number}`);
const titleOf = (person) => person.name || numbered(person);
const labelOf = (face) => truth?.names[truth.ofFace[face]] ?? "";
const pictureOf = (face) => photos?.picture[face] && `data:image/webp;base64,${photos.picture[face]}`;

// el("p.note", "text", child): a tag with classes, then children. Empty children are skipped.
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const set = Object.assign;
const button = (kind, onclick, ...children) => set(el(`button.${kind}`, ...children), { type: "button", onclick });
const intro = (...text) => el("p.intro", ...text);
const empty = (...text) => el("p.empty", ...text);

// Users' text is isolated, so that a right-to-left mark in it cannot reorder what follows.
const own = (text) => el("bdi", text);

function figures(list, entries) {
  list.append(...entries.map(([name, value]) => el("div", el("dt", name), el("dd", value))));
  return list;
}

function bar(share) {
  const fill = el("span");
  fill.style.width = `${100 * share}%`;
  return el("span.bar", share > 0 && fill);
}

function confidenceOf(face) {
  const percent = faces.confidence?.[face] ?? -1;
  return percent >= 0 && el(percent < UNSURE_BELOW ? "span.badge.unsure" : "span.badge", `${percent}%`);
}

// A face's thumbnail, a placeholder if its photo could not be read, or else its id.
function tile(face, badged = false) {
  const [picture, lost] = [pictureOf(face), photos?.picture[face] === ""];
  const node = el(
    `span.tile.${picture ? "pictured" : lost ? "lost" : "plain"}`,
    picture ? set(el("img"), { src: picture, alt: `Face ${faces.id[face]}` }) : own(lost ? "no photo" : faces.id[face]),
    badged && confidenceOf(face),
  );
  node.title = [faces.id[face], photos?.photo[face], lost && "The photo is missing or has changed."]
    .filter(Boolean)
    .join("\n");
  return node;
}

function strip(some, badged = false) {
  const pictured = some.some((face) => photos?.picture[face] !== undefined);
  return el(pictured ? "span.strip" : "span.chips", some.map((face) => tile(face, badged)));
}

// Draws a batch of `items` now, and another whenever the end of the list comes near.
function lazily(kind, items, draw, batch = 48) {
  const list = el(kind);
  let done = 0;
  const grow = () => {
    list.append(...items.slice(done, (done += batch)).map(draw));
    watcher.disconnect();
    if (done < items.length) watcher.observe(more);
    else more.remove();
  };
  const more = button("more", grow, "Show more");
  const watcher = new IntersectionObserver(([seen]) => seen.isIntersecting && grow(), { rootMargin: "400px" });
  const whole = el("div", list, more);
  grow();
  return whole;
}

// Buttons that each show their own view below.
function switcher(choices) {
  const view = el("div");
  const buttons = choices.map(([name, draw], chosen) =>
    button("pill", () => {
      buttons.forEach((each, place) => each.setAttribute("aria-pressed", place === chosen));
      view.replaceChildren(...[draw()].flat());
    }, name),
  );
  buttons[0]?.click();
  return el("div", el("div.pills", buttons), view);
}

// A library command for a POSIX shell. After "--", a value that starts with a dash is not taken for an option.
function command(action, values, options = []) {
  const quoted = (word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const words = [library, ...values];
  const line = words.some((word) => word.startsWith("-")) ? [...options, "--", ...words] : [...words, ...options];
  return el("code.command", ["pairclust", "library", action, ...line].map(quoted).join(" "));
}
