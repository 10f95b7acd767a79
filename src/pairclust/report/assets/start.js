// The figures, the tabs, and the notes on what is left out.

const views = [
  ["people", "People", peopleView],
  ["pairs", "Same person?", pairsView],
  ["map", "Map", mapView],
  ["sizes", "Sizes", sizesView],
  truth && ["accuracy", "Accuracy", accuracyView],
].filter(Boolean);

let turn = 0;

async function show() {
  const [query, mine] = [byId("search").value.trim(), ++turn];
  const [key, , draw] = views.find(([key]) => `#${key}` === location.hash) ?? views[0];
  const content = query ? await searchView(query) : draw();
  if (mine !== turn) return;
  for (const tab of byId("tabs").children) tab.ariaCurrent = !query && tab.hash === `#${key}` ? "page" : null;
  byId("view").replaceChildren(...[content].flat());
}

function notes() {
  const made = counts.thumbnails + counts.placeholders;
  return [
    !geometry && counts.faces > 0 &&
      "This report was made without embeddings. --faces INPUT adds the map and the clusters that may be one person" +
        (photos ? "." : ", and thumbnails if INPUT is a folder of photos or came from pairclust embed."),
    geometry && !photos && "The input does not say where its photos are, so faces are shown by id.",
    gaps > 0 && `${counted(gaps, "row")} of the input had no embedding, and cannot be shown.`,
    trouble && `There are no thumbnails: ${trouble}`,
    counts.placeholders > 0 && `${counted(counts.placeholders, "face is", "faces are")} in photos that are missing or have changed.`,
    faces.id.length < counts.faces &&
      `To stay small, this file lists ${digits(faces.id.length)} of ${digits(counts.faces)} faces: the surest and ` +
        `the least certain of the largest clusters. ${hasIndex ? "The search finds any other by its whole id." : "The search finds only those."}`,
    photos && !trouble && made < counts.faces && `${digits(made)} of ${counted(counts.faces, "face")} have a thumbnail. --thumbnails N changes that.`,
  ].filter(Boolean);
}

figures(byId("figures"), [
  ["faces", digits(counts.faces)],
  ["clusters", digits(counts.clusters)],
  ["of one face", digits(counts.singletons)],
  ...(counts.unassigned ? [["unassigned", digits(counts.unassigned)]] : []),
  ...(scores ? [["Pairwise F", (100 * scores.pairwise_f).toFixed(2)], ["BCubed F", (100 * scores.bcubed_f).toFixed(2)]] : []),
]);
byId("notes").append(...notes().map((note) => el("li", note)));
byId("tabs").append(
  ...views.map(([key, name]) =>
    set(el("a", name), {
      href: `#${key}`,
      onclick: () => {
        byId("search").value = "";
        if (location.hash === `#${key}`) show();
      },
    }),
  ),
);

let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(show, 150);
};
byId("detail").onclick = (event) => event.target === event.currentTarget && event.target.close();
onhashchange = show;
show();
