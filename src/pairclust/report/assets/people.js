// People by size, and one person in full.

// The surest few and the least certain few, from the faces that have thumbnails if any do.
function ends(person, surest, unsure) {
  const all = facesOf(person);
  const pictured = all.filter((face) => photos?.picture[face] !== undefined);
  const some = pictured.length ? pictured : all;
  const tail = isRanked ? Math.min(unsure, Math.floor(some.length / 2)) : 0;
  const head = some.slice(0, some.length - tail).sort((a, b) => !pictureOf(a) - !pictureOf(b));
  return [head.slice(0, surest), some.slice(some.length - tail).reverse()];
}

function heading(person, tag = "h3") {
  const about = [counted(person.size, "face"), person.name && numbered(person).toLowerCase()].filter(Boolean);
  const label = truth && !isNobody(person) && truth.names[truth.ofCluster[person.place]];
  const share = label && truth.share[person.place];
  return el(
    "span.heading",
    el(`${tag}.name`, own(titleOf(person))),
    el("span.muted", about.join(" · ")),
    label && el(share < 100 ? "span.label.mixed" : "span.label", share < 100 && `${share}% `, "label ", own(label)),
  );
}

function card(person) {
  const [surest, unsure] = ends(person, 6, 5);
  const cover = photos?.picture[surest[0]] !== undefined && tile(surest.shift());
  return button(
    "card",
    () => showPerson(person),
    el("span.lead", cover, heading(person, "span")),
    surest.length > 0 && strip(surest),
    unsure.length > 0 && el("span.unsure-faces", el("span.caption", "Least certain"), strip(unsure, true)),
  );
}

// One face with its details. `open` is called when it is chosen.
function faceCard(face, open, ...captions) {
  return button(
    "face",
    open,
    hasPictures && photos.picture[face] !== undefined ? tile(face, true) : confidenceOf(face),
    el("span.id", own(faces.id[face])),
    [...captions, labelOf(face) && `label ${labelOf(face)}`, photos?.photo[face]].map((text) => text && set(el("span.muted", own(text)), { title: text })),
  );
}

const faceLink = (face) => faceCard(face, () => showPerson(owners[face], face), titleOf(owners[face]));

function showPerson(person, chosen) {
  const dialog = byId("detail");
  const details = el("div.chosen");
  const choose = (face) => {
    details.replaceChildren(...faceDetails(face));
    details.scrollIntoView({ block: "nearest" });
  };
  const grid = (some) => lazily("div.faces", some, (face) => faceCard(face, () => choose(face)));
  const all = facesOf(person);
  const unsure = isRanked ? all.splice(all.length - Math.min(7, Math.floor(all.length / 2))).reverse() : [];
  dialog.replaceChildren(
    el("div.dialog-top", heading(person, "h2"), button("pill", () => dialog.close(), "Close")),
    el(
      "div.dialog-body",
      library && !isNobody(person) && command("name", [person.number, "NAME"]),
      details,
      unsure.length > 0 && [el("h3", "Least certain"), grid(unsure)],
      [el("h3", isRanked ? "Surest first" : "Faces"), grid(all)],
      person.listed < person.size &&
        intro(`${digits(person.listed)} of ${counted(person.size, "face")} are listed, to keep this file small.`),
    ),
  );
  if (!dialog.open) dialog.showModal();
  if (chosen !== undefined) choose(chosen);
}

function faceDetails(face) {
  const rows = [["Face id", faces.id[face]], ["Photo", photos?.photo[face]], ["Label", labelOf(face)]];
  return [
    pictureOf(face) && tile(face, true),
    el(
      "div",
      figures(el("dl.facts"), rows.filter(([, text]) => text).map(([name, text]) => [name, own(text)])),
      library && command("move", [faces.id[face]], ["--to", isNobody(owners[face]) ? "new" : "nobody"]),
      library && el("span.muted", "After --to, give a person's number, new, or nobody."),
    ),
  ].filter(Boolean);
}

function peopleView() {
  const assigned = people.filter((person) => !isNobody(person));
  const known = assigned.filter((person) => person.size > 1 || person.name);
  const alone = assigned.filter((person) => person.size === 1 && !person.name).map((person) => person.first);
  const named = known.filter((person) => person.size === 1).length;
  const unassigned = people.filter(isNobody).flatMap(facesOf).sort((a, b) => !pictureOf(a) - !pictureOf(b));
  const groups = [
    ["People", counts.clusters - counts.singletons + named, known, "div.cards", card,
      `Largest first. Open one to see its faces and their ids.${faces.confidence ? " A percentage is the confidence that a face belongs." : ""}`],
    ["Seen once", counts.singletons - named, alone, "div.faces", faceLink, "Faces that matched no other."],
    ["Unassigned", counts.unassigned, unassigned, "div.faces", faceLink, "Faces that belong to no cluster."],
  ];
  const choices = groups.filter(([, total]) => total).map(([name, total, items, kind, draw, about]) => [
    `${name} · ${digits(total)}`,
    () => [
      intro(about, items.length < total && ` ${digits(items.length)} of ${digits(total)} are listed.`),
      lazily(kind, items, draw),
    ],
  ]);
  return choices.length ? switcher(choices) : empty("There are no faces.");
}
