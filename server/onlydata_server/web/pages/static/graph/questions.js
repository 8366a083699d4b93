// What the explorer asks the server. Each question gives {nodes, edges, truncated}.

export const MOST_NODES = 200;
const OVERVIEW_NODES = 160;
const OVERVIEW_DATASETS = 12;
const csrf = document.querySelector("#stage").dataset.csrf;

async function call(tool, args) {
  const response = await fetch(`/api/tools/${tool}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(csrf && { "X-CSRF-Token": csrf }) },
    body: JSON.stringify(args),
  }).catch(() => {
    throw new Error("The server cannot be reached. Check your connection and try again.");
  });
  if (response.ok) return response.json();
  // A proxy's error page is no JSON.
  const isOurs = response.headers.get("content-type")?.includes("json");
  throw new Error((isOurs && (await response.json()).error) || `The server answered ${response.status}.`);
}

export const around = (ref, limit) => call("neighbors", { ref, limit });
const walk = (ref, via, depth, limit = MOST_NODES) => call("neighbors", { ref, via, depth, limit });

export async function find(query) {
  const pages = await Promise.all(["company", "person"].map((kind) => call("search", { query, kind, limit: 6 })));
  return pages.flatMap((page) => page.items);
}

// People type names, which are no refs.
async function company(text) {
  if (/^co_\d+$/.test(text)) return text;
  const { items } = await call("search", { query: text, limit: 1 });
  if (!items.length) throw new Error(`No company matches “${text}”.`);
  return items[0].id;
}

function joined(parts) {
  return {
    nodes: parts.flatMap((part) => part.nodes),
    edges: parts.flatMap((part) => part.edges),
    truncated: parts.some((part) => part.truncated),
  };
}

// Its sectors and, at depth 2, their members. Without sectors, its first members.
async function wholeDataset(ref, depth, limit) {
  const bySector = await walk(ref, ["sectors"], depth, limit);
  return bySector.edges.length ? bySector : walk(ref, ["datasets"], 1, 12 * depth);
}

export async function overview(datasets) {
  const shown = datasets.slice(0, OVERVIEW_DATASETS);
  const limit = Math.floor(OVERVIEW_NODES / shown.length);
  const all = joined(await Promise.all(shown.map(({ id }) => wholeDataset(id, shown.length > 2 ? 1 : 2, limit))));
  return { ...all, truncated: all.truncated || shown.length < datasets.length, empty: "There is no dataset to show." };
}

async function shared({ one, other }) {
  if (one === other) throw new Error("Choose two different datasets.");
  const ends = joined(await Promise.all([one, other].map((slug) => walk(`dataset:${slug}`, ["parents"], 1)))).nodes;
  const asked = { dataset: one, filters: { dataset: [other] }, limit: MOST_NODES / 2 };
  const pages = await Promise.all(["company", "person"].map((kind) => call("search", { ...asked, kind })));
  const members = pages.flatMap((page) => page.items);
  return {
    nodes: [...ends, ...members],
    edges: members.flatMap(({ id }) => ends.map((end) => ({ source: id, target: end.id, relation: "dataset" }))),
    truncated: pages.some((page) => page.next_cursor),
    empty: "These two datasets share nothing.",
  };
}

export const views = new Map(Object.entries({
  around: ({ ref }) => around(ref, 40),
  sector: ({ ref = "" }) =>
    ref.startsWith("dataset:") ? wholeDataset(ref, 2, MOST_NODES) : walk(ref, ["sectors", "parents", "children", "people"], 2, 120),
  people: async ({ ref }) => ({ ...(await walk(await company(ref), ["people"], 1)), empty: "No people are known there." }),
  under: async ({ ref }) => ({ ...(await walk(await company(ref), ["children", "people"], 5)), empty: "Nothing is known under it." }),
  shared,
}));
