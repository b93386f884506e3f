// Finds each label the nearest free place to its mark. A box is {left, top, right, bottom}, in pixels.

const STEP = 4;
const GAP = 10;
// Costs, in pixels of distance from the mark. A label may cover a line if it must, but never a mark or a label.
const COVERED_LINE = 70;
const CROSSED_BOX = 120;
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

function cost(box, anchor, { lines, anchors, placed }) {
  const middle = centre(box);
  const away = distance(box, anchor);
  return (
    away +
    0.15 * Math.hypot(middle.x - anchor.x, middle.y - anchor.y) +
    COVERED_LINE * lines.filter((line) => crosses(line, box)).length +
    CROSSED_BOX * placed.filter((other) => crosses([anchor, middle], other)).length +
    NEARER_ANOTHER_MARK * anchors.filter((other) => distance(box, other) < away).length
  );
}

function bestBox({ anchor, width, height }, scene) {
  let best = null;
  for (let top = scene.area.top; top + height <= scene.area.bottom; top += STEP) {
    for (let left = scene.area.left; left + width <= scene.area.right; left += STEP) {
      const box = { left, top, right: left + width, bottom: top + height };
      if (distance(box, anchor) >= Math.min(best?.cost ?? Infinity, scene.farthest)) continue;
      const isTaken = (other) => touches(box, other, GAP);
      if (scene.marks.some(isTaken) || scene.placed.some(isTaken)) continue;
      const price = cost(box, anchor, scene);
      if (!best || price < best.cost) best = { box, cost: price };
    }
  }
  return best;
}

function placeInOrder(order, { area, marks, lines }, farthest) {
  const scene = { area, marks, farthest, lines: [...lines], anchors: order.map((label) => label.anchor), placed: [] };
  const boxes = new Map();
  let total = 0;
  for (const label of order) {
    const best = bestBox(label, scene);
    if (!best) return null;
    boxes.set(label, best.box);
    total += best.cost;
    scene.placed.push(best.box);
    scene.lines.push([label.anchor, centre(best.box)]);
  }
  return { boxes, total };
}

// Returns a box for each label, or null if they cannot all fit within `farthest` of their marks.
export function placeLabels(labels, scene, farthest) {
  // An early label can take the only good place of a later one, so a few orders are tried.
  const byX = labels.toSorted((a, b) => a.anchor.x - b.anchor.x);
  const byY = labels.toSorted((a, b) => a.anchor.y - b.anchor.y);
  const [best] = [byX, byX.toReversed(), byY, byY.toReversed()]
    .map((order) => placeInOrder(order, scene, farthest))
    .filter(Boolean)
    .sort((a, b) => a.total - b.total);
  return best ? labels.map((label) => best.boxes.get(label)) : null;
}
