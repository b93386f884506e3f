// Finds each label the nearest free place to its mark. A box is {left, top, right, bottom}, in pixels.

const STEP = 6;
const GAP = 10;
// Costs, in pixels of distance from the mark. A label may cover a line if it must, but never a mark or a label.
const COVERED_LINE = 70;
const TANGLE = 400; // A label, and the line from another label to its mark, cross.
const NEARER_ANOTHER_MARK = 40;

export const boxAround = ({ x, y }, reach) => ({ left: x - reach, top: y - reach, right: x + reach, bottom: y + reach });

const touches = (a, b, gap = 0) =>
  a.left < b.right + gap && b.left < a.right + gap && a.top < b.bottom + gap && b.top < a.bottom + gap;

const length = (x, y) => Math.sqrt(x * x + y * y); // Math.hypot is many times slower.

const distance = (box, { x, y }) =>
  length(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));

export const centre = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

function crosses([from, to], box) {
  const across = to.x - from.x || 1e-9;
  const down = to.y - from.y || 1e-9;
  const left = (box.left - from.x) / across;
  const right = (box.right - from.x) / across;
  const top = (box.top - from.y) / down;
  const bottom = (box.bottom - from.y) / down;
  const enters = Math.max(0, Math.min(left, right), Math.min(top, bottom));
  return enters < Math.min(1, Math.max(left, right), Math.max(top, bottom));
}

// It gives up once the cost passes `limit`, since most places are poor and the later terms are slow.
function cost(box, anchor, scene, limit) {
  const middle = centre(box);
  const away = distance(box, anchor);
  let sum = away + 0.15 * length(middle.x - anchor.x, middle.y - anchor.y);
  for (const other of scene.anchors) if (sum < limit && distance(box, other) < away) sum += NEARER_ANOTHER_MARK;
  for (const line of scene.leaders) if (sum < limit && crosses(line, box)) sum += TANGLE;
  for (const other of scene.placed) if (sum < limit && crosses([anchor, middle], other)) sum += TANGLE;
  for (const line of scene.lines) if (sum < limit && crosses(line, box)) sum += COVERED_LINE;
  return sum;
}

// Where a side of `size` can start between `low` and `high`. The nearest come first, so that a search can stop early.
function startsNear(point, size, low, high) {
  const starts = Array.from({ length: Math.floor((high - low - size) / STEP) + 1 }, (_, index) => low + index * STEP);
  return starts.sort((a, b) => Math.abs(a + size / 2 - point) - Math.abs(b + size / 2 - point));
}

function bestBox({ anchor, width, height }, scene) {
  const lefts = startsNear(anchor.x, width, scene.area.left, scene.area.right);
  let best = null;
  for (const top of startsNear(anchor.y, height, scene.area.top, scene.area.bottom)) {
    const row = { left: -Infinity, top, right: Infinity, bottom: top + height };
    const inRow = [...scene.marks, ...scene.placed].filter((other) => touches(row, other, GAP));
    for (const left of lefts) {
      const box = { left, top, right: left + width, bottom: top + height };
      if (distance(box, anchor) >= (best?.cost ?? scene.worstCost)) break;
      if (inRow.some((other) => touches(box, other, GAP))) continue;
      const price = cost(box, anchor, scene, best?.cost ?? scene.worstCost);
      if (price < (best?.cost ?? scene.worstCost)) best = { box, cost: price };
    }
  }
  return best;
}

function placeInOrder(order, fixed, worstCost) {
  const scene = { ...fixed, worstCost, anchors: order.map((label) => label.anchor), placed: [], leaders: [] };
  const boxes = new Map();
  let total = 0;
  for (const label of order) {
    const best = bestBox(label, scene);
    if (!best) return null;
    boxes.set(label, best.box);
    total += best.cost;
    scene.placed.push(best.box);
    scene.leaders.push([label.anchor, centre(best.box)]);
  }
  return { boxes, total };
}

// Returns a box for each label, or null if they cannot all fit. A tidy label is near its mark, and in no tangle.
export function placeLabels(labels, scene, mustBeTidy) {
  // An early label can take the only good place of a later one, so a few orders are tried.
  const byX = labels.toSorted((a, b) => a.anchor.x - b.anchor.x);
  const byY = labels.toSorted((a, b) => a.anchor.y - b.anchor.y);
  const crowding = ({ anchor }) => labels.filter((other) => distance(boxAround(anchor, 50), other.anchor) === 0).length;
  const byCrowding = labels.toSorted((a, b) => crowding(b) - crowding(a));
  const [best] = [byX, byY, byCrowding]
    .flatMap((order) => [order, order.toReversed()])
    .map((order) => placeInOrder(order, scene, mustBeTidy ? TANGLE : Infinity))
    .filter(Boolean)
    .sort((a, b) => a.total - b.total);
  return best ? labels.map((label) => best.boxes.get(label)) : null;
}
