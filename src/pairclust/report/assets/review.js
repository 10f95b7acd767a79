// What to check: likely pairs, the sizes, and the scores with the worst mistakes.

const needsFaces = (what) =>
  empty(`${what} needs the embeddings. Write the report again with `, el("code", "--faces INPUT"), ".");

function pairRow({ clusters: places, probability }) {
  const both = places.map((place) => people[place]);
  const side = (person) => button("side", () => showPerson(person), heading(person, "span"), strip(ends(person, 3, 0)[0]));
  const [first, second] = places.map((place) => truth?.ofCluster[place]);
  return el(
    "div.pair",
    el(
      "div.verdict",
      el("span", "One person: ", el("b", `${Math.round(100 * probability)}%`)),
      bar(probability),
      first && second && el(first === second ? "span.label" : "span.label.mixed", first === second ? "same label" : "labels differ"),
    ),
    both.map(side),
    library && command("merge", both.map((person) => person.number)),
  );
}

function pairsView() {
  if (!geometry) return needsFaces("Finding clusters that may be one person");
  const limit = geometry.compared < counts.clusters && ` The largest ${digits(geometry.compared)} clusters were compared.`;
  if (!geometry.pairs.length) return empty("No two clusters are close enough to suggest.", limit);
  return [
    intro(
      "The clusters most likely to be one person, for you to judge: many only look alike. " +
        "Each pair has the model's probability that it is one person.",
      limit,
    ),
    lazily("div.pairs", geometry.pairs, pairRow),
  ];
}

function sizesView() {
  if (!sizes.length) return empty("There are no clusters.");
  const cell = (band, key) => {
    const most = Math.max(...sizes.map((each) => each[key]));
    return el("td", el("span.measure", el("span", digits(band[key])), bar(band[key] / most)));
  };
  const range = ({ least, most }) => (least === most ? digits(most) : `${digits(least)}–${digits(most)}`);
  return [
    intro(`How many clusters there are of each size, and how many faces they hold. The largest has ${digits(people[0].size)}.`),
    el(
      "table.sizes",
      el("thead", el("tr", ["Size", "Clusters", "Faces"].map((name) => el("th", name)))),
      el("tbody", sizes.map((band) => el("tr", el("th", range(band)), cell(band, "clusters"), cell(band, "faces")))),
    ),
  ];
}

// A merge is one cluster with a part for each label. A split is one label with a part for each cluster.
function mistakeRow({ pairs, size, parts, moreParts }, isMerge) {
  const byCluster = (face) => titleOf(owners[face]);
  const byLabel = (face) => `Label ${labelOf(face)}`;
  const [whole, each] = isMerge ? [byCluster, byLabel] : [byLabel, byCluster];
  const part = ({ size, faces: some }) =>
    button(
      "side",
      () => showPerson(owners[some[0]], some[0]),
      el("span.heading", el("span.name", own(each(some[0]))), el("span.muted", counted(size, "face"))),
      strip(some),
    );
  return el(
    "div.mistake",
    el("h3.name", own(whole(parts[0].faces[0]))),
    el("p.muted", `${counted(size, "labelled face")} · ${counted(pairs, "pair")} wrongly ${isMerge ? "joined" : "parted"}`,
      moreParts > 0 && ` · ${counted(moreParts, "smaller part")} not shown`),
    el("div.parts", parts.map(part)),
  );
}

function accuracyView() {
  const percent = (key) => (100 * scores[key]).toFixed(2);
  const row = (name, key) =>
    el("tr", el("th", name), el("td", el("b", percent(`${key}_f`))), ["precision", "recall"].map((part) => el("td", percent(`${key}_${part}`))));
  const worst = (list, isMerge, about, none) => () =>
    list.length ? [intro(about), lazily("div.mistakes", list, (each) => mistakeRow(each, isMerge))] : empty(none);
  const choices = [
    ["Worst merges", worst(truth.merges, true, "Clusters that hold several labels, costliest first.", "No cluster holds two labels.")],
    ["Worst splits", worst(truth.splits, false, "Labels spread over several clusters, costliest first.", "No label is split.")],
  ];
  return [
    intro(`Scores out of 100, on ${counted(scores.faces, "labelled face")} of ${counted(scores.people, "person", "people")}. ` +
      "Merges lower the precision, and splits the recall."),
    el(
      "table.scores",
      el("thead", el("tr", ["", "F", "Precision", "Recall"].map((name) => el("th", name)))),
      el("tbody", row("Pairwise", "pairwise"), row("BCubed", "bcubed"), el("tr", el("th", "NMI"), el("td", el("b", percent("nmi"))), el("td"), el("td"))),
    ),
    switcher(choices),
  ];
}
