// The search. Listed faces match on any part of their text; the others, kept packed until now, on their whole id.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const hasIndex = byId("index").firstChild !== null;
let haystack, unlisted;

async function unpackIndex() {
  const text = atob(byId("index").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Sentences about a face or a cluster that the page does not list.
async function findUnlisted(query, number) {
  const index = await (unlisted ??= unpackIndex());
  const found = [];
  let place = index.id.indexOf(query);
  if (place >= 0) {
    const home = index.number[index.count.findIndex((count) => (place -= count) < 0)];
    const person = people.find((each) => each.number === home);
    found.push(intro("Face ", own(query), ` is in: ${numbered({ number: home })}.`));
    if (person) found.push(el("div.cards", card(person)));
  }
  const cluster = index.number.indexOf(number);
  if (cluster >= 0 && !people.some((person) => person.number === number)) {
    found.push(intro(`${numbered({ number })} has ${counted(index.count[cluster], "face")}, and is not listed here.`));
  }
  return found;
}

async function searchView(query) {
  haystack ??= faces.id.map((id, face) => folded([id, labelOf(face), photos?.photo[face] ?? ""].join("\n")));
  const wanted = folded(query);
  const number = wanted.replace(/^(cluster|person|#)\s*/, "");
  const exactFirst = (items, isExact) => [...items.filter(isExact), ...items.filter((item) => !isExact(item))];
  const matches = (person) =>
    person.number === number ||
    [person.name, truth?.names[truth.ofCluster[person.place]]].some((text) => text && folded(text).includes(wanted));
  const persons = exactFirst(people.filter((person) => !isNobody(person) && matches(person)), (person) => person.number === number);
  const some = exactFirst(haystack.flatMap((text, face) => (text.includes(wanted) ? face : [])), (face) => faces.id[face] === query);
  const found = [
    hasIndex ? await findUnlisted(query, number) : [],
    persons.length ? [el("h2", counted(persons.length, "cluster")), lazily("div.cards", persons, card)] : [],
    some.length ? [el("h2", counted(some.length, "face")), lazily("div.faces", some, faceLink)] : [],
  ].flat();
  const reach = faces.id.length < counts.faces && (hasIndex ? " Try the whole id." : " Only the listed faces can be searched.");
  return found.length ? found : empty("Nothing matches “", own(query), "”.", reach);
}
