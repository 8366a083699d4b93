// Mouse, touch and keys on the stage.

const CLICK_PIXELS = 5;
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

export function listen(scene, onPress) {
  const { canvas } = scene;
  const pointers = new Map();
  let held = null;
  let travelled = 0;

  const nodeAt = (event) => scene.nodes.get(event.target.closest(".node")?.dataset.id);
  const point = (event) => {
    const box = canvas.getBoundingClientRect();
    return { x: event.clientX - box.left - box.width / 2, y: event.clientY - box.top - box.height / 2 };
  };
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) || 1;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pointers.set(event.pointerId, point(event));
    held = pointers.size === 1 ? nodeAt(event) : null;
    travelled = 0;
  });
  addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const now = point(event);
    const other = [...pointers.values()].find((each) => each !== before);
    pointers.set(event.pointerId, now);
    travelled += Math.hypot(now.x - before.x, now.y - before.y);
    if (other) scene.zoom(distance(now, other) / distance(before, other), other.x, other.y);
    else if (!held) scene.pan(now.x - before.x, now.y - before.y);
    else if (travelled > CLICK_PIXELS) scene.drag(held, now.x - before.x, now.y - before.y);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));

  canvas.addEventListener("click", (event) => {
    if (travelled <= CLICK_PIXELS) onPress(nodeAt(event));
    travelled = 0;
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { x, y } = point(event);
    // A pinch on a trackpad arrives as a slow wheel with Ctrl.
    scene.zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), x, y);
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    if (event.key in ARROWS) scene.pan(...ARROWS[event.key]);
    else if (event.key === "Enter" || event.key === " ") onPress(nodeAt(event));
    else return;
    event.preventDefault();
  });
  canvas.parentNode.addEventListener("focusin", (event) => nodeAt(event) && scene.reveal(nodeAt(event)));
}
