// Finds each label the nearest free place to its mark. A box is {left, top, right, bottom}, in pixels.

const STEP = 4;
const GAP = 10;
// Costs, in pixels of distance from the mark. A label may cover a line if it must, but never a mark or a label.
const COVERED_LINE = 70;
const TANGLE = 400; // A label, and the line from another label to its mark, cross.
const NEARER_ANOTHER_MARK = 40;

export const boxAround = ({ x, y }, reach) => ({ left: x - reach, top: y - reach, right: x + reach, bottom: y + reach });

const touches = (a, b, gap = 0) =>
  a.left < b.right + gap && b.left < a.right + gap && a.top < b.bottom + gap && b.top < a.bottom + gap;

const distance = (box, { x, y }) =>
  Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));

export const centre = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

function crosses([from, to], box) {
  let [enters, leaves] = [0, 1];
  for (const [start, span, low, high] of [
    [from.x, to.x - from.x || 1e-9, box.left, box.right],
    [from.y, to.y - from.y || 1e-9, box.top, box.bottom],
  ]) {
    const times = [(low - start) / span, (high - start) / span];
    enters = Math.max(enters, Math.min(...times));
    leaves = Math.min(leaves, Math.max(...times));
  }
  return enters < leaves;
}

function tangles(box, anchor, { placed, leaders }) {
  const crossed = placed.filter((other) => crosses([anchor, centre(box)], other));
  return crossed.length + leaders.filter((leader) => crosses(leader, box)).length;
}

function cost(box, anchor, scene) {
  const { lines, anchors } = scene;
  const middle = centre(box);
  const away = distance(box, anchor);
  return (
    away +
    0.15 * Math.hypot(middle.x - anchor.x, middle.y - anchor.y) +
    COVERED_LINE * lines.filter((line) => crosses(line, box)).length +
    TANGLE * tangles(box, anchor, scene) +
    NEARER_ANOTHER_MARK * anchors.filter((other) => distance(box, other) < away).length
  );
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
    for (const left of lefts) {
      const box = { left, top, right: left + width, bottom: top + height };
      if (distance(box, anchor) >= (best?.cost ?? scene.worstCost)) break;
      const isTaken = (other) => touches(box, other, GAP);
      if (scene.marks.some(isTaken) || scene.placed.some(isTaken)) continue;
      const price = cost(box, anchor, scene);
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
