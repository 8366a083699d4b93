// Where nodes stand: edges pull, nodes push each other away, and a weak pull keeps islands near.

const ROUNDS = 260;
const PUSH = 2600;
const GRAVITY = 0.011;
const GOLDEN_ANGLE = 2.39996;

// A new node starts beside a placed neighbour, on the side away from the middle.
function seed(nodes) {
  const placed = nodes.filter((node) => node.x !== undefined);
  const waiting = new Set(nodes.filter((node) => node.x === undefined));
  for (let next = 0, islands = placed.length ? 1 : 0; waiting.size; next++) {
    if (next === placed.length) {
      const [first] = waiting;
      const reach = 260 * Math.sqrt(islands);
      Object.assign(first, { x: reach * Math.cos(islands * GOLDEN_ANGLE), y: reach * Math.sin(islands * GOLDEN_ANGLE) });
      waiting.delete(first);
      placed.push(first);
      islands++;
    }
    const from = placed[next];
    const fresh = [...from.neighbours].filter((node) => waiting.delete(node));
    const isLeaf = from.neighbours.size > fresh.length;
    const outward = Math.atan2(from.y, from.x);
    fresh.forEach((node, n) => {
      const angle = outward + ((n + 0.5) / fresh.length - 0.5) * Math.PI * (isLeaf ? 1.1 : 2);
      const reach = length(from, node) * (0.8 + 0.2 * (n % 3));
      Object.assign(node, { x: from.x + reach * Math.cos(angle), y: from.y + reach * Math.sin(angle) });
      placed.push(node);
    });
  }
}

// Hubs need room for what hangs on them.
function length(a, b) {
  const [few, many] = [a.neighbours.size, b.neighbours.size].sort((p, q) => p - q);
  return 18 + (a.slug || b.slug ? 8 : 20) * Math.sqrt(many) + (a.slug || b.slug ? 60 : 36) * Math.sqrt(few - 1);
}

// `still` nodes do not move. `shape` is the stage's width over its height.
export function arrange(nodes, edges, still, shape) {
  const settled = new Set(nodes.filter((node) => node.x !== undefined));
  seed(nodes);
  const springs = edges.map(({ from, to }) => {
    const stiffness = 0.3 / Math.sqrt(Math.min(from.neighbours.size, to.neighbours.size));
    return [from, to, length(from, to), stiffness];
  });
  const charges = nodes.map((node) => (node.slug ? 0.6 : 1.5) * Math.sqrt(node.neighbours.size || 1));
  const rounds = Math.min(ROUNDS, Math.ceil(3e7 / nodes.length ** 2));
  for (let round = 0; round < rounds; round++) {
    const fx = new Float64Array(nodes.length);
    const fy = new Float64Array(nodes.length);
    nodes.forEach((a, i) => {
      a.index = i;
      fx[i] -= (GRAVITY * charges[i] * a.x) / shape;
      fy[i] -= GRAVITY * charges[i] * a.y * shape;
      for (let j = 0; j < i; j++) {
        const dx = a.x - nodes[j].x || 0.1;
        const dy = a.y - nodes[j].y || 0.1;
        // Labels are wide, so a neighbour beside a node counts as nearer than one above it.
        const square = 0.45 * dx * dx + dy * dy + 30;
        const push = (PUSH * charges[i] * charges[j]) / (square * Math.sqrt(square));
        fx[i] += dx * push; fy[i] += dy * push;
        fx[j] -= dx * push; fy[j] -= dy * push;
      }
    });
    for (const [a, b, rest, stiffness] of springs) {
      const [dx, dy] = [b.x - a.x, b.y - a.y];
      const pull = stiffness * (1 - rest / (Math.hypot(dx, dy) || 1));
      fx[a.index] += dx * pull; fy[a.index] += dy * pull;
      fx[b.index] -= dx * pull; fy[b.index] -= dy * pull;
    }
    const heat = 24 * (1 - round / rounds) ** 2;
    nodes.forEach((node, i) => {
      if (still.has(node)) return;
      const most = settled.has(node) ? heat / 8 : heat;
      const step = Math.min(3 / Math.sqrt(node.neighbours.size || 1), most / (Math.hypot(fx[i], fy[i]) || 1));
      node.x += fx[i] * step;
      node.y += fy[i] * step;
    });
  }
}
